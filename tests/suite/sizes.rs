//! Tensors past one grid axis and one binding. `tests/memory.rs` and the `huge` example go past 2^32 elements.

use stridewise::{DType, Expr, Limits};

use crate::{gpu, limited, values};

/// There the library cuts work into shorter dispatches than a binding or a grid's axis would.
fn is_software_gl() -> bool {
    gpu().adapter().backend == "gl" && gpu().adapter().is_software
}

#[test]
fn a_grid_folds_past_65535_workgroups() {
    let (rows, columns) = (8192, 4096);
    let [column, row] = [(rows, columns), (columns, 1)]
        .map(|(len, step)| crate::vector(&(0..len).map(|index| (index * step) as u64).collect::<Vec<_>>()));
    let counting = (column.unsqueeze(1).unwrap() + row).cast(DType::U32).eval().unwrap();
    assert!(values::<u32>(&counting + 1).into_iter().eq(1..=(rows * columns) as u32));

    let bytes = counting.reshape([rows * columns]).unwrap().view_as(DType::U8).unwrap();
    let reversed = values::<u8>(bytes.flip(0).unwrap() + 1);
    let want = (0..(rows * columns) as u32).flat_map(u32::to_le_bytes).map(|byte| byte.wrapping_add(1));
    assert!(reversed.iter().copied().rev().eq(want));

    // With a scattered output a thread does only four elements, so this grid is the longest.
    let even = bytes.slice_step(0, .., 2).unwrap();
    let plan = (&even + 1).explain_into(&even).unwrap();
    let is_cut = is_software_gl();
    assert_eq!((plan.dispatches() > 1, plan.kernels[0].grid[1] > 1), (is_cut, !is_cut), "{plan}");
    (&even + 1).eval_into(&even).unwrap();
    let want = reversed.into_iter().rev().enumerate().map(|(index, byte)| byte.wrapping_sub(index as u8 % 2));
    assert!(bytes.to_vec::<u8>().unwrap().into_iter().eq(want));
}

#[test]
fn transfers_go_in_chunks_across_buffers() {
    let host: Vec<u16> = (0..3_000_001u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 9) as u16).collect();
    for gpu in [gpu(), &limited(Limits::webgpu().with_buffer_bytes(4096))] {
        let tensor = gpu.tensor(&host, [host.len()]).unwrap();
        let mut back = vec![0u16; host.len() - 1];
        tensor.slice(0, 1..).unwrap().copy_to_slice(&mut back).unwrap();
        assert!(back == host[1..]);
        tensor.flip(0).unwrap().write(&host).unwrap();
        assert!(tensor.to_vec::<u16>().unwrap().iter().eq(host.iter().rev()));
    }
}

#[test]
fn a_vast_plan_is_told_without_its_memory() {
    let gpu = limited(if is_software_gl() { Limits::webgpu().with_binding_bytes(1 << 24) } else { Limits::webgpu() });
    let side = gpu.zeros([1 << 18], DType::U8).unwrap();
    let outer: Expr = side.unsqueeze(1).unwrap() + &side;
    assert_eq!(outer.explain().unwrap().dispatches(), (1 << 36) / gpu.limits().binding_bytes);
    assert_eq!(gpu.counters().bytes_live, 1 << 18);
}
