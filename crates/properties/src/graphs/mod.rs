//! Random graphs of every kind of operation, checked bit for bit against a model on the CPU.
//!
//! To add an operation, give it a variant in `operation.rs`, a step that uses it in `case.rs`, and an arm in
//! `Builder::add_step`.
//!
//! The inputs have any layout, the outputs may overlap them, and some graphs are recorded. The CPU cannot know the last
//! bits of an inexact operation, such as `exp` or a float mean. So the model runs that one operation alone on the GPU,
//! checks the result against the CPU's bounds, and goes on with those bits. Products, quotients and powers of `c64` are
//! not checked against bounds here; they have tests of their own.

mod case;
mod model;
mod operation;

use std::cell::RefCell;
use std::collections::BTreeSet;

use ndarray::ArrayD;
use oracles::answer::Value;
use oracles::arrays::Array;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use stridewise::{AdapterKind, Expr, Gpu, GpuBuilder, Limits, Result, Tensor};

use crate::{Device, check_seeded};
use case::Case;
pub use case::Size;
use model::{Graph, Region};
use operation::Operation;

/// A kind of device, and a size of graph that tries it hard.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub limits: Option<Limits>,
    pub tuned_for: AdapterKind,
    pub size: Size,
    /// Whether small tensors get the kernels of large ones.
    pub specialises_small: bool,
}

impl Setting {
    const fn new(limits: Option<Limits>, tuned_for: AdapterKind, size: Size) -> Self {
        Self { limits, tuned_for, size, specialises_small: true }
    }

    const SMALL_BINDINGS: Limits = Limits::webgpu().with_binding_bytes(1 << 14).with_workgroups_per_axis(2);

    pub const GPU: Self = Self::new(None, AdapterKind::Discrete, Size::UpTo(50_000));
    pub const SOFTWARE: Self =
        Self::new(Some(Limits::webgpu().with_bindings(4)), AdapterKind::Software, Size::UpTo(50_000));
    pub const TINY: Self = Self::new(Some(Limits::tiny()), AdapterKind::Integrated, Size::UpTo(1000));
    pub const ROWS: Self = Self::new(Some(Limits::metal()), AdapterKind::Integrated, Size::Rows);
    pub const ROWS_IN_PAGES: Self = Self::new(Some(Self::SMALL_BINDINGS), AdapterKind::Software, Size::Rows);
    pub const LARGE: Self = Self::new(Some(Limits::webgpu()), AdapterKind::Discrete, Size::Large);
    pub const GENERIC: Self = Self { specialises_small: false, ..Self::GPU };
    pub const GENERIC_ROWS: Self = Self { specialises_small: false, ..Self::ROWS_IN_PAGES };
    pub const SCANS: Self = Self { size: Size::Scans(50_000), ..Self::GPU };
    pub const SCANS_IN_PAGES: Self = Self { size: Size::Scans(20_000), ..Self::GENERIC_ROWS };
    pub const TINY_SCANS: Self = Self { size: Size::Scans(1000), ..Self::TINY };
    pub const ALL: [Self; 11] = [
        Self::GPU,
        Self::SOFTWARE,
        Self::TINY,
        Self::ROWS,
        Self::ROWS_IN_PAGES,
        Self::LARGE,
        Self::GENERIC,
        Self::GENERIC_ROWS,
        Self::SCANS,
        Self::SCANS_IN_PAGES,
        Self::TINY_SCANS,
    ];

    pub fn builder(self) -> GpuBuilder {
        let builder = Gpu::builder().tune_for(self.tuned_for).specialise_small(self.specialises_small);
        self.limits.into_iter().fold(builder, GpuBuilder::limits)
    }
}

/// What some graphs have exercised, so that a test can tell that its cases reach what they are meant to.
#[derive(Debug, Default)]
pub struct Coverage {
    /// The lines of the schedules of the graphs of one result, which alone can be explained.
    pub kernels: BTreeSet<String>,
    /// The scans, scatters and the like that results depended on.
    pub features: BTreeSet<String>,
    pub nodes: usize,
    /// The results, and those of them that were mostly NaN, and so could hide a fault.
    pub results: usize,
    pub mostly_nan: usize,
    pub type_errors: usize,
    pub recordings: usize,
    /// The results that were written to the storage of an input.
    pub outputs_among_inputs: usize,
    pub scatters_in_place: usize,
}

/// Checks this many graphs. A failure panics with the smallest failing case that can be found.
#[track_caller]
pub fn check_graphs(device: &Device, size: Size, cases: u32, seed: u64) -> Coverage {
    let coverage = RefCell::default();
    check_seeded(cases, seed, case::cases(size), |case| {
        device.run(|gpu| check_graph(gpu, &case, &mut coverage.borrow_mut()))
    });
    coverage.into_inner()
}

fn check_graph(gpu: &Gpu, case: &Case, coverage: &mut Coverage) -> TestCaseResult {
    let graph = Graph::new(gpu, case)?;
    let storages = graph.storages.iter().map(|elements| upload(gpu, elements, &[elements.len()]));
    let mut storages = storages.collect::<Result<Vec<_>>>()?;
    let results = if case.recording_depth > 0 {
        run_recorded(gpu, &graph, &storages, case.recording_depth > 1, coverage)?
    } else if case.makes_results && case.data_seed.is_multiple_of(2) {
        // With no other handle to the inputs, a result may take one over.
        evaluate(gpu, &graph, std::mem::take(&mut storages), coverage)?
    } else {
        evaluate(gpu, &graph, storages.clone(), coverage)?
    };

    let mut expected = graph.storages.clone();
    for ((node, region), result) in graph.results.iter().zip(results) {
        let want = &graph.values[*node];
        prop_assert_eq!(result.shape(), want.shape());
        compare(&result, want, &format!("node {node}"), &graph)?;
        coverage.results += 1;
        coverage.mostly_nan += usize::from(2 * want.iter().filter(|value| value.is_nan()).count() > want.len());
        if let Some(Region { storage, shape, placement }) = region {
            placement.places(shape).into_iter().zip(want).for_each(|(place, &value)| expected[*storage][place] = value);
            coverage.outputs_among_inputs += usize::from(graph.inputs.iter().any(|input| input.storage == *storage));
        }
    }
    for (index, (storage, want)) in storages.iter().zip(&expected).enumerate() {
        compare(storage, want, &format!("storage {index}"), &graph)?;
    }
    coverage.features.extend(graph.live_operations().filter_map(Operation::feature));
    coverage.scatters_in_place += usize::from(graph.scatters_in_place);
    coverage.nodes += graph.values.len();
    coverage.type_errors += graph.type_errors;
    Ok(())
}

/// Runs a recording twice, the first time on zeros and with other numbers in the variables, so that nothing can be left
/// over from that run or from recording.
fn run_recorded(
    gpu: &Gpu,
    graph: &Graph,
    storages: &[Tensor],
    is_nested: bool,
    coverage: &mut Coverage,
) -> Result<Vec<Tensor>> {
    storages.iter().try_for_each(|storage| storage.assign(false))?;
    graph.variables.shift(3)?;
    let mut record = || gpu.record(|| evaluate(gpu, graph, storages.to_vec(), coverage));
    let recording = if is_nested {
        // The inner recording and its results are gone by the time the outer one is finished.
        gpu.record(|| {
            let inner = record()?;
            inner.run()?;
            inner.output().iter().map(Tensor::to_contiguous).collect()
        })?
    } else {
        record()?
    };
    recording.run()?;
    storages.iter().zip(&graph.storages).try_for_each(|(storage, elements)| storage.write_bytes(&bytes(elements)))?;
    graph.variables.shift(0)?;
    recording.run()?;
    coverage.recordings += 1;
    Ok(recording.output().clone())
}

/// Evaluates all the results in one call.
fn evaluate(gpu: &Gpu, graph: &Graph, storages: Vec<Tensor>, coverage: &mut Coverage) -> Result<Vec<Tensor>> {
    let view = |Region { storage, shape, placement }: &Region| {
        storages[*storage].as_strided(shape, &placement.strides, placement.offset)
    };
    let mut nodes = graph.inputs.iter().map(|input| view(input).map(Expr::from)).collect::<Result<Vec<_>>>()?;
    for (operation, operands) in &graph.operations {
        let exprs = Vec::from_iter(operands.iter().map(|&node| nodes[node].clone()));
        if let Operation::Scatter(scatter) = operation
            && graph.scatters_in_place
            && nodes.len() + 1 == graph.values.len()
        {
            let target = view(&graph.inputs[operands[0]])?;
            return scatter.in_place(&target, exprs[1].clone(), exprs[2].clone()).map(|()| vec![target]);
        }
        nodes.push(operation.on_gpu(gpu, &graph.variables, &exprs)?);
    }
    let exprs = Vec::from_iter(graph.results.iter().map(|&(node, _)| nodes[node].clone()));
    let outputs =
        graph.results.iter().filter_map(|(_, region)| region.as_ref().map(view)).collect::<Result<Vec<_>>>()?;
    drop((nodes, storages));
    if let [expr] = &exprs[..] {
        let plan = outputs.first().map_or_else(|| expr.explain(), |output| expr.explain_into(output))?;
        coverage.kernels.extend(plan.to_string().lines().map(String::from));
    }
    if outputs.is_empty() {
        return Expr::eval_all(exprs);
    }
    Expr::eval_all_into(exprs.into_iter().zip(&outputs)).map(|()| outputs)
}

fn compare<'a>(got: &Tensor, want: impl IntoIterator<Item = &'a Value>, what: &str, graph: &Graph) -> TestCaseResult {
    let got = download(got)?;
    let Some((index, (got, want))) = got.iter().zip(want).enumerate().find(|(_, (got, want))| got != want) else {
        return Ok(());
    };
    let Graph { inputs, operations, results, .. } = graph;
    Err(TestCaseError::fail(format!(
        "element {index} of {what} is {got:?}, not {want:?}\n\
         inputs: {inputs:?}\nthen: {operations:?}\nresults: {results:?}"
    )))
}

fn bytes<'a>(elements: impl IntoIterator<Item = &'a Value>) -> Vec<u8> {
    elements.into_iter().flat_map(|value| value.bits.to_le_bytes().into_iter().take(value.dtype.size())).collect()
}

pub fn upload<'a>(gpu: &Gpu, elements: impl IntoIterator<Item = &'a Value>, shape: &[usize]) -> Result<Tensor> {
    let mut elements = elements.into_iter().peekable();
    let dtype = elements.peek().unwrap().dtype;
    gpu.tensor_from_bytes(&bytes(elements), shape, dtype)
}

pub fn download(tensor: &Tensor) -> Result<Array> {
    let (dtype, bytes) = (tensor.dtype(), tensor.to_bytes()?);
    let elements = bytes.chunks(dtype.size()).map(|bytes| Value::from_bytes(dtype, bytes));
    Ok(ArrayD::from_shape_vec(tensor.shape(), elements.collect()).unwrap())
}
