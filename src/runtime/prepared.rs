//! A recorded command with its params on the device and its bind group made, so that only encoding is left to do.

use std::sync::Arc;

use wgpu::BufferUsages;

use super::command::{BindGroups, Command, ParamsList};
use super::gate::Gated;
use super::pool::Allocation;
use super::recorder::Caught;
use super::{Runtime, scope};
use crate::types::{Error, Result};

pub(super) struct PreparedCommand {
    pub command: Command,
    bind_group: Gated<wgpu::BindGroup>,
    params: Arc<Allocation>,
    pub work: u64,
}

impl PreparedCommand {
    /// Prepares a recording's commands, whose params are in the list.
    pub fn all(runtime: &Runtime, commands: &[Caught], list: &ParamsList) -> Result<Vec<Arc<Self>>> {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let params = Allocation::new(runtime.create_buffer_or_trim("stridewise params", list.buffer_bytes(), usage)?);
        runtime.upload_params(&params, bytemuck::cast_slice(&list.words))?;
        binding(runtime, "record", || {
            let mut bind_groups = BindGroups::new(runtime, &params.buffer);
            let prepared = commands.iter().map(|caught| match *caught {
                Caught::New { ref command, work } => {
                    let bind_group = bind_groups.of(command).clone();
                    Arc::new(Self { command: command.clone(), bind_group, params: Arc::clone(&params), work })
                }
                Caught::Included(ref prepared) => Arc::clone(prepared),
            });
            prepared.collect()
        })
    }

    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.command.encode(pass, &self.bind_group);
    }

    /// The buffers that it binds.
    pub fn allocations(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        self.command.allocations.iter().map(|(allocation, _)| allocation).chain([&self.params])
    }

    /// Fails if one of them has been destroyed. wgpu has no way to ask, but it refuses to bind such a buffer.
    pub fn check_buffers(&self, runtime: &Runtime) -> Result<()> {
        binding(runtime, "encode", || _ = BindGroups::new(runtime, &self.params.buffer).of(&self.command))
    }
}

/// Makes bind groups for the user's call `op`.
fn binding<T>(runtime: &Runtime, op: &'static str, bind: impl FnOnce() -> T) -> Result<T> {
    let (made, error) = scope::capture(&runtime.device, bind);
    error.map_or(Ok(made), |error| Err(Error::UnusableBuffer { op, detail: scope::describe(&error) }))
}
