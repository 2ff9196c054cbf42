//! Every mix of NCHW, NHWC and NC4HW4 gives what plain NCHW does.

use stridewise::channels::{self, FeatureMap, Format, Operand};
use stridewise::{BinaryOp, ErrorKind};

use crate::{assert_fails, gpu, vector};

const N: usize = 2;
const H: usize = 3;
const W: usize = 5;

/// Lays NCHW values out on the host.
fn arrange(nchw: &[f32], channels: usize, format: Format, padding: f32) -> Vec<f32> {
    let group = match format {
        Format::Nchw => 1,
        Format::Nhwc => channels,
        _ => 4,
    };
    let groups = channels.div_ceil(group);
    let mut stored = vec![padding; N * groups * H * W * group];
    for (index, &value) in nchw.iter().enumerate() {
        let (n, c, pixel) = (index / (channels * H * W), index / (H * W) % channels, index % (H * W));
        stored[((n * groups + c / group) * H * W + pixel) * group + c % group] = value;
    }
    stored
}

/// An input's padding is NaN, which would show if it were read.
fn upload(nchw: &[f32], channels: usize, format: Format) -> FeatureMap {
    let stored = vector(&arrange(nchw, channels, format, f32::NAN));
    match format {
        Format::Nchw => FeatureMap::nchw(&stored.reshape([N, channels, H, W]).unwrap()),
        Format::Nhwc => FeatureMap::nhwc(&stored.reshape([N, H, W, channels]).unwrap()),
        _ => FeatureMap::nc4hw4(&stored.reshape([N, channels.div_ceil(4), H, W, 4]).unwrap(), channels),
    }
    .unwrap()
}

#[test]
fn every_mix_of_formats_for_1_to_9_channels() {
    let mut random = fastrand::Rng::with_seed(7);
    for c in 1..=9 {
        let [x, y]: [Vec<f32>; 2] = [(); 2].map(|()| (0..N * c * H * W).map(|_| 1.0 + random.f32()).collect());
        let one_channel = |index: usize| index / (c * H * W) * H * W + index % (H * W);
        for (&first, &output) in Format::ALL.iter().flat_map(|a| Format::ALL.iter().map(move |b| (a, b))) {
            let a = upload(&x, c, first);
            let check = |result: stridewise::Result<FeatureMap>, divisor: &dyn Fn(usize) -> f32| {
                let (result, want): (_, Vec<_>) = (result.unwrap(), (0..x.len()).map(|i| x[i] / divisor(i)).collect());
                assert_eq!((result.shape(), result.format()), ([N, c, H, W], output));
                assert_eq!(
                    result.tensor().to_vec::<f32>().unwrap(),
                    arrange(&want, c, output, 0.0),
                    "{c} {first} {output}"
                );
            };
            let divide = |by: Operand| channels::binary(BinaryOp::Div, &a, by, output);
            check(a.to_format(output), &|_| 1.0);
            check(divide(0.0.into()), &|_| 0.0);
            check(divide(Operand::per_channel(&vector(&y[..c])).unwrap()), &|index| y[index / (H * W) % c]);
            check(divide((&vector(&y[..W])).into()), &|index| y[index % W]);
            for &second in Format::ALL {
                check(divide((&upload(&y, c, second)).into()), &|index| y[index]);
                check(divide((&upload(&y[..N * H * W], 1, second)).into()), &|index| y[one_channel(index)]);
            }
        }
    }
}

#[test]
fn padding_stays_zero_after_a_fused_formula_on_bytes() {
    let pixels = FeatureMap::nhwc(&gpu().tensor(&[1u8, 2, 3, 4, 5, 6], [1, 1, 2, 3]).unwrap()).unwrap();
    let packed = channels::map([(&pixels).into(), 10.into()], Format::Nc4hw4, |[x, bias]| x * 2 + bias).unwrap();
    assert_eq!(packed.tensor().to_vec::<u8>().unwrap(), [12, 14, 16, 0, 18, 20, 22, 0]);
}

#[test]
fn wrong_shapes_are_refused() {
    let (three, five) = (upload(&[], 3, Format::Nc4hw4), upload(&[], 5, Format::Nchw));
    assert_fails(FeatureMap::nc4hw4(three.tensor(), 5), ErrorKind::Shape, "[N, 2, H, W, 4]");
    assert_fails(FeatureMap::nhwc(three.tensor()), ErrorKind::Shape, "[N, H, W, C]");
    assert_fails(channels::binary(BinaryOp::Add, &three, &five, Format::Nchw), ErrorKind::Shape, "[2, 5, 3, 5]");
}
