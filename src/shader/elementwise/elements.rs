//! A thread's elements of one value, as the generated code holds them.

use crate::shader::ir::{Code, Id, Instruction};
use crate::shader::memory;
use crate::types::DType;

#[derive(Clone)]
pub(in crate::shader) struct Elements {
    pub dtype: DType,
    /// A WGSL expression for each register.
    pub registers: Vec<String>,
    /// How many values a register holds. Narrow ones may stay packed in words, as they are in memory.
    pub per_register: usize,
    /// For each element, the number of its value among those in the registers. Broadcast elements share one.
    pub picks: Vec<usize>,
    /// Whether the registers are loaded before the thread's loop.
    pub is_invariant: bool,
}

impl Elements {
    /// A register for each element.
    pub fn apart(dtype: DType, registers: Vec<String>) -> Self {
        Self { dtype, per_register: 1, picks: (0..registers.len()).collect(), registers, is_invariant: false }
    }

    /// One value, for `count` elements.
    pub fn repeated(dtype: DType, value: String, count: usize) -> Self {
        Self { picks: vec![0; count], ..Self::apart(dtype, vec![value]) }
    }

    /// The first `count` elements that these words hold.
    pub fn in_words(dtype: DType, words: Vec<String>, count: usize) -> Self {
        if dtype.size() == 8 {
            let each = words.chunks(2).take(count).map(|both| format!("vec2u({})", both.join(", ")));
            return Self::apart(dtype, each.collect());
        }
        Self { per_register: 4 / dtype.size(), picks: (0..count).collect(), ..Self::apart(dtype, words) }
    }

    /// `count` elements, each of which is the one of these that `source` gives.
    pub fn picked(&self, count: usize, source: impl Fn(usize) -> usize) -> Self {
        Self { picks: (0..count).map(|element| self.picks[source(element)]).collect(), ..self.clone() }
    }

    /// These elements, and then others that are held in the same way.
    pub fn followed_by(mut self, next: Self) -> Self {
        let held = self.registers.len() * self.per_register;
        self.picks.extend(next.picks.iter().map(|pick| held + pick));
        self.registers.extend(next.registers);
        self
    }

    /// The same elements, in registers of other names.
    pub fn renamed(&self, name: impl Fn(usize) -> String) -> Self {
        Self { registers: (0..self.registers.len()).map(name).collect(), ..self.clone() }
    }

    pub fn is_uniform(&self) -> bool {
        self.picks.iter().all(|&pick| pick == self.picks[0])
    }

    /// Whether the elements follow each other through the registers.
    pub fn is_in_order(&self) -> bool {
        self.picks.iter().copied().eq(0..self.picks.len())
    }

    /// The WGSL for one element.
    pub fn get(&self, element: usize) -> String {
        let (register, number) = (self.picks[element] / self.per_register, self.picks[element] % self.per_register);
        match self.per_register {
            1 => self.registers[register].clone(),
            _ => memory::unpack(self.dtype, &self.registers[register], number),
        }
    }

    pub fn each(&self) -> Vec<String> {
        (0..self.picks.len()).map(|element| self.get(element)).collect()
    }

    /// The words that would hold the elements in memory.
    pub fn words(&self) -> Vec<String> {
        if self.per_register == 1 {
            return memory::pack(self.dtype, &self.each());
        }
        self.picks
            .iter()
            .step_by(self.per_register)
            .map(|pick| self.registers[pick / self.per_register].clone())
            .collect()
    }

    /// Adds the instructions that give each element, where these are the input with this number.
    pub fn add_to(&self, code: &mut Code, input: usize) -> Vec<Id> {
        let element = |pick: &usize| {
            let register = code.add(Instruction::Input {
                input,
                register: pick / self.per_register,
                is_invariant: self.is_invariant,
            });
            match self.per_register {
                1 => register,
                _ => code.add(Instruction::Element(register, self.dtype, pick % self.per_register)),
            }
        };
        self.picks.iter().map(element).collect()
    }
}
