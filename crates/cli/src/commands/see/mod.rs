//! The commands that look at what a model learned.

mod curves;
mod explain;
mod maps;
mod pictures;
mod plot;
mod report;
mod sample;
mod sections;
mod subject;

use std::path::Path;

use clap::Subcommand;
pub(super) use report::{check_report, write_report};
use tangentia::{Context, Error, Model, Result};
use tangentia_io::Table;

use super::Data;
use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Each row's tangents and local dimension, and the columns that lead them
    #[command(
        after_help = "Examples:\n  tangentia explain data.model data.csv --by label --top 3 -o -\n  tangentia explain data.model data.csv -o tangents.npz\n  tangentia explain data.model data.csv --measures"
    )]
    Explain(Box<explain::Arguments>),
    /// New rows, by walking along the manifold from these or between two of them
    #[command(
        after_help = "Examples:\n  tangentia sample data.model data.csv --count 5 -o new.csv\n  tangentia sample data.model data.csv --between 1 2 -o path.csv"
    )]
    Sample(Box<sample::Arguments>),
    /// Draw a figure, as PNG or SVG
    #[command(
        subcommand,
        subcommand_value_name = "KIND",
        subcommand_help_heading = "Kinds",
        after_help = "Examples:\n  tangentia plot map data.model data.csv -o map.png\n  tangentia plot spectrum ae.model cae.model data.csv -o spectrum.svg"
    )]
    Plot(Box<plot::Kind>),
    /// Write one offline page: a live map, the quality, groups, strange rows and tangents
    #[command(after_help = "Example:\n  tangentia report data.model data.csv -o data.html")]
    Report(Box<report::Arguments>),
}

impl Command {
    pub fn run(self, context: &Context, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Explain(arguments) => explain::run(*arguments, context, terminal),
            Self::Sample(arguments) => sample::run(*arguments, context, terminal),
            Self::Plot(kind) => plot::run(*kind, context, terminal),
            Self::Report(arguments) => report::run(*arguments, context, terminal),
        }
    }
}

/// Reads rows for a model, with any names or shape that it was fitted without. `wanted` is a column to group
/// or colour them by, which is carried if it is nothing that the model knows.
fn read(data: &Data, model: &Model, wanted: Option<&str>, context: &Context) -> Result<Table> {
    let mut data = Data { paths: data.paths.clone(), options: data.options.clone() };
    let is_carried = |name: &str| data.options.carry.iter().any(|carried| carried == name);
    let mut extra = wanted.filter(|name| !subject::KEYWORDS.contains(name) && !is_carried(name));
    if let Some(name) = extra {
        let known = tangentia_io::describe(model.schema(), None, &data.options, context)?;
        extra = extra.filter(|_| subject::find_feature(&known, name).is_none());
    }
    data.options.carry.extend(extra.map(str::to_owned));
    let mut table = data.read(Some(model.schema()), context).map_err(|error| match (error, extra) {
        (Error::Data(message), Some(name)) if message.contains("--carry") && message.contains(name) => {
            Error::Data(format!(
                "{}; or use {}",
                message.replace("--carry", "the option"),
                subject::KEYWORDS.join(", ")
            ))
        }
        (error, _) => error,
    })?;
    table.data.schema = tangentia_io::describe(model.schema(), Some(&table), &data.options, context)?;
    Ok(table)
}

/// How many rows to compute at a time: twenty tiles for each thread, or fewer where the results are very wide.
fn rows_at_once(cells_per_row: usize, context: &Context) -> usize {
    context.threads() * ((1 << 22) / cells_per_row).clamp(1, 960)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
