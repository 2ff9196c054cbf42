//! Generates the code of a kernel with reductions. `wgsl/reductions/row_groups.wgsl` assigns work to its threads, and
//! `tests/snapshots` has a whole one.
//!
//! The steps before the reductions are the prologue, which a [`ReducePass`] runs for each term. Those after them are
//! the epilogue, which [`Results`] has one thread run for each result. [`Rows`] writes a kernel in which they
//! alternate. A scan has the same passes, and [`ScanPass`] writes the rest of it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::pass::ReducePass;
use super::results::Results;
use super::rows::Rows;
use super::scan::{self, ScanPass};
use super::{Elementwise, finish, listed, load, open_main, scalar_vec4s};
use crate::plan::{Iteration, ReduceConfig, RowGroups, Space, Target, Traversal, Walk};
use crate::shader::accumulator::Accumulator;
use crate::shader::library::library;
use crate::shader::linker::Declarations;
use crate::shader::program::Program;

const ROW_GROUPS: &str = include_str!("../../../wgsl/reductions/row_groups.wgsl");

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
    /// A pass over the terms of a program that ends in a scan. The partial results are the last operand.
    Scan { is_downsweep: bool },
}

impl Phase {
    pub fn merges(self) -> bool {
        matches!(self, Self::Merge { .. })
    }

    /// If partial results are an operand after the program's own, whether they are written.
    fn further_operand(self) -> Option<bool> {
        match self {
            Self::Merge { .. } => Some(false),
            Self::Scan { .. } => Some(true),
            _ => None,
        }
    }

    /// Whether the partial results have room for long accumulators.
    pub(super) fn has_long(self) -> bool {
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
            Phase::Scan { is_downsweep: false } => format!("parts of {}", self.terms.label()),
            _ => self.terms.label(),
        }
    }

    pub fn writable_bindings(&self) -> SmallVec<[bool; 8]> {
        self.terms.bindings().iter().map(|binding| binding.is_writable).chain(self.phase.further_operand()).collect()
    }

    pub fn wgsl(&self) -> Result<String, String> {
        let (&Self { config, ref terms, moving, has_whole_vectors, phase }, mut generated) = (self, String::new());
        let (text, mut bindings) = (&mut generated, terms.bindings());
        bindings[0].unit = scan::output_unit(&terms.program, config).unwrap_or(bindings[0].unit);
        let operands = &terms.operands(&bindings);
        let count = operands.len() + usize::from(phase.further_operand().is_some() || self.has_places());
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
        if let Phase::Scan { is_downsweep } = phase {
            let scan = ScanPass::new(pass, is_downsweep)?;
            pass.prepare(text, &mut body);
            scan.declare(text, bindings.len());
            scan.write(&mut body)?;
            open_main(text, &terms.program);
            emit!(text, "{}{body}}}", scan.opening());
            return Declarations::of([&generated[..]].into_iter().chain(scan.sources()))?
                .link(library(terms.features)?);
        }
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
