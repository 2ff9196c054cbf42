//! A thread's pass over its vectors, in a kernel with reductions. It loads and computes as any element-wise kernel
//! does, and then adds the elements to an accumulator or stores them.

use std::ops::Range;

use super::compute::Compute;
use super::locate::Edge;
use super::{BoundOperand, Code, Elements, Elementwise, array, finish, listed, load, write_block};
use crate::plan::{Access, ReduceConfig};
use crate::shader::accumulator::Accumulator;
use crate::shader::numbers::wgsl_type;
use crate::shader::program::{Program, Value};
use crate::types::DType;

/// The generator of a kernel's passes. Its methods append statements to some `code` of `main`.
#[derive(Clone, Copy)]
pub(super) struct ReducePass<'a> {
    pub terms: &'a Elementwise,
    pub operands: &'a [BoundOperand<'a>],
    pub config: ReduceConfig,
    /// Whether each vector lies wholly inside its row, if it has any element there.
    pub has_whole_vectors: bool,
    pub is_rolled: bool,
    /// Whether a NaN may take the slow path. See [`Compute::expecting_numbers`].
    pub expects_numbers: bool,
    /// A bit for each operand that differs from term to term.
    pub moving: u32,
    /// The number of operands, counting the terms' places if those are one.
    pub count: usize,
    /// The steps that are computed once for a row, and not in each pass. `row<step>_<element>` holds each, for each
    /// element of the thread's slot.
    pub row_steps: &'a [usize],
}

/// How a thread goes through its vectors.
#[derive(Clone, Copy)]
pub(super) enum LoopOrder {
    Forward,
    Backward,
    /// Forward, and as often in every thread, so that an iteration may have barriers.
    InStep,
}

impl LoopOrder {
    /// Every other pass goes backward, so that it starts with what is likeliest to be in the cache.
    pub fn of_pass(number: usize) -> Self {
        if number % 2 == 1 { Self::Backward } else { Self::Forward }
    }
}

impl<'a> ReducePass<'a> {
    fn vector_width(&self) -> usize {
        self.terms.walk.vector_width as usize
    }

    fn vectors(&self) -> Range<usize> {
        0..self.config.vectors_at_once as usize
    }

    /// The number of elements in one iteration.
    pub fn elements(&self) -> usize {
        self.vectors().len() * self.vector_width()
    }

    pub fn result_width(&self) -> usize {
        self.config.result_width as usize
    }

    pub fn vec4_indices(&self) -> Range<usize> {
        0..self.count.div_ceil(4)
    }

    pub fn program(&self) -> &'a Program {
        &self.terms.program
    }

    pub fn inputs(&self) -> &'a [BoundOperand<'a>] {
        &self.operands[self.program().outputs.len()..]
    }

    /// The reduction with this number, and its step.
    pub fn reduction(&self, number: usize) -> (usize, Accumulator) {
        Vec::from_iter(self.program().accumulators())[number]
    }

    /// The same passes in the shortest code, which is right for any values.
    pub fn slow(&self) -> Self {
        Self { config: ReduceConfig { vectors_at_once: 1, held: None, ..self.config }, is_rolled: true, ..*self }
    }

    /// An operand's address, where `offsets` and a number name the `vec4u`s of a vector's offsets.
    fn address(&self, operand: &BoundOperand<'_>, offsets: &str) -> String {
        match operand.access {
            Access::Scattered => array(self.vector_width(), |element| element_offset(offsets, operand.index, element)),
            _ => format!("{offsets}{}[{}]", operand.index / 4, operand.index % 4),
        }
    }

    /// The body of `load_vector<operand>`, and the elements that it loads.
    fn load_vector(&self, operand: &BoundOperand<'_>) -> (Code, Elements) {
        let mut code = Code::default();
        emit!(code.once, "    let {} = {};", operand.address(), self.address(operand, "offsets"));
        let value = load::write(&mut code, &[*operand], &self.terms.walk).remove(0);
        (code, Elements { is_invariant: false, ..value })
    }

    /// Declares `load_vector<operand>` for each operand, and finds where the thread's slot starts.
    pub fn prepare(&self, text: &mut String, code: &mut String) {
        let parameters = listed(self.vec4_indices(), |vec4_index| format!("offsets{vec4_index}: vec4u"));
        for operand in self.operands {
            let (body, Elements { dtype, registers, .. }) = self.load_vector(operand);
            let loaded = format!("array<{}, {}>", wgsl_type(dtype), registers.len());
            emit!(text, "fn load_vector{}({parameters}) -> {loaded} {{", operand.index);
            body.write(text);
            emit!(text, "    return array({});\n}}", registers.join(", "));
        }
        self.vec4_indices().for_each(|index| emit!(code, "    let starts{index} = locate_slot(slot, {index}u);"));
    }

    /// Finds the vectors of the iteration that starts with `number`. Every address comes before any load, as a branch
    /// between two loads would make the second wait for the first.
    pub fn locate(&self, code: &mut String) {
        for vector in self.vectors() {
            let number = format!("number + {vector}u * params.args.row_group_size");
            emit!(code, "    let vector{vector} = vector_position(assignment, {number}, starts0);");
            for index in self.vec4_indices() {
                let moves = listed(4 * index..4 * index + 4, |operand| format!("{}u", self.moving >> operand & 1));
                let offsets = format!("locate_vector(starts{index}, vector{vector}, {index}u, vec4u({moves}))");
                emit!(code, "    let offsets{vector}_{index} = {offsets};");
            }
        }
    }

    /// Loads an operand, and gives its elements, vector after vector.
    pub fn load(&self, code: &mut String, operand @ &BoundOperand { index, .. }: &BoundOperand<'_>) -> Elements {
        let value = self.load_vector(operand).1;
        let mut of_vector = |vector: usize| {
            let offsets = listed(self.vec4_indices(), |vec4_index| format!("offsets{vector}_{vec4_index}"));
            emit!(code, "    let loaded{index}_{vector} = load_vector{index}({offsets});");
            value.renamed(|register| format!("loaded{index}_{vector}[{register}]"))
        };
        let first = of_vector(0);
        if self.moving >> index & 1 == 0 {
            return first.picked(self.elements(), |element| element % self.vector_width());
        }
        self.vectors().skip(1).map(of_vector).fold(first, Elements::followed_by)
    }

    /// The values of the row steps, for `count` elements.
    pub fn row_values(&self, count: usize) -> impl Iterator<Item = Elements> {
        self.row_steps.iter().map(move |&step| {
            let dtype = self.program().dtype(Value::Step(step as u8));
            // The fast path takes elements that differ for loaded ones, of which a compiler knows nothing.
            let seal = if self.result_width() > 1 && dtype.size() < 8 { "seal" } else { "" };
            let registers = (0..self.result_width()).map(|element| format!("{seal}(row{step}_{element})")).collect();
            let each = Elements { is_invariant: true, ..Elements::apart(dtype, registers) };
            each.picked(count, |element| element % self.result_width())
        })
    }

    /// What a program from [`Program::computing`] needs of each input, which `load` gives.
    pub fn needed_inputs(
        &self,
        program: &Program,
        count: usize,
        mut load: impl FnMut(&BoundOperand<'_>) -> Elements,
    ) -> Vec<Elements> {
        let used = program.part(&program.outputs).inputs;
        let value = |(number, input): (usize, &BoundOperand<'_>)| match used.contains(&number) {
            true => load(input),
            false => input.unused().picked(count, |_| 0),
        };
        self.inputs().iter().enumerate().map(value).collect()
    }

    /// The same for one element, which lies `distance` elements into the vector whose offsets are named by `offsets`
    /// and a number.
    pub fn load_one(&self, program: &Program, offsets: &str, distance: &str) -> Vec<Elements> {
        self.needed_inputs(program, 1, |input| {
            let value = format!("load{}({})", input.index, offset_at(offsets, input.index, distance));
            Elements::repeated(input.value_type(), value, 1)
        })
    }

    /// Writes a loop that computes some steps and values, and has `consume` write what becomes of them. It may load
    /// the values of one step from the first output, where an earlier pass has left them.
    pub fn write_loop(
        &self,
        code: &mut String,
        (steps, values, cached): (&[usize], &[Value], Option<usize>),
        order: LoopOrder,
        consume: impl FnOnce(&mut String, &[Elements]),
    ) -> Result<(), String> {
        let known = Vec::from_iter(self.row_steps.iter().copied().chain(cached));
        let (program, mut pass) = (self.program().computing(steps, values, &known), Code::default());
        let iteration = &mut pass.each_iteration;
        iteration.push_str(match order {
            LoopOrder::Forward => "",
            LoopOrder::Backward => "    if number >= assignment.end { continue; }\n",
            LoopOrder::InStep => "    let number = assignment.first + done;\n",
        });
        self.locate(iteration);
        let mut inputs = self.needed_inputs(&program, self.elements(), |input| self.load(iteration, input));
        inputs.extend(self.row_values(self.elements()).chain(cached.map(|_| self.load(iteration, &self.operands[0]))));
        let compute = Compute::new(&program, self.program().outputs.len(), &inputs, self.elements())?
            .expecting_numbers(self.expects_numbers);
        let outputs = compute.write(&mut pass, self.terms.features, self.is_rolled);
        consume(&mut pass.each_iteration, &outputs);
        write_block(&mut pass.once, &loop_over_vectors(self.vectors().len(), order), &pass.each_iteration);
        write_block(code, "", &pass.once);
        Ok(())
    }

    /// Writes a loop over the thread's terms for the slot's `element`, one at a time, in the shortest code. `consume`
    /// writes what becomes of a term of this step, given its value and its place.
    pub fn write_term_loop(
        &self,
        code: &mut String,
        step: usize,
        consume: impl Fn(&mut String, &str, &str),
    ) -> Result<(), String> {
        let (slow, mut vector, mut term) = (self.slow(), String::new(), String::new());
        slow.locate(&mut vector);
        let program = self.program().computing(&[step], &[], self.row_steps);
        let terms = self.write_one(&mut term, &program, "offsets0_", "element + term")?;
        consume(&mut term, &terms[0].get(0), &offset_at("offsets0_", self.count - 1, "element + term"));
        let head = "for (var term = vector0.begin; term < min(vector0.end, TERM_WIDTH); term++)";
        write_block(&mut vector, head, &term);
        write_block(code, &loop_over_vectors(1, LoopOrder::Forward), &vector);
        Ok(())
    }

    /// Writes the portable code of a program from [`Program::computing`], for the slot's `element`. The inputs lie
    /// as for [`load_one`](Self::load_one).
    pub fn write_one(
        &self,
        code: &mut String,
        program: &Program,
        offsets: &str,
        distance: &str,
    ) -> Result<Vec<Elements>, String> {
        // An array with an index would leave the registers for memory.
        let of_element = |each: Elements| {
            let choose = |so_far, (number, value)| format!("select({so_far}, {value}, element == {number}u)");
            Elements::repeated(each.dtype, each.each().into_iter().enumerate().skip(1).fold(each.get(0), choose), 1)
        };
        let mut inputs = self.load_one(program, offsets, distance);
        inputs.extend(self.row_values(self.result_width()).map(of_element));
        Ok(Compute::new(program, self.program().outputs.len(), &inputs, 1)?.write_one(code, &inputs))
    }

    /// Declares a reduction's `running<number>_<element>`, for each element of the slot.
    pub fn start(&self, code: &mut String, number: usize) {
        let method = self.reduction(number).1.method().name;
        for element in 0..self.result_width() {
            emit!(code, "    var running{number}_{element} = {method}_start(TRAITS{number});");
        }
    }

    /// Writes one pass for the reductions with these numbers, which must have been started.
    pub fn accumulate(&self, code: &mut String, numbers: Range<usize>) -> Result<(), String> {
        let steps = Vec::from_iter(numbers.clone().map(|number| self.reduction(number).0));
        self.write_loop(code, (&steps, &[], None), LoopOrder::Forward, |code, terms| {
            numbers.zip(terms).for_each(|(number, terms)| self.take(code, number, terms));
        })
    }

    /// Whether some elements of the vector with this number may lie outside the thread's row.
    fn may_be_cut(&self, vector: usize) -> bool {
        self.config.held.is_none_or(|cut_vectors| cut_vectors >> vector & 1 == 1)
    }

    /// The WGSL of a term for [`add`](Self::add).
    pub fn term(&self, number: usize, value: &str, place: &str) -> String {
        let accumulator = self.reduction(number).1;
        let high = if accumulator.value_type().size() == 8 { "" } else { ", 0u" };
        match accumulator.op.gives_a_place() {
            _ if accumulator.is_float_sum() => value.into(),
            true => format!("vec3u({value}{high}, ~{place})"),
            false => format!("vec3u({value}{high}, 0u)"),
        }
    }

    /// Adds terms to the accumulator of a reduction and of an element of the slot.
    pub fn add(&self, code: &mut String, (number, element): (usize, usize), terms: &[String]) {
        let (accumulator, running, traits) =
            (self.reduction(number).1, format!("running{number}_{element}"), format!("TRAITS{number}"));
        if accumulator.is_float_sum() {
            return write_block(code, "", &add_floats(&running, terms, accumulator.value_type(), &traits));
        }
        let method = accumulator.method().name;
        terms.iter().for_each(|term| emit!(code, "    {running} = {method}_take({running}, {term}, {traits});"));
    }

    /// Adds the terms of an iteration to a reduction's accumulators. One that lies outside changes nothing.
    pub fn take(&self, code: &mut String, number: usize, values: &Elements) {
        let (neutral, mut edge) = (self.term(number, self.reduction(number).1.neutral_value(), "(~0u)"), String::new());
        let name = |term: usize| format!("term{number}_{term}");
        emit!(code, "    // Take.");
        for (term, value) in values.each().into_iter().enumerate() {
            let (vector, element) = (term / self.vector_width(), term % self.config.term_width as usize);
            let place = element_offset(&format!("offsets{vector}_"), self.count - 1, element);
            let (term, value) = (name(term), self.term(number, &value, &place));
            // A vector past the last repeats that one, which changes only a sum.
            let is_harmless = self.has_whole_vectors && !self.reduction(number).1.op.adds();
            let element = if self.has_whole_vectors { 0 } else { element };
            let masked = |value: &str| format!("select({neutral}, {value}, is_inside(vector{vector}, {element}u))");
            if is_harmless || !self.may_be_cut(vector) {
                emit!(code, "    let {term} = {value};");
            } else if self.config.held.is_some() {
                emit!(code, "    let {term} = {};", masked(&value));
            } else {
                emit!(code, "    var {term} = {value};");
                emit!(edge, "    {term} = {};", masked(&term));
            }
        }
        if !edge.is_empty() {
            let is_cut = Vec::from_iter(self.vectors().map(|vector| format!("is_cut(vector{vector})")));
            write_block(code, &format!("if {}", is_cut.join(" | ")), &edge);
        }
        for element in 0..self.result_width() {
            let own = Vec::from_iter((element..self.elements()).step_by(self.result_width()).map(name));
            self.add(code, (number, element), &own);
        }
    }

    /// Writes the stores of one iteration, for outputs that have an element for each term.
    pub fn store(&self, code: &mut String, outputs: &[BoundOperand<'_>], values: &[Elements]) {
        let width = self.vector_width();
        for vector in self.vectors() {
            let (mut store, offsets) = (String::new(), format!("offsets{vector}_"));
            outputs.iter().for_each(|it| emit!(store, "    let {} = {};", it.address(), self.address(it, &offsets)));
            let is_inside = |element: usize| match self.result_width() {
                1 if !self.may_be_cut(vector) => "true".into(),
                1 => format!("is_inside(vector{vector}, {element}u)"),
                _ => format!("is_inside(slot, {element}u)"),
            };
            emit!(store, "    let inside = {};", array(width, is_inside));
            emit!(store, "    let vector = vector_of(vector{vector}, {});", self.may_be_cut(vector));
            let own = values.iter().map(|value| value.picked(width, |element| vector * width + element));
            finish::write(&mut store, outputs, &Vec::from_iter(own), Edge::Elements);
            let head = if self.may_be_cut(vector) { format!("if vector{vector}.end != 0u") } else { String::new() };
            write_block(code, &head, &store);
        }
    }
}

/// The code that adds terms to a float sum, as `float_sum.wgsl` asks.
fn add_floats(running: &str, terms: &[String], dtype: DType, traits: &str) -> String {
    let (mut code, mut adding) = (String::from("    let extremes0 = NO_EXTREMES;\n"), String::new());
    for (number, term) in terms.iter().enumerate() {
        emit!(code, "    let extremes{} = {dtype}_extremes(extremes{number}, {term});", number + 1);
    }
    emit!(code, "    {running} = float_sum_admit({running}, extremes{0}, {0}u, {traits});", terms.len());
    if dtype == DType::F64 {
        terms.iter().for_each(|term| emit!(adding, "    {running} = f64_sum_take({running}, {term});"));
    } else {
        emit!(adding, "    let scale = digit_scale({running});\n    let rounders = digit_rounders();");
        let digits = Vec::from_iter(terms.iter().map(|term| format!("hardware_digits({term}, scale, rounders)")));
        emit!(adding, "    {running} = f32_sum_take({running}, {});", digits.join(" + "));
    }
    write_block(&mut code, &format!("if float_sum_is_finite({running})"), &adding);
    code
}

fn element_offset(offsets: &str, operand: usize, element: usize) -> String {
    offset_at(offsets, operand, &format!("{element}u"))
}

/// An operand's offset, `distance` elements into a vector.
pub(super) fn offset_at(offsets: &str, operand: usize, distance: &str) -> String {
    let (vec4_index, word) = (operand / 4, operand % 4);
    format!("({offsets}{vec4_index} + ({distance}) * element_strides({vec4_index}u))[{word}]")
}

fn loop_over_vectors(at_once: usize, order: LoopOrder) -> String {
    let step = format!("{at_once}u * params.args.row_group_size");
    match order {
        LoopOrder::Forward => format!("for (var number = assignment.first; number < assignment.end; number += {step})"),
        LoopOrder::Backward => {
            let last = format!("assignment.first + params.args.vectors_in_part - {step}");
            format!("for (var number = {last}; number < SIGN; number -= {step})")
        }
        LoopOrder::InStep => format!("for (var done = 0u; done < params.args.vectors_in_part; done += {step})"),
    }
}
