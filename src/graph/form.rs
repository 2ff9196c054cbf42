//! The form of a graph is all that its schedule depends on, which is everything but the bits of its constants.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{Graph, Id, Kind, Node};

impl Graph {
    pub fn hash_form(&self, hasher: &mut impl Hasher) {
        self.nodes.iter().for_each(|node| form(node).hash(hasher));
        self.buffers.hash(hasher);
    }

    pub fn has_form_of(&self, other: &Self) -> bool {
        self.buffers == other.buffers
            && self.nodes.iter().map(form).eq(other.nodes.iter().map(form))
            && self.by_age() == other.by_age()
    }

    /// The nodes in the order in which their operations were built.
    pub fn by_age(&self) -> SmallVec<[Id; 16]> {
        let mut ids = SmallVec::new();
        (0..self.nodes.len()).for_each(|id| ids.push(id));
        ids.sort_by_key(|&id| self[id].serial);
        ids
    }
}

fn form(node: &Node) -> impl Hash + PartialEq {
    let kind = Some(&node.kind).filter(|kind| !matches!(kind, Kind::Constant(_)));
    (kind, &node.operands[..], node.dtype, &node.shape[..])
}
