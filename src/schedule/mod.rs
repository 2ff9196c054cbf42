//! Decides how a graph is computed: by which kernels, in what order, and in which buffers. It needs no device.
//!
//! Its time, and the dispatches and the memory of what it plans, grow in proportion to the graph. `tests/snapshots`
//! has a few schedules as they print.

mod cut;
mod emit;
mod fuse;
mod hoist;
mod kernel;
mod memory;
mod order;
mod reduce;
mod rows;
mod scan;
mod sort;
mod state;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

pub(crate) use self::kernel::{Gather, Kernel};
pub(crate) use self::reduce::{ACCUMULATOR_WORK, Job};
pub(crate) use self::scan::Scan;
pub(crate) use self::sort::{Sort, Stage, Work};
use self::state::Scheduler;
use crate::graph::{Buffer, Graph, Kind, Purpose};
use crate::plan::{BufferView, Target};
use crate::shader::MOST_TERMS;
use crate::types::{DType, Error, Op, Result};

/// Kernels to run in order. Each is cut into dispatches only as it runs, since low limits can ask for any number.
#[derive(Default)]
pub(crate) struct Schedule {
    pub kernels: SmallVec<[Kernel; 1]>,
    /// The graph's buffers, and then the temporaries. One that lives in another has no bytes of its own.
    pub buffers: SmallVec<[Buffer; 4]>,
    /// For each buffer, the one that it lives in; or nothing, if each has its own memory.
    homes: Vec<usize>,
}

/// The effect is that of reading every input before writing any output.
pub(crate) fn schedule(graph: &Graph, target: &Target) -> Result<Schedule> {
    let uses = graph.uses();
    check_limits(graph, &uses, target)?;
    let order = order::choose(graph, &uses);
    let mut schedule = Schedule { buffers: graph.buffers.clone(), ..Schedule::default() };
    Scheduler::new(graph, target, &order, &uses, &mut schedule).cut_into_kernels();
    memory::reuse_buffers(&mut schedule, target);
    Ok(schedule)
}

fn check_limits(graph: &Graph, uses: &[u32], target: &Target) -> Result<()> {
    for (node, _) in graph.nodes.iter().zip(uses).filter(|&(_, &uses)| uses > 0) {
        let operand = || &graph[node.operands[0]];
        let (what, given, limit) = match node.kind {
            Kind::Instruction(Op::Reduce(_), _) => ("terms for one result", operand().len() / node.len(), MOST_TERMS),
            Kind::Instruction(Op::Scan(scanning), _) => {
                ("terms for one result", operand().shape[usize::from(scanning.axis)], MOST_TERMS)
            }
            Kind::Instruction(Op::Sort(sorting), dtype) => {
                let length = operand().shape[usize::from(sorting.axis)];
                ("elements to sort along one axis", length, sort::longest_axis(length, sorting.count, dtype, target))
            }
            _ => continue,
        };
        if given as u64 > limit {
            return Err(Error::limit(graph.call, what, given as u64, limit).at(node.caller));
        }
    }
    Ok(())
}

impl Schedule {
    /// The buffer in which one of the graph's lies.
    pub fn home(&self, buffer: usize) -> usize {
        self.homes.get(buffer).copied().unwrap_or(buffer)
    }

    /// The bytes that running it takes beside its inputs and its results.
    pub fn temporary_bytes(&self) -> u64 {
        let temporaries = self
            .buffers
            .iter()
            .filter(|it| matches!(it.purpose, Purpose::Temporary | Purpose::Hoisted | Purpose::Unpaged));
        temporaries.fold(0, |sum, buffer| sum.saturating_add(buffer.bytes))
    }

    fn add_temporary(&mut self, shape: &[usize], dtype: DType) -> BufferView {
        Buffer::add(&mut self.buffers, Purpose::Temporary, shape, dtype)
    }
}
