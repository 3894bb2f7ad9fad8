//! The mean and the scatter of rows that come a tile at a time.

use std::ops::Range;

use rayon::prelude::*;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Start};

use super::Prepared;

/// The rows whose products are summed in `f32`.
const TILE: usize = 1024;

pub(super) struct Covariance {
    pub rows: usize,
    /// Near the mean, so that the sums do not cancel.
    shift: Matrix,
    /// The products of the shifted rows, each with a 1 appended. So the last row holds their sums.
    products: Matrix<f64>,
    /// Each thread's shifted tile, and its products.
    buffers: Vec<[Matrix; 2]>,
}

impl Covariance {
    pub fn around(shift: Matrix) -> Self {
        let side = shift.columns() + 1;
        let buffers =
            vec![[Matrix::default(), Matrix::zeros(side, side)]; rayon::current_num_threads().min(4)];
        Self { rows: 0, shift, products: Matrix::zeros(side, side), buffers }
    }

    /// How many rows to [`add`](Self::add) at a time. Tiles are summed in order, so threads change no bit.
    pub fn rows_at_once(&self) -> usize {
        TILE * self.buffers.len()
    }

    /// Adds at most [`rows_at_once`](Self::rows_at_once) rows.
    pub fn add(&mut self, source: &Prepared, range: Range<usize>) {
        let rows = range.len();
        let (shift, buffers) = (self.shift.row(0), &mut self.buffers[..rows.div_ceil(TILE)]);
        buffers.par_iter_mut().enumerate().for_each(|(index, [tile, products])| {
            tile.reshape(TILE.min(rows - index * TILE), shift.len() + 1);
            for (cells, row) in tile.iter_rows_mut().zip(range.start + index * TILE..) {
                source.row(row).write_to(&mut cells[..shift.len()]);
                cells.iter_mut().zip(shift).for_each(|(cell, shift)| *cell -= shift);
                cells[shift.len()] = 1.0;
            }
            Cpu::default().threaded().product(products.view_mut(), Start::Zero, tile.t(), tile.view());
        });
        for [_, products] in buffers {
            for (sums, products) in self.products.iter_rows_mut().zip(products.iter_rows()) {
                sums.iter_mut().zip(products).for_each(|(sum, &product)| *sum += f64::from(product));
            }
        }
        self.rows += rows;
    }

    /// The mean, and the sum of the outer products of the centred rows.
    pub fn finish(&self) -> (Matrix, Matrix) {
        let (width, rows) = (self.shift.columns(), self.rows as f64);
        let sums = self.products.row(width);
        (
            Matrix::from_fn(1, width, |_, j| self.shift.row(0)[j] + (sums[j] / rows) as f32),
            Matrix::from_fn(width, width, |i, j| (self.products.row(i)[j] - sums[i] * sums[j] / rows) as f32),
        )
    }
}
