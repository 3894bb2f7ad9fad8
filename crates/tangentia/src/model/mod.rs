//! The frozen function that a fit yields.

mod apply;
mod store;
mod summary;

pub use apply::Output;
pub use store::FORMAT_VERSION;
pub use summary::ModelSummary;
use tangentia_compute::Matrix;

use crate::network::Layer;
use crate::prepare::Scaler;
use crate::{Config, Context, Report, Schema};

/// The points of a stored loss curve, whatever the length of training.
const CURVE_POINTS: usize = 96;

/// A frozen function from rows to codes, to the 2-D map, and back. It holds no training rows.
///
/// A row's result has the same bits alone, in any batch and on any number of threads.
#[derive(Clone)]
pub struct Model {
    schema: Schema,
    pub(crate) scaler: Scaler,
    pub(crate) networks: Networks,
    provenance: Provenance,
    report: Option<Report>,
    context: Context,
}

/// The layers from a prepared row to the code, back, and to the map.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Networks {
    pub encoder: Vec<Layer<Matrix>>,
    pub decoder: Vec<Layer<Matrix>>,
    pub map: Option<Map>,
}

/// The layers from the code to the map, and back. There are none where the code is the map.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Map {
    pub forward: Vec<Layer<Matrix>>,
    pub back: Vec<Layer<Matrix>>,
}

impl Networks {
    /// With a map only if the code has two dimensions, and so is one.
    pub fn new(encoder: Vec<Layer<Matrix>>, decoder: Vec<Layer<Matrix>>) -> Self {
        let map = (encoder.last().map(Layer::outputs) == Some(2)).then(Map::default);
        Self { encoder, decoder, map }
    }
}

/// How a model came about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Provenance {
    config: Config,
    rows: u64,
    scaling: String,
    loss_curve: Vec<f32>,
}

impl Provenance {
    pub fn new(config: Config, rows: usize, scaling: String, history: &[f32]) -> Self {
        let point = |point: usize| {
            let start = point * history.len() / CURVE_POINTS;
            let run = history.get(start..((point + 1) * history.len() / CURVE_POINTS).max(start + 1))?;
            Some(run.iter().sum::<f32>() / run.len() as f32)
        };
        Self { config, rows: rows as u64, scaling, loss_curve: (0..CURVE_POINTS).filter_map(point).collect() }
    }
}

impl Model {
    pub(crate) fn new(
        schema: Schema,
        scaler: Scaler,
        networks: Networks,
        provenance: Provenance,
        report: Option<Report>,
    ) -> Self {
        Self { schema, scaler, networks, provenance, report, context: Context::default() }
    }

    /// The same model, computing on this context's threads and stopping when it is cancelled.
    pub fn with_context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// The columns that the model takes.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The options that repeat the fit.
    pub fn config(&self) -> &Config {
        &self.provenance.config
    }

    /// The size of the code.
    pub fn dims(&self) -> usize {
        self.networks.encoder.last().map_or(0, Layer::outputs)
    }

    /// Whether the model can place rows on a 2-D map.
    pub fn has_map(&self) -> bool {
        self.networks.map.is_some()
    }

    /// The loss over the course of training, stage after stage. Empty for a method that takes no steps.
    pub fn loss_curve(&self) -> &[f32] {
        &self.provenance.loss_curve
    }

    /// What happened during the fit. A model that was loaded has none.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.summary().fmt(f)
    }
}
