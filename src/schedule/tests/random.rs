//! Long random graphs, whose schedules must give what their nodes do one by one, within the device's limits.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Builder, simulator};
use crate::graph::{Id, Kind, Purpose};
use crate::plan::{BufferView, Strided};
use crate::schedule::Kernel;
use crate::types::BinaryOp::{Add, BitwiseXor, Mul, Remainder};
use crate::types::{DType, Layout, Limits, Op, ReduceOp, ScanOp, ScanResults, Scanning, layout};

struct Random {
    builder: Builder,
    random: Rng,
    values: Vec<Id>,
    /// The views that the inputs read, which outputs may overwrite.
    tensors: Vec<BufferView>,
    most_elements: usize,
}

impl Random {
    /// A value that fits, and most often a late one.
    fn pick(&mut self, fits: impl Fn(&[usize]) -> bool) -> Option<Id> {
        let reach = [1, 3, 8, 1000][self.random.usize(..4)];
        let latest = self.values.iter().rev().filter(|&&id| fits(&self.builder.graph[id].shape));
        self.random.choice(Vec::from_iter(latest.take(reach).copied()))
    }

    fn changed(&mut self, layout: &Layout) -> Layout {
        let (random, rank) = (&mut self.random, layout.shape.len());
        let (axis, other) = (random.usize(..rank), random.usize(..rank));
        let start = random.usize(..layout.shape[axis]);
        let changed = match random.u8(..8) {
            0 => layout.flip(axis),
            1 | 2 => layout.transpose(axis, other),
            3 => layout.slice("test", axis, start / 2.., random.usize(1..3)),
            4 if layout.len() <= self.most_elements / 2 && rank < 4 => {
                layout.broadcast_to(&[&[2], &layout.shape[..]].concat())
            }
            _ => {
                let mut shape = vec![layout.len()];
                for _ in 0..random.usize(..3) {
                    let factor = random.choice(Vec::from_iter((1..=shape[0]).filter(|it| shape[0] % it == 0))).unwrap();
                    shape[0] /= factor;
                    shape.push(factor);
                }
                layout.reshape(&shape)
            }
        };
        changed.unwrap_or_else(|_| layout.clone())
    }

    fn add_input(&mut self, shape: &[usize]) {
        let mut view = match self.random.choice(&self.tensors).filter(|_| self.random.bool()) {
            Some(known) => known.clone(),
            None => self.builder.tensor(shape),
        };
        if self.random.u8(..3) == 0 {
            view.layout = self.changed(&view.layout);
        }
        self.tensors.push(view.clone());
        self.values.push(self.builder.read(view));
    }

    /// `variety` is 100 for every kind of step in its share, and lower for more that are element-wise.
    fn add_step(&mut self, variety: u8, longest_sort: usize) -> Option<Id> {
        let (value, most) = (self.pick(|_| true)?, self.most_elements);
        let shape = self.builder.shape(value);
        let (axis, op) = (self.random.usize(..shape.len()), [Add, Mul, BitwiseXor][self.random.usize(..3)]);
        let reduction = [ReduceOp::Max, ReduceOp::Min][self.random.usize(..2)];
        let fit = |a: &[usize], b: &[usize]| {
            layout::broadcast("test", a, b).is_ok_and(|it| it.iter().product::<usize>() <= most)
        };
        Some(match if self.random.u8(..100) < variety { self.random.u8(..16) } else { self.random.u8(..4) } {
            0 => self.builder.with_scalar(op, value, self.random.u64(..1 << 32) | 1),
            1..=3 => self.pick(|other| fit(&shape, other)).map(|other| self.builder.binary(op, value, other))?,
            4..=6 => {
                let layout = self.changed(&Layout::contiguous(&shape));
                self.builder.view(value, |_| Ok(layout))
            }
            7 | 8 => self.builder.reduce(reduction, value, &[axis, shape.len() - 1][..self.random.usize(1..3)]),
            9 | 10 => {
                let of_rows = self.builder.reduce(reduction, value, &[shape.len() - 1]);
                self.builder.binary(op, value, of_rows)
            }
            11 if shape[axis] <= longest_sort => self.builder.sort(value, axis, self.random.usize(1..=shape[axis])),
            12 => {
                let mut others = shape.clone();
                others[axis] = 1;
                let indices = self.pick(|other| other.len() == shape.len() && fit(&others, other))?;
                let indices = self.builder.with_scalar(Remainder, indices, shape[axis] as u64 + 1);
                self.builder.take_along(value, axis, indices)
            }
            13 => {
                let scanning = Scanning { op: ScanOp::Max, axis: axis as u8, results: ScanResults::Prefixes };
                self.builder.op(Op::Scan(scanning), &[value])
            }
            14 => {
                let is_alike = |other: &[usize]| {
                    other.len() == shape.len() && (0..shape.len()).all(|it| it == axis || other[it] == shape[it])
                };
                let values = self.pick(is_alike)?;
                let values_shape = self.builder.shape(values);
                let indices = self.pick(|other| other == values_shape)?;
                let indices = self.builder.with_scalar(Remainder, indices, shape[axis] as u64 + 1);
                let scatter = Op::Scan(Scanning { op: ScanOp::Max, axis: axis as u8, results: ScanResults::Runs });
                self.builder.add(Kind::Instruction(scatter, DType::U32), &[values, indices, value], DType::U32, &shape)
            }
            _ => {
                let counts = Layout::contiguous(&[shape[axis]]).with_trailing_axes(shape.len() - axis - 1);
                let iota = self.builder.add(Kind::Iota(counts), &[], DType::U32, &shape);
                self.builder.binary(op, value, iota)
            }
        })
    }

    /// Writes a value over an input, or across one, unless that would overlap another output.
    fn add_output(&mut self, written: &mut Vec<BufferView>) -> Option<()> {
        let mut view = self.random.choice(&self.tensors)?.clone();
        if self.random.bool() {
            view.layout = self.changed(&view.layout);
        }
        let value = self.pick(|shape| layout::check_broadcasts_to("test", shape, view.shape()).is_ok())?;
        (view.layout.check_writable().is_ok() && !written.iter().any(|other| other.overlaps(&view))).then(|| {
            written.push(view.clone());
            self.builder.graph.add_output(value, view);
        })
    }
}

fn random_graph(seed: u64, limits: Limits) -> Builder {
    let mut random = Rng::with_seed(seed);
    let shape = [&[4, 6][..], &[2, 3, 8], &[6, 4, 4], &[12], &[3, 40], &[70, 64]]
        [random.usize(..if seed.is_multiple_of(16) { 6 } else { 5 })];
    let (steps, variety) = ([4, 12, 40, 400][random.usize(..4)], [3, 30, 100][random.usize(..3)]);
    let (inputs, outputs, are_new) = (random.usize(1..24), [1, 2, 5, 30][random.usize(..4)], random.bool());
    let (most_elements, (values, tensors)) = (4 * shape.iter().product::<usize>(), Default::default());
    let mut graph = Random { builder: Builder::new(DType::U32), random, values, tensors, most_elements };
    (0..inputs).for_each(|_| graph.add_input(shape));
    for _ in 0..steps {
        let step = graph.add_step(variety, limits.binding_bytes as usize / 8);
        graph.values.extend(step);
    }
    let mut written = Vec::new();
    for _ in 0..outputs {
        if are_new {
            graph.pick(|_| true).into_iter().for_each(|value| graph.builder.result(value));
        } else {
            graph.add_output(&mut written);
        }
    }
    for (number, buffer) in graph.builder.graph.buffers.iter_mut().enumerate() {
        let views: Vec<_> = graph.tensors.iter().filter(|view| view.buffer == number).collect();
        if are_new && matches!(views[..], [view] if view.layout == Layout::contiguous(shape)) && graph.random.bool() {
            buffer.purpose = Purpose::Donated;
        }
    }
    graph.builder
}

#[test]
fn a_schedule_gives_what_its_graph_does() {
    let mut seen = BTreeMap::<&str, usize>::new();
    let cases = std::env::var("STRIDEWISE_SCHEDULES").map_or(3000, |cases| cases.parse().unwrap());
    for (seed, limits) in
        (0..cases).zip([Limits::tiny(), Limits::webgpu(), Limits::metal().usable().unwrap()].into_iter().cycle())
    {
        let builder = random_graph(seed, limits);
        let (graph, schedule, mut random) = (&builder.graph, builder.schedule(limits), Rng::with_seed(seed));
        let before =
            graph.buffers.iter().map(|buffer| (0..buffer.bytes / 4).map(|_| random.u32(..)).collect()).collect();
        let (want, got) = (simulator::by_nodes(graph, &before), simulator::by_kernels(&schedule, &before));
        for (number, buffer) in graph.buffers.iter().enumerate() {
            let lines = || Vec::from_iter(schedule.kernels.iter().map(|kernel| schedule.describe(kernel))).join("\n");
            assert!(
                buffer.purpose == Purpose::Donated || got[number] == want[number],
                "seed {seed}, buffer {number}:\n{}",
                lines()
            );
        }
        for kernel in &schedule.kernels {
            let bound = |views: &[BufferView]| views.iter().filter(|view| view.buffer != BufferView::NO_BUFFER).count();
            if let Kernel::Map(body) | Kernel::Reduce(body, ..) | Kernel::Rows(body, _) = kernel {
                assert!(bound(&body.inputs) + body.outputs.len() <= limits.bindings as usize, "seed {seed}");
            }
            let kind = match kernel {
                Kernel::Reduce(body, ..) if body.program.reductions().len() > 1 => "siblings",
                Kernel::Reduce(body, ..) if body.program.epilogue().program.steps.len() > 2 => "epilogue",
                Kernel::Map(body) if body.outputs.len() > 1 => "several outputs",
                Kernel::Rows(..) => "rows",
                Kernel::Gather(_) => "gather",
                Kernel::Sort(_) => "sort",
                Kernel::Scan(scan) => {
                    assert!(bound(&scan.body.inputs) + 2 <= limits.bindings as usize, "seed {seed}");
                    scan.scanning.name()
                }
                _ => continue,
            };
            *seen.entry(kind).or_default() += 1;
        }
    }
    assert!(seen.len() == 8 && seen.values().all(|&count| count > 50), "{seen:?}");
}
