//! NMS and recall on a COCO results file: `cargo run --release --example detections -- results.json`.

mod coco;
mod drawing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use coco::Record;
use programs::cli::{self, Result};
use programs::{output, picture_file};
use stridewise::boxes::{self, BoxFormat, Nms, Overlap};
use stridewise::{DType, Gpu, Tensor};

const IOU: Overlap = Overlap::iou().format(BoxFormat::Xywh).dtype(DType::F64);
const RECALL_IOU: f64 = 0.5;
/// Small groups share a call up to about this many boxes.
const BOXES_PER_CALL: usize = 2048;

/// Runs NMS for each image and category of a COCO results file.
///
/// The file is one JSON list, and not JSON Lines, with no NaN or Infinity. Boxes and scores are compared in f64.
#[derive(Parser)]
struct Options {
    /// A COCO results file [default: detections of its own].
    file: Option<PathBuf>,
    /// Drops a box whose IoU with a better one is above this.
    #[arg(long, value_name = "T", default_value_t = 0.5, value_parser = share, allow_negative_numbers = true)]
    iou: f64,
    /// Lets boxes of different categories suppress each other.
    #[arg(long)]
    class_agnostic: bool,
    /// Writes the surviving records here, unchanged and in their order.
    #[arg(short, long, value_name = "OUT.json")]
    output: Option<PathBuf>,
    /// COCO annotations or results: prints the share of them that a survivor covers with an IoU of 0.5 or more.
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Draws the image that lost the most boxes: kept in green, dropped in red. A JPEG if its name says so.
    #[arg(long, value_name = "OUT.png")]
    picture: Option<PathBuf>,
}

fn share(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("it must be a number from 0 to 1")
}

fn main() -> ExitCode {
    cli::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    options.picture.as_deref().map(picture_file::format_for).transpose()?;
    if let Some((output, picture)) = options.output.as_ref().zip(options.picture.as_ref())
        && output::would_replace(output, picture)?
    {
        return Err(
            format!("{}: the picture would replace the records; give it another name", picture.display()).into()
        );
    }
    let found = match &options.file {
        Some(path) => coco::read(path, true)?.records,
        None => coco::parse(&coco::sample(), true)?.records,
    };
    let truth = options.truth.as_deref().map(|path| coco::read(path, false)).transpose()?;
    let gpu = Gpu::new()?;
    let kept = suppress(&gpu, &found, options)?;
    let survivors: Vec<_> = found.iter().zip(&kept).filter_map(|(record, kept)| kept.then_some(record)).collect();
    let outputs: Vec<_> = options.output.iter().chain(&options.picture).map(PathBuf::as_path).collect();
    output::report(&outputs, format_args!("kept {} of {}", survivors.len(), found.len()));

    if let Some(path) = &options.output {
        let texts: Vec<_> = survivors.iter().map(|record| record.text.get()).collect();
        output::write_whole(path, format!("[{}]\n", texts.join(",\n")).as_bytes())?;
    }
    if let Some(truth) = truth {
        mismatch(&found, &truth.records).into_iter().for_each(cli::warn);
        let lines = recall_lines(&gpu, &truth, &survivors)?.join("\n  ");
        output::report(&outputs, format_args!("recall at IoU {RECALL_IOU}:\n  {lines}"));
    }
    if let Some(path) = &options.picture {
        output::report(&outputs, write_picture(path, &found, &kept)?);
    }
    Ok(())
}

fn group_by<Key: Ord, T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> Key) -> BTreeMap<Key, Vec<T>> {
    let mut groups = BTreeMap::<Key, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// Whether each record is kept. Its group is its label, so that one call serves many images.
fn suppress(gpu: &Gpu, found: &[Record], options: &Options) -> Result<Vec<bool>> {
    let key = |&index: &usize| (&found[index].image, (!options.class_agnostic).then_some(&found[index].category));
    let mut groups = group_by(0..found.len(), key).into_values().zip(0i64..).peekable();
    let mut kept = vec![false; found.len()];
    while groups.peek().is_some() {
        let (mut members, mut labels) = (Vec::new(), Vec::new());
        while let Some((group, label)) = groups.next_if(|_| members.len() < BOXES_PER_CALL) {
            members.extend(group);
            labels.resize(members.len(), label);
        }
        let rows: Vec<_> =
            members.iter().flat_map(|&index| found[index].bbox.into_iter().chain(found[index].score)).collect();
        let rows = gpu.tensor(&rows, [members.len(), 5])?;
        let rule = Nms::new(options.iou).overlap(IOU).labels(&gpu.tensor(&labels, [labels.len()])?);
        let survivors = boxes::nms(&rows.slice(1, ..4)?, &rows.index_axis(1, 4)?, &rule)?.indices.to_vec::<i64>()?;
        survivors.into_iter().for_each(|place| kept[members[place as usize]] = true);
    }
    Ok(kept)
}

/// Says so if the two files cannot be about the same things, since a recall of 0 would then blame the detector.
fn mismatch(found: &[Record], truth: &[Record]) -> Option<String> {
    let first_true = truth.first()?;
    let Some(first_found) = found.first() else { return Some("there are no results, so the recall is 0".into()) };
    let disjoint = |name: &str, id: fn(&Record) -> &str| {
        let ids: HashSet<_> = found.iter().map(id).collect();
        let examples = format!("the results have {:?}, and the truth has {:?}", id(first_found), id(first_true));
        let warning = format!("the two files have no {name} in common, so the recall is 0 (for example, {examples})");
        truth.iter().all(|record| !ids.contains(id(record))).then_some(warning)
    };
    let apart = || {
        let pairs: HashSet<_> = found.iter().map(|record| (&record.image, &record.category)).collect();
        let warning = "no image has the same category in both files, so the recall is 0";
        truth.iter().all(|record| !pairs.contains(&(&record.image, &record.category))).then(|| warning.into())
    };
    disjoint("image", |record| &record.image).or_else(|| disjoint("category", |record| &record.category)).or_else(apart)
}

fn recall_lines(gpu: &Gpu, truth: &coco::File, survivors: &[&Record]) -> Result<Vec<String>> {
    let found = group_by(survivors.iter().copied(), |&record| (&record.image, &record.category));
    let objects = truth.records.iter().filter(|record| !record.is_crowd);
    let (mut lines, mut all_covered, mut all) = (Vec::new(), 0, 0);
    // Shorter ids first, which sorts numbers.
    for ((_, category), objects) in group_by(objects, |record| (record.category.len(), &record.category)) {
        let count = objects.len();
        let images = group_by(objects, |record| &record.image);
        let candidates = images.keys().map(|&image| found.get(&(image, category)).map_or(&[][..], Vec::as_slice));
        let best =
            boxes::best_match(&padded(gpu, images.values().map(Vec::as_slice))?, &padded(gpu, candidates)?, IOU)?;
        let covered = best.overlaps.to_vec::<f64>()?.into_iter().filter(|&iou| iou >= RECALL_IOU).count();
        let name = truth.category_names.get(category).map(|name| format!(" ({})", name.escape_debug()));
        lines.push(format!(
            "category {}{}: {}",
            category.escape_debug(),
            name.unwrap_or_default(),
            recall(covered, count)
        ));
        (all_covered, all) = (all_covered + covered, all + count);
    }
    lines.push(format!("all: {}", recall(all_covered, all)));
    Ok(lines)
}

fn recall(covered: usize, count: usize) -> String {
    if count == 0 {
        "no objects".into()
    } else {
        format!("{:.3} ({covered} of {count})", covered as f64 / count as f64)
    }
}

/// A batch of lists of boxes. NaN boxes, which never match, fill the short ones.
fn padded<'a>(gpu: &Gpu, lists: impl Iterator<Item = &'a [&'a Record]> + Clone) -> Result<Tensor> {
    let (batch, longest) = (lists.clone().count(), lists.clone().map(<[_]>::len).max().unwrap_or(0));
    let fill =
        |list: &'a [&Record]| (0..longest).flat_map(|index| list.get(index).map_or([f64::NAN; 4], |one| one.bbox));
    Ok(gpu.tensor(&lists.flat_map(fill).collect::<Vec<_>>(), [batch, longest, 4])?)
}

/// Gives its caption.
fn write_picture(path: &Path, found: &[Record], kept: &[bool]) -> Result<String> {
    let images = group_by(0..found.len(), |&index| &found[index].image);
    let dropped = |members: &[usize]| members.iter().filter(|&&index| !kept[index]).count();
    let busiest = images.iter().max_by_key(|(_, members)| (dropped(members), members.len()));
    let members = busiest.map_or(&[][..], |(_, members)| members);
    let boxes: Vec<_> = members.iter().map(|&index| (found[index].bbox, kept[index])).collect();
    picture_file::write(path, drawing::draw(&boxes))?;
    let subject = busiest.map_or("no image".into(), |(image, _)| format!("image {}", image.escape_debug()));
    Ok(format!("{} shows {subject}: {} boxes, {} dropped in red", path.display(), members.len(), dropped(members)))
}
