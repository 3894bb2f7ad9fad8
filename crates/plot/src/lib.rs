//! Arrays in; figures and the report page out.
//!
//! Each kind of plot lays out a [`Figure`], a list of a few simple shapes, which `svg` and `raster` then draw.

mod axes;
mod bars;
mod color;
mod coloring;
mod figure;
mod font;
mod gallery;
mod legend;
mod lines;
mod number;
pub mod page;
mod picture;
mod raster;
mod scatter;
mod sketch;
mod svg;

pub use bars::{Bars, bar_panels};
pub use color::Color;
pub use coloring::{Classes, Coloring, Shades};
pub use figure::Figure;
pub use gallery::Gallery;
pub use lines::{Lines, Series};
pub use number::short;
pub use picture::Picture;
pub use scatter::{Comparison, Scatter, comparisons};
pub use sketch::{Sketch, Stroke};
