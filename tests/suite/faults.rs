//! Faults of the device give typed errors, and never zeros. `tests/memory.rs` runs out of real memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use stridewise::boxes::{self, Overlap};
use stridewise::interop::{self, wgpu};
use stridewise::{DType, Error, ErrorKind, Expr, Gpu};

use crate::interop::{buffer, own_device};
use crate::{assert_fails, gpu, values};

#[test]
fn tensors_of_two_gpus_do_not_mix() {
    let [ours, theirs] = [gpu(), &Gpu::new().unwrap()].map(|gpu| gpu.full([1, 4], 1).unwrap());
    let results = [
        (&ours + &theirs).eval().map(drop),
        Expr::from(&ours).eval_into(&theirs),
        ours.take(0, &theirs, 0).map(drop),
        boxes::overlaps(&ours, &theirs, Overlap::iou()).map(drop),
    ];
    assert!(results.iter().all(|result| matches!(result, Err(Error::DifferentGpus))), "{results:?}");
}

#[test]
fn the_budget_refuses_and_earlier_tensors_stay_valid() {
    let gpu = Gpu::builder().memory_budget(4 << 20).pool_capacity(4 << 20).build().unwrap();
    let kept = gpu.full([1 << 20], 7u8).unwrap();
    assert_fails(kept.cast(DType::F32).eval(), ErrorKind::Memory, "4194304 more bytes, with 1048576 in use");
    assert_fails(gpu.zeros([1 << 50], DType::U8), ErrorKind::Memory, "1125899906842624");

    drop(gpu.zeros([2 << 20], DType::U8).unwrap());
    assert_eq!(gpu.counters().bytes_pooled, 2 << 20);
    let _needs_the_pools_room = gpu.zeros([3 << 20], DType::U8).unwrap();
    assert_eq!((gpu.counters().bytes_pooled, kept.to_vec::<u8>().unwrap()), (0, vec![7; 1 << 20]));
}

#[test]
fn more_than_the_adapter_has_is_refused_by_default() {
    assert_fails(Gpu::new().unwrap().zeros([1 << 44], DType::U8), ErrorKind::Memory, "17592186044416");
}

#[test]
fn a_failed_submission_marks_what_it_was_to_write_and_nothing_else() {
    let gpu = Gpu::new().unwrap();
    let doomed = buffer(&gpu, 16, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
    let wrapped = interop::wrap(&gpu, &doomed, DType::I32, [4], [1], 0).unwrap();
    let (output, bystander) = (gpu.full([4], 1).unwrap(), gpu.full([4], 2).unwrap());
    doomed.destroy();

    assert_fails((&wrapped + 1).eval_into(&output), ErrorKind::Device, "submission failed");
    assert_fails(output.to_vec::<i32>(), ErrorKind::Device, "submission failed");
    assert_fails((&output + 1).eval(), ErrorKind::Device, "submission failed");
    assert_fails(wrapped.to_vec::<i32>(), ErrorKind::Device, "submission failed");
    assert_eq!(values::<i32>(&bystander * 2), [4; 4]);
    output.write(&[5; 4]).unwrap();
    assert_eq!(output.to_vec::<i32>().unwrap(), [5; 4]);
}

#[test]
fn a_destroyed_device_fails_every_kind_of_call() {
    type Call = fn(&stridewise::Tensor) -> stridewise::Result<()>;
    let calls: [Call; 6] = [
        |x| x.to_vec::<i32>().map(drop),
        |x| pollster::block_on(x.read::<i32>()).map(drop),
        |x| x.sqrt().eval()?.to_vec::<f32>().map(drop),
        |x| x.gpu().tensor(&vec![0u8; 2 << 20], [2 << 20]).map(drop),
        |x| x.gpu().synchronize(),
        |x| x.gpu().is_idle().map(drop),
    ];
    for call in calls {
        let gpu = Gpu::new().unwrap();
        let queued = gpu.full([4], 1).unwrap();
        interop::device(&gpu).destroy();
        for _ in 0..2 {
            assert_fails(call(&queued), ErrorKind::Device, "the device is lost");
        }
        assert!(queued.to_string().contains("cannot be read"));
    }
}

#[test]
fn the_applications_handlers_stay_in_place_and_hear_only_of_its_own_errors() {
    let (device, queue) = own_device(wgpu::Limits::default());
    let [errors, losses] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let (count_error, count_loss) = (Arc::clone(&errors), Arc::clone(&losses));
    device.on_uncaptured_error(Arc::new(move |_| _ = count_error.fetch_add(1, Ordering::SeqCst)));
    device.set_device_lost_callback(move |_, _| _ = count_loss.fetch_add(1, Ordering::SeqCst));
    let gpu = interop::adopt(Gpu::builder(), &device, &queue).unwrap();

    let doomed = buffer(&gpu, 4, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST);
    let wrapped = interop::wrap(&gpu, &doomed, DType::I32, [], [], 0).unwrap();
    doomed.destroy();
    assert!((&wrapped + 1).eval().is_err() && wrapped.write(&[1]).is_err());
    assert_eq!(errors.load(Ordering::SeqCst), 0);

    buffer(&gpu, u64::MAX / 2, wgpu::BufferUsages::STORAGE);
    device.destroy();
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!((errors.load(Ordering::SeqCst), losses.load(Ordering::SeqCst)), (1, 1));
}

#[test]
fn a_write_that_finds_no_memory_changes_nothing() {
    let gpu = Gpu::builder().memory_budget(1 << 20).build().unwrap();
    let x = gpu.full([1 << 17, 2], 7).unwrap();
    assert_fails(x.index_axis(1, 0).unwrap().write(&[1; 1 << 17]), ErrorKind::Memory, "budget");
    assert!(x.to_vec::<i32>().unwrap() == [7; 1 << 18]);
}

#[test]
fn the_application_can_clear_a_fault_on_its_arena() {
    let gpu = Gpu::new().unwrap();
    let [doomed, arena] = [16, 32].map(|size| buffer(&gpu, size, wgpu::BufferUsages::STORAGE));
    let wrap = |buffer, offset| interop::wrap(&gpu, buffer, DType::I32, [4], [1], offset).unwrap();
    let (input, output, neighbour) = (wrap(&doomed, 0), wrap(&arena, 0), wrap(&arena, 4));
    neighbour.write(&[3; 4]).unwrap();
    doomed.destroy();
    assert_fails((&input + 1).eval_into(&output), ErrorKind::Device, "submission failed");
    assert_fails(neighbour.to_vec::<i32>(), ErrorKind::Device, "submission failed");
    interop::clear_fault(&output);
    assert_eq!(neighbour.to_vec::<i32>().unwrap(), [3; 4]);
}
