//! Leading principal components, by randomised subspace iteration (Halko, Martinsson and Tropp, 2011).

use tangentia_compute::decompose::{orthonormal_columns, symmetric_eigen};
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Start};

use super::{Prepared, Training};
use crate::network::{Activation, Layer};
use crate::{Context, Error, Result};

/// How close to the true components to come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    /// A space that holds nearly as much variance: enough to learn in.
    Rough,
    /// The components themselves.
    Fine,
}

impl Precision {
    /// How many rows to find components on, if each takes up so many numbers.
    pub fn rows(self, cells_per_row: f64) -> usize {
        let within = |cells: u32| (f64::from(cells) / cells_per_row) as usize;
        match self {
            Self::Rough => within(8 << 20).clamp(2048, 16_384),
            Self::Fine => within(64 << 20).clamp(8192, 250_000),
        }
    }

    pub fn sample(self, training: &Training, random: Random) -> Result<Prepared> {
        training.sample(self.rows(training.cells_per_row()), random)
    }
}

pub(crate) struct Components {
    /// One row.
    pub mean: Matrix,
    /// One unit column for each component.
    pub axes: Matrix,
    pub variances: Vec<f64>,
    /// The variance in all directions together.
    pub total_variance: f64,
}

impl Components {
    /// The `count` leading components; `count` is at most the width. The rows are centred implicitly.
    pub fn of(
        sample: &Prepared,
        count: usize,
        precision: Precision,
        random: Random,
        context: &Context,
    ) -> Result<Self> {
        let (cpu, rows, width) = (Cpu::default().threaded(), sample.rows(), sample.width());
        let (carried, passes) = match precision {
            Precision::Rough => (count + 16, 2),
            Precision::Fine if count <= 64 => (2 * count + 32, 7),
            Precision::Fine => (count + 96, 4),
        };
        // Tall, dense rows give their whole covariance for less than the passes would cost.
        let is_tall = precision == Precision::Fine
            && matches!(sample, Prepared::Dense(_))
            && width * (rows + 40 * width) < (2 * passes + 1) * carried * rows;
        let passes = if width <= 2 * carried || is_tall { 0 } else { passes };
        let meter = context.stage("components", passes + 1);
        let transposed_product = sample.transposed_product(cpu);
        let mean = transposed_product(&Matrix::from_fn(rows, 1, |_, _| 1.0 / rows as f32)).transposed();
        let (basis, scatter) = if passes == 0 {
            (Matrix::from_fn(width, width, |i, j| f32::from(i == j)), scatter(sample, &mean, context)?)
        } else {
            let (mut basis, mut scores) = (
                Matrix::from_fn(width, carried, |i, j| random.child(i).signed(j)),
                Matrix::zeros(rows, carried),
            );
            for _ in 0..passes {
                sample.product(cpu, &mut scores, Start::Row(&centring(&mean, &basis)), &basis);
                context.check()?;
                basis = orthonormal_columns(&transposed_product(&scores)).ok_or_else(Error::too_large)?;
                meter.advance(1)?;
            }
            sample.product(cpu, &mut scores, Start::Row(&centring(&mean, &basis)), &basis);
            (basis, cpu.multiply(scores.t(), scores.view()))
        };
        let (scatter, rotation) = symmetric_eigen(&scatter).ok_or_else(Error::too_large)?;
        let rotation = Matrix::from_fn(rotation.rows(), count, |i, j| rotation.row(i)[j]);
        let axes = with_fixed_signs(&cpu.multiply(basis.view(), rotation.view()));
        let variances: Vec<f64> =
            scatter[..count].iter().map(|scatter| scatter.max(0.0) / rows as f64).collect();
        let mean_square =
            (0..rows).map(|row| f64::from(sample.squared_length(row))).sum::<f64>() / rows as f64;
        let total_variance = mean_square - mean.cells().map(|mean| f64::from(mean).powi(2)).sum::<f64>();
        meter.advance(1)?;
        Ok(Self { mean, axes, total_variance: total_variance.max(variances.iter().sum()), variances })
    }

    /// The share of the variance that the components hold.
    pub fn variance_kept(&self) -> f64 {
        self.variances.iter().sum::<f64>() / self.total_variance.max(f64::MIN_POSITIVE)
    }

    /// The layer from a prepared row to its scores, each times its gain.
    pub fn projection(&self, gain: impl Fn(usize) -> f32) -> Layer<Matrix> {
        let weights =
            Matrix::from_fn(self.axes.rows(), self.axes.columns(), |i, j| self.axes.row(i)[j] * gain(j));
        let bias = centring(&self.mean, &weights);
        Layer::dense(Activation::Linear, weights, bias)
    }

    /// The layer from scores, each times its gain, back to a prepared row.
    pub fn inverse(&self, gain: impl Fn(usize) -> f32) -> Layer<Matrix> {
        let weight = |j, i| if gain(j) > 0.0 { self.axes.row(i)[j] / gain(j) } else { 0.0 };
        let weights = Matrix::from_fn(self.axes.columns(), self.axes.rows(), weight);
        Layer::dense(Activation::Linear, weights, self.mean.clone())
    }
}

/// The sum of the outer products of the centred rows.
fn scatter(rows: &Prepared, mean: &Matrix, context: &Context) -> Result<Matrix> {
    const TILE: usize = 1024;
    let (width, mut tile) = (rows.width(), Matrix::default());
    let mut sum = Matrix::zeros(width, width);
    for first in (0..rows.rows()).step_by(TILE) {
        tile.reshape(TILE.min(rows.rows() - first), width);
        for (cells, row) in tile.iter_rows_mut().zip(first..) {
            rows.row(row).write_to(cells);
            cells.iter_mut().zip(mean.row(0)).for_each(|(cell, mean)| *cell -= mean);
        }
        Cpu::default().threaded().product(sum.view_mut(), Start::Output, tile.t(), tile.view());
        context.check()?;
    }
    Ok(sum)
}

/// The bias that makes `weights` act on centred rows.
fn centring(mean: &Matrix, weights: &Matrix) -> Matrix {
    Cpu::default().multiply(mean.view(), weights.view()).map(|value| -value)
}

/// Makes the largest loading of each column positive, as scikit-learn does.
fn with_fixed_signs(axes: &Matrix) -> Matrix {
    let mut largest = vec![0f32; axes.columns()];
    for row in axes.iter_rows() {
        largest
            .iter_mut()
            .zip(row)
            .filter(|(best, value)| value.abs() > best.abs())
            .for_each(|(best, &value)| *best = value);
    }
    Matrix::from_fn(axes.rows(), axes.columns(), |i, j| axes.row(i)[j] * largest[j].signum())
}
