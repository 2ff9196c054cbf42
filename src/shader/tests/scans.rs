//! The kernels of scans and scatters.

use super::catalogue::{Listing, TARGET};
use super::declarations::members;
use super::parse;
use crate::exec::explain;
use crate::graph::{Buffer, Graph, Kind, Node, Purpose};
use crate::plan::Target;
use crate::schedule::schedule;
use crate::shader::{HandWritten, KernelKey, KernelSource, ScanMethod};
use crate::types::{DType, Op, ScanOp, ScanResults, Scanning};

pub const SCAN_METHODS: [ScanMethod; 8] = {
    use ScanMethod::*;
    [
        FloatSum { is_double: false },
        FloatSum { is_double: true },
        FloatProduct { is_double: false },
        FloatProduct { is_double: true },
        IntegerSum,
        IntegerProduct,
        Highest,
        Latest,
    ]
};

fn kernels(scanning: Scanning, dtype: DType, target: &Target) -> impl Iterator<Item = Listing> + use<> {
    let (mut graph, mut shape) = (Graph::new("test"), [2048; 2]);
    let inputs = [dtype, DType::U32, dtype].map(|dtype| {
        let view = Buffer::add(&mut graph.buffers, Purpose::Given, &shape, dtype);
        graph.add(Node::new(Kind::Input(view), &[], dtype, &shape))
    });
    if scanning.results == ScanResults::Last {
        shape[usize::from(scanning.axis)] = 1;
    }
    let (operands, result_type) = (&inputs[..if scanning.scatters() { 3 } else { 1 }], scanning.result_for(dtype));
    let scan = graph.add(Node::new(Kind::Instruction(Op::Scan(scanning), dtype), operands, result_type, &shape));
    let result = graph.add_result(&shape, result_type);
    graph.add_output(scan, result);
    let explanation = explain("test", schedule(&graph, target).unwrap(), target).unwrap();
    explanation.kernels.into_iter().map(|kernel| Listing { label: kernel.label, wgsl: kernel.wgsl })
}

pub fn every_scan() -> Vec<Listing> {
    use {ScanOp::*, ScanResults::*};
    let forms = [(Sum, Prefixes), (Product, Prefixes), (Min, Prefixes), (Sum, Runs), (Max, Runs), (Latest, Runs)];
    let mut all = Vec::new();
    for &dtype in DType::ALL.iter().filter(|&&dtype| dtype != DType::C64) {
        all.extend(forms.iter().flat_map(|&(op, results)| kernels(Scanning { op, axis: 1, results }, dtype, &TARGET)));
    }
    let generic = Target { generic_len: u64::MAX, ..TARGET };
    for (op, results, dtype) in
        [(Sum, Prefixes, DType::F16), (Product, Last, DType::F32), (Sum, Bins, DType::I32), (Sum, Bins, DType::U64)]
    {
        for (axis, target) in [(0, &TARGET), (1, &TARGET), (1, &generic)] {
            all.extend(kernels(Scanning { op, axis, results }, dtype, target));
        }
    }
    all
}

#[test]
fn partial_results_have_the_sizes_that_the_host_allocates() {
    for method in SCAN_METHODS {
        let (source, variant) = (KernelSource::ScanPartials, Some(method.into()));
        let key = KernelKey::HandWritten(HandWritten { source, stored: Default::default(), variant });
        assert_eq!(members(&parse(&key.wgsl().unwrap()).0, "Partial").1 as usize, method.partial_bytes(), "{method:?}");
    }
}
