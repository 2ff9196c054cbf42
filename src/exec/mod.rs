//! Runs a schedule, or walks through it to compile or describe its kernels. Each way gets the same dispatches.

mod dispatches;
mod dry_run;
mod run;

pub(crate) use dry_run::{compile, explain};
pub(crate) use run::{Storages, run};

use crate::kernels::{elementwise, gather, reduce, scan, sort};
use crate::launch::Launch;
use crate::plan::BufferView;
use crate::schedule::{Gather, Kernel};
use crate::types::Result;

/// Cuts a kernel into dispatches.
fn dispatch(launcher: &mut impl Launch<View = BufferView>, kernel: Kernel) -> Result<()> {
    let unroll_budget = if matches!(kernel, Kernel::Hoisted(_)) { 0 } else { launcher.target().unroll_budget };
    match kernel {
        Kernel::Map(body) | Kernel::Hoisted(body) => {
            elementwise::run(launcher, (body.program, unroll_budget), &body.scalars, &body.outputs, &body.inputs)
        }
        Kernel::Reduce(body, job, partials) => reduce::results(launcher, &body, &job, partials.as_ref()),
        Kernel::Rows(body, job) => reduce::rows(launcher, &body, &job),
        Kernel::Gather(gather) => {
            let Gather { source, picking, indices, fill, output } = &*gather;
            gather::take(launcher, (source, *picking), indices, output, *fill)
        }
        Kernel::Scan(plan) => scan::run(launcher, &plan),
        Kernel::Sort(sort) => sort::run(launcher, &sort),
    }
}
