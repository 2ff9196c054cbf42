//! What a reduction does with its terms, apart from how memory is walked: which file of `wgsl/reductions/accumulators`
//! it takes, and how values get in and out of that.

use half::{bf16, f16};

use super::WORKGROUP_BYTES;
use super::numbers::{Chain, Function, cast, convert, register};
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Kind, Op, ReduceOp, UnaryOp};

/// The most terms that a thread may take for one result: so many digits of a float sum fit an `i32`.
pub const MOST_THREAD_TERMS: u32 = 1 << 10;
/// The most terms of one result. Their digits fit the 64 bits of a bin with room to spare.
pub const MOST_TERMS: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Accumulator {
    pub op: ReduceOp,
    /// The type of the terms, which are real.
    pub dtype: DType,
}

/// One file of `wgsl/reductions/accumulators`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Method {
    /// The file's functions start with `name`, and its structs with `type_name`.
    pub name: &'static str,
    pub type_name: &'static str,
    /// The size and the alignment of the WGSL accumulator. A test checks them against the WGSL.
    bytes: usize,
    alignment: usize,
    /// Roughly the instructions for each term.
    cost: u32,
}

impl Accumulator {
    pub(super) fn method(self) -> Method {
        let (name, type_name, bytes, alignment, cost) = match self.dtype {
            _ if self.op.gives_a_place() => ("first_highest", "FirstHighest", 16, 8, 20),
            _ if !self.op.adds() => ("highest", "Highest", 8, 8, 10),
            DType::F64 => ("f64_sum", "F64Sum", 48, 8, 100),
            DType::F32 | DType::F16 | DType::BF16 => ("f32_sum", "F32Sum", 32, 8, 70),
            _ if self.op == ReduceOp::Mean => ("integer_mean", "IntegerMean", 16, 16, 20),
            _ => ("integer_sum", "IntegerSum", 8, 8, 10),
        };
        Method { name, type_name, bytes, alignment, cost }
    }

    /// The methods that one kernel needs for these accumulators. Its WGSL `Accumulator` has a field for each.
    pub(super) fn methods(accumulators: &[Self]) -> Vec<Method> {
        let mut methods: Vec<_> = accumulators.iter().map(|accumulator| accumulator.method()).collect();
        methods.sort_by_key(|method| method.name);
        methods.dedup();
        methods
    }

    /// The size of the WGSL `Accumulator` of a kernel with these accumulators.
    fn struct_bytes(accumulators: &[Self]) -> usize {
        let methods = Self::methods(accumulators);
        let end = methods.iter().fold(0usize, |end, method| end.next_multiple_of(method.alignment) + method.bytes);
        end.next_multiple_of(methods.iter().map(|method| method.alignment).max().unwrap_or(1))
    }

    /// Whether a workgroup has the memory for one kernel to hold all these accumulators.
    pub fn fit_together(accumulators: &[Self]) -> bool {
        Self::struct_bytes(accumulators) as u64 * u64::from(WORKGROUP_SIZE) <= WORKGROUP_BYTES
    }

    /// The size of a partial result, which holds each accumulator of some of a result's terms.
    pub fn partial_bytes(accumulators: &[Self]) -> usize {
        accumulators.len() * Self::struct_bytes(accumulators)
    }

    pub fn cost(self) -> u32 {
        self.method().cost
    }

    pub fn result_type(self) -> DType {
        self.op.result_for(self.dtype)
    }

    /// The bits of the result for no terms. A reduction that picks a term has none, and is refused before this.
    pub fn result_of_nothing(self) -> u64 {
        match (self.op, self.result_type()) {
            (ReduceOp::All, _) => 1,
            (ReduceOp::Mean, DType::F16) => f16::NAN.to_bits().into(),
            (ReduceOp::Mean, DType::BF16) => bf16::NAN.to_bits().into(),
            (ReduceOp::Mean, DType::F32) => f32::NAN.to_bits().into(),
            (ReduceOp::Mean, _) => f64::NAN.to_bits(),
            _ => 0,
        }
    }

    /// The last of the `Arguments` of `row_groups.wgsl` before the scalars, for results of `count` terms.
    pub fn arguments(place_high: u32, continues: bool, count: u64) -> [(&'static str, u32); 7] {
        // 1 / count lies in [2^-places, 2^(1 - places)), and is rounded to 64 bits.
        let places = count.next_power_of_two().ilog2();
        let inverse = ((1u128 << (63 + places)) + u128::from(count / 2)) / u128::from(count);
        [
            ("place_high", place_high),
            ("continues", continues.into()),
            ("count_low", count as u32),
            ("count_high", (count >> 32) as u32),
            ("inverse_low", inverse as u32),
            ("inverse_high", (inverse >> 32) as u32),
            ("inverse_exponent", places.wrapping_neg()),
        ]
    }

    /// The type in which the accumulator takes a term's value.
    pub(super) fn value_type(self) -> DType {
        match self.dtype {
            DType::F16 | DType::BF16 => DType::F32,
            DType::U32 | DType::I32 if self.op.adds() => ReduceOp::Sum.result_for(self.dtype),
            dtype => register(dtype),
        }
    }

    /// The WGSL of the accumulator's `Traits`.
    pub(super) fn traits(self) -> String {
        let (is_wide, is_mean) = (self.value_type().size() == 8, self.op == ReduceOp::Mean);
        format!("Traits({is_wide}, {}, {is_mean}, {})", self.dtype.is_half(), self.dtype.is_signed_integer())
    }

    /// The functions that turn an operand of any type into a term's value.
    pub(super) fn entering(self, operand: DType) -> Chain {
        let mut chain = [convert(operand, self.dtype), convert(self.dtype, self.value_type())].concat();
        chain.extend((self.value_type() == DType::F32).then_some(Function::AnyNan));
        if !self.op.adds() {
            let is_tied = self.op.gives_a_place() && self.dtype.kind() == Kind::Float;
            chain.extend(self.reversal().into_iter().chain(self.key_function(if is_tied {
                "tied_key"
            } else {
                "key"
            })));
        }
        chain
    }

    /// The functions that turn what `finalise` gives into the result.
    pub(super) fn leaving(self) -> Chain {
        let mut chain = Chain::new();
        if self.result_type().size() < 8 {
            chain.push(Function::Convert(DType::U64, DType::U32));
        }
        if !self.op.adds() && !self.op.gives_a_place() {
            chain.extend(self.key_function("from_key").into_iter().chain(self.reversal()));
            chain.extend((self.dtype.kind() == Kind::Float).then(|| Function::Canonical(self.value_type())));
        }
        if self.result_type().is_half() {
            chain.extend(cast(DType::F32, self.dtype));
        }
        chain
    }

    /// The function that reverses the order of values, if the reduction looks for the lowest term. It is its own
    /// inverse.
    fn reversal(self) -> Option<Function> {
        let (op, dtype) = match self.dtype.kind() {
            Kind::Bool => (UnaryOp::LogicalNot, DType::U32),
            Kind::Integer => (UnaryOp::BitwiseNot, self.value_type().as_unsigned()),
            _ => (UnaryOp::Neg, self.value_type()),
        };
        let seeks_lowest = matches!(self.op, ReduceOp::Min | ReduceOp::ArgMin | ReduceOp::All);
        seeks_lowest.then_some(Function::Operation(Op::Unary(op), dtype))
    }

    /// A function of `keys.wgsl`. An unsigned integer is its own key.
    fn key_function(self, name: &'static str) -> Option<Function> {
        let value = self.value_type();
        (value != value.as_unsigned()).then_some(Function::Typed(value, name))
    }
}
