//! Small dense decompositions, by faer on one thread.

use faer::{Mat, Side};

use crate::{Buffer, Matrix};

/// The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as columns.
/// `None` if a cell is not finite or the solver does not converge.
pub fn symmetric_eigen(matrix: &Matrix) -> Option<(Vec<f64>, Matrix)> {
    let size = matrix.rows();
    if !matrix.cells().all(f32::is_finite) {
        return None;
    }
    let symmetric =
        Mat::from_fn(size, size, |i, j| (f64::from(matrix.row(i)[j]) + f64::from(matrix.row(j)[i])) / 2.0);
    let eigen = symmetric.self_adjoint_eigen(Side::Lower).ok()?;
    let values: Vec<f64> = (0..size).rev().map(|i| eigen.S()[i]).collect();
    let vectors = Matrix::from_fn(size, size, |i, j| eigen.U()[(i, size - 1 - j)] as f32);
    (values.iter().all(|value| value.is_finite()) && vectors.cells().all(f32::is_finite))
        .then_some((values, vectors))
}

/// Orthonormal columns that span the columns of a tall matrix. `None` if a cell is not finite.
pub fn orthonormal_columns(matrix: &Matrix) -> Option<Matrix> {
    let (rows, columns) = matrix.view().shape();
    if !matrix.cells().all(f32::is_finite) {
        return None;
    }
    let basis = Mat::from_fn(rows, columns, |i, j| f64::from(matrix.row(i)[j])).qr().compute_thin_Q();
    let basis = Matrix::from_fn(rows, columns, |i, j| basis[(i, j)] as f32);
    let finite = basis.cells().all(f32::is_finite);
    finite.then_some(basis)
}
