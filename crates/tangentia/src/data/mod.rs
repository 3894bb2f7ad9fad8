//! Rows, what their columns mean, and where they come from.

mod rows;
mod schema;
mod source;

pub use rows::{Row, Rows, Values};
pub use schema::*;
pub use source::{Dataset, RowSource};
