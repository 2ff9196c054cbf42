//! The order in which a graph is computed, which decides how many values wait in memory if it is split.
//!
//! The best order is NP-hard to find, and each simple rule has graphs that defeat it. So a graph that must be split is
//! given the best of three:
//!
//! - Depth first, as it was flattened. This suits trees, but runs a recurrence to its end before anything sums it.
//! - As its operations were built. This needs what evaluating them one by one would.
//! - With each value used up soon after it is made. This suits terms that were all built first, and then combined.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::state::SMALLEST_BUFFER;
use crate::graph::{Graph, Id, Kind, Node};
use crate::plan::BufferView;
use crate::types::Op;

/// A graph of so few nodes is left as it is.
const FEW_NODES: usize = 12;
/// An order that needs room for no more than this many of its largest value is left as it is.
const FEW_VALUES: u128 = 4;
/// The most nodes that are brought forward in order to use a value up, in the first try. Each try allows eight
/// times as many as the last.
const FIRST_DETOUR: usize = 32;
/// A try ends when it has visited each node about this often, which keeps its time in proportion to the graph.
const VISITS_PER_NODE: usize = 8 * FIRST_DETOUR;

/// The nodes that the outputs need, in an order that keeps few values alive.
pub(super) fn choose(graph: &Graph, uses: &[u32]) -> SmallVec<[Id; 16]> {
    let mut depth_first = SmallVec::new();
    (0..uses.len()).filter(|&id| uses[id] > 0).for_each(|id| depth_first.push(id));
    if depth_first.len() <= FEW_NODES {
        return depth_first;
    }
    let weights = &weights(graph);
    let by_age = || Sequence::of(graph, &Vec::from_iter(graph.by_age().into_iter().filter(|&id| uses[id] > 0))).ids;
    // A reduction is small, so in the order in which it was built it frees a large value early.
    let has_whole_axes =
        |&id: &Id| matches!(graph[id].kind, Kind::Instruction(Op::Reduce(_) | Op::Sort(_) | Op::Scan(_), _));
    let starts_by_age = depth_first.iter().any(has_whole_axes);
    let simple = [starts_by_age, !starts_by_age].into_iter().map(|is| if is { by_age() } else { depth_first.to_vec() });
    let detours =
        std::iter::successors(Some(FIRST_DETOUR), |&detour| (detour < depth_first.len()).then_some(8 * detour));
    let largest = depth_first.iter().map(|&id| weights[id]).max().unwrap_or(0);
    let mut best = (u128::MAX, Vec::new());
    for order in simple.chain(detours.map_while(|detour| using_values_up(graph, weights, &depth_first, detour))) {
        best = std::cmp::min_by_key(best, (peak_bytes(graph, weights, &order), order), |&(peak, _)| peak);
        if best.0 <= FEW_VALUES * largest {
            break;
        }
    }
    best.1.into()
}

/// Values take turns to have their next user computed, so that none falls far behind the others. When none can,
/// `fallback` says what is next. Gives `None` if too many detours turn out to be too long.
fn using_values_up(graph: &Graph, weights: &[u128], fallback: &[Id], longest_detour: usize) -> Option<Vec<Id>> {
    let mut users = vec![VecDeque::new(); graph.nodes.len()];
    for &id in fallback {
        let computed = graph[id].operands.iter().filter(|&&operand| weights[operand] > 0);
        computed.for_each(|&operand| users[operand].push_back(id));
    }
    let (mut order, mut fallback) = (Sequence::of(graph, &[]), fallback.iter());
    let (mut line, mut is_in_line) = (VecDeque::<Id>::new(), vec![false; graph.nodes.len()]);
    while order.visits <= VISITS_PER_NODE * graph.nodes.len() {
        let done = order.ids.len();
        if let Some(value) = line.pop_front() {
            is_in_line[value] = false;
            while users[value].front().is_some_and(|&user| order.has[user]) {
                users[value].pop_front();
            }
            // If that user is too far off, the value leaves the line until one of its users has been computed.
            if let Some(&user) = users[value].front() {
                order.add(user, longest_detour);
            }
        } else if let Some(&id) = fallback.next() {
            order.add(id, usize::MAX);
        } else {
            return Some(order.ids);
        }
        for value in order.ids[done..].iter().flat_map(|id| graph[*id].operands.iter().chain([id])) {
            if !std::mem::replace(&mut is_in_line[*value], true) {
                line.push_back(*value);
            }
        }
    }
    None
}

/// The most bytes of computed values that are alive at once, if each is stored.
pub(super) fn peak_bytes(graph: &Graph, weights: &[u128], order: &[Id]) -> u128 {
    // A view keeps its operand alive, unless it is so small that a copy of it would be kept instead.
    let mut holders: Vec<Id> = (0..graph.nodes.len()).collect();
    for &id in order.iter().filter(|&&id| is_large_view(graph, id)) {
        holders[id] = holders[graph[id].operands[0]];
    }
    let (mut is_alive, mut alive, mut peak) = (vec![false; graph.nodes.len()], 0, 0);
    // Going backward, a value comes alive at its last use, and ends where it is made.
    for &id in order.iter().rev().filter(|&&id| holders[id] == id) {
        alive -= weights[id];
        for holder in graph[id].operands.iter().map(|&operand| holders[operand]) {
            if !std::mem::replace(&mut is_alive[holder], true) {
                alive += weights[holder];
            }
        }
        peak = alive.max(peak);
    }
    peak
}

/// Whether a node is a view with more than half as many elements as its operand.
pub(super) fn is_large_view(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].kind, Kind::View(_)) && graph[id].len() > graph[graph[id].operands[0]].len() / 2
}

/// For each node, the bytes that storing it would add. An input is stored already, and an output has its memory.
///
/// A step that broadcasts, such as the differences of all pairs, is seldom stored, and would make any number of other
/// values seem small. So it counts as no longer than the longest value that it is made of.
pub(super) fn weights(graph: &Graph) -> Vec<u128> {
    let mut lengths = Vec::<usize>::with_capacity(graph.nodes.len());
    let weigh = |node: &Node| {
        let longest_operand = node.operands.iter().map(|&operand| lengths[operand]).max().unwrap_or(1);
        let len = match &node.kind {
            Kind::Input(BufferView { layout, .. }) | Kind::Iota(layout) => layout.without_broadcast().len(),
            Kind::Instruction(Op::Reduce(_) | Op::Sort(_) | Op::Scan(_), _) => node.len(),
            _ => node.len().min(longest_operand),
        };
        lengths.push(len);
        let is_free = matches!(node.kind, Kind::Input(_) | Kind::Output(_) | Kind::Constant(_));
        if is_free { 0 } else { ((len * node.dtype.size()) as u64).max(SMALLEST_BUFFER).into() }
    };
    graph.nodes.iter().map(weigh).collect()
}

/// A list of nodes in which each comes after its operands.
struct Sequence<'a> {
    graph: &'a Graph,
    ids: Vec<Id>,
    has: Vec<bool>,
    /// How many nodes it has stepped onto, also in vain.
    visits: usize,
}

impl<'a> Sequence<'a> {
    fn of(graph: &'a Graph, wanted: &[Id]) -> Self {
        let mut order = Self { graph, ids: Vec::new(), has: vec![false; graph.nodes.len()], visits: 0 };
        wanted.iter().for_each(|&id| order.add(id, usize::MAX));
        order
    }

    /// Appends a node after whatever it still needs; or nothing, if they are more than `most` in all.
    fn add(&mut self, id: Id, most: usize) {
        let start = self.ids.len();
        let mut path: SmallVec<[Id; 8]> = (!self.has[id]).then_some(id).into_iter().collect();
        while let Some(&last) = path.last() {
            if self.ids.len() - start + path.len() > most {
                return self.ids.drain(start..).for_each(|id| self.has[id] = false);
            }
            // The lowest id is the one that the depth-first order takes first.
            match self.graph[last].operands.iter().filter(|&&operand| !self.has[operand]).min() {
                Some(&operand) => {
                    path.push(operand);
                    self.visits += 1;
                }
                None => {
                    self.ids.extend(path.pop());
                    self.has[last] = true;
                }
            }
        }
    }
}
