//! The terms of an objective. Each is one file: its equation, and one function for its value and gradient.

mod contrast;
mod layout;
mod pairs;
mod reconstruction;

pub(crate) use contrast::Contrast;
pub(crate) use layout::Layout;
pub(crate) use reconstruction::Reconstruction;
