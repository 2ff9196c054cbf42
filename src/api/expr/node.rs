//! The inside of an expression: nodes that share their operands.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::{SmallVec, smallvec};

use super::Variable;
use crate::launch::View;
use crate::plan::Strided;
use crate::runtime::Runtime;
use crate::types::{Caller, DType, Layout, Op, Result, Scalar, Shape, layout};

thread_local! {
    /// The user's call that is building nodes. A formula such as `softmax` makes many calls of its own within it.
    static CALLER: Cell<Caller> = const { Cell::new(None) };
}

#[derive(Clone)]
pub(crate) enum Node {
    Tensor(View),
    /// Has no type until it meets an operation.
    Scalar(Scalar),
    /// Like a scalar, it has no type until it meets an operation.
    Variable(Variable, Option<DType>),
    Constant {
        bits: u64,
        dtype: DType,
    },
    Operation(Arc<Operation>),
}

/// What an operation does. [`Kind`](crate::graph::Kind) has the meaning of each.
pub(crate) enum Action {
    Instruction(Op, DType),
    View(Box<Layout>),
    /// Counts along an axis. It names a device, unless it is part of an operation whose operands do.
    Iota(usize, Option<Arc<Runtime>>),
}

pub(crate) struct Operation {
    pub action: Action,
    pub operands: SmallVec<[Node; 2]>,
    pub dtype: DType,
    pub shape: Shape,
    /// The longest path to a leaf.
    pub depth: usize,
    /// Higher for an operation that was built later.
    pub serial: u64,
    pub caller: Caller,
}

/// Builds nodes for a call, which their errors then name, unless this is part of another call.
pub(super) fn on_behalf_of<T>(caller: Caller, build: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(Caller);
    impl Drop for Restore {
        fn drop(&mut self) {
            CALLER.set(self.0);
        }
    }
    let _outer = Restore(CALLER.replace(CALLER.get().or(caller)));
    build().map_err(|error| error.at(CALLER.get()))
}

impl Node {
    pub fn new(action: Action, operands: SmallVec<[Self; 2]>, dtype: DType, shape: Shape) -> Self {
        static BUILT: AtomicU64 = AtomicU64::new(0);
        let depth = 1 + operands.iter().filter_map(Self::operation).map(|operand| operand.depth).max().unwrap_or(0);
        let (serial, caller) = (BUILT.fetch_add(1, Ordering::Relaxed), CALLER.get());
        Self::Operation(Arc::new(Operation { action, operands, dtype, shape, depth, serial, caller }))
    }

    /// An operation on operands that are cast to `dtype`.
    pub fn instruction(op: Op, dtype: DType, operands: SmallVec<[Self; 2]>, shape: Shape) -> Self {
        Self::new(Action::Instruction(op, dtype), operands, op.result_type(dtype), shape)
    }

    pub fn iota(runtime: Option<Arc<Runtime>>, shape: &[usize], axis: usize, dtype: DType) -> Self {
        Self::new(Action::Iota(axis, runtime), SmallVec::new(), dtype, Shape::from_slice(shape))
    }

    /// The view that `change` makes of a row-major tensor with this node's elements.
    pub fn view(self, change: impl FnOnce(&Layout) -> Result<Layout>) -> Result<Self> {
        let (whole, dtype) = (Layout::contiguous(self.shape()), self.dtype());
        let layout = change(&whole)?;
        layout::check_size(&layout.shape, dtype)?;
        let of = |operand: Self, layout: Layout| {
            if layout.shape[..] == *operand.shape() && layout.offset == 0 && layout.is_contiguous() {
                return operand;
            }
            let shape = layout.shape.clone();
            Self::new(Action::View(Box::new(layout)), smallvec![operand], dtype, shape)
        };
        // A view of a view is one view, where strides can express it.
        let composed = match (&self, self.operation()) {
            (Self::Tensor(view), _) => layout.compose(view.layout()).ok().map(|it| Self::Tensor(view.with_layout(it))),
            (_, Some(Operation { action: Action::View(inner), operands, .. })) => {
                layout.compose(inner).ok().map(|composed| of(operands[0].clone(), composed))
            }
            _ => None,
        };
        composed.map_or_else(|| Ok(of(self.typed_as(dtype)?, layout)), Ok)
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Tensor(view) => view.dtype(),
            Self::Scalar(scalar) => scalar.dtype(),
            Self::Variable(variable, dtype) => dtype.unwrap_or(variable.own_type()),
            Self::Constant { dtype, .. } => *dtype,
            Self::Operation(operation) => operation.dtype,
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Tensor(view) => view.shape(),
            Self::Operation(operation) => &operation.shape,
            Self::Scalar(_) | Self::Variable(..) | Self::Constant { .. } => &[],
        }
    }

    pub fn operation(&self) -> Option<&Operation> {
        if let Self::Operation(operation) = self { Some(operation) } else { None }
    }

    pub fn is_untyped(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Variable(_, None))
    }

    /// Gives a scalar or a variable this type. Anything else has one already.
    pub fn typed_as(self, dtype: DType) -> Result<Self> {
        match self {
            Self::Scalar(scalar) => Ok(Self::Constant { bits: scalar.bits(dtype)?, dtype }),
            Self::Variable(variable, None) => Ok(Self::Variable(variable, Some(dtype))),
            typed => Ok(typed),
        }
    }
}

impl Drop for Operation {
    /// Unlinks the nodes in a loop, as recursion would overflow the stack on a long chain.
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.operands);
        while let Some(node) = orphans.pop() {
            if let Node::Operation(operation) = node
                && let Some(mut operation) = Arc::into_inner(operation)
            {
                orphans.append(&mut operation.operands);
            }
        }
    }
}
