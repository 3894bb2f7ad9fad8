//! Compressed sparse rows.

use crate::Matrix;
use serde::{Deserialize, Serialize};

/// A sparse matrix, built row by row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SparseMatrix {
    width: usize,
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl SparseMatrix {
    /// No rows yet, of `width` columns.
    pub fn new(width: usize) -> Self {
        Self { width, offsets: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    /// Adds an entry to the unfinished row. Products add a row's entries in the order given.
    #[inline]
    pub fn push(&mut self, column: usize, value: f32) {
        assert!(column < self.width, "column out of range");
        self.columns.push(column as u32);
        self.values.push(value);
    }

    /// Ends the unfinished row, and lends its values.
    pub fn end_row(&mut self) -> &mut [f32] {
        let start = self.offsets[self.rows()];
        self.offsets.push(self.values.len());
        &mut self.values[start..]
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.width)
    }

    /// Forgets the rows and keeps the allocation.
    pub fn clear(&mut self) {
        self.offsets.truncate(1);
        self.columns.clear();
        self.values.clear();
    }

    /// A dense copy.
    pub fn to_dense(&self) -> Matrix {
        let mut dense = Matrix::zeros(self.rows(), self.width);
        crate::backend::scatter_rows(&mut dense, self);
        dense
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// The columns and the values of one row.
    #[inline]
    pub fn row(&self, index: usize) -> (&[u32], &[f32]) {
        let entries = self.offsets[index]..self.offsets[index + 1];
        (&self.columns[entries.clone()], &self.values[entries])
    }

    /// Where each row starts and the last one ends, and the entries' columns and values.
    pub(crate) fn parts(&self) -> (&[usize], &[u32], &[f32]) {
        (&self.offsets, &self.columns, &self.values)
    }

    /// The values of one row, to write.
    pub fn values_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[self.offsets[index]..self.offsets[index + 1]]
    }

    /// The entries of one row, as column and value.
    #[inline]
    pub fn row_entries(&self, index: usize) -> impl ExactSizeIterator<Item = (usize, f32)> + Clone {
        let (columns, values) = self.row(index);
        columns.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    /// Adds a copy of a row of another matrix of this width.
    pub fn push_row(&mut self, source: &Self, row: usize) {
        assert_eq!(self.width, source.width);
        let (columns, values) = source.row(row);
        self.columns.extend_from_slice(columns);
        self.values.extend_from_slice(values);
        self.end_row();
    }

    /// A transposed copy.
    pub fn transposed(&self) -> Self {
        let mut transposed = Self::new(0);
        self.transpose_into(&mut transposed);
        transposed
    }

    /// Makes `target` the transpose, keeping its allocation.
    pub fn transpose_into(&self, target: &mut Self) {
        let Self { width, offsets, columns, values } = target;
        *width = self.rows();
        // One place ahead, each offset counts up from its row's start to the next row's.
        offsets.clear();
        offsets.resize(self.width + 2, 0);
        self.columns.iter().for_each(|&column| offsets[column as usize + 2] += 1);
        (1..=self.width).for_each(|column| offsets[column + 1] += offsets[column]);
        columns.resize(self.entries(), 0);
        values.resize(self.entries(), 0.0);
        for row in 0..self.rows() {
            for (column, value) in self.row_entries(row) {
                let place = offsets[column + 1];
                (columns[place], values[place], offsets[column + 1]) = (row as u32, value, place + 1);
            }
        }
        offsets.pop();
    }
}
