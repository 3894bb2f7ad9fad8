//! Cross-entropy under a softmax, through any list of layers.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Matrix};

use super::likeliest;
use super::tangent::{Propagation, Tangents};
use crate::network::formulas::{AddProduct, Exponentiate, Largest};
use crate::network::{Batch, Layer, Pass};
use crate::train::{Drawn, Objective, Source, Turn};

pub(super) struct Softmax<'a, B: Backend> {
    pub backend: B,
    pub source: Source<'a, B::Matrix>,
    /// The class of every row. A dense source may go on with warped copies of them all, in the same order.
    pub classes: &'a [u32],
    /// The rows that may be drawn, and how many are.
    pub pool: &'a [u32],
    pub rows: usize,
    pub dropout: f64,
    /// Adds `ridge` ‖W‖² / 2 for the last layer's weights.
    pub ridge: f64,
    /// For validation: the loss is the share of errors, with the cross-entropy to break ties, and there is no gradient.
    pub counts_errors: bool,
    pub tangents: Option<Tangents<'a, B::Matrix>>,
}

impl<'a, B: Backend> Softmax<'a, B> {
    /// The cross-entropy alone.
    pub fn new(
        backend: B,
        source: Source<'a, B::Matrix>,
        classes: &'a [u32],
        pool: &'a [u32],
        rows: usize,
    ) -> Self {
        Self {
            backend,
            source,
            classes,
            pool,
            rows,
            dropout: 0.0,
            ridge: 0.0,
            counts_errors: false,
            tangents: None,
        }
    }
}

/// Replaces logits with their softmax before its division by `totals`. `largest` is a buffer.
pub(super) fn exponentiate<B: Backend>(
    backend: B,
    logits: &mut B::Matrix,
    largest: &mut B::Matrix,
    totals: &mut B::Matrix,
) {
    backend.reduce(Largest, [Input::Cells(logits.view())], [], Some(largest.view_mut()));
    let inputs = [Input::Output(0), Input::PerRow(largest.view(), 0)];
    backend.reduce(Exponentiate, inputs, [logits.view_mut()], Some(totals.view_mut()));
}

pub(super) struct Shard<B: Backend> {
    drawn: Drawn<B::Matrix>,
    pass: Pass<B>,
    wanted: (Matrix, B::Matrix),
    /// 0, 1, 2, ... for the classes.
    numbers: B::Matrix,
    totals: B::Matrix,
    losses: B::Matrix,
    weight_squares: B::Matrix,
    errors: usize,
    propagation: Option<Propagation<B>>,
}

impl<B: Backend> Objective<B> for Softmax<'_, B> {
    type Shard = Shard<B>;

    fn shard(&self, layers: &[Layer<B::Matrix>]) -> Shard<B> {
        let (backend, rows, classes) = (self.backend, self.rows, layers.last().map_or(0, Layer::outputs));
        Shard {
            drawn: Drawn::new(backend, &self.source, rows, rows),
            pass: Pass::new(backend, layers, rows),
            wanted: (Matrix::zeros(rows, 1), backend.zeros(rows, 1)),
            numbers: backend.upload(Matrix::from_fn(1, classes, |_, class| class as f32)),
            totals: backend.zeros(rows, 1),
            losses: backend.zeros(rows, 1),
            weight_squares: backend.zeros(1, classes),
            errors: 0,
            propagation: self
                .tangents
                .as_ref()
                .map(|tangents| Propagation::new(backend, tangents.encoder, layers, rows)),
        }
    }

    fn gradient(
        &self,
        shard: &mut Shard<B>,
        layers: &[Layer<B::Matrix>],
        turn: Turn,
        gradients: &mut [Layer<B::Matrix>],
    ) {
        let (
            backend,
            Shard { drawn, pass, wanted, numbers, totals, losses, weight_squares, errors, propagation },
        ) = (self.backend, shard);
        let versions =
            if let Source::Dense(rows) = self.source { rows.rows() / self.classes.len() } else { 1 };
        for (row, place) in turn.rows(self.rows, self.pool.len()).enumerate() {
            let copy = turn.random().named("versions").below(row, versions);
            drawn.indices[row] = self.pool[place] + (copy * self.classes.len()) as u32;
            wanted.0.row_mut(row)[0] = self.classes[self.pool[place] as usize] as f32;
        }
        drawn.load(backend, &self.source);
        backend.write(&mut wanted.1, &wanted.0);
        let logits =
            pass.forward_with_dropout(layers, Batch::Dense(drawn.dense.view()), self.dropout, turn.random());
        if self.counts_errors {
            let wrong = |&(logits, wanted): &(&[f32], f32)| likeliest(logits).0 != wanted as usize;
            *errors = backend.download(logits).iter_rows().zip(wanted.0.cells()).filter(wrong).count();
        }
        exponentiate(backend, logits, losses, totals);
        if let Some((tangents, propagation)) = self.tangents.as_ref().zip(propagation.as_mut()) {
            propagation.step(tangents, layers, [&drawn.dense, &wanted.1, numbers]);
            propagation.gradient(layers, [logits, totals], tangents, (self.dropout, turn.random()));
        }
        let (total, wanted) = (Input::PerRow(totals.view(), 0), Input::PerRow(wanted.1.view(), 0));
        let inputs = [
            Input::Output(0),
            total,
            Input::PerColumn(numbers),
            wanted,
            Input::Scalar(1.0 / self.rows as f64),
        ];
        backend.reduce(Surprise, inputs, [logits.view_mut()], Some(losses.view_mut()));
        if !self.counts_errors {
            for propagation in propagation.iter() {
                let inputs =
                    [Input::Output(0), Input::Cells(propagation.at_logits.view()), Input::Scalar(1.0)];
                backend.map(AddProduct, inputs, [logits.view_mut()]);
            }
            pass.backward(layers, drawn.dense.view(), gradients, None);
            propagation.iter().for_each(|propagation| propagation.add_to(gradients));
            let (weights, last) =
                (layers[layers.len() - 1].weights(), &mut gradients[layers.len() - 1].tensors[0]);
            backend.map(
                AddProduct,
                [Input::Output(0), Input::Cells(weights.view()), Input::Scalar(self.ridge)],
                [last.view_mut()],
            );
            backend.column_squares(weight_squares, weights);
        }
    }

    fn loss(&self, shard: &Shard<B>) -> f64 {
        let (surprise, squares) = (self.backend.total(&shard.losses, 0), &shard.weight_squares);
        if self.counts_errors {
            return (shard.errors as f64 + 0.01 * surprise) / self.rows as f64;
        }
        let along_tangents = self.tangents.as_ref().zip(shard.propagation.as_ref());
        surprise
            + along_tangents.map_or(0.0, |(tangents, propagation)| propagation.loss(tangents))
            + self.ridge / 2.0
                * (0..squares.columns()).map(|class| self.backend.total(squares, class)).sum::<f64>()
    }
}

pub(super) struct Surprise;

impl Formula<5, 1, 1> for Surprise {
    #[inline(always)]
    fn apply<L: Lane>([weight, total, class, wanted, share]: [L; 5]) -> ([L; 1], [L; 1]) {
        let (chance, gap) = (weight / total, class - wanted);
        let is_wanted = (gap * gap).if_below(gap.constant(0.5), gap.constant(1.0), gap.constant(0.0));
        ([(chance - is_wanted) * share], [-chance.ln() * is_wanted * share])
    }
}
