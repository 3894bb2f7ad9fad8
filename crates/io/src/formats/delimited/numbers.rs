//! Reads the cells of numeric columns.

use tangentia::Result;

use super::split::Cursor;
use crate::cells::{Markers, TOO_LARGE, is_any_number, is_dressed_number, number, truth};
use crate::summary::quoted;
use crate::{Decimal, refuse};

pub const UNCLEAR: &str =
    "may have a decimal mark or a thousands separator; pass --decimal comma or --decimal point";

pub struct Numbers {
    /// `None` where the first rows had no fractions to show it. A point is then taken, and a comma refused.
    pub decimal: Option<Decimal>,
    pub markers: Markers,
}

impl Numbers {
    /// Nearly every cell is a plain number, so it is parsed where it lies. Also says whether its record ends.
    #[inline]
    pub fn plain(&self, cursor: &mut Cursor) -> Option<(f32, bool)> {
        let start = cursor.after_padding(cursor.at);
        let (value, length) = match self.decimal {
            Some(Decimal::Comma) if cursor.delimiter == b',' => return None,
            Some(Decimal::Comma) => {
                let swap = |byte| match byte {
                    b',' => b'.',
                    b'.' => b',',
                    other => other,
                };
                let digits = cursor.text[start..].first_chunk::<32>()?.map(swap);
                fast_float2::parse_partial::<f64, _>(digits).ok().filter(|found| found.1 < digits.len())?
            }
            _ => fast_float2::parse_partial::<f64, _>(&cursor.text[start..]).ok()?,
        };
        let value = Some(value as f32).filter(|value| value.is_finite())?;
        Some((value, cursor.end_cell(start + length)?))
    }

    /// Any other cell of the column `name`.
    pub fn other(&self, cell: &str, name: &str) -> Result<f32> {
        if self.markers.is_missing_number(cell) {
            return Ok(f32::NAN);
        }
        let fault = match number(cell, self.decimal.unwrap_or(Decimal::Point)).or_else(|| truth(cell)) {
            Some(value) if (value as f32).is_infinite() => format!("is {TOO_LARGE}"),
            Some(_) if self.decimal.is_none() && cell.contains(',') => UNCLEAR.to_owned(),
            Some(value) => return Ok(value as f32),
            None if is_any_number(cell) => {
                "has another decimal mark than the first rows; check --decimal".to_owned()
            }
            None if is_dressed_number(cell) => {
                format!("is not a plain number; write it as one, or pass --drop {name}")
            }
            None => format!(
                "is not a number; correct it, or pass --missing-values {}, --drop {name} or --categorical \
                 {name}",
                quoted(cell)
            ),
        };
        refuse!("column {name}: {} {fault}", quoted(cell))
    }
}
