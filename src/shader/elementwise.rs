//! Joins a program to a walk: the glue that loads each lane, calls `compute` and stores the results.

use std::sync::Arc;

use smallvec::SmallVec;

use super::memory::{self, Binding, Cell};
use super::numbers::wgsl_type;
use super::program::Program;
use crate::plan::{Access, TILE_SLOTS, Traversal, Walk};
use crate::types::DType;

/// The binding that an operand is reached through. Operands in one page of a written storage share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    pub binding: u8,
    pub writable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Elementwise {
    pub program: Arc<Program>,
    pub walk: Walk,
    pub placements: SmallVec<[Placement; 8]>,
}

#[derive(Clone, Copy)]
struct Operand {
    index: usize,
    dtype: DType,
    access: Access,
    binding: Binding,
}

impl Operand {
    /// Its entry in the column of a table whose columns are called `table0` and so on.
    fn entry(self, table: &str) -> String {
        format!("{table}{}[{}]", self.index / 4, self.index % 4)
    }

    fn stride(self, axis: u32) -> String {
        format!("strides({axis}u, {}u)[{}]", self.index / 4, self.index % 4)
    }

    fn cell_offsets(self, cells: &str) -> String {
        format!("cell_offsets(tile, {cells}, {}, {}, {})", self.entry("starts"), self.stride(0), self.stride(1))
    }
}

impl Elementwise {
    pub fn label(&self) -> String {
        let names = |types: Vec<DType>| types.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(", ");
        let outputs = self.program.operand_types().take(self.program.outputs.len()).collect();
        let inputs = names(self.program.inputs.to_vec());
        format!("{} ({inputs}) -> {}, {}", self.program.summary(), names(outputs), self.walk.traversal)
    }

    fn run_words(&self, dtype: DType) -> u32 {
        self.walk.lanes * dtype.size() as u32 / 4
    }

    /// The first operand on a binding decides its cell, and outputs come first.
    pub(super) fn bindings(&self) -> Vec<Binding> {
        let mut bindings = Vec::new();
        for (operand, (dtype, placement)) in self.program.operand_types().zip(&self.placements).enumerate() {
            if usize::from(placement.binding) == bindings.len() {
                let cell = match self.walk.access[operand] {
                    Access::Aligned => Cell::Words(self.run_words(dtype).min(4)),
                    _ => Cell::for_elements(dtype, operand < self.program.outputs.len()),
                };
                bindings.push(Binding { index: bindings.len(), cell, writable: placement.writable });
            }
        }
        bindings
    }

    pub(super) fn write(&self, text: &mut String) {
        let bindings = self.bindings();
        let operands: Vec<_> = (self.program.operand_types().zip(&self.walk.access).zip(&self.placements).enumerate())
            .map(|(index, ((dtype, &access), placement))| Operand {
                index,
                dtype,
                access,
                binding: bindings[usize::from(placement.binding)],
            })
            .collect();
        let (outputs, inputs) = operands.split_at(self.program.outputs.len());

        emit!(text, "const LANES = {}u;", self.walk.lanes);
        bindings.iter().for_each(|binding| binding.declare(text));
        for &Operand { index, dtype, binding, .. } in inputs {
            emit!(text, "fn load{index}(at: u32) -> {} {{ return {}; }}", wgsl_type(dtype), binding.load(dtype, "at"));
            emit!(text, "var<workgroup> staged{index}: array<{}, {TILE_SLOTS}>;", wgsl_type(dtype));
        }
        for output in outputs {
            output.binding.declare_store(text, &format!("store{}", output.index), output.dtype);
        }
        let width = self.program.width(self.lanes().len());
        self.program.write(text, width);

        emit!(text, "fn kernel(group: vec3u, thread: u32) {{");
        match self.walk.traversal {
            Traversal::Flat => self.locate_flat(text, &operands),
            Traversal::Grid => self.locate_grid(text, &operands),
            Traversal::Tiles => self.locate_tiles(text, &operands),
        }
        let loaded: Vec<_> = inputs.iter().map(|&input| self.load(text, input)).collect();
        if inputs.iter().any(|input| input.access == Access::Staged) {
            emit!(text, "    workgroupBarrier();");
        }
        for first in self.lanes().step_by(width) {
            let arguments: Vec<_> = loaded.iter().map(|lanes| lanes[first..first + width].join(", ")).collect();
            emit!(text, "    let results{} = compute({});", first / width, arguments.join(", "));
        }
        for &output in outputs {
            let result = |lane: usize| format!("results{}.output{}_{}", lane / width, output.index, lane % width);
            self.store(text, output, &self.lanes().map(result).collect::<Vec<_>>());
        }
        emit!(text, "}}");
    }

    fn lanes(&self) -> std::ops::Range<usize> {
        0..self.walk.lanes as usize
    }

    // Each `locate_` defines `atN` for operand N: an array or vector of offsets if it is scattered, otherwise the
    // offset of lane 0. It also defines `run` for aligned outputs, or `inside` for scattered ones.

    fn locate_flat(&self, text: &mut String, operands: &[Operand]) {
        let first_lanes = if operands[0].access == Access::Aligned {
            emit!(text, "    let run = flat_run(group, thread);");
            emit!(text, "    if run.begin >= run.end {{ return; }}");
            "run_lanes(run)"
        } else {
            emit!(text, "    let indices = spread_indices(group, thread);");
            emit!(text, "    let inside = indices < vec4u(params.count);");
            emit!(text, "    if !inside.x {{ return; }}");
            "spread_lanes(indices)"
        };
        let any_scattered = |operands: &[Operand]| operands.iter().any(|operand| operand.access == Access::Scattered);
        for quad in (0..self.lanes().len().div_ceil(4)).filter(|_| any_scattered(operands)) {
            let lanes = quad.checked_sub(1).map_or(first_lanes.into(), |before| format!("next_lanes(lanes{before})"));
            emit!(text, "    let lanes{quad} = {lanes};");
            for (column, _) in operands.chunks(4).enumerate().filter(|(_, four)| any_scattered(four)) {
                emit!(text, "    let offsets{column}_{quad} = locate_lanes(lanes{quad}, {column}u);");
            }
        }
        for column in 0..operands.len().div_ceil(4) {
            emit!(text, "    let starts{column} = params.starts[{column}];");
        }
        for &operand in operands {
            let (column, row) = (operand.index / 4, operand.index % 4);
            let at = match operand.access {
                Access::Scattered => {
                    self.lane_array(|lane| format!("offsets{column}_{}[{}][{row}]", lane / 4, lane % 4))
                }
                Access::Repeated => operand.entry("starts"),
                _ => format!("{} + run.first", operand.entry("starts")),
            };
            emit!(text, "    let at{} = {at};", operand.index);
        }
    }

    fn locate_grid(&self, text: &mut String, operands: &[Operand]) {
        emit!(text, "    let place = grid_place(group, thread);");
        emit!(text, "    if place.idle {{ return; }}");
        for column in 0..operands.len().div_ceil(4) {
            emit!(text, "    let starts{column} = locate(place.row, 1u, {column}u);");
        }
        emit!(text, "    let run = run_in_row(place.run, starts0.x, extent(0u));");
        emit!(text, "    if run.begin >= run.end {{ return; }}");
        for &operand in operands {
            let (start, stride) = (operand.entry("starts"), operand.stride(0));
            let at = match operand.access {
                Access::Scattered => self.lane_array(|lane| format!("{start} + (run.first + {lane}u) * {stride}")),
                Access::Repeated => start,
                _ => format!("{start} + run.first"),
            };
            emit!(text, "    let at{} = {at};", operand.index);
        }
    }

    fn locate_tiles(&self, text: &mut String, operands: &[Operand]) {
        let cells = if operands[0].access == Access::Aligned { "run_cells" } else { "spread_cells" };
        emit!(text, "    let tile = tile_at(group);");
        emit!(text, "    if tile.plane >= params.planes {{ return; }}");
        emit!(text, "    let cells = {cells}(thread);");
        emit!(text, "    let inside = cells_inside(tile, cells);");
        emit!(text, "    let staging = staging_cells(thread);");
        for column in 0..operands.len().div_ceil(4) {
            emit!(text, "    let starts{column} = locate(tile.plane, 2u, {column}u);");
        }
        for &operand in operands {
            let at = match operand.access {
                Access::Staged => operand.cell_offsets("staging"),
                Access::Scattered => operand.cell_offsets("cells"),
                _ => format!("{}.x", operand.cell_offsets("cells")),
            };
            emit!(text, "    let at{} = {at};", operand.index);
        }
    }

    fn lane_array(&self, element: impl Fn(usize) -> String) -> String {
        format!("array({})", self.lanes().map(element).collect::<Vec<_>>().join(", "))
    }

    /// Writes an input's loads, and gives its value in each lane.
    fn load(&self, text: &mut String, input: Operand) -> Vec<String> {
        let Operand { index, dtype, .. } = input;
        let mut each_lane = |statement: &dyn Fn(usize) -> String| {
            self.lanes().for_each(|lane| emit!(text, "    {};", statement(lane)));
        };
        match input.access {
            Access::Scattered => {
                each_lane(&|lane| format!("let value{index}_{lane} = load{index}(at{index}[{lane}])"));
                self.lanes().map(|lane| format!("value{index}_{lane}")).collect()
            }
            Access::Staged => {
                each_lane(&|lane| {
                    format!("staged{index}[cell_slots(staging)[{lane}]] = load{index}(at{index}[{lane}])")
                });
                self.lanes().map(|lane| format!("staged{index}[cell_slots(cells)[{lane}]]")).collect()
            }
            Access::Repeated => {
                emit!(text, "    let value{index} = load{index}(at{index});");
                self.lanes().map(|_| format!("value{index}")).collect()
            }
            Access::Aligned | Access::Shifted => {
                let words = self.load_run(text, input);
                self.lanes().map(|lane| memory::unpack(dtype, &words, lane)).collect()
            }
        }
    }

    /// Writes the loads of a run, and gives its words.
    fn load_run(&self, text: &mut String, Operand { index, dtype, access, binding }: Operand) -> Vec<String> {
        let (words, size, buffer) = (self.run_words(dtype), dtype.size() as u32, binding.index);
        let name = |part: u32| format!("part{index}_{part}");
        if access == Access::Aligned && binding.cell == Cell::Words(words.min(4)) {
            let cells = words.div_ceil(4);
            for part in 0..cells {
                emit!(
                    text,
                    "    let {} = cell{buffer}(at{index} / {}u + {part}u);",
                    name(part),
                    self.walk.lanes / cells
                );
            }
            return (0..cells).flat_map(|part| memory::words_of(&name(part), words.min(4))).collect();
        }
        // The shift is signed, as a run may start before its binding does.
        emit!(text, "    let first{index} = i32_shr(at{index} * {size}u, 2u);");
        for part in 0..words + u32::from(size < 4) {
            emit!(text, "    let {} = word{buffer}(first{index} + {part}u);", name(part));
        }
        let funnel = |part| format!("funnel({}, {}, at{index} * {size}u)", name(part), name(part + 1));
        (0..words).map(|part| if size < 4 { funnel(part) } else { name(part) }).collect()
    }

    fn store(&self, text: &mut String, output @ Operand { index, dtype, access, binding }: Operand, lanes: &[String]) {
        if access == Access::Shifted {
            return store_shared_run(text, output, lanes);
        }
        if binding.cell == Cell::Atomic {
            // All the loads come first, so that their latencies overlap.
            for (lane, value) in lanes.iter().enumerate() {
                emit!(text, "    let change{index}_{lane} = store{index}_change(at{index}[{lane}], {value});");
            }
            for lane in self.lanes() {
                emit!(text, "    if inside[{lane}] {{ store{index}_apply(at{index}[{lane}], change{index}_{lane}); }}");
            }
            return;
        }
        if access != Access::Aligned {
            for (lane, value) in lanes.iter().enumerate() {
                emit!(text, "    if inside[{lane}] {{ store{index}(at{index}[{lane}], {value}); }}");
            }
            return;
        }
        let (words, cell) = (memory::pack(dtype, lanes), binding.cell.wgsl_type());
        let lanes_per_cell = lanes.len() / words.len().div_ceil(4);
        for (part, words) in words.chunks(4).enumerate() {
            let place = format!("buffer{}[at{index} / {lanes_per_cell}u + {part}u]", binding.index);
            let fresh = format!("{cell}({})", words.join(", "));
            if self.walk.traversal == Traversal::Tiles {
                emit!(text, "    if inside.x {{ {place} = {fresh}; }}");
                continue;
            }
            let name = format!("result{index}_{part}");
            let [old, new] = ["old", &name].map(|cell| memory::words_of(cell, words.len() as u32));
            let merged = |word: usize| {
                format!("keep_outside(run, {}u, {}u, {}, {})", dtype.size(), 4 * part + word, old[word], new[word])
            };
            emit!(text, "    var {name} = {fresh};");
            emit!(text, "    if !run_is_whole(run) {{\n        let old = {place};");
            emit!(
                text,
                "        {name} = {cell}({});\n    }}",
                (0..words.len()).map(merged).collect::<Vec<_>>().join(", ")
            );
            emit!(text, "    {place} = {name};");
        }
    }
}

/// Stores a run word by word, and flips only its own bits where it meets the end of a row.
fn store_shared_run(text: &mut String, Operand { index, dtype, binding, .. }: Operand, lanes: &[String]) {
    let (words, size) = (memory::pack(dtype, lanes), dtype.size());
    let place = |word: usize| format!("&buffer{}[at{index} / {}u + {word}u]", binding.index, 4 / size);
    emit!(text, "    if run_is_whole(run) {{");
    for (word, fresh) in words.iter().enumerate() {
        emit!(text, "        atomicStore({}, {fresh});", place(word));
    }
    emit!(text, "    }} else {{");
    for (word, fresh) in words.iter().enumerate() {
        emit!(
            text,
            "        atomicXor({0}, keep_outside(run, {size}u, {word}u, 0u, atomicLoad({0}) ^ {fresh}));",
            place(word)
        );
    }
    emit!(text, "    }}");
}
