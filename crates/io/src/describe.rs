//! Names and shapes that a model was fitted without, for showing its results.

use tangentia::{Context, Result, Schema};

use crate::columns::names::{make_unique, read_file};
use crate::columns::{apply_image_options, extremes, pixel_range};
use crate::source::Job;
use crate::{Format, ReadOptions, ReadSummary, Role, Table};

/// A model's schema, with the columns' names and the images' shape where only the data or the options give
/// them. `table` holds rows that were read for the model with these options.
pub fn describe(
    model: &Schema,
    table: Option<&Table>,
    options: &ReadOptions,
    context: &Context,
) -> Result<Schema> {
    let mut schema = model.clone();
    if schema.names.is_none() {
        let job = Job { options, expected: Some(model), context };
        let listed = options.column_names.as_deref().map(|path| read_file(path, job)).transpose()?;
        let columns = table.iter().flat_map(|table| &table.summary.columns);
        let seen: Vec<_> =
            columns.filter(|column| column.role == Role::Feature).map(|column| column.name.clone()).collect();
        let is_named =
            seen.iter().any(|name| name.strip_prefix('c').is_none_or(|rest| rest.parse::<usize>().is_err()));
        schema.names =
            listed.into_iter().chain(is_named.then_some(seen)).find(|names| names.len() == schema.width);
        schema.names.as_deref_mut().and_then(make_unique);
    }
    if schema.image.is_none() && options.image_shape.is_some() {
        let format = table.map_or(Format::Npy, |table| table.summary.files[0].format);
        apply_image_options(&mut schema, format, options, &mut ReadSummary::default())?;
        schema.layout.pixel_range = table.and_then(|table| pixel_range(extremes(&table.data.rows, [0.0; 2])));
    }
    Ok(schema)
}
