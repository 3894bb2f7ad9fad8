//! Which columns are features. `choose` decides it for the first training file and gives a schema; `bind`
//! matches any file, that one too, to a schema.

mod bind;
mod categories;
mod choose;
mod images;
pub mod names;
mod suspects;

pub use bind::{Plan, bind};
pub use categories::Categories;
pub use choose::choose;
pub use images::{apply_image_options, extremes, pixel_range};
pub use suspects::suspects;

use tangentia::{Column, Schema};

/// What a column of the training file became.
#[derive(Clone, Copy)]
enum Origin<'a> {
    /// The feature of this number.
    Number(usize),
    /// Categories, or nothing.
    Listed(&'a Column),
}

impl Origin<'_> {
    fn is_feature(&self) -> bool {
        !matches!(self, Origin::Listed(Column { categories: None, .. }))
    }
}

/// The columns of the training file, in order.
fn origins(schema: &Schema) -> Vec<Origin<'_>> {
    let (mut origins, mut feature) = (Vec::new(), 0);
    for (first, column) in schema.listed_columns() {
        origins.extend((feature..first).map(Origin::Number));
        origins.push(Origin::Listed(column));
        feature = first + column.width();
    }
    origins.extend((feature..schema.width).map(Origin::Number));
    origins
}
