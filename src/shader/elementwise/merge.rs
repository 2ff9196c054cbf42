//! What becomes of the accumulators after a pass: a row group merges them, and its leader finalises the result. A float
//! sum that is in doubt is then done again. `wgsl/reductions/merging.wgsl` and `long_sum.wgsl` have the means.

use super::pass::ReducePass;
use super::write_block;
use crate::shader::accumulator::Method;
use crate::shader::numbers::apply;

impl ReducePass<'_> {
    /// Writes the start of `main`, which clears the workgroup memory that the kernel expects to be zero.
    pub fn open_merging(&self, code: &mut String) {
        emit!(code, "    let leads = leads_a_slot(assignment, thread);");
        if self.config.is_cooperative {
            let (accumulators, mut clear) = (self.program().accumulator_list(), String::new());
            emit!(code, "    let cells = merge_cells_of(assignment, thread);");
            for (number, accumulator) in accumulators.iter().enumerate() {
                if !accumulators[..number].contains(accumulator) {
                    emit!(clear, "    {}_collect(cells, TRAITS{number});", accumulator.method().name);
                }
            }
            write_block(code, "if leads", &clear);
        }
        code.push_str(if self.program().may_doubt() { "    forget_doubts(thread);\n" } else { "" });
    }

    /// Comes before the first merge, and after the loads that lead to it, so that those need not wait.
    pub fn wait_for_clearing(&self, code: &mut String) {
        if self.config.is_cooperative || self.program().may_doubt() {
            emit!(code, "    workgroupBarrier();");
        }
    }

    /// The WGSL of a thread's own accumulator for the slot's `element`, within [`each_element`](Self::each_element).
    pub fn flushed(&self, number: usize) -> String {
        format!("{}_flush(running{number}_0, TRAITS{number})", self.reduction(number).1.method().name)
    }

    /// Has one copy of the code serve each `element` of the slot. The accumulators with these numbers move down.
    pub fn each_element(&self, code: &mut String, numbers: impl Iterator<Item = usize>, mut each: String) {
        for number in numbers {
            for element in 1..self.result_width() {
                emit!(each, "    running{number}_{} = running{number}_{element};", element - 1);
            }
        }
        match self.result_width() {
            1 => write_block(code, "", &format!("    let element = 0u;\n{each}")),
            _ => {
                write_block(
                    code,
                    "for (var element = 0u; element < RESULT_WIDTH + params.loop_zero; element++)",
                    &each,
                );
            }
        }
    }

    /// Merges each thread's `own` accumulator, and has the leader run `then` with the outcome in `merged`. Another
    /// merge must wait for a barrier.
    pub fn merge(&self, code: &mut String, number: usize, own: &str, then: &str) {
        let Method { name, .. } = self.reduction(number).1.method();
        let mut merged = own.to_owned();
        if self.config.is_cooperative {
            emit!(code, "    {name}_give(cells, {own}, TRAITS{number});\n    workgroupBarrier();");
            merged = format!("{name}_collect(cells, TRAITS{number})");
        }
        write_block(code, "if leads", &format!("    let merged = {merged};\n{then}"));
    }

    /// Merges, and leaves the leader what `finalise` gives in `bits<number>` and `is_in_doubt<number>`. It also runs
    /// `then`.
    pub fn finalise(&self, code: &mut String, number: usize, own: &str, then: &str) {
        let (accumulator, mut leader) = (self.reduction(number).1, String::new());
        emit!(code, "    var bits{number} = vec2u();\n    var is_in_doubt{number} = false;");
        let finalised = format!("{}_finalise(merged, TRAITS{number})", accumulator.method().name);
        if accumulator.is_float_sum() {
            emit!(leader, "    let rounded = {finalised};");
            emit!(leader, "    bits{number} = rounded.bits;\n    is_in_doubt{number} = rounded.is_in_doubt;");
        } else {
            emit!(leader, "    bits{number} = {finalised};");
        }
        self.merge(code, number, own, &(leader + then));
    }

    /// [`finalise`](Self::finalise), and then the slow path for a result in doubt, in which `add` adds the thread's
    /// terms to the long accumulator. The leader runs `then` after each.
    pub fn finalise_exactly(&self, code: &mut String, number: usize, (own, add): (&str, &str), then: &str) {
        self.finalise(code, number, own, then);
        if self.reduction(number).1.may_doubt() {
            let finalise = format!("    bits{number} = long_finalise(long, TRAITS{number});\n{then}");
            Self::add_exactly(code, number, add, &finalise);
        }
    }

    pub fn wait_for_leaders(&self, code: &mut String) {
        code.push_str(if self.config.is_cooperative { "    workgroupBarrier();\n" } else { "" });
    }

    /// The code that adds a thread's terms for the slot's `element` to the long accumulator, if the reduction has one.
    pub fn long_pass(&self, number: usize) -> Result<String, String> {
        let ((step, accumulator), mut code) = (self.reduction(number), String::new());
        let high = if accumulator.value_type().size() == 8 { "" } else { ", 0u" };
        if accumulator.may_doubt() {
            self.write_term_loop(&mut code, step, |code, term, _| {
                emit!(code, "    long_take(long, vec2u({term}{high}), TRAITS{number});");
            })?;
        }
        Ok(code)
    }

    /// The code that makes up for a thread's terms for the slot's `element`, which may have been wrong.
    pub fn take_again(&self, number: usize) -> Result<String, String> {
        let ((step, accumulator), running) = (self.reduction(number), format!("running{number}_0"));
        if accumulator.may_doubt() {
            return Ok(format!("    {running} = float_sum_unknown();\n"));
        }
        let mut code = format!("    {running} = {}_start(TRAITS{number});\n", accumulator.method().name);
        self.write_term_loop(&mut code, step, |code, term, place| {
            self.add(code, (number, 0), &[self.term(number, term, place)]);
        })?;
        Ok(code)
    }

    /// If any leader has `is_in_doubt<number>`, has every thread run `add`, and then those leaders `then`. All find
    /// their long accumulator in `long`. It is a barrier in any case.
    pub fn add_exactly(code: &mut String, number: usize, add: &str, then: &str) {
        let (mut batch, mut all) = (String::new(), String::new());
        emit!(batch, "    clear_shared_words(thread);");
        emit!(batch, "    let long = long_cells_of(assignment, thread, first, TRAITS{number});");
        write_block(&mut batch, "if long.is_member", add);
        emit!(batch, "    long_merge_copies(assignment, long, TRAITS{number});");
        write_block(&mut batch, &format!("if long.is_leader && is_in_doubt{number}"), then);
        let next = format!("first += long_cells(TRAITS{number})");
        write_block(
            &mut all,
            &format!("for (var first = 0u; first < params.args.row_groups_per_workgroup; {next})"),
            &batch,
        );
        emit!(all, "    clear_shared_words(thread);");
        write_block(code, &format!("if is_any_in_doubt(is_in_doubt{number})"), &all);
    }

    /// The WGSL of a reduction's result, from what `finalise` gave.
    pub fn result(&self, number: usize, bits: &str) -> String {
        apply(&self.reduction(number).1.leaving(), bits)
    }
}
