//! A fully connected layer, forward and backward.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Random, Start, View, ViewMut};

use super::formulas::Multiply;
use super::{Activation, Batch, Layer};

/// What the backward pass needs from the forward one.
pub(super) struct Trace<M> {
    activation: Activation,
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
        self.activation.apply(backend, output, &mut self.slope);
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

    /// `delta` comes as the gradient at the output, and leaves as the gradient before the activation.
    pub fn parameter_gradient<B: Backend<Matrix = M>>(
        &self,
        backend: B,
        input: View<M>,
        delta: &mut M,
        gradient: &mut Layer<M>,
    ) {
        if self.activation != Activation::Linear {
            backend.map(Multiply, [Input::Output(0), Input::Cells(self.slope.view())], [delta.view_mut()]);
        }
        backend.product(gradient.tensors[0].view_mut(), Start::Zero, input.t(), delta.view());
        backend.column_sums(&mut gradient.tensors[1], delta.view());
    }

    pub fn input_gradient<B: Backend<Matrix = M>>(
        backend: B,
        layer: &Layer<M>,
        delta: &M,
        target: ViewMut<M>,
        start: Start<M>,
    ) {
        backend.product(target, start, delta.view(), layer.weights().t());
    }
}

struct Dropout;

impl Formula<5, 2> for Dropout {
    #[inline(always)]
    fn apply<L: Lane>([value, slope, uniform, share, gain]: [L; 5]) -> ([L; 2], [L; 0]) {
        let factor = uniform.if_below(share, gain.constant(0.0), gain);
        ([value * factor, slope * factor], [])
    }
}
