//! WGSL has no imports, so this is its linker: a kernel gets the declarations that it names, and no others.
//!
//! The linker reads by lines. A declaration ends at an unindented line that ends in `}` or `;`, and the comment
//! directly above it is a part of it. The linker chooses among declarations, and never changes one.

use rustc_hash::{FxHashMap, FxHashSet};

/// Declarations by name, each with its place in the order in which they were added. Errors here are faults in the
/// library's own WGSL, and say what is wrong.
#[derive(Default)]
pub(super) struct Declarations<'a> {
    by_name: FxHashMap<&'a str, (usize, &'a str)>,
    added: usize,
}

impl<'a> Declarations<'a> {
    pub fn of(sources: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let mut declarations = Self::default();
        sources.into_iter().try_for_each(|source| declarations.add(source))?;
        Ok(declarations)
    }

    pub fn add(&mut self, source: &'a str) -> Result<(), String> {
        for text in split(source) {
            let name = declared_name(text).ok_or_else(|| format!("this declares nothing: {text}"))?;
            self.added += 1;
            if self.by_name.insert(name, (self.added, text)).is_some() {
                return Err(format!("`{name}` is declared twice"));
            }
        }
        Ok(())
    }

    /// Makes room for another declaration of a name.
    pub fn remove(&mut self, name: &str) -> Result<(), String> {
        self.by_name.remove(name).map(drop).ok_or_else(|| format!("there is no `{name}` to replace"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// All that `main` needs: first of these declarations, and then of the library's. Either may use the other's.
    pub fn link(&self, library: &Declarations<'_>) -> Result<String, String> {
        if let Some(name) = self.by_name.keys().find(|name| library.has(name)) {
            return Err(format!("`{name}` is declared by both the kernel and the library"));
        }
        if !self.has("main") {
            return Err("there is no `main`".into());
        }
        let (mut wanted, mut seen, mut found) = (vec!["main"], FxHashSet::default(), Vec::new());
        while let Some(name) = wanted.pop() {
            // Most words are locals, fields and keywords, which neither side declares.
            if let Some(&(place, text)) = self.by_name.get(name).or_else(|| library.by_name.get(name))
                && seen.insert(name)
            {
                wanted.extend(identifiers(text));
                found.push((library.has(name), place, text));
            }
        }
        found.sort_unstable();
        Ok(found.into_iter().map(|(_, _, text)| text).collect::<Vec<_>>().join("\n"))
    }
}

fn code(line: &str) -> &str {
    line.split_once("//").map_or(line, |(code, _)| code).trim_end()
}

pub(super) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.lines().flat_map(|line| code(line).split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty())
}

/// The text of each declaration. A comment that a blank line follows belongs to none.
pub(super) fn split(source: &str) -> impl Iterator<Item = &str> {
    let (mut start, mut end, mut has_code) = (0, 0, false);
    source.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        has_code |= !code(line).is_empty();
        if !has_code && line.trim().is_empty() {
            start = end;
        }
        if line.starts_with(' ') || !code(line).ends_with(['}', ';']) {
            return None;
        }
        let text = &source[start..end];
        (start, has_code) = (end, false);
        Some(text)
    })
}

fn declared_name(text: &str) -> Option<&str> {
    let mut words = identifiers(text).skip_while(|word| !["fn", "const", "struct", "var"].contains(word));
    words.next()?;
    words.find(|word| !["uniform", "storage", "workgroup", "private", "read", "read_write"].contains(word))
}
