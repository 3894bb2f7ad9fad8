//! The leading right singular vectors of a Jacobian.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Buffer, Cpu, Matrix};

use super::linear::Reduced;
use super::vector::{largest, normalise, orthonormalise, scale};
use super::{lanczos, tile_height};
use crate::prepare::Prepared;
use crate::{Context, Error, Result};

/// Orthonormal directions at one row, on the axes of a span, with their singular values.
pub(super) struct Frame {
    pub directions: Matrix,
    pub values: Vec<f32>,
}

impl Frame {
    /// The `top` leading directions among the rows of `matrix`, from the smaller of its Gram matrices.
    pub fn of(mut matrix: Matrix, top: usize, cpu: Cpu) -> Result<Self> {
        // Saturated units give values whose squares would vanish.
        let size = matrix.iter_rows().map(largest).fold(1e-37, f32::max);
        matrix.iter_rows_mut().for_each(|row| scale(row, size.recip()));
        let is_wide = matrix.rows() <= matrix.columns();
        let factor = if is_wide { matrix.view() } else { matrix.t() };
        let (squares, leading) = leading_eigen(&cpu.multiply(factor, factor.t()), top)?;
        if !is_wide {
            return Ok(Self { directions: leading, values: roots(&squares, size) });
        }
        let (mut directions, mut values) = (cpu.multiply(leading.view(), matrix.view()), Vec::new());
        for index in 0..top {
            let mut length = normalise(directions.row_mut(index));
            // A weak direction carries the rounding of the strong ones.
            if length <= 0.03 * squares[0].sqrt() as f32 {
                let mut direction = directions.row(index).to_vec();
                length *= orthonormalise(&mut direction, &directions, index);
                directions.row_mut(index).copy_from_slice(&direction);
            }
            values.push(values.last().map_or(size * length, |&last: &f32| last.min(size * length)));
        }
        Ok(Self { directions, values })
    }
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

    pub fn tile_height(&self, top: usize) -> usize {
        let kept = if self.is_formed_whole(top) { self.dims } else { lanczos::most_steps(top, self.inputs) };
        tile_height(self.cells_per_row() + kept * self.inputs / 4)
    }

    pub fn frames(&self, tile: &Prepared, top: usize, context: &Context) -> Result<Vec<Frame>> {
        let mut linear = self.at(tile);
        if !self.is_formed_whole(top) {
            return lanczos::frames(&mut linear, (tile.rows(), self.inputs), top, context);
        }
        let jacobians = linear.jacobians(tile.rows(), self.dims, context)?.into_iter();
        jacobians
            .map(|jacobian| context.check().and_then(|()| Frame::of(jacobian, top, context.cpu())))
            .collect()
    }
}
