//! The one training loop, for every objective and device.

#[cfg(test)]
pub(crate) mod check;
mod optimizer;

use optimizer::Moments;
use rayon::prelude::*;
use tangentia_compute::{Backend, Buffer, Input, Matrix, Random};

use crate::network::formulas::AddProduct;
use crate::network::{Kind, Layer};
use crate::{Context, Error, Result};

/// How many times in a run the loss is read back.
const READINGS: usize = 128;

/// A loss over layers, with its gradient in closed form.
pub(crate) trait Objective<B: Backend>: Sync {
    /// The buffers of one shard of a batch.
    type Shard: Send;

    fn shard(&self, layers: &[Layer<B::Matrix>]) -> Self::Shard;

    /// Draws the shard's rows from `random` alone, and sets `gradients`. `progress` goes from 0 to 1.
    fn gradient(
        &self,
        shard: &mut Self::Shard,
        layers: &[Layer<B::Matrix>],
        random: Random,
        progress: f64,
        gradients: &mut [Layer<B::Matrix>],
    );

    /// The loss whose gradient was last taken.
    fn loss(&self, shard: &Self::Shard) -> f64;

    /// How much faster than the schedule's rate one tensor learns.
    fn pace(&self, _kind: Kind, _tensor: usize) -> f64 {
        1.0
    }
}

/// The length and the rates of one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub stage: &'static str,
    pub steps: usize,
    /// Parts of a batch that are worked on independently. Their number never depends on the threads.
    pub shards: usize,
    /// The peak of the learning rate.
    pub rate: f64,
    /// The share of the run over which the rate falls to `last_rate` times its peak.
    pub fall: f64,
    pub last_rate: f64,
    pub weight_decay: f64,
}

impl Schedule {
    fn rate_at(&self, step: usize) -> f64 {
        let rising = (step + 1) as f64 / (0.05 * self.steps as f64).max(10.0);
        let left = (1.0 - step as f64 / self.steps as f64) / self.fall;
        self.rate * rising.min(1.0).min(self.last_rate + (1.0 - self.last_rate) * left)
    }
}

/// A run in progress. Its state and the number of steps done determine all that follows.
pub(crate) struct Trainer<'a, B: Backend, O: Objective<B>> {
    backend: B,
    objective: &'a O,
    schedule: Schedule,
    random: Random,
    layers: Vec<Layer<B::Matrix>>,
    moments: Vec<Vec<Moments<B::Matrix>>>,
    shards: Vec<O::Shard>,
    gradients: Vec<Vec<Layer<B::Matrix>>>,
    steps_done: usize,
}

impl<'a, B: Backend, O: Objective<B>> Trainer<'a, B, O> {
    pub fn new(
        backend: B,
        objective: &'a O,
        layers: &[Layer<Matrix>],
        schedule: Schedule,
        random: Random,
    ) -> Self {
        let layers: Vec<_> =
            layers.iter().map(|layer| layer.map(|tensor| backend.upload(tensor.clone()))).collect();
        let moments = |layer: &Layer<B::Matrix>| {
            layer.tensors.iter().map(|tensor| Moments::new(backend, tensor)).collect()
        };
        Self {
            moments: layers.iter().map(moments).collect(),
            shards: (0..schedule.shards).map(|_| objective.shard(&layers)).collect(),
            gradients: vec![layers.clone(); schedule.shards],
            backend,
            objective,
            schedule,
            random,
            layers,
            steps_done: 0,
        }
    }

    /// Takes the remaining steps. Returns the layers, and adds the losses on the way to `history`.
    pub fn finish(mut self, history: &mut Vec<f32>, context: &Context) -> Result<Vec<Layer<Matrix>>> {
        let Schedule { stage, steps, rate, .. } = self.schedule;
        let (meter, mut first_loss) = (context.stage(stage, steps - self.steps_done), None);
        while self.steps_done < steps {
            self.step();
            if first_loss.is_none()
                || self.steps_done.is_multiple_of(steps.div_ceil(READINGS))
                || self.steps_done == steps
            {
                let loss = self.loss();
                let limit = 100.0 * (first_loss.get_or_insert(loss).abs() + 1.0);
                if !(loss.is_finite() && loss < limit) {
                    return Err(diverged(self.steps_done, rate));
                }
                history.push(loss as f32);
            }
            meter.advance(1)?;
        }
        let layers: Vec<_> =
            self.layers.iter().map(|layer| layer.map(|tensor| self.backend.download(tensor))).collect();
        let is_sound = layers
            .iter()
            .flat_map(|layer| &layer.tensors)
            .flat_map(Matrix::cells)
            .all(|weight| weight.abs() < 1e5);
        if is_sound { Ok(layers) } else { Err(diverged(steps, rate)) }
    }

    fn loss(&self) -> f64 {
        self.shards.iter().map(|shard| self.objective.loss(shard)).sum::<f64>() / self.shards.len() as f64
    }

    fn step(&mut self) {
        let Self { backend, objective, schedule, steps_done: step, .. } = *self;
        let (random, progress) = (self.random.child(step), step as f64 / schedule.steps as f64);
        self.shards.par_iter_mut().zip(&mut self.gradients).enumerate().for_each(
            |(index, (shard, gradients))| {
                objective.gradient(shard, &self.layers, random.child(index), progress, gradients);
            },
        );
        let (sums, others) = self.gradients.split_first_mut().expect("a batch has a shard");
        let layers = self.layers.par_iter_mut().zip(&mut self.moments).zip(sums).enumerate();
        layers.for_each(|(index, ((layer, moments), sum))| {
            for (tensor, (weights, sum)) in layer.tensors.iter_mut().zip(&mut sum.tensors).enumerate() {
                for other in others.iter() {
                    let inputs = [
                        Input::Output(0),
                        Input::Cells(other[index].tensors[tensor].view()),
                        Input::Scalar(1.0),
                    ];
                    backend.map(AddProduct, inputs, [sum.view_mut()]);
                }
                let rate = schedule.rate_at(step);
                let decay = if matches!(layer.kind, Kind::Dense(_)) && tensor == 0 {
                    schedule.weight_decay
                } else {
                    0.0
                };
                moments[tensor].update(
                    backend,
                    weights,
                    sum,
                    step,
                    rate * objective.pace(layer.kind, tensor),
                    decay,
                );
            }
        });
        self.steps_done += 1;
    }
}

fn diverged(step: usize, rate: f64) -> Error {
    Error::Training(format!(
        "training diverged by step {step}: the learning rate {rate} is too high; lower --learning-rate, or leave it out"
    ))
}
