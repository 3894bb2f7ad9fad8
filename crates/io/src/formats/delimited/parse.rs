//! Turns one piece of delimited text into a batch.

use tangentia::{Error, Result, Rows};

use super::split::Cursor;
use crate::cells::{Markers, number, truth};
use crate::columns::names::fold;
use crate::formats::lines::Parsed;
use crate::input::utf8;
use crate::pipeline::TOO_LARGE;
use crate::source::{Batch, Request};
use crate::summary::{count, quoted};
use crate::{Decimal, TotalRow, refuse};

/// All that is known of a file before its rows are parsed.
pub struct Grammar {
    pub delimiter: u8,
    pub decimal: Decimal,
    /// Whether a space follows each delimiter, so that it is no part of the cell.
    pub is_padded: bool,
    pub counts_inner_lines: bool,
    pub markers: Markers,
    pub total_row: Option<TotalRow>,
    /// Cells in a row, without the empty ones that a separator at the end of the line makes.
    pub width: usize,
    /// For each cell, its column in the source and how messages name it.
    pub columns: Vec<(usize, String)>,
    /// The header as it is written, to know it again where files were joined.
    pub header: Option<Vec<u8>>,
}

/// Where the cell of one column goes.
pub struct Slot {
    number: Option<usize>,
    texts: Vec<usize>,
}

/// The numbers of lines that are not rows: blank ones, comments, repeated headers and totals.
pub type Skipped = [usize; 4];

pub struct Piece {
    pub batch: Batch,
    pub skipped: Skipped,
    /// The line of the last row, if it starts with "Total".
    pub last_total: Option<usize>,
}

const TOTAL_REMEDY: &str = "pass --total-row skip to leave it out, or --total-row keep if it is data";

pub fn total_error(noun: &str, line: usize) -> Error {
    Error::Data(format!("{noun} {line}: the last row looks like a total of the others; {TOTAL_REMEDY}"))
}

impl Grammar {
    pub fn slots(&self, request: &Request, source_width: usize) -> Vec<Slot> {
        let slot = |&(column, _): &(usize, String)| Slot {
            number: (column < source_width).then(|| request.numbers.target(column)).flatten(),
            texts: (0..request.texts.len()).filter(|&place| request.texts[place] == column).collect(),
        };
        self.columns.iter().map(slot).collect()
    }

    pub fn parse(&self, text: &[u8], slots: &[Slot], request: &Request) -> Parsed<Piece> {
        let line =
            |cursor: &Cursor| cursor.records + if self.counts_inner_lines { cursor.inner_lines } else { 0 };
        let (mut cursor, width) = (Cursor::new(text, self.delimiter), request.numbers.width);
        let (mut numbers, mut texts) = (Vec::new(), vec![Vec::new(); request.texts.len()]);
        let ([mut blank, mut comments, mut headers, mut totals], mut last_total, mut rows) =
            ([0; 4], None, 0);
        while !cursor.is_done() {
            let start = cursor;
            let is_total = is_total(start);
            let skip = if !text[start.at].is_ascii_alphanumeric() && start.is_blank() {
                &mut blank
            } else if is_total && self.total_row == Some(TotalRow::Skip) {
                &mut totals
            } else {
                numbers.resize((rows + 1) * width, f32::NAN);
                let Err(error) = self.parse_row(&mut cursor, slots, &mut numbers[rows * width..], &mut texts)
                else {
                    (rows, last_total) = (rows + 1, is_total.then(|| line(&start)));
                    continue;
                };
                texts.iter_mut().for_each(|cells| cells.truncate(rows));
                let rest = text[start.at..].trim_ascii_start();
                let is_header = |header: &Vec<u8>| {
                    rest.strip_prefix("\u{feff}".as_bytes()).unwrap_or(rest).starts_with(header)
                };
                if rest.starts_with(b"# ") || rest.starts_with(b"#") && start.count_cells() != slots.len() {
                    &mut comments
                } else if self.header.as_ref().is_some_and(is_header) {
                    &mut headers
                } else if is_total && self.total_row.is_none() {
                    return Err((
                        line(&start),
                        Error::Data(format!("it looks like a total; {TOTAL_REMEDY}")),
                    ));
                } else {
                    return Err((line(&start), error));
                }
            };
            *skip += 1;
            cursor = start;
            cursor.record();
        }
        numbers.truncate(rows * width);
        let numbers = Rows::dense(width, numbers).map_err(|error| (0, error))?;
        let skipped = [blank, comments, headers, totals];
        Ok((Piece { batch: Batch { numbers, texts }, skipped, last_total }, line(&cursor)))
    }

    fn parse_row(
        &self,
        cursor: &mut Cursor,
        slots: &[Slot],
        row: &mut [f32],
        texts: &mut [Vec<String>],
    ) -> Result<()> {
        let (start, mut is_last, mut cells) = (*cursor, false, 0);
        let ragged = || self.ragged(start.count_cells());
        for slot in slots {
            if is_last {
                break;
            }
            cells += 1;
            if let (Some(target), []) = (slot.number, &slot.texts[..])
                && let Some((value, ends_record)) = self.plain_number(cursor)
            {
                (row[target], is_last) = (value, ends_record);
                continue;
            }
            let cell;
            (cell, is_last) = cursor.cell();
            if slot.number.is_none() && slot.texts.is_empty() {
                continue;
            }
            let cell = utf8(&cell)?;
            for &place in &slot.texts {
                texts[place].push(if self.is_padded { cell.trim_start() } else { cell }.to_owned());
            }
            if let Some(target) = slot.number {
                // In a row of the wrong length, the cell is not in the column that it seems to be in.
                let is_ragged = || start.count_cells() != self.width;
                let name = &self.columns[cells - 1].1;
                row[target] = self
                    .any_number(cell, name)
                    .map_err(|error| if is_ragged() { ragged() } else { error })?;
            }
        }
        if cells < self.width || !is_last && cursor.record().iter().any(|cell| !cell.trim_ascii().is_empty())
        {
            return Err(ragged());
        }
        Ok(())
    }

    /// Nearly every cell is this, so it is parsed where it lies.
    #[inline]
    fn plain_number(&self, cursor: &mut Cursor) -> Option<(f32, bool)> {
        let start = cursor.after_padding(cursor.at);
        let (value, length) = match self.decimal {
            Decimal::Point => fast_float2::parse_partial::<f64, _>(&cursor.text[start..]).ok()?,
            Decimal::Comma if self.delimiter == b',' => return None,
            Decimal::Comma => {
                let mut digits = *cursor.text[start..].first_chunk::<32>()?;
                digits.iter_mut().for_each(|byte| {
                    *byte = if [b',', b'.'].contains(byte) { *byte ^ b',' ^ b'.' } else { *byte }
                });
                fast_float2::parse_partial::<f64, _>(digits)
                    .ok()
                    .filter(|&(_, length)| length < digits.len())?
            }
        };
        let value = Some(value as f32).filter(|value| value.is_finite())?;
        Some((value, cursor.end_cell(start + length)?))
    }

    fn any_number(&self, cell: &str, name: &str) -> Result<f32> {
        match number(cell, self.decimal).or_else(|| truth(cell)).map(|value| value as f32) {
            _ if self.markers.is_missing_number(cell) => Ok(f32::NAN),
            Some(value) if value.is_infinite() => refuse!("column {name}: {}: {TOO_LARGE}", quoted(cell)),
            Some(value) => Ok(value),
            None => {
                let remedy = match self.header {
                    _ if crate::cells::is_any_number(cell) => "; --decimal sets the decimal mark",
                    None => "; if the line holds names, pass --header yes",
                    Some(_) => "",
                };
                refuse!(
                    "column {name}: {0} is not a number; correct it, or pass --missing-values {0}, \
                     --drop {name} or --categorical {name}{remedy}",
                    quoted(cell)
                )
            }
        }
    }

    fn ragged(&self, cells: usize) -> Error {
        Error::Data(format!(
            "it has {}, but other rows have {}; correct the line, put quotes around a cell that holds the \
             separator, or pass --delimiter or --skip-lines",
            count(cells, "cell"),
            self.width
        ))
    }
}

fn is_total(mut cursor: Cursor) -> bool {
    b"TtGg\"".contains(&cursor.text[cursor.at]) && {
        let first = cursor.cell().0;
        first.len() < 16
            && ["total", "totals", "grandtotal"]
                .contains(&fold(&String::from_utf8_lossy(&first)).trim_end_matches(':'))
    }
}
