//! A dense array of any type, shape and memory order, as rows.

use std::io::{Cursor, Read};

use rayon::prelude::*;
use tangentia::{ImageShape, PixelOrder, Result, Rows};

use super::element::Element;
use crate::batch::{Batch, Request};
use crate::input::{Stream, read_exactly, read_more};
use crate::source::{Reader, Source, check_width};
use crate::{Format, refuse};

/// Small enough to stay in the cache on its way to the model.
pub const BATCH_BYTES: usize = 1 << 20;

pub struct Array {
    pub element: Element,
    pub shape: Vec<usize>,
    /// Whether the first axis changes fastest.
    pub fortran: bool,
    pub bytes: Stream,
}

/// `100x8x8`.
pub fn shape_text(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

/// The product of a declared shape. One that overflows is more than any file holds.
pub fn product(shape: &[usize]) -> usize {
    shape.iter().fold(1, |product, &length| product.saturating_mul(length))
}

impl Array {
    /// The bytes of the next `count` values.
    pub fn read_some(&mut self, count: usize) -> Result<Vec<u8>> {
        read_exactly(&mut self.bytes, count.saturating_mul(self.element.size()))
    }

    /// All bytes, in the stored order.
    pub fn read_all(&mut self) -> Result<Vec<u8>> {
        let bytes = self.read_some(product(&self.shape))?;
        check_end(&mut self.bytes)?;
        Ok(bytes)
    }

    pub fn into_texts(mut self) -> Result<Vec<String>> {
        Ok(self.element.texts(&self.read_all()?))
    }

    pub fn into_indices(mut self) -> Result<Vec<usize>> {
        Ok(self.element.indices(&self.read_all()?))
    }

    /// One row for each step along the first axis, or along the last if `transposed`.
    pub fn into_source(mut self, format: Format, transposed: bool) -> Result<Source> {
        let mut axes: Vec<_> = (0..self.shape.len()).collect();
        if transposed && self.shape.len() == 1 {
            self.shape.insert(0, 1);
            return self.into_source(format, false);
        } else if axes.is_empty() {
            refuse!("it holds a single value, not rows; save a 2-D array");
        } else if transposed {
            axes.rotate_right(1);
        }
        let shape: Vec<_> = axes.iter().map(|&axis| self.shape[axis]).collect();
        let (rows, width, element) = (shape[0], product(&shape[1..]), self.element);
        check_width(width)?;
        if rows == 0 {
            refuse!("there are no rows in its array of {}", shape_text(&self.shape));
        }
        let is_in_order = match self.fortran {
            true => axes.len() == 1 || transposed && axes.len() == 2,
            false => !transposed,
        };
        let supply = if is_in_order {
            // No column is looked at before one whole row is known to exist.
            let first = self.read_some(width)?;
            Supply::InOrder(Box::new(Cursor::new(first).chain(self.bytes)))
        } else {
            let bytes = self.read_all()?;
            let stride = |axis: usize| match self.fortran {
                true => element.size() * product(&self.shape[..axis]),
                false => element.size() * product(&self.shape[axis + 1..]),
            };
            let offsets = axes[1..].iter().fold(vec![0], |offsets, &axis| {
                let steps = (0..self.shape[axis]).map(|step| step * stride(axis));
                offsets.iter().flat_map(|&offset| steps.clone().map(move |step| offset + step)).collect()
            });
            Supply::Strided { bytes, row_stride: stride(axes[0]), offsets }
        };
        let source = Source::new(format, width, ArrayReader { element, width, rows, done: 0, supply })?;
        let kinds = if element.is_text() { vec![crate::source::Kind::Text; width] } else { Vec::new() };
        Ok(Source { image: image_shape(&shape[1..]), row_count: Some(rows), kinds, ..source })
    }
}

fn image_shape(row: &[usize]) -> Option<ImageShape> {
    match *row {
        [height, width] => Some(ImageShape { height, width, channels: 1, order: PixelOrder::Rows }),
        [height, width, channels @ ..=4] => {
            Some(ImageShape { height, width, channels, order: PixelOrder::Rows })
        }
        [1, height, width] => image_shape(&[height, width]),
        [channels @ ..=4, height, width] => {
            Some(ImageShape { height, width, channels, order: PixelOrder::Planes })
        }
        _ => None,
    }
}

/// Reading to the end also makes a decompressor compare its checksum.
fn check_end(bytes: &mut Stream) -> Result<()> {
    if read_more(bytes, &mut Vec::new(), 1)? > 0 {
        refuse!("it holds more data than its header declares; save one array to a file");
    }
    Ok(())
}

enum Supply {
    InOrder(Stream),
    /// The cells of row `r` start at `r * row_stride` plus each of `offsets`.
    Strided {
        bytes: Vec<u8>,
        row_stride: usize,
        offsets: Vec<usize>,
    },
}

struct ArrayReader {
    element: Element,
    width: usize,
    rows: usize,
    done: usize,
    supply: Supply,
}

impl Reader for ArrayReader {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let (size, first) = (self.element.size(), self.done);
        let row_bytes = self.width * size;
        let rows = (BATCH_BYTES / row_bytes).max(16).min(self.rows - first);
        self.done += rows;
        let block = match &mut self.supply {
            Supply::InOrder(bytes) if rows == 0 => return check_end(bytes).map(|()| None),
            Supply::Strided { .. } if rows == 0 => return Ok(None),
            Supply::InOrder(bytes) => read_exactly(bytes, rows * row_bytes)?,
            Supply::Strided { bytes, row_stride, offsets } => {
                let mut block = vec![0; rows * row_bytes];
                block.par_chunks_mut(row_bytes).enumerate().for_each(|(row, cells)| {
                    let bytes = &bytes[(first + row) * *row_stride..];
                    for (cell, &offset) in cells.chunks_exact_mut(size).zip(offsets.iter()) {
                        cell.copy_from_slice(&bytes[offset..offset + size]);
                    }
                });
                block
            }
        };
        // From the stored bytes, so that a 64-bit id keeps its digits.
        let column_text = |&column: &usize| match column < self.width {
            true => {
                let cells = block.chunks_exact(row_bytes).flat_map(|row| &row[column * size..][..size]);
                self.element.texts(&cells.copied().collect::<Vec<_>>())
            }
            false => Vec::new(),
        };
        let texts = request.texts.iter().map(column_text).collect();
        let numbers = request.numbers.apply(Rows::new(self.width, self.element.values(block))?);
        Ok(Some(Batch { numbers, texts }))
    }
}
