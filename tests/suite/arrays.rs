//! ndarray in and out.

use ndarray::{Array, arr0, s};

use crate::gpu;

#[test]
fn arrays_of_any_layout_come_back_equal() {
    let array = Array::from_shape_fn((5, 6, 7), |(i, j, k)| (100 * i + 10 * j + k) as i16);
    let (row, scalar) = (array.slice(s![0, 0, ..]), arr0(3));
    let views = [
        array.view().into_dyn(),
        array.t().into_dyn(),
        array.slice(s![1..;2, ..;-1, 2]).into_dyn(),
        array.slice(s![.., 0..0, ..]).into_dyn(),
        row.broadcast((3, 7)).unwrap().into_dyn(),
        scalar.view().into_dyn(),
    ];
    for view in views {
        let tensor = gpu().tensor_from_array(&view).unwrap();
        assert_eq!(tensor.to_array::<i16>().unwrap(), view);
        let reversed = tensor.permute((0..view.ndim()).rev().collect::<Vec<_>>()).unwrap();
        assert_eq!(pollster::block_on(reversed.read_array::<i16>()).unwrap(), view.t());
    }
}
