//! Strokes and small images on a plane.

use crate::axes::Axes;
use crate::color::{MUTED, of_class};
use crate::figure::{Area, Shape};
use crate::{Figure, Picture};

const SIDE: f32 = 320.0;
const PICTURE_SIDE: f32 = 20.0;

/// A line through some points.
pub struct Stroke {
    /// In the plane's units.
    pub points: Vec<[f32; 2]>,
    /// Strokes of one kind share a colour. One without a kind is a grey guide.
    pub kind: Option<usize>,
}

/// A drawing with one scale for both axes.
pub struct Sketch<'a> {
    /// From the bottom to the top.
    pub strokes: Vec<Stroke>,
    /// Images over them, each with the place of its centre.
    pub pictures: Vec<([f32; 2], Picture)>,
    /// The titles of the axes.
    pub axes: [&'a str; 2],
}

impl Sketch<'_> {
    /// Lays it out.
    pub fn figure(&self) -> Figure {
        let points = self.strokes.iter().flat_map(|stroke| &stroke.points);
        let axes = Axes::of_plane(self.axes, points.chain(self.pictures.iter().map(|(at, _)| at)), SIDE);
        let kinds = self.strokes.iter().filter_map(|stroke| stroke.kind).max().map_or(0, |last| last + 1);
        let mut figure = Figure::default();
        axes.draw(&mut figure, false);
        figure.shapes.extend(self.strokes.iter().map(|stroke| Shape::Line {
            points: stroke.points.iter().map(|&point| axes.place(point)).collect(),
            color: stroke.kind.map_or(MUTED, |kind| of_class(kind, kinds)),
            width: if stroke.kind.is_some() { 1.2 } else { 0.8 },
            dashes: &[],
        }));
        figure.shapes.extend(self.pictures.iter().map(|(at, picture)| {
            let corner = axes.place(*at).map(|centre| centre - PICTURE_SIDE / 2.0);
            Shape::Picture(Area::new(corner, [PICTURE_SIDE; 2]), picture.clone())
        }));
        figure
    }
}
