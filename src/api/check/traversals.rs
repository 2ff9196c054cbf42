//! Sums of views, laid out so that each takes another way through memory.

use fastrand::Rng;

use crate::api::{Expr, Gpu, Tensor};
use crate::plan::Target;
use crate::runtime::Wait;
use crate::types::{DType, Error, Result};

/// Neither the rows nor the columns are a multiple of a tile's side, and a row is longer than a workgroup.
const ROWS: usize = 40;
const COLUMNS: usize = 264;

/// Every view lies within this many elements.
const STORED: usize = 2 * ROWS * COLUMNS;

#[derive(Clone, Copy)]
struct Arrangement {
    strides: [usize; 2],
    offset: usize,
}

const DENSE: Arrangement = Arrangement { strides: [COLUMNS, 1], offset: 0 };
const SHIFTED: Arrangement = Arrangement { offset: 1, ..DENSE };
const PADDED: Arrangement = Arrangement { strides: [COLUMNS + 1, 1], ..DENSE };
const STEPPED: Arrangement = Arrangement { strides: [2 * COLUMNS, 2], ..DENSE };
const TRANSPOSED: Arrangement = Arrangement { strides: [1, ROWS], ..DENSE };
const ONE_ROW: Arrangement = Arrangement { strides: [0, 1], ..DENSE };
const ONE_COLUMN: Arrangement = Arrangement { strides: [1, 0], ..DENSE };
const ONE_ELEMENT: Arrangement = Arrangement { strides: [0, 0], ..DENSE };

pub(super) struct Case {
    pub name: &'static str,
    dtype: DType,
    /// The views of the result, and then of the two terms.
    views: [Arrangement; 3],
}

pub(super) const CASES: [Case; 7] = [
    Case { name: "the flat traversal", dtype: DType::U32, views: [DENSE, DENSE, ONE_ELEMENT] },
    Case { name: "the flat traversal of unaligned bytes", dtype: DType::U8, views: [SHIFTED, SHIFTED, DENSE] },
    Case { name: "the flat traversal of scattered bytes", dtype: DType::U8, views: [STEPPED, DENSE, ONE_ROW] },
    Case { name: "the grid traversal", dtype: DType::U32, views: [DENSE, ONE_ROW, ONE_COLUMN] },
    Case { name: "the grid traversal of rows that share words", dtype: DType::U8, views: [PADDED, DENSE, STEPPED] },
    Case { name: "the tiles traversal", dtype: DType::U32, views: [DENSE, DENSE, TRANSPOSED] },
    Case { name: "the tiles traversal of bytes", dtype: DType::U8, views: [PADDED, TRANSPOSED, SHIFTED] },
];

impl Case {
    /// The sum and where it goes, in storages of [`STORED`] elements.
    pub fn sum(&self, storages: &[Tensor; 3]) -> Result<(Expr, Tensor)> {
        let [result, left, right] = std::array::from_fn(|index| {
            let Arrangement { strides, offset } = self.views[index];
            storages[index].as_strided([ROWS, COLUMNS], strides.map(|stride| stride as isize), offset)
        });
        Ok((left? + right?, result?))
    }

    pub fn upload(&self, gpu: &Gpu, contents: &[Vec<u8>; 3]) -> Result<[Tensor; 3]> {
        let [result, left, right] = contents.each_ref().map(|bytes| gpu.tensor_from_bytes(bytes, [STORED], self.dtype));
        Ok([result?, left?, right?])
    }

    /// No byte reaches 128, so none carries, and the sum of two elements is the sum of their bytes.
    pub fn contents(&self, random: &mut Rng) -> [Vec<u8>; 3] {
        std::array::from_fn(|_| (0..STORED * self.dtype.size()).map(|_| random.u8(..128)).collect())
    }

    /// The CPU's answer for all of the result's storage, as the bytes beside the view must stay as they are.
    fn on_cpu(&self, [mut result, left, right]: [Vec<u8>; 3]) -> Vec<u8> {
        let size = self.dtype.size();
        for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
            let starts = self.views.map(|view| size * (view.offset + row * view.strides[0] + column * view.strides[1]));
            (0..size).for_each(|byte| result[starts[0] + byte] = left[starts[1] + byte] + right[starts[2] + byte]);
        }
        result
    }
}

pub(super) async fn check(gpu: &Gpu, wait: Wait) -> Result<()> {
    let mut random = Rng::with_seed(1);
    for case in &CASES {
        let contents = case.contents(&mut random);
        let storages = case.upload(gpu, &contents)?;
        let (sum, result) = case.sum(&storages)?;
        sum.eval_into_for(&result, &Target { generic_len: 0, ..gpu.runtime.target() })?;
        let (given, right): (Vec<u8>, _) = (storages[0].fetch_all(wait).await?, case.on_cpu(contents));
        if let Some(byte) = given.iter().zip(&right).position(|(given, right)| given != right) {
            let detail = format!("byte {byte} of a sum is {}, not {}", given[byte], right[byte]);
            return Err(Error::Check { what: case.name, detail });
        }
    }
    Ok(())
}
