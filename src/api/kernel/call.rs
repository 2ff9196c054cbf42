//! One call of a kernel of the caller's, checked against what the shader declares.

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::Arc;

use bytemuck::NoUninit;
use smallvec::SmallVec;

use super::Kernel;
use crate::api::Tensor;
use crate::kernels::custom::{self, Argument};
use crate::launch::Mode;
use crate::plan::Strided;
use crate::runtime::Job;
use crate::shader::{Access, Declared, UNIFORM_ALIGNMENT, Words};
use crate::types::tuning::{BATCH_WORK, WORK_PER_BYTE};
use crate::types::{Error, ErrorKind, Result};

/// The arguments of one call of a [`Kernel`].
///
/// Giving an argument cannot fail. The call remembers the first mistake, and [`dispatch`](Self::dispatch) returns it. A
/// binding that the entry point never uses may be given or left out.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let wgsl = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
///             @compute @workgroup_size(10) fn main() { atomicAdd(&count, 1); }";
/// let (kernel, count) = (gpu.kernel(wgsl)?, gpu.full([], 0u32)?);
/// let error = kernel.call().tensor("total", &count).dispatch([1, 1, 1]).unwrap_err();
/// assert_eq!(error.to_string(), "main(count): `total` is not one of the kernel's bindings");
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a call does nothing until it is dispatched"]
pub struct KernelCall<'a> {
    kernel: &'a Kernel,
    /// What has been given for each of the kernel's bindings.
    given: Result<SmallVec<[Option<Given>; 6]>>,
    instructions: u64,
}

#[derive(Clone)]
enum Given {
    Tensor { tensor: Tensor, bound_bytes: u64 },
    Uniform(SmallVec<[u8; 32]>),
}

/// Why a binding cannot take what it was given.
type Refusal = (ErrorKind, String);

impl<'a> KernelCall<'a> {
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        Self { kernel, given: Ok(SmallVec::from_elem(None, kernel.custom.bindings.len())), instructions: 0 }
    }

    /// Binds a contiguous tensor to the `var<storage>` of this name. The tensor counts as written if that is
    /// `read_write`. The kernel's element 0 is the view's first, and `arrayLength` counts up to the end of the word
    /// that holds its last. For an odd number of `f16`, that is one too many.
    ///
    /// | The binding is made of | The tensor holds |
    /// |---|---|
    /// | floats | those floats; `c64` counts as two `f32` |
    /// | integers | any type of their size, or that fills a vector of them, as `i64` does a `vec2u` |
    /// | `u32` | also any narrower type, packed with the first element in the low bits |
    /// | structs | any type |
    ///
    /// # Cost
    /// A view is bound where it lies if it starts on a multiple of 256 bytes (32 on most native devices) and has whole
    /// 4-byte words. Any other goes through a temporary from the pool, which costs a copy before the call, and another
    /// after it if the view is written. So does a view that lies across two of a huge storage's buffers, and a written
    /// one whose storage the call also reads. A last partial word is filled up with zeros, which takes one more small
    /// dispatch; an empty view looks like one element of zeros. What the kernel writes there is dropped, so the bytes
    /// beside a view are safe.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let invert = gpu.kernel(
    ///     "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
    ///      @compute @workgroup_size(1) fn main() { words[0] = ~words[0]; }",
    /// )?;
    /// let bytes = gpu.tensor(&[1u8, 2, 3, 4, 5], [5])?;
    /// invert.call().tensor("words", &bytes.slice(0, 1..3)?).dispatch([1, 1, 1])?;
    /// assert_eq!(bytes.to_vec::<u8>()?, [1, 253, 252, 4, 5]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn tensor(self, name: &str, tensor: &Tensor) -> Self {
        let gpu = &self.kernel.gpu;
        self.give(name, |declared| {
            if let Access::Uniform { .. } = declared.slot.access {
                return Err((ErrorKind::Argument, "is a uniform, so give it with `uniform`".into()));
            }
            if !Arc::ptr_eq(tensor.runtime(), &gpu.runtime) {
                return Err((ErrorKind::Argument, "was given a tensor of another `Gpu` than the kernel's".into()));
            }
            declared.check_type(tensor.dtype()).map_err(|reason| (ErrorKind::DType, reason))?;
            if !tensor.is_contiguous() {
                let (shape, strides) = (tensor.shape(), tensor.strides());
                let layout = format!("has shape {shape:?} and strides {strides:?}");
                return Err((ErrorKind::View, format!("must be contiguous, but {layout}; see `Tensor::contiguous`")));
            }
            let bound_bytes =
                declared.bound_bytes(tensor.dtype(), tensor.len()).map_err(|reason| (ErrorKind::Shape, reason))?;
            let limit = gpu.limits().binding_bytes;
            if bound_bytes > limit {
                return Err((ErrorKind::Size, format!("has {bound_bytes} bytes, past a binding's limit of {limit}")));
            }
            Ok(Given::Tensor { tensor: tensor.clone(), bound_bytes })
        })
    }

    /// Sets the `var<uniform>` of this name to a value of the same size, padding included. That may be a number, an
    /// array, or a struct that derives [`bytemuck::NoUninit`]. A recording keeps the value; use a tensor for one that
    /// changes between runs.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let area = gpu.kernel(
    ///     "struct Size { width: u32, height: u32 }
    ///      @group(0) @binding(0) var<uniform> size: Size;
    ///      @group(0) @binding(1) var<storage, read_write> area: u32;
    ///      @compute @workgroup_size(1) fn main() { area = size.width * size.height; }",
    /// )?;
    /// let result = gpu.full([], 0u32)?;
    /// area.call().uniform("size", &[6u32, 7]).tensor("area", &result).dispatch([1, 1, 1])?;
    /// assert_eq!(result.item::<u32>()?, 42);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn uniform<T: NoUninit>(self, name: &str, value: &T) -> Self {
        let (given, size) = (type_name::<T>(), size_of::<T>() as u64);
        self.give(name, |declared| match declared.slot.access {
            Access::Uniform { bytes } if bytes != size => {
                Err((ErrorKind::Argument, format!("is a uniform of {bytes} bytes, but was given {given}, of {size}")))
            }
            Access::Uniform { .. } if is_of_another_kind::<T>(declared) => {
                Err((ErrorKind::DType, format!("is declared with another kind of number than {given}")))
            }
            Access::Uniform { .. } => Ok(Given::Uniform(bytemuck::bytes_of(value).into())),
            _ => Err((ErrorKind::Argument, "is storage, so give it with `tensor`".into())),
        })
    }

    /// Tells roughly how many instructions all the call's threads run together, such as one for each multiply-add of a
    /// matrix product. It changes no result.
    ///
    /// The library ends a submission before it grows so long that Metal or Windows would abort it. It takes a call to
    /// last as long as moving its tensors does, so tell it of one that computes for much longer.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// # let product = gpu.kernel("@compute @workgroup_size(1) fn main() {}")?;
    /// product.call().instructions(4096 * 4096 * 4096).dispatch([64, 64, 1])?;
    /// assert_eq!(gpu.counters().submissions, 1);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    pub fn instructions(self, instructions: u64) -> Self {
        Self { instructions, ..self }
    }

    /// Queues the call, with so many workgroups along each axis. They may be of any integer type. If one is 0, nothing
    /// runs.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let wgsl = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
    ///             @compute @workgroup_size(10) fn main() { atomicAdd(&count, 1); }";
    /// let count = gpu.full([], 0u32)?;
    /// gpu.kernel(wgsl)?.call().tensor("count", &count).dispatch([2, 3, 1])?;
    /// assert_eq!(count.item::<u32>()?, 60);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// After any of the first six, nothing has changed. Each names its binding, as an [`Error::Binding`], or its axis.
    ///
    /// - [`ErrorKind::Argument`] if a name is unknown, given twice or missing; a uniform has another size; or a tensor
    ///   is of another `Gpu`.
    /// - [`ErrorKind::DType`] if a tensor's type does not [fit its binding](Self::tensor), or a uniform is given an
    ///   integer for a float or the reverse.
    /// - [`ErrorKind::Shape`] if a tensor is smaller than its binding's type, or ends within one of its elements.
    /// - [`ErrorKind::View`] if a tensor is not contiguous.
    /// - [`ErrorKind::Overlap`] if a written tensor shares an element with another. To work in place, use one binding.
    /// - [`ErrorKind::Size`] if a tensor is past [`Limits::binding_bytes`](crate::Limits::binding_bytes), or the grid
    ///   is past [`Limits::workgroups_per_axis`](crate::Limits::workgroups_per_axis).
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn dispatch<N: TryInto<u64>>(self, workgroups: [N; 3]) -> Result<()> {
        let (kernel, given) = (self.kernel, self.given?);
        let (mut uniforms, mut arguments, mut names) =
            (Words::new(), SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        for (declared, given) in kernel.custom.bindings.iter().zip(&given) {
            match given {
                None => return Err(kernel.error(&declared.name, (ErrorKind::Argument, "was not given".into()))),
                Some(Given::Uniform(bytes)) => {
                    let start = uniforms.len();
                    uniforms.resize(start + bytes.len().next_multiple_of(UNIFORM_ALIGNMENT as usize) / 4, 0);
                    bytemuck::cast_slice_mut(&mut uniforms[start..])[..bytes.len()].copy_from_slice(bytes);
                }
                &Some(Given::Tensor { ref tensor, bound_bytes }) => {
                    arguments.push(Argument { view: &tensor.0, is_written: declared.is_written(), bound_bytes });
                    names.push(declared.name.as_str());
                }
            }
        }
        kernel.check_overlaps(&names, &arguments)?;
        let groups = grid(workgroups, kernel.gpu.limits().workgroups_per_axis)?;
        kernel.pipeline.check()?;
        if groups.contains(&0) {
            return Ok(());
        }
        let moved: u64 = arguments.iter().map(|argument| argument.bound_bytes).sum();
        // More work than ends any batch makes no difference, and sums of it could overflow.
        let work = self.instructions.min(BATCH_WORK).max(moved * WORK_PER_BYTE);
        let (pipeline, bindings) = (Arc::clone(&kernel.pipeline), SmallVec::new());
        let job = Job { pipeline, uniforms, bindings, groups, grid_offset: None, work };
        custom::run(&mut kernel.gpu.launcher("dispatch", Mode::RUN), job, &arguments)
    }

    fn give(mut self, name: &str, accept: impl FnOnce(&Declared) -> Result<Given, Refusal>) -> Self {
        let (custom, Ok(given)) = (&self.kernel.custom, &mut self.given) else { return self };
        let outcome = match custom.bindings.iter().zip(given).find(|(declared, _)| declared.name == name) {
            Some((_, Some(_))) => Err((ErrorKind::Argument, "was given twice".into())),
            Some((declared, place)) => accept(declared).map(|accepted| *place = Some(accepted)),
            None if custom.unused.iter().any(|unused| unused == name) => Ok(()),
            None => Err((ErrorKind::Argument, "is not one of the kernel's bindings".into())),
        };
        if let Err(refusal) = outcome {
            self.given = Err(self.kernel.error(name, refusal));
        }
        self
    }
}

impl Kernel {
    fn error(&self, binding: &str, (kind, reason): Refusal) -> Error {
        Error::Binding { kernel: self.label().into(), binding: binding.into(), reason, kind }
    }

    /// The order of threads is undefined, so a write that another binding could see has no right result.
    fn check_overlaps(&self, names: &[&str], arguments: &[Argument<'_>]) -> Result<()> {
        for (place, written) in arguments.iter().enumerate().filter(|(_, argument)| argument.is_written) {
            let overlaps = |&other: &usize| other != place && arguments[other].view.overlaps(written.view);
            if let Some(other) = (0..arguments.len()).find(overlaps) {
                let reason = format!("is written, and overlaps `{}`", names[other]);
                return Err(self.error(names[place], (ErrorKind::Overlap, reason)));
            }
        }
        Ok(())
    }
}

/// Whether a number is an integer and its binding a float, or the reverse. `&2` for an `f32` is an easy slip.
fn is_of_another_kind<T: 'static>(declared: &Declared) -> bool {
    let is_float = declared.element.map(|(scalar, _)| scalar.kind == naga::ScalarKind::Float);
    let kinds = [(TypeId::of::<f32>(), true), (TypeId::of::<i32>(), false), (TypeId::of::<u32>(), false)];
    is_float.is_some_and(|is_float| kinds.contains(&(TypeId::of::<T>(), !is_float)))
}

fn grid<N: TryInto<u64>>(workgroups: [N; 3], limit: u32) -> Result<[u32; 3]> {
    const AXES: [&str; 3] = ["workgroups along x", "workgroups along y", "workgroups along z"];
    let mut grid = [0; 3];
    for ((count, along), checked) in workgroups.into_iter().zip(AXES).zip(&mut grid) {
        let count =
            count.try_into().map_err(|_| Error::argument("dispatch", format!("the {along} are not a count")))?;
        Error::check_limit("dispatch", along, count, limit.into())?;
        *checked = count as u32;
    }
    Ok(grid)
}

impl fmt::Debug for KernelCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelCall").field("kernel", self.kernel).finish_non_exhaustive()
    }
}
