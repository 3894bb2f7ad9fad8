//! From rows and options to a model.

use std::sync::Arc;

use tangentia_compute::Random;

use crate::classify::{self, Classes};
use crate::cluster;
use crate::methods::{self, Job};
use crate::model::{Networks, Provenance};
use crate::novelty::Novelty;
use crate::prepare::{Preparation, Prepared, Scaler, Training};
use crate::selection::Selection;
use crate::train::{Checkpoint, Ledger};
use crate::{Config, Context, Dataset, Error, Method, Model, Result, RowSource, Rows};

/// What a user may know about the rows beside their values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guidance<'a> {
    /// A label for each row; `None` is unknown. They are read only under [`Config::classify`].
    pub labels: Option<&'a [Option<String>]>,
    /// A square matrix whose row i holds the weights of the edges from row i, in place of the neighbour graph.
    pub graph: Option<&'a Rows<'a>>,
}

/// Learns a model from rows in memory, such as a view of an [`ndarray::Array2`]. NaN marks a missing cell.
pub fn fit<'a>(rows: impl Into<Rows<'a>>, config: &Config, context: &Context) -> Result<Model> {
    fit_source(&Dataset::from(rows.into()), Guidance::default(), config, context)
}

/// Learns a model from any source of rows, which may be larger than memory. It is read once if the rows that
/// are learned from fit in memory, and else a few times.
pub fn fit_source(
    source: &dyn RowSource,
    guidance: Guidance,
    config: &Config,
    context: &Context,
) -> Result<Model> {
    config.validate_with(guidance.graph.is_some())?;
    context.run(|| {
        let (selection, mut ledger) =
            (Selection::new(source, guidance, config, 0.0, context)?, Ledger::default());
        selection.describe(&mut ledger.report);
        let labels = guidance.labels.filter(|_| config.classify).and_then(|labels| selection.labels(labels));
        let guidance = Guidance { labels: labels.as_deref().or(guidance.labels), ..guidance };
        let training = Training::of_surveyed(&selection, &selection.survey, Preparation::for_method(config))?;
        let mut model = fit_prepared(&training, guidance, config, context, ledger)?;
        model.provenance.rows = source.row_count() as u64;
        Ok(model)
    })
}

/// The rest of a fit, for options that are valid and rows that were prepared under them.
pub(crate) fn fit_prepared(
    training: &Training,
    guidance: Guidance,
    config: &Config,
    context: &Context,
    mut ledger: Ledger,
) -> Result<Model> {
    cluster::check(config.clusters, training.rows())?;
    let classes =
        config.classify.then(|| Classes::new(guidance.labels, training.rows(), config)).transpose()?;
    let own_graph = guidance
        .graph
        .map(|weights| crate::graph::given(weights, training.rows()).map(Arc::new))
        .transpose()?;
    if let Some((path, interval)) = context.checkpoint() {
        if !config.takes_steps() {
            return Err(Error::Config(format!(
                "--checkpoint would be ignored: --method {} takes no gradient steps",
                config.method
            )));
        }
        ledger.checkpoint =
            Some(Checkpoint::open(path, interval, fingerprint(training.source, guidance, config)?)?);
    }
    let job =
        Job { training, config, own_graph: own_graph.as_ref(), random: Random::new(config.seed), context };
    let mut networks = methods::learn(job, &mut ledger)?;
    learn_heads(job, classes, &mut networks, &mut ledger)?;

    let (mut scaler, mut report) = (training.scaler.clone(), ledger.report);
    if config.method == Method::Pca {
        scaler.range = Scaler::UNBOUNDED;
    }
    (report.missing_cells, report.device) = (training.missing_cells, context.device());
    let provenance =
        Provenance::new(config.clone(), training.rows(), training.scaling.clone(), &report.history);
    let mut model = Model::new(training.source.schema().clone(), scaler, networks, provenance, Some(report))
        .with_context(context.unobserved());
    model.networks.novelty = Some(Novelty::learn(job, &model)?);
    context.check()?;
    Ok(model.with_context(context.threads_only()))
}

/// The same model with a new classifier, as if [`fit_source`] had been given these options and labels. That
/// saves learning the code again. `source` holds the rows that the model learned from, and `config` may
/// differ from the model's only in what [`Config::without_classifier`] leaves out.
pub fn fit_classifier(
    model: &Model,
    source: &dyn RowSource,
    labels: &[Option<String>],
    config: &Config,
    context: &Context,
) -> Result<Model> {
    config.validate()?;
    if !config.classify || config.without_classifier() != model.config().without_classifier() {
        return Err(Error::Config(
            "a new classifier needs the model's own options, with --classify and any options of classifying"
                .into(),
        ));
    }
    if config.learns_filters() {
        return Err(Error::Config(
            "at --effort best the code of auto depends on --classify; fit both together".into(),
        ));
    }
    model.checked(Rows::empty(source.schema().width))?;
    context.run(|| {
        let selection =
            Selection::new(source, Guidance { labels: Some(labels), graph: None }, config, 0.0, context)?;
        let training = &Training::surveyed(&selection, model.scaler.clone(), &selection.survey);
        let job = Job { training, config, own_graph: None, random: Random::new(config.seed), context };
        let (mut model, mut ledger) = (model.clone(), Ledger::default());
        let classes = Classes::new(
            Some(selection.labels(labels).as_deref().unwrap_or(labels)),
            training.rows(),
            config,
        )?;
        selection.describe(&mut ledger.report);
        learn_heads(job, Some(classes), &mut model.networks, &mut ledger)?;
        context.check()?;
        (model.provenance.config, ledger.report.device) = (config.clone(), context.device());
        Ok(model.with_report(ledger.report).with_context(context.threads_only()))
    })
}

/// Adds the clusters that the options ask for and the networks lack, and a classifier if there are classes.
fn learn_heads(
    job: Job,
    classes: Option<Classes>,
    networks: &mut Networks,
    ledger: &mut Ledger,
) -> Result<()> {
    let (Job { training, config, context, .. }, mut codes, mut affinity) = (job, Prepared::default(), None);
    let clusters = config.clusters.filter(|_| networks.clusters.is_none());
    if clusters.is_some() || classes.as_ref().is_some_and(|classes| classes.are_spread(config)) {
        codes = Prepared::Dense(training.project(networks.inner_encoder(), context)?);
        affinity = Some(methods::affinity(job, &codes)?);
    }
    if let Some((clusters, affinity)) = clusters.zip(affinity.as_ref()) {
        networks.clusters =
            Some(cluster::learn(job, codes.dense(), &cluster::find(job, clusters, affinity)?, ledger)?);
    }
    networks.classifier = classes
        .map(|classes| classify::learn(job, classes, networks, affinity.as_ref(), ledger))
        .transpose()?;
    Ok(())
}

/// A checksum of all that determines a fit.
fn fingerprint(source: &dyn RowSource, guidance: Guidance, config: &Config) -> Result<u32> {
    let mut hash = crc32fast::Hasher::new();
    let labels = guidance.labels.filter(|_| config.classify);
    hash.update(
        serde_json::json!([env!("CARGO_PKG_VERSION"), config, source.schema(), labels])
            .to_string()
            .as_bytes(),
    );
    let mut bytes = Vec::new();
    let mut add = |rows: &Rows| {
        for row in 0..rows.len() {
            bytes.clear();
            rows.row(row).for_each_nonzero(|column, value| {
                bytes.extend([(column as u32).to_le_bytes(), value.to_le_bytes()].as_flattened())
            });
            bytes.push(0);
            hash.update(&bytes);
        }
        Ok(())
    };
    source.for_each_block(&mut add)?;
    guidance.graph.map_or(Ok(()), add)?;
    Ok(hash.finalize())
}
