//! The third part of an element-wise kernel: the program's arithmetic, which knows nothing of memory.

use super::calls::{Calls, Id, Item};
use super::{BoundOperand, Elements, listed};
use crate::plan::{Access, VEC4_WIDTH};
use crate::shader::accumulator::Accumulator;
use crate::shader::library;
use crate::shader::numbers::{self, QuadForm, Recipe};
use crate::shader::program::{Program, Step, Value};
use crate::types::{DType, Op};

/// The function `compute`, which takes `width` elements of each input in order, and returns a struct of each output's.
pub(super) struct Compute<'a> {
    program: &'a Program,
    inputs: &'a [BoundOperand<'a>],
    calls: Calls,
    outputs: Vec<Id>,
    /// The elements in one call: four where the functions of `quads.wgsl` can be used, and otherwise one.
    width: usize,
    is_rolled: bool,
    /// What follows the names `compute` and `Results`, in a kernel that has several such functions.
    pub suffix: String,
}

/// What has been written for an item: an expression for each element, and the name of their `Quad` once there is one.
#[derive(Clone, Default)]
struct Written {
    elements: Elements,
    quad: Option<String>,
}

impl Written {
    /// Whether all the elements are one value.
    fn is_alike(&self) -> bool {
        self.elements.iter().all(|element| *element == self.elements[0])
    }
}

impl<'a> Compute<'a> {
    pub fn new(
        program: &'a Program,
        inputs: &'a [BoundOperand<'a>],
        element_count: usize,
        is_rolled: bool,
    ) -> Result<Self, String> {
        let mut compute = Self {
            program,
            inputs,
            calls: Calls::default(),
            outputs: Vec::new(),
            width: 1,
            is_rolled,
            suffix: String::new(),
        };
        let mut steps = Vec::new();
        for step in &program.steps {
            steps.push(compute.add_step(step, &steps)?);
        }
        compute.outputs = program.outputs.iter().map(|&value| compute.add_value(value, &steps)).collect();
        let has_quad_form = |function: &str| numbers::quad_form(function).is_some();
        let gains = |item: &Item| matches!(item, Item::Call(function, _) if has_quad_form(function));
        if element_count >= VEC4_WIDTH as usize && !is_rolled && compute.calls.items.iter().any(gains) {
            compute.width = VEC4_WIDTH as usize;
            compute.calls.keep_narrow(has_quad_form);
        }
        Ok(compute)
    }

    fn add_step(&mut self, step: &Step, earlier: &[Id]) -> Result<Id, String> {
        let program = self.program;
        if matches!(step.op, Op::Iota | Op::Lookup | Op::Take(_)) {
            return self.add_step_on_offsets(step, earlier);
        }
        let types: Vec<_> = step.operands.iter().map(|&value| program.dtype(value)).collect();
        let Recipe { before, function, after } = numbers::recipe(step.op, step.dtype, &types)?;
        let mut operands = Vec::new();
        for (&value, chain) in step.operands.iter().zip(&before) {
            let operand = self.add_value(value, earlier);
            operands.push(self.calls.apply(chain, operand));
        }
        let result = match function {
            Some(function) => self.calls.call(&function, operands),
            None => operands[0],
        };
        Ok(self.calls.apply(&after, result))
    }

    /// Adds a step whose first operand is an input that is not loaded, so that its elements are offsets.
    fn add_step_on_offsets(&mut self, step: &Step, earlier: &[Id]) -> Result<Id, String> {
        let malformed = || format!("`{}` has the wrong operands", step.op.name());
        let &[Value::Input(input), second, ..] = &step.operands[..] else { return Err(malformed()) };
        let (entry, second_type) =
            (format!("entry{}", self.inputs[usize::from(input)].index), self.program.dtype(second));
        let operands: Vec<_> = step.operands.iter().map(|&value| self.add_value(value, earlier)).collect();
        let calls = &mut self.calls;
        Ok(match (step.op, &operands[..]) {
            (Op::Iota, &[offset, base]) if step.dtype.size() == 8 => calls.call("wide_increment", vec![base, offset]),
            (Op::Iota, &[offset, base]) => {
                let base = calls.call("u32_from_u64", vec![base]);
                let count = calls.call("u32_add", vec![base, offset]);
                calls.apply(&numbers::wrap(step.dtype), count)
            }
            (Op::Lookup, &[table, key]) => {
                // A signed key is held sign-extended.
                let key = calls.apply(&numbers::wrap(second_type.as_unsigned()), key);
                calls.call(&entry, vec![table, key])
            }
            (Op::Take(_), &[first, index, fill, length, stride]) => {
                // A negative index reads as a huge one. It loads some element of the binding, which is then ignored.
                let index = if second_type.size() == 8 { calls.call("index_from_u64", vec![index]) } else { index };
                let distance = calls.call("u32_mul", vec![index, stride]);
                let element = calls.call(&entry, vec![first, distance]);
                let is_inside = calls.call("u32_lt", vec![index, length]);
                calls.call(numbers::select(step.dtype), vec![is_inside, element, fill])
            }
            _ => return Err(malformed()),
        })
    }

    fn add_value(&mut self, value: Value, steps: &[Id]) -> Id {
        match value {
            Value::Input(index) => self.calls.add(Item::Input(index.into())),
            Value::Scalar(index) => {
                let halves = if self.program.dtype(value).size() == 8 { ["xy", "zw"] } else { ["x", "z"] };
                let scalar = format!("params.args.scalars[{}].{}", index / 2, halves[usize::from(index % 2)]);
                self.calls.add(Item::Uniform(scalar))
            }
            Value::Step(index) => steps[usize::from(index)],
        }
    }

    pub fn declare(&self, text: &mut String) {
        let Self { program, width, ref suffix, .. } = *self;
        let inputs = self.inputs.iter().map(BoundOperand::value_type);
        let outputs = program.outputs.iter().map(|&output| {
            let accumulator =
                if let Value::Step(step) = output { program.steps[usize::from(step)].accumulator() } else { None };
            accumulator.map_or(program.dtype(output), Accumulator::value_type)
        });
        emit!(text, "struct Results{suffix} {{ {} }}", fields("output", outputs, width));
        emit!(text, "fn compute{suffix}({}) -> Results{suffix} {{", fields("input", inputs, width));
        let mut written = vec![Written::default(); self.calls.items.len()];
        for (id, _) in self.calls.needed_by(&self.outputs).into_iter().enumerate().filter(|&(_, is_needed)| is_needed) {
            let plain = |elements| Written { elements, quad: None };
            written[id] = match &self.calls.items[id] {
                Item::Input(index) if self.inputs[*index].access == Access::Repeated => {
                    plain(vec![format!("input{index}_0"); width])
                }
                Item::Input(index) => plain((0..width).map(|element| format!("input{index}_{element}")).collect()),
                Item::Uniform(value) => plain(vec![value.clone(); width]),
                Item::Call(function, arguments) => call(text, id, function, arguments, &mut written),
            };
        }
        let outputs: Vec<_> = self.outputs.iter().map(|&id| written[id].elements.join(", ")).collect();
        emit!(text, "    return Results{suffix}({});\n}}", outputs.join(", "));
    }

    /// Writes calls of `compute` until every element is done.
    pub fn write(&self, text: &mut String, inputs: &[Elements], element_count: usize) -> Vec<Elements> {
        emit!(text, "    // Compute.");
        let Self { width, ref suffix, .. } = *self;
        let results = if self.is_rolled {
            call_in_loop(text, suffix, inputs, element_count)
        } else {
            call_each(text, suffix, inputs, element_count, width)
        };
        let result =
            |output: usize, element: usize| format!("{}.output{output}_{}", results[element / width], element % width);
        (0..self.outputs.len())
            .map(|output| (0..element_count).map(|element| result(output, element)).collect())
            .collect()
    }
}

fn fields(name: &str, types: impl Iterator<Item = DType>, width: usize) -> String {
    let elements = types.enumerate().flat_map(|(index, dtype)| (0..width).map(move |element| (index, element, dtype)));
    let field = |(index, element, dtype)| format!("{name}{index}_{element}: {}", numbers::wgsl_type(dtype));
    listed(elements, field)
}

fn call(text: &mut String, id: Id, function: &str, arguments: &[Id], written: &mut [Written]) -> Written {
    let is_alike = arguments.iter().all(|&argument| written[argument].is_alike());
    // The forms that keep `f16` narrow exist only for quads.
    if let Some(form) = numbers::quad_form(function).filter(|_| !is_alike || !library::defines(function)) {
        return call_for_quad(text, id, &form, arguments, written);
    }
    let width = written[arguments[0]].elements.len();
    let distinct = if is_alike { 1 } else { width };
    for element in 0..distinct {
        let arguments: Vec<_> =
            arguments.iter().map(|&argument| written[argument].elements[element].as_str()).collect();
        emit!(text, "    let value{id}_{element} = {function}({});", arguments.join(", "));
    }
    Written { elements: (0..width).map(|element| format!("value{id}_{}", element % distinct)).collect(), quad: None }
}

fn call_for_quad(text: &mut String, id: Id, form: &QuadForm, arguments: &[Id], written: &mut [Written]) -> Written {
    let write_argument = |&argument: &Id| {
        let Written { elements, quad } = &mut written[argument];
        let vec4 = format!("vec4u({})", elements.join(", "));
        if !form.takes_bounds {
            return vec4;
        }
        let measure = || {
            emit!(text, "    let quad{argument} = quad_measure({vec4});");
            format!("quad{argument}")
        };
        quad.get_or_insert_with(measure).clone()
    };
    let arguments: Vec<_> = arguments.iter().map(write_argument).collect();
    emit!(text, "    let value{id} = {}({});", form.name, arguments.join(", "));
    let vec4 = if form.gives_bounds { format!("value{id}.lanes") } else { format!("value{id}") };
    let elements = "xyzw".chars().map(|axis| format!("{vec4}.{axis}")).collect();
    Written { elements, quad: form.gives_bounds.then(|| format!("value{id}")) }
}

/// Writes a call of `compute` for each `width` elements, and gives the name of each call's results.
fn call_each(text: &mut String, suffix: &str, inputs: &[Elements], element_count: usize, width: usize) -> Vec<String> {
    let write_call = |call: usize| {
        let arguments: Vec<_> = inputs.iter().map(|input| input[call * width..][..width].join(", ")).collect();
        emit!(text, "    let results{call} = compute{suffix}({});", arguments.join(", "));
        format!("results{call}")
    };
    (0..element_count / width).map(write_call).collect()
}

/// Does what [`call_each`] does with one call in a loop. Compilers copy a function into each of its calls, but leave a
/// long loop alone.
fn call_in_loop(text: &mut String, suffix: &str, inputs: &[Elements], element_count: usize) -> Vec<String> {
    for (index, input) in inputs.iter().enumerate() {
        emit!(text, "    var input{index} = array({});", input.join(", "));
    }
    let arguments: Vec<_> = (0..inputs.len()).map(|index| format!("input{index}[element]")).collect();
    emit!(text, "    var results: array<Results{suffix}, {element_count}>;");
    emit!(text, "    for (var element = 0u; element < {element_count}u + params.loop_zero; element++) {{");
    emit!(text, "        results[element] = compute{suffix}({});\n    }}", arguments.join(", "));
    (0..element_count).map(|element| format!("results[{element}]")).collect()
}
