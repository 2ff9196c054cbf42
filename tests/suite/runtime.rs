//! Batching, the pool, the pipeline cache, threads and async reads.

use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Waker};

use stridewise::interop::{self, wgpu};
use stridewise::{BinaryOp, DType, ErrorKind, Expr, Gpu, KernelTime, Tensor};

use crate::{assert_fails, gpu, values, vector};

/// Compiles only for a future that an executor may move between threads.
fn sendable<T: Send>(future: T) -> T {
    future
}

#[test]
fn small_operations_share_a_submission_a_pipeline_and_a_buffer() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.tensor(&[1, 2], [2]).unwrap();
    (0..100).for_each(|scalar| drop((&x + scalar).eval().unwrap()));
    gpu.flush().unwrap();
    while !gpu.is_idle().unwrap() {
        std::thread::yield_now();
    }
    let counters = gpu.counters();
    let counted = [counters.dispatches, counters.submissions, counters.pipelines_compiled, counters.buffers_created];
    assert_eq!(counted, [100, 1, 1, 2]);
}

#[test]
fn a_recycled_buffer_never_shows_old_contents() {
    let gpu = Gpu::new().unwrap();
    drop(gpu.full([256], 0xffu8).unwrap());
    let zeros = gpu.zeros([249], DType::U8).unwrap();
    assert_eq!((zeros.to_vec::<u8>().unwrap(), gpu.counters().buffers_created), (vec![0; 249], 1));
    assert_fails(zeros.as_strided([250], [1], 0), ErrorKind::View, "has 249");
}

#[test]
fn an_upload_never_overtakes_queued_work() {
    for len in [4, 1 << 19] {
        let gpu = Gpu::new().unwrap();
        let x = gpu.tensor(&vec![1; len], [len]).unwrap();
        let before_write = (&x * 10).eval().unwrap();
        x.write(&vec![2; len]).unwrap();
        let before_recycling = (&x * 10).eval().unwrap();
        drop(x);
        let recycled = gpu.tensor(&vec![3; len], [len]).unwrap();
        let got = [before_write, before_recycling, recycled].map(|tensor| tensor.to_vec::<i32>().unwrap());
        assert!(got == [10, 20, 3].map(|value| vec![value; len]) && gpu.counters().buffers_created == 3);
    }
}

#[test]
fn the_pool_and_the_cache_have_caps_and_can_be_trimmed() {
    let gpu = Gpu::builder().pool_capacity(4096).pipeline_capacity(2).build().unwrap();
    let x = gpu.tensor(&[6; 256], [256]).unwrap();
    let ops = [(BinaryOp::Add, 8), (BinaryOp::Sub, 4), (BinaryOp::Mul, 12)];
    let results: Vec<_> =
        ops.iter().cycle().take(9).map(|&(op, want)| (Expr::binary(op, &x, 2).eval().unwrap(), want)).collect();
    assert!(results.into_iter().all(|(result, want)| result.to_vec::<i32>().unwrap() == [want; 256]));
    let held = || [gpu.counters().bytes_live, gpu.counters().bytes_pooled, gpu.counters().pipelines_cached];
    assert_eq!(held(), [1024, 4096, 2]);
    gpu.trim_pool();
    gpu.trim_pipelines();
    assert_eq!(held(), [1024, 0, 0]);
}

#[test]
fn the_cache_evicts_the_kernel_that_was_used_least_recently() {
    use BinaryOp::{Add, BitwiseOr, Mul, Sub};
    let gpu = Gpu::builder().pipeline_capacity(3).build().unwrap();
    let x = gpu.tensor(&[6; 256], [256]).unwrap();
    let compiles = |op| {
        let before = gpu.counters().pipelines_compiled;
        Expr::binary(op, &x, 2).eval().unwrap();
        gpu.counters().pipelines_compiled > before
    };
    assert_eq!([Add, Sub, Mul].map(compiles), [true; 3]);
    // Sub becomes the least recently used, while it is neither the oldest, the newest nor the least often used.
    assert_eq!([Sub, Sub, Add, Mul].map(compiles), [false; 4]);
    assert!(compiles(BitwiseOr));
    assert_eq!([Mul, BitwiseOr, Add].map(compiles), [false; 3]);
    assert!(compiles(Sub));
    assert_eq!([BitwiseOr, Add, Sub, Mul].map(compiles), [false, false, false, true]);
}

#[test]
fn a_kernel_can_be_compiled_ahead_of_use() {
    let gpu = Gpu::new().unwrap();
    let fresh = || gpu.tensor(&[4.0f32; 100], [100]).unwrap();
    let x = fresh();
    let (borrowing, owning, in_place) = (x.sqrt() + 1, fresh() - 1, &x * &x);
    borrowing.compile().and(owning.compile()).and(in_place.compile_into(&x)).unwrap();
    let ahead = gpu.counters();
    assert_eq!((values::<f32>(borrowing)[0], values::<f32>(owning)[0]), (3.0, 3.0));
    in_place.eval_into(&x).unwrap();
    assert_eq!((ahead.dispatches, gpu.counters().pipelines_compiled), (0, ahead.pipelines_compiled));
}

fn check_profiler(take_profile: fn(&Gpu) -> stridewise::Result<Vec<KernelTime>>) {
    assert_fails(take_profile(gpu()), ErrorKind::Argument, "GpuBuilder::profile");
    let gpu = Gpu::builder().profile(true).build().unwrap();
    let x = gpu.tensor(&vec![1.0f32; 1 << 18], [1 << 18]).unwrap();
    (0..3).for_each(|_| drop((&x + &x).eval().unwrap()));
    if !interop::device(&gpu).features().contains(wgpu::Features::TIMESTAMP_QUERY) {
        return assert_fails(take_profile(&gpu), ErrorKind::Argument, "timestamp queries");
    }
    let profile = take_profile(&gpu).unwrap();
    assert_eq!((profile.len(), &*profile[0].label, profile[0].dispatches), (1, "add (f32) -> f32, flat 1D grid", 3));
    assert!(!profile[0].total.is_zero() && take_profile(&gpu).unwrap().is_empty());
}

#[test]
fn the_profiler_times_each_kernel_or_says_why_not() {
    check_profiler(Gpu::take_profile);
}

#[test]
fn a_profile_can_be_taken_without_blocking() {
    check_profiler(|gpu| pollster::block_on(sendable(gpu.take_profile_async())));
}

#[test]
fn eight_threads_pass_tensors_round_a_ring() {
    const ROUNDS: u32 = 200;
    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..8).map(|_| mpsc::channel::<Tensor>()).unzip();
    senders.iter().for_each(|sender| sender.send(vector(&[0u32; 777])).unwrap());
    senders.rotate_left(1);
    std::thread::scope(|scope| {
        for (sender, receiver) in senders.into_iter().zip(receivers) {
            scope.spawn(move || {
                for round in 0..ROUNDS {
                    let theirs = receiver.recv().unwrap();
                    match round % 3 {
                        0 => assert_eq!(theirs.to_vec::<u32>().unwrap(), [round; 777]),
                        1 => assert_eq!(pollster::block_on(theirs.read::<u32>()).unwrap(), [round; 777]),
                        _ => {}
                    }
                    // The next thread may have finished.
                    _ = sender.send((theirs + vector(&[1u32; 777])).eval().unwrap());
                }
            });
        }
    });
}

#[test]
fn an_async_read_does_not_block_and_may_be_dropped() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([1 << 22], 1.0f32).unwrap();
    let mut were_pending = 0;
    for _ in 0..10 {
        (&x + 1).eval_into(&x).unwrap();
        were_pending += u32::from(pin!(x.read::<f32>()).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    }
    assert!(were_pending > 0);
    assert!(pollster::block_on(sendable(x.read::<f32>())).unwrap() == vec![11.0; 1 << 22]);
    pollster::block_on(sendable(gpu.synchronize_async())).unwrap();
    assert!(gpu.is_idle().unwrap());
}

#[test]
fn an_async_read_into_a_slice_sees_queued_work_and_a_refused_one_changes_nothing() {
    let x = gpu().tensor(&[1i16, 2, 3, 4, 5, 6], [2, 3]).unwrap();
    (&x * 10).eval_into(&x).unwrap();
    let mut host = [-1i16; 8];
    pollster::block_on(sendable(x.read_into(&mut host[1..7]))).unwrap();
    assert_eq!(host, [-1, 10, 20, 30, 40, 50, 60, -1]);
    pollster::block_on(x.transpose(0, 1).unwrap().read_into(&mut host[1..7])).unwrap();
    let transposed = [-1, 10, 40, 20, 50, 30, 60, -1];
    assert_eq!(host, transposed);

    pollster::block_on(x.slice(0, ..0).unwrap().read_into(&mut host[..0])).unwrap();
    assert_fails(pollster::block_on(x.read_into(&mut host[..5])), ErrorKind::Shape, "5 elements");
    assert_fails(pollster::block_on(x.read_into(&mut host)), ErrorKind::Shape, "8 elements");
    let mut unsigned = [7u16; 6];
    assert_fails(pollster::block_on(x.read_into(&mut unsigned)), ErrorKind::DType, "i16, not u16");
    assert_eq!((host, unsigned), (transposed, [7; 6]));
}
