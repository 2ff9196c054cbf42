//! The planner alone, with no device.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::{array, bool, collection};

use super::space::Role;
use super::{Demand, Footprint, Space, Traversal, Walk};
use crate::types::tuning::WORKGROUP_SIZE;
use properties::check;

const MOST_AXES: usize = 5;

/// The choices that lay an operand out, whatever the extents are, so that the two shrink apart from each other.
#[derive(Debug)]
struct Arrangement {
    size: u32,
    offset: i64,
    first_stride: i64,
    /// The axes, from the fastest. Any that a space lacks are passed over.
    order: Vec<usize>,
    axes: [AxisArrangement; MOST_AXES],
}

#[derive(Clone, Copy, Debug)]
struct AxisArrangement {
    is_broadcast: bool,
    is_reversed: bool,
    is_padded: bool,
}

fn arrangement(may_permute: bool) -> impl Strategy<Value = Arrangement> {
    let in_order = || (0..MOST_AXES).collect::<Vec<_>>();
    let order = (any::<bool>(), Just(in_order()).prop_shuffle())
        .prop_map(move |(is_permuted, shuffled)| if may_permute && is_permuted { shuffled } else { in_order() });
    let axis = [1.0 / 5.0, 1.0 / 4.0, 1.0 / 3.0]
        .map(bool::weighted)
        .prop_map(|[is_broadcast, is_reversed, is_padded]| AxisArrangement { is_broadcast, is_reversed, is_padded });
    (0..4u32, 0..9i64, 1..=2i64, order, array::uniform(axis)).prop_map(
        |(size_bits, offset, first_stride, order, axes)| Arrangement {
            size: 1 << size_bits,
            offset,
            first_stride,
            order,
            axes,
        },
    )
}

impl Arrangement {
    /// The operand in storage 0 is the output, which is never broadcast.
    fn operand(&self, extents: &[u64], storage: usize) -> Footprint {
        let is_output = storage == 0;
        let (mut strides, mut offset, mut step) = (vec![0; extents.len()], self.offset, self.first_stride);
        for &axis in self.order.iter().filter(|&&axis| axis < extents.len()) {
            let AxisArrangement { is_broadcast, is_reversed, is_padded } = self.axes[axis];
            if is_output || !is_broadcast {
                strides[axis] = if is_reversed { -step } else { step };
                offset -= strides[axis].min(0) * (extents[axis] as i64 - 1);
                step = step * extents[axis] as i64 + i64::from(is_padded);
            }
        }
        Footprint {
            size: self.size,
            offset,
            strides: strides.into(),
            storage,
            capacity: u64::MAX,
            role: if is_output { Role::Output } else { Role::Input },
        }
    }
}

/// Extents of every order of size, whose product is close to two to the power of `bits`.
fn extents(bits: RangeInclusive<u32>) -> impl Strategy<Value = Vec<u64>> {
    let share_out = |(bits, axes): (u32, Vec<[Index; 2]>)| {
        let (mut room, mut extents) = (1u64 << bits, Vec::new());
        for [magnitude, fraction] in axes {
            let longest = room >> (room.ilog2() as usize - magnitude.index(room.ilog2() as usize + 1));
            let extent = longest.div_ceil(2) + fraction.index(longest as usize / 2 + 1) as u64;
            room /= extent;
            extents.push(extent);
        }
        extents.push(room);
        extents
    };
    (bits, collection::vec(any::<[Index; 2]>(), 0..MOST_AXES)).prop_map(share_out).prop_shuffle()
}

/// An output and two inputs.
fn space(bits: RangeInclusive<u32>, may_permute: bool) -> impl Strategy<Value = Space> {
    (extents(bits), array::uniform3(arrangement(may_permute))).prop_map(|(extents, arrangements)| {
        let operands = arrangements.iter().zip(0..).map(|(one, storage)| one.operand(&extents, storage)).collect();
        Space { extents: extents.into(), operands }
    })
}

fn power_of_two(bits: RangeInclusive<u32>) -> impl Strategy<Value = u64> {
    bits.prop_map(|bits| 1 << bits)
}

/// Each operand's offset at the `number`th index.
fn offsets(space: &Space, mut number: u64) -> Vec<i64> {
    let mut offsets: Vec<_> = space.operands.iter().map(|operand| operand.offset).collect();
    for (axis, &extent) in space.extents.iter().enumerate() {
        let index = (number % extent) as i64;
        offsets.iter_mut().zip(&space.operands).for_each(|(offset, operand)| *offset += index * operand.strides[axis]);
        number /= extent;
    }
    offsets
}

const AMPLE: Demand<'_> = Demand { vector_width: 16, cost: 100, divisors: 0b10, cost_within: &|_| 0 };

/// Checks that a piece fits its bindings and that its grid covers every element, and gives the piece as it is walked.
fn walked(mut space: Space, page_bytes: u64, per_axis: u32) -> Result<Space, TestCaseError> {
    let (walk, grid) = Walk::choose(&mut space, AMPLE, per_axis).ok_or(TestCaseError::fail("a piece has no grid"))?;
    let iterations =
        grid.arguments.iter().find(|(name, _)| *name == "iterations").map_or(1, |&(_, iterations)| iterations);
    let vectors =
        grid.groups.iter().map(|&count| u64::from(count)).product::<u64>() * u64::from(WORKGROUP_SIZE * iterations);
    prop_assert!(
        grid.groups.iter().all(|&count| count <= per_axis) && vectors * u64::from(walk.elements()) >= space.len()
    );
    for operand in &space.operands {
        let (span, page) = (operand.span(&space.extents), (page_bytes / u64::from(operand.size)) as i64);
        prop_assert!(span.start >= 0 && span.start / page == (span.end - 1) / page, "{operand:?} leaves its page");
    }
    Ok(space)
}

#[test]
fn each_output_element_is_written_exactly_once_from_its_own_inputs() {
    check(1_500, (space(0..=11, true), power_of_two(8..=15), 1..4u32), |(whole, page_bytes, per_axis)| {
        let all = |space: Space| (0..space.len()).map(move |number| offsets(&space, number));
        let mut simplified = whole.clone();
        simplified.simplify();
        let mut got = Vec::new();
        for piece in simplified.pieces(page_bytes, Walk::most_elements(per_axis)) {
            got.extend(all(walked(piece, page_bytes, per_axis)?));
        }
        let mut want: Vec<_> = all(whole).collect();
        got.sort_unstable();
        want.sort_unstable();
        prop_assert!(got == want && got.windows(2).all(|pair| pair[0][0] != pair[1][0]));
        Ok(())
    });
}

#[test]
fn sampled_pieces_of_vast_spaces_fit_and_lie_where_they_say() {
    check(400, (space(30..=40, true), power_of_two(27..=30), 1..40usize), |(mut whole, page_bytes, every)| {
        whole.simplify();
        // One more operand counts the indices, so its offset tells where in the whole a piece starts.
        let strides = (0..whole.rank()).map(|axis| whole.extents[..axis].iter().product::<u64>() as i64).collect();
        let mut counted = whole.clone();
        counted.operands.push(Footprint { size: 4, offset: 0, strides, storage: 0, capacity: 0, role: Role::Index });
        for mut piece in counted.pieces(page_bytes, 1 << 30).step_by(every).take(30) {
            let number = piece.operands.pop().unwrap().offset as u64;
            prop_assert_eq!(offsets(&piece, 0), offsets(&whole, number));
            walked(piece, page_bytes, 65_535)?;
        }
        Ok(())
    });
}

fn count_pieces(mut space: Space, page_bytes: u64) -> u64 {
    space.simplify();
    let len = space.len();
    let (count, covered) =
        space.pieces(page_bytes, u64::MAX).fold((0, 0), |(n, sum), piece| (n + 1, sum + piece.len()));
    assert_eq!(covered, len);
    count
}

#[test]
fn pieces_grow_with_the_bytes_and_for_a_transpose_with_their_square() {
    const PAGE: u64 = 1 << 30;
    for (height, width) in [(1 << 17, 1 << 17), (100_003, 170_001), (1 << 32, 5)] {
        let operand = |strides: [i64; 2]| {
            let strides = strides[..].into();
            Footprint { size: 4, offset: 3, strides, storage: 0, capacity: u64::MAX, role: Role::Input }
        };
        let beside = |other| Space {
            extents: [width as u64, height as u64][..].into(),
            operands: [operand([1, width]), operand(other)].into_iter().collect(),
        };
        let pages = (4 * height * width) as u64 / PAGE + 1;
        for alike in [[1, width], [1, 0], [0, 1]] {
            assert!(count_pieces(beside(alike), PAGE) <= 4 * pages, "{height} x {width}");
        }
        assert!(count_pieces(beside([height, 1]), PAGE) <= 9 * pages * pages, "{height} x {width}");
    }
    check(100, space(36..=36, false), |space| {
        let bytes = |operand: &Footprint| operand.span(&space.extents).end as u64 * u64::from(operand.size);
        let pages = space.operands.iter().map(bytes).sum::<u64>() / PAGE;
        // An input that is broadcast along an outer axis is gone through again, at its own element size.
        let visited = pages + space.len() * 2 * 8 * 2 / PAGE;
        prop_assert!(count_pieces(space, PAGE) <= 10 * visited);
        Ok(())
    });
}

#[test]
fn usual_broadcasts_merge_to_rank_3_or_less() {
    use crate::types::Layout;
    let shape = [8, 16, 32, 64];
    for (other, rank) in [([8, 16, 32, 64], 1), ([1, 1, 1, 64], 2), ([8, 16, 32, 1], 2), ([1, 16, 1, 1], 3)] {
        let mut space = Space::new(
            &shape,
            [shape, other].map(|shape| Footprint::new(&Layout::contiguous(&shape), 4, 4, 0, u64::MAX)),
        );
        let (walk, _) = Walk::choose(&mut space, AMPLE, 65_535).unwrap();
        assert_eq!((space.rank(), walk.traversal), (rank, if rank == 1 { Traversal::Flat } else { Traversal::Grid }));
    }
}
