use std::collections::HashSet;

use fastrand::Rng;

use super::Layout;

fn small_layout(random: &mut Rng) -> Layout {
    let rank = random.usize(..4);
    let shape = (0..rank).map(|_| random.usize(..5)).collect();
    Layout { shape, strides: (0..rank).map(|_| random.isize(-12..=12)).collect(), offset: random.usize(150..170) }
}

fn elements(layout: &Layout) -> Vec<usize> {
    let along = |starts: Vec<usize>, (&extent, &stride): (&usize, &isize)| {
        let steps = |start: usize| (0..extent as isize).map(move |index| start.wrapping_add_signed(index * stride));
        starts.into_iter().flat_map(steps).collect()
    };
    layout.shape.iter().zip(&layout.strides).fold(vec![layout.offset], along)
}

#[test]
fn no_overlap_is_missed() {
    let (random, mut apart) = (&mut Rng::with_seed(1), 0);
    for _ in 0..30_000 {
        let (a, mut b, size) = (small_layout(random), small_layout(random), random.usize(1..=2));
        b.offset *= 2 / size;
        let bytes = |layout, size| -> HashSet<_> {
            elements(layout).into_iter().flat_map(|element| element * size..(element + 1) * size).collect()
        };
        if !a.may_overlap(2, &b, size) {
            assert!(bytes(&a, 2).is_disjoint(&bytes(&b, size)), "{a:?} {b:?}");
            apart += 1;
        }
        assert!(a.check_writable().is_err() || bytes(&a, 1).len() == a.len(), "{a:?}");
    }
    assert!(apart > 10_000);
}

#[test]
fn chunks_are_small_and_cover_a_layout_in_order() {
    let random = &mut Rng::with_seed(2);
    for _ in 0..5_000 {
        let (layout, most) = (small_layout(random), random.usize(1..20));
        assert!(layout.chunks(most).all(|chunk| chunk.len() <= most));
        assert!(layout.chunks(most).flat_map(|chunk| elements(&chunk)).eq(elements(&layout)), "{layout:?} by {most}");
    }
}
