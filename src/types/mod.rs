//! The vocabulary of every other layer: types, operations, layouts, limits and errors. It needs no device.

mod boxes;
mod describe;
mod dtype;
mod element;
mod error;
mod features;
mod indexing;
pub(crate) mod layout;
mod limits;
mod named;
mod op;
mod operations;
mod reduction;
mod scalar;
pub(crate) mod tuning;

pub use boxes::{BoxFormat, Measure, NmsMethod};
pub(crate) use boxes::{Comparison, Precision};
pub(crate) use describe::describe;
pub use dtype::{DType, Kind};
pub use element::Element;
pub(crate) use error::Caller;
pub use error::{Error, ErrorKind, Result};
pub use features::{FloatFeatures, ShaderFeature};
pub use indexing::{Combine, Filter, Outside};
pub(crate) use layout::{Layout, Picking, Shape, Split};
pub use layout::{MAX_RANK, broadcast_shapes};
pub use limits::Limits;
pub(crate) use named::named_enum;
pub use op::{BinaryOp, UnaryOp};
pub(crate) use op::{Op, Rule, Sign};
pub(crate) use operations::operations;
pub(crate) use reduction::{AxisSet, Reduction, ScanOp, ScanResults, Scanning, Sorting};
pub use reduction::{Order, ReduceOp};
pub use scalar::Scalar;
