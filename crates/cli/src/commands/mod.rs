//! One file for each command.

mod completions;
mod decode;
mod embed;
mod evaluate;
mod export;
mod fit;
mod graph;
mod inspect;
mod inspect_data;
mod learning;
mod reconstruct;
mod rows_out;
mod see;
mod tune;
mod update;

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, Subcommand};
use tangentia::{Context, Result, Schema};
use tangentia_io::{Opened, ReadOptions, Table};

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Learn a model from data
    #[command(after_help = "Example:\n  tangentia fit data.csv -o data.model")]
    Fit(Box<fit::Arguments>),
    /// Apply a model: each row's code, place on the map, cluster, label or novelty
    #[command(after_help = "Example:\n  tangentia embed data.model new.csv --with code,map -o codes.csv")]
    Embed(embed::Arguments),
    /// Turn codes, or places on the map, back into rows
    #[command(after_help = "Example:\n  tangentia decode data.model codes.csv -o rows.csv")]
    Decode(decode::Arguments),
    /// Put rows through the encoder and the decoder
    #[command(after_help = "Example:\n  tangentia reconstruct data.model new.csv -o rows.csv")]
    Reconstruct(reconstruct::Arguments),
    /// Score a model on some rows, beside PCA
    #[command(
        after_help = "Example:\n  tangentia evaluate data.model test.csv --reference train.csv --labels class"
    )]
    Evaluate(evaluate::Arguments),
    #[command(flatten)]
    See(see::Command),
    /// Write the neighbour graph alone
    #[command(after_help = "Example:\n  tangentia graph data.npy --neighbors 15 -o graph.mtx")]
    Graph(graph::Arguments),
    /// Search the options on held-out rows, and keep the best model
    #[command(
        after_help = "Example:\n  tangentia tune data.csv --method gae --search graph-weight=0.1..100 -o best.model"
    )]
    Tune(Box<tune::Arguments>),
    /// Learn from new rows, while the old ones stay in place
    #[command(after_help = "Example:\n  tangentia update data.model more.csv -o newer.model")]
    Update(update::Arguments),
    /// Write a model as an ONNX file
    #[command(after_help = "Example:\n  tangentia export data.model --with code,map -o data.onnx")]
    Export(export::Arguments),
    /// Show what a model holds, or how a data file is read
    #[command(
        after_help = "Examples:\n  tangentia inspect data.csv\n  tangentia inspect data.model --print-config > fit.toml"
    )]
    Inspect(inspect::Arguments),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  source <(tangentia completions bash)")]
    Completions(completions::Arguments),
}

impl Command {
    pub fn run(self, matches: &ArgMatches, context: &Context, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Fit(arguments) => fit::run(*arguments, matches, context, terminal),
            Self::Embed(arguments) => embed::run(arguments, context, terminal),
            Self::Decode(arguments) => decode::run(arguments, context, terminal),
            Self::Reconstruct(arguments) => reconstruct::run(arguments, context, terminal),
            Self::Evaluate(arguments) => evaluate::run(arguments, context, terminal),
            Self::See(command) => command.run(context, terminal),
            Self::Graph(arguments) => graph::run(arguments, context, terminal),
            Self::Tune(arguments) => tune::run(*arguments, matches, context, terminal),
            Self::Update(arguments) => update::run(arguments, context, terminal),
            Self::Export(arguments) => export::run(arguments, context, terminal),
            Self::Completions(arguments) => completions::run(arguments, terminal),
            Self::Inspect(arguments) => inspect::run(arguments, context, terminal),
        }
    }
}

/// The data of a command, and how to read it.
#[derive(Args)]
struct Data {
    /// Files or folders, joined by rows; - is standard input
    #[arg(required = true, value_name = "DATA")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: ReadOptions,
}

impl Data {
    fn files(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(PathBuf::as_path).chain(self.options.input_files())
    }

    fn read(&self, expected: Option<&Schema>, context: &Context) -> Result<Table> {
        context.run(|| tangentia_io::read(&self.paths, &self.options, expected, context))
    }

    /// Opens data that may be larger than memory, and gives the context for what memory is left.
    fn open(
        &self,
        expected: Option<&Schema>,
        keeps_labels: bool,
        context: &Context,
    ) -> Result<(Opened, Context)> {
        let opened = context
            .run(|| tangentia_io::open(&self.paths, &self.options, expected, keeps_labels, context))?;
        let context = context.clone().holding(opened.bytes());
        Ok((opened, context))
    }
}
