//! The documentation that follows from a row of the table of operations. Each sentence that rows share stands here.

/// Gives a part of an operation's documentation, for `#[doc = describe!(...)]`. The first word chooses the part:
/// `operands`, `guarantees`, `example` or `errors`. The rules that start with `@` are their pieces.
#[rustfmt::skip]
macro_rules! describe {
    // What a method calls the operands of its rule.
    (operands BinaryOp::$variant:ident) => { concat!(
        "\nThis is [`BinaryOp::", stringify!($variant), "`] for each element, with `self` as `a` and `other` as `b`. ",
        "The two broadcast together, and `other` may be a tensor, an expression or a number.",
    ) };
    (operands UnaryOp::$variant:ident) => {
        concat!("\nThis is [`UnaryOp::", stringify!($variant), "`] for each element, with `self` as `a`.")
    };

    // The types and the accuracy.
    (guarantees $enum:ident $name:ident ($rule:ident, $low:ident..=$high:ident, $($rest:tt)*) [$($claim:tt)+]) => {
        concat!(
            "\n**Types:** ", describe!(@takes $enum $rule $low $high), " ", describe!(@gives $name $rule),
            "\n\n**Accuracy:**", $(" ", describe!(@accuracy $claim $rule),)+
        )
    };

    (@takes $enum:ident Logical $($kinds:ident)*) => {
        "An operand may have any type. Zero is false, and all else is true, NaN too."
    };
    (@takes $enum:ident FloatValued Float $high:ident) => {
        concat!(describe!(@takes $enum Same Bool $high), " If that is an integer type or `bool`, it becomes `f32`.")
    };
    (@takes BinaryOp $rule:ident $low:ident $high:ident) => {
        concat!("The operands [promote](DType::promote) to one type, which may be ", describe!(@kinds $low $high), ".")
    };
    (@takes UnaryOp $rule:ident $low:ident $high:ident) => {
        concat!("The operand may have ", describe!(@kinds $low $high), ".")
    };

    (@kinds Bool Integer) => { "`bool` or an integer type" };
    (@kinds Bool Float) => { "any type but `c64`" };
    (@kinds Bool Complex) => { "any type" };
    (@kinds Integer Integer) => { "any integer type" };
    (@kinds Integer Float) => { "any integer or real float type" };
    (@kinds Integer Complex) => { "any type but `bool`" };
    (@kinds Float Float) => { "any real float type" };

    // The result's type, as `Op::result_type` has it.
    (@gives abs Same) => { "The result has that type, but is `f32` for `c64`." };
    (@gives $name:ident Same) => { "The result has that type." };
    (@gives $name:ident FloatValued) => { "The result has the same float type." };
    (@gives $name:ident $rule:ident) => { "The result is `bool`." };

    // These are the guarantees of docs/guarantees.md. The errors that were measured are in docs/accuracy.csv.
    (@accuracy Exact $rule:ident) => { "Exact." };
    (@accuracy Rounded Same) => { concat!("Exact for integers. ", describe!(@accuracy Rounded FloatValued)) };
    (@accuracy Rounded FloatValued) => {
        "Correctly rounded in `f32` and `f64`. `f16` and `bf16` compute in `f32`, and round that result once."
    };
    (@accuracy Ulp2 $rule:ident) => {
        "Within 2 units in the last place (ULP) in `f32`, 4 in `f64`, and 1 in `f16` and `bf16`."
    };
    (@accuracy Ulp4 $rule:ident) => {
        "Within 4 units in the last place (ULP) in `f32` and `f64`, and 1 in `f16` and `bf16`."
    };
    (@accuracy AnyAngle $rule:ident) => { "That holds for every angle, up to the largest float." };
    (@accuracy Gated $rule:ident) => {
        "Except in `f64`, one last place of `a` is allowed on top of that, which matters far below zero."
    };
    (@accuracy InParts $rule:ident) => { "A complex result is within 4 ULP in each part." };
    (@accuracy InNorm $rule:ident) => {
        "A complex result is close in norm, so a part that is far smaller than the other may have few right digits."
    };
    (@accuracy $sentences:literal $rule:ident) => { $sentences };

    // A doc test of a method, given its name, or of an operator, given its symbol in brackets.
    (example $enum:ident $call:tt { $a:literal $(, $b:literal)? = $printed:literal }) => {
        describe!(@example $enum $call [$a $($b)?] "result.to_string()" $printed)
    };
    (example $enum:ident $call:tt { $a:literal $(, $b:literal)? ~ $printed:literal }) => {
        describe!(@example $enum $call [$a $($b)?] "format!(\"{result:.4}\")" $printed)
    };

    (@example $enum:ident $call:tt [$a:literal $($b:literal)?] $print:literal $printed:literal) => { concat!(
        "\n```\n",
        "# let gpu = stridewise::Gpu::new()?;\n",
        "let a = gpu.tensor(&", $a, ", [4])?;\n",
        $("let b = gpu.tensor(&", $b, ", [4])?;\n",)?
        "let result = ", describe!(@call $enum $call), ".eval()?;\n",
        "assert_eq!(", $print, ", \"", $printed, "\");\n",
        "# Ok::<(), stridewise::Error>(())\n",
        "```",
    ) };

    (@call BinaryOp [$symbol:tt]) => { concat!("(&a ", stringify!($symbol), " &b)") };
    (@call UnaryOp [$symbol:tt]) => { concat!("(", stringify!($symbol), "&a)") };
    (@call BinaryOp $name:ident) => { concat!("a.", stringify!($name), "(&b)") };
    (@call UnaryOp $name:ident) => { concat!("a.", stringify!($name), "()") };

    // The errors that the step keeps in its expression. `ErrorKind` must be in scope for the links.
    (errors $enum:ident ($rule:ident, $low:ident..=$high:ident, $($rest:tt)*)) => {
        concat!("\n# Errors\n", describe!(@errors $enum $rule $low $high))
    };

    (@errors UnaryOp Logical $($kinds:ident)*) => { "It takes every type, so it adds no error to the expression." };
    (@errors UnaryOp $rule:ident Bool Complex) => { describe!(@errors UnaryOp Logical) };
    (@errors UnaryOp FloatValued Float Complex) => { describe!(@errors UnaryOp Logical) };
    (@errors UnaryOp $($rest:ident)*) => { "[`Expr::eval`] gives [`ErrorKind::DType`] for any other type." };
    (@errors BinaryOp Logical $($kinds:ident)*) => {
        "[`Expr::eval`] gives [`ErrorKind::Shape`] if the shapes do not broadcast together."
    };
    (@errors BinaryOp $rule:ident $low:ident $high:ident) => { concat!(
        describe!(@errors BinaryOp Logical), " It gives [`ErrorKind::DType`] if the operands have no common type",
        describe!(@refused $rule $low $high), ".", describe!(@scalars $rule $low),
    ) };

    (@refused $rule:ident Bool Complex) => { "" };
    (@refused FloatValued Float Complex) => { "" };
    (@refused $($rest:ident)*) => { ", or one that is not allowed" };

    (@scalars Test $low:ident) => { " An integer scalar outside the type's range is compared by its true value." };
    (@scalars $rule:ident Float) => { "" };
    (@scalars Same $low:ident) => { " It gives [`ErrorKind::Scalar`] if an integer scalar does not fit that type." };
}

pub(crate) use describe;
