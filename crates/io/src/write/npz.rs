//! .npz: several named arrays, not compressed.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tangentia::{Error, OutputFile, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::failed;
use super::npy::header;

/// Writes arrays one after another. Nothing appears under the path before [`finish`](Self::finish).
pub struct NpzWriter {
    path: PathBuf,
    archive: ZipWriter<BufWriter<File>>,
    file: OutputFile,
}

impl NpzWriter {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self> {
        let file = OutputFile::create(path)?;
        let handle = file.as_file().try_clone().map_err(Error::io(path))?;
        Ok(Self { path: path.to_owned(), archive: ZipWriter::new(BufWriter::new(handle)), file })
    }

    /// Starts an array of float32. Its values follow in C order, through [`write`](Self::write).
    pub fn start(&mut self, name: &str, shape: &[usize]) -> Result<()> {
        self.start_of(name, "f4", 4, shape)
    }

    /// Adds values to the array that was started last.
    pub fn write(&mut self, values: &[f32]) -> Result<()> {
        self.bytes(bytemuck::cast_slice(values))
    }

    /// Adds a whole array of int64.
    pub fn counts(&mut self, name: &str, values: &[usize]) -> Result<()> {
        self.start_of(name, "i8", 8, &[values.len()])?;
        values.iter().try_for_each(|&value| self.bytes(&(value as i64).to_ne_bytes()))
    }

    /// Adds a whole array of text, which NumPy loads without pickle.
    pub fn texts(&mut self, name: &str, values: &[String]) -> Result<()> {
        let length = values.iter().map(|value| value.chars().count()).fold(1, usize::max);
        self.start_of(name, &format!("U{length}"), 4 * length, &[values.len()])?;
        let mut letters =
            values.iter().flat_map(|value| value.chars().chain(std::iter::repeat('\0')).take(length));
        letters.try_for_each(|letter| self.bytes(&u32::from(letter).to_ne_bytes()))
    }

    /// Completes the file and gives it its name.
    pub fn finish(self) -> Result<()> {
        self.archive.finish().map_err(failed(&self.path))?.flush().map_err(Error::io(&self.path))?;
        self.file.commit()
    }

    fn start_of(&mut self, name: &str, kind: &str, item_bytes: usize, shape: &[usize]) -> Result<()> {
        let is_large = shape.iter().product::<usize>() * item_bytes >= 1 << 31;
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(is_large);
        self.archive.start_file(format!("{name}.npy"), options).map_err(failed(&self.path))?;
        self.bytes(&header(kind, shape))
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.archive.write_all(bytes).map_err(Error::io(&self.path))
    }
}
