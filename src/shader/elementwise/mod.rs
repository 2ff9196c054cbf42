//! Generates the code of an element-wise kernel. `tests/snapshots` has a whole one for each traversal.
//!
//! A thread takes a few elements through four parts. Each part knows of the others only what is said here.
//!
//! | Part | Is given | Gives |
//! |---|---|---|
//! | [`locate`] | the traversal | each operand's [address](BoundOperand::address), and the [`Edge`](locate::Edge) |
//! | [`load`] | the inputs' addresses | the [`Elements`] of each input |
//! | [`compute`] | those, and the program | the [`Elements`] of each output |
//! | [`finish`] | those, the outputs' addresses and the edge | nothing: it stores them |
//!
//! Elements past the edge of a tensor are loaded and computed like the others. Only `finish` leaves them out.
//!
//! [`reduce`] has the same middle parts, between a locating and a finishing of its own.

mod compute;
mod elements;
mod finish;
mod load;
mod locate;
mod merge;
mod pass;
mod reduce;
mod results;
mod rows;
mod scan;

use std::sync::Arc;

use smallvec::SmallVec;

pub(super) use self::compute::Compute;
pub(super) use self::elements::Elements;
pub(crate) use self::reduce::{Phase, Reduce};
use super::library::library;
use super::linker::Declarations;
use super::memory::{Binding, Unit};
use super::numbers::wgsl_type;
use super::params::Uniform;
use super::program::Program;
use crate::plan::{Access, Demand, Grid, Placement, Space, Target, Walk};
use crate::types::{DType, FloatFeatures};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Elementwise {
    pub program: Arc<Program>,
    pub walk: Walk,
    pub placements: SmallVec<[Option<Placement>; 8]>,
    /// Whether a loop computes a thread's elements, rather than a copy of the code for each.
    pub is_rolled: bool,
    pub features: FloatFeatures,
}

/// An operand as the generated code sees it.
#[derive(Clone, Copy)]
struct BoundOperand<'a> {
    /// The operand's place in the list of operands, which starts with the outputs.
    index: usize,
    dtype: DType,
    access: Access,
    /// What the operand is best moved in, if its vectors are aligned.
    unit: Option<Unit>,
    /// The operand whose binding and address it uses. That is itself, unless it has a [shared
    /// load](crate::plan::SharedLoad); the compiler then finds the loads of both equal, and keeps one.
    source: usize,
    /// How many elements after that address its own start.
    skip: usize,
    binding: &'a Binding,
    /// Whether the operand's values are loaded. If not, its elements are offsets: where a table starts for each, or the
    /// count of an `iota`. The latter has no memory, and never uses its `binding`.
    is_loaded: bool,
    /// Whether it is loaded before the thread's loop.
    is_invariant: bool,
}

/// The body of `main`.
#[derive(Default)]
pub(super) struct Code {
    once: String,
    /// The head of the thread's loop, or `None` if it has only one iteration.
    loop_head: Option<&'static str>,
    each_iteration: String,
}

impl Code {
    /// Where to locate and load an operand.
    fn part_for(&mut self, operand: &BoundOperand<'_>) -> &mut String {
        self.part(operand.is_invariant)
    }

    fn part(&mut self, is_invariant: bool) -> &mut String {
        if is_invariant { &mut self.once } else { &mut self.each_iteration }
    }

    pub(super) fn write(&self, text: &mut String) {
        text.push_str(&self.once);
        match self.loop_head {
            Some(head) => write_block(text, head, &self.each_iteration),
            None => text.push_str(&self.each_iteration),
        }
    }
}

fn listed<T>(things: impl IntoIterator<Item = T>, item: impl Fn(T) -> String) -> String {
    things.into_iter().map(item).collect::<Vec<_>>().join(", ")
}

fn array(length: usize, element: impl Fn(usize) -> String) -> String {
    format!("array({})", listed(0..length, element))
}

pub(super) fn write_block(text: &mut String, head: &str, body: &str) {
    emit!(text, "    {head} {{");
    body.lines().for_each(|line| emit!(text, "    {line}"));
    emit!(text, "    }}");
}

impl BoundOperand<'_> {
    /// The WGSL name of where the operand lies in its binding: an offset for each element if it is scattered or staged;
    /// where its first stretch starts if it is patterned; and otherwise the offset of element 0.
    fn address(&self) -> String {
        format!("at{}", self.source)
    }

    fn value_type(&self) -> DType {
        if self.is_loaded { self.dtype } else { DType::U32 }
    }

    /// A stand-in for the elements of an input that some steps do not use.
    fn unused(&self) -> Elements {
        Elements::repeated(self.value_type(), format!("{}()", wgsl_type(self.value_type())), 1)
    }
}

impl Elementwise {
    /// The kernel and the grid for a piece, whose axes it reorders to suit. `None` if no grid can hold the piece.
    pub fn plan(program: &Arc<Program>, piece: &mut Space, target: &Target) -> Option<(Self, Grid)> {
        let affordable_width = target.unroll_budget / program.unrolled_cost(target.features);
        let cost_within = &|operands| program.cost_within(operands, target.features);
        let vector_width = affordable_width.max(1);
        let demand = || Demand { vector_width, cost: program.cost(), divisors: program.divisors(), cost_within };
        let (mut walk, grid) = match piece.len() <= target.generic_len {
            true => Walk::generic(piece, target.per_axis())?,
            false => Walk::choose(piece, demand(), target.per_axis())?,
        };
        walk.share_with_neighbours(piece, target.page_bytes());
        // A narrow operand needs enough elements to fill a word, whatever the program costs.
        let is_rolled = walk.elements() > (2 * affordable_width).max(1);
        let (placements, features) = (piece.placements(target.page_bytes()), target.features);
        Some((Self { program: Arc::clone(program), walk, placements, is_rolled, features }, grid))
    }

    /// The words of a traversal's `Arguments`: the grid's, and then two for each scalar, from the next whole `vec4u`.
    pub fn arguments(grid: &Grid, scalars: &[Uniform]) -> SmallVec<[u32; 16]> {
        let mut words =
            SmallVec::from_elem(0, grid.arguments.len().next_multiple_of(4) + 4 * scalar_vec4s(scalars.len()));
        words.iter_mut().zip(&grid.arguments).for_each(|(word, &(_, value))| *word = value);
        Self::set_scalars(&mut words, scalars.iter().map(|scalar| scalar.bits));
        words
    }

    /// Writes all the scalars into their words of the [`arguments`](Self::arguments).
    pub fn set_scalars(arguments: &mut [u32], scalars: impl ExactSizeIterator<Item = u64>) {
        let start = arguments.len() - 4 * scalars.len().div_ceil(2);
        for (pair, bits) in arguments[start..].chunks_mut(2).zip(scalars) {
            pair.copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
        }
    }

    pub fn label(&self) -> String {
        let names = |types: Vec<DType>| listed(types, |dtype| dtype.name().into());
        let (inputs, outputs) = (names(self.program.inputs.to_vec()), names(self.program.output_types().collect()));
        format!("{} ({inputs}) -> {outputs}, {}", self.program.summary(), self.walk.traversal)
    }

    /// The first operand on a binding decides its unit, and outputs come first. But if any output stores parts of
    /// words, all use atomic ones.
    pub(super) fn bindings(&self) -> Vec<Binding> {
        let mut bindings: Vec<Binding> = Vec::new();
        for (operand, (dtype, placement)) in self.program.operand_types().zip(&self.placements).enumerate() {
            let Some(placement) = placement else { continue };
            let is_output = operand < self.program.outputs.len();
            let unit =
                self.unit(operand, dtype).unwrap_or(if is_output { Unit::for_stores_of(dtype) } else { Unit::WORD });
            let place = usize::from(placement.binding);
            if place == bindings.len() {
                bindings.push(Binding { name: format!("buffer{place}"), place, unit, is_writable: placement.writable });
            } else if unit == Unit::Atomic {
                bindings[place].unit = unit;
            }
        }
        bindings
    }

    fn unit(&self, operand: usize, dtype: DType) -> Option<Unit> {
        let elements = match self.walk.access[operand] {
            Access::Aligned => self.walk.vector_width,
            Access::Patterned(pattern) if pattern.phase.is_some() => {
                pattern.unit(self.walk.vector_width, dtype.size() as u32)
            }
            _ => return None,
        };
        Some(Unit::for_vectors_of(dtype, elements))
    }

    pub(super) fn wgsl(&self) -> Result<String, String> {
        Declarations::of([&self.generate()?, locate::source(self.walk.traversal)])?.link(library(self.features)?)
    }

    fn operands<'a>(&self, bindings: &'a [Binding]) -> Vec<BoundOperand<'a>> {
        let first_input = self.program.outputs.len();
        (self.program.operand_types().enumerate())
            .map(|(index, dtype)| {
                let access = self.walk.access[index];
                let shared = self.walk.shared_loads.iter().find(|shared| usize::from(shared.input) == index);
                let (source, skip) = shared.map_or((index, 0), |shared| (shared.source.into(), shared.skip.into()));
                let binding = &bindings[self.placements[source].map_or(0, |placement| placement.binding.into())];
                let is_loaded = index < first_input || self.program.loads(index - first_input);
                BoundOperand {
                    index,
                    dtype,
                    access,
                    unit: self.unit(index, dtype),
                    source,
                    skip,
                    binding,
                    is_loaded,
                    is_invariant: self.walk.is_invariant(index),
                }
            })
            .collect()
    }

    fn generate(&self) -> Result<String, String> {
        let bindings = self.bindings();
        let operands = self.operands(&bindings);
        let (outputs, inputs) = operands.split_at(self.program.outputs.len());

        let mut generated = String::new();
        let text = &mut generated;
        emit!(text, "const OPERANDS = {}u;", operands.len());
        emit!(text, "const VECTOR_WIDTH = {}u;", self.walk.vector_width);
        emit!(text, "const SCALAR_VEC4S = {}u;", scalar_vec4s(self.program.scalars.len()));
        bindings.iter().for_each(|binding| binding.declare(text));
        load::declare(text, inputs);
        finish::declare(text, outputs);

        open_main(text, &self.program);
        let mut code = Code::default();
        let edge = locate::write(&mut code, &self.walk, &operands);
        let values = load::write(&mut code, inputs, &self.walk);
        let compute = Compute::new(&self.program, outputs.len(), &values, self.walk.elements() as usize)?;
        let results = compute.write(&mut code, self.features, self.is_rolled);
        finish::write(&mut code.each_iteration, outputs, &results, edge);
        code.write(text);
        emit!(text, "}}");
        Ok(generated)
    }
}

/// Opens `main`, and loads the scalars. Before any branch, a compiler is free to do the work on them only once.
///
/// Their index is hidden, or Mesa would trace each branch back to them, so as to compile the kernel again for their
/// values. That search takes exponential time in a long chain.
pub(super) fn open_main(text: &mut String, program: &Program) {
    emit!(text, "@compute @workgroup_size(WORKGROUP_SIZE)");
    emit!(text, "fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {{");
    for (number, dtype) in program.scalars.iter().enumerate() {
        let words = if dtype.size() == 8 { ["xy", "zw"] } else { ["x", "z"] }[number % 2];
        emit!(text, "    let scalar{number} = params.args.scalars[{}u + params.zero].{words};", number / 2);
    }
}

/// A `vec4u` holds two scalars, and an array cannot be empty.
fn scalar_vec4s(scalars: usize) -> usize {
    scalars.div_ceil(2).max(1)
}
