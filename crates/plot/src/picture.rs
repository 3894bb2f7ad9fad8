//! Small images: rows of pixels, filters and tangents.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use png::{BitDepth, ColorType, DeflateCompression, Encoder, Filter};
use tangentia::ImageShape;

use crate::Color;
use crate::color::diverging;

/// An image.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) pixels: Vec<Color>,
}

impl Picture {
    /// A row as the image that it is, between the values of black and of white.
    pub fn of_row(row: &[f32], shape: ImageShape, [black, white]: [f32; 2]) -> Self {
        Self::from_fn(shape.width, shape.height, |y, x| {
            channels(shape).map(|channel| {
                (255.0 * (row[shape.index(y, x, channel)] - black) / (white - black) + 0.5) as u8
            })
        })
    }

    /// A filter or a tangent, at full contrast: blue to red if it has one channel, else in colour around grey.
    pub fn of_signed(row: &[f32], shape: ImageShape) -> Self {
        let size = row.iter().fold(f32::MIN_POSITIVE, |size, value| size.max(value.abs()));
        if shape.channels >= 3 {
            return Self::of_row(row, shape, [-size, size]);
        }
        Self::from_fn(shape.width, shape.height, |y, x| {
            diverging(0.5 + 0.5 * row[shape.index(y, x, 0)] / size)
        })
    }

    pub(crate) fn from_fn(width: usize, height: usize, pixel: impl Fn(usize, usize) -> Color) -> Self {
        Self {
            width,
            height,
            pixels: (0..width * height).map(|index| pixel(index / width, index % width)).collect(),
        }
    }

    /// As the address of an image. A small one is enlarged, since some viewers would blur its pixels.
    pub(crate) fn data_url(&self) -> String {
        let times = 96usize.div_ceil(self.width.max(self.height));
        let pixel = |y: usize, x: usize| self.pixels[y / times * self.width + x / times];
        let large = Self::from_fn(self.width * times, self.height * times, pixel);
        data_url(&png(large.pixels.as_flattened(), [large.width, large.height], ColorType::Rgb, |_| {}))
    }
}

/// The channels that give red, green and blue. Any others, such as alpha, are not shown.
pub(crate) fn channels(shape: ImageShape) -> [usize; 3] {
    if shape.channels >= 3 { [0, 1, 2] } else { [0; 3] }
}

pub(crate) fn png(
    bytes: &[u8],
    [width, height]: [usize; 2],
    color: ColorType,
    adjust: impl FnOnce(&mut Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(color);
    encoder.set_depth(BitDepth::Eight);
    encoder.set_deflate_compression(DeflateCompression::Level(3));
    encoder.set_filter(Filter::Up);
    adjust(&mut encoder);
    let written = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(bytes).and_then(|()| writer.finish()));
    written.expect("the bytes fill the image");
    file
}

pub(crate) fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

pub(crate) fn data_url(png: &[u8]) -> String {
    format!("data:image/png;base64,{}", base64(png))
}
