//! Views that are reversed, subsampled or repeated along a short axis are loaded a stretch at a time.

use fastrand::Rng;
use stridewise::{AdapterKind, DType, Expr, Gpu, Limits, Tensor};

const STORED: usize = 1 << 14;

fn for_a_gpu(limits: Limits) -> Gpu {
    crate::builder().tune_for(AdapterKind::Discrete).limits(limits).build().unwrap()
}

/// The offset of each element of a view.
fn offsets(view: &Tensor) -> Vec<usize> {
    let along = |starts: Vec<usize>, (&extent, &stride): (&usize, &isize)| {
        let row = move |start: usize| (0..extent as isize).map(move |at| start.wrapping_add_signed(at * stride));
        starts.into_iter().flat_map(row).collect()
    };
    view.shape().iter().zip(view.strides()).fold(vec![view.offset()], along)
}

/// Two views of one storage, close to each other, go into part of another; or into the far end of the same one.
fn check_random_views(gpu: &Gpu, cases: u32, random: &mut Rng) {
    for _ in 0..cases {
        let dtype = random.choice([DType::U8, DType::U8, DType::U16, DType::U32, DType::U64]).unwrap();
        let upload = |values: &[u64]| gpu.tensor(values, [STORED]).unwrap().cast(dtype).eval().unwrap();
        let read = |tensor: &Tensor| tensor.cast(DType::U64).eval().unwrap().to_vec::<u64>().unwrap();
        let source = upload(&Vec::from_iter((0..STORED).map(|_| random.u64(..))));
        let target = if random.u8(..5) == 0 { source.clone() } else { upload(&[7; STORED]) };
        let (stored, mut want) = (read(&source), read(&target));

        let short = random.choice([1, 1, 2, 2, 4, 8]).unwrap();
        let shape = [random.choice([1, 3]).unwrap(), random.choice([16, 37, 64]).unwrap(), short];
        let (start, plane) = (3000 + random.choice([8, 8, 9, 23]).unwrap(), random.choice([2048, 2051]).unwrap());
        let down = random.choice([1, -1, 2, 3, -4]).unwrap() * random.choice([1, short as isize]).unwrap();
        let [a, b] = [0, random.usize(..4)].map(|further| {
            let strides = [plane, down, random.choice([1, -1, 0, 2]).unwrap()];
            source.as_strided(shape, strides, start + further).unwrap()
        });
        let rows = (shape[1] * short + random.choice([0, 0, 16, 5]).unwrap()) as isize;
        let output =
            target.as_strided(shape, [rows, short as isize, 1], 12_000 + random.choice([0, 0, 3]).unwrap()).unwrap();

        (&a ^ (&b >> 1)).eval_into(&output).unwrap();
        for (at, (a, b)) in offsets(&output).into_iter().zip(offsets(&a).into_iter().zip(offsets(&b))) {
            want[at] = stored[a] ^ (stored[b] >> 1);
        }
        let layouts = [&a, &b, &output].map(|view| (view.strides(), view.offset()));
        assert!(read(&target) == want, "{dtype} {shape:?}: {layouts:?}");
    }
}

#[test]
fn any_steps_and_offsets_pick_the_right_elements() {
    let random = &mut Rng::with_seed(1);
    check_random_views(&for_a_gpu(Limits::webgpu()), 250, random);
    check_random_views(&for_a_gpu(Limits::webgpu().with_binding_bytes(1024)), 40, random);
}

#[test]
fn a_view_may_start_at_either_end_of_its_storage() {
    let (gpu, bytes) = (for_a_gpu(Limits::webgpu()), Vec::from_iter(0..=255u8));
    let (x, output) = (gpu.tensor(&bytes, [256]).unwrap(), gpu.zeros([300], DType::U8).unwrap());
    for (step, phase) in [-3isize, -1, 2, 3].into_iter().flat_map(|step| [0, 5].map(|phase| (step, phase))) {
        let stepped = x.slice_step(0, .., step.unsigned_abs()).unwrap();
        let view = if step < 0 { stepped.flip(0).unwrap() } else { stepped };
        let part = output.slice(0, phase..phase + view.len()).unwrap();
        part.assign(&view).unwrap();
        assert_eq!(part.to_vec::<u8>().unwrap(), Vec::from_iter(offsets(&view).into_iter().map(|at| bytes[at])));
    }
}

#[test]
fn the_channels_of_a_pixel_and_a_reversed_pair_share_their_loads() {
    let gpu = for_a_gpu(Limits::webgpu());
    let buffers = |expr: Expr| expr.explain().unwrap().kernels[0].wgsl.matches("var<storage, read>").count();
    let pixels = gpu.zeros([4096, 3], DType::U8).unwrap();
    let [r, g, b] = [0, 1, 2].map(|channel| pixels.index_axis(1, channel).unwrap());
    assert_eq!(buffers(&r * 0.299 + &g * 0.587 + &b * 0.114), 1);
    let pairs = gpu.zeros([4096, 2], DType::F16).unwrap();
    assert_eq!(buffers(pairs.flip(1).unwrap() * &pairs), 1);
}
