//! Which of many views overlap. An optimiser's step can have thousands in one buffer, too many to compare each pair.
//!
//! Each view gets an interval, such that two can overlap only if their intervals do. The bytes that it spans are one
//! such interval. The spans of columns would all meet, but the bytes that each spans within a row are another, and so
//! on for any period. Views are sorted into ever smaller sets that keep apart by one of these, and only those within a
//! set whose spans meet are compared.

use std::ops::Range;

use super::Strided;
use crate::types::layout::BytePattern;

/// So few views of one buffer are quicker to compare than to sort by each period.
const FEW_VIEWS: usize = 8;

struct Entry {
    /// The list that the view is in, and its number there.
    list: usize,
    number: usize,
    bytes: BytePattern,
}

/// The numbers in each list of the pairs that may share a byte.
pub(crate) fn overlapping_pairs<'a, V: Strided>(lists: [&'a [&'a V]; 2]) -> impl Iterator<Item = [usize; 2]> + 'a {
    let entries_of = |list: usize| {
        let views = lists[list].iter().enumerate().filter(|(_, view)| view.len() > 0);
        views.map(move |(number, view)| Entry { list, number, bytes: view.layout().byte_pattern(view.dtype().size()) })
    };
    let entries: Vec<_> = entries_of(0).chain(entries_of(1)).collect();
    let buffer = |entry: &Entry| lists[entry.list][entry.number].buffer_id() as i128;
    let sets = separate(entries, |entry| buffer(entry)..buffer(entry) + 1).into_iter().flat_map(|set| {
        let by_period = |sets: Vec<Vec<Entry>>, period: Option<i128>| {
            sets.into_iter().flat_map(|set| separate(set, |entry| interval(entry, period))).collect()
        };
        periods(&set).into_iter().map(Some).chain([None]).fold(vec![set], by_period)
    });
    sets.flat_map(meeting).filter(move |&[first, second]| lists[0][first].overlaps(lists[1][second]))
}

/// The strides of a few views, longest first. Views that were cut from one tensor have much the same.
fn periods(set: &[Entry]) -> Vec<i128> {
    if set.len() <= FEW_VIEWS {
        return Vec::new();
    }
    let samples = [0, set.len() / 2, set.len() - 1];
    let mut periods: Vec<_> = samples.into_iter().flat_map(|number| set[number].bytes.strides()).collect();
    periods.sort_unstable_by(|a, b| b.cmp(a));
    periods.dedup();
    periods
}

fn interval(entry: &Entry, period: Option<i128>) -> Range<i128> {
    let Some(period) = period else { return entry.bytes.span() };
    // A view that passes the end of a period may meet any other.
    Some(entry.bytes.modulo(period).span()).filter(|span| span.end <= period).unwrap_or(0..period)
}

/// Sorts entries by their intervals, into sets between which no two intervals meet.
fn separate(mut entries: Vec<Entry>, interval: impl Fn(&Entry) -> Range<i128>) -> Vec<Vec<Entry>> {
    entries.sort_by_cached_key(|entry| interval(entry).start);
    let (mut sets, mut end) = (Vec::<Vec<Entry>>::new(), i128::MIN);
    for entry in entries {
        let own = interval(&entry);
        match sets.last_mut().filter(|_| own.start < end) {
            Some(set) => set.push(entry),
            None => sets.push(vec![entry]),
        }
        end = end.max(own.end);
    }
    sets
}

/// The pairs from different lists whose spans meet, in a set that is sorted by where those start.
fn meeting(set: Vec<Entry>) -> impl Iterator<Item = [usize; 2]> {
    let mut open = [Vec::new(), Vec::new()];
    set.into_iter().flat_map(move |Entry { list, number, bytes }| {
        let span = bytes.span();
        open[list].push((span.end, number));
        open[1 - list].retain(|&(end, _)| end > span.start);
        let pair = |&(_, other): &(i128, usize)| if list == 0 { [number, other] } else { [other, number] };
        open[1 - list].iter().map(pair).collect::<Vec<_>>()
    })
}
