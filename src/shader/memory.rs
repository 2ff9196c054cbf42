//! Generates the code that declares storage bindings and moves words and elements through them.

use super::numbers::{apply, wgsl_type, wrap};
use crate::types::DType;

/// What a binding is an array of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    /// One, two or four words.
    Words(u32),
    /// A word that several threads may each write a part of.
    Atomic,
}

impl Unit {
    pub const WORD: Self = Self::Words(1);

    /// The unit for storing elements one by one.
    pub fn for_stores_of(dtype: DType) -> Self {
        if dtype.size() < 4 { Self::Atomic } else { Self::WORD }
    }

    /// The unit for moving aligned vectors of this width.
    pub fn for_vectors_of(dtype: DType, vector_width: u32) -> Self {
        Self::Words((vector_width * dtype.size() as u32 / 4).min(4))
    }

    pub fn words(self) -> usize {
        match self {
            Self::Words(count) => count as usize,
            Self::Atomic => 1,
        }
    }

    pub fn wgsl_type(self) -> String {
        match self {
            Self::Words(1) => "u32".into(),
            Self::Words(count) => format!("vec{count}u"),
            Self::Atomic => "atomic<u32>".into(),
        }
    }
}

pub(super) struct Binding {
    pub name: String,
    /// The place among the storage bindings, from 0. The binding's number is one more, as `params` comes first.
    pub place: usize,
    pub unit: Unit,
    pub is_writable: bool,
}

impl Binding {
    /// Declares the array, `<name>_unit(index)` and `<name>_word(index)`. Elements past the edge of a tensor are loaded
    /// and then ignored, so loads are kept within the binding here, whatever the backend would do.
    pub fn declare(&self, text: &mut String) {
        let Self { name, place, unit, is_writable } = self;
        let access = if *is_writable { "read_write" } else { "read" };
        emit!(text, "@group(0) @binding({}) var<storage, {access}> {name}: array<{}>;", place + 1, unit.wgsl_type());
        let clamped = format!("{name}[min(index, arrayLength(&{name}) - 1u)]");
        let (result, loaded) = match unit {
            Unit::Atomic => ("u32".into(), format!("atomicLoad(&{clamped})")),
            Unit::Words(_) => (unit.wgsl_type(), clamped),
        };
        emit!(text, "fn {name}_unit(index: u32) -> {result} {{ return {loaded}; }}");
        let word = match unit {
            Unit::Atomic | Unit::Words(1) => format!("{name}_unit(index)"),
            Unit::Words(count) => format!("{name}_unit(index / {count}u)[index % {count}u]"),
        };
        emit!(text, "fn {name}_word(index: u32) -> u32 {{ return {word}; }}");
    }

    /// The element at offset `at`.
    pub fn load(&self, dtype: DType, at: &str) -> String {
        let name = &self.name;
        match dtype.size() {
            8 => format!("vec2u({name}_word({at} * 2u), {name}_word({at} * 2u + 1u))"),
            4 => format!("{name}_word({at})"),
            size => {
                let (per_word, bits) = (4 / size, 8 * size);
                apply(&wrap(dtype), &format!("{name}_word({at} / {per_word}u) >> ({at} % {per_word}u * {bits}u)"))
            }
        }
    }

    /// Declares `store(at, value)`, which stores one element and leaves its neighbours alone. Within a word, it does
    /// so by flipping the bits that differ: `store_change(at, value)` finds them, and `store_apply(at, change)` flips.
    pub fn declare_store(&self, text: &mut String, store: &str, dtype: DType) {
        let name = &self.name;
        let store_word = |index: &str, word: &str| match self.unit {
            Unit::Atomic => format!("atomicStore(&{name}[{index}], {word});"),
            Unit::Words(_) => format!("{name}[{index}] = {word};"),
        };
        let body = match dtype.size() {
            8 => format!("{} {}", store_word("at * 2u", "value.x"), store_word("at * 2u + 1u", "value.y")),
            4 => store_word("at", "value"),
            size => {
                let (per_word, bits) = (4 / size, 8 * size);
                emit!(text, "fn {store}_change(at: u32, value: u32) -> u32 {{");
                emit!(text, "    let shift = at % {per_word}u * {bits}u;");
                emit!(text, "    return u{bits}_wrap(({name}_word(at / {per_word}u) >> shift) ^ value) << shift;\n}}");
                emit!(
                    text,
                    "fn {store}_apply(at: u32, change: u32) {{ atomicXor(&{name}[at / {per_word}u], change); }}"
                );
                format!("{store}_apply(at, {store}_change(at, value));")
            }
        };
        emit!(text, "fn {store}(at: u32, value: {}) {{ {body} }}", wgsl_type(dtype));
    }
}

/// The narrow element with this number in a word.
pub(super) fn unpack(dtype: DType, word: &str, number: usize) -> String {
    match 8 * number * dtype.size() {
        0 => apply(&wrap(dtype), word),
        shift => apply(&wrap(dtype), &format!("{word} >> {shift}u")),
    }
}

/// The words of a vector.
pub(super) fn pack(dtype: DType, elements: &[String]) -> Vec<String> {
    match dtype.size() {
        8 => elements.iter().flat_map(|element| [format!("{element}.x"), format!("{element}.y")]).collect(),
        4 => elements.to_vec(),
        2 => elements.chunks(2).map(|pair| format!("pack_halves({})", pair.join(", "))).collect(),
        _ => elements.chunks(4).map(|four| format!("pack_bytes({})", four.join(", "))).collect(),
    }
}

/// The words of the unit called `name`.
pub(super) fn words_of(name: &str, count: u32) -> Vec<String> {
    match count {
        1 => vec![name.into()],
        _ => "xyzw".chars().take(count as usize).map(|axis| format!("{name}.{axis}")).collect(),
    }
}
