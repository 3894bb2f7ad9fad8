//! Excel workbooks. A sheet becomes CSV in memory, so that headers and columns are found as in text.

use std::io::{BufReader, Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use tangentia::Result;

use super::delimited::open_lines;
use super::lines::Lines;
use crate::cells::is_any_number;
use crate::input::damaged;
use crate::seekable::Seekable;
use crate::source::{Job, Source};
use crate::summary::list;
use crate::write::push_text;
use crate::{Decimal, Format, refuse};

type Workbook = Xlsx<BufReader<Seekable>>;

const MAX_ROWS: u32 = 1 << 20;

struct Sheet {
    name: String,
    /// The row, the column and the text of each cell that is not empty, in order.
    cells: Vec<(u32, u32, String)>,
}

pub fn open(file: Seekable, job: Job) -> Result<Source> {
    let mut workbook = Workbook::new(BufReader::new(file)).map_err(damaged)?;
    let all: Vec<_> =
        workbook.sheets_metadata().iter().filter(|s| s.typ == SheetType::WorkSheet).cloned().collect();
    let is_wanted = |sheet: &&calamine::Sheet| match &job.options.key {
        Some(key) => sheet.name.to_lowercase() == key.to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    };
    let read = all.iter().filter(is_wanted).map(|sheet| Sheet::read(&mut workbook, &sheet.name, job));
    let mut sheets = read.collect::<Result<Vec<_>>>()?;
    sheets.retain(|sheet| !sheet.cells.is_empty());
    if sheets.iter().any(Sheet::has_numbers) {
        sheets.retain(Sheet::has_numbers);
    }
    let sheet = match &sheets[..] {
        [only] => only,
        [] => {
            refuse!("no sheet with data was found; --key picks one of {}", list(all.iter().map(|s| &s.name)))
        }
        _ => refuse!("it has several sheets; pick one with --key: {}", list(sheets.iter().map(|s| &s.name))),
    };
    let mut lines = Lines::new(Box::new(Cursor::new(sheet.to_csv()?)));
    lines.noun = "row";
    let mut source = open_lines(lines, Format::Xlsx, job)?;
    source.notes.insert(0, format!("sheet {} (--key)", sheet.name));
    Ok(source)
}

impl Sheet {
    fn read(workbook: &mut Workbook, name: &str, job: Job) -> Result<Self> {
        let (mut reader, mut cells) = (workbook.worksheet_cells_reader(name).map_err(damaged)?, Vec::new());
        while let Some(cell) = reader.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            let text = cell_text(cell.get_value(), job.options.decimal);
            if row >= MAX_ROWS {
                refuse!(
                    "sheet {name} has a cell below row {MAX_ROWS}, the last of a workbook; save it as CSV"
                );
            }
            cells.extend((!text.is_empty()).then_some((row, column, text)));
        }
        cells.sort_by_key(|&(row, column, _)| (row, column));
        Ok(Self { name: name.to_owned(), cells })
    }

    /// A sheet of notes has a number here and there at most.
    fn has_numbers(&self) -> bool {
        self.cells.iter().filter(|(_, _, text)| is_any_number(text)).nth(1).is_some()
    }

    fn to_csv(&self) -> Result<Vec<u8>> {
        let columns = self.cells.iter().map(|&(_, column, _)| column as usize);
        let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        let rows = self.cells.chunk_by(|a, b| a.0 == b.0);
        if rows.clone().count() * (right - left) > (1 << 20) + 100 * self.cells.len() {
            refuse!(
                "sheet {} is over 99% empty up to column {}; remove the stray cells",
                self.name,
                right + 1
            );
        }
        let (mut text, mut line) = (Vec::new(), 0);
        for cells in rows {
            text.resize(text.len() + (cells[0].0 - line) as usize, b'\n');
            let mut at = left;
            for (_, column, cell) in cells {
                text.resize(text.len() + *column as usize - at, b',');
                push_text(&mut text, cell);
                at = *column as usize;
            }
            text.resize(text.len() + right - at, b',');
            line = cells[0].0;
        }
        Ok(text)
    }
}

fn cell_text(value: &DataRef, decimal: Option<Decimal>) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if decimal == Some(Decimal::Comma) => number.to_string().replace('.', ","),
        DataRef::Float(number) => number.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(moment) if moment.is_duration() => {
            let seconds = (moment.as_f64() * 86400.0).round() as u64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
