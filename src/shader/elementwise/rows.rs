//! Generates a kernel that takes each row through all its reductions, and stores what follows from them.
//!
//! If the row is held, each thread loads its elements once, and they stay in its registers. The whole program is
//! then one fast path, in a stage for each reduction and a last one that stores. A thread whose guard has failed uses
//! no value from that stage or a later one. Its elements are loaded again, and go the slow way.
//!
//! Otherwise a thread makes a pass over its elements for each reduction, and one more to store.

use super::compute::{Compute, Stage};
use super::pass::{LoopOrder, ReducePass, offset_at};
use super::{BoundOperand, write_block};
use crate::shader::ir::Id;
use crate::shader::numbers::wgsl_type;
use crate::shader::program::Value;
use crate::types::tuning::EXPENSIVE_STEP;

pub(super) struct Rows<'a> {
    pass: ReducePass<'a>,
    /// The outputs that have an element for each term, which come first.
    outputs: &'a [BoundOperand<'a>],
    values: &'a [Value],
}

impl<'a> Rows<'a> {
    /// Writes the rest of `main`. The first `for_terms` outputs have an element for each term, and the rest one for
    /// each row.
    pub fn write(pass: ReducePass<'a>, for_terms: usize, code: &mut String) -> Result<(), String> {
        let rows = Self { pass, outputs: &pass.operands[..for_terms], values: &pass.program().outputs[..for_terms] };
        for &step in pass.row_steps {
            let dtype = wgsl_type(pass.program().dtype(Value::Step(step as u8)));
            (0..pass.result_width()).for_each(|element| emit!(code, "    var row{step}_{element}: {dtype};"));
        }
        if pass.config.held.is_some() { rows.write_held(code) } else { rows.write_looped(code) }
    }

    fn write_held(&self, code: &mut String) -> Result<(), String> {
        let (pass, steps) = (self.pass, Vec::from_iter(self.pass.program().accumulators().map(|(step, _)| step)));
        let program = pass.program().computing(&steps, self.values, pass.row_steps);
        let mut loads = vec![String::new(); pass.operands.len()];
        let mut inputs =
            pass.needed_inputs(&program, pass.elements(), |input| pass.load(&mut loads[input.index], input));
        inputs.extend(pass.row_values(pass.elements()));
        let (first_input, ends) = (pass.program().outputs.len(), (1..=steps.len()).chain([program.outputs.len()]));
        let ends = Vec::from_iter(ends);
        let stages = Compute::new(&program, first_input, &inputs, pass.elements())?
            .expecting_numbers(true)
            .stages(pass.terms.features, &ends);

        // An input is loaded by the first stage that needs it, and takes no registers before.
        let mut open_stage = |code: &mut String, number: usize| {
            for input in program.part(&program.outputs[..ends[number]]).inputs {
                code.extend(loads.get_mut(first_input + input).map(std::mem::take));
            }
            stages[number].code.write(code);
            &stages[number]
        };
        emit!(code, "    let number = assignment.first;");
        pass.locate(code);
        self.write_row_steps(code, |code, number| {
            let Stage { outputs, guard, .. } = open_stage(code, number);
            pass.take(code, number, &outputs[0]);
            Ok(*guard)
        })?;
        if self.outputs.is_empty() {
            return Ok(());
        }
        let (Stage { outputs, guard, .. }, mut fast, mut slow) =
            (open_stage(code, steps.len()), String::new(), String::new());
        if let Some(guard) = guard {
            self.write_stores(pass.slow(), &mut slow, None, LoopOrder::Forward)?;
            write_block(code, &format!("if fast{guard} >= SIGN"), &(slow + "    return;\n"));
        }
        pass.store(&mut fast, self.outputs, outputs);
        write_block(code, "if assignment.end != 0u", &fast);
        Ok(())
    }

    fn write_looped(&self, code: &mut String) -> Result<(), String> {
        let (pass, reductions, cached) = (self.pass, self.pass.program().accumulators().count(), self.step_to_cache());
        self.write_row_steps(code, |code, number| {
            let cached = Vec::from_iter(cached.filter(|_| number + 1 == reductions).map(|it| Value::Step(it as u8)));
            pass.write_loop(
                code,
                (&[pass.reduction(number).0], &cached, None),
                LoopOrder::of_pass(number),
                |code, values| {
                    if !cached.is_empty() {
                        pass.store(code, &self.outputs[..1], &values[1..]);
                    }
                    pass.take(code, number, &values[0]);
                },
            )?;
            Ok(None)
        })?;
        if self.outputs.is_empty() {
            Ok(())
        } else {
            self.write_stores(pass, code, cached, LoopOrder::of_pass(reductions))
        }
    }

    fn write_stores(
        &self,
        pass: ReducePass<'_>,
        code: &mut String,
        cached: Option<usize>,
        order: LoopOrder,
    ) -> Result<(), String> {
        pass.write_loop(code, (&[], self.values, cached), order, |code, values| {
            pass.store(code, self.outputs, values);
        })
    }

    /// Finds the value of each row step, and stores the outputs that have one for each row. `accumulate` writes the
    /// code that takes a thread's terms for the reduction with some number, and gives the guard of that code.
    fn write_row_steps(
        &self,
        code: &mut String,
        mut accumulate: impl FnMut(&mut String, usize) -> Result<Option<Id>, String>,
    ) -> Result<(), String> {
        let pass = self.pass;
        for &step in pass.row_steps {
            let (number, mut each) = (pass.program().accumulators().position(|(at, _)| at == step), String::new());
            let value = if let Some(number) = number {
                pass.start(code, number);
                if let Some(guard) = accumulate(code, number)? {
                    write_block(&mut each, &format!("if fast{guard} >= SIGN"), &pass.take_again(number)?);
                }
                if number == 0 {
                    pass.wait_for_clearing(code);
                }
                self.share_result(&mut each, number)?
            } else {
                self.compute_step(&mut each, step)?
            };
            // The values move down, so that the first element's ends up first.
            for element in 0..pass.result_width() {
                let next = format!("row{step}_{}", element + 1);
                emit!(
                    each,
                    "    row{step}_{element} = {};",
                    if element + 1 < pass.result_width() { &next } else { &value }
                );
            }
            pass.each_element(code, number.into_iter(), each);
        }
        self.store_for_rows(code)
    }

    /// Gives the WGSL of a row step that is no reduction. Every thread computes it, unless that would take far longer
    /// than waiting for one thread of each row group.
    fn compute_step(&self, code: &mut String, step: usize) -> Result<String, String> {
        let (pass, mut own) = (self.pass, String::new());
        let program = pass.program().computing(&[step], &[], pass.row_steps);
        let value = pass.write_one(&mut own, &program, "starts", "element")?.remove(0);
        if !pass.config.is_cooperative || pass.program().steps[step].cost() < EXPENSIVE_STEP {
            code.push_str(&own);
            return Ok(value.get(0));
        }
        let is_wide = value.dtype.size() == 8;
        let (high, words) = if is_wide { ("", "") } else { (", 0u", ".x") };
        emit!(own, "    share_result(cells.own, vec2u({}{high}), {is_wide});", value.get(0));
        emit!(code, "    workgroupBarrier();");
        write_block(code, "if cells.is_member && assignment.thread_in_row_group == 0u", &own);
        emit!(code, "    workgroupBarrier();");
        Ok(format!("shared_result(cells, {is_wide}){words}"))
    }

    /// Gives the WGSL of a reduction's result, which every thread of the row group then has.
    fn share_result(&self, code: &mut String, number: usize) -> Result<String, String> {
        let (pass, own) = (self.pass, format!("bits{number}"));
        let is_wide = pass.reduction(number).1.result_type().size() == 8;
        let (share, bits) = match pass.config.is_cooperative {
            true => (
                format!("    share_result(cells.led, {own}, {is_wide});\n"),
                format!("shared_result(cells, {is_wide})"),
            ),
            false => (String::new(), own),
        };
        pass.finalise_exactly(code, number, (&pass.flushed(number), &pass.long_pass(number)?), &share);
        if !pass.reduction(number).1.may_doubt() {
            pass.wait_for_leaders(code);
        }
        Ok(pass.result(number, &bits))
    }

    fn store_for_rows(&self, code: &mut String) -> Result<(), String> {
        let (pass, first) = (self.pass, self.outputs.len());
        let (values, mut store, mut each, mut all) =
            (&pass.program().outputs[first..], String::new(), String::new(), String::new());
        if values.is_empty() {
            return Ok(());
        }
        let program = pass.program().computing(&[], values, pass.row_steps);
        for (output, value) in (first..).zip(pass.write_one(&mut store, &program, "starts", "element")?) {
            emit!(store, "    store{output}({}, {});", offset_at("starts", output, "element"), value.get(0));
        }
        write_block(&mut each, "if is_inside(slot, element)", &store);
        pass.each_element(&mut all, std::iter::empty(), each);
        write_block(code, "if assignment.thread_in_row_group == 0u && assignment.end != 0u", &all);
        Ok(())
    }

    /// A very expensive step that both the last reduction and the outputs need, such as the exponential of a softmax in
    /// `f64`. Each thread can keep it in its own elements of the first output, from one pass to the next, if that
    /// overwrites no input.
    fn step_to_cache(&self) -> Option<usize> {
        let (pass, program, placements) = (self.pass, self.pass.program(), &self.pass.terms.placements);
        let (dtype, last) = (self.outputs.first()?.dtype, program.accumulators().last()?.0);
        let [of_reduction, of_outputs] = [(&[last][..], &[][..]), (&[], self.values)].map(|(steps, values)| {
            let part = program.computing(steps, values, pass.row_steps);
            part.steps_for(&part.outputs)
        });
        let is_worth = |&step: &usize| {
            let is_shared =
                of_reduction[step] && of_outputs.get(step) == Some(&true) && !pass.row_steps.contains(&step);
            is_shared && program.steps[step].cost() >= EXPENSIVE_STEP && program.dtype(Value::Step(step as u8)) == dtype
        };
        (0..last).rfind(is_worth).filter(|_| !placements[1..].contains(&placements[0]))
    }
}
