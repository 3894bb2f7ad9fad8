//! Writes results, in the format that the path's extension names.

mod delimited;
mod graph;
mod images;
mod npy;
mod npz;
mod parquet;
mod xlsx;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tangentia::{Error, OutputFile, Result, Schema};

pub(crate) use self::delimited::push_text;
pub use self::graph::write_graph;
pub use self::npz::NpzWriter;
use crate::TextColumn;

/// Writes rows block by block. Nothing appears under the path before [`finish`](Self::finish), and nothing
/// at all if the writer is dropped.
pub struct Writer {
    path: PathBuf,
    value_names: Vec<String>,
    /// The names of the carried columns, once the first block has come.
    carried: Option<Vec<String>>,
    sink: Box<dyn Sink>,
}

/// One output format.
trait Sink: Send {
    fn start(&mut self, carried: &[String], value_names: &[String]) -> Result<()>;
    fn write(&mut self, carried: &[TextColumn], values: &[f32], width: usize) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

impl Writer {
    /// Starts an output whose computed columns are `value_names`. `-` is CSV on standard output. Where the
    /// values are rows of a model's input, `image_model` is its schema, and a path that ends in `/` gets one
    /// PNG file for each row.
    pub fn create(path: &Path, value_names: Vec<String>, image_model: Option<&Schema>) -> Result<Self> {
        check_names(path, &value_names)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let sink: Box<dyn Sink> = match extension.as_str() {
            _ if path == Path::new("-") => Box::new(delimited::Delimited::new(path, None, b',')),
            _ if is_folder => Box::new(images::Images::create(path, image_model, value_names.len())?),
            "parquet" => Box::new(parquet::Parquet::create(path)?),
            "xlsx" => Box::new(xlsx::Xlsx::create(path)?),
            "csv" => Box::new(delimited::Delimited::new(path, Some(OutputFile::create(path)?), b',')),
            "tsv" => Box::new(delimited::Delimited::new(path, Some(OutputFile::create(path)?), b'\t')),
            "npy" => Box::new(npy::Npy::create(path)?),
            _ => {
                return Err(Error::Config(format!(
                    "{}: the extension picks the format; use .csv, .tsv, .parquet, .xlsx or .npy, - for \
                     standard output, or a folder that ends in / for images",
                    path.display()
                )));
            }
        };
        Ok(Self { path: path.to_owned(), value_names, carried: None, sink })
    }

    /// Adds rows: the `carried` text first, then `values`, row after row.
    pub fn write(&mut self, carried: &[TextColumn], values: &[f32]) -> Result<()> {
        let names: Vec<_> = carried.iter().map(|column| column.name.clone()).collect();
        if self.carried.is_none() {
            check_names(&self.path, &[&names[..], &self.value_names].concat())?;
            self.sink.start(&names, &self.value_names)?;
        }
        let width = self.value_names.len();
        let rows = row_count(carried, values, width);
        let is_whole =
            values.len() == rows * width && carried.iter().all(|column| column.values.len() == rows);
        if !is_whole || *self.carried.get_or_insert_with(|| names.clone()) != names {
            return Err(Error::Data(format!(
                "{}: a block does not have the output's columns",
                self.path.display()
            )));
        }
        self.sink.write(carried, values, width)
    }

    /// Completes the output and gives it its name.
    pub fn finish(mut self) -> Result<()> {
        if self.carried.is_none() {
            self.sink.start(&[], &self.value_names)?;
        }
        self.sink.finish()
    }
}

fn row_count(carried: &[TextColumn], values: &[f32], width: usize) -> usize {
    values.len().checked_div(width).unwrap_or_else(|| carried.first().map_or(0, |column| column.values.len()))
}

/// For `map_err`: an encoder's complaint.
fn failed<E: std::error::Error + Send + Sync + 'static>(path: &Path) -> impl Fn(E) -> Error + '_ {
    move |cause| Error::io(path)(std::io::Error::other(cause))
}

fn check_names(path: &Path, names: &[String]) -> Result<()> {
    let mut seen = HashSet::new();
    names.iter().find(|&name| !seen.insert(name)).map_or(Ok(()), |name| {
        let path = path.display();
        Err(Error::Data(format!(
            "{path}: two columns would be named {name:?}; rename one, or do not carry it"
        )))
    })
}

/// The shortest text that reads back as `value`. Whole numbers have no point, and NaN is an empty cell.
fn push_number(text: &mut Vec<u8>, value: f32) {
    if !value.is_nan() {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format(value).as_bytes();
        text.extend_from_slice(digits.strip_suffix(b".0").unwrap_or(digits));
    }
}
