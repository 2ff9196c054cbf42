//! Every constant that was chosen for speed, with the reason. All suit WebGPU's default limits.
//! Measurements are from an H100 through Vulkan unless they say otherwise.

/// Threads in a workgroup: the most that WebGPU promises.
pub const WORKGROUP_SIZE: u32 = 256;

/// Bytes of its widest operand that a thread moves.
pub const BYTES_PER_THREAD: u32 = 16;

/// Where lanes have addresses of their own and an element moves at most this many bytes, a thread takes
/// [`LIGHT_LANES`], which share its division and its edge tests.
pub const LIGHT_BYTES: u32 = 5;

/// With four, normalising a `u8 [N, 3]` image took 8% longer, and `u8 [N, 3]` times `[3]` 30% longer.
pub const LIGHT_LANES: u32 = 8;

/// The most that a kernel's cost times its lanes may be, in `Op::cost`'s instructions; past it a thread gets fewer
/// lanes. Each lane is another copy of the code, and so much arithmetic hides the narrower loads.
pub const UNROLL_BUDGET: u32 = 2_400;

/// The same on a software adapter, which compiles far more slowly.
pub const SOFTWARE_UNROLL_BUDGET: u32 = 320;

/// The cost at which an expression is split over kernels.
pub const KERNEL_COST: u32 = 4_000;

/// The steps that always share a kernel, however dear: enough for `divmod`, and for an operation and its activation.
pub const FEWEST_KERNEL_STEPS: usize = 4;

/// The steps at which it is split, however cheap they are.
pub const KERNEL_STEPS: usize = 96;

/// Elements along the axes below an input's fastest one, from which tiles beat reading it in place.
pub const TILE_FROM: u64 = 32;

/// Words for each cell that a tile may keep in workgroup memory: three fill WebGPU's 16 KiB.
pub const STAGED_WORDS: u32 = 3;

/// Rows that a thread of the pairwise box kernel walks down with its four boxes.
pub const PAIR_ROWS: u32 = 32;

/// Threads of that kernel that lie along a row.
pub const PAIR_COLUMN_THREADS: u32 = 64;

/// Threads that `best_match` aims for, by sharing each box among several when boxes are few.
pub const MATCH_THREADS: u64 = 1 << 18;

/// Threads that share the kept boxes among them, for each box of a block in NMS.
pub const NMS_SHARERS: u64 = 256;

/// Work is counted in instructions, and moving a byte as this many: the ratio of the two rates.
pub const WORK_PER_BYTE: u64 = 10;

/// The most work in one dispatch. It is 2 ms here, and a tenth of a second on a GPU fifty times slower, which
/// keeps clear of watchdogs.
pub const DISPATCH_WORK: u64 = 1 << 36;

/// The work at which the first batch after a read is submitted, so that the device starts early. Each later batch
/// may be four times as long as the one before.
pub const FIRST_BATCH_WORK: u64 = 1 << 31;

/// The work at which any batch is submitted on a discrete GPU. The device idles for 50 µs between submissions, which
/// is 1% of this. On other adapters it is [`DISPATCH_WORK`].
pub const BATCH_WORK: u64 = 1 << 38;

/// The dispatches and uploads at which a batch is submitted.
pub const BATCH_COMMANDS: usize = 256;

/// Submissions that may be unfinished before `eval` waits.
pub const SUBMISSIONS_IN_FLIGHT: usize = 8;

/// Bytes in each chunk of a transfer.
pub const TRANSFER_CHUNK: u64 = 64 << 20;

/// Chunks that may be under way, so that the host's copy of one overlaps the device's copy of another.
pub const CHUNKS_IN_FLIGHT: usize = 3;

/// Uploads of up to this many bytes go through the queue's own staging, which needs no submission.
pub const SMALL_UPLOAD: u64 = 1 << 20;

/// Bytes of a chunk for each thread that copies it on the host.
pub const BYTES_PER_COPY_THREAD: usize = 8 << 20;

/// Bytes that the pool may hold however little was ever in use.
pub const POOL_FLOOR: u64 = 64 << 20;

/// The pool's default cap, where there is no memory budget to take a quarter of.
pub const POOL_BYTES: u64 = 8 << 30;

/// The most buffers in the pool.
pub const POOL_BUFFERS: usize = 1024;

/// The pipeline cache's default cap.
pub const PIPELINES: usize = 512;
