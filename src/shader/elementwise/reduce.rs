//! Generates the code of a kernel with reductions. `wgsl/reductions/row_groups.wgsl` assigns work to its threads, and
//! `tests/snapshots` has a whole one.
//!
//! The steps before the reductions are the prologue, which a [`ReducePass`] runs for each term. Those after them are
//! the epilogue, which one thread runs for each result.

use std::sync::Arc;

use smallvec::SmallVec;

use super::compute::Compute;
use super::pass::{ReducePass, loop_over_vectors, step_to_cache};
use super::{BoundOperand, Elements, Elementwise, finish, listed, load, open_main, scalar_vec4s, write_block};
use crate::plan::{Iteration, ReduceConfig, RowGroups, Space, Target, Traversal, Walk};
use crate::shader::accumulator::{Accumulator, Method};
use crate::shader::library::library;
use crate::shader::linker::Declarations;
use crate::shader::numbers::{apply, wgsl_type};
use crate::shader::program::Program;

const ROW_GROUPS: &str = include_str!("../../../wgsl/reductions/row_groups.wgsl");

/// Which part of a program with reductions a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// The prologue, in one pass for all the reductions, and then the epilogue.
    Whole,
    /// The prologue. The one output takes the accumulators of each part of the terms, as a partial result.
    Partials,
    /// The epilogue, after merging the partial results, which are the last operand.
    Merge,
    /// A pass for each reduction, which may use the results of earlier ones, and then one that stores an element for
    /// each term.
    Rows,
}

/// The key of a kernel with reductions. Its operands are the outputs, then the inputs, and then the terms' places if a
/// result is a place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduce {
    config: ReduceConfig,
    /// The program, with the access of one vector.
    terms: Elementwise,
    /// A bit for each operand that differs from term to term.
    moving: u32,
    phase: Phase,
}

impl Reduce {
    pub fn new(
        program: &Arc<Program>,
        row_groups: &RowGroups,
        piece: &Space,
        target: &Target,
        is_rolled: bool,
        phase: Phase,
    ) -> Self {
        let config = row_groups.config;
        let (vector_width, access) = (config.term_width * config.result_width, row_groups.access(piece));
        let walk = Walk::new(Traversal::Flat, vector_width, access, Iteration::AlongRow);
        let (placements, features) = (piece.placements(target.page_bytes()), target.features);
        let terms = Elementwise { program: Arc::clone(program), walk, placements, is_rolled, features };
        Self { config, terms, moving: row_groups.moving(piece), phase }
    }

    pub fn label(&self) -> String {
        let Program { outputs, .. } = &*self.terms.program;
        let types = listed(outputs, |&output| self.terms.program.dtype(output).name().into());
        match self.phase {
            Phase::Merge => format!("{} of parts -> {types}", self.terms.program.summary()),
            _ => self.terms.label(),
        }
    }

    pub fn writable_bindings(&self) -> SmallVec<[bool; 8]> {
        let partials = (self.phase == Phase::Merge).then_some(false);
        self.terms.bindings().iter().map(|binding| binding.is_writable).chain(partials).collect()
    }

    pub fn wgsl(&self) -> Result<String, String> {
        let ReduceConfig { term_width, result_width, is_cooperative, is_one_row, .. } = self.config;
        let mut generated = String::new();
        let text = &mut generated;
        emit!(text, "const TERM_WIDTH = {term_width}u;\nconst RESULT_WIDTH = {result_width}u;");
        emit!(text, "const IS_COOPERATIVE = {is_cooperative};\nconst IS_ONE_ROW = {is_one_row};");
        self.declare_accumulator(text);
        let body = self.write_body(text)?;
        open_main(text, &self.terms.program);
        emit!(text, "    if is_spare_group(group) {{ return; }}\n    let assignment = assignment_of(group, thread);");
        emit!(text, "    let slot = slot_position(assignment.first_slot + assignment.row_group);\n{body}}}");
        Declarations::of([&generated, ROW_GROUPS])?.link(library(self.terms.features)?)
    }

    /// Declares `Accumulator` and `merge`; and for each reduction, a `flush` and a `finalise` that end in its number.
    fn declare_accumulator(&self, text: &mut String) {
        let accumulators = self.terms.program.accumulator_list();
        let methods = Accumulator::methods(&accumulators);
        let each = |item: &dyn Fn(&Method) -> String| listed(&methods, item);
        emit!(
            text,
            "struct Accumulator {{ {} }}",
            each(&|method| format!("{}: {}Accumulator", method.name, method.type_name))
        );
        let merged = each(&|Method { name, .. }| format!("{name}_merge(a.{name}, b.{name})"));
        emit!(text, "fn merge(a: Accumulator, b: Accumulator) -> Accumulator {{ return Accumulator({merged}); }}");
        for (number, accumulator) in accumulators.iter().enumerate() {
            let (Method { name, type_name, .. }, traits) = (accumulator.method(), format!("TRAITS{number}"));
            emit!(text, "const {traits} = {};", accumulator.traits());
            emit!(
                text,
                "fn flush{number}(running: {type_name}Running) -> Accumulator {{\n    var accumulator = Accumulator();"
            );
            emit!(text, "    accumulator.{name} = {name}_flush(running, {traits});\n    return accumulator;\n}}");
            let result = apply(&accumulator.leaving(), &format!("{name}_finalise(accumulator.{name}, {traits})"));
            emit!(
                text,
                "fn finalise{number}(accumulator: Accumulator) -> {} {{ return {result}; }}",
                wgsl_type(accumulator.result_type())
            );
        }
    }

    /// Declares what the rest of `main` needs, and gives that.
    fn write_body(&self, text: &mut String) -> Result<String, String> {
        let (&Self { config, ref terms, moving, phase }, mut body) = (self, String::new());
        let bindings = terms.bindings();
        let operands = &terms.operands(&bindings);
        let count = operands.len() + usize::from(phase == Phase::Merge || terms.program.needs_places());
        emit!(text, "const OPERANDS = {count}u;\nconst SCALAR_VEC4S = {}u;", scalar_vec4s(terms.program.scalars.len()));
        bindings.iter().for_each(|binding| binding.declare(text));

        let mut row_steps = if phase == Phase::Rows { terms.program.row_steps() } else { Vec::new() };
        row_steps.retain(|&step| step + 1 < terms.program.steps.len());
        let cached = if phase == Phase::Rows { step_to_cache(terms, &row_steps) } else { None };
        let pass = ReducePass { terms, operands, config, moving, count, row_steps: &row_steps, cached };
        if phase == Phase::Merge {
            load::declare(text, &operands[terms.program.outputs.len()..]);
            self.merge_partials(text, &mut body, operands.len(), bindings.len());
        } else {
            pass.prepare(text, &mut body);
        }
        match phase {
            Phase::Whole | Phase::Partials => {
                pass.accumulate(&mut body, 0..self.terms.program.accumulators().count())?;
            }
            Phase::Merge => {}
            Phase::Rows => return pass.go_through_rows(text, &mut body).map(|()| body),
        }
        self.write_results(text, &mut body, operands).map(|()| body)
    }

    /// Writes the loop that leaves a thread's share of the partial results in `partial<number>`, for each reduction.
    fn merge_partials(&self, text: &mut String, body: &mut String, operand: usize, binding: usize) {
        let (reductions, mut each) = (self.terms.program.accumulators().count(), String::new());
        emit!(text, "@group(0) @binding({}) var<storage, read> partials: array<Accumulator>;", binding + 1);
        emit!(body, "    let first = locate_slot(slot, {}u)[{}];", operand / 4, operand % 4);
        for number in 0..reductions {
            let next = format!("partials[(first + number) * {reductions}u + {number}u]");
            emit!(body, "    var partial{number} = Accumulator();");
            emit!(each, "    partial{number} = merge(partial{number}, {next});");
        }
        write_block(body, &loop_over_vectors(1), &each);
    }

    /// Writes the end of `main`, which merges the accumulators of each row group, and hands them to one thread. One
    /// copy of the code serves each element of a slot, one after another.
    fn write_results(&self, text: &mut String, body: &mut String, operands: &[BoundOperand<'_>]) -> Result<(), String> {
        let (reductions, mut each, mut store) =
            (self.terms.program.accumulators().count(), String::new(), String::new());
        let located = if self.phase == Phase::Partials { &operands[..1] } else { operands };
        for vec4_index in 0..located.len().div_ceil(4) {
            emit!(body, "    let destination{vec4_index} = destination_of(assignment, thread, {vec4_index}u);");
            let offsets = format!("destination{vec4_index}.offsets + element * element_strides({vec4_index}u)");
            emit!(store, "    let offsets{vec4_index} = {offsets};");
        }
        for number in 0..reductions {
            let own = match self.phase {
                Phase::Merge => format!("partial{number}"),
                _ => format!("flush{number}(running{number}_0)"),
            };
            emit!(each, "    let merged{number} = slot_accumulator(assignment, thread, element + {number}u, {own});");
        }
        if self.phase == Phase::Partials {
            write_partials(text, &mut store, reductions);
        } else {
            self.write_epilogue(text, &mut store, operands)?;
        }
        write_block(&mut each, "if element < destination0.elements_left", &store);
        for number in 0..reductions {
            for element in 1..self.config.result_width {
                emit!(each, "    running{number}_{} = running{number}_{element};", element - 1);
            }
        }
        write_block(body, "for (var element = 0u; element < RESULT_WIDTH; element++)", &each);
        Ok(())
    }

    fn write_epilogue(
        &self,
        text: &mut String,
        code: &mut String,
        operands: &[BoundOperand<'_>],
    ) -> Result<(), String> {
        let program = &self.terms.program;
        let (outputs, inputs) = operands.split_at(program.outputs.len());
        let address = |operand: &BoundOperand<'_>| format!("offsets{}[{}]", operand.index / 4, operand.index % 4);
        let (used, mut known) = (program.epilogue().inputs, Vec::new());
        let load = |(number, input): (usize, &BoundOperand<'_>)| match used.contains(&number) {
            true => Elements::repeated(input.value_type(), format!("load{}({})", input.index, address(input)), 1),
            false => input.unused(),
        };
        let mut values: Vec<_> = inputs.iter().enumerate().map(load).collect();
        for (number, (step, accumulator)) in program.accumulators().enumerate() {
            values.push(Elements::repeated(accumulator.result_type(), format!("finalise{number}(merged{number})"), 1));
            known.push(step);
        }
        let compute = Compute::new(&program.with_known(&program.outputs, &known), outputs.len(), &values, 1)?;
        finish::declare(text, outputs);
        for (output, value) in outputs.iter().zip(compute.write_one(code, &values)) {
            emit!(code, "    store{}({}, {});", output.index, address(output), value.get(0));
        }
        Ok(())
    }
}

/// A result's partial results are neighbours, and each has an accumulator for each reduction.
fn write_partials(text: &mut String, code: &mut String, reductions: usize) {
    emit!(text, "@group(0) @binding(1) var<storage, read_write> partials: array<Accumulator>;");
    emit!(text, "fn write_partial(at: u32, accumulator: Accumulator) {{");
    emit!(text, "    if params.args.continues != 0u {{ partials[at] = merge(partials[at], accumulator); return; }}");
    emit!(text, "    partials[at] = accumulator;\n}}");
    for number in 0..reductions {
        emit!(code, "    write_partial(offsets0.x * {reductions}u + {number}u, merged{number});");
    }
}
