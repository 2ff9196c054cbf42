//! One variant of a hand-written kernel.

use smallvec::SmallVec;

use super::library::library;
use super::linker::Declarations;
use super::memory::{Binding, Unit};
use super::numbers::{apply, cast, wgsl_type};
use super::signature::{Signature, StorageBinding};
use super::source::KernelSource;
use super::variant::Variant;
use crate::types::{Comparison, DType, FloatFeatures, Precision};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HandWritten {
    pub source: KernelSource,
    /// The type of the tensor behind each binding that has an accessor.
    pub stored: SmallVec<[DType; 4]>,
    pub variant: Option<Variant>,
}

impl HandWritten {
    fn comparison(&self) -> Option<Comparison> {
        self.variant?.comparison()
    }

    pub fn label(&self) -> String {
        let Some(Comparison { measure, format, precision, .. }) = self.comparison() else {
            return self.source.to_string();
        };
        let rotated = if format.is_rotated() { "rotated " } else { "" };
        format!("{} ({rotated}{measure}{})", self.source, if precision == Precision::F64 { ", f64" } else { "" })
    }

    pub(super) fn wgsl(&self, signature: &Signature) -> Result<String, String> {
        let variant = self.variant.into_iter().flat_map(|variant| variant.sources(self.source.has_long_loops()));
        let mut own = Declarations::of([self.source.text()].into_iter().chain(variant))?;
        let mut generated = String::new();
        let typed =
            signature.bindings.iter().enumerate().filter_map(|(place, binding)| Some((place, binding, binding.value?)));
        for ((place, binding, value), &stored) in typed.zip(&self.stored) {
            let wanted = self.comparison().filter(|_| binding.is_number).map_or(value, |it| it.precision.dtype());
            if stored != value || wanted != value {
                own.remove(&binding.declared.name)?;
                own.remove(&binding.accessor(value))?;
                write_casting_accessor(&mut generated, place, binding, wanted, stored);
            }
        }
        own.add(&generated)?;
        own.link(library(FloatFeatures::NONE)?)
    }
}

/// Declares a binding of `stored` elements, and an accessor through which the kernel sees them as `value`s.
fn write_casting_accessor(text: &mut String, place: usize, original: &StorageBinding, value: DType, stored: DType) {
    let is_writable = original.declared.is_written();
    let unit = if is_writable { Unit::for_stores_of(stored) } else { Unit::WORD };
    let binding = Binding { name: original.declared.name.clone(), place, unit, is_writable };
    binding.declare(text);
    let accessor = original.accessor(value);
    let (value_type, bits) = if original.is_number { ("Number", "value.bits") } else { (wgsl_type(value), "value") };
    if is_writable {
        let (store, converted) = (format!("store_{}", binding.name), apply(&cast(value, stored), bits));
        binding.declare_store(text, &store, stored);
        emit!(text, "fn {accessor}(at: u32, value: {value_type}) {{ {store}(at, {converted}); }}");
    } else {
        let loaded = apply(&cast(stored, value), &binding.load(stored, "at"));
        let loaded = if original.is_number { format!("Number({loaded})") } else { loaded };
        emit!(text, "fn {accessor}(at: u32) -> {value_type} {{ return {loaded}; }}");
    }
}
