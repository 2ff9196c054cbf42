// One thread for each pair of boxes. Operands: the result, the first boxes, the second boxes.

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index < params.count {
        let at = locate(index, 0u, 0u);
        store_result(at.x, box_overlap(box_first(at.y), box_second(at.z)));
    }
}
