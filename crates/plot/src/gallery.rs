//! A grid of small images.

use crate::color::{MUTED, diverging};
use crate::figure::{Align, Area, MARGIN, SMALL, Shape};
use crate::{Figure, Picture, font};

const GAP: f32 = 2.0;

/// Lines of images of one shape.
#[derive(Default)]
pub struct Gallery {
    /// Each line's name, which may be empty, and its images.
    pub lines: Vec<(String, Vec<Picture>)>,
    /// A heading for each column, or none.
    pub headings: Vec<String>,
    /// The title of a bar that explains the colours of signed images, if there should be one.
    pub signs: Option<&'static str>,
}

impl Gallery {
    /// Lays it out.
    pub fn figure(&self) -> Figure {
        let mut figure = Figure::default();
        let Some(first) = self.lines.iter().flat_map(|(_, pictures)| pictures).next() else { return figure };
        let across = self.lines.iter().map(|(_, pictures)| pictures.len()).max().unwrap_or(1);
        let side = (420.0 / across as f32).clamp(12.0, 48.0) / first.width.max(first.height) as f32;
        let cell = [first.width, first.height].map(|pixels| side * pixels as f32);
        let names: Vec<_> = self.lines.iter().map(|(name, _)| font::fitted(name, SMALL, 120.0)).collect();
        let left = MARGIN
            + names
                .iter()
                .filter(|name| !name.is_empty())
                .map(|name| font::width(name, SMALL) + 5.0)
                .fold(0.0, f32::max);
        let top = MARGIN + if self.headings.is_empty() { 0.0 } else { 11.0 };
        let corner = |line: usize, column: usize| {
            [left + (cell[0] + GAP) * column as f32, top + (cell[1] + GAP) * line as f32]
        };
        for (column, heading) in self.headings.iter().enumerate() {
            let at = [corner(0, column)[0] + cell[0] / 2.0, top - 7.0];
            figure.text(&font::fitted(heading, SMALL, cell[0] + GAP), at, SMALL, Align::Middle);
        }
        for (line, ((_, pictures), name)) in self.lines.iter().zip(&names).enumerate() {
            figure.text(name, [left - 5.0, corner(line, 0)[1] + cell[1] / 2.0], SMALL, Align::End);
            for (column, picture) in pictures.iter().enumerate() {
                let area = Area::new(corner(line, column), cell);
                let edge = Area::new([area.left - 0.3, area.top - 0.3], cell.map(|side| side + 0.6));
                figure.shapes.extend([Shape::Box(edge, MUTED), Shape::Picture(area, picture.clone())]);
                figure.reach([area.right(), area.bottom()]);
            }
        }
        if let Some(title) = self.signs {
            let [right, bottom] = corner(self.lines.len(), across);
            let ticks =
                [(0.0, "−max"), (0.5, "0"), (1.0, "+max")].map(|(share, text)| (share, text.to_owned()));
            figure.color_bar(
                title,
                diverging,
                &ticks,
                Area::new([left, top], [right - left - 6.0, bottom - top]),
            );
        }
        figure
    }
}
