//! How strange a row is: its reconstruction error, plus its code's distance from the nearest prototype.
//!
//! The error catches what the model cannot express, outside its components too. The distance catches simple
//! rows that it expresses well but has never seen. The sum is scaled so that 1% of normal rows pass 1.

mod prototypes;

pub(crate) use prototypes::Prototypes;
use tangentia_compute::Buffer;

use crate::methods::Job;
use crate::train::Split;
use crate::{Model, Result};

/// The share of normal rows that is flagged.
const FLAGGED: f64 = 0.01;
/// The weights of a typical error and a typical distance.
const SHARES: [f64; 2] = [1.0, 0.4];
/// With this many held-out rows, they and the training rows have an equal say in the threshold.
const EQUAL_SAY: f64 = 200.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Novelty {
    pub prototypes: Prototypes,
    /// Of the mean squared error of a prepared cell, and of the squared distance.
    pub weights: [f32; 2],
}

impl Novelty {
    pub fn of(&self, [error, distance]: [f32; 2]) -> f32 {
        self.weights[0] * error + self.weights[1] * distance
    }

    /// For the rows of both, of which `other` has this share.
    pub fn joined(&self, other: &Self, share: f32) -> Self {
        let weight = |part: usize| ((1.0 - share) / self.weights[part] + share / other.weights[part]).recip();
        Self { prototypes: self.prototypes.joined(&other.prototypes), weights: [weight(0), weight(1)] }
    }

    /// For a model that has just learned from the job's rows.
    pub fn learn(job: Job, model: &Model) -> Result<Self> {
        let (rows, random) = (job.training.rows(), job.random.named("novelty"));
        let (mut split, mut inflation) = (job.split()?, 1.0);
        if split.held.is_empty() {
            // The method saw every row, so its errors are raised as in generalised cross-validation.
            let fitted = (model.dims() + 1) as f64 / rows as f64;
            (split, inflation) = (Split::for_novelty(rows, random), (1.0 - fitted.min(0.9)).powi(-2));
        }
        let most = ((1 << 26) / job.training.width()).clamp(2048, 4096);
        let [seen, unseen] = [&split.kept, &split.held]
            .map(|rows| job.training.raw(&Split::even(rows.iter().copied(), most, random).held));
        let (seen, unseen) = (seen?, unseen?);
        let codes = model.inner_codes(&seen)?;
        let prototypes = Prototypes::of(&codes, rows, random, job.context)?;
        let (seen, unseen) =
            (model.novelty_parts(&seen, &prototypes)?, model.novelty_parts(&unseen, &prototypes)?);

        // A model that expresses its rows exactly leaves only rounding, which must not count.
        let cells = job.training.sample(64, random)?;
        let cell_square =
            mean((0..cells.rows()).map(|row| f64::from(cells.squared_length(row)))) / cells.width() as f64;
        let floors =
            [cell_square, codes.columns() as f64 * mean(codes.cells().map(|value| f64::from(value).powi(2)))]
                .map(|square| 1e-8 * square + 1e-30);
        let typical = |parts: &[[f32; 2]]| {
            [0, 1].map(|part| mean(parts.iter().map(|parts| f64::from(parts[part]))).max(floors[part]))
        };
        let (of_seen, of_unseen) = (typical(&seen), typical(&unseen));
        let scales = [0, 1].map(|part| of_seen[part].max(of_unseen[part]));

        let scores = |parts: &[[f32; 2]], scales: [f64; 2]| {
            parts
                .iter()
                .map(|parts| (0..2).map(|part| SHARES[part] * f64::from(parts[part]) / scales[part]).sum())
                .collect::<Vec<f64>>()
        };
        let threshold = threshold(&scores(&seen, of_seen), &scores(&seen, scales), &scores(&unseen, scales));
        let weight =
            |part: usize, inflation: f64| (SHARES[part] / (scales[part] * inflation * threshold)) as f32;
        Ok(Self { prototypes, weights: [weight(0, inflation), weight(1, 1.0)] })
    }
}

/// The score that 1% of normal rows pass. Training rows show the shape of the tail, once they are `raised` to
/// the level of the held-out ones.
fn threshold(raised: &[f64], seen: &[f64], unseen: &[f64]) -> f64 {
    let say = unseen.len() as f64 / (unseen.len() as f64 + EQUAL_SAY);
    let weighted = [(raised, 1.0 - say), (unseen, say)]
        .map(|(scores, say)| scores.iter().map(move |&score| (score, say / scores.len() as f64)));
    let (mut scores, mut above): (Vec<_>, _) = (weighted.into_iter().flatten().collect(), 0.0);
    scores.sort_by(|a, b| b.0.total_cmp(&a.0));
    let estimate = scores.iter().find(|(_, share)| {
        above += share;
        above > FLAGGED
    });
    // A few held-out rows can overstate the gap. Unless they plainly lie beyond the training rows, the
    // strangest of a hundred rows or more is within the 1%.
    let [of_seen, of_unseen] = [seen, unseen].map(|scores| scores.iter().copied().fold(0.0, f64::max));
    let beyond = unseen.iter().filter(|&&score| score > of_seen).count();
    let is_close = seen.len() as f64 * FLAGGED >= 1.0 && 4 * beyond <= unseen.len();
    let limit = if is_close { 0.999 * of_seen.max(of_unseen) } else { f64::INFINITY };
    estimate.map_or(0.0, |(score, _)| *score).min(limit).max(SHARES[0])
}

/// 0 for no values.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}
