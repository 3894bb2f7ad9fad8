//! The readers and writers, through their public interface. `make_fixtures.py` writes the binary samples.

mod columns;
mod dialects;
mod formats;
mod images;
mod labels;
mod mutation;
mod support;
mod text;
mod writers;

/// A huge allocation aborts the run, where the system alone might grant it.
#[global_allocator]
static ALLOCATOR: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, 1 << 29);
