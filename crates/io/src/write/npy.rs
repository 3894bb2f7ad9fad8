//! .npy: float32 in C order, without the carried text.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use tangentia::{Error, OutputFile, Result};

use super::Sink;
use crate::TextColumn;

/// Room for any shape, so that the header can be written again once the rows are counted.
const HEADER_BYTES: usize = 128;

/// What comes before the values of an array in C order. `kind` is NumPy's name for their type, such as `f4`.
pub(super) fn header(kind: &str, shape: &[usize]) -> Vec<u8> {
    let (order, length) = (if cfg!(target_endian = "big") { '>' } else { '<' }, HEADER_BYTES - 10);
    let sizes = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let end = if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{order}{kind}', 'fortran_order': False, 'shape': ({sizes}{end}), }}");
    let text = format!("{text:<0$}\n", length - 1);
    [&b"\x93NUMPY\x01\x00"[..], &[length as u8, 0], text.as_bytes()].concat()
}

pub struct Npy {
    path: PathBuf,
    file: OutputFile,
    width: usize,
    values: usize,
}

impl Npy {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: OutputFile::create(path)?, width: 0, values: 0 })
    }

    fn write_header(&mut self) -> Result<()> {
        let header = header("f4", &[self.values / self.width, self.width]);
        self.file
            .as_file()
            .rewind()
            .and_then(|()| self.file.write_all(&header))
            .map_err(Error::io(&self.path))
    }
}

impl Sink for Npy {
    fn start(&mut self, _: &[String], value_names: &[String]) -> Result<()> {
        self.width = value_names.len();
        if self.width == 0 {
            let path = self.path.display();
            return Err(Error::Config(format!(
                "{path}: .npy holds only numbers, and there are none; use .csv"
            )));
        }
        self.write_header()
    }

    fn write(&mut self, _: &[TextColumn], values: &[f32], _: usize) -> Result<()> {
        self.values += values.len();
        self.file.write_all(bytemuck::cast_slice(values)).map_err(Error::io(&self.path))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_header()?;
        self.file.commit()
    }
}
