//! What a hand-written kernel declares, as naga reads it. A kernel's file opens with:
//!
//! - Its storage bindings, numbered from 1.
//! - `const OPERANDS`: that many of the first bindings are the operands of the space that the kernel runs over, and may
//!   have any layout. The others are whole tensors.
//! - `struct Arguments`, of `u32`s. Arguments that several kernels share are a struct of `u32`s in their common file.
//!   Such structs come last in `Arguments`, each with `@align(16)`, as WGSL requires in a uniform buffer.
//! - For a binding that takes a tensor of any type, an accessor called `load_<binding>_<type>(at)` or
//!   `store_<binding>_<type>(at, value)`. It is written for elements of that type. For a tensor of another type, the
//!   binding and the accessor are replaced by ones that cast. Either way, `at` must lie within the binding.
//!   In a kernel that compares boxes the type may be `number`, for a `Number` of the comparison's precision. Such an
//!   accessor is written for `f32`.

use std::sync::OnceLock;

use naga::{AddressSpace, Expression, Literal, Module, Scalar, TypeInner};

use super::bindings::Declared;
use super::library::library;
use super::linker::Declarations;
use super::scan_accumulator::ScanMethod;
use super::variant::{SortEntry, Variant};
use crate::types::{Comparison, DType, Error, FloatFeatures, Precision};

#[derive(Debug)]
pub(crate) struct Signature {
    pub bindings: Vec<StorageBinding>,
    pub operands: usize,
    /// The name of each `u32` of `Arguments`, including those of its nested structs, and the offset of each in words.
    pub arguments: Vec<String>,
    pub argument_offsets: Vec<usize>,
    /// The type that the kernel leaves to a [`Variant`], if any.
    pub open_type: Option<&'static str>,
}

/// One storage binding of a hand-written kernel.
#[derive(Debug)]
pub(crate) struct StorageBinding {
    pub declared: Declared,
    /// The type of the accessor's values, if the binding has an accessor.
    pub value: Option<DType>,
    /// Whether the accessor's values are `Number`s.
    pub is_number: bool,
}

impl StorageBinding {
    pub(super) fn accessor(&self, value: DType) -> String {
        self.accessor_prefix() + if self.is_number { "number" } else { value.name() }
    }

    fn accessor_prefix(&self) -> String {
        format!("{}_{}_", if self.declared.is_written() { "store" } else { "load" }, self.declared.name)
    }

    /// The size that a tensor's elements must have, unless the binding has an accessor or is an array of structs.
    pub fn element_bytes(&self) -> Option<usize> {
        self.declared.element.filter(|_| self.value.is_none()).map(|(_, bytes)| bytes as usize)
    }
}

impl Signature {
    pub(super) fn read(source: &str) -> Result<Self, String> {
        let module = parse(source, ANY_COMPARISON)?;
        let words = find_type(&module, "Arguments").and_then(|found| words_of(&module, found, 0));
        let (arguments, argument_offsets) = words.ok_or("`Arguments` must be a struct of u32")?.into_iter().unzip();
        Ok(Self {
            bindings: storage_bindings(&module)?,
            operands: constant(&module, "OPERANDS").ok_or("`OPERANDS` must be a u32")? as usize,
            arguments,
            argument_offsets,
            open_type: any_variants(ANY_COMPARISON)
                .map(Variant::open_type)
                .into_iter()
                .find(|name| find_type(&module, name).is_some()),
        })
    }
}

const ANY_COMPARISON: Comparison = Comparison::any_in(Precision::F32);

/// One variant of each kind. Any will do, as none changes what a kernel declares.
fn any_variants(comparison: Comparison) -> [Variant; 3] {
    [comparison.into(), SortEntry::Narrow.into(), ScanMethod::Latest.into()]
}

fn parse(source: &str, comparison: Comparison) -> Result<Module, String> {
    let sources = [vec![source], any_variants(comparison).map(|variant| variant.sources(false)).concat()].concat();
    let wgsl = Declarations::of(sources)?.link(library(FloatFeatures::NONE)?)?;
    naga::front::wgsl::parse_str(&wgsl).map_err(|error| error.emit_to_string(&wgsl))
}

fn find_type<'a>(module: &'a Module, name: &str) -> Option<&'a TypeInner> {
    module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).map(|(_, found)| &found.inner)
}

/// A struct of the library's that the host allocates arrays of.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Record {
    Prepared,
    Candidate,
}

impl Record {
    /// The struct's size, which is read once in a process.
    pub fn bytes(self, comparison: Comparison) -> crate::types::Result<usize> {
        static SIZES: [[OnceLock<Result<usize, String>>; 3]; 2] = [const { [const { OnceLock::new() }; 3] }; 2];
        // There is a size for each file of `wgsl/boxes/shapes`.
        let shape = if comparison.format.is_rotated() { 2 } else { comparison.precision as usize };
        let read = || {
            let module = parse(&format!("fn main() {{ var one: {self:?}; }}\n"), comparison)?;
            let found = find_type(&module, &format!("{self:?}")).ok_or("it is not declared")?;
            Ok(found.size(module.to_ctx()) as usize)
        };
        let size = SIZES[self as usize][shape].get_or_init(read).clone();
        size.map_err(|detail| Error::Compile { kernel: format!("{self:?}"), detail })
    }
}

fn storage_bindings(module: &Module) -> Result<Vec<StorageBinding>, String> {
    let variables = module.global_variables.iter().map(|(_, variable)| variable);
    let mut bindings = Vec::new();
    for declared in Declared::all(module, variables.filter(|variable| variable.space != AddressSpace::Uniform))? {
        let (number, expected) = (declared.slot.number as usize, bindings.len() + 1);
        if number != expected {
            return Err(format!("`{}` is binding {number}, where binding {expected} should be", declared.name));
        }
        let mut binding = StorageBinding { declared, value: None, is_number: false };
        let prefix = binding.accessor_prefix();
        if let Some(value) = module.functions.iter().find_map(|(_, found)| found.name.as_ref()?.strip_prefix(&prefix)) {
            binding.is_number = value == "number";
            let dtype = if binding.is_number { Ok(DType::F32) } else { value.parse() };
            binding.value = Some(dtype.map_err(|error| format!("in `{prefix}{value}`: {error}"))?);
        }
        bindings.push(binding);
    }
    Ok(bindings)
}

fn constant(module: &Module, name: &str) -> Option<u32> {
    let (_, found) = module.constants.iter().find(|(_, found)| found.name.as_deref() == Some(name))?;
    if let Expression::Literal(Literal::U32(value)) = module.global_expressions[found.init] {
        Some(value)
    } else {
        None
    }
}

/// The name and the offset in words of each `u32` of a struct that lies at word `start`. Gives `None` for a member of
/// any other type, and for a gap anywhere but before a nested struct.
fn words_of(module: &Module, found: &TypeInner, start: usize) -> Option<Vec<(String, usize)>> {
    let TypeInner::Struct { members, .. } = found else { return None };
    let mut words = Vec::new();
    for member in members {
        let (inner, offset) = (&module.types[member.ty].inner, start + member.offset as usize / 4);
        if *inner == TypeInner::Scalar(Scalar::U32) && offset == start + words.len() {
            words.push((member.name.clone()?, offset));
        } else {
            words.extend(words_of(module, inner, offset).filter(|_| offset.is_multiple_of(4))?);
        }
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_struct_of_arguments_starts_a_vector() {
        let source = include_str!("../../wgsl/sort/sort_bests.wgsl");
        let Signature { arguments, argument_offsets, .. } = Signature::read(source).unwrap();
        assert_eq!(arguments[4..], ["stride", "spare_bits", "infinity", "flipped"]);
        assert_eq!(argument_offsets, [0, 1, 2, 3, 4, 8, 9, 10]);
        assert!(Signature::read(&source.replace("@align(16) ", "")).unwrap_err().contains("a struct of u32"));
    }
}
