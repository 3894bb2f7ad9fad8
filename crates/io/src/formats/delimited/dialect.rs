//! Finds the delimiter, the decimal mark and the kind of each column from the first rows.

use std::collections::{HashMap, HashSet};

use tangentia::{Error, Result};

use super::numbers::UNCLEAR;
use super::split::{Cursor, SPACES};
use crate::cells::{Markers, is_any_number, is_dressed_number, number, truth};
use crate::source::Kind;
use crate::summary::quoted;
use crate::{Decimal, refuse};

/// Each with a weight for how seldom it stands inside a cell. In a tie the first wins.
const DELIMITERS: [(u8, usize); 5] = [(b'\t', 6), (b';', 6), (b'|', 4), (b',', 3), (SPACES, 2)];

/// One of the first records that are not blank.
pub struct Record {
    /// The state before it.
    pub start: usize,
    pub line: usize,
    pub cells: Vec<String>,
}

pub struct Sample {
    pub records: Vec<Record>,
    /// Whether it reaches the end of the text that it was taken from.
    pub is_all: bool,
}

impl Sample {
    /// At least a few records, and at most a thousand or about `bytes`.
    pub fn take(
        text: &[u8],
        delimiter: u8,
        first_line: usize,
        counts_inner_lines: bool,
        bytes: usize,
    ) -> Self {
        let (mut cursor, mut records) = (Cursor::new(text, delimiter), Vec::new());
        while !cursor.is_done() && records.len() < 1000 && (cursor.at < bytes || records.len() < 5) {
            let line = first_line + cursor.line(counts_inner_lines);
            let (start, is_blank, cells) = (cursor.at, cursor.is_blank(), cursor.record());
            if !is_blank {
                let cells = cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
                records.push(Record { start, line, cells });
            }
        }
        Self { records, is_all: cursor.is_done() }
    }
}

impl Record {
    pub fn is_comment(&self) -> bool {
        self.cells[0].trim_start().starts_with('#')
    }

    /// Whether it is a row of a table of `width` columns. `#7` may be an id, but `# 7` starts a comment.
    pub fn is_row(&self, width: usize) -> bool {
        self.cells.len() == width && !(self.cells[0] == "#" || self.cells[0].starts_with("# "))
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    pub fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_any_number(cell))
    }
}

/// The commonest number of cells among the records with numbers, or else among all. The later wins a tie.
pub fn usual_width(records: &[Record]) -> usize {
    let commonest = |counts: &dyn Fn(&Record) -> bool| {
        let mut votes = HashMap::new();
        for record in records.iter().filter(|record| counts(record)) {
            let (count, line) = votes.entry(record.cells.len()).or_insert((0, 0));
            (*count, *line) = (*count + 1, record.line);
        }
        votes.into_iter().max_by_key(|&(_, votes)| votes).map(|(width, _)| width)
    };
    commonest(&|record| !record.is_comment() && record.has_number())
        .or_else(|| commonest(&|_| true))
        .unwrap_or(0)
}

pub fn parse_delimiter(option: &str) -> Result<u8> {
    match option.to_lowercase().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" | b"spaces" | b"whitespace" => Ok(SPACES),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\n\r.+-".contains(&byte) => Ok(byte),
        _ => Err(Error::Config(format!(
            "--delimiter {option:?} must be one mark such as ; or |, tab or space"
        ))),
    }
}

pub fn delimiter_name(delimiter: u8) -> String {
    match delimiter {
        b'\t' => "tabs".to_owned(),
        SPACES => "spaces".to_owned(),
        other => format!("{:?}", char::from(other)),
    }
}

/// The delimiter that finds the most characters of numbers in rows of one width, best under a header of that
/// width. `1,5;2,5` has six such characters with a semicolon, and two with a comma.
pub fn find_delimiter(text: &[u8]) -> u8 {
    let score = |(delimiter, weight): (u8, usize)| {
        let records = Sample::take(text, delimiter, 0, false, 1 << 14).records;
        let width = usual_width(&records);
        let regular: Vec<_> = records.iter().filter(|record| record.cells.len() == width).collect();
        let numbers = regular.iter().flat_map(|record| &record.cells).filter(|cell| is_any_number(cell));
        let digits: usize = numbers.map(|cell| cell.trim().len()).sum();
        let above_numbers = records.iter().take_while(|record| !record.has_number()).last();
        let bonus = if above_numbers.is_some_and(|header| header.cells.len() == width && !header.is_comment())
        {
            16
        } else {
            1
        };
        // Words and numbers inside text cells are split by spaces too, but seldom evenly.
        let needed = if delimiter == SPACES { records.len() / 2 } else { records.len() / 4 };
        let score = (digits * weight * bonus, if digits == 0 { regular.len() } else { 0 });
        (width > 1 && regular.len() > needed).then_some((delimiter, score))
    };
    let best = DELIMITERS.into_iter().rev().filter_map(score).max_by_key(|&(_, score)| score);
    best.map_or(b',', |(delimiter, _)| delimiter)
}

/// The mark that more cells need, if any has one. Where each mark could also group thousands, it is for the
/// user to say, except that a point is taken as one outside the semicolon files of continental Europe.
pub fn find_decimal(body: &[Record], delimiter: u8) -> Result<Option<Decimal>> {
    let (mut points, mut commas, mut unclear) = (0, 0, Vec::new());
    for record in body.iter().filter(|record| !record.is_comment()) {
        for cell in record.cells.iter().filter(|cell| cell.contains([',', '.'])) {
            match (number(cell, Decimal::Point), number(cell, Decimal::Comma)) {
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                (Some(_), Some(_)) => unclear.push((record.line, cell)),
                (None, None) => {}
            }
        }
    }
    match unclear.iter().find(|(_, cell)| cell.contains(',') || delimiter == b';') {
        _ if commas > points => Ok(Some(Decimal::Comma)),
        _ if points > 0 => Ok(Some(Decimal::Point)),
        Some((line, cell)) => refuse!("line {line}: {} {UNCLEAR}", quoted(cell)),
        None => Ok(None),
    }
}

/// What a column of these cells holds. A few stray words leave it numeric, so that they are refused in their
/// cells and the column is not lost.
pub fn find_kind<'a>(cells: impl Iterator<Item = &'a str>, decimal: Decimal, markers: &Markers) -> Kind {
    let (mut numbers, mut words, mut has_marker) = (0, Vec::new(), false);
    for cell in cells {
        match number(cell, decimal) {
            Some(value) if !value.is_nan() => numbers += 1,
            _ if markers.is_missing_number(cell) => has_marker |= !markers.is_missing_text(cell),
            _ => words.push(cell),
        }
    }
    let dressed: Vec<_> = words.iter().filter(|word| is_dressed_number(word)).collect();
    let are_stray = || words.len() * 10 <= numbers || words.iter().collect::<HashSet<_>>().len() <= 3;
    match dressed.first() {
        _ if numbers + words.len() == 0 => {
            if has_marker {
                Kind::Text
            } else {
                Kind::Empty
            }
        }
        _ if numbers >= words.len() && are_stray() => Kind::Number,
        Some(&&example) if dressed.len() * 2 > words.len() => Kind::Dressed(example.to_owned()),
        _ if words.iter().all(|word| truth(word).is_some()) => Kind::Truth,
        _ => Kind::Text,
    }
}
