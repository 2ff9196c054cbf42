//! Each misuse of the caller's own kernels is an error that names its cause, and harms nothing.

use stridewise::{DType, ErrorKind, Gpu, Limits, Tensor};

use crate::custom::{AXPY, axpy};
use crate::{assert_fails, gpu, limited, vector};

fn reading(declaration: &str) -> String {
    format!("{declaration}\n@compute @workgroup_size(1) fn main() {{ _ = &x; }}")
}

#[test]
fn a_shader_is_refused_with_its_cause() {
    let entry = |body: &str| format!("@compute @workgroup_size(1)\nfn main() {{\n{body}\n}}");
    for (wgsl, cause) in [
        (entry("let x = ;"), "line 3: "),
        (entry("\nlet x: u32 = 1.5;"), "line 4: "),
        (entry("var x = 1u;\nlet y = x * 1f;"), "line 4: "),
        (entry("var x = 1li;"), "needs the feature i64"),
        (String::new(), "no `@compute` entry point"),
        (entry("").replace("main", "up") + &entry("").replace("main", "down"), "one of up, down"),
        (entry("").replace("(1)", "(4096)"), "4096"),
        (reading("@group(0) @binding(0) var x: sampler;").replace('&', ""), "`x` cannot be bound"),
        (format!("override N: u32;{}", entry("var x = N;")), "N"),
    ] {
        assert_fails(gpu().kernel(&wgsl), ErrorKind::Device, cause);
    }
    assert_fails(gpu().kernel_entry(AXPY, "other"), ErrorKind::Device, "no entry point `other`");
    let distant = reading("@group(4000000000) @binding(0) var<storage> x: u32;");
    assert_fails(gpu().kernel(&distant), ErrorKind::Size, "4000000001 bind groups");
    let roomy = reading("var<workgroup> x: array<u32, 1000000>;");
    assert_fails(gpu().kernel(&roomy), ErrorKind::Size, "4000000 bytes of workgroup memory");
    let late = reading("@group(0) @binding(1000) var<storage> x: u32;");
    assert_fails(gpu().kernel(&late), ErrorKind::Size, "1001 binding numbers are past the limit of 1000");
    let large = reading("@group(0) @binding(0) var<uniform> x: array<vec4u, 4097>;");
    assert_fails(gpu().kernel(&large), ErrorKind::Size, "65792 bytes of uniforms");
    assert_eq!((vector(&[1]) + 1).eval().unwrap().item::<i32>().unwrap(), 2);
}

#[test]
fn branches_are_right_up_to_their_limit_and_refused_past_it() {
    // Each has this many levels, and stores `2 * a + 1` for any `a` below that.
    let shapes = |levels: u32| {
        let each = |text: fn(u32, u32) -> String| (0..levels).map(|i| text(i, 2 * i + 1)).collect::<String>();
        let callees = each(|i, y| format!("fn f{i}(a: u32) {{ if a >= {i} {{ ys[a] = {y}; f{}(a); }} }}", i + 1));
        let cases = each(|i, y| format!("case {i} {{ ys[a] = {y}; }}")).replace("case 0 ", "default ");
        let skips = (1..levels).map(|i| format!("if a == {i} {{ ys[a] = 2 * a + 1; continue; }}")).collect::<String>();
        [
            (String::new(), format!("for (var k = 0u; k <= a % 2; k++) {{ {skips} ys[a] = 1; }}")),
            (String::new(), each(|i, y| format!("if a == {i} {{ ys[a] = {y}; }} else ")) + "{}"),
            (String::new(), each(|i, y| format!("if a == {i} {{ ys[a] = {y}; return; }}"))),
            (String::new(), format!("switch a {{ {cases} }}")),
            (format!("{callees} fn f{levels}(a: u32) {{}}"), "f0(a);".into()),
        ]
        .map(|(functions, body)| {
            format!(
                "@group(0) @binding(0) var<storage, read_write> ys: array<u32>; {functions}
                 @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {{ let a = id.x; {body} }}"
            )
        })
    };
    for wgsl in shapes(64) {
        let ys = vector(&[0u32; 64]);
        gpu().kernel(&wgsl).unwrap().call().tensor("ys", &ys).dispatch([64, 1, 1]).unwrap();
        assert_eq!(ys.to_vec::<u32>().unwrap(), (0..64).map(|a| 2 * a + 1).collect::<Vec<_>>());
    }
    let past = if gpu().adapter().is_software { 65 } else { 513 };
    for wgsl in shapes(past) {
        assert_fails(gpu().kernel(&wgsl), ErrorKind::Size, &format!("{past} levels of branches and loops"));
    }
}

#[test]
fn a_call_is_refused_with_its_binding() {
    let gpu = limited(Limits::tiny());
    let (kernel, all) = (gpu.kernel(AXPY).unwrap(), gpu.full([100], 1f32).unwrap());
    let (x, y) = (gpu.full([4], 1f32).unwrap(), all.slice(0, ..4).unwrap());
    let (tensors, once) = (|| kernel.call().tensor("x", &x).tensor("y", &y), [1, 1, 1]);
    let with_x = |x: stridewise::Result<Tensor>| axpy(&kernel, 1.0, &x.unwrap(), &y);
    for (outcome, kind, cause) in [
        (tensors().dispatch(once), ErrorKind::Argument, "main(x, y, a): `a` was not given"),
        (tensors().uniform("b", &1f32).dispatch(once), ErrorKind::Argument, "`b` is not one of"),
        (tensors().tensor("x", &x).dispatch(once), ErrorKind::Argument, "`x` was given twice"),
        (tensors().tensor("a", &x).dispatch(once), ErrorKind::Argument, "`a` is a uniform, so"),
        (kernel.call().uniform("x", &1f32).dispatch(once), ErrorKind::Argument, "`x` is storage"),
        (tensors().uniform("a", &1f64).dispatch(once), ErrorKind::Argument, "of 4 bytes, but was given f64, of 8"),
        (tensors().uniform("a", &1).dispatch(once), ErrorKind::DType, "another kind of number than i32"),
        (tensors().uniform("a", &1f32).dispatch([1, 4, 0]), ErrorKind::Size, "4 workgroups along y are past"),
        (tensors().uniform("a", &1f32).dispatch([1u64 << 32, 1, 1]), ErrorKind::Size, "4294967296 workgroups"),
        (tensors().uniform("a", &1f32).dispatch([1, 1, -1]), ErrorKind::Argument, "along z are not a count"),
        (with_x(Ok(vector(&[1f32]))), ErrorKind::Argument, "`x` was given a tensor of another `Gpu`"),
        (with_x(x.view_as(DType::F16)), ErrorKind::DType, "`x` is declared with f32, in elements of 4 bytes"),
        (with_x(x.flip(0)), ErrorKind::View, "`x` must be contiguous"),
        (with_x(gpu.zeros([65], DType::F32)), ErrorKind::Size, "`x` has 260 bytes, past a binding's limit of 256"),
        (with_x(Ok(y.clone())), ErrorKind::Overlap, "`y` is written, and overlaps `x`"),
        (with_x(all.slice(0, 3..7)), ErrorKind::Overlap, "`y` is written, and overlaps `x`"),
    ] {
        assert_fails(outcome, kind, cause);
    }
    with_x(all.slice(0, 4..8)).unwrap();
    assert_eq!(all.slice(0, ..5).unwrap().to_vec::<f32>().unwrap(), [2.0, 2.0, 2.0, 2.0, 1.0]);
}

#[test]
fn a_binding_takes_the_types_and_lengths_that_make_sense_in_it() {
    use DType::*;
    let (wrong_type, wrong_length) = (Some(ErrorKind::DType), Some(ErrorKind::Shape));
    for (ty, dtype, len, refusal) in [
        ("array<f32>", C64, 1, None),
        ("array<f32>", I32, 1, wrong_type),
        ("array<f32>", F64, 1, wrong_type),
        ("array<vec2f>", F64, 1, wrong_type),
        ("array<i32>", F32, 1, None),
        ("array<i32>", I8, 4, wrong_type),
        ("array<u32>", BF16, 3, None),
        ("array<u32>", I64, 1, wrong_type),
        ("array<vec4u>", I64, 2, None),
        ("array<vec4u>", U8, 15, None),
        ("array<vec4u>", U8, 20, wrong_length),
        ("array<vec3f>", F32, 6, wrong_length),
        ("array<mat2x2f>", F32, 8, None),
        ("array<f32, 4>", F32, 5, None),
        ("array<f32, 4>", F32, 3, wrong_length),
        ("f32", F32, 0, wrong_length),
        ("Tailed", U8, 16, None),
        ("Tailed", F32, 2, wrong_length),
        ("Tailed", F32, 5, wrong_length),
        ("u32", U8, 1, wrong_length),
        ("Tailed", F32, 4, None),
        ("Tailed", F32, 1, wrong_length),
    ] {
        let wgsl =
            format!("struct Tailed {{ n: u32, rest: array<vec2f> }} @group(0) @binding(0) var<storage> x: {ty};");
        let x = gpu().zeros([len], dtype).unwrap();
        let outcome = gpu().kernel(&reading(&wgsl)).unwrap().call().tensor("x", &x).dispatch([1, 1, 1]);
        assert_eq!(outcome.and(gpu().flush()).err().map(|error| error.kind()), refusal, "{ty} {dtype} {len}");
    }
}

#[test]
fn a_call_with_no_room_for_its_temporaries_changes_nothing() {
    let gpu = Gpu::builder().memory_budget(3 << 19).build().unwrap();
    let (kernel, all) = (gpu.kernel(AXPY).unwrap(), gpu.full([1 << 18], 1f32).unwrap());
    let [x, y] = [1, 100_001].map(|start| all.slice(0, start..start + 100_000).unwrap());
    let before = gpu.counters().dispatches;
    assert_fails(axpy(&kernel, 1.0, &x, &y), ErrorKind::Memory, "budget");
    assert_eq!(gpu.counters().dispatches, before);
    assert_eq!(all.to_vec::<f32>().unwrap(), [1.0; 1 << 18]);
}

#[test]
fn an_input_that_was_never_computed_spoils_no_output() {
    let (kernel, all) = (gpu().kernel(AXPY).unwrap(), vector(&[1f32; 3]));
    let never_run = gpu().record(|| gpu().full([2], 1f32)).unwrap();
    assert_fails(axpy(&kernel, 1.0, never_run.output(), &all.slice(0, 1..).unwrap()), ErrorKind::Argument, "not run");
    assert_eq!(all.to_vec::<f32>().unwrap(), [1.0; 3]);
}

#[test]
fn too_many_bindings_or_recorded_uniforms_are_past_a_limit() {
    let gpu = limited(Limits::webgpu());
    for (space, what) in [("storage", "9 storage bindings"), ("uniform", "9 uniforms")] {
        let each = |line: fn(u32, &str) -> String| (0..9).map(|number| line(number, space)).collect::<String>();
        let declarations = each(|number, space| format!("@group(0) @binding({number}) var<{space}> x{number}: u32;"));
        let wgsl = reading(&declarations).replace("_ = &x;", &each(|number, _| format!("_ = x{number};")));
        assert_fails(gpu.kernel(&wgsl), ErrorKind::Size, what);
    }
    let kernel = gpu.kernel(&reading("@group(0) @binding(0) var<uniform> x: array<vec4u, 4096>;")).unwrap();
    let calls = || (0..4096).try_for_each(|_| kernel.call().uniform("x", &[[0u32; 4]; 4096]).dispatch([1, 1, 1]));
    assert_fails(gpu.record(calls), ErrorKind::Size, "bytes of uniforms");
}

/// The tensor and the uniform hold 0, 1, 2 and so on.
#[test]
fn a_member_is_read_from_its_own_place_or_gl_refuses_the_kernel() {
    for (space, members, read, want, suits_gl) in [
        ("storage", "a: f32, @align(16) b: f32, c: vec3f", "x.b", 4.0, false),
        ("uniform", "@size(32) a: f32, b: vec4f", "x.b.x", 8.0, false),
        ("uniform", "m: mat2x2f, b: mat2x4f", "x.m[1].x", 2.0, false),
        ("storage", "m: mat2x2f, b: mat2x4f", "x.m[1].x", 2.0, true),
        ("uniform", "a: vec3f, b: f32, m: mat2x3f", "x.m[1].x + x.b", 11.0, true),
        ("uniform", "a: f32, @align(16) b: array<vec4f, 2>", "x.b[1].y", 9.0, true),
    ] {
        // A file from Windows starts with a byte order mark.
        let kernel = gpu().kernel(&format!(
            "\u{feff}struct S {{ {members} }}\r\n@group(0) @binding(0) var<{space}> x: S;
            @group(0) @binding(1) var<storage, read_write> y: f32;
            @compute @workgroup_size(1) fn main() {{ y = {read}; }}"
        ));
        if gpu().adapter().backend == "gl" && !suits_gl {
            assert_fails(kernel, ErrorKind::Device, "GL would lay out `x` otherwise");
            continue;
        }
        let (kernel, y, x) = (kernel.unwrap(), vector(&[0f32]), std::array::from_fn::<_, 12, _>(|at| at as f32));
        let call = kernel.call().tensor("y", &y);
        let call = if space == "uniform" { call.uniform("x", &x) } else { call.tensor("x", &vector(&x)) };
        assert_eq!(call.dispatch([1, 1, 1]).and_then(|()| y.item::<f32>()).unwrap(), want, "{members}");
    }
}
