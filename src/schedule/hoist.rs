//! Gives the parts of a large kernel that have few distinct results a small kernel of their own, which computes each
//! only once.
//!
//! - A part that is **broadcast**, such as `sqrt(variance + 1e-5)` for each channel, is stored at its own small size.
//! - A part that depends on one **8- or 16-bit value**, its key, has at most 65,536 results. They are stored as a
//!   table, in which the large kernel looks each key up. Beside a byte, the part may also depend on a few values that
//!   are broadcast, such as the mean of each colour. The table then has a row for each of those channels.
//!
//! Ordinary kernels compute both, so the bits are those of the steps.

use smallvec::smallvec;

use super::{Kernel, Schedule};
use crate::graph::{Body, Buffer, Purpose};
use crate::plan::{BufferView, Strided, Target};
use crate::shader::{Part, Step, Value};
use crate::types::tuning::{
    BYTE_TABLE_COST, HOIST_COST, HOIST_ELEMENTS, HOIST_REUSE, HOIST_WORK, MOST_CHANNELS, WIDE_TABLE_COST,
};
use crate::types::{AxisSet, DType, Layout, MAX_RANK, Op, Shape};

/// What a value varies with.
#[derive(Clone, Copy, PartialEq)]
enum Dependence {
    /// At most its channel.
    Channel,
    /// Only this narrow value, which is the earliest such.
    Key(Value),
    More,
}

/// Whether sparing `uses` elements this cost is worth one more dispatch.
pub(super) fn repays(cost: u32, uses: usize) -> bool {
    u64::from(cost).saturating_mul(uses as u64) >= HOIST_WORK
}

/// Adds the small kernels to the schedule, and has `body` read their results. It may go `through_rows`.
pub(super) fn hoist(body: &mut Body, through_rows: bool, target: &Target, schedule: &mut Schedule) {
    if body.shape.iter().product::<usize>() < HOIST_REUSE * HOIST_ELEMENTS / 4 {
        return;
    }
    // Each part takes a binding, and splitting the large kernel would cost more than any of them saves.
    let partials = usize::from(body.program.accumulators().next().is_some());
    let free = |body: &Body| target.bindings().saturating_sub(body.inputs.len() + body.outputs.len() + partials);
    let mut run = |mut part: Body| {
        let stored = Buffer::add(
            &mut schedule.buffers,
            Purpose::Hoisted,
            &part.shape,
            part.program.dtype(part.program.outputs[0]),
        );
        part.outputs = smallvec![stored.clone()];
        schedule.kernels.push(Kernel::Hoisted(part));
        stored
    };
    for (step, shape) in Analysis::of(body, through_rows).broadcast_parts().into_iter().rev().take(free(body)) {
        let stored = run(small_part(body, step, shape));
        body.inputs.push(stored);
        body.program.load_instead(step);
    }
    prune(body);
    // Tables with channels come first, as they take in more of the steps.
    for channels in [MOST_CHANNELS as usize, 1] {
        let parts = Analysis::of(body, through_rows).keyed_parts(channels, target);
        for (step, key, shape) in parts.into_iter().rev().take(free(body)) {
            let table = run(table(body, step, key, shape));
            let operands = smallvec![body.program.add_input(table.dtype), key];
            body.program.steps[step] = Step { op: Op::Lookup, dtype: table.dtype, operands };
            // The kernel locates the first entry for each channel, and adds the key to that.
            body.inputs.push(table.with_layout(table.layout.first_along(table.rank() - 1)));
        }
        prune(body);
    }
}

/// Keeps only what these values need.
fn part(body: &Body, outputs: &[Value]) -> Body {
    let Part { program, inputs, scalars } = body.program.part(outputs);
    let inputs = inputs.into_iter().map(|input| body.inputs[input].clone()).collect();
    let scalars = scalars.into_iter().map(|scalar| body.scalars[scalar]).collect();
    Body { program, inputs, scalars, outputs: body.outputs.clone(), shape: body.shape.clone(), axes: body.axes }
}

fn prune(body: &mut Body) {
    *body = part(body, &body.program.outputs);
}

/// A map that computes each distinct element of a step.
fn small_part(body: &Body, step: usize, shape: Shape) -> Body {
    let mut part = Body { shape, axes: AxisSet::default(), ..part(body, &[Value::Step(step as u8)]) };
    part.inputs.iter_mut().for_each(|input| input.layout = input.layout.without_broadcast());
    part
}

/// A map that computes a step for each channel and each pattern of the key, which is along the last axis.
fn table(body: &Body, step: usize, key: Value, shape: Shape) -> Body {
    let Body { mut program, mut scalars, mut inputs, .. } = body.clone();
    inputs.iter_mut().for_each(|input| input.layout = input.layout.with_trailing_axes(1));
    inputs.push(BufferView::counting(Layout::contiguous(&shape[shape.len() - 1..])));
    scalars.push(0.into());
    program.scalars.push(DType::U64);
    let operands = smallvec![program.add_input(DType::U32), Value::Scalar(scalars.len() as u8 - 1)];
    let every_pattern = Step { op: Op::Iota, dtype: program.dtype(key), operands };
    program.replace_values(|value| match value {
        _ if value == key => Value::Step(0),
        Value::Step(earlier) => Value::Step(earlier + 1),
        other => other,
    });
    program.steps.insert(0, every_pattern);
    small_part(&Body { program, scalars, inputs, ..Body::default() }, step + 1, shape)
}

/// What is known of the steps of a kernel.
struct Analysis<'a> {
    body: &'a Body,
    /// The shape of each step, with 1 for each axis that it does not vary along.
    shapes: Vec<Shape>,
    /// Whether each step is done for every index of the kernel, as those of a reduction's epilogue are not.
    is_repeated: Vec<bool>,
}

impl<'a> Analysis<'a> {
    fn of(body: &'a Body, through_rows: bool) -> Self {
        let (program, reductions) = (&body.program, body.program.reductions());
        let mut is_repeated =
            program.steps_for(if reductions.is_empty() || through_rows { &program.outputs } else { &reductions });
        if through_rows {
            program.row_steps().into_iter().for_each(|step| is_repeated[step] = false);
        }
        let mut analysis = Self { body, shapes: Vec::new(), is_repeated };
        for step in &program.steps {
            // What follows from a reduction is no small part, as a map cannot compute it.
            let whole = step.accumulator().map(|_| body.shape.clone());
            analysis
                .shapes
                .push(analysis.widest(step.operands.iter().map(|&operand| analysis.shape(operand)).chain(whole)));
        }
        analysis
    }

    fn shape(&self, value: Value) -> Shape {
        match value {
            Value::Step(step) => self.shapes[usize::from(step)].clone(),
            Value::Input(input) => self.body.inputs[usize::from(input)].layout.without_broadcast().shape,
            Value::Scalar(_) => Shape::new(),
        }
    }

    fn len(&self, value: Value) -> usize {
        self.shape(value).iter().product()
    }

    /// What these shapes broadcast to, in the kernel's rank.
    fn widest(&self, shapes: impl Iterator<Item = Shape>) -> Shape {
        shapes.fold(smallvec![1; self.body.shape.len()], |mut widest: Shape, shape| {
            widest.iter_mut().rev().zip(shape.iter().rev()).for_each(|(extent, &own)| *extent = own.max(*extent));
            widest
        })
    }

    fn can_hoist(&self, step: usize) -> bool {
        self.is_repeated[step] && self.body.program.steps[step].accumulator().is_none()
    }

    fn earlier_steps(&self, step: usize) -> impl Iterator<Item = usize> {
        self.body.program.steps[step].operands.iter().filter_map(|operand| operand.step())
    }

    /// For each step, its cost and that of those before it that `belongs`. A shared step counts for each use.
    fn costs(&self, cost: impl Fn(&Step) -> u32, belongs: impl Fn(usize, usize) -> bool) -> Vec<u32> {
        let mut costs: Vec<u32> = Vec::new();
        for (number, step) in self.body.program.steps.iter().enumerate() {
            let before = self.earlier_steps(number).filter(|&operand| belongs(operand, number));
            costs.push(before.fold(cost(step), |sum, operand| sum.saturating_add(costs[operand])));
        }
        costs
    }

    /// The steps that are outputs, or operands of a step that they do not belong with.
    fn ends(&self, belongs: impl Fn(usize, usize) -> bool) -> impl Iterator<Item = usize> {
        let (program, steps) = (&self.body.program, 0..self.shapes.len());
        let mut is_end = vec![false; steps.len()];
        program.outputs.iter().filter_map(|output| output.step()).for_each(|step| is_end[step] = true);
        for user in steps.clone() {
            self.earlier_steps(user).filter(|&part| !belongs(part, user)).for_each(|part| is_end[part] = true);
        }
        steps.filter(move |&step| is_end[step] && self.can_hoist(step))
    }

    /// The small, expensive steps that a much larger one uses, with their shapes.
    fn broadcast_parts(&self) -> Vec<(usize, Shape)> {
        let uses = self.body.shape.iter().product::<usize>();
        let most = HOIST_ELEMENTS.min(uses / HOIST_REUSE);
        let is_small = |step: usize| self.can_hoist(step) && self.len(Value::Step(step as u8)) <= most;
        let mut parts: Vec<_> = self.ends(|_, user| is_small(user)).filter(|&step| is_small(step)).collect();
        let pays = |cost: u32| cost >= HOIST_COST && repays(cost, uses);
        let whole = self.costs(Step::cost, |_, _| true);
        let staying: Vec<_> =
            parts.extract_if(.., |step| !pays(whole[*step])).map(|it| Value::Step(it as u8)).collect();
        // Hoisting does not spare the steps that a part shares with one that stays.
        let stays = self.body.program.steps_for(&staying);
        let spared = self.costs(Step::cost, |operand, _| !stays[operand]);
        parts.into_iter().filter(|&step| pays(spared[step])).map(|step| (step, self.shapes[step].clone())).collect()
    }

    /// The expensive steps that depend on one key and up to `channels` channels, and that are used beside something
    /// else, each with its key and its table's shape.
    fn keyed_parts(&self, channels: usize, target: &Target) -> Vec<(usize, Value, Shape)> {
        let (program, (dependences, channel_shapes)) = (&self.body.program, self.dependences(channels));
        let belongs = |operand: usize, user: usize| dependences[operand] == dependences[user];
        let (costs, fast_costs) =
            (self.costs(Step::cost, belongs), self.costs(|step| step.fast_cost(target.features), belongs));
        let with_key = |step: usize| {
            let Dependence::Key(key) = dependences[step] else { return None };
            let mut shape = channel_shapes[step].clone();
            shape.push(1 << (8 * program.dtype(key).size()));
            let (entries, uses) = (shape.iter().product::<usize>(), self.len(key));
            let (least_cost, most_entries) = match program.dtype(key).size() {
                1 => (BYTE_TABLE_COST, 256 * channels),
                _ => (WIDE_TABLE_COST, 1 << 16),
            };
            // Offsets count from the start of a binding, so one must hold the table, whatever its type.
            let fits = entries <= most_entries && entries as u64 * 8 <= target.page_bytes() && shape.len() <= MAX_RANK;
            let pays = fast_costs[step] >= least_cost && repays(costs[step], uses);
            (fits && entries * HOIST_REUSE <= uses && pays).then_some((step, key, shape))
        };
        self.ends(belongs).filter_map(with_key).collect()
    }

    /// For each step, what it varies with, and the shape that the channels among that broadcast to.
    fn dependences(&self, channels: usize) -> (Vec<Dependence>, Vec<Shape>) {
        let (program, mut dependences, mut shapes) = (&self.body.program, Vec::new(), Vec::<Shape>::new());
        for (number, step) in program.steps.iter().enumerate() {
            let as_operand = |&operand: &Value| {
                let leaf = if self.len(operand) <= channels { Dependence::Channel } else { Dependence::More };
                match operand.step().map_or(leaf, |step| dependences[step]) {
                    Dependence::Channel => (Dependence::Channel, self.shape(operand)),
                    Dependence::More if program.dtype(operand).size() <= 2 => (Dependence::Key(operand), Shape::new()),
                    known => (known, operand.step().map(|step| shapes[step].clone()).unwrap_or_default()),
                }
            };
            let (of_operands, own_shapes): (Vec<_>, Vec<_>) = step.operands.iter().map(as_operand).unzip();
            let mut varying = of_operands.into_iter().filter(|&it| it != Dependence::Channel);
            let dependence = match varying.next() {
                _ if !self.can_hoist(number) => Dependence::More,
                None if self.len(Value::Step(number as u8)) <= channels => Dependence::Channel,
                Some(first) if !matches!(step.op, Op::Lookup | Op::Load) && varying.all(|other| other == first) => {
                    first
                }
                _ => Dependence::More,
            };
            dependences.push(dependence);
            shapes.push(self.widest(own_shapes.into_iter()));
        }
        (dependences, shapes)
    }
}
