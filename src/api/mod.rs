//! The public face. It checks arguments, makes a launcher, and hands both to a driver in `kernels`.

#[cfg(feature = "ndarray")]
mod arrays;
mod axes;
pub mod boxes;
mod builder;
pub mod channels;
mod check;
pub(crate) mod expr;
mod gpu;
pub mod interop;
mod kernel;
mod launcher;
pub mod masks;
mod recording;
mod tensor;

pub use axes::Axes;
pub use builder::GpuBuilder;
pub use expr::{Expr, Sorted, Variable};
pub use gpu::Gpu;
pub use kernel::{Kernel, KernelCall};
pub use recording::Recording;
pub use tensor::Tensor;
