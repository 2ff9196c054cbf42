//! Flattens expressions into a graph, in which each node stands once and tensors are numbers; and runs that.
//!
//! Every small operation pays for this. So it pushes to its short lists, as collecting takes far more instructions.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::node::{Action, Node, Operation};
use crate::exec;
use crate::graph::{self, Buffer, Graph, Id, Kind, Purpose};
use crate::launch::{Explanation, View};
use crate::plan::{BufferView, Strided, Target};
use crate::runtime::Runtime;
use crate::schedule::schedule;
use crate::types::{DType, Error, Layout, Op, Result};

/// A graph, and the tensors that its buffers stand for.
pub(crate) struct Evaluation {
    pub graph: Graph,
    runtime: Option<Arc<Runtime>>,
    /// For each buffer, unless it is new.
    tensors: SmallVec<[Option<Given>; 4]>,
}

struct Given {
    view: View,
    /// How many handles the expressions have to it; `None` if they see its storage in another way too, or write to it.
    mentions: Option<usize>,
}

/// Whether the expressions that a graph was made from still exist. They have a handle to a tensor for each mention.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expressions {
    /// As in a real evaluation, which consumes them.
    Dropped,
    /// As in compiling or explaining, which only borrow them, and must foresee what evaluating would do.
    Alive,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Storage(usize),
    Input(usize, DType, &'a Layout),
    Operation(usize),
    Instruction(Op, DType, SmallVec<[Id; 3]>),
    View(&'a Layout, Id),
}

/// Adds nodes to an evaluation.
pub(crate) struct Flattener<'a> {
    evaluation: &'a mut Evaluation,
    /// The id of each node, and the number of each storage's buffer.
    known: FxHashMap<Identity<'a>, usize>,
}

impl Evaluation {
    pub fn new(call: &'static str) -> Self {
        Self { graph: Graph::new(call), runtime: None, tensors: SmallVec::new() }
    }

    pub fn flattener(&mut self) -> Flattener<'_> {
        // Room for a few operations, as growing the table costs more than all their look-ups.
        Flattener { evaluation: self, known: FxHashMap::with_capacity_and_hasher(7, Default::default()) }
    }

    /// Lets results overwrite the inputs that nobody can ever read again, as in `(x + 1).eval()` with `x` moved. The
    /// graph must hold the last handle to such an input, and no other view, nor any buffer that the application has,
    /// may reach its storage.
    pub(super) fn donate_unshared_inputs(&mut self, expressions: Expressions) {
        for (buffer, tensor) in self.graph.buffers.iter_mut().zip(&self.tensors) {
            if let Some(Given { view, mentions: Some(mentions) }) = tensor
                && view.is_held_only_by(1 + if expressions == Expressions::Alive { *mentions } else { 0 })
                && view.is_whole_storage()
            {
                buffer.purpose = Purpose::Donated;
            }
        }
    }

    fn runtime(&self) -> Result<&Arc<Runtime>> {
        self.runtime.as_ref().ok_or(Error::NoTensor)
    }

    /// Queues the work, and gives a tensor's view for each of these views of results.
    pub(super) fn run(self, results: impl IntoIterator<Item = BufferView>) -> Result<SmallVec<[View; 2]>> {
        let target = self.runtime()?.target();
        self.run_for(&target, results)
    }

    pub fn run_for(
        self,
        target: &Target,
        results: impl IntoIterator<Item = BufferView>,
    ) -> Result<SmallVec<[View; 2]>> {
        let (runtime, mut storages) = (self.runtime.ok_or(Error::NoTensor)?, exec::Storages::new());
        self.tensors.iter().for_each(|given| storages.push(given.as_ref().map(|it| Arc::clone(it.view.storage()))));
        exec::run(&runtime, target, self.graph, &mut storages)?;
        let mut views = SmallVec::new();
        for BufferView { buffer, dtype, layout, .. } in results {
            views.extend(storages[buffer].take().map(|storage| View::new(&runtime, storage, dtype, layout)));
        }
        Ok(views)
    }

    pub(super) fn explain(&self) -> Result<Explanation> {
        let target = &self.runtime()?.target();
        exec::explain(self.graph.call, schedule(&self.graph, target)?, target)
    }

    pub(super) fn compile(&self) -> Result<()> {
        let runtime = self.runtime()?;
        exec::compile(self.graph.call, schedule(&self.graph, &runtime.target())?, runtime)
    }
}

impl<'a> Flattener<'a> {
    /// Adds a new buffer, and gives all of it.
    pub fn new_buffer(&mut self, shape: &[usize], dtype: DType) -> BufferView {
        self.evaluation.tensors.push(None);
        self.evaluation.graph.add_result(shape, dtype)
    }

    /// Computes a node into a new buffer, and gives that.
    pub fn result(&mut self, node: &'a Node) -> Result<BufferView> {
        let value = self.node(node)?;
        let view = self.new_buffer(node.shape(), node.dtype());
        self.evaluation.graph.add_output(value, view.clone());
        Ok(view)
    }

    /// Computes a node into part of a new buffer.
    pub(super) fn part_of_result(&mut self, node: &'a Node, view: BufferView) -> Result<()> {
        self.node(node).map(|value| self.evaluation.graph.add_output(value, view))
    }

    /// Computes a node into a tensor.
    pub(super) fn output(&mut self, node: &'a Node, output: &View) -> Result<()> {
        let (value, view) = (self.node(node)?, self.view(output)?);
        self.evaluation.tensors[view.buffer].iter_mut().for_each(|given| given.mentions = None);
        self.evaluation.graph.add_output(value, view);
        Ok(())
    }

    fn node(&mut self, node: &'a Node) -> Result<Id> {
        let mut pending: SmallVec<[(&Operation, bool); 8]> = SmallVec::new();
        pending.extend(node.operation().map(|operation| (operation, false)));
        while let Some((operation, operands_done)) = pending.pop() {
            if operands_done {
                self.add_operation(operation)?;
            } else if !self.known.contains_key(&identity(operation)) {
                // The deepest operand goes first, so that few values wait in memory if the graph is split.
                pending.push((operation, true));
                let first = pending.len();
                operation.operands.iter().rev().filter_map(Node::operation).for_each(|it| pending.push((it, false)));
                pending[first..].sort_by_key(|(operand, _)| operand.depth);
            }
        }
        self.operand(node)
    }

    fn add_operation(&mut self, operation: &'a Operation) -> Result<()> {
        let mut operands = SmallVec::new();
        for operand in &operation.operands {
            operands.push(self.operand(operand)?);
        }
        let &Operation { dtype, ref shape, serial, caller, .. } = operation;
        let (kind, twin) = match operation.action {
            Action::Instruction(op, dtype) => {
                (Kind::Instruction(op, dtype), Some(Identity::Instruction(op, dtype, operands.clone())))
            }
            Action::View(ref layout) => (Kind::View((**layout).clone()), Some(Identity::View(layout, operands[0]))),
            Action::Iota(axis, ref runtime) => {
                runtime.iter().try_for_each(|runtime| self.note_runtime(runtime))?;
                (Kind::Iota(Layout::contiguous(&[shape[axis]]).with_trailing_axes(shape.len() - axis - 1)), None)
            }
        };
        let graph = &mut self.evaluation.graph;
        let add = || graph.add(graph::Node { kind, operands, dtype, shape: shape.clone(), serial, caller });
        let id = match twin {
            Some(twin) => *self.known.entry(twin).or_insert_with(add),
            None => add(),
        };
        self.known.insert(identity(operation), id);
        Ok(())
    }

    fn operand(&mut self, node: &'a Node) -> Result<Id> {
        // Equal constants are not merged, nor are the operations on them: changing a scalar could then change the
        // kernel.
        let bits = match node {
            Node::Scalar(scalar) => scalar.bits(scalar.dtype())?,
            &Node::Constant { bits, .. } => bits,
            Node::Operation(operation) => return Ok(self.known[&identity(operation)]),
            Node::Tensor(tensor) => return self.input(tensor),
            Node::Variable(variable, _) => return self.input(variable.read_as(node.dtype())?),
        };
        Ok(self.evaluation.graph.add(graph::Node::new(Kind::Constant(bits), &[], node.dtype(), &[])))
    }

    fn input(&mut self, tensor: &'a View) -> Result<Id> {
        let (view, next) = (self.view(tensor)?, self.evaluation.graph.nodes.len());
        if let Some(Given { view: first, mentions }) = &mut self.evaluation.tensors[view.buffer] {
            let is_same = first.dtype() == tensor.dtype() && first.layout() == tensor.layout();
            *mentions = mentions.filter(|_| is_same).map(|mentions| mentions + 1);
        }
        let id = *self.known.entry(Identity::Input(view.buffer, tensor.dtype(), tensor.layout())).or_insert(next);
        if id == next {
            self.evaluation.graph.add(graph::Node::new(Kind::Input(view), &[], tensor.dtype(), tensor.shape()));
        }
        Ok(id)
    }

    fn view(&mut self, tensor: &View) -> Result<BufferView> {
        self.note_runtime(tensor.runtime())?;
        let Evaluation { graph, tensors, .. } = &mut *self.evaluation;
        let buffer = *self.known.entry(Identity::Storage(tensor.buffer_id())).or_insert(tensors.len());
        if buffer == tensors.len() {
            tensors.push(Some(Given { view: tensor.clone(), mentions: Some(0) }));
            graph.buffers.push(Buffer { purpose: Purpose::Given, bytes: tensor.storage().bytes });
        }
        Ok(BufferView { buffer, capacity: tensor.capacity(), dtype: tensor.dtype(), layout: tensor.layout().clone() })
    }

    fn note_runtime(&mut self, runtime: &Arc<Runtime>) -> Result<()> {
        let first = self.evaluation.runtime.get_or_insert_with(|| Arc::clone(runtime));
        if Arc::ptr_eq(first, runtime) { Ok(()) } else { Err(Error::DifferentGpus) }
    }
}

fn identity<'a>(operation: &Operation) -> Identity<'a> {
    Identity::Operation(std::ptr::from_ref(operation).addr())
}
