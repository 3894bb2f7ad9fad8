//! Learn the manifold that data lies on as a small, frozen function.

mod context;
mod data;
mod error;
mod output_file;

pub use context::{Context, Meter, Progress};
pub use data::*;
pub use error::{Error, Result};
pub use output_file::OutputFile;
