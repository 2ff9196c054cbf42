//! Printing tensors.

use std::fmt::{self, Write};

use half::{bf16, f16};
use num_complex::Complex32;

use crate::api::Tensor;
use crate::types::{DType, Element, Result};

/// A tensor with more elements shows only the ends of each axis, and no more rows than this.
const MOST_SHOWN: usize = 1000;
const EDGE: usize = 3;

impl fmt::Debug for Tensor {
    /// The type and layout. It does not touch the device.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dtype, shape, strides, offset) = (self.dtype(), self.shape(), self.strides(), self.offset());
        write!(f, "Tensor({dtype} {shape:?}, strides {strides:?}, offset {offset})")
    }
}

impl fmt::Display for Tensor {
    /// The values, as NumPy shows them, with any precision given. It waits for the device, and reads only what it
    /// shows; if that fails, it shows the error.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer =
            Printer { text: String::new(), precision: f.precision(), abridged: self.len() > MOST_SHOWN, rows: 0 };
        match printer.print(self, 1) {
            Ok(()) => f.write_str(&printer.text),
            Err(error) => write!(f, "{self:?} cannot be read: {error}"),
        }
    }
}

struct Printer {
    text: String,
    precision: Option<usize>,
    abridged: bool,
    rows: usize,
}

impl Printer {
    fn print(&mut self, tensor: &Tensor, depth: usize) -> Result<()> {
        let Some(&extent) = tensor.shape().first() else { return self.values(tensor) };
        let abridged = self.abridged && extent > 2 * EDGE;
        let parts = if abridged { [0..EDGE, extent - EDGE..extent] } else { [0..extent, 0..0] };
        let separator = if tensor.rank() == 1 { ", ".into() } else { format!(",\n{:depth$}", "") };
        self.text.push('[');
        for part in parts.into_iter().filter(|part| !part.is_empty() && !tensor.is_empty()) {
            if part.start > 0 {
                _ = write!(self.text, "{separator}...{separator}");
            }
            if tensor.rank() == 1 {
                self.values(&tensor.slice(0, part)?)?;
                continue;
            }
            for index in part.clone() {
                self.text.push_str(if index > part.start { &separator } else { "" });
                if self.rows > MOST_SHOWN {
                    self.text.push_str("...");
                    break;
                }
                self.print(&tensor.index_axis(0, index)?, depth + 1)?;
            }
        }
        self.text.push(']');
        Ok(())
    }

    fn values(&mut self, row: &Tensor) -> Result<()> {
        self.rows += 1;
        let print = match row.dtype() {
            DType::Bool => Self::elements::<bool>,
            DType::U8 => Self::elements::<u8>,
            DType::I8 => Self::elements::<i8>,
            DType::U16 => Self::elements::<u16>,
            DType::I16 => Self::elements::<i16>,
            DType::U32 => Self::elements::<u32>,
            DType::I32 => Self::elements::<i32>,
            DType::U64 => Self::elements::<u64>,
            DType::I64 => Self::elements::<i64>,
            DType::F16 => Self::elements::<f16>,
            DType::BF16 => Self::elements::<bf16>,
            DType::F32 => Self::elements::<f32>,
            DType::F64 => Self::elements::<f64>,
            DType::C64 => Self::elements::<Complex32>,
        };
        print(self, row)
    }

    fn elements<T: Element>(&mut self, row: &Tensor) -> Result<()> {
        let show = |value: T| match (T::DTYPE, self.precision) {
            (DType::Bool, _) | (DType::C64, None) => value.to_string(),
            (_, Some(precision)) => format!("{value:.precision$}"),
            (_, None) => format!("{value:?}"),
        };
        let shown: Vec<_> = row.to_vec::<T>()?.into_iter().map(show).collect();
        self.text.push_str(&shown.join(", "));
        Ok(())
    }
}
