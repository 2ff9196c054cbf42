//! The second part of an element-wise kernel: from each input's address to its value for each element.

use super::locate::{self, FILLED_SLOTS, OWN_SLOTS};
use super::{BoundOperand, Code, Elements, write_block};
use crate::plan::{Access, Pattern, Walk};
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
    let (at, count, value_type) = (input.address(), walk.vector_width as usize, input.value_type());
    let each = |element: &dyn Fn(usize) -> String| Elements::apart(value_type, (0..count).map(element).collect());
    let values = match input.access {
        Access::Scattered => {
            (0..count)
                .for_each(|element| emit!(text, "    let value{index}_{element} = load{index}({at}[{element}]);"));
            each(&|element| format!("value{index}_{element}"))
        }
        Access::Staged => {
            for element in 0..count {
                emit!(text, "    staged{index}[{FILLED_SLOTS}[{element}]] = load{index}({at}[{element}]);");
            }
            each(&|element| format!("staged{index}[{OWN_SLOTS}[{element}]]"))
        }
        Access::Repeated => {
            emit!(text, "    let value{index} = load{index}({at});");
            Elements::repeated(value_type, format!("value{index}"), count)
        }
        Access::OnePerRow => {
            emit!(text, "    let value{index} = load{index}({at});\n    var next{index} = value{index};");
            each(&|element| format!("select(next{index}, value{index}, {element}u < row.elements_left)"))
        }
        Access::VectorPerRow if !input.is_loaded => {
            emit!(text, "    var next{index} = {at};");
            each(&|element| format!("select(next{index}, {at}, {element}u < row.elements_left) + {element}u"))
        }
        Access::VectorPerRow => {
            let words = load_vector(text, input, &format!("part{index}"), &at, count);
            words.iter().enumerate().for_each(|(number, word)| emit!(text, "    var word{index}_{number} = {word};"));
            Elements::in_words(dtype, (0..words.len()).map(|number| format!("word{index}_{number}")).collect(), count)
        }
        Access::Aligned | Access::Shifted => load_neighbours(text, input, &format!("part{index}"), &at, count),
        Access::Patterned(pattern) => load_pattern(text, input, pattern, walk),
    };
    Elements { is_invariant: input.is_invariant, ..values }
}

/// Loads each stretch of a patterned input, and picks the elements out.
fn load_pattern(text: &mut String, input: &BoundOperand<'_>, pattern: Pattern, walk: &Walk) -> Elements {
    let (stretches, picks) = (pattern.stretches(walk), pattern.picks(walk));
    let length = picks.iter().map(|&(_, place)| place + 1).fold(1, usize::max);
    let mut stretch = |number: usize| {
        let name = format!("part{}_{number}", input.index);
        load_neighbours(text, input, &name, &locate::stretch(input, stretches[number]), length)
    };
    let first = stretch(0);
    let all = (1..stretches.len()).map(stretch).fold(first, Elements::followed_by);
    all.picked(picks.len(), |element| picks[element].0 * length + picks[element].1)
}

fn load_neighbours(text: &mut String, input: &BoundOperand<'_>, name: &str, at: &str, count: usize) -> Elements {
    if input.is_loaded {
        return Elements::in_words(input.dtype, load_vector(text, input, name, at, count), count);
    }
    Elements::apart(input.value_type(), (0..count).map(|element| format!("{at} + {element}u")).collect())
}

/// The code that mends the elements past the end of a vector's first row.
fn load_next_row(inputs: &[BoundOperand<'_>], vector_width: usize) -> String {
    let mut text = String::new();
    let address = locate::next_row(&mut text, inputs);
    for input @ &BoundOperand { index, dtype, access, .. } in inputs {
        if access == Access::OnePerRow || (access == Access::VectorPerRow && !input.is_loaded) {
            emit!(text, "    next{index} = load{index}({});", address(index));
        } else if access == Access::VectorPerRow {
            let (words, size) = (
                load_vector(&mut text, input, &format!("rest{index}"), &address(input.source), vector_width),
                dtype.size(),
            );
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
    let (skipped_words, skipped_bytes) = (input.skip * size / 4, input.skip * size % 4);
    // A vector of narrow elements may start within a word, and so end within one more.
    for number in skipped_words..skipped_words + wanted + usize::from(size < 4) + usize::from(skipped_bytes != 0) {
        emit!(text, "    let {} = {buffer}_word({name}_first + {number}u);", part(number));
    }
    let funnel = |word: &dyn Fn(usize) -> String, number, byte: &str| {
        format!("funnel({}, {}, {byte})", word(number), word(number + 1))
    };
    let from_address = |number| if size < 4 { funnel(&part, number, &format!("{at} * {size}u")) } else { part(number) };
    let own = |number| match skipped_bytes {
        0 => from_address(number),
        _ => funnel(&from_address, number, &format!("{skipped_bytes}u")),
    };
    (skipped_words..skipped_words + wanted).map(own).collect()
}
