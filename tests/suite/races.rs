//! Calls that overlap in time give what they would have in some order, or an error.

use std::pin::pin;
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};

use stridewise::boxes::{self, Nms};
use stridewise::interop::{self, wgpu};
use stridewise::{Error, Expr, Gpu, Result, Tensor};

use crate::encoders::{encoded, submit};
use crate::interop::buffer;

/// Its transfers have chunks of 256 KiB.
fn frugal() -> Gpu {
    Gpu::builder().memory_budget(4 << 20).build().unwrap()
}

const LEN: usize = 3 << 17;

#[track_caller]
fn assert_one_state(read: Result<Vec<u32>>) {
    match read {
        Ok(got) => assert!(got.iter().all(|&element| element == got[0]), "the read is torn"),
        Err(error) => assert!(matches!(error, Error::WrittenDuringRead), "{error}"),
    }
}

/// An async read with `meanwhile` after its first poll.
fn read_around(view: &Tensor, meanwhile: impl FnOnce()) -> Result<Vec<u32>> {
    let mut read = pin!(view.read());
    let first = read.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    meanwhile();
    if let Poll::Ready(outcome) = first { outcome } else { pollster::block_on(read) }
}

#[test]
fn a_write_during_an_async_read_does_not_tear_it() {
    let gpu = frugal();
    let views: [fn(&Tensor) -> Result<Tensor>; 3] = [|x| Ok(x.clone()), |x| x.flip(0), |x| x.slice_step(0, 1.., 2)];
    let writes: [fn(&Tensor); 4] = [
        |x| x.write(&vec![2u32; LEN]).unwrap(),
        |x| Expr::from(2).eval_into(x).unwrap(),
        |x| (x + 1).eval_into(x).unwrap(),
        |x| x.gpu().record(|| x.assign(2)).unwrap().run().unwrap(),
    ];
    for (view, write) in views.into_iter().flat_map(|view| writes.map(|write| (view, write))) {
        let x = gpu.full([LEN], 1u32).unwrap();
        assert_one_state(read_around(&view(&x).unwrap(), || write(&x)));
        assert!(x.to_vec::<u32>().unwrap() == [2; LEN]);
    }
}

#[test]
fn nor_does_the_applications_own_write() {
    let gpu = frugal();
    let x = gpu.full([LEN], 1u32).unwrap();
    let shared = interop::buffers(&x).unwrap().remove(0);
    let write = || interop::queue(&gpu).write_buffer(&shared, 0, bytemuck::cast_slice(&vec![2u32; LEN]));
    assert!(read_around(&x, write).unwrap() == [1; LEN]);
}

#[test]
fn nor_does_a_recording_in_the_applications_encoder() {
    let gpu = frugal();
    let x = gpu.full([LEN], 1u32).unwrap();
    let encoder = encoded(&gpu, &gpu.record(|| x.assign(2)).unwrap());
    assert!(read_around(&x, || submit(&gpu, encoder)).unwrap() == [1; LEN]);
    assert!(x.to_vec::<u32>().unwrap() == [2; LEN]);

    // The first `encode` may come during the read.
    let x = gpu.full([LEN / 2], 1u32).unwrap();
    let count = gpu.record(|| x.assign(&x + 1)).unwrap();
    assert_one_state(read_around(&x.flip(0).unwrap(), || submit(&gpu, encoded(&gpu, &count))));
    std::thread::scope(|scope| {
        let frames = scope.spawn(|| (0..200).for_each(|_| submit(&gpu, encoded(&gpu, &count))));
        while !frames.is_finished() {
            assert_one_state(x.to_vec());
        }
    });
}

#[test]
fn a_write_beside_a_read_does_not_disturb_it() {
    let x = frugal().full([2, LEN], 1u32).unwrap();
    let [read, written] = [0, 1].map(|row| x.index_axis(0, row).unwrap());
    assert!(read_around(&read, || Expr::from(2).eval_into(&written).unwrap()).unwrap() == [1; LEN]);
    let recording = x.gpu().record(|| written.assign(3)).unwrap();
    assert!(read_around(&read, || recording.run().unwrap()).unwrap() == [1; LEN]);
}

#[test]
fn another_threads_write_does_not_tear_a_blocking_read() {
    for len in [64, LEN] {
        let x = frugal().full([len], 0u32).unwrap();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                (0..60u32).for_each(|round| x.write(&vec![round; len]).and_then(|()| (&x + 1).eval_into(&x)).unwrap());
            });
            while !writer.is_finished() {
                assert_one_state(x.to_vec());
            }
        });
        assert!(x.to_vec::<u32>().unwrap() == vec![60; len]);
    }
}

#[test]
fn work_that_races_with_handing_a_buffer_out_is_submitted() {
    let gpu = Gpu::new().unwrap();
    let (ballast, bytes) = (gpu.full([1 << 20], 0u8).unwrap(), vec![0; 1 << 20]);
    let seen = buffer(&gpu, 4, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST);
    for round in 0..400 {
        let (x, start) = (gpu.full([64], 0).unwrap(), Barrier::new(3));
        let shared = std::thread::scope(|scope| {
            // This keeps the batch busy, so that the other two wait for it together.
            scope.spawn(|| (start.wait(), ballast.write_bytes(&bytes).unwrap()));
            scope.spawn(|| (start.wait(), Expr::from(7).eval_into(&x).unwrap()));
            start.wait();
            std::thread::sleep(std::time::Duration::from_micros(round));
            interop::buffers(&x).unwrap().remove(0)
        });
        let mut encoder = interop::device(&gpu).create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&shared, 0, &seen, 0, 4);
        interop::queue(&gpu).submit([encoder.finish()]);
        let seen = interop::wrap(&gpu, &seen, stridewise::DType::I32, [], [], 0).unwrap();
        assert_eq!(seen.to_vec::<i32>().unwrap(), [7], "round {round}");
    }
}

#[test]
fn another_threads_write_does_not_tear_a_copy() {
    let x = frugal().full([LEN / 2], 0u32).unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..300u32).for_each(|round| x.write(&vec![round; LEN / 2]).unwrap()));
        // A software adapter may let the copies starve the writer, so their number is bounded too.
        for _ in (0..1000).take_while(|_| !writer.is_finished()) {
            assert_one_state(x.to_contiguous().and_then(|copy| copy.to_vec()));
        }
    });
}

#[test]
fn the_indices_of_nms_change_as_one() {
    let gpu = Gpu::new().unwrap();
    let (found, scores) = (gpu.tensor(&[0, 0, 1, 1], [1, 4]).unwrap(), gpu.full([1], 1f32).unwrap());
    let (indices, count) = (gpu.full([2], 7).unwrap(), gpu.full([], 0).unwrap());
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..300 {
                indices.write(&[7, 7]).unwrap();
                boxes::nms_into(&found, &scores, &Nms::new(0.5), &indices, &count).unwrap();
            }
        });
        while !writer.is_finished() {
            let read = indices.to_vec::<i32>();
            assert!(matches!(read.as_deref(), Ok([7, 7] | [0, -1]) | Err(Error::WrittenDuringRead)), "{read:?}");
        }
    });
}

#[test]
fn tensors_that_fill_the_budget_can_be_read_in_any_layout() {
    let x = frugal().zeros([4 << 20], stridewise::DType::U8).unwrap();
    let byte_at = |place: isize| (place % 251) as u8;
    x.write(&(0..4 << 20).map(byte_at).collect::<Vec<_>>()).unwrap();
    let views = [x.slice(0, 1..(3 << 20)), x.flip(0), x.slice_step(0, .., 3), Ok(x.clone())].map(Result::unwrap);
    for is_shared in [false, true] {
        for view in &views {
            let places = (0..view.len() as isize).map(|index| view.offset() as isize + index * view.strides()[0]);
            let read = pollster::block_on(view.read::<u8>()).unwrap();
            assert!(places.map(byte_at).eq(read), "{view:?}, shared: {is_shared}");
        }
        interop::buffers(&x).unwrap();
    }
    assert_eq!(x.gpu().counters().bytes_live, 4 << 20);
}
