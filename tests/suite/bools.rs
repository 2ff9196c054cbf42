//! Every operation on `bool` against plain Rust.

use crate::operation::Operands;

#[test]
fn all_pairs_in_every_byte_of_a_word() {
    // Five to a round, so that each pair moves on by one byte.
    let pairs = [[false, false], [false, true], [true, false], [true, true], [false, false]];
    Operands::new(pairs.repeat(17)).check_every_operation();
}
