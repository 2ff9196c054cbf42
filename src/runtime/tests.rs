//! Faults that the public API cannot provoke.

use std::sync::Arc;

use super::backlog::Ticket;
use super::progress::Progress;
use crate::api::{Gpu, interop};
use crate::types::Error;

#[test]
fn a_shader_that_does_not_compile_is_an_error_and_harms_nothing() {
    let gpu = Gpu::new().unwrap();
    let failed = gpu.runtime.compile("broken".into(), "fn main() { let x: u32 = 1.5; }", &[]);
    assert!(matches!(failed, Err(Error::Compile { kernel, detail }) if kernel == "broken" && detail.contains("u32")));
    assert_eq!(gpu.full([1], 3).unwrap().to_vec::<i32>().unwrap(), [3]);
}

#[test]
fn a_read_notices_a_submission_that_never_ran() {
    let mut gpu = Gpu::new().unwrap();
    let runtime = Arc::get_mut(&mut gpu.runtime).unwrap();
    runtime.progress = runtime.device.gate.around(Some(Progress::new(&runtime.device)));
    let x = gpu.full([4], 1).unwrap();
    gpu.synchronize().unwrap();
    // As after an aborted command buffer on Metal: the queue took it, and nothing ran. What does run is the
    // upload of the parameters, their pass, and the pass of the read.
    gpu.runtime.take_turn().unwrap().ledger.expect_passes(1, None);
    assert!(matches!(x.to_vec::<i32>(), Err(Error::DeviceLost { detail }) if detail.contains("only 3 of 4")));
}

#[test]
fn a_long_recording_is_cut_into_passes_but_not_too_many() {
    let gpu = Gpu::new().unwrap();
    gpu.runtime.take_turn().unwrap().pace.batch_work = 1;
    let x = gpu.tensor(&[0], []).unwrap();
    for (steps, passes) in [(10, 10), (1024, 256)] {
        let recording = gpu.record(|| (0..steps).try_for_each(|_| x.assign(&x + 1))).unwrap();
        let expected = || pollster::block_on(gpu.runtime.take_turn().unwrap().ledger.expected());
        gpu.flush().unwrap();
        let before = expected();
        recording.run().and(gpu.flush()).unwrap();
        assert_eq!(expected() - before, passes);
        let mut encoder = gpu.runtime.device.create_command_encoder(&Default::default());
        interop::encode(&recording, &mut encoder).unwrap();
        gpu.runtime.queue.submit([encoder.finish()]);
    }
    assert_eq!(x.item::<i32>().unwrap(), 2 * 1034);
}

#[test]
fn the_panic_by_which_wgpu_reports_a_loss_is_an_error() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([1 << 24], 1).unwrap();
    let mut encoder = gpu.runtime.device.create_command_encoder(&Default::default());
    gpu.flush().unwrap();
    encoder.clear_buffer(&x.0.storage().allocations[0].buffer, 0, None);
    gpu.runtime.queue.submit([encoder.finish()]);
    // No software adapter can be made to fail a poll, so a callback panics in wgpu's words.
    let message = "Error in Device::poll: the parent device is lost";
    gpu.runtime.queue.on_submitted_work_done(move || panic!("{message}"));
    let polled = gpu.runtime.wait_for(&Ticket::default());
    assert!(matches!(polled, Err(Error::DeviceLost { detail }) if detail == message));
    assert!(matches!(x.to_vec::<i32>(), Err(Error::DeviceLost { .. })));
}
