//! The methods. Each turns prepared rows into networks.

mod auto;
mod footprint;
mod gnmf;
mod lpp;
mod patches;
mod pca;
mod stack;

use std::sync::Arc;

pub use auto::distributed;
pub(crate) use auto::{Images, extend};
pub(crate) use footprint::{Size, memory_needed};
use tangentia_compute::{Random, SparseMatrix};

use crate::graph::{self, Demand, Usual, affinity, nearest};
use crate::model::Networks;
use crate::prepare::{Prepared, Training};
use crate::train::{Ledger, Split};
use crate::{Config, Context, Features, GraphSummary, Method, Metric, Result};

/// What every method is given.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub training: &'a Training<'a>,
    pub config: &'a Config,
    pub own_graph: Option<&'a Arc<SparseMatrix>>,
    pub random: Random,
    pub context: &'a Context,
}

impl Job<'_> {
    /// The rows that a network learns to reconstruct, and those held out.
    pub fn split(self) -> Result<Split> {
        Split::of_fit(self.training.rows(), self.config, self.random)
    }

    /// Whether the user has said which rows are neighbours, by a graph or a radius.
    fn has_fixed_graph(self) -> bool {
        self.own_graph.is_some() || self.config.radius.is_some()
    }

    /// The user's graph, or else that of the scaled rows. Its values are the edges' weights.
    fn graph(self, usual: Usual, ledger: &mut Ledger) -> Result<Arc<SparseMatrix>> {
        let Self { training, config, context, .. } = self;
        let (edges, recall) = match self.own_graph {
            Some(edges) => (edges.clone(), None),
            None => {
                let key = format!(
                    "graph {:?}",
                    (config.neighbors.unwrap_or(usual.neighbors), config.radius, config.metric, config.seed)
                );
                let found = training
                    .shared(key, || graph::among_scaled_rows(training, config, usual.neighbors, context))?;
                (
                    Arc::new(graph::weighted(found.squared_distances.clone(), config, usual.weights)),
                    found.recall,
                )
            }
        };
        ledger.report.graph = Some(GraphSummary::of(
            &edges,
            recall,
            if config.metric == Metric::Cosine { training.zero_rows } else { 0 },
        ));
        Ok(edges)
    }
}

pub(crate) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let mut networks = if job.config.features == Features::Patches {
        patches::learn(job, ledger)?
    } else {
        core(job, ledger)?
    };
    if (job.config.map || job.config.method == Method::Auto) && networks.map.is_none() {
        let graph = ledger.report.graph.take();
        networks.map = Some(auto::map_of_frozen_code(job, networks.encoder(), ledger)?);
        ledger.report.graph = graph.or(ledger.report.graph.take());
    }
    Ok(networks)
}

/// The graph that clusters are cut from and labels are spread over: that of the codes, which `auto` blends
/// with that of its input. The code parts groups that touch, and the input joins what the code has torn.
pub(crate) fn affinity(job: Job, codes: &Prepared) -> Result<SparseMatrix> {
    let is_auto = job.config.method == Method::Auto && job.config.features == Features::Raw;
    let of_inputs = if is_auto { auto::input_affinities(job)? } else { Vec::new() };
    // A code as wide as its input has dropped no noise, and may have folded one curve onto another.
    let is_telling = !is_auto || codes.width() < job.training.width();
    let of_codes = is_telling.then(|| affinity_among(job, codes)).transpose()?;
    let graphs = of_codes.iter().map(|graph| (graph, 2.0)).chain(of_inputs.iter().map(|graph| (graph, 1.0)));
    Ok(affinity::blend(&graphs.collect::<Vec<_>>()))
}

fn affinity_among(Job { random, context, .. }: Job, points: &Prepared) -> Result<SparseMatrix> {
    let count = affinity::RANKS.min(points.rows() - 1);
    let found =
        nearest(points, Metric::Euclidean, count, Demand::TRAINING, random.named("affinity"), context)?;
    Ok(affinity::by_rank(&found.squared_distances))
}

fn core(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    match job.config.method {
        Method::Auto => auto::learn(job, ledger),
        Method::Pca => pca::learn(job, &mut ledger.report),
        Method::Lpp => lpp::learn(job, ledger),
        Method::Gnmf => gnmf::learn(job, ledger),
        Method::Gae | Method::Cae | Method::Caeh | Method::Ae | Method::Sae | Method::Dae | Method::Rbm => {
            stack::learn(job, ledger)
        }
    }
}
