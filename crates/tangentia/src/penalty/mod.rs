//! The terms of an objective. Each is one file: its equation, and one function for its value and gradient.

mod attraction;
mod contrast;
mod layout;
mod pairs;
mod pin;
mod reconstruction;
mod smoothness;
mod sparsity;

pub(crate) use attraction::Attraction;
pub(crate) use contrast::Contrast;
pub(crate) use layout::Layout;
pub(crate) use pin::{Pin, Pinned};
pub(crate) use reconstruction::{Fit, Reconstruction};
pub(crate) use smoothness::{Smoothness, SmoothnessWeights};
pub(crate) use sparsity::Sparsity;
