//! Components of very wide data, where a sample that fits in memory holds more noise than structure.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Start};

use super::components::{leading, with_fixed_signs};
use super::{Components, Precision, Prepared, Training};
use crate::{Context, Result};

/// The rows of each further pass, in halves of the number of columns.
const PASSES: [usize; 3] = [1, 2, 4];
/// Directions that are carried beside the wanted ones.
const SPARE: usize = 16;

impl Components {
    /// Rough components of `sample`. Where it has few rows for its columns, they are refined on more of `pool`.
    pub fn refined(
        training: &Training,
        pool: &[u32],
        sample: &Prepared,
        count: usize,
        random: Random,
        context: &Context,
    ) -> Result<Self> {
        let sizes = PASSES.map(|halves| (halves * training.width() / 2).min(pool.len()));
        let sizes: Vec<usize> = sizes.into_iter().filter(|&size| size > sample.rows()).collect();
        let carried = if sizes.is_empty() { count } else { (count + SPARE).min(training.width()) };
        let mut components = Self::of(sample, carried, Precision::Rough, random, context)?;
        for (pass, &size) in sizes.iter().enumerate() {
            let places = random.named("passes").child(pass).spread(size, pool.len());
            let rows: Vec<usize> = places.into_iter().map(|place| pool[place] as usize).collect();
            let kept = if pass + 1 == sizes.len() { count } else { carried };
            components = components.after_pass(training, &rows, kept, context)?;
        }
        Ok(components)
    }

    /// For the axes A and the rows' scatter C: the components of Nyström's estimate CA (AᵀCA)⁻¹ AᵀC.
    fn after_pass(
        &self,
        training: &Training,
        rows: &[usize],
        count: usize,
        context: &Context,
    ) -> Result<Self> {
        let (cpu, (width, carried)) = (Cpu::default().threaded(), self.axes.view().shape());
        // A last score of 1 gives the sum of the rows.
        let padded = |matrix: &Matrix, last: f32| {
            Matrix::from_fn(matrix.rows(), carried + 1, |i, j| matrix.row(i).get(j).copied().unwrap_or(last))
        };
        let (axes, bias) = (padded(&self.axes, 0.0), padded(self.projection(|_| 1.0).bias(), 1.0));
        let (mut sums, mut scores) = (Matrix::zeros(width, carried + 1), Matrix::default());
        let meter = context.stage("refining components", rows.len());
        training.for_each_tile(rows, training.rows_within(1 << 23).max(64), |tile| {
            scores.reshape(tile.rows(), carried + 1);
            tile.product(cpu, &mut scores, Start::Row(&bias), &axes);
            match tile {
                Prepared::Dense(tile) => cpu.product(sums.view_mut(), Start::Output, tile.t(), scores.view()),
                Prepared::Sparse(tile) => {
                    cpu.sparse_product(sums.view_mut(), Start::Output, &tile.transposed(), scores.view())
                }
            }
            meter.advance(tile.rows())
        })?;

        let mean = Matrix::from_fn(1, width, |_, i| sums.row(i)[carried] / rows.len() as f32);
        let moved = Matrix::from_fn(1, width, |_, i| mean.row(0)[i] - self.mean.row(0)[i]);
        let mean_scores = cpu.multiply(moved.view(), self.axes.view());
        let image = Matrix::from_fn(width, carried, |i, j| {
            (sums.row(i)[j] - sums.row(i)[carried] * mean_scores.row(0)[j]) / rows.len() as f32
        });
        let (factor, _) = whitened(&image, &cpu.multiply(self.axes.t(), image.view()), carried)?;
        let (axes, variances) = whitened(&factor, &cpu.multiply(factor.t(), factor.view()), count)?;
        let total_variance = self.total_variance.max(variances.iter().sum());
        Ok(Self { mean, axes: with_fixed_signs(&axes), variances, total_variance })
    }
}

/// `matrix` V Λ^(-1/2) and Λ, for the leading eigenpairs of `square`. Those lost in rounding count as zero.
fn whitened(matrix: &Matrix, square: &Matrix, count: usize) -> Result<(Matrix, Vec<f64>)> {
    let (values, vectors) = leading(square, 1, count)?;
    let values: Vec<f64> =
        values.iter().map(|&value| if value > 1e-6 * values[0] { value } else { 0.0 }).collect();
    let scaled =
        |i: usize, j: usize| if values[j] > 0.0 { vectors.row(i)[j] / values[j].sqrt() as f32 } else { 0.0 };
    let turn = Matrix::from_fn(vectors.rows(), count, scaled);
    Ok((Cpu::default().threaded().multiply(matrix.view(), turn.view()), values))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prepare::Scaler;
    use crate::{Dataset, Rows};

    #[test]
    fn a_direction_that_a_small_sample_misses_is_found_with_its_variance() {
        // Uniform noise of variance 1/3 around 5, and a variance of 2 along the first column.
        let (rows, width, context) = (2400, 1200, Context::default());
        let cell = |cell: usize| {
            5.0 + Random::new(1).signed(cell) * if cell.is_multiple_of(width) { 6f32.sqrt() } else { 1.0 }
        };
        let data =
            Dataset::from(Rows::dense(width, (0..rows * width).map(cell).collect::<Vec<_>>()).unwrap());
        let training = Training::with_scaler(&data, Scaler::identity(width), &context).unwrap();
        let (sample, pool) =
            (training.sample(40, Random::new(2)).unwrap(), (0..rows as u32).collect::<Vec<_>>());
        let first =
            |pool| Components::refined(&training, pool, &sample, 2, Random::new(3), &context).unwrap();
        let (rough, refined) = (first(&pool[..40]), first(&pool));
        assert!(
            rough.axes.row(0)[0].abs() < 0.5 && refined.axes.row(0)[0] > 0.85,
            "{:?}",
            refined.axes.row(0)
        );
        assert!((refined.variances[0] - 2.0).abs() < 0.4, "{:?}", refined.variances);
    }
}
