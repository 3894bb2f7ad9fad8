//! The papers' auto-encoders and the RBM: sigmoid layers with tied weights, trained one at a time.

mod defaults;
mod objective;
mod rbm;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use objective::{Penalties, Sampling, Tied};
use rbm::Rbm;
use tangentia_compute::{Backend, Matrix, Random, SparseMatrix};

use super::Job;
use crate::config::default_dims;
use crate::device::on_device;
use crate::graph::Usual;
use crate::model::Networks;
use crate::network::{Activation, Layer, apply_to};
use crate::penalty::Fit;
use crate::prepare::{Prepared, Statistics};
use crate::train::{Ledger, Objective, Placed, Rule, Run, Schedule, Validation, share_out};
use crate::{Config, EdgeWeights, Error, Features, Method, Noise, Result};

/// Every neighbour joins its row in a batch, up to this many.
const MOST_SLOTS: usize = 16;

pub(super) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let Job { training, config, random, context, .. } = job;
    let dims = config.dims.unwrap_or(default_dims(training.width()));
    let usual = Usual { neighbors: 3, weights: EdgeWeights::Heat };
    let has_graph = config.graph_weight.map_or(config.method == Method::Gae, |weight| weight > 0.0);
    let graph = has_graph.then(|| job.graph(usual, ledger)).transpose()?;
    let split = job.split()?;
    let held = if config.early_stopping { &split.held[..] } else { &[] };
    let stack = Stack { job, graph: graph.as_deref(), pool: &split.kept, held };

    let rows = training.all_rows(context)?;
    let (mut input, mut statistics) = (rows.clone(), Statistics::of(&rows));
    // A unit that rests at a half answers a patch and its negative alike but for sign, which pooling cancels.
    let resting = if config.features == Features::Patches { 0.05 } else { 0.5 };
    let (mut layers, mut settings) = (Vec::new(), Vec::new());
    for (index, &units) in config.hidden.iter().flatten().chain([&dims]).enumerate() {
        let (fit, random) = (statistics.fit(config)?, random.named("layer").child(index));
        let penalties = vec![statistics.penalties(job, fit, units, &input, stack.graph)?];
        let own = Settings {
            fit,
            corruption: statistics.corruption(config),
            penalties,
            spread: statistics.total_variance(),
        };
        let start = [statistics.first_weights(units, resting, fit, random)];
        layers.extend(stack.train(
            &input,
            &start,
            &own,
            Phase { name: "layer", epochs: config.epochs, rate: None, pace: 1.0, random },
            ledger,
        )?);
        let untrained = Statistics::of(&Prepared::Dense(apply_to(
            &start,
            &input.select(&random.spread(500, input.rows())),
            context,
        )?));
        input = Arc::new(Prepared::Dense(apply_to(&layers[index..], &input, context)?));
        statistics = Statistics::of(&input);
        check_collapse(&statistics, &untrained, index, config)?;
        settings.push(own);
    }
    let penalties = settings.iter().flat_map(|own| own.penalties.clone()).collect();
    let whole = Settings { penalties, ..settings.swap_remove(0) };
    if config.fine_tune && !config.classify {
        let phase = Phase {
            name: "all layers",
            epochs: config.fine_tune_epochs.or(config.epochs),
            rate: config.fine_tune_rate,
            pace: 0.3,
            random: random.named("joint"),
        };
        layers = stack.train(&rows, &layers, &whole, phase, ledger)?;
        check_collapse(
            &Statistics::of(&Prepared::Dense(apply_to(&layers, &rows, context)?)),
            &statistics,
            layers.len() - 1,
            config,
        )?;
    }
    ledger.report.penalties =
        whole.penalties.iter().map(Penalties::describe).filter(|words| !words.is_empty()).collect();
    Ok(untied(layers, whole.fit))
}

/// What the layers of a stack share.
struct Stack<'a> {
    job: Job<'a>,
    graph: Option<&'a SparseMatrix>,
    /// The rows to train on, and those that decide when to stop.
    pool: &'a [u32],
    held: &'a [u32],
}

struct Settings {
    fit: Fit,
    corruption: Option<(Noise, f64)>,
    penalties: Vec<Penalties>,
    /// The input's total variance.
    spread: f64,
}

struct Phase {
    name: &'static str,
    epochs: Option<usize>,
    /// Its own learning rate, or else this share of the usual one.
    rate: Option<f64>,
    pace: f64,
    random: Random,
}

impl Stack<'_> {
    fn train(
        &self,
        input: &Prepared,
        start: &[Layer<Matrix>],
        settings: &Settings,
        phase: Phase,
        ledger: &mut Ledger,
    ) -> Result<Vec<Layer<Matrix>>> {
        let config = self.job.config;
        let batch = config.batch_size.unwrap_or(if self.graph.is_some() { 64 } else { 128 });
        let (shards, cpu) = share_out(batch, start);
        let usual_steps = config.effort.share() * (20.0 * (self.pool.len() as f64).sqrt()).max(1500.0);
        let steps =
            phase.epochs.map_or(usual_steps as usize, |epochs| (epochs * self.pool.len()).div_ceil(batch));
        let rule = Rule::of(config);
        let rate = config.learning_rate.unwrap_or(match (rule, settings.fit) {
            (Rule::Adam, _) if config.method == Method::Rbm => 0.003,
            (Rule::Adam, _) => 0.01,
            // The curvature of a linear output grows with the units and with the input's spread.
            (Rule::Sgd { .. }, Fit::Squared) => {
                (1.0 / (start[0].outputs() as f64 + 3.0 * settings.spread)).min(0.02)
            }
            (Rule::Sgd { .. }, _) => 0.02,
        });
        let schedule =
            Schedule::new(phase.name, steps, shards, rule, phase.rate.unwrap_or(rate * phase.pace));
        let most_neighbors =
            |graph: &SparseMatrix| (0..graph.rows()).map(|row| graph.row(row).0.len()).max().unwrap_or(0);
        let graph = self.graph.map(|graph| (graph, most_neighbors(graph).min(MOST_SLOTS)));
        let Settings { fit, corruption, ref penalties, .. } = *settings;
        on_device!(self.job.context, cpu, |backend| {
            let (input, plan) =
                (Placed::new(backend, input), (backend, schedule, phase.random, batch / shards));
            let sampling = |pool| Sampling { backend, source: input.source(), pool, rows: batch / shards };
            if config.method == Method::Rbm {
                let rbm = |pool| Rbm { sampling: sampling(pool), is_bernoulli: fit != Fit::Squared };
                return self.run(plan, rbm, start, ledger);
            }
            self.run(
                plan,
                |pool| Tied { sampling: sampling(pool), graph, fit, corruption, penalties },
                start,
                ledger,
            )
        })
    }

    fn run<'a, B: Backend, O: Objective<B>>(
        &'a self,
        (backend, schedule, random, rows): (B, Schedule, Random, usize),
        objective: impl Fn(&'a [u32]) -> O,
        start: &[Layer<Matrix>],
        ledger: &mut Ledger,
    ) -> Result<Vec<Layer<Matrix>>> {
        let (trained, scored, shards) =
            (objective(self.pool), objective(self.held), self.held.len().div_ceil(rows).min(32));
        let validation = (shards > 0).then_some(Validation { objective: &scored, shards, stops_early: true });
        ledger.train(
            Run { backend, objective: &trained, validation, schedule, random },
            start,
            self.job.context,
        )
    }
}

impl Penalties {
    /// The weights in force, as options.
    fn describe(&self) -> String {
        let (smoothness, short) =
            (self.smoothness, |value: f64| format!("{value:.2e}").parse::<f64>().unwrap_or(value));
        let weights = [
            ("graph-weight", self.graph),
            ("contraction-weight", smoothness.contraction),
            ("hessian-weight", smoothness.hessian),
            ("hessian-noise", if smoothness.hessian > 0.0 { smoothness.noise } else { 0.0 }),
            ("sparsity-weight", self.sparsity),
        ];
        weights
            .iter()
            .filter(|(_, value)| *value > 0.0)
            .map(|&(name, value)| format!("--{name} {}", short(value)))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// Every penalty is smallest for a constant code.
fn check_collapse(after: &Statistics, before: &Statistics, layer: usize, config: &Config) -> Result<()> {
    if after.largest_deviation() > (0.3 * before.largest_deviation()).clamp(1e-6, 0.02) {
        return Ok(());
    }
    let given = [
        ("--graph-weight", config.graph_weight),
        ("--contraction-weight", config.contraction_weight),
        ("--hessian-weight", config.hessian_weight),
        ("--sparsity-weight", config.sparsity_weight),
        ("--learning-rate", config.learning_rate),
    ];
    let given: Vec<&str> = given.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| *name).collect();
    let remedy = if given.is_empty() {
        "try another --scale, or a lower penalty".into()
    } else {
        format!("lower {}", given.join(" or "))
    };
    Err(Error::Training(format!(
        "the code collapsed: layer {} gives nearly the same values for every row; {remedy}",
        layer + 1
    )))
}

fn untied(mut layers: Vec<Layer<Matrix>>, fit: Fit) -> Networks {
    let back = |(index, layer): (usize, &mut Layer<Matrix>)| {
        let activation = if index == 0 { fit.activation() } else { Activation::Sigmoid };
        Layer::dense(activation, layer.weights().transposed(), layer.tensors.remove(2))
    };
    let decoder = layers.iter_mut().enumerate().rev().map(back).collect();
    Networks::new(layers, Some(decoder))
}
