//! Holds the source to the layers that docs/architecture.md describes.

use std::collections::BTreeMap;
use std::path::Path;

/// From the bottom.
const LAYERS: [&str; 10] =
    ["types", "plan", "shader", "graph", "schedule", "runtime", "launch", "kernels", "exec", "api"];
/// The folders of `runtime`, from the bottom.
const RUNTIME: [&str; 4] = ["device", "memory", "queue", "recording"];

/// Each file under `src/<folder>`, with its path from `src`. Tests are left out: they may use any layer.
fn sources(folder: &str) -> Vec<(String, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder);
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry.unwrap();
        let name = format!("{folder}/{}", entry.file_name().display());
        match entry.path() {
            path if path.file_stem().unwrap() == "tests" => Vec::new(),
            path if path.is_dir() => sources(&name),
            path => vec![(name, std::fs::read_to_string(path).unwrap())],
        }
    };
    std::fs::read_dir(path).unwrap().flat_map(read).collect()
}

/// Comments may link to anything.
fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with("//"))
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The rule that a line of the file at `path` breaks.
fn broken_rule(path: &str, line: &str) -> Option<&'static str> {
    let layer = first_word(path);
    let height = |name: &str| LAYERS.iter().position(|&known| known == name);
    for imported in line.split("crate::").skip(1).map(first_word) {
        match height(imported) {
            None => return Some("a name is imported from the layer that owns it"),
            above if above > height(layer) => return Some("a layer imports only from those below it"),
            _ => {}
        }
    }
    // `a/mod.rs` is one module deep, and `a/b.rs` two.
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    if line.contains(&"super::".repeat(depth)) {
        return Some("`super` stays within its layer");
    }
    let folder = |text: &str| RUNTIME.iter().position(|&known| known == first_word(text));
    if let Some(own) = path.strip_prefix("runtime/").and_then(folder) {
        let outward = [if depth == 2 { "super::" } else { "super::super::" }, "crate::runtime::"];
        let mut imports = outward.iter().flat_map(|prefix| line.split(prefix).skip(1));
        if imports.any(|imported| folder(imported).is_none_or(|other| other >= own)) {
            return Some("a folder of the runtime imports only from those below it");
        }
    }
    let uses_wgpu = ["wgpu::", "use wgpu", "device.raw"].iter().any(|sign| line.contains(sign));
    if uses_wgpu && layer != "runtime" && path != "api/interop.rs" {
        return Some("only the runtime and interop use wgpu");
    }
    if line.contains("Launcher::new") && path != "api/launcher.rs" {
        return Some("only the API makes a launcher");
    }
    (layer == "kernels" && line.contains(".runtime")).then_some("a driver reaches the device only through its launcher")
}

#[test]
fn every_file_keeps_to_its_layer() {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    for name in entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        assert!(name == "lib.rs" || name.starts_with('.') || LAYERS.contains(&&*name), "src/{name} is in no layer");
    }
    for (path, text) in LAYERS.into_iter().flat_map(sources) {
        code(&text).for_each(|line| assert_eq!(broken_rule(&path, line), None, "src/{path}: {line}"));
    }
}

#[test]
fn each_rule_can_be_broken() {
    for (path, line, rule) in [
        ("launch/view.rs", "use crate::api::Tensor;", "only from those below"),
        ("plan/walk.rs", "let size = crate::shader::PARAMS_BYTES;", "only from those below"),
        ("launch/view.rs", "use crate::Tensor;", "the layer that owns it"),
        ("launch/view.rs", "use crate::{api::Tensor, types::DType};", "the layer that owns it"),
        ("launch/mod.rs", "use super::Tensor;", "within its layer"),
        ("launch/view.rs", "use super::super::Tensor;", "within its layer"),
        ("runtime/memory/pool.rs", "use crate::runtime::queue::Queue;", "only from those below"),
        ("runtime/queue/mod.rs", "use super::Runtime;", "only from those below"),
        ("api/gpu.rs", "fn device(&self) -> &wgpu::Device {", "use wgpu"),
        ("launch/mod.rs", "self.runtime.device.raw_queue.submit([]);", "use wgpu"),
        ("kernels/sort.rs", "let own = Launcher::new(runtime, mode);", "makes a launcher"),
        ("kernels/sort.rs", "keys.storage().runtime.flush()?;", "through its launcher"),
    ] {
        assert!(broken_rule(path, line).is_some_and(|broken| broken.contains(rule)), "{path}: {line}");
    }
}

#[test]
fn the_files_of_a_runtime_folder_import_one_way() {
    for folder in RUNTIME {
        let files = sources(&format!("runtime/{folder}"));
        let mut imports = BTreeMap::from_iter(files.iter().map(|(path, text)| {
            let imported = code(text).filter_map(|line| line.strip_prefix("use super::"));
            let words = imported.flat_map(|names| names.split(|c: char| !c.is_alphanumeric() && c != '_'));
            (first_word(path.rsplit('/').next().unwrap()), words.collect::<Vec<_>>())
        }));
        while !imports.is_empty() {
            let leaf = imports.iter().find(|(_, imported)| !imported.iter().any(|name| imports.contains_key(name)));
            let (&leaf, _) = leaf.unwrap_or_else(|| panic!("runtime/{folder} has a circle among {:?}", imports.keys()));
            imports.remove(leaf);
        }
    }
}
