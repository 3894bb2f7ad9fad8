use std::path::PathBuf;

use clap::Args;
use tangentia::{Context, Labelled, Model, Result};
use tangentia_io::{ReadOptions, Table};

use super::Data;
use crate::paths::in_files;
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// The rows that PCA and the k-NN vote learn from, usually the training rows; repeat it for more files
    #[arg(long, value_name = "DATA")]
    reference: Vec<PathBuf>,
    /// The labels of the reference rows, where --labels does not find them
    #[arg(long, value_name = "FILE", requires = "reference")]
    reference_labels_file: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(
    Arguments { model, reference, reference_labels_file, data }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let model = Model::load(model)?;
    let table = data.read(Some(model.schema()), context)?;
    let options = ReadOptions { labels_file: reference_labels_file, ..data.options.clone() };
    let reference = (!reference.is_empty())
        .then(|| Data { paths: reference, options }.read(Some(model.schema()), context))
        .transpose()?;
    let scores = tangentia::evaluate(&model, labelled(&table), reference.as_ref().map(labelled), context)
        .map_err(in_files(&data.paths, 0))?;
    let warnings = reference.as_ref().map_or(&[][..], |reference| &reference.summary.warnings);
    terminal.answer(
        Summary::default()
            .value("input", &table.summary)
            .warnings(&table.summary.warnings)
            .warnings(warnings)
            .whole(&scores),
    )
}

fn labelled(table: &Table) -> Labelled<'_> {
    Labelled { rows: &table.data.rows, labels: table.labels.as_deref() }
}
