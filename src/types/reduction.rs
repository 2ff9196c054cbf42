//! The operations that look at whole axes: reductions, scans and sorts.

#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Kind, Result, Shape, named_enum};

named_enum! {
    /// A reduction, as a value that can be chosen at run time. [`Expr::reduce`](crate::Expr::reduce) applies one. The
    /// method that each variant names has its full rule.
    pub enum ReduceOp: "reduction" {
        /// The total, as [`Expr::sum`](crate::Expr::sum) gives it: exact for integers, and rounded once for floats.
        Sum = "sum",
        /// The average, as [`Expr::mean`](crate::Expr::mean) gives it: a float, within 1 ULP of the true one.
        Mean = "mean",
        /// The highest element, exactly, as [`Expr::max`](crate::Expr::max) gives it. A NaN wins.
        Max = "max",
        /// The lowest element, exactly, as [`Expr::min`](crate::Expr::min) gives it. A NaN wins.
        Min = "min",
        /// The index of the first highest element, as [`Expr::argmax`](crate::Expr::argmax) gives it. A NaN wins.
        ArgMax = "argmax",
        /// The index of the first lowest element, as [`Expr::argmin`](crate::Expr::argmin) gives it. A NaN wins.
        ArgMin = "argmin",
        /// Whether any element is not zero, as [`Expr::any`](crate::Expr::any) gives it.
        Any = "any",
        /// Whether no element is zero, as [`Expr::all`](crate::Expr::all) gives it.
        All = "all",
    }
}

impl ReduceOp {
    /// The type that this reduction gives for a tensor of some type. It needs no device.
    ///
    /// ```
    /// # use stridewise::{DType, ReduceOp};
    /// assert_eq!(ReduceOp::Sum.result_type(DType::U8)?, DType::U64);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::DType`] for `max`, `min`, `argmax` and `argmin` of `c64`.
    pub fn result_type(self, operand: DType) -> Result<DType> {
        self.term_type(operand).map(|terms| self.result_for(terms))
    }

    /// The type that the operand is cast to.
    pub(crate) fn term_type(self, operand: DType) -> Result<DType> {
        match self {
            Self::Any | Self::All => Ok(DType::Bool),
            _ if self.picks_a_term() && operand == DType::C64 => Err(Error::unsupported(self.name(), operand)),
            _ => Ok(operand),
        }
    }

    pub(crate) fn result_for(self, terms: DType) -> DType {
        match self {
            Self::ArgMax | Self::ArgMin => DType::I64,
            Self::Mean if terms.kind() < Kind::Float => DType::F32,
            Self::Sum if terms == DType::Bool || terms.is_signed_integer() => DType::I64,
            Self::Sum if terms.kind() == Kind::Integer => DType::U64,
            _ => terms,
        }
    }

    /// Whether the result is one of the terms, or its index. Such a reduction has no result for no terms.
    pub(crate) fn picks_a_term(self) -> bool {
        matches!(self, Self::Max | Self::Min) || self.gives_a_place()
    }

    pub(crate) fn gives_a_place(self) -> bool {
        matches!(self, Self::ArgMax | Self::ArgMin)
    }

    pub(crate) fn adds(self) -> bool {
        matches!(self, Self::Sum | Self::Mean)
    }
}

/// A set of axes, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AxisSet(u16);

impl AxisSet {
    pub fn has(self, axis: usize) -> bool {
        self.0 >> axis & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The shape with 1 for each axis but these.
    pub fn only_in(self, shape: &[usize]) -> Shape {
        shape.iter().enumerate().map(|(axis, &extent)| if self.has(axis) { extent } else { 1 }).collect()
    }

    /// The shape with 1 for each of these axes.
    pub fn reduced_in(self, shape: &[usize]) -> Shape {
        Self(!self.0).only_in(shape)
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |set, axis| set | 1 << axis))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub op: ReduceOp,
    pub axes: AxisSet,
    /// The reduced axes that the result lacks. It has the others with length 1.
    pub dropped: AxisSet,
}

impl Reduction {
    pub fn result_shape(self, terms: &[usize]) -> Shape {
        let kept = self.axes.reduced_in(terms).into_iter().enumerate().filter(|&(axis, _)| !self.dropped.has(axis));
        kept.map(|(_, extent)| extent).collect()
    }

    /// A reduction as a step of a program, whose kernel does not depend on the axes.
    pub fn without_axes(op: ReduceOp) -> Self {
        Self { op, axes: AxisSet::default(), dropped: AxisSet::default() }
    }
}

/// How a scan combines its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScanOp {
    Sum,
    Product,
    Max,
    Min,
    /// Each term replaces those before it.
    Latest,
}

/// What a scan writes. The last two make it a scatter, in which each term has an index into a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScanResults {
    /// For each term, the result up to it.
    Prefixes,
    /// The last of those.
    Last,
    /// The result of each run of equal indices, combined with the target's element. The indices are sorted.
    Runs,
    /// The same for sums of integers, which atomics can add in any order. So the indices need no sorting.
    Bins,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scanning {
    pub op: ScanOp,
    pub axis: u8,
    pub results: ScanResults,
}

impl Scanning {
    pub fn scatters(self) -> bool {
        matches!(self.results, ScanResults::Runs | ScanResults::Bins)
    }

    pub fn name(self) -> &'static str {
        match self.op {
            _ if self.scatters() => "scatter",
            _ if self.results == ScanResults::Last => "prod",
            ScanOp::Sum => "cumsum",
            ScanOp::Product => "cumprod",
            ScanOp::Max => "cummax",
            ScanOp::Min | ScanOp::Latest => "cummin",
        }
    }

    pub fn result_for(self, terms: DType) -> DType {
        let widens = matches!(self.op, ScanOp::Sum | ScanOp::Product) && !self.scatters();
        if widens { ReduceOp::Sum.result_for(terms) } else { terms }
    }
}

/// The direction of a sort. Either way, equal elements keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The lowest first, and NaNs last.
    Ascending,
    /// NaNs first, and then the highest.
    Descending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sorting {
    pub axis: u8,
    pub order: Order,
    /// How many of the first elements are wanted.
    pub count: u32,
    /// How many of an element's lowest bits can differ from those of another.
    pub bits: u8,
    /// Whether each index is the low word of a `u64` whose high word is the element's key, as
    /// `wgsl/sort/entries/narrow.wgsl` makes it. That spares fetching the elements from all over their row.
    pub has_keys: bool,
}

impl Order {
    /// The bits to flip in the top word of an element, so that sort keys rise as unsigned integers.
    pub(crate) fn flipped_bits(self, dtype: DType) -> u32 {
        let sign = u32::from(dtype.is_signed_integer() || dtype.kind() == Kind::Float) << 31;
        if self == Self::Descending { !sign } else { sign }
    }
}
