//! The buffers that a kernel declares, as naga reads them. Hand-written kernels and the caller's are read alike.

use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, Module, Scalar, ScalarKind, StorageAccess, Type, TypeInner,
};

use crate::types::DType;

/// A dispatch's uniforms lie in one buffer, in the order of their slots. Each starts on a multiple of this many bytes,
/// which suits every device.
pub(crate) const UNIFORM_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Uniform { bytes: u64 },
    Read,
    ReadWrite,
}

/// What a pipeline's layout must know of a binding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub group: u32,
    pub number: u32,
    pub access: Access,
}

#[derive(Debug)]
pub(crate) struct Declared {
    pub name: String,
    pub slot: Slot,
    /// The size of the type, with one element for an array of unknown length.
    least_bytes: u64,
    /// Where an array of unknown length starts, if the type ends in one, and its stride.
    open_array: Option<(u64, u64)>,
    /// The scalar that an element is made of, and the element's size. A struct has neither.
    pub element: Option<(Scalar, u64)>,
    /// Whether the type lies in memory as GLSL would lay it out. naga gives GL no offsets.
    pub suits_glsl: bool,
}

impl Declared {
    /// The bindings of these variables, in the order of their slots. Fails for one that is not a buffer.
    pub(super) fn all<'a>(
        module: &Module,
        variables: impl Iterator<Item = &'a GlobalVariable>,
    ) -> Result<Vec<Self>, String> {
        let external = variables.filter(|it| !matches!(it.space, AddressSpace::Private | AddressSpace::WorkGroup));
        let mut all = external.map(|variable| Self::read(module, variable)).collect::<Result<Vec<_>, _>>()?;
        all.sort_by_key(|declared| (declared.slot.group, declared.slot.number));
        Ok(all)
    }

    fn read(module: &Module, variable: &GlobalVariable) -> Result<Self, String> {
        let (name, inner) = (variable.name.clone().unwrap_or_default(), &module.types[variable.ty].inner);
        let least_bytes = inner.size(module.to_ctx()).into();
        let access = match variable.space {
            _ if matches!(inner, TypeInner::BindingArray { .. }) => None,
            AddressSpace::Uniform => Some(Access::Uniform { bytes: least_bytes }),
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => Some(Access::ReadWrite),
            AddressSpace::Storage { .. } => Some(Access::Read),
            _ => None,
        };
        let (Some(access), Some(at)) = (access, variable.binding) else {
            return Err(format!("`{name}` cannot be bound, as it is not a single storage or uniform buffer"));
        };
        let slot = Slot { group: at.group, number: at.binding, access };
        let (open_array, element) = (open_array(module, variable.ty), element(module, variable.ty));
        let suits_glsl = glsl_layout(module, variable.ty, variable.space == AddressSpace::Uniform).is_some();
        Ok(Self { name, slot, least_bytes, open_array, element, suits_glsl })
    }

    pub fn is_written(&self) -> bool {
        self.slot.access == Access::ReadWrite
    }

    /// Fails unless the kernel can make sense of elements of this type. A float binding takes only its own floats, and
    /// an integer one the bits of anything that is as wide, or that fills its vector. WGSL has no bytes, so narrower
    /// elements come packed in `u32`s.
    pub fn check_type(&self, dtype: DType) -> Result<(), String> {
        let Some((scalar, element_bytes)) = self.element else { return Ok(()) };
        let (width, size) = (u64::from(scalar.width), dtype.size() as u64);
        let (letter, fits) = match (scalar.kind, dtype) {
            (ScalarKind::Float, DType::F16 | DType::F32 | DType::F64) => ('f', size == width),
            (ScalarKind::Float, _) => ('f', dtype == DType::C64 && width == 4),
            (kind, _) => {
                let fits = if size < width { scalar == Scalar::U32 } else { element_bytes.is_multiple_of(size) };
                (if kind == ScalarKind::Uint { 'u' } else { 'i' }, fits)
            }
        };
        if fits {
            return Ok(());
        }
        let declared = format!("{letter}{}", 8 * width);
        Err(format!(
            "is declared with {declared}, in elements of {element_bytes} bytes, but was given {dtype}, whose size is \
             {size}; `cast` converts values, and `view_as` keeps the bits"
        ))
    }

    /// The size of the binding for so many elements of a type that suits it. wgpu binds whole words, and no fewer than
    /// one element of an array.
    pub fn bound_bytes(&self, dtype: DType, len: usize) -> Result<u64, String> {
        let bytes = (len * dtype.size()) as u64;
        let is_packed = self.element.is_some_and(|(scalar, _)| dtype.size() < scalar.width.into());
        let filled = if is_packed && self.open_array.is_some() { bytes.next_multiple_of(4) } else { bytes };
        match self.open_array {
            Some((0, stride)) if len == 0 => Ok(stride.next_multiple_of(4)),
            _ if filled < self.least_bytes => Err(format!("needs {} bytes, but was given {bytes}", self.least_bytes)),
            Some((start, stride)) if !(filled - start).is_multiple_of(stride) => {
                Err(format!("has elements of {stride} bytes, and the tensor's {bytes} bytes end within one"))
            }
            _ => Ok(bytes.next_multiple_of(4)),
        }
    }
}

fn open_array(module: &Module, ty: Handle<Type>) -> Option<(u64, u64)> {
    match module.types[ty].inner {
        TypeInner::Array { size: ArraySize::Dynamic, stride, .. } => Some((0, stride.into())),
        TypeInner::Struct { ref members, .. } => {
            let last = members.last()?;
            open_array(module, last.ty).map(|(_, stride)| (last.offset.into(), stride))
        }
        _ => None,
    }
}

fn element(module: &Module, ty: Handle<Type>) -> Option<(Scalar, u64)> {
    let inner = &module.types[ty].inner;
    match *inner {
        TypeInner::Array { base, stride, .. } => element(module, base).map(|(scalar, _)| (scalar, stride.into())),
        TypeInner::Atomic(scalar) => Some((scalar, scalar.width.into())),
        _ => Some((inner.scalar()?, inner.size(module.to_ctx()).into())),
    }
}

/// A type's alignment and size by GLSL's rules, or `None` if they would move any part of it. Those are `std430`, or for
/// a uniform `std140`, which aligns arrays, structs and the columns of matrices to 16 bytes.
fn glsl_layout(module: &Module, ty: Handle<Type>, is_uniform: bool) -> Option<(u32, u32)> {
    let (inner, least) = (&module.types[ty].inner, if is_uniform { 16 } else { 1 });
    let size = inner.size(module.to_ctx());
    match *inner {
        TypeInner::Array { base, stride, .. } => {
            let (alignment, each) = glsl_layout(module, base, is_uniform)?;
            (stride == each.next_multiple_of(alignment.max(least))).then_some((alignment.max(least), size))
        }
        TypeInner::Matrix { columns, .. } => Some((size / columns as u32, size)).filter(|&(column, _)| column >= least),
        TypeInner::Struct { ref members, .. } => {
            let (mut alignment, mut end) = (least, 0u32);
            for member in members {
                let (own, size) = glsl_layout(module, member.ty, is_uniform)?;
                (member.offset == end.next_multiple_of(own)).then_some(())?;
                (alignment, end) = (alignment.max(own), member.offset + size);
            }
            Some((alignment, end.next_multiple_of(alignment)))
        }
        _ => Some((size.next_power_of_two(), size)),
    }
}
