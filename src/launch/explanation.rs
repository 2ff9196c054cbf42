//! What an operation would do, told without running it.

use std::collections::hash_map::Entry;
use std::fmt;

use rustc_hash::FxHashMap;

use crate::plan::Traversal;
use crate::shader::KernelKey;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{Error, Result};

/// The most bytes of a result in a dry run, which compiles or explains. A dry run allocates nothing, so this refuses a
/// result that no device could hold.
const LARGEST_DRY_RUN: u64 = 1 << 44;
/// The most dispatches in a dry run. It plans each one, and this many take under a second. Low limits can ask for any
/// number, at any size.
const LONGEST_DRY_RUN: u64 = 1 << 19;

/// The kernels that an operation would run, as [`Expr::explain`](crate::Expr::explain) tells them without running any.
///
/// `{}` prints the schedule: each step with what it reads and writes, and under it a line for each of its kernels.
/// `{:#}` adds their WGSL.
///
/// ```
/// # let gpu = stridewise::Gpu::new()?;
/// let x = gpu.tensor(&[1.0f32, 2.0], [2])?;
/// let plan = (&x * 2.0 + 1.0).explain()?;
/// assert_eq!((plan.kernels.len(), plan.dispatches()), (1, 1));
/// println!("{plan}");
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// Each distinct kernel, in the order of first use.
    pub kernels: Vec<KernelPlan>,
    /// The bytes that an expression would take while it runs, beside its inputs and its result.
    pub temporary_bytes: u64,
    steps: Vec<ExplainedStep>,
}

#[derive(Clone, Debug, Default)]
struct ExplainedStep {
    /// Empty for a call that has no schedule.
    title: String,
    /// The number of each kernel that it dispatches, with how often, and the largest grid.
    launches: Vec<(usize, u64, [u32; 3])>,
}

/// One kernel of an [`Explanation`]: its name, its source, and how it would be dispatched.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelPlan {
    /// The kernel's name in profiles and GPU debuggers.
    pub label: String,
    /// How the kernel's threads are laid out.
    pub traversal: Traversal,
    /// The number of workgroups along each axis, in its largest dispatch.
    pub grid: [u32; 3],
    /// How many times it is dispatched. Work that passes the device's limits takes several.
    pub dispatches: u64,
    /// The kernel's whole source, in WGSL.
    pub wgsl: String,
}

impl Explanation {
    /// The number of dispatches of all the kernels together. A dispatch starts one kernel once.
    pub fn dispatches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.dispatches).sum()
    }
}

impl KernelPlan {
    /// Translates the kernel to Metal Shading Language, as wgpu would. This works on every platform, and needs no Metal
    /// device.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let plan = gpu.tensor(&[1, -2], [2])?.abs().explain()?;
    /// assert!(plan.kernels[0].msl()?.contains("#include <metal_stdlib>"));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Device`](crate::ErrorKind::Device) if naga, wgpu's translator, rejects the source. Unless you have
    /// changed [`wgsl`](Self::wgsl), that is a bug.
    pub fn msl(&self) -> Result<String> {
        crate::shader::msl::translate(&self.wgsl)
            .map_err(|detail| Error::Compile { kernel: self.label.clone(), detail })
    }
}

impl fmt::Display for Explanation {
    /// The schedule; the alternate form, `{:#}`, adds the WGSL.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for (ExplainedStep { title, launches }, number) in self.steps.iter().zip(1..) {
            let indent = if title.is_empty() { "" } else { "    " };
            lines.extend((!title.is_empty()).then(|| format!("{number}. {title}")));
            for &(kernel, dispatches, [x, y, z]) in launches {
                let count =
                    if dispatches == 1 { "1 dispatch of".into() } else { format!("{dispatches} dispatches of up to") };
                lines.push(format!("{indent}{}: {count} {x} x {y} x {z} workgroups", self.kernels[kernel].label));
            }
        }
        lines.extend(lines.is_empty().then(|| "nothing to dispatch".into()));
        lines.extend((self.temporary_bytes > 0).then(|| format!("temporaries: {} bytes", self.temporary_bytes)));
        let shown = self.kernels.iter().filter(|_| f.alternate());
        lines.extend(shown.map(|KernelPlan { label, wgsl, .. }| format!("\n// {label}\n{wgsl}")));
        f.write_str(&lines.join("\n"))
    }
}

/// Collects an [`Explanation`].
#[derive(Default)]
pub(crate) struct Explainer {
    pub explanation: Explanation,
    numbers: FxHashMap<KernelKey, usize>,
}

impl Explainer {
    pub fn begin_step(&mut self, title: String) {
        self.explanation.steps.push(ExplainedStep { title, launches: Vec::new() });
    }

    pub fn note(&mut self, key: KernelKey, traversal: Traversal, grid: [u32; 3]) -> Result<()> {
        let Explanation { kernels, steps, .. } = &mut self.explanation;
        let number = match self.numbers.entry(key) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let (label, wgsl) = (new.key().label(), new.key().wgsl()?);
                kernels.push(KernelPlan { label, traversal, grid, dispatches: 0, wgsl });
                *new.insert(kernels.len() - 1)
            }
        };
        let larger = |known| std::cmp::max_by_key(known, grid, |grid| grid.map(u64::from).iter().product::<u64>());
        let kernel = &mut kernels[number];
        (kernel.dispatches, kernel.grid) = (kernel.dispatches + 1, larger(kernel.grid));
        let last = steps.len().saturating_sub(1);
        steps.resize_with(last + 1, ExplainedStep::default);
        match steps[last].launches.iter_mut().find(|launch| launch.0 == number) {
            Some((_, dispatches, largest)) => (*dispatches, *largest) = (*dispatches + 1, larger(*largest)),
            None => steps[last].launches.push((number, 1, grid)),
        }
        Ok(())
    }
}

pub(crate) fn check_dry_run_bytes(op: &'static str, bytes: u64) -> Result<()> {
    Error::check_limit(op, "bytes", bytes, LARGEST_DRY_RUN)
}

pub(crate) fn check_dry_run_dispatches(op: &'static str, count: u64) -> Result<()> {
    Error::check_limit(op, "or more dispatches", count, LONGEST_DRY_RUN)
}
