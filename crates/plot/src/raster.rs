//! A figure as pixels.

use png::{ColorType, PixelDimensions, Unit};
use tiny_skia::{FillRule, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, StrokeDash, Transform};

use crate::color::WHITE;
use crate::figure::{Align, Area, Dots, HALO, Shape, Text};
use crate::picture::png;
use crate::{Color, Figure, Picture, font};

impl Figure {
    /// The width and the height of the PNG file.
    pub fn pixels(&self, dpi: u16) -> [usize; 2] {
        self.size.map(|side| (side * f32::from(dpi) / 72.0).ceil().max(1.0) as usize)
    }

    /// The bytes of a PNG file with this many pixels to an inch.
    pub fn png(&self, dpi: u16) -> Vec<u8> {
        let mut canvas = Canvas::new(self, dpi);
        canvas.pixmap.data_mut().fill(u8::MAX);
        self.shapes.iter().for_each(|shape| canvas.draw(shape));
        let opaque: Vec<Color> =
            canvas.pixmap.data().as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
        let per_metre = (f32::from(dpi) / 0.0254).round() as u32;
        png(opaque.as_flattened(), self.pixels(dpi), ColorType::Rgb, |encoder| {
            encoder.set_pixel_dims(Some(PixelDimensions {
                xppu: per_metre,
                yppu: per_metre,
                unit: Unit::Meter,
            }));
        })
    }

    /// The dots alone, on a clear ground as large as the figure.
    pub(crate) fn png_of_dots(&self, dots: &Dots, dpi: u16) -> Vec<u8> {
        let mut canvas = Canvas::new(self, dpi);
        canvas.dots(dots);
        png(&canvas.pixmap.take_demultiplied(), self.pixels(dpi), ColorType::Rgba, |_| {})
    }
}

struct Canvas {
    pixmap: Pixmap,
    /// Pixels to a point.
    scale: f32,
}

impl Canvas {
    fn new(figure: &Figure, dpi: u16) -> Self {
        let [width, height] = figure.pixels(dpi);
        let pixmap = Pixmap::new(width as u32, height as u32).expect("a figure has a size");
        Self { pixmap, scale: f32::from(dpi) / 72.0 }
    }

    fn draw(&mut self, shape: &Shape) {
        let transform = Transform::from_scale(self.scale, self.scale);
        match shape {
            Shape::Line { points, color, width, dashes } => {
                let mut path = PathBuilder::new();
                for (index, &[x, y]) in points.iter().enumerate() {
                    if index == 0 { path.move_to(x, y) } else { path.line_to(x, y) }
                }
                let stroke = Stroke { dash: StrokeDash::new(dashes.to_vec(), 0.0), ..stroke(*width) };
                if let Some(path) = path.finish() {
                    self.pixmap.stroke_path(&path, &paint(*color), &stroke, transform, None);
                }
            }
            Shape::Box(area, color) => {
                if let Some(rect) = Rect::from_xywh(area.left, area.top, area.width, area.height) {
                    let path = PathBuilder::from_rect(rect);
                    self.pixmap.fill_path(&path, &paint(*color), FillRule::Winding, transform, None);
                }
            }
            Shape::Dots(dots) => self.dots(dots),
            Shape::Picture(area, picture) => self.picture(*area, picture),
            Shape::Text(text) => self.text(text, transform),
        }
    }

    /// Calls `visit(x, y, pixel)` within these corners, which are in pixels.
    fn for_pixels(&mut self, from: [f32; 2], to: [f32; 2], visit: impl Fn(usize, usize, &mut [u8; 4])) {
        let (width, height) = (self.pixmap.width() as usize, self.pixmap.height() as usize);
        let pixels = self.pixmap.data_mut().as_chunks_mut().0;
        for y in from[1] as usize..height.min(to[1] as usize) {
            (from[0] as usize..width.min(to[0] as usize))
                .for_each(|x| visit(x, y, &mut pixels[y * width + x]));
        }
    }

    /// Blended directly, since a path for each dot would take many times as long.
    fn dots(&mut self, Dots { dots, radius, opacity }: &Dots) {
        let reach = radius * self.scale + 0.5;
        for &(centre, [red, green, blue]) in dots {
            let centre = centre.map(|part| part * self.scale);
            self.for_pixels(
                centre.map(|part| part - reach),
                centre.map(|part| part + reach + 1.0),
                |x, y, pixel| {
                    let distance =
                        ((x as f32 + 0.5 - centre[0]).powi(2) + (y as f32 + 0.5 - centre[1]).powi(2)).sqrt();
                    let share = (256.0 * opacity * (reach - distance).min(1.0)) as u32;
                    for (part, own) in pixel.iter_mut().zip([red, green, blue, u8::MAX]) {
                        *part =
                            ((u32::from(*part) * (256 - share) + u32::from(own) * share + 128) >> 8) as u8;
                    }
                },
            );
        }
    }

    fn picture(&mut self, area: Area, picture: &Picture) {
        let [from, to] = [[area.left, area.top], [area.right(), area.bottom()]]
            .map(|corner| corner.map(|part| (part * self.scale).round()));
        let source = |axis: usize, place: usize, size: usize| {
            ((place as f32 + 0.5 - from[axis]) / (to[axis] - from[axis]) * size as f32) as usize
        };
        self.for_pixels(from, to, |x, y, pixel| {
            let index = source(1, y, picture.height) * picture.width + source(0, x, picture.width);
            pixel[..3].copy_from_slice(&picture.pixels[index]);
        });
    }

    fn text(&mut self, text: &Text, transform: Transform) {
        let before = match text.align {
            Align::Start => 0.0,
            Align::Middle => 0.5,
            Align::End => 1.0,
        };
        let origin = [-before * font::width(&text.text, text.size), text.drop()];
        let mut pen =
            Pen { path: PathBuilder::new(), origin, scale: text.size / f32::from(font::FACE.units_per_em()) };
        for (glyph, width) in text.text.chars().map(font::glyph) {
            font::FACE.outline_glyph(glyph, &mut pen);
            pen.origin[0] += width * text.size;
        }
        let Some(path) = pen.path.finish() else { return };
        let turn = if text.is_turned { -90.0 } else { 0.0 };
        let transform = transform.pre_translate(text.at[0], text.at[1]).pre_rotate(turn);
        if text.has_halo {
            self.pixmap.stroke_path(&path, &paint(WHITE), &stroke(HALO * text.size), transform, None);
        }
        self.pixmap.fill_path(&path, &paint(text.color), FillRule::Winding, transform, None);
    }
}

fn paint([red, green, blue]: Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

fn stroke(width: f32) -> Stroke {
    Stroke { width, line_join: LineJoin::Round, ..Stroke::default() }
}

/// Collects the outlines of glyphs, whose y points up.
struct Pen {
    path: PathBuilder,
    origin: [f32; 2],
    scale: f32,
}

impl Pen {
    fn place(&self, x: f32, y: f32) -> [f32; 2] {
        [self.origin[0] + self.scale * x, self.origin[1] - self.scale * y]
    }
}

impl ttf_parser::OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        let [x, y] = self.place(x, y);
        self.path.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let [x, y] = self.place(x, y);
        self.path.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let ([x1, y1], [x, y]) = (self.place(x1, y1), self.place(x, y));
        self.path.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let ([x1, y1], [x2, y2], [x, y]) = (self.place(x1, y1), self.place(x2, y2), self.place(x, y));
        self.path.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
