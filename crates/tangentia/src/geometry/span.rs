//! The few directions among the columns that a narrow layer can see or give.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Start};

use super::linear::dense;
use super::vector::{dot, fill_normal, normalise, orthonormalise, scale};
use crate::prepare::Prepared;

const BLOCK_ROWS: usize = 12;

/// Orthonormal axes among the scaled columns. A layer with few units sees, or gives, only their span, so
/// working in it is exact.
pub(super) struct Span {
    pub cpu: Cpu,
    /// The axes as rows, and as columns. `None` where the axes are the columns themselves.
    axes: Option<(Matrix, Matrix)>,
}

impl Span {
    /// The span of the rows of `vectors`, where there are fewer of them than columns.
    pub fn of(vectors: Option<Matrix>, cpu: Cpu) -> Self {
        let axes = vectors
            .filter(|vectors| vectors.rows() < vectors.columns())
            .map(|rows| orthonormal_rows(rows, cpu));
        Self { cpu, axes: axes.map(|axes| (axes.clone(), axes.transposed())) }
    }

    /// The axes as rows.
    pub fn axes(&self) -> Option<&Matrix> {
        self.axes.as_ref().map(|(rows, _)| rows)
    }

    /// Scaled rows, on the axes.
    pub fn reduce(&self, rows: &Prepared) -> Matrix {
        let Some((_, axes)) = &self.axes else { return dense(rows) };
        let mut reduced = Matrix::zeros(rows.rows(), axes.columns());
        rows.product(self.cpu, &mut reduced, Start::Zero, axes);
        reduced
    }

    /// Writes rows on the axes to `target`, in the scaled columns.
    pub fn expand(&self, rows: Matrix, target: &mut Matrix) {
        let Some((axes, _)) = &self.axes else { return *target = rows };
        target.reshape(rows.rows(), axes.columns());
        self.cpu.product(target.view_mut(), Start::Zero, rows.view(), axes.view());
    }
}

/// Gram-Schmidt in blocks, each repeated until nothing more cancels. Nearly all of it is matrix products, where
/// a Householder decomposition in f64 would take as long as the tangents of hundreds of rows.
fn orthonormal_rows(mut rows: Matrix, cpu: Cpu) -> Matrix {
    rows.iter_rows_mut().for_each(|row| _ = normalise(row));
    for first in (0..rows.rows()).step_by(BLOCK_ROWS) {
        let mut block = rows.select(first..rows.rows().min(first + BLOCK_ROWS));
        for pass in 0..8 {
            let mut along = cpu.multiply(rows.part(0..first), block.t());
            along.iter_rows_mut().for_each(|row| scale(row, -1.0));
            cpu.product(block.view_mut(), Start::Output, along.t(), rows.part(0..first));
            let mut least: f32 = 1.0;
            for index in 0..block.rows() {
                let mut row = block.row(index).to_vec();
                // What cancels twice was only rounding, so any other direction will do.
                if pass > 0 && dot(&row, &row) < 1e-8 {
                    fill_normal(&mut row, Random::new(pass).child(first + index));
                    least = 0.0;
                }
                least = least.min(orthonormalise(&mut row, &block, index));
                block.row_mut(index).copy_from_slice(&row);
            }
            if least > 0.5 {
                break;
            }
        }
        block
            .iter_rows()
            .enumerate()
            .for_each(|(index, row)| rows.row_mut(first + index).copy_from_slice(row));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependent_and_zero_vectors_still_get_orthonormal_axes_that_span_them() {
        let cpu = Cpu::default();
        for used in [0, 5, 50] {
            let cell = |i: usize, j| {
                if j < used && i % 7 != 3 { Random::new(1).child(i % 30).signed(j) } else { 0.0 }
            };
            let (vectors, mut back) = (Matrix::from_fn(45, 50, cell), Matrix::default());
            let span = Span::of(Some(vectors.clone()), cpu);
            let gram = cpu.multiply(span.axes().unwrap().view(), span.axes().unwrap().t());
            assert!(
                gram.cells()
                    .enumerate()
                    .all(|(index, cell)| (cell - f32::from(index % 46 == 0)).abs() < 1e-5)
            );
            span.expand(span.reduce(&Prepared::Dense(vectors.clone())), &mut back);
            assert!(back.cells().zip(vectors.cells()).all(|(a, b)| (a - b).abs() < 1e-5));
        }
    }
}
