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
        if self.steps > 0 {
            writeln!(f, "trained    {} steps", self.steps)?;
        }
        Ok(())
    }
}
