//! A recording that is being made: its commands so far, and the storages that they use.

use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};
use wgpu::BufferUsages;

use crate::runtime::device::{Device, scope};
use crate::runtime::memory::{Allocation, Arena, Storage};
use crate::runtime::queue::{BindGroups, Command, Job, ParamsList, PreparedCommand, Queue};
use crate::types::{Error, Layout, Result};

/// The most dispatches in a recording. Each keeps its params and may keep a bind group, and one submission takes all.
const LONGEST_RECORDING: u64 = 1 << 16;

/// Storages and buffers are known here by their addresses, which the handles keep from being reused.
pub(super) struct Draft {
    commands: Vec<Recorded>,
    params: ParamsList,
    /// Where the new commands bind each buffer: the index of a command, and that of the buffer in it.
    bindings: FxHashMap<*const Allocation, Vec<(usize, usize)>>,
    /// The storages that the recording makes. It lets go of them, so that temporaries can be dropped or taken over.
    pub made: FxHashMap<*const Storage, Weak<Storage>>,
    /// The storages that the recording uses as it finds them.
    pub given: FxHashMap<*const Storage, UsedStorage>,
    /// The arenas of the recordings that are run inside this one. Holding those recordings themselves would make a
    /// chain as long as they are nested.
    pub included_arenas: FxHashMap<*const Arena, Arc<Arena>>,
    /// The storages of those recordings, which may be dropped before this one is finished. Their commands cannot be
    /// moved to other buffers, so these must stay alive, and in `made` if they are there.
    included_storages: FxHashMap<*const Storage, Arc<Storage>>,
    /// Why the recording is of no use: a write of several dispatches was captured only in part.
    pub failure: Option<Error>,
}

enum Recorded {
    New {
        command: Command,
        work: u64,
    },
    /// A command of a recording that is run inside this one.
    Included(Arc<PreparedCommand>),
}

/// A storage that a recording uses.
pub(super) struct UsedStorage {
    pub storage: Arc<Storage>,
    /// Whether each run makes the storage anew, so that what it held before does not matter.
    pub is_made: bool,
    pub is_written: bool,
    /// The views that are written, each with the size of its elements.
    pub writes: FxHashSet<(Layout, usize)>,
}

impl Draft {
    pub fn new(device: &Device) -> Self {
        let (commands, bindings, made, given, included_arenas, included_storages, failure) = Default::default();
        Self {
            commands,
            params: ParamsList::new(&device.raw),
            bindings,
            made,
            given,
            included_arenas,
            included_storages,
            failure,
        }
    }

    pub fn check_room(&self, more: usize) -> Result<()> {
        Error::check_limit("record", "or more dispatches", (self.commands.len() + more) as u64, LONGEST_RECORDING)
    }

    /// Moves the commands that bind `old` to `new`, which none binds yet.
    pub fn rebind(&mut self, old: &Arc<Allocation>, new: &Arc<Allocation>) {
        let Some(bindings) = self.bindings.remove(&Arc::as_ptr(old)) else { return };
        for &(index, slot) in &bindings {
            if let Recorded::New { command, .. } = &mut self.commands[index] {
                command.allocations[slot].0 = Arc::clone(new);
            }
        }
        self.bindings.insert(Arc::as_ptr(new), bindings);
    }

    /// Notes that a storage is used, and gives its entry unless the recording makes it. `arena` is the recording's own.
    pub fn note_use(&mut self, storage: &Arc<Storage>, arena: &Arc<Arena>) -> Option<&mut UsedStorage> {
        let address = Arc::as_ptr(storage);
        if storage.is_from(arena) {
            self.made.entry(address).or_insert_with(|| Arc::downgrade(storage));
        }
        let (is_made, is_written, writes) = Default::default();
        let unused = || UsedStorage { storage: Arc::clone(storage), is_made, is_written, writes };
        (!self.made.contains_key(&address)).then(|| self.given.entry(address).or_insert_with(unused))
    }

    pub fn push(&mut self, job: &Job) {
        let command = Command::new(job, &mut self.params);
        for (slot, (allocation, _)) in command.allocations.iter().enumerate() {
            self.bindings.entry(Arc::as_ptr(allocation)).or_default().push((self.commands.len(), slot));
        }
        self.commands.push(Recorded::New { command, work: job.work });
    }

    pub fn include(&mut self, commands: &[Arc<PreparedCommand>], arenas: &[Arc<Arena>], storages: &[UsedStorage]) {
        self.included_storages
            .extend(storages.iter().map(|used| (Arc::as_ptr(&used.storage), Arc::clone(&used.storage))));
        self.commands.extend(commands.iter().cloned().map(Recorded::Included));
        self.included_arenas.extend(arenas.iter().map(|arena| (Arc::as_ptr(arena), Arc::clone(arena))));
    }

    /// Uploads the params of the commands, and makes their bind groups.
    pub fn prepare(&self, queue: &Queue) -> Result<Vec<Arc<PreparedCommand>>> {
        let (bytes, usage) = (self.params.buffer_bytes(), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        Error::check_limit("record", "bytes of uniforms", bytes, queue.device.raw.limits().max_buffer_size)?;
        let params = Allocation::new(queue.create_buffer_or_trim("stridewise params", bytes, usage)?);
        queue.upload_params(&params, bytemuck::cast_slice(&self.params.words))?;
        try_binding(&queue.device, "record", || {
            let mut bind_groups = BindGroups::new(&queue.device, &params.buffer);
            let prepared = self.commands.iter().map(|recorded| match *recorded {
                Recorded::New { ref command, work } => {
                    let (bind_groups, params) = (bind_groups.of(command).clone(), Arc::clone(&params));
                    Arc::new(PreparedCommand { command: command.clone(), bind_groups, params, work })
                }
                Recorded::Included(ref prepared) => Arc::clone(prepared),
            });
            prepared.collect()
        })
    }
}

/// Makes bind groups for the user's call `op`, and fails if wgpu refuses a buffer.
pub(super) fn try_binding<T>(device: &Device, op: &'static str, bind: impl FnOnce() -> T) -> Result<T> {
    let (made, error) = scope::capture(&device.raw, bind);
    error.map_or(Ok(made), |error| Err(Error::UnusableBuffer { op, detail: scope::describe(&error) }))
}
