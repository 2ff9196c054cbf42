//! The operations of a graph, each on the GPU and on the CPU.

use ndarray::{ArrayD, Axis, Dimension, Slice};
use oracles::answer::{Answer, Value};
use oracles::arrays::{self, Array, dtype};
use oracles::take;
use stridewise::{Axes, BinaryOp, DType, Expr, Gpu, Kind, Order, ReduceOp, Result, Tensor, UnaryOp};

/// What `take` gives for an index outside the axis.
const FILL: u8 = 1;

#[derive(Clone, Debug)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// The right operand is a plain number that the left one's type holds.
    WithScalar(BinaryOp, i32),
    Cast(DType),
    Select,
    Iota {
        shape: Vec<usize>,
        axis: usize,
        dtype: DType,
    },
    Arange {
        start: i32,
        step: i32,
        count: usize,
        dtype: DType,
    },
    Reduce {
        op: ReduceOp,
        axes: Vec<usize>,
        are_kept: bool,
    },
    TopK {
        axis: usize,
        k: usize,
        order: Order,
        gives_indices: bool,
    },
    Take(usize),
    TakeAlongAxis(usize),
    Concat(usize),
    View(View),
}

#[derive(Clone, Copy, Debug)]
pub enum View {
    Flip(usize),
    Step {
        axis: usize,
        step: usize,
    },
    Transpose(usize, usize),
    Unsqueeze(usize),
    /// Leaves out the first index of an axis.
    Skip(usize),
    /// Joins an axis to the one before it, or exchanges their lengths.
    Reshape {
        axis: usize,
        is_joined: bool,
    },
}

impl Operation {
    pub fn on_gpu(&self, gpu: &Gpu, operands: &[Expr]) -> Result<Expr> {
        let operand = |index: usize| operands[index].clone();
        Ok(match *self {
            Self::Unary(op) => Expr::unary(op, operand(0)),
            Self::Binary(op) => Expr::binary(op, operand(0), operand(1)),
            Self::WithScalar(op, number) => Expr::binary(op, operand(0), number),
            Self::Cast(dtype) => operand(0).cast(dtype),
            Self::Select => operand(0).select(operand(1), operand(2)),
            Self::Iota { ref shape, axis, dtype } => gpu.iota(shape, axis, dtype),
            Self::Arange { start, step, count, dtype } => gpu.arange(start, start + step * count as i32, step, dtype),
            Self::Reduce { op, ref axes, are_kept } => {
                Expr::reduce(op, operand(0), if are_kept { Axes::kept(&axes[..]) } else { Axes::from(&axes[..]) })
            }
            Self::TopK { axis, k, order, gives_indices } => {
                let sorted = operand(0).top_k(axis, k, order);
                if gives_indices { sorted.indices } else { sorted.values }
            }
            Self::Take(axis) => operand(0).take(axis, operand(1), FILL),
            Self::TakeAlongAxis(axis) => operand(0).take_along_axis(axis, operand(1), FILL),
            Self::Concat(axis) => Tensor::concat(axis, operands.to_vec())?.into(),
            Self::View(view) => view.on_gpu(operand(0))?,
        })
    }

    /// Gives `None` if the rules for types refuse the operands. Their shapes must fit.
    pub fn on_cpu(&self, operands: &[&Array]) -> Option<ArrayD<Answer>> {
        let fill = || Value::of(FILL).cast(dtype(operands[0]));
        let indices = || (dtype(operands[1]).kind() == Kind::Integer).then(|| operands[1].mapv(Value::integer));
        let exact = match *self {
            Self::Unary(op) => return arrays::unary(op, operands[0]),
            Self::Binary(op) => return arrays::binary(op, operands[0], operands[1]),
            Self::WithScalar(op, number) => {
                let own = Some(dtype(operands[0])).filter(|&own| own != DType::Bool).unwrap_or(DType::I64);
                return arrays::binary(op, operands[0], &ndarray::arr0(Value::of(number).cast(own)).into_dyn());
            }
            Self::Reduce { op, ref axes, are_kept } => return arrays::reduce(op, operands[0], axes, are_kept),
            Self::Cast(to) if dtype(operands[0]) == DType::C64 && !matches!(to, DType::C64 | DType::Bool) => {
                return None;
            }
            Self::Cast(to) => operands[0].mapv(|value| value.cast(to)),
            Self::Select => arrays::select(operands[0], operands[1], operands[2])?,
            Self::Iota { ref shape, axis, dtype } => {
                ArrayD::from_shape_fn(&shape[..], |at| Value::of(at.slice()[axis] as i64).cast(dtype))
            }
            Self::Arange { start, step, count, dtype } => {
                ArrayD::from_shape_fn(&[count][..], |at| Value::of(start + step * at[0] as i32).cast(dtype))
            }
            Self::TopK { axis, k, order, gives_indices } => arrays::top_k(operands[0], axis, k, order)?
                .mapv(|(value, index)| if gives_indices { Value::of(index) } else { value }),
            Self::Take(axis) => {
                let (from, indices) = (operands[0].shape(), indices()?);
                let source = Vec::from_iter(operands[0].iter().copied());
                let taken = take::take(&source, from, axis, &Vec::from_iter(indices.iter().copied()), fill());
                ArrayD::from_shape_vec([&from[..axis], indices.shape(), &from[axis + 1..]].concat(), taken).unwrap()
            }
            Self::TakeAlongAxis(axis) => take::take_along_axis(operands[0].view(), axis, indices()?.view(), fill()),
            Self::Concat(axis) => {
                let common = dtype(operands[0]).promote(dtype(operands[1])).ok()?;
                let joined = ndarray::concatenate(Axis(axis), &[operands[0].view(), operands[1].view()]).unwrap();
                joined.mapv(|value| value.cast(common))
            }
            Self::View(view) => view.on_cpu(operands[0].clone()),
        };
        Some(exact.mapv(Answer::Exact))
    }
}

impl View {
    fn on_gpu(self, expr: Expr) -> Result<Expr> {
        Ok(match self {
            Self::Flip(axis) => expr.flip(axis),
            Self::Step { axis, step } => expr.slice_step(axis, .., step),
            Self::Transpose(first, second) => expr.transpose(first, second),
            Self::Unsqueeze(axis) => expr.unsqueeze(axis),
            Self::Skip(axis) => expr.slice(axis, 1..),
            Self::Reshape { axis, is_joined } => {
                let shape = reshaped(expr.shape()?, axis, is_joined);
                expr.reshape(shape)
            }
        })
    }

    fn on_cpu(self, mut array: Array) -> Array {
        match self {
            Self::Flip(axis) => array.invert_axis(Axis(axis)),
            Self::Step { axis, step } => array.slice_axis_inplace(Axis(axis), Slice::new(0, None, step as isize)),
            Self::Transpose(first, second) => array.swap_axes(first, second),
            Self::Unsqueeze(axis) => array.insert_axis_inplace(Axis(axis)),
            Self::Skip(axis) => array.slice_axis_inplace(Axis(axis), Slice::from(1..)),
            Self::Reshape { axis, is_joined } => {
                array = array.to_shape(reshaped(array.shape(), axis, is_joined)).unwrap().into_owned();
            }
        }
        array
    }
}

fn reshaped(shape: &[usize], axis: usize, is_joined: bool) -> Vec<usize> {
    let mut shape = shape.to_vec();
    if is_joined {
        let inner = shape.remove(axis);
        shape[axis - 1] *= inner;
    } else {
        shape.swap(axis - 1, axis);
    }
    shape
}
