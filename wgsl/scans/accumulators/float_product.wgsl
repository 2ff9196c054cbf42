// A product of floats, with a significand of 64 bits and an exponent that cannot overflow. Each multiplication is off
// by under 2^-63, relative. `src/shader/scan_accumulator.rs` adds IS_DOUBLE.

struct Stored {
    significand: vec2u,
    // An i64.
    exponent: vec2u,
    // The product's sign, and the kinds of factor that have no significand. Both kinds together make a NaN.
    flags: u32,
}

struct Running {
    product: Stored,
}

const MET_ZERO = 1u;
const MET_INFINITY = 2u;

fn stored_start() -> Stored {
    return Stored(F64_SIGN, vec2u(), 0u);
}

fn stored_merge(earlier: Stored, later: Stored) -> Stored {
    let product = real64_mul(Real64(earlier.significand, 0), Real64(later.significand, 0));
    let exponent = wide_increment(u64_add(earlier.exponent, later.exponent), u32(product.exponent));
    return Stored(product.significand, exponent, (earlier.flags | (later.flags & ~SIGN)) ^ (later.flags & SIGN));
}

fn running_start() -> Running { return Running(stored_start()); }
fn running_stored(running: Running) -> Stored { return running.product; }
fn running_from(stored: Stored) -> Running { return Running(stored); }

fn running_take(running: Running, term: vec2u) -> Running {
    let single = f32_unpack(term.x);
    var size = Real64(vec2u(0u, single.significand), single.exponent);
    if IS_DOUBLE {
        size = f64_unpack(term);
    }
    let is_nan = select(f32_is_nan(term.x), f64_is_nan(term), IS_DOUBLE);
    let is_finite = select(f32_is_finite(term.x), f64_is_finite(term), IS_DOUBLE);
    let kinds = select(0u, MET_ZERO, is_nan | (size.significand.y == 0u)) | select(MET_INFINITY, 0u, is_finite);
    let sign = select(term.x, term.y, IS_DOUBLE) & SIGN;
    let factor = Stored(size.significand, u64_from_i32(u32(size.exponent)), kinds | sign);
    return Running(stored_merge(running.product, factor));
}

fn running_result(running: Running, traits: Traits) -> vec2u {
    let product = running.product;
    // An exponent of 2^16 in size is far past the range of every type.
    let far = vec2u(0x10000u, 0u);
    let size = Real64(product.significand, i32(i64_minimum(i64_maximum(product.exponent, u64_neg(far)), far).x));
    let infinite = not_finite(product.flags >= SIGN, (product.flags & MET_ZERO) != 0u, traits);
    return select(real64_rounded(product.flags & SIGN, size, traits), infinite, (product.flags & MET_INFINITY) != 0u);
}
