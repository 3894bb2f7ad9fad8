//! Turns one piece of delimited text into a batch.

use tangentia::{Error, Result, Rows};

use super::numbers::Numbers;
use super::split::Cursor;
use crate::batch::{Batch, Request};
use crate::cells::is_any_number;
use crate::formats::lines::Parsed;
use crate::input::utf8;
use crate::summary::count;
use crate::{TotalRow, refuse};

pub const TOTAL: &str = "it looks like a total of other rows; pass --total-row skip to leave it out, or \
                         --total-row keep if it is data";

/// All that is known of a file before its rows are parsed.
pub struct Grammar {
    pub delimiter: u8,
    pub numbers: Numbers,
    /// Whether a space follows each delimiter, so that it is no part of the cell.
    pub is_padded: bool,
    /// Whether messages count the line breaks inside cells, as an editor does and a spreadsheet does not.
    pub counts_inner_lines: bool,
    pub total_row: Option<TotalRow>,
    /// For each cell, its column in the source and how messages name it.
    pub places: Vec<(usize, String)>,
    /// The header's line, and its text, to know it again where files were joined.
    pub header: Option<(usize, Vec<u8>)>,
}

/// Where the cell of one column goes.
pub struct Slot {
    number: Option<usize>,
    texts: Vec<usize>,
}

/// A line that is not a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    Blank,
    Comment,
    Header,
    Total,
}

pub struct Piece {
    pub batch: Batch,
    pub skipped: Vec<Skipped>,
    /// The line of the last row, if it starts with "Total".
    pub last_total: Option<usize>,
}

impl Grammar {
    pub fn slots(&self, request: &Request, source_width: usize) -> Vec<Slot> {
        let slot = |&(column, _): &(usize, String)| Slot {
            number: (column < source_width).then(|| request.numbers.target(column)).flatten(),
            texts: (0..request.texts.len()).filter(|&place| request.texts[place] == column).collect(),
        };
        self.places.iter().map(slot).collect()
    }

    pub fn parse(&self, text: &[u8], slots: &[Slot], request: &Request) -> Parsed<Piece> {
        let line = |cursor: Cursor| cursor.line(self.counts_inner_lines);
        let (mut cursor, width) = (Cursor::new(text, self.delimiter), request.numbers.width);
        let (mut numbers, mut texts) = (Vec::new(), vec![Vec::new(); request.texts.len()]);
        let (mut skipped, mut last_total, mut rows) = (Vec::new(), None, 0);
        while !cursor.is_done() {
            let (start, is_total) = (cursor, is_total(cursor));
            if start.is_blank() {
                skipped.push(Skipped::Blank);
            } else if is_total && self.total_row == Some(TotalRow::Skip) {
                skipped.push(Skipped::Total);
            } else {
                numbers.resize((rows + 1) * width, f32::NAN);
                let Err(error) = self.parse_row(&mut cursor, slots, &mut numbers[rows * width..], &mut texts)
                else {
                    (rows, last_total) = (rows + 1, is_total.then(|| line(start)));
                    continue;
                };
                texts.iter_mut().for_each(|cells| cells.truncate(rows));
                skipped.push(self.excuse(start, error).map_err(|error| (line(start), error))?);
            }
            cursor = start;
            cursor.record();
        }
        numbers.truncate(rows * width);
        let numbers = Rows::dense(width, numbers).map_err(|error| (0, error))?;
        Ok((Piece { batch: Batch { numbers, texts }, skipped, last_total }, line(cursor)))
    }

    fn parse_row(
        &self,
        cursor: &mut Cursor,
        slots: &[Slot],
        row: &mut [f32],
        texts: &mut [Vec<String>],
    ) -> Result<()> {
        let mut is_last = false;
        for (slot, (_, name)) in slots.iter().zip(&self.places) {
            if is_last {
                refuse!("it has too few cells");
            }
            if let (Some(target), []) = (slot.number, &slot.texts[..])
                && let Some(found) = self.numbers.plain(cursor)
            {
                (row[target], is_last) = found;
                continue;
            }
            let cell;
            (cell, is_last) = cursor.cell();
            if let Some(target) = slot.number {
                row[target] = self.numbers.other(utf8(&cell)?, name)?;
            }
            for &place in &slot.texts {
                texts[place]
                    .push(utf8(if self.is_padded { cell.trim_ascii_start() } else { &cell })?.to_owned());
            }
        }
        if !is_last && cursor.record().iter().any(|cell| !cell.trim_ascii().is_empty()) {
            refuse!("it has too many cells");
        }
        Ok(())
    }

    /// Why the record at `start`, which gave `error`, is no row; or else its real fault.
    fn excuse(&self, start: Cursor, error: Error) -> Result<Skipped> {
        let (cells, width) = ({ start }.record(), self.places.len());
        let is_ragged = cells.get(width..).is_none_or(|spare| !spare.concat().trim_ascii().is_empty());
        let has_number = cells.iter().any(|cell| str::from_utf8(cell).is_ok_and(is_any_number));
        let text = start.text[start.at..].trim_ascii_start();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        match &self.header {
            Some((_, header)) if text.starts_with(header) => Ok(Skipped::Header),
            _ if text.starts_with(b"# ") || text.starts_with(b"#") && is_ragged => Ok(Skipped::Comment),
            _ if is_total(start) && self.total_row.is_none() => refuse!("{TOTAL}"),
            _ if is_ragged => refuse!(
                "it has {}, but other rows have {width}; correct the line, put quotes around a cell that \
                 holds the separator, or pass --delimiter or --skip-lines",
                count(cells.len(), "cell")
            ),
            Some((line, _)) if !has_number => {
                refuse!("{error}; --header-line {line} skips units under the header")
            }
            None if start.at == 0 => refuse!("{error}; if the line holds names, pass --header yes"),
            _ => Err(error),
        }
    }
}

fn is_total(mut cursor: Cursor) -> bool {
    b"TtGg\"".contains(&cursor.text[cursor.at]) && {
        let first = cursor.cell().0;
        let first = first.trim_ascii().strip_suffix(b":").unwrap_or(first.trim_ascii());
        ["total", "totals", "grand total"].iter().any(|word| first.eq_ignore_ascii_case(word.as_bytes()))
    }
}
