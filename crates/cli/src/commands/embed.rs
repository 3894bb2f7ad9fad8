use std::path::PathBuf;

use clap::Args;
use tangentia::{Context, Output, Result};

use super::Data;
use super::rows_out::RowsOut;
use crate::terminal::Terminal;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// The file to write, whose extension picks the format; - is CSV on standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The columns to write
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true, default_value = "code")]
    with: Vec<Output>,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(
    Arguments { model, output, with, data }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let out = RowsOut::open(&model, data.files(), &output, context, terminal)?;
    out.write(Some(out.model.output_names(&with)?), &data.paths, out.reader(&data), |rows| {
        out.model.compute(rows, &with)
    })
}
