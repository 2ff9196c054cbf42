//! The glue of a kernel with reductions. `wgsl/reductions/teams.wgsl` seats its threads, and `tests/snapshots` has a
//! whole one. Its `main` is one [`Sweep`] through the terms for each reduction, and then it delivers.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::sweep::{Sweep, loop_over_runs, step_to_park};
use super::{Elementwise, OPEN_MAIN, listed, scalar_vectors, write_block};
use crate::plan::{Formation, Space, Teams, Traversal, Walk};
use crate::shader::library::library;
use crate::shader::linker::Declarations;
use crate::shader::memory::{Binding, Unit};
use crate::shader::numbers::{apply, wgsl_type};
use crate::shader::program::Program;
use crate::shader::tally::{Method, Tally};

const TEAMS: &str = include_str!("../../../wgsl/reductions/teams.wgsl");

/// What the first operand receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Delivery {
    /// The result of the program's one reduction, which is its last step.
    Results,
    /// The tally of each part of that reduction's terms.
    Records,
    /// An element for each term: the program goes on after its reductions.
    Elements,
}

/// Its operands are where it delivers, then the inputs, and then the terms' places if it gives one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduce {
    tallies: SmallVec<[Tally; 4]>,
    formation: Formation,
    /// The program, with the access of one run. Without it, the one input is records.
    terms: Option<Elementwise>,
    /// A bit for each operand that differs from term to term.
    moving: u32,
    delivery: Delivery,
}

impl Reduce {
    pub fn of_terms(
        program: &Arc<Program>,
        teams: &Teams,
        piece: &Space,
        page_bytes: u64,
        is_rolled: bool,
        delivery: Delivery,
    ) -> Self {
        let (formation, tallies) = (teams.formation, program.tallies().map(|(_, tally)| tally).collect());
        let (lanes, access) = (formation.term_lanes * formation.result_lanes, teams.access(piece));
        let walk = Walk { traversal: Traversal::Flat, lanes, access, fold: None, takes_turns: true };
        let terms =
            Elementwise { program: Arc::clone(program), walk, placements: piece.placements(page_bytes), is_rolled };
        Self { tallies, formation, terms: Some(terms), moving: teams.moving(piece), delivery }
    }

    pub fn of_records(tally: Tally, teams: &Teams) -> Self {
        Self {
            tallies: smallvec![tally],
            formation: teams.formation,
            terms: None,
            moving: 0,
            delivery: Delivery::Results,
        }
    }

    pub fn label(&self) -> String {
        let of_parts = |tally: Tally| format!("{} of parts -> {}", tally.op, tally.result_type());
        self.terms.as_ref().map_or_else(|| of_parts(self.tallies[0]), Elementwise::label)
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
        self.declare_tally(text);
        self.declare_delivery(text);
        let body = match &self.terms {
            Some(terms) => self.sweep_terms(text, terms)?,
            None => merge_records(text),
        };
        emit!(text, "{OPEN_MAIN}");
        emit!(text, "    if is_spare_group(group) {{ return; }}\n    let seat = seat_of(group, thread);");
        emit!(text, "    let slot = slot_spot(seat.first_slot + seat.team);\n{body}}}");
        Declarations::of([&glue, TEAMS])?.link(library()?)
    }

    /// Declares `Tally` and `merge`; and for each reduction, a `settle` and a `conclude` that end in its number.
    fn declare_tally(&self, text: &mut String) {
        let methods = Tally::methods(&self.tallies);
        let each = |item: &dyn Fn(&Method) -> String| listed(&methods, item);
        emit!(text, "struct Tally {{ {} }}", each(&|method| format!("{}: {}Tally", method.name, method.type_name)));
        let merged = each(&|Method { name, .. }| format!("{name}_merge(a.{name}, b.{name})"));
        emit!(text, "fn merge(a: Tally, b: Tally) -> Tally {{ return Tally({merged}); }}");
        for (number, tally) in self.tallies.iter().enumerate() {
            let (Method { name, type_name, .. }, traits) = (tally.method(), format!("TRAITS{number}"));
            emit!(text, "const {traits} = {};", tally.traits());
            emit!(text, "fn settle{number}(running: {type_name}Running) -> Tally {{\n    var tally = Tally();");
            emit!(text, "    tally.{name} = {name}_settle(running, {traits});\n    return tally;\n}}");
            let result = apply(&tally.leaving(), &format!("{name}_conclude(tally.{name}, {traits})"));
            emit!(
                text,
                "fn conclude{number}(tally: Tally) -> {} {{ return {result}; }}",
                wgsl_type(tally.result_type())
            );
        }
    }

    fn declare_delivery(&self, text: &mut String) {
        if self.delivery == Delivery::Records {
            emit!(text, "@group(0) @binding(1) var<storage, read_write> records: array<Tally>;");
            emit!(text, "fn deliver(at: u32, tally: Tally) {{");
            emit!(text, "    if params.args.continues != 0u {{ records[at] = merge(records[at], tally); return; }}");
            emit!(text, "    records[at] = tally;\n}}");
        } else if self.delivery == Delivery::Results {
            let dtype = self.tallies[0].result_type();
            let results =
                Binding { name: "results".into(), place: 0, unit: Unit::for_stores_of(dtype), is_writable: true };
            results.declare(text);
            results.declare_store(text, "store", dtype);
            emit!(text, "fn deliver(at: u32, tally: Tally) {{ store(at, conclude0(tally)); }}");
        }
    }

    /// Declares what the sweeps need, and gives the rest of `main`.
    fn sweep_terms(&self, text: &mut String, terms: &Elementwise) -> Result<String, String> {
        let bindings = terms.bindings();
        let operands = terms.operands(&bindings);
        let count = operands.len() + usize::from(self.tallies[0].op.gives_a_place());
        declare_sizes(text, count, terms.program.scalars.len());
        bindings.iter().for_each(|binding| binding.declare(text));
        let mut row_steps = if self.delivery == Delivery::Elements { terms.program.row_steps() } else { Vec::new() };
        row_steps.retain(|&step| step + 1 < terms.program.steps.len());
        let parked = step_to_park(terms, &row_steps).filter(|_| self.delivery == Delivery::Elements);
        let (formation, moving, mut body) = (self.formation, self.moving, String::new());
        let sweep = Sweep { terms, operands: &operands, formation, moving, count, row_steps: &row_steps, parked };
        sweep.prepare(text, &mut body);
        if self.delivery == Delivery::Elements {
            for &step in &row_steps {
                let Some(number) = terms.program.tallies().position(|(at, _)| at == step) else {
                    sweep.compute_once(text, &mut body, step)?;
                    continue;
                };
                sweep.tally(text, &mut body, number)?;
                let own = format!("settle{number}(running{number}_0)");
                emit!(body, "    let row{step} = conclude{number}(team_tally(seat, thread, {own}));");
            }
            sweep.store(text, &mut body)?;
        } else {
            sweep.tally(text, &mut body, 0)?;
            // One copy of the code serves each lane in turn.
            let mut each = String::from("    finish(seat, thread, outlet, lane, settle0(running0_0));\n");
            (1..self.formation.result_lanes)
                .for_each(|lane| emit!(each, "    running0_{} = running0_{lane};", lane - 1));
            emit!(body, "    let outlet = outlet_of(seat, thread);");
            write_block(&mut body, "for (var lane = 0u; lane < RESULT_LANES; lane++)", &each);
        }
        Ok(body)
    }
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
