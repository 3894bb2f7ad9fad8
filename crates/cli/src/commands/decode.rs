use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tangentia::{Context, Output, Result};

use super::rows_out::{RowsOut, Visit};
use crate::terminal::Terminal;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// What `embed` wrote, or a file with the same columns
    codes: PathBuf,
    /// The file to write, whose extension picks the format; DIR/ is PNG files
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The columns to decode
    #[arg(long, ignore_case = true, default_value = "code")]
    from: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Source {
    /// z0, z1, ...
    Code,
    /// x and y
    Map,
}

pub(super) fn run(
    Arguments { model, codes, output, from }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let out = RowsOut::open(&model, [codes.as_path()].into_iter(), &output, context, terminal)?;
    let names = out.model.output_names(&[if from == Source::Map { Output::Map } else { Output::Code }])?;
    let read = |visit: Visit| tangentia_io::stream_codes(&codes, &names, context, visit);
    out.write(None, std::slice::from_ref(&codes), read, |rows, _| match from {
        Source::Code => out.model.decode(rows.to_array().view()),
        Source::Map => out.model.decode_map(rows.to_array().view()),
    })
}
