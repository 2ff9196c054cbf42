// Loads and prepares the box whose first number lies at `start`. A function cannot take a binding, so there is a loader
// for each name that kernels give to their boxes. A kernel that calls `<name>_box` declares the accessor
// `load_<name>_number` and the argument `<name>_stride`.

fn given_box(start: u32) -> Box {
    let at = box_numbers(start, params.args.given_stride);
    let head = Pair(load_given_number(at.x), load_given_number(at.y));
    let tail = Pair(load_given_number(at.z), load_given_number(at.w));
    return box_prepare(head, tail, load_given_number(start + LAST_NUMBER * params.args.given_stride));
}

fn first_box(start: u32) -> Box {
    let at = box_numbers(start, params.args.first_stride);
    let head = Pair(load_first_number(at.x), load_first_number(at.y));
    let tail = Pair(load_first_number(at.z), load_first_number(at.w));
    return box_prepare(head, tail, load_first_number(start + LAST_NUMBER * params.args.first_stride));
}

fn second_box(start: u32) -> Box {
    let at = box_numbers(start, params.args.second_stride);
    let head = Pair(load_second_number(at.x), load_second_number(at.y));
    let tail = Pair(load_second_number(at.z), load_second_number(at.w));
    return box_prepare(head, tail, load_second_number(start + LAST_NUMBER * params.args.second_stride));
}
