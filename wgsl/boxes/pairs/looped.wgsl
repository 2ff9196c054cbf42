// Checked arithmetic is long, and a compiler copies it into each call. So x and y are the two iterations of a loop,
// whose count hides behind `params.loop_zero`. Each iteration takes x, and appends its result.

fn pair_add(a: Pair, b: Pair) -> Pair {
    var sums = a;
    for (var iteration = 0u; iteration < 2u + params.loop_zero; iteration++) {
        sums = Pair(sums.y, number_add(sums.x, number_select(b.y, b.x, iteration == 0u)));
    }
    return sums;
}

fn pair_mul(a: Pair, b: Pair) -> Pair {
    var products = a;
    for (var iteration = 0u; iteration < 2u + params.loop_zero; iteration++) {
        products = Pair(products.y, number_mul(products.x, number_select(b.y, b.x, iteration == 0u)));
    }
    return products;
}
