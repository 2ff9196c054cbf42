//! What a newcomer runs first.

use clap::ValueEnum;
use metal_stand_in::{Mode, StandIn};
use programs::tour;
use stridewise::boxes::{self, Nms};
use stridewise::{DType, Gpu};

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

/// A GPU's suppression pass is indirect only from thousands of workgroups, so this takes many images. Each has one box
/// more than a round decides, and its pass is for that one.
#[test]
fn a_large_sweep_of_nms_starts_no_workgroup_past_the_last_that_has_work() {
    let (images, count) = (4096, 1025);
    let stand_in = StandIn::open(Mode::Fast.into()).unwrap();
    let gpu = stand_in.gpu(Gpu::builder()).unwrap();
    let found = gpu.tensor(&[0f32, 0.0, 9.0, 9.0], [4]).unwrap().broadcast_to([images, count, 4]).unwrap();
    let passes = gpu.iota([images, 1], 0, DType::I32).eq(2).eval().unwrap().broadcast_to([images, count]).unwrap();
    let counts = boxes::nms_batch(&found, &passes, &Nms::new(0.5).min_score(1.0)).unwrap().counts;
    assert!(counts.to_vec::<i64>().unwrap().into_iter().eq((0..images).map(|image| i64::from(image == 2))));
    assert_eq!(stand_in.indirect_workgroups(), 3);
}
