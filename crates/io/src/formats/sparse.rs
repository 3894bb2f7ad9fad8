//! Builds sparse rows from entries that a file gives in any order.

use tangentia::{Context, Result, Rows};

use crate::refuse;
use crate::source::{check_width, push_sparse};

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
