//! The calls of WGSL functions that a program comes to, each listed once, with the shortcuts between its steps.
//!
//! A step's recipe converts its operands and its result, and knows nothing of its neighbours. So a 16-bit chain would
//! narrow each result and widen it again. Adding a call here takes such detours out. No shortcut changes a bit.

use rustc_hash::FxHashMap;

/// A place in [`Calls`].
pub(super) type Id = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Item {
    /// The input with this number, which has a value for each element.
    Input(usize),
    /// A WGSL expression that is the same for all elements.
    Uniform(String),
    Call(String, Vec<Id>),
}

/// The items of a program. Each comes after its arguments. Some may be unused.
#[derive(Default)]
pub(super) struct Calls {
    pub items: Vec<Item>,
    known: FxHashMap<Item, Id>,
}

/// The functions that take any NaN alike, and give only the positive quiet one.
const ARITHMETIC: [&str; 4] = ["f32_add", "f32_sub", "f32_mul", "f32_div"];
/// The functions whose results are exact in both 16-bit floats.
const FROM_BYTES: [&str; 2] = ["f32_from_u8", "f32_from_i8"];

impl Calls {
    pub fn add(&mut self, item: Item) -> Id {
        *self.known.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    pub fn call(&mut self, function: &str, mut arguments: Vec<Id>) -> Id {
        if ARITHMETIC.contains(&function) {
            arguments.iter_mut().for_each(|id| *id = self.argument_of("f32_canonical", *id).unwrap_or(*id));
        }
        if let [only] = arguments[..]
            && let Item::Call(inner, inner_arguments) = &self.items[only]
        {
            let inner = inner.as_str();
            match (function, inner) {
                ("f32_from_f16", "f16_from_f32") => return self.call("f16_nearest", inner_arguments.clone()),
                ("f32_from_bf16", "bf16_from_rounded") => return inner_arguments[0],
                ("f32_canonical" | "f16_nearest" | "bf16_nearest", _) if FROM_BYTES.contains(&inner) => return only,
                ("f32_canonical", "f16_nearest" | "bf16_nearest") => return only,
                ("f32_canonical", _) if ARITHMETIC.contains(&inner) => return only,
                _ => {}
            }
        }
        self.add(Item::Call(function.into(), arguments))
    }

    pub fn apply(&mut self, chain: &[String], value: Id) -> Id {
        chain.iter().fold(value, |value, function| self.call(function, vec![value]))
    }

    /// Where an operation would widen two `f16` only to narrow its result, calls its form for `f16`, if `has_form`
    /// knows of one. Call this last, as a later step may turn out to want the wide result.
    pub fn keep_narrow(&mut self, has_form: impl Fn(&str) -> bool) {
        for id in 0..self.items.len() {
            if let Some(wide) = self.argument_of("f16_from_f32", id)
                && let Item::Call(function, arguments) = &self.items[wide]
                && let Some(form) = function.strip_prefix("f32").map(|name| format!("f16{name}"))
                && let Some(narrow) = arguments.iter().map(|&id| self.argument_of("f32_from_f16", id)).collect()
                && has_form(&form)
            {
                self.items[id] = Item::Call(form, narrow);
            }
        }
    }

    /// For each item, whether the results need it.
    pub fn needed_by(&self, results: &[Id]) -> Vec<bool> {
        let mut needed = vec![false; self.items.len()];
        results.iter().for_each(|&id| needed[id] = true);
        for (id, item) in self.items.iter().enumerate().rev() {
            if let (true, Item::Call(_, arguments)) = (needed[id], item) {
                arguments.iter().for_each(|&argument| needed[argument] = true);
            }
        }
        needed
    }

    /// The `x` of an item that is `function(x)`.
    fn argument_of(&self, function: &str, id: Id) -> Option<Id> {
        match &self.items[id] {
            Item::Call(own, arguments) if own == function => Some(arguments[0]),
            _ => None,
        }
    }
}
