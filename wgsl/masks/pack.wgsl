// Packs masks to a bit for each pixel. A thread makes one word.
//
// Only counts matter, so any order of bits will do that is the same in both sets. A vector is four neighbouring pixels,
// and word w has every `words`th vector from number w on, so neighbouring threads read neighbouring vectors. Each of a
// vector's pixels goes to another byte of the word, which is where it already lies if pixels are bytes.

// The bits of the pixels, as unsigned integers.
@group(0) @binding(1) var<storage, read> pixels: array<u32>;
// Groups of four words: the first of every mask, then the second, and so on.
@group(0) @binding(2) var<storage, read_write> packed: array<u32>;

const OPERANDS = 1u;

struct Arguments {
    first_workgroup: u32,
    // The masks of this dispatch, the place of the first among all, and the number of all.
    masks: u32,
    first_mask: u32,
    all_masks: u32,
    // The packed words and the pixels of each mask.
    words: u32,
    length: u32,
    // The pixels in a row, or 0 if each row continues into the next.
    width: u32,
    row_stride: u32,
    pixel_stride: u32,
    // 1 if each element of `pixels` is a whole vector of four bytes.
    has_whole_vectors: u32,
    // 1 if neighbouring threads should take neighbouring masks, as those lie closer than pixels do.
    is_interleaved: u32,
}

fn load_pixels_u64(at: u32) -> vec2u { return vec2u(pixels[at * 2u], pixels[at * 2u + 1u]); }

fn is_in_mask(start: u32, wanted: u32) -> u32 {
    let args = params.args;
    let pixel = min(wanted, args.length - 1u);
    var at = start + pixel * args.pixel_stride;
    if args.width != 0u {
        at += divide(pixel, args.width) * (args.row_stride - args.width * args.pixel_stride);
    }
    return u32((wanted < args.length) & !wide_is_zero(load_pixels_u64(at)));
}

fn vector_bits(start: u32, word: u32, bit: u32) -> u32 {
    let vector_number = word + bit * params.args.words;
    let bytes = load_pixels_u64(start + min(vector_number, params.args.length / 4u - 1u)).x;
    // Adding 127 to a byte's low seven bits carries into its top bit unless they are all zero.
    let tops = (((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) & 0x80808080u;
    return select(0u, tops >> (7u - bit), 4u * vector_number < params.args.length);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let number = args.first_workgroup * WORKGROUP_SIZE + thread_number(group, thread);
    if number >= args.masks * args.words {
        return;
    }
    let across = select(args.words, args.masks, args.is_interleaved != 0u);
    let outer = divide(number, across);
    let mask = select(outer, number - outer * across, args.is_interleaved != 0u);
    let word = select(number - outer * across, outer, args.is_interleaved != 0u);
    let start = locate(mask, 0u, 0u).x;
    var bits = 0u;
    if args.has_whole_vectors != 0u {
        // These lines are not a loop, so that the loads overlap.
        bits = vector_bits(start, word, 0u) | vector_bits(start, word, 1u);
        bits |= vector_bits(start, word, 2u) | vector_bits(start, word, 3u);
        bits |= vector_bits(start, word, 4u) | vector_bits(start, word, 5u);
        bits |= vector_bits(start, word, 6u) | vector_bits(start, word, 7u);
    } else {
        for (var bit = 0u; bit < 8u; bit++) {
            let at = 4u * (word + bit * args.words) + vec4u(0u, 1u, 2u, 3u);
            bits |= pack_bytes(
                is_in_mask(start, at.x), is_in_mask(start, at.y), is_in_mask(start, at.z), is_in_mask(start, at.w),
            ) << bit;
        }
    }
    packed[(word / 4u * args.all_masks + args.first_mask + mask) * 4u + word % 4u] = bits;
}
