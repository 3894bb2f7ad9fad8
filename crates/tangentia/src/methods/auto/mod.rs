//! The default method: a code, a 2-D map and a decoder in one model. See docs/methods.md.

pub mod distributed;
mod extend;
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

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use extend::extend;
pub(crate) use images::Images;
use objective::Inputs;
use plan::Plan;
use space::Space;
use stages::Stages;
use tangentia_compute::{Matrix, Random, SparseMatrix};

use super::Job;
use crate::classify::revise;
use crate::cluster;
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
    let (features, noise) =
        (images.as_ref().map_or(rows.dense(), |images| &images.features), stages.noise(rows)?);
    let inputs = Inputs { rows: features, noise, warped: plan.warped };
    let [encoder, decoder] = start::networks(&plan, rows.width(), job.random);
    let terms = stages.code_terms(inputs, [encoder.len(), decoder.len()]);
    let (mut layers, mut codes) = ([encoder, decoder].concat(), Prepared::default());
    for &schedule in &plan.code {
        layers = stages.train_code(&terms, &layers, schedule, ledger)?;
        codes = Prepared::Dense(apply_to(&layers[..terms.encoder_depth], rows, job.context)?);
        // A code that ignores warps knows better neighbours than its input does.
        if plan.code.len() > 1 && !job.has_fixed_graph() {
            stages.graph = space::graph_among(job, &codes, ledger)?;
        }
    }
    // Clusters of images are revised on the features, and the code then learns to tell them apart.
    let mut parts = None;
    if let Some((clusters, images)) = job.config.clusters.zip(images.as_deref()) {
        let (found, all) = (
            cluster::find(job, clusters, &super::affinity(job, &codes)?)?,
            (0..rows.rows() as u32).collect::<Vec<_>>(),
        );
        let revised = parts.insert(revise(job, images, found, [&all, &[]])?);
        stages.graph = Arc::new(within_parts(&stages.graph, &revised.of_row, job.random.named("mates")));
    }
    layers.push(stages.lay_out(codes.dense(), ledger)?);
    let layers = stages.train_code(&terms, &layers, plan.joint, ledger)?;
    let clusters = parts
        .map(|parts| {
            cluster::learn(job, &apply_to(&layers[..terms.encoder_depth], rows, job.context)?, &parts, ledger)
        })
        .transpose()?;
    let front = images.as_ref().map_or_else(|| vec![space.projection.clone()], |images| images.front.clone());
    Ok(Networks { clusters, ..stages.finish(front, layers, &terms)? })
}

/// Leads each edge that leaves a part, and a tenth of the others, to a random row of that part instead.
fn within_parts(graph: &SparseMatrix, parts: &[u32], random: Random) -> SparseMatrix {
    let (mut members, mut within) = (BTreeMap::<u32, Vec<usize>>::new(), SparseMatrix::new(parts.len()));
    parts.iter().enumerate().for_each(|(row, &part)| members.entry(part).or_default().push(row));
    for (row, part) in parts.iter().enumerate() {
        for (other, weight) in graph.row_entries(row) {
            let mate = || members[part][random.child(row).below(other, members[part].len())];
            let stays = parts[other] == *part && random.child(row).uniform(other) > 0.1;
            within.push(if stays { other } else { mate() }, weight);
        }
        within.end_row();
    }
    within
}

/// The symmetric graphs of what `auto` learned from: the components, and any features of images.
pub(super) fn input_affinities(job: Job) -> Result<Vec<SparseMatrix>> {
    let plan = Plan::new(job.training, job.training.rows(), job.config);
    let mut graphs = vec![Space::shared(job, plan.components)?.affinity(job)?];
    if let Some(shape) = plan.image.filter(|_| !job.has_fixed_graph()) {
        graphs.push(super::affinity_among(job, &Images::shared(job, shape)?.originals())?);
    }
    Ok(graphs)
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
