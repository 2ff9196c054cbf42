// Ends every pass. Metal reports an aborted command buffer as finished, so a read checks this count.

@group(0) @binding(0) var<storage, read_write> finished: u32;

@compute @workgroup_size(1)
fn main() {
    finished += 1u;
}
