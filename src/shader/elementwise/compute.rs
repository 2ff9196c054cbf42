//! The third part of an element-wise kernel: the program's arithmetic, which knows nothing of memory.
//!
//! The fast path has a copy of the code for each element, and no branch of its own. If its guard fails, the thread does
//! all its elements again on the slow path, which is one copy of the portable code in a loop.

use rustc_hash::FxHashSet;

use super::{Code, Elements, write_block};
use crate::shader::ir::{FastPath, Id, Portable};
use crate::shader::memory;
use crate::shader::numbers::wgsl_type;
use crate::shader::program::{Program, Value};
use crate::types::{DType, FloatFeatures};

/// Each method writes statements, of which a block has room for one set, and gives the elements of each output.
pub(in crate::shader) struct Compute<'a> {
    portable: Portable,
    inputs: &'a [Elements],
    output_types: Vec<DType>,
    /// The number of elements.
    count: usize,
    expects_numbers: bool,
}

/// A part of a fast path.
pub(in crate::shader) struct Stage {
    pub code: Code,
    pub outputs: Vec<Elements>,
    /// It covers the earlier stages too.
    pub guard: Option<Id>,
}

impl<'a> Compute<'a> {
    /// `first_input` is the number of the program's first input among the kernel's operands.
    pub fn new(program: &Program, first_input: usize, inputs: &'a [Elements], count: usize) -> Result<Self, String> {
        let output_type = |&output: &Value| {
            output.step().and_then(|step| program.steps[step].term_type()).unwrap_or(program.dtype(output))
        };
        let output_types = program.outputs.iter().map(output_type).collect();
        Ok(Self { portable: Portable::new(program, first_input)?, inputs, output_types, count, expects_numbers: false })
    }

    /// Lets a NaN take the slow path, which shortens the fast one. That suits a kernel for rows: a NaN spoils its whole
    /// row there, so no real data has many.
    pub fn expecting_numbers(self, expects_numbers: bool) -> Self {
        Self { expects_numbers, ..self }
    }

    /// Writes both paths; or, if the kernel `is_rolled`, the slow one alone.
    pub fn write(&self, code: &mut Code, features: FloatFeatures, is_rolled: bool) -> Vec<Elements> {
        let text = &mut code.each_iteration;
        emit!(text, "    // Compute.");
        if self.count == 1 {
            return self.write_one(text, self.inputs);
        }
        if is_rolled {
            let zeros = |&dtype: &DType| self.packed(dtype, &vec![format!("{}()", wgsl_type(dtype)); self.count]);
            let outputs = declare_each(text, "output", self.output_types.iter().map(zeros));
            self.write_slow_path(text, &outputs);
            return outputs;
        }
        let (outputs, guard) = self.write_fast_path(code, features);
        let (Some(guard), text) = (guard, &mut code.each_iteration) else { return outputs };
        let (outputs, mut slow_path) = (declare_each(text, "output", outputs), String::new());
        self.write_slow_path(&mut slow_path, &outputs);
        write_block(text, &format!("if fast{guard} >= SIGN"), &slow_path);
        outputs
    }

    /// Writes the portable code for the first element.
    pub fn write_one(&self, text: &mut String, inputs: &[Elements]) -> Vec<Elements> {
        let Portable { code, outputs } = &self.portable;
        text.extend(code.statements("slow", outputs, |input, _| inputs[input].get(0)).map(|(statement, _)| statement));
        let results = outputs.iter().zip(&self.output_types);
        results.map(|(id, &dtype)| Elements::apart(dtype, vec![format!("slow{id}")])).collect()
    }

    /// Also gives the guard.
    pub fn write_fast_path(&self, body: &mut Code, features: FloatFeatures) -> (Vec<Elements>, Option<Id>) {
        let Stage { code, outputs, guard } = self.stages(features, &[self.output_types.len()]).remove(0);
        body.once += &code.once;
        body.each_iteration += &code.each_iteration;
        (outputs, guard)
    }

    /// The fast path in stages, each of which ends after so many outputs and uses the values of those before it. What
    /// is invariant, such as a row's reciprocal, goes before the thread's loop, as compilers leave it where it stands.
    pub fn stages(&self, features: FloatFeatures, ends: &[usize]) -> Vec<Stage> {
        let input = |code: &mut _, input: usize| self.inputs[input].add_to(code, input);
        let FastPath { code, outputs, guards } =
            FastPath::new(&self.portable, (features, self.expects_numbers), (self.count, ends), input);
        let register = |input: usize, register: usize| self.inputs[input].registers[register].clone();
        let (mut written, mut start) = (FxHashSet::default(), 0);
        let stage = |(&end, guard): (&usize, Option<Id>)| {
            let (own, mut body) = (std::mem::replace(&mut start, end)..end, Code::default());
            let results = Vec::from_iter(outputs[own.clone()].iter().flatten().copied().chain(guard));
            for (statement, is_invariant) in code.statements("fast", &results, register) {
                if written.insert(statement.clone()) {
                    body.part(is_invariant).push_str(&statement);
                }
            }
            let named = |output: usize| Vec::from_iter(outputs[output].iter().map(|id| format!("fast{id}")));
            let outputs = own.map(|output| self.packed(self.output_types[output], &named(output))).collect();
            Stage { code: body, outputs, guard }
        };
        ends.iter().zip(guards).map(stage).collect()
    }

    /// Narrow elements are packed, so that the slow path has few registers to keep and to move.
    fn packed(&self, dtype: DType, elements: &[String]) -> Elements {
        if dtype.size() < 4 && (self.count * dtype.size()).is_multiple_of(4) {
            Elements::in_words(dtype, memory::pack(dtype, elements), self.count)
        } else {
            Elements::apart(dtype, elements.into())
        }
    }

    /// Each iteration takes the first element of each input, moves the rest down, and puts its results after the last
    /// element of each output. An array with an index would leave the registers for memory. The count is hidden, so
    /// that no compiler unrolls the loop.
    fn write_slow_path(&self, text: &mut String, outputs: &[Elements]) {
        let in_order = |input: &Elements| match input {
            _ if input.is_uniform() => Elements::apart(input.dtype, vec![input.get(0)]),
            _ if input.is_in_order() => input.clone(),
            _ if input.per_register == 1 => Elements::apart(input.dtype, input.each()),
            // Sealed, or the compiler would keep each element that the fast path has unpacked, to use it here again.
            _ => self.packed(input.dtype, &input.renamed(|it| format!("seal({})", input.registers[it])).each()),
        };
        let (inputs, mut iteration) = (declare_each(text, "rest", self.inputs.iter().map(in_order)), String::new());
        for (output, result) in outputs.iter().zip(self.write_one(&mut iteration, &inputs)) {
            move_down(&mut iteration, output, &result.get(0));
        }
        for input in inputs.iter().filter(|input| !input.is_uniform()) {
            move_down(&mut iteration, input, &format!("{}()", wgsl_type(input.dtype)));
        }
        let head = format!("for (var done = 0u; done < {}u + params.loop_zero; done++)", self.count);
        write_block(text, &head, &iteration);
    }
}

/// Copies the registers of each value into variables, and gives the values as those hold them.
fn declare_each(text: &mut String, name: &str, values: impl IntoIterator<Item = Elements>) -> Vec<Elements> {
    let declare = |(number, value): (usize, Elements)| {
        let copy = value.renamed(|register| format!("{name}{number}_{register}"));
        copy.registers.iter().zip(&value.registers).for_each(|(name, value)| emit!(text, "    var {name} = {value};"));
        copy
    };
    values.into_iter().enumerate().map(declare).collect()
}

/// Drops the first element, and appends `last`.
fn move_down(text: &mut String, elements: &Elements, last: &str) {
    let nexts = elements.registers[1..].iter().map(String::as_str).chain([last]);
    for (register, next) in elements.registers.iter().zip(nexts) {
        match elements.per_register {
            1 => emit!(text, "    {register} = {next};"),
            _ => emit!(text, "    {register} = funnel({register}, {next}, {}u);", elements.dtype.size()),
        }
    }
}
