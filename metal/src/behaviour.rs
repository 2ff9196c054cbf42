//! Which of its freedoms the device takes.

/// How a device differs from the default: fast math with fused multiply-adds and flushed subnormals, threads in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    /// Runs workgroups and their threads from last to first.
    pub reversed: bool,
    /// Makes float division and square roots wrong.
    pub inexact: Option<Inexact>,
    /// Rounds toward zero, which MSL allows and the library does not support.
    pub rounds_toward_zero: bool,
    /// Fails a submission on undefined behaviour, an infinity or a NaN. It has no fast math, which would hide them.
    pub sanitized: bool,
    /// Gives each zero that is computed or converted a sign at random. It implies `sanitized`.
    pub scrambles_zeros: bool,
    /// Narrows to `f16` toward zero, as DX12 does.
    pub truncates_halves: bool,
    /// Rounds the product within an `fma`, as WGSL allows.
    pub splits_fma: bool,
    /// Tells the compiler that nothing but a kernel's own thread touches its workgroup variables, as Apple's is told.
    pub noalias: bool,
    /// Reports an error only at the next poll, as a browser reports it only after the call has returned.
    pub late_errors: bool,
    /// Replaces a text by another in each kernel's WGSL, for tests that need a faulty kernel.
    pub sabotage: Option<(&'static str, &'static str)>,
}

/// The error of float division and square roots.
#[derive(Clone, Copy, Debug)]
pub struct Inexact {
    /// The greatest distance from the exact result, in units in the last place.
    pub ulps: f64,
    /// Where within that distance the result lies.
    pub side: Side,
}

/// Where an inexact result lies.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    /// As far above the exact one as is allowed.
    High,
    /// As far below.
    Low,
    /// Anywhere, but always the same for the same exact result.
    Random,
}

/// The behaviours under which every result must keep its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Fast math, fused multiply-adds and flushed subnormals.
    Fast,
    /// As fast, with workgroups and threads in reverse.
    Reversed,
    /// As fast, with division and roots 2.5 ULP too high.
    High,
    /// As fast, with division and roots 2.5 ULP too low.
    Low,
    /// As fast, with division and roots up to 2.5 ULP off at random.
    Random,
    /// As fast, with workgroup variables marked `noalias`, so that a plain load may move across a barrier.
    Noalias,
    /// As fast, with narrowing to f16 toward zero, which fails the probes of conversion.
    Truncating,
    /// As fast, with an fma that rounds twice, which fails the probes of division.
    Unfused,
    /// Under the undefined-behaviour sanitizer, with no infinity or NaN allowed, which fails every probe.
    Sanitized,
    /// As sanitized, with a random sign on every computed zero.
    Zeros,
}

impl From<Mode> for Behaviour {
    fn from(mode: Mode) -> Self {
        let fast = Self::default();
        // MSL's bound for division under fast math.
        let inexact = |side| Self { inexact: Some(Inexact { ulps: 2.5, side }), ..fast };
        match mode {
            Mode::Fast => fast,
            Mode::Reversed => Self { reversed: true, ..fast },
            Mode::High => inexact(Side::High),
            Mode::Low => inexact(Side::Low),
            Mode::Random => inexact(Side::Random),
            Mode::Noalias => Self { noalias: true, ..fast },
            Mode::Truncating => Self { truncates_halves: true, ..fast },
            Mode::Unfused => Self { splits_fma: true, ..fast },
            Mode::Sanitized => Self { sanitized: true, ..fast },
            Mode::Zeros => Self { scrambles_zeros: true, ..fast },
        }
    }
}
