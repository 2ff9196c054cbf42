//! Generates a kernel whose outputs have an element, or a partial result, for each result of its reductions.

use super::compute::Compute;
use super::pass::{ReducePass, offset_at};
use super::{Elements, Phase, write_block};
use crate::shader::accumulator::{Accumulator, Method};

const LOOP_OVER_PARTS: &str =
    "for (var part = assignment.first; part < parts_to_merge(assignment); part += params.args.row_group_size)";
/// The partial result that a leader writes.
const WRITTEN: &str = "partials[first_part + assignment.part]";

#[derive(Clone, Copy)]
pub(super) struct Results<'a> {
    pub pass: ReducePass<'a>,
    pub phase: Phase,
}

impl Results<'_> {
    /// Writes the rest of `main`, for a kernel with so many bindings before that of any partial results to merge.
    pub fn write(&self, text: &mut String, code: &mut String, bindings: usize) -> Result<(), String> {
        let (Self { pass, phase }, mut each) = (*self, String::new());
        let numbers = 0..pass.program().accumulators().count();
        let (binding, access) = if phase.merges() { (bindings + 1, "read") } else { (1, "read_write") };
        let (fields, _) = Accumulator::partial(&pass.program().accumulator_list(), phase.has_long());
        emit!(text, "struct Partial {{ {} }}", fields.join(", "));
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
        let (pass, share, mut add) = (self.pass, format!("share{number}"), String::new());
        let may_doubt = pass.reduction(number).1.may_doubt();
        match self.phase {
            Phase::Partials { .. } => pass.merge(code, number, &pass.flushed(number), &self.store_partial(number)),
            Phase::Check => pass.finalise(code, number, &share, ""),
            Phase::Exact if may_doubt => self.add_long_partial(code, number)?,
            Phase::Exact => {}
            Phase::Merge { has_long: true } => {
                write_block(&mut add, LOOP_OVER_PARTS, &add_long(number, "long.own", &self.own_partial()));
                pass.finalise_exactly(code, number, (&share, &add), "");
            }
            Phase::Merge { .. } => pass.finalise_exactly(code, number, (&share, &pass.long_pass(number)?), ""),
            _ => pass.finalise_exactly(code, number, (&pass.flushed(number), &pass.long_pass(number)?), ""),
        }
        // The test for doubts is a barrier already.
        let has_waited = may_doubt && !matches!(self.phase, Phase::Partials { .. } | Phase::Check);
        if is_waited_for && !has_waited {
            pass.wait_for_leaders(code);
        }
        Ok(())
    }

    /// The leader's code for a `merged` accumulator.
    fn store_partial(&self, number: usize) -> String {
        let (name, stored) = (self.pass.reduction(number).1.method().name, format!("{WRITTEN}.accumulator{number}"));
        let (mut store, mut code) = (String::from("    var sum = merged;\n"), String::new());
        emit!(store, "    if params.args.continues != 0u {{ sum = {name}_merge({stored}, sum, TRAITS{number}); }}");
        emit!(store, "    {stored} = sum;");
        write_block(&mut code, "if is_result", &store);
        code
    }

    /// Adds the terms of each result in doubt to the long accumulator of their partial result.
    fn add_long_partial(&self, code: &mut String, number: usize) -> Result<(), String> {
        emit!(code, "    let is_in_doubt{number} = is_result && partials[first_part].is_in_doubt != 0u;");
        let mut leader = String::new();
        write_block(&mut leader, "if params.args.continues != 0u", &add_long(number, "long.led", WRITTEN));
        leader +=
            &each_limb(number, &format!("{WRITTEN}.long{number}[limb] = long_word(long.led, limb, TRAITS{number});"));
        ReducePass::add_exactly(code, number, &self.pass.long_pass(number)?, &leader);
        Ok(())
    }

    fn epilogue(&self) -> Result<String, String> {
        let (pass, program, mut code) = (self.pass, self.pass.program(), String::new());
        let known = Vec::from_iter(program.accumulators().map(|(step, _)| step));
        let epilogue = program.with_known(&program.outputs, &known);
        let mut values = pass.load_one(&epilogue, "destined", "element");
        for (number, accumulator) in program.accumulator_list().into_iter().enumerate() {
            values.push(Elements::repeated(
                accumulator.result_type(),
                pass.result(number, &format!("bits{number}")),
                1,
            ));
        }
        let results = Compute::new(&epilogue, program.outputs.len(), &values, 1)?.write_one(&mut code, &values);
        for (output, value) in results.iter().enumerate() {
            emit!(code, "    store{output}({}, {});", offset_at("destined", output, "element"), value.get(0));
        }
        Ok(code)
    }
}

fn each_limb(number: usize, statement: &str) -> String {
    format!("    for (var limb = 0u; limb < long_limbs(TRAITS{number}) + params.loop_zero; limb++) {{ {statement} }}\n")
}

/// The code that adds a partial result's long accumulator to the one in a cell. Carries go up with the loop.
fn add_long(number: usize, cell: &str, partial: &str) -> String {
    let add = |value: &str| format!("long_signed_carry({cell}, limb, {value}, TRAITS{number})");
    let step = format!("carry = {} + {};", add("carry"), add(&format!("{partial}.long{number}[limb]")));
    format!("    {{\n    var carry = 0u;\n{}    }}\n", each_limb(number, &step))
}
