//! Curves of one or more models, to compare them.

use crate::Figure;
use crate::axes::{AXIS_ROOM, Axes, Axis, Steps};
use crate::color::of_class;
use crate::figure::{Area, Dots, MARGIN, Shape};
use crate::legend::Mark;
use crate::number::range;

/// Curves differ in their dashes too, for print in grey.
const DASHES: [&[f32]; 4] = [&[], &[5.0, 2.0], &[1.5, 1.5], &[6.0, 2.0, 1.5, 2.0]];

/// One curve.
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// From left to right.
    pub points: Vec<[f32; 2]>,
}

/// Curves on common axes. The vertical one is logarithmic where the values differ widely in size.
pub struct Lines<'a> {
    /// The curves. One alone has no legend.
    pub series: Vec<Series>,
    /// The titles of the axes.
    pub axes: [&'a str; 2],
}

impl Lines<'_> {
    /// Lays it out.
    pub fn figure(&self) -> Figure {
        let values =
            |axis: usize| self.series.iter().flat_map(|series| &series.points).map(move |point| point[axis]);
        let ([low, high], is_counted) = (range(values(1)), values(0).all(|x| x.fract() == 0.0));
        let x = Axis {
            steps: if is_counted { Steps::Whole } else { Steps::Even },
            ..Axis::around(self.axes[0], range(values(0)))
        };
        let y = if low > 0.0 && high > 30.0 * low {
            Axis {
                title: self.axes[1],
                range: [low.max(1e-5 * high) / 1.2, 1.2 * high],
                steps: Steps::Logarithmic,
            }
        } else {
            Axis { title: self.axes[1], range: [low.min(0.0), high + 0.05 * high.abs()], steps: Steps::Even }
        };
        let axes = Axes { area: Area::new([AXIS_ROOM[0] + 4.0, MARGIN], [290.0, 190.0]), x, y };
        let (mut figure, mut entries) = (Figure::default(), Vec::new());
        axes.draw(&mut figure, true);
        for (index, series) in self.series.iter().enumerate() {
            let (color, dashes) = (of_class(index, self.series.len()), DASHES[index % DASHES.len()]);
            let points: Vec<_> = series.points.iter().map(|&point| axes.place(point)).collect();
            if points.len() <= 20 && is_counted {
                let dots = points.iter().map(|&point| (point, color)).collect();
                figure.shapes.push(Shape::Dots(Dots { dots, radius: 1.8, opacity: 1.0 }));
            }
            figure.shapes.push(Shape::Line { points, color, width: 1.5, dashes });
            entries.push((Mark::Line(color, dashes), series.name.as_str()));
        }
        if entries.len() > 1 {
            figure.legend("", &entries, axes.area);
        }
        figure
    }
}
