//! The options of a fit. The command, the crate and Python share their names, defaults and validation.

mod choices;
mod clusters;
mod validate;

pub use choices::*;
pub use clusters::Clusters;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The options of [`fit`](crate::fit). What is `None` is chosen from the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Model"))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// What to learn
    #[cfg_attr(feature = "clap", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub method: Method,
    /// Size of the code; 16 by default, fewer for narrow data. With 2, the code is the map
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub dims: Option<usize>,
    /// Widths of the encoder's layers before the code
    #[cfg_attr(feature = "clap", arg(long, value_name = "N,N", value_delimiter = ','))]
    pub hidden: Option<Vec<usize>>,
    /// Principal components that `auto`, `lpp` or the patches are reduced to
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub components: Option<usize>,
    /// Also fit a 2-D map on the frozen code; `auto` always has one
    #[cfg_attr(feature = "clap", arg(long))]
    pub map: bool,
    /// As in UMAP: 0 packs the groups on the map tightly, and 1 spreads them out; 0.1 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub min_dist: Option<f64>,
    /// Also learn clusters: this many, or as many as the rows show
    #[cfg_attr(feature = "clap", arg(long, value_name = "K|auto"))]
    pub clusters: Option<Clusters>,
    /// How to prepare the columns; stored in the model
    #[cfg_attr(feature = "clap", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub scale: Scale,

    /// Time against quality
    #[cfg_attr(feature = "clap", arg(long, value_enum, ignore_case = true, default_value_t))]
    #[cfg_attr(feature = "clap", arg(help_heading = "Training"))]
    pub effort: Effort,
    /// Passes over the rows, for each layer, in place of the number of steps that the effort sets
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Training"))]
    pub epochs: Option<usize>,
    /// Rows drawn for a step
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Training"))]
    pub batch_size: Option<usize>,
    /// The peak of the learning rate
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Training"))]
    pub learning_rate: Option<f64>,
    /// How a gradient becomes a step; Adam by default
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true, help_heading = "Training"))]
    pub optimizer: Option<Optimizer>,
    /// The momentum of SGD; 0.9 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Training"))]
    pub momentum: Option<f64>,
    /// How a reconstruction is scored
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true, help_heading = "Training"))]
    pub loss: Option<Loss>,
    /// Then train all layers together: under the classifier with --classify, else as one auto-encoder
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Training"))]
    pub fine_tune: bool,
    /// Passes over the rows in fine-tuning
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Training"))]
    pub fine_tune_epochs: Option<usize>,
    /// The peak of the learning rate in fine-tuning, where it differs from --learning-rate
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Training"))]
    pub fine_tune_rate: Option<f64>,
    /// Stop when the loss on held-out rows stops falling, and keep the best weights
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Training"))]
    pub early_stopping: bool,
    /// The share of rows to hold out: by default 0.1 to stop early or fine-tune, else up to 0.05 to calibrate novelty
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Training"))]
    pub validation: Option<f64>,
    /// The same seed gives the same model, on any number of threads
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t, help_heading = "Training"))]
    pub seed: u64,

    /// Neighbours of a row in the graph, not counting the row itself
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", help_heading = "Graph"))]
    pub neighbors: Option<usize>,
    /// In place of --neighbors, join all scaled rows within this distance
    #[cfg_attr(feature = "clap", arg(long, value_name = "E", help_heading = "Graph"))]
    pub radius: Option<f64>,
    /// How the nearness of two rows is measured
    #[cfg_attr(feature = "clap", arg(long, value_enum, ignore_case = true, default_value_t))]
    #[cfg_attr(feature = "clap", arg(help_heading = "Graph"))]
    pub metric: Metric,
    /// How much an edge counts; heat for `gae`, else binary
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true, help_heading = "Graph"))]
    pub edge_weights: Option<EdgeWeights>,
    /// The width of heat weights; the mean squared length of an edge by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Graph"))]
    pub heat_width: Option<f64>,

    /// Weight of keeping neighbours together, against reconstruction
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub graph_weight: Option<f64>,
    /// Weight of the squared norm of a layer's Jacobian
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub contraction_weight: Option<f64>,
    /// Weight of the change of that Jacobian under noise
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub hessian_weight: Option<f64>,
    /// The deviation of that noise
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub hessian_noise: Option<f64>,
    /// Weight of keeping each unit's mean activity at the target
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub sparsity_weight: Option<f64>,
    /// That target; 0.05 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub sparsity_target: Option<f64>,
    /// The share of input cells to mask, or the deviation of Gaussian noise
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub corruption: Option<f64>,
    /// The kind of corruption
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true, help_heading = "Penalties"))]
    pub noise: Option<Noise>,

    /// Also learn a classifier from the labels
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Classifying"))]
    pub classify: bool,
    /// A label that means unknown, as an empty one does
    #[cfg_attr(feature = "clap", arg(long, value_name = "LABEL", allow_hyphen_values = true))]
    #[cfg_attr(feature = "clap", arg(help_heading = "Classifying"))]
    pub unlabeled: Option<String>,
    /// The share of hidden units to drop in fine-tuning; 0.2 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Classifying"))]
    pub dropout: Option<f64>,
    /// In fine-tuning, the weight of keeping the class the same along each row's tangents
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Classifying"))]
    pub tangent_weight: Option<f64>,
    /// How far along them, as a share of the spread of the rows; 0.08 by default. Near 0 it is a derivative
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Classifying"))]
    pub tangent_step: Option<f64>,

    /// What the method learns from
    #[cfg_attr(feature = "clap", arg(long, value_enum, ignore_case = true, default_value_t))]
    #[cfg_attr(feature = "clap", arg(help_heading = "Patches"))]
    pub features: Features,
    /// The side of a patch, in pixels; 8 by default, less for small images
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Patches"))]
    pub patch_size: Option<usize>,
    /// Patches to learn from; 160,000 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Patches"))]
    pub patches: Option<usize>,
    /// Pool the responses over N by N regions; 2 by default
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Patches"))]
    pub pool: Option<usize>,
}

impl Config {
    /// A copy with one option set by its name, in kebab or snake case.
    pub fn with(&self, name: &str, value: serde_json::Value) -> Result<Self> {
        let mut options = serde_json::json!(self);
        options[name.replace('_', "-")] = value;
        serde_json::from_value(options).map_err(|error| Error::Config(format!("{name}: {error}")))
    }

    /// The options that learn the same code, and no classifier.
    pub fn without_classifier(&self) -> Self {
        if !self.classify {
            return self.clone();
        }
        Self {
            classify: false,
            unlabeled: None,
            fine_tune: false,
            fine_tune_epochs: None,
            fine_tune_rate: None,
            dropout: None,
            tangent_weight: None,
            tangent_step: None,
            ..self.clone()
        }
    }

    /// A label's class, unless it means unknown.
    pub(crate) fn class_of<'a>(&self, label: &'a Option<String>) -> Option<&'a String> {
        label.as_ref().filter(|&label| !label.is_empty() && Some(label) != self.unlabeled.as_ref())
    }

    /// Whether any part of the fit takes gradient steps.
    pub(crate) fn takes_steps(&self) -> bool {
        self.method == Method::Auto || self.method.is_stacked() || self.map || self.seeks_groups()
    }

    /// Whether the user asks for clusters or classes.
    pub(crate) fn seeks_groups(&self) -> bool {
        self.clusters.is_some() || self.classify
    }

    /// Whether `auto` learns from images as images, where the rows are any.
    pub(crate) fn learns_filters(&self) -> bool {
        // Under cosine the user has said what makes two rows alike.
        (self.method, self.effort, self.features, self.metric)
            == (Method::Auto, Effort::Best, Features::Raw, Metric::Euclidean)
    }
}

/// The size of the code where none is asked for.
pub(crate) fn default_dims(width: usize) -> usize {
    width.div_ceil(2).clamp(3, 16).min(width)
}
