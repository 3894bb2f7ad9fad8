//! The classifier's loss, against finite differences and an explicit derivative.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Reference};

use super::objective::Softmax;
use super::tangent::Tangents;
use crate::network::Activation::{Linear, Sigmoid, Silu};
use crate::network::{Batch, Layer, Pass};
use crate::train::Source;
use crate::train::check::{assert_gradients, evaluate, on_reference};

fn objective<'a, B: Backend>(
    backend: B,
    rows: &'a B::Matrix,
    dropout: f64,
    encoder: Option<&'a [Layer<B::Matrix>]>,
) -> Softmax<'a, B> {
    let tangents = encoder.map(|encoder| Tangents { encoder, weight: 30.0, step: 0.02 });
    Softmax {
        dropout,
        ridge: 0.3,
        tangents,
        ..Softmax::new(backend, Source::Dense(rows), &[0, 2, 1, 1, 0], &[0, 1, 2, 4], 8)
    }
}

fn network() -> [Layer<Matrix>; 3] {
    [(Sigmoid, 4, 6), (Silu, 6, 5), (Linear, 5, 3)]
        .map(|(activation, inputs, outputs)| Layer::random(activation, inputs, outputs, 1.0, Random::new(2)))
}

fn rows() -> Matrix {
    Matrix::from_fn(5, 4, |i, j| Random::new(1).child(i).signed(j))
}

const TANGENT: [f32; 4] = [0.5, -0.5, 0.5, 0.5];

/// With only one tangent, a small change of the classifier cannot turn it.
fn encoder() -> [Layer<Matrix>; 1] {
    [Layer::dense(Sigmoid, Matrix::from_row(&TANGENT).transposed(), Matrix::zeros(1, 1))]
}

#[test]
fn gradients_match_finite_differences_with_dropout_and_tangents() {
    let (rows, layers, exact) = (rows(), network(), on_reference(&encoder()));
    for (dropout, has_tangents) in [(0.0, false), (0.4, false), (0.0, true), (0.4, true)] {
        assert_gradients(
            &objective(
                Reference,
                &Reference.upload(rows.clone()),
                dropout,
                has_tangents.then_some(&exact[..]),
            ),
            &objective(Cpu::default(), &rows, dropout, has_tangents.then_some(&encoder()[..])),
            &layers,
        );
    }
}

#[test]
fn the_tangent_term_is_the_squared_derivative_along_the_encoders_only_tangent() {
    let (rows, layers, encoder) =
        (Reference.upload(rows()), on_reference(&network()), on_reference(&encoder()));
    let loss = |encoder| evaluate(&objective(Reference, &rows, 0.0, encoder), &layers, 0).0;

    let (drawn, mut pass) = (rows.select([0, 1, 2, 4].into_iter()), Pass::new(Reference, &layers, 4));
    let logits = pass.forward(&layers, Batch::Dense(drawn.view())).clone();
    let changes = pass.push(&layers, Matrix::from_fn(4, 4, |_, j| f64::from(TANGENT[j])).view());
    let squared = |(logits, changes): (&[f64], &[f64])| {
        let chance = |class: usize| logits[class].exp() / logits.iter().map(|logit| logit.exp()).sum::<f64>();
        let mean: f64 = (0..3).map(|class| chance(class) * changes[class]).sum();
        (0..3).map(|class| (chance(class) * (changes[class] - mean)).powi(2)).sum::<f64>()
    };
    let expected = 30.0 * logits.iter_rows().zip(changes.iter_rows()).map(squared).sum::<f64>() / 4.0;
    assert!(((loss(Some(&encoder)) - loss(None)) / expected - 1.0).abs() < 0.03);
}
