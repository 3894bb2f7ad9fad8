//! Scoring a model, beside PCA with as many dimensions.

use std::collections::BTreeSet;

use ndarray::{Array2, Axis};
use tangentia_compute::{Matrix, Random};

use super::accuracy::knn_accuracy;
use super::structure::{self, Structure};
use super::{Evaluation, Scores};
use crate::methods::{self, Job};
use crate::prepare::{Prepared, Scaler, Training};
use crate::train::Ledger;
use crate::{Agreement, Config, Context, Dataset, Error, Method, Metric, Model, Output, Result, Rows, Score};

/// The most rows among which neighbourhoods and distances are compared.
const STRUCTURE_ROWS: usize = 10_000;
/// The most rows and classes that are clustered.
const CLUSTERED_ROWS: usize = 100_000;
const CLUSTERED_CLASSES: usize = 500;

/// Rows, with a label for each if there are any. `None` is an unknown label.
#[derive(Clone, Copy, Debug)]
pub struct Labelled<'a> {
    /// The rows.
    pub rows: &'a Rows<'a>,
    /// Used for scoring only.
    pub labels: Option<&'a [Option<String>]>,
}

/// Scores a model on `data`. PCA and the k-NN vote learn from `reference`, or without one from `data` itself.
pub fn evaluate(
    model: &Model,
    data: Labelled,
    reference: Option<Labelled>,
    context: &Context,
) -> Result<Evaluation> {
    for Labelled { rows, labels } in std::iter::once(data).chain(reference) {
        if rows.len() < 3 {
            return Err(Error::Data(format!("scoring needs at least 3 rows, and was given {}", rows.len())));
        }
        labels.map_or(Ok(()), |labels| Error::unless_a_label_each(labels, rows.len()))?;
    }
    context.run(|| {
        let model = &model.clone().with_context(context.clone());
        let pca = |dims| pca_beside(model, reference.unwrap_or(data).rows, dims, context);
        let (baseline, flat) =
            (pca(model.dims())?, (model.has_map() && model.dims() != 2).then(|| pca(2)).transpose()?);
        let maps = flat.iter().flat_map(|flat| [(model, Output::Map), (flat, Output::Code)]);
        let views: Vec<_> =
            [(model, Output::Code), (&baseline, Output::Code)].into_iter().chain(maps).collect();
        let embeddings = views
            .iter()
            .map(|(model, output)| model.compute(data.rows, &[*output]))
            .collect::<Result<Vec<_>>>()?;
        let voters = reference.filter(|reference| data.labels.is_some() && reference.labels.is_some());

        let mut scores = Vec::new();
        for (index, structure) in structures(model, data.rows, &embeddings, context)?.into_iter().enumerate()
        {
            let ((model, output), embedding) = (views[index], &embeddings[index]);
            scores.push(Scores {
                dims: embedding.ncols(),
                neighbors_kept: structure.neighbors_kept,
                trustworthiness: structure.trustworthiness,
                distance_correlation: structure.distance_correlation,
                reconstruction_error: (index < 2 && model.can_decode())
                    .then(|| model.mean_error(data.rows))
                    .transpose()?,
                knn_accuracy: vote(model, output, embedding, data, voters, context)?,
                kmeans: cluster(embedding, data, context)?,
            });
        }
        let saturated = |code: &&f32| crate::geometry::is_saturated(**code);
        let mut scores = scores.into_iter();
        Ok(Evaluation {
            rows: data.rows.len(),
            rows_compared: data.rows.len().min(STRUCTURE_ROWS),
            reference_rows: reference.map(|reference| reference.rows.len()),
            leave_one_out: voters.is_none(),
            code: scores.next().expect("the code is scored"),
            pca: scores.next().expect("PCA is scored"),
            map: scores.next(),
            pca_map: scores.next(),
            saturation: model
                .has_sigmoid_code()
                .then(|| embeddings[0].iter().filter(saturated).count() as f64 / embeddings[0].len() as f64),
            classifier_accuracy: classifier_accuracy(model, data)?,
        })
    })
}

/// One score of the code, with nothing beside it.
pub(crate) fn one_score(
    model: &Model,
    score: Score,
    data: Labelled,
    reference: Labelled,
    context: &Context,
) -> Result<f64> {
    let found = match score {
        Score::Reconstruction => Some(model.mean_error(data.rows)?),
        Score::Neighbors => {
            Some(structures(model, data.rows, &[model.embed(data.rows)?], context)?[0].neighbors_kept)
        }
        Score::Accuracy if model.classes().is_some() => classifier_accuracy(model, data)?,
        Score::Accuracy => {
            vote(model, Output::Code, &model.embed(data.rows)?, data, Some(reference), context)?
        }
        Score::Clustering => {
            cluster(&model.embed(data.rows)?, data, context)?.map(|agreement| agreement.accuracy)
        }
    };
    found.ok_or_else(|| {
        Error::Data(format!("the held-out rows have too few labels or classes for --score {score}"))
    })
}

fn structures(
    model: &Model,
    rows: &Rows,
    embeddings: &[Array2<f32>],
    context: &Context,
) -> Result<Vec<Structure>> {
    let (compared, source) =
        (Random::new(0).spread(STRUCTURE_ROWS, rows.len()), Dataset::from(Rows::from(rows)));
    let mut input = Training::with_scaler(&source, model.scaler.clone(), context)?.prepare(&compared)?;
    if model.config().metric == Metric::Cosine {
        input.normalise_rows();
    }
    let sampled: Vec<Prepared> =
        embeddings.iter().map(|embedding| points(&embedding.select(Axis(0), &compared))).collect();
    structure::scores(&input, &sampled, context)
}

/// The labels, with the model's own mark for an unknown one taken as unknown.
fn known(model: &Model, labels: &[Option<String>]) -> Vec<Option<String>> {
    labels.iter().map(|label| label.clone().filter(|_| *label != model.config().unlabeled)).collect()
}

fn vote(
    model: &Model,
    output: Output,
    embedding: &Array2<f32>,
    data: Labelled,
    voters: Option<Labelled>,
    context: &Context,
) -> Result<Option<f64>> {
    let Some(labels) = data.labels else { return Ok(None) };
    let voters = voters.and_then(|voters| Some((voters.rows, known(model, voters.labels?))));
    let voters = voters
        .map(|(rows, labels)| Ok::<_, Error>((points(&model.compute(rows, &[output])?), labels)))
        .transpose()?;
    knn_accuracy(
        (&points(embedding), &known(model, labels)),
        voters.as_ref().map(|(points, labels)| (points, &labels[..])),
        context,
    )
}

fn cluster(embedding: &Array2<f32>, data: Labelled, context: &Context) -> Result<Option<Agreement>> {
    let Some(labels) = data.labels else { return Ok(None) };
    let rows = Random::new(0).spread(CLUSTERED_ROWS, labels.len());
    let classes = rows.iter().filter_map(|&row| labels[row].as_ref()).collect::<BTreeSet<_>>().len();
    if !(2..=CLUSTERED_CLASSES).contains(&classes) {
        return Ok(None);
    }
    let clusters = crate::kmeans(embedding.select(Axis(0), &rows).view(), classes, 10, 0, context)?.clusters;
    Ok(Agreement::of(
        clusters.into_iter().zip(rows).filter_map(|(cluster, row)| Some((cluster, labels[row].as_ref()?))),
    ))
}

fn classifier_accuracy(model: &Model, data: Labelled) -> Result<Option<f64>> {
    let Some((classes, labels)) = model.classes().zip(data.labels) else { return Ok(None) };
    let predicted = model.compute(data.rows, &[Output::Label])?;
    let right: Vec<bool> = predicted
        .iter()
        .zip(known(model, labels))
        .filter_map(|(&class, label)| Some(label? == classes[class as usize]))
        .collect();
    Ok((!right.is_empty()).then(|| right.iter().filter(|&&right| right).count() as f64 / right.len() as f64))
}

/// PCA of `rows` under the model's preparation, with no more dimensions than the rows have.
fn pca_beside(model: &Model, rows: &Rows, dims: usize, context: &Context) -> Result<Model> {
    let (source, mut pca) = (Dataset::from(model.checked(rows.into())?), model.clone());
    pca.scaler.range = Scaler::UNBOUNDED;
    let training = Training::with_scaler(&source, pca.scaler.clone(), context)?;
    let config = Config {
        method: Method::Pca,
        dims: Some(dims.min(rows.width()).min(rows.len())),
        ..Config::default()
    };
    let job = Job { training: &training, config: &config, own_graph: None, random: Random::new(0), context };
    pca.networks = methods::learn(job, &mut Ledger::default())?;
    Ok(pca)
}

fn points(values: &Array2<f32>) -> Prepared {
    Prepared::Dense(Matrix::from_fn(values.nrows(), values.ncols(), |i, j| values[[i, j]]))
}
