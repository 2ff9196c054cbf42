//! Which functions of `wgsl/numbers` do an operation or a cast. One is found by the name `<type>_<operation>`.

use super::accumulator::Accumulator;
use super::library;
use crate::types::{BinaryOp, DType, Kind, Op, Sign, UnaryOp};

/// Functions of one argument, applied in order.
pub type Chain = Vec<String>;

pub fn wgsl_type(dtype: DType) -> &'static str {
    if dtype.size() == 8 { "vec2u" } else { "u32" }
}

pub fn apply(chain: &[String], value: &str) -> String {
    chain.iter().fold(value.into(), |value, function| format!("{function}({value})"))
}

/// The type that a value is computed in: narrow integers and bools are held extended to 32 bits.
pub fn register(dtype: DType) -> DType {
    match dtype {
        DType::Bool | DType::U8 | DType::U16 => DType::U32,
        DType::I8 | DType::I16 => DType::I32,
        _ => dtype,
    }
}

/// Cuts a word down to a value of `dtype`, extended again.
pub fn wrap(dtype: DType) -> Chain {
    let name = if dtype.is_half() { DType::U16 } else { dtype };
    (dtype.size() < 4).then(|| format!("{name}_wrap")).into_iter().collect()
}

/// The functions that do Rust's `as`. A NaN that changes type becomes the positive quiet one.
pub fn cast(from: DType, to: DType) -> Chain {
    let mut chain = convert(from, to);
    if from != to && from.kind() == Kind::Float && matches!(to, DType::F32 | DType::F64 | DType::C64) {
        chain.push(format!("{to}_canonical"));
    }
    chain
}

/// As [`cast`], but a widened NaN keeps its bits, as promotion needs for `copysign` and `select`.
pub fn convert(from: DType, to: DType) -> Chain {
    use DType::*;
    let through = |middle: DType| [convert(from, middle), convert(middle, to)].concat();
    let call = |from: DType, to: DType| vec![format!("{to}_from_{from}")];
    match (register(from), to) {
        _ if from == to => Chain::new(),
        (F16 | BF16, Bool) => call(F16, Bool),
        (I32 | I64, Bool) => call(register(from).as_unsigned(), Bool),
        (source, Bool) | (source @ (F16 | BF16), F32) | (source @ F32, F16 | C64) => call(source, to),
        (F32, BF16) => ["f32_canonical", "bf16_nearest", "bf16_from_rounded"].map(String::from).into(),
        (U32 | I32, F32) if from.size() < 4 => call(if from == Bool { U8 } else { from }, F32),
        (F64, F16) => call(F64, F16),
        (F16 | BF16, _) | (_, F16 | BF16 | C64) => through(F32),
        (U64 | I64, U64 | I64) => Chain::new(),
        (source @ (U32 | I32), U64 | I64) => call(source, U64),
        (U64 | I64, _) if to.kind() == Kind::Integer => [call(U64, U32), wrap(to)].concat(),
        (U32 | I32, _) if to.kind() == Kind::Integer => wrap(to),
        (U32 | I32, F64) => through(I64),
        (F32, U64 | I64) => through(F64),
        (source, _) if to.size() < 4 => [call(source, register(to)), vec![format!("{to}_saturate")]].concat(),
        (source, _) => call(source, to),
    }
}

/// The function that chooses between two values of a type.
pub fn select(dtype: DType) -> &'static str {
    if dtype.size() == 8 { "u64_select" } else { "u32_select" }
}

/// A function of `quads.wgsl`, which does for four elements what another does for one.
pub struct QuadForm {
    pub name: String,
    /// Whether the function takes each operand as a `Quad`, and not as a bare `vec4u`.
    pub takes_bounds: bool,
    pub gives_bounds: bool,
}

pub fn quad_form(function: &str) -> Option<QuadForm> {
    let name = format!("{function}_quad");
    let header = library::library().ok()?.text(&name)?.lines().find(|line| line.starts_with("fn "))?;
    Some(QuadForm { name, takes_bounds: header.contains(": Quad"), gives_bounds: header.contains("-> Quad") })
}

/// Whether a step has one copy of its long code for four elements.
pub fn shares_code_in_quads(op: Op, dtype: DType) -> bool {
    use {BinaryOp::*, UnaryOp::Sqrt};
    // Planning asks this for every dispatch, which leaves no time to look for names. A test checks it against the WGSL.
    matches!(op, Op::Binary(Add | Sub | Mul | Div) | Op::Unary(Sqrt))
        && matches!(dtype, DType::F32 | DType::F16 | DType::BF16)
}

/// How to do one operation: convert each operand, call a function, convert its result.
pub struct Recipe {
    pub before: Vec<Chain>,
    /// The function to call. A cast has none, as it is only its conversion.
    pub function: Option<String>,
    pub after: Chain,
}

/// The recipe for `op` on operands of any types, which are cast to `dtype`. Beside `f16` or `bf16`, an operand that is
/// `f32` already is a scalar that keeps its precision. Fails if the library lacks the function.
pub fn recipe(op: Op, dtype: DType, operands: &[DType]) -> Result<Recipe, String> {
    let name = |dtype: DType| format!("{dtype}_{}", op.name());
    let mut before: Vec<_> = operands.iter().map(|&own| convert(own, dtype)).collect();
    let (function, after) = match op {
        Op::Cast => return Ok(Recipe { before: vec![cast(operands[0], dtype)], function: None, after: Chain::new() }),
        Op::BitCast => return Ok(Recipe { before: vec![wrap(dtype)], function: None, after: Chain::new() }),
        Op::Reduce(reduction) => {
            let before = vec![Accumulator { op: reduction.op, dtype }.entering(operands[0])];
            return Ok(Recipe { before, function: None, after: Chain::new() });
        }
        Op::Select => {
            before[0] = convert(operands[0], DType::Bool);
            (select(dtype).into(), Chain::new())
        }
        // The operation runs in `f32`, and rounds once.
        _ if dtype.is_half() && !library::defines(&name(dtype)) => {
            for (chain, &own) in before.iter_mut().zip(operands) {
                if own == DType::F32 { chain.clear() } else { chain.extend(convert(dtype, DType::F32)) }
            }
            (name(DType::F32), convert(op.result_type(DType::F32), op.result_type(dtype)))
        }
        _ => {
            let ignores_sign = dtype.is_signed_integer() && op.traits().sign == Sign::Signless;
            let function = name(if ignores_sign { register(dtype).as_unsigned() } else { register(dtype) });
            (function, if op.result_type(dtype).kind() == Kind::Integer { wrap(dtype) } else { Chain::new() })
        }
    };
    if !library::library()?.has(&function) {
        return Err(format!("`{}` in {dtype} needs the WGSL function `{function}`", op.name()));
    }
    Ok(Recipe { before, function: Some(function), after })
}
