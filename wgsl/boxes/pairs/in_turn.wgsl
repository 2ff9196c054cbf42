// Checked arithmetic is long, and a compiler copies it into each call. So x and y take turns in a loop, whose count
// hides behind `params.loop_zero`. Each round takes x, and appends its result.

fn pair_add(a: Pair, b: Pair) -> Pair {
    var sums = a;
    for (var turn = 0u; turn < 2u + params.loop_zero; turn++) {
        sums = Pair(sums.y, number_add(sums.x, number_select(b.y, b.x, turn == 0u)));
    }
    return sums;
}

fn pair_mul(a: Pair, b: Pair) -> Pair {
    var products = a;
    for (var turn = 0u; turn < 2u + params.loop_zero; turn++) {
        products = Pair(products.y, number_mul(products.x, number_select(b.y, b.x, turn == 0u)));
    }
    return products;
}
