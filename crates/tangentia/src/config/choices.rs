//! The options that take one of a few words.

use std::fmt;

use serde::{Deserialize, Serialize};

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
        /// Graph regularised auto-encoder
        Gae,
        /// Contractive auto-encoder
        Cae,
        /// Higher-order contractive auto-encoder
        Caeh,
        /// Plain auto-encoder
        Ae,
        /// Sparse auto-encoder
        Sae,
        /// Denoising auto-encoder
        Dae,
        /// Restricted Boltzmann machine
        Rbm,
        /// Principal components
        Pca,
        /// Locality preserving projections
        Lpp,
        /// Graph regularised non-negative matrix factorisation
        Gnmf,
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
        /// A larger model, in up to ten times the time of `normal`; images also get filters and warped copies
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

choice! {
    /// What the method learns from.
    Features {
        /// Whole rows
        #[default]
        Raw,
        /// Patches of images; the code is the filters' responses, pooled
        Patches,
    }
}

choice! {
    /// How a gradient becomes a step.
    Optimizer {
        /// Adam
        #[default]
        Adam,
        /// Stochastic gradient descent with momentum
        Sgd,
    }
}

choice! {
    /// How a reconstruction is scored.
    Loss {
        /// Squared error
        #[default]
        Mse,
        /// Cross-entropy, for values from 0 to 1
        CrossEntropy,
    }
}

choice! {
    /// How much an edge of the graph counts.
    EdgeWeights {
        /// Every edge counts 1
        #[default]
        Binary,
        /// exp(-distance² / heat width)
        Heat,
    }
}

choice! {
    /// How a denoising auto-encoder corrupts its input.
    Noise {
        /// Set a share of the cells to zero
        #[default]
        Masking,
        /// Add Gaussian noise
        Gaussian,
    }
}

choice! {
    /// What [`tune`](crate::tune) compares trials by, on held-out rows.
    Score {
        /// The share of a row's neighbours that the code keeps
        #[default]
        Neighbors,
        /// The error of reconstruction
        Reconstruction,
        /// The accuracy of the classifier, or without one of a 10-NN vote; needs labels
        Accuracy,
        /// The accuracy of k-means on the code; needs labels
        Clustering,
    }
}

impl Method {
    /// Whether it is made of sigmoid layers with tied weights, trained one at a time.
    pub(crate) fn is_stacked(self) -> bool {
        self.is_autoencoder() || self == Self::Rbm
    }

    /// Whether it is one of the papers' auto-encoders.
    pub(crate) fn is_autoencoder(self) -> bool {
        matches!(self, Self::Gae | Self::Cae | Self::Caeh | Self::Ae | Self::Sae | Self::Dae)
    }
}

impl Effort {
    /// The length of training, against the normal one.
    pub(crate) fn share(self) -> f64 {
        match self {
            Self::Fast => 0.4,
            Self::Normal => 1.0,
            Self::Best => 4.0,
        }
    }
}
