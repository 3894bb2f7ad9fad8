//! A restricted Boltzmann machine, by one step of contrastive divergence (Hinton, 2002).
//!
//! The hidden units are binary and sampled. The visible ones take their means: Bernoulli's for values
//! from 0 to 1, else a Gaussian's. What is reported as the loss is the squared error of that reconstruction.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Start};

use super::objective::Sampling;
use crate::network::formulas::{AddProduct, Multiply};
use crate::network::{Layer, Sigmoid};
use crate::train::{Drawn, Objective, Turn};

pub(super) struct Rbm<'a, B: Backend> {
    pub sampling: Sampling<'a, B>,
    pub is_bernoulli: bool,
}

pub(super) struct Shard<M> {
    drawn: Drawn<M>,
    /// The hidden units' chances under the data, and under its reconstruction.
    awake: M,
    dreaming: M,
    visible: M,
    errors: M,
}

impl<B: Backend> Objective<B> for Rbm<'_, B> {
    type Shard = Shard<B::Matrix>;

    fn shard(&self, layers: &[Layer<B::Matrix>]) -> Self::Shard {
        let Sampling { backend, rows, ref source, .. } = self.sampling;
        let [awake, dreaming, visible, errors] =
            [layers[0].outputs(), layers[0].outputs(), layers[0].inputs(), 1]
                .map(|width| backend.zeros(rows, width));
        Shard { drawn: Drawn::new(backend, source, rows, rows), awake, dreaming, visible, errors }
    }

    fn gradient(
        &self,
        shard: &mut Self::Shard,
        layers: &[Layer<B::Matrix>],
        turn: Turn,
        gradients: &mut [Layer<B::Matrix>],
    ) {
        let Sampling { backend, rows, ref source, .. } = self.sampling;
        let Shard { drawn, awake, dreaming, visible, errors } = shard;
        let ([weights, bias, visible_bias], [at_weights, at_bias, at_visible_bias]) =
            (&layers[0].tensors[..], &mut gradients[0].tensors[..])
        else {
            unreachable!("a tied layer has three tensors")
        };
        let squash = |cells: &mut B::Matrix| backend.map(Sigmoid, [Input::Output(0)], [cells.view_mut()]);
        self.sampling.draw(&mut drawn.indices, turn);
        drawn.load(backend, source);
        drawn.forward(backend, awake, weights, bias);
        squash(awake);
        backend.fill_uniform(dreaming, turn.random());
        backend.map(Sample, [Input::Output(0), Input::Cells(awake.view())], [dreaming.view_mut()]);
        backend.product(visible.view_mut(), Start::Row(visible_bias), dreaming.view(), weights.t());
        if self.is_bernoulli {
            squash(visible);
        }
        backend.product(dreaming.view_mut(), Start::Row(bias), visible.view(), weights.view());
        squash(dreaming);

        let share = 1.0 / rows as f64;
        backend.map(Multiply, [Input::Output(0), Input::Scalar(share)], [dreaming.view_mut()]);
        backend.map(Multiply, [Input::Output(0), Input::Scalar(-share)], [awake.view_mut()]);
        backend.product(at_weights.view_mut(), Start::Zero, visible.t(), dreaming.view());
        drawn.backward(backend, at_weights, awake);
        backend.map(
            AddProduct,
            [Input::Output(0), Input::Cells(awake.view()), Input::Scalar(1.0)],
            [dreaming.view_mut()],
        );
        backend.column_sums(at_bias, dreaming.view());
        backend.reduce(
            Error,
            [Input::Output(0), Input::Cells(drawn.dense.view()), Input::Scalar(share)],
            [visible.view_mut()],
            Some(errors.view_mut()),
        );
        backend.column_sums(at_visible_bias, visible.view());
    }

    fn loss(&self, shard: &Self::Shard) -> f64 {
        self.sampling.backend.total(&shard.errors, 0)
    }
}

struct Sample;

impl Formula<2, 1> for Sample {
    #[inline(always)]
    fn apply<L: Lane>([uniform, chance]: [L; 2]) -> ([L; 1], [L; 0]) {
        ([uniform.if_below(chance, chance.constant(1.0), chance.constant(0.0))], [])
    }
}

struct Error;

impl Formula<3, 1, 1> for Error {
    #[inline(always)]
    fn apply<L: Lane>([reconstructed, value, share]: [L; 3]) -> ([L; 1], [L; 1]) {
        let error = reconstructed - value;
        ([error * share], [error * error * share])
    }
}
