//! How far a decoded row is from the row, summed over the columns with a weight for each.

use std::marker::PhantomData;

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, View};

use crate::network::{Activation, Curve, Identity, Sigmoid};

/// The decoder's last activation, and the loss after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    /// (z - t)²
    Squared,
    /// (s(z) - t)²
    SigmoidSquared,
    /// -t ln s(z) - (1 - t) ln(1 - s(z))
    CrossEntropy,
}

impl Fit {
    pub fn activation(self) -> Activation {
        if self == Self::Squared { Activation::Linear } else { Activation::Sigmoid }
    }
}

pub(crate) struct Reconstruction<B: Backend> {
    backend: B,
    fit: Fit,
    losses: B::Matrix,
}

impl<B: Backend> Reconstruction<B> {
    pub fn new(backend: B, fit: Fit, rows: usize) -> Self {
        Self { backend, fit, losses: backend.zeros(rows, 1) }
    }

    /// Replaces `sums`, the decoder's output before its activation, with the gradient of the mean loss there.
    pub fn gradient(
        &mut self,
        sums: &mut B::Matrix,
        target: View<B::Matrix>,
        column_weights: Input<B::Matrix>,
    ) {
        let inputs = [
            Input::Output(0),
            Input::Cells(target),
            column_weights,
            Input::Scalar(1.0 / self.losses.rows() as f64),
        ];
        let (outputs, losses) = ([sums.view_mut()], Some(self.losses.view_mut()));
        match self.fit {
            Fit::Squared => self.backend.reduce(Squared::<Identity>(PhantomData), inputs, outputs, losses),
            Fit::SigmoidSquared => {
                self.backend.reduce(Squared::<Sigmoid>(PhantomData), inputs, outputs, losses)
            }
            Fit::CrossEntropy => self.backend.reduce(CrossEntropy, inputs, outputs, losses),
        }
    }

    /// The mean loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.backend.total(&self.losses, 0) / self.losses.rows() as f64
    }
}

struct Squared<C>(PhantomData<C>);

impl<C: Curve> Formula<4, 1, 1> for Squared<C> {
    #[inline(always)]
    fn apply<L: Lane>([sum, target, weight, share]: [L; 4]) -> ([L; 1], [L; 1]) {
        let [value, slope, _] = C::at(sum);
        let weighted = (value - target) * weight;
        ([weighted * slope * (share + share)], [weighted * (value - target)])
    }
}

struct CrossEntropy;

impl Formula<4, 1, 1> for CrossEntropy {
    #[inline(always)]
    fn apply<L: Lane>([sum, target, weight, share]: [L; 4]) -> ([L; 1], [L; 1]) {
        // Written in s(|z|), which is at least a half, so that its logarithm is safe.
        let (zero, likelier) = (sum.constant(0.0), Sigmoid::at(sum.max(-sum))[0]);
        let value = sum.if_below(zero, sum.constant(1.0) - likelier, likelier);
        ([(value - target) * weight * share], [(sum.max(zero) - target * sum - likelier.ln()) * weight])
    }
}
