//! One image file as one row: upright, on white, and of a given size.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, Limits, Rgb, Rgba};
use tangentia::{Error, ImageShape, Result, Rows, Values};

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

fn decoder<'a>(bytes: impl BufRead + Seek + 'a, file_size: u64) -> Result<impl ImageDecoder + 'a> {
    let most = MAX_PIXELS.min(MAX_PIXELS_PER_BYTE * file_size);
    let (mut reader, mut limits) =
        (ImageReader::new(bytes).with_guessed_format().map_err(unreadable)?, Limits::default());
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
    let file = File::open(path).map_err(unreadable)?;
    let file_size = file.metadata().map_err(unreadable)?.len();
    let mut decoder = decoder(BufReader::new(file), file_size)?;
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
    let mut decoder = decoder(Cursor::new(&bytes), bytes.len() as u64)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    image.apply_orientation(orientation);
    let is_deep = image.color().bytes_per_pixel() > image.color().channel_count();
    if image.color().has_alpha() && shape.channels % 2 == 1 {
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
    let (width, height) = (shape.width as u32, shape.height as u32);
    let is_resized = (image.width(), image.height()) != (width, height);
    if is_resized {
        image = image.resize_exact(width, height, FilterType::Triangle);
    }
    let scaled = |level: f32| range.map_or(level, |[black, white]| black + level / 255.0 * (white - black));
    let values = match image.into_bytes() {
        // 16-bit images keep their fine steps as fractions.
        bytes if is_deep => {
            let levels = bytes.as_chunks().0.iter().map(|&pair| f32::from(u16::from_ne_bytes(pair)) / 257.0);
            Values::Dense(levels.map(scaled).collect())
        }
        bytes if range.is_some() => Values::Dense(bytes.into_iter().map(f32::from).map(scaled).collect()),
        bytes => Values::Bytes(bytes.into()),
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
