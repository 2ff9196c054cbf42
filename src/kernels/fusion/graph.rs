//! Flattens expressions into a list in which each value comes after its operands, and stands once.
//!
//! Every small operation pays for this, `stage` and `schedule`. So they push to their short lists, as collecting takes far
//! more instructions.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::term::{Node, Term};
use crate::launch::View;
use crate::types::{DType, Layout, Op, Picking, Result, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A place in [`Graph::vertices`].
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
    /// For a `take`, the place of its source, and how that lines up.
    pub fn picks_from(&self) -> Option<(usize, Picking)> {
        match (self.op, self.operands.first()) {
            (Op::Take(picking), Some(&Source::Vertex(source))) => Some((source, picking)),
            _ => None,
        }
    }

    pub fn values(&self) -> impl Iterator<Item = usize> + '_ {
        self.operands.iter().filter_map(|operand| if let Source::Vertex(index) = operand { Some(*index) } else { None })
    }
}

#[derive(Clone)]
pub(super) struct Vertex {
    /// How it is computed, unless it is an input.
    pub step: Option<Formula>,
    /// Where it is stored, while it is.
    pub view: Option<View>,
    /// For a result, the view to compute it into, if it is not to have a new one.
    pub target: Option<View>,
    pub shape: Shape,
    /// That of its node. Inputs and results have the highest.
    pub serial: u64,
    /// The last value that needs it; `usize::MAX` for a result.
    pub last_use: usize,
    /// For an input, how many handles the expressions have to it.
    pub mentions: usize,
    /// Whether the graph computes it, or has done so.
    pub is_computed: bool,
    /// Whether its storage may go to a result after its last use.
    pub is_spare: bool,
    /// For the source of a `take`, whether a target may overlap it.
    pub meets_target: bool,
}

impl Vertex {
    fn new(step: Option<Formula>, view: Option<View>, shape: Shape, serial: u64, last_use: usize) -> Self {
        let (is_computed, is_spare) = (step.is_some(), step.is_some());
        Self {
            step,
            view,
            target: None,
            shape,
            serial,
            last_use,
            mentions: 0,
            is_computed,
            is_spare,
            meets_target: false,
        }
    }

    /// An input that the expressions do not mention.
    pub fn stored(view: View) -> Self {
        let shape = Shape::from_slice(view.shape());
        Self::new(None, Some(view), shape, u64::MAX, 0)
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn dtype(&self) -> DType {
        let computed = self.step.as_ref().map(|step| step.op.result_type(step.dtype));
        computed.or(self.view.as_ref().map(View::dtype)).unwrap_or(DType::U64)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub(super) vertices: SmallVec<[Vertex; 4]>,
    pub(super) results: SmallVec<[usize; 2]>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Input(usize, DType, &'a Layout),
    Node(usize),
    Formula(Formula),
}

struct GraphBuilder<'a> {
    graph: &'a mut Graph,
    known: FxHashMap<Identity<'a>, usize>,
}

impl<'a> GraphBuilder<'a> {
    fn new(graph: &'a mut Graph) -> Self {
        // Room for a few operations, as growing the table costs more than all their look-ups.
        Self { graph, known: FxHashMap::with_capacity_and_hasher(7, Default::default()) }
    }

    /// Adds a result: a last step that casts `term` to its target's type, and broadcasts it to its shape.
    fn add_result(&mut self, term: &'a Term, target: Option<&View>) -> Result<()> {
        let (dtype, shape) = target.map_or((term.dtype(), term.shape()), |target| (target.dtype(), target.shape()));
        let mut pending: SmallVec<[(&Node, bool); 8]> = SmallVec::new();
        if let Some(node) = term.node() {
            pending.push((node, false));
        }
        while let Some((node, operands_done)) = pending.pop() {
            if operands_done {
                self.add_node(node)?;
            } else if !self.known.contains_key(&Self::identity(node)) {
                // The deepest operand goes first, so that few values wait in memory if the graph is split.
                pending.push((node, true));
                let first = pending.len();
                node.operands.iter().rev().filter_map(Term::node).for_each(|operand| pending.push((operand, false)));
                pending[first..].sort_by_key(|(operand, _)| operand.depth);
            }
        }
        let step = Formula { op: Op::Cast, dtype, operands: smallvec![self.operand(term)?] };
        let index = self.graph.push(Some(step), None, shape, u64::MAX);
        self.graph.vertices[index].last_use = usize::MAX;
        self.graph.vertices[index].target = target.cloned();
        self.graph.results.push(index);
        Ok(())
    }

    fn identity(node: &Node) -> Identity<'a> {
        Identity::Node(std::ptr::from_ref(node).addr())
    }

    fn add_node(&mut self, node: &'a Node) -> Result<()> {
        let mut step = Formula { op: node.op, dtype: node.dtype, operands: SmallVec::new() };
        for term in &node.operands {
            step.operands.push(self.operand(term)?);
        }
        // Steps are not merged for having equal constants: then changing a scalar could change the kernel.
        let mut index = self.graph.vertices.len();
        if step.values().count() == step.operands.len() {
            index = *self.known.entry(Identity::Formula(step.clone())).or_insert(index);
        }
        if index == self.graph.vertices.len() {
            self.graph.push(Some(step), None, &node.shape, node.serial);
        }
        self.known.insert(Self::identity(node), index);
        Ok(())
    }

    fn operand(&mut self, term: &'a Term) -> Result<Source> {
        Ok(match term {
            Term::Scalar(scalar) => Source::Constant(scalar.bits(scalar.dtype())?, scalar.dtype()),
            &Term::Constant { bits, dtype } => Source::Constant(bits, dtype),
            Term::Node(node) => Source::Vertex(self.known[&Self::identity(node)]),
            Term::View(view) => {
                let identity = Identity::Input(Arc::as_ptr(view.storage()).addr(), view.dtype(), view.layout());
                let index = *self.known.entry(identity).or_insert(self.graph.vertices.len());
                if index == self.graph.vertices.len() {
                    self.graph.push(None, Some(view.clone()), view.shape(), u64::MAX);
                }
                self.graph.vertices[index].mentions += 1;
                Source::Vertex(index)
            }
        })
    }
}

impl Graph {
    pub(super) fn push(&mut self, step: Option<Formula>, view: Option<View>, shape: &[usize], serial: u64) -> usize {
        let vertices = &mut self.vertices;
        let index = vertices.len();
        step.iter().flat_map(Formula::values).for_each(|operand| vertices[operand].last_use = index);
        vertices.push(Vertex::new(step, view, Shape::from_slice(shape), serial, index));
        index
    }

    /// Adds results. There is a target for each or for none, and no two targets overlap. A graph is large, and is built
    /// in place because moving it shows in the time of a small operation.
    pub fn add_results(&mut self, results: &[Term], targets: &[View]) -> Result<()> {
        let mut builder = GraphBuilder::new(self);
        results.iter().enumerate().try_for_each(|(number, term)| builder.add_result(term, targets.get(number)))?;
        if !targets.is_empty() && self.takes() > 0 {
            self.overwritten().into_values().flatten().for_each(|input| self.vertices[input].meets_target = true);
        }
        Ok(())
    }

    /// How many of its steps are a `take`.
    pub(super) fn takes(&self) -> usize {
        self.vertices.iter().filter(|vertex| vertex.step.as_ref().and_then(Formula::picks_from).is_some()).count()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &View> {
        self.vertices.iter().filter_map(|value| value.view.as_ref())
    }
}
