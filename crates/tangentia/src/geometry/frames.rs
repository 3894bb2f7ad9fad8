//! The leading right singular vectors of a Jacobian.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Buffer, Matrix};

use super::linear::Reduced;
use super::vector::{largest, normalise, orthonormalise, scale};
use super::{jacobi, lanczos, tile_height};
use crate::prepare::Prepared;
use crate::{Context, Error, Result};

/// Orthonormal directions at one row, on the axes of a span, with their singular values.
pub(super) struct Frame {
    pub directions: Matrix,
    pub values: Vec<f32>,
}

impl Frame {
    /// The `top` leading directions among the rows of each matrix, from the smaller of its Gram matrices.
    pub fn of_each(mut matrices: Vec<Matrix>, top: usize, context: &Context) -> Result<Vec<Self>> {
        let (cpu, (rows, columns)) = (context.cpu(), matrices[0].view().shape());
        // Saturated units give values whose squares would vanish.
        let rescale = |matrix: &mut Matrix| {
            let size = matrix.iter_rows().map(largest).fold(1e-37, f32::max);
            matrix.iter_rows_mut().for_each(|row| scale(row, size.recip()));
            size
        };
        let sizes: Vec<f32> = matrices.iter_mut().map(rescale).collect();
        let gram = |matrix: &Matrix| {
            let factor = if rows <= columns { matrix.view() } else { matrix.t() };
            cpu.multiply(factor, factor.t())
        };
        let leading = if rows.min(columns) <= jacobi::LARGEST {
            jacobi::leading_eigenvectors(&matrices.iter().map(gram).collect::<Vec<_>>(), top)
        } else {
            let solve = |matrix| Ok(context.check().and_then(|()| leading_eigen(&gram(matrix), top))?.1);
            matrices.iter().map(solve).collect::<Result<_>>()?
        };
        let frame = |((matrix, leading), size): ((Matrix, Matrix), f32)| {
            let (directions, lengths) = if rows <= columns {
                orthonormal(cpu.multiply(leading.view(), matrix.view()))
            } else {
                let mut moved = cpu.multiply(leading.view(), matrix.t());
                (leading, moved.iter_rows_mut().map(normalise).collect())
            };
            if !lengths.iter().all(|length| (size * length).is_finite()) {
                return Err(Error::too_large());
            }
            // Rounding must not break the order of values that are nearly the same.
            let falling = lengths.iter().scan(f32::MAX, |least, length| {
                *least = least.min(size * length);
                Some(*least)
            });
            Ok(Self { directions, values: falling.collect() })
        };
        matrices.into_iter().zip(leading).zip(sizes).map(frame).collect()
    }
}

/// Rows that are at right angles but for rounding, as unit vectors and their lengths.
fn orthonormal(mut rows: Matrix) -> (Matrix, Vec<f32>) {
    let mut lengths: Vec<f32> = rows.iter_rows_mut().map(normalise).collect();
    for index in 0..lengths.len() {
        // A weak direction carries the rounding of the strong ones.
        if lengths[index] <= 0.03 * lengths[0] {
            let mut direction = rows.row(index).to_vec();
            lengths[index] *= orthonormalise(&mut direction, &rows, index);
            rows.row_mut(index).copy_from_slice(&direction);
        }
    }
    (rows, lengths)
}

/// The `top` largest eigenvalues of a symmetric matrix, and their eigenvectors as rows.
pub(super) fn leading_eigen(matrix: &Matrix, top: usize) -> Result<(Vec<f64>, Matrix)> {
    let (mut values, vectors) = symmetric_eigen(matrix).ok_or_else(Error::too_large)?;
    values.truncate(top);
    Ok((values, Matrix::from_fn(top, vectors.rows(), |i, j| vectors.row(j)[i])))
}

pub(super) fn roots(squares: &[f64], factor: f32) -> Vec<f32> {
    squares.iter().map(|square| factor * square.max(0.0).sqrt() as f32).collect()
}

impl Reduced {
    /// The most directions that the Jacobian can have.
    pub fn rank(&self) -> usize {
        self.dims.min(self.inputs)
    }

    /// Whether a product for each output costs less than the two that each step of a search takes.
    fn is_formed_whole(&self, top: usize) -> bool {
        self.dims <= 4 * top + 48
    }

    /// About how many multiply-adds a row's frame takes.
    pub fn work(&self, top: usize) -> f64 {
        let (rank, pass) = (self.rank() as f64, self.multiply_adds() as f64);
        if self.is_formed_whole(top) {
            self.dims as f64 * pass + 16.0 * rank.powi(3)
        } else {
            (10 * top) as f64 * pass
        }
    }

    pub fn tile_height(&self, top: usize) -> usize {
        let kept = if self.is_formed_whole(top) { self.dims } else { lanczos::most_steps(top, self.inputs) };
        tile_height(self.cells_per_row() + kept * self.inputs / 4)
    }

    pub fn frames(&self, tile: &Prepared, top: usize, context: &Context) -> Result<Vec<Frame>> {
        let mut linear = self.at(tile);
        if !self.is_formed_whole(top) {
            return lanczos::frames(&mut linear, (tile.rows(), self.inputs), top, context);
        }
        Frame::of_each(linear.jacobians(tile.rows(), self.dims, context)?, top, context)
    }
}
