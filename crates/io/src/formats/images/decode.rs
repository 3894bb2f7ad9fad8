//! One image file as one row: upright, on white, and of a given size.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, Limits, Rgb, Rgba};
use tangentia::{Error, ImageShape, Result, Rows, Values};

use super::resize::resize;
use crate::refuse;

const MAX_PIXELS: u64 = 1 << 28;
/// No codec in use packs more pixels than this into a byte of an image that shows anything.
const MAX_PIXELS_PER_BYTE: u64 = 10_000;

pub struct Header {
    /// The height and the width, once upright.
    pub size: [usize; 2],
    pub has_color: bool,
}

fn unreadable(cause: impl ToString) -> Error {
    Error::Data(cause.to_string())
}

fn decoder(bytes: &[u8]) -> Result<impl ImageDecoder> {
    let most = MAX_PIXELS.min(MAX_PIXELS_PER_BYTE * bytes.len() as u64);
    let (mut reader, mut limits) =
        (ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(unreadable)?, Limits::default());
    limits.max_alloc = Some((1 << 24) + 16 * most);
    reader.limits(limits);
    let decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if !(1..=most).contains(&(u64::from(width) * u64::from(height))) {
        refuse!("it declares {height}x{width} pixels, and the limit for a file of its size is {most}");
    }
    Ok(decoder)
}

pub fn header(path: &Path) -> Result<Header> {
    let bytes = fs::read(path).map_err(unreadable)?;
    let mut decoder = decoder(&bytes)?;
    let (width, height) = decoder.dimensions();
    let mut size = [height as usize, width as usize];
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    if matches!(decoder.orientation(), Ok(Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)) {
        size.reverse();
    }
    Ok(Header { size, has_color: decoder.color_type().has_color() })
}

/// The row, from 0 to 255 or within `range`, and whether the image had to be resized.
pub fn decode(path: &Path, shape: ImageShape, range: Option<[f32; 2]>) -> Result<(Rows<'static>, bool)> {
    let bytes = fs::read(path).map_err(unreadable)?;
    if is_cut_off_jpeg(&bytes) {
        refuse!("the JPEG file is cut off");
    }
    let mut decoder = decoder(&bytes)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    image.apply_orientation(orientation);
    let is_deep = image.color().bytes_per_pixel() > image.color().channel_count();
    if image.color().has_alpha() && !shape.channels.is_multiple_of(2) {
        image = on_white(image);
    }
    image = match (shape.channels, is_deep) {
        (1, false) => image.into_luma8().into(),
        (2, false) => image.into_luma_alpha8().into(),
        (3, false) => image.into_rgb8().into(),
        (_, false) => image.into_rgba8().into(),
        (1, true) => image.into_luma16().into(),
        (2, true) => image.into_luma_alpha16().into(),
        (3, true) => image.into_rgb16().into(),
        (_, true) => image.into_rgba16().into(),
    };
    let size = [image.height() as usize, image.width() as usize];
    let (is_resized, bytes) = (size != [shape.height, shape.width], image.into_bytes());
    let levels = if is_deep {
        // 16-bit images keep their fine steps as fractions.
        let levels = bytes.as_chunks().0.iter().map(|&pair| f32::from(u16::from_ne_bytes(pair)) / 257.0);
        resize(&levels.collect::<Vec<_>>(), size, shape)
    } else if is_resized || range.is_some() {
        resize(&bytes, size, shape)
    } else {
        return Ok((Rows::new(shape.size(), Values::Bytes(bytes.into()))?, false));
    };
    let values = match range {
        Some([black, white]) => {
            Values::Dense(levels.iter().map(|level| black + level / 255.0 * (white - black)).collect())
        }
        None if is_deep => Values::Dense(levels.into()),
        None => Values::Bytes(levels.iter().map(|level| (level + 0.5) as u8).collect()),
    };
    Ok((Rows::new(shape.size(), values)?, is_resized))
}

/// What is under a transparent pixel is arbitrary, and often the black of the drawing itself.
fn on_white(image: DynamicImage) -> DynamicImage {
    let image = image.into_rgba16();
    let blended = |x, y| {
        let Rgba([red, green, blue, alpha]) = *image.get_pixel(x, y);
        Rgb([red, green, blue].map(|level| !((u32::from(!level) * u32::from(alpha) / 0xffff) as u16)))
    };
    image::ImageBuffer::from_fn(image.width(), image.height(), blended).into()
}

/// The JPEG decoder fills in what a cut-off file lacks, so the end marker is looked for after the headers.
fn is_cut_off_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(b"\xff\xd8") else { return false };
    while let &[0xff, marker, high, low, ..] = rest
        && ![0xda, 0xff].contains(&marker)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::rfind(rest, b"\xff\xd9").is_none()
}
