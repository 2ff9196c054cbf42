//! The words of a kernel's uniform buffer, which `wgsl/params.wgsl` declares.

use smallvec::SmallVec;

use crate::plan::Space;

/// The size of the uniform binding: enough for the most axes, operands and scalars.
pub const PARAMS_BYTES: u64 = 2048;
/// The most operands of a kernel: three more than it has bindings. Their strides and an extent fill five `vec4u`s.
pub const MOST_OPERANDS: usize = 19;
pub const MOST_SCALARS: usize = 64;

/// The words of a dispatch's uniforms.
pub(crate) type Words = SmallVec<[u32; 48]>;

/// The value of one of a program's scalars.
#[derive(Clone, Copy)]
pub(crate) struct Uniform {
    pub bits: u64,
    /// The node of a graph that it comes from, if it does.
    pub constant: Option<usize>,
}

impl From<u64> for Uniform {
    fn from(bits: u64) -> Self {
        Self { bits, constant: None }
    }
}

pub(crate) struct Params<'a> {
    /// The words of the kernel's `Arguments`.
    pub arguments: &'a [u32],
    /// The scalars that end the arguments of a generated kernel.
    pub scalars: &'a [Uniform],
    pub groups: [u32; 3],
    pub space: &'a Space,
    pub page_bytes: u64,
}

impl Params<'_> {
    /// Appends the words of `struct Params`, up to the last axis in use. Each of its parts fills whole `vec4u`s.
    pub fn encode(&self, words: &mut Words) {
        let operands = || self.space.operands.iter();
        append_vec4s(words, self.arguments.iter().copied());
        words.extend(fixed_words(self.space.rank() as u32, self.groups[0]));
        append_vec4s(words, operands().map(|operand| operand.start(self.page_bytes)).chain([0]));
        for (axis, &extent) in self.space.extents.iter().enumerate() {
            append_vec4s(words, operands().map(|operand| operand.strides[axis] as u32).chain([extent as u32]));
        }
    }
}

/// The words between the arguments and the tables.
pub(super) fn fixed_words(rank: u32, grid_width: u32) -> [u32; 8] {
    let [one, minus_one, minus_zero] = [1.0, -1.0, -0.0].map(f32::to_bits);
    [0, rank, grid_width, 0, one, minus_one, minus_zero, 0]
}

fn append_vec4s(words: &mut Words, more: impl IntoIterator<Item = u32>) {
    words.extend(more);
    words.resize(words.len().next_multiple_of(4), 0);
}
