//! A stand-in for a Mac: a wgpu device that runs each kernel as the MSL that Metal would be given.
//!
//! clang compiles naga's output against the headers in `include/`, and the CPU runs it. The device takes the
//! freedoms that Metal's specification allows, and has the faults that Metal is known for. It shows nothing of Apple's
//! code generator, of wgpu's Metal backend, of address spaces or of contended atomics.

mod behaviour;
mod compiler;
mod device;
mod encoder;
mod errors;
mod floats;
mod grid;
mod memory;
mod queue;
mod source;
mod timestamps;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use stridewise::{Gpu, GpuBuilder, interop};

pub use behaviour::{Behaviour, Inexact, Mode, Side};
pub use timestamps::SAMPLE_BUFFERS;

/// One device. Clones of its `Gpu`s keep it alive.
pub struct StandIn {
    timeline: Arc<queue::Timeline>,
    device: wgpu::Device,
}

impl StandIn {
    /// Opens a device.
    ///
    /// # Errors
    /// If this machine cannot run the kernels, or has no clang.
    pub fn open(behaviour: Behaviour) -> Result<Self, String> {
        compiler::check_machine()?;
        let timeline = Arc::new(queue::Timeline::new(behaviour));
        let device = wgpu::Device::from_custom(device::Device::new(&timeline));
        Ok(Self { timeline, device })
    }

    /// The library on this device, which it adopts as it would an application's.
    ///
    /// # Errors
    /// As [`interop::adopt`].
    pub fn gpu(&self, builder: GpuBuilder) -> stridewise::Result<Gpu> {
        interop::adopt(builder, &self.device, &self.device.queue())
    }

    /// How many of Metal's command buffers the submissions so far have come to.
    pub fn command_buffers(&self) -> u64 {
        self.timeline.command_buffers()
    }

    /// How many workgroups the indirect dispatches so far have started.
    pub fn indirect_workgroups(&self) -> u64 {
        self.timeline.indirect_workgroups.load(Ordering::Relaxed)
    }

    /// Makes a command buffer, counted from 0, do nothing and report success, as after Metal's watchdog.
    pub fn abort_command_buffer(&self, number: u64) {
        self.timeline.abort(number);
    }
}

/// Implements the methods of a wgpu trait that the library has no use for.
macro_rules! unsupported {
    ($(fn $name:ident $(<$life:lifetime>)? ($($parameters:tt)*) $(-> $result:ty)?;)*) => {$(
        fn $name $(<$life>)? ($($parameters)*) $(-> $result)? {
            panic!("the Metal stand-in has no `{}`", stringify!($name))
        }
    )*};
}
use unsupported;
