use std::fmt;

use serde::Serialize;

use crate::{GraphSummary, HeldOut};

/// How far an update moved the map, in shares of its width. It is measured on rows that the old model
/// decodes from around its prototypes, since the old rows themselves are not at hand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Drift {
    /// The median move.
    pub median: f64,
    /// The move that one row in twenty exceeds.
    pub far: f64,
}

/// What happened during a fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Cells that were filled with their column's mean.
    pub missing_cells: u64,
    /// The rows that were learned from, where they are a sample. The scaling comes from all.
    pub sampled_rows: Option<usize>,
    /// The principal components that the model works in.
    pub components: Option<usize>,
    /// The share of the variance that they hold.
    pub variance_kept: Option<f64>,
    /// The neighbour graph, where the method has one.
    pub graph: Option<GraphSummary>,
    /// Where the fit ran, as [`Context::device`](crate::Context::device) gives it.
    pub device: String,
    /// Training steps taken.
    pub steps: usize,
    /// Those of them that a checkpoint already held.
    pub resumed_steps: usize,
    /// The time that the steps took.
    pub training_seconds: f64,
    /// For each layer of an auto-encoder, the weights of its penalties, as options.
    pub penalties: Vec<String>,
    /// The rows in each cluster, of those that were learned from.
    pub cluster_sizes: Vec<usize>,
    /// How the classifier did on labels that it did not learn from.
    pub held_out: Option<HeldOut>,
    /// After an update: how far rows like the earlier ones moved on the map.
    pub drift: Option<Drift>,
    /// The codes that GNMF found for its training rows. Unlike those of `embed`, they feel the graph.
    #[serde(skip)]
    pub training_codes: Option<ndarray::Array2<f32>>,
    /// What the user should know about the result.
    pub warnings: Vec<String>,
    /// The loss, read at regular steps of each stage.
    #[serde(skip)]
    pub(crate) history: Vec<f32>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.missing_cells > 0 {
            writeln!(f, "filled     {} missing cells, with their column's mean", self.missing_cells)?;
        }
        if let Some(rows) = self.sampled_rows {
            writeln!(f, "sampled    {rows} rows to learn from, evenly over the data")?;
        }
        if let (Some(count), Some(kept)) = (self.components, self.variance_kept) {
            writeln!(
                f,
                "reduced    {count} principal components, with {:.1}% of the variance",
                100.0 * kept
            )?;
        }
        if let Some(graph) = &self.graph {
            writeln!(f, "graph      {graph}")?;
        }
        for (layer, penalties) in self.penalties.iter().enumerate() {
            writeln!(f, "layer {:<5}{penalties}", layer + 1)?;
        }
        match (self.steps, self.resumed_steps) {
            (0, _) => {}
            (steps, 0) => writeln!(f, "trained    {steps} steps")?,
            (steps, resumed) => {
                writeln!(f, "trained    {steps} steps, {resumed} of them from the checkpoint")?
            }
        }
        if !self.device.is_empty() {
            writeln!(f, "device     {}", self.device)?;
        }
        if let (Some(largest), Some(smallest)) = (self.cluster_sizes.first(), self.cluster_sizes.last()) {
            writeln!(f, "clustered  {largest} rows in the largest, {smallest} in the smallest")?;
        }
        if let Some(HeldOut { labels, accuracy, balanced_accuracy, cross_validated }) = self.held_out {
            let how = if cross_validated { "cross-validated" } else { "held out" };
            writeln!(
                f,
                "accuracy   {accuracy:.4}, or {balanced_accuracy:.4} with classes equal, on {labels} labels {how}"
            )?;
        }
        if let Some(Drift { median, far }) = self.drift {
            writeln!(
                f,
                "moved      old rows by about {:.2}% of the map's width; 1 in 20 by over {:.2}%",
                100.0 * median,
                100.0 * far
            )?;
        }
        Ok(())
    }
}
