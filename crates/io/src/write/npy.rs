//! .npy: float32 in C order, without the carried text.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use tangentia::{Error, OutputFile, Result};

use super::Sink;
use crate::TextColumn;

/// Room for any shape, so that the header can be written again once the rows are counted.
const HEADER_BYTES: usize = 128;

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
        let (rows, width, length) = (self.values / self.width, self.width, HEADER_BYTES - 10);
        let order = if cfg!(target_endian = "big") { '>' } else { '<' };
        let text = format!("{{'descr': '{order}f4', 'fortran_order': False, 'shape': ({rows}, {width}), }}");
        let text = format!("{text:<0$}\n", length - 1);
        let header = [&b"\x93NUMPY\x01\x00"[..], &[length as u8, 0], text.as_bytes()].concat();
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
