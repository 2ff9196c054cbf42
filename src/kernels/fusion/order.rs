//! The order in which a graph is computed, which decides how many values wait in memory if it is split.
//!
//! The best order is NP-hard to find, and each simple rule has graphs that defeat it. So a graph that must be split is
//! given the best of three:
//!
//! - Depth first, as it was flattened. This suits trees, but runs a recurrence to its end before anything sums it.
//! - As its operations were built. This needs what evaluating them one by one would.
//! - With each value used up soon after it is made. This suits terms that were all built first, and then combined.

use std::collections::VecDeque;

use super::graph::{Formula, Graph, Source, Vertex};

/// An order that needs room for no more than this many of its largest value is left as it is.
const FEW_VALUES: u128 = 4;
/// The most vertices that are brought forward in order to use a value up, in the first try. Each try allows eight
/// times as many as the last.
const FIRST_DETOUR: usize = 32;
/// A try ends when it has visited each vertex about this often, which keeps its time in proportion to the graph.
const VISITS_PER_VERTEX: usize = 8 * FIRST_DETOUR;

impl Graph {
    /// Drops what no result needs, and puts the rest in an order that keeps few values alive.
    pub(super) fn arrange(&mut self) {
        self.detach_empty_results();
        let mut best = Sequence::of(self, &self.results).places;
        best.sort_unstable();
        let largest = best.iter().map(|&place| self.vertices[place].bytes()).max().unwrap_or(0);
        if self.peak_bytes(&best) > FEW_VALUES * largest {
            let depth_first = best.clone();
            let detours =
                std::iter::successors(Some(FIRST_DETOUR), |&detour| (detour < depth_first.len()).then_some(8 * detour));
            let mut others = std::iter::once(self.by_age(best.clone()))
                .chain(detours.map_while(|detour| self.using_values_up(&depth_first, detour)));
            while self.peak_bytes(&best) > FEW_VALUES * largest
                && let Some(order) = others.next()
            {
                best = std::cmp::min_by_key(best, order, |order| self.peak_bytes(order));
            }
        }
        self.renumber(&best);
    }

    /// An empty result reads nothing, however large the values are that it was to be made of.
    pub(super) fn detach_empty_results(&mut self) {
        for &result in &self.results {
            if let Vertex { step: Some(cast), shape, .. } = &mut self.vertices[result]
                && shape.contains(&0)
            {
                cast.operands[0] = Source::Constant(0, cast.dtype);
            }
        }
    }

    /// Drops what no result needs, and puts the rest in the order in which its operations were built.
    pub(super) fn arrange_by_age(&mut self) {
        self.renumber(&self.by_age(Sequence::of(self, &self.results).places));
    }

    fn by_age(&self, mut places: Vec<usize>) -> Vec<usize> {
        places.sort_by_key(|&place| self.vertices[place].serial);
        Sequence::of(self, &places).places
    }

    pub(super) fn drop_unneeded(&mut self) {
        self.renumber(&Sequence::of(self, &self.results).places);
    }

    pub(super) fn operands(&self, place: usize) -> impl Iterator<Item = usize> + '_ {
        self.vertices[place].step.iter().flat_map(Formula::values)
    }

    /// Values take turns to have their next user computed, so that none falls far behind the others. When none can,
    /// `fallback` says what is next. Gives `None` if too many detours turn out to be too long.
    fn using_values_up(&self, fallback: &[usize], longest_detour: usize) -> Option<Vec<usize>> {
        let mut users = vec![VecDeque::new(); self.vertices.len()];
        for &place in fallback {
            let computed = self.operands(place).filter(|&operand| self.vertices[operand].step.is_some());
            computed.for_each(|operand| users[operand].push_back(place));
        }
        let (mut order, mut fallback) = (Sequence::of(self, &[]), fallback.iter());
        let (mut line, mut is_in_line) = (VecDeque::<usize>::new(), vec![false; self.vertices.len()]);
        while order.visits <= VISITS_PER_VERTEX * self.vertices.len() {
            let done = order.places.len();
            if let Some(value) = line.pop_front() {
                is_in_line[value] = false;
                while users[value].front().is_some_and(|&user| order.has[user]) {
                    users[value].pop_front();
                }
                // If that user is too far off, the value leaves the line until one of its users has been computed.
                users[value].front().into_iter().for_each(|&user| order.add(user, longest_detour));
            } else if let Some(&place) = fallback.next() {
                order.add(place, usize::MAX);
            } else {
                return Some(order.places);
            }
            for value in order.places[done..].iter().flat_map(|&place| self.operands(place).chain([place])) {
                if !std::mem::replace(&mut is_in_line[value], true) {
                    line.push_back(value);
                }
            }
        }
        None
    }

    /// The most bytes of computed values that are alive at once.
    fn peak_bytes(&self, order: &[usize]) -> u128 {
        let mut is_alive = vec![false; self.vertices.len()];
        self.results.iter().for_each(|&result| is_alive[result] = true);
        let mut alive: u128 = self.results.iter().map(|&result| self.vertices[result].bytes()).sum();
        let mut peak = alive;
        // Going backward, a value comes alive at its last use, and ends where it is made.
        for &place in order.iter().rev() {
            alive -= self.vertices[place].bytes();
            for operand in self.operands(place) {
                if !std::mem::replace(&mut is_alive[operand], true) {
                    alive += self.vertices[operand].bytes();
                }
            }
            peak = peak.max(alive);
        }
        peak
    }

    /// Keeps only these vertices, in this order.
    fn renumber(&mut self, order: &[usize]) {
        let mut new_places = vec![0; self.vertices.len()];
        let mut old: Vec<_> = self.vertices.drain(..).map(Some).collect();
        for (old_place, mut vertex) in order.iter().filter_map(|&place| Some((place, old[place].take()?))) {
            let place = self.vertices.len();
            new_places[old_place] = place;
            for operand in vertex.step.iter_mut().flat_map(|step| &mut step.operands) {
                if let Source::Vertex(operand) = operand {
                    *operand = new_places[*operand];
                    self.vertices[*operand].last_use = place;
                }
            }
            self.vertices.push(vertex);
        }
        self.results.iter_mut().for_each(|result| *result = new_places[*result]);
    }
}

impl Vertex {
    /// What storing it would add. An input is stored already, and a target has its memory.
    fn bytes(&self) -> u128 {
        let step = self.step.as_ref().filter(|_| self.target.is_none());
        let size = step.map_or(0, |step| step.op.result_type(step.dtype).size());
        self.shape.iter().product::<usize>() as u128 * size as u128
    }
}

/// A list of vertices in which each comes after its operands.
struct Sequence<'a> {
    graph: &'a Graph,
    places: Vec<usize>,
    has: Vec<bool>,
    /// How many vertices it has stepped onto, also in vain.
    visits: usize,
}

impl<'a> Sequence<'a> {
    fn of(graph: &'a Graph, wanted: &[usize]) -> Self {
        let mut order = Self { graph, places: Vec::new(), has: vec![false; graph.vertices.len()], visits: 0 };
        wanted.iter().for_each(|&place| order.add(place, usize::MAX));
        order
    }

    /// Appends a vertex after whatever it still needs; or nothing, if they are more than `most` in all.
    fn add(&mut self, place: usize, most: usize) {
        let start = self.places.len();
        let mut path: Vec<_> = (!self.has[place]).then_some(place).into_iter().collect();
        while let Some(&last) = path.last() {
            if self.places.len() - start + path.len() > most {
                return self.places.drain(start..).for_each(|place| self.has[place] = false);
            }
            // The lowest place is the one that the depth-first order takes first.
            match self.graph.operands(last).filter(|&operand| !self.has[operand]).min() {
                Some(operand) => {
                    path.push(operand);
                    self.visits += 1;
                }
                None => {
                    self.places.extend(path.pop());
                    self.has[last] = true;
                }
            }
        }
    }
}
