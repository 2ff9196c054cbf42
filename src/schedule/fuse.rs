//! Chooses the kernels that store some pending nodes: which of them share one, and which reductions it does too.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Job;
use super::state::Scheduler;
use crate::graph::{Fused, Fusion, Id, Kind, Obstacle, Progress, Purpose};
use crate::plan::Strided;
use crate::shader::Program;
use crate::types::Layout;
use crate::types::tuning::{BYTES_PER_THREAD, LARGE_PART, MOST_FUSED_REDUCTIONS, MOST_REPEATS};

/// How far down a list to look for nodes that could join a kernel.
const CANDIDATES: usize = 32;

pub(super) type Ids = SmallVec<[Id; 4]>;

/// A kernel that can run now.
pub(super) struct Choice {
    /// The node for each of its outputs.
    pub written: Ids,
    pub fused: Fused,
    /// Its plan, if it goes through rows.
    pub rows: Option<Box<Job>>,
}

/// What has to happen before a kernel can run.
pub(super) enum Wait {
    Store(Ids),
    Clear(Obstacle),
}

impl Scheduler<'_> {
    /// Stores those of these nodes that are pending. A kernel writes nodes of one shape, unless it goes through rows.
    pub fn store(&mut self, ids: &[Id]) {
        if ids.len() > 1 {
            self.store_rows_together(ids);
        }
        if ids.iter().all(|&id| self.graph[id].shape == self.graph[ids[0]].shape) {
            return self.store_alike(ids);
        }
        let (mut groups, mut numbers) = (Vec::<Vec<Id>>::new(), FxHashMap::default());
        for &id in ids {
            let number = *numbers.entry(&self.graph[id].shape).or_insert(groups.len());
            groups.resize(groups.len().max(number + 1), Vec::new());
            groups[number].push(id);
        }
        groups.iter().for_each(|group| self.store_alike(group));
    }

    fn store_alike(&mut self, ids: &[Id]) {
        for (number, &id) in ids.iter().enumerate() {
            while self.is_pending(id) {
                match self.choose(&[id]) {
                    Ok(alone) => self.run_with_others(alone, &ids[number + 1..]),
                    Err(Wait::Store(needed)) => self.store(&needed),
                    Err(Wait::Clear(Obstacle::Needs(needed))) if needed == id => self.emit_gather(id),
                    Err(Wait::Clear(Obstacle::Needs(needed))) => self.store_densely(needed),
                    Err(Wait::Clear(Obstacle::TooLarge)) => self.cut_again(id),
                }
            }
        }
    }

    /// Emits a kernel, with as many of the next nodes as can join it; or else something that should come before it.
    pub fn run_with_others(&mut self, mut choice: Choice, next: &[Id]) {
        if !next.is_empty() && choice.rows.is_none() {
            choice = self.pack(choice.written[0], next).unwrap_or(choice);
        }
        if choice.fused.shared.iter().any(|&id| self.states[id].repeats >= MOST_REPEATS) {
            let shared = self.worth_storing(&choice.written, &choice.fused.reductions);
            if !shared.is_empty() {
                // The kernels that store these must not come to the same conclusion about their own nodes.
                choice.fused.shared.iter().for_each(|&id| self.states[id].repeats = 0);
                return self.store(&shared);
            }
        }
        if !self.protect_inputs(&choice) {
            self.emit(choice);
        }
    }

    fn pack(&mut self, first: Id, next: &[Id]) -> Option<Choice> {
        let mut roots: Ids = smallvec![first];
        for &id in next.iter().take(CANDIDATES).filter(|&&id| self.is_pending(id)) {
            roots.extend((!roots.contains(&id)).then_some(id));
        }
        roots.truncate(roots.iter().take_while(|&&id| !self.is_faster_alone(id)).count());
        if (2..self.target.bindings()).contains(&roots.len())
            && let Ok(all) = self.choose(&roots)
        {
            return Some(all);
        }
        let most = (2..=roots.len()).take_while(|&count| self.choose(&roots[..count]).is_ok()).last()?;
        // The roots may come in sets, such as three for each parameter of an optimiser. Parting a set would read its
        // inputs twice, and copy those that the first part overwrites.
        let is_whole = |&count: &usize| {
            let is_large = |id: Id| self.graph[id].len() >= self.graph[first].len();
            self.cone(&roots[..count], &[]).iter().all(|member| !member.survives || !is_large(member.id))
        };
        let count = (1..=most).rev().find(is_whole).unwrap_or(most);
        self.choose(&roots[..count]).ok()
    }

    /// Whether a part of a result is faster in a kernel of its own. Outputs that share a kernel are stored in vectors
    /// only if their rows start and end alike. Otherwise each narrow element takes an atomic, which costs more than
    /// reading the parts' common inputs again.
    fn is_faster_alone(&self, id: Id) -> bool {
        self.destination(id).is_some_and(|view| {
            let (buffer, size) = (self.graph.buffers[view.buffer], view.dtype.size());
            let row = view.layout.merged_axes().first().filter(|axis| axis.1 == 1).map_or(1, |axis| axis.0);
            let is_part = buffer.purpose == Purpose::Result && view.distinct_bytes() < buffer.bytes;
            let vector = BYTES_PER_THREAD as usize;
            is_part
                && view.len() >= LARGE_PART
                && size < 4
                && row * size > vector
                && !(row * size).is_multiple_of(2 * vector)
        })
    }

    fn choose(&mut self, roots: &[Id]) -> Result<Choice, Wait> {
        let fused = self.extract(roots, Fusion::None).map_err(Wait::Clear)?;
        let Some(last) = self.pending_leaves(&fused).max() else {
            return Ok(Choice { written: Ids::from_slice(roots), fused, rows: None });
        };
        let by_rows = match *roots {
            [root] => self
                .through_rows(&[root], last)
                .or_else(|| self.end_of_rows(root).map(|end| Err(Wait::Store(smallvec![end])))),
            _ => None,
        };
        by_rows.unwrap_or_else(|| self.as_epilogue(roots))
    }

    pub fn pending_leaves(&self, fused: &Fused) -> impl Iterator<Item = Id> {
        fused.leaves.iter().copied().filter(|&leaf| self.is_pending_reduction(leaf))
    }

    /// The kernel of a reduction that has a result for each element of the roots, with those that can share its pass.
    fn as_epilogue(&mut self, roots: &[Id]) -> Result<Choice, Wait> {
        let Some((host, to_roots)) = self.host_of(roots[0]) else {
            return Err(Wait::Store(self.after_reductions(roots, &[])));
        };
        let mut reductions: Ids = smallvec![host];
        let mut choice = match self.with_reductions(roots, &reductions, &to_roots) {
            Some(choice) => choice,
            None if roots[0] == host => {
                let alone = Fusion::Epilogue { reductions: &reductions, kept: &[], to_roots: &[] };
                return Err(Wait::Clear(self.extract(&[host], alone).err().unwrap_or(Obstacle::TooLarge)));
            }
            None => return Err(Wait::Store(reductions)),
        };
        for sibling in self.siblings(host) {
            reductions.push(sibling);
            // A sibling must not bring a further kernel with it.
            let waits_for = |choice: &Choice| self.pending_leaves(&choice.fused).collect::<Ids>();
            let adds_nothing = |larger: &Choice| waits_for(larger).iter().all(|id| waits_for(&choice).contains(id));
            match self.with_reductions(roots, &reductions, &to_roots).filter(adds_nothing) {
                Some(larger) => choice = larger,
                None => _ = reductions.pop(),
            }
        }
        match self.after_reductions(&choice.written, &reductions) {
            others if others.is_empty() => Ok(choice),
            others => Err(Wait::Store(others)),
        }
    }

    fn with_reductions(&self, roots: &[Id], reductions: &[Id], to_roots: &[Layout]) -> Option<Choice> {
        if reductions.len() > MOST_FUSED_REDUCTIONS {
            return None;
        }
        let cone = self.cone(roots, &[]);
        let is_used_up = |id: Id| cone.iter().any(|member| member.id == id && !member.survives);
        let kept: Ids = reductions.iter().copied().filter(|&id| !is_used_up(id)).collect();
        let fused = self.extract(roots, Fusion::Epilogue { reductions, kept: &kept, to_roots }).ok()?;
        let is_one_pass =
            share_a_pass(&fused.body.program) && self.pending_leaves(&fused).all(|id| !reductions.contains(&id));
        is_one_pass.then(|| Choice { written: roots.iter().chain(&kept).copied().collect(), fused, rows: None })
    }

    /// The last pending reduction whose results stand one to one with a node's elements, and the layouts that lead from
    /// the former to the latter.
    pub fn host_of(&self, root: Id) -> Option<(Id, Vec<Layout>)> {
        let mut hosts = BTreeMap::<Id, (Id, Vec<Layout>)>::new();
        for id in self.cone(&[root], &[]).iter().map(|member| member.id).filter(|&id| self.is_pending(id)) {
            let node = &self.graph[id];
            let of_operand = |operand: &Id| hosts.get(operand).filter(|(host, _)| self.follows(id, *operand, *host));
            let inherited = node.operands.iter().filter_map(of_operand).max_by_key(|(host, _)| host).cloned();
            let host = match &node.kind {
                _ if node.reduction().is_some() => Some((id, Vec::new())),
                Kind::View(layout) => {
                    inherited.zip(layout.inverse()).map(|((host, chain), last)| (host, [chain, vec![last]].concat()))
                }
                _ => inherited,
            };
            hosts.extend(host.map(|host| (id, host)));
        }
        hosts.remove(&root)
    }

    pub fn has_one_term(&self, reduction: Id) -> bool {
        self.graph[self.graph[reduction].operands[0]].len() == self.graph[reduction].len()
    }

    /// Whether a node has an element for each of a reduction's results, given that one of its operands has.
    ///
    /// Where each result has one term, so has a node that spreads the results over their terms again, as `x - max(x)`
    /// does. It is known by reading what the reduction reads, and gets the kernels that it has for any other length.
    fn follows(&self, id: Id, operand: Id, reduction: Id) -> bool {
        let meets_terms = || {
            let others = Ids::from_iter(self.graph[id].operands.iter().copied().filter(|&other| other != operand));
            let is_source = |id: &Id| self.sources.get(&reduction).is_some_and(|sources| sources.contains(id));
            self.cone(&others, &[]).iter().any(|member| is_source(&member.id))
        };
        self.graph[id].len() == self.graph[operand].len() && !(self.has_one_term(reduction) && meets_terms())
    }

    /// What to store before a kernel for these roots and reductions: each other pending reduction that it reads, or
    /// rather the last node that could be in the epilogue of that.
    pub fn after_reductions(&self, roots: &[Id], reductions: &[Id]) -> Ids {
        // Each node that could be in an epilogue, with the reduction whose epilogue that is.
        let (mut following, mut own, mut ends) = (FxHashMap::default(), reductions.to_vec(), Ids::new());
        for id in self.cone(roots, reductions).iter().map(|member| member.id).filter(|&id| self.is_pending(id)) {
            let node = &self.graph[id];
            if node.reduction().is_some() && !reductions.contains(&id) {
                ends.extend(roots.contains(&id).then_some(id));
                following.insert(id, id);
                continue;
            }
            let followers: Ids =
                node.operands.iter().copied().filter(|operand| following.contains_key(operand)).collect();
            let is_own = own.contains(&id) || node.operands.iter().any(|operand| own.contains(operand));
            let followed = followers.iter().find(|&it| self.follows(id, *it, following[it]));
            if let Some(follower) = followed.filter(|_| !is_own && !roots.contains(&id)) {
                following.insert(id, following[follower]);
            } else {
                own.extend(is_own.then_some(id));
                ends.extend(followers.into_iter().map(|follower| self.storable(follower)));
            }
        }
        ends.sort_unstable();
        ends.dedup();
        ends
    }

    /// Lists a reduction under the largest nodes that it reads, for its siblings to find.
    pub fn note_reduction(&mut self, id: Id) {
        let stored = self.cone(&[id], &[id]).into_iter().filter_map(|it| Some((it.id, self.stored(it.id)?.len())));
        let stored: Vec<_> = stored.collect();
        let most = stored.iter().map(|&(_, len)| len).max();
        let largest = stored.iter().filter(|&&(_, len)| Some(len) == most).map(|&(source, _)| source);
        let sources: SmallVec<_> = [self.graph[id].operands[0]].into_iter().chain(largest).collect();
        for &source in &sources {
            self.readers.entry((source, self.graph.terms(id).1)).or_default().push_back(id);
        }
        self.sources.insert(id, sources);
    }

    /// Some pending reductions that read what this one does, along the same axes.
    fn siblings(&mut self, id: Id) -> Ids {
        let (mut siblings, terms) = (Ids::new(), self.graph.terms(id));
        for source in self.sources.get(&id).cloned().unwrap_or_default() {
            let mut readers = self.readers.remove(&(source, terms.1)).unwrap_or_default();
            let mut pending = std::iter::from_fn(|| readers.pop_front()).filter(|&reader| self.is_pending(reader));
            let first: Ids = pending.by_ref().take(2 * MOST_FUSED_REDUCTIONS).collect();
            first.iter().rev().for_each(|&reader| readers.push_front(reader));
            self.readers.insert((source, terms.1), readers);
            for reader in first.into_iter().filter(|&reader| reader != id && self.graph.terms(reader) == terms) {
                siblings.extend((!siblings.contains(&reader)).then_some(reader));
            }
        }
        siblings
    }
}

/// Whether no reduction needs another's result.
pub(super) fn share_a_pass(program: &Program) -> bool {
    let terms: Vec<_> = program.accumulators().map(|(step, _)| program.steps[step].operands[0]).collect();
    let in_prologue = program.steps_for(&terms);
    program.accumulators().all(|(step, _)| !in_prologue[step])
}
