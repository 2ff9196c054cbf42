//! How deeply a shader's control flow nests, once a driver has inlined its calls and made branches of its jumps.

use naga::{Block, Module, Statement};

/// The most branches and loops around any statement of the module, which must be valid.
pub fn nesting_depth(module: &Module) -> u64 {
    let entries = module.entry_points.iter().map(|entry| &entry.function);
    let mut depths = Vec::new();
    // In a valid module, each function comes after those that it calls.
    for function in module.functions.iter().map(|(_, function)| function).chain(entries) {
        depths.push(Nesting::of(&function.body, &depths).depth);
    }
    depths.into_iter().max().unwrap_or(0)
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u64,
    /// Whether a `return` may skip the code that follows.
    returns: bool,
    /// Whether a `continue` may. A `break` needs no branch around that code.
    continues: bool,
}

impl Nesting {
    fn of(block: &Block, callees: &[u64]) -> Self {
        let of = |block| Self::of(block, callees);
        let (mut whole, mut earlier_jumps) = (Self::default(), 0);
        for statement in block {
            let nesting = match statement {
                // naga has put an `else if` within the branch before it.
                Statement::If { accept, reject, .. } => of(accept).max(of(reject)).within(1),
                Statement::Loop { body, continuing, .. } => {
                    Self { continues: false, ..of(body).max(of(continuing)).within(1) }
                }
                // A driver makes a chain of `else if` of the cases.
                Statement::Switch { cases, .. } => {
                    cases.iter().map(|case| of(&case.body)).fold(Self::default(), Self::max).within(cases.len() as u64)
                }
                Statement::Block(block) => of(block),
                Statement::Call { function, .. } => Self::default().within(callees[function.index()]),
                Statement::Return { .. } => Self { returns: true, ..Self::default() },
                Statement::Continue => Self { continues: true, ..Self::default() },
                _ => continue,
            };
            // What follows a jump becomes a branch, which is taken if the jump was not.
            whole = whole.max(nesting.within(earlier_jumps));
            earlier_jumps += u64::from(nesting.returns || nesting.continues);
        }
        whole
    }

    fn max(self, other: Self) -> Self {
        Self {
            depth: self.depth.max(other.depth),
            returns: self.returns || other.returns,
            continues: self.continues || other.continues,
        }
    }

    fn within(self, levels: u64) -> Self {
        Self { depth: self.depth + levels, ..self }
    }
}
