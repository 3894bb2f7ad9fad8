//! Liao, Wang and Liu: Graph Regularized Auto-Encoders for Image Representation.

pub mod clusters;
pub mod errors;
pub mod filters;
mod protocol;
pub mod theory;
