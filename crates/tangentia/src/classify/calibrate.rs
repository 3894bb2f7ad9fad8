//! Accuracy on held-out labels, and a confidence that matches it.

use serde::Serialize;
use tangentia_compute::Matrix;

use super::likeliest;
use crate::network::Layer;

/// How a classifier did on labels that had no part in its training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HeldOut {
    /// The number of those labels.
    pub labels: usize,
    /// The share that it got right.
    pub accuracy: f64,
    /// The mean of that share over the classes, which a large class cannot dominate.
    pub balanced_accuracy: f64,
    /// Whether each fold of the labels was scored by a classifier of its own, and the final one has them all.
    pub cross_validated: bool,
}

/// The logits of held-out rows, with their true classes.
#[derive(Default)]
pub(super) struct Scored(Vec<(Vec<f32>, usize)>);

impl Scored {
    pub fn add(&mut self, logits: &Matrix, rows: &[u32], of_row: &[u32]) {
        self.0.extend(
            logits
                .iter_rows()
                .zip(rows)
                .map(|(logits, &row)| (logits.to_vec(), of_row[row as usize] as usize)),
        );
    }

    pub fn summary(&self, cross_validated: bool) -> Option<HeldOut> {
        let mut counts = vec![[0.0; 2]; self.0.first()?.0.len()];
        for (logits, class) in &self.0 {
            counts[*class] =
                [counts[*class][0] + f64::from(likeliest(logits).0 == *class), counts[*class][1] + 1.0];
        }
        counts.retain(|[_, all]| *all > 0.0);
        Some(HeldOut {
            labels: self.0.len(),
            accuracy: counts.iter().map(|[right, _]| right).sum::<f64>() / self.0.len() as f64,
            balanced_accuracy: counts.iter().map(|[right, all]| right / all).sum::<f64>()
                / counts.len() as f64,
            cross_validated,
        })
    }

    /// Scales the last layer until the mean confidence of these rows is their accuracy.
    pub fn calibrate(&self, layers: &mut [Layer<Matrix>], held_out: HeldOut) {
        // Half an error more: a few labels that are all right prove no certainty.
        let wanted = (held_out.accuracy * held_out.labels as f64 + 0.5) / (held_out.labels as f64 + 1.0);
        let confidence = |factor: f32| {
            let of_row = |(logits, _): &(Vec<f32>, usize)| {
                f64::from(likeliest(&logits.iter().map(|logit| logit * factor).collect::<Vec<_>>()).1)
            };
            self.0.iter().map(of_row).sum::<f64>() / self.0.len() as f64
        };
        let (mut low, mut high) = (0.01f32, 10.0f32);
        for _ in 0..12 {
            let middle = (low * high).sqrt();
            *if confidence(middle) < wanted { &mut low } else { &mut high } = middle;
        }
        let last = layers.last_mut().expect("a classifier has a layer");
        *last = last.map(|tensor| tensor.map(|value| value * low));
    }
}
