//! `.npy` files to and from tensors. The elements stay bytes, so no type needs code of its own.

use std::io::{self, Write};

use npyz::{DTypeError, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use programs::cli::Result;
use stridewise::{DType, Gpu, Tensor};

const CODES: [(&str, DType); 13] = [
    ("b1", DType::Bool),
    ("u1", DType::U8),
    ("i1", DType::I8),
    ("u2", DType::U16),
    ("i2", DType::I16),
    ("u4", DType::U32),
    ("i4", DType::I32),
    ("u8", DType::U64),
    ("i8", DType::I64),
    ("f2", DType::F16),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::C64),
];
const SUPPORTED: &str = "bool, the integers, float16, float32, float64 and complex64 are";

pub struct Array {
    pub dtype: DType,
    pub shape: Vec<usize>,
    order: Order,
    /// Little-endian.
    data: Vec<u8>,
}

impl Array {
    pub fn parse(mut file: Vec<u8>) -> Result<Self> {
        check_header(&file)?;
        let mut rest = &file[..];
        let header = NpyHeader::from_reader(&mut rest).map_err(|error| format!("not a valid .npy file: {error}"))?;
        let unsupported = || format!("the type {} is not supported; {SUPPORTED}", header.dtype().descr());
        let npyz::DType::Plain(code) = header.dtype() else { return Err(unsupported().into()) };
        let &(_, dtype) = CODES.iter().find(|(known, _)| *known == &code.to_string()[1..]).ok_or_else(unsupported)?;

        let shape: Vec<_> = header.shape().iter().map(|&extent| extent as usize).collect();
        if shape.iter().try_fold(dtype.size(), |bytes, &extent| bytes.checked_mul(extent)) != Some(rest.len()) {
            return Err(format!("damaged: {} bytes of data do not fit {dtype} of shape {shape:?}", rest.len()).into());
        }
        file.drain(..file.len() - rest.len());
        if code.endianness() == Endianness::Big {
            file.chunks_mut(if dtype == DType::C64 { 4 } else { dtype.size() }).for_each(<[u8]>::reverse);
        }
        Ok(Self { dtype, shape, order: header.order(), data: file })
    }

    pub fn upload(&self, gpu: &Gpu) -> stridewise::Result<Tensor> {
        if self.order == Order::C {
            return gpu.tensor_from_bytes(&self.data, &self.shape, self.dtype);
        }
        let (axes, reversed): (Vec<_>, Vec<_>) = self.shape.iter().copied().enumerate().rev().unzip();
        gpu.tensor_from_bytes(&self.data, reversed, self.dtype)?.permute(axes)
    }
}

/// Refuses what the header's parser would choke on, or take for damage.
fn check_header(file: &[u8]) -> Result<()> {
    let (start, length) = match *file {
        [0x93, _, _, _, _, _, 1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0])),
        [0x93, _, _, _, _, _, _, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d])),
        [b'P', b'K', ..] => return Err("a zip archive, such as a .npz, is not a .npy file; unzip it first".into()),
        _ => return Err("not a .npy file".into()),
    };
    let header = file[start..].get(..length as usize).ok_or("damaged: the header is cut short")?;
    // It takes time exponential in the depth of brackets, and a plain type needs only two.
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err(format!("structured types are not supported; {SUPPORTED}").into());
    }
    if header.windows(2).any(|code| code == b"|O") {
        return Err(format!("arrays of Python objects are not supported; {SUPPORTED}").into());
    }
    Ok(())
}

/// The bytes of a file that holds a tensor.
pub fn encode(tensor: &Tensor) -> Result<Vec<u8>> {
    let dtype = tensor.dtype();
    let (code, _) = CODES.iter().find(|(_, known)| *known == dtype).ok_or_else(|| format!(".npy has no {dtype}"))?;
    let descr = npyz::DType::Plain(format!("{}{code}", if dtype.size() == 1 { '|' } else { '<' }).parse()?);
    let shape: Vec<_> = tensor.shape().iter().map(|&extent| extent as u64).collect();
    let (data, mut file) = (tensor.to_bytes()?, Vec::new());
    let mut writer = WriteOptions::new().dtype(descr).shape(&shape).writer(&mut file).begin_nd()?;
    writer.extend(data.chunks(dtype.size()).map(Element))?;
    writer.finish()?;
    Ok(file)
}

/// An element of any type, as its little-endian bytes.
struct Element<'a>(&'a [u8]);

impl npyz::Serialize for Element<'_> {
    type TypeWriter = Self;

    fn writer(_: &npyz::DType) -> std::result::Result<Self, DTypeError> {
        Ok(Self(&[]))
    }
}

impl npyz::TypeWrite for Element<'_> {
    type Value = Self;

    fn write_one<W: Write>(&self, mut file: W, element: &Self) -> io::Result<()> {
        file.write_all(element.0)
    }
}
