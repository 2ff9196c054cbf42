//! Runs case files through the public API. It is async and reads no files, so that the browser demo can use it too.

use std::error::Error;

use stridewise::boxes;
use stridewise::{Axes, Combine, DType, ErrorKind, Expr, Gpu, Limits, Order, Outside, Scalar, Tensor, UnaryOp};

use crate::cases::{Argument, Call, Case, Span, View, Want};
use crate::compare::{self, Digest};
use crate::{Result, detection};

const SCATTERS: [&str; 2] = ["scatter", "scatter_along_axis"];
const IMAGES: [&str; 3] = ["resize", "sample", "sample_along_axes"];
/// The calls without `axes` whose results do not line up with their operands, other than those for boxes and scatters.
const MOVERS: [&str; 9] =
    ["concat", "take", "take_along_axis", "top_k", "pad", "cumsum", "cummax", "cummin", "cumprod"];

#[derive(Default)]
pub struct Report {
    pub passed: usize,
    pub failures: Vec<String>,
    /// Cases of matching, NMS, RoIAlign, sorts and scatters that were refused because the bindings are too small for
    /// them.
    pub left_out: usize,
    pub digest: Digest,
}

impl Report {
    /// Fails unless cases ran, and all passed.
    pub fn check(&self) -> Result<()> {
        match (self.failures.len(), self.passed) {
            (0, 0) => Err("no case ran".into()),
            (0, _) => Ok(()),
            (failed, _) => Err(format!("{failed} of the cases failed").into()),
        }
    }

    /// Counts a suite in this total, and gives its lines of output.
    pub fn add_suite(&mut self, name: &str, suite: Self) -> String {
        let failures: String = suite.failures.iter().map(|failure| format!("FAILED {name}/{failure}\n")).collect();
        let (count, left_out) = (suite.passed + suite.failures.len() + suite.left_out, suite.left_out_note());
        self.passed += suite.passed;
        self.left_out += suite.left_out;
        self.failures.extend(suite.failures);
        self.digest.add(&suite.digest.0.to_le_bytes());
        format!("{failures}{name:<11} {:>4} of {count:>4}  {}{left_out}", suite.passed, suite.digest)
    }

    fn left_out_note(&self) -> String {
        if self.left_out == 0 { String::new() } else { format!(", {} left out", self.left_out) }
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "digest {}\n{} passed, {} failed{}",
            self.digest,
            self.passed,
            self.failures.len(),
            self.left_out_note()
        )
    }
}

/// Runs every `every`th case of a suite, given the contents of its two files.
pub async fn run_suite(gpu: &Gpu, lines: &str, blob: &[u8], every: usize) -> Report {
    let mut report = Report::default();
    let lines = lines.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    for (line, number) in lines.step_by(every) {
        let outcome = match serde_json::from_str::<Case>(line) {
            Ok(case) => {
                let mut run = Run { gpu, case: &case, blob, storages: Vec::new() };
                match run.check(&mut report.digest).await {
                    Err(error) if is_past_small_limits(gpu, &case, &*error) => {
                        report.left_out += 1;
                        continue;
                    }
                    outcome => outcome.map_err(|error| format!("{}: {error}", case.name)),
                }
            }
            Err(error) => Err(format!("line {number} is not a case: {error}")),
        };
        match outcome {
            Ok(()) => report.passed += 1,
            Err(failure) => report.failures.push(failure),
        }
    }
    report
}

/// Matching, NMS and sorting need their inputs in one binding, a scatter its indices, and RoIAlign a channel. With a
/// binding that any real device has, a refusal is a failure.
fn is_past_small_limits(gpu: &Gpu, case: &Case, error: &(dyn Error + 'static)) -> bool {
    let limited = ["best_match", "nms", "detect", "suppress", "greedy_match", "roi_align", "top_k"];
    (case.expr.uses(&limited) || case.expr.uses(&SCATTERS))
        && gpu.limits().binding_bytes < Limits::webgpu().binding_bytes
        && matches!(error.downcast_ref(), Some(stridewise::Error::Limit { .. }))
}

struct Run<'a> {
    gpu: &'a Gpu,
    case: &'a Case,
    blob: &'a [u8],
    storages: Vec<Tensor>,
}

impl Run<'_> {
    async fn check(&mut self, digest: &mut Digest) -> Result<()> {
        for storage in &self.case.storages {
            let (dtype, bytes) = (storage.dtype.parse::<DType>()?, self.bytes(storage.data)?);
            self.storages.push(self.gpu.tensor_from_bytes(bytes, [bytes.len() / dtype.size()], dtype)?);
        }
        let results = match (self.results().await, &self.case.error) {
            (Ok(results), None) => results,
            (Ok(_), Some(wanted)) => return Err(format!("succeeded, but a {wanted} error was wanted").into()),
            (Err(error), Some(wanted)) if kind_name(&*error) == wanted => {
                digest.add(wanted.as_bytes());
                return Ok(());
            }
            (Err(error), Some(wanted)) => return Err(format!("a {wanted} error was wanted, not: {error}").into()),
            (Err(error), None) => return Err(error),
        };
        if results.len() != self.case.want.len() {
            return Err(format!("{} results, but {} were wanted", results.len(), self.case.want.len()).into());
        }
        for (result, want) in results.iter().zip(&self.case.want) {
            let got = result.read_bytes().await?;
            digest.add(&got);
            self.compare(result, &got, want)?;
        }
        Ok(())
    }

    fn bytes(&self, [start, len]: Span) -> Result<&[u8]> {
        let bytes = self.blob.get(start..).and_then(|rest| rest.get(..len));
        Ok(bytes.ok_or_else(|| format!("{len} bytes at {start} lie outside the .bin file"))?)
    }

    async fn results(&self) -> Result<Vec<Tensor>> {
        let call = &self.case.expr;
        let out = self.case.out.as_ref().map(|out| self.view(out)).transpose()?;
        let tensors = || call.args.iter().map(|arg| self.tensor(arg)).collect::<Result<Vec<_>>>();
        match (call.op.as_str(), &out) {
            ("divmod", None) => {
                let [dividend, divisor] = self.operands(call)?;
                return Ok(<[Tensor; 2]>::from(dividend.divmod(divisor)?).into());
            }
            ("top_k", None) => {
                let [x] = self.operands(call)?;
                let order = if call.largest == Some(false) { Order::Ascending } else { Order::Descending };
                return Ok(<[Tensor; 2]>::from(x.top_k(call.axis, call.k.ok_or("no k")?, order).eval()?).into());
            }
            ("concat", None) => return Ok(vec![Tensor::concat(call.axis, self.exprs(call)?)?]),
            (op @ ("take" | "take_along_axis"), None) if call.on_tensor => {
                let ([source, indices], outside) = with_outside(call)?;
                let take = if op == "take" { Tensor::take } else { Tensor::take_along_axis };
                return Ok(vec![take(&self.tensor(source)?, call.axis, &self.tensor(indices)?, outside)?]);
            }
            (op @ ("scatter" | "scatter_along_axis"), Some(target)) if call.on_tensor => {
                let [_, indices, values] = self.operands(call)?;
                let scatter = if op == "scatter" { Tensor::scatter } else { Tensor::scatter_along_axis };
                scatter(target, one_axis(call), indices, values, combine(call)?)?;
            }
            ("box_overlaps", Some(out)) => {
                let [first, second] = &tensors()?[..] else { return Err("box_overlaps takes 2 arguments".into()) };
                boxes::overlaps_into(first, second, detection::overlap(call)?, out)?;
            }
            (op, _) if detection::OPERATIONS.contains(&op) => return detection::results(call, &tensors()?).await,
            (_, Some(out)) => self.call(call)?.eval_into(out)?,
            (_, None) => return Ok(vec![self.call(call)?.eval()?]),
        }
        Ok(self.case.out.iter().map(|out| self.storages[out.storage].clone()).collect())
    }

    fn call(&self, call: &Call) -> Result<Expr> {
        let dtype = || call.to.as_deref().unwrap_or_default().parse::<DType>();
        if IMAGES.contains(&call.op.as_str()) {
            return self.image(call);
        }
        if let Some(axes) = call.axes.clone() {
            return self.along(call, if call.keep { Axes::kept(axes) } else { axes.into() });
        }
        Ok(match call.op.as_str() {
            "cast" => {
                let [x] = self.operands(call)?;
                x.cast(dtype()?)
            }
            "iota" => self.gpu.iota(&call.shape, call.axis, dtype()?),
            "arange" => {
                let [start, stop, step] = &call.args[..] else { return Err("arange takes 3 arguments".into()) };
                self.gpu.arange(number(start)?, number(stop)?, number(step)?, dtype()?)
            }
            op @ ("take" | "take_along_axis") => {
                let ([source, indices], outside) = with_outside(call)?;
                let take = if op == "take" { Expr::take } else { Expr::take_along_axis };
                take(self.expr(source)?, call.axis, self.expr(indices)?, outside)
            }
            "pad" => {
                let ([x], outside) = with_outside(call)?;
                self.expr(x)?.pad(&call.widths, outside)
            }
            "cumsum" => self.operands(call).map(|[x]| x.cumsum(one_axis(call)))?,
            "cummax" => self.operands(call).map(|[x]| x.cummax(one_axis(call)))?,
            "cummin" => self.operands(call).map(|[x]| x.cummin(one_axis(call)))?,
            "cumprod" => self.operands(call).map(|[x]| x.cumprod(one_axis(call)))?,
            op @ ("scatter" | "scatter_along_axis") => {
                let [target, indices, values] = self.operands(call)?;
                let scatter = if op == "scatter" { Expr::scatter } else { Expr::scatter_along_axis };
                scatter(target, one_axis(call), indices, values, combine(call)?)
            }
            "random_bits" => self.operands(call).map(|[seed]| self.gpu.random_bits(&call.shape, seed))?,
            op @ ("uniform" | "normal") => {
                let [seed] = self.operands(call)?;
                let draw = if op == "uniform" { Gpu::uniform } else { Gpu::normal };
                draw(self.gpu, &call.shape, seed, dtype()?)
            }
            "variable" => {
                let (first, later) = call.args.split_first().ok_or("variable takes a scalar")?;
                let variable = self.gpu.variable(number(first)?)?;
                let operand = Expr::from(&variable);
                for argument in later {
                    variable.set(number(argument)?)?;
                }
                operand
            }
            "select" => self.operands(call).map(|[mask, yes, no]| mask.select(yes, no))?,
            "clamp" => self.operands(call).map(|[x, low, high]| x.clamp(low, high))?,
            op if call.args.len() == 1 => {
                let [x] = self.operands(call)?;
                Expr::unary(op.parse::<UnaryOp>()?, x)
            }
            op => {
                let [left, right] = self.operands(call)?;
                Expr::binary(op.parse()?, left, right)
            }
        })
    }

    fn image(&self, call: &Call) -> Result<Expr> {
        let axes = call.axes.as_deref().unwrap_or_default().try_into().map_err(|_| "an image has two axes")?;
        if call.op == "resize" {
            let [image] = self.operands(call)?;
            return Ok(image.resize(axes, call.size()?, call.filter.as_deref().unwrap_or_default().parse()?));
        }
        let ([image, y, x], outside) = with_outside(call)?;
        let sample = if call.op == "sample" { Expr::sample } else { Expr::sample_along_axes };
        Ok(sample(self.expr(image)?, axes, [self.expr(y)?, self.expr(x)?], outside))
    }

    /// A reduction, or a formula over reductions.
    fn along(&self, call: &Call, axes: Axes) -> Result<Expr> {
        if call.op == "vecdot" {
            return self.operands(call).map(|[x, other]| x.vecdot(other, axes));
        }
        let [x] = self.operands(call)?;
        Ok(match call.op.as_str() {
            "prod" => x.prod(axes),
            "softmax" => x.softmax(axes),
            "log_softmax" => x.log_softmax(axes),
            "logsumexp" => x.logsumexp(axes),
            "var" => x.var(axes, call.correction),
            "std" => x.std(axes, call.correction),
            "norm" => x.norm(axes),
            "layer_norm" => x.layer_norm(axes, call.epsilon),
            "rms_norm" => x.rms_norm(axes, call.epsilon),
            op => Expr::reduce(op.parse()?, x, axes),
        })
    }

    fn operands<const N: usize>(&self, call: &Call) -> Result<[Expr; N]> {
        Ok(self.exprs(call)?.try_into().map_err(|_| format!("{} takes {N} arguments", call.op))?)
    }

    fn exprs(&self, call: &Call) -> Result<Vec<Expr>> {
        call.args.iter().map(|arg| self.expr(arg)).collect()
    }

    fn expr(&self, argument: &Argument) -> Result<Expr> {
        Ok(match argument {
            Argument::Call(call) => self.call(call)?,
            Argument::View(view) => self.view(view)?.into(),
            Argument::Scalar { scalar: text, kind } => scalar(text, kind)?.into(),
        })
    }

    fn tensor(&self, argument: &Argument) -> Result<Tensor> {
        if let Argument::View(view) = argument { self.view(view) } else { Ok(self.expr(argument)?.eval()?) }
    }

    fn view(&self, view: &View) -> Result<Tensor> {
        let storage = self.storages.get(view.storage).ok_or("no such storage")?;
        // A negative offset becomes one that is far past the end.
        Ok(storage.as_strided(&view.shape, &view.strides, view.offset as usize)?)
    }

    fn compare(&self, result: &Tensor, got: &[u8], want: &Want) -> Result<()> {
        let (dtype, wanted) = (result.dtype(), self.bytes(want.data)?);
        if dtype.name() != want.dtype || result.shape() != want.shape || got.len() != wanted.len() {
            return Err(format!("got {dtype} {:?}, want {} {:?}", result.shape(), want.dtype, want.shape).into());
        }
        let tolerances = want.tolerance.map_or(Ok(&[][..]), |span| self.bytes(span))?;
        let tolerance =
            |index: usize| tolerances.get(8 * index..8 * index + 8).map_or(0.0, bytemuck::pod_read_unaligned);
        let pairs = got.chunks(dtype.size()).zip(wanted.chunks(dtype.size())).enumerate();
        let wrong: Vec<_> =
            pairs.filter(|&(index, (got, want))| !compare::matches(dtype, got, want, tolerance(index))).collect();
        if wrong.is_empty() {
            return Ok(());
        }
        let mut message = format!("{} of {} elements differ", wrong.len(), result.len());
        for &(index, (got, wanted)) in wrong.iter().take(3) {
            let operands: Vec<_> =
                self.case.expr.leaves().into_iter().map(|leaf| self.show_operand(leaf, &want.shape, index)).collect();
            let (got, wanted) = (compare::show(dtype, got), compare::show(dtype, wanted));
            message +=
                &format!("\n    [{index}] {}({}): got {got}, want {wanted}", self.case.expr.op, operands.join(", "));
        }
        Err(message.into())
    }

    /// An operand's element at an index of the result, where there is such a thing; otherwise its layout.
    fn show_operand(&self, leaf: &Argument, shape: &[usize], index: usize) -> String {
        match leaf {
            Argument::Scalar { scalar, .. } => scalar.clone(),
            Argument::Call(call) => call.op.clone(),
            Argument::View(view) => {
                let dtype = self.storages[view.storage].dtype();
                let mut others = MOVERS.iter().chain(&SCATTERS).chain(&detection::OPERATIONS);
                let is_elementwise = self.case.out.is_none()
                    && self.case.expr.axes.is_none()
                    && others.all(|&op| op != self.case.expr.op);
                let stored = self.bytes(self.case.storages[view.storage].data).ok().filter(|_| is_elementwise);
                let element = stored
                    .zip(view.place(shape, index))
                    .and_then(|(bytes, place)| bytes.chunks(dtype.size()).nth(place));
                let layout = || format!("{dtype} {:?} by {:?} from {}", view.shape, view.strides, view.offset);
                element.map_or_else(layout, |bytes| compare::show(dtype, bytes))
            }
        }
    }
}

/// The arguments of a take, a pad or a sample, and what lies outside: an option, or else one more argument.
fn with_outside<const N: usize>(call: &Call) -> Result<(&[Argument; N], Outside)> {
    let (arguments, rest) = call.args.split_first_chunk().ok_or_else(|| format!("{} takes {N} operands", call.op))?;
    let outside = match (call.outside.as_deref(), rest) {
        (None, [fill]) => Outside::Fill(number(fill)?),
        (Some("wrap"), []) => Outside::Wrap,
        (Some("clamp"), []) => Outside::Clamp,
        (Some("reflect"), []) => Outside::Reflect,
        _ => return Err(format!("{} takes a fill value, or wrap, clamp or reflect", call.op).into()),
    };
    Ok((arguments, outside))
}

fn one_axis(call: &Call) -> Axes {
    if call.as_last { Axes::LAST } else { call.axis.into() }
}

fn combine(call: &Call) -> Result<Combine> {
    Ok(match call.combine.as_deref() {
        Some("replace") => Combine::Replace,
        Some("add") => Combine::Add,
        Some("max") => Combine::Max,
        Some("min") => Combine::Min,
        other => return Err(format!("unknown way to combine {other:?}").into()),
    })
}

fn number(argument: &Argument) -> Result<Scalar> {
    match argument {
        Argument::Scalar { scalar: text, kind } => scalar(text, kind),
        _ => Err("an argument is not a scalar".into()),
    }
}

fn scalar(text: &str, kind: &str) -> Result<Scalar> {
    Ok(match kind {
        "bool" => text.parse::<bool>()?.into(),
        "int" => text.parse::<i128>()?.into(),
        "float" => text.parse::<f64>()?.into(),
        _ => return Err(format!("unknown kind of scalar {kind:?}").into()),
    })
}

fn kind_name(error: &(dyn Error + 'static)) -> &'static str {
    match error.downcast_ref().map(stridewise::Error::kind) {
        Some(ErrorKind::Shape) => "shape",
        Some(ErrorKind::DType) => "dtype",
        Some(ErrorKind::Scalar) => "scalar",
        Some(ErrorKind::View) => "view",
        Some(ErrorKind::Overlap) => "overlap",
        Some(ErrorKind::Argument) => "argument",
        _ => "other",
    }
}
