// The first place of the highest key: `argmax` and `argmin`. Places are inverted, so that the highest wins there too.

// The best term so far.
struct FirstHighestRunning {
    term: vec3u,
}

struct FirstHighestAccumulator {
    key: vec2u,
    inverted_place: vec2u,
}

fn first_highest_start(traits: Traits) -> FirstHighestRunning {
    return FirstHighestRunning();
}

fn first_highest_take(running: FirstHighestRunning, term: vec3u, traits: Traits) -> FirstHighestRunning {
    var is_below = wide_below(running.term.zx, term.zx);
    if traits.is_wide {
        is_below = select(running.term.y < term.y, is_below, running.term.y == term.y);
    }
    return FirstHighestRunning(select(running.term, term, is_below));
}

// A thread with no terms gives the last place that has this high word. It ties at best with a real term of the
// dispatch, whose place is no later.
fn first_highest_flush(running: FirstHighestRunning, traits: Traits) -> FirstHighestAccumulator {
    return FirstHighestAccumulator(running.term.xy, vec2u(running.term.z, ~params.args.place_high));
}

fn first_highest_merge(
    a: FirstHighestAccumulator, b: FirstHighestAccumulator, traits: Traits,
) -> FirstHighestAccumulator {
    let is_later = wide_below(a.inverted_place, b.inverted_place);
    let is_below = select(wide_below(a.key, b.key), is_later, all(a.key == b.key));
    return FirstHighestAccumulator(
        select(a.key, b.key, is_below), select(a.inverted_place, b.inverted_place, is_below),
    );
}

// The threads agree on one word after another, from the most significant. One that has fallen behind gives zeros.
fn first_highest_give(cells: MergeCells, own: FirstHighestAccumulator, traits: Traits) {
    var words = vec4u(own.inverted_place, own.key);
    if traits.is_wide {
        words = select(vec4u(), words, agree_on_highest(cells, 3u, words.w) == words.w);
    }
    words = select(vec4u(), words, agree_on_highest(cells, 2u, words.z) == words.z);
    words = select(vec4u(), words, agree_on_highest(cells, 1u, words.y) == words.y);
    give_highest(cells, 0u, words.x);
}

fn first_highest_collect(cells: MergeCells, traits: Traits) -> FirstHighestAccumulator {
    let key = vec2u(collect_word(cells, 2u), collect_word(cells, 3u));
    return FirstHighestAccumulator(key, vec2u(collect_word(cells, 0u), collect_word(cells, 1u)));
}

fn first_highest_finalise(accumulator: FirstHighestAccumulator, traits: Traits) -> vec2u {
    return ~accumulator.inverted_place;
}
