//! A kernel's arithmetic as typed, straight-line code, between a [`Program`](super::Program) and its WGSL.
//!
//! - [`portable`] turns a program into code for one element, in functions that are right for any operands on any
//!   device. That code defines the result, and is the kernel's slow path.
//! - [`lower`] turns it into the fast path: code for a whole vector, in the GPU's own floats as far as the device has
//!   earned.
//! - [`guard`] works out the range of each value on the fast path, and from those the one test that chooses a path.

mod guard;
mod lower;
mod portable;

use std::ops::Index;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use self::lower::{FastPath, fast_cost};
pub(super) use self::portable::Portable;
use super::memory;
use super::numbers::Function;
use crate::types::DType;

/// The number of an instruction in its [`Code`], which stands for its value.
pub(super) type Id = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Instruction {
    /// One of the registers that hold an input's elements.
    Input {
        input: usize,
        register: usize,
        is_invariant: bool,
    },
    /// The program's scalar with this number.
    Scalar(u8),
    Constant(i32),
    /// The narrow element with this number in a word.
    Element(Id, DType, usize),
    Call(Function, SmallVec<[Id; 3]>),
}

/// Instructions, each listed once and after its operands. So elements that are one value share all their code. Some
/// instructions may be unused.
#[derive(Default)]
pub(super) struct Code {
    instructions: Vec<Instruction>,
    known: FxHashMap<Instruction, Id>,
    /// For each instruction, whether it has one value on all iterations of a thread's loop.
    is_invariant: Vec<bool>,
}

impl Index<Id> for Code {
    type Output = Instruction;

    fn index(&self, id: Id) -> &Instruction {
        &self.instructions[id]
    }
}

impl Code {
    pub fn add(&mut self, instruction: Instruction) -> Id {
        *self.known.entry(instruction).or_insert_with_key(|instruction| {
            self.is_invariant.push(match instruction {
                Instruction::Input { is_invariant, .. } => *is_invariant,
                Instruction::Scalar(_) | Instruction::Constant(_) => true,
                Instruction::Element(word, ..) => self.is_invariant[*word],
                Instruction::Call(_, operands) => operands.iter().all(|&operand| self.is_invariant[operand]),
            });
            self.instructions.push(instruction.clone());
            self.instructions.len() - 1
        })
    }

    fn call(&mut self, function: Function, operands: &[Id]) -> Id {
        self.add(Instruction::Call(function, operands.into()))
    }

    /// The function that gives a value, if any does, and its first operand.
    fn source(&self, id: Id) -> Option<(Function, Id)> {
        if let Instruction::Call(function, operands) = &self[id] { Some((*function, operands[0])) } else { None }
    }

    /// The operands of a call; none for any other instruction.
    fn operands(&self, id: Id) -> &[Id] {
        if let Instruction::Call(_, operands) = &self[id] { operands } else { &[] }
    }

    /// The `x` of a value that is `function(x)`.
    fn operand_of(&self, function: Function, id: Id) -> Option<Id> {
        self.source(id).filter(|&(own, _)| own == function).map(|(_, operand)| operand)
    }

    /// The instructions that the results need, in order.
    fn needed_by(&self, results: &[Id]) -> Vec<Id> {
        let mut is_needed = vec![false; self.instructions.len()];
        results.iter().for_each(|&id| is_needed[id] = true);
        for (id, instruction) in self.instructions.iter().enumerate().rev() {
            match instruction {
                _ if !is_needed[id] => {}
                Instruction::Call(_, operands) => operands.iter().for_each(|&operand| is_needed[operand] = true),
                &Instruction::Element(word, ..) => is_needed[word] = true,
                _ => {}
            }
        }
        (0..is_needed.len()).filter(|&id| is_needed[id]).collect()
    }

    /// The WGSL statements that the results need, each with whether it is invariant. A value's name is `prefix` and its
    /// id. `register` gives an input's WGSL.
    pub fn statements(
        &self,
        prefix: &str,
        results: &[Id],
        register: impl Fn(usize, usize) -> String,
    ) -> impl Iterator<Item = (String, bool)> {
        self.needed_by(results).into_iter().map(move |id| {
            let value = match self[id] {
                Instruction::Input { input, register: number, .. } => register(input, number),
                Instruction::Scalar(number) => format!("scalar{number}"),
                Instruction::Constant(value) => format!("{:#x}u", value as u32),
                Instruction::Element(word, dtype, number) => memory::unpack(dtype, &format!("{prefix}{word}"), number),
                Instruction::Call(function, ref operands) => {
                    let operands: Vec<_> = operands.iter().map(|operand| format!("{prefix}{operand}")).collect();
                    format!("{function}({})", operands.join(", "))
                }
            };
            (format!("    let {prefix}{id} = {value};\n"), self.is_invariant[id])
        })
    }
}
