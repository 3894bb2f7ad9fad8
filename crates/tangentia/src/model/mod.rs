//! The frozen function that a fit yields.

mod apply;
mod errors;
mod file;
mod output;
mod summary;

pub use file::FORMAT_VERSION;
pub use output::Output;
pub use summary::ModelSummary;
use tangentia_compute::Matrix;

use crate::network::{Activation, Encoder, Kind, Layer, Patches};
use crate::novelty::Novelty;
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
    pub(crate) provenance: Provenance,
    report: Option<Report>,
    context: Context,
}

/// The layers from a prepared row to the code, and from the code to all else.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Networks {
    /// Set where the encoder takes patches of the row.
    pub patches: Option<Patches>,
    pub encoder: Vec<Layer<Matrix>>,
    pub decoder: Option<Vec<Layer<Matrix>>>,
    pub map: Option<Map>,
    pub classifier: Option<Classifier>,
    /// From the inner code to a logit for each cluster.
    pub clusters: Option<Vec<Layer<Matrix>>>,
    pub novelty: Option<Novelty>,
}

/// The layers that give a logit for each class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Classifier {
    pub classes: Vec<String>,
    /// Whether the layers start from the row. They then hold their own copy of what they share with the encoder.
    pub takes_rows: bool,
    pub layers: Vec<Layer<Matrix>>,
}

/// The layers from the code to the map, and back. There are none where the code is the map.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Map {
    pub forward: Vec<Layer<Matrix>>,
    pub back: Vec<Layer<Matrix>>,
}

impl Networks {
    /// With a map only if the code has two dimensions, and so is one.
    pub fn new(encoder: Vec<Layer<Matrix>>, decoder: Option<Vec<Layer<Matrix>>>) -> Self {
        let map = (encoder.last().map(Layer::outputs) == Some(2)).then(Map::default);
        Self { patches: None, encoder, decoder, map, classifier: None, clusters: None, novelty: None }
    }

    pub fn encoder(&self) -> Encoder<'_> {
        Encoder { patches: self.patches, layers: &self.encoder }
    }

    /// Under `--dims 2`, `auto` ends its encoder with the map, and starts its decoder with the way back.
    pub fn folded_map(&self) -> &[Layer<Matrix>] {
        let is_folded = matches!(self.encoder[..], [_, .., Layer { kind: Kind::Anchors { .. }, .. }]);
        &self.encoder[self.encoder.len() - usize::from(is_folded)..]
    }

    /// The encoder without a folded map. Clusters and novelty use its richer code.
    pub fn inner_encoder(&self) -> Encoder<'_> {
        Encoder {
            patches: self.patches,
            layers: &self.encoder[..self.encoder.len() - self.folded_map().len()],
        }
    }

    /// The layers from the inner code to the map. There are none where there is no map.
    pub fn inner_map(&self) -> &[Layer<Matrix>] {
        self.map.as_ref().filter(|map| !map.forward.is_empty()).map_or(self.folded_map(), |map| &map.forward)
    }

    /// The decoder of the inner code.
    pub fn inner_decoder(&self) -> Option<&[Layer<Matrix>]> {
        self.decoder.as_ref()?.get(self.folded_map().len()..)
    }
}

/// How a model came about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Provenance {
    pub config: Config,
    pub rows: u64,
    pub scaling: String,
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

    pub(crate) fn with_report(self, report: Report) -> Self {
        Self { report: Some(report), ..self }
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
        self.networks.encoder().dims()
    }

    /// Whether the model can turn codes back into rows.
    pub fn can_decode(&self) -> bool {
        self.networks.decoder.is_some()
    }

    /// The labels that the classifier can give, if there is one.
    pub fn classes(&self) -> Option<&[String]> {
        self.networks.classifier.as_ref().map(|classifier| &classifier.classes[..])
    }

    /// The number of clusters, if the model has any.
    pub fn clusters(&self) -> Option<usize> {
        self.networks.clusters.as_ref()?.last().map(Layer::outputs)
    }

    /// Whether the model can say how novel a row is.
    pub fn has_novelty(&self) -> bool {
        self.networks.novelty.is_some()
    }

    pub(crate) fn has_sigmoid_code(&self) -> bool {
        self.networks.patches.is_none()
            && self
                .networks
                .encoder
                .last()
                .is_some_and(|layer| layer.kind == Kind::Dense(Activation::Sigmoid))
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
