//! A fully connected layer, forward and backward.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Random, Start, View};

use super::formulas::Multiply;
use super::{Activation, Batch, Layer};

/// What the backward pass needs from the forward one.
pub(super) struct Trace<M> {
    activation: Activation,
    /// It has no rows where no derivative is taken.
    slope: M,
    noise: Option<M>,
}

impl<M: Buffer> Trace<M> {
    pub fn new<B: Backend<Matrix = M>>(
        backend: B,
        activation: Activation,
        rows: usize,
        outputs: usize,
    ) -> Self {
        Self {
            activation,
            noise: None,
            slope: backend.zeros(if activation == Activation::Linear { 0 } else { rows }, outputs),
        }
    }

    pub fn forward<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        input: Batch<M>,
        output: &mut M,
    ) {
        input.product(backend, output, Start::Row(layer.bias()), layer.weights());
        self.activation.apply(backend, output, Some(&mut self.slope).filter(|slope| slope.rows() > 0));
    }

    /// Silences a random `share` of a non-linear layer's outputs, and scales up the rest.
    pub fn drop_out<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        output: &mut M,
        share: f64,
        random: Random,
    ) {
        if share > 0.0 && self.activation != Activation::Linear {
            let noise = self.noise.get_or_insert_with(|| output.clone());
            backend.fill_uniform(noise, random);
            let inputs = [
                Input::Output(0),
                Input::Output(1),
                Input::Cells(noise.view()),
                Input::Scalar(share),
                Input::Scalar(1.0 / (1.0 - share)),
            ];
            backend.map(Dropout, inputs, [output.view_mut(), self.slope.view_mut()]);
        }
    }

    /// The change of the output for a `change` of the input.
    pub fn push<B: Backend<Matrix = M>>(
        &self,
        backend: B,
        layer: &Layer<M>,
        change: View<M>,
        output: &mut M,
    ) {
        backend.product(output.view_mut(), Start::Zero, change, layer.weights().view());
        self.through_activation(backend, output);
    }

    /// Multiplies by the activation's slope, which serves in both directions.
    pub fn through_activation<B: Backend<Matrix = M>>(&self, backend: B, cells: &mut M) {
        if self.activation != Activation::Linear {
            backend.map(Multiply, [Input::Output(0), Input::Cells(self.slope.view())], [cells.view_mut()]);
        }
    }
}

/// `delta` is the gradient before the activation.
pub(super) fn parameter_gradient<B: Backend>(
    backend: B,
    input: View<B::Matrix>,
    delta: &B::Matrix,
    gradient: &mut Layer<B::Matrix>,
) {
    backend.product(gradient.tensors[0].view_mut(), Start::Zero, input.t(), delta.view());
    backend.column_sums(&mut gradient.tensors[1], delta.view());
}

struct Dropout;

impl Formula<5, 2> for Dropout {
    #[inline(always)]
    fn apply<L: Lane>([value, slope, uniform, share, gain]: [L; 5]) -> ([L; 2], [L; 0]) {
        let factor = uniform.if_below(share, gain.constant(0.0), gain);
        ([value * factor, slope * factor], [])
    }
}
