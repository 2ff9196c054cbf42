// Finds how many workgroups each dispatch of `nms_suppress` must start, so that the rounds in which nothing new
// survives cost almost nothing. A workgroup takes a dispatch, and a thread looks at some of its tiles.

@group(0) @binding(1) var<storage, read> candidates: array<Candidate>;
@group(0) @binding(2) var<storage, read> progress: array<Progress>;
// Three words for each dispatch.
@group(0) @binding(3) var<storage, read_write> grids: array<u32>;

const OPERANDS = 0u;

struct Arguments {
    first_workgroup: u32,
    end_workgroup: u32,
    // The workgroups of `nms_suppress`: in all, and in each dispatch.
    pass_workgroups: u32,
    share: u32,
    @align(16) round: NmsRound,
}

var<workgroup> needed: atomic<u32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let args = params.args;
    let dispatch = args.first_workgroup + group_number(group);
    if dispatch >= args.end_workgroup {
        return;
    }
    if thread == 0u {
        atomicExchange(&needed, 0u);
    }
    workgroupBarrier();
    let first = dispatch * args.share;
    for (var own = thread; own < min(args.share, args.pass_workgroups - first); own += WORKGROUP_SIZE) {
        if suppressing_group(tile_to_suppress(first + own)) != NOTHING {
            atomicMax(&needed, own + 1u);
        }
    }
    workgroupBarrier();
    if thread < 3u {
        grids[3u * dispatch + thread] = select(1u, atomicLoad(&needed), thread == 0u);
    }
}
