use crate::shader::linker::{Declarations, split};

const LIBRARY: &str = "\
// About the file.

const UNUSED = 1u;

// About `double`, which does not call unused().
fn double(a: u32) -> u32 {
    if a == 0u { return 0u; }

    return a * FACTOR;
}

fn unused() {}
";

const KERNEL: &str = "\
const FACTOR = 2u; // Not UNUSED
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(1)
fn main() { out[0] = double(out[0]); }
";

fn link(kernel: &str) -> Result<String, String> {
    Declarations::of([kernel])?.link(&Declarations::of([LIBRARY])?)
}

#[test]
fn a_kernel_gets_what_it_needs_in_order_with_its_comments() {
    let (own, double) = (split(KERNEL).collect::<Vec<_>>(), split(LIBRARY).nth(1).unwrap());
    assert!(own.len() == 3 && double.starts_with("// About `double`") && double.ends_with("FACTOR;\n}\n"));
    let linked = link(KERNEL).unwrap();
    assert_eq!(linked, [own[0], own[1], own[2], double].join("\n"));
    super::parse(&linked);
}

#[test]
fn a_name_is_matched_whole() {
    assert_eq!(link("fn main() { let doubled = 1u; }\n").unwrap(), "fn main() { let doubled = 1u; }\n");
}

#[test]
fn a_duplicate_is_refused_even_if_it_is_unused() {
    assert_eq!(link("fn main() {}\nfn a() {}\nconst a = 1;\n").unwrap_err(), "`a` is declared twice");
    assert_eq!(Declarations::of([LIBRARY, "struct unused { a: u32 }\n"]).err().unwrap(), "`unused` is declared twice");
    assert!(link("fn main() {}\nfn unused() {}\n").unwrap_err().contains("`unused` is declared by both"));
}

#[test]
fn what_cannot_be_linked_is_named() {
    assert_eq!(link("fn start() {}\n").unwrap_err(), "there is no `main`");
    assert!(link("fn main() {}\nenable f16;\n").unwrap_err().contains("declares nothing: enable f16;"));
}

#[test]
fn only_a_declaration_that_exists_can_be_replaced() {
    let mut own = Declarations::of([KERNEL]).unwrap();
    assert_eq!(own.remove("FACTR").unwrap_err(), "there is no `FACTR` to replace");
    own.remove("FACTOR").and_then(|()| own.add("const FACTOR = 3u;\n")).unwrap();
    let linked = own.link(&Declarations::of([LIBRARY]).unwrap()).unwrap();
    assert!(linked.contains("FACTOR = 3u") && !linked.contains("FACTOR = 2u"));
}
