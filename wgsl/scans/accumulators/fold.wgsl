// A scan whose state is one 64-bit integer. `src/shader/scan_accumulator.rs` adds `fold`, and FOLD_START for no terms.

struct Running {
    value: vec2u,
}

struct Stored {
    value: vec2u,
}

fn running_start() -> Running { return Running(FOLD_START); }
fn running_take(running: Running, term: vec2u) -> Running { return Running(fold(running.value, term)); }
fn running_result(running: Running, traits: Traits) -> vec2u { return running.value; }
fn running_stored(running: Running) -> Stored { return Stored(running.value); }
fn running_from(stored: Stored) -> Running { return Running(stored.value); }
fn stored_start() -> Stored { return Stored(FOLD_START); }
fn stored_merge(earlier: Stored, later: Stored) -> Stored { return Stored(fold(earlier.value, later.value)); }
