//! The gradient of `auto`, against finite differences.

use tangentia_compute::{Backend, Cpu, Matrix, Random, Reference, SparseMatrix};

use super::objective::{Auto, CodeTerms, Inputs, MapTerms, Pins};
use crate::network::Activation::{Linear, Silu};
use crate::network::{Kind, Layer};
use crate::penalty::{Pinned, SmoothnessWeights};
use crate::train::check::assert_gradients;

fn random(seed: u64, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |i, j| Random::new(seed).child(i).signed(j))
}

/// Rows 0 and 1 are the same, so some edges have no length.
fn data<B: Backend>(backend: B) -> (B::Matrix, Pins<B::Matrix>) {
    let pinned = |dims| Pinned {
        targets: backend.upload(random(11, 9, dims)),
        weights: backend.upload(random(12, 9, 1).map(f32::abs)),
    };
    (
        backend.upload(random(1, 9, 4).select([0, 0, 2, 3, 4, 5, 6, 7, 8].into_iter())),
        Pins { codes: pinned(4), places: pinned(2) },
    )
}

fn terms<B: Backend>(backend: B, rows: &B::Matrix) -> CodeTerms<'_, B::Matrix> {
    CodeTerms {
        inputs: Inputs { rows, noise: 0.2, warped: 0.5 },
        encoder_depth: 2,
        decoder_depth: 2,
        error_weights: backend.upload(random(9, 1, 4).map(f32::abs)),
        graph_weight: 0.7,
        smoothness: SmoothnessWeights { contraction: 0.3, hessian: 2.0, noise: 0.4 },
    }
}

fn check(layers: &[Layer<Matrix>], has_code: bool) {
    let mut graph = SparseMatrix::new(9);
    for row in 0..9 {
        graph.push(if row < 8 { row ^ 1 } else { 0 }, 1.0);
        graph.end_row();
    }
    let has_map = matches!(layers[layers.len() - 1].kind, Kind::Anchors { .. });
    let map = has_map.then_some(MapTerms { weight: 0.4, repulsion: [1.0, 9.0] });
    let (graph, pool, pairs, cpu) = (&graph, &[0, 1, 2, 4, 5, 7, 8], 6, Cpu::default());
    let ((exact_rows, exact_pins), (rows, pins)) = (data(Reference), data(cpu));
    let (exact_inputs, inputs) = (Reference.upload(random(13, 27, 4)), random(13, 27, 4));
    let (exact_terms, terms) = (terms(Reference, &exact_inputs), terms(cpu, &inputs));
    assert_gradients(
        &Auto {
            backend: Reference,
            rows: &exact_rows,
            pool,
            graph,
            pairs,
            code: has_code.then_some(&exact_terms),
            map,
            pins: Some(&exact_pins),
        },
        &Auto {
            backend: cpu,
            rows: &rows,
            pool,
            graph,
            pairs,
            code: has_code.then_some(&terms),
            map,
            pins: Some(&pins),
        },
        layers,
    );
}

#[test]
fn gradients_match_finite_differences_in_every_stage() {
    let dense = |seed, activation, inputs, outputs| {
        Layer::dense(activation, random(seed, inputs, outputs), random(seed + 10, 1, outputs))
    };
    let networks =
        [dense(2, Silu, 4, 5), dense(3, Linear, 5, 4), dense(4, Silu, 4, 3), dense(5, Linear, 3, 4)];
    let anchors = [Layer::anchors(&random(6, 7, 4), 1.3, &random(7, 7, 2).map(|value| 3.0 * value))];
    check(&networks, true);
    check(&anchors, false);
    check(&[&networks[..], &anchors].concat(), true);
}
