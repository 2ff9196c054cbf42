//! WGSL has no imports, so this is its linker: a kernel gets the declarations that it names, and no others.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

const SOURCES: &[&str] = &[
    include_str!("../../wgsl/numbers/bits.wgsl"),
    include_str!("../../wgsl/numbers/int32.wgsl"),
    include_str!("../../wgsl/numbers/int64.wgsl"),
    include_str!("../../wgsl/numbers/hardware.wgsl"),
    include_str!("../../wgsl/numbers/f32.wgsl"),
    include_str!("../../wgsl/numbers/f32_math.wgsl"),
    include_str!("../../wgsl/numbers/halves.wgsl"),
    include_str!("../../wgsl/numbers/f16_pairs.wgsl"),
    include_str!("../../wgsl/numbers/f64.wgsl"),
    include_str!("../../wgsl/numbers/f64_math.wgsl"),
    include_str!("../../wgsl/numbers/c64.wgsl"),
    include_str!("../../wgsl/numbers/casts.wgsl"),
    include_str!("../../wgsl/walks/common.wgsl"),
    include_str!("../../wgsl/walks/runs.wgsl"),
    include_str!("../../wgsl/walks/flat.wgsl"),
    include_str!("../../wgsl/walks/grid.wgsl"),
    include_str!("../../wgsl/walks/tiles.wgsl"),
    include_str!("../../wgsl/boxes/box.wgsl"),
    include_str!("../../wgsl/boxes/reach.wgsl"),
    include_str!("../../wgsl/boxes/nms.wgsl"),
];

static TEXT: LazyLock<String> = LazyLock::new(|| {
    let measures = ["tame", "wild"]
        .map(|kind| include_str!("../../wgsl/boxes/measures.wgsl").replace("either_", &format!("{kind}_")));
    [SOURCES.join("\n"), measures.join("\n")].join("\n")
});

pub(super) static LIBRARY: LazyLock<FxHashMap<&str, Declaration<'static>>> =
    LazyLock::new(|| declarations(&TEXT).collect());

#[derive(Clone, Copy)]
pub(super) struct Declaration<'a> {
    /// Its place in memory, which keeps a file's declarations in their order.
    position: usize,
    /// With the comment above it.
    text: &'a str,
}

pub fn defines(name: &str) -> bool {
    LIBRARY.contains_key(name)
}

/// What `main` needs of `glue`, then what that needs of the library. Each setting replaces a placeholder in the text,
/// which chooses among functions without the others being compiled.
pub fn link(glue: &str, settings: &[(&str, &str)]) -> String {
    let own: FxHashMap<_, _> = declarations(glue).collect();
    let mut seen = FxHashSet::default();
    let mut wanted: Vec<_> = own.get_key_value("main").into_iter().collect();
    let mut found = Vec::new();
    while let Some((name, declaration)) = wanted.pop() {
        if seen.insert(name) {
            let text = settings
                .iter()
                .fold(declaration.text.to_owned(), |text, (placeholder, value)| text.replace(placeholder, value));
            wanted.extend(
                identifiers(&text).filter_map(|name| own.get_key_value(name).or_else(|| LIBRARY.get_key_value(name))),
            );
            found.push((!own.contains_key(name), declaration.position, text));
        }
    }
    found.sort_unstable();
    found.into_iter().map(|(_, _, text)| text).collect::<Vec<_>>().join("\n")
}

fn code(line: &str) -> &str {
    line.split_once("//").map_or(line, |(code, _)| code).trim_end()
}

pub(super) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.lines().flat_map(|line| code(line).split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty())
}

/// A declaration ends at an unindented line that ends in `}` or `;`.
fn declarations(source: &str) -> impl Iterator<Item = (&str, Declaration<'_>)> {
    let (mut start, mut end, mut open) = (0, 0, false);
    source.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        open |= !code(line).is_empty();
        if !open && line.trim().is_empty() {
            start = end;
        }
        if line.starts_with(' ') || !code(line).ends_with(['}', ';']) {
            return None;
        }
        let text = &source[start..end];
        (start, open) = (end, false);
        Some((declared_name(text)?, Declaration { position: text.as_ptr().addr(), text }))
    })
}

fn declared_name(text: &str) -> Option<&str> {
    let mut words = identifiers(text).skip_while(|word| !["fn", "const", "struct", "var"].contains(word));
    words.next()?;
    words.find(|word| !["uniform", "storage", "workgroup", "read", "read_write"].contains(word))
}
