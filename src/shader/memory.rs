//! Glue that declares storage bindings and moves words and elements through them.

use super::numbers::{apply, wgsl_type, wrap};
use crate::types::DType;

/// What a binding is an array of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cell {
    /// One, two or four words.
    Words(u32),
    /// A word that several threads may each write a part of.
    Atomic,
}

impl Cell {
    /// For access by single elements.
    pub fn for_elements(dtype: DType, is_output: bool) -> Self {
        if is_output && dtype.size() < 4 { Self::Atomic } else { Self::Words(1) }
    }

    pub fn wgsl_type(self) -> String {
        match self {
            Self::Words(1) => "u32".into(),
            Self::Words(count) => format!("vec{count}u"),
            Self::Atomic => "atomic<u32>".into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    pub index: usize,
    pub cell: Cell,
    pub writable: bool,
}

pub(super) fn declare_array(text: &mut String, index: usize, name: &str, element: &str, writable: bool) {
    let access = if writable { "read_write" } else { "read" };
    emit!(text, "@group(0) @binding({}) var<storage, {access}> {name}: array<{element}>;", index + 1);
}

impl Binding {
    /// Declares `bufferN`, `cellN(index)` and `wordN(index)`. Lanes past the edge of a tensor are loaded and then
    /// ignored, so loads are kept within the binding here, whatever the backend would do.
    pub fn declare(self, text: &mut String) {
        let Self { index, cell, writable } = self;
        declare_array(text, index, &format!("buffer{index}"), &cell.wgsl_type(), writable);
        let place = format!("buffer{index}[min(index, arrayLength(&buffer{index}) - 1u)]");
        let (result, loaded) = match cell {
            Cell::Atomic => ("u32".into(), format!("atomicLoad(&{place})")),
            Cell::Words(_) => (cell.wgsl_type(), place),
        };
        emit!(text, "fn cell{index}(index: u32) -> {result} {{ return {loaded}; }}");
        let word = match cell {
            Cell::Atomic | Cell::Words(1) => format!("cell{index}(index)"),
            Cell::Words(count) => format!("cell{index}(index / {count}u)[index % {count}u]"),
        };
        emit!(text, "fn word{index}(index: u32) -> u32 {{ return {word}; }}");
    }

    /// The element at offset `at`.
    pub fn load(self, dtype: DType, at: &str) -> String {
        let index = self.index;
        match dtype.size() {
            8 => format!("vec2u(word{index}({at} * 2u), word{index}({at} * 2u + 1u))"),
            4 => format!("word{index}({at})"),
            size => {
                apply(&wrap(dtype), &format!("word{index}({at} / {0}u) >> ({at} % {0}u * {1}u)", 4 / size, 8 * size))
            }
        }
    }

    /// Declares `name(at, value)`, which stores one element and leaves its neighbours alone. Within a word, it does
    /// so by flipping the bits that differ: `name_change(at, value)` finds them, and `name_apply(at, change)` flips.
    pub fn declare_store(self, text: &mut String, name: &str, dtype: DType) {
        let (index, size) = (self.index, dtype.size());
        let body = match size {
            8 => format!("buffer{index}[at * 2u] = value.x; buffer{index}[at * 2u + 1u] = value.y;"),
            4 => format!("buffer{index}[at] = value;"),
            _ => {
                let (per_word, bits) = (4 / size, 8 * size);
                emit!(text, "fn {name}_change(at: u32, value: u32) -> u32 {{");
                emit!(text, "    let shift = at % {per_word}u * {bits}u;");
                emit!(text, "    return u{bits}_wrap((word{index}(at / {per_word}u) >> shift) ^ value) << shift;\n}}");
                emit!(
                    text,
                    "fn {name}_apply(at: u32, change: u32) {{ atomicXor(&buffer{index}[at / {per_word}u], change); }}"
                );
                format!("{name}_apply(at, {name}_change(at, value));")
            }
        };
        emit!(text, "fn {name}(at: u32, value: {}) {{ {body} }}", wgsl_type(dtype));
    }
}

/// Lane `lane` of a run that is held in `words`.
pub(super) fn unpack(dtype: DType, words: &[String], lane: usize) -> String {
    let byte = lane * dtype.size();
    match (dtype.size(), byte % 4) {
        (8, _) => format!("vec2u({}, {})", words[byte / 4], words[byte / 4 + 1]),
        (_, 0) => apply(&wrap(dtype), &words[byte / 4]),
        (_, skipped) => apply(&wrap(dtype), &format!("{} >> {}u", words[byte / 4], 8 * skipped)),
    }
}

/// The words of a run.
pub(super) fn pack(dtype: DType, lanes: &[String]) -> Vec<String> {
    match dtype.size() {
        8 => lanes.iter().flat_map(|lane| [format!("{lane}.x"), format!("{lane}.y")]).collect(),
        4 => lanes.to_vec(),
        2 => lanes.chunks(2).map(|pair| format!("pack_halves({})", pair.join(", "))).collect(),
        _ => lanes.chunks(4).map(|four| format!("pack_bytes({})", four.join(", "))).collect(),
    }
}

/// The words of the cell called `name`.
pub(super) fn words_of(name: &str, count: u32) -> Vec<String> {
    match count {
        1 => vec![name.into()],
        _ => "xyzw".chars().take(count as usize).map(|axis| format!("{name}.{axis}")).collect(),
    }
}
