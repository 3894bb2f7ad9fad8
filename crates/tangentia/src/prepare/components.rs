//! Leading principal components, from the covariance or by randomised subspace iteration (Halko et al., 2011).

use tangentia_compute::decompose::{orthonormal_columns, symmetric_eigen};
use tangentia_compute::{Buffer, Cpu, Matrix, Random, Start};

use super::covariance::Covariance;
use super::{Prepared, Training};
use crate::network::{Activation, Layer};
use crate::{Context, Error, Result, Row};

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

    /// The directions to carry for `count` components, and the passes to take.
    fn plan(self, count: usize) -> (usize, usize) {
        match self {
            Self::Rough => (count + 16, 2),
            Self::Fine if count <= 64 => (2 * count + 32, 7),
            Self::Fine => (count + 96, 4),
        }
    }

    /// Whether dense rows give their whole covariance for less than the passes would cost.
    pub fn is_tall(self, (rows, width): (usize, usize), count: usize) -> bool {
        let (carried, passes) = self.plan(count);
        self == Self::Fine && width * (rows + 40 * width) < (2 * passes + 1) * carried * rows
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
        let (carried, passes) = precision.plan(count);
        let transposed_product = sample.transposed_product(cpu);
        let mean = transposed_product(&Matrix::from_fn(rows, 1, |_, _| 1.0 / rows as f32)).transposed();
        if width <= 2 * carried
            || matches!(sample, Prepared::Dense(_)) && precision.is_tall((rows, width), count)
        {
            let (mut covariance, meter) = (Covariance::around(mean), context.stage("components", rows));
            for first in (0..rows).step_by(covariance.rows_at_once()) {
                let height = covariance.rows_at_once().min(rows - first);
                covariance.add(sample, first..first + height);
                meter.advance(height)?;
            }
            return Self::of_covariance(&covariance, count);
        }
        let meter = context.stage("components", passes);
        let (mut basis, mut scores) =
            (Matrix::from_fn(width, carried, |i, j| random.child(i).signed(j)), Matrix::zeros(rows, carried));
        for _ in 0..passes {
            sample.product(cpu, &mut scores, Start::Row(&centring(&mean, &basis)), &basis);
            context.check()?;
            basis = orthonormal_columns(&transposed_product(&scores)).ok_or_else(Error::too_large)?;
            meter.advance(1)?;
        }
        sample.product(cpu, &mut scores, Start::Row(&centring(&mean, &basis)), &basis);
        let (variances, rotation) = leading(&cpu.multiply(scores.t(), scores.view()), rows, count)?;
        let axes = with_fixed_signs(&cpu.multiply(basis.view(), rotation.view()));
        let mean_square =
            (0..rows).map(|row| f64::from(sample.squared_length(row))).sum::<f64>() / rows as f64;
        let total_variance = mean_square - mean.cells().map(|mean| f64::from(mean).powi(2)).sum::<f64>();
        Ok(Self { mean, axes, total_variance: total_variance.max(variances.iter().sum()), variances })
    }

    /// The exact components of all rows, in one pass that holds few of them.
    pub fn of_all(training: &Training, count: usize, context: &Context) -> Result<Self> {
        context.reserve(48.0 * (training.width() as f64).powi(2))?;
        let (scaler, mut shift) = (&training.scaler, Matrix::zeros(1, training.width()));
        // The cells that stand in for missing ones are the columns' means.
        scaler.prepare_dense(Row::Dense(&scaler.fill), shift.row_mut(0));
        let (mut covariance, meter) =
            (Covariance::around(shift), context.stage("components", training.rows()));
        training.for_each_tile(
            &(0..training.rows()).collect::<Vec<_>>(),
            covariance.rows_at_once(),
            |tile| {
                covariance.add(tile, 0..tile.rows());
                meter.advance(tile.rows())
            },
        )?;
        Self::of_covariance(&covariance, count)
    }

    fn of_covariance(covariance: &Covariance, count: usize) -> Result<Self> {
        let ((mean, scatter), rows) = (covariance.finish(), covariance.rows);
        let (variances, axes) = leading(&scatter, rows, count)?;
        let trace: f64 = (0..scatter.rows()).map(|column| f64::from(scatter.row(column)[column])).sum();
        let total_variance = (trace / rows as f64).max(variances.iter().sum());
        Ok(Self { mean, axes: with_fixed_signs(&axes), variances, total_variance })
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

/// The `count` largest variances of so many rows with this scatter, and their directions.
pub(super) fn leading(scatter: &Matrix, rows: usize, count: usize) -> Result<(Vec<f64>, Matrix)> {
    let (values, vectors) = symmetric_eigen(scatter).ok_or_else(Error::too_large)?;
    let variances = values[..count].iter().map(|value| value.max(0.0) / rows as f64).collect();
    Ok((variances, Matrix::from_fn(vectors.rows(), count, |i, j| vectors.row(i)[j])))
}

/// The bias that makes `weights` act on centred rows.
fn centring(mean: &Matrix, weights: &Matrix) -> Matrix {
    Cpu::default().multiply(mean.view(), weights.view()).map(|value| -value)
}

/// Makes the largest loading of each column positive, as scikit-learn does.
pub(super) fn with_fixed_signs(axes: &Matrix) -> Matrix {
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
