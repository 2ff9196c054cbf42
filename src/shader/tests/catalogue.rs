//! The kernels that the other tests check, and the proof that no kind is missing.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use smallvec::smallvec;

use super::library;
use crate::api::{Expr, Gpu, Tensor};
use crate::launch::{KernelPlan, Launcher, Mode};
use crate::plan::{Access, Traversal};
use crate::shader::{KernelKey, Program, Script, Value};
use crate::types::{BinaryOp, DType, Kind, Layout, UnaryOp};

const SHAPE: [usize; 2] = [512, 512];

/// Strides and an offset.
type View = ([isize; 2], usize);

/// Aligned, shifted, padded, stepped and transposed.
const WRITABLE: [View; 5] = [([512, 1], 0), ([512, 1], 1), ([513, 1], 0), ([1024, 2], 0), ([1, 512], 0)];
/// A row, a column and one element.
const BROADCAST: [View; 3] = [([0, 1], 0), ([1, 0], 0), ([0, 0], 0)];

pub static KERNELS: LazyLock<Vec<KernelPlan>> = LazyLock::new(|| {
    let mut kernels = vec![progress_kernel()];
    for gpu in [planning_for_software(false), planning_for_software(true)] {
        kernels.extend(crate::api::boxes::tests::every_kernel(&gpu));
        kernels.push(crate::api::check::tests::probe_kernel(&gpu));
        DType::ALL.iter().for_each(|&dtype| kernels.extend(every_operation(&gpu, dtype)));
        kernels.extend(every_walk(&gpu).explanation.kernels);
    }
    let mut seen = HashSet::new();
    kernels.retain(|kernel| seen.insert(kernel.wgsl.clone()));
    kernels
});

/// A GPU gets longer kernels than a software adapter does, whichever of them these tests have.
fn planning_for_software(is_software: bool) -> Gpu {
    let mut gpu = Gpu::new().unwrap();
    Arc::get_mut(&mut gpu.runtime).unwrap().adapter.is_software = is_software;
    gpu
}

fn progress_kernel() -> KernelPlan {
    let wgsl = crate::runtime::PROGRESS_WGSL.into();
    KernelPlan { label: "progress".into(), traversal: Traversal::Flat, grid: [1; 3], dispatches: 1, wgsl }
}

fn placeholder(gpu: &Gpu, shape: &[usize], dtype: DType) -> Tensor {
    Launcher::new(&gpu.runtime, Mode::Explain).allocate(shape, dtype).unwrap()
}

fn view(gpu: &Gpu, dtype: DType, shape: [usize; 2], (strides, offset): View) -> Tensor {
    placeholder(gpu, &[1 << 21], dtype).as_strided(shape, strides, offset).unwrap()
}

fn every_operation(gpu: &Gpu, dtype: DType) -> Vec<KernelPlan> {
    let (a, b) = (placeholder(gpu, &SHAPE, dtype), placeholder(gpu, &SHAPE, dtype));
    let operations = (BinaryOp::ALL.iter().map(|&op| Expr::binary(op, &a, &b)))
        .chain(UnaryOp::ALL.iter().map(|&op| Expr::unary(op, &a)))
        .chain(DType::ALL.iter().map(|&to| a.cast(to)))
        .chain([a.select(&a, &b), &a * 0.5]);
    let mut plans: Vec<_> =
        operations.filter(|expr| expr.dtype().is_ok()).map(|expr| expr.explain().unwrap()).collect();

    // In place, where the output's binding is read too.
    for output in WRITABLE.map(|layout| view(gpu, dtype, SHAPE, layout)) {
        let others = WRITABLE.iter().chain(&BROADCAST).map(|&layout| view(gpu, dtype, SHAPE, layout));
        plans.extend(others.map(|other| (&output + other).explain_into(&output).unwrap()));
        plans.push(Expr::from(true).explain_into(&output).unwrap());
    }
    let indices = placeholder(gpu, &[512], if dtype.kind() == Kind::Integer { dtype } else { DType::I64 });
    plans.push(a.gather(Mode::Explain, 0, Layout::contiguous(&[512]), &indices, false.into()).unwrap().1.explanation);
    plans.into_iter().flat_map(|plan| plan.kernels).collect()
}

/// A walk depends on the size of its elements, but not on their type.
const ONE_OF_EACH_SIZE: [DType; 4] = [DType::U8, DType::F16, DType::F32, DType::F64];

/// Plans a copy of the first input, in a kernel that also reads the second.
fn plan_copy(launcher: &mut Launcher, [output, first, second]: [Tensor; 3]) {
    let inputs = smallvec![first.dtype(), second.dtype()];
    let program = Program { inputs, outputs: smallvec![Value::Input(0)], ..Program::default() };
    launcher.elementwise(program, &[], &[output], &mut [first, second]).unwrap();
}

fn every_walk(gpu: &Gpu) -> Launcher {
    let mut launcher = Launcher::new(&gpu.runtime, Mode::Explain);
    let [aligned, .., transposed] = WRITABLE;
    for (dtype, shape) in ONE_OF_EACH_SIZE.into_iter().flat_map(|dtype| [SHAPE, [512, 3]].map(|shape| (dtype, shape))) {
        for (output, &first) in WRITABLE.iter().flat_map(|&a| WRITABLE.iter().chain(&BROADCAST).map(move |b| (a, b))) {
            for second in [aligned, transposed] {
                plan_copy(&mut launcher, [output, first, second].map(|layout| view(gpu, dtype, shape, layout)));
            }
        }
    }
    launcher
}

/// For each operand of each kernel: the traversal, whether it is written, its access and its size.
fn accesses(launcher: &Launcher) -> HashSet<(Traversal, bool, Access, usize)> {
    let mut found = HashSet::new();
    for key in launcher.explained_keys() {
        let KernelKey::Elementwise(kernel) = key else { continue };
        for (index, (dtype, &access)) in kernel.program.operand_types().zip(&kernel.walk.access).enumerate() {
            found.insert((kernel.walk.traversal, index < kernel.program.outputs.len(), access, dtype.size()));
        }
    }
    found
}

#[test]
fn it_has_every_access_that_random_layouts_reach_in_each_traversal() {
    let (gpu, mut random) = (planning_for_software(false), fastrand::Rng::with_seed(1));
    let mut launcher = Launcher::new(&gpu.runtime, Mode::Explain);
    for _ in 0..4000 {
        let dtype = random.choice(ONE_OF_EACH_SIZE).unwrap();
        let shape = [(); 2].map(|()| random.choice([1, 2, 3, 8, 33, 64, 300, 512]).unwrap());
        let views = [false, true, true].map(|may_broadcast| {
            let (fastest, step) = (random.usize(..2), random.choice([1, 1, 1, 2]).unwrap());
            let mut strides = [(step * shape[fastest] + random.choice([0, 0, 1, 16]).unwrap()) as isize; 2];
            strides[fastest] = step as isize;
            let strides = strides.map(|stride| if may_broadcast && random.u8(..5) == 0 { 0 } else { stride });
            view(&gpu, dtype, shape, (strides, random.choice([0, 0, 1, 4]).unwrap()))
        });
        plan_copy(&mut launcher, views);
    }
    let (reached, listed) = (accesses(&launcher), accesses(&every_walk(&gpu)));
    assert!(reached.len() > 60, "the random layouts reach only {reached:?}");
    assert!(reached.is_subset(&listed), "no kernel has {:?}", reached.difference(&listed));
}

/// The text of each WGSL file under a folder.
fn texts(folder: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let (folders, files): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    let shaders = files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "wgsl"));
    let own = shaders.map(|path| std::fs::read_to_string(path).unwrap());
    own.chain(folders.iter().flat_map(|folder| texts(folder))).collect()
}

#[test]
fn it_has_every_hand_written_kernel_and_declaration() {
    for script in Script::ALL {
        assert!(
            KERNELS.iter().any(|kernel| kernel.label.split(' ').next() == Some(script.name())),
            "{script} is missing"
        );
    }
    let files = texts(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/wgsl")));
    assert_eq!(files.iter().filter(|text| text.contains("\nfn kernel(")).count(), Script::ALL.len());
    for whole_shader in files.iter().filter(|text| text.contains("@compute")) {
        assert!(KERNELS.iter().any(|kernel| kernel.wgsl == *whole_shader), "this is missing:\n{whole_shader}");
    }
    let used: HashSet<_> = KERNELS.iter().flat_map(|kernel| library::identifiers(&kernel.wgsl)).collect();
    let dead: Vec<_> = library::LIBRARY.keys().filter(|name| !used.contains(*name)).collect();
    assert!(dead.is_empty(), "no kernel uses {dead:?}");
}
