//! Searching the options, with trials scored on held-out rows.

mod space;

use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use space::Axis;
use tangentia_compute::Random;

use crate::fit::fit_prepared;
use crate::methods::{Size, memory_needed};
use crate::metrics::one_score;
use crate::prepare::{Preparation, Training};
use crate::selection::most_rows;
use crate::train::{Ledger, Split};
use crate::{Config, Context, Dataset, Error, Guidance, Labelled, Model, Result, Score};

/// One row in this many is held out, up to a limit past which more would add little.
const HELD_OUT_EVERY: usize = 5;
const MOST_HELD_OUT: usize = 10_000;

/// What [`tune`] tries.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Search"))]
pub struct Search {
    /// An option to search, as NAME=A,B,C or NAME=LOW..HIGH; repeat it for more. By default, the method's main ones
    #[cfg_attr(feature = "clap", arg(long = "search", value_name = "NAME=VALUES"))]
    pub axes: Vec<Axis>,
    /// Try this many random settings, in place of the whole grid
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub trials: Option<usize>,
    /// What trials are compared by; accuracy with --classify, else neighbors
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true))]
    pub score: Option<Score>,
}

/// One setting, and how it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The value of each searched option.
    pub values: Vec<Value>,
    /// All the options.
    pub config: Config,
    /// `None` if the fit failed.
    pub score: Option<f64>,
    /// Why it failed.
    pub failure: Option<String>,
    /// The time of the fit and the score.
    pub seconds: f64,
}

/// The result of [`tune`].
#[derive(Clone, Debug)]
pub struct Tuned {
    /// The best setting, fitted again on all the rows.
    pub model: Model,
    /// The names of the searched options.
    pub options: Vec<String>,
    /// What the trials were compared by. For reconstruction lower is better.
    pub score: Score,
    /// The trials, in the order in which they ran.
    pub trials: Vec<Trial>,
    /// The index of the best.
    pub best: usize,
}

/// Tries settings on four fifths of the rows, scores them on the rest, and fits the best on all.
///
/// Trials with the same scaling share the preparation, the components and the graph.
pub fn tune(
    data: &Dataset,
    labels: Option<&[Option<String>]>,
    base: &Config,
    search: &Search,
    context: &Context,
) -> Result<Tuned> {
    let (trials, (axes, score)) =
        (trials(data, labels, base, search, [0, 1], context)?, search.settled(base)?);
    let best = search.best(base, &trials)?;
    let model = crate::fit_source(data, Guidance { labels, graph: None }, &trials[best].config, context)?;
    Ok(Tuned { model, options: axes.into_iter().map(|axis| axis.name).collect(), score, trials, best })
}

/// Of the trials of [`tune`], every `parts`-th from the one with the index `part`, so that machines can share them.
pub fn trials(
    data: &Dataset,
    labels: Option<&[Option<String>]>,
    base: &Config,
    search: &Search,
    [part, parts]: [usize; 2],
    context: &Context,
) -> Result<Vec<Trial>> {
    let (axes, score) = search.settled(base)?;
    let options: Vec<String> = axes.iter().map(|axis| axis.name.clone()).collect();
    let points = space::points(&axes, search.trials, Random::new(base.seed).named("search"))?;
    let configure = |values: &Vec<Value>| {
        let config = options
            .iter()
            .zip(values)
            .try_fold(base.clone(), |config, (name, value)| config.with(name, value.clone()))?;
        config.validate().map(|()| config)
    };
    let configs = points.iter().map(configure).collect::<Result<Vec<_>>>()?;
    check(score, &configs, labels, data.rows.len())?;
    let size = Size { rows: data.rows.len().min(most_rows(base)), ..Size::of(data) };
    let copy = size.rows as f64 * size.bytes_per_row;
    configs.iter().try_for_each(|config| context.reserve(copy + memory_needed(size, config)))?;

    let [(seen, seen_labels), (held, held_labels)] = split(data, labels, size.rows, Random::new(base.seed));
    let (meter, quiet) = (context.stage("trials", configs.len()), context.unobserved());
    let (mut trials, mut prepared) = (Vec::new(), None::<(Preparation, Training)>);
    for (config, values) in configs.iter().zip(points).skip(part).step_by(parts.max(1)) {
        let (started, preparation) = (Instant::now(), Preparation::for_method(config));
        let outcome = context.run(|| {
            if prepared.as_ref().is_none_or(|(earlier, _)| *earlier != preparation) {
                prepared = Some((preparation, Training::new(&seen, preparation, &quiet)?));
            }
            let training = &prepared.as_ref().expect("the rows were just prepared").1;
            let model = fit_prepared(
                training,
                Guidance { labels: seen_labels.as_deref(), graph: None },
                config,
                &quiet,
                Ledger::default(),
            )?;
            let reference = Labelled { rows: &seen.rows, labels: seen_labels.as_deref() };
            one_score(
                &model.with_context(quiet.clone()),
                score,
                Labelled { rows: &held.rows, labels: held_labels.as_deref() },
                reference,
                &quiet,
            )
        });
        meter.advance(1)?;
        let failure = outcome.as_ref().err().map(Error::to_string);
        trials.push(Trial {
            values,
            config: config.clone(),
            score: outcome.ok(),
            failure,
            seconds: started.elapsed().as_secs_f64(),
        });
    }
    Ok(trials)
}

impl Search {
    fn settled(&self, base: &Config) -> Result<(Vec<Axis>, Score)> {
        let axes = if self.axes.is_empty() { space::usual_axes(base.method)? } else { self.axes.clone() };
        Ok((axes, self.score.unwrap_or(if base.classify { Score::Accuracy } else { Score::Neighbors })))
    }

    /// The index of the best of the trials. Fails if they all did.
    pub fn best(&self, base: &Config, trials: &[Trial]) -> Result<usize> {
        let sign = if self.settled(base)?.1 == Score::Reconstruction { 1.0 } else { -1.0 };
        let scored =
            trials.iter().enumerate().filter_map(|(index, trial)| Some((index, sign * trial.score?)));
        scored.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(best, _)| best).ok_or_else(|| {
            let first = trials.iter().find_map(|trial| trial.failure.as_deref());
            Error::Training(format!("every trial failed; the first because {}", first.unwrap_or_default()))
        })
    }
}

fn check(score: Score, configs: &[Config], labels: Option<&[Option<String>]>, rows: usize) -> Result<()> {
    let scaling = |config: &Config| (Preparation::for_method(config).scale, config.metric);
    labels.map_or(Ok(()), |labels| Error::unless_a_label_each(labels, rows))?;
    match (score, labels) {
        _ if rows < 3 * HELD_OUT_EVERY => Err(Error::Data(format!(
            "tuning needs at least {} rows, and the data has {rows}",
            3 * HELD_OUT_EVERY
        ))),
        (Score::Accuracy | Score::Clustering, None) => {
            Err(Error::Config(format!("--score {score} needs labels; give --labels or --labels-file")))
        }
        (Score::Neighbors | Score::Reconstruction, _)
            if configs.iter().any(|config| scaling(config) != scaling(&configs[0])) =>
        {
            Err(Error::Config(format!(
                "--score {score} is measured on scaled rows, so it cannot compare scalings or metrics; use --score accuracy"
            )))
        }
        _ => Ok(()),
    }
}

/// The rows to learn from, and those held out.
fn split(
    data: &Dataset,
    labels: Option<&[Option<String>]>,
    rows: usize,
    random: Random,
) -> [(Dataset<'static>, Option<Vec<Option<String>>>); 2] {
    let sample = random.named("selection").spread(rows, data.rows.len()).into_iter().map(|row| row as u32);
    let Split { kept, held } = Split::even(sample, (rows / HELD_OUT_EVERY).min(MOST_HELD_OUT), random);
    [kept, held].map(|chosen| {
        let part = Dataset {
            rows: data.rows.select(chosen.iter().map(|&row| row as usize)),
            schema: data.schema.clone(),
        };
        (part, labels.map(|labels| chosen.iter().map(|&row| labels[row as usize].clone()).collect()))
    })
}
