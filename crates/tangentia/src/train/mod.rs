//! The one training loop, for every objective and device.

mod batch;
#[cfg(test)]
pub(crate) mod check;
mod checkpoint;
mod ledger;
mod optimizer;
mod split;
mod trainer;

pub(crate) use batch::{Drawn, Placed, Source};
pub(crate) use checkpoint::Checkpoint;
pub(crate) use ledger::Ledger;
pub(crate) use optimizer::Rule;
use serde::{Deserialize, Serialize};
pub(crate) use split::Split;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random};
pub(crate) use trainer::Trainer;

use crate::network::{Kind, Layer};

/// A loss over layers, with its gradient in closed form.
pub(crate) trait Objective<B: Backend>: Sync {
    /// The buffers of one shard of a batch.
    type Shard: Send;

    fn shard(&self, layers: &[Layer<B::Matrix>]) -> Self::Shard;

    /// Draws the shard's rows from `turn` alone, and sets `gradients` to those of their mean loss.
    fn gradient(
        &self,
        shard: &mut Self::Shard,
        layers: &[Layer<B::Matrix>],
        turn: Turn,
        gradients: &mut [Layer<B::Matrix>],
    );

    /// The loss whose gradient was last taken.
    fn loss(&self, shard: &Self::Shard) -> f64;

    /// How much faster than the schedule's rate one tensor learns.
    fn pace(&self, _kind: Kind, _tensor: usize) -> f64 {
        1.0
    }
}

/// One shard's place in a run, which determines its rows and its noise.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    run: Random,
    /// The shards that came before it.
    index: usize,
    /// From 0 to 1.
    pub progress: f64,
}

impl Turn {
    pub fn random(self) -> Random {
        self.run.child(self.index)
    }

    /// The next `count` of `rows` rows. Each pass takes every row once, in a new order.
    pub fn rows(self, count: usize, rows: usize) -> impl Iterator<Item = usize> {
        let order = self.run.named("order");
        (self.index * count..(self.index + 1) * count)
            .map(move |place| order.child(place / rows).shuffled(place % rows, rows))
    }
}

/// The length and the rates of one run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Schedule {
    #[serde(skip)]
    pub stage: &'static str,
    pub steps: usize,
    /// Parts of a batch that are worked on independently. Their number never depends on the threads.
    pub shards: usize,
    pub rule: Rule,
    /// The peak of the learning rate.
    pub rate: f64,
    /// The share of the run over which the rate falls to `last_rate` times its peak.
    pub fall: f64,
    pub last_rate: f64,
    pub weight_decay: f64,
}

impl Schedule {
    /// A run whose rate rises briefly, holds, and falls to nothing.
    pub fn new(stage: &'static str, steps: usize, shards: usize, rule: Rule, rate: f64) -> Self {
        Self { stage, steps, shards, rule, rate, fall: 0.7, last_rate: 0.0, weight_decay: 0.0 }
    }

    fn rate_at(&self, step: usize) -> f64 {
        let rising = (step + 1) as f64 / (0.05 * self.steps as f64).max(10.0);
        let left = (1.0 - step as f64 / self.steps as f64) / self.fall;
        self.rate * rising.min(1.0).min(self.last_rate + (1.0 - self.last_rate) * left)
    }
}

/// An objective on rows that training does not draw. The weights with its lowest loss are kept.
pub(crate) struct Validation<'a, O> {
    pub objective: &'a O,
    /// The shards that cover those rows.
    pub shards: usize,
    pub stops_early: bool,
}

/// What to train, and how.
pub(crate) struct Run<'a, B, O> {
    pub backend: B,
    pub objective: &'a O,
    pub validation: Option<Validation<'a, O>>,
    pub schedule: Schedule,
    pub random: Random,
}

/// The shards of a batch, and the back end for them. Large layers take the batch whole and split each
/// product instead, since every shard has its own copy of the gradient.
pub(crate) fn share_out(batch: usize, layers: &[Layer<Matrix>]) -> (usize, Cpu) {
    let weights: usize = layers.iter().map(|layer| layer.weights().rows() * layer.weights().columns()).sum();
    if weights > 150_000 || batch < 64 || batch % 2 == 1 {
        (1, Cpu::default().threaded())
    } else {
        (2, Cpu::default())
    }
}
