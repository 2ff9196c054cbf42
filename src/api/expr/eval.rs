//! The ways to run an expression, or to ask what running it would do.

use std::slice;

use smallvec::SmallVec;

use super::Expr;
use super::evaluation::{Evaluation, Expressions};
use super::node::Node;
use crate::api::Tensor;
use crate::launch::{Explanation, View};
use crate::plan::{Target, overlapping_pairs};
#[cfg(doc)]
use crate::types::ErrorKind;
use crate::types::{DType, Error, Result, layout};

/// Running an expression, and asking what that would do.
impl Expr {
    /// Queues the work, and returns the result as a new row-major tensor. It waits only if the device is far behind, or
    /// to compile a kernel at its first use.
    ///
    /// Each input is read once and the result written once, unless the expression has more inputs than the device can
    /// bind or is very long; it then splits by itself. Each reduction reads what it needs once more.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3], [3])?;
    /// let y = (&x * &x + 1).eval()?;
    /// assert_eq!(y.to_vec::<i32>()?, [2, 5, 10]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Memory
    /// An expression that is split stores the values that pass between its kernels. It reserves their memory before it
    /// runs, and a value that is no longer needed leaves its memory to a later one. So the total depends on how many
    /// are needed at once, and at worst is about what evaluating the steps one by one would need. A moved input leaves
    /// its memory only to a temporary or to a result of its own size, so to convert many tensors in little memory,
    /// evaluate them one by one.
    ///
    /// A large expression may compute small parts first, such as a lookup table. Each has at most 2^18 elements, and
    /// counts toward the memory budget only in a recording.
    ///
    /// # Errors
    /// - The first [error in building](Self#errors-in-building) the expression.
    /// - [`ErrorKind::Argument`] if it is made of numbers alone, as no tensor then tells which device to run on.
    /// - [`ErrorKind::Size`] if a reduction has more than 2^40 terms for one result, or an axis is too long to
    ///   [`sort`](Self::sort).
    /// - One of the [common errors](crate::Error#common-errors) of work on a device.
    pub fn eval(self) -> Result<Tensor> {
        run("eval", SmallVec::<[_; 1]>::from([self.node()?]), &[])?.pop().map(Tensor).ok_or(Error::NoTensor)
    }

    /// Queues the work, and writes the result to an existing view instead of a new tensor.
    ///
    /// The view may have any layout, and may overlap the inputs in any way: the effect is that of reading them all
    /// first. The result is broadcast to its shape and cast to its type. A lone scalar fills it.
    ///
    /// An expression reads its inputs when it is evaluated, so one that is evaluated next sees what this one wrote,
    /// even if it was built earlier. To update several tensors from their old values, as an optimiser does, use
    /// [`eval_all_into`](Self::eval_all_into).
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3], [3])?;
    /// (&x + x.flip(0)? * 10).eval_into(&x)?;
    /// assert_eq!(x.to_vec::<i32>()?, [31, 22, 13]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval), except that numbers alone are fine; and these, which leave the output unchanged:
    ///
    /// - [`ErrorKind::Shape`] if the result does not broadcast to the output.
    /// - [`ErrorKind::DType`] if the result is of a higher [`Kind`](crate::Kind) than the output, as a float is for
    ///   integers. [Cast](Self::cast) it first.
    /// - [`ErrorKind::Scalar`] if a lone integer does not fit the output's type.
    /// - [`ErrorKind::Overlap`] if the output may name an element twice, as a broadcast view does.
    pub fn eval_into(self, output: &Tensor) -> Result<()> {
        self.write("eval_into", output)
    }

    /// As [`eval_into`](Self::eval_into), but planned for another target than the device's own.
    pub(crate) fn eval_into_for(&self, output: &Tensor, target: &Target) -> Result<()> {
        foresee("eval_into", self.as_node()?, Some(output))?.run_for(target, []).map(drop)
    }

    pub(super) fn write(self, op: &'static str, output: &Tensor) -> Result<()> {
        run(op, SmallVec::from([for_output(op, self.node()?, output)?]), slice::from_ref(&output.0)).map(drop)
    }

    /// Evaluates several expressions together, and gives their results in the same order. Those of one shape share a
    /// dispatch, and what they have in common is computed once.
    ///
    /// ```
    /// # use stridewise::Expr;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3], [3])?;
    /// let square = &x * &x;
    /// let results = Expr::eval_all([&square + 1, &square - 1])?;
    /// assert_eq!(results[0].to_vec::<i32>()?, [2, 5, 10]);
    /// assert_eq!(results[1].to_vec::<i32>()?, [0, 3, 8]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`eval`](Self::eval), for all the expressions together.
    pub fn eval_all(exprs: impl IntoIterator<Item = Self>) -> Result<Vec<Tensor>> {
        let nodes: SmallVec<_> = exprs.into_iter().map(Self::node).collect::<Result<_>>()?;
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        Ok(run("eval_all", nodes, &[])?.into_iter().map(Tensor).collect())
    }

    pub(super) fn eval_pair(pair: [Self; 2]) -> Result<(Tensor, Tensor)> {
        <[Tensor; 2]>::try_from(Self::eval_all(pair)?).map(Into::into).map_err(|_| Error::NoTensor)
    }

    /// Evaluates each expression into its view, as [`eval_into`](Self::eval_into) does, but with the effect of reading
    /// every input before writing any output.
    ///
    /// Outputs of one shape share a dispatch while the device can bind them all, and what they have in common. If the
    /// work takes several kernels, an input that one overwrites and a later one needs is copied first. To another
    /// thread, each output is a write of its own.
    ///
    /// To update many parameters in one call, list the outputs of each next to each other, so that its update stays in
    /// one kernel.
    ///
    /// ```
    /// # use stridewise::Expr;
    /// # let gpu = stridewise::Gpu::new()?;
    /// let state = gpu.tensor(&[1.0f32, 2.0, 10.0, 20.0], [4])?;
    /// let (position, speed) = (state.slice(0, ..2)?, state.slice(0, 2..)?);
    /// Expr::eval_all_into([(&speed - &position, &speed), (&position + &speed, &position)])?;
    /// assert_eq!(state.to_vec::<f32>()?, [11.0, 22.0, 9.0, 18.0]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`eval_into`](Self::eval_into), and [`ErrorKind::Overlap`] if two outputs may share an element. Bad
    /// arguments, or a lack of memory, change no output.
    pub fn eval_all_into<'a>(pairs: impl IntoIterator<Item = (Self, &'a Tensor)>) -> Result<()> {
        let op = "eval_all_into";
        let checked = |(expr, output): (Self, &Tensor)| Ok((for_output(op, expr.node()?, output)?, output.0.clone()));
        let (nodes, outputs): (Vec<_>, Vec<_>) = pairs.into_iter().map(checked).collect::<Result<_>>()?;
        let views: Vec<_> = outputs.iter().collect();
        if let Some([first, second]) = overlapping_pairs([&views, &views]).find(|[first, second]| first < second) {
            return Err(Error::OutputsOverlap { first, second });
        }
        if nodes.is_empty() { Ok(()) } else { run(op, nodes.into(), &outputs).map(drop) }
    }

    /// Tells which kernels [`eval`](Self::eval) would run, without compiling, allocating or running anything.
    ///
    /// ```
    /// # use stridewise::{DType, Traversal};
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.zeros([512, 512], DType::F32)?;
    /// let plan = (&x + x.transpose(0, 1)?).explain()?;
    /// assert_eq!((plan.dispatches(), plan.kernels[0].traversal), (1, Traversal::Tiles));
    /// assert!(plan.kernels[0].wgsl.contains("fn f32_add"));
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// - The first [error in building](Self#errors-in-building) the expression.
    /// - [`ErrorKind::Argument`] if it has no tensor, or tensors of two `Gpu`s.
    /// - [`ErrorKind::Size`] past the limits of [`eval`](Self::eval), for a result of more than 16 TiB, or for more
    ///   than 524,288 dispatches.
    pub fn explain(&self) -> Result<Explanation> {
        let mut evaluation = foresee("explain", self.as_node()?, None)?;
        evaluation.donate_unshared_inputs(Expressions::Alive);
        evaluation.explain()
    }

    /// Tells which kernels [`eval_into`](Self::eval_into) would run for this output, without compiling, allocating or
    /// running anything.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3], [3])?;
    /// assert_eq!((&x + 1).explain_into(&x)?.dispatches(), 1);
    /// assert_eq!(x.to_vec::<i32>()?, [1, 2, 3]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`explain`](Self::explain), except that numbers alone are fine; and those that [`eval_into`](Self::eval_into)
    /// lists for an output that does not fit.
    pub fn explain_into(&self, output: &Tensor) -> Result<Explanation> {
        foresee("explain_into", self.as_node()?, Some(output))?.explain()
    }

    /// Compiles the kernels that [`eval`](Self::eval) would run, and runs nothing. Call it at start-up, so that the
    /// first real use is quick. Use the sizes that you will have then, as a large expression may take other kernels.
    ///
    /// Up to 65,536 elements, counted before any reduction, an expression has generic kernels that serve every shape
    /// and layout. These compile again:
    ///
    /// - The tensors grow past that size. New sizes or strides may then suit another [`Traversal`](crate::Traversal).
    /// - They grow past about a million elements, from which the expression may use lookup tables.
    /// - A reduction grows past 16,384 terms for each result, or a sort past 1,024 elements.
    /// - An axis of length 1 makes two shapes equal, so that two results can share a kernel, or a result can take over
    ///   a moved tensor of its rank that is otherwise broadcast.
    /// - A float is raised to the scalar power 2, -1 or 0.5. Each of those has its own kernel.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3], [3])?;
    /// (&x * 2).compile()?;
    /// let compiled = gpu.counters().pipelines_compiled;
    /// (&x * 5).eval()?;
    /// assert_eq!(gpu.counters().pipelines_compiled, compiled);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`explain`](Self::explain), and [`ErrorKind::Device`] if a kernel fails to compile or the device is lost.
    pub fn compile(&self) -> Result<()> {
        // Whether a moved input gives up its buffer is not certain until the evaluation, so both cases are compiled.
        let mut evaluation = foresee("compile", self.as_node()?, None)?;
        evaluation.compile()?;
        evaluation.donate_unshared_inputs(Expressions::Alive);
        evaluation.compile()
    }

    /// Compiles the kernels that [`eval_into`](Self::eval_into) would run for this output, and runs nothing.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3], [3])?;
    /// (&x * 2).compile_into(&x)?;
    /// let compiled = gpu.counters().pipelines_compiled;
    /// (&x * 5).eval_into(&x)?;
    /// assert_eq!(gpu.counters().pipelines_compiled, compiled);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`explain_into`](Self::explain_into), and [`ErrorKind::Device`] if a kernel fails to compile or the device is
    /// lost.
    pub fn compile_into(&self, output: &Tensor) -> Result<()> {
        foresee("compile_into", self.as_node()?, Some(output))?.compile()
    }
}

impl Tensor {
    /// Overwrites the elements with a number, a tensor or an expression, as NumPy's `view[...] = value` does. It is
    /// [`Expr::eval_into`] with the output first, so it has the same rules, and only queues work.
    ///
    /// ```
    /// # let gpu = stridewise::Gpu::new()?;
    /// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// x.index_axis(1, 0)?.assign(0)?;
    /// x.assign(&x + 10)?;
    /// assert_eq!(x.to_vec::<i32>()?, [10, 12, 10, 14]);
    /// # Ok::<(), stridewise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Expr::eval_into`].
    pub fn assign(&self, value: impl Into<Expr>) -> Result<()> {
        value.into().write("assign", self)
    }

    /// Fails unless this tensor can be the output for a result of this type and shape.
    pub(crate) fn check_output(&self, op: &'static str, result: DType, shape: &[usize]) -> Result<()> {
        layout::check_broadcasts_to(op, shape, self.shape())?;
        if result.kind() > self.dtype().kind() {
            return Err(Error::OutputType { result, output: self.dtype() });
        }
        self.layout().check_writable()
    }
}

/// A lone scalar takes the output's type, as it would beside a tensor.
fn for_output(op: &'static str, node: Node, output: &Tensor) -> Result<Node> {
    output.check_output(op, node.dtype(), node.shape())?;
    node.typed_as(output.dtype())
}

/// Each node has an output, or else each gives a new tensor's view.
pub(super) fn run(op: &'static str, nodes: SmallVec<[Node; 1]>, outputs: &[View]) -> Result<SmallVec<[View; 2]>> {
    let (mut evaluation, mut results) = (Evaluation::new(op), SmallVec::<[_; 1]>::new());
    let mut flattener = evaluation.flattener();
    for (number, node) in nodes.iter().enumerate() {
        match outputs.get(number) {
            Some(output) => flattener.output(node, output)?,
            None => results.push(flattener.result(node)?),
        }
    }
    drop(flattener);
    drop(nodes);
    evaluation.donate_unshared_inputs(Expressions::Dropped);
    evaluation.run(results)
}

/// The evaluation of a node that is only borrowed, in which no input gives up its storage yet.
fn foresee(op: &'static str, node: &Node, output: Option<&Tensor>) -> Result<Evaluation> {
    let mut evaluation = Evaluation::new(op);
    match output {
        Some(output) => evaluation.flattener().output(&for_output(op, node.clone(), output)?, &output.0)?,
        None => _ = evaluation.flattener().result(node)?,
    }
    Ok(evaluation)
}
