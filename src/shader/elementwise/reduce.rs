//! The glue of a reduction. It loads and computes as any element-wise kernel does, but in a loop, and gives the lanes to
//! a tally instead of storing them. `wgsl/reductions/teams.wgsl` locates them, and `tests/snapshots` has a whole kernel.

use std::sync::Arc;

use super::compute::Compute;
use super::{BoundOperand, Code, Elementwise, Lanes, load, scalar_vectors, write_block};
use crate::plan::{Access, Formation, Space, TERMS_AT_ONCE, Teams, Traversal, Walk};
use crate::shader::library::library;
use crate::shader::linker::Declarations;
use crate::shader::memory::{Binding, Unit};
use crate::shader::numbers::{apply, wgsl_type};
use crate::shader::program::Program;
use crate::shader::tally::Tally;

const TEAMS: &str = include_str!("../../../wgsl/reductions/teams.wgsl");

/// Its operands are where it delivers, then the inputs, and then the terms' places if it gives one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduce {
    pub tally: Tally,
    pub formation: Formation,
    /// The program whose last step is the reduction, with the access of one run. Without it, the one input is records.
    pub terms: Option<Elementwise>,
    /// A bit for each operand that differs from term to term.
    moving: u32,
    /// Whether it delivers records, and not results.
    pub leaves_records: bool,
}

impl Reduce {
    pub fn of_terms(
        tally: Tally,
        program: &Arc<Program>,
        teams: &Teams,
        piece: &Space,
        page_bytes: u64,
        is_rolled: bool,
        leaves_records: bool,
    ) -> Self {
        let formation = teams.formation;
        let (lanes, access) = (formation.term_lanes * formation.result_lanes, teams.access(piece));
        let walk = Walk { traversal: Traversal::Flat, lanes, access, fold: None, takes_turns: true };
        let terms =
            Elementwise { program: Arc::clone(program), walk, placements: piece.placements(page_bytes), is_rolled };
        Self { tally, formation, terms: Some(terms), moving: teams.moving(piece), leaves_records }
    }

    pub fn of_records(tally: Tally, teams: &Teams) -> Self {
        Self { tally, formation: teams.formation, terms: None, moving: 0, leaves_records: false }
    }

    pub fn label(&self) -> String {
        match &self.terms {
            Some(terms) => terms.label(),
            None => format!("{} of parts -> {}", self.tally.op, self.tally.result_type()),
        }
    }

    pub fn writable_bindings(&self) -> Vec<bool> {
        let of_terms = |terms: &Elementwise| terms.bindings().iter().map(|binding| binding.is_writable).collect();
        self.terms.as_ref().map_or(vec![true, false], of_terms)
    }

    pub fn wgsl(&self) -> Result<String, String> {
        let Formation { term_lanes, result_lanes, has_sharers, is_one_row, .. } = self.formation;
        let mut glue = String::new();
        let text = &mut glue;
        emit!(text, "const TERM_LANES = {term_lanes}u;\nconst RESULT_LANES = {result_lanes}u;");
        emit!(text, "const HAS_SHARERS = {has_sharers};\nconst IS_ONE_ROW = {is_one_row};");
        self.declare_delivery(text);
        let body = match &self.terms {
            Some(terms) => self.take_terms(text, terms)?,
            None => merge_records(text),
        };
        emit!(text, "@compute @workgroup_size(WORKGROUP_SIZE)");
        emit!(text, "fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {{");
        emit!(text, "    if is_spare_group(group) {{ return; }}\n    let seat = seat_of(group, thread);");
        emit!(text, "    let slot = slot_spot(seat.first_slot + seat.team);\n{body}}}");
        self.tally.declare(text);
        Declarations::of([&glue, TEAMS])?.link(library()?)
    }

    fn declare_delivery(&self, text: &mut String) {
        if self.leaves_records {
            emit!(text, "@group(0) @binding(1) var<storage, read_write> records: array<Tally>;");
            emit!(text, "fn deliver(at: u32, tally: Tally) {{");
            emit!(text, "    if params.args.continues != 0u {{ records[at] = merge(records[at], tally); return; }}");
            emit!(text, "    records[at] = tally;\n}}");
        } else {
            let dtype = self.tally.result_type();
            let results =
                Binding { name: "results".into(), place: 0, unit: Unit::for_stores_of(dtype), is_writable: true };
            results.declare(text);
            results.declare_store(text, "store", dtype);
            let result = apply(&self.tally.leaving(), "conclude(tally)");
            emit!(text, "fn deliver(at: u32, tally: Tally) {{ store(at, {result}); }}");
        }
    }

    /// Declares what it needs, and gives the rest of `main`.
    fn take_terms(&self, text: &mut String, terms: &Elementwise) -> Result<String, String> {
        let bindings = terms.bindings();
        let operands = terms.operands(&bindings);
        let (inputs, lanes, runs) = (&operands[1..], terms.walk.lanes as usize, self.formation.runs_at_once as usize);
        let count = operands.len() + usize::from(self.tally.op.gives_a_place());
        let vectors = count.div_ceil(4);
        declare_sizes(text, count, terms.program.scalars.len());
        bindings[1..].iter().for_each(|binding| binding.declare(text));
        load::declare(text, inputs);
        declare_load_run(text, terms, inputs, vectors);
        let compute = Compute::new(&terms.program, inputs, runs * lanes, terms.is_rolled)?;
        compute.declare(text);

        // Every address comes before any load, as a branch between two loads would make the second wait for the first.
        let mut turn = String::new();
        for run in 0..runs {
            emit!(turn, "    let run{run} = run_spot(seat, number + {run}u * params.args.sharers);");
            for vector in 0..vectors {
                let moves = listed(4 * vector..4 * vector + 4, |operand| format!("{}u", self.moving >> operand & 1));
                emit!(
                    turn,
                    "    let offsets{run}_{vector} = locate_run(starts{vector}, run{run}, {vector}u, vec4u({moves}));"
                );
            }
        }
        for run in (0..runs).filter(|_| !inputs.is_empty()) {
            emit!(
                turn,
                "    let loaded{run} = load_run({});",
                listed(0..vectors, |vector| format!("offsets{run}_{vector}"))
            );
        }
        let lanes_of = |input: &BoundOperand<'_>| -> Lanes {
            (0..runs * lanes)
                .map(|lane| format!("loaded{}.input{}_{}", lane / lanes, input.index, lane % lanes))
                .collect()
        };
        let values = compute.write(&mut turn, &inputs.iter().map(lanes_of).collect::<Vec<_>>(), runs * lanes).remove(0);
        self.write_taking(&mut turn, &values, count - 1);

        let mut body = String::new();
        let results = 0..self.formation.result_lanes as usize;
        (0..vectors).for_each(|vector| emit!(body, "    let starts{vector} = locate_slot(slot, {vector}u);"));
        results.clone().for_each(|result| emit!(body, "    var running{result} = start();"));
        write_block(&mut body, &loop_over_runs(runs), &turn);
        emit!(body, "    let outlet = outlet_of(seat, thread);");
        // One copy of the code serves each lane in turn.
        let mut each_lane = String::from("    finish(seat, thread, outlet, lane, settle(running0));\n");
        results.skip(1).for_each(|result| emit!(each_lane, "    running{} = running{result};", result - 1));
        write_block(&mut body, "for (var lane = 0u; lane < RESULT_LANES; lane++)", &each_lane);
        Ok(body)
    }

    /// Makes a term of each lane of each run, and gives those to their results' tallies.
    fn write_taking(&self, text: &mut String, values: &[String], last_operand: usize) {
        let Formation { term_lanes, result_lanes, runs_at_once, .. } = self.formation;
        let (lanes, in_rows) = (values.len() / runs_at_once as usize, term_lanes > 1);
        let lane_in_run = |term: usize| if in_rows { term % lanes } else { 0 };
        emit!(text, "    // Take.");
        let mut edge = String::new();
        for (term, value) in values.iter().enumerate() {
            let (run, lane, vector, word) = (term / lanes, lane_in_run(term), last_operand / 4, last_operand % 4);
            let high = if self.tally.value_type().size() == 8 { "" } else { ", 0u" };
            let place = format!("~(offsets{run}_{vector} + {lane}u * lane_strides({vector}u))[{word}]");
            let place = if self.tally.op.gives_a_place() { &place } else { "0u" };
            emit!(text, "    var term{term} = vec3u({value}{high}, {place});");
            emit!(edge, "    term{term} = term_inside(term{term}, {lane}u, run{run});");
        }
        let is_cut: Vec<_> = (0..runs_at_once).map(|run| format!("(run{run}.lanes < TERM_LANES)")).collect();
        write_block(text, &format!("if {}", is_cut.join(" | ")), &edge);
        for result in 0..result_lanes as usize {
            let own: Vec<_> = (result..values.len()).step_by(result_lanes as usize).collect();
            for four in own.chunks(TERMS_AT_ONCE as usize) {
                let terms = listed(four.iter().copied(), |term| format!("term{term}"));
                emit!(text, "    running{result} = take_four(running{result}, {terms});");
            }
        }
    }
}

/// Declares `load_run`, which takes the operands' offsets at a run, and gives each lane of each input.
fn declare_load_run(text: &mut String, terms: &Elementwise, inputs: &[BoundOperand<'_>], vectors: usize) {
    let (mut code, lanes) = (Code::default(), terms.walk.lanes as usize);
    for input in inputs {
        let (vector, word) = (input.index / 4, input.index % 4);
        let lane = |lane: usize| format!("(offsets{vector} + {lane}u * lane_strides({vector}u))[{word}]");
        let address = match input.access {
            Access::Scattered => format!("array({})", listed(0..lanes, lane)),
            _ => format!("offsets{vector}[{word}]"),
        };
        emit!(code.once, "    let {} = {address};", input.address());
    }
    let values = load::write(&mut code, inputs, &terms.walk).concat();
    let field = |number: usize| {
        let input = &inputs[number / lanes];
        format!("input{}_{}: {}", input.index, number % lanes, wgsl_type(input.lane_type()))
    };
    emit!(text, "struct Loaded {{ {} }}", listed(0..values.len(), field));
    emit!(text, "fn load_run({}) -> Loaded {{", listed(0..vectors, |vector| format!("offsets{vector}: vec4u")));
    code.write(text);
    emit!(text, "    return Loaded({});\n}}", values.join(", "));
}

/// Declares what the kernel that merges records needs, and gives the rest of its `main`.
fn merge_records(text: &mut String) -> String {
    declare_sizes(text, 2, 0);
    emit!(text, "@group(0) @binding(2) var<storage, read> records: array<Tally>;");
    let mut body = String::new();
    emit!(body, "    let first = locate_slot(slot, 0u).y;\n    var tally = Tally();");
    write_block(&mut body, &loop_over_runs(1), "    tally = merge(tally, records[first + number]);");
    emit!(body, "    finish(seat, thread, outlet_of(seat, thread), 0u, tally);");
    body
}

fn declare_sizes(text: &mut String, operands: usize, scalars: usize) {
    emit!(text, "const OPERANDS = {operands}u;\nconst SCALAR_VECTORS = {}u;", scalar_vectors(scalars));
}

fn loop_over_runs(at_once: usize) -> String {
    format!("for (var number = seat.first; number < seat.end; number += {at_once}u * params.args.sharers)")
}

fn listed(numbers: impl Iterator<Item = usize>, item: impl Fn(usize) -> String) -> String {
    numbers.map(item).collect::<Vec<_>>().join(", ")
}
