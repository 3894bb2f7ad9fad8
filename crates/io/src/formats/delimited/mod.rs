//! Delimited text in any ordinary dialect.

mod dialect;
mod header;
mod parse;
mod split;

use std::collections::HashSet;

use encoding_rs::UTF_8;
use tangentia::Result;

use self::dialect::{
    Record, Sample, delimiter_name, find_decimal, find_delimiter, find_kind, parse_delimiter,
};
use self::header::{Head, find_head};
use self::parse::{Grammar, Skipped, Slot, total_error};
use self::split::{Cursor, SPACES};
use super::lines::{Lines, line_end};
use crate::cells::number;
use crate::input::{Input, utf8};
use crate::source::{Batch, Field, Job, Kind, Purpose, Reader, Request, Source, check_width};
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
    let decimal = match options.decimal {
        Some(decimal) => decimal,
        None => find_decimal(rows, delimiter)?,
    };
    if !is_text && options.decimal.is_none() && decimal == Decimal::Comma {
        refuse!("it stores numbers as text with decimal commas; pass --decimal comma");
    }
    let markers = job.markers();
    let column = |at: usize| rows.iter().filter(move |row| row.is_row(width)).map(move |row| &*row.cells[at]);
    let mut kinds: Vec<_> = (0..width).map(|at| find_kind(column(at), decimal, &markers)).collect();
    let is_blank = |at: usize| column(at).all(|cell| cell.trim().is_empty());
    let mut names = header.map(|header| names(&above[header], width, &column, delimiter)).transpose()?;
    let is_nameless = |at: usize| names.as_ref().is_none_or(|names| names[at].trim().is_empty());
    // With a model and no header, an empty cell at the end may be a missing value.
    let may_trail = names.is_some() || job.expected.is_none();
    let used =
        (0..width).rfind(|&at| !(may_trail && is_nameless(at) && is_blank(at))).map_or(1, |last| last + 1);
    kinds.truncate(used);
    for (at, kind) in kinds.iter_mut().enumerate() {
        if *kind == Kind::Empty && !(sample.is_all && lines.is_final) && (may_trail || at + 1 < used) {
            *kind = Kind::Number;
        }
    }
    let has_index = names.is_some() && used > 1 && is_nameless(0) && !is_blank(0);
    let first = usize::from(has_index);
    let name = |at: usize| match &names {
        Some(names) if !is_nameless(at) => names[at].trim().to_owned(),
        _ => (at + 1 - first).to_string(),
    };
    let grammar = Grammar {
        delimiter,
        decimal,
        is_padded: used > 1
            && (1..used).all(|at| column(at).all(|cell| cell.is_empty() || cell.starts_with(' '))),
        counts_inner_lines: is_text,
        markers,
        total_row: options.total_row,
        width: used,
        columns: (0..used).map(|at| (at.checked_sub(first).unwrap_or(used - 1), name(at))).collect(),
        header: header.map(|at| {
            let rest = &lines.buffer[above[at].start..];
            rest[..line_end(rest, 0).unwrap_or(rest.len())].trim_ascii().to_vec()
        }),
    };
    utf8(grammar.header.as_deref().unwrap_or_default())?;

    let noun = lines.noun;
    let mut notes = vec![match header {
        Some(header) => format!("names from {noun} {} (--header no, --header-line)", above[header].line),
        None => "no header (--header yes)".to_owned(),
    }];
    if is_text {
        let mark = if decimal == Decimal::Comma { ", with decimal commas (--decimal)" } else { "" };
        notes[0] += &format!("; separated by {} (--delimiter){mark}", delimiter_name(delimiter));
    }
    let titles: Vec<_> = (0..body).filter(|&at| Some(at) != header).collect();
    if let Some(&title) = titles.first() {
        let (number, start) = (count(titles.len(), noun), quoted(above[title].cells.join(" ").trim()));
        notes.push(format!("skipped {number} above the data, from {start} (--skip-lines, --header-line)"));
    }
    lines.buffer.drain(..first_row.start);
    lines.line = first_row.line;

    names.iter_mut().for_each(|names| *names = names[first..used].to_vec());
    let index_name = if names.iter().flatten().any(|name| name.trim() == "id") { "row_name" } else { "id" };
    let fields = has_index.then(|| Field::new(index_name, Purpose::Id)).into_iter().collect();
    let reader = Delimited {
        lines,
        grammar,
        width: used - first,
        slots: Vec::new(),
        skipped: Skipped::default(),
        last_total: None,
    };
    Ok(Source {
        names,
        kinds: kinds.split_off(first),
        fields,
        notes,
        ..Source::new(format, used - first, reader)?
    })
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

/// One name for each of `width` columns; that of an index is empty.
fn names<'a, Cells: Iterator<Item = &'a str>>(
    header: &Record,
    width: usize,
    column: &impl Fn(usize) -> Cells,
    delimiter: u8,
) -> Result<Vec<String>> {
    let mut names = header.cells.clone();
    // NumPy writes its header as a comment.
    match names[0].trim_start().strip_prefix('#').map(str::trim_start) {
        Some("") if delimiter == SPACES && names.len() > width => _ = names.remove(0),
        Some(name) if !name.is_empty() && names[0].contains("# ") => names[0] = name.to_owned(),
        _ => {}
    }
    while names.len() > width && names.pop_if(|name| name.trim().is_empty()).is_some() {}
    let used =
        (0..width).rfind(|&at| column(at).any(|cell| !cell.trim().is_empty())).map_or(0, |last| last + 1);
    // R gives its row names no header.
    let mut seen = HashSet::new();
    let is_whole = |cell: &str| number(cell, Decimal::Point).is_none_or(|value| value.fract() == 0.0);
    if names.len() + 1 == used && column(0).all(|cell| seen.insert(cell) && is_whole(cell)) {
        names.insert(0, String::new());
    }
    if names.len() < used || names.len() > width {
        refuse!(
            "line {} has {}, but the rows have {}; correct it, put quotes around cells that hold the \
             separator, or pass --delimiter or --header-line",
            header.line,
            count(names.len(), "name"),
            count(width, "cell")
        );
    }
    names.resize(width, String::new());
    Ok(names)
}

struct Delimited {
    lines: Lines,
    grammar: Grammar,
    width: usize,
    slots: Vec<Slot>,
    skipped: Skipped,
    last_total: Option<usize>,
}

impl Reader for Delimited {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let grammar = &self.grammar;
        if self.slots.is_empty() {
            self.slots = grammar.slots(request, self.width);
        }
        let pieces = self.lines.parse_pieces(
            |text, piece, is_final| Cursor::new(text, grammar.delimiter).record_end(piece, is_final),
            |text| grammar.parse(text, &self.slots, request),
        )?;
        let Some(pieces) = pieces else {
            let undecided = self.last_total.filter(|_| grammar.total_row.is_none());
            return undecided.map_or(Ok(None), |line| Err(total_error(self.lines.noun, line)));
        };
        let mut batch = Batch::empty(request);
        for (line, piece) in pieces {
            if !piece.batch.numbers.is_empty() {
                self.last_total = piece.last_total.map(|within| line + within);
            }
            self.skipped.iter_mut().zip(piece.skipped).for_each(|(all, more)| *all += more);
            batch.append(piece.batch);
        }
        Ok(Some(batch))
    }

    fn notes(&self) -> Vec<String> {
        let nouns = ["blank row", "comment line", "repeated header", "total row"];
        let skipped = self.skipped.iter().zip(nouns).filter(|(number, _)| **number > 0);
        skipped.map(|(&number, noun)| format!("skipped {}", count(number, noun))).collect()
    }
}

/// The cells of every line of a small side file, which has one column unless all of its lines are split alike.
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
    let is_table = |records: &Vec<Vec<String>>| {
        let mut filled = records.iter().filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty()));
        filled.clone().all(|cells| cells.len() > 1)
            && filled.any(|cells| !cells[1..].concat().trim().is_empty())
    };
    Ok([b'\t', b';', b','].into_iter().map(split).find(is_table).unwrap_or_else(|| split(0)))
}
