use std::path::PathBuf;

use clap::Args;
use tangentia::{Context, Model, OutputFile, Result};

use super::Data;
use super::learning::{report, save};
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model to start from, which is left as it is
    model: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "NEW")]
    output: PathBuf,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(
    Arguments { model, output, data }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    check_output(&output, data.files().chain([model.as_path()]))?;
    let (file, model) = (OutputFile::create(&output)?, Model::load(model)?);
    let (new, context) = &data.open(Some(model.schema()), false, context)?;
    let updated = tangentia::update(&model, new.source(), context).map_err(in_files(&data.paths, 0))?;
    let bytes = save(&updated.to_bytes(), file, context)?;
    report(&updated, bytes, &output, Summary::default().input(&new.table.summary), terminal)
}
