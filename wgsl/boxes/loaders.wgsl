// Loads and prepares the box whose first number lies at `start`. A function cannot take a binding, so there is one for
// each name that kernels give to their boxes. A kernel that calls `<name>_box` declares the accessor `load_<name>_f32`
// and the argument `<name>_stride`.

fn given_box(start: u32) -> Box {
    let at = box_numbers(start, params.args.given_stride);
    let numbers = vec4u(load_given_f32(at.x), load_given_f32(at.y), load_given_f32(at.z), load_given_f32(at.w));
    return box_prepare(numbers);
}

fn first_box(start: u32) -> Box {
    let at = box_numbers(start, params.args.first_stride);
    let numbers = vec4u(load_first_f32(at.x), load_first_f32(at.y), load_first_f32(at.z), load_first_f32(at.w));
    return box_prepare(numbers);
}

fn second_box(start: u32) -> Box {
    let at = box_numbers(start, params.args.second_stride);
    let numbers = vec4u(load_second_f32(at.x), load_second_f32(at.y), load_second_f32(at.z), load_second_f32(at.w));
    return box_prepare(numbers);
}
