//! A thread's loop over its vectors, in a kernel with reductions. It loads and computes as any element-wise kernel
//! does, and then adds the elements to an accumulator or stores them.

use std::ops::Range;

use super::compute::Compute;
use super::locate::Edge;
use super::{BoundOperand, Code, Elements, Elementwise, array, finish, listed, load, write_block};
use crate::plan::{Access, ReduceConfig, TERMS_AT_ONCE};
use crate::shader::accumulator::Accumulator;
use crate::shader::numbers::wgsl_type;
use crate::shader::program::{Step, Value};
use crate::types::tuning::HOIST_COST;

/// The generator of a kernel's passes. Each method appends declarations to `text`, and statements to the `body` of
/// `main`.
pub(super) struct ReducePass<'a> {
    pub terms: &'a Elementwise,
    pub operands: &'a [BoundOperand<'a>],
    pub config: ReduceConfig,
    /// A bit for each operand that differs from term to term.
    pub moving: u32,
    /// The number of operands, counting the terms' places if those are one.
    pub count: usize,
    /// The steps that are computed once for a row, and not in each pass.
    pub row_steps: &'a [usize],
    /// The step whose values are kept in the output between the last two passes. See [`step_to_cache`].
    pub cached: Option<usize>,
}

impl ReducePass<'_> {
    fn vector_width(&self) -> usize {
        self.terms.walk.vector_width as usize
    }

    fn vectors_at_once(&self) -> usize {
        self.config.vectors_at_once as usize
    }

    fn vec4_indices(&self) -> Range<usize> {
        0..self.count.div_ceil(4)
    }

    /// An operand's address, where `offsets` and a number name the `vec4u`s of a vector's offsets.
    fn address(&self, operand: &BoundOperand<'_>, offsets: &str) -> String {
        match operand.access {
            Access::Scattered => array(self.vector_width(), |element| element_offset(offsets, operand.index, element)),
            _ => format!("{offsets}{}[{}]", operand.index / 4, operand.index % 4),
        }
    }

    fn inputs(&self) -> &[BoundOperand<'_>] {
        &self.operands[self.terms.program.outputs.len()..]
    }

    /// The operands that a pass loads: the inputs, and then the output if a step is cached there.
    fn loaded(&self) -> Vec<BoundOperand<'_>> {
        self.inputs().iter().chain(self.cached.map(|_| &self.operands[0])).copied().collect()
    }

    /// The body of `load_vector`, and the elements that it loads of each input.
    fn load_vector(&self) -> (Code, Vec<Elements>) {
        let (inputs, mut code) = (&self.loaded(), Code::default());
        for input in inputs {
            emit!(code.once, "    let {} = {};", input.address(), self.address(input, "offsets"));
        }
        let values = load::write(&mut code, inputs, &self.terms.walk);
        (code, values)
    }

    /// Writes what all passes share: where the slot starts, and `load_vector`, which gives each input's registers.
    pub fn prepare(&self, text: &mut String, body: &mut String) {
        let (code, values) = self.load_vector();
        load::declare(text, &self.loaded());
        let fields = values.iter().enumerate().flat_map(|(input, value)| {
            (0..value.registers.len())
                .map(move |register| format!("input{input}_{register}: {}", wgsl_type(value.dtype)))
        });
        emit!(text, "struct Loaded {{ {} }}", listed(fields, |field| field));
        emit!(
            text,
            "fn load_vector({}) -> Loaded {{",
            listed(self.vec4_indices(), |vec4_index| format!("offsets{vec4_index}: vec4u"))
        );
        code.write(text);
        emit!(text, "    return Loaded({});\n}}", listed(&values, |value| value.registers.join(", ")));
        self.vec4_indices()
            .for_each(|vec4_index| emit!(body, "    let starts{vec4_index} = locate_slot(slot, {vec4_index}u);"));
    }

    /// Writes the start of an iteration. Gives each element of each of [`loaded`](Self::loaded), vector after vector.
    fn load(&self, iteration: &mut String) -> Vec<Elements> {
        let (vector_width, vectors, inputs) = (self.vector_width(), self.vectors_at_once(), self.loaded());
        // Every address comes before any load, as a branch between two loads would make the second wait for the first.
        for vector in 0..vectors {
            let number = format!("number + {vector}u * params.args.row_group_size");
            emit!(iteration, "    let vector{vector} = vector_position(assignment, {number});");
            for vec4_index in self.vec4_indices() {
                let moves =
                    listed(4 * vec4_index..4 * vec4_index + 4, |operand| format!("{}u", self.moving >> operand & 1));
                let offsets =
                    format!("locate_vector(starts{vec4_index}, vector{vector}, {vec4_index}u, vec4u({moves}))");
                emit!(iteration, "    let offsets{vector}_{vec4_index} = {offsets};");
            }
        }
        for vector in (0..vectors).filter(|_| !inputs.is_empty()) {
            let offsets = listed(self.vec4_indices(), |vec4_index| format!("offsets{vector}_{vec4_index}"));
            emit!(iteration, "    let loaded{vector} = load_vector({offsets});");
        }
        let joined = |(number, (input, value)): (usize, (&BoundOperand<'_>, Elements))| {
            let of_vector =
                |vector: usize| value.renamed(|register| format!("loaded{vector}.input{number}_{register}"));
            if self.moving >> input.index & 1 == 0 {
                return of_vector(0).picked(vectors * vector_width, |element| element % vector_width);
            }
            (1..vectors).map(of_vector).fold(of_vector(0), Elements::followed_by)
        };
        inputs.iter().zip(self.load_vector().1).enumerate().map(joined).collect()
    }

    /// Gives `count` elements of these steps, from the elements of each input. After those in `values` may come the
    /// cached step's.
    fn compute(
        &self,
        code: &mut String,
        steps: &[usize],
        mut values: Vec<Elements>,
        count: usize,
    ) -> Result<Vec<Elements>, String> {
        let &Elementwise { ref program, features, is_rolled, .. } = self.terms;
        let mut known = Vec::from_iter(self.cached.filter(|_| values.len() > self.inputs().len()));
        for &step in self.row_steps.iter().filter(|&&step| step < steps[0]) {
            values.push(Elements::repeated(program.dtype(Value::Step(step as u8)), format!("row{step}"), count));
            known.push(step);
        }
        let outputs: Vec<_> = steps.iter().map(|&step| Value::Step(step as u8)).collect();
        let compute = Compute::new(&program.with_known(&outputs, &known), program.outputs.len(), &values, count)?;
        let mut statements = Code::default();
        let results = compute.write(&mut statements, features, is_rolled);
        statements.write(code);
        Ok(results)
    }

    /// Writes a pass for each reduction, which leaves its result in `row<step>`, and then the one that stores.
    pub fn go_through_rows(&self, text: &mut String, body: &mut String) -> Result<(), String> {
        for &step in self.row_steps {
            let Some(number) = self.terms.program.accumulators().position(|(at, _)| at == step) else {
                self.compute_once(body, step)?;
                continue;
            };
            self.accumulate(body, number..number + 1)?;
            let own = format!("flush{number}(running{number}_0)");
            emit!(body, "    let row{step} = finalise{number}(row_group_accumulator(assignment, thread, {own}));");
        }
        self.store(text, body)
    }

    /// Defines `row<step>` for a step that needs only earlier ones of [`row_steps`](Self::row_steps).
    fn compute_once(&self, body: &mut String, step: usize) -> Result<(), String> {
        let (unused, mut code) = (self.inputs().iter().map(BoundOperand::unused).collect(), String::new());
        let value = self.compute(&mut code, &[step], unused, 1)?[0].get(0);
        emit!(code, "    row{step} = {value};");
        emit!(body, "    var row{step}: {};", wgsl_type(self.terms.program.dtype(Value::Step(step as u8))));
        write_block(body, "", &code);
        Ok(())
    }

    /// Writes one pass for the reductions with these numbers. It leaves `running<number>_<element>` for each result.
    pub fn accumulate(&self, body: &mut String, numbers: Range<usize>) -> Result<(), String> {
        let accumulators: Vec<_> = self.terms.program.accumulators().collect();
        let (mut iteration, caches) = (String::new(), self.cached.filter(|_| numbers.end == accumulators.len()));
        let mut inputs = self.load(&mut iteration);
        inputs.truncate(self.inputs().len());
        let steps: Vec<_> = accumulators[numbers.clone()].iter().map(|&(step, _)| step).chain(caches).collect();
        let computed = self.compute(&mut iteration, &steps, inputs, self.vectors_at_once() * self.vector_width())?;
        computed[numbers.len()..].iter().for_each(|cached| self.write_stores(&mut iteration, cached));
        emit!(iteration, "    // Take.");
        for (number, terms) in numbers.clone().zip(&computed) {
            self.take(body, &mut iteration, (number, accumulators[number].1), &terms.each());
        }
        self.write_loop(body, &iteration, numbers.start);
        Ok(())
    }

    /// Starts a reduction's accumulators, and has an iteration add its terms to them.
    fn take(&self, body: &mut String, iteration: &mut String, reduction: (usize, Accumulator), terms: &[String]) {
        let ((number, accumulator), mut edge) = (reduction, String::new());
        let (method, name) = (accumulator.method().name, |term: &usize| format!("term{number}_{term}"));
        for (term, value) in terms.iter().enumerate() {
            let (vector, element) = (term / self.vector_width(), term % self.config.term_width as usize);
            let high = if accumulator.value_type().size() == 8 { "" } else { ", 0u" };
            let place = format!("~{}", element_offset(&format!("offsets{vector}_"), self.count - 1, element));
            let (term, place) = (name(&term), if accumulator.op.gives_a_place() { &place } else { "0u" });
            emit!(iteration, "    var {term} = vec3u({value}{high}, {place});");
            emit!(edge, "    {term} = term_inside({term}, {element}u, vector{vector});");
        }
        let is_cut: Vec<_> =
            (0..self.vectors_at_once()).map(|vector| format!("(vector{vector}.elements_left < TERM_WIDTH)")).collect();
        write_block(iteration, &format!("if {}", is_cut.join(" | ")), &edge);
        let results = self.config.result_width as usize;
        for result in 0..results {
            let running = format!("running{number}_{result}");
            emit!(body, "    var {running} = {method}_start();");
            for four in Vec::from_iter((result..terms.len()).step_by(results)).chunks(TERMS_AT_ONCE as usize) {
                let four = listed(four, name);
                emit!(iteration, "    {running} = {method}_take_four({running}, FourTerms({four}), TRAITS{number});");
            }
        }
    }

    /// Writes the pass that stores the program's last step.
    fn store(&self, text: &mut String, body: &mut String) -> Result<(), String> {
        let (mut iteration, last) = (String::new(), self.terms.program.steps.len() - 1);
        finish::declare(text, &self.operands[..1]);
        let inputs = self.load(&mut iteration);
        let values = self.compute(&mut iteration, &[last], inputs, self.vectors_at_once() * self.vector_width())?;
        self.write_stores(&mut iteration, &values[0]);
        self.write_loop(body, &iteration, self.terms.program.accumulators().count());
        Ok(())
    }

    /// Every other pass goes backward, so that it starts with what is likeliest to be in the cache.
    fn write_loop(&self, body: &mut String, iteration: &str, pass: usize) {
        if pass.is_multiple_of(2) {
            return write_block(body, &loop_over_vectors(self.vectors_at_once()), iteration);
        }
        let step = format!("{}u * params.args.row_group_size", self.vectors_at_once());
        let last = format!("assignment.first + params.args.vectors_in_part - {step}");
        let head = format!("for (var number = {last}; number < SIGN; number -= {step})");
        write_block(body, &head, &format!("    if number >= assignment.end {{ continue; }}\n{iteration}"));
    }

    /// Writes the stores of one iteration. An output that is not aligned must have a vector width of four at most.
    fn write_stores(&self, iteration: &mut String, values: &Elements) {
        let (output, width) = (self.operands[0], self.vector_width());
        for vector in 0..self.vectors_at_once() {
            let elements = values.picked(width, |element| vector * width + element);
            let mut store = String::new();
            emit!(store, "    let {} = {};", output.address(), self.address(&output, &format!("offsets{vector}_")));
            emit!(store, "    let inside = vec4u(0u, 1u, 2u, 3u) < vec4u(vector{vector}.elements_left);");
            finish::write(&mut store, &[output], &[elements], Edge::Elements);
            write_block(iteration, &format!("if vector{vector}.elements_left != 0u"), &store);
        }
    }
}

/// An expensive step that both the last reduction and the result need, such as the exponential of a softmax. Each
/// thread can keep it in its own elements of the output from one pass to the next, if that overwrites no input that is
/// still needed.
pub(super) fn step_to_cache(terms: &Elementwise, row_steps: &[usize]) -> Option<usize> {
    let (program, last) = (&terms.program, terms.program.steps.len() - 1);
    let [of_accumulator, of_result] =
        [program.accumulators().last()?.0, last].map(|step| program.needs(step, row_steps));
    let is_in_output = |value: Value| matches!(value, Value::Input(input) if terms.placements[usize::from(input) + 1] == terms.placements[0]);
    (0..last).rev().find(|&step| {
        let (value, Step { op, dtype, .. }) = (Value::Step(step as u8), &program.steps[step]);
        of_accumulator.contains(&value)
            && of_result.contains(&value)
            && op.cost(*dtype) >= HOIST_COST
            && program.dtype(value) == program.dtype(program.outputs[0])
            && !program.needs(last, &[row_steps, &[step]].concat()).into_iter().any(is_in_output)
    })
}

fn element_offset(offsets: &str, operand: usize, element: usize) -> String {
    let (vec4_index, word) = (operand / 4, operand % 4);
    format!("({offsets}{vec4_index} + {element}u * element_strides({vec4_index}u))[{word}]")
}

pub(super) fn loop_over_vectors(at_once: usize) -> String {
    let step = format!("{at_once}u * params.args.row_group_size");
    format!("for (var number = assignment.first; number < assignment.end; number += {step})")
}
