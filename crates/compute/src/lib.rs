//! The numerical back ends of Tangentia.
//!
//! A [`Formula`] is written once, over any [`Lane`]. A [`Backend`] runs formulas and matrix products on
//! buffers allocated beforehand: [`Cpu`] with SIMD in `f32`, [`Cuda`] on a GPU, and [`Reference`] plainly in `f64`.

mod backend;
mod cpu;
mod cuda;
pub mod decompose;
mod formula;
mod matrix;
mod random;
mod reference;
mod sparse;
mod threads;
mod view;
mod windows;

pub use backend::{Backend, Input, Start};
pub use cpu::{Cpu, Shortlist, prefer_huge_pages};
pub use cuda::{Cuda, CudaMatrix, Precision};
pub use formula::{Formula, Lane, Reduction};
pub use matrix::Matrix;
pub use random::Random;
pub use reference::Reference;
pub use sparse::SparseMatrix;
pub use threads::Threads;
pub use view::{Buffer, View, ViewMut};
pub use windows::Windows;
