//! Faults that the public API cannot provoke.

use std::sync::Arc;

use super::device::{Device, Fence, Pipeline};
use super::{AdapterKind, Runtime, Settings};
use crate::api::{Gpu, Tensor, interop};
use crate::shader::Code;
use crate::types::{Error, Result};

#[test]
fn a_shader_that_does_not_compile_is_an_error_and_harms_nothing() {
    let gpu = Gpu::new().unwrap();
    let code = Code::own("broken".into(), "fn main() { let x: u32 = 1.5; }".into(), &[]);
    let failed = Pipeline::compile(&gpu.runtime.device.raw, code);
    assert!(matches!(failed, Err(Error::Compile { kernel, detail }) if kernel == "broken" && detail.contains("u32")));
    assert_eq!(gpu.full([1], 3).unwrap().to_vec::<i32>().unwrap(), [3]);
}

#[test]
fn a_read_notices_a_submission_that_never_ran() {
    // This kind checks progress on every backend.
    let gpu = Gpu::builder().tune_for(AdapterKind::Software).build().unwrap();
    let x = gpu.full([4], 1).unwrap();
    gpu.synchronize().unwrap();
    // As after an aborted command buffer on Metal: the queue took it, and nothing ran. What does run is the
    // upload of the parameters, their pass, and the pass of the read.
    gpu.runtime.queue.lock().unwrap().expected.expect_passes(1, None);
    assert!(matches!(x.to_vec::<i32>(), Err(Error::DeviceLost { detail }) if detail.contains("only 3 of 4")));
}

#[test]
fn a_long_recording_is_cut_into_passes_but_not_too_many() {
    let gpu = Gpu::new().unwrap();
    gpu.runtime.queue.lock().unwrap().limits.batch_work = 1;
    let x = gpu.tensor(&[0], []).unwrap();
    for (steps, passes) in [(10, 10), (1024, 256)] {
        let recording = gpu.record(|| (0..steps).try_for_each(|_| x.assign(&x + 1))).unwrap();
        let expected = || pollster::block_on(gpu.runtime.queue.lock().unwrap().expected.count());
        gpu.flush().unwrap();
        let before = expected();
        recording.run().and(gpu.flush()).unwrap();
        assert_eq!(expected() - before, passes);
        let mut encoder = gpu.runtime.device.raw.create_command_encoder(&Default::default());
        interop::encode(&recording, &mut encoder).unwrap();
        gpu.runtime.device.raw_queue.submit([encoder.finish()]);
    }
    assert_eq!(x.item::<i32>().unwrap(), 2 * 1034);
}

#[test]
fn the_panic_by_which_wgpu_reports_a_loss_is_an_error() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([1 << 24], 1).unwrap();
    let mut encoder = gpu.runtime.device.raw.create_command_encoder(&Default::default());
    gpu.flush().unwrap();
    encoder.clear_buffer(&x.0.storage().allocations[0].buffer, 0, None);
    gpu.runtime.device.raw_queue.submit([encoder.finish()]);
    // No software adapter can be made to fail a poll, so a callback panics in wgpu's words.
    let message = "Error in Device::poll: the parent device is lost";
    gpu.runtime.device.raw_queue.on_submitted_work_done(move || panic!("{message}"));
    let polled = gpu.runtime.device.wait_for(&Fence::default());
    assert!(matches!(polled, Err(Error::DeviceLost { detail }) if detail == message));
    assert!(matches!(x.to_vec::<i32>(), Err(Error::DeviceLost { .. })));
}

#[test]
fn no_pass_has_more_work_than_a_batch_may() {
    let gpu = Gpu::new().unwrap();
    let [small, large] = [1, 1 << 20].map(|len| gpu.full([len], 0).unwrap());
    let step = |x: &Tensor| x.assign(x + 1);
    let [short, long] = [&small, &large].map(|x| gpu.record(|| step(x)).unwrap());
    let passes = |work: &dyn Fn() -> Result<()>| {
        let expected = || pollster::block_on(gpu.runtime.queue.lock().unwrap().expected.count());
        let before = gpu.flush().map(|()| expected()).unwrap();
        work().and(gpu.flush()).map(|()| expected() - before).unwrap()
    };
    // Outside a recording, the count includes the upload of the params too. But there a submission is one pass.
    let submissions = |first: &Tensor, second: &Tensor| {
        let before = gpu.flush().map(|()| gpu.counters().submissions).unwrap();
        step(first).and(step(second)).and(gpu.flush()).map(|()| gpu.counters().submissions - before).unwrap()
    };
    assert_eq!((submissions(&small, &large), passes(&|| short.run().and(long.run()))), (1, 1));
    // The small step leaves the batch open, and the large one overfills it.
    gpu.runtime.queue.lock().unwrap().limits.batch_work = 1 << 22;
    let both = gpu.record(|| step(&small).and(step(&large))).unwrap();
    assert_eq!((submissions(&small, &small), submissions(&small, &large)), (1, 2));
    assert_eq!((passes(&|| short.run().and(long.run())), passes(&|| both.run())), (2, 2));
}

#[test]
fn waiting_by_polling_gives_the_same_answers_on_every_thread() {
    let settings = Settings { memory_budget: Some(16 << 20), ..Settings::default() };
    let (device, queue) = pollster::block_on(super::open(&settings)).unwrap();
    let mut device = Device::new(device, queue, &settings).unwrap();
    device.must_poll = true;
    let gpu = Gpu { runtime: Arc::new(Runtime::on(device, &settings).unwrap()) };
    let work = |seed: i64| {
        for len in (1..20).map(|round| round << 13) {
            let x = gpu.tensor(&vec![seed; len], [len]).unwrap();
            assert_eq!(x.sum(0).eval().unwrap().item::<i64>().unwrap(), seed * len as i64);
            assert!(pollster::block_on(x.read::<i64>()).unwrap() == vec![seed; len]);
        }
    };
    std::thread::scope(|scope| (1..4).for_each(|seed| _ = scope.spawn(move || work(seed))));
    assert!(gpu.runtime.queue.lock().unwrap().backlog.latest().unwrap().unfinished.is_some());
}
