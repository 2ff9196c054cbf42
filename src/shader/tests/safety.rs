//! Walks naga's IR for what Metal's fast math, or some driver's compiler, may get wrong.

use naga::BinaryOperator::{And, Divide, InclusiveOr, Modulo};
use naga::{AddressSpace, Block, Expression, Function, MathFunction, ScalarKind, Statement, StorageAccess, TypeInner};

use super::{KERNELS, parse};
use crate::shader::linker::identifiers;

/// The only functions that may hold a float. Each says in its comment why it is safe.
const MAY_USE_FLOATS: [&str; 37] = [
    "step_sum",
    "step_difference",
    "step_difference_of_any",
    "step_product",
    "step_product_sum",
    "step_result",
    "hardware_add",
    "hardware_sub",
    "hardware_mul",
    "hardware_positive_horner",
    "hardware_digits",
    "hardware_add_product",
    "hardware_sub_product",
    "hardware_max",
    "hardware_min",
    "hardware_from_integer",
    "hardware_to_integer",
    "hardware_to_small_integer",
    "hardware_rough_floor",
    "hardware_bracket_quotient",
    "hardware_quotient",
    "hardware_root",
    "ieee_add",
    "ieee_sub",
    "ieee_mul",
    "ieee_result",
    "ieee_floor",
    "ieee_ceil",
    "ieee_trunc",
    "ieee_round",
    "ieee_widen_low",
    "ieee_widen_high",
    "ieee_narrow",
    "ieee_fma",
    "ieee_opposite",
    "ieee_rough_reciprocal",
    "ieee_rough_inverse_root",
];

/// The only float built-ins that even the functions in [`MAY_USE_FLOATS`] may call.
const FLOAT_BUILT_INS: [MathFunction; 12] = {
    use MathFunction::*;
    [Abs, Max, Min, Sqrt, InverseSqrt, Floor, Ceil, Trunc, Round, Fma, Pack2x16float, Unpack2x16float]
};

/// The only functions that may divide integers by anything but a constant power of two.
const MAY_DIVIDE: [&str; 2] = ["divide", "divide_each"];

fn is_power_of_two(module: &naga::Module, expression: &Expression) -> bool {
    match *expression {
        Expression::Literal(naga::Literal::U32(value)) => value.is_power_of_two(),
        Expression::Constant(name) => is_power_of_two(module, &module.global_expressions[module.constants[name].init]),
        _ => false,
    }
}

fn states_why_it_is_safe(wgsl: &str, name: &str) -> bool {
    let (above, _) = wgsl.split_once(&format!("fn {name}(")).unwrap();
    above.lines().rev().take_while(|line| line.starts_with("//")).any(|line| line.starts_with("// Safe: "))
}

/// The statements of a block, and of the blocks inside it.
fn statements<'a>(block: &'a Block) -> Vec<&'a Statement> {
    let within = |statement: &'a Statement| match statement {
        Statement::Block(body) => statements(body),
        Statement::If { accept, reject, .. } => [statements(accept), statements(reject)].concat(),
        Statement::Loop { body, continuing, .. } => [statements(body), statements(continuing)].concat(),
        Statement::Switch { cases, .. } => cases.iter().flat_map(|case| statements(&case.body)).collect(),
        _ => vec![statement],
    };
    block.iter().flat_map(within).collect()
}

fn hazards(wgsl: &str) -> Vec<String> {
    let module = naga::front::wgsl::parse_str(wgsl).unwrap();
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all());
    let info = validator.validate(&module).unwrap();
    let mut found = Vec::new();
    // naga makes unrelated MSL structs of an array's alias and its constructor, and Safari has miscompiled aliases.
    if identifiers(wgsl).any(|word| word == "alias") {
        found.push("a type has an alias".into());
    }
    let shares_buffers = identifiers(wgsl).any(|word| word == "storageBarrier");
    let mut inspect = |function: &Function, info: &naga::valid::FunctionInfo| {
        let name = function.name.as_deref().unwrap();
        let type_of = |expression: naga::Handle<Expression>| info[expression].ty.inner_with(&module.types);
        let is_float = |expression| type_of(expression).scalar_kind() == Some(ScalarKind::Float);
        let is_bitwise_on_bools = |&part: &naga::Handle<Expression>| {
            matches!(function.expressions[part], Expression::Binary { op: And | InclusiveOr, .. })
                && *type_of(part) == TypeInner::Scalar(naga::Scalar::BOOL)
                // naga declares a `let` as a `bool`, which is safe.
                && !function.named_expressions.contains_key(&part)
        };
        let is_vector_of_zeros = |&part: &naga::Handle<Expression>| {
            matches!((&function.expressions[part], type_of(part)), (Expression::ZeroValue(_), TypeInner::Vector { .. }))
        };
        let is_literal = |&part: &naga::Handle<Expression>| {
            matches!(
                function.expressions[part],
                Expression::Literal(_) | Expression::Constant(_) | Expression::ZeroValue(_)
            )
        };
        let is_writable_buffer = |pointer| matches!(type_of(pointer).pointer_space(), Some(AddressSpace::Storage { access }) if access.contains(StorageAccess::STORE));
        let is_atomic = |pointer| type_of(pointer).is_atomic_pointer(&module.types);
        for (handle, expression) in function.expressions.iter() {
            if is_float(handle) && !(MAY_USE_FLOATS.contains(&name) && states_why_it_is_safe(wgsl, name)) {
                found.push(format!("{name} holds a float"));
            }
            if type_of(handle).scalar().is_some_and(|scalar| scalar.width == 8) {
                found.push(format!("{name} holds a native 64-bit number"));
            }
            match *expression {
                Expression::Math { fun, arg, .. } if is_float(arg) && !FLOAT_BUILT_INS.contains(&fun) => {
                    found.push(format!("{name} calls {fun:?}"));
                }
                Expression::Binary { op: Modulo, left, .. } if is_float(left) => {
                    found.push(format!("{name} takes a float remainder"));
                }
                Expression::Binary { op: Divide | Modulo, left, right }
                    if !(is_float(left)
                        || MAY_DIVIDE.contains(&name)
                        || is_power_of_two(&module, &function.expressions[right])) =>
                {
                    found.push(format!("{name} divides integers without `divide`"));
                }
                // naga marks no buffer as coherent, so only an atomic is sure to see another thread's store.
                Expression::Load { pointer }
                    if shares_buffers && is_writable_buffer(pointer) && !is_atomic(pointer) =>
                {
                    found.push(format!("{name} has a plain load that `storageBarrier` does not order"));
                }
                // naga's MSL for `firstTrailingBit` has a `% 33`; `countTrailingZeros` has none.
                Expression::Math { fun: MathFunction::FirstTrailingBit, .. } => {
                    found.push(format!("{name} calls FirstTrailingBit"));
                }
                // In C++ `bool | bool` is an `int`, which the braces of a struct or an array may not narrow.
                Expression::Compose { ref components, .. }
                    if type_of(handle).scalar().is_none() && components.iter().any(is_bitwise_on_bools) =>
                {
                    found.push(format!("{name} puts `&` or `|` of bools in braces"));
                }
                // naga does not flatten the zeros of a constant vector, and its SPIR-V is then invalid.
                Expression::Compose { ref components, .. }
                    if matches!(type_of(handle), TypeInner::Vector { .. })
                        && components.iter().any(is_vector_of_zeros)
                        && components.iter().all(is_literal) =>
                {
                    found.push(format!("{name} builds a constant from an empty vector constructor"));
                }
                _ => {}
            }
        }
        for statement in statements(&function.body) {
            if matches!(*statement, Statement::WorkGroupUniformLoad { pointer, .. } if !is_atomic(pointer)) {
                found.push(format!("{name} has a `workgroupUniformLoad` that is not atomic"));
            }
            let Statement::Store { pointer, .. } = *statement else { continue };
            if is_atomic(pointer) && type_of(pointer).pointer_space() == Some(AddressSpace::WorkGroup) {
                found.push(format!("{name} has an `atomicStore` to workgroup memory"));
            }
            let Expression::Access { base, .. } = function.expressions[pointer] else { continue };
            let target = type_of(base).pointer_base_type().unwrap();
            if matches!(target.inner_with(&module.types), TypeInner::Vector { .. }) {
                found.push(format!("{name} writes a component at a run-time index"));
            }
        }
    };
    module.functions.iter().for_each(|(handle, function)| inspect(function, &info[handle]));
    (module.entry_points.iter().enumerate())
        .for_each(|(index, entry)| inspect(&entry.function, info.get_entry_point(index)));
    found
}

#[test]
fn no_kernel_has_a_hazard() {
    for kernel in KERNELS.iter() {
        assert_eq!(hazards(&kernel.wgsl), [""; 0], "in {}", kernel.label);
    }
}

#[test]
fn every_kernel_fits_the_workgroup_memory_that_a_device_must_have() {
    for kernel in KERNELS.iter().filter(|kernel| kernel.wgsl.contains("var<workgroup>")) {
        let (module, _) = parse(&kernel.wgsl);
        let shared = module.global_variables.iter().filter(|(_, variable)| variable.space == AddressSpace::WorkGroup);
        let bytes: u32 = shared.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).sum();
        assert!(u64::from(bytes) <= crate::shader::WORKGROUP_BYTES, "{} has {bytes}", kernel.label);
    }
}

#[test]
fn each_kind_of_hazard_is_found() {
    for (wgsl, hazard) in [
        ("fn f(a: u32) -> u32 { return bitcast<u32>(bitcast<f32>(a) + 1.0); }", "f holds a float"),
        ("fn hardware_add(a: f32) -> f32 { return a; }", "hardware_add holds a float"),
        ("// Safe: no.\nfn hardware_add(a: f32) -> f32 { return exp(a); }", "hardware_add calls Exp"),
        ("// Safe: no.\nfn hardware_add(a: f32) -> f32 { return a % a; }", "hardware_add takes a float remainder"),
        ("fn f(a: u64) -> u64 { return a / a; }", "f holds a native 64-bit number"),
        ("fn f(a: u32) { var v = vec4u(); if a > 0u { v[a] = 1u; } }", "f writes a component at a run-time index"),
        ("fn f(a: u32) -> u32 { return a % 3u; }", "f divides integers without `divide`"),
        ("fn f(a: vec4u) -> vec4u { return 64u / a; }", "f divides integers without `divide`"),
        ("fn f(a: u32) -> u32 { return firstTrailingBit(a); }", "f calls FirstTrailingBit"),
        (
            "var<workgroup> w: array<atomic<u32>, 2>; fn f() { atomicStore(&w[1], 0u); }",
            "f has an `atomicStore` to workgroup memory",
        ),
        (
            "var<workgroup> w: u32; fn f() -> u32 { return workgroupUniformLoad(&w); }",
            "f has a `workgroupUniformLoad` that is not atomic",
        ),
        (
            "@group(0) @binding(0) var<storage, read_write> b: u32; fn f() -> u32 { storageBarrier(); return b; }",
            "f has a plain load that `storageBarrier` does not order",
        ),
        ("fn f() -> vec3u { return vec3u(vec2u(), 1u); }", "f builds a constant from an empty vector constructor"),
        ("alias Four = array<u32, 4>;", "a type has an alias"),
        ("struct S { b: bool } fn f(a: bool) -> S { return S(a | a); }", "f puts `&` or `|` of bools in braces"),
    ] {
        assert!(hazards(wgsl).contains(&hazard.into()), "{wgsl}: {:?}", hazards(wgsl));
    }
    assert_eq!(hazards("struct S { b: bool } fn f(a: bool) -> S { let b = a | a; return S(b); }"), [""; 0]);
}
