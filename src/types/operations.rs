//! The table of operations. A row here and its functions in `wgsl/numbers` are all that an operation needs. One that
//! others can stand for, as `lt` does for `gt`, has a rewrite in `api/expr/typing.rs` instead of functions.
//!
//! Under its summary, a row has:
//!
//! 1. its variant of `BinaryOp` or `UnaryOp`;
//! 2. its name, which its method and its WGSL functions have too;
//! 3. `method`, if `Tensor` and `Expr` get one;
//! 4. its Rust operator, if it has one;
//! 5. in parentheses, the fields of `op::Traits`: how its types follow from its operands', the kinds that it is defined
//!    for, its rough cost in instructions as an integer and as an `f32`, and whether an integer's sign matters.

/// Hands both halves of the table to the macro called `$reader`.
#[rustfmt::skip]
macro_rules! operations { ($reader:ident) => { $reader! {
BinaryOp {
    /// `a + b`; on bools, or.
    Add               add                -      [Add::add]       (Same,        Bool..=Complex,     2,  70, Signless)
    /// `a - b`
    Sub               sub                -      [Sub::sub]       (Same,        Integer..=Complex,  2,  70, Signless)
    /// `a * b`; on bools, and.
    Mul               mul                -      [Mul::mul]       (Same,        Bool..=Complex,     2,  70, Signless)
    /// `a / b`, always as floats.
    Div               div                -      [Div::div]       (FloatValued, Float..=Complex,    0, 110, Signless)
    /// Python's `a // b`.
    FloorDiv          floor_div          method -                (Same,        Integer..=Float,   30, 350, Signed)
    /// The quotient rounded toward zero.
    TruncDiv          trunc_div          method -                (Same,        Integer..=Float,   30, 150, Signed)
    /// Python's `a % b`, with the sign of `b`.
    Remainder         remainder          method -                (Same,        Integer..=Float,   30, 150, Signed)
    /// Rust's `a % b`, with the sign of `a`.
    Fmod              fmod               method [Rem::rem]       (Same,        Integer..=Float,   30, 150, Signed)
    /// `a` to the power `b`.
    Pow               pow                method -                (Same,        Integer..=Complex, 60, 250, Signed)
    /// The angle of the point `(b, a)`.
    Atan2             atan2              method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// `log(exp(a) + exp(b))`
    LogAddExp         logaddexp          method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// The larger; keeps a NaN.
    Maximum           maximum            method -                (Same,        Bool..=Complex,     2,  10, Signed)
    /// The smaller; keeps a NaN.
    Minimum           minimum            method -                (Same,        Bool..=Complex,     2,  10, Signed)
    /// The larger; drops a NaN.
    Fmax              fmax               method -                (Same,        Bool..=Float,       2,  15, Signed)
    /// The smaller; drops a NaN.
    Fmin              fmin               method -                (Same,        Bool..=Float,       2,  15, Signed)
    /// `(a - b) * (a - b)`
    SquaredDifference squared_difference method -                (Same,        Integer..=Complex,  2,  70, Signless)
    /// The size of `a` with the sign of `b`.
    CopySign          copysign           method -                (FloatValued, Float..=Float,      0,   2, Signless)
    /// `sqrt(a * a + b * b)`, with no early overflow.
    Hypot             hypot              method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// The next float after `a` toward `b`.
    NextAfter         nextafter          method -                (Same,        Float..=Float,      0,  15, Signless)
    /// `a == b`
    Eq                eq                 method -                (Test,        Bool..=Complex,     2,  10, Signless)
    /// `a != b`
    Ne                ne                 method -                (Test,        Bool..=Complex,     2,  10, Signless)
    /// `a < b`
    Lt                lt                 method -                (Test,        Bool..=Complex,     2,  10, Signed)
    /// `a <= b`
    Le                le                 method -                (Test,        Bool..=Complex,     2,  10, Signed)
    /// `a > b`
    Gt                gt                 method -                (Test,        Bool..=Complex,     2,  10, Signed)
    /// `a >= b`
    Ge                ge                 method -                (Test,        Bool..=Complex,     2,  10, Signed)
    /// Whether both are non-zero.
    LogicalAnd        logical_and        method -                (Logical,     Bool..=Bool,        2,   0, Signless)
    /// Whether either is non-zero.
    LogicalOr         logical_or         method -                (Logical,     Bool..=Bool,        2,   0, Signless)
    /// Whether just one is non-zero.
    LogicalXor        logical_xor        method -                (Logical,     Bool..=Bool,        2,   0, Signless)
    /// `a & b`
    BitwiseAnd        bitwise_and        -      [BitAnd::bitand] (Same,        Bool..=Integer,     2,   0, Signless)
    /// `a | b`
    BitwiseOr         bitwise_or         -      [BitOr::bitor]   (Same,        Bool..=Integer,     2,   0, Signless)
    /// `a ^ b`
    BitwiseXor        bitwise_xor        -      [BitXor::bitxor] (Same,        Bool..=Integer,     2,   0, Signless)
    /// `a << b`; a count that is negative or past the width gives 0.
    Shl               shl                -      [Shl::shl]       (Same,        Integer..=Integer,  4,   0, Signless)
    /// `a >> b`; a count that is negative or past the width gives 0, or the sign.
    Shr               shr                -      [Shr::shr]       (Same,        Integer..=Integer,  4,   0, Signed)
}
UnaryOp {
    /// `-a`
    Neg               neg                -      [Neg::neg]       (Same,        Integer..=Complex,  2,   2, Signless)
    /// The size of `a`; of a complex number, as `f32`.
    Abs               abs                method -                (Same,        Integer..=Complex,  2,   2, Signed)
    /// `maximum(a, 0)`
    Relu              relu               method -                (Same,        Integer..=Float,    2,   2, Signed)
    /// The square root; of a real number, correctly rounded.
    Sqrt              sqrt               method -                (FloatValued, Float..=Complex,    0, 150, Signless)
    /// e to the power `a`.
    Exp               exp                method -                (FloatValued, Float..=Complex,    0, 150, Signless)
    /// The natural logarithm.
    Log               log                method -                (FloatValued, Float..=Complex,    0, 150, Signless)
    /// `1 / (1 + exp(-a))`
    Sigmoid           sigmoid            method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// The hyperbolic tangent.
    Tanh              tanh               method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// Rounds down.
    Floor             floor              method -                (Same,        Integer..=Float,    0,  25, Signless)
    /// Rounds up.
    Ceil              ceil               method -                (Same,        Integer..=Float,    0,  25, Signless)
    /// Rounds to nearest, ties to even.
    Round             round              method -                (Same,        Integer..=Float,    0,  25, Signless)
    /// Whether `a` is NaN.
    IsNan             is_nan             method -                (Test,        Bool..=Complex,     2,  10, Signless)
    /// Whether `a` is zero.
    LogicalNot        logical_not        method -                (Logical,     Bool..=Bool,        2,   0, Signless)
    /// `!a`; on bools, logical.
    BitwiseNot        bitwise_not        -      [Not::not]       (Same,        Bool..=Integer,     2,   0, Signless)
    /// The number of set bits, in the type of `a`.
    CountOnes         count_ones         method -                (Same,        Integer..=Integer,  4,   0, Signless)
    /// `a * sigmoid(a)`; 16-bit floats round once.
    Silu              silu               method -                (FloatValued, Float..=Float,      0, 220, Signless)
    /// The sine of `a` radians.
    Sin               sin                method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The cosine of `a` radians.
    Cos               cos                method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The tangent of `a` radians.
    Tan               tan                method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// The arc sine, from -pi/2 to pi/2.
    Asin              asin               method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The arc cosine, from 0 to pi.
    Acos              acos               method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The arc tangent, from -pi/2 to pi/2.
    Atan              atan               method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The hyperbolic sine.
    Sinh              sinh               method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The hyperbolic cosine.
    Cosh              cosh               method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// The inverse of `sinh`.
    Asinh             asinh              method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// The inverse of `cosh`, which is not negative.
    Acosh             acosh              method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// The inverse of `tanh`.
    Atanh             atanh              method -                (FloatValued, Float..=Float,      0, 250, Signless)
    /// 2 to the power `a`.
    Exp2              exp2               method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// `exp(a) - 1`, accurate near zero too.
    Expm1             expm1              method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// The logarithm to base 2.
    Log2              log2               method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// The logarithm to base 10.
    Log10             log10              method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// `log(1 + a)`, accurate near zero too.
    Log1p             log1p              method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// `1 / sqrt(a)`
    Rsqrt             rsqrt              method -                (FloatValued, Float..=Float,      0, 150, Signless)
    /// The error function.
    Erf               erf                method -                (FloatValued, Float..=Float,      0, 200, Signless)
    /// `a * (1 + erf(a / sqrt(2))) / 2`; 16-bit floats round once.
    Gelu              gelu               method -                (FloatValued, Float..=Float,      0, 220, Signless)
    /// The approximation of `gelu` by `tanh`; 16-bit floats round once.
    GeluTanh          gelu_tanh          method -                (FloatValued, Float..=Float,      0, 220, Signless)
    /// `a * a`
    Square            square             method -                (Same,        Bool..=Complex,     2,  70, Signless)
    /// `1 / a`
    Reciprocal        reciprocal         method -                (FloatValued, Float..=Complex,    0, 110, Signless)
    /// Rounds toward zero.
    Trunc             trunc              method -                (Same,        Integer..=Float,    0,  25, Signless)
    /// -1, 0 or 1; keeps a NaN, and gives +0 for either zero.
    Sign              sign               method -                (Same,        Integer..=Float,    2,  10, Signed)
    /// Whether the sign bit is set, as it is in -0.
    SignBit           signbit            method -                (Test,        Integer..=Float,    2,   2, Signless)
    /// Whether `a`, or either part of it, is infinite.
    IsInf             is_inf             method -                (Test,        Bool..=Complex,     2,  10, Signless)
    /// Whether `a` has no part that is infinite or NaN.
    IsFinite          is_finite          method -                (Test,        Bool..=Complex,     2,  10, Signless)
    /// The complex conjugate; a real number is unchanged.
    Conj              conj               method -                (Same,        Integer..=Complex,  0,   2, Signless)
}
} }; }

pub(crate) use operations;
