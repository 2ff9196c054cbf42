//! The public face. It checks arguments, makes a launcher, and hands both to a driver in `kernels`.

#[cfg(feature = "ndarray")]
mod arrays;
mod axes;
pub mod boxes;
pub mod channels;
mod check;
mod expr;
mod gpu;
pub mod interop;
mod launcher;
pub mod masks;
mod recording;
mod tensor;

pub use axes::Axes;
pub use expr::{Expr, Sorted};
pub use gpu::{Gpu, GpuBuilder};
pub use recording::Recording;
pub use tensor::Tensor;
