//! A layer of anchors, forward and backward.
//!
//! Its output is a softmax-weighted mean of the values at nearby anchors. Moving one anchor's value
//! moves only the rows near it, so a map can be laid out nearly as freely as UMAP's, and still be a function.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Start, View, ViewMut};

use super::Layer;
use super::formulas::{AddProduct, Exponentiate, Largest, Multiply, RowDot};

/// What the backward pass needs from the forward one, and its own buffers.
pub(super) struct Trace<M> {
    gain: f64,
    /// The centres times the gain.
    keys: M,
    /// bias - |centre|² / 2: with the keys it gives the logits, up to a constant in each row.
    offsets: M,
    half_squares: M,
    /// The softmax before it is divided by `totals`.
    weights: M,
    largest: M,
    totals: M,
    output: M,
    /// The gradient at the logits.
    delta: M,
}

impl<M: Buffer> Trace<M> {
    pub fn new<B: Backend<Matrix = M>>(backend: B, layer: &Layer<M>, gain: f32, rows: usize) -> Self {
        let (inputs, anchors) = layer.weights().view().shape();
        Self {
            gain: gain.into(),
            keys: backend.zeros(inputs, anchors),
            offsets: backend.zeros(1, anchors),
            half_squares: backend.zeros(inputs, anchors),
            weights: backend.zeros(rows, anchors),
            largest: backend.zeros(rows, 1),
            totals: backend.zeros(rows, 1),
            output: backend.zeros(rows, layer.outputs()),
            delta: backend.zeros(rows, anchors),
        }
    }

    pub fn forward<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        input: View<M>,
        output: &mut M,
    ) {
        let Self { keys, offsets, half_squares, weights, largest, totals, .. } = self;
        let inputs = [Input::Cells(layer.weights().view()), Input::Scalar(self.gain)];
        backend.map(Keys, inputs, [keys.view_mut(), half_squares.view_mut()]);
        backend.column_sums(offsets, half_squares.view());
        backend.map(
            AddProduct,
            [Input::PerColumn(layer.bias()), Input::Output(0), Input::Scalar(-1.0)],
            [offsets.view_mut()],
        );

        backend.product(weights.view_mut(), Start::Row(offsets), input, keys.view());
        backend.reduce(Largest, [Input::Cells(weights.view())], [], Some(largest.view_mut()));
        let inputs = [Input::Output(0), Input::PerRow(largest.view(), 0)];
        backend.reduce(Exponentiate, inputs, [weights.view_mut()], Some(totals.view_mut()));
        backend.product(output.view_mut(), Start::Zero, weights.view(), layer.tensors[2].t());
        backend.map(Divide, [Input::Output(0), Input::PerRow(totals.view(), 0)], [output.view_mut()]);
        backend.map(Multiply, [Input::Cells(output.view()), Input::Scalar(1.0)], [self.output.view_mut()]);
    }

    /// The change of the output for a `change` of the input.
    pub fn push<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        change: View<M>,
        output: &mut M,
    ) {
        let Self { keys, weights, largest: sums, totals, delta, .. } = self;
        backend.product(delta.view_mut(), Start::Zero, change, keys.view());
        backend.map(Multiply, [Input::Output(0), Input::Cells(weights.view())], [delta.view_mut()]);
        backend.reduce(RowDot, [Input::Cells(delta.view()), Input::Scalar(1.0)], [], Some(sums.view_mut()));
        backend.product(output.view_mut(), Start::Zero, delta.view(), layer.tensors[2].t());
        let inputs = [
            Input::Output(0),
            Input::Cells(self.output.view()),
            Input::PerRow(sums.view(), 0),
            Input::PerRow(totals.view(), 0),
        ];
        backend.map(QuotientChange, inputs, [output.view_mut()]);
    }

    /// Takes `delta`, the gradient at the output, to the logits. It is left divided by the totals.
    pub fn inner_gradient<B: Backend<Matrix = M>>(&mut self, backend: B, layer: &Layer<M>, delta: &mut M) {
        backend.map(Divide, [Input::Output(0), Input::PerRow(self.totals.view(), 0)], [delta.view_mut()]);
        let pull = &mut self.largest;
        backend.reduce(
            RowDot,
            [Input::Cells(delta.view()), Input::Cells(self.output.view())],
            [],
            Some(pull.view_mut()),
        );
        backend.product(self.delta.view_mut(), Start::Zero, delta.view(), layer.tensors[2].view());
        let inputs = [Input::Output(0), Input::PerRow(pull.view(), 0), Input::Cells(self.weights.view())];
        backend.map(LogitGradient, inputs, [self.delta.view_mut()]);
    }

    pub fn parameter_gradient<B: Backend<Matrix = M>>(
        &self,
        backend: B,
        layer: &Layer<M>,
        input: View<M>,
        delta: &M,
        gradient: &mut Layer<M>,
    ) {
        let [centres, bias, values] = &mut gradient.tensors[..] else {
            unreachable!("anchors have three tensors")
        };
        backend.product(values.view_mut(), Start::Zero, delta.t(), self.weights.view());
        backend.column_sums(bias, self.delta.view());
        backend.product(centres.view_mut(), Start::Zero, input.t(), self.delta.view());
        let inputs = [
            Input::Output(0),
            Input::Scalar(self.gain),
            Input::Cells(layer.weights().view()),
            Input::PerColumn(bias),
        ];
        backend.map(CentreGradient, inputs, [centres.view_mut()]);
    }

    pub fn input_gradient<B: Backend<Matrix = M>>(&self, backend: B, target: ViewMut<M>, start: Start<M>) {
        backend.product(target, start, self.delta.view(), self.keys.t());
    }
}

struct Keys;

impl Formula<2, 2> for Keys {
    #[inline(always)]
    fn apply<L: Lane>([centre, gain]: [L; 2]) -> ([L; 2], [L; 0]) {
        ([centre * gain, centre * centre * 0.5], [])
    }
}

struct Divide;

impl Formula<2, 1> for Divide {
    #[inline(always)]
    fn apply<L: Lane>([a, b]: [L; 2]) -> ([L; 1], [L; 0]) {
        ([a / b], [])
    }
}

struct QuotientChange;

impl Formula<4, 1> for QuotientChange {
    #[inline(always)]
    fn apply<L: Lane>([of_sum, quotient, of_total, total]: [L; 4]) -> ([L; 1], [L; 0]) {
        ([(of_sum - quotient * of_total) / total], [])
    }
}

struct LogitGradient;

impl Formula<3, 1> for LogitGradient {
    #[inline(always)]
    fn apply<L: Lane>([along_value, along_output, weight]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([(along_value - along_output) * weight], [])
    }
}

struct CentreGradient;

impl Formula<4, 1> for CentreGradient {
    #[inline(always)]
    fn apply<L: Lane>([through_keys, gain, centre, bias_gradient]: [L; 4]) -> ([L; 1], [L; 0]) {
        ([through_keys * gain - centre * bias_gradient], [])
    }
}
