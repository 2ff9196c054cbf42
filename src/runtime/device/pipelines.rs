//! Compiling kernels, and the cache that keeps the most recently used.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::{FutureExt, Shared};
use rustc_hash::FxHashMap;

use super::gate::Gated;
use super::layout::GroupLayout;
use super::scope;
use crate::shader::{Code, KernelKey, with_stack_for};
use crate::types::{Error, Result};

pub(crate) struct Pipeline {
    pub label: String,
    pub(in crate::runtime) pipeline: Gated<wgpu::ComputePipeline>,
    pub(in crate::runtime) groups: Vec<GroupLayout>,
    /// `None` if the backend said at once that the kernel compiled.
    compilation: Option<Compilation>,
}

impl Pipeline {
    pub fn compile(device: &Gated<wgpu::Device>, code: Code) -> Result<Self> {
        log::debug!("compiling {}", code.label);
        let gate = device.gate;
        // This thread enters for the one that compiles, which would wait for ever if this one were already inside.
        let _gate = gate.enter();
        let create = || {
            // An error scope catches only the errors of its own thread.
            let scopes = scope::Scopes::push(device, scope::Catch::All);
            let groups = GroupLayout::all(device, &code.slots);
            (create_pipeline(device, &code, &groups), groups, scopes.pop())
        };
        let created = if code.is_custom { with_stack_for(&code.wgsl, create) } else { Ok(create()) };
        let ((module, pipeline), groups, error) =
            created.map_err(|detail| Error::Compile { kernel: code.label.clone(), detail })?;
        let (label, kernel) = (code.label.clone(), code.label);
        let compilation = Compilation::new(async move {
            let Some(error) = error.await.as_ref().map(scope::describe) else { return Ok(()) };
            // The error leaves out what the WGSL compiler said.
            let messages = module.get_compilation_info().await.messages;
            let cause = messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error);
            Err(Error::Compile { kernel, detail: cause.map_or(error, describe_message) })
        });
        let is_pending = compilation.now().transpose()?.is_none();
        Ok(Self { label, pipeline: gate.around(pipeline), groups, compilation: is_pending.then_some(compilation) })
    }

    /// Fails if the kernel is known by now not to have compiled.
    pub fn check(&self) -> Result<()> {
        self.compilation.as_ref().map_or(Ok(()), Compilation::check)
    }

    /// The kernel's compilation, unless that is known to have succeeded.
    pub fn pending(&self) -> Option<Compilation> {
        self.compilation.as_ref().filter(|compilation| !compilation.has_succeeded()).cloned()
    }
}

/// A future that is `Send` wherever wgpu's own types are.
pub(crate) trait Outcome<T = Result<()>>: Future<Output = T> + wgpu::WasmNotSend {}
impl<T, F: Future<Output = T> + wgpu::WasmNotSend> Outcome<T> for F {}

/// Whether a kernel compiled, which a browser tells only after the call that used it has returned. Clones share one
/// outcome, and are equal.
///
/// Until then the compilation is *pending*. The kernel's dispatches are submitted alone, because a browser drops the
/// whole submission of a kernel that failed. What they write, and all that is computed from that, depends on the
/// compilation, and a read waits for it. Native backends answer at once, so there nothing is ever pending.
#[derive(Clone)]
pub(crate) struct Compilation {
    outcome: Shared<Pin<Box<dyn Outcome>>>,
    /// Whether the caller has been given the failure.
    reported: Arc<AtomicBool>,
}

impl Compilation {
    pub fn new(outcome: impl Outcome + 'static) -> Self {
        Self { outcome: (Box::pin(outcome) as Pin<Box<dyn Outcome>>).shared(), reported: Arc::default() }
    }

    /// A compilation that fails if any of these does, or `None` if there are none.
    pub fn all(compilations: impl Iterator<Item = Self>) -> Option<Self> {
        let outcomes: Vec<_> = compilations.map(|compilation| compilation.outcome).collect();
        let is_needed = !outcomes.is_empty();
        is_needed.then(|| Self::new(futures_util::future::try_join_all(outcomes).map(|all| all.map(drop))))
    }

    /// The outcome, if it has arrived.
    pub fn now(&self) -> Option<Result<()>> {
        self.outcome.peek().cloned().or_else(|| self.outcome.clone().now_or_never())
    }

    pub async fn has_failed(&self) -> bool {
        self.outcome.clone().await.is_err()
    }

    /// Fails if the kernel is known to have failed, which counts as telling the caller.
    pub fn check(&self) -> Result<()> {
        self.now().unwrap_or(Ok(())).inspect_err(|_| self.reported.store(true, Ordering::Relaxed))
    }

    pub fn is_reported(&self) -> bool {
        self.reported.load(Ordering::Relaxed)
    }

    /// Whether it is known that the kernel compiled.
    pub fn has_succeeded(&self) -> bool {
        matches!(self.now(), Some(Ok(())))
    }
}

impl PartialEq for Compilation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.reported, &other.reported)
    }
}

pub(crate) struct Cache {
    /// The pipelines, each with the time of its last use.
    entries: FxHashMap<KernelKey, (u64, Arc<Pipeline>)>,
    capacity: usize,
    clock: u64,
    pub compiled: u64,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { entries: FxHashMap::default(), capacity, clock: 0, compiled: 0 }
    }

    pub fn cached(&self) -> u64 {
        self.entries.len() as u64
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    pub fn get(&mut self, key: &KernelKey) -> Option<Arc<Pipeline>> {
        self.clock += 1;
        let (used, pipeline) = self.entries.get_mut(key)?;
        *used = self.clock;
        Some(Arc::clone(pipeline))
    }

    pub fn insert(&mut self, key: KernelKey, pipeline: Arc<Pipeline>) {
        self.clock += 1;
        self.entries.insert(key, (self.clock, pipeline));
        if self.entries.len() > self.capacity {
            let oldest = self.entries.values().map(|&(used, _)| used).min();
            self.entries.retain(|_, (used, _)| Some(*used) != oldest);
        }
    }
}

fn describe_message(message: &wgpu::CompilationMessage) -> String {
    let line = message.location.map(|location| format!("line {}: ", location.line_number));
    line.unwrap_or_default() + &scope::describe(&message.message)
}

pub fn create_pipeline(
    device: &wgpu::Device,
    code: &Code,
    groups: &[GroupLayout],
) -> (wgpu::ShaderModule, wgpu::ComputePipeline) {
    let (label, source) = (format!("stridewise {}", code.label), wgpu::ShaderSource::Wgsl(code.wgsl.as_str().into()));
    let label = Some(label.as_str());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
    let bind_group_layouts = &groups.iter().map(|group| Some(&group.raw)).collect::<Vec<_>>();
    let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts, immediate_size: 0 };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&layout)),
        module: &module,
        entry_point: Some(&code.entry_point),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: code.is_custom,
            ..Default::default()
        },
        cache: None,
    });
    (module, pipeline)
}
