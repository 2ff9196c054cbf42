//! Numbers that live on the device, so that a recording sees them change.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::node::Node;
use crate::api::{Expr, Gpu, Tensor};
use crate::launch::View;
use crate::plan::Strided;
use crate::runtime::Recorder;
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Layout, Result, Scalar};

/// A number that can change between the runs of a [`Recording`](crate::Recording), such as a learning rate or a seed.
/// [`Gpu::variable`] makes one, and its clones share the number.
///
/// `&variable` is an operand that promotes as a plain [number](Scalar) does, so it leaves a 16-bit tensor its type,
/// where an `f32` tensor of rank 0 would not. It gives that number's bits too, except that [`pow`](Expr::pow) has no
/// exact shortcut for it. It takes one of a kernel's bindings.
///
/// ```
/// # use stridewise::{DType, f16};
/// # let gpu = stridewise::Gpu::new()?;
/// let (weights, rate) = (gpu.full([2], f16::ONE)?, gpu.variable(0.5)?);
/// assert_eq!((&weights * &rate).dtype()?, DType::F16);
/// let step = gpu.record(|| weights.assign(&weights * &rate))?;
/// step.run()?;
/// rate.set(8.0)?;
/// step.run()?;
/// assert_eq!(weights.to_vec::<f16>()?, [f16::from_f32(4.0); 2]);
/// # Ok::<(), stridewise::Error>(())
/// ```
#[derive(Clone)]
pub struct Variable(Arc<Inner>);

struct Inner {
    /// The type of the first number, whose [`Kind`](crate::Kind) the variable keeps.
    own_type: DType,
    /// The number in each of [`DType::ALL`], as a scalar would have it: as one tensor of `u64`, and as a view for each.
    all: Tensor,
    views: Vec<View>,
    state: Mutex<State>,
}

struct State {
    number: Scalar,
    /// The types in which a recording has read it.
    recorded: Vec<DType>,
}

/// A type that cannot hold the number gets zero, and is refused before anything reads that.
fn in_each_type(number: Scalar) -> Vec<u64> {
    DType::ALL.iter().map(|&dtype| bits_as(number, dtype).unwrap_or(0)).collect()
}

fn bits_as(number: Scalar, dtype: DType) -> Result<u64> {
    if dtype == DType::Bool { Ok(number.is_nonzero().into()) } else { number.bits(dtype) }
}

impl Gpu {
    /// Makes a [`Variable`] that holds this number. It keeps the number's [`Kind`](crate::Kind), so give it `1.0` and
    /// not `1` if it is to hold fractions later.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (x, offset) = (gpu.tensor(&[1u8, 2], [2])?, gpu.variable(10)?);
    /// assert_eq!((&x + &offset).eval()?.to_vec::<u8>()?, [11, 12]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`tensor`](Self::tensor). Evaluating an expression gives [`ErrorKind::Scalar`] if the number then does
    /// not fit the integer type that it takes there.
    pub fn variable(&self, number: impl Into<Scalar>) -> Result<Variable> {
        let number = number.into();
        let all = self.tensor(&in_each_type(number), [DType::ALL.len()])?;
        let view = |(place, &dtype): (usize, &DType)| {
            all.0.retyped(dtype, Layout { offset: place * size_of::<u64>() / dtype.size(), ..Layout::contiguous(&[]) })
        };
        let (views, state) =
            (DType::ALL.iter().enumerate().map(view).collect(), State { number, recorded: Vec::new() });
        Ok(Variable(Arc::new(Inner { own_type: number.dtype(), all, views, state: Mutex::new(state) })))
    }
}

impl Variable {
    /// Changes the number. Work that was queued before sees the old one, and all later work the new one.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let (x, factor) = (gpu.tensor(&[1, 2], [2])?, gpu.variable(2)?);
    /// let scaled = &x * &factor;
    /// let before = scaled.clone().eval()?;
    /// factor.set(3)?;
    /// assert_eq!(before.to_vec::<i32>()?, [2, 4]);
    /// assert_eq!(scaled.eval()?.to_vec::<i32>()?, [3, 6]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// These leave the number as it was:
    ///
    /// - [`ErrorKind::Scalar`] if the number is of a higher [`Kind`](crate::Kind) than the first one, or does not fit
    ///   an integer type in which any recording has read the variable.
    /// - Those of [`Tensor::write`]. Like any upload, it cannot itself be recorded.
    pub fn set(&self, number: impl Into<Scalar>) -> Result<()> {
        let (number, dtype, mut state) = (number.into(), self.own_type(), self.0.state.lock());
        if number.dtype().kind() > dtype.kind() {
            return Err(Error::ScalarRange { value: number, dtype, location: None });
        }
        state.recorded.iter().try_for_each(|&dtype| bits_as(number, dtype).map(drop))?;
        self.0.all.write(&in_each_type(number))?;
        state.number = number;
        Ok(())
    }

    pub(super) fn own_type(&self) -> DType {
        self.0.own_type
    }

    /// The view that an evaluation is about to read, if the number fits its type.
    pub(super) fn read_as(&self, dtype: DType) -> Result<&View> {
        let (view, mut state) = (&self.0.views[dtype as usize], self.0.state.lock());
        bits_as(state.number, dtype)?;
        if Recorder::of(&view.runtime().queue)?.is_some() && !state.recorded.contains(&dtype) {
            state.recorded.push(dtype);
        }
        Ok(view)
    }
}

impl From<&Variable> for Expr {
    fn from(variable: &Variable) -> Self {
        Self::of(Node::Variable(variable.clone(), None))
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Variable({})", self.0.state.lock().number)
    }
}
