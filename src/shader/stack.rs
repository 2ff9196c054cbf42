//! A stack that is deep enough to compile a shader of the caller's.
//!
//! naga recurses once for each operator of a sum, each `else if` and each link in a chain of calls, and limits none of
//! them. In a debug build, 48 branches overflow the 2 MiB of a thread that Rust spawned, which aborts the process.

/// Runs `compile` on a thread whose stack suffices however deeply this source nests. The stack is only address space
/// until it is used. Fails if the system has no such thread to give.
#[cfg(not(target_family = "wasm"))]
pub fn with_stack_for<T: Send>(wgsl: &str, compile: impl FnOnce() -> T + Send) -> Result<T, String> {
    /// What a main thread usually has, and so what drivers are used to.
    const LEAST_BYTES: usize = 8 << 20;
    /// Each level of nesting takes a punctuation mark. The largest frames are those of a block, whose two braces cost
    /// between 32 and 48 KiB in a debug build.
    const BYTES_PER_MARK: usize = 32 << 10;

    let marks = wgsl.bytes().filter(u8::is_ascii_punctuation).count();
    let bytes = marks.saturating_mul(BYTES_PER_MARK).saturating_add(LEAST_BYTES);
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("stridewise compile".into()).stack_size(bytes);
        let thread = builder.spawn_scoped(scope, compile).map_err(|error| {
            format!("its length calls for a thread with {} MiB of stack, which could not start: {error}", bytes >> 20)
        })?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// A page cannot spawn a thread, so its own stack must do.
#[cfg(target_family = "wasm")]
pub fn with_stack_for<T>(_wgsl: &str, compile: impl FnOnce() -> T) -> Result<T, String> {
    Ok(compile())
}
