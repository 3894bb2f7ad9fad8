//! Reads `--labels-file`.

use std::collections::HashMap;
use std::path::Path;

use tangentia::Result;

use crate::batch::{Batch, Request, Selection};
use crate::cells::composed;
use crate::columns::names::fold;
use crate::formats::{self, delimited};
use crate::input::{Input, display};
use crate::source::Job;
use crate::summary::{count, list, quoted};
use crate::{Format, ReadOptions, ReadSummary, TextColumn, refuse};

const LABEL_HEADERS: [&str; 4] = ["label", "labels", "class", "target"];

/// One label for each of `rows` rows: in the file's order, or joined by `ids`.
pub fn read_labels(
    path: &Path,
    ids: Option<&TextColumn>,
    rows: usize,
    job: Job,
    summary: &mut ReadSummary,
) -> Result<Vec<Option<String>>> {
    let markers = job.markers();
    let options = ReadOptions { encoding: job.options.encoding.clone(), ..ReadOptions::default() };
    let records = records(path, Job { options: &options, expected: None, ..job })?;
    let labels = if records.iter().all(|record| record.len() <= 1) {
        summary.note(format!("labels from {}, in the order of the rows", display(path)));
        in_order(records.into_iter().map(|mut record| record.pop().unwrap_or_default()).collect(), rows)?
    } else {
        summary.note(format!("labels from {}, joined by id", display(path)));
        by_id(records, ids, rows, summary)?
    };
    Ok(labels.iter().map(|label| markers.class(label)).collect())
}

/// The cells of each row, and of any header. A blank line is a row, since it stands for an unknown label.
fn records(path: &Path, job: Job) -> Result<Vec<Vec<String>>> {
    let input = Input::open(path, job.context)?;
    let format = formats::detect(&input, job.options)?;
    if format == Format::Text {
        return delimited::records(input, job.options);
    }
    let mut source = formats::guard(job.context, || formats::open_file(input, format, job))?;
    if source.width > 100 {
        refuse!("it has {} columns; a labels file has one, or the columns id and label", source.width);
    }
    let texts = (0..source.width).collect();
    let numbers = Selection::new(source.width, &[None]);
    let request = Request::new(numbers, texts, job.context);
    let batch = formats::guard(job.context, || Batch::gather(source.reader.as_mut(), &request))?;
    let rows =
        (0..batch.numbers.len()).map(|row| batch.texts.iter().map(|cells| cells[row].clone()).collect());
    Ok(source.names.filter(|names| names.len() > 1).into_iter().chain(rows).collect())
}

fn in_order(mut labels: Vec<String>, rows: usize) -> Result<Vec<String>> {
    let is_header = |labels: &[String], extra: bool| {
        let Some((first, rest)) = labels.split_first() else { return false };
        let is_numeric = |label: &String| label.trim().parse::<f64>().is_ok();
        let is_telling = LABEL_HEADERS.contains(&fold(first).as_str());
        // pandas heads a nameless column with 0.
        let is_odd = extra && (!is_numeric(first) || first == "0" && !rest.iter().any(is_numeric));
        !rest.contains(first) && (is_telling || is_odd)
    };
    let filled = labels.iter().rposition(|label| !label.trim().is_empty()).map_or(0, |last| last + 1);
    if is_header(&labels, filled == rows + 1) {
        labels.remove(0);
    }
    while labels.len() > rows && labels.pop_if(|label| label.trim().is_empty()).is_some() {}
    if labels.len() != rows {
        refuse!(
            "it has {}, but the data has {}; give one label a row, or the columns id and label",
            count(labels.len(), "label"),
            count(rows, "row")
        );
    }
    Ok(labels)
}

fn by_id(
    mut records: Vec<Vec<String>>,
    ids: Option<&TextColumn>,
    rows: usize,
    summary: &mut ReadSummary,
) -> Result<Vec<String>> {
    let is_header =
        |record: &Vec<String>| record.iter().any(|cell| LABEL_HEADERS.contains(&fold(cell).as_str()));
    let is_id = |cell: &String| ids.is_some_and(|ids| ids.values.contains(cell));
    let titles = records.iter().take(10).take_while(|record| !record.iter().any(is_id));
    records
        .drain(..titles.enumerate().filter(|(_, record)| is_header(record)).last().map_or(0, |(at, _)| at));
    let header: Vec<_> = records.first().into_iter().flatten().map(|cell| fold(cell)).collect();
    let find = |names: &[&str]| names.iter().find_map(|name| header.iter().position(|cell| cell == name));
    let id_name = ids.map_or(String::new(), |ids| fold(&ids.name));
    let (named_id, named_label) = (find(&[&id_name, "id", "path", ""]), find(&LABEL_HEADERS));
    let (id_column, label_column) = match (named_id, named_label) {
        (Some(id), Some(label)) if id != label => (id, label),
        (_, Some(label)) if header.len() == 2 => (1 - label, label),
        (id, None) if header.len() == 2 => (id.unwrap_or(0), 1 - id.unwrap_or(0)),
        _ => refuse!("its columns are {}; name two of them id and label", list(&header)),
    };
    let cell = |record: &[String], column: usize| composed(record.get(column).map_or("", String::as_str));
    let body = &records[usize::from(named_id.is_some() || named_label.is_some())..];
    let Some(ids) = ids else {
        // pandas and R write their row numbers beside a column of labels.
        let counts_from =
            |first| body.iter().zip(first..).all(|(r, row): (_, u64)| cell(r, 0) == row.to_string());
        if header[0].is_empty() && body.len() == rows && (counts_from(0) || counts_from(1)) {
            return Ok(body.iter().map(|record| cell(record, label_column)).collect());
        }
        refuse!(
            "it has several columns, so its labels are joined by id, but the data has no id; name that \
             column with --id, or put quotes around labels that hold a separator"
        );
    };
    let mut by_id = HashMap::new();
    for record in body {
        let (id, label) = (cell(record, id_column), cell(record, label_column));
        if record.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
            refuse!(
                "id {} has too many cells; put quotes around a label that holds a separator",
                quoted(&id)
            );
        }
        if let Some(other) = by_id.insert(id.clone(), label.clone()).filter(|other| *other != label) {
            refuse!("id {} has two labels, {} and {}; keep one", quoted(&id), quoted(&other), quoted(&label));
        }
    }
    let labels = ids.values.iter().map(|id| by_id.get(&composed(id)).cloned().unwrap_or_default()).collect();
    let listed = by_id.len();
    ids.values.iter().for_each(|id| _ = by_id.remove(&composed(id)));
    if let Some(stray) = by_id.keys().min().map(|id| quoted(id)) {
        if by_id.len() == listed {
            let own = quoted(&ids.values[0]);
            refuse!("none of its ids, such as {stray}, is among the data's, such as {own}; check --id");
        }
        let ids = count(by_id.len(), "id");
        summary.warnings.push(format!("the labels file has {ids} that the data lacks, such as {stray}"));
    }
    Ok(labels)
}
