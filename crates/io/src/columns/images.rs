//! Rows of numbers as images.

use tangentia::{ImageShape, PixelOrder, Result, Rows, Schema, Values};

use crate::{Format, ImageOrder, ImageSize, ReadOptions, ReadSummary, refuse};

/// Applies `--image-shape` and `--image-order` to the schema of a file in `format`.
pub fn apply_image_options(
    schema: &mut Schema,
    format: Format,
    options: &ReadOptions,
    summary: &mut ReadSummary,
) -> Result<()> {
    let asked_order = options.image_order.map(|order| match order {
        ImageOrder::C => PixelOrder::Rows,
        ImageOrder::F => PixelOrder::Columns,
        ImageOrder::Planes => PixelOrder::Planes,
    });
    if let Some(ImageSize { height, width, channels }) = options.image_shape {
        let fitting = schema.width / (height * width).max(1);
        let channels = channels.unwrap_or(if fitting <= 4 { fitting.max(1) } else { 1 });
        let order = schema.image.map(|image| image.order).unwrap_or_else(|| {
            if format != Format::Mat || asked_order.is_some() {
                return PixelOrder::Rows;
            }
            summary.note("pixels run down the columns, as in MATLAB (--image-order C)".to_owned());
            PixelOrder::Columns
        });
        let image = ImageShape { height, width, channels, order };
        if image.size() != schema.width || schema.layout.columns.iter().any(|c| c.categories.is_some()) {
            refuse!(
                "--image-shape {height}x{width}x{channels} needs {} numbers in a row, but there are {}; \
                 --labels or --drop takes a column out",
                image.size(),
                schema.width
            );
        }
        schema.image = Some(image);
    }
    match (&mut schema.image, asked_order) {
        (Some(image), Some(order)) if format != Format::Images => image.order = order,
        (None, Some(_)) => {
            refuse!("--image-order needs --image-shape, since its rows are not known as images")
        }
        _ => {}
    }
    Ok(())
}

/// The lowest and the highest of `earlier` and of these rows. Bytes count as the whole of their range.
pub fn extremes(rows: &Rows, earlier: [f32; 2]) -> [f32; 2] {
    let values = match rows.values() {
        Values::Dense(values) | Values::Sparse { values, .. } => &values[..],
        Values::Bytes(_) => &[255.0],
    };
    values.iter().fold(earlier, |[low, high], &value| [low.min(value), high.max(value)])
}

/// The values of black and white in training images with these extremes, unless they are 0 and 255.
pub fn pixel_range([low, high]: [f32; 2]) -> Option<[f32; 2]> {
    // Few images reach the very ends of a customary range.
    let customary = |end: f32| [1.0, 255.0, 65535.0].into_iter().find(|&top| end <= top && end > top / 2.0);
    let (black, white) = (0.0 - customary(-low).unwrap_or(-low), customary(high).unwrap_or(high));
    (black < white && [black, white] != [0.0, 255.0]).then_some([black, white])
}
