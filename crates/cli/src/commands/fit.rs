use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgMatches, Args};
use tangentia::{Context, Error, Guidance, Method, Output, Result};
use tangentia_io::Writer;

use super::learning::{Learning, report, save};
use super::see::{check_report, write_report};
use crate::paths::in_files;
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Your own graph: a square matrix whose row i holds the weights of the edges from row i
    #[arg(long, value_name = "FILE", help_heading = "Graph")]
    graph: Option<PathBuf>,
    /// The array in that file, such as obsp/connectivities
    #[arg(long, value_name = "PATH", requires = "graph", help_heading = "Graph")]
    graph_key: Option<String>,
    /// Save the state of training here, and resume from it if it exists. It is deleted on success
    #[arg(long, value_name = "FILE", help_heading = "Training")]
    checkpoint: Option<PathBuf>,
    /// Seconds between checkpoints
    #[arg(long, value_name = "N", default_value_t = 60, requires = "checkpoint", help_heading = "Training")]
    checkpoint_every: u64,
    /// For gnmf: write the graph-regularised codes of the training rows
    #[arg(long, value_name = "OUT")]
    training_codes: Option<PathBuf>,
    /// Also write the report on the training rows
    #[arg(long = "report", value_name = "X.html")]
    page: Option<PathBuf>,
    #[command(flatten)]
    learning: Learning,
}

pub(super) fn run(
    arguments: Arguments,
    matches: &ArgMatches,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let Arguments { graph, graph_key, checkpoint, checkpoint_every, training_codes, page, learning } =
        arguments;
    let config = learning.config(matches)?;
    config.validate_with(graph.is_some())?;
    if training_codes.is_some() && config.method != Method::Gnmf {
        return Err(Error::Config(
            "--training-codes needs --method gnmf; for other methods `embed` gives the same codes".into(),
        ));
    }
    let file = learning.open(&[&graph], &[&checkpoint, &training_codes, &page])?;
    page.as_deref().map_or(Ok(()), check_report)?;
    training_codes.iter().try_for_each(|path| Writer::create(path, Vec::new(), None).map(drop))?;
    let context = &match &checkpoint {
        Some(path) => context.clone().with_checkpoint(path, Duration::from_secs(checkpoint_every)),
        None => context.clone(),
    };
    let (data, context) = &learning.data.open(None, config.classify, context)?;
    let table = &data.table;
    if training_codes.is_some() && !data.source().is_in_memory() {
        return Err(Error::Data(
            "--training-codes needs all rows in memory; allow more --memory, or use fewer rows".into(),
        ));
    }
    let graph = graph
        .map(|path| context.run(|| tangentia_io::read_graph(&path, graph_key.as_deref(), context)))
        .transpose()?;
    let guidance = Guidance { labels: data.labels(), graph: graph.as_ref() };
    let model = tangentia::fit_source(data.source(), guidance, &config, context)
        .map_err(in_files(&learning.data.paths, 0))?;
    let bytes = save(&model.to_bytes(), file, context)?;

    if let Some((path, codes)) =
        training_codes.zip(model.report().and_then(|report| report.training_codes.as_ref()))
    {
        let mut writer = Writer::create(&path, model.output_names(&[Output::Code])?, None)?;
        context.run(|| {
            writer
                .write(&table.carried, codes.as_slice().expect("codes are in C order"))
                .and_then(|()| writer.finish())
        })?;
    }
    if let Some(path) = &checkpoint {
        std::fs::remove_file(path).or_else(|error| {
            if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(Error::io(path)(error)) }
        })?;
    }
    let mut summary = Summary::default().input(&table.summary);
    if let Some(path) = &page {
        write_report(&model, table, path, context)?;
        summary = summary.value("report", &path.to_string_lossy()).text(format_args!(
            "report     {}, on {} rows",
            path.display(),
            table.data.rows.len()
        ));
    }
    report(&model, bytes, &learning.output, summary, terminal)
}
