//! Random layouts of inputs and outputs. The whole storage is compared, so the bytes around an output are guards.

use fastrand::Rng;
use stridewise::{DType, Element, Expr, Gpu, Limits, Traversal};

use crate::oracles::mirror::{Mirror, places, random_layout, random_shape};
use crate::{gpu, limited};

type Draw<T> = fn(&mut Rng) -> T;

/// `out = a - b`, where the three may differ in type.
fn check_subtraction<A: Element, B: Element, Out: Element>(
    gpu: &Gpu,
    random: &mut Rng,
    most: usize,
    draw: (Draw<A>, Draw<B>),
    twin: fn(A, B) -> Out,
) {
    let shape = random_shape(random, most);
    let a = Mirror::random(gpu, random, &shape, true, draw.0).unwrap();
    let b = Mirror::random(gpu, random, &shape, true, draw.1).unwrap();
    let mut out = Mirror::random(gpu, random, &shape, false, |random| twin(draw.0(random), draw.1(random))).unwrap();
    (&a.view - &b.view).eval_into(&out.view).unwrap();
    out.expect(a.values().into_iter().zip(b.values()).map(|(a, b)| twin(a, b)));
    assert!(out.agrees().unwrap(), "{:?} - {:?} into {:?}", a.view, b.view, out.view);
}

fn random_layouts(gpu: &Gpu, rounds: u64, most: usize) {
    for seed in 0..rounds {
        let random = &mut Rng::with_seed(seed);
        check_subtraction(gpu, random, most, (|r| r.u8(..), |r| r.u8(..)), u8::wrapping_sub);
        check_subtraction(gpu, random, most, (|r| r.i8(..), |r| r.i16(..)), |a, b| i16::from(a).wrapping_sub(b));
        check_subtraction(gpu, random, most, (|r| r.u32(..), |r| r.u32(..)), u32::wrapping_sub);
        check_subtraction(gpu, random, most, (|r| r.i64(..), |r| r.u16(..)), |a, b| a.wrapping_sub(b.into()));
    }
}

#[test]
fn random_layouts_under_metal_limits() {
    random_layouts(&limited(Limits::metal()), 80, 30_000);
}

#[test]
fn random_layouts_under_tiny_limits() {
    random_layouts(&limited(Limits::tiny()), 25, 1_000);
}

#[test]
fn random_layouts_on_grids_that_fold() {
    random_layouts(&limited(Limits::webgpu().with_workgroups_per_axis(4).with_binding_bytes(1 << 16)), 25, 30_000);
}

#[test]
fn inputs_may_overlap_the_output_in_any_way() {
    for (gpu, most) in [(gpu(), 5_000), (&limited(Limits::tiny()), 600)] {
        for seed in 0..60 {
            let random = &mut Rng::with_seed(seed);
            let shape = random_shape(random, most);
            let layouts = [false, true].map(|may_broadcast| random_layout(random, &shape, may_broadcast));
            let host: Vec<u16> = (0..layouts[0].2.max(layouts[1].2)).map(|_| random.u16(..)).collect();
            let storage = gpu.tensor(&host, [host.len()]).unwrap();
            let [view, other] =
                layouts.map(|(strides, offset, _)| storage.as_strided(&shape, strides, offset).unwrap());
            (&view - &other).eval_into(&view).unwrap();

            let pairs = places(&view).into_iter().zip(places(&other));
            let differences: Vec<_> = pairs.map(|(a, b)| host[a].wrapping_sub(host[b])).collect();
            let mut mirror = Mirror { host, storage, view };
            mirror.expect(differences);
            assert!(mirror.agrees().unwrap(), "{:?} - {other:?}", mirror.view);
        }
    }
}

#[test]
fn any_view_can_be_written_and_read() {
    for (gpu, seed) in
        [gpu(), &limited(Limits::tiny())].into_iter().flat_map(|gpu| (0..40).map(move |seed| (gpu, seed)))
    {
        let random = &mut Rng::with_seed(seed);
        let shape = random_shape(random, 2_000);
        let mut mirror = Mirror::random(gpu, random, &shape, false, |random| random.u8(..)).unwrap();
        let fresh: Vec<u8> = (0..mirror.view.len()).map(|_| random.u8(..)).collect();
        mirror.view.write(&fresh).unwrap();
        assert_eq!(mirror.view.to_vec::<u8>().unwrap(), fresh);
        mirror.expect(fresh);
        assert!(mirror.agrees().unwrap(), "{:?}", mirror.view);
    }
}

#[test]
fn rank_16_with_no_axes_to_merge() {
    let host: Vec<u32> = (0..1 << 16).collect();
    let x = gpu().tensor(&host, [2; 16]).unwrap();
    let reversed = x.permute((0..16).rev().collect::<Vec<_>>()).unwrap();
    let want = host.iter().map(|index| index + (index.reverse_bits() >> 16));
    assert!(crate::values::<u32>(&x + reversed).into_iter().eq(want));
}

#[test]
fn each_layout_gets_its_traversal_and_nothing_is_copied() {
    let zeros = |shape: &[usize], dtype| gpu().zeros(shape, dtype).unwrap();
    let x = zeros(&[8, 64, 64], DType::F32);
    let cases: [(Expr, _); 5] = [
        (&x * 2 + &x, Traversal::Flat),
        (&x + zeros(&[8, 64, 64], DType::U8), Traversal::Flat),
        (&x * zeros(&[64], DType::F16), Traversal::Grid),
        (&x * zeros(&[8, 1, 1], DType::F32), Traversal::Grid),
        (&x + x.transpose(1, 2).unwrap(), Traversal::Tiles),
    ];
    for (expr, traversal) in cases {
        let plan = expr.explain().unwrap();
        assert_eq!((plan.dispatches(), plan.kernels[0].traversal), (1, traversal), "{plan}");
        assert!(format!("{plan:#}").contains("@compute") && plan.kernels[0].msl().unwrap().contains("kernel void"));
    }
    let [left, right] = [0..32, 32..64].map(|half| x.slice(2, half).unwrap());
    assert_eq!((&left + &right).explain_into(&left).unwrap().dispatches(), 1);
}
