use stridewise::{Complex32, DType};

use super::*;

fn file(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let length = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &length[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data].concat()
}

/// The result, after it is written and read again.
fn applied(op: &str, file: Vec<u8>, number: &str) -> Tensor {
    let (a, b) = (Operand::File(Array::parse(file).unwrap()), Operand::parse(Path::new(number)).unwrap());
    let result = apply(Operation::parse(op, None).unwrap(), &a, &b).unwrap();
    Array::parse(npy::encode(&result).unwrap()).unwrap().upload(&result.gpu()).unwrap()
}

#[test]
fn every_version_byte_order_and_memory_order() {
    for version in 1..=3 {
        let big_fortran = file(version, "'>i2'", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0]);
        let sum = applied("add", big_fortran, "-1");
        assert_eq!((sum.shape(), sum.to_vec::<i16>().unwrap()), (&[2, 3][..], vec![0, 1, 2, 3, 4, 255]));
    }
    let complex = file(1, "'>c8'", "False", "()", &[1.0f32.to_be_bytes(), 2.0f32.to_be_bytes()].concat());
    assert_eq!(applied("mul", complex, "2j").to_vec::<Complex32>().unwrap(), [Complex32::new(-4.0, 2.0)]);
    let empty = applied("lt", file(1, "'<f2'", "False", "(0, 3)", &[]), "inf");
    assert_eq!((empty.dtype(), empty.shape()), (DType::Bool, &[0, 3][..]));
    let both = applied("divmod", file(1, "'<f8'", "False", "(1,)", &1.0f64.to_le_bytes()), "0.1");
    assert_eq!((both.shape(), both.to_vec::<f64>().unwrap()), (&[2, 1][..], vec![9.0, 1.0 % 0.1]));
}

#[test]
fn boxes_are_rotated_only_when_that_is_asked_for() {
    let cross = [0.0, 0.0, 4.0, 2.0, 0.0, 0.0, 0.0, 4.0, 2.0, std::f32::consts::FRAC_PI_2];
    let cross = Operand::File(
        Array::parse(file(1, "'<f4'", "False", "(2, 5)", &cross.map(f32::to_le_bytes).concat())).unwrap(),
    );
    let iof = |format| apply(Operation::parse("iof", format)?, &cross, &cross);
    let got = iof(Some(BoxFormat::CxcywhRadians)).unwrap().to_vec::<f32>().unwrap();
    approx::assert_abs_diff_eq!(&got[..], &[1.0, 0.5, 0.5, 1.0][..], epsilon = 2e-6);
    assert!(iof(None).unwrap_err().to_string().contains("--format cxcywh_radians"));
    assert!(Operation::parse("add", Some(BoxFormat::Xywh)).is_err());
}

#[test]
fn damage_and_unsupported_types_are_named() {
    let whole = file(1, "'<f4'", "False", "(2,)", &[0; 8]);
    assert!((0..whole.len()).all(|len| Array::parse(whole[..len].into()).is_err()));
    let nested = format!("{}1{}", "(".repeat(200), ")".repeat(200));
    for (file, cause) in [
        (file(1, "'<f4'", "False", "(2,)", &[0; 7]), "7 bytes"),
        (file(1, "'<f4'", "False", "(4294967296, 4294967296)", &[]), "0 bytes"),
        (file(1, "'<f4'", "False", "(-1,)", &[]), "not a valid"),
        (file(1, "'<f4'", "False", &nested, &[]), "not supported"),
        (file(9, "'<f4'", "False", "()", &[0; 4]), "version"),
        (file(1, "'<c16'", "False", "()", &[0; 16]), "<c16"),
        (file(1, "'<U3'", "False", "()", &[0; 12]), "<U3"),
        (file(1, "'|O'", "False", "(2,)", b"\x80\x04pickled"), "Python objects"),
        (b"PK\x03\x04 and the rest of an archive".into(), ".npz"),
        (file(1, "[('x', '<f4')]", "False", "()", &[0; 4]), "not supported"),
    ] {
        let error = Array::parse(file).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
