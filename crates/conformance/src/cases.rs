//! The format of the case files. `tests/conformance/README.md` describes it.

use serde::Deserialize;

/// `[start, length]` in a suite's `.bin` file.
pub type Span = [usize; 2];

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub expr: Call,
    pub storages: Vec<Storage>,
    pub out: Option<View>,
    #[serde(default)]
    pub want: Vec<Want>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Storage {
    pub dtype: String,
    pub data: Span,
}

#[derive(Deserialize)]
pub struct Want {
    pub dtype: String,
    pub shape: Vec<usize>,
    pub data: Span,
    pub tolerance: Option<Span>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Argument {
    Call(Box<Call>),
    View(View),
    Scalar { scalar: String, kind: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub op: String,
    pub args: Vec<Argument>,
    pub to: Option<String>,
    pub mode: Option<String>,
    pub layout: Option<String>,
    #[serde(default)]
    pub aligned: bool,
    #[serde(default)]
    pub offset: u32,
    pub threshold: Option<f64>,
    #[serde(default)]
    pub axis: usize,
    #[serde(default)]
    pub shape: Vec<usize>,
    pub axes: Option<Vec<usize>>,
    #[serde(default)]
    pub keep: bool,
    #[serde(default)]
    pub correction: usize,
    #[serde(default)]
    pub epsilon: f64,
    pub least: Option<f64>,
    pub k: Option<usize>,
    pub largest: Option<bool>,
    pub into: Option<String>,
    pub most: Option<usize>,
    pub candidates: Option<usize>,
    pub above: Option<f64>,
    #[serde(default)]
    pub multi_label: bool,
    #[serde(default)]
    pub agnostic: bool,
    pub method: Option<String>,
    pub sigma: Option<f64>,
    #[serde(default)]
    pub from_overlaps: bool,
    #[serde(default)]
    pub in_order: bool,
    pub filter: Option<String>,
    pub scale: Option<f64>,
    #[serde(default)]
    pub ratio: u32,
    pub outside: Option<String>,
    #[serde(default)]
    pub widths: Vec<(usize, usize)>,
    pub combine: Option<String>,
    #[serde(default)]
    pub on_tensor: bool,
    #[serde(default)]
    pub as_last: bool,
}

#[derive(Deserialize)]
pub struct View {
    pub storage: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: isize,
}

impl Call {
    /// Whether it, or any call among its arguments, is one of these.
    pub fn uses(&self, ops: &[&str]) -> bool {
        ops.contains(&self.op.as_str())
            || self.args.iter().any(|arg| matches!(arg, Argument::Call(call) if call.uses(ops)))
    }

    /// The height and the width of a new image.
    pub fn size(&self) -> Result<[usize; 2], &'static str> {
        self.shape[..].try_into().map_err(|_| "the shape must be a height and a width")
    }

    /// The views and scalars at its leaves.
    pub fn leaves(&self) -> Vec<&Argument> {
        self.args
            .iter()
            .flat_map(|arg| if let Argument::Call(call) = arg { call.leaves() } else { vec![arg] })
            .collect()
    }
}

impl View {
    /// Where the element at a row-major index of `shape` lies, if the view broadcasts to that shape.
    pub fn place(&self, shape: &[usize], mut index: usize) -> Option<usize> {
        let mut place = self.offset;
        for ((&own, &stride), &extent) in self.shape.iter().zip(&self.strides).rev().zip(shape.iter().rev()) {
            place += if own == 1 { 0 } else { stride * (index % extent) as isize };
            index /= extent;
        }
        place.try_into().ok()
    }
}
