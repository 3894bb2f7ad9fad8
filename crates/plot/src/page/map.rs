//! The data of the page's map, as `rows.js` reads it. Long arrays are little-endian bytes in base 64.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tangentia::{Context, ImageShape, Result, Rows};

use super::thumbnails;
use crate::color::{MUTED, hex, of_class, sequential};
use crate::coloring::scale;
use crate::picture::base64;
use crate::scatter::class_centres;
use crate::{Coloring, Shades};

/// Every row as a point.
pub struct Map<'a> {
    /// The rows' places.
    pub points: &'a [[f32; 2]],
    /// Without them, rows go by their number from 1.
    pub ids: Option<&'a [String]>,
    /// What they can be coloured by, the first being the default. These also show on hover.
    pub colorings: &'a [Coloring],
    /// Columns of the data that they can be coloured by too.
    pub columns: &'a [Coloring],
    /// What else shows on hover.
    pub detail: Detail<'a>,
    /// A sentence under the map.
    pub note: String,
}

/// What a row looks like.
pub enum Detail<'a> {
    /// The rows are images of this shape, with these values of black and white.
    Images(&'a Rows<'a>, ImageShape, [f32; 2]),
    /// Each row's leading columns with its values there, and the name of any column.
    Columns(Vec<Vec<(usize, f32)>>, &'a dyn Fn(usize) -> String),
}

impl Map<'_> {
    pub(super) fn json(&self, context: &Context) -> Result<Value> {
        let encoded =
            |colorings: &[Coloring]| colorings.iter().map(|one| self.coloring(one)).collect::<Vec<_>>();
        let mut data = json!({
            "points": floats(self.points.as_flattened().iter().copied()),
            "ids": self.ids,
            "colorings": encoded(self.colorings),
            "columns": encoded(self.columns),
            "scale": (0..64).map(|level| hex(sequential(level as f32 / 63.0))).collect::<Vec<_>>(),
            "plain": hex(of_class(0, 1)),
            "muted": hex(MUTED),
        });
        match &self.detail {
            Detail::Images(rows, shape, range) => {
                data["thumbnails"] = thumbnails::json(rows, *shape, *range, context)?
            }
            Detail::Columns(leading, name) => data["leading"] = leading_json(leading, name),
        }
        Ok(data)
    }

    fn coloring(&self, Coloring { title, shades }: &Coloring) -> Value {
        match shades {
            Shades::Numbers(values) => {
                json!({ "title": title, "values": floats(values.iter().copied()), "range": scale(values) })
            }
            Shades::Classes(classes) => {
                let mut values = vec![f32::NAN; self.points.len()];
                for (class, rows) in classes.rows.iter().enumerate() {
                    rows.iter().for_each(|&row| values[row] = class as f32);
                }
                json!({
                    "title": title,
                    "values": floats(values.into_iter()),
                    "names": classes.names,
                    "colors": classes.colors.iter().map(|color| color.map(hex)).collect::<Vec<_>>(),
                    "centres": class_centres(self.points, classes),
                })
            }
        }
    }
}

/// Pairs of a column and a value, as many for each row as any has. A column of NaN is none.
fn leading_json(leading: &[Vec<(usize, f32)>], name: &dyn Fn(usize) -> String) -> Value {
    let (count, mut names) = (leading.iter().map(Vec::len).max().unwrap_or(0), BTreeMap::new());
    for &(column, _) in leading.iter().flatten() {
        names.entry(column).or_insert_with(|| name(column));
    }
    let pairs = leading.iter().flat_map(|row| {
        (0..count)
            .flat_map(|place| row.get(place).map_or([f32::NAN; 2], |&(column, value)| [column as f32, value]))
    });
    json!({ "count": count, "pairs": floats(pairs), "names": names })
}

fn floats(values: impl Iterator<Item = f32>) -> String {
    base64(&values.flat_map(f32::to_le_bytes).collect::<Vec<_>>())
}
