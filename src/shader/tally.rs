//! What a reduction does with its terms, apart from how memory is walked: which file of `wgsl/reductions/tallies` it
//! takes, and how values get in and out of that.

use super::numbers::{Chain, cast, convert, register};
use crate::types::{DType, Kind, ReduceOp};

/// The most terms that a thread may take for one result: so many digits of a float sum fit an `i32`.
pub const MOST_THREAD_TERMS: u32 = 1 << 10;
/// The most terms of one result. Their digits fit the 64 bits of a bin with room to spare.
pub const MOST_TERMS: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tally {
    pub op: ReduceOp,
    /// Of the terms, which are real.
    pub dtype: DType,
}

/// One file of `wgsl/reductions/tallies`.
struct Method {
    source: &'static str,
    /// The size of its struct `Tally`. A test holds it to the WGSL.
    bytes: usize,
    /// Roughly the instructions for each term.
    cost: u32,
}

macro_rules! method {
    ($name:literal, $bytes:literal, $cost:literal) => {
        Method {
            source: include_str!(concat!("../../wgsl/reductions/tallies/", $name, ".wgsl")),
            bytes: $bytes,
            cost: $cost,
        }
    };
}

impl Tally {
    fn method(self) -> Method {
        match self.dtype {
            _ if self.op.gives_a_place() => method!("first_highest", 16, 20),
            _ if !self.op.adds() => method!("highest", 8, 10),
            DType::F64 => method!("f64_sum", 48, 100),
            DType::F32 | DType::F16 | DType::BF16 => method!("f32_sum", 32, 80),
            _ => method!("integer_sum", 8, 10),
        }
    }

    /// The size of a record, which holds the tally of some of a result's terms.
    pub fn record_bytes(self) -> usize {
        self.method().bytes
    }

    pub fn cost(self) -> u32 {
        self.method().cost
    }

    pub fn result_type(self) -> DType {
        self.op.result_for(self.dtype)
    }

    /// The last of the `Arguments` of `teams.wgsl` before the scalars, for results of `count` terms.
    pub fn arguments(place_high: u32, continues: bool, count: u64) -> [(&'static str, u32); 5] {
        // 1 / count lies in [2^-places, 2^(1 - places)), and is rounded to 64 bits.
        let places = count.next_power_of_two().ilog2();
        let inverse = ((1u128 << (63 + places)) + u128::from(count / 2)) / u128::from(count);
        [
            ("place_high", place_high),
            ("continues", continues.into()),
            ("inverse_low", inverse as u32),
            ("inverse_high", (inverse >> 32) as u32),
            ("inverse_exponent", places.wrapping_neg()),
        ]
    }

    /// The type in which it takes a term's value.
    pub(super) fn value_type(self) -> DType {
        match self.dtype {
            DType::F16 | DType::BF16 => DType::F32,
            DType::U32 | DType::I32 if self.op.adds() => self.result_type(),
            dtype => register(dtype),
        }
    }

    /// Its file, and the constants that the files leave open.
    pub(super) fn declare(self, text: &mut String) {
        emit!(text, "const IS_WIDE = {};", self.value_type().size() == 8);
        emit!(text, "const IS_HALF = {};", self.dtype.is_half());
        emit!(text, "const IS_MEAN = {};", self.op == ReduceOp::Mean);
        text.push_str(self.method().source);
    }

    /// From an operand of any type to a term's value.
    pub(super) fn entering(self, operand: DType) -> Chain {
        let mut chain = [convert(operand, self.dtype), convert(self.dtype, self.value_type())].concat();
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

    /// From what `conclude` gives to the result.
    pub(super) fn leaving(self) -> Chain {
        let mut chain = Chain::new();
        if self.result_type().size() < 8 {
            chain.push("u32_from_u64".into());
        }
        if !self.op.adds() && !self.op.gives_a_place() {
            chain.extend(self.key_function("from_key").into_iter().chain(self.reversal()));
            chain.extend((self.dtype.kind() == Kind::Float).then(|| format!("{}_canonical", self.value_type())));
        }
        if self.result_type().is_half() {
            chain.extend(cast(DType::F32, self.dtype));
        }
        chain
    }

    /// For the lowest term, the function that reverses the order of values. It is its own inverse.
    fn reversal(self) -> Option<String> {
        let value = self.value_type();
        matches!(self.op, ReduceOp::Min | ReduceOp::ArgMin | ReduceOp::All).then(|| match self.dtype.kind() {
            Kind::Bool => "u32_logical_not".into(),
            Kind::Integer => format!("{}_bitwise_not", value.as_unsigned()),
            _ => format!("{value}_neg"),
        })
    }

    /// A function of `keys.wgsl`. An unsigned integer is its own key.
    fn key_function(self, name: &str) -> Option<String> {
        let value = self.value_type();
        (value != value.as_unsigned()).then(|| format!("{value}_{name}"))
    }
}
