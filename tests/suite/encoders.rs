//! Recordings in the application's own encoder.

use stridewise::interop::{self, wgpu};
use stridewise::{ErrorKind, Gpu, Recording, Tensor};

use crate::assert_fails;
use crate::interop::wrapped;

fn new_encoder(gpu: &Gpu) -> wgpu::CommandEncoder {
    interop::device(gpu).create_command_encoder(&Default::default())
}

pub fn encoded<T>(gpu: &Gpu, recording: &Recording<T>) -> wgpu::CommandEncoder {
    let mut encoder = new_encoder(gpu);
    interop::encode(recording, &mut encoder).unwrap();
    encoder
}

pub fn submit(gpu: &Gpu, encoder: wgpu::CommandEncoder) {
    interop::queue(gpu).submit([encoder.finish()]);
}

fn item(tensor: &Tensor) -> i32 {
    tensor.item().unwrap()
}

#[test]
fn two_recordings_run_between_the_applications_commands_and_nothing_is_submitted() {
    let gpu = Gpu::new().unwrap();
    let [(source, _), (middle, x), (sink, shown)] = [(); 3].map(|()| wrapped(&gpu, 1));
    let offset = gpu.full([], 1).unwrap();
    let add = gpu.record(|| x.assign(&x + &offset)).unwrap();
    let scale = gpu.record(|| x.assign((&x * 5).eval()? * 2)).unwrap();
    for frame in 1..4i32 {
        interop::queue(&gpu).write_buffer(&source, 0, &frame.to_le_bytes());
        let (mut encoder, before) = (new_encoder(&gpu), gpu.counters());
        encoder.copy_buffer_to_buffer(&source, 0, &middle, 0, 4);
        [&add, &scale, &add].into_iter().try_for_each(|recording| interop::encode(recording, &mut encoder)).unwrap();
        encoder.copy_buffer_to_buffer(&middle, 0, &sink, 0, 4);
        assert_eq!(gpu.counters(), before);
        submit(&gpu, encoder);
        assert_eq!(item(&shown), (frame + 1) * 10 + 1);
    }
}

#[test]
fn the_librarys_work_comes_before_the_encoder_if_it_is_asked_for_before_the_submission() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([], 1).unwrap();
    let [double, add_one] = [&x * 2, &x + 1].map(|expr| gpu.record(|| x.assign(expr)).unwrap());
    // This is still queued at the first `encode`.
    x.assign(&x + 10).unwrap();
    submit(&gpu, encoded(&gpu, &double));

    let encoder = encoded(&gpu, &double);
    let seen = x.to_contiguous().unwrap();
    add_one.run().unwrap();
    submit(&gpu, encoder);
    x.assign(&x + 100).unwrap();
    assert_eq!([item(&seen), item(&x)], [22, 146]);

    let encoder = encoded(&gpu, &double);
    x.write(&[4]).unwrap();
    submit(&gpu, encoder);
    assert_eq!(item(&x), 8);
}

#[test]
fn a_recording_may_be_dropped_with_its_inputs_while_an_encoder_holds_it() {
    let gpu = Gpu::new().unwrap();
    let input = gpu.full([100], 3).unwrap();
    let recording = gpu.record(move || ((&input + 1).eval()? * (&input + 2).eval()? + &input).sum(0).eval()).unwrap();
    let (encoder, result) = (encoded(&gpu, &recording), recording.output().clone());
    drop(recording);
    // These would be given the buffers that the encoder is to read and write.
    let others = [(); 5].map(|()| gpu.full([100], -1).unwrap());
    gpu.flush().unwrap();
    submit(&gpu, encoder);

    assert_eq!(result.item::<i64>().unwrap(), 2300);
    assert!(others.iter().all(|other| other.to_vec::<i32>().unwrap() == [-1; 100]));
    drop((others, result));
    assert_eq!(gpu.counters().bytes_live, 0);
}

#[test]
fn nor_does_a_result_take_over_a_tensor_that_an_encoder_has_yet_to_read() {
    let gpu = Gpu::new().unwrap();
    let [input, output] = [3, 0].map(|value| gpu.full([], value).unwrap());
    let encoder = encoded(&gpu, &gpu.record(|| output.assign(&input)).unwrap());
    let sum = (input + 1).eval().unwrap();
    submit(&gpu, encoder);
    assert_eq!([item(&output), item(&sum)], [3, 4]);
}

#[test]
fn an_encoder_that_is_never_submitted_does_nothing_and_holds_nothing_back() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([], 1).unwrap();
    let recording = gpu.record(|| x.assign(&x + 1).and_then(|()| (&x * 10).eval())).unwrap();
    drop(encoded(&gpu, &recording));
    drop(encoded(&gpu, &recording).finish());
    assert_eq!(item(&x), 1);
    assert_fails(recording.output().item::<i32>(), ErrorKind::Argument, "has not run");

    submit(&gpu, encoded(&gpu, &recording));
    drop(encoded(&gpu, &recording));
    assert_eq!([item(&x), item(recording.output())], [2, 20]);
    let _forgotten = encoded(&gpu, &recording);
    drop((recording, x));
    gpu.synchronize().unwrap();
    assert_eq!(gpu.counters().bytes_live, 0);
}

#[test]
fn a_result_is_an_error_until_its_encoder_is_submitted() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([], 1).unwrap();
    let first = gpu.record(|| (&x + 10).eval()).unwrap();
    let second = gpu.record(|| (first.output() * 2).eval()).unwrap();
    let mut encoder = encoded(&gpu, &first);
    interop::encode(&second, &mut encoder).unwrap();
    let commands = encoder.finish();
    for result in [first.output(), second.output()] {
        assert_fails(result.item::<i32>(), ErrorKind::Argument, "has not run");
        assert_fails((result + 1).eval(), ErrorKind::Argument, "has not run");
    }
    assert_fails(second.run(), ErrorKind::Argument, "has not run");

    // No poll or wait comes between the submission and the use.
    interop::queue(&gpu).submit([commands]);
    assert_eq!(item(&(first.output() + second.output()).eval().unwrap()), 33);
}

#[test]
fn what_is_computed_from_a_result_that_was_never_submitted_is_an_error_too() {
    let gpu = Gpu::new().unwrap();
    let (first, copy) = (gpu.record(|| gpu.full([], 5)).unwrap(), gpu.full([], 1).unwrap());
    let second = gpu.record(|| copy.assign(first.output()).and_then(|()| (&copy * 2).eval())).unwrap();
    let (held_back, early) = (encoded(&gpu, &first), encoded(&gpu, &second));
    submit(&gpu, early);
    for spoiled in [&copy, second.output()] {
        assert_fails(spoiled.item::<i32>(), ErrorKind::Argument, "has not run");
    }
    submit(&gpu, held_back);
    copy.write(&[0]).and(second.run()).unwrap();
    assert_eq!(item(second.output()), 10);
}

#[test]
fn a_destroyed_buffer_is_an_error_that_leaves_the_encoder_fit_for_use() {
    let gpu = Gpu::new().unwrap();
    let ((doomed, input), x) = (wrapped(&gpu, 1), gpu.full([1], 1).unwrap());
    let [sound, broken] = [&x + 1, &x + &input].map(|expr| gpu.record(|| x.assign(expr)).unwrap());
    doomed.destroy();
    let mut encoder = encoded(&gpu, &sound);
    assert_fails(interop::encode(&broken, &mut encoder), ErrorKind::Device, "destroyed");
    submit(&gpu, encoder);
    assert_eq!(item(&x), 2);

    // So is a tensor that a failed run was to write.
    assert!(broken.run().is_err());
    assert_fails(interop::encode(&sound, &mut new_encoder(&gpu)), ErrorKind::Device, "submission failed");
}

#[test]
fn on_a_lost_device_the_next_read_fails_and_then_encode_does() {
    let gpu = Gpu::new().unwrap();
    let recording = gpu.record(|| gpu.full([], 1)).unwrap();
    interop::device(&gpu).destroy();
    submit(&gpu, encoded(&gpu, &recording));
    assert_fails(recording.output().item::<i32>(), ErrorKind::Device, "the device is lost");
    assert_fails(interop::encode(&recording, &mut new_encoder(&gpu)), ErrorKind::Device, "the device is lost");
}

#[test]
fn encoding_cannot_be_recorded() {
    let gpu = Gpu::new().unwrap();
    let empty = gpu.record(|| Ok(())).unwrap();
    empty.run().unwrap();
    submit(&gpu, encoded(&gpu, &empty));
    assert_fails(gpu.record(|| interop::encode(&empty, &mut new_encoder(&gpu))), ErrorKind::Argument, "recorded");
}
