//! The third part of an element-wise kernel: the program's arithmetic, which knows nothing of memory.

use super::Lanes;
use crate::shader::numbers::{self, Function, Recipe};
use crate::shader::program::{Program, Step, Value};
use crate::types::DType;

/// The lanes that one call of `compute` takes: `f16` is far cheaper to convert in pairs.
fn lanes_per_call(program: &Program, lanes: usize) -> usize {
    let has_f16 = program.inputs.contains(&DType::F16) || program.steps.iter().any(|step| step.dtype == DType::F16);
    lanes.min(if has_f16 { 2 } else { 1 })
}

/// Calls `compute` until every lane is done.
pub(super) fn write(
    text: &mut String,
    program: &Program,
    inputs: &[Lanes],
    lanes: usize,
    is_rolled: bool,
) -> Vec<Lanes> {
    emit!(text, "    // Compute.");
    let width = lanes_per_call(program, lanes);
    let results =
        if is_rolled { call_in_loop(text, inputs, lanes, width) } else { call_each(text, inputs, lanes, width) };
    let result = |output: usize, lane: usize| format!("{}.output{output}_{}", results[lane / width], lane % width);
    (0..program.outputs.len()).map(|output| (0..lanes).map(|lane| result(output, lane)).collect()).collect()
}

/// Gives the name of each call's results.
fn call_each(text: &mut String, inputs: &[Lanes], lanes: usize, width: usize) -> Vec<String> {
    let write_call = |call: usize| {
        let arguments: Vec<_> = inputs.iter().map(|input| input[call * width..][..width].join(", ")).collect();
        emit!(text, "    let results{call} = compute({});", arguments.join(", "));
        format!("results{call}")
    };
    (0..lanes / width).map(write_call).collect()
}

/// The same from one call in a loop. Compilers copy a function into each of its calls, but leave a long loop alone.
fn call_in_loop(text: &mut String, inputs: &[Lanes], lanes: usize, width: usize) -> Vec<String> {
    let (calls, mut arguments) = (lanes / width, Vec::new());
    for (index, input) in inputs.iter().enumerate() {
        emit!(text, "    var input{index} = array({});", input.join(", "));
        arguments.extend((0..width).map(|lane| format!("input{index}[call * {width}u + {lane}u]")));
    }
    emit!(text, "    var results: array<Results, {calls}>;");
    emit!(text, "    for (var call = 0u; call < {calls}u + params.zero; call++) {{");
    emit!(text, "        results[call] = compute({});\n    }}", arguments.join(", "));
    (0..calls).map(|call| format!("results[{call}]")).collect()
}

/// Declares `fn compute`, which takes each input's lanes in turn, and returns a struct of each output's.
pub(super) fn declare(text: &mut String, program: &Program, lanes: usize) -> Result<(), String> {
    let width = lanes_per_call(program, lanes);
    emit!(text, "struct Results {{ {} }}", fields("output", program.output_types(), width));
    emit!(text, "fn compute({}) -> Results {{", fields("input", program.inputs.iter().copied(), width));
    for (index, step) in program.steps.iter().enumerate() {
        write_step(text, program, step, &format!("step{index}"), width)?;
    }
    let outputs: Vec<_> = program.outputs.iter().flat_map(|&value| lanes_of(program, value, width)).collect();
    emit!(text, "    return Results({});\n}}", outputs.join(", "));
    Ok(())
}

fn fields(name: &str, types: impl Iterator<Item = DType>, width: usize) -> String {
    let lanes = types.enumerate().flat_map(|(index, dtype)| (0..width).map(move |lane| (index, lane, dtype)));
    let field = |(index, lane, dtype)| format!("{name}{index}_{lane}: {}", numbers::wgsl_type(dtype));
    lanes.map(field).collect::<Vec<_>>().join(", ")
}

fn write_step(text: &mut String, program: &Program, step: &Step, name: &str, width: usize) -> Result<(), String> {
    let types: Vec<_> = step.operands.iter().map(|&value| program.dtype(value)).collect();
    let Recipe { before, function, after } = numbers::recipe(step.op, step.dtype, &types, width)?;
    let operands: Vec<_> = (step.operands.iter().zip(&before).zip('a'..))
        .map(|((&value, chain), letter)| {
            convert(text, &format!("{name}_{letter}"), chain, lanes_of(program, value, width))
        })
        .collect();
    let arguments = |lane: usize| operands.iter().map(|lanes| lanes[lane].as_str()).collect::<Vec<_>>().join(", ");
    let results = match function {
        Function::None => (0..width).map(arguments).collect(),
        Function::OfOneLane(function) => (0..width).map(|lane| format!("{function}({})", arguments(lane))).collect(),
        Function::OfTwoLanes(function) => call_for_two(text, name, &function, &operands.concat()),
    };
    for (lane, result) in convert(text, &format!("{name}_result"), &after, results).iter().enumerate() {
        emit!(text, "    let {name}_{lane} = {result};");
    }
    Ok(())
}

fn lanes_of(program: &Program, value: Value, width: usize) -> Lanes {
    let name = |lane| match value {
        Value::Input(index) => format!("input{index}_{lane}"),
        Value::Scalar(index) => {
            let halves = if program.dtype(value).size() == 8 { ["xy", "zw"] } else { ["x", "z"] };
            format!("params.args.scalars[{}].{}", index / 2, halves[usize::from(index % 2)])
        }
        Value::Step(index) => format!("step{index}_{lane}"),
    };
    (0..width).map(name).collect()
}

/// Applies a chain to each lane, or to two at once where a function has such a form. Its variables start with `name`.
fn convert(text: &mut String, name: &str, chain: &[String], lanes: Lanes) -> Lanes {
    chain.iter().enumerate().fold(lanes, |lanes, (link, function)| match numbers::for_two_lanes(function) {
        Some(paired) if lanes.len() == 2 => call_for_two(text, &format!("{name}{link}"), &paired, &lanes),
        _ => lanes.iter().map(|lane| format!("{function}({lane})")).collect(),
    })
}

fn call_for_two(text: &mut String, variable: &str, function: &str, arguments: &[String]) -> Lanes {
    emit!(text, "    let {variable} = {function}({});", arguments.join(", "));
    vec![format!("{variable}.x"), format!("{variable}.y")]
}
