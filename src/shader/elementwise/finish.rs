//! The last part of an element-wise kernel: storing the elements that lie inside the outputs, and no byte beside them.

use super::locate::Edge;
use super::{BoundOperand, Elements, write_block};
use crate::plan::{Access, Unrolled};
use crate::shader::memory::{self, Unit};

pub(super) fn declare(text: &mut String, outputs: &[BoundOperand<'_>]) {
    for output in outputs {
        output.binding.declare_store(text, &format!("store{}", output.index), output.dtype);
    }
}

pub(super) fn write(text: &mut String, outputs: &[BoundOperand<'_>], results: &[Elements], edge: Edge) {
    emit!(text, "    // Finish.");
    if let Edge::Vector(Unrolled { interleaved: 2.., .. }) = edge {
        let each_in_turn =
            (0..results[0].picks.len()).flat_map(|element| results.iter().map(move |it| it.get(element)));
        return store_own_vector(text, &outputs[0], &Elements::apart(outputs[0].dtype, each_in_turn.collect()), edge);
    }
    for (output, elements) in outputs.iter().zip(results) {
        match output.access {
            Access::Aligned | Access::Patterned(_) => store_own_vector(text, output, elements, edge),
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

/// Stores a vector in units that no other thread writes to, so where one passes the edge, its old bytes can be read and
/// written back. A unit that lies wholly outside may be another row's, or past the binding.
fn store_own_vector(text: &mut String, output: &BoundOperand<'_>, elements: &Elements, edge: Edge) {
    let &BoundOperand { index, dtype, binding, .. } = output;
    let (words, unit) = (elements.words(), binding.unit.wgsl_type());
    let units = Vec::from_iter(words.chunks(binding.unit.words()));
    let first = format!("i32_shr({}, {}u)", output.address(), (elements.picks.len() / units.len()).ilog2());
    let place = |part: usize| format!("{}[{first} + {part}u]", binding.name);
    let mut whole = String::new();
    for (part, fresh) in units.iter().enumerate() {
        emit!(text, "    let result{index}_{part} = {unit}({});", fresh.join(", "));
        emit!(whole, "    {} = result{index}_{part};", place(part));
    }
    let Edge::Vector(unrolled) = edge else { return write_block(text, "if inside[0]", &whole) };

    let (size, mut at_edge) =
        (dtype.size() * (unrolled.len() * u32::from(unrolled.interleaved)) as usize, String::new());
    for (part, fresh) in units.iter().enumerate() {
        let (words, mut store) = (part * fresh.len()..(part + 1) * fresh.len(), String::new());
        let [old, new] =
            ["old", &format!("result{index}_{part}")].map(|unit| memory::words_of(unit, fresh.len() as u32));
        emit!(store, "    let old = {0};\n    {0} = {unit}(", place(part));
        for (word, (old, new)) in words.clone().zip(old.iter().zip(&new)) {
            emit!(store, "        keep_outside(vector, {size}u, {word}u, {old}, {new}),");
        }
        emit!(store, "    );");
        write_block(&mut at_edge, &format!("if meets_row(vector, {size}u, {}u, {}u)", words.start, words.end), &store);
    }
    // With a branch for each unit, a compiler would move each unit's loads into that, to wait for the store before.
    write_block(text, "if vector.is_whole", &whole);
    write_block(text, "else", &at_edge);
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
