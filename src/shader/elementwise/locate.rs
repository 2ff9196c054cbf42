//! The first part of an element-wise kernel: where a thread's elements lie. Only this part knows the traversal.

use std::collections::BTreeSet;

use super::{BoundOperand, Code, array, write_block};
use crate::plan::{Access, Iteration, Pattern, Stretch, Traversal, Unrolled, Walk};

/// How a thread knows which of its elements lie inside the tensor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    /// The WGSL variable `vector`, a `Vector`, has their range along the row.
    Vector(Unrolled),
    /// The WGSL variable `inside` has a bool for each element. Those of an aligned output are then all inside or all
    /// outside.
    Elements,
}

/// The WGSL for the slots of a tile that a thread fills with a staged input, and for those that it reads back. They are
/// worked out where they are used: doing so before the loads makes a transpose with an odd side slower on NVIDIA.
pub(super) const FILLED_SLOTS: &str = "cell_slots(staging)";
pub(super) const OWN_SLOTS: &str = "cell_slots(cells)";

/// The traversal's own functions, and its `Arguments`.
pub(super) fn source(traversal: Traversal) -> &'static str {
    match traversal {
        Traversal::Flat => include_str!("../../../wgsl/walks/flat.wgsl"),
        Traversal::Grid => include_str!("../../../wgsl/walks/grid.wgsl"),
        Traversal::Tiles => include_str!("../../../wgsl/walks/tiles.wgsl"),
    }
}

/// Ends threads that have nothing to do, and defines every operand's address.
pub(super) fn write(code: &mut Code, walk: &Walk, operands: &[BoundOperand<'_>]) -> Edge {
    let (edge, addresses) = match walk.traversal {
        Traversal::Flat => flat(code, operands, walk),
        Traversal::Grid => (Edge::Vector(walk.unrolled), grid(code, operands, walk)),
        Traversal::Tiles => (Edge::Elements, tiles(&mut code.once, operands)),
    };
    for (operand, address) in operands.iter().zip(addresses).filter(|(operand, _)| operand.source == operand.index) {
        emit!(code.part_for(operand), "    let {} = {address};", operand.address());
    }
    edge
}

/// Defines `vector` for each iteration. `threads` is the first three arguments of `iterations_in_row`.
fn find_vectors(code: &mut Code, walk: &Walk, threads: &str, row_length: &str) {
    let phase = walk.unrolled.phase.map_or("starts0.x % VECTOR_WIDTH".into(), |phase| format!("{phase}u"));
    emit!(code.once, "    let iterations = iterations_in_row({threads}, {phase}, {row_length});");
    if walk.iteration == Iteration::AlongRow {
        code.loop_head =
            Some("for (var number = iterations.first; number < iterations.end; number += iterations.step)");
    } else {
        emit!(code.once, "    let number = iterations.first;\n    if number >= iterations.end {{ return; }}");
    }
    emit!(code.each_iteration, "    let vector = vector_in_row(number, {phase}, {row_length});");
}

fn flat(code: &mut Code, operands: &[BoundOperand<'_>], walk: &Walk) -> (Edge, Vec<String>) {
    let vector_width = walk.vector_width as usize;
    define_starts(&mut code.once, operands, |vec4_index| format!("params.starts[{vec4_index}]"));
    let (edge, first_coordinates) = if operands[0].access == Access::Aligned {
        // With a contiguous output, all its elements are one row.
        find_vectors(code, walk, "group_number(group), WORKGROUP_SIZE, thread", "params.args.count");
        (Edge::Vector(walk.unrolled), "vector_coordinates(vector)")
    } else {
        emit!(code.once, "    let indices = spread_indices(group, thread);");
        emit!(code.once, "    let inside = indices < vec4u(params.args.count);");
        emit!(code.once, "    if !inside.x {{ return; }}");
        (Edge::Elements, "spread_coordinates(indices)")
    };
    let text = &mut code.each_iteration;
    // The offsets of scattered operands are worked out for four elements of four operands at a time.
    let scattered = vec4_indices_with(operands, |access| access == Access::Scattered);
    for four in (0..vector_width.div_ceil(4)).filter(|_| !scattered.is_empty()) {
        let these = four
            .checked_sub(1)
            .map_or(first_coordinates.into(), |before| format!("next_coordinates(coordinates{before})"));
        emit!(text, "    let coordinates{four} = {these};");
        for vec4_index in &scattered {
            emit!(text, "    let offsets{vec4_index}_{four} = locate_elements(coordinates{four}, {vec4_index}u);");
        }
    }
    let by_rows = vec4_indices_with(operands, Access::goes_by_rows);
    if !by_rows.is_empty() {
        follow_rows(code, &by_rows);
    }
    let address = |operand: &BoundOperand<'_>| {
        let (vec4_index, word) = (operand.index / 4, operand.index % 4);
        match operand.access {
            Access::Scattered => {
                array(vector_width, |element| format!("offsets{vec4_index}_{}[{}][{word}]", element / 4, element % 4))
            }
            Access::VectorPerRow | Access::OnePerRow => format!("own_row{vec4_index}[{word}]"),
            Access::Repeated => start(operand),
            Access::Patterned(pattern) => patterned(&start(operand), pattern, walk),
            _ => format!("{} + vector.first", start(operand)),
        }
    };
    (edge, operands.iter().map(address).collect())
}

/// Defines `row` and the offsets there. In long rows, most of a thread's iterations stay in the row of the one before.
fn follow_rows(code: &mut Code, vec4_indices: &BTreeSet<usize>) {
    let mut search = String::new();
    emit!(code.once, "    var row_number = NO_ROW;\n    var row_at: vec2u;");
    emit!(search, "    row_number = divide(vector.first + vector.begin, extent(0u));");
    emit!(search, "    row_at = split_row(row_number);");
    for vec4_index in vec4_indices {
        emit!(code.once, "    var row_starts{vec4_index}: vec4u;");
        emit!(search, "    row_starts{vec4_index} = locate_row(row_at, {vec4_index}u);");
    }
    let text = &mut code.each_iteration;
    write_block(text, "if !starts_in_row(vector, row_number)", &search);
    emit!(text, "    let row = row_of_vector(vector, row_number);");
    for vec4_index in vec4_indices {
        emit!(text, "    let own_row{vec4_index} = row_starts{vec4_index} + row.place * strides(0u, {vec4_index}u);");
    }
}

/// Gives the WGSL for an operand's address in the next row, for a vector that passes the end of its own.
pub(super) fn next_row(text: &mut String, operands: &[BoundOperand<'_>]) -> impl Fn(usize) -> String + use<> {
    for vec4_index in vec4_indices_with(operands, Access::goes_by_rows) {
        emit!(text, "    let next_row{vec4_index} = locate_next_row(row, row_at, {vec4_index}u);");
    }
    |index| format!("next_row{}[{}]", index / 4, index % 4)
}

/// The indices of the `vec4u`s of four operands that hold an operand with such an access.
fn vec4_indices_with(operands: &[BoundOperand<'_>], is_such: impl Fn(Access) -> bool) -> BTreeSet<usize> {
    operands.iter().filter(|operand| is_such(operand.access)).map(|operand| operand.source / 4).collect()
}

fn grid(code: &mut Code, operands: &[BoundOperand<'_>], walk: &Walk) -> Vec<String> {
    let (vector_width, row_axis) = (walk.vector_width as usize, walk.unrolled.axes);
    emit!(code.once, "    let place = grid_place(group, thread);");
    emit!(code.once, "    if place.idle {{ return; }}");
    let goes_down = matches!(walk.iteration, Iteration::DownColumn { .. });
    let first_row = if goes_down { "place.row * params.args.iterations" } else { "place.row" };
    define_starts(&mut code.once, operands, |vec4_index| {
        format!("locate({first_row}, {}u, {vec4_index}u)", row_axis + 1)
    });
    if goes_down {
        emit!(code.once, "    let number = place.stretch * params.args.across + place.across;");
        emit!(code.once, "    if number >= count_vectors(starts0.x % VECTOR_WIDTH, extent(0u)) {{ return; }}");
        emit!(code.once, "    let vector = vector_in_row(number, starts0.x % VECTOR_WIDTH, extent(0u));");
        emit!(code.once, "    let rows = rows_in_column({first_row});");
        code.loop_head = Some("for (var down = 0u; down < rows; down++)");
    } else {
        find_vectors(code, walk, "place.stretch, params.args.across, place.across", &format!("extent({row_axis}u)"));
    }
    let address = |operand: &BoundOperand<'_>| {
        let below = if goes_down && !operand.is_invariant {
            format!(" + down * {}", stride(operand, 1))
        } else {
            String::new()
        };
        let (start, stride) = (start(operand) + &below, stride(operand, 0));
        match operand.access {
            Access::Scattered => {
                array(vector_width, |element| format!("{start} + (vector.first + {element}u) * {stride}"))
            }
            Access::Patterned(pattern) => patterned(&start, pattern, walk),
            Access::Repeated => start,
            _ => format!("{start} + vector.first"),
        }
    };
    operands.iter().map(address).collect()
}

/// Only whole workgroups end here, as every thread of a tile must reach the barrier.
fn tiles(text: &mut String, operands: &[BoundOperand<'_>]) -> Vec<String> {
    let cells = if operands[0].access == Access::Aligned { "vector_cells" } else { "spread_cells" };
    emit!(text, "    let tile = tile_at(group);");
    emit!(text, "    if tile.plane >= params.args.planes {{ return; }}");
    emit!(text, "    let cells = {cells}(thread);");
    emit!(text, "    let inside = cells_inside(tile, cells);");
    emit!(text, "    let staging = staging_cells(thread);");
    define_starts(text, operands, |vec4_index| format!("locate(tile.plane, 2u, {vec4_index}u)"));
    let address = |operand: &BoundOperand<'_>| {
        let (start, across, down) = (start(operand), stride(operand, 0), stride(operand, 1));
        let offsets = |cells: &str| format!("cell_offsets(tile, {cells}, {start}, {across}, {down})");
        match operand.access {
            Access::Staged => offsets("staging"),
            Access::Scattered => offsets("cells"),
            _ => offsets("cells") + ".x",
        }
    };
    operands.iter().map(address).collect()
}

/// Defines the offsets from which a thread counts, four operands to a `vec4u`.
fn define_starts(text: &mut String, operands: &[BoundOperand<'_>], starts: impl Fn(usize) -> String) {
    (0..operands.len().div_ceil(4))
        .for_each(|vec4_index| emit!(text, "    let starts{vec4_index} = {};", starts(vec4_index)));
}

/// Where the first stretch of a vector starts. The sums wrap, which takes care of negative steps.
fn patterned(start: &str, pattern: Pattern, walk: &Walk) -> String {
    let first = format!("{start} + {}u", pattern.start(walk) as u32);
    if pattern.down == 0 { first } else { format!("{first} + vector.first * {}u", pattern.down as u32) }
}

/// Where any stretch of a patterned input starts.
pub(super) fn stretch(input: &BoundOperand<'_>, stretch: Stretch) -> String {
    let stride = |axis| stride(&BoundOperand { index: input.source, ..*input }, axis);
    let indices = (0..).zip(stretch).filter(|&(_, index)| index != 0);
    indices.fold(input.address(), |sum, (axis, index)| format!("({sum} + {index}u * {})", stride(axis)))
}

fn start(operand: &BoundOperand<'_>) -> String {
    format!("starts{}[{}]", operand.index / 4, operand.index % 4)
}

fn stride(operand: &BoundOperand<'_>, axis: u32) -> String {
    format!("strides({axis}u, {}u)[{}]", operand.index / 4, operand.index % 4)
}
