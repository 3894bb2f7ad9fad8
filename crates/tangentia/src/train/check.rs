//! Checks of an objective's gradient, for its tests.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Reference};

use super::{Objective, Turn};
use crate::network::Layer;

pub(crate) fn on_reference(layers: &[Layer<Matrix>]) -> Vec<Layer<Matrix<f64>>> {
    Layer::upload_all(Reference, layers)
}

/// The loss and the gradient on the batch with this index.
pub(crate) fn evaluate<B: Backend>(
    objective: &impl Objective<B>,
    layers: &[Layer<B::Matrix>],
    index: usize,
) -> (f64, Vec<Layer<B::Matrix>>) {
    let (mut shard, mut gradients) = (objective.shard(layers), layers.to_vec());
    // Another batch first leaves its values in the buffers, as in training.
    for index in [index + 1, index] {
        objective.gradient(
            &mut shard,
            layers,
            Turn { run: Random::new(1), index, progress: 0.3 },
            &mut gradients,
        );
    }
    (objective.loss(&shard), gradients)
}

/// Checks every partial derivative against central differences on the reference, and the CPU against the reference.
pub(crate) fn assert_gradients(
    reference: &impl Objective<Reference>,
    cpu: &impl Objective<Cpu>,
    layers: &[Layer<Matrix>],
) {
    const STEP: f64 = 1e-5;
    let exact = on_reference(layers);
    let ((loss, gradients), (cpu_loss, cpu_gradients)) =
        (evaluate(reference, &exact, 0), evaluate(cpu, layers, 0));
    assert!((cpu_loss - loss).abs() < 1e-4 * (1.0 + loss.abs()), "loss {cpu_loss} against {loss}");
    for (layer, gradient) in gradients.iter().enumerate() {
        for (tensor, gradient) in gradient.tensors.iter().enumerate() {
            for (cell, (slope, cpu_slope)) in
                gradient.cells().zip(cpu_gradients[layer].tensors[tensor].cells()).enumerate()
            {
                let loss_after = |change: f64| {
                    let mut moved = exact.clone();
                    moved[layer].tensors[tensor].row_mut(cell / gradient.columns())
                        [cell % gradient.columns()] += change;
                    evaluate(reference, &moved, 0).0
                };
                let measured = (loss_after(STEP) - loss_after(-STEP)) / (2.0 * STEP);
                let place = format!("layer {layer}, tensor {tensor}, cell {cell}");
                assert!(
                    (slope - measured).abs() < 1e-6 * (1.0 + slope.abs()),
                    "{place}: {slope} against {measured}"
                );
                assert!(
                    (f64::from(cpu_slope) - slope).abs() < 2e-4 * (1.0 + slope.abs()),
                    "{place}: {cpu_slope} against {slope}"
                );
            }
        }
        assert!(
            gradient.weights().cells().any(|slope| slope.abs() > 1e-4),
            "layer {layer} has no gradient to check"
        );
    }
}
