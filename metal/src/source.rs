//! From a kernel's WGSL to the C++ that clang compiles: its MSL, and a function that calls it.

use std::collections::BTreeSet;

use naga::{BinaryOperator, Expression, MathFunction, ScalarKind};

/// A binding's group and number.
pub type Binding = (u32, u32);

/// What the device must know of a kernel to call it.
#[derive(Clone, Debug)]
pub struct Interface {
    /// The size of a workgroup.
    pub threads: [u32; 3],
    pub has_barriers: bool,
    /// The binding in each slot. The slot after them has the sizes of `sized_bindings`.
    pub bindings: BTreeSet<Binding>,
    /// The bindings whose length is only known at run time, in the order in which the kernel expects their sizes.
    pub sized_bindings: Vec<Binding>,
}

pub struct Source {
    pub cpp: String,
    pub interface: Interface,
    /// Whether it divides floats or takes their roots. If not, making those inexact needs no other build.
    pub estimates: bool,
    /// Likewise, whether it narrows to `f16`, and whether it calls `fma`.
    pub narrows: bool,
    pub fuses: bool,
}

/// The bytes of threadgroup memory on Apple's GPUs.
pub const WORKGROUP_BYTES: usize = 32 << 10;

impl Source {
    pub fn new(wgsl: &str, entry_point: &str, noalias: bool) -> Result<Self, String> {
        let msl = stridewise::interop::msl(wgsl).map_err(|error| error.to_string())?;
        let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.to_string())?;
        let entry = module.entry_points.iter().position(|entry| entry.name == entry_point).ok_or("no entry point")?;
        let variables = module.global_variables.iter();
        let bindings: Vec<_> =
            variables.filter_map(|(_, it)| Some(((it.binding?.group, it.binding?.binding), it.ty))).collect();
        let sized = bindings.iter().filter(|&&(_, ty)| module.types[ty].inner.is_dynamically_sized(&module.types));
        let interface = Interface {
            threads: module.entry_points[entry].workgroup_size,
            has_barriers: msl.contains("threadgroup_barrier"),
            bindings: bindings.iter().map(|&(binding, _)| binding).collect(),
            sized_bindings: sized.map(|&(binding, _)| binding).collect(),
        };
        let noalias = noalias && interface.has_barriers;
        let (name, parameters) = signature(&msl, entry)?;
        let caller = caller(name, parameters, noalias)?;
        let msl = if noalias { with_noalias(&msl, parameters) } else { msl };
        let cpp = format!("STAND_IN_BEGIN_KERNEL\n{msl}\nSTAND_IN_END_KERNEL\n{caller}");
        let (narrows, fuses) = (msl.contains("half2("), msl.contains("metal::fma("));
        Ok(Self { cpp, interface, estimates: estimates(&module)?, narrows, fuses })
    }
}

/// An entry point's name and parameters. naga writes one parameter on each line, as one of these:
///
/// ```text
/// , metal::uint3 group [[threadgroup_position_in_grid]]
/// , device type_4& data [[buffer(1)]]
/// , threadgroup type_7& staged
/// ```
fn signature(msl: &str, entry: usize) -> Result<(&str, &str), String> {
    let function = msl.split("kernel void ").nth(entry + 1).and_then(|rest| rest.split_once("\n) {"));
    function.and_then(|(signature, _)| signature.split_once('(')).ok_or_else(|| "the MSL has no such kernel".into())
}

/// The one edit that is ever made to the MSL: `__restrict` on the kernel's workgroup variables.
fn with_noalias(msl: &str, parameters: &str) -> String {
    let mark = |line: &str| if line.contains("[[") { line.into() } else { line.replace("& ", "& __restrict ") };
    msl.replace(parameters, &parameters.split_inclusive('\n').map(mark).collect::<String>())
}

/// Defines `stand_in::call_kernel`.
fn caller(kernel: &str, parameters: &str, noalias: bool) -> Result<String, String> {
    let (mut members, mut arguments) = (String::new(), Vec::new());
    for parameter in parameters.lines().map(|line| line.trim_start_matches([',', ' '])).filter(|it| !it.is_empty()) {
        let attribute = parameter.split_once("[[").map(|(_, rest)| rest.trim_end_matches(']'));
        let shared = parameter.strip_prefix("threadgroup ").and_then(|rest| rest.split_once("& "));
        arguments.push(match (attribute, shared) {
            // `entry.h` has a function for each attribute.
            (Some(attribute), _) => match attribute.split_once('(') {
                Some((name, slot)) => format!("stand_in::{name}(at, {slot}"),
                None => format!("stand_in::{attribute}(at)"),
            },
            (None, Some((ty, name))) => {
                members += &format!("{ty} {name}; ");
                format!("static_cast<WorkgroupMemory*>(at.workgroup_memory)->{name}")
            }
            (None, None) => return Err(format!("the stand-in cannot pass `{parameter}`")),
        });
    }
    // Inlined, the kernel would lose what `__restrict` says of its barriers. A volatile pointer keeps it a function.
    let qualifier = if noalias { "volatile" } else { "const" };
    Ok(format!(
        "struct WorkgroupMemory {{ {members}}};\n\
         static_assert(sizeof(WorkgroupMemory) <= {WORKGROUP_BYTES}, \"too much threadgroup memory\");\n\
         void stand_in::call_kernel(const stand_in::Invocation& at) {{ auto* {qualifier} run = {kernel}; run({}); }}\n",
        arguments.join(", ")
    ))
}

fn estimates(module: &naga::Module) -> Result<bool, String> {
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::empty(), Default::default());
    let info = validator.validate(module).map_err(|error| error.to_string())?;
    let helpers = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate().map(|(at, entry)| (&entry.function, info.get_entry_point(at)));
    Ok(helpers.chain(entries).any(|(function, info)| {
        function.expressions.iter().any(|(handle, expression)| {
            matches!(
                expression,
                Expression::Binary { op: BinaryOperator::Divide, .. }
                    | Expression::Math { fun: MathFunction::Sqrt | MathFunction::InverseSqrt, .. }
            ) && info[handle].ty.inner_with(&module.types).scalar_kind() == Some(ScalarKind::Float)
        })
    }))
}
