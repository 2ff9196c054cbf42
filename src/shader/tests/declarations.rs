//! Tests that the host and the WGSL agree: on where each word of `params` lies, and on the functions of each operation.

use naga::{Module, StructMember, TypeInner};

use super::catalogue::one_step;
use super::{parse, snapshots};
use crate::plan::{Access, Footprint, Space};
use crate::shader::constants::MOST_AXES;
use crate::shader::ir::Portable;
use crate::shader::library::library;
use crate::shader::{Elementwise, KernelKey, MOST_OPERANDS, MOST_SCALARS, PARAMS_BYTES, Params, Signature};
use crate::types::{BinaryOp, DType, FloatFeatures, Layout, Op, Sign, UnaryOp};

pub fn members<'a>(module: &'a Module, name: &str) -> (&'a [StructMember], u32) {
    let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
    let TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is not a struct") };
    (members, *span)
}

#[test]
fn the_words_of_params_lie_where_each_traversal_expects_them() {
    for (kernel, grid) in snapshots::sums() {
        for (operands, scalars) in [(3, 0), (3, 1), (4, 3), (16, MOST_SCALARS), (MOST_OPERANDS, MOST_SCALARS)] {
            let mut kernel = kernel.clone();
            let mut program = one_step(Op::Cast, DType::U32, &vec![DType::U32; operands - 1]);
            program.scalars = vec![DType::U64; scalars].into();
            kernel.program = program.into();
            kernel.walk.access.resize(operands, Access::Aligned);
            kernel.placements.resize(operands, kernel.placements[1]);
            let (module, _) = parse(&KernelKey::Elementwise(kernel).wgsl().unwrap());

            let layout = Layout { offset: 77, ..Layout::contiguous(&[3; MOST_AXES]) };
            let space = &Space::new(&layout.shape, vec![Footprint::new(&layout, MOST_AXES, 1, 0, 0); operands]);
            let (arguments, mut words) =
                (&Elementwise::arguments(&grid, &vec![55.into(); scalars]), crate::shader::Words::new());
            Params { arguments, scalars: &[], groups: [9, 1, 1], space, page_bytes: 256 }.encode(&mut words);

            let ((params, span), (declared, _)) = (members(&module, "Params"), members(&module, "Arguments"));
            let word = |name: &str, index: usize| {
                let member = params.iter().chain(declared).find(|member| member.name.as_deref() == Some(name));
                words[member.unwrap().offset as usize / 4 + index]
            };
            assert!(span as usize == words.len() * 4 && u64::from(span) <= PARAMS_BYTES);
            assert_eq!(["zero", "rank", "grid_width", "loop_zero"].map(|name| word(name, 0)), [0, 17, 9, 0]);
            let names = grid.arguments.iter().map(|&(name, _)| name).chain(["scalars"]);
            assert!(declared.iter().map(|member| member.name.as_deref().unwrap()).eq(names));
            assert!(grid.arguments.iter().all(|&(name, value)| word(name, 0) == value));
            assert!((0..scalars).all(|index| word("scalars", 2 * index) == 55));
            assert!((0..operands).all(|index| word("starts", index) == 77) && word("axes", operands) == 3);
        }
    }
}

#[test]
fn a_declaration_that_the_host_could_not_follow_is_refused() {
    let source = include_str!("../../../wgsl/boxes/match_merge.wgsl");
    assert_eq!(Signature::read(source).unwrap().arguments, ["count", "fan_in"]);
    for (right, wrong, cause) in [
        ("@binding(4)", "@binding(5)", "`indices` is binding 5"),
        ("count: u32", "count: u32, scale: f32", "a struct of u32"),
        ("count: u32", "count: u32, @align(8) width: u32", "a struct of u32"),
        ("const OPERANDS = 0u;", "", "OPERANDS"),
        ("const OPERANDS", "fn locate() {}\nconst OPERANDS", "`locate` is declared by both"),
    ] {
        let error = Signature::read(&source.replace(right, wrong)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let misspelt = include_str!("../../../wgsl/take.wgsl").replace("load_indices_i64", "load_indices_I64");
    assert!(Signature::read(&misspelt).unwrap_err().contains("in `load_indices_I64`: unknown type"));
}

#[test]
fn a_missing_signed_function_is_an_error_and_not_the_unsigned_one() {
    // `fmax` is rewritten for integers, and so has no function for them.
    let error = Portable::new(&one_step(Op::Binary(BinaryOp::Fmax), DType::I16, &[DType::I16; 2]), 1).err().unwrap();
    assert_eq!(error, "`fmax` needs the WGSL function `i32_fmax`");
}

#[test]
fn no_signed_function_is_passed_over_because_its_row_is_signless() {
    let all = BinaryOp::ALL.iter().map(|&op| Op::Binary(op)).chain(UnaryOp::ALL.iter().map(|&op| Op::Unary(op)));
    for op in all.filter(|op| op.traits().sign == Sign::Signless) {
        assert!(
            !["i32", "i64"]
                .iter()
                .any(|dtype| library(FloatFeatures::NONE).unwrap().has(&format!("{dtype}_{}", op.name()))),
            "{op:?}"
        );
    }
}
