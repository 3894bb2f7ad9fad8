use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A block of rows, borrowed or owned, in the form that it came in. NaN marks a missing cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows<'a> {
    width: usize,
    values: Values<'a>,
}

/// The storage of [`Rows`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values<'a> {
    /// Row after row.
    Dense(Cow<'a, [f32]>),
    /// Row after row, a byte to a cell.
    Bytes(Cow<'a, [u8]>),
    /// Compressed rows: row `i` has the entries `offsets[i]..offsets[i + 1]`.
    Sparse {
        /// Where each row starts, then the end of the last.
        offsets: Cow<'a, [usize]>,
        /// The column of each entry, rising within a row.
        columns: Cow<'a, [u32]>,
        /// The value of each entry.
        values: Cow<'a, [f32]>,
    },
}

/// One row of [`Rows`].
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    /// Every cell.
    Dense(&'a [f32]),
    /// Every cell, as bytes.
    Bytes(&'a [u8]),
    /// The columns of the stored cells, and their values.
    Sparse(&'a [u32], &'a [f32]),
}

impl Row<'_> {
    /// Writes every cell into `cells`, which is as long as the row.
    pub fn write_to(self, cells: &mut [f32]) {
        match self {
            Row::Dense(values) => cells.copy_from_slice(values),
            Row::Bytes(bytes) => cells.iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = byte.into()),
            Row::Sparse(columns, values) => {
                cells.fill(0.0);
                columns.iter().zip(values).for_each(|(&column, &value)| cells[column as usize] = value);
            }
        }
    }

    /// Visits the cells that are not zero, missing ones included, from left to right.
    pub fn for_each_nonzero(self, mut visit: impl FnMut(usize, f32)) {
        let mut nonzero = |(column, value): (usize, f32)| {
            if value != 0.0 {
                visit(column, value);
            }
        };
        match self {
            Row::Dense(values) => values.iter().copied().enumerate().for_each(nonzero),
            Row::Bytes(bytes) => bytes.iter().map(|&byte| byte.into()).enumerate().for_each(nonzero),
            Row::Sparse(columns, values) => {
                columns.iter().zip(values).for_each(|(&c, &v)| nonzero((c as usize, v)))
            }
        }
    }
}

impl<'a> Rows<'a> {
    /// Checks that `values` holds whole rows of `width` columns.
    pub fn new(width: usize, values: Values<'a>) -> Result<Self> {
        let fault = match &values {
            _ if width == 0 => Some("there are no columns".to_owned()),
            Values::Dense(cells) => ragged(cells.len(), width),
            Values::Bytes(cells) => ragged(cells.len(), width),
            Values::Sparse { offsets, columns, values } => {
                sparse_fault(offsets, columns, values.len(), width)
            }
        };
        fault.map_or(Ok(Self { width, values }), |fault| Err(Error::Data(fault)))
    }

    /// Rows of `width` numbers each.
    pub fn dense(width: usize, cells: impl Into<Cow<'a, [f32]>>) -> Result<Self> {
        Self::new(width, Values::Dense(cells.into()))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Dense(cells) => cells.len().checked_div(self.width).unwrap_or(0),
            Values::Bytes(cells) => cells.len() / self.width,
            Values::Sparse { offsets, .. } => offsets.len() - 1,
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The memory that the values take.
    pub fn bytes(&self) -> usize {
        match &self.values {
            Values::Dense(cells) => size_of_val(&cells[..]),
            Values::Bytes(cells) => cells.len(),
            Values::Sparse { offsets, .. } => 8 * (offsets.len() + offsets[self.len()] - offsets[0]),
        }
    }

    /// The storage.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// The storage, to keep.
    pub fn into_values(self) -> Values<'a> {
        self.values
    }

    /// The row at `index`.
    pub fn row(&self, index: usize) -> Row<'_> {
        let span = index * self.width..(index + 1) * self.width;
        match &self.values {
            Values::Dense(cells) => Row::Dense(&cells[span]),
            Values::Bytes(cells) => Row::Bytes(&cells[span]),
            Values::Sparse { offsets, columns, values } => {
                let entries = offsets[index]..offsets[index + 1];
                Row::Sparse(&columns[entries.clone()], &values[entries])
            }
        }
    }

    /// A dense copy.
    pub fn to_array(&self) -> Array2<f32> {
        let mut cells = vec![0.0; self.len() * self.width];
        (0..self.len()).for_each(|row| self.row(row).write_to(&mut cells[row * self.width..][..self.width]));
        Array2::from_shape_vec((self.len(), self.width), cells).expect("the cells fill the shape")
    }

    /// Some consecutive rows, without a copy.
    pub fn slice(&self, rows: Range<usize>) -> Rows<'_> {
        let span = rows.start * self.width..rows.end * self.width;
        let values = match &self.values {
            Values::Dense(cells) => Values::Dense(cells[span].into()),
            Values::Bytes(cells) => Values::Bytes(cells[span].into()),
            Values::Sparse { offsets, columns, values } => Values::Sparse {
                offsets: offsets[rows.start..=rows.end].into(),
                columns: columns[..].into(),
                values: values[..].into(),
            },
        };
        Rows { width: self.width, values }
    }

    /// A copy of the chosen rows.
    pub fn select(&self, chosen: impl IntoIterator<Item = usize>) -> Rows<'static> {
        let mut copy = Rows::empty(self.width);
        chosen.into_iter().for_each(|row| copy.push(self.row(row)));
        copy
    }

    /// No rows yet, of `width` columns. They take the form of the first row pushed.
    pub fn empty(width: usize) -> Rows<'static> {
        Rows { width, values: Values::Dense(Vec::new().into()) }
    }

    /// Adds a row of this width. Bytes widen to floats when a row of another form joins them.
    pub fn push(&mut self, row: Row) {
        if self.is_empty() {
            self.values = match row {
                Row::Dense(_) => Values::Dense(Vec::new().into()),
                Row::Bytes(_) => Values::Bytes(Vec::new().into()),
                Row::Sparse(..) => {
                    Values::Sparse { offsets: vec![0].into(), columns: vec![].into(), values: vec![].into() }
                }
            };
        }
        match (&mut self.values, row) {
            (Values::Bytes(cells), Row::Bytes(bytes)) => cells.to_mut().extend_from_slice(bytes),
            (Values::Bytes(cells), _) => {
                self.values = Values::Dense(cells.iter().map(|&byte| f32::from(byte)).collect());
                self.push(row);
            }
            (Values::Dense(cells), _) => {
                let cells = cells.to_mut();
                let start = cells.len();
                cells.resize(start + self.width, 0.0);
                row.write_to(&mut cells[start..]);
            }
            (Values::Sparse { offsets, columns, values }, _) => {
                let (columns, values) = (columns.to_mut(), values.to_mut());
                // A slice still holds the entries of the rows after it.
                let end = offsets[offsets.len() - 1];
                columns.truncate(end);
                values.truncate(end);
                row.for_each_nonzero(|column, value| {
                    columns.push(column as u32);
                    values.push(value);
                });
                offsets.to_mut().push(columns.len());
            }
        }
    }
}

fn ragged(cells: usize, width: usize) -> Option<String> {
    (!cells.is_multiple_of(width))
        .then(|| format!("{cells} values do not make whole rows of {width} columns"))
}

fn sparse_fault(offsets: &[usize], columns: &[u32], entries: usize, width: usize) -> Option<String> {
    if columns.len() != entries || !offsets.is_sorted() || offsets.last().is_none_or(|&end| end > entries) {
        return Some("the row offsets, columns and values of the sparse matrix do not match".to_owned());
    }
    let row = offsets.windows(2).position(|span| {
        let columns = &columns[span[0]..span[1]];
        !columns.is_sorted_by(|a, b| a < b) || columns.last().is_some_and(|&last| last as usize >= width)
    })?;
    Some(format!(
        "row {} of the sparse matrix needs rising columns below {width}; sort them and add up repeats",
        row + 1
    ))
}

/// Borrows an array in C order, and copies any other.
impl<'a> From<ArrayView2<'a, f32>> for Rows<'a> {
    fn from(array: ArrayView2<'a, f32>) -> Self {
        let cells = array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed);
        Self { width: array.ncols(), values: Values::Dense(cells) }
    }
}

impl<'a> From<&'a Rows<'_>> for Rows<'a> {
    fn from(rows: &'a Rows<'_>) -> Self {
        rows.slice(0..rows.len())
    }
}
