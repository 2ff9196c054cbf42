//! Calling a hand-written kernel, with the call checked against what the kernel's file declares.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Dispatch, Launch, Launcher, Page, View};
use crate::plan::{Grid, Space, Strided, Target, Traversal};
use crate::runtime::Runtime;
use crate::shader::{HandWritten, KernelKey, KernelSource, Params, Signature, Variant};
use crate::types::tuning::WORKGROUP_SIZE;
use crate::types::{DType, Result};

/// The bindings and arguments for one dispatch of a hand-written kernel. [`call!`] declares these.
pub(crate) trait Call {
    type View: Strided;
    const SOURCE: KernelSource;
    const BINDINGS: &[&str];
    /// The names of the kernel's own arguments, and then those of each struct that it shares.
    const ARGUMENTS: &[&[&str]];

    fn views(&self) -> SmallVec<[&Self::View; 4]>;
    fn arguments(&self) -> impl Iterator<Item = u32>;
    fn variant(&self) -> Option<Variant>;
}

/// Declares a struct for calling the kernel of the same name. Its fields are a view for each binding, a word for each
/// argument, each [`shared_arguments!`] struct, and the value that chooses the kernel's variant, if it has variants.
/// They have the names and the order that the WGSL has.
macro_rules! call {
    (struct $source:ident {
        bindings: $($binding:ident),+;
        arguments: $($argument:ident),+;
        $(shared: $($shared:ident: $shared_type:ty),+;)?
        $(variant: $variant:ident: $kind:ty;)?
    }) => {
        struct $source<'a, V = $crate::launch::View> {
            $($binding: &'a V,)+
            $($argument: u32,)+
            $($($shared: $shared_type,)+)?
            $($variant: $kind,)?
        }

        impl<V: $crate::plan::Strided> $crate::launch::Call for $source<'_, V> {
            type View = V;
            const SOURCE: $crate::shader::KernelSource = $crate::shader::KernelSource::$source;
            const BINDINGS: &'static [&'static str] = &[$(stringify!($binding)),+];
            const ARGUMENTS: &'static [&'static [&'static str]] =
                &[&[$(stringify!($argument)),+] $($(, <$shared_type>::NAMES)+)?];

            fn views(&self) -> smallvec::SmallVec<[&V; 4]> {
                smallvec::smallvec![$(self.$binding),+]
            }

            fn arguments(&self) -> impl Iterator<Item = u32> {
                [$(self.$argument),+].into_iter()$($(.chain(self.$shared.words()))+)?
            }

            fn variant(&self) -> Option<$crate::shader::Variant> {
                None$(.or(Some(self.$variant.into())))?
            }
        }
    };
}

/// Declares a struct of arguments that several kernels share. Its words have the names and the order that they have in
/// the WGSL struct of the same name.
macro_rules! shared_arguments {
    ($visibility:vis struct $name:ident { $($argument:ident),+ }) => {
        #[derive(Clone, Copy, Default)]
        $visibility struct $name {
            $($argument: u32,)+
        }

        impl $name {
            pub const NAMES: &[&str] = &[$(stringify!($argument)),+];

            pub fn words(self) -> [u32; Self::NAMES.len()] {
                [$(self.$argument),+]
            }
        }
    };
}

pub(crate) use {call, shared_arguments};

/// The grids of the indirect dispatches that share out a line of workgroups.
pub(crate) struct Grids {
    /// The grids, as `u32` `[dispatches, 3]`. A kernel fills each with `(count, 1, 1)`, so that the first `count`
    /// workgroups of that dispatch start.
    pub counts: View,
    /// The workgroups of each dispatch but the last.
    pub share: u32,
    work_each: u64,
}

impl Launcher {
    /// Allocates the grids for up to this many workgroups, with unknown contents.
    pub fn allocate_grids(&self, groups: u32, work_each: u64) -> Result<Grids> {
        let share = most_groups(self.target(), work_each).min(self.per_axis());
        let counts = self.allocate_with(&[groups.div_ceil(share) as usize, 3], DType::U32, Runtime::allocate_grids)?;
        Ok(Grids { counts, share, work_each })
    }

    /// Runs workgroups as [`groups`](Self::groups) does, but only the workgroups that an earlier kernel has asked for
    /// start.
    pub fn indirect_groups<C: Call<View = View>>(
        &mut self,
        call: impl Fn(Range<u32>) -> C,
        space: &Space,
        groups: u32,
        grids: &Grids,
    ) -> Result<()> {
        ranges(groups, grids.share).zip((0..).step_by(size_of::<[u32; 3]>())).try_for_each(|(range, offset)| {
            let (threads, grid) = (threads_of(&range), Some((&grids.counts, offset)));
            dispatch(self, &call(range), space, Traversal::Flat, (threads, threads * grids.work_each), grid)
        })
    }
}

pub(super) fn dispatch<L: Launch, C: Call<View = L::View>>(
    launcher: &mut L,
    call: &C,
    space: &Space,
    traversal: Traversal,
    (threads, work): (u64, u64),
    grid: Option<(&L::View, u64)>,
) -> Result<()> {
    let (signature, views, page_bytes) = (C::SOURCE.signature()?, call.views(), launcher.page_bytes());
    check(call, space, signature, page_bytes).map_err(|detail| C::SOURCE.fault(detail))?;
    let groups = Grid::line(threads.div_ceil(WORKGROUP_SIZE.into()), launcher.per_axis())
        .ok_or_else(|| launcher.too_many_threads(threads))?;

    let bound = || views.iter().zip(&signature.bindings);
    let pages: SmallVec<[_; 4]> = (bound().enumerate())
        .map(|(place, (view, binding))| Page {
            storage: view.buffer(),
            index: space.operands.get(place).map_or(0, |operand| operand.page(page_bytes)),
            is_written: binding.declared.is_written(),
        })
        .chain(grid.map(|(counts, _)| Page { storage: counts.buffer(), index: 0, is_written: false }))
        .collect();
    let stored = bound().filter(|(_, binding)| binding.value.is_some()).map(|(view, _)| view.dtype()).collect();
    let key = KernelKey::HandWritten(HandWritten { source: C::SOURCE, stored, variant: call.variant() });
    let mut arguments = SmallVec::<[u32; 32]>::new();
    for (word, &offset) in call.arguments().zip(&signature.argument_offsets) {
        arguments.resize(offset, 0);
        arguments.push(word);
    }
    let params = Params { arguments: &arguments, scalars: &[], groups, space, page_bytes };
    launcher.launch(key, traversal, &Dispatch { params, pages: &pages, grid_offset: grid.map(|(_, at)| at), work })
}

pub(super) fn most_groups(target: &Target, work_each: u64) -> u32 {
    (target.most_threads(work_each) / u64::from(WORKGROUP_SIZE)).clamp(1, u32::MAX.into()) as u32
}

/// The workgroups of each dispatch.
pub(super) fn ranges(groups: u32, most: u32) -> impl Iterator<Item = Range<u32>> {
    (0..groups).step_by(most as usize).map(move |first| first..first + most.min(groups - first))
}

pub(super) fn threads_of(groups: &Range<u32>) -> u64 {
    groups.len() as u64 * u64::from(WORKGROUP_SIZE)
}

/// Refuses a call that differs from its kernel's declaration, as it would compute nonsense in silence.
fn check<C: Call>(call: &C, space: &Space, signature: &Signature, page_bytes: u64) -> Result<(), String> {
    let bindings = || signature.bindings.iter().map(|binding| &binding.declared.name);
    if !bindings().eq(C::BINDINGS) {
        return Err(format!("it binds {:?}, but was called with {:?}", bindings().collect::<Vec<_>>(), C::BINDINGS));
    }
    if !signature.arguments.iter().eq(C::ARGUMENTS.iter().copied().flatten()) {
        return Err(format!("it takes {:?}, but was called with {:?}", signature.arguments, C::ARGUMENTS.concat()));
    }
    if signature.operands != space.operands.len() {
        return Err(format!("it has {} operands, but was called with {}", signature.operands, space.operands.len()));
    }
    let chosen = call.variant().map(Variant::open_type);
    if signature.open_type != chosen {
        return Err(format!("it leaves {:?} open, but was called with a variant for {chosen:?}", signature.open_type));
    }
    for (place, (view, binding)) in call.views().into_iter().zip(&signature.bindings).enumerate() {
        let name = &binding.declared.name;
        let starts_its_buffer = view.layout().offset == 0 && view.layout().is_contiguous();
        if place >= signature.operands && !(starts_its_buffer && view.lies_in_one_page(page_bytes)) {
            return Err(format!("`{name}` must be a whole tensor that fits one binding"));
        }
        if let Some(size) = binding.element_bytes().filter(|&size| size != view.dtype().size()) {
            return Err(format!("`{name}` has elements of {size} bytes, but was given {}", view.dtype()));
        }
    }
    Ok(())
}
