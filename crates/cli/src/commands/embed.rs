use std::path::PathBuf;

use clap::Args;
use tangentia::ndarray::Array2;
use tangentia::{Context, Error, Output, Result};
use tangentia_io::TextColumn;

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
    let (model, has_label) = (&out.model, with.contains(&Output::Label));
    if has_label && output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        return Err(Error::Config(
            "an .npy file holds no text; write --with label to .csv or .parquet".into(),
        ));
    }
    // The label is computed last, as a number, and then moves to the text columns.
    let numbers: Vec<Output> = with.iter().copied().filter(|&output| output != Output::Label).collect();
    let outputs: Vec<Output> = numbers.iter().copied().chain(has_label.then_some(Output::Label)).collect();
    let (names, all_names) = (model.output_names(&numbers)?, model.output_names(&outputs)?);
    let width = names.len();
    out.write(Some(names), &data.paths, out.reader(&data), |rows, text| {
        let values = model.compute(rows, &outputs)?;
        let Some(classes) = model.classes().filter(|_| has_label) else { return Ok(values) };
        let labels = values.column(width).iter().map(|&class| classes[class as usize].clone()).collect();
        text.push(TextColumn { name: all_names[width].clone(), values: labels });
        Ok(Array2::from_shape_fn((rows.len(), width), |place| values[place]))
    })
}
