//! `plot filters`, `plot tangents` and `plot reconstructions`: images where the rows are, else named columns.

use clap::Args;
use tangentia::geometry::{ChartOptions, Charts, Geometry, Units, leading_columns, spread};
use tangentia::ndarray::{ArrayView1, Axis};
use tangentia::{Result, Values};
use tangentia_plot::{Bars, Comparison, Figure, Gallery, Picture, bar_panels, comparisons, short};

use super::plot::{Draw, Job};
use super::subject::{Subject, column_name};

const BARS: usize = 8;
const MOST_GROUPS: usize = 30;
const COMPARED_ROWS: usize = 2000;

#[derive(Args)]
pub(crate) struct FilterOptions {
    /// The most filters to show
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
}

impl Draw for FilterOptions {
    fn draw(&self, job: &mut Job) -> Result<Figure> {
        let model = &job.models[0].1;
        let filters = model
            .filters(tangentia_io::describe(model.schema(), None, &job.data.options, job.context)?.image)?;
        let picture = |weights: ArrayView1<f32>| Picture::of_signed(&weights.to_vec(), filters.shape);
        let pictures: Vec<_> =
            filters.weights.rows().into_iter().take(self.count as usize).map(picture).collect();
        let across = (pictures.len() as f32).sqrt().ceil().max(8.0) as usize;
        let lines = pictures.chunks(across).map(|line| (String::new(), line.to_vec())).collect();
        Ok(Gallery { lines, headings: Vec::new(), signs: (filters.shape.channels < 3).then_some("weight") }
            .figure())
    }
}

#[derive(Args, Default)]
pub(crate) struct ExampleOptions {
    /// The rows to show, by id or by number from 1; by default some of each label or cluster
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    rows: Vec<String>,
    /// How many rows to show; for the reconstructions of a table, how many columns
    #[arg(long, value_name = "N", conflicts_with = "rows", value_parser = clap::value_parser!(u16).range(1..=1000))]
    count: Option<u16>,
}

impl ExampleOptions {
    fn choose(&self, subject: &Subject, usual: usize) -> Result<Vec<usize>> {
        subject.examples(&self.rows, self.count.map_or(usual, usize::from))
    }
}

#[derive(Args, Default)]
pub(crate) struct TangentOptions {
    #[command(flatten)]
    examples: ExampleOptions,
    /// Show the mean tangents of each group of rows: label, cluster, predicted or a column
    #[arg(long, value_name = "NAME", conflicts_with_all = ["rows", "count"])]
    by: Option<String>,
    #[command(flatten)]
    charts: ChartOptions,
}

impl Draw for TangentOptions {
    fn draw(&self, job: &mut Job) -> Result<Figure> {
        job.with_rows(0, self.by.as_deref(), |subject| self.figure(subject))
    }
}

impl TangentOptions {
    pub(super) fn figure(&self, subject: &Subject) -> Result<Figure> {
        let (geometry, image) = (Geometry::new(&subject.model, subject.context)?, subject.image());
        let atlas = geometry.atlas(&self.charts)?;
        let top = self.charts.top.unwrap_or(atlas.top().min(if image.is_some() { 8 } else { 3 }));
        let (names, rows, charts): (Vec<String>, Vec<Vec<f32>>, Charts) = if let Some(by) = &self.by {
            let (title, classes) = subject.groups(by)?;
            let shown = classes.largest(MOST_GROUPS);
            let groups: Vec<_> = shown.iter().map(|&group| classes.rows[group].clone()).collect();
            let means = subject.model.contrasts(subject.rows(), &groups, subject.context)?;
            let names = shown.iter().map(|&group| format!("{title} {}", classes.names[group])).collect();
            (
                names,
                means.iter().map(|group| group.mean.to_vec()).collect(),
                atlas.mean_charts(subject.rows(), &groups, Units::Scaled)?,
            )
        } else {
            let rows = self.examples.choose(subject, if image.is_some() { 10 } else { 4 })?;
            let (names, values) =
                rows.iter().map(|&row| (subject.example_name(row), subject.values(row))).unzip();
            (names, values, atlas.charts(subject.rows().select(rows.iter().copied()), Units::Scaled)?)
        };
        let lines = names.into_iter().zip(charts.tangents.outer_iter()).enumerate();
        let Some((shape, _)) = image else {
            let lines = lines.map(|(line, (name, chart))| {
                let title = |index: usize| {
                    format!("tangent {}, σ = {}", index + 1, short(charts.singular_values[[line, index]]))
                };
                (
                    name,
                    (0..top)
                        .map(|index| Bars {
                            title: title(index),
                            bars: subject.leading(chart.row(index), BARS),
                        })
                        .collect(),
                )
            });
            return Ok(bar_panels(&lines.collect::<Vec<_>>()));
        };
        let lines = lines.map(|(line, (name, chart))| {
            let tangents = (0..top).map(|index| Picture::of_signed(&chart.row(index).to_vec(), shape));
            (name, subject.picture(&rows[line]).into_iter().chain(tangents).collect())
        });
        let first = if self.by.is_some() { "mean" } else { "input" };
        let heading = |index: usize| if top <= 10 { format!("tangent {index}") } else { index.to_string() };
        let headings = [first.to_owned()].into_iter().chain((1..=top).map(heading)).collect();
        Ok(Gallery { lines: lines.collect(), headings, signs: (shape.channels < 3).then_some("change") }
            .figure())
    }
}

impl Draw for ExampleOptions {
    fn draw(&self, job: &mut Job) -> Result<Figure> {
        job.with_rows(0, None, |subject| match subject.rows().values() {
            _ if subject.image().is_some() => self.as_images(subject),
            Values::Dense(_) | Values::Bytes(_) if self.rows.is_empty() => self.as_columns(subject),
            _ => self.as_leading_values(subject),
        })
    }
}

impl ExampleOptions {
    fn as_images(&self, subject: &Subject) -> Result<Figure> {
        let mut lines = Vec::new();
        for rows in
            self.choose(subject, 20)?.chunks(10).map(|rows| subject.rows().select(rows.iter().copied()))
        {
            for (name, values) in
                [("input", rows.to_array()), ("reconstruction", subject.model.reconstruct(&rows)?)]
            {
                lines.push((
                    name.to_owned(),
                    values.rows().into_iter().filter_map(|row| subject.picture(&row.to_vec())).collect(),
                ));
            }
        }
        Ok(Gallery { lines, ..Gallery::default() }.figure())
    }

    /// Of more columns than fit, those that vary most.
    fn as_columns(&self, subject: &Subject) -> Result<Figure> {
        let rows = subject.rows().select(spread(COMPARED_ROWS, subject.rows().len()).iter().copied());
        let (given, back) = (rows.to_array(), subject.model.reconstruct(&rows)?);
        let deviations =
            back.std_axis(Axis(0), 0.0).into_iter().map(|deviation| deviation + f32::MIN_POSITIVE);
        let mut columns = leading_columns(deviations.enumerate(), self.count.map_or(12, usize::from));
        columns.sort_by_key(|&(column, _)| column);
        let comparison = |&(column, _): &(usize, f32)| {
            let pairs = given
                .column(column)
                .into_iter()
                .zip(back.column(column))
                .map(|(&value, &back)| [value, back]);
            Comparison {
                name: column_name(subject.schema(), column),
                pairs: pairs.filter(|pair| !pair[0].is_nan()).collect(),
            }
        };
        Ok(comparisons(&columns.iter().map(comparison).collect::<Vec<_>>()))
    }

    fn as_leading_values(&self, subject: &Subject) -> Result<Figure> {
        let line = |row: usize| {
            let back = subject.model.reconstruct(subject.rows().slice(row..row + 1))?.into_iter().collect();
            let panels = [("input", subject.values(row)), ("reconstruction", back)].map(|(title, values)| {
                let largest = leading_columns(values.into_iter().enumerate(), BARS).into_iter();
                Bars {
                    title: title.to_owned(),
                    bars: largest
                        .map(|(column, value)| (column_name(subject.schema(), column), value))
                        .collect(),
                }
            });
            Ok((subject.example_name(row), panels.into()))
        };
        Ok(bar_panels(&self.choose(subject, 4)?.into_iter().map(line).collect::<Result<Vec<_>>>()?))
    }
}
