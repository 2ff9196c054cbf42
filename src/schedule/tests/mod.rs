//! Schedules need no device, so these tests can try long graphs, and many of them.
//!
//! Each schedule is simulated on the CPU, with its buffers shared as they would be, and compared with the nodes one by
//! one. `STRIDEWISE_SCHEDULES` sets the number of graphs.

mod growth;
mod random;
mod simulator;
mod snapshots;

use super::{Schedule, schedule};
use crate::graph::{Buffer, Graph, Id, Kind, Node, Purpose};
use crate::plan::{BufferView, Target};
use crate::types::tuning::{DISPATCH_WORK, HELD_WORDS, UNROLL_BUDGET};
use crate::types::{
    BinaryOp, DType, FloatFeatures, Layout, Limits, Op, Order, Picking, ReduceOp, Reduction, Sorting, layout,
};

fn target(limits: Limits) -> Target {
    Target {
        limits,
        features: FloatFeatures::ALL,
        unroll_budget: UNROLL_BUDGET,
        held_words: HELD_WORDS,
        dispatch_work: DISPATCH_WORK,
        generic_len: 0,
    }
}

/// Builds a graph whose operations all have one type.
struct Builder {
    graph: Graph,
    dtype: DType,
}

impl Builder {
    fn new(dtype: DType) -> Self {
        Self { graph: Graph::new("test"), dtype }
    }

    fn shape(&self, id: Id) -> Vec<usize> {
        self.graph[id].shape.to_vec()
    }

    fn add(&mut self, kind: Kind, operands: &[Id], dtype: DType, shape: &[usize]) -> Id {
        let serial = self.graph.nodes.len() as u64;
        self.graph.add(Node { serial, ..Node::new(kind, operands, dtype, shape) })
    }

    fn tensor(&mut self, shape: &[usize]) -> BufferView {
        let bytes = (shape.iter().product::<usize>() * self.dtype.size()) as u64;
        self.graph.buffers.push(Buffer { purpose: Purpose::Given, bytes });
        BufferView::dense(self.graph.buffers.len() - 1, shape, self.dtype)
    }

    fn read(&mut self, view: BufferView) -> Id {
        let shape = view.layout.shape.clone();
        self.add(Kind::Input(view), &[], self.dtype, &shape)
    }

    fn input(&mut self, shape: &[usize]) -> Id {
        let view = self.tensor(shape);
        self.read(view)
    }

    fn op(&mut self, op: Op, operands: &[Id]) -> Id {
        let shapes = operands.iter().map(|&operand| self.graph[operand].shape.clone());
        let shape = shapes.reduce(|a, b| layout::broadcast("test", &a, &b).unwrap()).unwrap();
        self.add(Kind::Instruction(op, self.dtype), operands, self.dtype, &shape)
    }

    fn binary(&mut self, op: BinaryOp, left: Id, right: Id) -> Id {
        self.op(Op::Binary(op), &[left, right])
    }

    fn constant(&mut self, bits: u64) -> Id {
        self.add(Kind::Constant(bits), &[], self.dtype, &[])
    }

    fn with_scalar(&mut self, op: BinaryOp, left: Id, bits: u64) -> Id {
        let right = self.constant(bits);
        self.binary(op, left, right)
    }

    fn view(&mut self, id: Id, change: impl FnOnce(Layout) -> crate::types::Result<Layout>) -> Id {
        let layout = change(Layout::contiguous(&self.shape(id))).unwrap();
        let shape = layout.shape.clone();
        self.add(Kind::View(layout), &[id], self.graph[id].dtype, &shape)
    }

    /// Keeps the axes.
    fn reduce(&mut self, op: ReduceOp, id: Id, axes: &[usize]) -> Id {
        let reduction = Reduction { op, axes: axes.iter().copied().collect(), dropped: Default::default() };
        let shape = reduction.result_shape(&self.shape(id));
        self.add(Kind::Instruction(Op::Reduce(reduction), self.dtype), &[id], op.result_for(self.dtype), &shape)
    }

    /// The indices of the lowest elements.
    fn sort(&mut self, id: Id, axis: usize, count: usize) -> Id {
        let (mut shape, sorting) = (
            self.shape(id),
            Sorting { axis: axis as u8, order: Order::Ascending, count: count as u32, bits: 32, has_keys: false },
        );
        shape[axis] = count;
        self.add(Kind::Instruction(Op::Sort(sorting), self.dtype), &[id], DType::U32, &shape)
    }

    fn take_along(&mut self, source: Id, axis: usize, indices: Id) -> Id {
        let picking = Picking { axis: axis as u8, index_axes: 1, fills: true };
        let first = picking.first(&Layout::contiguous(&self.shape(source))).shape;
        let (shape, fill) = (layout::broadcast("test", &first, &self.shape(indices)).unwrap(), self.constant(7));
        self.add(Kind::Instruction(Op::Take(picking), self.dtype), &[source, indices, fill], self.dtype, &shape)
    }

    fn result(&mut self, id: Id) {
        let view = self.graph.add_result(&self.shape(id), self.graph[id].dtype);
        self.graph.add_output(id, view);
    }

    fn schedule(&self, limits: Limits) -> Schedule {
        schedule(&self.graph, &target(limits)).unwrap()
    }
}
