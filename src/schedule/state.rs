//! What is stored and what is still needed, part of the way through a graph.
//!
//! A node is *pending* while something needs it and no kernel has stored it. Each kernel that uses a pending node
//! computes it for itself.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Schedule;
use super::cut::Size;
use super::emit::Overwritten;
use super::order::is_large_view;
use crate::graph::{Graph, Id, Kind, Progress};
use crate::plan::{BufferView, Strided, Target};
use crate::types::{AxisSet, Op};

/// No buffer takes fewer bytes.
pub(super) const SMALLEST_BUFFER: u64 = 256;

pub(super) struct Scheduler<'a> {
    pub graph: &'a Graph,
    pub target: &'a Target,
    pub order: &'a [Id],
    pub schedule: &'a mut Schedule,
    pub states: SmallVec<[State; 8]>,
    /// The bytes of the temporaries that are still needed.
    pub held: u128,
    /// The bytes that evaluating the nodes one by one would hold at most.
    pub peak_one_by_one: OnceCell<u128>,
    /// The most terms that any reduction has, for all its results together.
    pub most_terms: OnceCell<usize>,
    /// The outputs that have been visited, and wait to share a kernel.
    pub ready: SmallVec<[Id; 4]>,
    /// How many nodes of the order have been visited; and how many had when all the live ones were last stored.
    pub visited: usize,
    pub caught_up: usize,
    /// The visited reductions, under each of the largest nodes that they read; and the other way round.
    pub readers: FxHashMap<(Id, AxisSet), VecDeque<Id>>,
    pub sources: FxHashMap<Id, SmallVec<[Id; 2]>>,
    pub overwritten: OnceCell<Overwritten>,
    /// The outputs that are written last, each with the temporary that holds it until then.
    pub delayed: Vec<(BufferView, Id)>,
}

#[derive(Default)]
pub(super) struct State {
    /// The temporary that holds the node. An input has one if it has been copied.
    temporary: Option<Box<BufferView>>,
    /// How often pending nodes mention it, and how often those do that have yet to be visited.
    pub uses: u32,
    pub unvisited_uses: u32,
    /// How many `take`s have it as their source, and the elements that those pick in all.
    pub takes: u32,
    pub picks: usize,
    pub size: Size,
    /// How many kernels have computed it without storing it.
    pub repeats: u8,
    /// For an output, whether it must not be written until every input has been read.
    pub is_delayed: bool,
}

/// One node of a [cone](Scheduler::cone).
pub(super) struct Member {
    pub id: Id,
    /// Whether a node outside the cone uses it.
    pub is_shared: bool,
    /// Whether it will still be needed once the cone's roots are stored.
    pub survives: bool,
}

impl Progress for Scheduler<'_> {
    fn stored(&self, id: Id) -> Option<&BufferView> {
        self.states[id].temporary.as_deref().or(self.graph[id].input())
    }

    fn is_shared(&self, id: Id) -> bool {
        self.states[id].uses > 1 || self.states[id].repeats > 0
    }

    fn destination(&self, id: Id) -> Option<&BufferView> {
        self.graph[id].target().filter(|_| !self.states[id].is_delayed)
    }

    /// A kernel sees only one page.
    fn can_bind(&self, view: &BufferView) -> bool {
        view.lies_in_one_page(self.target.page_bytes())
    }
}

/// Goes back from the outputs, and finds how many elements of each `take` they need. A slice needs only a few.
fn count_picks(graph: &Graph, order: &[Id], states: &mut [State]) {
    let mut wanted = SmallVec::<[usize; 16]>::from_elem(0, states.len());
    for &id in order.iter().rev() {
        let node = &graph[id];
        let own = if node.target().is_some() { node.len() } else { wanted[id].min(node.len()) };
        for &operand in &node.operands {
            let more = match node.kind {
                Kind::Instruction(Op::Scan(_) | Op::Sort(_), _) => usize::MAX,
                Kind::Instruction(Op::Reduce(_), _) => own * (graph[operand].len() / node.len().max(1)),
                _ => own,
            };
            wanted[operand] = wanted[operand].saturating_add(more);
        }
        if let Kind::Instruction(Op::Take(_), _) = node.kind {
            let source = &mut states[node.operands[0]];
            (source.takes, source.picks) = (source.takes + 1, source.picks.saturating_add(own));
        }
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(
        graph: &'a Graph,
        target: &'a Target,
        order: &'a [Id],
        uses: &[u32],
        schedule: &'a mut Schedule,
    ) -> Self {
        let mut states = SmallVec::<[State; 8]>::new();
        uses.iter().for_each(|&uses| states.push(State { uses, unvisited_uses: uses, ..State::default() }));
        count_picks(graph, order, &mut states);
        Self {
            graph,
            target,
            order,
            schedule,
            states,
            held: 0,
            peak_one_by_one: OnceCell::new(),
            most_terms: OnceCell::new(),
            ready: SmallVec::new(),
            visited: 0,
            caught_up: 0,
            readers: FxHashMap::default(),
            sources: FxHashMap::default(),
            overwritten: OnceCell::new(),
            delayed: Vec::new(),
        }
    }

    pub fn is_pending(&self, id: Id) -> bool {
        self.states[id].uses > 0 && self.stored(id).is_none()
    }

    pub fn is_pending_reduction(&self, id: Id) -> bool {
        self.graph[id].reduction().is_some() && self.is_pending(id)
    }

    pub fn is_in_temporary(&self, id: Id) -> bool {
        self.states[id].temporary.is_some()
    }

    /// Notes where a node lies from now on, or that it is no longer needed.
    pub fn set_temporary(&mut self, id: Id, view: Option<BufferView>) {
        let bytes = |view: &BufferView| u128::from(self.schedule.buffers[view.buffer].bytes.max(SMALLEST_BUFFER));
        self.held += view.as_ref().map_or(0, bytes);
        self.held -= std::mem::replace(&mut self.states[id].temporary, view.map(Box::new)).as_deref().map_or(0, bytes);
    }

    /// Lets go of what only this node still needed, now that it is stored.
    pub fn release_operands(&mut self, id: Id) {
        let mut unused: SmallVec<[Id; 8]> = smallvec![id];
        while let Some(user) = unused.pop() {
            for &operand in &self.graph[user].operands {
                self.states[operand].uses -= 1;
                match (self.states[operand].uses, self.is_in_temporary(operand)) {
                    (0, true) => self.set_temporary(operand, None),
                    (0, false) => unused.push(operand),
                    _ => {}
                }
            }
        }
    }

    /// The roots and what one kernel for them would go through, in the graph's order. It ends at stored nodes, and at
    /// reductions other than these. [Cutting](super::cut) keeps it small, however large the graph is.
    pub fn cone(&self, roots: &[Id], reductions: &[Id]) -> Vec<Member> {
        // Each node that has been reached, with its mentions within the cone, and whether a survivor is among those.
        let mut reached: BTreeMap<Id, (u32, bool)> = roots.iter().map(|&root| (root, (0, false))).collect();
        let mut members = Vec::new();
        while let Some((id, (mentions, feeds_survivor))) = reached.pop_last() {
            let is_shared = !roots.contains(&id) && mentions < self.states[id].uses;
            let survives = is_shared || (feeds_survivor && !roots.contains(&id));
            members.push(Member { id, is_shared, survives });
            let is_reduction = self.graph[id].reduction().is_some();
            if self.is_pending(id) && (!is_reduction || reductions.contains(&id)) {
                for &operand in &self.graph[id].operands {
                    let (mentions, feeds_survivor) = reached.entry(operand).or_default();
                    // A kernel stores each of its reductions that survives.
                    (*mentions, *feeds_survivor) = (*mentions + 1, *feeds_survivor || (survives && !is_reduction));
                }
            }
        }
        members.reverse();
        members
    }

    /// What to store in order to have a node in memory. For a view that is its operand, which then serves all its
    /// users; unless they take only a small part of it.
    pub fn storable(&self, id: Id) -> Id {
        let below = |&view: &Id| {
            let (Kind::View(layout), &[operand]) = (&self.graph[view].kind, &self.graph[view].operands[..]) else {
                return None;
            };
            let is_used_much = || self.graph[operand].len() / self.states[operand].uses as usize <= layout.len();
            (self.is_pending(operand) && (is_large_view(self.graph, view) || is_used_much())).then_some(operand)
        };
        // Where there are only views, storing the last of the smallest leaves the least to do.
        let rank = |&id: &Id| (matches!(self.graph[id].kind, Kind::View(_)), self.graph[id].len());
        std::iter::successors(Some(id), below).min_by_key(rank).unwrap_or(id)
    }
}
