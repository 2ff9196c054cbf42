//! What a hand-written kernel declares, as naga reads it. A kernel's file opens with:
//!
//! - Its storage bindings, numbered from 1.
//! - `const OPERANDS`: that many of the first bindings are the operands of the space that it runs over, and may have
//!   any layout. The others are whole tensors.
//! - `struct Arguments`, of `u32`s.
//! - For a binding that takes a tensor of any type, an accessor called `load_<binding>_<type>(at)` or
//!   `store_<binding>_<type>(at, value)`. It is written for elements of that type. For a tensor of another type, the
//!   binding and the accessor are replaced by ones that cast. Either way, `at` must lie within the binding.

use std::fmt::Display;

use naga::{AddressSpace, Expression, Literal, Module, Scalar, StorageAccess, TypeInner};
use rustc_hash::FxHashMap;

use super::library::library;
use super::linker::Declarations;
use super::routine::comparison_sources;
use crate::types::{BoxFormat, Comparison, DType, Measure};

#[derive(Debug)]
pub(crate) struct Signature {
    pub bindings: Vec<DeclaredBinding>,
    pub operands: usize,
    pub arguments: Vec<String>,
    /// Whether its code depends on a [`Comparison`].
    pub compares_boxes: bool,
    pub(super) struct_bytes: FxHashMap<String, usize>,
}

/// One storage binding of a hand-written kernel.
#[derive(Debug)]
pub(crate) struct DeclaredBinding {
    pub name: String,
    pub is_written: bool,
    /// The type of its accessor's values, if it has one.
    pub value: Option<DType>,
    /// The size that a tensor's elements must have, unless it has an accessor or is an array of structs.
    pub element_bytes: Option<usize>,
}

impl DeclaredBinding {
    pub(super) fn accessor(&self, value: impl Display) -> String {
        format!("{}_{}_{value}", if self.is_written { "store" } else { "load" }, self.name)
    }
}

impl Signature {
    pub(super) fn read(source: &str) -> Result<Self, String> {
        // Any comparison will do: none changes what a kernel declares.
        let any = Comparison { measure: Measure::Iou, format: BoxFormat::Xyxy, offset: 0 };
        let wgsl = Declarations::of([source].into_iter().chain(comparison_sources(any)))?.link(library()?)?;
        let module = naga::front::wgsl::parse_str(&wgsl).map_err(|error| error.emit_to_string(&wgsl))?;
        let structs = module.types.iter().filter_map(|(_, found)| match found.inner {
            TypeInner::Struct { span, .. } => Some((found.name.clone()?, span as usize)),
            _ => None,
        });
        Ok(Self {
            bindings: declared_bindings(&module)?,
            operands: constant(&module, "OPERANDS").ok_or("`OPERANDS` must be a u32")? as usize,
            arguments: arguments(&module).ok_or("`Arguments` must be a struct of u32")?,
            compares_boxes: constant(&module, "OFFSET").is_some(),
            struct_bytes: structs.collect(),
        })
    }
}

fn declared_bindings(module: &Module) -> Result<Vec<DeclaredBinding>, String> {
    let mut buffers: Vec<_> = (module.global_variables.iter())
        .filter_map(|(_, variable)| match variable.space {
            AddressSpace::Storage { access } => Some((variable.binding?.binding, variable, access)),
            _ => None,
        })
        .collect();
    buffers.sort_by_key(|&(number, ..)| number);
    let mut bindings = Vec::new();
    for ((number, variable, access), expected) in buffers.into_iter().zip(1..) {
        let name = variable.name.clone().unwrap_or_default();
        if number != expected {
            return Err(format!("`{name}` is binding {number}, where binding {expected} should be"));
        }
        let TypeInner::Array { base, stride, .. } = module.types[variable.ty].inner else {
            return Err(format!("`{name}` must be an array"));
        };
        let mut declared = DeclaredBinding {
            name,
            is_written: access.contains(StorageAccess::STORE),
            value: None,
            element_bytes: None,
        };
        let prefix = declared.accessor("");
        if let Some(value) = module.functions.iter().find_map(|(_, found)| found.name.as_ref()?.strip_prefix(&prefix)) {
            declared.value = Some(value.parse().map_err(|error| format!("in `{prefix}{value}`: {error}"))?);
        } else if !matches!(module.types[base].inner, TypeInner::Struct { .. }) {
            declared.element_bytes = Some(stride as usize);
        }
        bindings.push(declared);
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

/// The host writes a word for each, with nothing between them.
fn arguments(module: &Module) -> Option<Vec<String>> {
    let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some("Arguments"))?;
    let TypeInner::Struct { members, .. } = &found.inner else { return None };
    let word = |(member, place): (&naga::StructMember, u32)| {
        let is_word = module.types[member.ty].inner == TypeInner::Scalar(Scalar::U32) && member.offset == 4 * place;
        member.name.clone().filter(|_| is_word)
    };
    members.iter().zip(0..).map(word).collect()
}
