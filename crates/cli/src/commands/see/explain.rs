use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use tangentia::geometry::{Atlas, ChartOptions, Charts, Geometry, Units};
use tangentia::{Context, Error, Model, Result};
use tangentia_io::{NpzWriter, TextColumn, Writer};

use super::subject::Subject;
use super::{Data, has_extension, read, rows_at_once};
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// An .npz file for the tangents, or a table that names their leading columns; - is CSV on standard output
    #[arg(short, long, value_name = "OUT", required_unless_present = "measures")]
    output: Option<PathBuf>,
    #[command(flatten)]
    charts: ChartOptions,
    /// One result for each group of rows: label, cluster, predicted or a column
    #[arg(long, value_name = "NAME", requires = "output")]
    by: Option<String>,
    /// The most columns that a table names for each tangent
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    leading: u32,
    /// Also list the units of each row's code that are not saturated
    #[arg(long, conflicts_with = "by", requires = "output")]
    local_coordinates: bool,
    /// Print the spectrum, contraction, saturation, Hessian norms, and how well codes and charts keep neighbours
    #[arg(long)]
    measures: bool,
    /// The size of a neighbourhood in those measures; 10
    #[arg(long, value_name = "K", requires = "measures")]
    neighbors: Option<usize>,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(arguments: Arguments, context: &Context, terminal: &Terminal) -> Result<()> {
    let Arguments { model, output, data, by, .. } = &arguments;
    if let Some(output) = output {
        terminal.check_output(output)?;
        check_output(output, data.files().chain([model.as_path()]))?;
    }
    let model = Model::load(model)?;
    let geometry = Geometry::new(&model, context)?;
    let started = Instant::now();
    let (atlas, setting_up) = (geometry.atlas(&arguments.charts)?, started.elapsed().as_secs_f64());
    let sink = output.as_deref().map(|output| Sink::create(output, atlas.top())).transpose()?;
    let table = read(data, &model, by.as_deref(), context)?;
    let (subject, rows) = (Subject::new(&model, &table, context), &table.data.rows);
    let mut summary = Summary::default().input(&table.summary).value("source", &atlas.source());
    if arguments.measures {
        let neighbors = arguments.neighbors.unwrap_or(10.min(rows.len().max(2) - 1));
        summary =
            summary.part("measures", &atlas.measures(rows, neighbors).map_err(in_files(&data.paths, 0))?);
    }
    let Some((sink, output)) = sink.zip(output.as_deref()) else { return terminal.answer(summary) };

    let job = Job { arguments: &arguments, subject: &subject, geometry: &geometry, atlas: &atlas };
    let (mut dimensions, seconds) = job.write(sink)?;
    dimensions.sort_unstable();
    let (count, top) = (dimensions.len(), atlas.top());
    let [low, median, high] =
        [1, 5, 9].map(|tenths| dimensions.get(count * tenths / 10).copied().unwrap_or(0));
    if median == top.max(10) && median < atlas.rank() {
        summary = summary.warnings(&[format!(
            "most local dimensions stop at the {median} tangents that were sought; raise --top"
        )]);
    }
    let summary = summary
        .value("rows", &count)
        .value("top", &top)
        .value("local_dimension", &median)
        .value("tangent_seconds", &(setting_up + seconds))
        .text(format_args!("dimension  {median} at the median, and {low} to {high} for four in five"));
    terminal.wrote(
        summary,
        format_args!("{top} tangents for each of {count} {}", if by.is_some() { "groups" } else { "rows" }),
        output,
    )
}

enum Sink {
    Arrays(Box<NpzWriter>),
    Table(Writer),
}

impl Sink {
    fn create(path: &Path, top: usize) -> Result<Self> {
        if has_extension(path, "npz") {
            return Ok(Self::Arrays(Box::new(NpzWriter::create(path)?)));
        }
        if path != Path::new("-")
            && !["csv", "tsv", "parquet", "xlsx"].iter().any(|table| has_extension(path, table))
        {
            return Err(Error::Config(format!(
                "{}: use .npz for the tangents, or .csv, .tsv, .parquet, .xlsx or - for their leading columns",
                path.display()
            )));
        }
        let values = (1..=top).map(|index| format!("singular_value_{index}"));
        Ok(Self::Table(Writer::create(
            path,
            ["local_dimension".to_owned()].into_iter().chain(values).collect(),
            None,
        )?))
    }
}

struct Job<'a> {
    arguments: &'a Arguments,
    subject: &'a Subject<'a>,
    geometry: &'a Geometry,
    atlas: &'a Atlas<'a>,
}

impl Job<'_> {
    /// Returns the local dimensions, and the seconds that the charts took.
    fn write(&self, mut sink: Sink) -> Result<(Vec<usize>, f64)> {
        let Self { arguments, subject, atlas, .. } = self;
        let (rows, top, context) = (subject.rows(), atlas.top(), subject.context);
        let groups = arguments.by.as_deref().map(|name| subject.groups(name)).transpose()?;
        let mut keys = match &groups {
            Some((title, classes)) => vec![TextColumn { name: title.clone(), values: classes.names.clone() }],
            None => subject.table.carried.clone(),
        };
        keys.extend(arguments.local_coordinates.then(|| self.local_coordinates()).transpose()?);
        let count = groups.as_ref().map_or(rows.len(), |(_, classes)| classes.names.len());
        let units = if let Sink::Arrays(_) = sink { Units::Input } else { Units::Scaled };
        if let Sink::Arrays(arrays) = &mut sink {
            arrays.start("tangents", &[count, top, rows.width()])?;
        }
        let (mut dimensions, mut values, mut seconds) = (Vec::new(), Vec::new(), 0.0);
        let height = if groups.is_some() { count } else { rows_at_once(top * rows.width(), context) };
        let meter = context.stage("tangents", count);
        for first in (0..count).step_by(height) {
            let (part, started) = (first..count.min(first + height), Instant::now());
            let charts = match &groups {
                Some((_, classes)) => atlas.mean_charts(rows, &classes.rows, units),
                None => atlas.charts(rows.slice(part.clone()), units),
            };
            let charts = charts.map_err(in_files(&arguments.data.paths, first))?;
            seconds += started.elapsed().as_secs_f64();
            match &mut sink {
                Sink::Arrays(arrays) => {
                    arrays.write(charts.tangents.as_slice().expect("results are in C order"))?;
                    values.extend(&charts.singular_values);
                }
                Sink::Table(writer) => {
                    context.run(|| self.write_lines(writer, &keys, part.clone(), &charts))?
                }
            }
            dimensions.extend(charts.dimensions);
            meter.advance(part.len())?;
        }
        match sink {
            Sink::Arrays(mut arrays) => {
                arrays.start("singular_values", &[count, top])?;
                arrays.write(&values)?;
                arrays.counts("local_dimension", &dimensions)?;
                if let Some((_, classes)) = &groups {
                    arrays.texts("groups", &classes.names)?;
                }
                if let Some(coordinates) = keys.last().filter(|_| arguments.local_coordinates) {
                    arrays.texts(&coordinates.name, &coordinates.values)?;
                }
                arrays.finish()?;
            }
            Sink::Table(writer) => context.run(|| writer.finish())?,
        }
        Ok((dimensions, seconds))
    }

    fn write_lines(
        &self,
        writer: &mut Writer,
        keys: &[TextColumn],
        part: Range<usize>,
        charts: &Charts,
    ) -> Result<()> {
        let key = |key: &TextColumn| TextColumn {
            name: key.name.clone(),
            values: key.values[part.clone()].to_vec(),
        };
        // The name comes first, since a spreadsheet would take a leading sign for a formula.
        let words = |tangent: tangentia::ndarray::ArrayView1<f32>| {
            let leading = self.subject.leading(tangent, self.arguments.leading as usize);
            leading.iter().map(|(name, weight)| format!("{name} {weight:+.3}")).collect::<Vec<_>>().join("; ")
        };
        let tangent = |index: usize| TextColumn {
            name: format!("tangent_{}", index + 1),
            values: charts.tangents.outer_iter().map(|chart| words(chart.row(index))).collect(),
        };
        let text: Vec<_> = keys.iter().map(key).chain((0..self.atlas.top()).map(tangent)).collect();
        let lines = charts.dimensions.iter().zip(charts.singular_values.rows());
        let numbers =
            lines.flat_map(|(&dimension, values)| [dimension as f32].into_iter().chain(values.to_vec()));
        writer.write(&text, &numbers.collect::<Vec<_>>())
    }

    fn local_coordinates(&self) -> Result<TextColumn> {
        let units = self
            .geometry
            .local_coordinates(self.subject.rows())
            .map_err(in_files(&self.arguments.data.paths, 0))?;
        let names =
            |units: &Vec<usize>| units.iter().map(|unit| format!("z{unit}")).collect::<Vec<_>>().join(" ");
        Ok(TextColumn { name: "local_coordinates".into(), values: units.iter().map(names).collect() })
    }
}
