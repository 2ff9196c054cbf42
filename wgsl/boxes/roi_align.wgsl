// RoIAlign. A thread finds one bin of one box in up to four channels, which share their positions and weights.
//
// A box's samples lie on a lattice, and each bin has a block of it. A thread sums each row of its block, and adds the
// rows in order. Where that would pass LONGEST_LOOP, it leaves its sum in the result, and goes on in the next round.
// Every pair here is x and then y.

@group(0) @binding(1) var<storage, read_write> result: array<u32>;
@group(0) @binding(2) var<storage, read> lattices: array<Lattice>;
@group(0) @binding(3) var<storage, read> features: array<u32>;

// The fourth operand has no memory. It is the bin's column, with its row in the upper half.
const OPERANDS = 4u;

struct Arguments {
    count: u32,
    round: u32,
    // A thread's channels, from 1 to 4.
    channels: u32,
    // The images that `features` has.
    first_image: u32,
    images: u32,
    width: u32,
    height: u32,
    // The strides of `features`.
    image_stride: u32,
    channel_stride: u32,
    row_stride: u32,
    pixel_stride: u32,
    // The strides of `result`.
    result_channel_stride: u32,
    result_row_stride: u32,
    // A later round has threads for only a few bins of each box. They may move on from `first_bin` by up to `spare`.
    // Both are packed as a bin is.
    first_bin: u32,
    spare: u32,
}

// Each member is a pair of i64. `src/api/boxes/roi_lattice.rs` computes them.
struct Lattice {
    // The first sample, and the steps to the next in its row and in its column, in units of 2^-32 pixels.
    origin: vec4u,
    across: vec4u,
    down: vec4u,
    // The samples in a bin.
    counts: vec4u,
    // The samples that can lie in the image, and the bin that has the first of them.
    starts: vec4u,
    ends: vec4u,
    first_bin: vec4u,
    image: vec4u,
}

fn load_features_f32(at: u32) -> u32 { return features[at]; }

fn halves_of(bin: u32) -> vec2u {
    return vec2u(bin & 0xffffu, bin >> 16u);
}

fn point_add(a: vec4u, b: vec4u) -> vec4u {
    return vec4u(u64_add(a.xy, b.xy), u64_add(a.zw, b.zw));
}

fn point_times(a: vec4u, count: u32) -> vec4u {
    return vec4u(u64_mul(a.xy, vec2u(count, 0u)), u64_mul(a.zw, vec2u(count, 0u)));
}

// The two pixels around a coordinate. They are one if it is whole, or lies past the first or the last centre.
struct Neighbours {
    offsets: vec2u,
    weights: vec2u,
}

// From -1 to the length, as in torchvision.
fn is_within(coordinate: vec2u, length: u32) -> bool {
    return !wide_below(vec2u(0u, length + 1u), coordinate + vec2u(0u, 1u));
}

const F32_TWO_TO_MINUS_24 = (F32_BIAS - 24u) << 23u;

fn neighbours_of(coordinate: vec2u, length: u32, stride: u32) -> Neighbours {
    let fraction = select(0u, coordinate.x >> 8u, coordinate.y < length - 1u);
    let low = min(i32_maximum(coordinate.y, 0u), length - 1u);
    let weight = hardware_mul(hardware_from_integer(fraction), F32_TWO_TO_MINUS_24);
    return Neighbours(vec2u(low, low + min(fraction, 1u)) * stride, vec2u(hardware_sub(F32_ONE, weight), weight));
}

fn load_channels(at: vec4u) -> vec4u {
    return vec4u(load_features_f32(at.x), load_features_f32(at.y), load_features_f32(at.z), load_features_f32(at.w));
}

// A weight is 0 or at least 2^-48. If every pixel of a row is 0 or from 2^-50 to 2^100 in size, its products and sums
// are multiples of 2^-121, and far from overflowing. The hardware then has the same bits, but for the sign of a zero.
fn are_moderate(a: vec4u, b: vec4u, c: vec4u, d: vec4u) -> bool {
    // Doubling drops the sign, and a zero less one is the greatest word.
    let least = min(min(a * 2u - 1u, b * 2u - 1u), min(c * 2u - 1u, d * 2u - 1u));
    let greatest = max(max(a * 2u, b * 2u), max(c * 2u, d * 2u));
    return all(least >= vec4u((F32_BIAS - 50u) << 24u)) & all(greatest < vec4u((F32_BIAS + 100u) << 24u));
}

fn fast_add_weighted(sums: vec4u, pixels: vec4u, weight: u32) -> vec4u {
    return vec4u(
        hardware_add(sums.x, hardware_mul(pixels.x, weight)),
        hardware_add(sums.y, hardware_mul(pixels.y, weight)),
        hardware_add(sums.z, hardware_mul(pixels.z, weight)),
        hardware_add(sums.w, hardware_mul(pixels.w, weight)),
    );
}

// A total starts as +0 and so is never -0, whatever sign the zeros have that are added to it.
fn add_channels(a: vec4u, b: vec4u) -> vec4u {
    return vec4u(f32_add(a.x, b.x), f32_add(a.y, b.y), f32_add(a.z, b.z), f32_add(a.w, b.w));
}

// A pixel that has no weight has no effect, even if it is infinite.
fn slow_add_weighted(sums: vec4u, pixels: vec4u, weight: u32) -> vec4u {
    let kept = select(pixels, vec4u(), f32_abs(weight) == 0u);
    let first = vec2u(f32_mul(kept.x, weight), f32_mul(kept.y, weight));
    return add_channels(sums, vec4u(first, f32_mul(kept.z, weight), f32_mul(kept.w, weight)));
}

fn sum_of_row(planes: vec4u, first: vec4u, across: vec4u, samples: u32) -> vec4u {
    let args = params.args;
    var sums = vec4u();
    var is_fast = true;
    var point = first;
    for (var done = 0u; done < samples; done++) {
        if is_within(point.xy, args.width) & is_within(point.zw, args.height) {
            let x = neighbours_of(point.xy, args.width, args.pixel_stride);
            let y = neighbours_of(point.zw, args.height, args.row_stride);
            let a = load_channels(planes + (y.offsets.x + x.offsets.x));
            let b = load_channels(planes + (y.offsets.x + x.offsets.y));
            let c = load_channels(planes + (y.offsets.y + x.offsets.x));
            let d = load_channels(planes + (y.offsets.y + x.offsets.y));
            let upper = vec2u(hardware_mul(y.weights.x, x.weights.x), hardware_mul(y.weights.x, x.weights.y));
            let lower = vec2u(hardware_mul(y.weights.y, x.weights.x), hardware_mul(y.weights.y, x.weights.y));
            is_fast &= are_moderate(a, b, c, d);
            if is_fast {
                sums = fast_add_weighted(fast_add_weighted(sums, a, upper.x), b, upper.y);
                sums = fast_add_weighted(fast_add_weighted(sums, c, lower.x), d, lower.y);
            } else {
                sums = slow_add_weighted(slow_add_weighted(sums, a, upper.x), b, upper.y);
                sums = slow_add_weighted(slow_add_weighted(sums, c, lower.x), d, lower.y);
            }
        }
        point = point_add(point, across);
    }
    return sums;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let number = thread_number(group, thread);
    if number >= args.count {
        return;
    }
    let at = locate(number, 0u, 0u);
    let lattice = lattices[at.y];
    let image = lattice.image.x - args.first_image;
    let first_bin = halves_of(args.first_bin);
    let shift = min(max(lattice.first_bin.xz, first_bin) - first_bin, halves_of(args.spare));
    let bin = halves_of(at.w) + shift;
    let starts = max(bin * lattice.counts.xz, lattice.starts.xz);
    let samples = max(min((bin + 1u) * lattice.counts.xz, lattice.ends.xz), starts) - starts;
    let rows_in_round = divide(LONGEST_LOOP, samples.x + 1u);
    let rows = select(samples.y, 0u, samples.x == 0u);
    let done = args.round * rows_in_round;
    if (image >= args.images) | ((args.round != 0u) & (done >= rows)) {
        return;
    }

    // A thread with fewer than four channels does its last one several times.
    let channels = min(vec4u(0u, 1u, 2u, 3u), vec4u(args.channels - 1u));
    let planes = at.z + image * args.image_stride + channels * args.channel_stride;
    let places = at.x + shift.y * args.result_row_stride + shift.x + channels * args.result_channel_stride;
    var totals = vec4u();
    if args.round != 0u {
        totals = vec4u(result[places.x], result[places.y], result[places.z], result[places.w]);
    }
    var point = point_add(point_times(lattice.across, starts.x), point_times(lattice.down, starts.y + done));
    point = point_add(point, lattice.origin);
    for (var row = done; row < min(done + rows_in_round, rows); row++) {
        totals = add_channels(totals, sum_of_row(planes, point, lattice.across, samples.x));
        point = point_add(point, lattice.down);
    }
    if rows - done <= rows_in_round {
        let count = max(f32_from_u64(mul_wide(lattice.counts.x, lattice.counts.z)), F32_ONE);
        let first = vec2u(f32_div(totals.x, count), f32_div(totals.y, count));
        totals = vec4u(first, f32_div(totals.z, count), f32_div(totals.w, count));
    }
    result[places.x] = totals.x;
    result[places.y] = totals.y;
    result[places.z] = totals.z;
    result[places.w] = totals.w;
}
