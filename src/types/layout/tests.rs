use std::cell::Cell;
use std::collections::HashSet;

use proptest::prelude::*;

use super::Layout;
use properties::check;

/// The offset leaves room for three reversed axes.
fn small_layout() -> impl Strategy<Value = Layout> {
    (proptest::collection::vec((0..5usize, -12..=12isize), 0..4), 150..170usize).prop_map(|(axes, offset)| {
        let (shape, strides) = axes.into_iter().unzip();
        Layout { shape, strides, offset }
    })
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
    let apart = Cell::new(0);
    let layouts = (small_layout(), small_layout(), 1..=2usize)
        .prop_map(|(a, b, size)| (a, Layout { offset: b.offset * 2 / size, ..b }, size));
    check(30_000, layouts, |(a, b, size)| {
        let bytes = |layout, size| -> HashSet<_> {
            elements(layout).into_iter().flat_map(|element| element * size..(element + 1) * size).collect()
        };
        if !a.may_overlap(2, &b, size) {
            prop_assert!(bytes(&a, 2).is_disjoint(&bytes(&b, size)), "they share a byte");
            apart.set(apart.get() + 1);
        }
        prop_assert!(a.check_writable().is_err() || bytes(&a, 1).len() == a.len(), "the first overlaps itself");
        Ok(())
    });
    assert!(apart.get() > 10_000);
}

#[test]
fn chunks_are_small_and_cover_a_layout_in_order() {
    check(5_000, (small_layout(), 1..20usize), |(layout, most)| {
        prop_assert!(layout.chunks(most).all(|chunk| chunk.len() <= most));
        prop_assert!(layout.chunks(most).flat_map(|chunk| elements(&chunk)).eq(elements(&layout)));
        Ok(())
    });
}

#[test]
fn a_composed_layout_names_the_elements_that_the_outer_one_counts() {
    let composed = Cell::new(0);
    check(30_000, (small_layout(), small_layout(), 0..6usize), |(outer, inner, start)| {
        let outer = Layout { strides: outer.strides.iter().map(|stride| stride / 3).collect(), offset: start, ..outer };
        let (counts, all) = (elements(&outer), elements(&inner));
        if counts.iter().all(|&count| count < all.len())
            && let Ok(layout) = outer.compose(&inner)
        {
            prop_assert!(elements(&layout).into_iter().eq(counts.iter().map(|&count| all[count])));
            composed.set(composed.get() + usize::from(counts.len() > 1));
        }
        Ok(())
    });
    assert!(composed.get() > 300, "{composed:?}");
}

#[test]
fn only_a_layout_that_names_each_offset_once_has_an_inverse() {
    let turned = Layout::contiguous(&[2, 1, 3, 4]).permute(&[3, 0, 1, 2]).unwrap().flip(3).unwrap();
    let (there, back) = (elements(&turned), elements(&turned.inverse().unwrap()));
    assert!(back.into_iter().map(|count| there[count]).eq(0..24));
    for other in [turned.slice("test", 0, 1.., 1), turned.slice("test", 0, .., 2), turned.broadcast_to(&[4, 2, 5, 3])] {
        assert_eq!(other.unwrap().inverse(), None);
    }
}
