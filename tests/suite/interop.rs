//! The application's device and buffers.

use stridewise::interop::{self, wgpu};
use stridewise::{Axes, DType, ErrorKind, Expr, Gpu, Limits, Order, Tensor};
use wgpu::BufferUsages;

use crate::{assert_fails, gpu, limited, values};

pub fn own_device(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() }))
        .unwrap()
}

pub fn buffer(gpu: &Gpu, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    interop::device(gpu).create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

/// A buffer of the application's, and its zeros as `i32 [len]`.
pub fn wrapped(gpu: &Gpu, len: usize) -> (wgpu::Buffer, Tensor) {
    let buffer = buffer(gpu, 4 * len as u64, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
    let tensor = interop::wrap(gpu, &buffer, DType::I32, [len], [1], 0).unwrap();
    (buffer, tensor)
}

fn filled(gpu: &Gpu, bytes: &[u8]) -> wgpu::Buffer {
    let buffer = buffer(gpu, bytes.len() as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST);
    interop::queue(gpu).write_buffer(&buffer, 0, bytes);
    buffer
}

#[test]
fn a_device_with_the_lowest_limits_can_be_adopted() {
    let (device, queue) = own_device(wgpu::Limits::downlevel_defaults());
    let gpu = interop::adopt(Gpu::builder(), &device, &queue).unwrap();
    assert_eq!(gpu.limits().bindings, 4);
    let square = |index: i32| gpu.full([40, 40], index).unwrap().transpose(0, 1).unwrap();
    assert_eq!(values::<i32>((1..8).fold(Expr::from(square(0)), |sum, index| sum + square(index))), [28; 1600]);

    let (device, queue) = own_device(wgpu::Limits { max_compute_invocations_per_workgroup: 64, ..Default::default() });
    assert_fails(interop::adopt(Gpu::builder(), &device, &queue), ErrorKind::Device, "64 threads");
}

#[test]
fn a_view_may_end_with_its_buffer_and_start_anywhere() {
    for (gpu, len) in
        [gpu(), &limited(Limits::tiny())].into_iter().flat_map(|gpu| [4, 20, 36, 1500].map(|len| (gpu, len)))
    {
        for start in [0, 1, 3] {
            let mut host: Vec<u8> = (0..len).map(|index| index as u8).collect();
            let buffer = filled(gpu, &host);
            let wrap = |start| interop::wrap(gpu, &buffer, DType::U8, [len - start], [1], start).unwrap();
            (wrap(start) * 3).eval_into(&wrap(start)).unwrap();
            host[start..].iter_mut().for_each(|byte| *byte = byte.wrapping_mul(3));
            assert_eq!(wrap(0).to_vec::<u8>().unwrap(), host);
        }
    }
}

#[test]
fn a_reduction_or_a_sort_may_end_with_its_buffer() {
    for len in [4, 20, 1500] {
        let host: Vec<u8> = (0..len).map(|index| (index % 251) as u8).collect();
        let x = interop::wrap(gpu(), &filled(gpu(), &host), DType::U8, [len], [1], 0).unwrap();
        assert_eq!(values::<u64>(x.sum(0)), [host.iter().copied().map(u64::from).sum::<u64>()]);
        let highest = *host.iter().max().unwrap();
        assert_eq!(values::<u8>(x.top_k(0, 1, Order::Descending).values), [highest]);
        (x.max(Axes::kept(0)) - &x).eval_into(&x).unwrap();
        assert!(x.to_vec::<u8>().unwrap().into_iter().eq(host.iter().map(|byte| highest - byte)));
    }
}

#[test]
fn two_wrappers_of_one_buffer_alias() {
    let arena = filled(gpu(), bytemuck::cast_slice(&(0..3000).collect::<Vec<i32>>()));
    let wrap = |offset| interop::wrap(gpu(), &arena.clone(), DType::I32, [2999], [1], offset).unwrap();
    assert!(wrap(0).shares_storage(&wrap(1)));
    (wrap(0) * 2).eval_into(&wrap(1)).unwrap();
    assert!(wrap(1).to_vec::<i32>().unwrap().into_iter().eq((0..2999).map(|index| 2 * index)));
}

#[test]
fn the_applications_next_write_cannot_overtake_an_eval() {
    let source = filled(gpu(), &[1; 4]);
    let wrapped = interop::wrap(gpu(), &source, DType::U8, [4], [1], 0).unwrap();
    let exported = crate::vector(&[1u8; 4]);
    for (tensor, buffer) in [(&wrapped, source.clone()), (&exported, interop::buffers(&exported).unwrap().remove(0))] {
        let result = (tensor + 1).eval().unwrap();
        interop::queue(gpu()).write_buffer(&buffer, 0, &[9; 4]);
        assert_eq!((result.to_vec::<u8>().unwrap(), tensor.to_vec::<u8>().unwrap()), (vec![2; 4], vec![9; 4]));
    }
}

#[test]
fn exported_buffers_show_no_old_contents_and_are_never_pooled() {
    let gpu = limited(Limits::tiny());
    drop(gpu.full([1280], 0xffu8).unwrap());
    let tensor = gpu.full([1030], 1u8).unwrap();
    let buffers = interop::buffers(&tensor).unwrap();
    assert_eq!((buffers.len(), gpu.counters().buffers_created), (2, 2));
    let last = interop::wrap(&gpu, &buffers[1], DType::U8, [256], [1], 0).unwrap();
    assert!(last.shares_storage(&tensor));
    assert_eq!(last.to_vec::<u8>().unwrap(), [&[1; 6][..], &[0; 250]].concat());
    drop((tensor, last));
    assert_eq!((gpu.counters().bytes_live, gpu.counters().bytes_pooled), (0, 0));
}

#[test]
fn usage_and_size_are_checked() {
    let wrap = |usage, len| interop::wrap(gpu(), &buffer(gpu(), 64, usage), DType::F32, [len], [1], 1);
    assert_fails(wrap(BufferUsages::UNIFORM, 1), ErrorKind::Argument, "STORAGE");
    assert_fails(wrap(BufferUsages::STORAGE, 16), ErrorKind::View, "1..17 of a storage that has 16");
    let storage_only = wrap(BufferUsages::STORAGE, 2).unwrap();
    storage_only.write(&[1.0f32, 2.0]).unwrap();
    assert_eq!(storage_only.to_vec::<f32>().unwrap(), [1.0, 2.0]);
}

#[test]
fn another_devices_queue_is_refused() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let [(device, _queue), (_, siblings)] =
        [(); 2].map(|()| pollster::block_on(adapter.request_device(&Default::default())).unwrap());
    // No other test may poll it: wgpu 30 can then not tell whose the queue is.
    let strangers = Gpu::new().unwrap();
    for queue in [&siblings, interop::queue(&strangers)] {
        assert_fails(interop::adopt(Gpu::builder(), &device, queue), ErrorKind::Argument, "queue");
    }
}
