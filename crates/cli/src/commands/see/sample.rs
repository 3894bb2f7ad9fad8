use std::path::PathBuf;

use clap::Args;
use tangentia::geometry::{Geometry, Walk};
use tangentia::{Context, Model, Result};
use tangentia_io::{TextColumn, Writer};

use super::subject::Subject;
use super::{Data, read, rows_at_once};
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

const ROWS_BETWEEN: usize = 10;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// The file to write, whose extension picks the format; DIR/ is PNG files
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// New rows from each row, one after another along its walk; 1, or 10 with --between
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// Steps before each new row
    #[arg(long, value_name = "N", default_value_t = Walk::default().steps)]
    steps: usize,
    /// The size of a step, above 0 and at most 1
    #[arg(long, value_name = "SIZE", default_value_t = Walk::default().step_size)]
    step_size: f32,
    /// With a row's values, it decides that row's walk
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Instead of walking, go from one row to another; each is an id, or a number from 1
    #[arg(long, num_args = 2, action = clap::ArgAction::Set, value_names = ["FROM", "TO"], conflicts_with_all = ["steps", "step_size", "seed"])]
    between: Vec<String>,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(arguments: Arguments, context: &Context, terminal: &Terminal) -> Result<()> {
    let Arguments { model, output, count, steps, step_size, seed, between, data } = arguments;
    terminal.check_output(&output)?;
    check_output(&output, data.files().chain([model.as_path()]))?;
    let model = Model::load(model)?;
    let table = read(&data, &model, None, context)?;
    let (subject, count) = (Subject::new(&model, &table, context), count.map(|count| count as usize));
    let (rows, schema) = (subject.rows(), subject.schema());
    let names = (0..schema.width).map(|feature| schema.feature_name(feature)).collect();
    let mut writer = Writer::create(&output, names, Some(schema))?;
    let written = if between.is_empty() {
        let walk = Walk { count: count.unwrap_or(1), steps, step_size, seed };
        let (geometry, meter) = (Geometry::new(&model, context)?, context.stage("walking", rows.len()));
        let height = rows_at_once(walk.count * schema.width, context);
        for first in (0..rows.len()).step_by(height) {
            let part = first..rows.len().min(first + height);
            let values =
                geometry.sample(rows.slice(part.clone()), &walk).map_err(in_files(&data.paths, first))?;
            let repeated = |column: &TextColumn| TextColumn {
                name: column.name.clone(),
                values: column.values[part.clone()]
                    .iter()
                    .flat_map(|value| vec![value.clone(); walk.count])
                    .collect(),
            };
            let carried: Vec<_> = table.carried.iter().map(repeated).collect();
            context.run(|| writer.write(&carried, values.as_slice().expect("results are in C order")))?;
            meter.advance(part.len())?;
        }
        rows.len() * walk.count
    } else {
        let ends = rows.select(subject.examples(&between, 2)?.iter().copied());
        let values = subject.model.interpolate(&ends, count.unwrap_or(ROWS_BETWEEN), context)?;
        context.run(|| writer.write(&[], values.as_slice().expect("results are in C order")))?;
        values.nrows()
    };
    context.run(|| writer.finish())?;
    let summary =
        Summary::default().input(&table.summary).value("rows", &written).value("columns", &schema.width);
    terminal.wrote(summary, format_args!("{written} rows of {} values", schema.width), &output)
}
