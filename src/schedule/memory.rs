//! Lets buffers that are never needed at once share their memory. A schedule reserves all of it before it runs, so what
//! remains is what it takes.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::{Kernel, Schedule};
use crate::graph::{Body, Buffer, Purpose};
use crate::plan::{BufferView, Strided, Target};

#[derive(Default)]
struct Reuse<'a> {
    /// The buffers as the kernels know them, and as they are to be allocated.
    wanted: &'a [Buffer],
    buffers: &'a mut [Buffer],
    homes: Vec<Option<usize>>,
    /// For each buffer, the last kernel that needs it; `None` once its memory has gone on, or if it never may.
    last_uses: Vec<Option<usize>>,
    /// The memory that is free, as its bytes and its number. That of a donated tensor cannot grow, that of hoisted
    /// parts is outside the budget, and an unpaged one is made in its own way. So each kind has its own set.
    temporaries: BTreeSet<(u64, usize)>,
    donated: BTreeSet<(u64, usize)>,
    hoisted: BTreeSet<(u64, usize)>,
    unpaged: BTreeSet<(u64, usize)>,
    generic_len: u64,
}

pub(super) fn reuse_buffers(schedule: &mut Schedule, target: &Target) {
    let Schedule { kernels, buffers, homes } = schedule;
    let can_be_freed = |buffer: &Buffer| !matches!(buffer.purpose, Purpose::Given | Purpose::Result);
    if !buffers.iter().any(can_be_freed) {
        return;
    }
    let (wanted, mut last_uses) = (&buffers.clone(), vec![None; buffers.len()]);
    for (number, kernel) in kernels.iter().enumerate() {
        buffers_of(kernel).filter(|&it| can_be_freed(&wanted[it])).for_each(|buffer| last_uses[buffer] = Some(number));
    }
    let is_tensor = |number: &usize| matches!(wanted[*number].purpose, Purpose::Given | Purpose::Donated);
    let own_homes = (0..wanted.len()).map(|number| Some(number).filter(is_tensor)).collect();
    let mut reuse =
        Reuse { wanted, buffers, homes: own_homes, last_uses, generic_len: target.generic_len, ..Reuse::default() };
    for (number, mut kernel) in std::mem::take(kernels).into_iter().enumerate() {
        if reuse.serve(number, &mut kernel) {
            kernels.push(kernel);
        }
    }
    *homes = reuse.homes.iter().enumerate().map(|(buffer, home)| home.unwrap_or(buffer)).collect();
}

fn buffers_of(kernel: &Kernel) -> impl Iterator<Item = usize> {
    kernel.operands().into_iter().flatten().map(|view| view.buffer).filter(|&buffer| buffer != BufferView::NO_BUFFER)
}

impl Reuse<'_> {
    /// Finds memory for what a kernel is the first to write, and frees what it is the last to need. Tells whether the
    /// kernel still has anything to do.
    fn serve(&mut self, number: usize, kernel: &mut Kernel) -> bool {
        let mut is_needed = true;
        let in_place = match &*kernel {
            Kernel::Map(body) => Some((body, body.outputs.len())),
            Kernel::Rows(body, job) => Some((body, job.for_terms)),
            _ => None,
        };
        if let Some((body, outputs)) = in_place {
            for output in &body.outputs[..outputs] {
                let Some(input) = self.input_to_overwrite(number, body, output) else { continue };
                self.last_uses[input] = None;
                self.assign(output.buffer, self.homes[input].unwrap_or(input));
                // What an earlier kernel computed may be the result as it stands. A tensor's bools may not be 0 or 1.
                let is_computed = self.wanted[input].purpose == Purpose::Temporary;
                is_needed =
                    !(is_computed && body.inputs.len() == 1 && body.outputs.len() == 1 && body.program.only_copies());
            }
        }
        let buffers: SmallVec<[_; 8]> = buffers_of(kernel).collect();
        for &buffer in &buffers {
            if self.homes[buffer].is_none() {
                let home = self.take_free(self.wanted[buffer]).unwrap_or(buffer);
                self.assign(buffer, home);
            }
        }
        for &buffer in &buffers {
            if let Some(home) = self.last_uses[buffer].take_if(|&mut last| last == number).and(self.homes[buffer]) {
                let Buffer { purpose, bytes } = self.buffers[home];
                self.free(purpose).insert((bytes, home));
            }
        }
        for view in kernel.operands_mut().into_iter().flatten() {
            view.buffer = self.homes.get(view.buffer).copied().flatten().unwrap_or(view.buffer);
        }
        is_needed
    }

    /// An input that no later kernel needs, and whose every element a new output can overwrite with its own.
    fn input_to_overwrite(&self, number: usize, body: &Body, output: &BufferView) -> Option<usize> {
        let Buffer { purpose, bytes } = self.wanted[output.buffer];
        let has_room = |input: usize| {
            let home = self.homes[input].map(|home| self.buffers[home]);
            // A result would keep any further bytes, and show them to `as_strided`.
            self.wanted[input].bytes == bytes
                && home.is_some_and(|home| {
                    home.purpose != Purpose::Hoisted && (purpose != Purpose::Result || home.bytes == bytes)
                })
        };
        let is_read_in_place = |buffer: usize| {
            let mut views = body.inputs.iter().enumerate().filter(|(_, input)| input.buffer == buffer);
            views.all(|(number, input)| body.program.loads(number) && input.lies_like(output))
        };
        let is_whole = self.homes[output.buffer].is_none() && (output.len() * output.dtype.size()) as u64 == bytes;
        // Working in place takes another kernel, and a broadcast input has room where an axis happens to have length 1.
        // So a generic kernel does it only for a moved tensor of the result's rank, and where it saves a copy.
        let keeps_kernel = |input: &&BufferView| {
            let is_moved = self.wanted.get(input.buffer).is_some_and(|it| it.purpose == Purpose::Donated);
            output.len() as u64 > self.generic_len
                || (is_moved && input.rank() >= output.rank())
                || body.program.only_copies()
        };
        let mut inputs = body.inputs.iter().filter(keeps_kernel).map(|input| input.buffer).filter(|_| is_whole);
        inputs.find(|&it| self.last_uses.get(it) == Some(&Some(number)) && has_room(it) && is_read_in_place(it))
    }

    /// Takes the smallest free memory that is large enough; or else the largest, which then grows.
    fn take_free(&mut self, Buffer { purpose, bytes }: Buffer) -> Option<usize> {
        // A small buffer that lives long must not keep a large one from those that follow.
        let most = if purpose == Purpose::Result { bytes } else { bytes.saturating_mul(2) };
        let (fitting, smaller) = ((bytes, 0)..=(most, usize::MAX), ..(bytes, 0));
        let donated = self
            .donated
            .range(fitting.clone())
            .next()
            .filter(|_| matches!(purpose, Purpose::Result | Purpose::Temporary))
            .copied();
        let own = self.free(purpose);
        let free @ (_, home) = donated.or(own.range(fitting).next().or(own.range(smaller).next_back()).copied())?;
        self.free(self.buffers[home].purpose).remove(&free);
        Some(home)
    }

    fn free(&mut self, purpose: Purpose) -> &mut BTreeSet<(u64, usize)> {
        match purpose {
            Purpose::Donated => &mut self.donated,
            Purpose::Hoisted => &mut self.hoisted,
            Purpose::Unpaged => &mut self.unpaged,
            _ => &mut self.temporaries,
        }
    }

    fn assign(&mut self, buffer: usize, home: usize) {
        let Buffer { purpose, bytes } = self.wanted[buffer];
        self.homes[buffer] = Some(home);
        self.buffers[buffer].bytes = 0;
        self.buffers[home].bytes = self.buffers[home].bytes.max(bytes);
        if purpose == Purpose::Result && self.buffers[home].purpose == Purpose::Temporary {
            self.buffers[home].purpose = purpose;
        }
    }
}
