//! The options of a fit. The command, the crate and Python share their names, defaults and validation.

use std::fmt;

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
    /// Also fit a 2-D map on the frozen code; `auto` always has one
    #[cfg_attr(feature = "clap", arg(long))]
    pub map: bool,
    /// How to prepare the columns; stored in the model
    #[cfg_attr(feature = "clap", arg(long, value_enum, ignore_case = true, default_value_t))]
    pub scale: Scale,

    /// Time against quality
    #[cfg_attr(
        feature = "clap",
        arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Training")
    )]
    pub effort: Effort,
    /// Passes over the rows, in place of the number of steps that the effort sets
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Training"))]
    pub epochs: Option<usize>,
    /// Rows drawn for a step
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Training"))]
    pub batch_size: Option<usize>,
    /// The peak of the learning rate
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Training"))]
    pub learning_rate: Option<f64>,
    /// The same seed gives the same model, on any number of threads
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t, help_heading = "Training"))]
    pub seed: u64,

    /// Neighbours of a row in the graph, not counting the row itself
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", help_heading = "Graph"))]
    pub neighbors: Option<usize>,
    /// How the nearness of two rows is measured
    #[cfg_attr(
        feature = "clap",
        arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Graph")
    )]
    pub metric: Metric,

    /// Weight of keeping neighbours together, against reconstruction
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Penalties"))]
    pub graph_weight: Option<f64>,
}

macro_rules! choice {
    ($(#[$about:meta])* $name:ident { $($(#[$variant_about:meta])* $variant:ident,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($(#[$variant_about])* $variant,)+ }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.serialize(f)
            }
        }
    };
}

choice! {
    /// What to learn.
    Method {
        /// A code, a 2-D map and a decoder that keep neighbours together
        #[default]
        Auto,
        /// Principal components
        Pca,
    }
}

choice! {
    /// Time against quality.
    Effort {
        /// About half the time of `normal`
        Fast,
        /// Enough for most uses
        #[default]
        Normal,
        /// A larger model, in up to ten times the time of `normal`
        Best,
    }
}

choice! {
    /// How the columns are prepared.
    Scale {
        /// Chosen from the statistics of the columns
        #[default]
        Auto,
        /// Values as they are
        None,
        /// One scale for all columns
        Common,
        /// Each column by its own deviation
        Standard,
        /// Each column to the range 0 to 1
        Minmax,
        /// log(1 + x); rows of counts are first brought to equal totals
        Log,
        /// log(1 + count) by inverse row frequency, then rows to unit length
        Tfidf,
        /// Rows to unit length
        L2,
    }
}

choice! {
    /// How the nearness of two rows is measured.
    Metric {
        /// Straight-line distance
        #[default]
        Euclidean,
        /// The angle between rows
        Cosine,
    }
}

const MOST_UNITS: usize = 1 << 16;
const MOST_LAYERS: usize = 32;

impl Config {
    /// Refuses values out of range, and options that the method would ignore.
    pub fn validate(&self) -> Result<()> {
        let hidden = self.hidden.as_deref().unwrap_or_default();
        let counts = [
            ("dims", self.dims, 1, MOST_UNITS),
            ("epochs", self.epochs, 1, 10_000_000),
            ("batch-size", self.batch_size, 2, MOST_UNITS),
            ("neighbors", self.neighbors, 1, 10_000),
        ];
        for (name, value, least, most) in
            counts.into_iter().chain(hidden.iter().map(|&width| ("hidden", Some(width), 1, MOST_UNITS)))
        {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                return refuse(format!("--{name} is {value}; it must be from {least} to {most}"));
            }
        }
        if hidden.len() > MOST_LAYERS {
            return refuse(format!("--hidden lists {} layers; the limit is {MOST_LAYERS}", hidden.len()));
        }
        if let Some(rate) = self.learning_rate.filter(|rate| !(rate.is_finite() && *rate > 0.0)) {
            return refuse(format!("--learning-rate is {rate}; it must be a number above 0"));
        }
        if let Some(weight) = self.graph_weight.filter(|weight| !(0.0..=1e9).contains(weight)) {
            return refuse(format!("--graph-weight is {weight}; it must be from 0 to 1e9"));
        }
        self.refuse_unused()
    }

    fn refuse_unused(&self) -> Result<()> {
        let trains = self.method != Method::Pca;
        let has_graph = trains || self.map;
        let options = [
            ("hidden", self.hidden.is_some(), trains),
            ("epochs", self.epochs.is_some(), trains),
            ("batch-size", self.batch_size.is_some(), trains),
            ("learning-rate", self.learning_rate.is_some(), trains),
            ("graph-weight", self.graph_weight.is_some(), trains),
            ("neighbors", self.neighbors.is_some(), has_graph),
            ("metric", self.metric != Metric::default(), has_graph),
        ];
        match options.iter().find(|(_, given, used)| *given && !used) {
            Some((name, ..)) => {
                refuse(format!("--method {} does not use --{name}; leave it out", self.method))
            }
            None => Ok(()),
        }
    }
}

/// The size of the code where none is asked for.
pub(crate) fn default_dims(width: usize) -> usize {
    width.div_ceil(2).clamp(3, 16).min(width)
}

fn refuse(message: String) -> Result<()> {
    Err(Error::Config(message))
}
