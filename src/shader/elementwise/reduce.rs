//! Generates the code of a kernel with reductions. `wgsl/reductions/row_groups.wgsl` assigns work to its threads, and
//! `tests/snapshots` has a whole one.
//!
//! The steps before the reductions are the prologue, which a [`ReducePass`] runs for each term. Those after them are
//! the epilogue, which one thread runs for each result.

use std::sync::Arc;

use smallvec::SmallVec;

use super::compute::Compute;
use super::pass::{ReducePass, offset_at};
use super::rows::Rows;
use super::{BoundOperand, Elements, Elementwise, finish, listed, load, open_main, scalar_vec4s, write_block};
use crate::plan::{Iteration, ReduceConfig, RowGroups, Space, Target, Traversal, Walk};
use crate::shader::accumulator::{Accumulator, Method};
use crate::shader::library::library;
use crate::shader::linker::Declarations;
use crate::shader::program::Program;

const ROW_GROUPS: &str = include_str!("../../../wgsl/reductions/row_groups.wgsl");
const LOOP_OVER_PARTS: &str =
    "for (var part = assignment.first; part < parts_to_merge(assignment); part += params.args.row_group_size)";

/// Which part of a program with reductions a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// The prologue, in one pass for all the reductions, and then the epilogue.
    Whole,
    /// The prologue. The one output takes the accumulators of each part of the terms, as a partial result.
    Partials { has_long: bool },
    /// Merges the partial results, which are the one output, and notes in the first whether the result is in doubt.
    Check,
    /// The prologue again, for the results in doubt. It adds a long accumulator to each partial result.
    Exact,
    /// The epilogue, after merging the partial results, which are the last operand. Unless they have long accumulators,
    /// a result in doubt takes the prologue again.
    Merge { has_long: bool },
    /// All of it, where reductions may use the results of earlier ones. So many of the first outputs have an element
    /// for each term, and the rest have one for each row.
    Rows { for_terms: usize },
}

impl Phase {
    pub fn merges(self) -> bool {
        matches!(self, Self::Merge { .. })
    }

    /// Whether the partial results have room for long accumulators.
    fn has_long(self) -> bool {
        !matches!(self, Self::Partials { has_long: false } | Self::Merge { has_long: false })
    }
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
    has_whole_vectors: bool,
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
        Self {
            config,
            terms,
            moving: row_groups.moving(piece),
            has_whole_vectors: config.has_whole_vectors(piece),
            phase,
        }
    }

    pub fn label(&self) -> String {
        let Program { outputs, .. } = &*self.terms.program;
        let types = listed(outputs, |&output| self.terms.program.dtype(output).name().into());
        match self.phase {
            Phase::Merge { .. } => format!("{} of parts -> {types}", self.terms.program.epilogue().program.summary()),
            Phase::Check => format!("check of {}", self.terms.program.summary()),
            Phase::Exact => format!("if in doubt, {}", self.terms.label()),
            _ => self.terms.label(),
        }
    }

    pub fn writable_bindings(&self) -> SmallVec<[bool; 8]> {
        let partials = (self.phase.merges()).then_some(false);
        self.terms.bindings().iter().map(|binding| binding.is_writable).chain(partials).collect()
    }

    pub fn wgsl(&self) -> Result<String, String> {
        let (&Self { config, ref terms, moving, has_whole_vectors, phase }, mut generated) = (self, String::new());
        let (text, bindings) = (&mut generated, terms.bindings());
        let operands = &terms.operands(&bindings);
        let count = operands.len() + usize::from(phase.merges() || self.has_places());
        emit!(text, "const OPERANDS = {count}u;\nconst SCALAR_VEC4S = {}u;", scalar_vec4s(terms.program.scalars.len()));
        self.declare_constants(text);
        bindings.iter().for_each(|binding| binding.declare(text));
        load::declare(text, operands);
        finish::declare(text, &operands[..terms.program.outputs.len()]);

        let expects_numbers = matches!(phase, Phase::Rows { .. });
        let row_steps = if expects_numbers { terms.program.row_steps() } else { Vec::new() };
        let pass = ReducePass {
            terms,
            operands,
            config,
            has_whole_vectors,
            expects_numbers,
            is_rolled: terms.is_rolled,
            moving,
            count,
            row_steps: &row_steps,
        };
        let mut body = String::new();
        pass.open_merging(&mut body);
        pass.prepare(text, &mut body);
        match phase {
            Phase::Rows { for_terms } => Rows::write(pass, for_terms, &mut body)?,
            _ => Results { pass, phase }.write(text, &mut body, bindings.len())?,
        }
        open_main(text, &terms.program);
        emit!(text, "    if is_spare_group(group) {{ return; }}\n    let assignment = assignment_of(group, thread);");
        emit!(text, "    let slot = slot_position(assignment.first_slot + assignment.row_group);\n{body}}}");
        Declarations::of([&generated, ROW_GROUPS])?.link(library(terms.features)?)
    }

    fn has_places(&self) -> bool {
        self.phase != Phase::Check && self.terms.program.needs_places()
    }

    fn declare_constants(&self, text: &mut String) {
        let (config, accumulators) = (self.config, self.terms.program.accumulator_list());
        emit!(text, "const TERM_WIDTH = {}u;\nconst RESULT_WIDTH = {}u;", config.term_width, config.result_width);
        emit!(text, "const TERM_AXES = {}u;\nconst AXES = {}u;", config.axes.0, config.axes.1);
        for (name, value) in [
            ("IS_COOPERATIVE", config.is_cooperative),
            ("ARE_COMPACT", config.are_compact),
            ("IS_SPLIT", matches!(self.phase, Phase::Partials { .. } | Phase::Exact)),
            ("IS_PHASED", config.is_phased),
        ] {
            emit!(text, "const {name} = {value};");
        }
        emit!(text, "const SHARED_WORDS = {}u;", Accumulator::shared_words(&accumulators));
        for (number, accumulator) in accumulators.iter().enumerate() {
            emit!(text, "const TRAITS{number} = {};", accumulator.traits());
        }
    }
}

/// The generator of a kernel whose outputs have an element, or a partial result, for each result.
#[derive(Clone, Copy)]
struct Results<'a> {
    pass: ReducePass<'a>,
    phase: Phase,
}

impl Results<'_> {
    /// Writes the rest of `main`, for a kernel with so many bindings beside that of the partial results which it merges.
    fn write(&self, text: &mut String, code: &mut String, bindings: usize) -> Result<(), String> {
        let (Self { pass, phase }, mut each) = (*self, String::new());
        let numbers = 0..pass.program().accumulators().count();
        let (binding, access) = if phase.merges() { (bindings + 1, "read") } else { (1, "read_write") };
        emit!(
            text,
            "struct Partial {{ {} }}",
            Accumulator::partial(&pass.program().accumulator_list(), phase.has_long()).0.join(", ")
        );
        emit!(text, "@group(0) @binding({binding}) var<storage, {access}> partials: array<Partial>;");
        match phase {
            Phase::Check | Phase::Merge { .. } => self.load_partials(code),
            Phase::Exact => {}
            _ => {
                numbers.clone().for_each(|number| pass.start(code, number));
                pass.accumulate(code, numbers.clone())?;
            }
        }
        pass.wait_for_clearing(code);
        for index in pass.vec4_indices() {
            emit!(code, "    let destination{index} = destination_of(assignment, thread, {index}u);");
            emit!(code, "    let destined{index} = destination{index}.offsets;");
        }
        emit!(each, "    let is_result = element < destination0.elements;");
        // The partial results of a result's parts are neighbours.
        emit!(each, "    let first_part = {};", offset_at("destined", 0, "element"));
        for number in numbers.clone() {
            self.write_result(&mut each, number, number + 1 < numbers.end || pass.result_width() > 1)?;
        }
        match phase {
            Phase::Check => {
                let doubts = Vec::from_iter(numbers.clone().map(|number| format!("is_in_doubt{number}"))).join(" | ");
                emit!(each, "    if is_result {{ partials[first_part].is_in_doubt = u32({doubts}); }}");
            }
            Phase::Whole | Phase::Merge { .. } => write_block(&mut each, "if is_result", &self.epilogue()?),
            _ => {}
        }
        pass.each_element(code, numbers.filter(|_| matches!(phase, Phase::Whole | Phase::Partials { .. })), each);
        Ok(())
    }

    /// The WGSL of the partial result of the thread's slot that its loop has come to.
    fn own_partial(&self) -> String {
        let operand = self.pass.count - 1;
        format!("partials[starts{}[{}] + part]", operand / 4, operand % 4)
    }

    /// Leaves a thread's share of the partial results in `share<number>`, for each reduction.
    fn load_partials(&self, code: &mut String) {
        let mut each = String::new();
        for (number, accumulator) in self.pass.program().accumulator_list().into_iter().enumerate() {
            let (Method { name, type_name, .. }, partial) = (accumulator.method(), self.own_partial());
            emit!(code, "    var share{number} = {type_name}Accumulator();");
            emit!(
                each,
                "    share{number} = {name}_merge(share{number}, {partial}.accumulator{number}, TRAITS{number});"
            );
        }
        write_block(code, LOOP_OVER_PARTS, &each);
    }

    /// Writes what the phase does with a reduction's accumulators, for the slot's `element`.
    fn write_result(&self, code: &mut String, number: usize, is_waited_for: bool) -> Result<(), String> {
        let (pass, accumulator, traits) = (self.pass, self.pass.reduction(number).1, format!("TRAITS{number}"));
        let (share, written) = (format!("share{number}"), "partials[first_part + assignment.part]");
        let each_limb = |statement: String| {
            format!(
                "    for (var limb = 0u; limb < long_limbs({traits}) + params.loop_zero; limb++) {{ {statement} }}\n"
            )
        };
        let add_long = |cell: &str, partial: &str| {
            each_limb(format!("long_add({cell}, limb, {partial}.long{number}[limb], {traits});"))
        };
        let mut add = String::new();
        match self.phase {
            Phase::Partials { .. } => {
                let (name, stored) = (accumulator.method().name, format!("{written}.accumulator{number}"));
                emit!(add, "    var sum = merged;");
                emit!(add, "    if params.args.continues != 0u {{ sum = {name}_merge({stored}, merged, {traits}); }}");
                pass.merge(
                    code,
                    number,
                    &pass.flushed(number),
                    &format!("    if is_result {{\n{add}    {stored} = sum;\n    }}\n"),
                );
            }
            Phase::Check => pass.finalise(code, number, &share, ""),
            Phase::Exact if accumulator.may_doubt() => {
                emit!(code, "    let is_in_doubt{number} = is_result && partials[first_part].is_in_doubt != 0u;");
                add = pass.long_pass(number)?;
                let store = each_limb(format!("{written}.long{number}[limb] = long_word(long.led, limb, {traits});"));
                // The leader adds what earlier dispatches have left.
                let earlier = add_long("long.led", written);
                let then = format!("    if params.args.continues != 0u {{\n{earlier}    }}\n");
                ReducePass::add_exactly(code, number, &add, &(then + &store));
                return Ok(());
            }
            Phase::Exact => return Ok(()),
            Phase::Merge { has_long } => {
                match has_long {
                    true => write_block(&mut add, LOOP_OVER_PARTS, &add_long("long.own", &self.own_partial())),
                    false => add = pass.long_pass(number)?,
                }
                pass.finalise_exactly(code, number, (&share, &add), "", is_waited_for);
                return Ok(());
            }
            _ => {
                pass.finalise_exactly(
                    code,
                    number,
                    (&pass.flushed(number), &pass.long_pass(number)?),
                    "",
                    is_waited_for,
                );
                return Ok(());
            }
        }
        code.push_str(if is_waited_for && pass.config.is_cooperative { "    workgroupBarrier();\n" } else { "" });
        Ok(())
    }

    fn epilogue(&self) -> Result<String, String> {
        let (pass, program, mut code) = (self.pass, self.pass.program(), String::new());
        let known = Vec::from_iter(program.accumulators().map(|(step, _)| step));
        let epilogue = program.with_known(&program.outputs, &known);
        let address = |operand: usize| offset_at("destined", operand, "element");
        let load = |input: &BoundOperand<'_>| {
            Elements::repeated(input.value_type(), format!("load{}({})", input.index, address(input.index)), 1)
        };
        let mut values = pass.needed_inputs(&epilogue, 1, load);
        for (number, accumulator) in program.accumulator_list().into_iter().enumerate() {
            values.push(Elements::repeated(
                accumulator.result_type(),
                pass.result(number, &format!("bits{number}")),
                1,
            ));
        }
        let results = Compute::new(&epilogue, program.outputs.len(), &values, 1)?.write_one(&mut code, &values);
        for (output, value) in results.iter().enumerate() {
            emit!(code, "    store{output}({}, {});", address(output), value.get(0));
        }
        Ok(code)
    }
}
