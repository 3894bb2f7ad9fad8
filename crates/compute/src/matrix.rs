//! The dense matrix of the back ends that run on the host.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Buffer;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A row-major matrix. Each row starts on a cache line and is padded to a whole one, so SIMD loops need
/// no remainder. Kernels may leave any value in the padding.
#[derive(Clone)]
pub struct Matrix<T = f32> {
    lines: Vec<CacheLine>,
    rows: usize,
    columns: usize,
    stride: usize,
    cell: PhantomData<T>,
}

impl<T: Pod + Send + Sync> Buffer for Matrix<T> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.columns
    }
}

impl<T: Pod> Matrix<T> {
    const PER_LINE: usize = size_of::<CacheLine>() / size_of::<T>();

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self { lines: Vec::new(), rows: 0, columns: 0, stride: 0, cell: PhantomData };
        matrix.reshape(rows, columns);
        matrix
    }

    /// A matrix whose cells are `cell(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut cell: impl FnMut(usize, usize) -> T) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for (i, row) in matrix.iter_rows_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(j, value)| *value = cell(i, j));
        }
        matrix
    }

    /// A matrix of one row.
    pub fn from_row(cells: &[T]) -> Self {
        Self::from_fn(1, cells.len(), |_, j| cells[j])
    }

    /// The [`stride`](Self::stride) of a matrix with so many columns.
    pub(crate) fn stride_for(columns: usize) -> usize {
        let lines = columns.div_ceil(Self::PER_LINE).max(1);
        // With an odd number of lines, a walk down a column uses every set of the cache.
        Self::PER_LINE * if lines > 4 { lines | 1 } else { lines }
    }

    /// Changes the shape and keeps the allocation. Afterwards the cells may hold any value.
    pub fn reshape(&mut self, rows: usize, columns: usize) {
        let lines = Self::stride_for(columns) / Self::PER_LINE;
        if self.lines.len() < rows * lines {
            self.lines.reserve(rows * lines - self.lines.len());
            crate::cpu::prefer_huge_pages(self.lines.spare_capacity_mut());
            self.lines.resize(rows * lines, CacheLine::zeroed());
        }
        (self.rows, self.columns, self.stride) = (rows, columns, lines * Self::PER_LINE);
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &[T] {
        &self.padded()[index * self.stride..][..self.columns]
    }

    /// One row, to write.
    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [T] {
        let (stride, columns) = (self.stride, self.columns);
        &mut self.padded_mut()[index * stride..][..columns]
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        self.padded().chunks_exact(self.stride).map(|row| &row[..self.columns])
    }

    /// The rows in order, to write.
    pub fn iter_rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        let (stride, columns) = (self.stride, self.columns);
        self.padded_mut().chunks_exact_mut(stride).map(move |row| &mut row[..columns])
    }

    /// The cells, row after row.
    pub fn cells(&self) -> impl Iterator<Item = T> + Clone {
        self.iter_rows().flatten().copied()
    }

    /// A transposed copy.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self.row(j)[i])
    }

    /// A copy with every cell converted.
    pub fn map<U: Pod>(&self, convert: impl Fn(T) -> U) -> Matrix<U> {
        Matrix::from_fn(self.rows, self.columns, |i, j| convert(self.row(i)[j]))
    }

    /// A copy of the chosen rows.
    pub fn select(&self, rows: impl ExactSizeIterator<Item = usize>) -> Self {
        let mut chosen = Self::zeros(rows.len(), self.columns);
        chosen.iter_rows_mut().zip(rows).for_each(|(row, index)| row.copy_from_slice(self.row(index)));
        chosen
    }

    /// Cells from the start of one row to the start of the next.
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    #[inline]
    pub(crate) fn padded(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.rows * self.stride]
    }

    /// Every cell and the padding, for threads that each fill their own rows.
    #[inline]
    pub fn padded_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.rows * self.stride]
    }
}

impl<T: Pod> Default for Matrix<T> {
    fn default() -> Self {
        Self::zeros(0, 0)
    }
}

impl<T: Pod + PartialEq> PartialEq for Matrix<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter_rows().eq(other.iter_rows())
    }
}

impl<T> std::fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Matrix({} x {})", self.rows, self.columns)
    }
}

impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.columns, self.iter_rows().collect::<Vec<_>>()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (columns, rows) = <(usize, Vec<Vec<f32>>)>::deserialize(deserializer)?;
        if rows.iter().any(|row| row.len() != columns) {
            return Err(de::Error::custom("the rows of a matrix differ in length"));
        }
        Ok(Self::from_fn(rows.len(), columns, |i, j| rows[i][j]))
    }
}
