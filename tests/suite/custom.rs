//! The caller's own kernels.

use stridewise::interop::{self, wgpu};
use stridewise::{DType, Gpu, Kernel, Limits, Result, ShaderFeature, Tensor, f16};

use crate::{builder, gpu, limited, vector};

pub const AXPY: &str = "
    @group(0) @binding(0) var<storage, read> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    @group(0) @binding(2) var<uniform> a: f32;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < arrayLength(&y) { y[id.x] += a * x[id.x]; }
    }";

/// Adds 1 to each byte of every word that it is given.
const INCREMENT: &str = "
    @group(0) @binding(0) var<storage, read_write> words: array<u32>;
    @group(0) @binding(1) var<storage, read_write> seen: vec2u;

    @compute @workgroup_size(1)
    fn main() {
        seen = vec2u(arrayLength(&words), words[arrayLength(&words) - 1]);
        for (var i = 0u; i < arrayLength(&words); i++) { words[i] += 0x01010101; }
    }";

pub fn axpy(kernel: &Kernel, a: f32, x: &Tensor, y: &Tensor) -> Result<()> {
    kernel.call().tensor("x", x).tensor("y", y).uniform("a", &a).dispatch([y.len().div_ceil(64), 1, 1])
}

fn layers(kernel: &Kernel, x: &Tensor) -> Result<Tensor> {
    (0..10).try_fold(x.clone(), |x, layer| {
        let y = (&x + 1).eval()?;
        axpy(kernel, layer as f32 % 2.0, &x, &y).map(|()| y)
    })
}

fn layers_on_cpu(x: f32) -> f32 {
    (0..10).fold(x, |x, layer| x + 1.0 + layer as f32 % 2.0 * x)
}

#[test]
fn ten_layers_share_a_submission_and_the_pool() {
    let gpu = Gpu::new().unwrap();
    let (kernel, x) = (gpu.kernel(AXPY).unwrap(), gpu.full([5000], 3f32).unwrap());
    assert_eq!(gpu.counters().pipelines_compiled, 2);
    // The second view takes the way through a temporary.
    for (x, dispatches) in [(x.clone(), 20), (x.slice(0, 1..).unwrap(), 21)] {
        let run = || layers(&kernel, &x).unwrap().to_vec::<f32>().unwrap();
        run();
        let before = gpu.counters();
        assert_eq!(run(), vec![layers_on_cpu(3.0); x.len()]);
        let after = gpu.counters();
        assert_eq!((after.dispatches - before.dispatches, after.submissions - before.submissions), (dispatches, 1));
        assert_eq!((after.buffers_created, after.bytes_live), (before.buffers_created, before.bytes_live));
    }
}

#[test]
fn calls_are_recorded_and_encoded() {
    let gpu = Gpu::new().unwrap();
    let (kernel, all) = (gpu.kernel(AXPY).unwrap(), gpu.zeros([9], DType::F32).unwrap());
    let (x, total) = (all.slice(0, 1..4).unwrap(), all.slice(0, 5..8).unwrap());
    let recording = gpu.record(|| axpy(&kernel, 1.0, &layers(&kernel, &x)?, &total)).unwrap();
    drop(kernel);
    x.write(&[1f32, 2.0, 3.0]).unwrap();
    recording.run().unwrap();
    let mut encoder = interop::device(&gpu).create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    interop::encode(&recording, &mut encoder).unwrap();
    interop::queue(&gpu).submit([encoder.finish()]);
    let [a, b, c] = [1.0, 2.0, 3.0].map(|x| 2.0 * layers_on_cpu(x));
    assert_eq!(all.to_vec::<f32>().unwrap(), [0.0, 1.0, 2.0, 3.0, 0.0, a, b, c, 0.0]);
}

#[test]
fn an_upload_comes_between_the_calls_around_it() {
    let (kernel, x, y) = (gpu().kernel(AXPY).unwrap(), vector(&[1f32]), vector(&[0f32]));
    axpy(&kernel, 1.0, &x, &y).and(x.write(&[10f32])).and(axpy(&kernel, 2.0, &x, &y)).unwrap();
    assert_eq!(y.item::<f32>().unwrap(), 21.0);
}

#[test]
fn calls_are_profiled_under_their_label() {
    let gpu = Gpu::builder().profile(true).build().unwrap();
    let x = gpu.full([4], 1f32).unwrap();
    layers(&gpu.kernel(AXPY).unwrap(), &x).unwrap();
    let profile = gpu.take_profile().unwrap();
    assert_eq!(profile.iter().find(|kernel| kernel.label == "main(x, y, a)").unwrap().dispatches, 10);
}

/// With tiny limits, some views lie across two buffers.
#[test]
fn a_view_may_start_and_end_at_any_byte() {
    for gpu in [gpu().clone(), limited(Limits::tiny())] {
        let (kernel, seen) = (gpu.kernel(INCREMENT).unwrap(), gpu.zeros([2], DType::U32).unwrap());
        let mut want: Vec<u8> = (0..1300).map(|at| (at % 101 + 1) as u8).collect();
        let bytes = gpu.tensor(&want, [want.len()]).unwrap();
        for start in [0, 1, 2, 4, 32, 255, 256, 896, 1021, 1024] {
            for len in [0, 1, 3, 4, 6, 130, 256] {
                let view = bytes.slice(0, start..start + len).unwrap();
                kernel.call().tensor("words", &view).tensor("seen", &seen).dispatch([1, 1, 1]).unwrap();
                let last = want[start..start + len].chunks(4).last().unwrap_or(&[]);
                let last = last.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
                assert_eq!(seen.to_vec::<u32>().unwrap(), [len.div_ceil(4).max(1) as u32, last], "{start} {len}");
                want[start..start + len].iter_mut().for_each(|byte| *byte += 1);
                assert_eq!(bytes.to_vec::<u8>().unwrap(), want, "{start} {len}");
            }
        }
    }
}

#[test]
fn parts_of_one_storage_can_be_read_and_written_together() {
    let kernel = gpu().kernel(AXPY).unwrap();
    let buffer = interop::device(gpu()).create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 1024,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    });
    for all in [gpu().empty([256], DType::F32), interop::wrap(gpu(), &buffer, DType::F32, [256], [1], 0)] {
        let all = all.unwrap();
        for (from, to) in [(0, 64), (128, 0), (1, 128), (0, 65), (3, 67)] {
            all.assign(gpu().iota([256], 0, DType::F32)).unwrap();
            axpy(&kernel, 2.0, &all.slice(0, from..from + 64).unwrap(), &all.slice(0, to..to + 64).unwrap()).unwrap();
            let want = (0..256).map(|at| at + if (to..to + 64).contains(&at) { 2 * (at - to + from) } else { 0 });
            assert_eq!(all.to_vec::<f32>().unwrap(), want.map(|it| it as f32).collect::<Vec<_>>());
        }
    }
}

#[test]
fn an_index_past_the_view_reaches_nothing_beside_it() {
    let wgsl = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = 7; }";
    for start in [0, 3, 64] {
        let all = gpu().zeros([256], DType::U32).unwrap();
        let view = all.slice(0, start..start + 5).unwrap();
        gpu().kernel(wgsl).unwrap().call().tensor("y", &view).dispatch([2, 1, 1]).unwrap();
        let want: Vec<u32> = (0..256).map(|at| if (start..start + 5).contains(&at) { 7 } else { 0 }).collect();
        assert_eq!(all.to_vec::<u32>().unwrap(), want);
    }
}

#[test]
fn a_call_through_a_temporary_is_one_step_for_other_threads() {
    let (kernel, one, all) = (gpu().kernel(AXPY).unwrap(), vector(&[1f32]), vector(&[0f32; 3]));
    let count = all.slice(0, 1..2).unwrap();
    let add = || (0..200).for_each(|_| axpy(&kernel, 1.0, &one, &count).unwrap());
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add)));
    assert_eq!(all.to_vec::<f32>().unwrap(), [0.0, 800.0, 0.0]);
}

#[test]
fn bindings_may_have_any_group_number_and_type() {
    let wgsl = "
        struct List { count: atomic<u32>, items: array<vec2u> }
        @group(3) @binding(7) var<uniform> scale: u32;
        @group(0) @binding(9) var<storage, read_write> list: List;
        @group(0) @binding(2) var<uniform> table: array<vec4u, 2000>;
        @group(2) @binding(0) var<storage> wide: array<vec2u, 2>;
        @group(2) @binding(1) var<storage> named: u32;
        @group(1) @binding(0) var<storage> idle: array<f32>;
        @group(1) @binding(1) var picture: texture_2d<f32>;
        override STEP = 2u;
        var<workgroup> zero: array<u32, STEP>;

        @compute @workgroup_size(1) fn append() {
            _ = &named;
            list.items[atomicAdd(&list.count, 1)] = wide[1] * scale + table[1999].zw * STEP + zero[1];
            zero[1] = 100;
        }";
    let (kernel, list) = (gpu().kernel(wgsl).unwrap(), gpu().zeros([2 + 2 * 20], DType::U32).unwrap());
    assert_eq!(kernel.label(), "append(table, list, wide, named, scale)");
    let wide = vector(&[0, 3 << 32 | 2i64]);
    // Together these have more uniforms than one batch holds.
    for call in 0..20 {
        let with_tensors = kernel.call().tensor("wide", &wide).tensor("named", &wide.view_as(DType::U32).unwrap());
        let with_uniforms = with_tensors.uniform("table", &[[call; 500]; 16]).uniform("scale", &10);
        with_uniforms.tensor("list", &list).tensor("idle", &list).dispatch([1, 1, 1]).unwrap();
    }
    let want: Vec<u32> = [20, 0].into_iter().chain((0..20).flat_map(|call| [20 + 2 * call, 30 + 2 * call])).collect();
    assert_eq!(list.to_vec::<u32>().unwrap(), want);
}

#[test]
fn a_deep_shader_needs_none_of_the_callers_stack() {
    let branches: String = (250..314).map(|i| format!("if a == {i} {{ y = {i} + a; }} else ")).collect();
    let sum = format!("y = a{};", " + a".repeat(2999));
    let calls = format!("y = {}a{};", "max(400, ".repeat(150), ")".repeat(150));
    for (body, expected) in [(branches + "{}", 600), (sum, 900_000), (calls, 400)] {
        let wgsl = format!(
            "@group(0) @binding(0) var<storage, read_write> y: u32;
             @compute @workgroup_size(1) fn main() {{ let a = y; {body} }}"
        );
        let (gpu, y) = (gpu(), vector(&[300u32]));
        let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(move || gpu.kernel(&wgsl));
        thread.unwrap().join().unwrap().unwrap().call().tensor("y", &y).dispatch([1, 1, 1]).unwrap();
        assert_eq!(y.item::<u32>().unwrap(), expected);
    }
}

#[test]
fn an_empty_grid_runs_nothing() {
    let gpu = Gpu::new().unwrap();
    let [x, y] = [0, 0].map(|len| gpu.empty([len], DType::F32).unwrap());
    axpy(&gpu.kernel(AXPY).unwrap(), 1.0, &x, &y).unwrap();
    assert_eq!(gpu.counters().dispatches, 0);
}

/// An adapter that lacks the feature must say so.
#[test]
fn a_feature_is_requested_or_adopted() {
    let wgsl = format!(
        "enable subgroups; enable f16;{}",
        AXPY.replace("array<f32>", "array<f16>").replace("a * ", "f16(a) * ")
    );
    let opened = builder().shader_features(ShaderFeature::ALL).build().unwrap();
    let adopted = interop::adopt(builder(), interop::device(&opened), interop::queue(&opened)).unwrap();
    assert_eq!((adopted.shader_features(), gpu().shader_features()), (opened.shader_features(), &[][..]));
    for gpu in [opened, adopted, gpu().clone()] {
        if !gpu.shader_features().contains(&ShaderFeature::F16) {
            assert!(gpu.kernel(&wgsl).unwrap_err().to_string().contains("needs the feature f16"));
            continue;
        }
        let (kernel, x) = (gpu.kernel(&wgsl).unwrap(), gpu.full([3], f16::ONE).unwrap());
        let all = gpu.full([6], f16::ONE).unwrap();
        for start in [0, 1, 2] {
            axpy(&kernel, 2.0, &x, &all.slice(0, start..start + 3).unwrap()).unwrap();
        }
        assert_eq!(all.to_vec::<f16>().unwrap(), [3.0, 5.0, 7.0, 5.0, 3.0, 1.0].map(f16::from_f32));
    }
}
