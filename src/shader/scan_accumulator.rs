//! What a scan does with its terms: which file of `wgsl/scans/accumulators` it takes, and how values get in and out.

use super::accumulator::Accumulator;
use super::constants::{DOUBLE_LIMBS, SINGLE_LIMBS};
use super::numbers::{Chain, Function, cast, convert, wrap};
use crate::types::{DType, Kind, ReduceOp, ScanOp, Scanning};

#[derive(Clone, Copy)]
pub(crate) struct ScanAccumulator {
    op: ScanOp,
    terms: DType,
    result: DType,
}

/// A file of `wgsl/scans/accumulators`, with what it leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScanMethod {
    FloatSum {
        is_double: bool,
    },
    FloatProduct {
        is_double: bool,
    },
    IntegerSum,
    IntegerProduct,
    /// The highest key, as in `highest.wgsl`.
    Highest,
    Latest,
}

impl ScanMethod {
    pub(super) fn sources(self) -> Vec<&'static str> {
        const SUM: &str = include_str!("../../wgsl/scans/accumulators/float_sum.wgsl");
        const PRODUCT: &str = include_str!("../../wgsl/scans/accumulators/float_product.wgsl");
        let fold = |function, start| vec![include_str!("../../wgsl/scans/accumulators/fold.wgsl"), function, start];
        let width = |is_double| if is_double { "const IS_DOUBLE = true;\n" } else { "const IS_DOUBLE = false;\n" };
        let (zero, one) = ("const FOLD_START = vec2u(0u, 0u);\n", "const FOLD_START = vec2u(1u, 0u);\n");
        let mut sources = match self {
            Self::FloatSum { is_double: false } => {
                vec![SUM, width(false), "const LIMB_VEC4S = 3u;\nconst STORED_BYTES = 48u;\n"]
            }
            Self::FloatSum { .. } => vec![SUM, width(true), "const LIMB_VEC4S = 17u;\nconst STORED_BYTES = 496u;\n"],
            Self::FloatProduct { is_double } => vec![PRODUCT, width(is_double)],
            Self::IntegerSum => fold("fn fold(a: vec2u, b: vec2u) -> vec2u { return u64_add(a, b); }\n", zero),
            Self::IntegerProduct => fold("fn fold(a: vec2u, b: vec2u) -> vec2u { return u64_mul(a, b); }\n", one),
            Self::Highest => fold("fn fold(a: vec2u, b: vec2u) -> vec2u { return u64_maximum(a, b); }\n", zero),
            Self::Latest => fold("fn fold(a: vec2u, b: vec2u) -> vec2u { return b; }\n", zero),
        };
        sources.push(include_str!("../../wgsl/scans/common.wgsl"));
        sources
    }

    /// The size of the struct `Partial`. It is a power of two, so that none lies across pages. A test checks it against
    /// the WGSL.
    pub fn partial_bytes(self) -> usize {
        match self {
            Self::FloatSum { is_double: true } => 512,
            Self::FloatSum { .. } => 64,
            Self::FloatProduct { .. } => 32,
            _ => 16,
        }
    }

    /// Roughly the instructions for each term, in both passes.
    pub fn cost(self) -> u32 {
        if matches!(self, Self::FloatSum { .. } | Self::FloatProduct { .. }) { 160 } else { 20 }
    }

    /// The most iterations of taking a term.
    pub fn most_loops(self) -> u32 {
        let Self::FloatSum { is_double } = self else { return 0 };
        // One loop goes through part of the tail, and one through all the limbs.
        12 + if is_double { DOUBLE_LIMBS } else { SINGLE_LIMBS }
    }
}

impl ScanAccumulator {
    pub fn new(scanning: Scanning, terms: DType) -> Self {
        Self { op: scanning.op, terms, result: scanning.result_for(terms) }
    }

    pub fn method(self) -> ScanMethod {
        let (is_float, is_double) = (self.terms.kind() == Kind::Float, self.terms == DType::F64);
        match self.op {
            ScanOp::Sum if is_float => ScanMethod::FloatSum { is_double },
            ScanOp::Product if is_float => ScanMethod::FloatProduct { is_double },
            ScanOp::Sum => ScanMethod::IntegerSum,
            ScanOp::Product => ScanMethod::IntegerProduct,
            ScanOp::Max | ScanOp::Min => ScanMethod::Highest,
            ScanOp::Latest => ScanMethod::Latest,
        }
    }

    /// The reduction whose keys, or whose floats, the scan has too.
    fn reduction(self) -> Accumulator {
        Accumulator { op: if self.op == ScanOp::Min { ReduceOp::Min } else { ReduceOp::Max }, dtype: self.result }
    }

    /// A type with as many words as a term's value has.
    pub(super) fn value_type(self) -> DType {
        if self.result.size() == 8 { DType::U64 } else { DType::U32 }
    }

    /// The WGSL of the `Traits` of the result.
    pub(super) fn traits(self) -> String {
        self.reduction().traits()
    }

    /// The functions that turn a term into its value.
    pub(super) fn entering(self) -> Chain {
        match self.method() {
            ScanMethod::Highest => self.reduction().keying(),
            ScanMethod::FloatSum { is_double: false } | ScanMethod::FloatProduct { is_double: false } => {
                [convert(self.terms, DType::F32), vec![Function::AnyNan]].concat()
            }
            _ => convert(self.terms, self.result),
        }
    }

    /// The functions that turn what `running_result` gives into the result.
    pub(super) fn leaving(self) -> Chain {
        let last = match self.method() {
            ScanMethod::Highest => return self.reduction().leaving(),
            _ if self.result.size() == 8 => return Chain::new(),
            ScanMethod::FloatSum { .. } | ScanMethod::FloatProduct { .. } => cast(DType::F32, self.result),
            _ => wrap(self.result),
        };
        [vec![Function::Convert(DType::U64, DType::U32)], last].concat()
    }
}
