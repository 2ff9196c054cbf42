//! A thread's loop over its runs, in a kernel with reductions. It loads and computes as any element-wise kernel does, and
//! then gives the lanes to a tally or stores them.

use super::compute::Compute;
use super::locate::Edge;
use super::{BoundOperand, Code, Elementwise, Lanes, array, finish, listed, load, write_block};
use crate::plan::{Access, Formation, TERMS_AT_ONCE};
use crate::shader::numbers::wgsl_type;
use crate::shader::program::{Step, Value};
use crate::types::tuning::AHEAD_COST;

/// Each method appends declarations to `text`, and statements to the `body` of `main`.
pub(super) struct Sweep<'a> {
    pub terms: &'a Elementwise,
    pub operands: &'a [BoundOperand<'a>],
    pub formation: Formation,
    /// A bit for each operand that differs from term to term.
    pub moving: u32,
    /// The operands, with the terms' places if those are one.
    pub count: usize,
    /// The steps that are computed once for a row, and not in each sweep.
    pub row_steps: &'a [usize],
    /// See [`step_to_park`].
    pub parked: Option<usize>,
}

impl Sweep<'_> {
    fn lanes(&self) -> usize {
        self.terms.walk.lanes as usize
    }

    fn runs(&self) -> usize {
        self.formation.runs_at_once as usize
    }

    fn vectors(&self) -> std::ops::Range<usize> {
        0..self.count.div_ceil(4)
    }

    /// An operand's address, where `offsets` and a number name the vectors of a run's offsets.
    fn address(&self, operand: &BoundOperand<'_>, offsets: &str) -> String {
        match operand.access {
            Access::Scattered => array(self.lanes(), |lane| lane_offset(offsets, operand.index, lane)),
            _ => format!("{offsets}{}[{}]", operand.index / 4, operand.index % 4),
        }
    }

    /// The inputs, and then the output if a value waits there.
    fn loaded(&self) -> Vec<BoundOperand<'_>> {
        self.operands[1..].iter().chain(self.parked.map(|_| &self.operands[0])).copied().collect()
    }

    /// What all sweeps share: where the slot starts, and `load_run`, which gives each lane of each input.
    pub fn prepare(&self, text: &mut String, body: &mut String) {
        let (inputs, lanes, mut code) = (&self.loaded(), self.lanes(), Code::default());
        load::declare(text, inputs);
        for input in inputs {
            emit!(code.once, "    let {} = {};", input.address(), self.address(input, "offsets"));
        }
        let values = load::write(&mut code, inputs, &self.terms.walk).concat();
        let field = |number: usize| {
            let input = &inputs[number / lanes];
            format!("input{}_{}: {}", input.index, number % lanes, wgsl_type(input.lane_type()))
        };
        emit!(text, "struct Loaded {{ {} }}", listed(0..values.len(), field));
        emit!(text, "fn load_run({}) -> Loaded {{", listed(self.vectors(), |vector| format!("offsets{vector}: vec4u")));
        code.write(text);
        emit!(text, "    return Loaded({});\n}}", values.join(", "));
        self.vectors().for_each(|vector| emit!(body, "    let starts{vector} = locate_slot(slot, {vector}u);"));
    }

    /// The start of a turn. Gives each lane of each of [`loaded`](Self::loaded), run after run.
    fn load(&self, turn: &mut String) -> Vec<Lanes> {
        let (lanes, runs, inputs) = (self.lanes(), self.runs(), self.loaded());
        // Every address comes before any load, as a branch between two loads would make the second wait for the first.
        for run in 0..runs {
            emit!(turn, "    let run{run} = run_spot(seat, number + {run}u * params.args.sharers);");
            for vector in self.vectors() {
                let moves = listed(4 * vector..4 * vector + 4, |operand| format!("{}u", self.moving >> operand & 1));
                let offsets = format!("locate_run(starts{vector}, run{run}, {vector}u, vec4u({moves}))");
                emit!(turn, "    let offsets{run}_{vector} = {offsets};");
            }
        }
        for run in (0..runs).filter(|_| !inputs.is_empty()) {
            let offsets = listed(self.vectors(), |vector| format!("offsets{run}_{vector}"));
            emit!(turn, "    let loaded{run} = load_run({offsets});");
        }
        let lane_of = |index: usize, lane: usize| format!("loaded{}.input{index}_{}", lane / lanes, lane % lanes);
        inputs.iter().map(|input| (0..runs * lanes).map(|lane| lane_of(input.index, lane)).collect()).collect()
    }

    /// Gives these steps in so many lanes, from the lanes of each input. After those may come the parked step's.
    fn compute(
        &self,
        text: &mut String,
        code: &mut String,
        steps: &[usize],
        mut values: Vec<Lanes>,
        lanes: usize,
    ) -> Result<Vec<Lanes>, String> {
        let mut inputs = self.loaded()[..values.len()].to_vec();
        let mut known = Vec::from_iter(self.parked.filter(|_| values.len() == self.operands.len()));
        for &step in self.row_steps.iter().filter(|&&step| step < steps[0]) {
            let dtype = self.terms.program.dtype(Value::Step(step as u8));
            // It has no memory, so only its type and its access mean anything.
            inputs.push(BoundOperand { dtype, access: Access::Repeated, ..self.operands[0] });
            values.push(vec![format!("row{step}"); lanes]);
            known.push(step);
        }
        let program = self.terms.program.part(steps, &known);
        let mut compute = Compute::new(&program, &inputs, lanes, self.terms.is_rolled && lanes > 1)?;
        compute.suffix = steps[0].to_string();
        compute.declare(text);
        Ok(compute.write(code, &values, lanes))
    }

    /// Defines `row<step>` for a step that needs only earlier ones of [`row_steps`](Self::row_steps).
    pub fn compute_once(&self, text: &mut String, body: &mut String, step: usize) -> Result<(), String> {
        let unused = self.operands[1..].iter().map(|input| vec![format!("{}()", wgsl_type(input.lane_type()))]);
        let mut code = String::new();
        let value = self.compute(text, &mut code, &[step], unused.collect(), 1)?.concat().concat();
        emit!(code, "    row{step} = {value};");
        emit!(body, "    var row{step}: {};", wgsl_type(self.terms.program.dtype(Value::Step(step as u8))));
        write_block(body, "", &code);
        Ok(())
    }

    /// The sweep for the reduction with this number. It leaves `running<number>_<lane>` for each result.
    pub fn tally(&self, text: &mut String, body: &mut String, number: usize) -> Result<(), String> {
        let tallies: Vec<_> = self.terms.program.tallies().collect();
        let ((step, tally), parks) = (tallies[number], self.parked.filter(|_| number + 1 == tallies.len()));
        let (mut turn, mut edge, name) = (String::new(), String::new(), tally.method().name);
        let mut inputs = self.load(&mut turn);
        inputs.truncate(self.operands.len() - 1);
        let steps: Vec<_> = [step].into_iter().chain(parks).collect();
        let computed = self.compute(text, &mut turn, &steps, inputs, self.runs() * self.lanes())?;
        computed[1..].iter().for_each(|parked| self.write_stores(&mut turn, parked));

        emit!(turn, "    // Take.");
        for (term, value) in computed[0].iter().enumerate() {
            let (run, lane) = (term / self.lanes(), term % self.formation.term_lanes as usize);
            let high = if tally.value_type().size() == 8 { "" } else { ", 0u" };
            let place = format!("~{}", lane_offset(&format!("offsets{run}_"), self.count - 1, lane));
            let place = if tally.op.gives_a_place() { &place } else { "0u" };
            emit!(turn, "    var term{term} = vec3u({value}{high}, {place});");
            emit!(edge, "    term{term} = term_inside(term{term}, {lane}u, run{run});");
        }
        let is_cut: Vec<_> = (0..self.runs()).map(|run| format!("(run{run}.lanes < TERM_LANES)")).collect();
        write_block(&mut turn, &format!("if {}", is_cut.join(" | ")), &edge);
        let results = self.formation.result_lanes as usize;
        for result in 0..results {
            let running = format!("running{number}_{result}");
            emit!(body, "    var {running} = {name}_start();");
            for four in Vec::from_iter((result..computed[0].len()).step_by(results)).chunks(TERMS_AT_ONCE as usize) {
                let terms = listed(four, |term| format!("term{term}"));
                emit!(turn, "    {running} = {name}_take_four({running}, FourTerms({terms}), TRAITS{number});");
            }
        }
        self.write_loop(body, &turn, number);
        Ok(())
    }

    /// The sweep that stores the program's last step.
    pub fn store(&self, text: &mut String, body: &mut String) -> Result<(), String> {
        let (mut turn, last) = (String::new(), self.terms.program.steps.len() - 1);
        finish::declare(text, &self.operands[..1]);
        let inputs = self.load(&mut turn);
        let values = self.compute(text, &mut turn, &[last], inputs, self.runs() * self.lanes())?;
        self.write_stores(&mut turn, &values[0]);
        self.write_loop(body, &turn, self.terms.program.tallies().count());
        Ok(())
    }

    /// Every other sweep goes backward, so that it starts with what is likeliest to be in the cache.
    fn write_loop(&self, body: &mut String, turn: &str, sweep: usize) {
        if sweep.is_multiple_of(2) {
            return write_block(body, &loop_over_runs(self.runs()), turn);
        }
        let step = format!("{}u * params.args.sharers", self.runs());
        let head = format!(
            "for (var number = seat.first + params.args.runs_in_part - {step}; number < SIGN; number -= {step})"
        );
        write_block(body, &head, &format!("    if number >= seat.end {{ continue; }}\n{turn}"));
    }

    /// An output that is not aligned must have four lanes.
    fn write_stores(&self, turn: &mut String, values: &[String]) {
        let output = self.operands[0];
        for (run, lanes) in values.chunks(self.lanes()).enumerate() {
            let mut store = String::new();
            emit!(store, "    let {} = {};", output.address(), self.address(&output, &format!("offsets{run}_")));
            emit!(store, "    let inside = vec4u(0u, 1u, 2u, 3u) < vec4u(run{run}.lanes);");
            finish::write(&mut store, &[output], &[lanes.to_vec()], Edge::Lanes);
            write_block(turn, &format!("if run{run}.lanes != 0u"), &store);
        }
    }
}

/// A dear step that both the last reduction and the result need, such as the exponential of a softmax. Each thread can
/// keep it in its own elements of the output from one sweep to the next, if that overwrites no input that is still needed.
pub(super) fn step_to_park(terms: &Elementwise, row_steps: &[usize]) -> Option<usize> {
    let (program, last) = (&terms.program, terms.program.steps.len() - 1);
    let [of_tally, of_result] = [program.tallies().last()?.0, last].map(|step| program.needs(step, row_steps));
    let is_in_output = |value: Value| matches!(value, Value::Input(input) if terms.placements[usize::from(input) + 1] == terms.placements[0]);
    (0..last).rev().find(|&step| {
        let (value, Step { op, dtype, .. }) = (Value::Step(step as u8), &program.steps[step]);
        of_tally.contains(&value)
            && of_result.contains(&value)
            && op.cost(*dtype) >= AHEAD_COST
            && program.dtype(value) == program.dtype(program.outputs[0])
            && !program.needs(last, &[row_steps, &[step]].concat()).into_iter().any(is_in_output)
    })
}

fn lane_offset(offsets: &str, operand: usize, lane: usize) -> String {
    let (vector, word) = (operand / 4, operand % 4);
    format!("({offsets}{vector} + {lane}u * lane_strides({vector}u))[{word}]")
}

pub(super) fn loop_over_runs(at_once: usize) -> String {
    format!("for (var number = seat.first; number < seat.end; number += {at_once}u * params.args.sharers)")
}
