//! The planner alone, with no device.

use fastrand::Rng;

use super::space::Role;
use super::{Footprint, Piece, Space, Traversal, Walk};
use crate::types::tuning::WORKGROUP_SIZE;

/// Perhaps permuted, stepped and reversed; an input may be broadcast too.
fn random_operand(random: &mut Rng, extents: &[u64], storage: usize, may_permute: bool) -> Footprint {
    let mut order: Vec<_> = (0..extents.len()).collect();
    if may_permute && random.bool() {
        random.shuffle(&mut order);
    }
    let (size, is_output) = (1 << random.u32(..4), storage == 0);
    let (mut strides, mut offset, mut step) = (vec![0; extents.len()], random.i64(0..9), random.i64(1..=2));
    for axis in order {
        if is_output || random.u8(..5) > 0 {
            strides[axis] = if random.u8(..4) == 0 { -step } else { step };
            offset -= strides[axis].min(0) * (extents[axis] as i64 - 1);
            step = step * extents[axis] as i64 + [0, 0, 1][random.usize(..3)];
        }
    }
    Footprint {
        size,
        offset,
        strides: strides.into(),
        storage,
        capacity: u64::MAX,
        role: if is_output { Role::Output } else { Role::Input },
    }
}

fn random_space(random: &mut Rng, bits: u32, may_permute: bool) -> Space {
    let mut room = 1u64 << bits;
    let mut extents: Vec<u64> = (0..random.usize(..5))
        .map(|_| {
            let longest = (room >> random.u32(..=room.ilog2())).max(1);
            let extent = random.u64(longest.div_ceil(2)..=longest);
            room /= extent;
            extent
        })
        .collect();
    extents.push(room);
    random.shuffle(&mut extents);
    let operands = (0..3).map(|storage| random_operand(random, &extents, storage, may_permute)).collect();
    Space { extents: extents.into(), operands }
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

/// Checks that a piece fits its bindings and that its grid has a lane for each element, and gives it as it is walked.
fn walked(piece: &Piece, page_bytes: u64, per_axis: u32) -> Space {
    let mut space = piece.space.clone();
    let (walk, grid) = Walk::choose(&mut space, 16, per_axis).unwrap();
    let threads = grid.groups.iter().map(|&count| u64::from(count)).product::<u64>() * u64::from(WORKGROUP_SIZE);
    assert!(grid.groups.iter().all(|&count| count <= per_axis) && threads * u64::from(walk.lanes) >= space.len());
    for operand in &space.operands {
        let (span, page) = (operand.span(&space.extents), (page_bytes / u64::from(operand.size)) as i64);
        assert!(span.start >= 0 && span.start / page == (span.end - 1) / page, "{space:?}");
    }
    space
}

#[test]
fn each_output_element_is_written_exactly_once_from_its_own_inputs() {
    for seed in 0..1_500 {
        let random = &mut Rng::with_seed(seed);
        let bits = random.u32(..12);
        let (whole, page_bytes, per_axis) =
            (random_space(random, bits, true), 256 << random.u32(..8), random.u32(1..4));
        let all = |space: Space| (0..space.len()).map(move |number| offsets(&space, number));
        let mut simplified = whole.clone();
        simplified.simplify();
        let pieces = simplified.pieces(page_bytes, Walk::most_elements(per_axis));
        let mut got: Vec<_> = pieces.flat_map(|piece| all(walked(&piece, page_bytes, per_axis))).collect();
        let mut want: Vec<_> = all(whole).collect();
        got.sort_unstable();
        want.sort_unstable();
        assert!(got == want && got.windows(2).all(|pair| pair[0][0] != pair[1][0]), "seed {seed}");
    }
}

#[test]
fn sampled_pieces_of_vast_spaces_fit_and_lie_where_they_say() {
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let (bits, page_bytes) = (random.u32(30..=40), 1 << random.u32(27..=30));
        let mut whole = random_space(random, bits, true);
        whole.simplify();
        for piece in whole.clone().pieces(page_bytes, 1 << 30).step_by(random.usize(1..40)).take(30) {
            walked(&piece, page_bytes, 65_535);
            let number =
                piece.origin.iter().zip(&whole.extents).rev().fold(0, |number, (at, extent)| number * extent + at);
            assert_eq!(offsets(&piece.space, 0), offsets(&whole, number), "seed {seed}");
        }
    }
}

fn count_pieces(mut space: Space, page_bytes: u64) -> u64 {
    space.simplify();
    let len = space.len();
    let (count, covered) =
        space.pieces(page_bytes, u64::MAX).fold((0, 0), |(n, sum), piece| (n + 1, sum + piece.space.len()));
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
    for seed in 0..100 {
        let space = random_space(&mut Rng::with_seed(seed), 36, false);
        let bytes = |operand: &Footprint| operand.span(&space.extents).end as u64 * u64::from(operand.size);
        let pages = space.operands.iter().map(bytes).sum::<u64>() / PAGE;
        // An input that is broadcast along an outer axis is gone through again, at its own element size.
        let visited = pages + space.len() * 2 * 8 * 2 / PAGE;
        assert!(count_pieces(space.clone(), PAGE) <= 10 * visited, "seed {seed}: {space:?}");
    }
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
        let (walk, _) = Walk::choose(&mut space, 16, 65_535).unwrap();
        assert_eq!((space.rank(), walk.traversal), (rank, if rank == 1 { Traversal::Flat } else { Traversal::Grid }));
    }
}
