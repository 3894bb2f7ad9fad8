//! The decoder's last layer, solved for the full columns.
//!
//! Training sees only the leading components, but the decoder's hidden units also predict much of what
//! lies outside them. Ridge regression of the remaining error on those units recovers it in one pass.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Start};

use crate::network::{Activation, Layer};
use crate::prepare::Prepared;
use crate::{Error, Result};

/// One linear layer from `hidden` to `rows`: `trained` then `inverse`, corrected as far as the rows support it.
pub(super) fn solve(
    hidden: &Matrix,
    rows: &Prepared,
    trained: &Layer<Matrix>,
    inverse: &Layer<Matrix>,
) -> Result<Layer<Matrix>> {
    let (cpu, (count, units)) = (Cpu::default().threaded(), hidden.view().shape());
    let ones = Matrix::from_fn(count, 1, |_, _| 1.0 / count as f32);
    let hidden_mean = cpu.multiply(ones.t(), hidden.view());
    let centred = Matrix::from_fn(count, units, |i, j| hidden.row(i)[j] - hidden_mean.row(0)[j]);
    let (scatter, axes) =
        symmetric_eigen(&cpu.multiply(centred.t(), centred.view())).ok_or_else(Error::too_large)?;

    // Along each eigenvector of the hidden units the regression is independent of the others.
    let mut weights = cpu.multiply(trained.weights().view(), inverse.weights().view());
    let prior = cpu.multiply(weights.t(), axes.view());
    let mut residual = rows.transposed_product(cpu)(&cpu.multiply(centred.view(), axes.view()));
    let row_squares: f64 = (0..count).map(|row| f64::from(rows.squared_length(row))).sum();
    let mut error =
        row_squares - count as f64 * inverse.bias().cells().map(|mean| f64::from(mean).powi(2)).sum::<f64>();
    let mut explained = vec![0.0; units];
    for (cross, prior) in residual.iter_rows_mut().zip(prior.iter_rows()) {
        for unit in 0..units {
            let (seen, expected) = (f64::from(cross[unit]), scatter[unit] * f64::from(prior[unit]));
            error -= f64::from(prior[unit]) * (2.0 * seen - expected);
            explained[unit] += (seen - expected).powi(2);
            cross[unit] = (seen - expected) as f32;
        }
    }
    let ridge = best_ridge(&scatter, &explained, error, count);
    let steps = Matrix::from_fn(units, units, |i, j| {
        (f64::from(axes.row(i)[j]) / (scatter[j].max(0.0) + ridge)) as f32
    });
    cpu.product(weights.view_mut(), Start::Output, steps.view(), residual.t());

    let mut bias = inverse.bias().clone();
    cpu.product(bias.view_mut(), Start::Output, hidden_mean.map(|mean| -mean).view(), weights.view());
    Ok(Layer::dense(Activation::Linear, weights, bias))
}

/// The ridge with the lowest generalised cross-validation score (Golub, Heath and Wahba, 1979).
fn best_ridge(scatter: &[f64], explained: &[f64], error: f64, rows: usize) -> f64 {
    let score = |ridge: &f64| {
        let (mut left, mut freedom) = (error, 1.0);
        for (scatter, explained) in scatter.iter().map(|scatter| scatter.max(0.0)).zip(explained) {
            left -= explained * (scatter + 2.0 * ridge) / (scatter + ridge).powi(2);
            freedom += scatter / (scatter + ridge);
        }
        // The floor keeps rounding from passing for a perfect fit.
        left.max(1e-4 * error.abs()) / (1.0 - freedom / rows as f64).max(1e-9).powi(2)
    };
    let ridges =
        (-11..=6).map(|half_decades| scatter[0].max(1e-20) * 10f64.powf(f64::from(half_decades) / 2.0));
    ridges.rev().min_by(|a, b| score(a).total_cmp(&score(b))).expect("there are ridges")
}
