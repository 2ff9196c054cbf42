//! Runs a compiled kernel over its grid, one thread at a time. `include/stand_in/host.h` has the other side.

#![allow(unsafe_code, reason = "it calls compiled kernels")]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::ptr::null_mut;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use crate::Behaviour;
use crate::device::Bindings;
use crate::memory::Span;
use crate::source::{Interface, WORKGROUP_BYTES};

// Fields of x86's MXCSR register.
const NO_TRAPS: u32 = 0x1f80;
const FLUSH_SUBNORMALS: u32 = 0x8040;
const ROUND_TOWARD_ZERO: u32 = 0x6000;

/// Workgroup memory starts with this in every word, as the library's own kernels do not have it zeroed.
const RUBBISH: u128 = u128::from_ne_bytes([0xa5; 16]);

#[repr(C)]
struct Host {
    barrier: extern "C" fn(c_int),
    quotient: extern "C" fn(f32, f32) -> f32,
    root: extern "C" fn(f32) -> f32,
    zero: extern "C" fn(f32) -> f32,
    report: unsafe extern "C" fn(*const c_char),
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Invocation {
    buffers: *const *mut u8,
    workgroup_memory: *mut u128,
    group: [u32; 3],
    groups: [u32; 3],
    index: u32,
    threads: [u32; 3],
    float_control: u32,
}

// What the kernel's calls to the host need to know of the dispatch that is under way.
thread_local! {
    static BEHAVIOUR: Cell<Behaviour> = Cell::default();
    static FAULT: RefCell<Option<String>> = const { RefCell::new(None) };
    static RUNNING_FIBRE: Cell<*const Yielder<(), c_int>> = const { Cell::new(std::ptr::null()) };
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn barrier(line: c_int) {
    let fibre = RUNNING_FIBRE.get();
    // SAFETY: a kernel with barriers runs in fibres, each of which names itself whenever it starts or resumes.
    unsafe { &*fibre }.suspend(line);
    RUNNING_FIBRE.set(fibre);
}

fn estimate(exact: f64) -> f32 {
    BEHAVIOUR.get().inexact.map_or(exact as f32, |inexact| inexact.spoil(exact))
}

extern "C" fn quotient(dividend: f32, divisor: f32) -> f32 {
    estimate(f64::from(dividend) / f64::from(divisor))
}

extern "C" fn root(square: f32) -> f32 {
    estimate(f64::from(square).sqrt())
}

extern "C" fn zero(right: f32) -> f32 {
    // Were every sign flipped, two conversions in a row would hide each other.
    if BEHAVIOUR.get().scrambles_zeros && fastrand::bool() { -right } else { right }
}

unsafe extern "C" fn report(fault: *const c_char) {
    // SAFETY: the headers pass only string literals.
    let fault = unsafe { CStr::from_ptr(fault) };
    FAULT.with_borrow_mut(|first| _ = first.get_or_insert_with(|| fault.to_string_lossy().into()));
}

#[derive(Debug)]
pub struct Kernel {
    entry: unsafe extern "C" fn(*const Invocation),
    interface: Interface,
    _library: libloading::Library,
}

impl Kernel {
    pub fn load(path: &Path, interface: Interface) -> Result<Self, String> {
        // SAFETY: the library was built with `entry.h`, which gives these symbols these types, and is loaded once.
        let loaded = unsafe {
            libloading::Library::new(path).and_then(|library| {
                library.get::<*mut Host>(b"stand_in_host")?.write(Host { barrier, quotient, root, zero, report });
                Ok(Self { entry: *library.get(b"stand_in_run")?, interface, _library: library })
            })
        };
        loaded.map_err(|error| error.to_string())
    }

    /// Fails with the first fault that a thread has.
    pub fn dispatch(
        &self,
        bound: &Bindings,
        groups: [u32; 3],
        zeroes_workgroup_memory: bool,
        behaviour: Behaviour,
    ) -> Result<(), String> {
        let Interface { threads, has_barriers, ref bindings, ref sized_bindings } = self.interface;
        // A binding that the entry point does not use has no buffer.
        let mut sizes: Vec<u32> = sized_bindings.iter().map(|it| bound.get(it).map_or(0, Span::len) as u32).collect();
        let mut buffers: Vec<_> = bindings.iter().map(|it| bound.get(it).map_or(null_mut(), Span::address)).collect();
        buffers.push(sizes.as_mut_ptr().cast());
        let mut workgroup_memory = vec![RUBBISH; WORKGROUP_BYTES / size_of::<u128>()];
        let rounding = if behaviour.rounds_toward_zero { ROUND_TOWARD_ZERO } else { 0 };
        let in_order = |count: u32| (0..count).map(move |at| if behaviour.reversed { count - 1 - at } else { at });
        let [across, down, deep] = groups;

        BEHAVIOUR.set(behaviour);
        fastrand::seed(1);
        let rows = in_order(deep).flat_map(|z| in_order(down).map(move |y| (y, z)));
        for group in rows.flat_map(|(y, z)| in_order(across).map(move |x| [x, y, z])) {
            if has_barriers || zeroes_workgroup_memory {
                workgroup_memory.fill(if zeroes_workgroup_memory { 0 } else { RUBBISH });
            }
            let first = Invocation {
                buffers: buffers.as_ptr(),
                workgroup_memory: workgroup_memory.as_mut_ptr(),
                group,
                groups,
                index: 0,
                threads,
                float_control: NO_TRAPS | FLUSH_SUBNORMALS | rounding,
            };
            let invocations = in_order(threads.iter().product()).map(|index| Invocation { index, ..first });
            if has_barriers {
                self.run_in_step(invocations);
            } else {
                // SAFETY: the buffers outlive the call, and naga clamps every index to `sizes`.
                invocations.for_each(|invocation| unsafe { (self.entry)(&invocation) });
            }
            FAULT.take().map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Gives each thread a fibre, and runs them in turn from one barrier to the next.
    fn run_in_step(&self, invocations: impl Iterator<Item = Invocation>) {
        let entry = self.entry;
        let start = |invocation: Invocation| {
            let stack = STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
            Coroutine::with_stack(stack, move |fibre: &Yielder<(), c_int>, ()| {
                RUNNING_FIBRE.set(fibre);
                // SAFETY: as in `dispatch`, since every fibre ends before this function does.
                unsafe { entry(&invocation) }
            })
        };
        let mut fibres: Vec<_> = invocations.map(start).collect();
        while fibres.iter().any(|fibre| !fibre.done()) {
            let unfinished = fibres.iter_mut().filter(|fibre| !fibre.done());
            // The line of the barrier at which each waits, or `None` for one that has ended.
            let stops: Vec<_> = unfinished.map(|fibre| fibre.resume(()).as_yield()).collect();
            if stops.iter().any(|&stop| stop != stops[0]) {
                FAULT.set(Some("the threads of a workgroup did not meet at one barrier".into()));
                // Those that went on could wait for the others for ever, as they may on a GPU.
                // SAFETY: a fibre's stack has only plain data, so nothing needs dropping.
                fibres.iter_mut().for_each(|fibre| unsafe { fibre.force_reset() });
            }
        }
        STACKS.with_borrow_mut(|stacks| stacks.extend(fibres.into_iter().map(Coroutine::into_stack)));
    }
}
