//! Shapes and layouts for properties. They shrink toward a short, row-major vector at the start of its storage.
//!
//! No strategy depends on another's value, because `prop_flat_map` draws afresh as it shrinks and loses the failure.

use oracles::mirror::{Arrangement, AxisArrangement, LONGEST_AXES, MOST_AXES};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::{array, bool, collection, option};

pub fn shape(most_elements: usize) -> impl Strategy<Value = Vec<usize>> {
    let fit = move |axes: Vec<(usize, Index)>| {
        let mut room = most_elements;
        let extent = |(longest, share): (usize, Index)| {
            let extent = 1 + share.index(longest.min(room));
            room /= extent;
            extent
        };
        axes.into_iter().map(extent).collect::<Vec<_>>()
    };
    collection::vec((select(&LONGEST_AXES[..]), any::<Index>()), 1..=MOST_AXES).prop_map(fit).prop_shuffle()
}

pub fn output_arrangement() -> impl Strategy<Value = Arrangement> {
    arrangement(0.0)
}

/// It may be broadcast too.
pub fn input_arrangement() -> impl Strategy<Value = Arrangement> {
    arrangement(1.0 / 6.0)
}

fn arrangement(chance_of_broadcast: f64) -> impl Strategy<Value = Arrangement> {
    let gap = |most: usize| prop_oneof![2 => Just(0), 1 => 1..=most];
    let row_major = || (0..MOST_AXES).collect::<Vec<_>>();
    let order = option::of(Just(row_major()).prop_shuffle()).prop_map(move |order| order.unwrap_or_else(row_major));
    let axis = (bool::weighted(chance_of_broadcast), bool::weighted(1.0 / 6.0), gap(4))
        .prop_map(|(is_broadcast, is_reversed, padding)| AxisArrangement { is_broadcast, is_reversed, padding });
    (order, array::uniform(axis), [gap(9), gap(2), gap(9)]).prop_map(|(order, axes, gaps)| Arrangement {
        order,
        axes,
        gaps,
    })
}

/// The seed of a case's elements. A smaller one gives no simpler elements.
pub fn data_seed() -> impl Strategy<Value = u64> {
    (0..1000u64).no_shrink()
}
