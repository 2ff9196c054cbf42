// Boxes that are given as the centre, the size, and an angle in degrees from x away from y.

const F64_DEGREES_IN_A_TURN = vec2u(0u, 0x40768000u);
const F64_DEGREE = vec2u(0xa2529d39u, 0x3f91df46u);

// Multiples of 360 degrees come off first, which is exact. So the one rounding is small however large the angle is.
fn box_radians(angle: vec2u) -> vec2u {
    return f64_mul(f64_fmod(angle, F64_DEGREES_IN_A_TURN), f64_neg(F64_DEGREE));
}
