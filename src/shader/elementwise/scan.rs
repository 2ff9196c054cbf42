//! Generates the kernel that goes through the terms of a scan. `wgsl/scans/terms.wgsl` has most of its code.

use super::pass::ReducePass;
use super::{Elements, array, write_block};
use crate::shader::numbers::{apply, wgsl_type};
use crate::shader::{ScanAccumulator, ScanMethod};
use crate::types::{DType, Op, ScanOp, ScanResults, Scanning};

const TERMS: &str = include_str!("../../../wgsl/scans/terms.wgsl");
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

impl<'a> ScanPass<'a> {
    pub fn new(pass: ReducePass<'a>, is_downsweep: bool) -> Result<Self, String> {
        let step = pass.program().steps.last().ok_or("a scan has no steps")?;
        let Op::Scan(scanning) = step.op else { return Err("a scan must be the last step".into()) };
        Ok(Self { pass, scanning, accumulator: ScanAccumulator::new(scanning, step.dtype), is_downsweep })
    }

    pub fn sources(&self) -> Vec<&'static str> {
        [self.accumulator.method().sources(), vec![TERMS, BINS]].concat()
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
        emit!(code, "    if is_spare_part({number}) {{ return; }}");
        emit!(code, "    let assignment = part_assignment({number}, {thread});");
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
            pass.write_loop(code, computed, false, |code, values| self.add_to_bins(code, values))?;
            emit!(code, "    flush_bins(thread, starts0.x);");
            return Ok(());
        }
        let partials = pass.count - 1;
        emit!(code, "    let partial = starts{}[{}] + assignment.part;", partials / 4, partials % 4);
        emit!(code, "    var state = resume(partial);");
        pass.write_loop(code, computed, false, |code, values| match values {
            [terms, indices] => {
                let both = |it| [terms, indices].map(|own| widened(own.dtype, &own.get(it))).join(", ");
                let terms = array(pass.elements(), |element| format!("vec4u({})", both(element)));
                emit!(code, "    state = scatter_each(state, {terms}, terms_from(vector0), starts0.x);");
            }
            _ => self.scan(code, &values[0]),
        })?;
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
            let (take, holds) = if may_fail { ("try", " && running_holds(tried)") } else { ("take", "") };
            emit!(code, "    var tried = state.running;");
            if may_fail {
                let larger = |so_far, element| format!("max({so_far}, term_size(terms[{element}]))");
                emit!(code, "    tried = running_expect(tried, {});", (0..count).fold("0u".into(), larger));
            }
            for element in 0..count {
                emit!(code, "    tried = running_{take}(tried, terms[{element}]);");
                if stored.contains(&element) {
                    emit!(code, "    prefix{element} = running_result(tried, TRAITS);");
                }
            }
            write_block(code, &format!("if terms_from(vector0) == ELEMENTS{holds}"), "    state.running = tried;");
            write_block(code, "else", &slow);
        }
        if !stored.is_empty() {
            let results = stored.map(|element| format!("result_of(prefix{element})")).collect();
            pass.store(code, &pass.operands[..1], &[Elements::apart(pass.operands[0].dtype, results)]);
        }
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
