//! One operation on `.npy` files: `cargo run --release --example apply -- add a.npy b.npy -o sum.npy`.

mod npy;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use npy::Array;
use programs::cli::{self, Result};
use programs::output;
use stridewise::boxes::{self, BoxFormat, Measure, Overlap};
use stridewise::{BinaryOp, Expr, Gpu, Scalar, Tensor};

/// Applies a binary operation or a box overlap to two .npy files, or to one and a number.
#[derive(Parser)]
struct Options {
    /// add, mul, lt, shl and so on; divmod, whose two results are stacked; or iou, iof, giou, diou, ciou or
    /// `prob_iou`, which needs a rotated format.
    op: String,
    /// A .npy file, or a number such as 3, -0.5, true or 1+2j.
    #[arg(allow_hyphen_values = true)]
    a: PathBuf,
    /// The same.
    #[arg(allow_hyphen_values = true)]
    b: PathBuf,
    /// The .npy file to write.
    #[arg(short, long)]
    output: PathBuf,
    /// How both files write their boxes: xyxy, xywh, cxcywh, or for rotated ones `cxcywh_radians` (as in mmcv) or
    /// `cxcywh_degrees` (as in torchvision)
    /// [default: xyxy].
    #[arg(long)]
    format: Option<BoxFormat>,
}

enum Operation {
    Binary(BinaryOp),
    DivMod,
    Boxes(Measure, BoxFormat),
}

impl Operation {
    fn parse(name: &str, format: Option<BoxFormat>) -> Result<Self> {
        match (name.parse(), name.parse()) {
            (_, Ok(measure)) => Ok(Self::Boxes(measure, format.unwrap_or(BoxFormat::Xyxy))),
            _ if format.is_some() => Err(format!("--format is for the overlaps of boxes, not for {name}").into()),
            (Ok(op), _) => Ok(Self::Binary(op)),
            _ if name == "divmod" => Ok(Self::DivMod),
            (Err(error), _) => {
                let measures: Vec<_> = Measure::ALL.iter().map(|measure| measure.name()).collect();
                Err(format!("{error}, divmod, {}", measures.join(", ")).into())
            }
        }
    }
}

enum Operand {
    Number(Scalar),
    File(Array),
}

impl Operand {
    fn parse(argument: &Path) -> Result<Self> {
        let text = argument.to_string_lossy().to_lowercase();
        let number = (text.parse().map(Scalar::Bool).ok())
            .or_else(|| text.parse().map(Scalar::Int).ok())
            .or_else(|| text.parse().map(Scalar::Float).ok())
            .or_else(|| text.parse().map(Scalar::Complex).ok().filter(|_| !argument.exists()));
        match number {
            Some(number) => Ok(Self::Number(number)),
            None => cli::about(argument, || Array::parse(std::fs::read(argument)?)).map(Self::File),
        }
    }

    fn expr(&self, gpu: &Gpu) -> Result<Expr> {
        match self {
            Self::Number(number) => Ok((*number).into()),
            Self::File(array) => Ok(array.upload(gpu)?.into()),
        }
    }
}

fn main() -> ExitCode {
    cli::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let operation = Operation::parse(&options.op, options.format)?;
    let result = apply(operation, &Operand::parse(&options.a)?, &Operand::parse(&options.b)?)?;
    output::write_whole(&options.output, &npy::encode(&result)?)?;
    let (name, dtype, shape) = (options.output.display(), result.dtype(), result.shape());
    output::report(&[&options.output], format_args!("wrote {name}: {dtype} {shape:?}"));
    Ok(())
}

fn apply(operation: Operation, a: &Operand, b: &Operand) -> Result<Tensor> {
    // What can be refused without a device is, since opening one is slow.
    match (&operation, a, b) {
        (_, Operand::Number(_), Operand::Number(_)) => return Err("at least one operand must be a .npy file".into()),
        (Operation::Binary(op), Operand::File(a), Operand::File(b)) => {
            op.result_type(a.dtype, b.dtype)?;
            stridewise::broadcast_shapes(&a.shape, &b.shape)?;
        }
        // Five columns are just as often an upright box and its score, so they are not taken as rotated unasked.
        (Operation::Boxes(_, format), Operand::File(a), _)
            if !format.is_rotated() && matches!(a.shape[..], [.., _, 5]) =>
        {
            return Err(format!(
                "{format} boxes have 4 numbers, not 5; for rotated boxes, add --format cxcywh_radians or cxcywh_degrees"
            )
            .into());
        }
        _ => {}
    }
    let gpu = Gpu::new()?;
    match (operation, a, b) {
        (Operation::Binary(op), ..) => Ok(Expr::binary(op, a.expr(&gpu)?, b.expr(&gpu)?).eval()?),
        (Operation::DivMod, ..) => {
            let (quotient, remainder) = a.expr(&gpu)?.divmod(b.expr(&gpu)?)?;
            Ok(Tensor::stack(0, [quotient, remainder])?)
        }
        (Operation::Boxes(measure, format), Operand::File(a), Operand::File(b)) => {
            Ok(boxes::overlaps(&a.upload(&gpu)?, &b.upload(&gpu)?, Overlap::new(measure).format(format))?)
        }
        (Operation::Boxes(measure, _), ..) => Err(format!("{measure} takes two files of boxes, not a number").into()),
    }
}
