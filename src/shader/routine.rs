//! Kernels that are written by hand in `wgsl/`, and the glue that gives them their buffers.

use smallvec::SmallVec;

use super::memory::{self, Binding, Cell};
use super::numbers::{apply, cast, wgsl_type};
use super::params;
use crate::types::{DType, named_enum};

macro_rules! scripts {
    ($($variant:ident = $name:literal in $folder:literal,)*) => {
        named_enum! {
            /// A file that defines `fn kernel`.
            pub enum Script: "kernel" { $($variant = $name,)* }
        }

        impl Script {
            fn source(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!(concat!("../../wgsl/", $folder, $name, ".wgsl")),)*
                }
            }
        }
    };
}

scripts! {
    Take = "take" in "",
    Probe = "probe" in "",
    Aligned = "aligned" in "boxes/",
    Pairwise = "pairwise" in "boxes/",
    Prepare = "prepare" in "boxes/",
    Match = "match" in "boxes/",
    MatchMerge = "match_merge" in "boxes/",
    BestClass = "best_class" in "boxes/",
    NmsSort = "nms_sort" in "boxes/",
    NmsMerge = "nms_merge" in "boxes/",
    NmsGather = "nms_gather" in "boxes/",
    NmsClash = "nms_clash" in "boxes/",
    NmsSettle = "nms_settle" in "boxes/",
    NmsReport = "nms_report" in "boxes/",
}

/// One binding of a script, and the name that it goes by there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// `load_<name>(at)` gives an element, cast to `value`.
    Load { name: &'static str, stored: DType, value: DType },
    /// `store_<name>(at, value)` casts an element and stores it. `scalar_0()` gives the first scalar as `value`.
    Store { name: &'static str, stored: DType, value: DType },
    /// `box_<name>(at)` gives the `Box` whose numbers lie `params.<name>_stride` apart.
    Boxes { name: &'static str, stored: DType },
    /// A plain array of a WGSL type.
    Array { name: &'static str, element: &'static str, written: bool },
}

impl Slot {
    pub fn is_written(&self) -> bool {
        matches!(self, Self::Store { .. } | Self::Array { written: true, .. })
    }

    fn write(self, text: &mut String, index: usize) {
        let mut bind = |stored| {
            let writable = self.is_written();
            let binding = Binding { index, cell: Cell::for_elements(stored, writable), writable };
            binding.declare(text);
            binding
        };
        match self {
            Self::Load { name, stored, value } => {
                let loaded = apply(&cast(stored, value), &bind(stored).load(stored, "at"));
                emit!(text, "fn load_{name}(at: u32) -> {} {{ return {loaded}; }}", wgsl_type(value));
            }
            Self::Store { name, stored, value } => {
                bind(stored).declare_store(text, &format!("store{index}"), stored);
                let (given, converted) = (wgsl_type(value), apply(&cast(value, stored), "value"));
                emit!(text, "fn store_{name}(at: u32, value: {given}) {{ store{index}(at, {converted}); }}");
                emit!(text, "fn scalar_0() -> {given} {{ return {}; }}", params::scalar(0, value.size()));
            }
            Self::Boxes { name, stored } => {
                Self::Load { name, stored, value: DType::F32 }.write(text, index);
                emit!(text, "fn box_{name}(start: u32) -> Box {{");
                emit!(text, "    let at = start + vec4u(0u, 1u, 2u, 3u) * params.{name}_stride;");
                let numbers = ["x", "y", "z", "w"].map(|axis| format!("load_{name}(at.{axis})"));
                emit!(text, "    return box_prepare(vec4u({}));\n}}", numbers.join(", "));
            }
            Self::Array { name, element, written } => memory::declare_array(text, index, name, element, written),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Routine {
    pub script: Script,
    pub slots: SmallVec<[Slot; 4]>,
    /// Placeholders for the linker, and their values.
    pub settings: SmallVec<[(&'static str, &'static str); 3]>,
}

impl Routine {
    pub fn label(&self) -> String {
        match self.settings.first() {
            Some((_, setting)) => format!("{} ({setting})", self.script),
            None => self.script.to_string(),
        }
    }

    pub(super) fn write(&self, text: &mut String) {
        self.slots.iter().enumerate().for_each(|(index, slot)| slot.write(text, index));
        text.push_str(self.script.source());
    }
}
