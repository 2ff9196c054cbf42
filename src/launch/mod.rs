//! Takes an operation on tensors through the planner and the shader stage, to the device or into an explanation.

mod elementwise;
mod explanation;
mod routine;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use explanation::{Explanation, KernelPlan};
pub(crate) use routine::Call;

use crate::api::Tensor;
use crate::plan::{Piece, Space, Traversal};
use crate::runtime::{Dispatch, Runtime, Storage, Wait};
use crate::shader::KernelKey;
use crate::types::tuning::DISPATCH_WORK;
use crate::types::{DType, Error, Layout, Result, layout};

/// Explaining walks every piece of a result, with no allocation to refuse one that no device could hold.
const LARGEST_REHEARSAL: u64 = 1 << 44;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Run(Wait),
    /// Only puts the kernels in the cache.
    Compile,
    /// Only describes them.
    Explain,
}

impl Mode {
    pub const RUN: Self = Self::Run(Wait::Block);
}

pub(crate) struct Launcher {
    pub runtime: Arc<Runtime>,
    pub mode: Mode,
    /// The most work in one dispatch. Tests lower it.
    pub dispatch_work: u64,
    pub explanation: Explanation,
    explained: FxHashMap<KernelKey, usize>,
}

impl Launcher {
    pub fn new(runtime: &Arc<Runtime>, mode: Mode) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            mode,
            dispatch_work: DISPATCH_WORK,
            explanation: Explanation::default(),
            explained: FxHashMap::default(),
        }
    }

    /// For tensors that must all be on one device.
    pub fn on<'a>(tensors: impl IntoIterator<Item = &'a Tensor>, mode: Mode) -> Result<Self> {
        let mut runtimes = tensors.into_iter().map(Tensor::runtime);
        let first = runtimes.next().ok_or(Error::NoTensor)?;
        if runtimes.all(|other| Arc::ptr_eq(first, other)) {
            Ok(Self::new(first, mode))
        } else {
            Err(Error::DifferentGpus)
        }
    }

    pub fn page_bytes(&self) -> u64 {
        self.runtime.limits.binding_bytes
    }

    pub fn per_axis(&self) -> u32 {
        self.runtime.limits.workgroups_per_axis
    }

    /// A contiguous tensor with unknown contents.
    pub fn allocate(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        layout::check_size(shape, dtype)?;
        let bytes = (shape.iter().product::<usize>() * dtype.size()) as u64;
        let storage = match self.mode {
            Mode::Run(_) => Storage::allocate(&self.runtime, bytes)?,
            _ if bytes > LARGEST_REHEARSAL => {
                return Err(Error::Limit { op: "planning", what: "bytes", given: bytes, limit: LARGEST_REHEARSAL });
            }
            Mode::Compile | Mode::Explain => Storage::placeholder(&self.runtime, bytes),
        };
        Ok(Tensor::new(Arc::new(storage), dtype, Layout::contiguous(shape)))
    }

    /// Launches each piece of a space. A failure part of the way marks the outputs, which are then half written.
    pub fn each_piece(
        &mut self,
        space: Space,
        most: u64,
        outputs: &[Tensor],
        mut launch: impl FnMut(&mut Self, Piece) -> Result<()>,
    ) -> Result<()> {
        for (done, piece) in space.pieces(self.page_bytes(), most.max(1)).enumerate() {
            if let Err(error) = launch(self, piece) {
                if matches!(self.mode, Mode::Run(_)) {
                    outputs.iter().for_each(|output| output.storage().note_interruption(done, &error));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    fn launch(&mut self, key: KernelKey, traversal: Traversal, dispatch: &Dispatch<'_>) -> Result<()> {
        match self.mode {
            Mode::Run(wait) => self.runtime.enqueue(self.runtime.pipeline(&key, &dispatch.params)?, dispatch, wait),
            Mode::Compile => self.runtime.pipeline(&key, &dispatch.params).map(drop),
            Mode::Explain => {
                let kernels = &mut self.explanation.kernels;
                let index = *self.explained.entry(key).or_insert_with_key(|key| {
                    let (label, wgsl) = (key.label(), key.wgsl(&dispatch.params));
                    kernels.push(KernelPlan { label, traversal, grid: [0; 3], dispatches: 0, wgsl });
                    kernels.len() - 1
                });
                let kernel = &mut kernels[index];
                kernel.dispatches += 1;
                kernel.grid = std::cmp::max_by_key(kernel.grid, dispatch.groups, |grid| {
                    grid.map(u64::from).iter().product::<u64>()
                });
                Ok(())
            }
        }
    }

    #[cfg(test)]
    pub fn explained_keys(&self) -> impl Iterator<Item = &KernelKey> {
        self.explained.keys()
    }

    /// The error for work that no grid can hold.
    fn too_many_threads(&self, op: &'static str, given: u64) -> Error {
        Error::Limit { op, what: "threads", given, limit: crate::plan::Grid::most_threads(self.per_axis()) }
    }
}
