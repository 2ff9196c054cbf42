//! The library on the Metal stand-in: `scripts/metal --test`.

mod controls;
mod faults;
mod first_programs;

use metal_stand_in::{Behaviour, StandIn};
use stridewise::Gpu;

fn open(behaviour: impl Into<Behaviour>) -> Gpu {
    StandIn::open(behaviour.into()).unwrap().gpu(Gpu::builder()).unwrap()
}
