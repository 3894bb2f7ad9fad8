//! A run in progress. Its state determines all that follows, so a saved one resumes to the same bits.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Input, Matrix};

use super::optimizer::Moments;
use super::{Objective, Run, Schedule, Turn};
use crate::network::formulas::AddProduct;
use crate::network::{Kind, Layer};
use crate::{Error, Result};

/// How many times in a run the loss is read back, and how many times the held-out rows are scored.
const READINGS: usize = 128;
const VALIDATIONS: usize = 32;
/// Early stopping waits for this many scores without a new best.
const PATIENCE: usize = 6;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub steps: usize,
    pub is_done: bool,
    pub history: Vec<f32>,
    best_loss: Option<f64>,
    scores_since_best: usize,
}

pub(crate) struct Trainer<'a, B: Backend, O: Objective<B>> {
    run: Run<'a, B, O>,
    pub counters: Counters,
    layers: Vec<Layer<B::Matrix>>,
    moments: Vec<Vec<Moments<B::Matrix>>>,
    /// Empty without validation.
    best: Vec<Layer<B::Matrix>>,
    shards: Vec<O::Shard>,
    gradients: Vec<Vec<Layer<B::Matrix>>>,
    /// No sound run takes a weight past this.
    weight_limit: f32,
}

impl<'a, B: Backend, O: Objective<B>> Trainer<'a, B, O> {
    pub fn new(run: Run<'a, B, O>, start: &[Layer<Matrix>]) -> Self {
        let Run { backend, objective, schedule, .. } = run;
        let layers = Layer::upload_all(backend, start);
        let moments = |layer: &Layer<B::Matrix>| {
            layer.tensors.iter().map(|tensor| Moments::new(backend, tensor)).collect()
        };
        Self {
            counters: Counters::default(),
            moments: layers.iter().map(moments).collect(),
            best: if run.validation.is_some() { layers.clone() } else { Vec::new() },
            shards: (0..schedule.shards).map(|_| objective.shard(&layers)).collect(),
            gradients: vec![layers.clone(); schedule.shards],
            weight_limit: cells(start).fold(1e4, |limit, weight| limit.max(100.0 * weight.abs())),
            layers,
            run,
        }
    }

    /// Every tensor that a step changes, the weights first.
    pub fn state(&mut self) -> impl Iterator<Item = &mut B::Matrix> {
        let layers = self.layers.iter_mut().chain(&mut self.best).flat_map(|layer| &mut layer.tensors);
        layers.chain(self.moments.iter_mut().flatten().flat_map(|moments| &mut moments.0))
    }

    /// Takes one step, and whatever reading or score is due after it.
    pub fn advance(&mut self) -> Result<()> {
        self.step();
        let (done, steps) = (self.counters.steps, self.run.schedule.steps);
        let is_due = |times: usize| done == steps || done.is_multiple_of(steps.div_ceil(times));
        if done == 1 || is_due(READINGS) {
            let loss = self.shards.iter().map(|shard| self.run.objective.loss(shard)).sum::<f64>() as f32
                / self.shards.len() as f32;
            if !(loss.is_finite()
                && loss < 1000.0 * (self.counters.history.first().unwrap_or(&loss).abs() + 1.0))
            {
                return Err(self.diverged());
            }
            self.counters.history.push(loss);
        }
        if is_due(VALIDATIONS) {
            self.validate();
        }
        self.counters.is_done |= done == steps;
        if self.counters.is_done && self.counters.best_loss.is_some() {
            std::mem::swap(&mut self.layers, &mut self.best);
        }
        Ok(())
    }

    pub fn layers(&self) -> Result<Vec<Layer<Matrix>>> {
        let layers: Vec<_> =
            self.layers.iter().map(|layer| layer.map(|tensor| self.run.backend.download(tensor))).collect();
        let is_sound = cells(&layers).all(|weight| weight.abs() < self.weight_limit);
        if is_sound { Ok(layers) } else { Err(self.diverged()) }
    }

    fn step(&mut self) {
        let (Run { backend, objective, schedule, random, .. }, step) = (&self.run, self.counters.steps);
        let progress = step as f64 / schedule.steps as f64;
        let together = if B::QUEUES { usize::MAX } else { 1 };
        self.shards.par_iter_mut().zip(&mut self.gradients).enumerate().with_min_len(together).for_each(
            |(index, (shard, gradients))| {
                objective.gradient(
                    shard,
                    &self.layers,
                    Turn { run: *random, index: step * schedule.shards + index, progress },
                    gradients,
                );
            },
        );
        let (sums, others) = self.gradients.split_first_mut().expect("a batch has a shard");
        let layers = self.layers.par_iter_mut().zip(&mut self.moments).zip(sums).enumerate();
        layers.with_min_len(together).for_each(|(index, ((layer, moments), sum))| {
            for (tensor, (weights, sum)) in layer.tensors.iter_mut().zip(&mut sum.tensors).enumerate() {
                for other in others.iter() {
                    let inputs = [
                        Input::Output(0),
                        Input::Cells(other[index].tensors[tensor].view()),
                        Input::Scalar(1.0),
                    ];
                    backend.map(AddProduct, inputs, [sum.view_mut()]);
                }
                let decays = matches!(layer.kind, Kind::Dense(_) | Kind::Convolution(_)) && tensor == 0;
                let rate = schedule.rate_at(step) * objective.pace(layer.kind, tensor);
                let own = Schedule {
                    rate,
                    weight_decay: if decays { schedule.weight_decay } else { 0.0 },
                    ..*schedule
                };
                moments[tensor].update(*backend, weights, sum, step, own);
            }
        });
        backend.submit();
        self.counters.steps += 1;
    }

    /// Scores the held-out rows, with the same noise each time.
    fn validate(&mut self) {
        let Some(validation) = &self.run.validation else { return };
        let (mut shard, run) =
            (validation.objective.shard(&self.layers), self.run.random.named("validation"));
        let score = |index| {
            validation.objective.gradient(
                &mut shard,
                &self.layers,
                Turn { run, index, progress: 1.0 },
                &mut self.gradients[0],
            );
            validation.objective.loss(&shard)
        };
        let (loss, counters) = ((0..validation.shards).map(score).sum::<f64>(), &mut self.counters);
        counters.scores_since_best += 1;
        if loss < counters.best_loss.unwrap_or(f64::INFINITY) {
            (counters.best_loss, counters.scores_since_best) = (Some(loss), 0);
            self.best.clone_from(&self.layers);
        }
        counters.is_done = validation.stops_early && counters.scores_since_best >= PATIENCE;
    }

    fn diverged(&self) -> Error {
        let (step, rate) = (self.counters.steps, self.run.schedule.rate);
        Error::Training(format!(
            "training diverged by step {step}: the learning rate {rate} is too high for these values; lower --learning-rate, or use --scale auto"
        ))
    }
}

fn cells(layers: &[Layer<Matrix>]) -> impl Iterator<Item = f32> {
    layers.iter().flat_map(|layer| &layer.tensors).flat_map(Matrix::cells)
}
