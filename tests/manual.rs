//! The manual's links and paths lead somewhere, both in a clone and in rustdoc.

use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name)));
    let pages = all.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Rustdoc refuses a label that is not defined there. This checks the other side.
#[test]
fn each_label_has_a_file_and_a_page_in_rustdoc() {
    let labels = include_str!("../docs/rustdoc-links.txt").lines().filter_map(|line| line.split_once(": crate::"));
    let labels: Vec<_> = labels.map(|(label, _)| label).collect();
    for (page, text) in pages() {
        assert!(!text.contains(".md)") && !text.contains(".md#"), "{page:?} has a link that rustdoc cannot follow");
        let defined: Vec<_> =
            text.lines().filter(|line| line.starts_with('[')).filter_map(|it| it.split_once("]: ")).collect();
        for (label, file) in &defined {
            assert!(labels.contains(&&*format!("{label}]")) && page.with_file_name(file).exists(), "{page:?}: {file}");
        }
        for label in labels.iter().filter(|&label| text.to_lowercase().contains(label)) {
            assert!(text.contains(&format!("\n{label}: ")), "{page:?} does not define {label}");
        }
    }
}

#[test]
fn each_path_that_a_page_names_exists() {
    for (page, text) in pages() {
        let paths = text.split('`').filter_map(|code| code.split(' ').next()).filter(|word| {
            word.split_once('/')
                .is_some_and(|(folder, _)| !["", "target"].contains(&folder) && root().join(folder).is_dir())
        });
        paths.for_each(|path| assert!(root().join(path).exists(), "{page:?}: {path}"));
    }
}
