//! Error scopes, which belong to a thread as wgpu's own do.

use std::cell::RefCell;

use wgpu::ErrorFilter;

thread_local! {
    static SCOPES: RefCell<Vec<(ErrorFilter, Option<wgpu::Error>)>> = const { RefCell::new(Vec::new()) };
}

/// Gives the new scope's depth.
pub fn push_scope(filter: ErrorFilter) -> u32 {
    SCOPES.with_borrow_mut(|scopes| {
        scopes.push((filter, None));
        scopes.len() as u32 - 1
    })
}

pub fn pop_scope() -> Option<wgpu::Error> {
    SCOPES.with_borrow_mut(Vec::pop).and_then(|(_, error)| error)
}

/// wgpu counts the failure of a backend's compiler as internal.
pub fn raise_internal(description: String) {
    raise(ErrorFilter::Internal, wgpu::Error::Internal { source: description.clone().into(), description });
}

pub fn raise_validation(description: String) {
    raise(ErrorFilter::Validation, wgpu::Error::Validation { source: description.clone().into(), description });
}

/// A scope keeps its first error, and one that no scope catches is a panic.
fn raise(kind: ErrorFilter, error: wgpu::Error) {
    SCOPES.with_borrow_mut(|scopes| match scopes.iter_mut().rfind(|(filter, _)| *filter == kind) {
        Some((_, caught)) => _ = caught.get_or_insert(error),
        None => panic!("uncaptured: {error}"),
    });
}
