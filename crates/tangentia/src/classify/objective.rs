//! Cross-entropy under a softmax, through any list of layers.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Matrix};

use super::likeliest;
use crate::network::formulas::{AddProduct, Exponentiate, Largest};
use crate::network::{Batch, Layer, Pass};
use crate::train::{Drawn, Objective, Source, Turn};

pub(super) struct Softmax<'a, B: Backend> {
    pub backend: B,
    pub source: Source<'a, B::Matrix>,
    /// The class of every row of the source.
    pub classes: &'a [u32],
    /// The rows that may be drawn, and how many are.
    pub pool: &'a [u32],
    pub rows: usize,
    pub dropout: f64,
    /// Adds `ridge` ‖W‖² / 2 for the last layer's weights.
    pub ridge: f64,
    /// For validation: the loss is the share of errors, with the cross-entropy to break ties, and there is no gradient.
    pub counts_errors: bool,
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
        }
    }

    fn gradient(
        &self,
        shard: &mut Shard<B>,
        layers: &[Layer<B::Matrix>],
        turn: Turn,
        gradients: &mut [Layer<B::Matrix>],
    ) {
        let (backend, Shard { drawn, pass, wanted, numbers, totals, losses, weight_squares, errors }) =
            (self.backend, shard);
        for (row, place) in turn.rows(self.rows, self.pool.len()).enumerate() {
            drawn.indices[row] = self.pool[place];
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
        backend.reduce(Largest, [Input::Cells(logits.view())], [], Some(losses.view_mut()));
        backend.reduce(
            Exponentiate,
            [Input::Output(0), Input::PerRow(losses.view(), 0)],
            [logits.view_mut()],
            Some(totals.view_mut()),
        );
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
            pass.backward(layers, drawn.dense.view(), gradients, None);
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
        surprise
            + self.ridge / 2.0
                * (0..squares.columns()).map(|class| self.backend.total(squares, class)).sum::<f64>()
    }
}

struct Surprise;

impl Formula<5, 1, 1> for Surprise {
    #[inline(always)]
    fn apply<L: Lane>([weight, total, class, wanted, share]: [L; 5]) -> ([L; 1], [L; 1]) {
        let (chance, gap) = (weight / total, class - wanted);
        let is_wanted = (gap * gap).if_below(gap.constant(0.5), gap.constant(1.0), gap.constant(0.0));
        ([(chance - is_wanted) * share], [-chance.ln() * is_wanted * share])
    }
}

#[cfg(test)]
mod tests {
    use tangentia_compute::{Cpu, Random, Reference};

    use super::*;
    use crate::network::Activation::{Linear, Sigmoid, Silu};
    use crate::train::check::assert_gradients;

    fn objective<B: Backend>(backend: B, rows: &B::Matrix, dropout: f64) -> Softmax<'_, B> {
        let (classes, pool) = (&[0, 2, 1, 1, 0], &[0, 1, 2, 4]);
        Softmax {
            backend,
            source: Source::Dense(rows),
            classes,
            pool,
            rows: 7,
            dropout,
            ridge: 0.3,
            counts_errors: false,
        }
    }

    #[test]
    fn gradients_match_finite_differences_with_and_without_dropout() {
        let rows = Matrix::from_fn(5, 4, |i, j| Random::new(1).child(i).signed(j));
        let layers = [(Sigmoid, 4, 6), (Silu, 6, 5), (Linear, 5, 3)].map(|(activation, inputs, outputs)| {
            Layer::random(activation, inputs, outputs, 1.0, Random::new(2))
        });
        for dropout in [0.0, 0.4] {
            assert_gradients(
                &objective(Reference, &Reference.upload(rows.clone()), dropout),
                &objective(Cpu::default(), &rows, dropout),
                &layers,
            );
        }
    }
}
