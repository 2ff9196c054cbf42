//! Flattens expressions into a list in which each value comes after its operands, and stands once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::term::{Node, Term};
use crate::api::Tensor;
use crate::types::{DType, Layout, Op, Result, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A place in [`Graph::values`].
    Vertex(usize),
    Constant(u64, DType),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Formula {
    pub op: Op,
    pub dtype: DType,
    pub operands: SmallVec<[Source; 3]>,
}

impl Formula {
    pub fn values(&self) -> impl Iterator<Item = usize> + '_ {
        self.operands.iter().filter_map(|operand| if let Source::Vertex(index) = operand { Some(*index) } else { None })
    }
}

pub(super) struct Vertex {
    /// How it is computed, unless it is an input.
    pub step: Option<Formula>,
    /// Where it is stored, while it is.
    pub tensor: Option<Tensor>,
    pub shape: Shape,
    /// The last value that needs it; `usize::MAX` for a result.
    pub last_use: usize,
    /// For an input, how many handles the expressions have to it.
    pub mentions: usize,
    /// Whether its storage may go to a result after its last use.
    pub is_spare: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    pub values: SmallVec<[Vertex; 4]>,
    pub results: SmallVec<[usize; 2]>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Input(usize, DType, &'a Layout),
    Node(usize),
    Formula(Formula),
}

pub(super) struct GraphBuilder<'a> {
    pub graph: Graph,
    known: FxHashMap<Identity<'a>, usize>,
}

impl<'a> GraphBuilder<'a> {
    pub fn new() -> Self {
        // Room for a few operations, as growing the table costs more than all their look-ups.
        Self { graph: Graph::default(), known: FxHashMap::with_capacity_and_hasher(7, Default::default()) }
    }

    /// Adds a result: a last step that casts `term` to this type and broadcasts it to this shape.
    pub fn add_result(&mut self, term: &'a Term, dtype: DType, shape: &[usize]) -> Result<()> {
        let mut pending: SmallVec<[(&Node, bool); 8]> = term.node().map(|node| (node, false)).into_iter().collect();
        while let Some((node, operands_done)) = pending.pop() {
            if operands_done {
                self.add_node(node)?;
            } else if !self.known.contains_key(&Self::identity(node)) {
                // The deepest operand goes first, so that few values wait in memory if the graph is split.
                let mut operands: SmallVec<[_; 3]> = node.operands.iter().rev().filter_map(Term::node).collect();
                operands.sort_by_key(|operand| operand.depth);
                pending.push((node, true));
                pending.extend(operands.into_iter().map(|operand| (operand, false)));
            }
        }
        let step = Formula { op: Op::Cast, dtype, operands: smallvec![self.operand(term)?] };
        let index = self.push(Some(step), None, shape);
        self.graph.values[index].last_use = usize::MAX;
        self.graph.results.push(index);
        Ok(())
    }

    fn identity(node: &Node) -> Identity<'a> {
        Identity::Node(std::ptr::from_ref(node).addr())
    }

    fn add_node(&mut self, node: &'a Node) -> Result<()> {
        let operands = node.operands.iter().map(|term| self.operand(term)).collect::<Result<_>>()?;
        let step = Formula { op: node.op, dtype: node.dtype, operands };
        // Steps are not merged for having equal constants: then changing a scalar could change the kernel.
        let twin = (step.values().count() == step.operands.len()).then(|| Identity::Formula(step.clone()));
        let index = match twin.as_ref().and_then(|twin| self.known.get(twin)) {
            Some(&index) => index,
            None => self.push(Some(step), None, &node.shape),
        };
        self.known.extend(twin.into_iter().chain([Self::identity(node)]).map(|identity| (identity, index)));
        Ok(())
    }

    fn operand(&mut self, term: &'a Term) -> Result<Source> {
        Ok(match term {
            Term::Scalar(scalar) => Source::Constant(scalar.bits(scalar.dtype())?, scalar.dtype()),
            &Term::Constant { bits, dtype } => Source::Constant(bits, dtype),
            Term::Node(node) => Source::Vertex(self.known[&Self::identity(node)]),
            Term::Tensor(tensor) => {
                let identity = Identity::Input(Arc::as_ptr(tensor.storage()).addr(), tensor.dtype(), tensor.layout());
                let index = *self.known.entry(identity).or_insert(self.graph.values.len());
                if index == self.graph.values.len() {
                    self.push(None, Some(tensor.clone()), tensor.shape());
                }
                self.graph.values[index].mentions += 1;
                Source::Vertex(index)
            }
        })
    }

    fn push(&mut self, step: Option<Formula>, tensor: Option<Tensor>, shape: &[usize]) -> usize {
        let values = &mut self.graph.values;
        let index = values.len();
        step.iter().flat_map(Formula::values).for_each(|operand| values[operand].last_use = index);
        let is_spare = step.is_some();
        values.push(Vertex { step, tensor, shape: Shape::from_slice(shape), last_use: index, mentions: 0, is_spare });
        index
    }
}

impl Graph {
    pub fn inputs(&self) -> impl Iterator<Item = &Tensor> {
        self.values.iter().filter_map(|value| value.tensor.as_ref())
    }

    /// Finds the inputs that only this graph holds, and its expressions if they are still alive.
    pub fn find_spare_inputs(&mut self, expressions_alive: bool) {
        for value in &mut self.values {
            if let Some(tensor) = &value.tensor {
                let handles = 1 + if expressions_alive { value.mentions } else { 0 };
                value.is_spare = tensor.is_held_only_by(handles) && tensor.is_whole_storage();
            }
        }
    }
}
