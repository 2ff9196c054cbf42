//! Goes through a schedule's dispatches with no storage, and queues none of them.

use crate::graph::Purpose;
use crate::launch::{Dispatch, Explainer, Explanation, Launch, check_dry_run_bytes, check_dry_run_dispatches};
use crate::plan::{BufferView, Target, Traversal};
use crate::runtime::Runtime;
use crate::schedule::Schedule;
use crate::shader::KernelKey;
use crate::types::Result;

struct DryRun<'a> {
    op: &'static str,
    target: &'a Target,
    dispatches: u64,
    /// The runtime whose cache gets each kernel; or else each is explained.
    compiler: Option<&'a Runtime>,
    explainer: Explainer,
}

pub(crate) fn explain(op: &'static str, schedule: Schedule, target: &Target) -> Result<Explanation> {
    walk(op, schedule, target, None)
}

pub(crate) fn compile(op: &'static str, schedule: Schedule, runtime: &Runtime) -> Result<()> {
    walk(op, schedule, &runtime.target(), Some(runtime)).map(drop)
}

fn walk(op: &'static str, mut schedule: Schedule, target: &Target, compiler: Option<&Runtime>) -> Result<Explanation> {
    let mut new = schedule.buffers.iter().filter(|buffer| !matches!(buffer.purpose, Purpose::Given | Purpose::Donated));
    new.try_for_each(|buffer| check_dry_run_bytes(op, buffer.bytes))?;
    let mut dry_run = DryRun { op, target, dispatches: 0, compiler, explainer: Explainer::default() };
    dry_run.explainer.explanation.temporary_bytes = schedule.temporary_bytes();
    for kernel in std::mem::take(&mut schedule.kernels) {
        if compiler.is_none() {
            dry_run.explainer.begin_step(schedule.describe(&kernel));
        }
        super::dispatch(&mut dry_run, kernel)?;
    }
    Ok(dry_run.explainer.explanation)
}

impl Launch for DryRun<'_> {
    type View = BufferView;

    fn target(&self) -> &Target {
        self.target
    }

    fn op(&self) -> &'static str {
        self.op
    }

    fn launch(&mut self, key: KernelKey, traversal: Traversal, dispatch: &Dispatch<'_, usize>) -> Result<()> {
        self.dispatches += 1;
        check_dry_run_dispatches(self.op, self.dispatches)?;
        match self.compiler {
            Some(runtime) => runtime.device.pipeline(&key).map(drop),
            None => self.explainer.note(key, traversal, dispatch.params.groups),
        }
    }
}
