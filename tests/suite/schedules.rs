//! An evaluation is planned first, and then runs whole or not at all.

use std::sync::atomic::{AtomicBool, Ordering};

use stridewise::{Axes, DType, Error, ErrorKind, Expr, Gpu, Limits, Order, Tensor};

use crate::{assert_fails, gpu, limited, values};

/// Calls `work` while another thread keeps calling `meanwhile`.
fn beside(meanwhile: impl Fn() + Sync, work: impl FnOnce() + Send) {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let worker = scope.spawn(work);
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                meanwhile();
            }
        });
        let outcome = worker.join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

#[test]
fn residual_quantisation_takes_a_few_dispatches_for_each_stage() {
    let (x, book) = (gpu().tensor(&[21, 6], [2, 1, 1]).unwrap(), gpu().tensor(&[0, 1, 2], [3, 1]).unwrap());
    let stages = |count: u64| {
        (0..count).fold(Expr::from(&x), |rest, _| {
            let nearest = rest.clone().squared_difference(&book).sum(2).argmin(Axes::kept(1));
            rest - Expr::from(&book).take(0, nearest, 0)
        })
    };
    assert_eq!(values::<i32>(stages(9)), [3, 0]);
    for count in [16, 160] {
        assert!(stages(count).explain().unwrap().dispatches() <= 3 * count);
    }
}

#[test]
fn many_searches_need_the_memory_of_a_few() {
    let gpu = Gpu::builder().memory_budget(1 << 18).build().unwrap();
    let x = gpu.iota([1 << 13], 0, DType::I32).eval().unwrap();
    let best = (0..100).map(|query| (&x ^ query).top_k(0, 2, Order::Descending).values);
    assert!(Tensor::stack(0, best).unwrap().to_vec::<i32>().unwrap() == [8191, 8190].repeat(100));
}

#[test]
fn a_limit_or_the_budget_is_refused_before_anything_is_allocated_or_run() {
    let gpu = Gpu::builder().limits(Limits::webgpu()).memory_budget(1 << 20).build().unwrap();
    let small = || gpu.iota([100], 0, DType::F32).sort(0, Order::Ascending).values.sum(0);
    let sorted = |length: usize| gpu.iota([length], 0, DType::F32).argsort(0, Order::Ascending);
    assert_fails((small() + sorted(1 << 36)).eval(), ErrorKind::Size, "elements to sort");
    assert_fails((small() + gpu.iota([1 << 41], 0, DType::F32).sum(0)).eval(), ErrorKind::Size, "terms");
    assert_fails((small() + sorted(1 << 16)).eval(), ErrorKind::Memory, "budget");
    assert_eq!((gpu.counters().dispatches, gpu.counters().buffers_created), (0, 0));
}

#[test]
fn a_lack_of_memory_changes_no_output_whatever_other_threads_allocate() {
    let gpu = Gpu::builder().memory_budget(1 << 20).build().unwrap();
    let (small, large) = (gpu.full([4], 0).unwrap(), gpu.full([1 << 16], 0).unwrap());
    let update = || Expr::eval_all_into([(&small + 1, &small), (large.flip(0).unwrap() + 1, &large)]);
    let ballast = gpu.zeros([600 << 10], DType::U8).unwrap();
    assert_fails(update(), ErrorKind::Memory, "budget");
    drop(ballast);
    beside(
        || drop(gpu.zeros([600 << 10], DType::U8)),
        || {
            let done = (0..300).filter(|_| update().is_ok()).count() as i32;
            assert_eq!(small.to_vec::<i32>().unwrap(), [done; 4]);
            assert!(large.to_vec::<i32>().unwrap() == [done; 1 << 16]);
        },
    );
}

#[test]
fn an_expression_sees_one_state_of_an_input_that_other_expressions_write() {
    // Each write takes several dispatches here, as does each reduction.
    let gpu = limited(Limits::tiny());
    let x = gpu.full([10, 20], 0).unwrap();
    beside(
        || x.assign(&x + 1).unwrap(),
        || {
            for _ in 0..100 {
                assert_eq!(values::<i32>(x.max(0).max(0) - x.min(1).min(0)), [0]);
            }
        },
    );
}

#[test]
fn a_long_expression_or_a_long_write_gives_one_state_or_an_error() {
    let gpu = Gpu::builder().limits(Limits::tiny()).memory_budget(4 << 20).build().unwrap();
    let (x, states) = (gpu.full([1 << 18], 0).unwrap(), [1, 2].map(|state| vec![state; 1 << 18]));
    let [head, tail] = [0, (1 << 18) - 1].map(|index| x.index_axis(0, index).unwrap());
    beside(
        || states.iter().for_each(|state| x.write(state).unwrap()),
        || {
            for (expr, times) in [(&head - &tail, 300), (x.max(0) - x.min(0), 3)] {
                for outcome in (0..times).map(|_| expr.clone().eval()?.item::<i32>()) {
                    assert!(matches!(outcome, Ok(0) | Err(Error::WrittenDuringRead)), "{outcome:?}");
                }
            }
        },
    );
}

#[test]
fn a_stack_of_normalisations_takes_at_most_a_kernel_for_each() {
    let x = gpu().zeros([64, 64], DType::F32).unwrap();
    let layers: [fn(Expr) -> Expr; 3] =
        [|x| x.softmax(1), |x| x.clone().layer_norm(1, 1e-5) + x, |x| x.rms_norm(1, 0.1).softmax(1)];
    for (layer, most) in layers.into_iter().zip([20, 20, 40]) {
        let plan = (0..20).fold(Expr::from(&x), |x, _| layer(x)).explain().unwrap();
        assert!(plan.dispatches() <= most, "{plan}");
    }
}

#[test]
fn a_form_that_is_evaluated_again_has_its_own_scalars_and_tensors() {
    for gpu in [gpu(), &limited(Limits::tiny())] {
        for round in 1..4i64 {
            let (x, picks) = (gpu.full([2, 40], round).unwrap(), gpu.tensor(&[0, 99], [2]).unwrap());
            let counts = gpu.iota([40], 0, DType::I64) * round;
            assert_eq!(values::<i64>((&x * round + counts).sum(1) - round), [40 * round * round + 779 * round; 2]);
            assert_eq!(values::<i64>(Expr::from(&x).reshape([80]).take(0, picks, -round)), [round, -round]);
        }
    }
}

#[test]
fn explain_prints_the_schedule_that_runs() {
    let x = gpu().iota([40, 30], 0, DType::F32).eval().unwrap();
    let expr = (&x - x.mean(0).flip(0)).top_k(1, 3, Order::Ascending).values;
    let (plan, fresh) = (expr.explain().unwrap(), gpu().record(|| expr.eval()).unwrap());
    assert_eq!(plan.dispatches(), fresh.dispatches());
    let text = plan.to_string();
    let steps: Vec<_> = text.lines().filter_map(|line| line.split_once(". ")?.1.split(' ').next()).collect();
    assert_eq!(steps, ["reduction", "map", "sort", "map"], "{text}");
    assert!(text.ends_with(&format!("temporaries: {} bytes", plan.temporary_bytes)), "{text}");
}
