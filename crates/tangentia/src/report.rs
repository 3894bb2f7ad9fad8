use std::fmt;

use serde::Serialize;

use crate::GraphSummary;

/// What happened during a fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Cells that were filled with their column's mean.
    pub missing_cells: u64,
    /// The principal components that the model works in.
    pub components: Option<usize>,
    /// The share of the variance that they hold.
    pub variance_kept: Option<f64>,
    /// The neighbour graph, where the method has one.
    pub graph: Option<GraphSummary>,
    /// Training steps taken.
    pub steps: usize,
    /// Those of them that a checkpoint already held.
    pub resumed_steps: usize,
    /// The time that the steps took.
    pub training_seconds: f64,
    /// For each layer of an auto-encoder, the weights of its penalties, as options.
    pub penalties: Vec<String>,
    /// The accuracy of a fine-tuned classifier on the held-out rows that its weights were picked by.
    pub validation_accuracy: Option<f64>,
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
        if let Some(accuracy) = self.validation_accuracy {
            writeln!(f, "validated  accuracy {accuracy:.4}, on the rows that picked the weights")?;
        }
        Ok(())
    }
}
