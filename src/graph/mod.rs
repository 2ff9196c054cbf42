//! What an evaluation is to compute, as plain data: a list of nodes, each after its operands.
//!
//! A node that has no elements is needed by no output that has any. So no kernel ever has to read or write nothing.

mod extract;
mod form;

use smallvec::SmallVec;

pub(crate) use self::extract::{Body, Fused, Fusion, Obstacle, Progress};
use crate::plan::{BufferView, Strided};
use crate::shader::Accumulator;
use crate::types::{Caller, DType, Layout, Op, Reduction, Scalar, Shape};

/// A node's number in its graph.
pub(crate) type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Input(BufferView),
    /// Every element has these bits.
    Constant(u64),
    /// Each element is the low bits of its offset in this layout.
    Iota(Layout),
    /// The operand's elements, of which the layout's offsets count in row-major order.
    View(Layout),
    /// An operation, with the type that its operands are cast to. They broadcast to the node's shape.
    Instruction(Op, DType),
    /// Writes the operand to a view, cast to its type and broadcast to its shape. No two such views overlap.
    Output(BufferView),
}

pub(crate) struct Node {
    pub kind: Kind,
    pub operands: SmallVec<[Id; 3]>,
    pub dtype: DType,
    pub shape: Shape,
    /// Higher for a node whose operation was built later. An output has that of its operand, and an input the highest.
    pub serial: u64,
    pub caller: Caller,
}

/// What a buffer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    /// A tensor's storage.
    Given,
    /// A tensor's storage that nothing can read after the evaluation, so that it may be overwritten.
    Donated,
    /// New storage for the caller.
    Result,
    Temporary,
    /// A small temporary that only saves time. It is outside the memory budget, so that an expression whose own tensors
    /// fit is never refused for it.
    Hoisted,
    /// A temporary that is bound whole, although it is larger than a binding. Only bindings of under 2 KiB need one,
    /// for a single partial result.
    Unpaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Buffer {
    pub purpose: Purpose,
    pub bytes: u64,
}

pub(crate) struct Graph {
    /// The call that the user made, for errors.
    pub call: &'static str,
    pub nodes: Vec<Node>,
    pub buffers: SmallVec<[Buffer; 4]>,
    /// The nodes of the outputs that have elements.
    pub outputs: SmallVec<[Id; 4]>,
}

impl Buffer {
    /// Adds a new buffer to a list, and gives all of it.
    pub fn add(buffers: &mut SmallVec<[Self; 4]>, purpose: Purpose, shape: &[usize], dtype: DType) -> BufferView {
        let view = BufferView::dense(buffers.len(), shape, dtype);
        buffers.push(Self { purpose, bytes: (view.len() * dtype.size()) as u64 });
        view
    }
}

impl Node {
    pub fn new(kind: Kind, operands: &[Id], dtype: DType, shape: &[usize]) -> Self {
        let (operands, shape) = (SmallVec::from_slice(operands), Shape::from_slice(shape));
        Self { kind, operands, dtype, shape, serial: u64::MAX, caller: None }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> u64 {
        (self.len() * self.dtype.size()) as u64
    }

    pub fn reduction(&self) -> Option<Reduction> {
        if let Kind::Instruction(Op::Reduce(reduction), _) = self.kind { Some(reduction) } else { None }
    }

    /// The view that an input reads.
    pub fn input(&self) -> Option<&BufferView> {
        if let Kind::Input(view) = &self.kind { Some(view) } else { None }
    }

    /// The view that an output writes.
    pub fn target(&self) -> Option<&BufferView> {
        if let Kind::Output(view) = &self.kind { Some(view) } else { None }
    }
}

impl Graph {
    pub fn new(call: &'static str) -> Self {
        Self { call, nodes: Vec::with_capacity(4), buffers: SmallVec::new(), outputs: SmallVec::new() }
    }

    pub fn add(&mut self, mut node: Node) -> Id {
        let is_empty = |operand: usize| self.nodes[node.operands[operand]].len() == 0;
        let constant = match node.kind {
            Kind::Instruction(Op::Reduce(Reduction { op, .. }), dtype) if is_empty(0) => {
                Some(Kind::Constant(Accumulator { op, dtype }.result_of_nothing()))
            }
            // Of all scans, only a product has a result for no terms.
            Kind::Instruction(Op::Scan(_), _) if is_empty(0) => {
                Scalar::Int(1).bits(node.dtype).ok().map(Kind::Constant)
            }
            // Every index lies outside an empty axis, and gives the fill.
            Kind::Instruction(Op::Take(_), _) if is_empty(0) => Some(self.nodes[node.operands[2]].kind.clone()),
            _ => None,
        };
        if let Some(kind) = constant {
            (node.kind, node.operands) = (kind, SmallVec::new());
        }
        if node.target().is_some_and(|view| view.len() > 0) {
            self.outputs.push(self.nodes.len());
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn add_output(&mut self, value: Id, view: BufferView) {
        let (dtype, shape) = (view.dtype, view.layout.shape.clone());
        self.add(Node { serial: self[value].serial, ..Node::new(Kind::Output(view), &[value], dtype, &shape) });
    }

    /// Adds a buffer for a result, and gives all of it.
    pub fn add_result(&mut self, shape: &[usize], dtype: DType) -> BufferView {
        Buffer::add(&mut self.buffers, Purpose::Result, shape, dtype)
    }

    /// For each node, how often the outputs and the nodes that they need mention it. An output mentions itself.
    pub fn uses(&self) -> SmallVec<[u32; 16]> {
        let mut uses = SmallVec::from_elem(0, self.nodes.len());
        self.outputs.iter().for_each(|&output| uses[output] = 1);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if uses[id] > 0 {
                node.operands.iter().for_each(|&operand| uses[operand] += 1);
            }
        }
        uses
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}
