//! The making of WGSL, and every kernel checked for the backends that these tests cannot run on. None needs a device.

mod catalogue;
mod declarations;
mod linker;
mod reductions;
mod safety;
mod scans;
mod snapshots;
mod translation;

use catalogue::KERNELS;
use naga::valid::ModuleInfo;

/// Validates with no optional capability.
fn parse(wgsl: &str) -> (naga::Module, ModuleInfo) {
    let module = naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = super::msl::validator().validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl))))
}
