use std::path::{Path, PathBuf};

use clap::Args;
use tangentia::geometry::principal_plane;
use tangentia::{Context, Error, Model, OutputFile, Result};
use tangentia_io::Table;
use tangentia_plot::Coloring;
use tangentia_plot::page::{Detail, Map, Page};

use super::maps::points;
use super::subject::{Subject, column_name};
use super::{Data, has_extension, read, sections};
use crate::commands::learning::save;
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

/// The columns that the map can be coloured by, and the most values that they may have together.
const MOST_COLUMNS: usize = 100;
const MOST_COLUMN_VALUES: usize = 1_000_000;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file
    model: PathBuf,
    /// The page to write
    #[arg(short, long, value_name = "X.html")]
    output: PathBuf,
    /// What the map is coloured by at first: label, cluster, novelty, predicted or a column
    #[arg(long, value_name = "NAME", aliases = ["color", "colour-by"])]
    color_by: Option<String>,
    /// The page's heading; by default the name of the data
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(
    Arguments { model, output, color_by, title, data }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    check_output(&output, data.files().chain([model.as_path()]))?;
    check_report(&output)?;
    let model = Model::load(model)?;
    let table = read(&data, &model, color_by.as_deref(), context)?;
    let page = html(&Subject::new(&model, &table, context), color_by.as_deref(), title)
        .map_err(in_files(&data.paths, 0))?;
    save(page.as_bytes(), OutputFile::create(&output)?, context)?;
    let summary = Summary::default()
        .input(&table.summary)
        .value("rows", &table.data.rows.len())
        .value("bytes", &page.len());
    terminal.wrote(summary, format_args!("a page of {:.1} MB", page.len() as f64 / 1e6), &output)
}

/// Fails unless a report can be written there, so that no long job ends in that error.
pub(in crate::commands) fn check_report(path: &Path) -> Result<()> {
    if !has_extension(path, "html") && !has_extension(path, "htm") {
        return Err(Error::Config(format!(
            "{}: a report is a web page; end its name in .html",
            path.display()
        )));
    }
    OutputFile::create(path).map(drop)
}

/// Writes the report on rows that were read already.
pub(in crate::commands) fn write_report(
    model: &Model,
    table: &Table,
    path: &Path,
    context: &Context,
) -> Result<()> {
    let page = html(&Subject::new(model, table, context), None, None)?;
    save(page.as_bytes(), OutputFile::create(path)?, context).map(drop)
}

fn html(subject: &Subject, color_by: Option<&str>, title: Option<String>) -> Result<String> {
    let Subject { model, table, context } = subject;
    let (rows, colorings) = (subject.rows(), colorings(subject, color_by)?);
    let (points, note) = if model.has_map() {
        (points(&model.map(rows)?), "")
    } else {
        let note =
            "This model has no map, so these are the two principal components of its code; --map fits one.";
        (points(&principal_plane(model.embed(rows)?.view(), context)?), note)
    };
    let (name, mut columns, mut distinctive) =
        (|feature| column_name(subject.schema(), feature), Vec::new(), Vec::new());
    let detail = match subject.image() {
        Some((shape, range)) => Detail::Images(rows, shape, range),
        None => {
            distinctive =
                model.distinctive_columns(rows, if rows.len() > 100_000 { 3 } else { 5 }, context)?;
            columns = subject.feature_colorings(&telling_columns(&distinctive, rows.width()));
            let values = |(row, leading): (usize, &Vec<(usize, f32)>)| {
                leading.iter().map(|&(column, _)| (column, subject.cell(row, column))).collect()
            };
            Detail::Columns(distinctive.iter().enumerate().map(values).collect(), &name)
        }
    };
    let files = &table.summary.files;
    let first = Path::new(&files[0].path)
        .file_name()
        .map_or(files[0].path.clone(), |name| name.to_string_lossy().into_owned());
    let kind =
        subject.image().map_or(format!("rows of {} columns", sections::count(rows.width())), |(shape, _)| {
            format!("images of {} by {} pixels", shape.height, shape.width)
        });
    let page = Page {
        title: title.unwrap_or(if files.len() > 1 {
            format!("{first} and {} more", files.len() - 1)
        } else {
            first
        }),
        subtitle: format!(
            "{} {kind}, seen by a Tangentia model: {}, with a code of {}",
            sections::count(rows.len()),
            model.config().method,
            model.dims()
        ),
        sections: sections::all(subject, &colorings, &distinctive)?,
        map: Map {
            points: &points,
            ids: subject.ids(),
            colorings: &colorings,
            columns: &columns,
            detail,
            note: note.to_owned(),
        },
    };
    page.html(context)
}

/// All that the model and the carried columns say about the rows, with `first` first.
fn colorings(subject: &Subject, first: Option<&str>) -> Result<Vec<Coloring>> {
    let table = subject.table;
    let carried = table.carried.iter().skip(table.has_id.into()).map(|column| column.name.as_str());
    let mut colorings: Vec<Coloring> = Vec::new();
    for name in first.into_iter().chain(subject.keywords()).chain(carried) {
        let coloring = subject.coloring(name)?;
        if colorings.iter().all(|other| other.title != coloring.title) {
            colorings.push(coloring);
        }
    }
    Ok(colorings)
}

/// As many columns as fit on the page: those that most often set a row apart.
fn telling_columns(distinctive: &[Vec<(usize, f32)>], width: usize) -> Vec<usize> {
    let (mut counts, mut columns) = (vec![0usize; width], (0..width).collect::<Vec<_>>());
    distinctive.iter().flatten().for_each(|&(column, _)| counts[column] += 1);
    columns.sort_by_key(|&column| std::cmp::Reverse(counts[column]));
    columns.truncate(MOST_COLUMNS.min(MOST_COLUMN_VALUES / distinctive.len().max(1)));
    columns.sort_unstable();
    columns
}
