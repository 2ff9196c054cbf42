// What the NMS kernels share. Boxes are sorted by score, then settled a block at a time: `nms_clash` compares
// the block with itself and with all that was kept before it, and `nms_settle` makes the greedy choice.
//
// `masks[word * BLOCK + box]` has a bit for each of 32 earlier boxes of the block that would suppress that box.
// `state` has a bit for each box of the block that an earlier block suppresses, and then the number kept.

struct Candidate {
    box: Box,
    label: vec2u,
    // Its place in the caller's boxes, or LEFT_OUT if its score is too low.
    index: u32,
}

const LEFT_OUT = 0xffffffffu;

// Where `state` has the number kept.
const KEPT = STATE_WORDS - 1u;
