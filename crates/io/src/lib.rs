//! Reads the data files that Tangentia learns from, and writes its results.
//!
//! Each file under `formats` opens one format as a `Source`: columns, and a reader of batches. `columns`
//! decides which of them are features, or matches them to a model's. `read` joins the two.

mod batch;
mod cells;
mod codes;
mod columns;
mod describe;
mod formats;
mod graph;
mod input;
mod kept;
mod labels;
mod larger;
mod options;
mod pipeline;
mod read;
mod seekable;
mod source;
mod summary;
mod write;

pub use codes::stream_codes;
pub use describe::describe;
pub use formats::Format;
pub use graph::read_graph;
pub use larger::Opened;
pub use options::{Decimal, ImageOrder, ImageSize, Missing, ReadOptions, TotalRow};
pub use read::{Block, Table, TextColumn, open, read, stream};
pub use summary::{ColumnRole, FileSummary, ReadSummary, Role};
pub use write::{NpzWriter, Writer, write_graph};

/// Returns [`tangentia::Error::Data`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => { return Err(tangentia::Error::Data(format!($($message)*))) };
}
pub(crate) use refuse;
