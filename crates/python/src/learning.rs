//! Fitting, and the trials of a search.

use pyo3::prelude::*;
use tangentia::{Config, Dataset, Guidance, Result, Search, Trial};

use crate::model::Model;
use crate::rows::Arrays;
use crate::running::{Running, guarded, json, parsed};

type Labels = Option<Vec<Option<String>>>;

/// One option at a time, so that an error names it.
pub(crate) fn config(options: &str) -> Result<Config> {
    let options: serde_json::Map<_, _> = parsed(options)?;
    options.into_iter().try_fold(Config::default(), |config, (name, value)| config.with(&name, value))
}

#[pyfunction]
pub(crate) fn default_options() -> String {
    json(&Config::default())
}

#[pyfunction]
pub(crate) fn fit(
    py: Python,
    rows: Arrays,
    schema: &str,
    options: &str,
    labels: Labels,
    graph: Option<Arrays>,
    running: Running,
) -> PyResult<Model> {
    let (rows, graph) = (rows.rows()?, graph.as_ref().map(Arrays::rows).transpose()?);
    running.run(py, |context| {
        let guidance = Guidance { labels: labels.as_deref(), graph: graph.as_ref() };
        tangentia::fit_source(
            &Dataset { rows, schema: parsed(schema)? },
            guidance,
            &config(options)?,
            context,
        )
        .map(Model::from)
    })
}

/// From the axes as the command takes them, the number of trials and the score.
fn search(search: &str) -> Result<Search> {
    let (axes, trials, score): (Vec<String>, _, _) = parsed(search)?;
    Ok(Search { axes: axes.iter().map(|axis| axis.parse()).collect::<Result<_>>()?, trials, score })
}

#[pyfunction]
pub(crate) fn trials(
    py: Python,
    rows: Arrays,
    schema: &str,
    options: &str,
    labels: Labels,
    share: (String, usize, usize),
    running: Running,
) -> PyResult<String> {
    let (rows, (asked, part, parts)) = (rows.rows()?, share);
    running.run(py, |context| {
        let data = Dataset { rows, schema: parsed(schema)? };
        tangentia::trials(
            &data,
            labels.as_deref(),
            &config(options)?,
            &search(&asked)?,
            [part, parts],
            context,
        )
        .map(|trials| json(&trials))
    })
}

#[pyfunction]
pub(crate) fn best_trial(options: &str, asked: &str, trials: &str) -> PyResult<usize> {
    guarded(|| search(asked)?.best(&config(options)?, &parsed::<Vec<Trial>>(trials)?))
}
