//! A variable is a number that can change: it has the types and the bits that the number would have.

use stridewise::{BinaryOp, DType, ErrorKind, Expr, Gpu, Scalar};

use crate::{assert_fails, gpu, values, vector};

#[test]
fn it_gives_the_bits_and_the_errors_of_its_number() {
    let x = vector(&[0.0f32, 0.1, 3.0, -7.5, 100.0, 6e4, 1e-7, 255.0]);
    let outcome = |expr: Expr| expr.eval().map(|it| (it.dtype(), it.to_bytes().unwrap())).map_err(|error| error.kind());
    for number in [Scalar::from(0.1), 1e-40.into(), 70_000.0.into(), 3.into(), 300.into(), (-1).into(), true.into()] {
        let variable = gpu().variable(number).unwrap();
        for dtype in [DType::Bool, DType::U8, DType::I32, DType::F16, DType::BF16, DType::F32, DType::F64] {
            let x = x.cast(dtype).eval().unwrap();
            let uses = |number: Expr| {
                let by = |op| Expr::binary(op, &x, &number);
                [
                    by(BinaryOp::Mul),
                    by(BinaryOp::Lt),
                    by(BinaryOp::LogicalAnd),
                    x.select(&number, &x),
                    number.cast(dtype) + &x,
                ]
            };
            for (with_variable, with_number) in uses((&variable).into()).into_iter().zip(uses(number.into())) {
                assert_eq!(outcome(with_variable), outcome(with_number), "{number} with {dtype}");
            }
        }
    }
}

#[test]
fn each_run_of_a_recording_sees_the_number_of_its_own_time() {
    let (sum, step) = (gpu().zeros([2], DType::BF16).unwrap(), gpu().variable(0.0).unwrap());
    let recording = gpu().record(|| sum.assign(&sum * 4 + &step)).unwrap();
    for number in [1, 2, 3] {
        step.set(number).unwrap();
        recording.run().unwrap();
    }
    assert_eq!(values::<f32>(sum.cast(DType::F32)), [27.0; 2]);
}

#[test]
fn a_number_that_a_use_cannot_hold_is_refused() {
    let (bytes, variable) = (vector(&[1u8]), gpu().variable(1).unwrap());
    assert_fails(variable.set(0.5), ErrorKind::Scalar, "0.5");
    let sum = &bytes + &variable;
    variable.set(256).unwrap();
    assert_fails(sum.clone().eval(), ErrorKind::Scalar, "256");
    variable.set(2).unwrap();
    let recording = gpu().record(|| sum.eval()).unwrap();
    assert_fails(variable.set(256), ErrorKind::Scalar, "256");
    assert!(gpu().record(|| variable.set(3)).is_err());
    recording.run().unwrap();
    assert_eq!(recording.output().to_vec::<u8>().unwrap(), [3]);
    let foreign = Gpu::new().unwrap().variable(1).unwrap();
    assert_eq!((&bytes + &foreign).eval().unwrap_err().kind(), ErrorKind::Argument);
}
