//! A kernel's uniform parameters: their WGSL declaration and their bytes, side by side.

use crate::plan::Space;
use crate::types::MAX_RANK;
use crate::types::tuning::WORKGROUP_SIZE;

/// The size of the uniform binding: enough for the most axes, operands and scalars.
pub const PARAMS_BYTES: u64 = 2048;
pub const MOST_SCALARS: usize = 64;

pub(crate) struct Params<'a> {
    pub args: &'a [(&'static str, u32)],
    pub scalars: &'a [u64],
    pub space: &'a Space,
    pub page_bytes: u64,
}

impl Params<'_> {
    /// Vectors in a row of the table: a word for each operand, and one for the extent.
    fn columns(&self) -> usize {
        self.space.operands.len() / 4 + 1
    }

    fn scalar_vectors(&self) -> usize {
        self.scalars.len().div_ceil(2).max(1)
    }

    pub fn declaration(&self) -> String {
        let mut text = String::new();
        emit!(text, "const WORKGROUP_SIZE = {WORKGROUP_SIZE}u;");
        emit!(text, "const OPERANDS = {}u;", self.space.operands.len());
        emit!(text, "const COLUMNS = {}u;", self.columns());
        emit!(text, "struct Params {{\n    zero: u32,\n    rank: u32,");
        for (name, _) in self.args {
            emit!(text, "    {name}: u32,");
        }
        emit!(text, "    scalars: array<vec4u, {}>,", self.scalar_vectors());
        emit!(text, "    starts: array<vec4u, COLUMNS>,");
        emit!(text, "    axes: array<vec4u, {MAX_RANK}u * COLUMNS>,\n}}");
        emit!(text, "@group(0) @binding(0) var<uniform> params: Params;");
        text
    }

    /// Appends the words of [`Params::declaration`], up to the last axis in use, to whole vectors.
    pub fn encode(&self, words: &mut Vec<u32>) {
        let pad = |words: &mut Vec<u32>| words.resize(words.len().next_multiple_of(4), 0);
        words.extend([0, self.space.rank() as u32]);
        words.extend(self.args.iter().map(|&(_, value)| value));
        pad(words);
        let scalars_end = words.len() + 4 * self.scalar_vectors();
        words.extend(self.scalars.iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32]));
        words.resize(scalars_end, 0);
        words.extend(self.space.operands.iter().map(|operand| operand.start(self.page_bytes)).chain([0]));
        pad(words);
        for (axis, &extent) in self.space.extents.iter().enumerate() {
            words.extend(self.space.operands.iter().map(|operand| operand.strides[axis] as u32).chain([extent as u32]));
            pad(words);
        }
    }
}

/// The WGSL for scalar `index`, of `size` bytes.
pub fn scalar(index: usize, size: usize) -> String {
    let words = [["x", "z"], ["xy", "zw"]][usize::from(size == 8)][index % 2];
    format!("params.scalars[{}].{words}", index / 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Footprint;
    use crate::types::Layout;

    #[test]
    fn words_lie_where_naga_expects_them() {
        for (operands, scalars, args) in [(0, 0, 0), (3, 1, 2), (4, 2, 3), (16, MOST_SCALARS, 8)] {
            let layout = Layout { offset: 77, ..Layout::contiguous(&[3; MAX_RANK]) };
            let space = Space::new(&layout.shape, vec![Footprint::new(&layout, MAX_RANK, 1, 0, 0); operands]);
            let args: Vec<_> = ["a", "b", "c", "d", "e", "f", "g", "h"].into_iter().zip(100..).take(args).collect();
            let params = Params { args: &args, scalars: &vec![55; scalars], space: &space, page_bytes: 256 };
            let mut words = Vec::new();
            params.encode(&mut words);

            let module = naga::front::wgsl::parse_str(&params.declaration()).unwrap();
            let (_, variable) = module.global_variables.iter().next().unwrap();
            let naga::TypeInner::Struct { members, span } = &module.types[variable.ty].inner else { panic!() };
            let word = |name: &str, index: usize| {
                let member = members.iter().find(|member| member.name.as_deref() == Some(name)).unwrap();
                words[member.offset as usize / 4 + index]
            };
            assert_eq!(*span as usize, words.len() * 4);
            assert!(u64::from(*span) <= PARAMS_BYTES);
            assert_eq!((word("zero", 0), word("rank", 0), word("axes", operands)), (0, 16, 3));
            assert!(args.iter().all(|&(name, value)| word(name, 0) == value));
            assert!((0..scalars).all(|index| word("scalars", 2 * index) == 55));
            assert!((0..operands).all(|index| word("starts", index) == 77));
        }
    }
}
