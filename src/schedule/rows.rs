//! Chooses the kernels that go through rows: those that reduce each row, and then use the results on that row.

use smallvec::smallvec;

use super::Job;
use super::fuse::{Choice, Ids, Wait, share_a_pass};
use super::state::Scheduler;
use crate::graph::{Fused, Fusion, Id};

/// How far along a list, either way, to look for nodes that could join a kernel for rows.
const NEIGHBOURS: usize = 6;

impl Scheduler<'_> {
    /// Stores those of these nodes that can share a kernel for rows, such as a sum and its normalisation.
    pub fn store_rows_together(&mut self, ids: &[Id]) {
        for (number, &id) in ids.iter().enumerate() {
            let neighbours = &ids[number.saturating_sub(NEIGHBOURS)..ids.len().min(number + 1 + NEIGHBOURS)];
            while let Some(choice) = self.with_neighbours(id, neighbours) {
                match choice {
                    Err(Wait::Store(needed)) => self.store(&needed),
                    Err(Wait::Clear(_)) => break,
                    Ok(choice) => self.run_with_others(choice, &[]),
                }
            }
        }
    }

    /// The kernel for the rows of a pending node and of some neighbours, if any of those read the same rows.
    fn with_neighbours(&self, id: Id, neighbours: &[Id]) -> Option<Result<Choice, Wait>> {
        let has_reductions = self.is_pending(id) && self.size_as_operand(id).nesting > 0;
        let model = has_reductions.then(|| self.last_reduction(id))??;
        let own = self.extract_rows(&[id], model)?;
        let terms = self.graph[self.graph[model].operands[0]].len();
        let reads_the_same = |other: Fused| {
            other.leaves.iter().any(|leaf| own.leaves.contains(leaf) && self.graph[*leaf].len() >= terms)
                || other.reductions.iter().any(|reduction| own.reductions.contains(reduction))
        };
        let is_related = |&other: &Id| {
            other != id && self.is_pending(other) && self.extract_rows(&[other], model).is_some_and(&reads_the_same)
        };
        let related = Ids::from_iter(neighbours.iter().copied().filter(is_related));
        let (mut roots, mut best): (Ids, _) = (smallvec![id], None);
        // Some nodes are worth a kernel for rows only beside a later one, so each has a second chance.
        for &other in related.iter().chain(&related) {
            if !roots.contains(&other) {
                roots.push(other);
                match self.through_rows(&roots, model) {
                    None => _ = roots.pop(),
                    larger => best = larger,
                }
            }
        }
        best
    }

    fn last_reduction(&self, id: Id) -> Option<Id> {
        self.pending_leaves(&self.extract(&[id], Fusion::None).ok()?).max()
    }

    /// The last node on the way to this one that a kernel for rows could store now. That is the best place to cut a
    /// long chain of reductions, such as a stack of normalisations.
    pub fn end_of_rows(&self, id: Id) -> Option<Id> {
        let is_end = |&node: &Id| {
            let last = self.last_reduction(node).filter(|&last| !self.graph.is_for_results(node, last));
            last.is_some_and(|last| matches!(self.through_rows(&[node], last), Some(Ok(_))))
        };
        (self.states[id].size.nesting > 2).then(|| self.shared_steps(&[id], &[id]).into_iter().rfind(is_end))?
    }

    fn extract_rows(&self, roots: &[Id], model: Id) -> Option<Fused> {
        let lengths = [model, self.graph[model].operands[0]].map(|id| self.graph[id].len());
        let fits = roots.iter().all(|&root| lengths.contains(&self.graph[root].len()));
        fits.then(|| self.extract(roots, Fusion::Rows(model)).ok())?
    }

    /// The kernel that does the reductions which are like `model`, and goes on to the roots; if that suits.
    pub fn through_rows(&self, roots: &[Id], model: Id) -> Option<Result<Choice, Wait>> {
        let is_for_row = |&root: &Id| {
            self.graph.is_for_results(root, model) || (self.has_one_term(model) && self.host_of(root).is_some())
        };
        let (for_rows, mut written): (Ids, Ids) = roots.iter().copied().partition(is_for_row);
        let for_terms = written.len();
        written.extend(for_rows);
        let mut fused = self.extract_rows(&written, model).filter(|fused| !fused.reductions.is_empty())?;
        let is_one_pass = for_terms == 0 && share_a_pass(&fused.body.program);
        if is_one_pass || self.pending_leaves(&fused).any(|leaf| fused.reductions.contains(&leaf)) {
            return None;
        }
        // The kernel also stores each reduction that something else needs.
        let cone = self.cone(roots, &fused.reductions);
        written.extend(cone.iter().filter(|it| it.survives && fused.reductions.contains(&it.id)).map(|it| it.id));
        if written.len() > roots.len() {
            fused = self.extract_rows(&written, model)?;
        }
        let rows = Some(Box::new(Job::for_rows(&fused.body, for_terms, self.target)?));
        Some(match self.after_reductions(&written, &fused.reductions) {
            others if others.is_empty() => Ok(Choice { written, fused, rows }),
            others => Err(Wait::Store(others)),
        })
    }
}
