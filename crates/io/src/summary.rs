//! What was read, and every choice made on the way.

use std::fmt::{self, Display};

use serde::Serialize;
use tangentia::{Rows, Schema, Values};

use crate::Format;

/// What was read and how. It displays as a few lines, without the warnings.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ReadSummary {
    /// The files, in the order of their rows.
    pub files: Vec<FileSummary>,
    /// Rows in all files.
    pub rows: usize,
    /// Numbers in a row, after one-hot coding.
    pub features: usize,
    /// `dense`, `bytes` or `sparse`.
    pub storage: &'static str,
    /// The height, width and channels, where rows are images.
    pub image_shape: Option<[usize; 3]>,
    /// The columns of the first file. Numeric features are left out if there are very many.
    pub columns: Vec<ColumnRole>,
    /// Cells that are filled from the training data.
    pub missing_cells: usize,
    /// Choices that were made, each with the option that changes it.
    pub notes: Vec<String>,
    /// Things that are probably not what the user meant.
    pub warnings: Vec<String>,
}

/// One file or folder that was read.
#[derive(Clone, Debug, Serialize)]
pub struct FileSummary {
    /// As it was given.
    pub path: String,
    /// What it was read as.
    pub format: Format,
    /// The rows that it gave.
    pub rows: usize,
}

/// A column and what it was used for.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnRole {
    /// Its header, or `c1`, `c2`, ... where the file has none.
    pub name: String,
    /// Its use.
    pub role: Role,
}

/// The use of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// One numeric feature.
    Feature,
    /// One 0/1 feature for each of its values.
    Categorical,
    /// The labels.
    Labels,
    /// The rows' names, copied to the output.
    Id,
    /// Copied to the output.
    Carried,
    /// Left out because it holds text.
    Text,
    /// Left out for another reason.
    Unused,
    /// Beside the matrix, where `--labels`, `--id` or `--carry` can name it.
    Field,
}

impl ReadSummary {
    pub(crate) fn describe(&mut self, rows: &Rows, schema: &Schema) {
        self.features = schema.width;
        self.image_shape = schema.image.map(|image| [image.height, image.width, image.channels]);
        self.storage = match rows.values() {
            Values::Dense(_) => "dense",
            Values::Bytes(_) => "bytes",
            Values::Sparse { .. } => "sparse",
        };
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl Display for ReadSummary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let files = self.files.iter().map(|file| match self.files.len() {
            1 => format!("{} ({})", file.path, file.format),
            _ => format!("{} ({}, {})", file.path, file.format, count(file.rows, "row")),
        });
        write!(
            out,
            "Read {}: {}, {}",
            list(files),
            count(self.rows, "row"),
            count(self.features, "feature")
        )?;
        if let Some([height, width, channels]) = self.image_shape {
            write!(out, ", images of {height}x{width}x{channels}")?;
        }
        if self.storage == "sparse" {
            write!(out, ", sparse")?;
        }
        let roles = [
            (Role::Feature, "features", ""),
            (Role::Categorical, "one-hot coded", ""),
            (Role::Labels, "labels", ""),
            (Role::Id, "id", ""),
            (Role::Carried, "carried", ""),
            (Role::Text, "text, left out", " (--categorical, --labels, --id or --carry uses it)"),
            (Role::Unused, "left out", ""),
            (Role::Field, "also there", " (for --labels, --id or --carry)"),
        ];
        for (role, title, hint) in roles {
            let names = list(self.columns.iter().filter(|column| column.role == role).map(|c| &c.name));
            if !names.is_empty() {
                write!(out, "\n  {title}: {names}{hint}")?;
            }
        }
        self.notes.iter().take(20).try_for_each(|note| write!(out, "\n  {note}"))?;
        match self.notes.len().saturating_sub(20) {
            0 => Ok(()),
            more => write!(out, "\n  and {} (--json lists all)", count(more, "more note")),
        }
    }
}

/// `1 row`, `2 rows`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and the number of the rest.
pub(crate) fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(12).map(|item| item.to_string().replace('\n', " ")).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A cell as a message quotes it.
pub(crate) fn quoted(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
