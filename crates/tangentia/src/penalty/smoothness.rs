//! The two penalties on a layer's Jacobian (Rifai et al., 2011), which share its units' weight norms.
//!
//! For unit j, let a_j be the activation's slope at z_j and w_j the squared norm of its weights.
//! - Contraction: λ Σ_j a_j² w_j, which is λ ‖J(x)‖².
//! - Hessian: γ E Σ_j (a_j(x) - a_j(x + e))² w_j with e ~ N(0, σ²), which is γ E ‖J(x) - J(x + e)‖².
//!
//! Unit j sees e only as a shift of z_j by N(0, σ² w_j), and the sum is over units. So the noise is
//! drawn for each unit: the expectation is the same, and no second product is needed.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Random, View, ViewMut};

use crate::network::Curve;
use crate::network::formulas::normal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SmoothnessWeights {
    /// λ
    pub contraction: f64,
    /// γ
    pub hessian: f64,
    /// σ
    pub noise: f64,
}

pub(crate) struct Smoothness<B: Backend> {
    backend: B,
    weights: SmoothnessWeights,
    /// w, and the derivative of the loss by it.
    norms: B::Matrix,
    norm_slopes: B::Matrix,
    /// Each row's share of `norm_slopes`.
    shares: B::Matrix,
    noise: B::Matrix,
    losses: [B::Matrix; 2],
}

impl<B: Backend> Smoothness<B> {
    /// `None` where both weights are zero.
    pub fn new(backend: B, weights: SmoothnessWeights, rows: usize, units: usize) -> Option<Self> {
        (weights.contraction > 0.0 || weights.hessian > 0.0).then(|| Self {
            backend,
            weights,
            norms: backend.zeros(1, units),
            norm_slopes: backend.zeros(1, units),
            shares: backend.zeros(rows, units),
            noise: backend.zeros(if weights.hessian > 0.0 { rows } else { 0 }, units),
            losses: [(); 2].map(|()| backend.zeros(rows, 1)),
        })
    }

    /// Adds the gradient of the mean loss to `at_sums`, the gradient at z, and to `at_weights`.
    pub fn add_gradient<C: Curve>(
        &mut self,
        sums: View<B::Matrix>,
        weights: &B::Matrix,
        random: Random,
        mut at_sums: ViewMut<B::Matrix>,
        at_weights: &mut B::Matrix,
    ) {
        let Self { backend, norms, shares, noise, losses: [contraction_loss, hessian_loss], .. } = self;
        let share = |weight: f64| Input::Scalar(weight / sums.shape().0 as f64);
        backend.column_squares(norms, weights);
        let inputs =
            [Input::Output(0), Input::Cells(sums), Input::PerColumn(norms), share(self.weights.contraction)];
        backend.reduce(
            Contraction::<C>(PhantomData),
            inputs,
            [at_sums.reborrow(), shares.view_mut()],
            Some(contraction_loss.view_mut()),
        );
        if self.weights.hessian > 0.0 {
            backend.fill_uniform(noise, random);
            let (noise, deviation) = (Input::Cells(noise.view()), Input::Scalar(self.weights.noise));
            let inputs = [
                Input::Output(0),
                Input::Output(1),
                Input::Cells(sums),
                Input::PerColumn(norms),
                noise,
                deviation,
                share(self.weights.hessian),
            ];
            backend.reduce(
                Hessian::<C>(PhantomData),
                inputs,
                [at_sums, shares.view_mut()],
                Some(hessian_loss.view_mut()),
            );
        }
        backend.column_sums(&mut self.norm_slopes, shares.view());
        backend.map(
            ThroughNorm,
            [Input::Output(0), Input::Cells(weights.view()), Input::PerColumn(&self.norm_slopes)],
            [at_weights.view_mut()],
        );
    }

    /// The mean weighted loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.losses.iter().map(|losses| self.backend.total(losses, 0)).sum()
    }
}

struct Contraction<C>(PhantomData<C>);

impl<C: Curve> Formula<4, 2, 1> for Contraction<C> {
    #[inline(always)]
    fn apply<L: Lane>([at_sum, sum, norm, weight]: [L; 4]) -> ([L; 2], [L; 1]) {
        let [_, slope, bend] = C::at(sum);
        let weighted = slope * weight;
        ([(weighted * bend).mul_add(norm + norm, at_sum), weighted * slope], [weighted * slope * norm])
    }
}

struct Hessian<C>(PhantomData<C>);

impl<C: Curve> Formula<7, 2, 1> for Hessian<C> {
    #[inline(always)]
    fn apply<L: Lane>([at_sum, at_norm, sum, norm, uniform, deviation, weight]: [L; 7]) -> ([L; 2], [L; 1]) {
        let shift = normal(uniform) * deviation * norm.sqrt();
        let ([_, slope, bend], [_, moved_slope, moved_bend]) = (C::at(sum), C::at(sum + shift));
        let (change, weighted) = (slope - moved_slope, (slope - moved_slope) * weight);
        // The norm enters twice: as a factor, and through the size of the shift.
        let at_norm = weighted.mul_add(change - moved_bend * shift, at_norm);
        ([(weighted * (bend - moved_bend)).mul_add(norm + norm, at_sum), at_norm], [weighted * change * norm])
    }
}

struct ThroughNorm;

impl Formula<3, 1> for ThroughNorm {
    #[inline(always)]
    fn apply<L: Lane>([gradient, weight, norm_slope]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([weight.mul_add(norm_slope + norm_slope, gradient)], [])
    }
}

#[cfg(test)]
mod tests {
    use tangentia_compute::{Matrix, Reference};

    use super::*;
    use crate::network::{Sigmoid, Silu};

    const INPUT: [f64; 3] = [0.3, -0.8, 0.5];

    fn layer_weights() -> Matrix<f64> {
        Matrix::from_fn(3, 4, |i, j| 1.5 * f64::from(Random::new(1).child(i).signed(j)))
    }

    fn sum(input: [f64; 3], unit: usize, weights: &Matrix<f64>) -> f64 {
        input.iter().zip(weights.iter_rows()).map(|(value, row)| value * row[unit]).sum()
    }

    /// The penalty's value at `INPUT`, as a mean over `draws`.
    fn closed_form<C: Curve>(weights: SmoothnessWeights, draws: usize) -> f64 {
        let layer = layer_weights();
        let sums = Matrix::from_fn(draws, 4, |_, unit| sum(INPUT, unit, &layer));
        let mut penalty = Smoothness::new(Reference, weights, draws, 4).unwrap();
        penalty.add_gradient::<C>(
            sums.view(),
            &layer,
            Random::new(2),
            sums.clone().view_mut(),
            &mut layer.clone(),
        );
        penalty.loss()
    }

    /// The central difference of a vector function along each input.
    fn derivative(at: [f64; 3], function: impl Fn([f64; 3]) -> Vec<f64>) -> Vec<f64> {
        let moved = |axis: usize, step: f64| {
            function(std::array::from_fn(|i| at[i] + if i == axis { step } else { 0.0 }))
        };
        (0..3)
            .flat_map(|axis| {
                moved(axis, 1e-4).into_iter().zip(moved(axis, -1e-4)).map(|(a, b)| (a - b) / 2e-4)
            })
            .collect()
    }

    /// From the activation's values alone.
    fn jacobian<C: Curve>(at: [f64; 3], layer: &Matrix<f64>) -> Vec<f64> {
        derivative(at, |input| (0..4).map(|unit| C::at(sum(input, unit, layer))[0]).collect())
    }

    fn squared_norm(values: impl IntoIterator<Item = f64>) -> f64 {
        values.into_iter().map(|value| value * value).sum()
    }

    fn assert_near(actual: f64, expected: f64, tolerance: f64) {
        assert!((actual / expected - 1.0).abs() < tolerance, "{actual} against {expected}");
    }

    #[test]
    fn contraction_is_the_squared_norm_of_the_explicit_jacobian() {
        let (weights, layer) =
            (SmoothnessWeights { contraction: 1.0, ..SmoothnessWeights::default() }, layer_weights());
        assert_near(
            closed_form::<Sigmoid>(weights, 1),
            squared_norm(jacobian::<Sigmoid>(INPUT, &layer)),
            1e-6,
        );
        assert_near(closed_form::<Silu>(weights, 1), squared_norm(jacobian::<Silu>(INPUT, &layer)), 1e-6);
    }

    #[test]
    fn noise_for_each_unit_has_the_expectation_of_noise_on_the_input() {
        let (noise, draws, layer) = (0.7, 100_000, layer_weights());
        let gaussian = |draw: usize, axis: usize| {
            let uniform = |index| f64::from(Random::new(3).child(draw).uniform(2 * axis + index));
            (-2.0 * uniform(0).ln()).sqrt() * (std::f64::consts::TAU * uniform(1)).cos()
        };
        let here = jacobian::<Sigmoid>(INPUT, &layer);
        let change = |draw| {
            let there = jacobian::<Sigmoid>(
                std::array::from_fn(|axis| INPUT[axis] + noise * gaussian(draw, axis)),
                &layer,
            );
            squared_norm(here.iter().zip(there).map(|(a, b)| a - b))
        };
        let expected = (0..draws).map(change).sum::<f64>() / draws as f64;
        assert_near(
            closed_form::<Sigmoid>(SmoothnessWeights { contraction: 0.0, hessian: 1.0, noise }, draws),
            expected,
            0.015,
        );
    }

    #[test]
    fn under_small_noise_the_penalty_is_the_squared_norm_of_the_hessian() {
        let (noise, layer) = (1e-3, layer_weights());
        let exact = squared_norm(derivative(INPUT, |input| jacobian::<Sigmoid>(input, &layer)));
        assert_near(
            closed_form::<Sigmoid>(SmoothnessWeights { contraction: 0.0, hessian: 1.0, noise }, 100_000)
                / noise.powi(2),
            exact,
            0.015,
        );
    }
}
