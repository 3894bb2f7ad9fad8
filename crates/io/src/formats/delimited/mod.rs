//! Delimited text in any ordinary dialect.

mod columns;
mod dialect;
mod header;
mod numbers;
mod parse;
mod reader;
mod split;

use encoding_rs::UTF_8;
use tangentia::Result;

use self::columns::{Columns, Grid};
use self::dialect::{Record, Sample, delimiter_name, find_decimal, find_delimiter, parse_delimiter};
use self::header::{Head, find_head};
use self::numbers::Numbers;
use self::parse::Grammar;
use self::reader::Delimited;
use self::split::Cursor;
use super::lines::{Lines, line_end};
use crate::input::{Input, utf8};
use crate::source::{Field, Job, Source, check_width};
use crate::summary::{count, quoted};
use crate::{Decimal, Format, ReadOptions, refuse};

const SAMPLE_BYTES: usize = 1 << 18;

pub fn open(input: Input, job: Job) -> Result<Source> {
    let (text, encoding) = input.text(job.options)?;
    let mut source = open_lines(Lines::new(text), Format::Text, job)?;
    if encoding != UTF_8 {
        source.notes.push(format!("the text is {} (--encoding)", encoding.name()));
    }
    Ok(source)
}

/// Text of any other `format` than [`Format::Text`] was written here, with commas between its cells.
pub fn open_lines(mut lines: Lines, format: Format, job: Job) -> Result<Source> {
    let (options, is_text) = (job.options, format == Format::Text);
    for _ in 0..options.skip_lines {
        if lines.take_line()?.is_none() {
            break;
        }
    }
    let (delimiter, sample) = take_sample(&mut lines, options, is_text)?;
    let Head { header, body, width } = find_head(&sample.records, job)?;
    let (above, rows) = sample.records.split_at(body);
    let Some(first_row) = rows.first() else { refuse!("there are no rows") };
    check_width(width)?;
    let decimal = options.decimal.map_or_else(|| find_decimal(rows, delimiter), |mark| Ok(Some(mark)))?;
    if !is_text && options.decimal.is_none() && decimal == Some(Decimal::Comma) {
        refuse!("it stores numbers as text with decimal commas; pass --decimal comma");
    }
    let (header, markers) = (header.map(|at| &above[at]), job.markers());
    let grid = Grid { rows, width, is_all: sample.is_all };
    let names = header.map(|header| grid.names(header, delimiter)).transpose()?;
    let columns = grid.columns(names, job.expected.is_some(), decimal.unwrap_or(Decimal::Point), &markers);
    let written = |header: &Record| {
        let rest = &lines.buffer[header.start..];
        let text = utf8(rest[..line_end(rest, 0).unwrap_or(rest.len())].trim_ascii());
        text.map(|text| (header.line, text.into()))
    };
    let grammar = Grammar {
        delimiter,
        numbers: Numbers { decimal, markers },
        is_padded: grid.is_padded(),
        counts_inner_lines: is_text,
        total_row: options.total_row,
        places: columns.places(),
        header: header.map(written).transpose()?,
    };
    let notes = notes(&grammar, above, lines.noun, is_text);
    lines.buffer.drain(..first_row.start);
    lines.line = first_row.line;

    let Columns { names, mut kinds, has_index } = columns;
    let names = names.map(|mut names| names.split_off(has_index.into()));
    let kinds = kinds.split_off(has_index.into());
    let fields = has_index.then(|| Field::index(names.iter().flatten())).into_iter().collect();
    let source = Source::new(format, kinds.len(), Delimited::new(lines, grammar, kinds.len()))?;
    Ok(Source { names, kinds, fields, notes, ..source })
}

fn notes(grammar: &Grammar, above: &[Record], noun: &str, is_text: bool) -> Vec<String> {
    let header_line = grammar.header.as_ref().map(|&(line, _)| line);
    let mut dialect = match header_line {
        Some(line) => format!("names from {noun} {line} (--header no, --header-line)"),
        None => "no header (--header yes)".to_owned(),
    };
    if is_text {
        dialect += &format!("; separated by {} (--delimiter)", delimiter_name(grammar.delimiter));
    }
    if grammar.numbers.decimal == Some(Decimal::Comma) {
        dialect += "; decimal commas (--decimal)";
    }
    let titles: Vec<_> = above.iter().filter(|record| Some(record.line) != header_line).collect();
    let skipped = titles.first().map(|first| {
        let (number, start) = (count(titles.len(), noun), quoted(first.cells.join(" ").trim()));
        format!("skipped {number} above the data, from {start} (--skip-lines, --header-line)")
    });
    [dialect].into_iter().chain(skipped).collect()
}

/// The delimiter, and the first whole records.
fn take_sample(lines: &mut Lines, options: &ReadOptions, is_text: bool) -> Result<(u8, Sample)> {
    let mut delimiter =
        if is_text { options.delimiter.as_deref().map(parse_delimiter).transpose()? } else { Some(b',') };
    lines.extend()?;
    // Excel's way to declare the delimiter.
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', declared, b'\n' | b'\r', ..] = lines.buffer[..] {
        delimiter = delimiter.or(Some(declared).filter(u8::is_ascii));
        lines.take_line()?;
    }
    loop {
        let whole = lines.buffer.iter().rposition(|byte| b"\n\r".contains(byte)).unwrap_or(0);
        let text = if lines.is_final { &lines.buffer } else { &lines.buffer[..whole] };
        let delimiter = delimiter.unwrap_or_else(|| find_delimiter(text));
        let sample = Sample::take(text, delimiter, lines.line, is_text, SAMPLE_BYTES);
        if lines.is_final || !sample.is_all {
            return if sample.records.is_empty() { refuse!("it is empty") } else { Ok((delimiter, sample)) };
        }
        lines.extend()?;
    }
}

/// The cells of every line of a small side file, which has one column unless its lines are all split.
pub fn records(input: Input, options: &ReadOptions) -> Result<Vec<Vec<String>>> {
    let text = input.lines(options)?.join("\n") + "\n";
    let split = |delimiter| {
        let (mut cursor, mut records) = (Cursor::new(text.as_bytes(), delimiter), Vec::new());
        while !cursor.is_done() {
            records.push(
                cursor.record().iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect(),
            );
        }
        records
    };
    // Titles above a table are not split.
    let as_table = |mut records: Vec<Vec<String>>| {
        records.retain(|cells| !cells.concat().trim().is_empty());
        let rows = records.split_off(records.iter().take_while(|cells| cells.len() == 1).count());
        let has_second = rows.iter().any(|cells| !cells[1..].concat().trim().is_empty());
        (has_second && rows.len() > records.len() && rows.iter().all(|cells| cells.len() > 1)).then_some(rows)
    };
    Ok([b'\t', b';', b','].into_iter().map(split).find_map(as_table).unwrap_or_else(|| split(0)))
}
