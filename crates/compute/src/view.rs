//! Borrowed runs of rows of a back end's matrices.

use std::ops::Range;

/// A matrix that a back end owns.
pub trait Buffer: Clone + Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;
    /// The number of columns.
    fn columns(&self) -> usize;

    /// The whole matrix, to read.
    fn view(&self) -> View<'_, Self> {
        self.part(0..self.rows())
    }

    /// Some rows, to read.
    fn part(&self, rows: Range<usize>) -> View<'_, Self> {
        assert!(rows.start <= rows.end && rows.end <= self.rows(), "rows out of range");
        View { matrix: self, first: rows.start, count: rows.len(), transposed: false }
    }

    /// The transpose, as a factor of a product.
    fn t(&self) -> View<'_, Self> {
        self.view().t()
    }

    /// The whole matrix, to write.
    fn view_mut(&mut self) -> ViewMut<'_, Self> {
        self.part_mut(0..self.rows())
    }

    /// Some rows, to write.
    fn part_mut(&mut self, rows: Range<usize>) -> ViewMut<'_, Self> {
        let View { first, count, .. } = self.part(rows);
        ViewMut { matrix: self, first, count }
    }
}

/// Consecutive rows of a matrix, to read.
#[derive(Debug)]
pub struct View<'a, M> {
    pub(crate) matrix: &'a M,
    pub(crate) first: usize,
    pub(crate) count: usize,
    pub(crate) transposed: bool,
}

impl<M> Clone for View<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for View<'_, M> {}

impl<M: Buffer> View<'_, M> {
    /// The transpose, as a factor of a product.
    pub fn t(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// Rows and columns, after any transposition.
    pub fn shape(self) -> (usize, usize) {
        let columns = self.matrix.columns();
        if self.transposed { (columns, self.count) } else { (self.count, columns) }
    }
}

/// Consecutive rows of a matrix, to write.
#[derive(Debug)]
pub struct ViewMut<'a, M> {
    pub(crate) matrix: &'a mut M,
    pub(crate) first: usize,
    pub(crate) count: usize,
}

impl<M: Buffer> ViewMut<'_, M> {
    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.count, self.matrix.columns())
    }

    /// The same rows, for one call.
    pub fn reborrow(&mut self) -> ViewMut<'_, M> {
        ViewMut { matrix: self.matrix, first: self.first, count: self.count }
    }
}
