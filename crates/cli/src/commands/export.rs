use std::path::PathBuf;

use clap::Args;
use tangentia::{Context, Model, OutputFile, Result};

use super::learning::save;
use crate::paths::check_output;
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// The ONNX file to write
    #[arg(short, long, value_name = "X.onnx")]
    output: PathBuf,
    /// The outputs: the words of `embed --with`, and reconstruction. By default, all that the model has
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    with: Vec<String>,
}

pub(super) fn run(
    Arguments { model, output, with }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    check_output(&output, [model.as_path()])?;
    let with: Vec<String> = with.iter().map(|name| name.to_lowercase()).collect();
    let graph = Model::load(model)?.to_onnx(&with.iter().map(String::as_str).collect::<Vec<_>>())?;
    let bytes = save(&graph, OutputFile::create(&output)?, context)?;
    terminal.wrote(
        Summary::default().value("bytes", &bytes),
        format_args!("{} kB", bytes.div_ceil(1000)),
        &output,
    )
}
