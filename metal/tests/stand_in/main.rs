//! The library on the Metal stand-in: `scripts/metal --test`.

mod controls;
mod custom;
mod faults;
mod first_programs;
mod guard;
mod probes;
mod rows;

use metal_stand_in::{Behaviour, Mode, StandIn};
use stridewise::Gpu;

fn open(behaviour: impl Into<Behaviour>) -> Gpu {
    StandIn::open(behaviour.into()).unwrap().gpu(Gpu::builder().specialise_small(true)).unwrap()
}

fn sabotaged(mode: Mode, sound: &'static str, faulty: &'static str) -> Gpu {
    open(Behaviour { sabotage: Some((sound, faulty)), ..mode.into() })
}
