//! The rule that lets a result overwrite an input, as in `(x + 1).eval()` with `x` moved.
//!
//! That is safe only if nobody can ever read the input again. So the graph must hold the last handle to it; no other
//! view, and no buffer that the application has, may reach its storage; and it must be all of that storage in row-major
//! order, so that each result lands on the very element that it was computed from.

use super::Graph;

/// Whether the terms that a graph was made from still exist. They have a handle to an input for each mention of it.
#[derive(Clone, Copy)]
pub(crate) enum TermState {
    /// As in a real evaluation, which consumes them.
    Dropped,
    /// As in compiling or explaining, which only borrow them, and must foresee what evaluating would do.
    Alive,
}

impl Graph {
    /// Marks the inputs whose storage a result may take over. Without this call, none is.
    pub fn offer_unshared_inputs(&mut self, terms: TermState) {
        for vertex in &mut self.vertices {
            let Some(view) = &vertex.view else { continue };
            let held_by_terms = match terms {
                TermState::Dropped => 0,
                TermState::Alive => vertex.mentions,
            };
            let held_by_graph = 1;
            vertex.is_spare = view.is_held_only_by(held_by_graph + held_by_terms) && view.is_whole_storage();
        }
    }
}
