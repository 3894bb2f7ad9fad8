//! Excel workbooks. Carried cells are stored as text, so `007` keeps its zeros and `=1+1` is no formula.

use std::path::{Path, PathBuf};

use rust_xlsxwriter::{DocProperties, ExcelDateTime, Workbook, XlsxError};
use tangentia::{Error, OutputFile, Result};

use super::{Sink, failed, row_count};
use crate::TextColumn;

const MAX_ROWS: usize = 1 << 20;
const MAX_COLUMNS: usize = 1 << 14;

pub struct Xlsx {
    path: PathBuf,
    file: OutputFile,
    workbook: Workbook,
    rows: usize,
}

impl Xlsx {
    pub fn create(path: &Path) -> Result<Self> {
        let mut workbook = Workbook::new();
        workbook.add_worksheet();
        // A fixed date gives equal results equal bytes.
        let date = ExcelDateTime::from_ymd(2000, 1, 1).map_err(failed(path))?;
        workbook.set_properties(&DocProperties::new().set_creation_datetime(&date));
        Ok(Self { path: path.to_owned(), file: OutputFile::create(path)?, workbook, rows: 0 })
    }

    fn add_row<'a>(&mut self, texts: impl Iterator<Item = &'a String>, values: &[f32]) -> Result<()> {
        let texts: Vec<_> = texts.collect();
        if self.rows == MAX_ROWS || texts.len() + values.len() > MAX_COLUMNS {
            let path = self.path.display();
            return Err(Error::Data(format!(
                "{path}: a workbook holds up to {MAX_ROWS} rows of {MAX_COLUMNS} columns; write .csv or \
                 .parquet"
            )));
        }
        let mut add = || -> Result<(), XlsxError> {
            let (sheet, row) = (self.workbook.worksheet_from_index(0)?, self.rows as u32);
            for (column, text) in (0..).zip(&texts) {
                sheet.write_string(row, column, *text)?;
            }
            for (column, &value) in (texts.len() as u16..).zip(values).filter(|(_, value)| !value.is_nan()) {
                // Through its shortest digits, so that 0.1 does not show as 0.100000001.
                sheet.write_number(
                    row,
                    column,
                    zmij::Buffer::new().format(value).parse().unwrap_or(f64::from(value)),
                )?;
            }
            Ok(())
        };
        add().map_err(failed(&self.path))?;
        self.rows += 1;
        Ok(())
    }
}

impl Sink for Xlsx {
    fn start(&mut self, carried: &[String], value_names: &[String]) -> Result<()> {
        self.add_row(carried.iter().chain(value_names), &[])
    }

    fn write(&mut self, carried: &[TextColumn], values: &[f32], width: usize) -> Result<()> {
        (0..row_count(carried, values, width)).try_for_each(|row| {
            self.add_row(carried.iter().map(|column| &column.values[row]), &values[row * width..][..width])
        })
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.workbook.save_to_writer(&mut self.file).map_err(failed(&self.path))?;
        self.file.commit()
    }
}
