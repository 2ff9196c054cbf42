// The arithmetic of pairs with no loops, for a kernel whose threads compare thousands of boxes. The loops of
// `looped.wgsl` would use up the loop iterations that Mesa allows a thread, and the work would need many more
// dispatches.

fn pair_add(a: Pair, b: Pair) -> Pair { return Pair(number_add(a.x, b.x), number_add(a.y, b.y)); }
fn pair_mul(a: Pair, b: Pair) -> Pair { return Pair(number_mul(a.x, b.x), number_mul(a.y, b.y)); }
