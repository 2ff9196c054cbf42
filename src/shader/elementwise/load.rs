//! The second part of an element-wise kernel: from each input's address to its value in each lane.

use super::locate::{FILLED_SLOTS, OWN_SLOTS};
use super::{BoundOperand, Lanes};
use crate::plan::Access;
use crate::shader::memory::{self, Unit};
use crate::shader::numbers::wgsl_type;

/// The linker drops what an input's access does not use.
pub(super) fn declare(text: &mut String, inputs: &[BoundOperand<'_>]) {
    for &BoundOperand { index, dtype, binding, .. } in inputs {
        emit!(text, "fn load{index}(at: u32) -> {} {{ return {}; }}", wgsl_type(dtype), binding.load(dtype, "at"));
        emit!(text, "var<workgroup> staged{index}: array<{}, TILE_SLOTS>;", wgsl_type(dtype));
    }
}

pub(super) fn write(text: &mut String, inputs: &[BoundOperand<'_>], lanes: usize) -> Vec<Lanes> {
    emit!(text, "    // Load.");
    let values = inputs.iter().map(|input| load(text, input, lanes)).collect();
    if inputs.iter().any(|input| input.access == Access::Staged) {
        emit!(text, "    workgroupBarrier();");
    }
    values
}

fn load(text: &mut String, input @ &BoundOperand { index, dtype, .. }: &BoundOperand<'_>, lanes: usize) -> Lanes {
    let at = input.address();
    match input.access {
        Access::Scattered => {
            (0..lanes).for_each(|lane| emit!(text, "    let value{index}_{lane} = load{index}({at}[{lane}]);"));
            (0..lanes).map(|lane| format!("value{index}_{lane}")).collect()
        }
        Access::Staged => {
            for lane in 0..lanes {
                emit!(text, "    staged{index}[{FILLED_SLOTS}[{lane}]] = load{index}({at}[{lane}]);");
            }
            (0..lanes).map(|lane| format!("staged{index}[{OWN_SLOTS}[{lane}]]")).collect()
        }
        Access::Repeated => {
            emit!(text, "    let value{index} = load{index}({at});");
            vec![format!("value{index}"); lanes]
        }
        Access::Aligned | Access::Shifted => {
            let words = load_run(text, input, lanes as u32);
            (0..lanes).map(|lane| memory::unpack(dtype, &words, lane)).collect()
        }
    }
}

/// Writes the loads of a run, and gives its words.
fn load_run(text: &mut String, input: &BoundOperand<'_>, lanes: u32) -> Vec<String> {
    let &BoundOperand { index, dtype, access, binding } = input;
    let (at, buffer, size) = (input.address(), &binding.name, dtype.size() as u32);
    let words = lanes * size / 4;
    let name = |part: u32| format!("part{index}_{part}");
    // An input that shares an output's binding has that output's unit, which may not suit it.
    if access == Access::Aligned && binding.unit == Unit::for_runs_of(dtype, lanes) {
        let units = words.div_ceil(4);
        for part in 0..units {
            emit!(text, "    let {} = {buffer}_unit({at} / {}u + {part}u);", name(part), lanes / units);
        }
        return (0..units).flat_map(|part| memory::words_of(&name(part), words.min(4))).collect();
    }
    // The shift is signed, as a run may start before its binding does.
    emit!(text, "    let first{index} = i32_shr({at} * {size}u, 2u);");
    // A run of narrow elements may start within a word, and so end within one more.
    for part in 0..words + u32::from(size < 4) {
        emit!(text, "    let {} = {buffer}_word(first{index} + {part}u);", name(part));
    }
    let funnel = |part| format!("funnel({}, {}, {at} * {size}u)", name(part), name(part + 1));
    (0..words).map(|part| if size < 4 { funnel(part) } else { name(part) }).collect()
}
