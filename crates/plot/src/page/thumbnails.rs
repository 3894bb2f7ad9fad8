//! Thumbnails, on sheets that are one thumbnail wide.
//!
//! Of n sheets, sheet s holds the rows s, s + n, s + 2n, ... Sheets are added until the budget is spent,
//! so the rows that get a thumbnail come from every part of the file.

use png::{BitDepth, ColorType, Filter};
use rayon::prelude::*;
use serde_json::{Value, json};
use tangentia::{Context, ImageShape, Result, Rows};

use crate::picture::{channels, data_url, png};

/// The bytes of the page that thumbnails may take.
const BUDGET: usize = 11_000_000;
const LONGEST_SIDE: usize = 48;
const SHEET_ROWS: usize = 256;
const SHEETS_AT_ONCE: usize = 16;

pub(super) fn json(rows: &Rows, shape: ImageShape, range: [f32; 2], context: &Context) -> Result<Value> {
    let layout = Layout::new(rows.len(), shape, range);
    let (mut sheets, mut bytes) = (Vec::new(), 0);
    for first in (0..layout.sheets).step_by(SHEETS_AT_ONCE) {
        context.check()?;
        let next = first..layout.sheets.min(first + SHEETS_AT_ONCE);
        for sheet in
            context.run(|| next.into_par_iter().map(|sheet| layout.sheet(rows, sheet)).collect::<Vec<_>>())
        {
            bytes += sheet.len();
            sheets.extend((bytes <= BUDGET).then_some(sheet));
        }
        if bytes > BUDGET {
            break;
        }
    }
    Ok(json!({ "width": layout.width, "height": layout.height, "stride": layout.sheets, "sheets": sheets }))
}

struct Layout {
    width: usize,
    height: usize,
    sheets: usize,
    is_grey: bool,
    range: [f32; 2],
    /// For each value of a thumbnail, the `block` features that it is the mean of.
    features: Vec<usize>,
    block: usize,
}

impl Layout {
    fn new(rows: usize, shape: ImageShape, range: [f32; 2]) -> Self {
        let (step, is_grey) = (shape.width.max(shape.height).div_ceil(LONGEST_SIDE), shape.channels < 3);
        let [width, height] = [shape.width, shape.height].map(|side| side.div_ceil(step));
        let mut features = Vec::new();
        for pixel in 0..width * height {
            for &channel in &channels(shape)[..if is_grey { 1 } else { 3 }] {
                features.extend((0..step * step).map(|part| {
                    let (y, x) = (pixel / width * step + part / step, pixel % width * step + part % step);
                    shape.index(y.min(shape.height - 1), x.min(shape.width - 1), channel)
                }));
            }
        }
        Self {
            width,
            height,
            sheets: rows.div_ceil(SHEET_ROWS),
            is_grey,
            range,
            features,
            block: step * step,
        }
    }

    /// Sixteen greys, or 32 levels of each colour, are enough to know an image by, and halve its bytes.
    fn sheet(&self, rows: &Rows, sheet: usize) -> String {
        let ([black, white], mut cells, mut levels) = (self.range, vec![0.0; rows.width()], Vec::new());
        let (top, members) = (if self.is_grey { 15 } else { 31 }, (sheet..rows.len()).step_by(self.sheets));
        let gain = f32::from(top) / (white - black);
        for row in members.clone() {
            rows.row(row).write_to(&mut cells);
            let mean = |block: &[usize]| {
                block.iter().map(|&feature| cells[feature]).sum::<f32>() / self.block as f32
            };
            levels.extend(
                self.features
                    .chunks(self.block)
                    .map(|block| (((mean(block) - black) * gain + 0.5) as u8).min(top)),
            );
        }
        let size = [self.width, self.height * members.len()];
        data_url(&if self.is_grey {
            let pairs = levels.chunks(self.width).flat_map(|line| line.chunks(2));
            let packed: Vec<u8> = pairs.map(|pair| pair[0] << 4 | pair.get(1).unwrap_or(&0)).collect();
            png(&packed, size, ColorType::Grayscale, |encoder| {
                encoder.set_depth(BitDepth::Four);
                encoder.set_filter(Filter::NoFilter);
            })
        } else {
            let bytes: Vec<u8> = levels.iter().map(|level| level << 3).collect();
            png(&bytes, size, ColorType::Rgb, |encoder| encoder.set_filter(Filter::Paeth))
        })
    }
}
