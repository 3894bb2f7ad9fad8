//! Reads back what `embed` wrote.

use std::path::Path;

use tangentia::{Context, Result, Schema, Values};

use crate::batch::{Request, Selection};
use crate::columns::names::Names;
use crate::input::{display, within};
use crate::pipeline::for_each_batch;
use crate::read::visit_blocks;
use crate::source::{Job, Purpose, Source};
use crate::summary::{count, list};
use crate::{Block, FileSummary, ReadOptions, ReadSummary, TextColumn, TotalRow, formats, refuse};

/// Streams the columns `names` of a result file. Other codes and map positions are left out, and all
/// remaining columns are carried as text.
pub fn stream_codes(
    path: &Path,
    names: &[String],
    context: &Context,
    visit: &mut dyn FnMut(Block) -> Result<()>,
) -> Result<ReadSummary> {
    let schema = Schema { names: Some(names.to_vec()), ..Schema::unnamed(names.len()) };
    let options = ReadOptions { total_row: Some(TotalRow::Keep), ..ReadOptions::default() };
    let job = Job { options: &options, expected: Some(&schema), context };
    let (mut source, _) = formats::open(&[path.to_owned()], job).map_err(within(path))?;
    let request = request(&source, names, context).map_err(within(path))?;
    let carried: Vec<_> = request.texts.iter().map(|&column| source.name(column).into_owned()).collect();

    let mut summary = ReadSummary::default();
    for_each_batch(path, source.reader.as_mut(), &request, &mut |batch| {
        if let Values::Dense(cells) = batch.numbers.values()
            && let Some(cell) = cells.iter().position(|value| !value.is_finite())
        {
            let (row, name) = (summary.rows + cell / names.len() + 1, &names[cell % names.len()]);
            refuse!("{}: row {row}, column {name} is missing or infinite; give it a number", display(path));
        }
        summary.rows += batch.numbers.len();
        summary.describe(&batch.numbers, &schema);
        let carried =
            carried.iter().cloned().zip(batch.texts).map(|(name, values)| TextColumn { name, values });
        visit_blocks(Block { rows: batch.numbers, carried: carried.collect() }, context, visit)?;
        context.check()
    })?;
    if summary.rows == 0 {
        refuse!("{}: there are no rows", display(path));
    }
    summary.notes = source.notes.into_iter().chain(source.reader.notes()).collect();
    summary.files.push(FileSummary { path: display(path), format: source.format, rows: summary.rows });
    Ok(summary)
}

fn request(source: &Source, names: &[String], context: &Context) -> Result<Request> {
    let mut texts: Vec<_> = source.field_for(Purpose::Id).into_iter().collect();
    let Some(headers) = &source.names else {
        if source.width != names.len() {
            refuse!("it has {} and no names, but {} are needed", count(source.width, "column"), list(names));
        }
        return Ok(Request::new(Selection::all(source.width), texts, context));
    };
    let known = Names::of(source);
    let columns: Vec<_> = names.iter().map(|name| known.find(name).filter(|&c| c < source.width)).collect();
    let lacking = list(names.iter().zip(&columns).filter(|(_, found)| found.is_none()).map(|(name, _)| name));
    if !lacking.is_empty() {
        refuse!(
            "it lacks the columns {lacking}; `embed --with code` writes z0, z1, ... and `--with map` x and y"
        );
    }
    let is_computed = |name: &str| {
        ["x", "y"].contains(&name) || name.strip_prefix('z').is_some_and(|rest| rest.parse::<u32>().is_ok())
    };
    texts.extend((0..source.width).filter(|&c| !is_computed(&headers[c]) && !columns.contains(&Some(c))));
    Ok(Request::new(Selection::new(source.width, &columns), texts, context))
}
