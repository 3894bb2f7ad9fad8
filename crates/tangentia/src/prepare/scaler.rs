//! The preparation of a row, as stored in a model, and its inverse.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tangentia_compute::SparseMatrix;

use super::prepared::{Prepared, length, normalise};
use crate::{Row, Rows, Values};

/// The optional steps. In order: fill missing cells, `equal_totals`, `log`, shift and scale each column,
/// `unit_rows`. A scaler with any of them shifts no column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Steps {
    pub equal_totals: bool,
    pub log: bool,
    pub unit_rows: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaler {
    pub steps: Steps,
    pub fill: Vec<f32>,
    pub offset: Vec<f32>,
    pub factor: Vec<f32>,
    /// The total that `equal_totals` gives each row.
    pub row_total: f32,
    /// The typical length of a row before `unit_rows`, which the inverse gives back.
    pub row_length: f32,
    /// What decoded values are limited to, in the input's units.
    pub range: [f32; 2],
    /// The columns with an offset: the only ones where a zero does not stay zero.
    shifted: Vec<u32>,
}

impl Scaler {
    pub const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    pub fn new(
        steps: Steps,
        [fill, offset, factor]: [Vec<f32>; 3],
        row_total: f32,
        row_length: f32,
        range: [f32; 2],
    ) -> Self {
        let shifted = (0..offset.len() as u32).filter(|&column| offset[column as usize] != 0.0).collect();
        Self { steps, fill, offset, factor, row_total, row_length, range, shifted }
    }

    /// For rows that are prepared already.
    pub fn identity(width: usize) -> Self {
        Self::new(
            Steps::default(),
            [0.0, 0.0, 1.0].map(|value| vec![value; width]),
            1.0,
            1.0,
            Self::UNBOUNDED,
        )
    }

    pub fn width(&self) -> usize {
        self.fill.len()
    }

    pub(super) fn learn_row_length(&mut self, sample: &Rows) {
        let unnormalised = Self { steps: Steps { unit_rows: false, ..self.steps }, ..self.clone() };
        let mut cells = vec![0.0; self.width()];
        let lengths = (0..sample.len()).map(|row| {
            unnormalised.prepare_dense(sample.row(row), &mut cells);
            length(&cells)
        });
        self.row_length = (lengths.sum::<f64>() / sample.len() as f64).clamp(1e-30, 1e37) as f32;
    }

    /// Replaces `tile` with the prepared rows, in whichever form is cheaper. Products give the same bits.
    pub fn prepare_tile(&self, tile: &mut Prepared, rows: &Rows) {
        let sparse = matches!(rows.values(), Values::Sparse { .. }) && 4 * self.shifted.len() < self.width();
        tile.reset(rows.len(), self.width(), sparse);
        match tile {
            Prepared::Dense(matrix) => matrix
                .iter_rows_mut()
                .enumerate()
                .for_each(|(row, cells)| self.prepare_dense(rows.row(row), cells)),
            Prepared::Sparse(matrix) => {
                (0..rows.len()).for_each(|row| self.prepare_sparse(rows.row(row), matrix))
            }
        }
    }

    /// Writes the chosen rows of `block` to `target`, whose rows before `first` are done.
    pub(super) fn prepare_into(&self, target: &mut Prepared, first: usize, block: &Rows, chosen: &[usize]) {
        match target {
            Prepared::Dense(matrix) => {
                let stride = matrix.stride();
                let rows = matrix.padded_mut()[first * stride..].par_chunks_mut(stride).zip(chosen);
                rows.for_each(|(cells, &row)| self.prepare_dense(block.row(row), &mut cells[..self.width()]));
            }
            Prepared::Sparse(matrix) => {
                chosen.iter().for_each(|&row| self.prepare_sparse(block.row(row), matrix))
            }
        }
    }

    pub fn prepare_dense(&self, row: Row, cells: &mut [f32]) {
        row.write_to(cells);
        if !matches!(row, Row::Bytes(_)) {
            cells.iter_mut().zip(&self.fill).for_each(|(cell, &fill)| *cell = filled(*cell, fill));
        }
        if self.steps.log {
            let depth = self.depth_factor(row);
            cells.iter_mut().for_each(|cell| *cell = signed_log(*cell * depth));
        }
        for ((cell, offset), factor) in cells.iter_mut().zip(&self.offset).zip(&self.factor) {
            *cell = (*cell - offset) * factor;
        }
        if self.steps.unit_rows {
            normalise(cells);
        }
    }

    fn prepare_sparse(&self, row: Row, matrix: &mut SparseMatrix) {
        let depth = self.depth_factor(row);
        let mut push = |column: usize, value: f32| {
            matrix.push(column, (value - self.offset[column]) * self.factor[column])
        };
        let mut shifted = self.shifted.iter().map(|&column| column as usize).peekable();
        row.for_each_nonzero(|column, value| {
            while let Some(before) = shifted.next_if(|&before| before <= column) {
                if before < column {
                    push(before, 0.0);
                }
            }
            let value = filled(value, self.fill[column]);
            push(column, if self.steps.log { signed_log(value * depth) } else { value });
        });
        shifted.for_each(|column| push(column, 0.0));
        let values = matrix.end_row();
        if self.steps.unit_rows {
            normalise(values);
        }
    }

    fn depth_factor(&self, row: Row) -> f32 {
        let mut total = 0.0;
        if self.steps.equal_totals {
            row.for_each_nonzero(|column, value| total += f64::from(filled(value, self.fill[column])));
        }
        if total > 0.0 { (f64::from(self.row_total) / total) as f32 } else { 1.0 }
    }

    /// Limits a decoded row, still in prepared units, to the range.
    pub fn limit(&self, cells: &mut [f32]) {
        if self.range != Self::UNBOUNDED {
            for ((cell, offset), factor) in cells.iter_mut().zip(&self.offset).zip(&self.factor) {
                *cell = within(*cell, self.range.map(|bound| (bound - offset) * factor));
            }
        }
    }

    /// Takes a decoded row back to the input's units. A row's own total or length is lost, so it gets the typical one.
    pub fn restore(&self, cells: &mut [f32]) {
        for ((cell, offset), factor) in cells.iter_mut().zip(&self.offset).zip(&self.factor) {
            *cell = *cell * self.row_length / factor + offset;
        }
        if self.steps.log {
            cells
                .iter_mut()
                .for_each(|cell| *cell = within(cell.abs(), [0.0, 88.0]).exp_m1().copysign(*cell));
        }
        cells.iter_mut().for_each(|cell| *cell = within(*cell, self.range));
    }
}

#[inline]
fn filled(value: f32, fill: f32) -> f32 {
    if value.is_nan() { fill } else { value }
}

/// Keeps NaN, so that a fault is noticed and not hidden.
#[inline]
fn within(value: f32, [low, high]: [f32; 2]) -> f32 {
    let value = if value < low { low } else { value };
    if value > high { high } else { value }
}

#[inline]
fn signed_log(value: f32) -> f32 {
    if value == 0.0 { 0.0 } else { value.abs().ln_1p().copysign(value) }
}
