//! What a reduction does with its terms, apart from how memory is walked: which file of `wgsl/reductions/accumulators`
//! it takes, and how values get in and out of that.

use half::{bf16, f16};

use super::constants::{DOUBLE_CELLS, DOUBLE_LIMBS, MERGING_CELLS, SINGLE_CELLS, SINGLE_LIMBS};
use super::numbers::{Chain, Function, cast, convert, register};
use crate::types::{DType, Kind, Op, ReduceOp, UnaryOp};

/// The most terms that a thread may take for one result: so many digits of a float sum fit an `i32`.
pub const MOST_THREAD_TERMS: u32 = 1 << 10;
/// The most terms of one result. A long accumulator has room for their carries.
pub const MOST_TERMS: u64 = 1 << 40;
/// No partial result is larger: that of four `f64` sums.
pub const MOST_PARTIAL_BYTES: u64 = 1216;
/// GPUs write memory in sectors of so many bytes, and a part of one takes longer.
const SECTOR_BYTES: usize = 32;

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
            DType::F64 => ("float_sum", "FloatSum", 32, 16, 100),
            DType::F32 | DType::F16 | DType::BF16 => ("float_sum", "FloatSum", 32, 16, 70),
            _ if self.op == ReduceOp::Mean => ("integer_mean", "IntegerMean", 16, 16, 20),
            _ => ("integer_sum", "IntegerSum", 8, 8, 10),
        };
        Method { name, type_name, bytes, alignment, cost }
    }

    pub(super) fn is_float_sum(self) -> bool {
        self.op.adds() && self.dtype.kind() == Kind::Float
    }

    /// The words in the long accumulator that decides a result in doubt, and how many of those a workgroup holds.
    /// `None` if no result ever is in doubt.
    pub(super) fn long(self) -> Option<(u32, u32)> {
        match self.dtype {
            DType::F64 if self.op.adds() => Some((DOUBLE_LIMBS, DOUBLE_CELLS)),
            DType::F32 | DType::BF16 if self.op.adds() => Some((SINGLE_LIMBS, SINGLE_CELLS)),
            _ => None,
        }
    }

    /// The most iterations of adding a term to the long accumulator, as a carry may pass through every limb.
    pub fn long_loops(self) -> u32 {
        self.long().map_or(0, |(limbs, _)| limbs)
    }

    pub fn may_doubt(self) -> bool {
        self.long().is_some()
    }

    /// The words of workgroup memory that a kernel with these accumulators needs.
    pub(super) fn shared_words(accumulators: &[Self]) -> u32 {
        let long = accumulators.iter().filter_map(|accumulator| accumulator.long());
        long.map(|(limbs, cells)| (limbs + 1) * cells).fold(8 * MERGING_CELLS, u32::max)
    }

    /// The WGSL fields of a partial result, which holds each accumulator of some of a result's terms; and its size.
    /// One that `has_long` accumulators gets those only if its result is in doubt.
    pub(super) fn partial(accumulators: &[Self], has_long: bool) -> (Vec<String>, usize) {
        let numbered = || accumulators.iter().enumerate();
        let own = numbered().map(|(number, accumulator)| {
            let Method { type_name, bytes, alignment, .. } = accumulator.method();
            (format!("accumulator{number}: {type_name}Accumulator"), bytes, alignment)
        });
        let mut fields = Vec::from_iter(own);
        let long = numbered()
            .filter(|_| has_long)
            .filter_map(|(number, accumulator)| Some((number, accumulator.long()?.0 as usize)));
        fields.extend(long.map(|(number, limbs)| (format!("long{number}: array<u32, {limbs}>"), 4 * limbs, 4)));
        if fields.len() > accumulators.len() {
            fields[0] = (format!("@align({SECTOR_BYTES}) {}", fields[0].0), fields[0].1, SECTOR_BYTES);
            fields.push(("is_in_doubt: u32".into(), 4, 4));
        }
        let end = fields.iter().fold(0usize, |end, &(_, bytes, alignment)| end.next_multiple_of(alignment) + bytes);
        let bytes = end.next_multiple_of(fields.iter().map(|&(.., alignment)| alignment).fold(1, usize::max));
        (fields.into_iter().map(|(field, ..)| field).collect(), bytes)
    }

    pub fn partial_bytes(accumulators: &[Self], has_long: bool) -> usize {
        Self::partial(accumulators, has_long).1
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
    pub fn arguments(place_high: u32, continues: bool, count: u64, merged_parts: u64) -> [(&'static str, u32); 8] {
        // 1 / count lies in [2^-places, 2^(1 - places)), and is rounded to 64 bits.
        let places = count.next_power_of_two().ilog2();
        let inverse = ((1u128 << (63 + places)) + u128::from(count / 2)) / u128::from(count);
        [
            ("place_high", place_high),
            ("continues", continues.into()),
            ("merged_parts", merged_parts as u32),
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
        let significant_bits = match self.dtype {
            DType::F16 => f16::MANTISSA_DIGITS,
            DType::BF16 => bf16::MANTISSA_DIGITS,
            DType::F32 => f32::MANTISSA_DIGITS,
            DType::F64 => f64::MANTISSA_DIGITS,
            _ => 0,
        };
        format!("Traits({is_wide}, {is_mean}, {}, {significant_bits}u)", self.dtype.is_signed_integer())
    }

    /// Whether it finds the highest `f32` with no key for each term. See `highest.wgsl`.
    fn takes_no_keys(self) -> bool {
        matches!(self.op, ReduceOp::Max | ReduceOp::Min) && self.value_type() == DType::F32
    }

    /// The WGSL of a value that changes nothing.
    pub(super) fn neutral_value(self) -> &'static str {
        match self.value_type().size() {
            _ if self.takes_no_keys() => "SIGN | F32_INFINITY",
            8 => "vec2u(0u, 0u)",
            _ => "0u",
        }
    }

    /// The functions that turn an operand of any type into a term's value.
    pub(super) fn entering(self, operand: DType) -> Chain {
        let mut chain = [convert(operand, self.dtype), convert(self.dtype, self.value_type())].concat();
        chain.extend((self.value_type() == DType::F32).then_some(Function::AnyNan));
        if !self.op.adds() {
            let is_tied = self.op.gives_a_place() && self.dtype.kind() == Kind::Float;
            let key = self.key_function(if is_tied { "tied_key" } else { "key" }).filter(|_| !self.takes_no_keys());
            chain.extend(self.reversal().into_iter().chain(key));
        }
        chain
    }

    /// As [`entering`](Self::entering) for a `max` or a `min`, but every type ends as a key.
    pub(super) fn keying(self) -> Chain {
        let key = self.key_function("key").filter(|_| self.takes_no_keys());
        self.entering(self.dtype).into_iter().chain(key).collect()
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
