//! Adam (Kingma and Ba, 2015) and SGD with momentum. Weight decay is kept apart from the gradient.

use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

use super::Schedule;
use crate::{Config, Optimizer};

const MEAN_MEMORY: f64 = 0.9;
const SQUARE_MEMORY: f64 = 0.99;
/// Added to every gradient, so that the moments of an idle weight never become subnormal.
const TRICKLE: f64 = 1e-16;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Rule {
    Adam,
    Sgd { momentum: f64 },
}

impl Rule {
    pub fn of(config: &Config) -> Self {
        match config.optimizer.unwrap_or_default() {
            Optimizer::Adam => Self::Adam,
            Optimizer::Sgd => Self::Sgd { momentum: config.momentum.unwrap_or(0.9) },
        }
    }
}

/// The running mean of a tensor's gradient, and of its square.
pub(super) struct Moments<M>(pub [M; 2]);

impl<M: Buffer> Moments<M> {
    pub fn new<B: Backend<Matrix = M>>(backend: B, tensor: &M) -> Self {
        Self([(); 2].map(|()| backend.zeros(tensor.rows(), tensor.columns())))
    }

    /// `sum` is the gradient summed over the shards, and the schedule's rate is that of this step.
    pub fn update<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        weights: &mut M,
        sum: &M,
        step: usize,
        schedule: Schedule,
    ) {
        let (Schedule { rate, weight_decay, shards, .. }, [mean, square]) = (schedule, &mut self.0);
        let (weight, old_mean, sum, keep) = (
            Input::Output(0),
            Input::Output(1),
            Input::Cells(sum.view()),
            Input::Scalar(1.0 - rate * weight_decay),
        );
        match schedule.rule {
            Rule::Adam => {
                let filled = |memory: f64| 1.0 - memory.powf(step as f64 + 1.0);
                let rate = Input::Scalar(rate * filled(SQUARE_MEMORY).sqrt() / filled(MEAN_MEMORY));
                backend.map(
                    Adam,
                    [weight, old_mean, Input::Output(2), sum, rate, keep],
                    [weights.view_mut(), mean.view_mut(), square.view_mut()],
                );
            }
            Rule::Sgd { momentum } => {
                let inputs = [
                    weight,
                    old_mean,
                    sum,
                    Input::Scalar(momentum),
                    Input::Scalar(rate / shards as f64),
                    keep,
                ];
                backend.map(Sgd, inputs, [weights.view_mut(), mean.view_mut()]);
            }
        }
    }
}

struct Adam;

impl Formula<6, 3> for Adam {
    #[inline(always)]
    fn apply<L: Lane>([weight, mean, square, gradient, rate, keep]: [L; 6]) -> ([L; 3], [L; 0]) {
        let gradient = gradient + TRICKLE;
        let mean = (gradient - mean).mul_add(mean.constant(1.0 - MEAN_MEMORY), mean);
        let square = (gradient * gradient - square).mul_add(mean.constant(1.0 - SQUARE_MEMORY), square);
        ([weight * keep - rate * mean / (square.sqrt() + 1e-8), mean, square], [])
    }
}

struct Sgd;

impl Formula<6, 2> for Sgd {
    #[inline(always)]
    fn apply<L: Lane>([weight, velocity, gradient, momentum, rate, keep]: [L; 6]) -> ([L; 2], [L; 0]) {
        let velocity = velocity.mul_add(momentum, gradient + TRICKLE);
        ([weight * keep - rate * velocity, velocity], [])
    }
}

#[cfg(test)]
mod tests {
    use tangentia_compute::{Matrix, Reference};

    use super::*;

    /// A weight of 1 after the gradients 2 and -1, each the mean of two shards, at a rate of 0.1.
    fn after_two_steps(rule: Rule) -> f64 {
        let mut weight = Matrix::from_row(&[1.0]);
        let mut moments = Moments::new(Reference, &weight);
        for (step, sum) in [4.0, -2.0].into_iter().enumerate() {
            moments.update(
                Reference,
                &mut weight,
                &Matrix::from_row(&[sum]),
                step,
                Schedule::new("", 2, 2, rule, 0.1),
            );
        }
        weight.row(0)[0]
    }

    #[test]
    fn both_rules_follow_their_definitions() {
        assert!(
            (after_two_steps(Rule::Sgd { momentum: 0.9 }) - (1.0 - 0.2 - 0.1 * (1.8 - 1.0))).abs() < 1e-12
        );
        let second = (0.08 / 0.19) / (0.0496f64 / 0.0199).sqrt();
        assert!((after_two_steps(Rule::Adam) - (0.9 - 0.1 * second)).abs() < 1e-7);
    }
}
