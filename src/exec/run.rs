//! Runs a graph: all of it or, if there is too little memory or an input is at fault, none.
//!
//! Every buffer is allocated first. The kernels are then compiled, and their dispatches queued in one sequence, so that
//! no other thread's work comes between them. Only a very long schedule takes several sequences. Claims on its inputs
//! then tell whether another call wrote to them meanwhile.

use std::sync::Arc;

use smallvec::SmallVec;

use super::dispatches::{self, Dispatches, Plan, Planned};
use crate::graph::{Graph, Kind, Purpose};
use crate::launch::{Dispatch, Page};
use crate::plan::{BufferView, Target};
use crate::runtime::{self, Claim, Job, Pipeline, Recorder, Regions, Runtime, Steps, Storage, Usage, Wait};
use crate::schedule::{Kernel, Schedule, schedule};
use crate::shader::{Elementwise, Params, Uniform};
use crate::types::{Error, Result};

/// The storage of each buffer.
pub(crate) type Storages = SmallVec<[Option<Arc<Storage>>; 4]>;

struct Executor<'a> {
    runtime: &'a Runtime,
    graph: &'a Graph,
    storages: &'a [Option<Arc<Storage>>],
    /// `None` until the first dispatch is queued.
    claims: Option<Vec<Claim<'a>>>,
    /// How many dispatches that write the caller's tensors have been queued.
    written: usize,
    has_torn_input: bool,
}

/// `storages` has those of the graph's tensors, and is given those of its results.
pub(crate) fn run(runtime: &Runtime, target: &Target, graph: Graph, storages: &mut Storages) -> Result<()> {
    let key = dispatches::cache_key(&graph);
    if let Some(plan) = key.and_then(|key| Plan::cached(key, &graph, target)) {
        return execute(runtime, &graph, &plan.schedule, storages, |executor| executor.queue(&plan.dispatches, true));
    }
    let (mut schedule, mut whole) = (schedule(&graph, target)?, None);
    let kernels = std::mem::take(&mut schedule.kernels);
    // A gather's dispatches have its constant in a form of their own.
    let mut can_repeat = !kernels.iter().any(|kernel| matches!(kernel, Kernel::Gather(_)));
    execute(runtime, &graph, &schedule, storages, |executor| {
        let last = dispatches::collect(&graph, target, kernels.into_iter(), |part| {
            can_repeat = false;
            executor.queue(part, false)
        })?;
        executor.queue(whole.insert(last), true)
    })?;
    if let Some((key, dispatches)) = key.zip(whole).filter(|_| can_repeat) {
        Plan { graph, target: *target, schedule, dispatches }.cache(key);
    }
    Ok(())
}

/// Allocates the schedule's buffers, and has `work` queue its dispatches.
fn execute(
    runtime: &Runtime,
    graph: &Graph,
    schedule: &Schedule,
    storages: &mut Storages,
    work: impl FnOnce(&mut Executor<'_>) -> Result<()>,
) -> Result<()> {
    allocate(runtime, schedule, storages)?;
    let mut executor = Executor { runtime, graph, storages, claims: None, written: 0, has_torn_input: false };
    if let Err(error) = work(&mut executor) {
        executor
            .tensors_written()
            .for_each(|(storage, _)| runtime::note_interruption(storage, executor.written, &error));
        return Err(error);
    }
    if executor.has_torn_input {
        return Err(Error::WrittenDuringUpdate);
    }
    drop(executor);
    for buffer in (0..graph.buffers.len()).filter(|&buffer| schedule.home(buffer) != buffer) {
        storages[buffer] = storages[schedule.home(buffer)].take();
    }
    Ok(())
}

fn allocate(runtime: &Runtime, schedule: &Schedule, storages: &mut Storages) -> Result<()> {
    // Several buffers are refused before any of them is made.
    let counted = schedule.buffers.iter().filter(|it| matches!(it.purpose, Purpose::Result | Purpose::Temporary));
    if counted.clone().nth(1).is_some() {
        runtime.check_budget(counted.fold(0, |sum, buffer| sum.saturating_add(buffer.bytes)))?;
    }
    storages.resize(schedule.buffers.len(), None);
    for (number, (storage, buffer)) in storages.iter_mut().zip(&schedule.buffers).enumerate() {
        if storage.is_none() && schedule.home(number) == number {
            let usage = if buffer.purpose == Purpose::Hoisted { Usage::Staging } else { Usage::Tensor };
            *storage = Some(Arc::new(match buffer.purpose {
                Purpose::Unpaged => runtime.allocate_unpaged(buffer.bytes)?,
                _ => runtime.allocate(buffer.bytes, usage)?,
            }));
        }
    }
    Ok(())
}

impl<'a> Executor<'a> {
    /// The outputs that are views of the caller's tensors.
    fn tensors_written(&self) -> impl Iterator<Item = (&'a Arc<Storage>, &'a BufferView)> + use<'a> {
        let Self { graph, storages, .. } = *self;
        let views = graph.outputs.iter().filter_map(|&id| graph[id].target());
        let given = views.filter(|view| graph.buffers[view.buffer].purpose == Purpose::Given);
        given.filter_map(|view| Some((storages[view.buffer].as_ref()?, view)))
    }

    /// Queues some dispatches, or gives them to the recording that this thread is making.
    fn queue(&mut self, dispatches: &Dispatches, is_last: bool) -> Result<()> {
        let (Runtime { queue, device, .. }, mut pipelines) = (self.runtime, SmallVec::<[_; 4]>::new());
        for planned in &dispatches.list {
            pipelines.push(device.pipeline(&planned.key)?);
        }
        let mut compiled = dispatches.list.iter().zip(pipelines);
        if let Some(recorder) = Recorder::of(queue)? {
            for (storage, view) in self.tensors_written().filter(|_| is_last) {
                recorder.note_write(storage, &view.layout, view.dtype.size());
            }
            return compiled.try_for_each(|(planned, pipeline)| {
                recorder.add(&self.job(planned, pipeline)).map(|()| self.written += usize::from(planned.writes_tensor))
            });
        }
        let (mut sequence, mut follows_others) = (queue.begin_sequence()?, true);
        for (planned, pipeline) in compiled {
            sequence.push(&self.job(planned, pipeline), |was_released| {
                match (&self.claims, std::mem::take(&mut follows_others) || was_released) {
                    (None, _) => self.claim(dispatches, is_last),
                    (_, true) => self.check_inputs(Steps::Several),
                    (_, false) => Ok(()),
                }
            })?;
            self.written += usize::from(planned.writes_tensor);
        }
        // Whoever gets the queue next comes after all of this.
        self.claims.take_if(|_| is_last);
        sequence.end(Wait::Block)
    }

    /// Gives a dispatch this graph's storages and constants.
    fn job(&self, planned: &Planned, pipeline: Arc<Pipeline>) -> Job {
        let &Planned { ref scalars, groups, ref space, work, .. } = planned;
        let (mut arguments, mut pages) =
            (SmallVec::<[_; 16]>::from_slice(&planned.arguments), SmallVec::<[_; 8]>::new());
        let bits = |scalar: &Uniform| match scalar.constant.map(|id| &self.graph[id].kind) {
            Some(&Kind::Constant(bits)) => bits,
            _ => scalar.bits,
        };
        Elementwise::set_scalars(&mut arguments, scalars.iter().map(bits));
        for &(buffer, index, is_written) in &planned.pages {
            self.storages[buffer].iter().for_each(|storage| pages.push(Page { storage, index, is_written }));
        }
        let page_bytes = self.runtime.device.limits.binding_bytes;
        let params = Params { arguments: &arguments, scalars, groups, space, page_bytes };
        Dispatch { params, pages: &pages, grid_offset: None, work }.job(pipeline)
    }

    /// Claims the caller's tensors, just before the first dispatch is queued.
    fn claim(&mut self, Dispatches { list, writes }: &Dispatches, is_last: bool) -> Result<()> {
        // A lone dispatch comes before anything that has yet to make its claim.
        if is_last && list.len() == 1 && self.storages.iter().flatten().all(|storage| storage.claims.is_empty()) {
            return Ok(());
        }
        let mut regions = vec![[Regions::new(), Regions::new()]; self.graph.buffers.len()];
        for node in &self.graph.nodes {
            if let Kind::Input(view) | Kind::Output(view) = &node.kind {
                regions[view.buffer][usize::from(node.target().is_some())]
                    .push((view.layout.clone(), view.dtype.size()));
            }
        }
        let claims = self.claims.insert(Vec::new());
        for (buffer, [read, written]) in regions.into_iter().enumerate() {
            let is_tensor = self.graph.buffers[buffer].purpose != Purpose::Result;
            let Some(storage) = self.storages[buffer].as_ref().filter(|_| is_tensor) else { continue };
            // The queue checks what each dispatch uses, which for the later ones would be too late.
            storage.check()?;
            claims.push(storage.claims.claim(read, written, if is_last { writes[buffer] } else { Steps::Several }));
        }
        self.check_inputs(Steps::One)
    }

    /// Fails if an input may have changed while it was read. Once a tensor has been written to, stopping would lose
    /// more, so the error then waits until the end.
    fn check_inputs(&mut self, reads: Steps) -> Result<()> {
        let outcome = self.claims.iter().flatten().try_for_each(|claim| claim.check(reads));
        self.has_torn_input |= outcome.is_err();
        if self.written == 0 { outcome } else { Ok(()) }
    }
}
