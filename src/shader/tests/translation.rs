//! naga's writers, with the options that wgpu-hal 31 gives each.

use naga::ShaderStage::Compute;
use naga::back::{glsl, hlsl, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::ModuleInfo;
use naga::{Module, ResourceBinding};

use super::{KERNELS, parse};

fn bindings(module: &Module) -> impl Iterator<Item = ResourceBinding> {
    module.global_variables.iter().filter_map(|(_, variable)| variable.binding)
}

fn to_hlsl(module: &Module, info: &ModuleInfo, shader_model: hlsl::ShaderModel) -> String {
    let target = |place: ResourceBinding| (place, hlsl::BindTarget { register: place.binding, ..Default::default() });
    let options = hlsl::Options {
        shader_model,
        binding_map: bindings(module).map(target).collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        restrict_indexing: true,
        force_loop_bounding: true,
        ..Default::default()
    };
    let mut text = String::new();
    let written = hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None).unwrap();
    assert!(written.entry_point_names.iter().all(Result::is_ok));
    text
}

fn to_spirv(module: &Module, info: &ModuleInfo, lang_version: (u8, u8)) -> Vec<u32> {
    let target = |place: ResourceBinding| (place, spv::BindingInfo { binding: place.binding, ..Default::default() });
    let clamp = BoundsCheckPolicy::Restrict;
    let options = spv::Options {
        lang_version,
        flags: spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::FORCE_POINT_SIZE,
        capabilities: Some([spv::Capability::Shader].into_iter().collect()),
        bounds_check_policies: BoundsCheckPolicies { index: clamp, buffer: clamp, ..Default::default() },
        binding_map: bindings(module).map(target).collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: true,
        ..Default::default()
    };
    let entry = spv::PipelineOptions { shader_stage: Compute, entry_point: "main".into() };
    spv::write_vec(module, info, &options, Some(&entry)).unwrap()
}

fn to_glsl(module: &Module, info: &ModuleInfo, version: glsl::Version) -> String {
    let options = glsl::Options {
        version,
        writer_flags: glsl::WriterFlags::ADJUST_COORDINATE_SPACE | glsl::WriterFlags::FORCE_POINT_SIZE,
        binding_map: bindings(module).map(|place| (place, place.binding as u8)).collect(),
        zero_initialize_workgroup_memory: false,
    };
    let entry = glsl::PipelineOptions { shader_stage: Compute, entry_point: "main".into(), multiview: None };
    let mut text = String::new();
    glsl::Writer::new(&mut text, module, info, &options, &entry, Default::default()).unwrap().write().unwrap();
    text
}

/// A text that naga writes may still be invalid. `scripts/shaders` sets `STRIDEWISE_SHADERS`, and gives the files to
/// compilers.
#[test]
fn every_kernel_translates_for_every_backend() {
    let folder = std::env::var_os("STRIDEWISE_SHADERS").map(std::path::PathBuf::from);
    for (number, kernel) in KERNELS.iter().enumerate() {
        let (module, info) = parse(&kernel.wgsl);
        let threads = module.entry_points[0].workgroup_size[0];
        let msl = crate::shader::msl::translate(&kernel.wgsl).unwrap();
        assert!(msl.contains("kernel void main_"), "{}", kernel.label);
        let [_, hlsl] = [hlsl::ShaderModel::V5_1, hlsl::ShaderModel::V6_0].map(|model| {
            let hlsl = to_hlsl(&module, &info, model);
            assert!(hlsl.contains(&format!("[numthreads({threads}, 1, 1)]")), "{}", kernel.label);
            hlsl
        });
        for version in [(1, 0), (1, 6)] {
            assert_eq!(to_spirv(&module, &info, version)[0], 0x0723_0203, "{}", kernel.label);
        }
        for version in [glsl::Version::new_gles(310), glsl::Version::Desktop(430)] {
            assert!(
                to_glsl(&module, &info, version).contains(&format!("local_size_x = {threads}")),
                "{}",
                kernel.label
            );
        }
        if let Some(folder) = &folder {
            for (extension, text) in [("metal", msl), ("hlsl", hlsl)] {
                let path = folder.join(format!("{number:04}.{extension}"));
                std::fs::write(path, format!("// {}\n{text}", kernel.label)).unwrap();
            }
        }
    }
}
