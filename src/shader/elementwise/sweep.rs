//! A thread's loop over its runs, in a kernel with reductions. It loads and computes as any element-wise kernel does, and
//! then gives the lanes to a tally or stores them.

use super::compute::Compute;
use super::locate::Edge;
use super::{BoundOperand, Code, Elementwise, Lanes, finish, load, write_block};
use crate::plan::{Access, Formation, TERMS_AT_ONCE};
use crate::shader::numbers::wgsl_type;
use crate::shader::tally::Tally;

/// Each method appends declarations to `text`, and statements to the `body` of `main`.
pub(super) struct Sweep<'a> {
    pub terms: &'a Elementwise,
    pub operands: &'a [BoundOperand<'a>],
    pub formation: Formation,
    /// A bit for each operand that differs from term to term.
    pub moving: u32,
    /// The operands, with the terms' places if those are one.
    pub count: usize,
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
            Access::Scattered => {
                format!("array({})", listed(0..self.lanes(), |lane| lane_offset(offsets, operand.index, lane)))
            }
            _ => format!("{offsets}{}[{}]", operand.index / 4, operand.index % 4),
        }
    }

    /// What all sweeps share: where the slot starts, and `load_run`, which gives each lane of each input.
    pub fn prepare(&self, text: &mut String, body: &mut String) {
        let (inputs, lanes, mut code) = (&self.operands[1..], self.lanes(), Code::default());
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

    /// The start of a turn, up to the value of a step in each lane of each run.
    fn compute(&self, text: &mut String, turn: &mut String, step: usize) -> Result<Lanes, String> {
        let (lanes, runs) = (self.lanes(), self.runs());
        // Every address comes before any load, as a branch between two loads would make the second wait for the first.
        for run in 0..runs {
            emit!(turn, "    let run{run} = run_spot(seat, number + {run}u * params.args.sharers);");
            for vector in self.vectors() {
                let moves = listed(4 * vector..4 * vector + 4, |operand| format!("{}u", self.moving >> operand & 1));
                emit!(
                    turn,
                    "    let offsets{run}_{vector} = locate_run(starts{vector}, run{run}, {vector}u, vec4u({moves}));"
                );
            }
        }
        let mut inputs = self.operands[1..].to_vec();
        for run in (0..runs).filter(|_| !inputs.is_empty()) {
            emit!(
                turn,
                "    let loaded{run} = load_run({});",
                listed(self.vectors(), |vector| format!("offsets{run}_{vector}"))
            );
        }
        let lanes_of = |input: &BoundOperand<'_>| -> Lanes {
            (0..runs * lanes)
                .map(|lane| format!("loaded{}.input{}_{}", lane / lanes, input.index, lane % lanes))
                .collect()
        };
        let mut values: Vec<_> = inputs.iter().map(lanes_of).collect();
        // The results of earlier sweeps are the last inputs, and have no memory.
        let program = self.terms.program.up_to(step);
        for (number, &dtype) in program.inputs[inputs.len()..].iter().enumerate() {
            inputs.push(BoundOperand { dtype, access: Access::Repeated, ..self.operands[0] });
            values.push(vec![format!("reduced{number}"); runs * lanes]);
        }
        let mut compute = Compute::new(&program, &inputs, runs * lanes, self.terms.is_rolled)?;
        compute.suffix = step.to_string();
        compute.declare(text);
        Ok(compute.write(turn, &values, runs * lanes).remove(0))
    }

    /// The sweep for the reduction with this number, at this step. It leaves `running<number>_<lane>` for each result.
    pub fn tally(
        &self,
        text: &mut String,
        body: &mut String,
        step: usize,
        number: usize,
        tally: Tally,
    ) -> Result<(), String> {
        let (mut turn, mut edge, name) = (String::new(), String::new(), tally.method().name);
        let values = self.compute(text, &mut turn, step)?;
        emit!(turn, "    // Take.");
        for (term, value) in values.iter().enumerate() {
            let (run, lane) = (term / self.lanes(), term % self.formation.term_lanes as usize);
            let high = if tally.value_type().size() == 8 { "" } else { ", 0u" };
            let place = format!("~{}", lane_offset(&format!("offsets{run}_"), self.count - 1, lane));
            emit!(
                turn,
                "    var term{term} = vec3u({value}{high}, {});",
                if tally.op.gives_a_place() { &place } else { "0u" }
            );
            emit!(edge, "    term{term} = term_inside(term{term}, {lane}u, run{run});");
        }
        let is_cut: Vec<_> = (0..self.runs()).map(|run| format!("(run{run}.lanes < TERM_LANES)")).collect();
        write_block(&mut turn, &format!("if {}", is_cut.join(" | ")), &edge);
        let results = self.formation.result_lanes as usize;
        for result in 0..results {
            let (running, own) =
                (format!("running{number}_{result}"), Vec::from_iter((result..values.len()).step_by(results)));
            emit!(body, "    var {running} = {name}_start();");
            for four in own.chunks(TERMS_AT_ONCE as usize) {
                let terms = listed(four, |term| format!("term{term}"));
                emit!(turn, "    {running} = {name}_take_four({running}, FourTerms({terms}), TRAITS{number});");
            }
        }
        write_block(body, &loop_over_runs(self.runs()), &turn);
        Ok(())
    }

    /// The sweep that stores the program's last step. An output that is not aligned must have four lanes.
    pub fn store(&self, text: &mut String, body: &mut String) -> Result<(), String> {
        let (mut turn, outputs) = (String::new(), &self.operands[..1]);
        finish::declare(text, outputs);
        let values = self.compute(text, &mut turn, self.terms.program.steps.len() - 1)?;
        for (run, lanes) in values.chunks(self.lanes()).enumerate() {
            let mut store = String::new();
            emit!(
                store,
                "    let {} = {};",
                outputs[0].address(),
                self.address(&outputs[0], &format!("offsets{run}_"))
            );
            emit!(store, "    let inside = vec4u(0u, 1u, 2u, 3u) < vec4u(run{run}.lanes);");
            finish::write(&mut store, outputs, &[lanes.to_vec()], Edge::Lanes);
            write_block(&mut turn, &format!("if run{run}.lanes != 0u"), &store);
        }
        write_block(body, &loop_over_runs(self.runs()), &turn);
        Ok(())
    }
}

fn lane_offset(offsets: &str, operand: usize, lane: usize) -> String {
    let (vector, word) = (operand / 4, operand % 4);
    format!("({offsets}{vector} + {lane}u * lane_strides({vector}u))[{word}]")
}

pub(super) fn loop_over_runs(at_once: usize) -> String {
    format!("for (var number = seat.first; number < seat.end; number += {at_once}u * params.args.sharers)")
}

pub(super) fn listed<T>(things: impl IntoIterator<Item = T>, item: impl Fn(T) -> String) -> String {
    things.into_iter().map(item).collect::<Vec<_>>().join(", ")
}
