use std::path::PathBuf;

use clap::{ArgMatches, Args};
use serde_json::Value;
use tangentia::{Context, Result, Search, Tuned};
use tangentia_io::{TextColumn, Writer};

use super::learning::{Learning, report, save};
use crate::paths::in_files;
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The table of trials to write; by default the model's name, ending in .trials.csv
    #[arg(long, value_name = "X.csv", help_heading = "Search")]
    table: Option<PathBuf>,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    search: Search,
}

pub(super) fn run(
    Arguments { table, learning, search }: Arguments,
    matches: &ArgMatches,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let (config, path) =
        (learning.config(matches)?, table.unwrap_or_else(|| learning.output.with_extension("trials.csv")));
    let file = learning.open(&[], &[&Some(path.clone())])?;
    let mut writer = Writer::create(&path, vec!["seconds".to_owned()], None)?;
    let table = learning.data.read(None, context)?;
    let tuned = tangentia::tune(&table.data, table.labels.as_deref(), &config, &search, context)
        .map_err(in_files(&learning.data.paths, 0))?;
    let bytes = save(&tuned.model.to_bytes(), file, context)?;
    let seconds: Vec<f32> = tuned.trials.iter().map(|trial| trial.seconds as f32).collect();
    context.run(|| writer.write(&columns(&tuned), &seconds).and_then(|()| writer.finish()))?;

    let (best, count) = (&tuned.trials[tuned.best], tuned.trials.len());
    let setting: Vec<String> = tuned
        .options
        .iter()
        .zip(&best.values)
        .map(|(name, value)| format!("--{name} {}", spelled(value)))
        .collect();
    let text = format!(
        "trials     {count}, in {}\nbest       {}, with {} {:.4} on held-out rows",
        path.display(),
        setting.join(" "),
        tuned.score,
        best.score.unwrap_or_default()
    );
    let summary = Summary::default()
        .input(&table.summary)
        .text(text)
        .value("options", &tuned.options)
        .value("score", &tuned.score);
    report(
        &tuned.model,
        bytes,
        &learning.output,
        summary.value("trials", &tuned.trials).value("best", &tuned.best),
        terminal,
    )
}

fn columns(Tuned { options, trials, .. }: &Tuned) -> Vec<TextColumn> {
    let column = |name: &str, cell: &dyn Fn(&tangentia::Trial) -> String| TextColumn {
        name: name.to_owned(),
        values: trials.iter().map(cell).collect(),
    };
    let settings =
        options.iter().enumerate().map(|(index, name)| column(name, &|trial| spelled(&trial.values[index])));
    let score = column("score", &|trial| trial.score.map(|score| score.to_string()).unwrap_or_default());
    settings.chain([score, column("failure", &|trial| trial.failure.clone().unwrap_or_default())]).collect()
}

/// A value as it is typed after its option.
fn spelled(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Array(layers) => layers.iter().map(spelled).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
