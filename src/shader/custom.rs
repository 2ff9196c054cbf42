//! A kernel of the caller's: its entry point, and the bindings that it uses.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module, ShaderStage, SourceLocation};

use super::bindings::Declared;
use super::nesting::nesting_depth;
use super::{Code, with_stack_for};
use crate::types::{Error, Result, ShaderFeature};

#[derive(Debug)]
pub(crate) struct Custom {
    /// The bindings that the entry point uses, in the order of their slots.
    pub bindings: Vec<Declared>,
    /// The names of the file's other bindings.
    pub unused: Vec<String>,
    /// The workgroup memory that the entry point uses, counted as WebGPU does.
    pub workgroup_bytes: u64,
    /// How deeply branches and loops nest in any function of the file.
    pub nesting_depth: u64,
}

impl Custom {
    /// Reads a kernel for a device with these features, and gives its code too. wgpu would find the same mistakes, but
    /// in a browser only after the call has returned.
    pub fn read(wgsl: &str, entry_point: Option<&str>, features: &[ShaderFeature]) -> Result<(Self, Code)> {
        // Editors on Windows add the mark. The directive is standard, but naga takes subgroups only without it.
        let wgsl = &wgsl.trim_start_matches('\u{feff}').replace("enable subgroups;", "");
        let read = || {
            let module = naga::front::wgsl::parse_str(wgsl)
                .map_err(|error| with_line(error.location(wgsl), error.emit_to_string(wgsl)))?;
            let info = validate(&module, wgsl, features)?;
            let index = find_entry_point(&module, entry_point)?;
            let (used, unused): (Vec<_>, Vec<_>) = module
                .global_variables
                .iter()
                .partition(|&(handle, _)| !info.get_entry_point(index)[handle].is_empty());
            let shared = used.iter().filter(|(_, variable)| variable.space == AddressSpace::WorkGroup);
            let sizes = shared.map(|(_, variable)| u64::from(module.types[variable.ty].inner.size(module.to_ctx())));
            let workgroup_bytes = sizes.map(|bytes| bytes.next_multiple_of(16)).sum();
            let bindings = Declared::all(&module, used.into_iter().map(|(_, variable)| variable))?;
            let unused = unused.into_iter().filter_map(|(_, it)| it.binding.and(it.name.clone())).collect();
            let entry_point = module.entry_points[index].name.clone();
            let names: Vec<_> = bindings.iter().map(|declared| declared.name.as_str()).collect();
            // Most entry points are called `main`, so the label has the bindings too.
            let label = format!("{entry_point}({})", names.join(", "));
            let slots = bindings.iter().map(|declared| declared.slot).collect();
            let code = Code { label, wgsl: wgsl.clone(), entry_point, slots, is_custom: true };
            Ok((Self { bindings, unused, workgroup_bytes, nesting_depth: nesting_depth(&module) }, code))
        };
        let outcome = with_stack_for(wgsl, read).and_then(|outcome| outcome);
        outcome.map_err(|detail| Error::Compile { kernel: entry_point.unwrap_or("<yours>").into(), detail })
    }
}

fn with_line(location: Option<SourceLocation>, report: String) -> String {
    location.map(|location| format!("line {}: ", location.line_number)).unwrap_or_default() + report.trim_end()
}

/// Allows all that naga knows but the features that are missing, as an adopted device may have others.
fn validate(module: &Module, wgsl: &str, features: &[ShaderFeature]) -> Result<ModuleInfo, String> {
    let without = |missing: &[ShaderFeature]| {
        let allowed = missing.iter().fold(Capabilities::all(), |all, &feature| all - capability(feature));
        Validator::new(ValidationFlags::all(), allowed).validate(module).map_err(|error| {
            // The first span of a mistake in a function is the whole function.
            with_line(error.spans().last().map(|(span, _)| span.location(wgsl)), error.emit_to_string(wgsl))
        })
    };
    let missing: Vec<_> = ShaderFeature::ALL.iter().copied().filter(|it| !features.contains(it)).collect();
    without(&missing).or_else(|report| {
        without(&[])?;
        let needed = missing.iter().find(|&&feature| without(&[feature]).is_err());
        Err(needed.map_or(report, |feature| {
            format!("it needs the feature {feature}, which this `Gpu` lacks; see `GpuBuilder::shader_features`")
        }))
    })
}

fn capability(feature: ShaderFeature) -> Capabilities {
    match feature {
        ShaderFeature::F16 => Capabilities::SHADER_FLOAT16,
        ShaderFeature::F64 => Capabilities::FLOAT64,
        ShaderFeature::I16 => Capabilities::SHADER_INT16,
        ShaderFeature::I64 => Capabilities::SHADER_INT64,
        ShaderFeature::F32Atomics => Capabilities::SHADER_FLOAT32_ATOMIC,
        ShaderFeature::Subgroups => Capabilities::SUBGROUP,
    }
}

/// The compute entry point of this name. With no name it is the only one, or else `main`.
fn find_entry_point(module: &Module, name: Option<&str>) -> Result<usize, String> {
    let computing = module.entry_points.iter().enumerate().filter(|(_, entry)| entry.stage == ShaderStage::Compute);
    let (indices, names): (Vec<_>, Vec<_>) = computing.map(|(index, entry)| (index, entry.name.as_str())).unzip();
    let wanted = name.unwrap_or(if let [only] = names[..] { only } else { "main" });
    names.iter().position(|&known| known == wanted).map(|place| indices[place]).ok_or_else(|| match names[..] {
        [] => "it has no `@compute` entry point".into(),
        _ => format!("it has no entry point `{wanted}`; give `Gpu::kernel_entry` one of {}", names.join(", ")),
    })
}
