//! The scores that [`evaluate`](crate::evaluate) gives, and their table.

use std::fmt;

use serde::Serialize;

use crate::Agreement;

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
    /// How well k-means, with as many clusters as there are classes, finds them.
    pub kmeans: Option<Agreement>,
}

/// The result of [`evaluate`](crate::evaluate).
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
    /// For a sigmoid code, the share of its values below 0.05 or above 0.95.
    pub saturation: Option<f64>,
    /// The accuracy of the model's classifier.
    pub classifier_accuracy: Option<f64>,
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
                None => " ".repeat(11),
            };
            score(&self.code).map_or(Ok(()), |_| {
                write!(
                    f,
                    "\n{title:22}{}",
                    columns.iter().map(|(_, scores)| cell(scores)).collect::<String>().trim_end()
                )
            })
        };
        line("neighbours kept", &|scores| Some(scores.neighbors_kept))?;
        line("trustworthiness", &|scores| Some(scores.trustworthiness))?;
        line("distance correlation", &|scores| Some(scores.distance_correlation))?;
        line("reconstruction error", &|scores| scores.reconstruction_error)?;
        line("10-NN accuracy", &|scores| scores.knn_accuracy)?;
        line("k-means accuracy", &|scores| Some(scores.kmeans?.accuracy))?;
        line("k-means NMI (mean)", &|scores| Some(scores.kmeans?.nmi))?;
        line("k-means NMI (max)", &|scores| Some(scores.kmeans?.nmi_max))?;
        line("k-means ARI", &|scores| Some(scores.kmeans?.ari))?;
        let of_code = |scores: &Scores| std::ptr::eq(scores, &self.code);
        line("saturation", &|scores| self.saturation.filter(|_| of_code(scores)))?;
        line("classifier accuracy", &|scores| self.classifier_accuracy.filter(|_| of_code(scores)))?;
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
