// What the NMS kernels share. Boxes are sorted by score, then settled a block at a time: `nms_clash` compares
// the block with itself and with all that was kept before it, and `nms_settle` makes the greedy choice.

struct Candidate {
    box: Box,
    label: vec2u,
    // Its place in the caller's boxes, or LEFT_OUT if its score is too low.
    index: u32,
}

const LEFT_OUT = 0xffffffffu;

// A block has four boxes for each thread of a workgroup, and one bit for each in a mask.
const BLOCK = WORKGROUP_SIZE * 4u;
const BLOCK_WORDS = BLOCK / 32u;

// `state` holds a bit for each box of the block that an earlier block suppresses, then the number kept.
const KEPT = BLOCK_WORDS;
