use std::path::PathBuf;

use clap::Args;
use tangentia::{Context, Result};

use super::Data;
use super::rows_out::RowsOut;
use crate::terminal::Terminal;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// The file to write, whose extension picks the format; DIR/ is PNG files
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(
    Arguments { model, output, data }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let out = RowsOut::open(&model, data.files(), &output, context, terminal)?;
    out.write(None, &data.paths, out.reader(&data), |rows, _| out.model.reconstruct(rows))
}
