//! One pass over the rows, for the statistics of every column.

use crate::{Context, Error, Result, Row, RowSource, Rows, Schema};
use serde::{Deserialize, Serialize};

/// What is known of a column's cells, apart from the missing ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    pub mean: f64,
    pub deviation: f64,
    pub low: f32,
    pub high: f32,
    /// Cells that are neither zero nor missing.
    pub nonzero: u64,
}

impl Column {
    /// Whether the values differ by no more than rounding.
    pub fn is_constant(&self) -> bool {
        f64::from(self.high) - f64::from(self.low) <= 2.5 * f64::from(f32::EPSILON) * self.mean.abs() + 1e-36
    }
}

pub(crate) struct Survey {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub whole_numbers: bool,
    pub missing_cells: u64,
    pub zero_rows: usize,
}

impl Survey {
    pub fn of(source: &dyn RowSource, context: &Context) -> Result<Self> {
        Ok(Sums::of(source, context)?.finish())
    }

    /// The share of cells that are not zero.
    pub fn density(&self) -> f64 {
        let nonzero: u64 = self.columns.iter().map(|column| column.nonzero).sum();
        (nonzero + self.missing_cells) as f64 / (self.rows as f64 * self.columns.len() as f64)
    }
}

fn infinite_cell(row: usize, column: usize, schema: &Schema) -> Error {
    let (row, name) = (row + 1, schema.feature_name(column));
    Error::Data(format!("row {row}, column {name} is infinite; replace it, or use NaN to mark it as missing"))
}

/// Running sums over nonzero cells, so that sparse and dense storage give the same bits.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sums {
    pub rows: usize,
    total: Vec<f64>,
    squares: Vec<f64>,
    low: Vec<f32>,
    high: Vec<f32>,
    nonzero: Vec<u32>,
    missing: Vec<u64>,
    whole_numbers: bool,
    zero_rows: usize,
}

impl Sums {
    pub fn of(source: &dyn RowSource, context: &Context) -> Result<Self> {
        Self::alongside(source, context, &mut |_| {})
    }

    /// Also shows each block to `visit`.
    pub fn alongside(
        source: &dyn RowSource,
        context: &Context,
        visit: &mut dyn FnMut(&Rows),
    ) -> Result<Self> {
        let (schema, mut rows) = (source.schema(), 0);
        if schema.width == 0 {
            return Err(Error::Data("the data has no columns".into()));
        }
        schema.validate().map_err(Error::Data)?;
        let meter = context.stage("surveying", source.row_count());
        let (mut sums, mut cells) = (Sums::new(schema.width), vec![0.0; schema.width]);
        source.for_each_block(&mut |block| {
            if block.width() != schema.width {
                return Err(Error::Data(format!(
                    "a block has {} columns, not {}",
                    block.width(),
                    schema.width
                )));
            }
            visit(block);
            for index in 0..block.len() {
                sums.add(block.row(index), &mut cells)
                    .map_err(|column| infinite_cell(rows, column, schema))?;
                rows += 1;
                if rows % 256 == 0 {
                    meter.advance(256)?;
                }
            }
            Ok(())
        })?;
        if rows != source.row_count() {
            return Err(Error::Data(format!(
                "the source promised {} rows and gave {rows}",
                source.row_count()
            )));
        }
        Ok(Self { rows, ..sums })
    }

    /// Adds the sums of other rows.
    pub fn join(&mut self, other: &Self) -> Result<()> {
        let width = self.total.len();
        if other.total.len() != width {
            return Err(Error::Data(format!("a partition has {} columns, not {width}", other.total.len())));
        }
        for column in 0..width {
            self.total[column] += other.total[column];
            self.squares[column] += other.squares[column];
            self.low[column] = self.low[column].min(other.low[column]);
            self.high[column] = self.high[column].max(other.high[column]);
            self.nonzero[column] = self.nonzero[column].saturating_add(other.nonzero[column]);
            self.missing[column] += other.missing[column];
        }
        self.whole_numbers &= other.whole_numbers;
        (self.rows, self.zero_rows) = (self.rows + other.rows, self.zero_rows + other.zero_rows);
        Ok(())
    }

    pub fn finish(&self) -> Survey {
        let (&Self { rows, whole_numbers, zero_rows, .. }, width) = (self, self.total.len());
        let columns = (0..width).map(|column| self.column(column, rows)).collect();
        Survey { rows, columns, whole_numbers, missing_cells: self.missing.iter().sum(), zero_rows }
    }

    pub fn new(width: usize) -> Self {
        Self {
            rows: 0,
            total: vec![0.0; width],
            squares: vec![0.0; width],
            low: vec![f32::INFINITY; width],
            high: vec![f32::NEG_INFINITY; width],
            nonzero: vec![0; width],
            missing: vec![0; width],
            whole_numbers: true,
            zero_rows: 0,
        }
    }

    /// Fails with the column of an infinite cell.
    fn add(&mut self, row: Row, cells: &mut [f32]) -> Result<(), usize> {
        if !matches!(row, Row::Sparse(..)) {
            row.write_to(cells);
            if matches!(row, Row::Bytes(_)) || cells.iter().fold(true, |all, cell| all & cell.is_finite()) {
                self.whole_numbers = self.whole_numbers
                    && (matches!(row, Row::Bytes(_)) || cells.iter().all(|&cell| is_whole(cell)));
                self.zero_rows += usize::from(cells.iter().all(|&cell| cell == 0.0));
                self.add_finite(0, cells);
                return Ok(());
            }
        }
        let (mut infinite, mut is_zero) = (None, true);
        row.for_each_nonzero(|column, value| {
            is_zero = false;
            if value.is_finite() {
                self.whole_numbers = self.whole_numbers && is_whole(value);
                self.add_finite(column, &[value]);
            } else if value.is_nan() {
                self.missing[column] += 1;
            } else {
                infinite.get_or_insert(column);
            }
        });
        self.zero_rows += usize::from(is_zero);
        infinite.map_or(Ok(()), Err)
    }

    #[inline]
    fn add_finite(&mut self, first: usize, cells: &[f32]) {
        for ((total, squares), &cell) in
            self.total[first..].iter_mut().zip(&mut self.squares[first..]).zip(cells)
        {
            *total += f64::from(cell);
            *squares += f64::from(cell) * f64::from(cell);
        }
        let extremes = self.low[first..].iter_mut().zip(&mut self.high[first..]);
        for (((low, high), nonzero), &cell) in extremes.zip(&mut self.nonzero[first..]).zip(cells) {
            *low = if cell < *low { cell } else { *low };
            *high = if cell > *high { cell } else { *high };
            *nonzero += u32::from(cell != 0.0);
        }
    }

    fn column(&self, index: usize, rows: usize) -> Column {
        let (present, nonzero) = (rows as u64 - self.missing[index], u64::from(self.nonzero[index]));
        let (mut low, mut high) = (self.low[index], self.high[index]);
        if nonzero < present || present == 0 {
            (low, high) = (low.min(0.0) + 0.0, high.max(0.0) + 0.0);
        }
        let count = present.max(1) as f64;
        let (mean, range) = (self.total[index] / count, f64::from(high) - f64::from(low));
        // The range bounds the deviation, which guards against cancellation in a column far from zero.
        let deviation = (self.squares[index] / count - mean * mean).max(0.0).sqrt();
        Column {
            mean,
            deviation: deviation.max(range / (2.0 * count).sqrt()).min(range / 2.0),
            low,
            high,
            nonzero,
        }
    }
}

fn is_whole(value: f32) -> bool {
    value as i64 as f32 == value
}
