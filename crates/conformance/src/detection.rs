//! The cases on boxes and masks.

use stridewise::boxes::{self, Nms, Overlap};
use stridewise::{Tensor, masks};

use super::Result;
use super::cases::Call;

pub const OPERATIONS: [&str; 6] = ["box_overlaps", "box_convert", "best_match", "nms", "detect", "mask_overlaps"];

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
    let options = Nms::new(call.threshold.ok_or("no threshold")?).overlap(overlap(call)?);
    let options = call.above.into_iter().fold(options, Nms::score_above);
    let options = call.least.into_iter().fold(options, Nms::min_score);
    let options = call.candidates.into_iter().fold(options, Nms::max_candidates);
    Ok(call.most.into_iter().fold(options, Nms::max_kept).multi_label(call.multi_label).class_agnostic(call.agnostic))
}
