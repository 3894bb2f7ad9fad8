//! A figure: shapes at places that are measured in points, from the top left.

use crate::color::INK;
use crate::{Color, Picture, font};

pub(crate) type Point = [f32; 2];

/// Sizes of text, for a figure that is printed as large as it is.
pub(crate) const SMALL: f32 = 8.0;
pub(crate) const NORMAL: f32 = 9.5;
/// The width of the white edge of some text, as a share of its size.
pub(crate) const HALO: f32 = 0.42;
/// The white around a figure's contents.
pub(crate) const MARGIN: f32 = 8.0;

/// A finished plot, to be written as SVG or PNG.
#[derive(Clone, Debug, Default)]
pub struct Figure {
    pub(crate) size: Point,
    pub(crate) shapes: Vec<Shape>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub left: f32,
    pub top: f32,
    pub width: f32,
    pub height: f32,
}

impl Area {
    pub fn new([left, top]: Point, [width, height]: Point) -> Self {
        Self { left, top, width, height }
    }

    pub fn right(self) -> f32 {
        self.left + self.width
    }

    pub fn bottom(self) -> f32 {
        self.top + self.height
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// `dashes` are the lengths of ink and of gap in turn; a solid line has none.
    Line {
        points: Vec<Point>,
        color: Color,
        width: f32,
        dashes: &'static [f32],
    },
    Box(Area, Color),
    Dots(Dots),
    Picture(Area, Picture),
    Text(Text),
}

#[derive(Clone, Debug)]
pub(crate) struct Dots {
    pub dots: Vec<(Point, Color)>,
    pub radius: f32,
    pub opacity: f32,
}

/// One line, whose capitals are centred on the height of `at`.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub text: String,
    pub at: Point,
    pub size: f32,
    pub align: Align,
    pub color: Color,
    /// Reads from bottom to top.
    pub is_turned: bool,
    /// Has a white edge, to be read over other shapes.
    pub has_halo: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Align {
    Start,
    Middle,
    End,
}

impl Text {
    pub fn new(text: &str, at: Point, size: f32, align: Align) -> Self {
        let text = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
        Self { text, at, size, align, color: INK, is_turned: false, has_halo: false }
    }

    /// How far the baseline lies below `at`.
    pub fn drop(&self) -> f32 {
        0.35 * self.size
    }
}

impl Figure {
    /// The letters that a PNG file would show as boxes. An SVG file has the viewer's fonts for them.
    pub fn missing_letters(&self) -> String {
        let texts = self
            .shapes
            .iter()
            .filter_map(|shape| if let Shape::Text(text) = shape { Some(text) } else { None });
        let missing = texts.flat_map(|text| text.text.chars()).filter(|&letter| font::glyph(letter).0.0 == 0);
        missing.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The same figure under a title.
    pub fn titled(self, title: &str) -> Self {
        let (mut figure, width) = (Self::default(), self.size[0]);
        figure.place(self, [0.0, 16.0]);
        figure.text(&font::fitted(title, 11.0, width - MARGIN), [width / 2.0, 12.0], 11.0, Align::Middle);
        figure
    }

    /// Several figures as one, in lines of `across`.
    pub fn panels(panels: Vec<Self>, across: usize) -> Self {
        let cell = [0, 1].map(|axis| panels.iter().map(|panel| panel.size[axis]).fold(0.0, f32::max));
        let mut figure = Self::default();
        for (index, panel) in panels.into_iter().enumerate() {
            figure.place(panel, [cell[0] * (index % across) as f32, cell[1] * (index / across) as f32]);
        }
        figure
    }

    fn place(&mut self, Self { size, mut shapes }: Self, [left, top]: Point) {
        let shift = |point: &mut Point| *point = [point[0] + left, point[1] + top];
        for shape in &mut shapes {
            match shape {
                Shape::Line { points, .. } => points.iter_mut().for_each(shift),
                Shape::Box(area, _) | Shape::Picture(area, _) => {
                    (area.left, area.top) = (area.left + left, area.top + top)
                }
                Shape::Dots(dots) => dots.dots.iter_mut().for_each(|(point, _)| shift(point)),
                Shape::Text(text) => shift(&mut text.at),
            }
        }
        self.shapes.extend(shapes);
        self.size = [self.size[0].max(left + size[0]), self.size[1].max(top + size[1])];
    }

    pub(crate) fn text(&mut self, text: &str, at: Point, size: f32, align: Align) {
        self.shapes.push(Shape::Text(Text::new(text, at, size, align)));
    }

    pub(crate) fn rule(&mut self, points: &[Point], color: Color) {
        self.shapes.push(Shape::Line { points: points.to_vec(), color, width: 0.6, dashes: &[] });
    }

    /// Widens the figure to hold this point, with a margin.
    pub(crate) fn reach(&mut self, point: Point) {
        self.size = [0, 1].map(|axis| self.size[axis].max(point[axis] + MARGIN));
    }
}
