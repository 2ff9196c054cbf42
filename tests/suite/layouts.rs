//! Random layouts of inputs and outputs. The whole storage is compared, so the bytes around an output are guards.

use std::cell::RefCell;
use std::collections::HashSet;

use fastrand::Rng;
use oracles::mirror::{Mirror, Placement, places};
use properties::strategies::{data_seed, input_arrangement, output_arrangement, shape};
use properties::{Device, check_on};
use proptest::prelude::*;
use proptest::sample::select;
use stridewise::{AdapterKind, DType, Element, Expr, Gpu, Limits, Traversal};

use crate::{gpu, limited};

/// The types of `a` and `b`, which between them give elements of every size.
#[derive(Clone, Copy, Debug)]
enum Types {
    U8,
    I8AndI16,
    U32,
    I64AndU16,
}

/// `out = a - b`
#[derive(Debug)]
struct Subtraction {
    types: Types,
    shape: Vec<usize>,
    a: Placement,
    b: Placement,
    out: Placement,
    data_seed: u64,
}

fn subtraction(most_elements: usize) -> impl Strategy<Value = Subtraction> {
    let types = select(&[Types::U8, Types::I8AndI16, Types::U32, Types::I64AndU16]);
    let arrangements = (input_arrangement(), input_arrangement(), output_arrangement());
    (shape(most_elements), arrangements, types, data_seed()).prop_map(|(shape, (a, b, out), types, data_seed)| {
        Subtraction { types, a: a.place(&shape), b: b.place(&shape), out: out.place(&shape), shape, data_seed }
    })
}

type Draw<T> = fn(&mut Rng) -> T;

impl Subtraction {
    /// Gives the traversals that it ran with.
    fn check(&self, gpu: &Gpu) -> Result<Vec<Traversal>, TestCaseError> {
        match self.types {
            Types::U8 => self.check_as(gpu, (|r| r.u8(..), |r| r.u8(..)), u8::wrapping_sub),
            Types::I8AndI16 => self.check_as(gpu, (|r| r.i8(..), |r| r.i16(..)), |a, b| i16::from(a).wrapping_sub(b)),
            Types::U32 => self.check_as(gpu, (|r| r.u32(..), |r| r.u32(..)), u32::wrapping_sub),
            Types::I64AndU16 => self.check_as(gpu, (|r| r.i64(..), |r| r.u16(..)), |a, b| a.wrapping_sub(b.into())),
        }
    }

    fn check_as<A: Element, B: Element, Out: Element>(
        &self,
        gpu: &Gpu,
        draw: (Draw<A>, Draw<B>),
        twin: fn(A, B) -> Out,
    ) -> Result<Vec<Traversal>, TestCaseError> {
        let random = &mut Rng::with_seed(self.data_seed);
        let a = Mirror::new(gpu, &self.shape, &self.a, || draw.0(random))?;
        let b = Mirror::new(gpu, &self.shape, &self.b, || draw.1(random))?;
        let mut out = Mirror::new(gpu, &self.shape, &self.out, || twin(draw.0(random), draw.1(random)))?;
        let difference = &a.view - &b.view;
        let plan = difference.explain_into(&out.view)?;
        difference.eval_into(&out.view)?;
        out.expect(a.values().into_iter().zip(b.values()).map(|(a, b)| twin(a, b)));
        prop_assert!(out.agrees()?, "the output's storage is wrong after\n{}", plan);
        Ok(plan.kernels.iter().map(|kernel| kernel.traversal).collect())
    }
}

fn check_subtractions(limits: Limits, cases: u32, most_elements: usize, must_reach: &[Traversal]) {
    let reached = RefCell::new(HashSet::new());
    check_on(Device::limited(limits), cases, subtraction(most_elements), |gpu, case| {
        let traversals = case.check(gpu)?;
        reached.borrow_mut().extend(traversals);
        Ok(())
    });
    let reached = reached.into_inner();
    assert!(must_reach.iter().all(|traversal| reached.contains(traversal)), "the cases reach only {reached:?}");
}

const EVERY_TRAVERSAL: [Traversal; 3] = [Traversal::Flat, Traversal::Grid, Traversal::Tiles];

#[test]
fn random_layouts_under_metal_limits() {
    check_subtractions(Limits::metal(), 380, 30_000, &EVERY_TRAVERSAL);
}

#[test]
fn random_layouts_under_tiny_limits() {
    check_subtractions(Limits::tiny(), 150, 1_000, &[Traversal::Flat, Traversal::Grid]);
}

/// Few random layouts leave enough of a tile within one tiny binding.
#[test]
fn tiles_under_tiny_limits() {
    let placed = |strides: [isize; 2]| Placement { strides: strides.into(), offset: 3, storage_len: 300 };
    let (a, b, out) = (placed([1, 7]), placed([41, 1]), placed([42, 1]));
    let case = Subtraction { types: Types::U8, shape: vec![7, 41], a, b, out, data_seed: 1 };
    assert!(case.check(&limited(Limits::tiny())).unwrap().contains(&Traversal::Tiles));
}

/// A thread's run then holds several whole rows, or the ends of two. Random layouts are seldom so regular.
#[test]
fn rows_and_columns_broadcast_over_short_rows() {
    let widths = select(&[2, 2, 3, 4, 4, 5, 8, 8, 16, 17, 49, 257][..]);
    let types = select(&[Types::U8, Types::I8AndI16, Types::U32, Types::I64AndU16]);
    let operand = || (proptest::array::uniform::<_, 3>(any::<bool>()), select(&[0, 0, 0, 1, 16][..]));
    let cases = ((1..4usize, 1..70usize, widths), types, [operand(), operand(), operand()], data_seed());
    check_on(Device::unlimited(), 300, cases, |gpu, (shape, types, [a, b, (_, offset)], data_seed)| {
        let shape = vec![shape.0, shape.1, shape.2];
        let dense = |(moves, offset): ([bool; 3], usize)| {
            let (mut strides, mut len) = (vec![0; 3], 1);
            for axis in (0..3).rev().filter(|&axis| moves[axis]) {
                (strides[axis], len) = (len as isize, len * shape[axis]);
            }
            Placement { strides, offset, storage_len: offset + len + 3 }
        };
        let (a, b, out) = (dense(a), dense(b), dense(([true; 3], offset)));
        Subtraction { types, shape, a, b, out, data_seed }.check(gpu).map(drop)
    });
}

/// Where an input of up to four axes lies: which of them it repeats, reverses, subsamples and moves outermost.
type Twists = ([[bool; 3]; 4], bool, usize);

fn twists() -> impl Strategy<Value = Twists> {
    let axis = [0.25, 0.25, 0.15].map(proptest::bool::weighted);
    (proptest::array::uniform4(axis), proptest::bool::weighted(0.25), select(&[0, 0, 1, 3, 16][..]))
}

fn twisted(shape: &[usize], (axes, is_planar, offset): Twists) -> Placement {
    let mut placement = Placement { strides: vec![0; shape.len()], offset, storage_len: 1 };
    let mut order = Vec::from_iter((0..shape.len()).rev());
    order.rotate_left(is_planar.into());
    for axis in order {
        let [is_repeated, is_reversed, is_subsampled] = axes[axis];
        if !is_repeated {
            let step = placement.storage_len << usize::from(is_subsampled);
            placement.strides[axis] = if is_reversed { -(step as isize) } else { step as isize };
            placement.offset += if is_reversed { step * (shape[axis] - 1) } else { 0 };
            placement.storage_len = step * shape[axis];
        }
    }
    Placement { storage_len: placement.storage_len + offset, ..placement }
}

/// Rows of pixels, each of which has two short axes.
fn image() -> impl Strategy<Value = Vec<usize>> {
    let widths = prop_oneof![select(&[16, 48, 64][..]), 1..90usize];
    (1..4usize, widths, select(&[1, 1, 2][..]), select(&[1, 2, 3, 3, 3, 4, 5, 7][..]))
        .prop_map(|it| <[_; 4]>::from(it).into())
}

/// A GPU affords wider vectors than a software adapter.
fn gpus_for_images() -> [Device; 2] {
    let discrete = || crate::builder().tune_for(AdapterKind::Discrete);
    [Device::new(discrete()), Device::new(discrete().limits(Limits::webgpu().with_binding_bytes(1 << 10)))]
}

#[test]
fn short_axes_that_are_reversed_repeated_subsampled_or_planar() {
    for (device, cases) in gpus_for_images().into_iter().zip([250, 40]) {
        let types = select(&[Types::U8, Types::U8, Types::I8AndI16, Types::U32, Types::I64AndU16]);
        let output = (select(&[0, 0, 1, 4, 6][..]), select(&[0, 0, 4, 16][..]));
        let strategy = (image(), types, [twists(), twists()], output, data_seed());
        check_on(device, cases, strategy, |gpu, (shape, types, inputs, (offset, padding), data_seed)| {
            let [a, b] = inputs.map(|twists| twisted(&shape, twists));
            let mut out = twisted(&shape, ([[false; 3]; 4], false, offset));
            out.strides[0] += padding as isize;
            out.storage_len += padding * shape[0] + 3;
            Subtraction { types, shape, a, b, out, data_seed }.check(gpu).map(drop)
        });
    }
}

#[test]
fn outputs_that_take_turns_in_memory() {
    for (device, cases) in gpus_for_images().into_iter().zip([80, 20]) {
        let strategy = (image(), twists(), select(&[0, 0, 1, 4][..]), data_seed());
        check_on(device, cases, strategy, |gpu, (shape, twists, offset, data_seed)| {
            let random = &mut Rng::with_seed(data_seed);
            let input = Mirror::new(gpu, &shape[..3], &twisted(&shape[..3], twists), || random.u8(..))?;
            let mut out =
                Mirror::new(gpu, &shape, &twisted(&shape, ([[false; 3]; 4], false, offset)), || random.u8(..))?;
            let channels =
                (0..shape[3]).map(|channel| out.view.index_axis(3, channel)).collect::<Result<Vec<_>, _>>()?;
            Expr::eval_all_into(channels.iter().zip(1..).map(|(channel, number)| (&input.view + number, channel)))?;
            let pixel = |value: u8| (1..=shape[3] as u8).map(move |number| value.wrapping_add(number));
            out.expect(input.values().into_iter().flat_map(pixel));
            prop_assert!(out.agrees()?);
            Ok(())
        });
    }
}

#[test]
fn neighbours_that_share_their_loads() {
    fn check<T: Element + PartialEq>(
        gpu: &Gpu,
        shape: [usize; 2],
        starts: [usize; 3],
        draw: Draw<T>,
        twin: fn(T, T) -> T,
    ) -> Result<(), TestCaseError> {
        let (random, pitch) = (&mut Rng::with_seed(1), shape[1] + 20);
        let host = Vec::from_iter((0..shape[0] * pitch).map(|_| draw(random)));
        let whole = gpu.tensor(&host, [shape[0], pitch])?;
        let [a, b, c] = starts.map(|start| whole.slice(1, start..start + shape[1]).unwrap());
        let want = places(&a).into_iter().zip(places(&b)).zip(places(&c));
        let want = Vec::from_iter(want.map(|((a, b), c)| twin(twin(host[a], host[b]), host[c])));
        prop_assert!(crate::values::<T>(a - b - c) == want);
        Ok(())
    }
    for (device, cases) in gpus_for_images().into_iter().zip([25, 8]) {
        let shape = [select(&[1, 3][..]), select(&[17, 64, 301][..])];
        check_on(device, cases, (shape, proptest::array::uniform3(0..9usize)), |gpu, (shape, starts)| {
            check(gpu, shape, starts, |r| r.u8(..), u8::wrapping_sub)?;
            check(gpu, shape, starts, |r| r.i16(..), i16::wrapping_sub)?;
            check(gpu, shape, starts, |r| r.u32(..), u32::wrapping_sub)?;
            check(gpu, shape, starts, |r| r.i64(..), i64::wrapping_sub)
        });
    }
}

/// On a small grid, a thread of an expensive kernel does several rows, and keeps the inputs that are the same in each.
#[test]
fn threads_that_go_down_a_column() {
    let builder = crate::builder().tune_for(AdapterKind::Discrete).limits(Limits::webgpu().with_workgroups_per_axis(4));
    let shapes = (select(&[1, 1, 2, 3][..]), 30..70usize, select(&[128, 200, 333][..]), 0..4usize);
    let went_down = RefCell::new(0);
    check_on(Device::new(builder), 30, (shapes, data_seed()), |gpu, ((planes, height, width, offset), data_seed)| {
        let (shape, random) = (vec![planes, height, width], &mut Rng::with_seed(data_seed));
        let pitch = (width + offset).next_multiple_of(4);
        let mut placed = |strides: [usize; 3]| {
            let (strides, storage_len) = (strides.map(|stride| stride as isize).into(), planes * height * pitch + 4);
            Mirror::new(gpu, &shape, &Placement { strides, offset, storage_len }, || random.f32() + 0.5)
        };
        let [x, mut out] = [placed([height * pitch, pitch, 1])?, placed([height * pitch, pitch, 1])?];
        let (divisors, terms) = (placed([pitch, 0, 1])?, placed([height, 1, 0])?);
        let formula = &x.view / &divisors.view + &terms.view;
        *went_down.borrow_mut() +=
            u32::from(formula.explain_into(&out.view)?.kernels[0].wgsl.contains("rows_in_column"));
        formula.eval_into(&out.view)?;
        let operands = x.values().into_iter().zip(divisors.values()).zip(terms.values());
        out.expect(operands.map(|((x, divisor), term)| x / divisor + term));
        prop_assert!(out.agrees()?);
        Ok(())
    });
    assert!(went_down.into_inner() >= 10);
}

#[test]
fn random_layouts_on_grids_that_fold() {
    let limits = Limits::webgpu().with_workgroups_per_axis(4).with_binding_bytes(1 << 16);
    check_subtractions(limits, 150, 30_000, &EVERY_TRAVERSAL);
}

#[test]
fn inputs_may_overlap_the_output_in_any_way() {
    for (device, most) in [(Device::unlimited(), 5_000), (Device::limited(Limits::tiny()), 600)] {
        let views = (shape(most), output_arrangement(), input_arrangement())
            .prop_map(|(shape, output, input)| (shape.clone(), output.place(&shape), input.place(&shape)));
        check_on(device, 60, (views, data_seed()), |gpu, ((shape, output, input), data_seed)| {
            let mut random = Rng::with_seed(data_seed);
            let storage_len = output.storage_len.max(input.storage_len);
            let mut mirror = Mirror::new(gpu, &shape, &Placement { storage_len, ..output }, || random.u16(..))?;
            let other = mirror.storage.as_strided(&shape, input.strides, input.offset)?;
            (&mirror.view - &other).eval_into(&mirror.view)?;

            let pairs = places(&mirror.view).into_iter().zip(places(&other));
            let differences: Vec<_> = pairs.map(|(a, b)| mirror.host[a].wrapping_sub(mirror.host[b])).collect();
            mirror.expect(differences);
            prop_assert!(mirror.agrees()?, "{:?} - {:?}", mirror.view, other);
            Ok(())
        });
    }
}

#[test]
fn any_view_can_be_written_and_read() {
    for device in [Device::unlimited(), Device::limited(Limits::tiny())] {
        let view = (shape(2_000), output_arrangement()).prop_map(|(shape, view)| (shape.clone(), view.place(&shape)));
        check_on(device, 40, (view, data_seed()), |gpu, ((shape, placement), data_seed)| {
            let mut random = Rng::with_seed(data_seed);
            let mut mirror = Mirror::new(gpu, &shape, &placement, || random.u8(..))?;
            let fresh: Vec<u8> = (0..mirror.view.len()).map(|_| random.u8(..)).collect();
            mirror.view.write(&fresh)?;
            prop_assert_eq!(&mirror.view.to_vec::<u8>()?, &fresh);

            let mut read_without_blocking = vec![0u8; fresh.len()];
            pollster::block_on(mirror.view.read_into(&mut read_without_blocking))?;
            prop_assert_eq!(&read_without_blocking, &fresh);

            mirror.expect(fresh);
            prop_assert!(mirror.agrees()?, "{:?}", mirror.view);
            Ok(())
        });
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
