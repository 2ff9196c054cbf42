//! The cases on boxes and masks.

use stridewise::boxes::{self, Matching, Nms, NmsMethod, Overlap, RoiAlign};
use stridewise::{Tensor, masks};

use super::Result;
use super::cases::Call;

pub const OPERATIONS: [&str; 9] = [
    "box_overlaps",
    "box_convert",
    "best_match",
    "nms",
    "detect",
    "suppress",
    "greedy_match",
    "roi_align",
    "mask_overlaps",
];

pub async fn results(call: &Call, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
    Ok(match (call.op.as_str(), arguments) {
        ("box_overlaps", [first, second]) => vec![boxes::overlaps(first, second, overlap(call)?)?],
        ("box_convert", [given]) => {
            let [from, into] = [&call.layout, &call.into].map(|name| name.as_deref().unwrap_or("xyxy").parse());
            vec![boxes::convert(given, from?, into?)?]
        }
        ("best_match", [first, second]) => {
            let best = boxes::best_match(first, second, overlap(call)?)?;
            vec![best.overlaps, best.indices]
        }
        ("nms", [found, scores, labels @ ..]) => {
            vec![boxes::nms_async(found, scores, &labels.iter().fold(nms(call)?, Nms::labels)).await?.indices]
        }
        ("detect", [found, scores, labels @ ..]) => {
            let kept = boxes::nms_batch(found, scores, &labels.iter().fold(nms(call)?, Nms::labels))?;
            vec![kept.indices, kept.classes, kept.counts]
        }
        ("suppress", [shapes, scores, labels @ ..]) => {
            let suppress = if call.from_overlaps { boxes::nms_from_overlaps } else { boxes::nms_batch };
            let kept = suppress(shapes, scores, &labels.iter().fold(nms(call)?, Nms::labels))?;
            vec![kept.scores, kept.indices, kept.classes, kept.counts]
        }
        ("greedy_match", [first, rest @ ..]) => {
            let order = if call.in_order { Matching::in_order } else { Matching::by_overlap };
            let matching = order(call.threshold.ok_or("no threshold")?).overlap(overlap(call)?);
            let matched = match rest.first() {
                Some(second) => boxes::greedy_match(first, second, matching)?,
                None => boxes::greedy_match_from_overlaps(first, matching)?,
            };
            vec![matched.overlaps, matched.indices, matched.inverse]
        }
        ("roi_align", [features, found, images @ ..]) => {
            let options = RoiAlign::new(call.size()?).format(call.layout.as_deref().unwrap_or("xyxy").parse()?);
            let options = options.spatial_scale(call.scale.unwrap_or(1.0)).sampling_ratio(call.ratio);
            let options = images.iter().fold(options.aligned(call.aligned), RoiAlign::images);
            vec![boxes::roi_align(features, found, &options)?]
        }
        ("mask_overlaps", [first, second]) => {
            vec![masks::overlaps(first, second, call.mode.as_deref().unwrap_or("iou").parse()?)?]
        }
        (op, _) => return Err(format!("{op} does not take {} arguments", arguments.len()).into()),
    })
}

pub fn overlap(call: &Call) -> Result<Overlap> {
    let overlap = Overlap::new(call.mode.as_deref().unwrap_or("iou").parse()?);
    let overlap = overlap.dtype(call.to.as_deref().unwrap_or("f32").parse()?);
    Ok(overlap.format(call.layout.as_deref().unwrap_or("xyxy").parse()?).offset(call.offset).aligned(call.aligned))
}

fn nms(call: &Call) -> Result<Nms> {
    let method = match call.method.as_deref() {
        None => NmsMethod::Greedy,
        Some("fast") => NmsMethod::Fast,
        Some("linear") => NmsMethod::SoftLinear,
        Some("gaussian") => NmsMethod::SoftGaussian { sigma: call.sigma.ok_or("no sigma")? },
        Some(other) => return Err(format!("{other} is not a method of NMS").into()),
    };
    let options = Nms::new(call.threshold.ok_or("no threshold")?).method(method).overlap(overlap(call)?);
    let options = call.above.into_iter().fold(options, Nms::score_above);
    let options = call.least.into_iter().fold(options, Nms::min_score);
    let options = call.candidates.into_iter().fold(options, Nms::max_candidates);
    Ok(call.most.into_iter().fold(options, Nms::max_kept).multi_label(call.multi_label).class_agnostic(call.agnostic))
}
