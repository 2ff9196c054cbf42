//! A schedule's dispatches as plain data, and a cache of them. Planning would be much of the time of a small operation,
//! and a program tends to repeat a few forms of those.

use std::hash::Hasher;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::graph::{Graph, Purpose};
use crate::launch::{Dispatch, Launch, Page};
use crate::plan::{BufferView, Space, Target, Traversal};
use crate::runtime::Steps;
use crate::schedule::{Kernel, Schedule};
use crate::shader::{KernelKey, Params, Uniform};
use crate::types::Result;
use crate::types::tuning::{CACHED_PLAN_SIZE, PLAN_CACHE_SIZE, SEQUENCE_DISPATCHES, SEQUENCE_LONGEST_DISPATCHES};

/// Planning is a pure function of a graph's form and a target, so all devices and threads share the cache.
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

pub(super) struct Planned {
    pub key: KernelKey,
    pub arguments: SmallVec<[u32; 16]>,
    pub scalars: SmallVec<[Uniform; 2]>,
    pub groups: [u32; 3],
    pub space: Space,
    /// Each binding's buffer and page, and whether it is written.
    pub pages: SmallVec<[(usize, u64, bool); 4]>,
    pub work: u64,
    /// Whether it writes a tensor of the caller's.
    pub writes_tensor: bool,
}

/// Dispatches that are to be queued together.
pub(super) struct Dispatches {
    pub list: Vec<Planned>,
    /// For each of the graph's buffers, whether a kernel takes several dispatches to write it.
    pub writes: SmallVec<[Steps; 4]>,
}

/// All the dispatches of a graph, and what is left of its schedule, which is the buffers.
pub(super) struct Plan {
    pub graph: Graph,
    pub target: Target,
    pub schedule: Schedule,
    pub dispatches: Dispatches,
}

#[derive(Default)]
struct Cache {
    plans: FxHashMap<u64, Arc<Plan>>,
    /// The nodes and the dispatches of all that has been put in.
    size: usize,
}

/// The hash under which the cache has a graph's plan, unless the graph is too large for it.
pub(super) fn cache_key(graph: &Graph) -> Option<u64> {
    (graph.nodes.len() <= CACHED_PLAN_SIZE).then(|| {
        let mut hasher = FxHasher::default();
        graph.hash_form(&mut hasher);
        hasher.finish()
    })
}

impl Plan {
    pub fn cached(key: u64, graph: &Graph, target: &Target) -> Option<Arc<Self>> {
        let plan = CACHE.lock().plans.get(&key).cloned();
        plan.filter(|plan| plan.target == *target && plan.graph.has_form_of(graph))
    }

    /// Puts the plan in the cache, if it is small. A full cache starts afresh.
    pub fn cache(self, key: u64) {
        let size = self.graph.nodes.len() + self.dispatches.list.len();
        if size <= CACHED_PLAN_SIZE {
            let mut cache = CACHE.lock();
            if cache.size + size > PLAN_CACHE_SIZE {
                *cache = Cache::default();
            }
            cache.size += size;
            cache.plans.insert(key, Arc::new(self));
        }
    }
}

struct Collector<'a, F> {
    graph: &'a Graph,
    target: &'a Target,
    dispatches: Dispatches,
    work: u64,
    /// Whether the current kernel has begun to write the caller's tensors.
    is_writing: bool,
    queue_part: F,
}

/// Cuts kernels into dispatches. If they are too many to queue together, all but the last part go to `queue_part`.
pub(super) fn collect(
    graph: &Graph,
    target: &Target,
    kernels: impl Iterator<Item = Kernel>,
    queue_part: impl FnMut(&Dispatches) -> Result<()>,
) -> Result<Dispatches> {
    let dispatches =
        Dispatches { list: Vec::with_capacity(1), writes: SmallVec::from_elem(Steps::One, graph.buffers.len()) };
    let mut collector = Collector { graph, target, dispatches, work: 0, is_writing: false, queue_part };
    for kernel in kernels {
        collector.is_writing = false;
        super::dispatch(&mut collector, kernel)?;
    }
    Ok(collector.dispatches)
}

impl<F: FnMut(&Dispatches) -> Result<()>> Launch for Collector<'_, F> {
    type View = BufferView;

    fn target(&self) -> &Target {
        self.target
    }

    fn op(&self) -> &'static str {
        self.graph.call
    }

    fn launch(&mut self, key: KernelKey, _: Traversal, dispatch: &Dispatch<'_, usize>) -> Result<()> {
        let most_work = SEQUENCE_LONGEST_DISPATCHES * self.target.dispatch_work;
        if self.dispatches.list.len() == SEQUENCE_DISPATCHES || self.work > most_work {
            (self.queue_part)(&self.dispatches)?;
            self.dispatches.list.clear();
            self.work = 0;
        }
        let (mut pages, mut writes_tensor) = (SmallVec::new(), false);
        for &Page { storage: &buffer, index, is_written } in dispatch.pages {
            pages.push((buffer, index, is_written));
            if is_written && self.graph.buffers.get(buffer).is_some_and(|it| it.purpose == Purpose::Given) {
                writes_tensor = true;
                if self.is_writing {
                    self.dispatches.writes[buffer] = Steps::Several;
                }
            }
        }
        let &Dispatch { params: Params { arguments, scalars, groups, space, .. }, work, .. } = dispatch;
        let (arguments, scalars, space) =
            (SmallVec::from_slice(arguments), SmallVec::from_slice(scalars), space.clone());
        self.dispatches.list.push(Planned { key, arguments, scalars, groups, space, pages, work, writes_tensor });
        self.work += work;
        self.is_writing |= writes_tensor;
        Ok(())
    }
}
