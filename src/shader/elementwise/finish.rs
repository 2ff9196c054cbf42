//! The last part of an element-wise kernel: storing the elements that lie inside the outputs, and no byte beside them.

use super::locate::Edge;
use super::{BoundOperand, Elements};
use crate::plan::Access;
use crate::shader::memory::{self, Unit};

pub(super) fn declare(text: &mut String, outputs: &[BoundOperand<'_>]) {
    for output in outputs {
        output.binding.declare_store(text, &format!("store{}", output.index), output.dtype);
    }
}

pub(super) fn write(text: &mut String, outputs: &[BoundOperand<'_>], results: &[Elements], edge: Edge) {
    emit!(text, "    // Finish.");
    for (output, elements) in outputs.iter().zip(results) {
        match output.access {
            Access::Aligned => store_own_vector(text, output, elements, edge),
            Access::Shifted => store_shared_vector(text, output, elements),
            _ => store_each_element(text, output, elements),
        }
    }
}

fn store_each_element(text: &mut String, output: &BoundOperand<'_>, elements: &Elements) {
    let (index, at, elements) = (output.index, output.address(), elements.each());
    if Unit::for_stores_of(output.dtype) != Unit::Atomic {
        for (element, value) in elements.iter().enumerate() {
            emit!(text, "    if inside[{element}] {{ store{index}({at}[{element}], {value}); }}");
        }
        return;
    }
    // All the loads come first, so that their latencies overlap.
    for (element, value) in elements.iter().enumerate() {
        emit!(text, "    let change{index}_{element} = store{index}_change({at}[{element}], {value});");
    }
    for element in 0..elements.len() {
        emit!(text, "    if inside[{element}] {{ store{index}_apply({at}[{element}], change{index}_{element}); }}");
    }
}

/// Stores a vector that no other thread writes to, so where it passes the edge, the old bytes can be read and written
/// back.
fn store_own_vector(text: &mut String, output: &BoundOperand<'_>, elements: &Elements, edge: Edge) {
    let &BoundOperand { index, dtype, binding, .. } = output;
    let (words, unit) = (elements.words(), binding.unit.wgsl_type());
    let elements_per_unit = elements.picks.len() / words.len().div_ceil(4);
    for (part, words) in words.chunks(4).enumerate() {
        let place = format!("{}[{} / {elements_per_unit}u + {part}u]", binding.name, output.address());
        let fresh = format!("{unit}({})", words.join(", "));
        if edge == Edge::Elements {
            emit!(text, "    if inside.x {{ {place} = {fresh}; }}");
            continue;
        }
        let name = format!("result{index}_{part}");
        let [old, new] = ["old", &name].map(|unit| memory::words_of(unit, words.len() as u32));
        emit!(text, "    var {name} = {fresh};");
        emit!(text, "    if !vector.is_whole {{\n        let old = {place};\n        {name} = {unit}(");
        for (word, (old, new)) in (4 * part..).zip(old.iter().zip(&new)) {
            emit!(text, "            keep_outside(vector, {}u, {word}u, {old}, {new}),", dtype.size());
        }
        emit!(text, "        );\n    }}\n    {place} = {name};");
    }
}

/// Stores a vector word by word. Where it meets the end of a row, another row may have the rest of a word, so it flips
/// only its own bits.
fn store_shared_vector(text: &mut String, output: &BoundOperand<'_>, elements: &Elements) {
    let (words, size) = (elements.words(), output.dtype.size());
    let place = |word: usize| format!("&{}[{} / {}u + {word}u]", output.binding.name, output.address(), 4 / size);
    emit!(text, "    if vector.is_whole {{");
    for (word, fresh) in words.iter().enumerate() {
        emit!(text, "        atomicStore({}, {fresh});", place(word));
    }
    emit!(text, "    }} else {{");
    for (word, fresh) in words.iter().enumerate() {
        let change = format!("keep_outside(vector, {size}u, {word}u, 0u, atomicLoad({}) ^ {fresh})", place(word));
        emit!(text, "        atomicXor({}, {change});", place(word));
    }
    emit!(text, "    }}");
}
