//! The kernels of a schedule, and how they print.

use smallvec::{SmallVec, smallvec};

use super::{Job, Scan, Schedule, Sort};
use crate::graph::{Body, Purpose};
use crate::plan::BufferView;
use crate::shader::Program;
use crate::types::Picking;

#[allow(clippy::large_enum_variant, reason = "a box would cost each small operation an allocation")]
pub(crate) enum Kernel {
    /// Element-wise steps.
    Map(Body),
    /// A map with few elements, whose code is kept short, as compiling it takes far longer than running it.
    Hoisted(Body),
    /// Reductions that share a pass, with the steps before and after them; and room for partial results, if needed.
    Reduce(Body, Box<Job>, Option<BufferView>),
    /// Reductions of each row, and the steps that use them on that row.
    Rows(Body, Box<Job>),
    Gather(Box<Gather>),
    Scan(Box<Scan>),
    Sort(Box<Sort>),
}

/// A `take` from a source that a map cannot bind.
pub(crate) struct Gather {
    pub source: BufferView,
    pub picking: Picking,
    pub indices: BufferView,
    /// The bits for an index outside the axis.
    pub fill: u64,
    pub output: BufferView,
}

/// Lists what a kernel reads and what it writes, by shared or by unique references.
macro_rules! operands {
    ($kernel:ident, $iter:ident, $($borrow:tt)*) => {
        match $kernel {
            Kernel::Map(body) | Kernel::Hoisted(body) | Kernel::Rows(body, _) => {
                [body.inputs.$iter().collect(), body.outputs.$iter().collect()]
            }
            Kernel::Reduce(body, _, partials) => {
                [body.inputs.$iter().collect(), body.outputs.$iter().chain(partials).collect()]
            }
            Kernel::Gather(gather) => {
                [smallvec![$($borrow)* gather.source, $($borrow)* gather.indices], smallvec![$($borrow)* gather.output]]
            }
            Kernel::Scan(scan) => {
                let Scan { body, partials, .. } = $($borrow)* **scan;
                [body.inputs.$iter().collect(), body.outputs.$iter().chain(partials).collect()]
            }
            Kernel::Sort(sort) => {
                let Sort { source, lists, splits, copy, indices, .. } = $($borrow)* **sort;
                let all = indices.$iter().chain(lists).chain([splits]).chain(copy);
                [smallvec![source], all.filter(|view| view.buffer != BufferView::NO_BUFFER).collect()]
            }
        }
    };
}

impl Kernel {
    /// Copies a view to one that it broadcasts to.
    pub(super) fn copy(source: BufferView, output: BufferView) -> Self {
        let (program, shape) = (Program::copy(source.dtype), output.layout.shape.clone());
        Self::Map(Body { program, inputs: smallvec![source], outputs: smallvec![output], shape, ..Body::default() })
    }

    /// The views that it reads, and those that it writes, which include its working memory.
    pub(super) fn operands(&self) -> [SmallVec<[&BufferView; 8]>; 2] {
        operands!(self, iter, &)
    }

    pub(super) fn operands_mut(&mut self) -> [SmallVec<[&mut BufferView; 8]>; 2] {
        operands!(self, iter_mut, &mut)
    }
}

impl Schedule {
    /// A line for a kernel, such as `map of [2, 3]: mul, add (tensor0, temporary3) -> result1`.
    pub fn describe(&self, kernel: &Kernel) -> String {
        let name = |view: &&BufferView| match self.buffers.get(view.buffer).map(|buffer| buffer.purpose) {
            None => "index".into(),
            Some(Purpose::Given | Purpose::Donated) => format!("tensor{}", view.buffer),
            Some(Purpose::Result) => format!("result{}", view.buffer),
            Some(Purpose::Temporary | Purpose::Hoisted | Purpose::Unpaged) => format!("temporary{}", view.buffer),
        };
        let [read, written] = kernel.operands().map(|views| views.iter().map(name).collect::<Vec<String>>().join(", "));
        let fused = |kind: &str, Body { program, shape, axes, .. }: &Body| {
            let axes: Vec<_> = (0..shape.len()).filter(|&axis| axes.has(axis)).collect();
            let along = if kind.ends_with("map") { String::new() } else { format!(" along {axes:?}") };
            format!("{kind} of {shape:?}{along}: {}", program.summary())
        };
        let what = match kernel {
            Kernel::Map(body) => fused("map", body),
            Kernel::Hoisted(body) => fused("hoisted map", body),
            Kernel::Reduce(body, ..) => fused("reduction", body),
            Kernel::Rows(body, _) => fused("rows", body),
            Kernel::Scan(scan) => fused("scan", &scan.body),
            Kernel::Gather(gather) => format!("gather of {:?}", gather.output.layout.shape),
            Kernel::Sort(sort) => format!("sort of {:?}: the first {}", sort.source.layout.shape, sort.count),
        };
        format!("{what} ({read}) -> {written}")
    }
}
