//! The accuracy of a vote among a row's nearest labelled rows.

use tangentia_compute::Random;

use super::NEIGHBORS;
use crate::graph::Exhaustive;
use crate::prepare::Prepared;
use crate::{Context, Result};

/// The most rows that are scored.
const QUERIES: usize = 10_000;

/// Embedded rows with their labels; `None` is unknown.
pub(super) type Examples<'a> = (&'a Prepared, &'a [Option<String>]);

/// Votes come from `reference`, or without one from the other rows of `scored`. `None` if too few rows have labels.
pub(super) fn knn_accuracy(
    scored: Examples,
    reference: Option<Examples>,
    context: &Context,
) -> Result<Option<f64>> {
    let known = |labels: &[Option<String>]| {
        (0..labels.len()).filter(|&row| labels[row].is_some()).collect::<Vec<_>>()
    };
    let (points, labels) = reference.unwrap_or(scored);
    let (voters, queries) = (known(labels), known(scored.1));
    let queries: Vec<usize> =
        Random::new(0).spread(QUERIES, queries.len()).into_iter().map(|index| queries[index]).collect();
    if queries.is_empty() || voters.len() < 2 {
        return Ok(None);
    }
    let meter = context.stage("accuracy", queries.len());
    let right = Exhaustive::new(&points.select(&voters)).search(
        &scored.0.select(&queries),
        NEIGHBORS + 1,
        &meter,
        |query, list| {
            let rows = list
                .drain()
                .map(|(_, voter)| voters[voter as usize])
                .filter(|&row| reference.is_some() || row != queries[query]);
            let mut votes: Vec<&Option<String>> = rows.take(NEIGHBORS).map(|row| &labels[row]).collect();
            votes.sort_unstable();
            // A tie goes to the label that sorts first, as in scikit-learn.
            votes
                .chunk_by(|a, b| a == b)
                .rev()
                .max_by_key(|same| same.len())
                .is_some_and(|same| *same[0] == scored.1[queries[query]])
        },
    )?;
    Ok(Some(right.iter().filter(|&&right| right).count() as f64 / right.len() as f64))
}
