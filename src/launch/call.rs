//! Calling a hand-written kernel, with the call checked against what the kernel's file declares.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Launcher, View};
use crate::plan::{Grid, Space, Tiling, Traversal};
use crate::runtime::{Dispatch, Page};
use crate::shader::{KernelKey, Params, Routine, Script, Signature, Variant};
use crate::types::Result;
use crate::types::tuning::WORKGROUP_SIZE;

/// The bindings and arguments for one dispatch of a script. [`call!`] declares these.
pub(crate) trait Call {
    const SCRIPT: Script;
    const BINDINGS: &[&str];
    const ARGUMENTS: &[&str];

    fn views(&self) -> SmallVec<[&View; 4]>;
    fn arguments(&self) -> SmallVec<[u32; 16]>;
    fn variant(&self) -> Option<Variant>;
}

/// Declares a struct for calling the script of the same name. Its fields are a view for each binding, a word for each
/// argument, and what settles its variant, if it has any. They have the names and the order that the WGSL has.
macro_rules! call {
    (struct $script:ident { bindings: $($binding:ident),+; arguments: $($argument:ident),+; $(variant: $variant:ident: $kind:ty;)? }) => {
        struct $script<'a> {
            $($binding: &'a $crate::launch::View,)+
            $($argument: u32,)+
            $($variant: $kind,)?
        }

        impl $crate::launch::Call for $script<'_> {
            const SCRIPT: $crate::shader::Script = $crate::shader::Script::$script;
            const BINDINGS: &'static [&'static str] = &[$(stringify!($binding)),+];
            const ARGUMENTS: &'static [&'static str] = &[$(stringify!($argument)),+];

            fn views(&self) -> smallvec::SmallVec<[&$crate::launch::View; 4]> {
                smallvec::smallvec![$(self.$binding),+]
            }

            fn arguments(&self) -> smallvec::SmallVec<[u32; 16]> {
                smallvec::smallvec![$(self.$argument),+]
            }

            fn variant(&self) -> Option<$crate::shader::Variant> {
                None$(.or(Some(self.$variant.into())))?
            }
        }
    };
}

pub(crate) use call;

impl Launcher {
    /// Dispatches a call with this many threads, each of which runs roughly `work_each` instructions.
    pub fn threads<C: Call>(&mut self, call: &C, space: &Space, threads: u64, work_each: u64) -> Result<()> {
        self.dispatch(call, space, Traversal::Flat, threads, threads * work_each)
    }

    /// Runs this many workgroups, in as many dispatches as that takes. `call` is given the range of each one's. Its
    /// grid may have a few more, which a kernel must skip unless it can do their work twice.
    pub fn groups<C: Call>(
        &mut self,
        call: impl Fn(Range<u32>) -> C,
        space: &Space,
        groups: u32,
        work_each: u64,
    ) -> Result<()> {
        let size = u64::from(WORKGROUP_SIZE);
        let most = (Grid::most_threads(self.per_axis()).min(self.dispatch_work / work_each) / size).max(1);
        (0..groups).step_by(most as usize).try_for_each(|first| {
            let count = most.min((groups - first).into());
            self.threads(&call(first..first + count as u32), space, count * size, work_each)
        })
    }

    /// Dispatches a call with a workgroup for each tile. They run roughly `work` instructions in all.
    pub fn tiles<C: Call>(&mut self, call: &C, space: &Space, tiling: Tiling, work: u64) -> Result<()> {
        self.dispatch(call, space, Traversal::Tiles, tiling.tiles() * u64::from(WORKGROUP_SIZE), work)
    }

    fn dispatch<C: Call>(
        &mut self,
        call: &C,
        space: &Space,
        traversal: Traversal,
        threads: u64,
        work: u64,
    ) -> Result<()> {
        let (signature, views, page_bytes) = (C::SCRIPT.signature()?, call.views(), self.page_bytes());
        check(call, space, signature).map_err(|detail| C::SCRIPT.fault(detail))?;
        let groups = Grid::line(threads.div_ceil(WORKGROUP_SIZE.into()), self.per_axis())
            .ok_or_else(|| self.too_many_threads(threads))?;

        let bound = || views.iter().zip(&signature.bindings);
        let pages: SmallVec<[_; 4]> = (bound().enumerate())
            .map(|(place, (view, declared))| Page {
                storage: view.storage(),
                index: space.operands.get(place).map_or(0, |operand| operand.page(page_bytes)),
                is_written: declared.is_written,
            })
            .collect();
        let stored = bound().filter(|(_, declared)| declared.value.is_some()).map(|(view, _)| view.dtype()).collect();
        let key = KernelKey::Routine(Routine { script: C::SCRIPT, stored, variant: call.variant() });
        let params = Params { arguments: &call.arguments(), groups, space, page_bytes };
        self.launch(key, traversal, &Dispatch { params, pages: &pages, work })
    }
}

/// A call that differs from its kernel's declaration would compute nonsense in silence.
fn check<C: Call>(call: &C, space: &Space, signature: &Signature) -> Result<(), String> {
    let bindings = || signature.bindings.iter().map(|declared| &declared.name);
    if !bindings().eq(C::BINDINGS) {
        return Err(format!("it binds {:?}, but was called with {:?}", bindings().collect::<Vec<_>>(), C::BINDINGS));
    }
    if signature.arguments != C::ARGUMENTS {
        return Err(format!("it takes {:?}, but was called with {:?}", signature.arguments, C::ARGUMENTS));
    }
    if signature.operands != space.operands.len() {
        return Err(format!("it has {} operands, but was called with {}", signature.operands, space.operands.len()));
    }
    let settled = call.variant().map(Variant::open_type);
    if signature.open_type != settled {
        return Err(format!("it leaves {:?} open, but was called with a variant for {settled:?}", signature.open_type));
    }
    for (place, (view, declared)) in call.views().into_iter().zip(&signature.bindings).enumerate() {
        if place >= signature.operands && !(view.is_whole_storage() && view.lies_in_one_page()) {
            return Err(format!("`{}` must be a whole tensor that fits one binding", declared.name));
        }
        if let Some(size) = declared.element_bytes.filter(|&size| size != view.dtype().size()) {
            return Err(format!("`{}` has elements of {size} bytes, but was given {}", declared.name, view.dtype()));
        }
    }
    Ok(())
}
