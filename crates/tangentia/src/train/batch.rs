//! Drawing the rows of a batch, dense or sparse.

use std::borrow::Cow;

use tangentia_compute::{Backend, Buffer, SparseMatrix, Start};

use crate::prepare::Prepared;

/// All the rows that a run draws from.
pub(crate) enum Source<'a, M> {
    Dense(&'a M),
    Sparse(&'a SparseMatrix),
}

/// Rows that a device can draw from. Sparse ones are sent a batch at a time.
pub(crate) enum Placed<'a, M: Clone> {
    Dense(Cow<'a, M>),
    Sparse(&'a SparseMatrix),
}

impl<'a, M: Buffer> Placed<'a, M> {
    pub fn new<B: Backend<Matrix = M>>(backend: B, rows: &'a Prepared) -> Self {
        match rows {
            Prepared::Dense(matrix) => Self::Dense(backend.place(matrix)),
            Prepared::Sparse(matrix) => Self::Sparse(matrix),
        }
    }

    pub fn source(&self) -> Source<'_, M> {
        match self {
            Self::Dense(matrix) => Source::Dense(matrix),
            Self::Sparse(matrix) => Source::Sparse(matrix),
        }
    }
}

/// The rows of one shard.
pub(crate) struct Drawn<M> {
    /// Set these, then [`load`](Self::load).
    pub indices: Vec<u32>,
    /// All the rows, or where the source is sparse the leading ones that were asked for.
    pub dense: M,
    /// Where the source is sparse: all the rows, and room for their transpose.
    pub sparse: Option<[SparseMatrix; 2]>,
}

impl<M: Buffer> Drawn<M> {
    pub fn new<B: Backend<Matrix = M>>(
        backend: B,
        source: &Source<M>,
        rows: usize,
        dense_rows: usize,
    ) -> Self {
        let (dense, sparse) = match source {
            Source::Dense(matrix) => (backend.zeros(rows, matrix.columns()), None),
            Source::Sparse(matrix) => (
                backend.zeros(dense_rows, matrix.shape().1),
                Some([matrix.shape().1, 0].map(SparseMatrix::new)),
            ),
        };
        Self { indices: vec![0; rows], dense, sparse }
    }

    pub fn load<B: Backend<Matrix = M>>(&mut self, backend: B, source: &Source<M>) {
        match (source, &mut self.sparse) {
            (Source::Dense(matrix), _) => backend.gather(self.dense.view_mut(), matrix, &self.indices),
            (Source::Sparse(matrix), Some([rows, _])) => {
                rows.clear();
                self.indices.iter().for_each(|&row| rows.push_row(matrix, row as usize));
                backend.scatter(&mut self.dense, rows);
            }
            (Source::Sparse(_), None) => unreachable!("a shard keeps to its source"),
        }
    }

    /// `output = bias + rows · weights`.
    pub fn forward<B: Backend<Matrix = M>>(&self, backend: B, output: &mut M, weights: &M, bias: &M) {
        match &self.sparse {
            Some([rows, _]) => {
                backend.sparse_product(output.view_mut(), Start::Row(bias), rows, weights.view())
            }
            None => backend.product(output.view_mut(), Start::Row(bias), self.dense.view(), weights.view()),
        }
    }

    /// `gradient += rowsᵀ · delta`.
    pub fn backward<B: Backend<Matrix = M>>(&mut self, backend: B, gradient: &mut M, delta: &M) {
        match &mut self.sparse {
            Some([rows, transposed]) => {
                rows.transpose_into(transposed);
                backend.sparse_product(gradient.view_mut(), Start::Output, transposed, delta.view());
            }
            None => backend.product(gradient.view_mut(), Start::Output, self.dense.t(), delta.view()),
        }
    }
}
