//! The second part of an element-wise kernel: from each input's address to its value in each lane.

use super::locate::{FILLED_SLOTS, OWN_SLOTS};
use super::{BoundOperand, Lanes};
use crate::plan::{Access, Walk};
use crate::shader::memory::{self, Unit};
use crate::shader::numbers::wgsl_type;

/// The linker drops what an input's access does not use.
pub(super) fn declare(text: &mut String, inputs: &[BoundOperand<'_>]) {
    for &BoundOperand { index, dtype, binding, .. } in inputs {
        emit!(text, "fn load{index}(at: u32) -> {} {{ return {}; }}", wgsl_type(dtype), binding.load(dtype, "at"));
        emit!(text, "var<workgroup> staged{index}: array<{}, TILE_SLOTS>;", wgsl_type(dtype));
    }
}

pub(super) fn write(text: &mut String, inputs: &[BoundOperand<'_>], walk: &Walk) -> Vec<Lanes> {
    emit!(text, "    // Load.");
    let values = inputs.iter().map(|input| load(text, input, walk)).collect();
    if inputs.iter().any(|input| input.access == Access::Staged) {
        emit!(text, "    workgroupBarrier();");
    }
    values
}

fn load(text: &mut String, input @ &BoundOperand { index, dtype, .. }: &BoundOperand<'_>, walk: &Walk) -> Lanes {
    let (at, lanes, width) = (input.address(), walk.lanes as usize, walk.fold.unwrap_or(1) as usize);
    match input.access {
        Access::Scattered | Access::Cycled => {
            let count = if input.access == Access::Cycled { width } else { lanes };
            (0..count).for_each(|lane| emit!(text, "    let value{index}_{lane} = load{index}({at}[{lane}]);"));
            (0..lanes).map(|lane| format!("value{index}_{}", lane % count)).collect()
        }
        Access::Staged => {
            for lane in 0..lanes {
                emit!(text, "    staged{index}[{FILLED_SLOTS}[{lane}]] = load{index}({at}[{lane}]);");
            }
            (0..lanes).map(|lane| format!("staged{index}[{OWN_SLOTS}[{lane}]]")).collect()
        }
        Access::Repeated => {
            emit!(text, "    let value{index} = load{index}({at});");
            vec![format!("value{index}"); lanes]
        }
        Access::OnePerRow => {
            emit!(text, "    let value{index} = load{index}({at}[0]);\n    var next{index} = value{index};");
            emit!(text, "    if row.lanes < LANES {{ next{index} = load{index}({at}[1]); }}");
            (0..lanes).map(|lane| format!("select(next{index}, value{index}, {lane}u < row.lanes)")).collect()
        }
        Access::Aligned | Access::Shifted | Access::RunPerRow => {
            let words = match input.access {
                Access::RunPerRow => load_from_two_rows(text, input, lanes),
                _ => load_run(text, input, &format!("part{index}"), &at, lanes),
            };
            (0..lanes).map(|lane| memory::unpack(dtype, &words, lane)).collect()
        }
        Access::Stretched => {
            let words = load_run(text, input, &format!("part{index}"), &at, lanes / width);
            (0..lanes).map(|lane| memory::unpack(dtype, &words, lane / width)).collect()
        }
    }
}

fn load_from_two_rows(text: &mut String, input: &BoundOperand<'_>, lanes: usize) -> Vec<String> {
    let (index, at, size) = (input.index, input.address(), input.dtype.size());
    let own = load_run(text, input, &format!("own{index}"), &format!("{at}[0]"), lanes);
    own.iter().enumerate().for_each(|(word, own)| emit!(text, "    var word{index}_{word} = {own};"));
    let mut body = String::new();
    for (word, next) in load_run(&mut body, input, "next", &format!("{at}[1]"), lanes).iter().enumerate() {
        emit!(body, "    word{index}_{word} = join_rows(row, {size}u, {word}u, word{index}_{word}, {next});");
    }
    emit!(text, "    if row.lanes < LANES {{");
    body.lines().for_each(|line| emit!(text, "    {line}"));
    emit!(text, "    }}");
    (0..own.len()).map(|word| format!("word{index}_{word}")).collect()
}

/// Writes the loads of `count` neighbours from the offset `at`, and gives their words. Its variables start with `name`.
fn load_run(text: &mut String, input: &BoundOperand<'_>, name: &str, at: &str, count: usize) -> Vec<String> {
    let (buffer, size) = (&input.binding.name, input.dtype.size());
    let wanted = (count * size).div_ceil(4);
    // An input that shares an output's binding has that output's unit, which may not suit it.
    let per_unit = match input.binding.unit {
        Unit::Words(words) if wanted.is_multiple_of(words as usize) => words as usize,
        _ => 1,
    };
    let loader = if per_unit == 1 { "word" } else { "unit" };
    let load_units = |text: &mut String, first: &str, units: usize| -> Vec<String> {
        (0..units).for_each(|part| emit!(text, "    let {name}_{part} = {buffer}_{loader}({first} + {part}u);"));
        (0..units).flat_map(|part| memory::words_of(&format!("{name}_{part}"), per_unit as u32)).collect()
    };
    if input.access == Access::Aligned && per_unit * 4 >= size {
        return load_units(text, &format!("{at} / {}u", per_unit * 4 / size), wanted / per_unit);
    }

    // The shifts are signed, as a run may start before its binding does.
    emit!(text, "    let {name}_byte = {at} * {size}u;");
    emit!(text, "    let {name}_first = i32_shr({name}_byte, {}u);", (4 * per_unit).ilog2());
    // A run that starts within a unit ends within one more.
    let mut words = load_units(text, &format!("{name}_first"), wanted / per_unit + usize::from(size < 4 * per_unit));
    // Each bit of the starting byte that counts whole words or elements moves all the words down, or leaves them.
    for step in [2, 1].into_iter().filter(|&step| step < per_unit && 4 * step >= size) {
        for (word, (own, later)) in words.iter().zip(&words[step..]).enumerate() {
            emit!(
                text,
                "    let {name}_by{step}_{word} = select({own}, {later}, ({name}_byte & {}u) != 0u);",
                4 * step
            );
        }
        words = (0..words.len() - step).map(|word| format!("{name}_by{step}_{word}")).collect();
    }
    let funnel = |word: usize| format!("funnel({}, {}, {name}_byte)", words[word], words[word + 1]);
    (0..wanted).map(|word| if size < 4 { funnel(word) } else { words[word].clone() }).collect()
}
