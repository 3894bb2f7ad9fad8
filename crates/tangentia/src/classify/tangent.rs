//! Tangent propagation along learned tangents: the manifold tangent classifier (Rifai et al., 2011).
//!
//! The loss of a row is weight · |∂p/∂x · u|², for the class probabilities p and one unit tangent u. The
//! tangent is JᵀJg, for the frozen encoder's Jacobian J and the gradient g of the row's cross-entropy: the way
//! along the manifold that harms the row most. It counts as fixed. The derivative is a difference over a step.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Random};

use super::objective::{Surprise, exponentiate};
use crate::network::formulas::{AddProduct, RowDot};
use crate::network::{Batch, Layer, Pass};

#[derive(Clone, Copy)]
pub(super) struct Tangents<'a, M> {
    pub encoder: &'a [Layer<M>],
    pub weight: f64,
    /// In the units of the prepared rows.
    pub step: f64,
}

impl<M> Tangents<'_, M> {
    /// What a squared change of the probabilities costs.
    fn factor(&self) -> f64 {
        self.weight / self.step.powi(2)
    }
}

pub(super) struct Propagation<B: Backend> {
    backend: B,
    encoder: Pass<B>,
    moved: B::Matrix,
    at_code: B::Matrix,
    pass: Pass<B>,
    gradients: Vec<Layer<B::Matrix>>,
    /// What the term adds to the gradient at the logits of the rows themselves.
    pub at_logits: B::Matrix,
    totals: B::Matrix,
    scratch: B::Matrix,
    /// For each row: the squared change of p, and its products with p before and after the step.
    sums: B::Matrix,
}

impl<B: Backend> Propagation<B> {
    pub fn new(backend: B, encoder: &[Layer<B::Matrix>], layers: &[Layer<B::Matrix>], rows: usize) -> Self {
        let outputs = |layers: &[Layer<B::Matrix>]| layers.last().map_or(0, Layer::outputs);
        let [moved, at_code, at_logits, totals, scratch, sums] =
            [layers[0].inputs(), outputs(encoder), outputs(layers), 1, 1, 3]
                .map(|columns| backend.zeros(rows, columns));
        let (encoder, pass) = (Pass::new(backend, encoder, rows), Pass::new(backend, layers, rows));
        Self {
            backend,
            encoder,
            moved,
            at_code,
            pass,
            gradients: layers.to_vec(),
            at_logits,
            totals,
            scratch,
            sums,
        }
    }

    /// Moves each row a step along its tangent. `wanted` holds the rows' classes, and `numbers` those of the logits.
    pub fn step(
        &mut self,
        &Tangents { encoder, step, .. }: &Tangents<B::Matrix>,
        layers: &[Layer<B::Matrix>],
        [rows, wanted, numbers]: [&B::Matrix; 3],
    ) {
        let Self { backend, encoder: frozen, pass, moved, at_code, at_logits, totals, scratch, .. } = self;
        let logits = pass.forward(layers, Batch::Dense(rows.view()));
        exponentiate(*backend, logits, scratch, totals);
        let (total, wanted) = (Input::PerRow(totals.view(), 0), Input::PerRow(wanted.view(), 0));
        let inputs =
            [Input::Cells(logits.view()), total, Input::PerColumn(numbers), wanted, Input::Scalar(1.0)];
        backend.reduce(Surprise, inputs, [at_logits.view_mut()], Some(scratch.view_mut()));
        frozen.forward(encoder, Batch::Dense(rows.view()));
        std::mem::swap(frozen.push(encoder, pass.pull(layers, at_logits.view()).view()), at_code);
        std::mem::swap(frozen.pull(encoder, at_code.view()), moved);
        backend.reduce(
            RowDot,
            [Input::Cells(moved.view()), Input::Cells(moved.view())],
            [],
            Some(scratch.view_mut()),
        );
        backend.map(
            Along,
            [
                Input::Cells(rows.view()),
                Input::Output(0),
                Input::PerRow(scratch.view(), 0),
                Input::Scalar(step),
            ],
            [moved.view_mut()],
        );
    }

    /// Takes the moved rows forward and back. `before` holds the rows' own softmax, and the totals to divide it
    /// by. The dropout must be theirs too.
    pub fn gradient(
        &mut self,
        layers: &[Layer<B::Matrix>],
        before: [&B::Matrix; 2],
        tangents: &Tangents<B::Matrix>,
        (dropout, random): (f64, Random),
    ) {
        let Self { backend, moved, pass, gradients, at_logits, totals, scratch, sums, .. } = self;
        let after = pass.forward_with_dropout(layers, Batch::Dense(moved.view()), dropout, random);
        exponentiate(*backend, after, scratch, totals);
        let inputs = [
            Input::Cells(before[0].view()),
            Input::PerRow(before[1].view(), 0),
            Input::Output(1),
            Input::PerRow(totals.view(), 0),
        ];
        backend.reduce(Change, inputs, [at_logits.view_mut(), after.view_mut()], Some(sums.view_mut()));
        let factor = Input::Scalar(2.0 * tangents.factor() / sums.rows() as f64);
        let inputs = [
            Input::Output(0),
            Input::Output(1),
            Input::PerRow(sums.view(), 1),
            Input::PerRow(sums.view(), 2),
            factor,
        ];
        backend.map(ThroughSoftmax, inputs, [at_logits.view_mut(), after.view_mut()]);
        pass.backward(layers, moved.view(), gradients, None);
    }

    /// Adds the gradient that came through the moved rows.
    pub fn add_to(&self, gradients: &mut [Layer<B::Matrix>]) {
        for (sum, own) in gradients
            .iter_mut()
            .zip(&self.gradients)
            .flat_map(|(sum, own)| sum.tensors.iter_mut().zip(&own.tensors))
        {
            self.backend.map(
                AddProduct,
                [Input::Output(0), Input::Cells(own.view()), Input::Scalar(1.0)],
                [sum.view_mut()],
            );
        }
    }

    /// The mean loss of the last batch.
    pub fn loss(&self, tangents: &Tangents<B::Matrix>) -> f64 {
        tangents.factor() * self.backend.total(&self.sums, 0) / self.sums.rows() as f64
    }
}

struct Along;

impl Formula<4, 1> for Along {
    #[inline(always)]
    fn apply<L: Lane>([value, direction, squared_length, step]: [L; 4]) -> ([L; 1], [L; 0]) {
        ([value + direction * step / (squared_length + 1e-30).sqrt()], [])
    }
}

struct Change;

impl Formula<4, 2, 3> for Change {
    #[inline(always)]
    fn apply<L: Lane>([before, before_total, after, after_total]: [L; 4]) -> ([L; 2], [L; 3]) {
        let (before, after) = (before / before_total, after / after_total);
        let change = after - before;
        ([before, after], [change * change, change * before, change * after])
    }
}

struct ThroughSoftmax;

impl Formula<5, 2> for ThroughSoftmax {
    #[inline(always)]
    fn apply<L: Lane>([before, after, along_before, along_after, factor]: [L; 5]) -> ([L; 2], [L; 0]) {
        let change = after - before;
        ([before * (along_before - change) * factor, after * (change - along_after) * factor], [])
    }
}
