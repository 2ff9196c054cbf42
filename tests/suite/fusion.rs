//! An expression is one pass. `graphs.rs` checks that it has the bits of its operations one by one.

use fastrand::Rng;
use stridewise::{DType, Expr, Gpu, Limits, interop};

use crate::{limited, values, vector};

#[test]
fn usual_fusions_are_one_dispatch() {
    let gpu = Gpu::new().unwrap();
    let (a, b) = (gpu.tensor(&[-7.0f32, 7.0], [2]).unwrap(), gpu.tensor(&[2.0f32, 0.0], [2]).unwrap());
    assert_eq!(values::<f32>((&a + &b).relu()), [0.0, 7.0]);
    assert_eq!(values::<f32>(&a * b.silu())[1], 0.0);
    let (quotient, remainder) = a.divmod(2).unwrap();
    assert_eq!([quotient, remainder].map(|result| result.to_vec::<f32>().unwrap()), [[-4.0, 3.0], [1.0, 1.0]]);
    assert_eq!(gpu.counters().dispatches, 3);

    let (x, z) = (gpu.full([2], 7.0f64).unwrap(), gpu.zeros([2], DType::C64).unwrap());
    for expr in [x.floor_div(2).relu(), (x.exp() + x.sqrt()).log(), (0..20).fold(Expr::from(&z), |sum, _| sum + &z)] {
        assert_eq!(expr.explain().unwrap().dispatches(), 1);
    }
    let before = gpu.counters().dispatches;
    x.divmod(2).unwrap();
    assert_eq!(gpu.counters().dispatches, before + 1);
}

#[test]
fn what_is_used_twice_is_loaded_and_computed_once() {
    let x = vector(&[1.0f32]);
    let shared = (&x + 1).exp();
    let plan = (&shared * &shared + x.log() * x.log()).explain().unwrap();
    // The fast path has a copy for each element, so count the calls on the slow one.
    let calls = |function: &str| plan.kernels[0].wgsl.matches(&format!("= {function}(slow")).count();
    assert_eq!((calls("f32_exp"), calls("f32_log")), (1, 1));
    assert!(plan.kernels[0].label.contains("(f32) -> f32"), "{plan}");
    assert!(!plan.kernels[0].wgsl.contains("f64_"));
}

#[test]
fn many_inputs_split_by_themselves() {
    let gpu = limited(Limits::tiny());
    let terms = (0..50).map(|index| Expr::from(gpu.full([3], index).unwrap()));
    assert_eq!(values::<i32>(terms.reduce(|sum, term| term + sum).unwrap()), [1225; 3]);
}

#[test]
fn long_chains_need_little_stack_and_few_kernels() {
    let on_a_small_stack = std::thread::Builder::new().stack_size(512 << 10).spawn(|| {
        let gpu = Gpu::new().unwrap();
        let x = gpu.tensor(&[1u32, 2], [2]).unwrap();
        let chain = (0..50_000).fold(Expr::from(&x), |chain, _| chain * 3 + &x);
        let want = [1u32, 2].map(|x| (0..50_000).fold(x, |chain, _| chain.wrapping_mul(3).wrapping_add(x)));
        assert_eq!(values::<u32>(&chain), want);
        drop(chain);

        let doubled = (0..64).fold(x.cast(DType::F32), |sum, _| &sum + &sum);
        assert_eq!(values::<f32>(doubled), [2f32.powi(64), 2f32.powi(65)]);
        assert!(gpu.counters().pipelines_compiled < 10 && gpu.counters().buffers_created < 10);
    });
    on_a_small_stack.unwrap().join().unwrap();
}

#[test]
fn only_an_input_that_nothing_else_holds_gives_up_its_buffer() {
    let gpu = Gpu::builder().pool_capacity(0).build().unwrap();
    let fresh = || gpu.tensor(&[1, 2, 3, 4], [2, 2]).unwrap();
    let creates = |expr: Expr, want: [i32; 4]| {
        let before = gpu.counters().buffers_created;
        assert_eq!(values::<i32>(expr), want);
        gpu.counters().buffers_created - before
    };
    assert_eq!(creates(fresh() + 1, [2, 3, 4, 5]), 0);
    let transposed = fresh().transpose(0, 1).unwrap();
    assert_eq!(creates(transposed + 1, [2, 4, 3, 5]), 1);

    let held = fresh();
    assert_eq!(creates(held.clone() + 1, [2, 3, 4, 5]), 1);
    assert_eq!(creates(held.reshape([4]).unwrap() + 1, [2, 3, 4, 5]), 1);
    let reused = held + 1;
    assert_eq!((creates(reused.clone(), [2, 3, 4, 5]), creates(reused, [2, 3, 4, 5])), (1, 0));

    let exported = fresh();
    let buffer = interop::buffers(&exported).unwrap().remove(0);
    let wrapped = || interop::wrap(&gpu, &buffer, DType::I32, [4], [1], 0).unwrap();
    assert_eq!((creates(exported + 1, [2, 3, 4, 5]), creates(wrapped() + 1, [2, 3, 4, 5])), (1, 1));
    assert_eq!(wrapped().to_vec::<i32>().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn new_sizes_and_scalars_compile_nothing() {
    let gpu = Gpu::new().unwrap();
    let storage = gpu.full([1 << 14], 3).unwrap();
    let mut random = Rng::with_seed(6);
    let mut compiled_after = |rounds, longest| {
        for _ in 0..rounds {
            let (rows, columns) = (random.usize(1..=longest), random.usize(1..=longest));
            let scalar = random.i32(-1000..1000);
            let matrix = storage.slice(0, ..rows * columns).unwrap().reshape([rows, columns]).unwrap();
            let result = values::<i32>(matrix * storage.slice(0, ..columns).unwrap() + scalar);
            assert_eq!(result, vec![9 + scalar; rows * columns]);
        }
        gpu.counters().pipelines_compiled
    };
    // Sides of up to 4 meet every traversal: one row, one column, and rows that are or are not whole vectors.
    let met = compiled_after(200, 4);
    assert_eq!(compiled_after(1000, 128), met);
    assert!(met <= 6, "{met}");
}
