// Sobel's convolution: how steeply the brightness changes at each pixel.

@group(0) @binding(0) var<storage, read> brightness: array<i32>;
@group(0) @binding(1) var<storage, read_write> slopes: array<i32>;
@group(0) @binding(2) var<uniform> size: vec2i;

fn at(place: vec2i) -> i32 {
    let inside = clamp(place, vec2i(0), size - 1);
    return brightness[inside.y * size.x + inside.x];
}

@compute @workgroup_size(16, 16)
fn sobel(@builtin(global_invocation_id) id: vec3u) {
    let place = vec2i(id.xy);
    if any(place >= size) { return; }
    var slope = vec2i(0);
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            slope += at(place + vec2i(x, y)) * vec2i(x * (2 - abs(y)), y * (2 - abs(x)));
        }
    }
    slopes[place.y * size.x + place.x] = abs(slope.x) + abs(slope.y);
}
