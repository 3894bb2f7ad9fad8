//! Reads a Parquet file some rows at a time, its columns in parallel.

use std::collections::BTreeMap;

use parquet::file::metadata::ParquetMetaData;
use rayon::prelude::*;
use tangentia::{Result, Rows};

use super::column::{Column, list_rows};
use crate::batch::{Batch, Request};
use crate::cells::Markers;
use crate::formats::array::BATCH_BYTES;
use crate::formats::guard;
use crate::formats::matrix::select;
use crate::refuse;
use crate::seekable::Seekable;
use crate::source::{Job, Reader};

/// Where the numbers are.
pub enum Matrix {
    /// The leaf of each column.
    Columns(Vec<usize>),
    List {
        leaf: usize,
        width: usize,
    },
}

/// Where a field is.
pub enum Text {
    Leaf(usize),
    Constant(String),
}

impl Matrix {
    /// Takes the width from the first row that has a list.
    pub fn list(file: &Seekable, metadata: &ParquetMetaData, leaf: usize, job: Job) -> Result<Self> {
        for group in metadata.row_groups() {
            let mut column = Column::open(file, group, leaf)?;
            for _ in 0..group.num_rows() {
                job.context.check()?;
                let cells = column.numbers(1, &Markers::default())?;
                if !matches!(cells[..], [null] if null.is_nan()) {
                    return Ok(Self::List { leaf, width: cells.len() });
                }
            }
        }
        match job.expected {
            Some(schema) => Ok(Self::List { leaf, width: schema.width }),
            None => {
                refuse!("there are no rows with numbers in its list column; --drop leaves that column out")
            }
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Columns(leaves) => leaves.len(),
            Self::List { width, .. } => *width,
        }
    }
}

pub struct ParquetReader {
    file: Seekable,
    metadata: ParquetMetaData,
    matrix: Matrix,
    fields: Vec<Text>,
    markers: Markers,
    next_group: usize,
    /// Rows left in the row group at hand, and rows read in all.
    left: usize,
    done: usize,
    /// The open columns of that group, by their place among the numbers and among the texts.
    numbers: BTreeMap<usize, Column>,
    texts: BTreeMap<usize, Column>,
}

impl ParquetReader {
    pub fn new(
        file: Seekable,
        metadata: ParquetMetaData,
        matrix: Matrix,
        fields: Vec<Text>,
        markers: Markers,
    ) -> Self {
        let (numbers, texts) = Default::default();
        Self { file, metadata, matrix, fields, markers, next_group: 0, left: 0, done: 0, numbers, texts }
    }

    fn open_group(&mut self, request: &Request) -> Result<()> {
        let group = self.metadata.row_group(self.next_group);
        let open = |(place, leaf)| Ok((place, Column::open(&self.file, group, leaf)?));
        self.numbers = match &self.matrix {
            Matrix::List { leaf, .. } => BTreeMap::from([open((0, *leaf))?]),
            Matrix::Columns(leaves) => {
                let wanted = leaves
                    .iter()
                    .enumerate()
                    .filter_map(|(at, &leaf)| Some((request.numbers.target(at)?, leaf)));
                wanted.map(open).collect::<Result<_>>()?
            }
        };
        let leaf = |column: usize| match (column.checked_sub(self.matrix.width()), &self.matrix) {
            (Some(field), _) => {
                if let Text::Leaf(leaf) = self.fields[field] {
                    Some(leaf)
                } else {
                    None
                }
            }
            (None, Matrix::Columns(leaves)) => Some(leaves[column]),
            (None, Matrix::List { .. }) => None,
        };
        let wanted =
            request.texts.iter().enumerate().filter_map(|(place, &column)| Some((place, leaf(column)?)));
        self.texts = wanted.map(open).collect::<Result<_>>()?;
        (self.next_group, self.left) = (self.next_group + 1, group.num_rows().max(0) as usize);
        Ok(())
    }
}

impl Reader for ParquetReader {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        while self.left == 0 {
            if self.next_group == self.metadata.num_row_groups() {
                return Ok(None);
            }
            self.open_group(request)?;
        }
        let rows = (BATCH_BYTES / 4 / self.matrix.width()).clamp(64, 1 << 16).min(self.left);
        let (context, markers) = (&request.context, &self.markers);
        let (numbers, texts) = rayon::join(
            || in_parallel(&mut self.numbers, |column| guard(context, || column.numbers(rows, markers))),
            || in_parallel(&mut self.texts, |column| guard(context, || column.texts(rows))),
        );
        let mut batch = match self.matrix {
            Matrix::List { width, .. } => {
                let cells = list_rows(
                    &self.numbers[&0],
                    numbers?.swap_remove(0).1,
                    width,
                    self.done..self.done + rows,
                )?;
                select(Rows::dense(width, cells)?, request)
            }
            Matrix::Columns(_) => Batch {
                numbers: interleave(&numbers?, rows, request.numbers.width)?,
                ..Batch::empty(request)
            },
        };
        texts?.into_iter().for_each(|(place, cells)| batch.texts[place] = cells);
        for (field, text) in (self.matrix.width()..).zip(&self.fields) {
            if let Text::Constant(value) = text
                && request.texts.contains(&field)
            {
                batch.fill_field(request, field, &vec![value.clone(); rows]);
            }
        }
        (self.left, self.done) = (self.left - rows, self.done + rows);
        Ok(Some(batch))
    }
}

fn in_parallel<T: Send>(
    columns: &mut BTreeMap<usize, Column>,
    read: impl Fn(&mut Column) -> Result<T> + Sync,
) -> Result<Vec<(usize, T)>> {
    columns.par_iter_mut().map(|(&place, column)| Ok((place, read(column)?))).collect()
}

/// Turns columns into rows, a band at a time that stays in the cache.
fn interleave(columns: &[(usize, Vec<f32>)], rows: usize, width: usize) -> Result<Rows<'static>> {
    const BAND: usize = 64;
    let mut cells = vec![f32::NAN; rows * width];
    cells.par_chunks_mut(BAND * width).enumerate().for_each(|(band, cells)| {
        for (place, column) in columns {
            cells
                .chunks_exact_mut(width)
                .zip(&column[band * BAND..])
                .for_each(|(row, &value)| row[*place] = value);
        }
    });
    Rows::dense(width, cells)
}
