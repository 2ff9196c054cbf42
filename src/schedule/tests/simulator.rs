//! Computes a graph of `u32` on the CPU, node by node, and also by its schedule.
//!
//! A simulated kernel writes each result as soon as it has it, and spoils its working memory. So a schedule that lets
//! a kernel overwrite what is still needed gives a wrong answer here, as it might on a GPU.

use crate::graph::{Body, Buffer, Graph, Kind, Purpose};
use crate::plan::BufferView;
use crate::schedule::{Gather, Kernel, Scan, Schedule, Sort};
use crate::shader::{SortEntry, Value};
use crate::types::{BinaryOp, Layout, Op, ReduceOp, Scanning};

pub type Memory = Vec<Vec<u32>>;

const SPOILED: u32 = 0xdead_beef;

/// The offset of each element of a shape that the layout broadcasts to.
fn offsets(layout: &Layout, shape: &[usize]) -> Vec<usize> {
    let along = |starts: Vec<usize>, (&extent, stride): (&usize, isize)| {
        let steps = |start: usize| (0..extent as isize).map(move |index| start.wrapping_add_signed(index * stride));
        starts.into_iter().flat_map(steps).collect()
    };
    shape.iter().zip(layout.broadcast_strides(shape.len())).fold(vec![layout.offset], along)
}

fn apply(op: Op, operands: &[u32]) -> u32 {
    match (op, operands) {
        (Op::Cast, &[a]) => a,
        (Op::Binary(BinaryOp::Add), &[a, b]) => a.wrapping_add(b),
        (Op::Iota, &[offset, base, ref moves @ ..]) => moved(offset.wrapping_add(base), moves),
        (Op::Take(_), &[element, index, fill, length]) => {
            if index < length {
                element
            } else {
                fill
            }
        }
        (Op::Binary(BinaryOp::Mul), &[a, b]) => a.wrapping_mul(b),
        (Op::Binary(BinaryOp::BitwiseXor), &[a, b]) => a ^ b,
        (Op::Binary(BinaryOp::Remainder), &[a, b]) => a % b,
        (Op::Reduce(reduction), _) if reduction.op == ReduceOp::Max => *operands.iter().max().unwrap(),
        (Op::Reduce(_), _) => *operands.iter().min().unwrap(),
        _ => unreachable!("{op:?}"),
    }
}

fn moved(offset: u32, moves: &[u32]) -> u32 {
    moves.chunks(2).fold(offset, |offset, pair| offset.wrapping_add(pair[0].wrapping_mul(pair[1])))
}

/// A running maximum, or a scatter that takes the maximum. It is given each term and its index, in row-major order.
fn scan(scanning: Scanning, shape: &[usize], operands: &[Vec<u32>], (memory, output): (&mut [u32], &Layout)) {
    let (axis, mut first) = (usize::from(scanning.axis), output.clone());
    first.shape[axis] = 1;
    let (firsts, written) = (offsets(&first, shape), |first: usize, index: usize| {
        first.wrapping_add_signed(index as isize * output.strides[axis])
    });
    for line in rows(shape, &first.shape) {
        for (position, &term) in line.iter().enumerate() {
            let (index, before) = operands.get(1).map_or((position, position.checked_sub(1)), |indices| {
                (indices[term] as usize, Some(indices[term] as usize))
            });
            if index < output.shape[axis] {
                let old = before.map_or(0, |before| memory[written(firsts[term], before)]);
                memory[written(firsts[term], index)] = old.max(operands[0][term]);
            }
        }
    }
}

fn take(memory: &[u32], first: usize, (length, stride): (usize, isize), index: u32, fill: u32) -> u32 {
    if (index as usize) < length { memory[first.wrapping_add_signed(index as isize * stride)] } else { fill }
}

/// For each row, the indices of its lowest elements.
fn sort_rows(memory: &[u32], layout: &Layout, count: usize) -> Vec<u32> {
    let sort_row = |row: &[usize]| {
        let mut indices: Vec<u32> = (0..row.len() as u32).collect();
        indices.sort_by_key(|&index| memory[row[index as usize]]);
        indices.into_iter().take(count)
    };
    offsets(layout, &layout.shape).chunks(layout.shape[layout.shape.len() - 1]).flat_map(sort_row).collect()
}

/// The numbers of the terms of each result.
fn rows(shape: &[usize], reduced: &[usize]) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); reduced.iter().product()];
    offsets(&Layout::contiguous(reduced), shape).into_iter().zip(0..).for_each(|(row, term)| rows[row].push(term));
    rows
}

pub fn by_nodes(graph: &Graph, before: &Memory) -> Memory {
    let (mut after, mut values) = (before.clone(), Vec::<Vec<u32>>::new());
    for node in &graph.nodes {
        let gather = |memory: &[u32], layout: &Layout| -> Vec<u32> {
            offsets(layout, &node.shape).into_iter().map(|at| memory[at]).collect()
        };
        let dense = |number: usize| Layout::contiguous(&graph[node.operands[number]].shape);
        let own = |number: usize| &values[node.operands[number]];
        let operand = |number: usize| gather(own(number), &dense(number));
        let value = match node.kind {
            Kind::Input(ref view) => gather(&before[view.buffer], &view.layout),
            Kind::Constant(bits) => vec![bits as u32; node.len()],
            Kind::Iota(ref layout) => offsets(layout, &node.shape).into_iter().map(|at| at as u32).collect(),
            Kind::View(ref layout) => gather(own(0), layout),
            Kind::Output(ref view) => {
                let places = offsets(&view.layout, &node.shape);
                places.into_iter().zip(operand(0)).for_each(|(at, value)| after[view.buffer][at] = value);
                Vec::new()
            }
            Kind::Instruction(op @ Op::Reduce(_), _) => {
                let reduce = |row: Vec<usize>| apply(op, &Vec::from_iter(row.into_iter().map(|term| own(0)[term])));
                rows(&dense(0).shape, &node.shape).into_iter().map(reduce).collect()
            }
            Kind::Instruction(Op::Sort(sorting), _) => {
                let swap = |layout: Layout| layout.transpose(sorting.axis.into(), node.shape.len() - 1).unwrap();
                let sorted_shape = swap(Layout::contiguous(&node.shape)).shape;
                gather(
                    &sort_rows(own(0), &swap(dense(0)), sorting.count as usize),
                    &swap(Layout::contiguous(&sorted_shape)),
                )
            }
            Kind::Instruction(Op::Scan(scanning), _) => {
                let mut result = if scanning.scatters() { own(2).clone() } else { vec![0; node.len()] };
                let operands = Vec::from_iter((0..node.operands.len().min(2)).map(|number| own(number).clone()));
                scan(scanning, &dense(0).shape, &operands, (&mut result, &Layout::contiguous(&node.shape)));
                result
            }
            Kind::Instruction(Op::Take(picking), _) => {
                let firsts = offsets(&picking.first(&dense(0)), &node.shape).into_iter();
                firsts
                    .zip(operand(1))
                    .map(|(first, index)| take(own(0), first, picking.along(&dense(0)), index, own(2)[0]))
                    .collect()
            }
            Kind::Instruction(op, _) => {
                operand(0).into_iter().zip(operand(1)).map(|(a, b)| apply(op, &[a, b])).collect()
            }
        };
        values.push(value);
    }
    after
}

pub fn by_kernels(schedule: &Schedule, before: &Memory) -> Memory {
    let allocate = |(number, buffer): (usize, &Buffer)| match buffer.purpose {
        Purpose::Given | Purpose::Donated => before[number].clone(),
        _ => vec![SPOILED; buffer.bytes as usize / 4],
    };
    let mut memory: Memory = schedule.buffers.iter().enumerate().map(allocate).collect();
    for kernel in &schedule.kernels {
        match kernel {
            Kernel::Map(body) | Kernel::Hoisted(body) | Kernel::Rows(body, _) => run_body(body, &mut memory),
            Kernel::Reduce(body, _, partials) => {
                partials.iter().for_each(|partials| memory[partials.buffer].fill(SPOILED));
                run_body(body, &mut memory);
            }
            Kernel::Scan(scan) => {
                scan.partials.iter().for_each(|partials| memory[partials.buffer].fill(SPOILED));
                run_scan(scan, &mut memory);
            }
            Kernel::Gather(gather) => run_gather(gather, &mut memory),
            Kernel::Sort(sort) => {
                kernel.operands()[1].iter().for_each(|view| memory[view.buffer].fill(SPOILED));
                run_sort(sort, &mut memory);
            }
        }
    }
    (0..before.len()).map(|buffer| memory[schedule.home(buffer)].clone()).collect()
}

fn run_body(Body { program, scalars, inputs, outputs, shape, axes }: &Body, memory: &mut Memory) {
    let locate = |views: &[BufferView]| -> Vec<_> { views.iter().map(|view| offsets(&view.layout, shape)).collect() };
    let (read, written) = (locate(inputs), locate(outputs));
    for row in rows(shape, &axes.reduced_in(shape)) {
        let mut steps = Vec::<Vec<u32>>::new();
        let value = |steps: &[Vec<u32>], memory: &Memory, value: Value, term: usize| match value {
            Value::Step(step) => steps[usize::from(step)][term],
            Value::Scalar(scalar) => scalars[usize::from(scalar)].bits as u32,
            Value::Input(input) => {
                let (input, at) = (usize::from(input), read[usize::from(input)][row[term]]);
                if program.loads(input) { memory[inputs[input].buffer][at] } else { at as u32 }
            }
        };
        for step in &program.steps {
            let operands = |term| Vec::from_iter(step.operands.iter().map(|&it| value(&steps, memory, it, term)));
            let compute = |term: usize| match (step.op, step.operands[0], &operands(term)[..]) {
                (Op::Load, Value::Input(input), &[first, ref moves @ ..]) => {
                    let source = &memory[inputs[usize::from(input)].buffer];
                    source.get(moved(first, moves) as usize).copied().unwrap_or(SPOILED)
                }
                (op, _, operands) => apply(op, operands),
            };
            steps.push(match step.op {
                Op::Reduce(_) => vec![apply(step.op, &Vec::from_iter((0..row.len()).flat_map(operands))); row.len()],
                _ => (0..row.len()).map(compute).collect(),
            });
        }
        let of_output = |&output| Vec::from_iter((0..row.len()).map(|term| value(&steps, memory, output, term)));
        for (output, values) in Vec::from_iter(program.outputs.iter().map(of_output)).into_iter().enumerate() {
            row.iter()
                .zip(values)
                .for_each(|(&term, value)| memory[outputs[output].buffer][written[output][term]] = value);
        }
    }
}

/// It spoils what it may write before it reads its terms, as a GPU may go in any order.
fn run_scan(Scan { body, scanning, .. }: &Scan, memory: &mut Memory) {
    let (mut terms, output, mut spoiled) =
        (Body { axes: Default::default(), ..body.clone() }, &body.outputs[0], memory.clone());
    offsets(&output.layout, &output.layout.shape).into_iter().for_each(|at| spoiled[output.buffer][at] = SPOILED);
    terms.program.outputs = terms.program.steps.pop().unwrap().operands.into_iter().collect();
    let buffers = memory.len()..memory.len() + terms.program.outputs.len();
    terms.outputs = buffers.clone().map(|buffer| BufferView::dense(buffer, &body.shape, output.dtype)).collect();
    spoiled.resize(buffers.end, vec![0; body.shape.iter().product()]);
    run_body(&terms, &mut spoiled);
    scan(*scanning, &body.shape, &spoiled[buffers], (&mut memory[output.buffer], &output.layout));
}

fn run_gather(Gather { source, picking, indices, fill, output }: &Gather, memory: &mut Memory) {
    let [firsts, read, written] =
        [&picking.first(&source.layout), &indices.layout, &output.layout].map(|it| offsets(it, &output.layout.shape));
    for ((first, read), written) in firsts.into_iter().zip(read).zip(written) {
        let (along, index) = (picking.along(&source.layout), memory[indices.buffer][read]);
        memory[output.buffer][written] = take(&memory[source.buffer], first, along, index, *fill as u32);
    }
}

fn run_sort(sort: &Sort, memory: &mut Memory) {
    let entry_words = SortEntry::of(sort.source.dtype).bytes() / 4;
    let (holder, words) = sort.indices.as_ref().map_or((&sort.lists[0], entry_words), |indices| (indices, 1));
    let sorted = sort_rows(&memory[sort.source.buffer], &sort.source.layout, sort.count as usize);
    sorted.into_iter().enumerate().for_each(|(number, index)| memory[holder.buffer][number * words] = index);
}
