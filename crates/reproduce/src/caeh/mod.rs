//! Rifai et al.: Higher Order Contractive Auto-Encoder.

pub mod cifar;
pub mod depth;
pub mod geometry;
pub mod mnist;
