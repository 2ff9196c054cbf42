//! The pages that an indexed axis touches, each with the indices that may lead into it.

use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Window {
    /// The page's first element.
    pub page_start: i64,
    pub indices: Range<u64>,
}

/// Gives a window for each page that any of the `length` indices touches, lowest page first. At index 0 a source
/// touches the elements in `span`, and each further index moves that span by `stride`. The span, the stride and the
/// page's length count elements.
pub(crate) fn windows(span: Range<i64>, length: u64, stride: i64, page_length: u64) -> impl Iterator<Item = Window> {
    // This works through the axis in the direction in which it rises.
    let (last, step, page_length) = (length as i64 - 1, stride.saturating_abs(), page_length as i64);
    let fall = stride.min(0) * last;
    let (lowest, highest) = (span.start + fall, span.end - 1 + fall);
    let steps_to = move |distance: i64| match (distance, step) {
        (..=0, _) => 0,
        (_, 0) => last + 1,
        _ => ((distance - 1) / step + 1).min(last + 1),
    };
    let mut unseen = lowest;
    std::iter::from_fn(move || {
        let first = Some(steps_to(unseen - highest)).filter(|&first| first <= last)?;
        // A long stride passes over whole pages.
        let page_start = unseen.max(lowest + first * step) / page_length * page_length;
        unseen = page_start + page_length;
        let end = steps_to(unseen - lowest);
        let indices = if stride < 0 { last + 1 - end..last + 1 - first } else { first..end };
        Some(Window { page_start, indices: indices.start as u64..indices.end as u64 })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_page_that_is_touched_has_just_the_indices_that_touch_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (start, length, stride) = (random.i64(600..640), random.u64(1..12), random.i64(-50..=50));
            let span = start..start + random.i64(1..=16);
            let window = |page_start: i64| {
                let touches = |&index: &u64| {
                    let shift = index as i64 * stride;
                    span.start + shift < page_start + 16 && page_start < span.end + shift
                };
                let mut touching = (0..length).filter(touches);
                Some(Window { page_start, indices: touching.clone().next()?..touching.next_back()? + 1 })
            };
            let want: Vec<_> = (0..1300).step_by(16).filter_map(window).collect();
            assert_eq!(windows(span.clone(), length, stride, 16).collect::<Vec<_>>(), want, "{span:?} by {stride}");
        }
    }
}
