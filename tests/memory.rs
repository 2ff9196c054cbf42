//! Tests that measure, limit or fill the whole process, and so have one to themselves and take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Waker};

use stridewise::{DType, Gpu};

const MIB: u64 = 1 << 20;

fn alone() -> MutexGuard<'static, ()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Resident and virtual.
fn process_bytes() -> (u64, u64) {
    let (mut system, id) = (sysinfo::System::new(), sysinfo::get_current_pid().unwrap());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), false);
    system.process(id).map(|process| (process.memory(), process.virtual_memory())).unwrap()
}

/// Runs a tenth of the rounds to settle, and then the rest, in which the process may grow by `slack`.
fn assert_flat(rounds: u32, slack: u64, mut round: impl FnMut()) {
    let mut after_tenth = || {
        (0..rounds / 10).for_each(|_| round());
        process_bytes().0
    };
    let settled = after_tenth();
    let highest = (1..10).map(|_| after_tenth()).max().unwrap();
    assert!(highest <= settled + slack, "{} MiB grew to {} MiB", settled / MIB, highest / MIB);
}

#[test]
fn a_million_operations_with_no_read_back() {
    let (_alone, gpu) = (alone(), Gpu::new().unwrap());
    let mut x = gpu.zeros([4], DType::I32).unwrap();
    assert_flat(1_000_000, 32 * MIB, || x = (&x + 1).eval().unwrap());
    assert_eq!((x.to_vec::<i32>().unwrap(), gpu.counters().buffers_created), (vec![1_000_000; 4], 2));
}

#[test]
fn ten_thousand_operations_with_changing_shapes() {
    let (_alone, gpu) = (alone(), Gpu::builder().pool_capacity(8 * MIB).build().unwrap());
    let (host, mut random) = (vec![1u32; 1 << 17], fastrand::Rng::with_seed(1));
    assert_flat(10_000, 64 * MIB, || {
        let shape = [random.usize(1..256), random.usize(1..512)];
        let x = gpu.tensor(&host[..shape[0] * shape[1]], shape).unwrap();
        (&x + 1).eval().unwrap();
        assert!(gpu.counters().bytes_pooled <= 8 * MIB);
    });
    gpu.synchronize().unwrap();
    assert_eq!(gpu.counters().bytes_live, 0);
}

#[test]
fn a_producer_that_outruns_the_device_is_slowed() {
    // With no pool, every result that waits in the queue holds a buffer of its own.
    let (_alone, gpu) = (alone(), Gpu::builder().pool_capacity(0).build().unwrap());
    let x = gpu.full([1 << 20], 1.5f32).unwrap();
    assert_flat(600, 400 * MIB, || drop((&x + 1).eval().unwrap()));
    gpu.synchronize().unwrap();
}

#[test]
fn results_too_large_for_the_pool_do_not_pile_up_past_the_budget() {
    let (_alone, gpu) = (alone(), Gpu::builder().memory_budget(256 * MIB).build().unwrap());
    let x = gpu.full([20 << 20], 1.5f32).unwrap();
    gpu.synchronize().unwrap();
    assert_flat(30, 256 * MIB, || drop((&x + 1).eval().unwrap()));
    gpu.synchronize().unwrap();
}

#[test]
fn staging_memory_stays_in_proportion_to_the_budget() {
    let (_alone, gpu) = (alone(), Gpu::builder().memory_budget(8 * MIB).build().unwrap());
    for len in [1 << 12, 1 << 20, 6 << 20] {
        let (x, mut host) = (gpu.full([len], 0u8).unwrap(), vec![1u8; len]);
        x.copy_to_slice(&mut host).unwrap();
        let (before, mut highest) = (process_bytes().0, 0);
        for round in 0..((600 << 20) / len).min(4000) {
            host[0] = round as u8;
            x.write(&host).unwrap();
            highest = highest.max(if round % 16 == 0 { process_bytes().0 } else { 0 });
        }
        assert!(highest <= before + 32 * MIB, "writes of {len} bytes took {} MiB", (highest - before) / MIB);
        assert!(x.to_vec::<u8>().unwrap() == host);
    }
}

#[test]
fn so_does_that_of_many_pending_reads() {
    let (_alone, gpu) = (alone(), Gpu::builder().memory_budget(8 * MIB).build().unwrap());
    let x = gpu.full([1 << 20], 1u8).unwrap();
    for view in [x.clone(), x.flip(0).unwrap()] {
        let mut hosts = vec![vec![2u8; 1 << 20]; 200];
        view.copy_to_slice(&mut hosts[0]).unwrap();
        let (before, mut context) = (process_bytes().0, Context::from_waker(Waker::noop()));
        let mut reads: Vec<_> = hosts.iter_mut().map(|host| Box::pin(view.read_into(host))).collect();
        reads.retain_mut(|read| read.as_mut().poll(&mut context).map(Result::unwrap).is_pending());
        let grown = process_bytes().0.saturating_sub(before);
        reads.into_iter().for_each(|read| pollster::block_on(read).unwrap());
        assert!(grown <= 32 * MIB, "they took {} MiB", grown / MIB);
        assert!(hosts.iter().all(|host| *host == [1; 1 << 20]));
    }
}

/// It takes 4 GiB, and a virtual Mac has no room for another test beside that.
#[test]
fn one_axis_longer_than_2_to_the_32() {
    let (_alone, gpu) = (alone(), Gpu::builder().pool_capacity(0).memory_budget(4608 * MIB).build().unwrap());
    let long = gpu.full([(1 << 32) + 9], 5u8).unwrap();
    let seam = long.slice(0, (1 << 32) - 3..(1 << 32) + 3).unwrap();
    seam.write(&[1u8, 2, 3, 4, 5, 6]).unwrap();
    let sparse = long.slice_step(0, 1.., 1 << 31).unwrap().flip(0).unwrap();
    (&sparse + gpu.tensor(&[10u8, 20, 30], [3]).unwrap()).eval_into(&sparse).unwrap();

    assert_eq!(
        (long.slice(0, (1 << 32) - 4..).unwrap() * 2).eval().unwrap().to_vec::<u8>().unwrap(),
        [10, 2, 4, 6, 8, 30, 12, 10, 10, 10, 10, 10, 10]
    );
    let places = gpu.tensor(&[1i64, (1 << 31) + 1, (1 << 32) + 1, (1 << 32) + 9, 0], [5]).unwrap();
    assert_eq!(long.take(0, &places, 0).unwrap().to_vec::<u8>().unwrap(), [35, 25, 15, 0, 5]);
}

/// A software adapter is given a limit on the address space to run into.
#[cfg(target_os = "linux")]
#[test]
fn out_of_memory_trims_the_pool_first_and_then_is_an_error() {
    let (_alone, is_software) = (alone(), Gpu::new().unwrap().adapter().is_software);
    let builder = Gpu::builder().pool_capacity(u64::MAX);
    let gpu = if is_software { builder.memory_budget(u64::MAX) } else { builder }.build().unwrap();
    let block = |mebibytes: usize| gpu.full([mebibytes << 17], 7u64);
    let kept = block(256).unwrap();
    gpu.synchronize().unwrap();
    let (before, hard) = rlimit::Resource::AS.get().unwrap();
    if is_software {
        rlimit::Resource::AS.set(process_bytes().1 + 1200 * MIB, hard).unwrap();
    }
    let mut blocks = Vec::new();
    let error = (0..4096).map(|_| block(256)).find_map(|block| block.map(|block| blocks.push(block)).err());
    blocks.truncate(blocks.len() - 3);
    let (pooled, larger) = (gpu.counters().bytes_pooled, block(512));
    gpu.synchronize().unwrap();
    rlimit::Resource::AS.set(before, hard).unwrap();

    let error = error.unwrap();
    assert!(error.kind() == stridewise::ErrorKind::Memory && error.to_string().contains("268435456"), "{error}");
    assert!(pooled == 768 * MIB && gpu.counters().bytes_pooled < pooled);
    for tensor in [kept, larger.unwrap()] {
        assert_eq!(tensor.slice_step(0, .., 1 << 24).unwrap().to_vec::<u64>().unwrap()[..2], [7, 7]);
    }
}
