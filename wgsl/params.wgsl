// The uniform buffer of every kernel. The kernel's own file declares `Arguments` and `OPERANDS`, and
// `src/shader/params.rs` writes the words.

// Each row of the tables below has a word for each operand, and then one more, in this many vec4u.
const OPERAND_VEC4S = OPERANDS / 4u + 1u;

struct Params {
    args: Arguments,
    // Always 0, which no compiler can know. See `seal` and `divide`.
    @align(16) zero: u32,
    // The number of axes in use.
    rank: u32,
    // The number of workgroups along the grid's x axis.
    grid_width: u32,
    // Another 0, which hides a loop's count so that it is not unrolled. Mesa may compile a kernel again for the value
    // of a uniform that bounds a loop. If that were `zero`, every seal would go with it.
    loop_zero: u32,
    // The bits of three f32 that no compiler can know either. Made from `zero`, the last two would show their signs,
    // and fast math moves a negation to where it changes the sign of a zero.
    one: u32,
    minus_one: u32,
    minus_zero: u32,
    // Where each operand's first element lies in its binding.
    starts: array<vec4u, OPERAND_VEC4S>,
    // For each axis, each operand's stride, and then the extent.
    axes: array<vec4u, MOST_AXES * OPERAND_VEC4S>,
}

@group(0) @binding(0) var<uniform> params: Params;
