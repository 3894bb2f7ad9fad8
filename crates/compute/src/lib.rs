//! Numerical back ends.

mod threads;

pub use threads::Threads;
