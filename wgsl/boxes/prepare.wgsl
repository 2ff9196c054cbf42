// Prepares boxes once, for a kernel that reads each many times. Operands: the boxes.

fn kernel(group: vec3u, thread: u32) {
    let index = thread_number(group, thread);
    if index < params.count {
        let box = box_given(locate(index, 0u, 0u).x);
        prepared[index] = Prepared(box_reach(box), box);
    }
}
