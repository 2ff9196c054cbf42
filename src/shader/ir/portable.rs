//! The code that a program comes to for one element, with the shortcuts between its steps.
//!
//! A step's recipe converts its operands and its result, and knows nothing of its neighbours. So a 16-bit chain would
//! narrow each result and widen it again. Adding a call here takes such detours out. No shortcut changes a bit.

use super::{Code, Id, Instruction};
use crate::shader::library::library;
use crate::shader::numbers::{self, Function, Recipe};
use crate::shader::program::{Program, Step, Value};
use crate::types::{BinaryOp, DType, FloatFeatures, Op, UnaryOp};

/// Each input has one register, which holds the element.
pub struct Portable {
    pub code: Code,
    pub outputs: Vec<Id>,
}

struct Builder<'a> {
    program: &'a Program,
    /// The number of the first input among the kernel's operands.
    first_input: usize,
    code: Code,
    steps: Vec<Id>,
}

impl Portable {
    /// Fails if the library lacks a function.
    pub fn new(program: &Program, first_input: usize) -> Result<Self, String> {
        let mut builder = Builder { program, first_input, code: Code::default(), steps: Vec::new() };
        for step in &program.steps {
            let result = builder.step(step)?;
            builder.steps.push(result);
        }
        let outputs: Vec<_> = program.outputs.iter().map(|&value| builder.value(value)).collect();
        for (function, _) in builder.code.needed_by(&outputs).into_iter().filter_map(|id| builder.code.source(id)) {
            if let Function::Operation(op, _) = function
                && !library(FloatFeatures::NONE)?.has(&function.to_string())
            {
                return Err(format!("`{}` needs the WGSL function `{function}`", op.name()));
            }
        }
        Ok(Self { code: builder.code, outputs })
    }
}

impl Builder<'_> {
    fn value(&mut self, value: Value) -> Id {
        match value {
            Value::Input(input) => {
                self.code.add(Instruction::Input { input: input.into(), register: 0, is_invariant: false })
            }
            Value::Scalar(number) => self.code.add(Instruction::Scalar(number)),
            Value::Step(step) => self.steps[usize::from(step)],
        }
    }

    fn step(&mut self, step: &Step) -> Result<Id, String> {
        let mut operands: Vec<_> = step.operands.iter().map(|&value| self.value(value)).collect();
        if matches!(step.op, Op::Iota | Op::Lookup | Op::Load | Op::Take(_)) {
            let malformed = || format!("`{}` has the wrong operands", step.op.name());
            return self.indexing_step(step, &operands).ok_or_else(malformed);
        }
        let types: Vec<_> = step.operands.iter().map(|&value| self.program.dtype(value)).collect();
        let Recipe { before, function, after } = numbers::recipe(step.op, step.dtype, &types);
        operands.iter_mut().zip(&before).for_each(|(operand, chain)| *operand = self.apply(chain, *operand));
        let result = function.map_or(operands[0], |function| self.call(function, &operands));
        Ok(self.apply(&after, result))
    }

    /// Adds a step that works with offsets or indices. An index outside its axis loads some element of the binding,
    /// which the `take` then ignores.
    fn indexing_step(&mut self, step: &Step, operands: &[Id]) -> Option<Id> {
        let entry = match step.operands.first()? {
            &Value::Input(input) => Some(Function::Entry(self.first_input + usize::from(input))),
            _ => None,
        };
        Some(match (step.op, operands) {
            (Op::Iota, &[offset, base, ..]) if step.dtype.size() == 8 => {
                let count = self.call(Function::Named("wide_increment"), &[base, offset]);
                self.distance(step, 2).map_or(count, |distance| {
                    let distance = self.call(Function::Convert(DType::I32, DType::U64), &[distance]);
                    self.call(Function::Operation(Op::Binary(BinaryOp::Add), DType::U64), &[count, distance])
                })
            }
            (Op::Iota, &[offset, base, ..]) => {
                let base = self.call(Function::Convert(DType::U64, DType::U32), &[base]);
                let terms = [offset].into_iter().chain(self.distance(step, 2));
                let count = terms.fold(base, |sum, term| self.on_words(BinaryOp::Add, [sum, term]));
                self.apply(&numbers::wrap(step.dtype), count)
            }
            (Op::Lookup, &[table, key]) => {
                // A signed key is held sign-extended.
                let key = self.apply(&numbers::wrap(self.program.dtype(step.operands[1]).as_unsigned()), key);
                self.call(entry?, &[table, key])
            }
            (Op::Load, &[first, ..]) => {
                let distance = self.distance(step, 1)?;
                self.call(entry?, &[first, distance])
            }
            (Op::Take(_), &[element, _, fill, length]) => {
                let index = self.index(step.operands[1]);
                let is_inside = self.on_words(BinaryOp::Lt, [index, length]);
                self.call(numbers::select(step.dtype), &[is_inside, element, fill])
            }
            _ => return None,
        })
    }

    /// An integer as one word. A negative index reads as a huge one.
    fn index(&mut self, index: Value) -> Id {
        let narrowing = (self.program.dtype(index).size() == 8).then_some(Function::Named("index_from_u64"));
        let index = self.value(index);
        self.apply(narrowing.as_slice(), index)
    }

    /// The sum of each index times its stride, where those are a step's operands from `first` on, if there are any.
    fn distance(&mut self, step: &Step, first: usize) -> Option<Id> {
        step.operands[first..].chunks(2).fold(None, |sum, pair| {
            let factors = [self.index(pair[0]), self.value(pair[1])];
            let product = self.on_words(BinaryOp::Mul, factors);
            Some(sum.map_or(product, |sum| self.on_words(BinaryOp::Add, [sum, product])))
        })
    }

    fn on_words(&mut self, op: BinaryOp, operands: [Id; 2]) -> Id {
        self.call(Function::Operation(Op::Binary(op), DType::U32), &operands)
    }

    fn apply(&mut self, chain: &[Function], value: Id) -> Id {
        chain.iter().fold(value, |value, &function| self.call(function, &[value]))
    }

    fn call(&mut self, function: Function, operands: &[Id]) -> Id {
        use DType::{BF16, F16, F32, I8, U8};
        use Function::{Canonical, Convert, Nearest, Operation};
        let first = operands[0];
        match (function, self.code.source(first)) {
            (Convert(F16, F32), Some((Convert(F32, F16), wide))) => return self.call(Nearest(F16), &[wide]),
            (Convert(BF16, F32), Some((Convert(F32, BF16), rounded))) => return rounded,
            // A byte is exact in both 16-bit floats.
            (Nearest(_), Some((Convert(U8 | I8, F32), _))) => return first,
            (Canonical(F32), Some((source, _))) if source.gives_canonical_nan() => return first,
            // The low bits of a sum or a product need only the low bits of the operands.
            (
                Function::Wrap(dtype),
                Some((step @ Operation(Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), DType::U32), _)),
            ) if dtype != DType::Bool => {
                let unwrapped = |&id: &Id| match self.code.source(id) {
                    Some((Function::Wrap(own), whole)) if own != DType::Bool && own.size() >= dtype.size() => whole,
                    _ => id,
                };
                let operands: Vec<_> = self.code.operands(first).iter().map(unwrapped).collect();
                let whole = self.code.call(step, &operands);
                return self.code.call(function, &[whole]);
            }
            // As a step of its own, the product can have the fast path.
            (Operation(Op::Unary(UnaryOp::Silu), F32), _) => {
                let sigmoid = self.call(Operation(Op::Unary(UnaryOp::Sigmoid), F32), operands);
                let factor = self.call(Function::Named("f32_silu_factor"), operands);
                return self.call(Operation(Op::Binary(BinaryOp::Mul), F32), &[factor, sigmoid]);
            }
            _ => {}
        }
        let needed =
            |&id: &Id| self.code.operand_of(Canonical(F32), id).filter(|_| function.takes_any_nan()).unwrap_or(id);
        let operands: Vec<_> = operands.iter().map(needed).collect();
        self.code.call(function, &operands)
    }
}
