//! Which of many views overlap. An optimiser's step can have thousands in one buffer, too many to compare each pair.

use std::ops::Range;
use std::sync::Arc;

use super::View;

/// A view, with the list that it is in and its place there.
type Entry<'a> = (&'a View, usize, usize);

/// The places in each list of the pairs that may share a byte.
///
/// Each view of a storage gets an interval, such that two can overlap only if their intervals do. Going through these
/// in order, a view is compared only with those whose interval it starts in.
pub(crate) fn overlapping_pairs<'a>(lists: [&'a [&'a View]; 2]) -> impl Iterator<Item = [usize; 2]> + 'a {
    let entries_of = |list: usize| (0..).zip(lists[list]).map(move |(place, &view)| (view, list, place));
    let mut entries: Vec<_> = entries_of(0).chain(entries_of(1)).filter(|(view, ..)| view.len() > 0).collect();
    let storage = |(view, ..): &Entry<'_>| Arc::as_ptr(view.storage()).addr();
    entries.sort_by_key(storage);
    let mut in_order = Vec::new();
    for neighbours in entries.chunk_by(|a, b| storage(a) == storage(b)) {
        for (entry @ &(_, list, place), interval) in neighbours.iter().zip(intervals(neighbours)) {
            in_order.push(((storage(entry), interval.start), (storage(entry), interval.end), list, place));
        }
    }
    in_order.sort_unstable();
    let mut open = [Vec::new(), Vec::new()];
    in_order.into_iter().flat_map(move |(start, end, list, place)| {
        open[list].push((end, place));
        open[1 - list].retain(|&(end, _)| end > start);
        let pairs = open[1 - list].iter().map(|&(_, other)| if list == 0 { [place, other] } else { [other, place] });
        pairs.filter(|&[first, second]| lists[0][first].overlaps(lists[1][second])).collect::<Vec<_>>()
    })
}

/// An interval for each view: the bytes that it spans. The spans of columns would all meet, so it is instead the bytes
/// that each spans within a row, if these are less crowded. The first view's longest stride is taken for the length of
/// a row.
fn intervals(entries: &[Entry<'_>]) -> Vec<Range<i128>> {
    let patterns = || entries.iter().map(|(view, ..)| view.layout().byte_pattern(view.dtype().size()));
    let in_storage: Vec<_> = patterns().map(|pattern| pattern.span()).collect();
    let Some(row) = patterns().next().and_then(|first| first.longest_stride()) else { return in_storage };
    // A view that passes the end of a row may meet any other.
    let in_row =
        patterns().map(|pattern| pattern.modulo(row).span()).map(|span| if span.end > row { 0..row } else { span });
    std::cmp::min_by(in_storage, in_row.collect(), |a, b| crowding(a).total_cmp(&crowding(b)))
}

/// How many of the intervals cover a point between their ends, on average.
fn crowding(intervals: &[Range<i128>]) -> f64 {
    let (lowest, highest) = (intervals.iter().map(|it| it.start).min(), intervals.iter().map(|it| it.end).max());
    let covered: i128 = intervals.iter().map(|interval| interval.end - interval.start).sum();
    covered as f64 / (highest.unwrap_or(1) - lowest.unwrap_or(0)) as f64
}
