use std::path::{Path, PathBuf};

/// The result of anything in Tangentia that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Each message names the place, the value and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows cannot be used as they are.
    #[error("{0}")]
    Data(String),
    /// One row cannot be used.
    #[error("row {}: {fault}", row + 1)]
    Row {
        /// Its index, from 0, among the rows that were passed.
        row: usize,
        /// What is wrong with it.
        fault: String,
    },
    /// An option is out of range, or contradicts another.
    #[error("{0}")]
    Config(String),
    /// A model file is unreadable, or the model lacks what was asked of it.
    #[error("{0}")]
    Model(String),
    /// Training diverged.
    #[error("{0}")]
    Training(String),
    /// The GPU is missing, or failed.
    #[error("{0}")]
    Device(String),
    /// The operating system refused a read or a write.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file concerned.
        path: PathBuf,
        /// The system's own error.
        source: std::io::Error,
    },
    /// [`Context::cancel`](crate::Context::cancel) was called.
    #[error("interrupted")]
    Cancelled,
}

impl Error {
    pub(crate) fn unless_a_label_each(labels: &[Option<String>], rows: usize) -> Result<()> {
        if labels.len() == rows {
            Ok(())
        } else {
            Err(Self::Data(format!("there are {} labels for {rows} rows", labels.len())))
        }
    }

    pub(crate) fn too_large() -> Self {
        Self::Data(
            "the values are too large to compute with as they are; use --scale auto or standard".into(),
        )
    }

    /// For `map_err`: names the file in a system error.
    pub fn io(path: &Path) -> impl Fn(std::io::Error) -> Self + '_ {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
