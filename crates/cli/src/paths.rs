//! Keeps a command from writing over what it reads, and names its files in errors.

use std::path::{Path, PathBuf};

use same_file::is_same_file;
use tangentia::{Error, Model, Result};

/// Refuses an output that is an input under any name, or that exists within an input folder.
pub(crate) fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    let overlaps = |input: &Path| {
        let Ok(input) = input.canonicalize() else { return false };
        // Opening a named pipe to compare it would block.
        let same = input == existing
            || input.is_file() && existing.is_file() && is_same_file(&input, &existing).unwrap_or(false);
        same || existing.starts_with(&input) && !Model::is_model_file(&existing)
    };
    match inputs.into_iter().find(|input| overlaps(input)) {
        Some(input) => Err(Error::Data(format!(
            "the output {} would overwrite the input {}; name another file",
            output.display(),
            input.display()
        ))),
        None => Ok(()),
    }
}

/// For `map_err` on a library call: names the files that the rows came from, of which `earlier_rows` were done.
pub(crate) fn in_files(files: &[PathBuf], earlier_rows: usize) -> impl Fn(Error) -> Error {
    move |error| {
        let error = match error {
            Error::Row { row, fault } => Error::Row { row: earlier_rows + row, fault },
            Error::Data(_) => error,
            other => return other,
        };
        let more = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
        Error::Data(format!("{}{more}: {error}", files[0].display()))
    }
}
