//! The second part of an element-wise kernel: from each input's address to its value in each lane.

use super::locate::{self, FILLED_SLOTS, OWN_SLOTS};
use super::{BoundOperand, Code, Lanes, write_block};
use crate::plan::{Access, Walk};
use crate::shader::memory::{self, Unit};
use crate::shader::numbers::wgsl_type;

/// The linker drops what an input's access does not use.
pub(super) fn declare(text: &mut String, inputs: &[BoundOperand<'_>]) {
    for input @ &BoundOperand { index, dtype, binding, is_loaded, .. } in inputs {
        let (element, lane_type) = (binding.load(dtype, "at"), wgsl_type(input.lane_type()));
        emit!(text, "fn load{index}(at: u32) -> {lane_type} {{ return {}; }}", if is_loaded { &element } else { "at" });
        emit!(text, "fn entry{index}(table: u32, key: u32) -> {} {{", wgsl_type(dtype));
        emit!(text, "    let at = table + key;\n    return {element};\n}}");
        emit!(text, "var<workgroup> staged{index}: array<{lane_type}, TILE_SLOTS>;");
    }
}

pub(super) fn write(code: &mut Code, inputs: &[BoundOperand<'_>], walk: &Walk) -> Vec<Lanes> {
    emit!(code.each_turn, "    // Load.");
    let values = inputs.iter().map(|input| load(code.part_for(input), input, walk)).collect();
    // A branch between two loads would make the second wait for the first, so there is one, after them all.
    if inputs.iter().any(|input| input.access.goes_by_rows()) {
        write_block(&mut code.each_turn, "if row.lanes < LANES", &load_next_row(inputs, walk.lanes as usize));
    }
    if inputs.iter().any(|input| input.access == Access::Staged) {
        emit!(code.each_turn, "    workgroupBarrier();");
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
            emit!(text, "    let value{index} = load{index}({at});\n    var next{index} = value{index};");
            (0..lanes).map(|lane| format!("select(next{index}, value{index}, {lane}u < row.lanes)")).collect()
        }
        Access::RunPerRow if !input.is_loaded => {
            emit!(text, "    var next{index} = {at};");
            (0..lanes).map(|lane| format!("select(next{index}, {at}, {lane}u < row.lanes) + {lane}u")).collect()
        }
        Access::Stretched if !input.is_loaded => (0..lanes).map(|lane| format!("{at} + {}u", lane / width)).collect(),
        _ if !input.is_loaded => (0..lanes).map(|lane| format!("{at} + {lane}u")).collect(),
        Access::Aligned | Access::Shifted | Access::RunPerRow => {
            let mut words = load_run(text, input, &format!("part{index}"), &at, lanes);
            for (number, word) in words.iter_mut().enumerate().filter(|_| input.access == Access::RunPerRow) {
                emit!(text, "    var word{index}_{number} = {word};");
                *word = format!("word{index}_{number}");
            }
            (0..lanes).map(|lane| memory::unpack(dtype, &words, lane)).collect()
        }
        Access::Stretched => {
            let words = load_run(text, input, &format!("part{index}"), &at, lanes / width);
            (0..lanes).map(|lane| memory::unpack(dtype, &words, lane / width)).collect()
        }
    }
}

/// The code that mends the lanes past the end of a run's first row.
fn load_next_row(inputs: &[BoundOperand<'_>], lanes: usize) -> String {
    let mut text = String::new();
    let address = locate::next_row(&mut text, inputs);
    for input @ &BoundOperand { index, dtype, access, .. } in inputs {
        if access == Access::OnePerRow || (access == Access::RunPerRow && !input.is_loaded) {
            emit!(text, "    next{index} = load{index}({});", address(index));
        } else if access == Access::RunPerRow {
            let (words, size) =
                (load_run(&mut text, input, &format!("rest{index}"), &address(index), lanes), dtype.size());
            for (word, next) in words.iter().enumerate() {
                emit!(text, "    word{index}_{word} = join_rows(row, {size}u, {word}u, word{index}_{word}, {next});");
            }
        }
    }
    text
}

/// Writes the loads of `count` neighbours from the offset `at`, and gives their words. Its variables start with `name`.
fn load_run(text: &mut String, input: &BoundOperand<'_>, name: &str, at: &str, count: usize) -> Vec<String> {
    let (buffer, size) = (&input.binding.name, input.dtype.size());
    let wanted = (count * size).div_ceil(4);
    let part = |number: usize| format!("{name}_{number}");
    // An input that shares an output's binding has that output's unit, which may not suit it.
    if input.access == Access::Aligned && input.binding.unit == Unit::for_runs_of(input.dtype, count as u32) {
        let units = wanted.div_ceil(4);
        for number in 0..units {
            emit!(text, "    let {} = {buffer}_unit({at} / {}u + {number}u);", part(number), count / units);
        }
        return (0..units).flat_map(|number| memory::words_of(&part(number), wanted.min(4) as u32)).collect();
    }
    // The shift is signed, as a run may start before its binding does.
    let first =
        if size < 4 { format!("i32_shr({at}, {}u)", (4 / size).ilog2()) } else { format!("{at} * {}u", size / 4) };
    emit!(text, "    let {name}_first = {first};");
    // A run of narrow elements may start within a word, and so end within one more.
    for number in 0..wanted + usize::from(size < 4) {
        emit!(text, "    let {} = {buffer}_word({name}_first + {number}u);", part(number));
    }
    let funnel = |number| format!("funnel({}, {}, {at} * {size}u)", part(number), part(number + 1));
    (0..wanted).map(|number| if size < 4 { funnel(number) } else { part(number) }).collect()
}
