//! What Metal and browsers do at run time, and no adapter in CI does.

use metal_stand_in::{Behaviour, SAMPLE_BUFFERS, StandIn};
use stridewise::{Error, Gpu, Result, Tensor, interop};

use crate::open;

/// Every way to and from the device. Each read must be right, unless it fails.
fn job(gpu: &Gpu) -> Result<()> {
    let small = gpu.tensor(&[1u32, 2, 3], [3])?;
    // The second round has the first one's parameters, which are then not sent again.
    for addend in [10, 10, 20] {
        assert_eq!((&small + addend).eval()?.to_vec::<u32>()?, [1 + addend, 2 + addend, 3 + addend]);
    }
    small.write(&[4u32, 5, 6])?;
    // An application's own submission takes the waiting write along.
    interop::queue(gpu).submit([]);
    assert_eq!(small.to_vec::<u32>()?, [4, 5, 6]);

    // Large enough to be staged.
    let large = gpu.tensor(&vec![7u32; 1 << 21], [1 << 21])?;
    large.write(&vec![8u32; 1 << 21])?;
    assert_eq!((large.slice(0, 5..8)? + &small).eval()?.to_vec::<u32>()?, [12, 13, 14]);

    // A recording's parameters travel once, and its pass each time.
    let recording = gpu.record(|| (&small + 100).eval())?;
    for _ in 0..2 {
        recording.run()?;
        assert_eq!(recording.output().to_vec::<u32>()?, [104, 105, 106]);
    }

    // More writes than there are slots for their markers.
    let many = (0..150u32).map(|number| gpu.tensor(&[number + 1], [1])).collect::<Result<Vec<_>>>()?;
    for number in [0, 70, 149] {
        assert_eq!(many[number].to_vec::<u32>()?, [number as u32 + 1]);
    }
    gpu.synchronize()
}

#[test]
fn whichever_command_buffer_is_aborted_the_device_counts_as_lost() {
    for profile in [false, true] {
        let run = |aborted: Option<u64>| {
            let device = StandIn::open(Behaviour::default()).unwrap();
            let gpu = device.gpu(Gpu::builder().profile(profile)).unwrap();
            let probes = device.command_buffers();
            aborted.inspect(|&number| device.abort_command_buffer(probes + number));
            (job(&gpu), device.command_buffers() - probes)
        };
        let (outcome, command_buffers) = run(None);
        assert!(outcome.is_ok() && command_buffers > 30, "{outcome:?} in {command_buffers} command buffers");
        for number in 0..command_buffers {
            let (outcome, _) = run(Some(number));
            assert!(matches!(outcome, Err(Error::DeviceLost { .. })), "command buffer {number}: {outcome:?}");
        }
    }
}

fn profiled() -> Gpu {
    StandIn::open(Behaviour::default()).unwrap().gpu(Gpu::builder().profile(true)).unwrap()
}

fn query_sets(gpu: &Gpu, count: usize) -> Vec<wgpu::QuerySet> {
    let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
    (0..count).map(|_| interop::device(gpu).create_query_set(&descriptor)).collect()
}

#[test]
fn one_query_set_too_many_loses_the_device() {
    let gpu = profiled();
    let _allowed = query_sets(&gpu, SAMPLE_BUFFERS);
    gpu.synchronize().unwrap();
    let _excess = query_sets(&gpu, 1);
    assert!(matches!(gpu.synchronize(), Err(Error::DeviceLost { .. })));
}

#[test]
fn the_profiler_times_every_dispatch_with_four_query_sets() {
    let gpu = profiled();
    let _the_applications = query_sets(&gpu, SAMPLE_BUFFERS - 4);
    let x = gpu.tensor(&[0u32], [1]).unwrap();
    // Many submissions, and then more timestamps than four sets hold.
    for (dispatches, per_submission) in [(200, 1), (10_000, 50)] {
        for done in 1..=dispatches {
            (&x + 1).eval_into(&x).unwrap();
            if done % per_submission == 0 {
                gpu.flush().unwrap();
            }
        }
        let [time] = &gpu.take_profile().unwrap()[..] else { panic!("there is not just one kernel") };
        assert_eq!((time.dispatches, time.timed), (dispatches, dispatches));
        assert!(!time.total.is_zero());
    }
    assert_eq!(x.to_vec::<u32>().unwrap(), [10_200]);
}

#[test]
fn a_recording_is_timed_unless_it_is_too_long_for_that() {
    let gpu = profiled();
    let x = gpu.tensor(&[0u32], [1]).unwrap();
    for (dispatches, timed) in [(1024, 1024), (3000, 0)] {
        gpu.flush().unwrap();
        gpu.record(|| (0..dispatches).try_for_each(|_| x.assign(&x + 1))).unwrap().run().unwrap();
        let [time] = &gpu.take_profile().unwrap()[..] else { panic!("there is not just one kernel") };
        assert_eq!((time.dispatches, time.timed), (dispatches, timed));
    }
    assert_eq!(x.to_vec::<u32>().unwrap(), [4024]);
}

#[test]
fn a_recording_in_the_applications_encoder_leaves_the_count_of_passes_right() {
    let gpu = open(Behaviour::default());
    let [x, step] = [0u32, 0].map(|value| gpu.tensor(&[value], [1]).unwrap());
    let recording = gpu.record(|| x.assign(&x + &step)).unwrap();
    // More frames than there are slots for the markers of their writes.
    for frame in 1..=100u32 {
        step.write(&[frame]).unwrap();
        let mut encoder = interop::device(&gpu).create_command_encoder(&Default::default());
        interop::encode(&recording, &mut encoder).unwrap();
        interop::queue(&gpu).submit([encoder.finish()]);
    }
    assert_eq!(x.to_vec::<u32>().unwrap(), [5050]);
}

#[test]
fn encoding_is_refused_before_metal_would_run_out_of_command_buffers() {
    let gpu = open(Behaviour::default());
    let x = gpu.tensor(&[0u32], [1]).unwrap();
    let recording = gpu.record(|| x.assign(&x + 1)).unwrap();
    let full = || {
        let mut encoder = interop::device(&gpu).create_command_encoder(&Default::default());
        (0..1024).try_for_each(|_| interop::encode(&recording, &mut encoder)).unwrap();
        assert!(matches!(interop::encode(&recording, &mut encoder), Err(Error::Limit { limit: 1024, .. })));
        encoder
    };
    // Dropping an encoder makes room, and so does submitting it.
    drop(full());
    for _ in 0..2 {
        interop::queue(&gpu).submit([full().finish()]);
    }
    assert_eq!(x.to_vec::<u32>().unwrap(), [2048]);
}

/// As in a browser, with a subtraction of integers that does not compile.
fn with_a_late_compile_error() -> (Gpu, Tensor) {
    let gpu = open(Behaviour {
        late_errors: true,
        sabotage: Some(("{ return a - b; }", "{ return nonsense; }")),
        ..Behaviour::default()
    });
    let x = gpu.tensor(&[5u32], [1]).unwrap();
    (gpu, x)
}

fn assert_names_the_kernel<T: std::fmt::Debug>(outcome: Result<T>) {
    let is_named = matches!(&outcome, Err(Error::Compile { kernel, detail, .. })
        if kernel.starts_with("sub") && detail.contains("nonsense"));
    assert!(is_named, "{outcome:?}");
}

#[test]
fn a_late_compile_error_spoils_what_depends_on_the_kernel_and_nothing_else() {
    let (gpu, x) = with_a_late_compile_error();
    let before = (&x + 1).eval().unwrap();
    let spoiled = (&x - 1).eval().unwrap();
    let derived = (&spoiled + 1).eval().unwrap();
    let after = (&before + 1).eval().unwrap();

    assert_names_the_kernel(derived.to_vec::<u32>());
    assert_eq!(after.to_vec::<u32>().unwrap(), [7]);
    assert_names_the_kernel(spoiled.to_vec::<u32>());
    assert_names_the_kernel((&x - 1).eval());
    gpu.synchronize().unwrap();
    spoiled.write(&[9u32]).unwrap();
    assert_eq!(spoiled.to_vec::<u32>().unwrap(), [9]);
}

#[test]
fn a_late_compile_error_in_a_recording_spoils_its_results_and_nothing_else() {
    let (gpu, x) = with_a_late_compile_error();
    let recording = gpu.record(|| ((&x + 1).eval()? - 1).eval()).unwrap();
    let before = (&x + 1).eval().unwrap();
    assert_names_the_kernel(recording.run().and_then(|()| recording.output().to_vec::<u32>()));
    assert_eq!(before.to_vec::<u32>().unwrap(), [6]);
    assert_names_the_kernel(recording.run());
    let mut encoder = interop::device(&gpu).create_command_encoder(&Default::default());
    assert_names_the_kernel(interop::encode(&recording, &mut encoder));
}

#[test]
fn a_late_compile_error_that_no_read_meets_is_given_once_by_synchronize() {
    let (gpu, x) = with_a_late_compile_error();
    drop((&x - 1).eval().unwrap());
    assert_eq!(x.to_vec::<u32>().unwrap(), [5]);
    assert_names_the_kernel(gpu.synchronize());
    gpu.synchronize().unwrap();
}

#[test]
fn many_dispatches_of_a_kernel_in_doubt_do_not_lose_the_device() {
    let (_gpu, x) = with_a_late_compile_error();
    // More than there are slots for the markers of their parameters. The outcome arrives on the way.
    let outcomes: Vec<_> = (0..200).map(|number| (&x - number).eval()).collect();
    outcomes.into_iter().for_each(|outcome| assert_names_the_kernel(outcome.and_then(|it| it.to_vec::<u32>())));
    assert_eq!((&x + 1).eval().unwrap().to_vec::<u32>().unwrap(), [6]);
}
