//! A model's scores beside those of PCA with as many dimensions.

use std::fmt;

use ndarray::Array2;
use serde::Serialize;
use tangentia_compute::{Matrix, Random};

use super::accuracy::knn_accuracy;
use super::structure;
use crate::methods::{self, Job};
use crate::prepare::{Prepared, Scaler, Training};
use crate::{Config, Context, Dataset, Error, Method, Metric, Model, Report, Result, Rows};

/// The most rows among which neighbourhoods and distances are compared.
const STRUCTURE_ROWS: usize = 10_000;

/// Rows, with a label for each if there are any. `None` is an unknown label.
#[derive(Clone, Copy, Debug)]
pub struct Labelled<'a> {
    /// The rows.
    pub rows: &'a Rows<'a>,
    /// Used for scoring only.
    pub labels: Option<&'a [Option<String>]>,
}

/// The quality of one embedding. Neighbourhoods have 10 rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The dimensions of the embedding.
    pub dims: usize,
    /// The share of a row's neighbours that are also its neighbours in the prepared input.
    pub neighbors_kept: f64,
    /// Venna and Kaski's trustworthiness: 1 when no neighbour comes from far away.
    pub trustworthiness: f64,
    /// Spearman's correlation of the distances between rows, before and after.
    pub distance_correlation: f64,
    /// The mean squared error of a reconstructed cell, in prepared units.
    pub reconstruction_error: Option<f64>,
    /// The accuracy of a vote among the 10 nearest labelled rows.
    pub knn_accuracy: Option<f64>,
}

/// The result of [`evaluate`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows that were given.
    pub rows: usize,
    /// The rows among which neighbourhoods and distances were compared.
    pub rows_compared: usize,
    /// The rows that PCA learned from, if they were others.
    pub reference_rows: Option<usize>,
    /// Whether each row's label was predicted from the other given rows, for want of a labelled reference.
    pub leave_one_out: bool,
    /// The model's code.
    pub code: Scores,
    /// As many principal components as the code has dimensions.
    pub pca: Scores,
    /// The model's map, where it is not the code.
    pub map: Option<Scores>,
    /// Two principal components, beside the map.
    pub pca_map: Option<Scores>,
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
        if let Some(labels) = labels.filter(|labels| labels.len() != rows.len()) {
            return Err(Error::Data(format!("there are {} labels for {} rows", labels.len(), rows.len())));
        }
    }
    context.run(|| {
        let model = &model.clone().with_context(context.clone());
        let with_map = model.has_map() && model.dims() != 2;
        let pca = |dims| pca_beside(model, reference.unwrap_or(data).rows, dims, context);
        let (codes, baseline) = (model.embed(data.rows)?, pca(model.dims())?);
        let flat = if with_map { Some(pca(2)?) } else { None };
        let embed_all = |rows: &Rows, codes: Array2<f32>| -> Result<Vec<Prepared>> {
            let maps = flat
                .as_ref()
                .map(|flat| Ok::<_, Error>([model.map(rows)?, flat.embed(rows)?]))
                .transpose()?;
            Ok([codes, baseline.embed(rows)?]
                .into_iter()
                .chain(maps.into_iter().flatten())
                .map(points)
                .collect())
        };
        let embeddings = embed_all(data.rows, codes)?;
        let voters = reference
            .filter(|_| data.labels.is_some())
            .and_then(|reference| Some((reference.rows, reference.labels?)));
        let voters = voters
            .map(|(rows, labels)| Ok::<_, Error>((embed_all(rows, model.embed(rows)?)?, labels)))
            .transpose()?;

        let compared = Random::new(0).spread(STRUCTURE_ROWS, data.rows.len());
        let source = Dataset::from(Rows::from(data.rows));
        let mut input = Training::with_scaler(&source, model.scaler.clone(), context)?.prepare(&compared)?;
        if model.config().metric == Metric::Cosine {
            input.normalise_rows();
        }
        let sampled: Vec<Prepared> = embeddings.iter().map(|embedding| embedding.select(&compared)).collect();
        let mut scores = Vec::new();
        for (index, structure) in structure::scores(&input, &sampled, context)?.into_iter().enumerate() {
            let errors = [model, &baseline].get(index).map(|model| model.errors(data.rows)).transpose()?;
            let voters = voters.as_ref().map(|(embeddings, labels)| (&embeddings[index], *labels));
            scores.push(Scores {
                dims: embeddings[index].width(),
                neighbors_kept: structure.neighbors_kept,
                trustworthiness: structure.trustworthiness,
                distance_correlation: structure.distance_correlation,
                reconstruction_error: errors.and_then(|errors| errors.mapv(f64::from).mean()),
                knn_accuracy: data
                    .labels
                    .map(|labels| knn_accuracy((&embeddings[index], labels), voters, context))
                    .transpose()?
                    .flatten(),
            });
        }
        let mut scores = scores.into_iter();
        Ok(Evaluation {
            rows: data.rows.len(),
            rows_compared: compared.len(),
            reference_rows: reference.map(|reference| reference.rows.len()),
            leave_one_out: voters.is_none(),
            code: scores.next().expect("the code is scored"),
            pca: scores.next().expect("PCA is scored"),
            map: scores.next(),
            pca_map: scores.next(),
        })
    })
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
    pca.networks = methods::learn(
        Job { training: &training, config: &config, random: Random::new(0), context },
        &mut Report::default(),
    )?;
    Ok(pca)
}

fn points(values: Array2<f32>) -> Prepared {
    Prepared::Dense(Matrix::from_fn(values.nrows(), values.ncols(), |i, j| values[[i, j]]))
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let named = [
            ("code", Some(&self.code)),
            ("PCA", Some(&self.pca)),
            ("map", self.map.as_ref()),
            ("PCA", self.pca_map.as_ref()),
        ];
        let columns: Vec<(&str, &Scores)> =
            named.into_iter().filter_map(|(name, scores)| Some((name, scores?))).collect();
        write!(f, "{:22}", "")?;
        columns
            .iter()
            .try_for_each(|(name, scores)| write!(f, "{:>11}", format!("{name} {}-D", scores.dims)))?;
        let mut line = |title: &str, score: &dyn Fn(&Scores) -> Option<f64>| {
            let cell = |scores| match score(scores) {
                Some(value) if value == 0.0 || (1e-3..1e4).contains(&value.abs()) => format!("{value:>11.4}"),
                Some(value) => format!("{value:>11.2e}"),
                None => String::new(),
            };
            score(&self.code).map_or(Ok(()), |_| {
                write!(
                    f,
                    "\n{title:22}{}",
                    columns.iter().map(|(_, scores)| cell(scores)).collect::<String>()
                )
            })
        };
        line("neighbours kept", &|scores| Some(scores.neighbors_kept))?;
        line("trustworthiness", &|scores| Some(scores.trustworthiness))?;
        line("distance correlation", &|scores| Some(scores.distance_correlation))?;
        line("reconstruction error", &|scores| scores.reconstruction_error)?;
        line("10-NN accuracy", &|scores| scores.knn_accuracy)?;
        write!(f, "\n\n{} rows", self.rows)?;
        if self.rows_compared < self.rows {
            write!(f, "; distances compared among {}", self.rows_compared)?;
        }
        match self.reference_rows {
            Some(rows) => writeln!(f, ". PCA learned from the {rows} reference rows.")?,
            None => writeln!(f, ". PCA learned from these rows; --reference gives it others.")?,
        }
        match (self.code.knn_accuracy, self.leave_one_out) {
            (None, _) => Ok(()),
            (_, true) => {
                writeln!(f, "Accuracy is leave-one-out among these rows, as there is no labelled reference.")
            }
            (_, false) => writeln!(f, "Accuracy is by the votes of the reference rows."),
        }
    }
}
