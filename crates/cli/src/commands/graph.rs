use std::path::PathBuf;

use clap::Args;
use tangentia::{Config, Context, EdgeWeights, Metric, OutputFile, Result, Scale};

use super::Data;
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Matrix Market file to write; row i holds the neighbours of row i
    #[arg(short, long, value_name = "X.mtx")]
    output: PathBuf,
    /// Neighbours of a row, not counting the row itself [default: 15]
    #[arg(long, value_name = "K")]
    neighbors: Option<usize>,
    /// In place of --neighbors, join all scaled rows within this distance
    #[arg(long, value_name = "E")]
    radius: Option<f64>,
    /// How much an edge counts [default: binary]
    #[arg(long, ignore_case = true, conflicts_with = "distances")]
    edge_weights: Option<EdgeWeights>,
    /// The width of heat weights [default: the mean squared length of an edge]
    #[arg(long, value_name = "X", conflicts_with = "distances")]
    heat_width: Option<f64>,
    /// How the nearness of two rows is measured
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    metric: Metric,
    /// How to prepare the columns
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    scale: Scale,
    /// Write each edge's distance between the scaled rows, in place of its weight
    #[arg(long)]
    distances: bool,
    /// The seed of the approximate search
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(arguments: Arguments, context: &Context, terminal: &Terminal) -> Result<()> {
    let Arguments {
        output,
        neighbors,
        radius,
        edge_weights,
        heat_width,
        metric,
        scale,
        distances,
        seed,
        data,
    } = arguments;
    let config =
        Config { neighbors, radius, edge_weights, heat_width, metric, scale, seed, ..Config::default() };
    config.validate_graph()?;
    terminal.check_output(&output)?;
    check_output(&output, data.files())?;
    drop(OutputFile::create(&output)?);
    let table = data.read(None, context)?;
    let graph = tangentia::graph(&table.data, &config, context).map_err(in_files(&data.paths, 0))?;
    let mut edges = Vec::with_capacity(graph.summary.edges);
    for row in 0..graph.rows() {
        let both = graph.neighbors(row).zip(graph.weights(row));
        edges.extend(
            both.map(|((other, distance), (_, weight))| {
                (row, other, if distances { distance } else { weight })
            }),
        );
    }
    context.run(|| tangentia_io::write_graph(&output, graph.rows(), edges.into_iter()))?;

    let summary = Summary::default()
        .input(&table.summary)
        .value("scaling", &graph.scaling)
        .value("graph", &graph.summary);
    let summary = summary
        .text(format_args!("scale      {}\ngraph      {}", graph.scaling, graph.summary))
        .warnings(&graph.warnings);
    terminal.wrote(summary, format_args!("the graph of {} rows", graph.rows()), &output)
}
