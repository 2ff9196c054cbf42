//! Float results that are as wrong as Metal's may be.

use crate::{Inexact, Side};

impl Inexact {
    /// A float within the allowed distance of `exact`.
    pub(crate) fn spoil(self, exact: f64) -> f32 {
        let nearest = exact as f32;
        if !nearest.is_normal() {
            return nearest;
        }
        let power_of_two = f64::from_bits(exact.to_bits() & f64::INFINITY.to_bits());
        let allowed = self.ulps * power_of_two * f64::from(f32::EPSILON);
        let share = match self.side {
            Side::High => 1.0,
            Side::Low => -1.0,
            Side::Random => 2.0 * fastrand::Rng::with_seed(exact.to_bits()).f64() - 1.0,
        };
        let spoilt = (exact + share * allowed) as f32;
        // Rounding may have carried it one float too far.
        match f64::from(spoilt) - exact {
            error if error > allowed => spoilt.next_down(),
            error if error < -allowed => spoilt.next_up(),
            _ => spoilt,
        }
    }
}

#[test]
fn errors_reach_the_bound_and_never_pass_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let errors = |side, random: &mut fastrand::Rng| {
        let exact = (0..1000).map(|_| 1.001 + 0.99 * random.f64());
        let errors = exact.map(|x| (f64::from(Inexact { ulps: 2.5, side }.spoil(x)) - x) / f64::from(f32::EPSILON));
        errors.fold((f64::MAX, f64::MIN), |(low, high), error| (low.min(error), high.max(error)))
    };
    assert!(matches!(errors(Side::High, &mut random), (1.5..1.6, 2.4..=2.5)));
    assert!(matches!(errors(Side::Low, &mut random), (-2.5..-2.4, -1.6..=-1.5)));
    assert!(matches!(errors(Side::Random, &mut random), (-2.5..-2.4, 2.4..=2.5)));
}
