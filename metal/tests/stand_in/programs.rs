//! What a newcomer runs first.

#[path = "../../../examples/tour/stops.rs"]
mod tour;

use clap::ValueEnum;
use metal_stand_in::Mode;

use crate::open;

mod readme {
    /// The library, but for a `Gpu::new` that opens the stand-in.
    mod stridewise {
        pub use ::stridewise::{Result, boxes};

        pub struct Gpu;

        impl Gpu {
            #[allow(clippy::new_ret_no_self, reason = "it stands in for the library's")]
            pub fn new() -> Result<::stridewise::Gpu> {
                Ok(crate::open(metal_stand_in::Mode::Fast))
            }
        }
    }

    include!(concat!(env!("OUT_DIR"), "/readme.rs"));

    #[test]
    fn its_program_runs_and_its_assertions_hold() {
        main().unwrap();
    }
}

#[test]
fn the_device_gets_the_kernels_that_a_mac_would() {
    let gpu = open(Mode::Fast);
    assert_eq!((gpu.adapter().backend, gpu.adapter().is_software), ("metal", false));
}

#[test]
fn the_tour_has_the_cpus_bits() {
    tour::run(&open(Mode::Fast)).unwrap();
}

#[test]
fn the_check_passes_in_every_mode() {
    for &mode in Mode::value_variants() {
        open(mode).check().unwrap_or_else(|error| panic!("{mode:?}: {error}"));
    }
}
