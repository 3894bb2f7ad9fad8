//! The tied objective against finite differences, PyTorch's autograd and the paper's equation.

use serde_json::Value;
use tangentia_compute::{Backend, Cpu, Matrix, Reference, SparseMatrix};

use super::objective::{Penalties, Sampling, Tied};
use super::rbm::Rbm;
use crate::Noise;
use crate::network::{Activation, Kind, Layer};
use crate::penalty::{Fit, SmoothnessWeights};
use crate::train::Source;
use crate::train::check::{assert_gradients, evaluate, on_reference};

const POOL: [u32; 6] = [0, 1, 2, 3, 4, 5];
const FITS: [(Fit, &str); 3] = [
    (Fit::Squared, "squared"),
    (Fit::SigmoidSquared, "sigmoid_squared"),
    (Fit::CrossEntropy, "cross_entropy"),
];

/// Six rows, a graph with 0 to 4 edges a row, two layers, and what `scripts/oracles.py` makes of them.
struct Case {
    rows: Matrix,
    graph: SparseMatrix,
    layers: Vec<Layer<Matrix>>,
    expected: Value,
}

fn matrix(value: &Value) -> Matrix {
    let rows: Vec<Vec<f32>> = serde_json::from_value(value.clone()).unwrap();
    Matrix::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

fn sparse(dense: &Matrix) -> SparseMatrix {
    let mut sparse = SparseMatrix::new(dense.row(0).len());
    for row in dense.iter_rows() {
        row.iter()
            .enumerate()
            .filter(|(_, value)| **value != 0.0)
            .for_each(|(column, &value)| sparse.push(column, value));
        sparse.end_row();
    }
    sparse
}

impl Case {
    fn new() -> Self {
        let expected = serde_json::from_str::<Value>(include_str!("../../../tests/cases/oracles.json"))
            .unwrap()["tied"]
            .take();
        let layer = |tensors: &Value| Layer {
            kind: Kind::Dense(Activation::Sigmoid),
            tensors: tensors.as_array().unwrap().iter().map(matrix).collect(),
        };
        let layers = expected["layers"].as_array().unwrap().iter().map(layer).collect();
        Self { rows: matrix(&expected["rows"]), graph: sparse(&matrix(&expected["graph"])), layers, expected }
    }

    fn objective<'a, B: Backend>(
        &'a self,
        backend: B,
        source: Source<'a, B::Matrix>,
        fit: Fit,
        penalties: &'a [Penalties],
    ) -> Tied<'a, B> {
        let sampling = Sampling { backend, source, pool: &POOL, rows: 6 };
        Tied {
            sampling,
            graph: (penalties[0].graph > 0.0).then_some((&self.graph, 4)),
            fit,
            corruption: None,
            penalties,
        }
    }
}

/// The penalties whose bit is set, for two layers.
fn penalties(bits: usize) -> [Penalties; 2] {
    let on = |bit: usize, weight| if bits >> bit & 1 == 1 { weight } else { 0.0 };
    let smoothness = SmoothnessWeights { contraction: on(1, 0.6), hessian: on(3, 8.0), noise: 0.4 };
    [Penalties { graph: on(0, 1.5), smoothness, sparsity: on(2, 0.2), sparsity_target: 0.05 }; 2]
}

#[test]
fn every_mix_of_penalties_losses_and_noise_matches_finite_differences() {
    let case = Case::new();
    let (exact, compressed) = (Reference.upload(case.rows.clone()), sparse(&case.rows));
    for mix in 0..16 * 3 * 2 {
        let (penalties, fit, depth) = (penalties(mix % 16), FITS[mix / 16 % 3].0, 1 + mix / 48);
        let corruption =
            [None, Some((Noise::Masking, 0.3)), None, Some((Noise::Gaussian, 0.2)), None][mix % 5];
        let source = if mix % 7 < 3 { Source::Sparse(&compressed) } else { Source::Dense(&case.rows) };
        let reference =
            Tied { corruption, ..case.objective(Reference, Source::Dense(&exact), fit, &penalties) };
        assert_gradients(
            &reference,
            &Tied { corruption, ..case.objective(Cpu::default(), source, fit, &penalties) },
            &case.layers[..depth],
        );
    }
}

#[test]
fn losses_and_gradients_match_pytorchs_autograd() {
    let (case, penalties) = (Case::new(), penalties(0b0111));
    let exact = Reference.upload(case.rows.clone());
    for ((fit, name), depth) in FITS.into_iter().flat_map(|fit| [(fit, 1), (fit, 2)]) {
        let (loss, gradients) = evaluate(
            &case.objective(Reference, Source::Dense(&exact), fit, &penalties),
            &on_reference(&case.layers[..depth]),
            0,
        );
        let found: Vec<f64> = std::iter::once(loss)
            .chain(gradients.iter().flat_map(|layer| &layer.tensors).flat_map(Matrix::cells))
            .collect();
        let expected: Vec<f64> = serde_json::from_value(case.expected[name][depth - 1].clone()).unwrap();
        assert!(
            found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5),
            "{name}, {depth}"
        );
    }
}

#[test]
fn a_small_batch_with_too_few_slots_is_an_unbiased_estimate_of_the_whole() {
    let (case, penalties) = (Case::new(), [Penalties { graph: 30.0, ..Penalties::default() }]);
    let (exact, layers) = (Reference.upload(case.rows.clone()), on_reference(&case.layers[..1]));
    let whole = case.objective(Reference, Source::Dense(&exact), Fit::SigmoidSquared, &penalties);
    let (expected, plain) = (
        evaluate(&whole, &layers, 0).0,
        evaluate(
            &Tied {
                graph: None,
                ..case.objective(Reference, Source::Dense(&exact), Fit::SigmoidSquared, &penalties)
            },
            &layers,
            0,
        )
        .0,
    );
    let part =
        Tied { sampling: Sampling { rows: 2, ..whole.sampling }, graph: Some((&case.graph, 1)), ..whole };
    let mean = (0..30_000).map(|turn| evaluate(&part, &layers, turn).0).sum::<f64>() / 30_000.0;
    assert!(
        (mean - expected).abs() < 0.02 * (expected - plain),
        "{mean} against {expected}, of which {plain} is reconstruction"
    );
}

#[test]
fn contrastive_divergence_has_the_expectation_of_its_definition() {
    // One row and one hidden unit, so the expectation is a sum over its two states.
    let (value, weight, bias, visible_bias) = (0.75f64, 1.5, -0.5, 0.25);
    let sigmoid = |z: f64| 1.0 / (1.0 + (-z).exp());
    let awake = sigmoid(value * weight + bias);
    let statistics = |state: f64| {
        let visible = sigmoid(state * weight + visible_bias);
        let dreaming = sigmoid(visible * weight + bias);
        [visible * dreaming - value * awake, dreaming - awake, visible - value]
    };
    let rows = Matrix::from_row(&[value]);
    let layers = [Layer {
        kind: Kind::Dense(Activation::Sigmoid),
        tensors: [weight, bias, visible_bias].map(|cell| Matrix::from_row(&[cell])).into(),
    }];
    let rbm = Rbm {
        sampling: Sampling { backend: Reference, source: Source::Dense(&rows), pool: &[0], rows: 50_000 },
        is_bernoulli: true,
    };
    for (index, found) in evaluate(&rbm, &layers, 0).1[0].tensors.iter().enumerate() {
        assert!(
            (found.row(0)[0] - awake * statistics(1.0)[index] - (1.0 - awake) * statistics(0.0)[index]).abs()
                < 2e-3
        );
    }
}
