//! Refuses values out of range, options that contradict each other, and options that would be ignored.

use std::ops::Bound::{self, Excluded, Included};
use std::ops::RangeBounds;

use super::{Clusters, Config, EdgeWeights, Effort, Features, Method, Metric, Noise, Optimizer, Scale};
use crate::{Error, Result};

const MOST_UNITS: usize = 1 << 16;
const MOST_LAYERS: usize = 32;

impl Config {
    /// Checks all that can be checked without the data.
    pub fn validate(&self) -> Result<()> {
        self.validate_with(false)
    }

    /// [`validate`](Self::validate), knowing whether the user gave a graph.
    pub fn validate_with(&self, own_graph: bool) -> Result<()> {
        self.check_ranges()?;
        self.check_contradictions(own_graph)?;
        self.check_use(own_graph)
    }

    /// Checks the options that the graph alone uses.
    pub fn validate_graph(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_contradictions(false)
    }

    fn check_ranges(&self) -> Result<()> {
        let hidden = self.hidden.as_deref().unwrap_or_default();
        let counts = [
            ("dims", self.dims, 1, MOST_UNITS),
            ("components", self.components, 1, MOST_UNITS),
            ("epochs", self.epochs, 1, 10_000_000),
            ("fine-tune-epochs", self.fine_tune_epochs, 1, 10_000_000),
            ("batch-size", self.batch_size, 2, MOST_UNITS),
            ("neighbors", self.neighbors, 1, 10_000),
            ("patch-size", self.patch_size, 2, 256),
            ("patches", self.patches, 10, 100_000_000),
            ("pool", self.pool, 1, 64),
            (
                "clusters",
                if let Some(Clusters::Count(count)) = self.clusters { Some(count) } else { None },
                1,
                10_000,
            ),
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
        type Range = ((Bound<f64>, Bound<f64>), &'static str);
        const POSITIVE: Range = ((Excluded(0.0), Included(1e30)), "above 0");
        const WEIGHT: Range = ((Included(0.0), Included(1e9)), "from 0 to 1e9");
        const SHARE: Range = ((Included(0.0), Excluded(1.0)), "at least 0 and below 1");
        const PROPER_SHARE: Range = ((Excluded(0.0), Excluded(1.0)), "between 0 and 1");
        let is_masked = self.method != Method::Auto && self.noise != Some(Noise::Gaussian);
        let numbers = [
            ("learning-rate", self.learning_rate, POSITIVE),
            ("fine-tune-rate", self.fine_tune_rate, POSITIVE),
            ("tangent-step", self.tangent_step, ((Included(1e-3), Included(10.0)), "from 0.001 to 10")),
            ("momentum", self.momentum, SHARE),
            ("validation", self.validation, if self.early_stopping { PROPER_SHARE } else { SHARE }),
            ("min-dist", self.min_dist, ((Included(0.0), Included(1.0)), "from 0 to 1")),
            ("tangent-weight", self.tangent_weight, WEIGHT),
            ("radius", self.radius, POSITIVE),
            ("heat-width", self.heat_width, POSITIVE),
            ("graph-weight", self.graph_weight, WEIGHT),
            ("contraction-weight", self.contraction_weight, WEIGHT),
            ("hessian-weight", self.hessian_weight, WEIGHT),
            ("hessian-noise", self.hessian_noise, POSITIVE),
            ("sparsity-weight", self.sparsity_weight, WEIGHT),
            ("sparsity-target", self.sparsity_target, PROPER_SHARE),
            ("corruption", self.corruption, if is_masked { SHARE } else { WEIGHT }),
            ("dropout", self.dropout, SHARE),
        ];
        for (name, value, (range, words)) in numbers {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                return refuse(format!("--{name} is {value}; it must be {words}"));
            }
        }
        Ok(())
    }

    fn check_contradictions(&self, own_graph: bool) -> Result<()> {
        let (patches, binary) =
            (self.features == Features::Patches, self.edge_weights == Some(EdgeWeights::Binary));
        let pairs = [
            ("--neighbors", "--radius", self.neighbors.is_some() && self.radius.is_some()),
            ("--heat-width", "--edge-weights binary", self.heat_width.is_some() && binary),
            ("--graph", "--neighbors", own_graph && self.neighbors.is_some()),
            ("--graph", "--radius", own_graph && self.radius.is_some()),
            ("--graph", "--edge-weights", own_graph && self.edge_weights.is_some()),
            ("--graph", "--heat-width", own_graph && self.heat_width.is_some()),
            ("--graph", "--metric", own_graph && self.metric != Metric::default()),
            ("--features patches", "--graph", patches && own_graph),
            ("--features patches", "--fine-tune with --classify", patches && self.fine_tune && self.classify),
            ("--features patches", "--method gnmf", patches && self.method == Method::Gnmf),
            ("--features patches", "--scale", patches && !matches!(self.scale, Scale::Auto | Scale::Common)),
            (
                "an empty --hidden",
                "a penalty on the first hidden layer",
                self.method == Method::Auto
                    && self.hidden == Some(Vec::new())
                    && self.contraction_weight.or(self.hessian_weight).is_some(),
            ),
            ("--method gnmf", "--fine-tune", self.method == Method::Gnmf && self.fine_tune),
        ];
        match pairs.iter().find(|(.., both)| *both) {
            Some((a, b, _)) => refuse(format!("{a} and {b} cannot go together; leave one out")),
            None => Ok(()),
        }
    }

    fn check_use(&self, own_graph: bool) -> Result<()> {
        let method = self.method;
        let (auto, coder, patches) =
            (method == Method::Auto, method.is_autoencoder(), self.features == Features::Patches);
        let (network, supervised) = (auto || method.is_stacked(), self.fine_tune && self.classify);
        let graph = matches!(method, Method::Auto | Method::Gae | Method::Lpp | Method::Gnmf)
            || self.map
            || coder && self.graph_weight.is_some();
        let hessian = method == Method::Caeh || self.hessian_weight.is_some();
        let (not_here, graph_needs) =
            (format!("--method {method} does not use it"), format!("--method {method} uses no graph"));
        let options: [(&str, bool, bool, &str); _] = [
            ("hidden", self.hidden.is_some(), network, &not_here),
            ("components", self.components.is_some(), auto || patches || method == Method::Lpp, &not_here),
            (
                "effort",
                self.effort != Effort::default(),
                self.takes_steps() || method != Method::Lpp,
                &not_here,
            ),
            ("epochs", self.epochs.is_some(), network || method == Method::Gnmf, &not_here),
            ("batch-size", self.batch_size.is_some(), network, &not_here),
            ("learning-rate", self.learning_rate.is_some(), network, &not_here),
            (
                "optimizer",
                self.optimizer.is_some(),
                method.is_stacked() || auto && self.optimizer == Some(Optimizer::Adam),
                &not_here,
            ),
            (
                "momentum",
                self.momentum.is_some(),
                self.optimizer == Some(Optimizer::Sgd),
                "it needs --optimizer sgd",
            ),
            ("loss", self.loss.is_some(), coder, &not_here),
            ("fine-tune", self.fine_tune, coder || self.classify, "with this method it needs --classify"),
            ("fine-tune-epochs", self.fine_tune_epochs.is_some(), self.fine_tune, "it needs --fine-tune"),
            ("fine-tune-rate", self.fine_tune_rate.is_some(), self.fine_tune, "it needs --fine-tune"),
            (
                "tangent-step",
                self.tangent_step.is_some(),
                self.tangent_weight.is_some(),
                "it needs --tangent-weight",
            ),
            ("early-stopping", self.early_stopping, method.is_stacked() || supervised, &not_here),
            ("validation", self.validation.is_some(), network || supervised, &not_here),
            ("min-dist", self.min_dist.is_some(), auto || self.map, "it needs --map"),
            (
                "tangent-weight",
                self.tangent_weight.is_some(),
                supervised,
                "it needs --classify with --fine-tune",
            ),
            ("graph", own_graph, graph, &graph_needs),
            ("neighbors", self.neighbors.is_some(), graph, &graph_needs),
            ("radius", self.radius.is_some(), graph, &graph_needs),
            ("metric", self.metric != Metric::default(), graph, &graph_needs),
            ("edge-weights", self.edge_weights.is_some(), graph, &graph_needs),
            ("heat-width", self.heat_width.is_some(), graph, &graph_needs),
            ("graph-weight", self.graph_weight.is_some(), auto || coder || method == Method::Gnmf, &not_here),
            ("contraction-weight", self.contraction_weight.is_some(), auto || coder, &not_here),
            ("hessian-weight", self.hessian_weight.is_some(), auto || coder, &not_here),
            (
                "hessian-noise",
                self.hessian_noise.is_some(),
                hessian,
                "it needs --method caeh or --hessian-weight",
            ),
            ("sparsity-weight", self.sparsity_weight.is_some(), coder, &not_here),
            (
                "sparsity-target",
                self.sparsity_target.is_some(),
                method == Method::Sae || self.sparsity_weight.is_some(),
                "it needs --method sae or --sparsity-weight",
            ),
            ("corruption", self.corruption.is_some(), auto || coder, &not_here),
            (
                "noise",
                self.noise.is_some(),
                method == Method::Dae || coder && self.corruption.is_some(),
                "it needs --method dae, or --corruption on another of the papers' auto-encoders",
            ),
            ("unlabeled", self.unlabeled.is_some(), self.classify, "it needs --classify"),
            ("dropout", self.dropout.is_some(), supervised, "it needs --classify with --fine-tune"),
            ("patch-size", self.patch_size.is_some(), patches, "it needs --features patches"),
            ("patches", self.patches.is_some(), patches, "it needs --features patches"),
            ("pool", self.pool.is_some(), patches, "it needs --features patches"),
        ];
        match options.iter().find(|(_, given, used, _)| *given && !used) {
            Some((name, .., why)) => refuse(format!("--{name} would be ignored: {why}")),
            None => Ok(()),
        }
    }
}

fn refuse(message: String) -> Result<()> {
    Err(Error::Config(message))
}
