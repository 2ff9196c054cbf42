//! A recording's run gives what its closure would, and holds on to what it needs. `encoders.rs` has `interop::encode`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use stridewise::boxes::{self, BoxFormat, Measure, Nms, Overlap};
use stridewise::channels::{FeatureMap, Format};
use stridewise::interop::{self, wgpu};
use stridewise::{Axes, DType, Error, ErrorKind, Expr, Gpu, Limits, Order, Result, Tensor, masks};

use crate::encoders::encoded;
use crate::interop::wrapped;
use crate::{assert_fails, gpu, limited, values, vector};

type Job = fn(&Tensor) -> Result<Vec<Tensor>>;

fn as_boxes(x: &Tensor) -> Result<Tensor> {
    boxes::convert(&x.slice(1, ..4)?, BoxFormat::Xywh, BoxFormat::Xyxy)
}

/// One for each family of kernels. Each takes `f32 [8, 40]`, and may change it.
const JOBS: [Job; 12] = [
    |x| Ok(vec![((x * 3.0).eval()? + x.flip(1)?).eval()?, x.transpose(0, 1)?.to_contiguous()?]),
    |x| x.assign(x.flip(0)? - 1.0).map(|()| vec![]),
    |x| {
        let (left, right) = (x.slice(1, ..10)?, x.slice(1, 10..)?);
        Expr::eval_all_into([(right.max(Axes::kept(1)) + &left, &left), (left.min(Axes::kept(1)) * &right, &right)])?;
        Ok(vec![])
    },
    |x| Expr::eval_all([x.sum(0), x.argmax(1), x - x.mean(Axes::kept(1))]),
    |x| x.top_k(1, 3, Order::Descending).eval().map(|(values, places)| vec![values, places]),
    |x| Ok(vec![x.take(1, &x.index_axis(1, 0)?.cast(DType::I32).eval()?, -1.0)?]),
    |x| Ok(vec![Tensor::concat(0, [x + x.gpu().iota([40], 0, DType::F32), x.gpu().full([1, 40], 2f32)?.into()])?]),
    |x| {
        let (found, overlap) = (as_boxes(x)?, Overlap::iou());
        Ok(vec![
            boxes::overlaps(&found, &found, overlap)?,
            boxes::best_match(&found, &found.flip(1)?, overlap)?.indices,
        ])
    },
    |x| {
        let (indices, count) = (x.gpu().zeros([10], DType::I32)?, x.gpu().zeros([], DType::I32)?);
        boxes::nms_into(&as_boxes(x)?, &x.index_axis(1, 4)?, &Nms::new(0.05), &indices, &count)?;
        Ok(vec![indices, count])
    },
    |x| {
        let found = boxes::nms_batch(&as_boxes(x)?, &x.slice(1, 4..7)?, &Nms::new(0.05).score_above(30.0).max_kept(5))?;
        Ok(vec![found.indices, found.classes, found.scores, found.counts])
    },
    |x| {
        x.reshape([8, 5, 8])?
            .gt(25.0)
            .eval()
            .and_then(|set| masks::overlaps(&set, &set, Measure::Iou))
            .map(|iou| vec![iou])
    },
    |x| Ok(vec![FeatureMap::nchw(&x.reshape([1, 5, 8, 8])?)?.to_format(Format::Nc4hw4)?.tensor().clone()]),
];

fn contents<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Vec<Vec<u8>> {
    tensors.into_iter().map(|tensor| tensor.to_bytes().unwrap()).collect()
}

#[test]
fn each_run_gives_what_the_closure_would_for_the_tensors_as_they_are_then() {
    let mut random = fastrand::Rng::with_seed(1);
    // Under these limits the input lies in two buffers.
    for gpu in [gpu(), &limited(Limits::tiny().with_binding_bytes(1024))] {
        for (number, job) in JOBS.into_iter().enumerate() {
            let [x, twin] = [(); 2].map(|()| gpu.zeros([8, 40], DType::F32).unwrap());
            let recording = gpu.record(|| job(&x)).unwrap();
            assert_eq!(x.to_vec::<f32>().unwrap(), [0.0; 320], "job {number} ran as it was recorded");
            for _ in 0..3 {
                let data: Vec<_> = (0..320).map(|_| 50.0 * random.f32()).collect();
                x.write(&data).and(twin.write(&data)).unwrap();
                recording.run().unwrap();
                let want = job(&twin).unwrap();
                let (got, want) = (recording.output().iter().chain([&x]), want.iter().chain([&twin]));
                assert!(contents(got) == contents(want), "job {number}");
            }
        }
    }
}

#[test]
fn a_table_that_is_hoisted_is_recorded_too() {
    let (bytes, scale) = (gpu().full([1 << 21], 9u8).unwrap(), gpu().full([], 2f32).unwrap());
    let expr = || (bytes.cast(DType::F32) * &scale).pow(0.3).sin();
    let recording = gpu().record(|| expr().eval()).unwrap();
    assert!(recording.dispatches() > 1);
    scale.write(&[5f32]).and(recording.run()).unwrap();
    assert!(recording.output().to_vec::<f32>().unwrap() == values::<f32>(expr()));
}

#[test]
fn runs_are_in_order_with_other_work() {
    let x = vector(&[1]);
    let double = gpu().record(|| x.assign(&x * 2)).unwrap();
    double.run().and(x.assign(&x + 1)).and(double.run()).unwrap();
    let copy = x.to_contiguous().unwrap();
    double.run().and(x.write(&[5])).and(double.run()).and(double.run()).unwrap();
    assert_eq!([copy, x].map(|tensor| tensor.item::<i32>().unwrap()), [6, 20]);
}

#[test]
fn a_run_makes_nothing_and_submits_once_at_most_also_on_a_wrapped_buffer() {
    let gpu = Gpu::new().unwrap();
    let own = gpu.zeros([4], DType::I32).unwrap();
    for (x, is_wrapped) in [(own, false), (wrapped(&gpu, 4).1, true)] {
        for steps in [14, 1000] {
            x.write(&[0; 4]).unwrap();
            let recording = gpu.record(|| (0..steps).try_for_each(|_| x.assign(&x + 1))).unwrap();
            let earlier = gpu.full([4], 7).unwrap();
            gpu.trim_pipelines();
            let before = gpu.counters();
            recording.run().unwrap();
            let after = gpu.counters();
            assert_eq!(after.dispatches - before.dispatches, steps as u64);
            assert_eq!(
                after.buffers_created + after.pipelines_compiled,
                before.buffers_created + before.pipelines_compiled
            );
            assert!((u64::from(is_wrapped)..=1).contains(&(after.submissions - before.submissions)));
            assert_eq!([x.to_vec::<i32>().unwrap(), earlier.to_vec().unwrap()], [[steps; 4], [7; 4]]);
        }
    }
}

#[test]
fn it_outlives_the_handles_of_its_inputs_and_never_overwrites_one() {
    let gpu = Gpu::new().unwrap();
    let input = gpu.full([100], 1).unwrap();
    // Outside a recording, the first result would take over the buffer of an input that was moved.
    let recording = gpu.record(move || ((input + 1).eval()? * 10).eval()).unwrap();
    for _ in 0..3 {
        recording.run().unwrap();
        assert_eq!(recording.output().to_vec::<i32>().unwrap(), [20; 100]);
        drop([(); 4].map(|()| gpu.full([100], -1).unwrap()));
    }
}

#[test]
fn nothing_else_is_given_the_buffers_of_its_temporaries() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([100], 1).unwrap();
    let recording = gpu.record(|| x.assign((&x + 1).eval()? * (&x + 2).eval()?)).unwrap();
    let others = [(); 4].map(|()| gpu.full([100], -1).unwrap());
    recording.run().unwrap();
    assert!(others.iter().all(|other| other.to_vec::<i32>().unwrap() == [-1; 100]));
    assert_eq!(x.to_vec::<i32>().unwrap(), [6; 100]);

    // It may be dropped while a run waits, and then they are.
    recording.run().unwrap();
    drop((recording, others));
    let later = [(); 6].map(|()| gpu.tensor(&[-2; 100], [100]).unwrap());
    assert_eq!(x.to_vec::<i32>().unwrap(), [56; 100]);
    assert!(later.iter().all(|other| other.to_vec::<i32>().unwrap() == [-2; 100]));
    assert_eq!(gpu.counters().buffers_created, 7);
}

#[test]
fn its_temporaries_share_buffers_and_count_toward_the_budget() {
    const LEN: usize = 1 << 18;
    let gpu = Gpu::builder().memory_budget(4 << 20).build().unwrap();
    let x = gpu.full([LEN], 0).unwrap();
    let chain = || {
        let last = (0..50).try_fold(x.clone(), |sum, _| (&sum + 1).eval())?;
        x.assign(last)
    };
    let recording = gpu.record(chain).unwrap();
    assert_eq!(gpu.counters().bytes_live, 3 << 20);
    assert_fails(gpu.record(chain), ErrorKind::Memory, "budget");
    assert_fails(gpu.zeros([2 * LEN], DType::I32), ErrorKind::Memory, "budget");
    assert_eq!(gpu.counters().bytes_live, 3 << 20);

    let _fills_the_budget = gpu.zeros([LEN], DType::I32).unwrap();
    recording.run().unwrap();
    drop(recording);
    assert_eq!(gpu.counters().bytes_live, 2 << 20);
    assert!(x.to_vec::<i32>().unwrap() == [50; LEN]);
}

#[test]
fn temporaries_of_many_sizes_take_at_most_twice_the_largest() {
    let growing: Vec<usize> = (1..=40).map(|step| step << 12).collect();
    let mut shuffled = growing.clone();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    for lens in [growing.iter().rev().copied().collect(), shuffled, growing] {
        let gpu = Gpu::new().unwrap();
        let sum_of_ones = |&len: &usize| gpu.full([len], 1)?.sum(0).eval();
        let recording = gpu.record(|| lens.iter().map(sum_of_ones).collect::<Result<Vec<_>>>()).unwrap();
        assert!(gpu.counters().bytes_live <= 2 * 4 * (40 << 12), "{:?}", gpu.counters());
        recording.run().unwrap();
        assert!(recording.output().iter().map(|sum| sum.item::<i64>().unwrap() as usize).eq(lens));
    }
}

#[test]
fn a_result_is_an_error_until_its_recording_has_run() {
    let x = vector(&[1, 2]);
    let first = gpu().record(|| (&x + 1).eval()).unwrap();
    let second = gpu().record(|| (first.output() * 10).eval()).unwrap();
    for outcome in [first.output().to_vec::<i32>().map(drop), (first.output() + 1).eval().map(drop), second.run()] {
        assert_fails(outcome, ErrorKind::Argument, "has not run");
    }
    first.run().and(second.run()).unwrap();
    assert_eq!(second.output().to_vec::<i32>().unwrap(), [20, 30]);
}

#[test]
fn a_result_that_is_handed_out_early_shows_no_old_contents() {
    let gpu = Gpu::new().unwrap();
    // On GL, a buffer of the second size is written to when it is made.
    for len in [3, 1 << 18] {
        drop(gpu.full([len], -1).unwrap());
        let recording = gpu.record(|| gpu.full([len], 5)).unwrap();
        assert_eq!(interop::buffers(recording.output()).unwrap().len(), 1);
        assert!(recording.output().to_vec::<i32>().unwrap() == vec![0; len]);
        recording.run().unwrap();
        assert!(recording.output().to_vec::<i32>().unwrap() == vec![5; len]);
    }
}

#[test]
fn what_cannot_be_replayed_is_refused_and_changes_nothing() {
    type Call = fn(&Tensor) -> Result<()>;
    let calls: [(Call, &str); 11] = [
        (|x| x.to_vec::<i32>().map(drop), "a read"),
        (|x| pollster::block_on(x.flip(0)?.read::<i32>()).map(drop), "a read"),
        (|x| x.slice(0, ..0)?.to_bytes().map(drop), "a read"),
        (|x| boxes::nms(&x.reshape([1, 4])?, &x.slice(0, ..1)?, &Nms::new(0.5)).map(drop), "a read"),
        (|x| x.write(&[0; 4]), "an upload"),
        (|x| x.flip(0)?.write(&[0; 4]), "an upload"),
        (|x| x.gpu().tensor(&[0], [1]).map(drop), "an upload"),
        (|x| x.gpu().check(), "an upload"),
        (|x| x.gpu().synchronize(), "a wait"),
        (|x| interop::buffers(x).map(drop), "`interop::buffers`"),
        (|_| Gpu::new()?.zeros([1], DType::U8).map(drop), "another `Gpu`"),
    ];
    let x = vector(&[1, 2, 3, 4]);
    for (call, what) in calls {
        assert_fails(gpu().record(|| x.assign(0).and_then(|()| call(&x))), ErrorKind::Argument, what);
        assert_eq!(x.to_vec::<i32>().unwrap(), [1, 2, 3, 4]);
    }
}

#[test]
fn a_panic_in_the_closure_ends_the_recording() {
    let x = vector(&[1]);
    assert!(catch_unwind(AssertUnwindSafe(|| gpu().record::<()>(|| x.assign(2).map(|()| panic!("no"))))).is_err());
    assert_eq!(values::<i32>(&x + 10), [11]);
}

#[test]
fn a_write_that_was_captured_in_part_fails_the_recording_and_spoils_no_tensor() {
    let gpu = limited(Limits::tiny());
    let (one, many) = (gpu.full([1], 1).unwrap(), gpu.full([1000], 1).unwrap());
    let step = gpu.record(|| (0..255).try_for_each(|_| one.assign(&one + 1))).unwrap();
    let outcome = gpu.record(|| {
        // There is room for one more dispatch, and the write takes several.
        (0..257).try_for_each(|_| step.run())?;
        assert!(many.assign(2).is_err());
        Ok(())
    });
    assert_fails(outcome, ErrorKind::Size, "limit of 65536");
    assert_eq!(many.to_vec::<i32>().unwrap(), [1; 1000]);
}

#[test]
fn other_threads_and_callbacks_are_not_caught() {
    let gpu = Gpu::new().unwrap();
    let [ours, threads, callbacks] = [(); 3].map(|()| gpu.full([1], 0).unwrap());
    let recording = gpu.record(|| {
        ours.assign(&ours + 1)?;
        let theirs = || threads.assign(&threads + 1).and_then(|()| threads.item::<i32>());
        assert_eq!(std::thread::scope(|scope| scope.spawn(theirs).join().unwrap())?, 1);

        let (same, (done, is_done)) = (callbacks.clone(), std::sync::mpsc::channel());
        interop::queue(&gpu).on_submitted_work_done(move || done.send(same.assign(&same + 1)).unwrap());
        loop {
            gpu.is_idle()?;
            if let Ok(outcome) = is_done.try_recv() {
                return outcome;
            }
        }
    });
    let recording = recording.unwrap();
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..50).for_each(|_| recording.run().unwrap()))));
    assert_eq!([ours, threads, callbacks].map(|count| count.item::<i32>().unwrap()), [200, 1, 1]);
}

fn on_a_worker<T: Send>(step: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(step).join().unwrap())
}

#[test]
fn a_step_that_the_closure_hands_to_another_thread_is_refused() {
    let gpu = Gpu::new().unwrap();
    let [x, other] = [1, 0].map(|value| gpu.full([], value).unwrap());
    let double = gpu.record(|| x.assign(&x * 2)).unwrap();
    let steps: [&(dyn Fn() -> Result<()> + Sync); 6] = [
        &|| x.assign(&x * 10),
        &|| x.write(&[7]),
        &|| x.item::<i32>().map(drop),
        &|| other.assign(&x),
        &|| double.run(),
        &|| interop::encode(&double, &mut interop::device(&gpu).create_command_encoder(&Default::default())),
    ];
    for step in steps {
        assert_fails(gpu.record(|| x.assign(&x + 1).and_then(|()| on_a_worker(step))), ErrorKind::Argument, "thread");
        assert_fails(gpu.record(|| double.run().and_then(|()| on_a_worker(step))), ErrorKind::Argument, "thread");
        assert_eq!([&x, &other].map(|tensor| tensor.item::<i32>().unwrap()), [1, 0]);
    }
    // The worker's step may come first, and need not touch what the closure writes.
    assert_fails(gpu.record(|| on_a_worker(|| other.assign(&x)).and(x.assign(&other))), ErrorKind::Argument, "thread");
    assert_fails(gpu.record(|| other.assign(on_a_worker(|| (&x * 3).eval())?)), ErrorKind::Argument, "thread");
}

#[test]
fn other_threads_may_read_and_feed_the_inputs_of_a_closure() {
    let x = gpu().full([], 1).unwrap();
    let recording = gpu().record(|| {
        let result = (&x * 2).eval()?;
        on_a_worker(|| x.write(&[x.item::<i32>()? + 1]).and(x.assign(&x + 1)))?;
        (result + &x).eval()
    });
    let recording = recording.unwrap();
    recording.run().unwrap();
    assert_eq!(on_a_worker(|| recording.output().item::<i32>()).unwrap(), 9);
}

#[test]
fn recordings_nest_to_any_depth_and_hold_only_what_they_run() {
    let nest = || {
        let gpu = Gpu::new().unwrap();
        let x = gpu.full([1], 0).unwrap();
        let innermost = gpu.record(|| x.assign((&x + 1).eval()?)).unwrap();
        let before = gpu.counters().bytes_live;
        let outermost = (0..5000).fold(innermost, |inner, _| gpu.record(|| inner.run()).unwrap());
        assert_eq!(gpu.counters().bytes_live, before);
        outermost.run().unwrap();
        x.item::<i32>().unwrap()
    };
    // A recursive drop would need several times this stack.
    assert_eq!(std::thread::Builder::new().stack_size(256 << 10).spawn(nest).unwrap().join().unwrap(), 1);
}

#[test]
fn a_run_can_be_part_of_another_recording() {
    let x = vector(&[1]);
    let inner = gpu().record(|| ((&x + 1).eval()? * 2).eval()).unwrap();
    let outer = gpu().record(|| (0..2).try_for_each(|_| inner.run().and_then(|()| x.assign(inner.output())))).unwrap();
    let result = inner.output().clone();
    drop(inner);
    assert_eq!((outer.dispatches(), x.item::<i32>().unwrap()), (6, 1));
    outer.run().unwrap();
    assert_eq!([&x, &result].map(|tensor| tensor.item::<i32>().unwrap()), [10, 10]);
}

#[test]
fn a_recording_that_is_dropped_inside_another_keeps_its_buffers() {
    let gpu = Gpu::new().unwrap();
    let [x, y] = [1, 0].map(|value| gpu.full([4], value).unwrap());
    let outer = gpu.record(|| {
        let temporary = (&x * 10).eval()?;
        let inner = gpu.record(|| (&temporary + 1).eval())?;
        inner.run().and_then(|()| y.assign(inner.output()))?;
        drop((inner, temporary));
        // This would outgrow the temporary's buffer, if that were free.
        (x.broadcast_to([1000, 4])? + 1).eval()
    });
    let bystanders = [7; 4].map(|value| gpu.full([4], value).unwrap());
    outer.unwrap().run().unwrap();
    assert_eq!(y.to_vec::<i32>().unwrap(), [11; 4]);
    assert_eq!(bystanders.map(|tensor| tensor.to_vec::<i32>().unwrap()), [[7; 4]; 4]);
}

#[test]
fn a_destroyed_buffer_fails_the_run_and_not_the_work_that_was_queued_before() {
    let gpu = Gpu::new().unwrap();
    let ((doomed, input), output) = (wrapped(&gpu, 4), gpu.full([4], 1).unwrap());
    let recording = gpu.record(|| output.assign(&input + 1).and_then(|()| (&output * 2).eval())).unwrap();
    let bystander = gpu.tensor(&[2; 4], [4]).unwrap();
    bystander.assign(&bystander + 1).unwrap();
    doomed.destroy();

    assert_fails(recording.run(), ErrorKind::Device, "destroyed");
    for spoiled in [&output, recording.output()] {
        assert_fails(spoiled.to_vec::<i32>(), ErrorKind::Device, "submission failed");
    }
    assert_eq!(bystander.to_vec::<i32>().unwrap(), [3; 4]);
    assert_fails(gpu.record(|| bystander.assign(&input)), ErrorKind::Device, "destroyed");
}

#[test]
fn after_a_submission_that_the_queue_refused_the_next_run_makes_its_results_good() {
    let gpu = Gpu::new().unwrap();
    let usage = wgpu::BufferUsages::STORAGE;
    let descriptor = wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: true };
    let mapped = interop::device(&gpu).create_buffer(&descriptor);
    let input = interop::wrap(&gpu, &mapped, DType::I32, [], [], 0).unwrap();
    let recording = gpu.record(|| (&input + 1).eval()).unwrap();
    let bystander = gpu.tensor(&[2], []).unwrap();
    bystander.assign(&bystander + 1).unwrap();

    assert_fails(recording.run(), ErrorKind::Device, "mapped");
    assert_fails(recording.output().item::<i32>(), ErrorKind::Device, "submission failed");
    mapped.unmap();
    drop(encoded(&gpu, &recording));
    assert_fails(recording.output().item::<i32>(), ErrorKind::Argument, "has not run");
    recording.run().unwrap();
    assert_eq!([recording.output(), &bystander].map(|tensor| tensor.item::<i32>().unwrap()), [1, 3]);
}

#[test]
fn a_lost_device_is_an_error_and_never_a_result() {
    let gpu = Gpu::new().unwrap();
    let x = gpu.full([4], 1).unwrap();
    let recording = gpu.record(|| (&x + 1).eval()).unwrap();
    interop::device(&gpu).destroy();
    let outcomes = [
        recording.run().and_then(|()| recording.output().to_bytes().map(drop)),
        recording.run(),
        gpu.record(|| x.assign(0)).map(drop),
    ];
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::DeviceLost { .. }))), "{outcomes:?}");
}
