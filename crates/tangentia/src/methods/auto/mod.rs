//! The default method: a code, a 2-D map and a decoder in one model. See docs/methods.md.

mod filters;
mod images;
mod objective;
mod plan;
mod readout;
mod space;
mod stages;
mod start;
#[cfg(test)]
mod tests;
mod unfold;
mod warps;

pub(crate) use images::Images;
use objective::Inputs;
use plan::Plan;
use space::Space;
use stages::Stages;
use tangentia_compute::{Matrix, SparseMatrix};

use super::Job;
use crate::model::{Map, Networks};
use crate::network::{Encoder, Layer, apply_to};
use crate::prepare::Prepared;
use crate::train::{Ledger, Schedule};
use crate::{Config, Result};

type Layers = Vec<Layer<Matrix>>;

pub(super) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let mut stages = Stages::new(job, ledger)?;
    let (plan, space) = (stages.plan.clone(), stages.space.clone());
    (ledger.report.components, ledger.report.variance_kept) =
        (Some(plan.components), Some(space.components.variance_kept()));

    let images = plan.image.map(|shape| Images::shared(job, shape)).transpose()?;
    let originals = images.as_deref().map(Images::originals);
    let rows = originals.as_ref().unwrap_or(&space.rows);
    let inputs = Inputs {
        rows: images.as_ref().map_or(rows.dense(), |images| &images.features),
        noise: stages.noise(rows)?,
    };
    let [encoder, decoder] = start::networks(&plan, rows.width(), job.random);
    let terms = stages.code_terms(inputs, [encoder.len(), decoder.len()]);
    let (mut layers, mut codes) = ([encoder, decoder].concat(), Prepared::default());
    for &schedule in &plan.code {
        layers = stages.train_code(&terms, &layers, schedule, ledger)?;
        codes = Prepared::Dense(apply_to(&layers[..terms.encoder_depth], rows, job.context)?);
        // A code that ignores warps knows better neighbours than its input does.
        if images.is_some() && !job.has_fixed_graph() && 1.0 > 0.0 {
            stages.graph = space::graph_among(job, &codes, ledger)?;
        }
    }
    layers.push(stages.lay_out(codes.dense(), ledger)?);
    let layers = stages.train_code(&terms, &layers, plan.joint, ledger)?;
    stages.finish(
        images.as_ref().map_or_else(|| vec![space.projection.clone()], |images| images.front.clone()),
        layers,
        &terms,
    )
}

/// The symmetric graph of the rows in the space that `auto` learned from.
pub(super) fn input_affinity(job: Job) -> Result<SparseMatrix> {
    let plan = Plan::new(job.training, job.config);
    match plan.image.filter(|_| !job.has_fixed_graph()) {
        Some(shape) => super::affinity_among(job, &Images::shared(job, shape)?.originals()),
        None => Space::shared(job, plan.components)?.affinity(job),
    }
}

/// A map of another method's code, laid out by the graph of the input.
pub(super) fn map_of_frozen_code(job: Job, encoder: Encoder, ledger: &mut Ledger) -> Result<Map> {
    // The options of training belong to the other method.
    let config = Config {
        dims: None,
        components: None,
        epochs: None,
        batch_size: None,
        learning_rate: None,
        ..job.config.clone()
    };
    let mut stages = Stages::new(Job { config: &config, ..job }, ledger)?;
    stages.plan.layout = Schedule {
        steps: stages.plan.layout.steps + stages.plan.joint.steps,
        last_rate: 0.0,
        ..stages.plan.layout
    };
    let codes = job.training.project(encoder, job.context)?;
    stages.with_way_back(vec![stages.lay_out(&codes, ledger)?], &codes)
}
