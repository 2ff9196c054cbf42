//! Every constant that was chosen for speed, with the reason. All suit WebGPU's default limits.
//! A comparison changes one constant and runs the `throughput` benchmark on an H100 through Vulkan, unless it names
//! another adapter. A constant with no figure is a cap or follows from a limit.

/// Threads in a workgroup: the most that WebGPU guarantees.
pub const WORKGROUP_SIZE: u32 = 256;

/// Bytes of its widest operand that a thread moves. With 4, an `f32` add took 3.6 ms against 1.1.
pub const BYTES_PER_THREAD: u32 = 16;

/// Where elements have addresses of their own and each moves at most this many bytes, a thread takes twice as many,
/// which share its division and its edge tests. With four elements, `u8 [N, 3]` times `[3]` took 30% longer.
pub const LIGHT_BYTES: u32 = 5;

/// The most vectors that a thread does in a loop, so that they share its start-up cost. With 1, `sigmoid` took 13%
/// longer. Kernels that wait for memory do not loop, as 8 iterations made them 2% to 3% slower.
pub const MOST_ITERATIONS: u32 = 8;

/// The threads that a dispatch keeps when each could do more vectors: fifteen times as many as an H100 holds at once.
pub const BUSY_THREADS: u64 = 1 << 22;

/// The cost of what a thread does only once, from which it does more vectors. Finding an operand's row counts as
/// [`OPERAND_COST`]. Without this and [`COLUMN_COST`], a letterbox took 30% longer.
pub const LONG_START: u32 = 160;
pub const OPERAND_COST: u32 = 16;

/// [`BUSY_THREADS`] after such a start. With 2^18, which an H100 holds at once, a letterbox took 5% less.
pub const FEWEST_BUSY_THREADS: u64 = 1 << 20;

/// The cost that a vector must be spared for its thread to go down a column, and not along its row.
pub const COLUMN_COST: u32 = 64;

/// The fewest threads that stay along a short row when each does several vectors. With 8, short rows took 4% longer.
pub const FEWEST_ACROSS_TO_ITERATE: u32 = 4;

/// The most that all of a thread's iterations may cost. It is the cost of four elements of the most expensive kernel,
/// so that iterating brings no thread nearer to Mesa's cap on loops.
pub const THREAD_COST: u32 = 4 * KERNEL_COST;

/// The most channels of a pixel that are read in place rather than through a tile, and that each get a table.
/// Through tiles, turning pixels into planes took 13% longer.
pub const MOST_CHANNELS: u32 = 4;

/// The largest step between an input's elements for which a thread loads all the memory that they span: one channel of
/// four. No other value has been compared.
pub const WIDEST_STEP: i64 = MOST_CHANNELS as i64;

/// The most indices of the short axes that a kernel unrolls: two pixels of four channels.
pub const MOST_UNROLLED: u64 = 8;

/// The most elements of a thread's then: as many bytes of three channels as fill whole vectors.
pub const MOST_UNROLLED_ELEMENTS: u32 = 3 * BYTES_PER_THREAD;

/// What it costs to store a byte, for each unit that neighbouring threads lie apart; and what it costs to work out an
/// element's address, for each axis past the first. On an H200, unrolling made `u8` pixels blend in two thirds of the
/// time, and an `f32 [N, 7]` times `[N, 1]` take 54% longer.
pub const STRIDED_STORE_COST: u32 = 200;
pub const ADDRESS_COST: u32 = 600;

/// The length of a row from which few enough vectors meet its end for wide elements to be loaded a vector at a time.
pub const LONG_ROW: u64 = 256;

/// The most that a kernel's cost times its vector width may be, in `Op::cost`'s instructions; past it a thread gets
/// fewer elements, as each is another copy of the code. With 320, `pow` compiled in half the time and ran 25% longer.
pub const UNROLL_BUDGET: u32 = 2_400;

/// [`UNROLL_BUDGET`] for a software adapter. With 2,400, lavapipe compiled `pow` in 168 ms against 65.
pub const SOFTWARE_UNROLL_BUDGET: u32 = 320;

/// The most elements for which a kernel is generic. An H100 has a thread for each of so many at once, so the host sets
/// the pace. No other value has been compared.
pub const GENERIC_LEN: u64 = 1 << 16;

/// The iterations that a thread of a generic reduction does rather than have its result cut into parts, which needs
/// two other kernels.
pub const LONGEST_GENERIC_LOOP: u64 = 16;

/// The cost at which an expression is split over kernels. Lavapipe compiles 50 `f32` adds, 3,500, in 0.5 s.
pub const KERNEL_COST: u32 = 4_000;

/// [`KERNEL_COST`] where splitting would store the broadcast operand of a reduction: some ten functions of `f64`.
pub const VAST_KERNEL_COST: u32 = 32_000;

/// The steps that always share a kernel, however expensive: enough for `divmod`, and for an operation and its
/// activation. Lavapipe compiles four `f64` powers in 1.4 s, and four `c64` ones, the worst case, in 6.5 s.
pub const FEWEST_KERNEL_STEPS: usize = 4;

/// The number of steps at which an expression is split over kernels, however cheap they are.
pub const KERNEL_STEPS: usize = 96;

/// The elements from which a part of a `concat` or `stack` may get a kernel of its own so as to be stored in vectors.
/// For fewer, the dispatch costs more than the atomics.
pub const LARGE_PART: usize = 1 << 16;
/// How many kernels compute a step that they share before it is stored for the rest.
pub const MOST_REPEATS: u8 = 2;
/// A `take` computes its source for each element that it picks, unless it picks each more often than this on average.
pub const MOST_PICKS: usize = 4;
/// The bytes that an expression's temporaries may take beyond what its steps would one by one. Freeing so few is not
/// worth a dispatch.
pub const SPARE_BYTES: u128 = 16 << 10;
/// The cost from which a broadcast part of an expression is hoisted into a dispatch of its own: a portable division.
pub const HOIST_COST: u32 = 100;

/// The cost on the fast path from which a function of one byte gets a lookup table: more than a division. With
/// 100, on an H200, pixels took twice as long to become normalised `f16` planes; with 8, YUV to RGB took 15% longer.
pub const BYTE_TABLE_COST: u32 = 50;

/// The same for a function of a 16-bit value, whose table is slower to read: a root and a division. With 150, on an
/// H200, Adam in `bf16` took 37% longer.
pub const WIDE_TABLE_COST: u32 = 80;

/// The work that hoisting a part must save: about that of the 5 µs which its own dispatch takes.
pub const HOIST_WORK: u64 = 1 << 29;

/// How many times each element of a hoisted part must be used.
pub const HOIST_REUSE: usize = 16;

/// The most elements of a hoisted part, which keeps it in the GPU's cache.
pub const HOIST_ELEMENTS: usize = 1 << 18;

/// Elements along the axes below an input's fastest one, from which tiles beat reading it in place. Without tiles, `a +
/// b.T` took 5.8 ms against 1.1; with tiles for three channels, HWC + CHW took 1.5 ms against 0.8.
pub const TILE_FROM: u64 = 32;

/// Words for each cell that a tile may keep in workgroup memory: three fill WebGPU's 16 KiB.
pub const STAGED_WORDS: u32 = 3;

/// Rows that a thread of the pairwise box kernel walks down with its four boxes; at most 32, as each has a bit in a
/// word. With 8, a sparse IoU matrix took 16% longer.
pub const PAIR_ROWS: u32 = 32;

/// Threads of the pairwise box kernel that lie along a row. With 8, it took 19% longer.
pub const PAIR_COLUMN_THREADS: u32 = 64;

/// Threads that the overlaps of rotated boxes keep when each could take more rows: about as many as an H100 holds. With
/// 32 rows a thread in place of 128, a sparse matrix took 23% longer.
pub const SPARSE_PAIR_THREADS: u64 = 1 << 18;

/// Threads that `best_match` aims for, by sharing each box among several when boxes are few. For 512 boxes against
/// 400,000, 2^14 took 4.5 times as long, and 2^21 5% longer.
pub const MATCH_THREADS: u64 = 1 << 18;

/// The pairs that a thread may compare in one round of NMS or of one-to-one matching. With the iterations of its other
/// loops, that is [`LONGEST_LOOP`].
pub const PAIRS_IN_A_ROUND: u32 = 20_000;

/// Up to this many places in the result, NMS gives an image one workgroup and long rounds. With 256, a detector that
/// keeps 300 took 40% longer.
pub const FEW_KEPT: u32 = 512;

/// Past [`FEW_KEPT`], the candidates in a round of NMS, which one workgroup decides on while the rest of the device may
/// idle. With 2,048, 16,384 boxes took 24% longer; with 512, 8% less, for twice the dispatches.
pub const LONE_ROUND: u32 = 1024;

/// The candidates in a round of NMS where they are grouped by label. Most rounds then find every group finished, and
/// only cost their dispatches. With 1,024, 100,000 boxes with 80 labels took 35% longer, and with 2 labels 10% less.
pub const GROUPED_ROUND: u32 = 2048;

/// The workgroups from which a suppression pass of NMS is an indirect dispatch, which starts only those that have work.
/// That takes two more dispatches, one of them wgpu's check of the grid. The value is an estimate of how many could
/// start in vain in that time; no other value has been compared.
pub const INDIRECT_FROM: u32 = 4096;

/// [`INDIRECT_FROM`] for a software adapter. On lavapipe, a workgroup that ends at once takes 50 to 140 µs.
pub const SOFTWARE_INDIRECT_FROM: u32 = 16;

/// The most sorted stretches that NMS merges in one dispatch. Each entry is searched for in all of them. This is
/// enough for a detector's 8,400 boxes in one dispatch, and for all their scores in three.
pub const MOST_MERGED_AT_ONCE: u32 = 10;

/// The most pixels of each mask that are packed at once. It bounds the working memory, and a thread's loop.
pub const MASK_WINDOW: usize = 1 << 20;

/// The most pairs of masks that are counted at once.
pub const MASK_COUNTS: usize = 1 << 24;

/// Threads that the kernel which counts mask pixels aims for, by sharing each pair's pixels among several. With 2^16,
/// 200 masks against 200 took 9% longer.
pub const MASK_THREADS: u32 = 1 << 18;

/// The most bytes of masks that are copied at once, where they lie across pages.
pub const MASK_COPY_BYTES: usize = 4 << 20;

/// The threads that a reduction keeps when each could take more terms: about as many as an H100 holds at
/// once. With 2^20, `any` took 19% longer.
pub const REDUCTION_THREADS: u64 = 1 << 18;

/// The most vectors that a thread of a reduction loads before it uses any. With 2, a sum of all took 2% longer.
pub const VECTORS_AT_ONCE: u32 = 4;

/// The fewest threads that share a row of a reduction, if it is long enough. Their vectors fill a cache line. With 4, a
/// sum of rows of 1,001 took 16% longer.
pub const FEWEST_NEIGHBOURS: u64 = 8;

/// The fewest row groups that lie side by side in a reduction of columns, if there are enough columns. From 8 to 256 it
/// matters by 3%.
pub const FEWEST_ROW_GROUPS_IN_COLUMNS: u64 = 32;

/// The iterations that a thread does rather than have its result cut into parts, which needs another dispatch.
pub const LONGEST_LONE_LOOP: u64 = 8;

/// The most terms that a thread adds to a long accumulator in the kernel that merges partial results. With more, a sum
/// in doubt would take too long, and two more dispatches spread that work over the whole GPU.
pub const LONGEST_SECOND_TRY: u64 = 512;

/// The elements of its row that a thread should hold in registers. On an H200, RMSNorm in `bf16` took 21% longer with
/// 16, and a layer normalisation 36% longer with 64.
pub const HELD_ELEMENTS: u64 = 32;

/// The most words of its row that a thread holds. With 32, several norms spill in Mesa's compiler for the M1.
pub const HELD_WORDS: u32 = 16;

/// The same on a discrete GPU. With 32, a softmax of rows of 16,384 took 42% longer on an H200, and compiled in half
/// the time.
pub const DISCRETE_HELD_WORDS: u32 = 64;

/// How many times [`UNROLL_BUDGET`] a kernel that holds its rows may take: enough for that softmax.
pub const HELD_UNROLLING: u32 = 8;

/// The elements that cost a thread as much as finding its row and merging its accumulators, by a count of instructions.
pub const MERGE_ELEMENTS: u64 = 6;

/// The bytes that neighbouring threads should load together in a kernel for rows. A thread may take a row of twice as
/// many alone. With 64, a softmax of rows of 197 `bf16` took 9% longer.
pub const NEIGHBOURING_ROW_BYTES: u64 = 32;

/// The same where the rows lie in memory as columns. With 32, a norm of 512 channels took 21% longer on an H200.
pub const NEIGHBOURING_COLUMN_BYTES: u64 = 64;

/// The elements that a thread loads at once from a row that is too long to hold. With 8, a softmax took 6% longer.
pub const LOOPED_ELEMENTS: u64 = 16;

/// If a thread has more elements of its row than the first, a kernel for rows needs the second number of workgroups:
/// about one for each of an H100's cores. Separate kernels spread fewer rows better. No other values have been
/// compared.
pub const LONGEST_LONE_ROW: u64 = 128;
pub const FEWEST_ROW_WORKGROUPS: u64 = 128;

/// The cost from which a kernel for rows would rather share a step through memory than compute it again: that of a
/// function of `f64`. On an H100, sharing the `exp` of `f32` made a softmax of rows of 50,257 take 21% longer.
pub const EXPENSIVE_STEP: u32 = 1000;

/// The most reductions in one kernel.
pub const MOST_FUSED_REDUCTIONS: usize = 4;

/// The most parts of one result in a dispatch. One workgroup merges their partial results.
pub const MOST_PARTS: u64 = 1 << 12;

/// The most partial results at once, and their most bytes, which is all the working memory that a reduction has.
pub const MOST_PARTIALS: u64 = 1 << 18;
pub const LARGE_PARTIAL_BYTES: u64 = 12 << 20;

/// Partial results take at most one byte for so many bytes of the inputs, or else this many bytes in all.
pub const INPUT_PER_PARTIAL_BYTE: u64 = 8;
pub const SMALL_PARTIAL_BYTES: u64 = 1 << 20;

/// A scan's parts are as long as still leaves it this many threads.
pub const SCAN_THREADS: u64 = 1 << 18;
/// The most bins that a workgroup has for one index.
pub const MOST_BIN_COPIES: u64 = 32;
/// The fewest and the most terms that a thread of a scan takes. Each part costs a partial result.
pub const SHORTEST_SCAN_PART: u64 = 64;
pub const LONGEST_SCAN_PART: u64 = 1024;
/// The most terms that it loads at once.
pub const SCAN_ELEMENTS: u32 = 16;
/// The most room for a scan's partial results, unless those of one line take more.
pub const LARGE_SCAN_BYTES: u64 = 256 << 20;
/// From this many indices, a scatter adds integers in bins. Fewer would leave most of a workgroup idle.
pub const BINS_FROM: usize = 1024;

/// The elements from which `top_k` first finds the best of each group. Below that, dispatches cost more than sorting.
pub const FILTER_FROM: u64 = 1 << 19;

/// The most elements in one of the groups of `top_k`, which one thread goes through.
pub const LARGEST_SORT_GROUP: u32 = 128;

/// The most elements of a batch that are sorted together, unless one row has more. It bounds the working memory.
pub const SORTED_AT_ONCE: usize = 1 << 25;

/// From this length, a sorted axis gets its values back from the keys. A shorter one is fetched from the cache.
pub const KEYS_FROM: usize = 1 << 18;

/// A pass of a radix sort takes about as long as this many merges.
pub const MERGES_PER_RADIX_PASS: u32 = 2;
/// A workgroup of a radix sort first adds up the counts of other tiles, so the tiles must be long and few.
pub const SHORTEST_RADIX_TILE: u32 = 2048;
pub const MOST_RADIX_TILES: u32 = 1024;

/// Mesa ends a thread's loops after 65,535 iterations in all. Kernels stay below half of that.
pub const LONGEST_LOOP: u32 = 32_000;

/// Work is counted in instructions, and moving a byte as this many: the ratio of the two rates.
pub const WORK_PER_BYTE: u64 = 10;

/// The work of a byte in a buffer's first use; see [`POOL_BYTES`] for its cost. It also keeps a batch from holding more
/// than 256 MiB of new buffers besides its last dispatch's.
pub const WORK_PER_FRESH_BYTE: u64 = 1 << 10;

/// The most work in one dispatch. It is 2 ms here, and a tenth of a second on a GPU fifty times slower, which
/// keeps clear of watchdogs.
pub const DISPATCH_WORK: u64 = 1 << 36;

/// The most work in one dispatch, and the work at which a batch is submitted, for a software adapter on GL. That holds
/// its context while it works, and wgpu panics in a thread of the application's that has waited 6 s for it. This much
/// work takes llvmpipe under 1 s.
pub const SOFTWARE_GL_WORK: u64 = 1 << 30;

/// The work at which the first batch after a read is submitted, so that the device starts early. Each later batch may
/// be four times as long as the one before. The benchmark's long batches show no effect of it.
pub const FIRST_BATCH_WORK: u64 = 1 << 31;

/// The work at which any batch is submitted on a discrete GPU. The device idles for 50 µs between submissions, which
/// is 1% of this. On other adapters it is [`DISPATCH_WORK`].
pub const BATCH_WORK: u64 = 1 << 38;

/// The dispatches and uploads at which a batch is submitted. With 16, a small operation took 22% longer.
pub const BATCH_COMMANDS: usize = 256;

/// The most bytes of uniforms in one dispatch, which is WebGPU's default for one binding. The longest recording then
/// keeps their offsets within a `u32`.
pub const UNIFORM_BYTES: u64 = 64 << 10;

/// The most dispatches of an expression that are queued without a pause, and the most work, counted in the longest
/// dispatches. They bound the host's memory, and how far it runs ahead of the device.
pub const SEQUENCE_DISPATCHES: usize = 4096;
pub const SEQUENCE_LONGEST_DISPATCHES: u64 = 32;
/// The most nodes and dispatches in a plan that is cached, and in all of them, which then take some 5 MB. Without the
/// cache, a small operation took over 40% longer.
pub const CACHED_PLAN_SIZE: usize = 256;
pub const PLAN_CACHE_SIZE: usize = 1 << 14;
/// Submissions that may be unfinished before `eval` waits. With 1, a small operation took 4% longer.
pub const SUBMISSIONS_IN_FLIGHT: usize = 8;

/// Bytes in each chunk of a transfer. With 4 MiB, which one thread copies, transfers took four times as long.
pub const TRANSFER_CHUNK: u64 = 64 << 20;

/// Under a memory budget, a chunk is at most this part of it. The nine that may be kept for reuse then fill about half.
pub const CHUNKS_PER_BUDGET: u64 = 16;

/// The fewest bytes in a chunk under any memory budget, as each chunk takes a submission.
pub const SMALLEST_CHUNK: u64 = 64 << 10;

/// Chunks that may be under way, so that the host's copy of one overlaps the device's copy of another. With 1, a
/// download took 45% longer.
pub const CHUNKS_IN_FLIGHT: usize = 3;

/// Uploads of up to this many bytes go through the queue's own staging, which needs no submission. With none, a small
/// addition and its transfers took 80% longer.
pub const SMALL_UPLOAD: u64 = 1 << 20;

/// Bytes of a chunk for each thread that copies it on the host. With one thread, transfers took three times as long.
pub const BYTES_PER_COPY_THREAD: usize = 8 << 20;

/// Bytes that the pool may hold however little was ever in use.
pub const POOL_FLOOR: u64 = 64 << 20;

/// The pool's default cap, where there is no memory budget to take a quarter of. With no pool, an add of 1 GiB took 46
/// ms against 1.1.
pub const POOL_BYTES: u64 = 8 << 30;

/// The most buffers in the pool.
pub const POOL_BUFFERS: usize = 1024;

/// The pipeline cache's default cap.
pub const PIPELINES: usize = 512;
