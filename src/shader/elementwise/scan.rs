//! Generates the kernel that goes through the terms of a scan. `wgsl/scans/terms.wgsl` has most of its code.

use super::pass::{LoopOrder, ReducePass};
use super::{Elements, array, write_block};
use crate::plan::ReduceConfig;
use crate::shader::memory::{self, Unit};
use crate::shader::numbers::{apply, wgsl_type};
use crate::shader::{Program, ScanAccumulator, ScanMethod, Value};
use crate::types::{DType, Op, ScanOp, ScanResults, Scanning};

const TERMS: &str = include_str!("../../../wgsl/scans/terms.wgsl");
const STAGING: &str = include_str!("../../../wgsl/scans/staging.wgsl");
const BINS: &str = include_str!("../../../wgsl/scans/bins.wgsl");

/// The program's last step is the scan, and its operands are followed by the partial results.
#[derive(Clone, Copy)]
pub(super) struct ScanPass<'a> {
    pass: ReducePass<'a>,
    scanning: Scanning,
    accumulator: ScanAccumulator,
    /// Whether it writes results. If not, it only finds what each part comes to.
    is_downsweep: bool,
}

/// A value of one or two words as a `vec2u`.
fn widened(dtype: DType, value: &str) -> String {
    if dtype.size() == 8 { value.into() } else { format!("vec2u({value}, 0u)") }
}

/// Whether results go through workgroup memory. That needs whole words, and several vectors of them from each thread.
fn stages_results(config: ReduceConfig, results: ScanResults, dtype: DType) -> bool {
    let bytes = (config.term_width * config.vectors_at_once) as usize * dtype.size();
    results == ScanResults::Prefixes && config.are_compact && config.axes != (0, 0) && dtype.size() >= 4 && bytes >= 32
}

/// What the output's binding must be an array of, if its access does not say.
pub(super) fn output_unit(program: &Program, config: ReduceConfig) -> Option<Unit> {
    let Op::Scan(Scanning { results, .. }) = program.steps.last()?.op else { return None };
    let is_staged = stages_results(config, results, program.dtype(program.outputs[0]));
    if results == ScanResults::Bins { Some(Unit::Atomic) } else { is_staged.then_some(Unit::WORD) }
}

impl<'a> ScanPass<'a> {
    pub fn new(pass: ReducePass<'a>, is_downsweep: bool) -> Result<Self, String> {
        let step = pass.program().steps.last().ok_or("a scan has no steps")?;
        let Op::Scan(scanning) = step.op else { return Err("a scan must be the last step".into()) };
        Ok(Self { pass, scanning, accumulator: ScanAccumulator::new(scanning, step.dtype), is_downsweep })
    }

    pub fn sources(&self) -> Vec<&'static str> {
        [self.accumulator.method().sources(), vec![TERMS, STAGING, BINS]].concat()
    }

    /// Declares what `terms.wgsl` leaves open, in a kernel with so many bindings before that of the partial results.
    pub fn declare(&self, text: &mut String, bindings: usize) {
        let Self { pass, scanning, accumulator, is_downsweep } = *self;
        emit!(text, "const ELEMENTS = {}u;\nconst TRAITS = {};", pass.elements(), accumulator.traits());
        emit!(text, "@group(0) @binding({}) var<storage, read_write> partials: array<Partial>;", bindings + 1);
        let (result_type, result) = (wgsl_type(pass.operands[0].dtype), apply(&accumulator.leaving(), "bits"));
        emit!(text, "fn result_of(bits: vec2u) -> {result_type} {{ return {result}; }}");
        let old = widened(accumulator.value_type(), &apply(&accumulator.entering(), "load0(at)"));
        let is_combined = scanning.scatters() && scanning.op != ScanOp::Latest;
        let all = if is_combined { format!("running_take(running, {old})") } else { "running".into() };
        let store = format!("store0(at, result_of(running_result({all}, TRAITS)));");
        emit!(text, "fn finish_run(at: u32, running: Running) {{ {} }}", if is_downsweep { &store } else { "" });
    }

    /// The start of `main`, which defines `assignment` and `slot`.
    pub fn opening(&self) -> String {
        let (number, thread) = match self.scanning.results {
            ScanResults::Bins => ("group_number(group)", "thread"),
            _ => ("thread_number(group, thread)", "0u"),
        };
        let mut code = String::new();
        emit!(code, "    var assignment = part_assignment({number}, {thread});");
        emit!(code, "    let slot = slot_position(assignment.first_slot);");
        code
    }

    /// Writes the rest of `main`.
    pub fn write(&self, code: &mut String) -> Result<(), String> {
        let (pass, results) = (self.pass, self.scanning.results);
        let step = pass.program().steps.len() - 1;
        let computed = (&[step][..], &pass.program().steps[step].operands[1..], None);
        if results == ScanResults::Bins {
            emit!(code, "    clear_bins(thread);");
            pass.write_loop(code, computed, LoopOrder::Forward, |code, values| self.add_to_bins(code, values))?;
            emit!(code, "    flush_bins(thread, starts0.x);");
            return Ok(());
        }
        let partials = pass.count - 1;
        emit!(code, "    let partial = starts{}[{}] + assignment.part;", partials / 4, partials % 4);
        emit!(code, "    var state = resume(partial);");
        if results == ScanResults::Runs && !self.is_downsweep {
            self.skip_to_last_run(code, computed.1)?;
        }
        let order = if self.is_staged() { LoopOrder::InStep } else { LoopOrder::Forward };
        pass.write_loop(code, computed, order, |code, values| match values {
            [terms, indices] => {
                let both = |it| [terms, indices].map(|own| widened(own.dtype, &own.get(it))).join(", ");
                let terms = array(pass.elements(), |element| format!("vec4u({})", both(element)));
                emit!(code, "    state = scatter_each(state, {terms}, terms_from(vector0), starts0.x);");
            }
            _ => self.scan(code, &values[0]),
        })?;
        emit!(code, "    if assignment.end == 0u {{ return; }}");
        match results {
            ScanResults::Runs => emit!(code, "    if ends_its_line(assignment) {{ end_run(state, starts0.x); }}"),
            ScanResults::Last => {
                emit!(code, "    if ends_its_line(assignment) {{ finish_run(starts0.x, state.running); }}");
            }
            _ => {}
        }
        emit!(code, "    suspend(partial, state);");
        Ok(())
    }

    /// Moves a thread's start to the iteration in which its last run of equal indices begins. A partial result holds
    /// no earlier run, so the upsweep need not read their values.
    fn skip_to_last_run(&self, code: &mut String, indices: &[Value]) -> Result<(), String> {
        emit!(code, "    var last_index = NO_INDEX;");
        self.pass.write_loop(code, (&[], indices, None), LoopOrder::Forward, |code, values| {
            let index = widened(values[0].dtype, &values[0].get(self.pass.elements() - 1));
            emit!(code, "    if any({index} != last_index) {{ assignment.first = number; }}");
            emit!(code, "    last_index = {index};");
        })
    }

    /// Takes an iteration's terms. The fast path has a copy of the code for each, and no branch.
    fn scan(&self, code: &mut String, terms: &Elements) {
        let (pass, mut slow) = (self.pass, String::new());
        let count = pass.elements();
        let stored = if self.is_downsweep && self.scanning.results == ScanResults::Prefixes { 0..count } else { 0..0 };
        emit!(code, "    let terms = {};", array(count, |element| widened(terms.dtype, &terms.get(element))));
        stored.clone().for_each(|element| emit!(code, "    var prefix{element}: vec2u;"));
        emit!(slow, "    let scanned = scan_each(state.running, terms, terms_from(vector0));");
        emit!(slow, "    state.running = scanned.running;");
        stored.clone().for_each(|element| emit!(slow, "    prefix{element} = scanned.results[{element}];"));
        if pass.is_rolled {
            code.push_str(&slow);
        } else {
            let may_fail = matches!(self.accumulator.method(), ScanMethod::FloatSum { .. });
            emit!(code, "    var tried = state.running;");
            if may_fail {
                let larger = |so_far, element| format!("max({so_far}, term_size(terms[{element}]))");
                emit!(code, "    tried = running_expect(tried, {});", (0..count).fold("0u".into(), larger));
            }
            for element in 0..count {
                let (term, prefix) = (format!("terms[{element}]"), format!("prefix{element}"));
                match (may_fail, stored.contains(&element)) {
                    (true, true) => {
                        emit!(code, "    let next{element} = running_try_prefix(tried, {term}, TRAITS);");
                        emit!(code, "    tried = next{element}.running;\n    {prefix} = next{element}.bits;");
                    }
                    (true, false) => emit!(code, "    tried = running_try(tried, {term});"),
                    (false, true) => emit!(
                        code,
                        "    tried = running_take(tried, {term});\n    {prefix} = running_result(tried, TRAITS);"
                    ),
                    (false, false) => emit!(code, "    tried = running_take(tried, {term});"),
                }
            }
            let holds = if may_fail { " && running_holds(tried)" } else { "" };
            write_block(code, &format!("if terms_from(vector0) == ELEMENTS{holds}"), "    state.running = tried;");
            write_block(code, "else", &slow);
        }
        let (dtype, results) =
            (pass.operands[0].dtype, Vec::from_iter(stored.map(|it| format!("result_of(prefix{it})"))));
        if self.is_staged() {
            store_through_workgroup(code, &memory::pack(dtype, &results));
        } else if !results.is_empty() {
            pass.store(code, &pass.operands[..1], &[Elements::apart(dtype, results)]);
        }
    }

    fn is_staged(&self) -> bool {
        let ReducePass { config, operands, .. } = self.pass;
        self.is_downsweep && stages_results(config, self.scanning.results, operands[0].dtype)
    }

    fn add_to_bins(&self, code: &mut String, values: &[Elements]) {
        let (terms, indices, width) = (&values[0], &values[1], self.pass.config.term_width as usize);
        for element in 0..self.pass.elements() {
            let (index, term) = (indices.get(element), widened(terms.dtype, &terms.get(element)));
            let is_inside = format!("is_inside(vector{}, {}u)", element / width, element % width);
            emit!(code, "    if {is_inside} {{ add_to_bin(thread, starts0.x, {index}, {term}); }}");
        }
    }
}

/// See `staging.wgsl`.
fn store_through_workgroup(code: &mut String, words: &[String]) {
    let (mut own, mut turn) = (String::new(), String::from("    workgroupBarrier();\n"));
    words.iter().enumerate().for_each(|(number, word)| emit!(own, "    stage(thread, {number}u, {word});"));
    emit!(own, "    stage_range(thread, offsets0_0.x, terms_from(vector0));");
    let has_turns = words.len() > 8;
    write_block(&mut turn, if has_turns { "if thread / STAGED_THREADS == turn" } else { "" }, &own);
    emit!(turn, "    workgroupBarrier();\n    store_staged(thread, 0u);\n    store_staged(thread, 1u);");
    write_block(code, if has_turns { "for (var turn = 0u; turn < THREAD_WORDS / 8u; turn++)" } else { "" }, &turn);
}
