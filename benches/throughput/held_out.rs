//! Formulas that no kernel is tuned on, which show whether a gain on the others holds in general. Time them only before
//! and after a change. `benches/pytorch/workloads.py` has each under the same name.

use stridewise::DType::{BF16, F16, F32, I8, I32, U8};

use crate::cases::{Case, Formula, case};
use crate::data::Values::{Activations, Any, Positive, Shares, Small};
use crate::workloads::{Workload, of, workloads};

workloads! {
    SOFT_CAP = "soft_cap",
        |x| [((x[0].cast(F32) / 3.0).tanh() * 3.0 + x[1]).cast(BF16)],
        [((x[0] / 3.0).tanh() * 3.0 + x[1], 1.0)];
    GEGLU = "geglu",
        |x| [(x[0] + x[2]).gelu_tanh() * x[1]],
        {
            let a = x[0] + x[2];
            [(a * 0.5 * (((a + a.powi(3) * 0.044715) * 0.7978845608).tanh() + 1.0) * x[1], 1.0)]
        };
    MODULATE = "modulate",
        |x| [x[1] + (x[0] * (x[2] + 1.0) + x[3]) * x[4]],
        [(x[1] + (x[0] * (x[2] + 1.0) + x[3]) * x[4], 8.0)];
    GUIDED_STEP = "guided_step",
        |x| {
            let noise = x[1] + (x[2] - x[1]) * 7.5;
            [(x[0] - &noise * 0.6) / 0.8 * 0.9 + noise * 0.4]
        },
        {
            let noise = x[1] + (x[2] - x[1]) * 7.5;
            [((x[0] - noise * 0.6) / 0.8 * 0.9 + noise * 0.4, 32.0)]
        };
    ROTATE_PAIRS = "rotate_pairs", |x| [x[0] * x[2] + x[1] * x[3]], [(x[0] * x[2] + x[1] * x[3], 4.0)];
    REQUANTISE = "requantise",
        |x| [(x[0].cast(F32) * x[1] + x[2]).round().clamp(-128, 127).cast(I8)],
        [(x[0] * x[1] + x[2], 0.0)];
    RMSPROP = "rmsprop",
        |x| {
            let v = x[2] * 0.99 + x[1] * x[1] * 0.01;
            [v.clone(), x[0] - x[1] * 0.01 / (v.sqrt() + 1e-8)]
        },
        {
            let v = x[2] * 0.99 + x[1] * x[1] * 0.01;
            [(v, 0.0), (x[0] - x[1] * 0.01 / (v.sqrt() + 1e-8), 0.1)]
        };
    SILU_GRADIENT = "silu_gradient",
        |x| [x[1] * x[0].sigmoid() * (x[0] * (1.0 - x[0].sigmoid()) + 1.0)],
        {
            let s = 1.0 / (1.0 + (-x[0]).exp());
            [(x[1] * s * (x[0] * (1.0 - s) + 1.0), 1.0)]
        };
    HUBER = "huber",
        |x| {
            let distance = (x[0] - x[1]).abs();
            [distance.clone().lt(1.0).select(&distance * &distance * 0.5, distance - 0.5)]
        },
        {
            let distance = (x[0] - x[1]).abs();
            [(if distance < 1.0 { distance * distance * 0.5 } else { distance - 0.5 }, 0.0)]
        };
    FOCAL = "focal",
        |x| [(1.0 - x[0]).pow(2) * x[0].log() * x[1] * -0.25],
        [((1.0 - x[0]).powi(2) * x[0].ln() * x[1] * -0.25, 0.0)];
    TO_RED = "to_red",
        |x| [(x[0] * 1.164 + x[1] * 1.596 - 222.9).clamp(0, 255).cast(U8)],
        [((x[0] * 1.164 + x[1] * 1.596 - 222.9).clamp(0.0, 255.0) - 0.5, 0.0)];
    TONE_MAP = "tone_map",
        |x| {
            let exposed = x[0].cast(F32) * x[1];
            [((&exposed / (&exposed + 1.0)).sqrt() * 255.0).cast(U8)]
        },
        [((x[0] * x[1] / (x[0] * x[1] + 1.0)).sqrt() * 255.0 - 0.5, 0.0)];
    TO_PIXELS = "to_pixels",
        |x| [((x[0] * 0.25 + 0.5).clamp(0, 1) * 255.0).round().cast(U8)],
        [((x[0] * 0.25 + 0.5).clamp(0.0, 1.0) * 255.0, 0.0)];
    GRAY_SCOTT = "gray_scott",
        |x| {
            let reacted = x[0] * x[1] * x[1];
            [x[0] - &reacted + (1.0 - x[0]) * 0.04, x[1] + reacted - x[1] * 0.1]
        },
        {
            let reacted = x[0] * x[1] * x[1];
            [(x[0] - reacted + (1.0 - x[0]) * 0.04, 1.0), (x[1] + reacted - x[1] * 0.1, 1.0)]
        };
    LENNARD_JONES = "lennard_jones",
        |x| {
            let inverse = 1.0 / x[0];
            let cube = &inverse * &inverse * &inverse;
            [inverse * &cube * (cube * 2.0 - 1.0) * 24.0]
        },
        [(x[0].powi(-4) * (x[0].powi(-3) * 2.0 - 1.0) * 24.0, 24.0 * x[0].powi(-4))];
}

pub fn cases(side: usize) -> Vec<Case> {
    let square = |values, dtype| of(values, dtype, &[side, side]);
    let activations = |dtype, count| vec![square(Activations, dtype); count];
    let per_column = |values, dtype| of(values, dtype, &[side]);
    let row = |name: &str, formula, operands| case(format!("held out: {name}"), None, formula, operands);
    let count = side * side;

    let mut tokens = vec![of(Activations, F16, &[16, side / 16, side]); 2];
    tokens.extend(vec![of(Shares, F16, &[16, 1, side]); 3]);
    let shape = [count / 128 / 1024, 1024, 64, 2];
    let mut pairs = of(Activations, BF16, &shape).windows(&shape, &[0, 0]);
    pairs[1] = pairs[1].clone().sliced(1, 2, -1);
    pairs.extend([of(Shares, BF16, &[1024, 64, 1]), of(Activations, BF16, &[1024, 64, 2])]);
    let planes = of(Activations, F32, &[3, side / 2, side / 2]).permuted(&[1, 2, 0]);
    vec![
        row("soft-capped logits, bf16", SOFT_CAP, vec![square(Activations, BF16), per_column(Shares, F32)]),
        row("GeGLU with a bias, f16", GEGLU, [activations(F16, 2), vec![per_column(Shares, F16)]].concat()),
        row("adaLN's modulation, f16", MODULATE, tokens),
        row("guided diffusion step, f16", GUIDED_STEP, activations(F16, 3)),
        row("rotary embedding of pairs, bf16", ROTATE_PAIRS, pairs),
        row("i32 to i8", REQUANTISE, vec![square(Small, I32), per_column(Positive, F32), per_column(Activations, F32)]),
        row("RMSprop, bf16", RMSPROP, [activations(BF16, 2), vec![square(Positive, BF16)]].concat()),
        row("SiLU's gradient, bf16", SILU_GRADIENT, activations(BF16, 2)),
        row("Huber loss", HUBER, activations(F32, 2)),
        row("focal loss", FOCAL, vec![square(Shares, F32); 2]),
        row(
            "YUV 4:2:0 to red",
            TO_RED,
            vec![of(Any, U8, &[side / 2, 2, side / 2, 2]), of(Any, U8, &[side / 2, 1, side / 2, 1])],
        ),
        row("tone mapping, f16 to u8", TONE_MAP, vec![square(Positive, F16), of(Positive, F32, &[side, 1])]),
        row("f32 planes to u8", TO_PIXELS, vec![planes]),
        row("Gray-Scott reaction", GRAY_SCOTT, vec![square(Shares, F32); 2]),
        row("Lennard-Jones force", LENNARD_JONES, vec![square(Positive, F32)]),
    ]
}
