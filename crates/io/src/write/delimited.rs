//! CSV and TSV.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tangentia::{Error, OutputFile, Result};

use super::{Sink, push_number, row_count};
use crate::TextColumn;

const CELLS_IN_PIECE: usize = 4096;

pub struct Delimited {
    path: PathBuf,
    /// `None` for standard output.
    file: Option<OutputFile>,
    delimiter: u8,
}

impl Delimited {
    pub fn new(path: &Path, file: Option<OutputFile>, delimiter: u8) -> Self {
        Self { path: path.to_owned(), file, delimiter }
    }

    fn send(&mut self, text: &[u8]) -> Result<()> {
        let sent = match &mut self.file {
            Some(file) => file.write_all(text),
            None => io::stdout().write_all(text),
        };
        sent.map_err(Error::io(&self.path))
    }
}

/// Adds a cell, in quotes if a reader might otherwise split or trim it.
pub fn push_text(text: &mut Vec<u8>, cell: &str) {
    if cell.contains([',', ';', '\t', '"', '\n', '\r']) || cell.trim() != cell {
        text.extend(["\"", &cell.replace('"', "\"\""), "\""].into_iter().flat_map(str::bytes));
    } else {
        text.extend_from_slice(cell.as_bytes());
    }
}

/// Turns the delimiter after the last cell into a line break. A lone empty cell would be a blank line.
fn end_row(text: &mut Vec<u8>) {
    text.pop();
    if text.last().is_none_or(|&byte| byte == b'\n') {
        text.extend_from_slice(b"\"\"");
    }
    text.push(b'\n');
}

impl Sink for Delimited {
    fn start(&mut self, carried: &[String], value_names: &[String]) -> Result<()> {
        let mut text = Vec::new();
        for name in carried.iter().chain(value_names) {
            push_text(&mut text, name);
            text.push(self.delimiter);
        }
        end_row(&mut text);
        self.send(&text)
    }

    fn write(&mut self, carried: &[TextColumn], values: &[f32], width: usize) -> Result<()> {
        let (rows, step) = (row_count(carried, values, width), CELLS_IN_PIECE.div_ceil(width.max(1)));
        let format = |first: usize| {
            let mut text = Vec::with_capacity(step * width * 12);
            for row in (first..rows).take(step) {
                for column in carried {
                    push_text(&mut text, &column.values[row]);
                    text.push(self.delimiter);
                }
                for &value in &values[row * width..][..width] {
                    push_number(&mut text, value);
                    text.push(self.delimiter);
                }
                end_row(&mut text);
            }
            text
        };
        let pieces: Vec<_> = (0..rows).into_par_iter().step_by(step).map(format).collect();
        pieces.iter().try_for_each(|text| self.send(text))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.map_or_else(|| io::stdout().flush().map_err(Error::io(&self.path)), OutputFile::commit)
    }
}
