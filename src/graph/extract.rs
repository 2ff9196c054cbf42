//! Turns some nodes, and what they need as far back as stored ones, into the program of one kernel.
//!
//! A kernel goes through the indices of one shape. Each node that it computes has a *map* from those indices to its own
//! elements, counted in row-major order. A view changes the map on the way down, so it costs no instruction: by the
//! time that the map reaches a stored node, it has become that input's layout. A node that is reached with two maps is
//! computed twice.
//!
//! A map is a layout, so it cannot follow a reshape that joins axes which lie apart below it. The kernel's own axis is
//! then split in two, and extraction starts again.
//!
//! A `take` gives the map one more axis, whose index the kernel computes. That axis follows views as the others do, so
//! a `take` costs only an offset in the loads of the stored nodes below it.

use smallvec::{SmallVec, smallvec};

use super::{Graph, Id, Kind};
use crate::plan::{BufferView, Strided};
use crate::shader::{MOST_OPERANDS, MOST_SCALARS, Program, Step, Uniform, Value};
use crate::types::tuning::KERNEL_STEPS;
use crate::types::{AxisSet, DType, Layout, MAX_RANK, Op, Picking, Reduction, Shape, Split};

/// How far the scheduling of a graph has come.
pub(crate) trait Progress {
    /// Where a node lies in memory, if it does.
    fn stored(&self, id: Id) -> Option<&BufferView>;
    /// Whether more than one node needs it, or an earlier kernel has computed it too.
    fn is_shared(&self, id: Id) -> bool;
    /// The view that a kernel must write a node to, unless it is to have a new buffer.
    fn destination(&self, id: Id) -> Option<&BufferView>;
    /// Whether a kernel can load any element of this view by a computed index.
    fn can_bind(&self, view: &BufferView) -> bool;
}

/// Which reductions a kernel computes. Any other that is not stored becomes an input that has no buffer yet.
#[derive(Clone, Copy)]
pub(crate) enum Fusion<'a> {
    None,
    /// These reductions, which have terms of one shape and the same axes. The roots have an element for each of their
    /// results, and `to_roots` is the chain of layouts that leads from a result to that element. The reductions in
    /// `kept` are outputs too.
    Epilogue {
        reductions: &'a [Id],
        kept: &'a [Id],
        to_roots: &'a [Layout],
    },
    /// Each reduction that is like this one, and whose results are used along the rows that they came from. Each root
    /// has an element for each term, or else for each result.
    Rows(Id),
    /// None, and the kernel keeps the axes of its roots, as a scan needs.
    KeepingAxes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// No layout leads through this node, until it is stored in row-major order.
    Needs(Id),
    TooLarge,
}

/// A program with all that it reads and writes. Every layout broadcasts to `shape`.
#[derive(Clone, Default)]
pub(crate) struct Body {
    pub program: Program,
    pub scalars: SmallVec<[Uniform; 2]>,
    pub inputs: SmallVec<[BufferView; 2]>,
    /// An output that is to have a new buffer has none yet.
    pub outputs: SmallVec<[BufferView; 1]>,
    pub shape: Shape,
    /// The reduced axes of `shape`.
    pub axes: AxisSet,
}

/// A kernel, and the nodes that went into it.
#[derive(Default)]
pub(crate) struct Fused {
    pub body: Body,
    /// The node that each input comes from.
    pub leaves: SmallVec<[Id; 4]>,
    /// The reductions that the program computes, and the [shared](Progress::is_shared) nodes in it.
    pub reductions: SmallVec<[Id; 2]>,
    pub shared: SmallVec<[Id; 4]>,
    /// The number of nodes that were gone through.
    pub visits: usize,
}

/// A number in [`Extraction::maps`]; or `None` if the node's shape simply broadcasts to the kernel's.
type Map = Option<usize>;

#[derive(Clone, PartialEq)]
struct Mapping {
    /// It has the kernel's axes, and then one for each of `indices`.
    layout: Layout,
    /// Each computed index, with the `take` that it is for.
    indices: SmallVec<[(Value, Id); 2]>,
}

/// Why a try ended, with the split that would let the next one go further.
struct Failure(Obstacle, Option<Split>);

struct Extraction<'a, P> {
    graph: &'a Graph,
    progress: &'a P,
    fusion: Fusion<'a>,
    fused: &'a mut Fused,
    maps: Vec<Mapping>,
    known: SmallVec<[(Id, Map, Value); 8]>,
}

impl Graph {
    /// The kernel that computes these nodes, which have one shape.
    pub fn extract(&self, progress: &impl Progress, roots: &[Id], fusion: Fusion<'_>) -> Result<Fused, Obstacle> {
        let (shape, axes) = match fusion {
            Fusion::None | Fusion::KeepingAxes => (&self[roots[0]].shape[..], AxisSet::default()),
            Fusion::Epilogue { reductions, .. } => self.terms(reductions[0]),
            Fusion::Rows(reduction) => self.terms(reduction),
        };
        let may_change_axes = !matches!(fusion, Fusion::KeepingAxes);
        let from = |mut shape: Shape, mut axes: AxisSet| loop {
            let mut fused = Fused { body: Body { shape, axes, ..Body::default() }, ..Fused::default() };
            let (maps, known) = Default::default();
            match (Extraction { graph: self, progress, fusion, fused: &mut fused, maps, known }).add_roots(roots) {
                Ok(()) => return Ok(fused),
                Err(Failure(_, Some(split))) if may_change_axes && fused.body.shape.len() < MAX_RANK => {
                    (shape, axes) = split_axis(fused.body.shape, axes, split);
                }
                Err(Failure(obstacle, _)) => return Err(obstacle),
            }
        };
        match from(Shape::from_slice(shape), axes) {
            // The nodes' own axes may be what stands in the way, as when a transposed `[2, 3]` is reshaped to `[2, 3]`.
            Err(Obstacle::Needs(id)) if may_change_axes => {
                let (shape, axes) = join_axes(shape, axes);
                from(shape, axes).or(Err(Obstacle::Needs(id)))
            }
            outcome => outcome,
        }
    }

    /// The shape of a reduction's terms, and the axes of that which it reduces.
    pub fn terms(&self, reduction: Id) -> (&[usize], AxisSet) {
        let node = &self[reduction];
        (&self[node.operands[0]].shape, node.reduction().map(|reduction| reduction.axes).unwrap_or_default())
    }

    /// Whether a node has as many elements as a reduction has results, and fewer than it has terms.
    pub fn is_for_results(&self, id: Id, reduction: Id) -> bool {
        self[id].len() == self[reduction].len() && self[id].len() < self[self[reduction].operands[0]].len()
    }

    /// Where a node lies in memory, if it is stored, or is a view of a stored node that strides can express.
    pub fn view_of(&self, progress: &impl Progress, id: Id) -> Option<(Id, BufferView)> {
        match (progress.stored(id), &self[id].kind) {
            (Some(view), _) => Some((id, view.clone())),
            (None, Kind::View(layout)) => {
                let (leaf, inner) = self.view_of(progress, self[id].operands[0])?;
                Some((leaf, inner.with_layout(layout.compose(&inner.layout).ok()?)))
            }
            _ => None,
        }
    }
}

fn split_axis(mut shape: Shape, axes: AxisSet, Split { axis, inner }: Split) -> (Shape, AxisSet) {
    shape[axis] /= inner;
    shape.insert(axis + 1, inner);
    let axes = (0..shape.len()).filter(|&new| axes.has(new - usize::from(new > axis))).collect();
    (shape, axes)
}

/// Joins all neighbours that are both reduced or both kept.
fn join_axes(shape: &[usize], axes: AxisSet) -> (Shape, AxisSet) {
    let all: Shape = (0..shape.len()).collect();
    let runs = || all.chunk_by(|&a, &b| axes.has(a) == axes.has(b));
    let joined = runs().map(|run| run.iter().map(|&axis| shape[axis]).product()).collect();
    (joined, runs().enumerate().filter(|(_, run)| axes.has(run[0])).map(|(axis, _)| axis).collect())
}

impl<P: Progress> Extraction<'_, P> {
    fn add_roots(&mut self, roots: &[Id]) -> Result<(), Failure> {
        let Fusion::Epilogue { kept, to_roots, .. } = self.fusion else {
            return roots.iter().try_for_each(|&root| {
                let is_for_row = matches!(self.fusion, Fusion::Rows(model) if self.graph.is_for_results(root, model));
                let map = if is_for_row { self.intern(root, self.results()) } else { self.map_for_every_index(root) };
                self.add_output(root, map)
            });
        };
        let results = self.results();
        let compose = |map: Layout, next| map.compose(next).map_err(|split| Failure(Obstacle::Needs(roots[0]), split));
        let map = to_roots.iter().try_fold(results.clone(), compose)?;
        for (outputs, map) in [(roots, map), (kept, results)] {
            for &output in outputs {
                let map = self.intern(output, map.clone());
                self.add_output(output, map)?;
            }
        }
        Ok(())
    }

    fn add_output(&mut self, id: Id, map: Map) -> Result<(), Failure> {
        let node = &self.graph[id];
        let value = self.value(id, map)?;
        let dense = || BufferView::dense(BufferView::NO_BUFFER, &node.shape, node.dtype);
        let mut view = self.progress.destination(id).map_or_else(dense, BufferView::clone);
        self.apply(id, map, &mut view.layout)?;
        self.fused.body.program.outputs.push(value);
        self.fused.body.outputs.push(view);
        Ok(())
    }

    /// The map of a node that has an element for each of the kernel's indices, in their order.
    fn map_for_every_index(&mut self, id: Id) -> Map {
        let shape = &self.fused.body.shape;
        if self.graph[id].shape == *shape { None } else { self.intern(id, Layout::contiguous(shape)) }
    }

    /// The map from each term to the result that it goes into.
    fn results(&self) -> Layout {
        let Body { shape, axes, .. } = &self.fused.body;
        Layout::contiguous(&axes.reduced_in(shape)).spread_over(shape)
    }

    fn intern(&mut self, id: Id, layout: Layout) -> Map {
        self.intern_like(None, id, layout)
    }

    /// The map to a node, from a layout that [`apply`](Self::apply) has given for another map.
    fn intern_like(&mut self, like: Map, id: Id, layout: Layout) -> Map {
        let mapping = self.mapping(like, layout);
        let plain = || Layout::contiguous(&self.graph[id].shape).broadcast_to(&self.fused.body.shape);
        if mapping.indices.is_empty() && plain().is_ok_and(|plain| plain == mapping.layout) {
            return None;
        }
        self.number_of(mapping)
    }

    fn number_of(&mut self, mapping: Mapping) -> Map {
        self.maps.iter().position(|known| *known == mapping).or_else(|| {
            self.maps.push(mapping);
            Some(self.maps.len() - 1)
        })
    }

    /// Gives a layout from [`apply`](Self::apply) those of the map's indices that move it.
    fn mapping(&self, like: Map, mut layout: Layout) -> Mapping {
        let (shape, mut indices) =
            (&self.fused.body.shape, like.map(|it| self.maps[it].indices.clone()).unwrap_or_default());
        for number in (0..indices.len()).rev() {
            // An axis of one element keeps its index, so that it has the kernel of any other length.
            let axis = shape.len() + number;
            if layout.strides[axis] == 0 && layout.shape[axis] != 1 {
                layout = layout.first_along(axis);
                indices.remove(number);
            }
        }
        Mapping { layout: if indices.is_empty() { layout.spread_over(shape) } else { layout }, indices }
    }

    /// Turns a layout in a node's shape into one that broadcasts to the kernel's, and has the map's further axes.
    fn apply(&self, id: Id, map: Map, layout: &mut Layout) -> Result<(), Failure> {
        if let Some(map) = map {
            let inner = layout.spread_over(&self.graph[id].shape);
            let own_split = |split: Option<Split>| split.filter(|split| split.axis < self.fused.body.shape.len());
            *layout = self.maps[map]
                .layout
                .compose(&inner)
                .map_err(|split| Failure(Obstacle::Needs(id), own_split(split)))?;
        }
        Ok(())
    }

    fn value(&mut self, id: Id, map: Map) -> Result<Value, Failure> {
        let (node, stored) = (&self.graph[id], self.progress.stored(id));
        let map = map.filter(|_| stored.is_some() || !matches!(node.kind, Kind::Constant(_)));
        if let Some(&(.., value)) = self.known.iter().rev().find(|known| (known.0, known.1) == (id, map)) {
            return Ok(value);
        }
        let value = match (stored, &node.kind) {
            (Some(view), _) | (_, Kind::Input(view)) => self.load(id, map, view.clone())?,
            (_, &Kind::Constant(bits)) => self.scalar(Uniform { bits, constant: Some(id) }, node.dtype)?,
            _ if node.reduction().is_some() && !self.reduces(id, map) => {
                self.load(id, map, BufferView::dense(BufferView::NO_BUFFER, &node.shape, node.dtype))?
            }
            _ => {
                let value = self.compute(id, map)?;
                if !self.progress.is_shared(id) && node.reduction().is_none() {
                    return Ok(value);
                }
                self.fused.shared.push(id);
                value
            }
        };
        self.known.push((id, map, value));
        Ok(value)
    }

    fn compute(&mut self, id: Id, map: Map) -> Result<Value, Failure> {
        let node = &self.graph[id];
        // This also bounds the recursion.
        self.fused.visits += 1;
        if self.fused.visits > 2 * KERNEL_STEPS {
            return Err(Failure(Obstacle::TooLarge, None));
        }
        let (op, dtype, operands) = match node.kind {
            Kind::View(ref layout) => {
                let mut layout = layout.clone();
                self.apply(id, map, &mut layout)?;
                let map = self.intern_like(map, node.operands[0], layout);
                return self.value(node.operands[0], map);
            }
            Kind::Iota(ref layout) => {
                let mut operands = self.input(id, map, BufferView::counting(layout.clone()))?;
                operands.insert(1, self.scalar(0.into(), DType::U64)?);
                (Op::Iota, node.dtype, operands)
            }
            Kind::Instruction(Op::Reduce(Reduction { op, .. }), dtype) => {
                let map = self.map_for_every_index(node.operands[0]);
                let terms = self.value(node.operands[0], map)?;
                self.fused.reductions.push(id);
                (Op::Reduce(Reduction::without_axes(op)), dtype, smallvec![terms])
            }
            Kind::Instruction(Op::Take(picking), _) => return self.take(id, map, picking),
            Kind::Instruction(op, dtype) => (op, dtype, self.operands(id, map, &node.operands)?),
            _ => (Op::Cast, node.dtype, self.operands(id, map, &node.operands)?),
        };
        self.step(op, dtype, operands)
    }

    /// Whether the kernel computes a reduction that it meets with this map.
    fn reduces(&self, id: Id, map: Map) -> bool {
        let is_wanted = match self.fusion {
            Fusion::None | Fusion::KeepingAxes => false,
            Fusion::Epilogue { reductions, .. } => reductions.contains(&id),
            Fusion::Rows(model) => self.graph.terms(id) == self.graph.terms(model),
        };
        let plain = || Layout::contiguous(&self.graph[id].shape).spread_over(&self.fused.body.shape);
        is_wanted && map.map_or_else(plain, |map| self.maps[map].layout.clone()) == self.results()
    }

    fn operands(&mut self, id: Id, map: Map, operands: &[Id]) -> Result<SmallVec<[Value; 3]>, Failure> {
        // Computed operands go in the graph's order, which keeps few values alive at once; and inputs after them.
        let mut order = [0, 1, 2];
        let is_leaf = |operand: Id| self.graph[operand].operands.is_empty() || self.progress.stored(operand).is_some();
        order[..operands.len()]
            .sort_by_key(|&number| if is_leaf(operands[number]) { Id::MAX } else { operands[number] });
        let mut values = SmallVec::from_elem(Value::Step(0), operands.len());
        for &number in &order[..operands.len()] {
            let (operand, mut own_map) = (operands[number], None);
            if map.is_some() {
                let mut layout = Layout::contiguous(&self.graph[operand].shape);
                self.apply(id, map, &mut layout)?;
                own_map = self.intern_like(map, operand, layout);
            }
            values[number] = self.value(operand, own_map)?;
        }
        Ok(values)
    }

    /// See [`Op::Take`].
    fn take(&mut self, id: Id, map: Map, picking: Picking) -> Result<Value, Failure> {
        let (node, source) = (&self.graph[id], self.graph[id].operands[0]);
        let whole = Layout::contiguous(&self.graph[source].shape);
        let ((length, stride), mut first) = (picking.along(&whole), picking.first(&whole));
        // A negative index of one word must lie past the end.
        let length_word = i32::try_from(length).map_err(|_| Failure(Obstacle::Needs(id), None))?;
        let mut operands = self.operands(id, map, &node.operands[1..2 + usize::from(picking.fills)])?;
        self.apply(id, map, &mut first)?;
        let mut mapping = self.mapping(map, first);
        mapping.layout.shape.push(length);
        mapping.layout.strides.push(stride);
        mapping.indices.push((operands[0], id));
        let map = self.number_of(mapping);
        let element = self.value(source, map)?;
        if !picking.fills {
            return Ok(element);
        }
        operands.insert(0, element);
        operands.push(self.scalar((length_word as u64).into(), DType::U32)?);
        self.step(Op::Take(picking), node.dtype, operands)
    }

    /// The value of a node that lies in this view.
    fn load(&mut self, id: Id, map: Map, view: BufferView) -> Result<Value, Failure> {
        let (dtype, operands) = (view.dtype, self.input(id, map, view)?);
        if let [input] = operands[..] { Ok(input) } else { self.step(Op::Load, dtype, operands) }
    }

    /// Adds an input for a view of a node. Gives that, and then each computed index that moves it, with its stride.
    fn input(&mut self, id: Id, map: Map, mut view: BufferView) -> Result<SmallVec<[Value; 3]>, Failure> {
        self.apply(id, map, &mut view.layout)?;
        let mut operands = SmallVec::new();
        if map.is_some_and(|map| !self.maps[map].indices.is_empty()) {
            let (Mapping { layout, indices }, rank) = (self.mapping(map, view.layout), self.fused.body.shape.len());
            view.layout = layout;
            // The distance that indices move a count has 31 bits and a sign.
            let is_within_reach = match self.graph[id].kind {
                Kind::Iota(_) if self.progress.stored(id).is_none() => view.layout.span().end <= i32::MAX.into(),
                _ => self.progress.can_bind(&view),
            };
            if let Some(&(_, take)) = indices.last().filter(|_| !is_within_reach) {
                return Err(Failure(Obstacle::Needs(take), None));
            }
            for (&(index, _), &stride) in indices.iter().zip(&view.layout.strides[rank..]) {
                operands.extend([index, self.scalar(u64::from(stride as u32).into(), DType::U32)?]);
            }
            view.layout = view.layout.leading(rank);
        }
        let shared = if operands.is_empty() { None } else { self.table_for(id, &view) };
        operands.insert(0, shared.map_or_else(|| self.new_input(id, view), Ok)?);
        Ok(operands)
    }

    /// The input through which other indices already load from this view, as those of a pixel's neighbours do.
    fn table_for(&self, id: Id, view: &BufferView) -> Option<Value> {
        let Fused { body, leaves, .. } = &self.fused;
        let mut loads = body.program.unloaded_inputs().filter(|(_, step)| step.op == Op::Load);
        loads.find(|&(input, _)| leaves[input] == id && body.inputs[input] == *view).map(|(_, step)| step.operands[0])
    }

    fn new_input(&mut self, id: Id, view: BufferView) -> Result<Value, Failure> {
        if self.fused.body.inputs.len() == MOST_OPERANDS {
            return Err(Failure(Obstacle::TooLarge, None));
        }
        let input = self.fused.body.program.add_input(view.dtype);
        self.fused.body.inputs.push(view);
        self.fused.leaves.push(id);
        Ok(input)
    }

    fn scalar(&mut self, scalar: Uniform, dtype: DType) -> Result<Value, Failure> {
        if self.fused.body.scalars.len() == MOST_SCALARS {
            return Err(Failure(Obstacle::TooLarge, None));
        }
        self.fused.body.scalars.push(scalar);
        self.fused.body.program.scalars.push(dtype);
        Ok(Value::Scalar(self.fused.body.scalars.len() as u8 - 1))
    }

    fn step(&mut self, op: Op, dtype: DType, operands: SmallVec<[Value; 3]>) -> Result<Value, Failure> {
        let steps = &mut self.fused.body.program.steps;
        let number = u8::try_from(steps.len()).map_err(|_| Failure(Obstacle::TooLarge, None))?;
        steps.push(Step { op, dtype, operands });
        Ok(Value::Step(number))
    }
}
