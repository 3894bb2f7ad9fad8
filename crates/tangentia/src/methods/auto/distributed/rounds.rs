//! Training in rounds: each shard takes many steps alone, and then the weights and the optimiser's moments
//! are averaged. A step is far shorter than a round trip, so averaging gradients would mostly wait.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Cpu, Input, Matrix, Random};

use super::super::objective::{Auto, CodeTerms, Inputs, MapTerms};
use super::super::space::Space;
use super::super::stages::Stages;
use super::deal::{Plan, Shard};
use super::{Workers, pack, unpack};
use crate::methods::Job;
use crate::network::Layer;
use crate::network::formulas::AddProduct;
use crate::penalty::SmoothnessWeights;
use crate::train::{Run, Schedule, Trainer};
use crate::{Context, Report, Result};

const ROUNDS_PER_STAGE: usize = 24;
/// The rows of a region or a shard, where there are workers enough, and at most.
const PART_ROWS: [usize; 2] = [500, 1_000_000];

/// The rest of the rows, of which a fit holds only a sample.
#[derive(Clone)]
pub(crate) struct Remote {
    workers: Arc<dyn Workers>,
    rows: usize,
    parts: usize,
}

#[derive(Serialize, Deserialize)]
struct Round {
    depths: [usize; 2],
    error_weights: Matrix,
    graph_weight: f64,
    smoothness: SmoothnessWeights,
    noise: f64,
    map: Option<MapTerms>,
    pairs: usize,
    schedule: Schedule,
    seed: u64,
    steps: Range<usize>,
    layers: Vec<Layer<Matrix>>,
    /// Empty in the first round.
    moments: Vec<Matrix>,
}

/// The weights and then the moments, and the loss. `None` from a shard with no rows.
type Outcome = Option<(Vec<Matrix>, Vec<f32>)>;

impl Remote {
    pub(super) fn new(workers: Arc<dyn Workers>, rows: usize) -> Self {
        let parts = workers.count().min(rows / PART_ROWS[0]).max(rows.div_ceil(PART_ROWS[1])).clamp(1, 1024);
        Self { workers, rows, parts }
    }

    /// The rows to plan the steps for. Shards share the work only once each has plenty.
    pub fn planned_rows(&self) -> usize {
        (self.rows / self.parts).max(self.rows.min(100_000))
    }

    pub(in super::super) fn deal(&self, job: Job, space: &Space) -> Result<()> {
        let meter = job.context.stage("dealing rows", 1);
        self.workers.deal(&pack(&Plan::new(job, space, self.parts)?), self.parts)?;
        meter.advance(1)
    }

    pub(in super::super) fn train(
        &self,
        stages: &Stages,
        (terms, map): (&CodeTerms<Matrix>, Option<MapTerms>),
        layers: &[Layer<Matrix>],
        schedule: Schedule,
        report: &mut Report,
    ) -> Result<Vec<Layer<Matrix>>> {
        let (Job { training, config, context, .. }, cpu) = (stages.job, Cpu::default());
        // The noise was set by the gaps in the sample, and more rows need less.
        let thinning = (training.rows() as f64 / self.rows as f64).powf(if config.corruption.is_some() {
            0.0
        } else {
            0.4
        });
        let mut round = Round {
            depths: [terms.encoder_depth, terms.decoder_depth],
            error_weights: terms.error_weights.clone(),
            graph_weight: terms.graph_weight,
            smoothness: terms.smoothness,
            noise: thinning * terms.inputs.noise,
            map,
            pairs: stages.plan.pairs,
            schedule,
            seed: config.seed,
            steps: 0..0,
            layers: layers.to_vec(),
            moments: Vec::new(),
        };
        let meter = context.stage(schedule.stage, schedule.steps);
        while round.steps.end < schedule.steps {
            round.steps = round.steps.end
                ..schedule.steps.min(round.steps.end + schedule.steps.div_ceil(ROUNDS_PER_STAGE).max(20));
            let outcomes = self
                .workers
                .train(&pack(&round))?
                .iter()
                .map(|bytes| unpack(bytes))
                .collect::<Result<Vec<Outcome>>>()?;
            let mut outcomes = outcomes.into_iter().flatten();
            let (mut mean, history) = outcomes.next().expect("the largest region has rows for a shard");
            for ((tensors, _), count) in outcomes.zip(2..) {
                for (mean, mut tensor) in mean.iter_mut().zip(tensors) {
                    cpu.map(
                        AddProduct,
                        [Input::Output(0), Input::Cells(mean.view()), Input::Scalar(-1.0)],
                        [tensor.view_mut()],
                    );
                    cpu.map(
                        AddProduct,
                        [
                            Input::Output(0),
                            Input::Cells(tensor.view()),
                            Input::Scalar(1.0 / f64::from(count)),
                        ],
                        [mean.view_mut()],
                    );
                }
            }
            let mut mean = mean.into_iter();
            round
                .layers
                .iter_mut()
                .flat_map(|layer| &mut layer.tensors)
                .zip(mean.by_ref())
                .for_each(|(tensor, mean)| *tensor = mean);
            round.moments = mean.collect();
            report.history.extend(history);
            meter.advance(round.steps.len())?;
        }
        report.steps += schedule.steps;
        Ok(round.layers)
    }
}

impl Shard {
    /// Takes the steps of a round, as the shard with this index.
    pub fn train(&self, round: &[u8], index: usize, context: &Context) -> Result<Vec<u8>> {
        let Round {
            depths: [encoder_depth, decoder_depth],
            error_weights,
            graph_weight,
            smoothness,
            noise,
            map,
            pairs,
            schedule,
            seed,
            steps,
            layers,
            moments,
        } = unpack(round)?;
        if self.pool.is_empty() {
            return Ok(pack(&Outcome::None));
        }
        let (backend, Self { rows, graph, pool }) = (Cpu::default(), self);
        let code = CodeTerms {
            inputs: Inputs::unwarped(rows, noise),
            encoder_depth,
            decoder_depth,
            error_weights,
            graph_weight,
            smoothness,
        };
        let objective = Auto { backend, rows, pool, graph, pairs, code: Some(&code), map, pins: None };
        let random = Random::new(seed).named("shard").child(layers.len()).child(index);
        let mut trainer =
            Trainer::new(Run { backend, objective: &objective, validation: None, schedule, random }, &layers);
        let weights = layers.iter().map(|layer| layer.tensors.len()).sum();
        trainer.state().skip(weights).zip(moments).for_each(|(own, given)| *own = given);
        trainer.counters.steps = steps.start;
        context
            .run(|| steps.into_iter().try_for_each(|_| context.check().and_then(|()| trainer.advance())))?;
        let state = trainer.state().map(|tensor| tensor.clone()).collect();
        Ok(pack(&Outcome::Some((state, trainer.counters.history))))
    }
}
