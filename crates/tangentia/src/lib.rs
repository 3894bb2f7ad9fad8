//! Learn the manifold that data lies on as a small, frozen function.
//!
//! ```
//! use tangentia::{Config, Context, ndarray::Array2};
//!
//! let rows = Array2::from_shape_fn((200, 6), |(i, j)| (i as f32 * 0.03 * (j + 1) as f32).sin());
//! let model = tangentia::fit(rows.view(), &Config::default(), &Context::default())?;
//!
//! let codes = model.embed(rows.view())?;
//! assert_eq!(model.map(rows.view())?.dim(), (200, 2));
//! assert_eq!(model.decode(codes.view())?.dim(), (200, 6));
//! # Ok::<(), tangentia::Error>(())
//! ```

mod classify;
mod cluster;
mod config;
mod context;
mod data;
mod device;
mod error;
mod fit;
pub mod geometry;
mod graph;
mod memory;
mod methods;
mod metrics;
mod model;
mod network;
mod novelty;
mod onnx;
mod output_file;
mod penalty;
mod prepare;
mod report;
mod selection;
mod store;
mod train;
mod tune;
mod update;

pub use classify::HeldOut;
pub use cluster::{Agreement, Clustering, kmeans};
pub use config::{
    Clusters, Config, EdgeWeights, Effort, Features, Loss, Method, Metric, Noise, Optimizer, Scale, Score,
};
pub use context::{Context, Meter, Progress};
pub use data::*;
pub use device::Device;
pub use error::{Error, Result};
pub use fit::{Guidance, fit, fit_classifier, fit_source};
pub use graph::{Graph, GraphSummary, graph};
pub use methods::distributed;
pub use metrics::{Evaluation, Labelled, Scores, evaluate};
pub use model::{FORMAT_VERSION, Model, ModelSummary, Output};
pub use ndarray;
pub use output_file::OutputFile;
pub use report::{Drift, Report};
pub use tune::{Axis, Search, Trial, Tuned, trials, tune};
pub use update::update;
