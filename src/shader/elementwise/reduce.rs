//! Generates the code of a kernel with reductions. `wgsl/reductions/row_groups.wgsl` assigns work to its threads, and
//! `tests/snapshots` has a whole one. Its `main` makes one [`ReducePass`] over the terms for each reduction, and then
//! writes the output.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::pass::{ReducePass, loop_over_vectors, step_to_cache};
use super::{Elementwise, OPEN_MAIN, listed, scalar_vec4s, write_block};
use crate::plan::{ReduceConfig, RowGroups, Space, Traversal, Walk};
use crate::shader::accumulator::{Accumulator, Method};
use crate::shader::library::library;
use crate::shader::linker::Declarations;
use crate::shader::memory::{Binding, Unit};
use crate::shader::numbers::{apply, wgsl_type};
use crate::shader::program::Program;

const ROW_GROUPS: &str = include_str!("../../../wgsl/reductions/row_groups.wgsl");

/// What the first operand receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OutputKind {
    /// The result of the program's one reduction, which is its last step.
    Results,
    /// The accumulator of each part of that reduction's terms, as a partial result.
    Partials,
    /// An element for each term: the program goes on after its reductions.
    Elements,
}

/// The key of a kernel with reductions. Its operands are the output, then the inputs, and then the terms' places if the
/// result is a place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduce {
    accumulators: SmallVec<[Accumulator; 4]>,
    config: ReduceConfig,
    /// The program, with the access of one vector. Without it, the one input is partial results.
    terms: Option<Elementwise>,
    /// A bit for each operand that differs from term to term.
    moving: u32,
    output_kind: OutputKind,
}

impl Reduce {
    pub fn of_terms(
        program: &Arc<Program>,
        row_groups: &RowGroups,
        piece: &Space,
        page_bytes: u64,
        is_rolled: bool,
        output_kind: OutputKind,
    ) -> Self {
        let (config, accumulators) =
            (row_groups.config, program.accumulators().map(|(_, accumulator)| accumulator).collect());
        let (vector_width, access) = (config.term_width * config.result_width, row_groups.access(piece));
        let walk = Walk { traversal: Traversal::Flat, vector_width, access, fold: None, iterates: true };
        let terms =
            Elementwise { program: Arc::clone(program), walk, placements: piece.placements(page_bytes), is_rolled };
        Self { accumulators, config, terms: Some(terms), moving: row_groups.moving(piece), output_kind }
    }

    pub fn of_partials(accumulator: Accumulator, row_groups: &RowGroups) -> Self {
        Self {
            accumulators: smallvec![accumulator],
            config: row_groups.config,
            terms: None,
            moving: 0,
            output_kind: OutputKind::Results,
        }
    }

    pub fn label(&self) -> String {
        let of_parts =
            |accumulator: Accumulator| format!("{} of parts -> {}", accumulator.op, accumulator.result_type());
        self.terms.as_ref().map_or_else(|| of_parts(self.accumulators[0]), Elementwise::label)
    }

    pub fn writable_bindings(&self) -> Vec<bool> {
        let of_terms = |terms: &Elementwise| terms.bindings().iter().map(|binding| binding.is_writable).collect();
        self.terms.as_ref().map_or(vec![true, false], of_terms)
    }

    pub fn wgsl(&self) -> Result<String, String> {
        let ReduceConfig { term_width, result_width, is_cooperative, is_one_row, .. } = self.config;
        let mut generated = String::new();
        let text = &mut generated;
        emit!(text, "const TERM_WIDTH = {term_width}u;\nconst RESULT_WIDTH = {result_width}u;");
        emit!(text, "const IS_COOPERATIVE = {is_cooperative};\nconst IS_ONE_ROW = {is_one_row};");
        self.declare_accumulator(text);
        self.declare_output(text);
        let body = match &self.terms {
            Some(terms) => self.write_passes(text, terms)?,
            None => merge_partials(text),
        };
        emit!(text, "{OPEN_MAIN}");
        emit!(text, "    if is_spare_group(group) {{ return; }}\n    let assignment = assignment_of(group, thread);");
        emit!(text, "    let slot = slot_position(assignment.first_slot + assignment.row_group);\n{body}}}");
        Declarations::of([&generated, ROW_GROUPS])?.link(library()?)
    }

    /// Declares `Accumulator` and `merge`; and for each reduction, a `flush` and a `finalise` that end in its number.
    fn declare_accumulator(&self, text: &mut String) {
        let methods = Accumulator::methods(&self.accumulators);
        let each = |item: &dyn Fn(&Method) -> String| listed(&methods, item);
        emit!(
            text,
            "struct Accumulator {{ {} }}",
            each(&|method| format!("{}: {}Accumulator", method.name, method.type_name))
        );
        let merged = each(&|Method { name, .. }| format!("{name}_merge(a.{name}, b.{name})"));
        emit!(text, "fn merge(a: Accumulator, b: Accumulator) -> Accumulator {{ return Accumulator({merged}); }}");
        for (number, accumulator) in self.accumulators.iter().enumerate() {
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

    fn declare_output(&self, text: &mut String) {
        if self.output_kind == OutputKind::Partials {
            emit!(text, "@group(0) @binding(1) var<storage, read_write> partials: array<Accumulator>;");
            emit!(text, "fn write_output(at: u32, accumulator: Accumulator) {{");
            emit!(
                text,
                "    if params.args.continues != 0u {{ partials[at] = merge(partials[at], accumulator); return; }}"
            );
            emit!(text, "    partials[at] = accumulator;\n}}");
        } else if self.output_kind == OutputKind::Results {
            let dtype = self.accumulators[0].result_type();
            let results =
                Binding { name: "results".into(), place: 0, unit: Unit::for_stores_of(dtype), is_writable: true };
            results.declare(text);
            results.declare_store(text, "store", dtype);
            emit!(text, "fn write_output(at: u32, accumulator: Accumulator) {{ store(at, finalise0(accumulator)); }}");
        }
    }

    /// Declares what the passes need, and gives the rest of `main`.
    fn write_passes(&self, text: &mut String, terms: &Elementwise) -> Result<String, String> {
        let bindings = terms.bindings();
        let operands = terms.operands(&bindings);
        let count = operands.len() + usize::from(self.accumulators[0].op.gives_a_place());
        declare_sizes(text, count, terms.program.scalars.len());
        bindings.iter().for_each(|binding| binding.declare(text));
        let mut row_steps =
            if self.output_kind == OutputKind::Elements { terms.program.row_steps() } else { Vec::new() };
        row_steps.retain(|&step| step + 1 < terms.program.steps.len());
        let cached = step_to_cache(terms, &row_steps).filter(|_| self.output_kind == OutputKind::Elements);
        let (config, moving, mut body) = (self.config, self.moving, String::new());
        let pass = ReducePass { terms, operands: &operands, config, moving, count, row_steps: &row_steps, cached };
        pass.prepare(text, &mut body);
        if self.output_kind == OutputKind::Elements {
            for &step in &row_steps {
                let Some(number) = terms.program.accumulators().position(|(at, _)| at == step) else {
                    pass.compute_once(text, &mut body, step)?;
                    continue;
                };
                pass.accumulate(text, &mut body, number)?;
                let own = format!("flush{number}(running{number}_0)");
                emit!(body, "    let row{step} = finalise{number}(row_group_accumulator(assignment, thread, {own}));");
            }
            pass.store(text, &mut body)?;
        } else {
            pass.accumulate(text, &mut body, 0)?;
            // One copy of the code serves each element, one after another.
            let mut each = String::from("    finish(assignment, thread, destination, element, flush0(running0_0));\n");
            (1..self.config.result_width)
                .for_each(|element| emit!(each, "    running0_{} = running0_{element};", element - 1));
            emit!(body, "    let destination = destination_of(assignment, thread);");
            write_block(&mut body, "for (var element = 0u; element < RESULT_WIDTH; element++)", &each);
        }
        Ok(body)
    }
}

/// Declares what the kernel that merges partial results needs, and gives the rest of its `main`.
fn merge_partials(text: &mut String) -> String {
    declare_sizes(text, 2, 0);
    emit!(text, "@group(0) @binding(2) var<storage, read> partials: array<Accumulator>;");
    let mut body = String::new();
    emit!(body, "    let first = locate_slot(slot, 0u).y;\n    var accumulator = Accumulator();");
    write_block(&mut body, &loop_over_vectors(1), "    accumulator = merge(accumulator, partials[first + number]);");
    emit!(body, "    finish(assignment, thread, destination_of(assignment, thread), 0u, accumulator);");
    body
}

fn declare_sizes(text: &mut String, operands: usize, scalars: usize) {
    emit!(text, "const OPERANDS = {operands}u;\nconst SCALAR_VEC4S = {}u;", scalar_vec4s(scalars));
}
