//! Every operation on integers against plain Rust.

use fastrand::Rng;

use crate::operation::Operands;

#[test]
fn all_pairs_of_8_bit_operands() {
    let pairs = || (0..=255u8).flat_map(|a| (0..=255u8).map(move |b| [a, b]));
    Operands::new(pairs()).check_every_operation();
    Operands::new(pairs().map(|pair| pair.map(|x| x as i8))).check_every_operation();
}

/// Of every length in bits, and often next to a power of two.
pub fn any_integer(random: &mut Rng) -> u64 {
    let size = if random.bool() { random.u64(..) } else { 1 << 63 } >> random.u32(..64);
    let near = size.wrapping_add_signed(random.i64(-1..=1));
    if random.bool() { near } else { near.wrapping_neg() }
}

#[test]
fn random_pairs_of_wider_integers() {
    let mut random = Rng::with_seed(1);
    let pairs: Vec<_> = (0..40_000).map(|_| [any_integer(&mut random), any_integer(&mut random)]).collect();
    macro_rules! check {
        ($($type:ty),*) => {
            $(Operands::new(pairs.iter().map(|pair| pair.map(|x| x as $type))).check_every_operation();)*
        };
    }
    check!(u16, i16, u32, i32, u64, i64);
}
