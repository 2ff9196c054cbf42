//! The inside of an expression: a graph of shared nodes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use crate::launch::View;
use crate::types::{DType, Op, Result, Scalar, Shape};

#[derive(Clone)]
pub(crate) enum Term {
    View(View),
    /// Has no type until it meets an operation.
    Scalar(Scalar),
    Constant {
        bits: u64,
        dtype: DType,
    },
    Node(Arc<Node>),
}

pub(crate) struct Node {
    pub op: Op,
    /// The type that the operands are cast to.
    pub dtype: DType,
    /// None of them is a [`Term::Scalar`].
    pub operands: SmallVec<[Term; 2]>,
    pub shape: Shape,
    /// The longest path to a leaf.
    pub depth: usize,
    /// Higher for a node that was built later.
    pub serial: u64,
}

impl Term {
    pub fn step(op: Op, dtype: DType, operands: SmallVec<[Self; 2]>, shape: Shape) -> Self {
        static BUILT: AtomicU64 = AtomicU64::new(0);
        let depth = 1 + operands.iter().filter_map(Term::node).map(|node| node.depth).max().unwrap_or(0);
        Self::Node(Arc::new(Node { op, dtype, operands, shape, depth, serial: BUILT.fetch_add(1, Ordering::Relaxed) }))
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::View(view) => view.dtype(),
            Self::Scalar(scalar) => scalar.dtype(),
            Self::Constant { dtype, .. } => *dtype,
            Self::Node(node) => node.op.result_type(node.dtype),
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::View(view) => view.shape(),
            Self::Node(node) => &node.shape,
            Self::Scalar(_) | Self::Constant { .. } => &[],
        }
    }

    pub fn node(&self) -> Option<&Node> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    /// Makes a scalar a constant of this type. Anything else has a type already.
    pub fn typed_as(self, dtype: DType) -> Result<Self> {
        match self {
            Self::Scalar(scalar) => Ok(Self::Constant { bits: scalar.bits(dtype)?, dtype }),
            typed => Ok(typed),
        }
    }
}

impl Drop for Node {
    /// Unlinks the graph in a loop, as recursion would overflow the stack on a long chain.
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.operands);
        while let Some(term) = orphans.pop() {
            if let Term::Node(node) = term
                && let Some(mut node) = Arc::into_inner(node)
            {
                orphans.append(&mut node.operands);
            }
        }
    }
}
