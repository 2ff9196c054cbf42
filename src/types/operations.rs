//! The table of operations. A row here and its functions in `wgsl/numbers` are all that an operation needs. One that
//! others can stand for, as `lt` does for `gt`, has a rewrite in `api/expr/typing.rs` instead of functions.
//!
//! A row opens with its rule, as a doc comment about operands `a` and `b`. Under that it has:
//!
//! 1. its variant of `BinaryOp` or `UnaryOp`;
//! 2. its name, which its method and its WGSL functions have too;
//! 3. `method`, if `Tensor` and `Expr` get one;
//! 4. its Rust operator in brackets, if it has one;
//! 5. in parentheses, the fields of `op::Traits`: how its types follow from its operands', the kinds that it is defined
//!    for, its rough cost in instructions as an integer and as an `f32`, and whether an integer's sign matters;
//! 6. in brackets, its accuracy, as sentences in quotes or as the names of those in `describe.rs`;
//! 7. in braces, its example: four values for each operand, and the result as it prints. After `=` that is in full, and
//!    after `~` to four places. Take the result from mathematics, and not from what the kernel gives.
//!
//! `describe.rs` makes the documentation of the variant, the methods and the operators from all of that.

/// Hands both halves of the table to the macro called `$reader`.
#[rustfmt::skip]
macro_rules! operations { ($reader:ident) => { $reader! {
BinaryOp {
    /// The sum `a + b`. Integers wrap, and on bools it is logical or. Floats follow IEEE 754, so infinities of opposite
    /// signs give NaN.
    Add               add                -      [+]  (Same,        Bool..=Complex,     2,  70, Signless)
    [Rounded] { "[1u8, 2, 3, 250]", "[10u8; 4]" = "[11, 12, 13, 4]" }

    /// The difference `a - b`. Integers wrap. Floats follow IEEE 754, so an infinity less itself is NaN.
    Sub               sub                -      [-]  (Same,        Integer..=Complex,  2,  70, Signless)
    [Rounded] { "[5u8, 3, 1, 0]", "[1u8; 4]" = "[4, 2, 0, 255]" }

    /// The product `a * b`. Integers wrap, and on bools it is logical and. Floats follow IEEE 754, so zero times an
    /// infinity is NaN.
    Mul               mul                -      [*]  (Same,        Bool..=Complex,     2,  70, Signless)
    [Rounded InNorm] { "[1u8, 2, 3, 100]", "[3u8; 4]" = "[3, 6, 9, 44]" }

    /// The quotient `a / b`, which is a float even for integers: 7 by 2 is 3.5. Division by zero gives an infinity, or
    /// NaN if `a` is zero or NaN. For a whole quotient, use `floor_div` or `trunc_div`.
    Div               div                -      [/]  (FloatValued, Float..=Complex,    0, 110, Signless)
    [Rounded InNorm] { "[7, -1, 1, 0]", "[2, 4, 0, 0]" = "[3.5, -0.25, inf, NaN]" }

    /// The quotient of `a` and `b` rounded down, as Python's `a // b` is. A zero divisor gives 0 for integers, and the
    /// same as `a / b` for floats. Otherwise an infinite `a` gives NaN. As in NumPy, 1.0 by 0.1 gives 9, because that
    /// float is a little above a tenth.
    FloorDiv          floor_div          method -    (Same,        Integer..=Float,   30, 350, Signed)
    ["Exact for integers. Floats have NumPy's bits: the true floor, unless the quotient is so large that \
      NumPy's own steps round it."]
    { "[7, -7, 7, 7]", "[2, 2, -2, 0]" = "[3, -4, -4, 0]" }

    /// The quotient of `a` and `b` rounded toward zero, as Rust's `a / b` is for integers. An integer divided by zero
    /// gives 0. For floats it is `trunc(a / b)`.
    TruncDiv          trunc_div          method -    (Same,        Integer..=Float,   30, 150, Signed)
    ["Exact for integers. For floats, `a / b` is correctly rounded before its fraction is dropped."]
    { "[7, -7, 7, 7]", "[2, 2, -2, 0]" = "[3, -3, -3, 0]" }

    /// What `floor_div` leaves over, as Python's `a % b` is. It has the sign of `b`, even when it is a float's zero. A
    /// zero divisor gives 0 for integers. For floats it gives NaN, as does an infinite `a`.
    Remainder         remainder          method -    (Same,        Integer..=Float,   30, 150, Signed)
    [Rounded] { "[7, -7, 7, 7]", "[2, 2, -2, 0]" = "[1, 1, -1, 0]" }

    /// What a division toward zero leaves over, as Rust's `a % b` and C's `fmod` are. It has the sign of `a`. A zero
    /// divisor gives 0 for integers. For floats it gives NaN, as does an infinite `a`.
    Fmod              fmod               method [%]  (Same,        Integer..=Float,   30, 150, Signed)
    [Exact] { "[7, -7, 7, 7]", "[2, 2, -2, 0]" = "[1, -1, 1, 0]" }

    /// `a` to the power `b`. Integers wrap, and a negative exponent gives 0 unless the base is 1 or -1. Floats have C's
    /// special cases: `a` to the power 0 and 1 to the power `b` are 1, even for NaN, and a finite negative base with a
    /// fractional exponent gives NaN. A complex number to the power 1 is itself. A complex power is NaN where it cannot
    /// be accurate: once a part of `b` or of `b * log(a)` reaches 2^21, unless the result is plainly 0.
    Pow               pow                method -    (Same,        Integer..=Complex, 60, 250, Signed)
    [Ulp4 "Integers are exact, and so is a whole power that a float type can hold. A real float to a scalar power of \
      2, -1 or 0.5 is correctly rounded." InNorm "That holds while `b` and `b log a` are below 2^21 in size."]
    { "[2.0f32, 9.0, -2.0, -8.0]", "[10.0f32, 0.5, 3.0, 0.5]" ~ "[1024.0000, 3.0000, -8.0000, NaN]" }

    /// The angle of the point with x = `b` and y = `a`, in radians from -pi to pi. As in C, the signs of zeros choose
    /// the quadrant, so the origin has an angle too.
    Atan2             atan2              method -    (FloatValued, Float..=Float,      0, 250, Signless)
    [Ulp4 "It is correctly rounded on the axes and the diagonals."]
    { "[0, 1, 1, -1]", "[1, 1, 0, -1]" ~ "[0.0000, 0.7854, 1.5708, -2.3562]" }

    /// `log(exp(a) + exp(b))`, without overflow in the powers. If one operand is minus infinity, it gives the other.
    LogAddExp         logaddexp          method -    (FloatValued, Float..=Float,      0, 250, Signless)
    ["Within 8 units in the last place (ULP), or 2 in `f16` and `bf16`, of the result or of the larger \
      operand, whichever is greater in size."]
    { "[0, 1, 100, -200]", "[0, 2, 98, 3]" ~ "[0.6931, 2.3133, 100.1269, 3.0000]" }

    /// The larger of `a` and `b`, or NaN if either is NaN. +0 is above -0, and on bools it is logical or. Complex
    /// numbers go by the real part, and then the imaginary.
    Maximum           maximum            method -    (Same,        Bool..=Complex,     2,  10, Signed)
    [Exact] { "[1.0f32, 5.0, f32::NAN, -0.0]", "[2.0f32, 3.0, 1.0, 0.0]" = "[2.0, 5.0, NaN, 0.0]" }

    /// The smaller of `a` and `b`, or NaN if either is NaN. -0 is below +0, and on bools it is logical and. Complex
    /// numbers go by the real part, and then the imaginary.
    Minimum           minimum            method -    (Same,        Bool..=Complex,     2,  10, Signed)
    [Exact] { "[1.0f32, 5.0, f32::NAN, -0.0]", "[2.0f32, 3.0, 1.0, 0.0]" = "[1.0, 3.0, NaN, -0.0]" }

    /// The larger of `a` and `b`. Unlike `maximum`, it gives the other operand if one is NaN. +0 is above -0.
    Fmax              fmax               method -    (Same,        Bool..=Float,       2,  15, Signed)
    [Exact] { "[1.0f32, 5.0, f32::NAN, -0.0]", "[2.0f32, 3.0, 1.0, 0.0]" = "[2.0, 5.0, 1.0, 0.0]" }

    /// The smaller of `a` and `b`. Unlike `minimum`, it gives the other operand if one is NaN. -0 is below +0.
    Fmin              fmin               method -    (Same,        Bool..=Float,       2,  15, Signed)
    [Exact] { "[1.0f32, 5.0, f32::NAN, -0.0]", "[2.0f32, 3.0, 1.0, 0.0]" = "[1.0, 3.0, 1.0, -0.0]" }

    /// The square of the difference, `(a - b) * (a - b)`. Integers wrap.
    SquaredDifference squared_difference method -    (Same,        Integer..=Complex,  2,  70, Signless)
    ["Exact for integers. For floats, the difference and then its square are each correctly rounded." InNorm]
    { "[5, 1, -2, 3]", "[2, 3, 2, 3]" = "[9, 4, 16, 0]" }

    /// The size of `a` with the sign bit of `b`. The sign of a zero or a NaN counts too.
    CopySign          copysign           method -    (FloatValued, Float..=Float,      0,   2, Signless)
    [Exact] { "[1.5f32, -2.0, 3.0, 0.0]", "[-1.0f32, 1.0, -0.0, -5.0]" = "[-1.5, 2.0, -3.0, -0.0]" }

    /// The length `sqrt(a * a + b * b)`, without overflow in the squares. It is infinite if either operand is, even if
    /// the other is NaN.
    Hypot             hypot              method -    (FloatValued, Float..=Float,      0, 250, Signless)
    [Ulp4] { "[3, 5, 1, 0]", "[4, 12, 1, -2]" ~ "[5.0000, 13.0000, 1.4142, 2.0000]" }

    /// The float that comes next after `a` in the direction of `b`. It is `b` if the two are equal, as two zeros are,
    /// and NaN if either is NaN.
    NextAfter         nextafter          method -    (Same,        Float..=Float,      0,  15, Signless)
    [Exact] { "[1.0f32, 1.0, 0.0, 0.0]", "[2.0f32, 0.0, 1.0, -0.0]" = "[1.0000001, 0.99999994, 1e-45, -0.0]" }

    /// Whether `a` equals `b`. The two zeros are equal, and a NaN equals nothing, not even itself.
    Eq                eq                 method -    (Test,        Bool..=Complex,     2,  10, Signless)
    [Exact] { "[1.0f32, 2.0, 3.0, f32::NAN]", "[2.0f32; 4]" = "[false, true, false, false]" }

    /// Whether `a` differs from `b`. The two zeros are equal, and a NaN differs from everything, even itself.
    Ne                ne                 method -    (Test,        Bool..=Complex,     2,  10, Signless)
    [Exact] { "[1.0f32, 2.0, 3.0, f32::NAN]", "[2.0f32; 4]" = "[true, false, true, true]" }

    /// Whether `a < b`, which is false if either is NaN. Complex numbers go by the real part, and then the imaginary.
    Lt                lt                 method -    (Test,        Bool..=Complex,     2,  10, Signed)
    [Exact] { "[1.0f32, 2.0, 3.0, f32::NAN]", "[2.0f32; 4]" = "[true, false, false, false]" }

    /// Whether `a <= b`, which is false if either is NaN. Complex numbers go by the real part, and then the imaginary.
    Le                le                 method -    (Test,        Bool..=Complex,     2,  10, Signed)
    [Exact] { "[1.0f32, 2.0, 3.0, f32::NAN]", "[2.0f32; 4]" = "[true, true, false, false]" }

    /// Whether `a > b`, which is false if either is NaN. Complex numbers go by the real part, and then the imaginary.
    Gt                gt                 method -    (Test,        Bool..=Complex,     2,  10, Signed)
    [Exact] { "[1.0f32, 2.0, 3.0, f32::NAN]", "[2.0f32; 4]" = "[false, false, true, false]" }

    /// Whether `a >= b`, which is false if either is NaN. Complex numbers go by the real part, and then the imaginary.
    Ge                ge                 method -    (Test,        Bool..=Complex,     2,  10, Signed)
    [Exact] { "[1.0f32, 2.0, 3.0, f32::NAN]", "[2.0f32; 4]" = "[false, true, true, false]" }

    /// Whether both `a` and `b` are true.
    LogicalAnd        logical_and        method -    (Logical,     Bool..=Bool,        2,   0, Signless)
    [Exact] { "[0, 0, 5, 5]", "[0, -1, 0, -1]" = "[false, false, false, true]" }

    /// Whether at least one of `a` and `b` is true.
    LogicalOr         logical_or         method -    (Logical,     Bool..=Bool,        2,   0, Signless)
    [Exact] { "[0, 0, 5, 5]", "[0, -1, 0, -1]" = "[false, true, true, true]" }

    /// Whether just one of `a` and `b` is true.
    LogicalXor        logical_xor        method -    (Logical,     Bool..=Bool,        2,   0, Signless)
    [Exact] { "[0, 0, 5, 5]", "[0, -1, 0, -1]" = "[false, true, true, false]" }

    /// The bits that are set in both `a` and `b`: `a & b`.
    BitwiseAnd        bitwise_and        -      [&]  (Same,        Bool..=Integer,     2,   0, Signless)
    [Exact] { "[0u8, 12, 12, 255]", "[7u8, 10, 3, 15]" = "[0, 8, 0, 15]" }

    /// The bits that are set in at least one of `a` and `b`: `a | b`.
    BitwiseOr         bitwise_or         -      [|]  (Same,        Bool..=Integer,     2,   0, Signless)
    [Exact] { "[0u8, 12, 12, 255]", "[7u8, 10, 3, 15]" = "[7, 14, 15, 255]" }

    /// The bits that are set in just one of `a` and `b`: `a ^ b`.
    BitwiseXor        bitwise_xor        -      [^]  (Same,        Bool..=Integer,     2,   0, Signless)
    [Exact] { "[0u8, 12, 12, 255]", "[7u8, 10, 3, 15]" = "[7, 6, 15, 240]" }

    /// `a` shifted left by `b` bits: `a << b`. A count that is negative, or at least the type's width, gives 0.
    Shl               shl                -      [<<] (Same,        Integer..=Integer,  4,   0, Signless)
    [Exact] { "[1u8, 3, 255, 1]", "[0u8, 2, 4, 8]" = "[1, 12, 240, 0]" }

    /// `a` shifted right by `b` bits: `a >> b`. A signed type keeps its sign. A count that is negative, or at least the
    /// type's width, gives 0, or -1 for a negative `a`.
    Shr               shr                -      [>>] (Same,        Integer..=Integer,  4,   0, Signed)
    [Exact] { "[12, -12, 12, -12]", "[2, 2, 32, 32]" = "[3, -3, 0, -1]" }
}
UnaryOp {
    /// The negative `-a`. Integers wrap, unsigned ones too. A float's sign bit is flipped, even that of a zero or a
    /// NaN.
    Neg               neg                -      [-]  (Same,        Integer..=Complex,  2,   2, Signless)
    [Exact] { "[1i8, -2, 0, -128]" = "[-1, 2, 0, -128]" }

    /// The absolute value of `a`. The lowest value of a signed integer type wraps to itself. A float's sign bit is
    /// cleared, and a complex number gives its distance from zero.
    Abs               abs                method -    (Same,        Integer..=Complex,  2,   2, Signed)
    ["Exact for real numbers. For complex ones, within 4 units in the last place (ULP), with no early overflow."]
    { "[1i8, -2, 0, -128]" = "[1, 2, 0, -128]" }

    /// The rectifier `maximum(a, 0)`: negative numbers and -0 become +0, and a NaN stays NaN.
    Relu              relu               method -    (Same,        Integer..=Float,    2,   2, Signed)
    [Exact] { "[2.5f32, -1.0, -0.0, f32::NAN]" = "[2.5, 0.0, 0.0, NaN]" }

    /// The square root of `a`. A negative real number gives NaN, and -0 gives -0. For complex numbers the cut is along
    /// the negative real axis, where the sign of a zero imaginary part chooses the side.
    Sqrt              sqrt               method -    (FloatValued, Float..=Complex,    0, 150, Signless)
    [Rounded InParts] { "[9.0f32, 0.25, -0.0, -1.0]" = "[3.0, 0.5, -0.0, NaN]" }

    /// e to the power `a`. Minus infinity gives 0, and a result too large for the type is infinite.
    Exp               exp                method -    (FloatValued, Float..=Complex,    0, 150, Signless)
    [Ulp2 InParts] { "[0, 1, -1, 100]" ~ "[1.0000, 2.7183, 0.3679, inf]" }

    /// The natural logarithm of `a`. Zero gives minus infinity, and a negative real number NaN. For complex numbers the
    /// cut is along the negative real axis, where the sign of a zero imaginary part chooses the side.
    Log               log                method -    (FloatValued, Float..=Complex,    0, 150, Signless)
    [Ulp2 InParts] { "[1, 2, 0, -1]" ~ "[0.0000, 0.6931, -inf, NaN]" }

    /// The logistic function `1 / (1 + exp(-a))`, which rises from 0 at minus infinity to 1 at infinity.
    Sigmoid           sigmoid            method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp2] { "[0, 1, -1, 100]" ~ "[0.5000, 0.7311, 0.2689, 1.0000]" }

    /// The hyperbolic tangent of `a`, which rises from -1 at minus infinity to 1 at infinity.
    Tanh              tanh               method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp2] { "[0, 1, -2, 100]" ~ "[0.0000, 0.7616, -0.9640, 1.0000]" }

    /// `a` rounded down to a whole number. Integers and infinities are unchanged, and a NaN stays NaN.
    Floor             floor              method -    (Same,        Integer..=Float,    0,  25, Signless)
    [Exact] { "[1.5f32, 2.5, -1.7, 3.0]" = "[1.0, 2.0, -2.0, 3.0]" }

    /// `a` rounded up to a whole number. Integers and infinities are unchanged, and a NaN stays NaN.
    Ceil              ceil               method -    (Same,        Integer..=Float,    0,  25, Signless)
    [Exact] { "[1.5f32, 2.5, -1.7, 3.0]" = "[2.0, 3.0, -1.0, 3.0]" }

    /// `a` rounded to the nearest whole number. A tie goes to the even one, as in NumPy and unlike Rust's `round`.
    /// Integers and infinities are unchanged, and a NaN stays NaN.
    Round             round              method -    (Same,        Integer..=Float,    0,  25, Signless)
    [Exact] { "[1.5f32, 2.5, -1.7, 3.0]" = "[2.0, 2.0, -2.0, 3.0]" }

    /// Whether `a`, or either part of a complex `a`, is NaN. It is false for integers and bools.
    IsNan             is_nan             method -    (Test,        Bool..=Complex,     2,  10, Signless)
    [Exact] { "[1.0f32, f32::NAN, f32::INFINITY, -f32::INFINITY]" = "[false, true, false, false]" }

    /// Whether `a` is false.
    LogicalNot        logical_not        method -    (Logical,     Bool..=Bool,        2,   0, Signless)
    [Exact] { "[0.0f32, -0.0, 2.0, f32::NAN]" = "[true, true, false, false]" }

    /// `a` with every bit flipped: `!a`. On bools it exchanges true and false.
    BitwiseNot        bitwise_not        -      [!]  (Same,        Bool..=Integer,     2,   0, Signless)
    [Exact] { "[0u8, 1, 15, 255]" = "[255, 254, 240, 0]" }

    /// The number of bits that are set in `a`. A negative number counts those of its two's complement.
    CountOnes         count_ones         method -    (Same,        Integer..=Integer,  4,   0, Signless)
    [Exact] { "[0i8, 1, 7, -1]" = "[0, 1, 3, 8]" }

    /// The activation `a * sigmoid(a)`, also called swish. Minus infinity gives -0.
    Silu              silu               method -    (FloatValued, Float..=Float,      0, 220, Signless)
    [Ulp4 "It loses digits where the sigmoid is subnormal: below -87 in `f32`, and below -708 in `f64`."]
    { "[0, 1, -1, 3]" ~ "[0.0000, 0.7311, -0.2689, 2.8577]" }

    /// The sine of `a` radians. An infinity gives NaN.
    Sin               sin                method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4 AnyAngle] { "[0.0f32, 1.0, -2.0, f32::INFINITY]" ~ "[0.0000, 0.8415, -0.9093, NaN]" }

    /// The cosine of `a` radians. An infinity gives NaN.
    Cos               cos                method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4 AnyAngle] { "[0.0f32, 1.0, -2.0, f32::INFINITY]" ~ "[1.0000, 0.5403, -0.4161, NaN]" }

    /// The tangent of `a` radians. An infinity gives NaN.
    Tan               tan                method -    (FloatValued, Float..=Float,      0, 250, Signless)
    [Ulp4 AnyAngle] { "[0.0f32, 1.0, -2.0, f32::INFINITY]" ~ "[0.0000, 1.5574, 2.1850, NaN]" }

    /// The arc sine of `a`, in radians from -pi/2 to pi/2. It is NaN unless `a` is from -1 to 1.
    Asin              asin               method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4] { "[0.0f32, 0.5, -1.0, 2.0]" ~ "[0.0000, 0.5236, -1.5708, NaN]" }

    /// The arc cosine of `a`, in radians from 0 to pi. It is NaN unless `a` is from -1 to 1.
    Acos              acos               method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4] { "[1.0f32, 0.5, -1.0, 2.0]" ~ "[0.0000, 1.0472, 3.1416, NaN]" }

    /// The arc tangent of `a`, in radians from -pi/2 at minus infinity to pi/2 at infinity.
    Atan              atan               method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4] { "[0.0f32, 1.0, -3.0, f32::INFINITY]" ~ "[0.0000, 0.7854, -1.2490, 1.5708]" }

    /// The hyperbolic sine of `a`. A result too large for the type is infinite.
    Sinh              sinh               method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4] { "[0, 1, -2, 100]" ~ "[0.0000, 1.1752, -3.6269, inf]" }

    /// The hyperbolic cosine of `a`. A result too large for the type is infinite.
    Cosh              cosh               method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4] { "[0, 1, -2, 100]" ~ "[1.0000, 1.5431, 3.7622, inf]" }

    /// The inverse hyperbolic sine of `a`. An infinity gives itself.
    Asinh             asinh              method -    (FloatValued, Float..=Float,      0, 250, Signless)
    [Ulp4] { "[0, 1, -2, 10]" ~ "[0.0000, 0.8814, -1.4436, 2.9982]" }

    /// The inverse hyperbolic cosine of `a`, which is never negative. It is NaN if `a` is below 1.
    Acosh             acosh              method -    (FloatValued, Float..=Float,      0, 250, Signless)
    [Ulp4] { "[1, 2, 10, 0]" ~ "[0.0000, 1.3170, 2.9932, NaN]" }

    /// The inverse hyperbolic tangent of `a`. It is infinite at -1 and 1, and NaN beyond them.
    Atanh             atanh              method -    (FloatValued, Float..=Float,      0, 250, Signless)
    [Ulp4] { "[0.0f32, 0.5, -1.0, 2.0]" ~ "[0.0000, 0.5493, -inf, NaN]" }

    /// 2 to the power `a`. Minus infinity gives 0, and a result too large for the type is infinite.
    Exp2              exp2               method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp4 "A whole power that the type can hold is exact."]
    { "[0.0f32, 10.0, -1.0, 0.5]" ~ "[1.0000, 1024.0000, 0.5000, 1.4142]" }

    /// `exp(a) - 1`, without the loss of digits that the subtraction has near zero. Minus infinity gives -1.
    Expm1             expm1              method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp4] { "[0, 1, -1, -100]" ~ "[0.0000, 1.7183, -0.6321, -1.0000]" }

    /// The logarithm of `a` to base 2. Zero gives minus infinity, and a negative number NaN.
    Log2              log2               method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp4 "It is exact for a whole power of 2."] { "[8.0f32, 0.5, 10.0, 0.0]" ~ "[3.0000, -1.0000, 3.3219, -inf]" }

    /// The logarithm of `a` to base 10. Zero gives minus infinity, and a negative number NaN.
    Log10             log10              method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp4 "It is exact for a whole power of 10 that the type can hold."]
    { "[1000, 1, 2, 0]" ~ "[3.0000, 0.0000, 0.3010, -inf]" }

    /// `log(1 + a)`, without the loss of digits that the addition has near zero. It is minus infinity at -1, and NaN
    /// below that.
    Log1p             log1p              method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp4] { "[0, 1, -1, -2]" ~ "[0.0000, 0.6931, -inf, NaN]" }

    /// The reciprocal of the square root, `1 / sqrt(a)`. A zero gives the infinity of its sign, and a negative number
    /// NaN.
    Rsqrt             rsqrt              method -    (FloatValued, Float..=Float,      0, 150, Signless)
    [Ulp4] { "[4, 2, 0, -1]" ~ "[0.5000, 0.7071, inf, NaN]" }

    /// The Gauss error function of `a`, which rises from -1 at minus infinity to 1 at infinity.
    Erf               erf                method -    (FloatValued, Float..=Float,      0, 200, Signless)
    [Ulp4] { "[0, 1, -2, 10]" ~ "[0.0000, 0.8427, -0.9953, 1.0000]" }

    /// The activation GELU, `a * (1 + erf(a / sqrt(2))) / 2`. Minus infinity gives -0.
    Gelu              gelu               method -    (FloatValued, Float..=Float,      0, 220, Signless)
    [Ulp4 Gated] { "[0, 1, -1, 2]" ~ "[0.0000, 0.8413, -0.1587, 1.9545]" }

    /// The usual approximation of GELU, `a * (1 + tanh(sqrt(2 / pi) * (a + 0.044715 * a^3))) / 2`. Minus infinity gives
    /// -0.
    GeluTanh          gelu_tanh          method -    (FloatValued, Float..=Float,      0, 220, Signless)
    [Ulp4 Gated] { "[0, 1, -1, 2]" ~ "[0.0000, 0.8412, -0.1588, 1.9546]" }

    /// The square `a * a`. Integers wrap, and a bool is unchanged.
    Square            square             method -    (Same,        Bool..=Complex,     2,  70, Signless)
    [Rounded InNorm] { "[0u8, 3, 15, 16]" = "[0, 9, 225, 0]" }

    /// The reciprocal `1 / a`. A real zero gives the infinity of its sign.
    Reciprocal        reciprocal         method -    (FloatValued, Float..=Complex,    0, 110, Signless)
    [Rounded InNorm] { "[2.0f32, -0.25, 0.0, -0.0]" = "[0.5, -4.0, inf, -inf]" }

    /// `a` rounded toward zero to a whole number. Integers and infinities are unchanged, and a NaN stays NaN.
    Trunc             trunc              method -    (Same,        Integer..=Float,    0,  25, Signless)
    [Exact] { "[1.5f32, 2.5, -1.7, 3.0]" = "[1.0, 2.0, -1.0, 3.0]" }

    /// The sign of `a`, as -1, 0 or 1. Either zero gives +0, and a NaN stays NaN.
    Sign              sign               method -    (Same,        Integer..=Float,    2,  10, Signed)
    [Exact] { "[2.5f32, -7.0, -0.0, f32::NAN]" = "[1.0, -1.0, 0.0, NaN]" }

    /// Whether the sign bit of `a` is set, as it is in negative numbers and in -0. It is false for unsigned integers.
    SignBit           signbit            method -    (Test,        Integer..=Float,    2,   2, Signless)
    [Exact] { "[2.5f32, -7.0, 0.0, -0.0]" = "[false, true, false, true]" }

    /// Whether `a`, or either part of a complex `a`, is infinite. It is false for integers and bools.
    IsInf             is_inf             method -    (Test,        Bool..=Complex,     2,  10, Signless)
    [Exact] { "[1.0f32, f32::NAN, f32::INFINITY, -f32::INFINITY]" = "[false, false, true, true]" }

    /// Whether `a` has no part that is infinite or NaN. It is true for integers and bools.
    IsFinite          is_finite          method -    (Test,        Bool..=Complex,     2,  10, Signless)
    [Exact] { "[1.0f32, f32::NAN, f32::INFINITY, -f32::INFINITY]" = "[true, false, false, false]" }

    /// The complex conjugate of `a`, whose imaginary part has the other sign. A real number is unchanged.
    Conj              conj               method -    (Same,        Integer..=Complex,  0,   2, Signless)
    [Exact]
    { "[(1.0, 2.0), (3.0, -4.0), (0.0, 1.0), (-5.0, 0.5)].map(|(re, im)| stridewise::Complex32::new(re, im))"
      = "[1-2i, 3+4i, 0-1i, -5-0.5i]" }
}
} }; }

pub(crate) use operations;
