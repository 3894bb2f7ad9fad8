use std::fmt;

use serde::Serialize;
use tangentia_compute::{Buffer, Matrix};

use super::Model;
use crate::network::{Kind, Layer};
use crate::{Config, Method};

/// What a model holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ModelSummary {
    /// What was learned.
    pub method: Method,
    /// The number of training rows.
    pub rows: u64,
    /// The number of features in a row.
    pub columns: usize,
    /// The size of the code.
    pub dims: usize,
    /// Whether there is a 2-D map.
    pub has_map: bool,
    /// How the columns are prepared, and why.
    pub scaling: String,
    /// The widths from a row to its code.
    pub encoder: String,
    /// The widths from a code to its row.
    pub decoder: Option<String>,
    /// The labels that the classifier can give.
    pub classes: Option<Vec<String>>,
    /// The number of clusters.
    pub clusters: Option<usize>,
    /// The number of learned values.
    pub parameters: usize,
    /// The options that repeat the fit.
    pub config: Config,
}

impl Model {
    /// What the model holds.
    pub fn summary(&self) -> ModelSummary {
        let networks = &self.networks;
        let map = networks.map.iter().flat_map(|map| map.forward.iter().chain(&map.back));
        let head = networks.classifier.iter().flat_map(|classifier| &classifier.layers);
        let pooling = networks
            .patches
            .map(|patches| format!(", on patches of {0}x{0}, pooled {1}x{1}", patches.size, patches.pool));
        let tensors = networks
            .encoder
            .iter()
            .chain(networks.decoder.iter().flatten())
            .chain(map)
            .chain(head)
            .chain(networks.clusters.iter().flatten())
            .flat_map(|layer| &layer.tensors);
        ModelSummary {
            method: self.config().method,
            rows: self.provenance.rows,
            columns: self.schema.width,
            dims: self.dims(),
            has_map: self.has_map(),
            scaling: self.provenance.scaling.clone(),
            encoder: widths(&networks.encoder) + &pooling.unwrap_or_default(),
            decoder: networks.decoder.as_deref().map(widths),
            classes: self.classes().map(<[String]>::to_vec),
            clusters: self.clusters(),
            parameters: tensors.map(|tensor| tensor.rows() * tensor.columns()).sum(),
            config: self.config().clone(),
        }
    }
}

fn widths(layers: &[Layer<Matrix>]) -> String {
    let step = |layer: &Layer<Matrix>| match layer.kind {
        Kind::Dense(_) => format!(" > {}", layer.outputs()),
        Kind::Convolution(windows) => {
            format!(" > {} filters of {1}x{1}", layer.weights().columns(), windows.size)
        }
        Kind::NonNegative => ", not negative".to_owned(),
        Kind::Anchors { .. } => format!(" > {} anchors > {}", layer.weights().columns(), layer.outputs()),
    };
    layers
        .first()
        .map(|first| first.inputs().to_string())
        .into_iter()
        .chain(layers.iter().map(step))
        .collect()
}

impl fmt::Display for ModelSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let map = match (self.has_map, self.dims) {
            (true, 2) => ", which is the map",
            (true, _) => " and a 2-D map",
            (false, _) => "",
        };
        writeln!(
            f,
            "model      {}, from {} rows of {} columns: a code of {}{map}",
            self.method, self.rows, self.columns, self.dims
        )?;
        writeln!(f, "scale      {}", self.scaling)?;
        writeln!(f, "encoder    {}", self.encoder)?;
        writeln!(f, "decoder    {}", self.decoder.as_deref().unwrap_or("none"))?;
        self.clusters.iter().try_for_each(|count| writeln!(f, "clusters   {count}"))?;
        self.classes.iter().try_for_each(|classes| writeln!(f, "classifier {} classes", classes.len()))
    }
}
