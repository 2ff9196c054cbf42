//! Every kernel, checked for the backends that these tests cannot run on.

mod safety;
mod translation;

use std::collections::HashSet;
use std::sync::LazyLock;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::{Script, library};
use crate::launch::{Launcher, Mode};
use crate::layout::Layout;
use crate::{BinaryOp, DType, Expr, Gpu, KernelPlan, Traversal, UnaryOp};

static KERNELS: LazyLock<Vec<KernelPlan>> = LazyLock::new(|| {
    let gpu = Gpu::new().unwrap();
    let mut kernels = crate::boxes::tests::every_kernel(&gpu);
    DType::ALL.iter().for_each(|&dtype| kernels.extend(every_kernel_for(&gpu, dtype)));
    let mut seen = HashSet::new();
    kernels.retain(|kernel| seen.insert(kernel.wgsl.clone()));
    kernels
});

fn every_kernel_for(gpu: &Gpu, dtype: DType) -> Vec<KernelPlan> {
    let tensor = |shape: &[usize], dtype| Launcher::new(&gpu.runtime, Mode::Explain).allocate(shape, dtype).unwrap();
    let (a, b) = (tensor(&[512, 512], dtype), tensor(&[512, 512], dtype));
    let operations = (BinaryOp::ALL.iter().map(|&op| Expr::binary(op, &a, &b)))
        .chain(UnaryOp::ALL.iter().map(|&op| Expr::unary(op, &a)))
        .chain(DType::ALL.iter().map(|&to| a.cast(to)))
        .chain([a.select(&a, &b), &a * 0.5]);
    let mut plans: Vec<_> =
        operations.filter(|expr| expr.dtype().is_ok()).map(|expr| expr.explain().unwrap()).collect();

    // Aligned, shifted, padded, stepped, transposed, a row and a column.
    let layouts =
        [([512, 1], 0), ([512, 1], 1), ([513, 1], 0), ([1024, 2], 0), ([1, 512], 0), ([0, 1], 0), ([1, 0], 0)];
    let view = |(strides, offset)| tensor(&[1 << 19], dtype).as_strided([512, 512], strides, offset).unwrap();
    for output in layouts[..5].iter().copied().map(view) {
        plans.extend(layouts.map(|layout| (&output + view(layout)).explain_into(&output).unwrap()));
        plans.push(Expr::from(true).explain_into(&output).unwrap());
    }
    let indices = tensor(&[512], if dtype.kind() == crate::Kind::Integer { dtype } else { DType::I64 });
    plans.push(a.gather(Mode::Explain, 0, Layout::contiguous(&[512]), &indices, false.into()).unwrap().1.explanation);
    plans.into_iter().flat_map(|plan| plan.kernels).collect()
}

/// Validates with no optional capability.
fn parse(wgsl: &str) -> (naga::Module, ModuleInfo) {
    let module = naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl))))
}

#[test]
fn the_catalogue_reaches_every_script_traversal_and_declaration() {
    assert!(Script::ALL.iter().all(|script| KERNELS.iter().any(|kernel| kernel.label.starts_with(script.name()))));
    for traversal in [Traversal::Flat, Traversal::Grid, Traversal::Tiles] {
        assert!(KERNELS.iter().any(|kernel| kernel.traversal == traversal && kernel.label.starts_with("add")));
    }
    let used: HashSet<_> = KERNELS.iter().flat_map(|kernel| library::identifiers(&kernel.wgsl)).collect();
    let dead: Vec<_> = library::LIBRARY.keys().filter(|name| !used.contains(*name)).collect();
    assert!(dead.is_empty(), "no kernel uses {dead:?}");
}
