//! The operations of a graph, each on the GPU and on the CPU.

use ndarray::{ArrayD, Axis, Dimension, Slice};
use oracles::answer::{Answer, Value};
use oracles::arrays::{self, Array, dtype};
use oracles::scans::{self, Scan};
use oracles::{random, scatter, take};
use stridewise::{
    Axes, BinaryOp, Combine, DType, Expr, Gpu, Kind, Order, Outside, ReduceOp, Result, Tensor, UnaryOp, Variable,
};

/// The only number that `take` and `pad` fill with.
pub const FILL: u8 = 1;
/// The numbers that a graph's variables hold. Every type but `bool` holds them too.
pub const NUMBERS: std::ops::Range<i32> = 1..5;

/// A variable for each of [`NUMBERS`]. They are made before the graph is, as it may be built inside a recording.
pub struct Variables(Vec<Variable>);

impl Variables {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        NUMBERS.map(|number| gpu.variable(number)).collect::<Result<_>>().map(Self)
    }

    /// Sets each to its own number plus this.
    pub fn shift(&self, by: i32) -> Result<()> {
        self.0.iter().zip(NUMBERS).try_for_each(|(variable, number)| variable.set(number + by))
    }

    fn holding(&self, number: i32) -> Expr {
        Expr::from(&self.0[(number - NUMBERS.start) as usize])
    }
}

#[derive(Clone, Debug)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// The right operand is a plain number that the left one's type holds.
    WithScalar(BinaryOp, i32),
    /// The same, with the number in a variable.
    WithVariable(BinaryOp, i32),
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
    Take(usize, Outside),
    TakeAlongAxis(usize, Outside),
    Pad(Vec<(usize, usize)>, Outside),
    Scan(Scan, usize),
    Prod {
        axes: Vec<usize>,
        are_kept: bool,
    },
    /// The operands are the target, the indices and the values.
    Scatter(Scatter),
    /// The numbers that follow the first `skipped` of a sequence.
    Random {
        numbers: Random,
        seed: Seed,
        shape: Vec<usize>,
        skipped: usize,
    },
    Concat(usize),
    View(View),
}

#[derive(Clone, Copy, Debug)]
pub struct Scatter {
    pub axis: usize,
    pub combine: Combine,
    pub is_along_axis: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Random {
    Bits,
    Uniform(DType),
    Normal(DType),
}

#[derive(Clone, Copy, Debug)]
pub enum Seed {
    Number(u64),
    Variable(i32),
    /// A `u64` of rank 0.
    Operand,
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
    pub fn on_gpu(&self, gpu: &Gpu, variables: &Variables, operands: &[Expr]) -> Result<Expr> {
        let operand = |index: usize| operands[index].clone();
        let named = |axes: &[usize], are_kept: bool| if are_kept { Axes::kept(axes) } else { Axes::from(axes) };
        Ok(match *self {
            Self::Unary(op) => Expr::unary(op, operand(0)),
            Self::Binary(op) => Expr::binary(op, operand(0), operand(1)),
            Self::WithScalar(op, number) => Expr::binary(op, operand(0), number),
            Self::WithVariable(op, number) => Expr::binary(op, operand(0), variables.holding(number)),
            Self::Cast(dtype) => operand(0).cast(dtype),
            Self::Select => operand(0).select(operand(1), operand(2)),
            Self::Iota { ref shape, axis, dtype } => gpu.iota(shape, axis, dtype),
            Self::Arange { start, step, count, dtype } => gpu.arange(start, start + step * count as i32, step, dtype),
            Self::Reduce { op, ref axes, are_kept } => Expr::reduce(op, operand(0), named(axes, are_kept)),
            Self::TopK { axis, k, order, gives_indices } => {
                let sorted = operand(0).top_k(axis, k, order);
                if gives_indices { sorted.indices } else { sorted.values }
            }
            Self::Take(axis, outside) => operand(0).take(axis, operand(1), outside),
            Self::TakeAlongAxis(axis, outside) => operand(0).take_along_axis(axis, operand(1), outside),
            Self::Pad(ref widths, outside) => operand(0).pad(widths, outside),
            Self::Scan(Scan::Sum, axis) => operand(0).cumsum(axis),
            Self::Scan(Scan::Max, axis) => operand(0).cummax(axis),
            Self::Scan(Scan::Min, axis) => operand(0).cummin(axis),
            Self::Scan(Scan::Product, axis) => operand(0).cumprod(axis),
            Self::Prod { ref axes, are_kept } => operand(0).prod(named(axes, are_kept)),
            Self::Scatter(Scatter { axis, combine, is_along_axis }) => match is_along_axis {
                true => operand(0).scatter_along_axis(axis, operand(1), operand(2), combine),
                false => operand(0).scatter(axis, operand(1), operand(2), combine),
            },
            Self::Random { numbers, seed, ref shape, skipped } => {
                let seed = match seed {
                    Seed::Number(number) => number.into(),
                    Seed::Variable(number) => variables.holding(number),
                    Seed::Operand => operand(0),
                };
                match skipped {
                    0 => numbers.on_gpu(gpu, shape, seed),
                    _ => {
                        let sequence = numbers.on_gpu(gpu, &[skipped + shape.iter().product::<usize>()], seed);
                        sequence.slice(0, skipped..).reshape(shape)
                    }
                }
            }
            Self::Concat(axis) => Tensor::concat(axis, operands.to_vec())?.into(),
            Self::View(view) => view.on_gpu(operand(0))?,
        })
    }

    /// Gives `None` if the rules for types refuse the operands. Their shapes must fit.
    pub fn on_cpu(&self, operands: &[&Array]) -> Option<ArrayD<Answer>> {
        let fill = || Value::of(FILL).cast(dtype(operands[0]));
        let indices = || (dtype(operands[1]).kind() == Kind::Integer).then(|| operands[1].mapv(Value::integer));
        let inside = |axis: usize, outside| {
            Some(indices()?.mapv(|index| take::inside(index, operands[0].shape()[axis], outside)))
        };
        let exact = match *self {
            Self::Unary(op) => return arrays::unary(op, operands[0]),
            Self::Binary(op) => return arrays::binary(op, operands[0], operands[1]),
            Self::WithScalar(op, number) | Self::WithVariable(op, number) => {
                let own = Some(dtype(operands[0])).filter(|&own| own != DType::Bool).unwrap_or(DType::I64);
                return arrays::binary(op, operands[0], &ndarray::arr0(Value::of(number).cast(own)).into_dyn());
            }
            Self::Reduce { op, ref axes, are_kept } => return arrays::reduce(op, operands[0], axes, are_kept),
            Self::Scan(op, axis) => return scans::scan(op, operands[0], axis),
            Self::Prod { ref axes, are_kept } => return scans::prod(operands[0], axes, are_kept),
            Self::Random { numbers, seed, ref shape, skipped } => {
                let seed = match seed {
                    Seed::Number(number) => number,
                    Seed::Variable(number) => number as u64,
                    Seed::Operand => operands[0].first()?.bits,
                };
                let answers = (skipped..).take(shape.iter().product()).map(|place| numbers.on_cpu(seed, place));
                return Some(ArrayD::from_shape_vec(&shape[..], answers.collect::<Option<_>>()?).unwrap());
            }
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
            Self::Take(axis, outside) => {
                let (from, indices) = (operands[0].shape(), inside(axis, outside)?);
                let source = Vec::from_iter(operands[0].iter().copied());
                let taken = take::take(&source, from, axis, &Vec::from_iter(indices.iter().copied()), fill());
                ArrayD::from_shape_vec([&from[..axis], indices.shape(), &from[axis + 1..]].concat(), taken).unwrap()
            }
            Self::TakeAlongAxis(axis, outside) => {
                take::take_along_axis(operands[0].view(), axis, inside(axis, outside)?.view(), fill())
            }
            Self::Pad(ref widths, outside) => take::pad(operands[0].view(), widths, outside, fill()),
            Self::Scatter(Scatter { axis, combine, is_along_axis }) => {
                let scatter = if is_along_axis { scatter::scatter_along_axis } else { scatter::scatter };
                scatter(operands[0], axis, &indices()?, operands[2], combine)?
            }
            Self::Concat(axis) => {
                let common = dtype(operands[0]).promote(dtype(operands[1])).ok()?;
                let joined = ndarray::concatenate(Axis(axis), &[operands[0].view(), operands[1].view()]).unwrap();
                joined.mapv(|value| value.cast(common))
            }
            Self::View(view) => view.on_cpu(operands[0].clone()),
        };
        Some(exact.mapv(Answer::Exact))
    }

    /// What a test may ask its graphs to have reached, where the labels of kernels do not show it.
    pub fn feature(&self) -> Option<String> {
        Some(match self {
            Self::WithVariable(..) => "Variable".into(),
            Self::Take(_, outside) | Self::TakeAlongAxis(_, outside) => format!("Take {outside:?}"),
            Self::Pad(_, outside) => format!("Pad {outside:?}"),
            Self::Scan(op, _) => format!("Scan {op:?}"),
            Self::Prod { .. } => "Prod".into(),
            Self::Scatter(scatter) => format!("Scatter {:?}", scatter.combine),
            Self::Random { numbers, .. } => format!("Random {numbers:?}"),
            _ => return None,
        })
    }
}

impl Scatter {
    pub fn in_place(self, target: &Tensor, indices: Expr, values: Expr) -> Result<()> {
        match self.is_along_axis {
            true => target.scatter_along_axis(self.axis, indices, values, self.combine),
            false => target.scatter(self.axis, indices, values, self.combine),
        }
    }
}

impl Random {
    fn on_gpu(self, gpu: &Gpu, shape: &[usize], seed: Expr) -> Expr {
        match self {
            Self::Bits => gpu.random_bits(shape, seed),
            Self::Uniform(dtype) => gpu.uniform(shape, seed, dtype),
            Self::Normal(dtype) => gpu.normal(shape, seed, dtype),
        }
    }

    fn on_cpu(self, seed: u64, place: usize) -> Option<Answer> {
        match self {
            Self::Bits => Some(Answer::exact(random::word(seed, place))),
            Self::Uniform(dtype) => random::uniform(seed, place, dtype).map(Answer::Exact),
            Self::Normal(dtype) => random::normal(seed, place, dtype),
        }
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
