//! WGSL to Metal Shading Language, with the options that wgpu's Metal backend uses.

use std::collections::BTreeMap;

use naga::back::msl;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// A validator that accepts standard WGSL, and no extension.
pub fn validator() -> Validator {
    // naga 30 counts `pack2x16float` and its inverse as optional. naga 31 does not, and lacks this flag.
    let packing = Capabilities::from_name("SHADER_FLOAT16_IN_FLOAT32");
    Validator::new(ValidationFlags::all(), packing.unwrap_or(Capabilities::empty()))
}

/// Translates a kernel, or fails with naga's message.
pub fn translate(wgsl: &str) -> Result<String, String> {
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let info = validator().validate(&module).map_err(|error| error.emit_to_string(wgsl))?;

    // Buffers take Metal's slots in the order of their groups and bindings, and their sizes the slot after.
    let bound = module.global_variables.iter().filter_map(|(_, variable)| Some((variable.binding?, variable.space)));
    let mut resources = msl::EntryPointResources::default();
    for ((binding, space), slot) in BTreeMap::from_iter(bound).into_iter().zip(0..u8::MAX) {
        let mutable = space.access().contains(naga::StorageAccess::STORE);
        resources.resources.insert(binding, msl::BindTarget { buffer: Some(slot), mutable, ..Default::default() });
        resources.sizes_buffer = Some(slot + 1);
    }
    let clamp = BoundsCheckPolicy::Restrict;
    let options = msl::Options {
        lang_version: (3, 0),
        per_entry_point_map: module.entry_points.iter().map(|entry| (entry.name.clone(), resources.clone())).collect(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: clamp,
            buffer: clamp,
            image_load: clamp,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let written = msl::write_string(&module, &info, &options, &msl::PipelineOptions::default());
    let (text, translation) = written.map_err(|error| error.to_string())?;
    translation.entry_point_names.into_iter().try_for_each(|name| name.map(drop)).map_err(|error| error.to_string())?;
    Ok(text)
}
