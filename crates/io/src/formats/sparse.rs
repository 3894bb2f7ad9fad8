//! Sparse matrices, compressed or as entries in any order.

use tangentia::{Context, Result, Rows};

use super::array::{Array, BATCH_BYTES, product};
use super::matrix::{from_rows, select};
use crate::batch::{Batch, Request, push_sparse};
use crate::source::{Reader, Source, check_width};
use crate::{Format, refuse};

/// A row, a column and a value.
pub type Entry = (usize, usize, f32);

/// Empty rows take memory but no room in a file, so their number is bounded by the entries.
const MAX_ROWS_WITHOUT_ENTRIES: usize = 1 << 20;
const MAX_ROWS_PER_ENTRY: usize = 100;

/// Rows of the shape `[height, width]`. Entries of one cell add up.
pub fn from_entries(
    [height, width]: [usize; 2],
    entries: impl Iterator<Item = Entry> + Clone,
    context: &Context,
) -> Result<Rows<'static>> {
    check_width(width)?;
    let count = entries.clone().count();
    if height > MAX_ROWS_WITHOUT_ENTRIES + MAX_ROWS_PER_ENTRY * count {
        refuse!("it declares {height} rows but has only {count} entries; leave the empty rows out");
    }
    let mut ends = vec![0; height + 1];
    for (row, column, _) in entries.clone() {
        if row >= height || column >= width {
            let (row, column) = (row.wrapping_add(1), column.wrapping_add(1));
            refuse!(
                "it has an entry at row {row}, column {column}, outside its {height}x{width}; export it again"
            );
        }
        ends[row + 1] += 1;
    }
    (0..height).for_each(|row| ends[row + 1] += ends[row]);
    let mut by_row = vec![(0, 0.0); count];
    for (done, (row, column, value)) in entries.enumerate() {
        if done % (1 << 20) == 0 {
            context.check()?;
        }
        by_row[ends[row]] = (column as u32, value);
        ends[row] += 1;
    }
    let (mut rows, mut start, mut row) = (Rows::empty(width), 0, Vec::new());
    for &end in &ends[..height] {
        context.check()?;
        row.extend_from_slice(&by_row[start..end]);
        push_sparse(&mut rows, &mut row);
        start = end;
    }
    Ok(rows)
}

/// A matrix stored row after row or column after column.
pub struct Compressed {
    pub shape: [usize; 2],
    pub by_rows: bool,
    /// Where each row or column starts among the entries, then the end of the last.
    pub starts: Array,
    pub indices: Array,
    pub values: Array,
}

impl Compressed {
    pub fn into_source(self, format: Format, transposed: bool, context: &Context) -> Result<Source> {
        let [lines, length] = if self.by_rows { self.shape } else { [self.shape[1], self.shape[0]] };
        let starts = self.starts.into_indices()?;
        let stored = product(&self.indices.shape).min(product(&self.values.shape));
        let is_sound = starts.len().checked_sub(1) == Some(lines) && starts.is_sorted() && starts[0] == 0;
        if !is_sound
            || starts[lines] > stored
            || self.indices.element.is_text()
            || self.values.element.is_text()
        {
            refuse!("the parts of its sparse matrix do not fit together; export it again");
        }
        let mut reader =
            CompressedReader { starts, done: 0, length, indices: self.indices, values: self.values };
        if self.by_rows != transposed {
            return Ok(Source { row_count: Some(lines), ..Source::new(format, length, reader)? });
        }
        let (indices, values) = reader.read_entries(reader.starts[lines])?;
        let (starts, indices, values) = (&reader.starts, &indices, &values);
        let entries = (0..lines).flat_map(|line| {
            (starts[line]..starts[line + 1]).map(move |entry| (indices[entry], line, values[entry]))
        });
        from_rows(format, from_entries([length, lines], entries, context)?)
    }
}

struct CompressedReader {
    starts: Vec<usize>,
    done: usize,
    length: usize,
    indices: Array,
    values: Array,
}

impl CompressedReader {
    fn read_entries(&mut self, count: usize) -> Result<(Vec<usize>, Vec<f32>)> {
        let (indices, values) =
            rayon::join(|| self.indices.read_some(count), || self.values.read_some(count));
        Ok((self.indices.element.indices(&indices?), self.values.element.floats(&values?)))
    }
}

impl Reader for CompressedReader {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let (first, left) = (self.starts[self.done], &self.starts[self.done + 1..]);
        if left.is_empty() {
            return Ok(None);
        }
        let count = left.partition_point(|end| end - first <= BATCH_BYTES / 4).max(1);
        let (indices, values) = self.read_entries(left[count - 1] - first)?;
        if let Some(index) = indices.iter().find(|&&index| index >= self.length) {
            refuse!("its sparse matrix has the index {index}, but {} columns; export it again", self.length);
        }
        let (mut rows, mut row) = (Rows::empty(self.length), Vec::new());
        for span in self.starts[self.done..=self.done + count].windows(2) {
            row.extend(
                (span[0] - first..span[1] - first).map(|entry| (indices[entry] as u32, values[entry])),
            );
            push_sparse(&mut rows, &mut row);
        }
        self.done += count;
        Ok(Some(select(rows, request)))
    }
}

/// The transpose of sparse rows.
pub fn swap(rows: &Rows, context: &Context) -> Result<Rows<'static>> {
    let entries = (0..rows.len()).flat_map(|row| {
        let (columns, values) = match rows.row(row) {
            tangentia::Row::Sparse(columns, values) => (columns, values),
            _ => (&[][..], &[][..]),
        };
        columns.iter().zip(values).map(move |(&column, &value)| (column as usize, row, value))
    });
    from_entries([rows.width(), rows.len()], entries, context)
}
