//! The second part of an element-wise kernel: from each input's address to its value for each element.

use super::locate::{self, FILLED_SLOTS, OWN_SLOTS};
use super::{BoundOperand, Code, Elements, write_block};
use crate::plan::{Access, Walk};
use crate::shader::memory::{self, Unit};
use crate::shader::numbers::wgsl_type;

/// The linker drops what an input's access does not use.
pub(super) fn declare(text: &mut String, inputs: &[BoundOperand<'_>]) {
    for input @ &BoundOperand { index, dtype, binding, is_loaded, .. } in inputs {
        let (element, value_type) = (binding.load(dtype, "at"), wgsl_type(input.value_type()));
        emit!(
            text,
            "fn load{index}(at: u32) -> {value_type} {{ return {}; }}",
            if is_loaded { &element } else { "at" }
        );
        emit!(text, "fn entry{index}(table: u32, key: u32) -> {} {{", wgsl_type(dtype));
        emit!(text, "    let at = table + key;\n    return {element};\n}}");
        emit!(text, "var<workgroup> staged{index}: array<{value_type}, TILE_SLOTS>;");
    }
}

pub(super) fn write(code: &mut Code, inputs: &[BoundOperand<'_>], walk: &Walk) -> Vec<Elements> {
    emit!(code.each_iteration, "    // Load.");
    let values = inputs.iter().map(|input| load(code.part_for(input), input, walk)).collect();
    // A branch between two loads would make the second wait for the first, so there is one, after them all.
    if inputs.iter().any(|input| input.access.goes_by_rows()) {
        write_block(
            &mut code.each_iteration,
            "if row.elements_left < VECTOR_WIDTH",
            &load_next_row(inputs, walk.vector_width as usize),
        );
    }
    if inputs.iter().any(|input| input.access == Access::Staged) {
        emit!(code.each_iteration, "    workgroupBarrier();");
    }
    values
}

fn load(text: &mut String, input @ &BoundOperand { index, dtype, .. }: &BoundOperand<'_>, walk: &Walk) -> Elements {
    let (at, vector_width, fold_length) =
        (input.address(), walk.vector_width as usize, walk.fold.unwrap_or(1) as usize);
    let value_type = input.value_type();
    let each = |count: usize, element: &dyn Fn(usize) -> String| {
        Elements::apart(value_type, (0..count).map(element).collect())
    };
    // Where elements are not simply neighbours, each picks one of the values that are loaded.
    let picks: Vec<_> = match input.access {
        Access::Cycled => (0..vector_width).map(|element| element % fold_length).collect(),
        Access::Patterned(pattern) => pattern.picks(walk.vector_width),
        _ => (0..vector_width).collect(),
    };
    let count = picks.iter().max().map_or(0, |last| last + 1);
    let values = match input.access {
        Access::Scattered | Access::Cycled => {
            (0..count)
                .for_each(|element| emit!(text, "    let value{index}_{element} = load{index}({at}[{element}]);"));
            each(count, &|element| format!("value{index}_{element}"))
        }
        Access::Staged => {
            for element in 0..count {
                emit!(text, "    staged{index}[{FILLED_SLOTS}[{element}]] = load{index}({at}[{element}]);");
            }
            each(count, &|element| format!("staged{index}[{OWN_SLOTS}[{element}]]"))
        }
        Access::Repeated => {
            emit!(text, "    let value{index} = load{index}({at});");
            Elements::repeated(value_type, format!("value{index}"), count)
        }
        Access::OnePerRow => {
            emit!(text, "    let value{index} = load{index}({at});\n    var next{index} = value{index};");
            each(count, &|element| format!("select(next{index}, value{index}, {element}u < row.elements_left)"))
        }
        Access::VectorPerRow if !input.is_loaded => {
            emit!(text, "    var next{index} = {at};");
            each(count, &|element| format!("select(next{index}, {at}, {element}u < row.elements_left) + {element}u"))
        }
        _ if !input.is_loaded => each(count, &|element| format!("{at} + {element}u")),
        Access::Aligned | Access::Shifted | Access::VectorPerRow | Access::Patterned(_) => {
            let mut words = load_vector(text, input, &format!("part{index}"), &at, count);
            for (number, word) in words.iter_mut().enumerate().filter(|_| input.access == Access::VectorPerRow) {
                emit!(text, "    var word{index}_{number} = {word};");
                *word = format!("word{index}_{number}");
            }
            Elements::in_words(dtype, words, count)
        }
    };
    values.picked(vector_width, |element| picks[element])
}

/// The code that mends the elements past the end of a vector's first row.
fn load_next_row(inputs: &[BoundOperand<'_>], vector_width: usize) -> String {
    let mut text = String::new();
    let address = locate::next_row(&mut text, inputs);
    for input @ &BoundOperand { index, dtype, access, .. } in inputs {
        if access == Access::OnePerRow || (access == Access::VectorPerRow && !input.is_loaded) {
            emit!(text, "    next{index} = load{index}({});", address(index));
        } else if access == Access::VectorPerRow {
            let (words, size) =
                (load_vector(&mut text, input, &format!("rest{index}"), &address(index), vector_width), dtype.size());
            for (word, next) in words.iter().enumerate() {
                emit!(text, "    word{index}_{word} = join_rows(row, {size}u, {word}u, word{index}_{word}, {next});");
            }
        }
    }
    text
}

/// Writes the loads of `count` neighbours from the offset `at`, and gives their words. Its variables start with `name`.
/// Shifts are signed, as a vector that is not aligned with the output may start before its binding does.
fn load_vector(text: &mut String, input: &BoundOperand<'_>, name: &str, at: &str, count: usize) -> Vec<String> {
    let (buffer, size) = (&input.binding.name, input.dtype.size());
    let wanted = (count * size).div_ceil(4);
    let part = |number: usize| format!("{name}_{number}");
    // An input that shares an output's binding has that output's unit, which may not suit it.
    if let Some(Unit::Words(words)) = input.unit.filter(|&unit| unit == input.binding.unit) {
        let (units, per_unit) = (wanted.div_ceil(words as usize), 4 * words as usize / size);
        let first = match input.access {
            Access::Aligned => format!("{at} / {per_unit}u"),
            _ => format!("i32_shr({at}, {}u)", per_unit.ilog2()),
        };
        (0..units).for_each(|number| emit!(text, "    let {} = {buffer}_unit({first} + {number}u);", part(number)));
        return (0..units).flat_map(|number| memory::words_of(&part(number), words)).collect();
    }
    let first =
        if size < 4 { format!("i32_shr({at}, {}u)", (4 / size).ilog2()) } else { format!("{at} * {}u", size / 4) };
    emit!(text, "    let {name}_first = {first};");
    // A vector of narrow elements may start within a word, and so end within one more.
    for number in 0..wanted + usize::from(size < 4) {
        emit!(text, "    let {} = {buffer}_word({name}_first + {number}u);", part(number));
    }
    let funnel = |number| format!("funnel({}, {}, {at} * {size}u)", part(number), part(number + 1));
    (0..wanted).map(|number| if size < 4 { funnel(number) } else { part(number) }).collect()
}
