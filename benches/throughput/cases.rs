//! The element-wise cases: the rows with targets, and the sweep for cliffs.

use serde::Serialize;
use stridewise::DType::{self, BF16, F16, F32, F64, I32, I64, U8};
use stridewise::{BinaryOp, Expr, Tensor};

use crate::data::{Operand, Values, stored_as};
use crate::rows::RowFormula;
use crate::workloads::Workload;

/// `benches/pytorch/peers.py` knows each by the same name.
#[derive(Clone, Copy)]
pub enum Formula {
    Binary(BinaryOp),
    TimesScalar,
    Chain,
    Normalise,
    Gate,
    Workload(Workload),
    Rows(RowFormula),
}

impl Serialize for Formula {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Binary(op) => op.name(),
            Self::TimesScalar => "times_scalar",
            Self::Chain => "chain",
            Self::Normalise => "normalise",
            Self::Gate => "gate",
            Self::Workload(workload) => workload.name,
            Self::Rows(formula) => formula.name,
        })
    }
}

impl Formula {
    pub fn exprs(self, x: &[&Tensor]) -> Vec<Expr> {
        vec![match self {
            Self::Workload(workload) => return (workload.exprs)(x),
            Self::Rows(formula) => return (formula.exprs)(x),
            Self::Binary(op) => Expr::binary(op, x[0], x[1]),
            Self::TimesScalar => x[0] * 1.5,
            Self::Chain => ((x[0] * x[2] + x[1]) * 0.5).maximum(x[1]) - x[0],
            Self::Normalise => (x[0] / 255 - x[1]) / x[2],
            Self::Gate => x[0] * x[1].silu(),
        }]
    }

    /// The CPU's answer for the result with this number and type, and the error allowed.
    pub fn reference(self, x: &[f64], number: usize, dtype: DType) -> (f64, f64) {
        use BinaryOp::*;
        const FOUR_ULP: f64 = 4.0 * f32::EPSILON as f64;
        let single = |index: usize| x[index] as f32;
        let within = |want: f64, relative: f64| (want, relative * want.abs());
        let exact = match self {
            Self::Workload(workload) => return workload.reference(x, number, dtype),
            Self::Binary(Pow) => return within(x[0].powf(x[1]), FOUR_ULP),
            Self::Binary(Atan2) => return within(x[0].atan2(x[1]), FOUR_ULP),
            Self::Binary(LogAddExp) => {
                let sum = (x[0].exp() + x[1].exp()).ln();
                return within(sum, 2.0 * FOUR_ULP * (x[0].max(x[1]) / sum).abs().max(1.0));
            }
            Self::Gate => return within(x[0] * x[1] / (1.0 + (-x[1]).exp()), 1.5 * FOUR_ULP),
            Self::Binary(Add) => x[0] + x[1],
            Self::Binary(Mul) => x[0] * x[1],
            Self::Binary(Div) => x[0] / x[1],
            Self::Binary(Lt) => (x[0] < x[1]).into(),
            Self::Binary(BitwiseAnd) => (x[0] as i64 & x[1] as i64) as f64,
            Self::Binary(Shl) => ((x[0] as i64) << x[1] as i64) as f64,
            Self::Binary(FloorDiv) => (x[0] / x[1]).floor(),
            Self::Binary(Remainder) => x[0] - x[1] * (x[0] / x[1]).floor(),
            Self::Binary(op) => unreachable!("no case uses {op}"),
            Self::Rows(_) => unreachable!("it is checked by rows"),
            Self::TimesScalar => x[0] * 1.5,
            Self::Chain => (((single(0) * single(2) + single(1)) * 0.5).max(single(1)) - single(0)).into(),
            Self::Normalise => ((single(0) / 255.0 - single(1)) / single(2)).into(),
        };
        (stored_as(dtype, exact), 0.0)
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    New,
    InPlace,
    Into(Operand),
}

#[derive(Clone, Serialize)]
pub struct Case {
    #[serde(skip)]
    pub name: String,
    /// Percent of the limit.
    #[serde(skip)]
    pub target: Option<u32>,
    pub formula: Formula,
    pub operands: Vec<Operand>,
    pub output: Output,
}

pub fn case(name: impl Into<String>, target: Option<u32>, formula: Formula, operands: Vec<Operand>) -> Case {
    Case { name: name.into(), target, formula, operands, output: Output::New }
}

/// As many bytes as a square of `f32`.
fn matrix(dtype: DType, side: usize) -> Operand {
    Operand::dense(dtype, &[side * 4 / dtype.size(), side])
}

pub fn with_targets(side: usize) -> Vec<Case> {
    use {BinaryOp::*, Formula::*};
    let dense = Operand::dense;
    let large = |dtype| matrix(dtype, side);
    let alike = |op: BinaryOp, dtype: DType, target| {
        let (left, right) = match op {
            Shl => (large(dtype), large(dtype).values(Values::Small)),
            Pow => (large(dtype).values(Values::Positive), large(dtype)),
            _ => (large(dtype), large(dtype)),
        };
        case(format!("{op} {dtype}"), Some(target), Binary(op), vec![left, right])
    };
    let pair = |name: &str, target, op, left, right| case(name, Some(target), Binary(op), vec![left, right]);
    let (count, triples) = (side * side, [side * side / 3, 3]);
    let shifted = || dense(F32, &[count]).sliced(1, count - 1, 1);
    let per_channel = || dense(F32, &[3]).values(Values::Positive);

    let mut cases = vec![alike(Add, F32, 95), alike(Mul, F32, 95), alike(Div, F32, 95)];
    cases.extend([U8, F16, BF16, I64].map(|dtype| alike(Add, dtype, 95)));
    cases.extend(
        [(BitwiseAnd, U8), (BitwiseAnd, I32), (Shl, U8), (Shl, I32), (Lt, F32)].map(|(op, dtype)| alike(op, dtype, 95)),
    );
    cases.extend([
        case("times a scalar", Some(95), TimesScalar, vec![large(F32)]),
        pair("times a row", 95, Mul, large(F32), dense(F32, &[side])),
        pair("times a column", 95, Mul, large(F32), dense(F32, &[side, 1])),
        pair("[N,C,H,W] times [C,1,1]", 95, Mul, dense(F32, &[count >> 20, 64, 128, 128]), dense(F32, &[64, 1, 1])),
        pair("[N,3] times [3]", 90, Mul, dense(F32, &triples), dense(F32, &[3])),
        pair("times a row f16", 90, Mul, large(F16), dense(F16, &[side])),
        pair("and a row u8", 90, BitwiseAnd, large(U8), dense(U8, &[side])),
        pair("times a row, odd width", 90, Mul, dense(F32, &[side, side - 1]), dense(F32, &[side - 1])),
        pair("a[1:] + b[1:]", 90, Add, shifted(), shifted()),
        pair("f32 times f16", 90, Mul, large(F32), dense(F16, &[side, side])),
        pair("a + b.T", 90, Add, large(F32), large(F32).permuted(&[1, 0])),
        case("five fused operations", Some(90), Chain, vec![large(F32), large(F32), dense(F32, &[side])]),
        case("normalise u8 image", Some(50), Normalise, vec![dense(U8, &triples), per_channel(), per_channel()]),
    ]);
    cases.extend(
        [(Remainder, F32), (FloorDiv, F32), (Remainder, I32), (FloorDiv, I32)].map(|(op, dtype)| alike(op, dtype, 75)),
    );
    cases.extend([(Pow, 70), (Atan2, 60), (LogAddExp, 60)].map(|(op, target)| alike(op, F32, target)));
    cases.extend([Add, Mul].map(|op| alike(op, F64, 90)));
    cases.push(Case { target: None, ..alike(Div, F64, 0) });
    cases.push(pair("add u8, 5 GiB", 90, Add, dense(U8, &[20 * count]), dense(U8, &[20 * count])));
    cases
}

pub fn sweep(side: usize) -> Vec<Case> {
    use {BinaryOp::*, Formula::Binary};
    let dense = Operand::dense;
    let count = side * side;
    let pair = |name: String, op, left, right| case(name, None, Binary(op), vec![left, right]);
    let mut cases = Vec::new();

    for bits in (10..=(4 * count).ilog2()).step_by(2) {
        cases.push(pair(format!("add f32, 2^{bits}"), Add, dense(F32, &[1 << bits]), dense(F32, &[1 << bits])));
    }
    for (dtype, width) in
        [F32, U8].into_iter().flat_map(|dtype| [2, 3, 5, 7, 17, 33, 127, 1000].map(|width| (dtype, width)))
    {
        let rows = count / width;
        let matrix = || dense(dtype, &[rows, width]);
        cases.push(pair(format!("{dtype} [N,{width}] times [{width}]"), Mul, matrix(), dense(dtype, &[width])));
        cases.push(pair(format!("{dtype} [N,{width}] times [N,1]"), Mul, matrix(), dense(dtype, &[rows, 1])));
    }
    let orders = (0..256).map(|code| [6, 4, 2, 0].map(|shift| code >> shift & 3));
    for order in orders.filter(|order| (0..4).all(|axis| order.contains(&axis))) {
        let permuted = dense(F32, &[side.isqrt() / 2, side.isqrt(), side.isqrt(), side.isqrt()]).permuted(&order);
        cases.push(pair(format!("a + b.permute{order:?}"), Add, dense(F32, &permuted.shape), permuted));
    }
    let plane = [side / 2, side / 2];
    cases.push(pair(
        "CHW + HWC".into(),
        Add,
        dense(F32, &[3, plane[0], plane[1]]),
        dense(F32, &[plane[0], plane[1], 3]).permuted(&[2, 0, 1]),
    ));
    cases.push(pair(
        "HWC + CHW".into(),
        Add,
        dense(F32, &[plane[0], plane[1], 3]),
        dense(F32, &[3, plane[0], plane[1]]).permuted(&[1, 2, 0]),
    ));
    for dtype in [F32, F16, U8] {
        let flat = || dense(dtype, &[count]);
        let every_other = || dense(dtype, &[2 * count]).sliced(0, count, 2);
        let into = |name: &str, output: Operand| {
            let like = || dense(dtype, &output.shape);
            Case { output: Output::Into(output.clone()), ..pair(format!("{dtype} into {name}"), Add, like(), like()) }
        };
        let odd = || dense(dtype, &[side - 1, side - 1]);
        cases.extend([
            pair(format!("{dtype} step 2"), Add, every_other(), every_other()),
            pair(format!("{dtype} reversed"), Add, flat(), flat().sliced(count - 1, count, -1)),
            pair(format!("{dtype} transposed, odd"), Add, odd(), odd().permuted(&[1, 0])),
            case(format!("{dtype} times a scalar"), None, Formula::TimesScalar, vec![flat()]),
            into("step 2", every_other()),
            into("step 3", dense(dtype, &[3 * count]).sliced(1, count, 3)),
            into("padded rows", dense(dtype, &[side, side + 1]).sliced(1, side, 1)),
            Case { output: Output::InPlace, ..pair(format!("{dtype} in place"), Add, flat(), flat()) },
        ]);
    }
    for (name, values) in [("half zeros", Values::HalfZeros), ("1% NaN", Values::OnePercentNan)] {
        for (op, dtype) in [(Add, F32), (Mul, F32), (Div, F32), (Add, F16), (Mul, F16), (Mul, BF16), (Mul, F64)] {
            let operand = || matrix(dtype, side).values(values);
            cases.push(pair(format!("{op} {dtype}, {name}"), op, operand(), operand()));
        }
    }
    cases.push(case("a * silu(b)", None, Formula::Gate, vec![matrix(F32, side), matrix(F32, side)]));
    cases
}
