//! A pair of axes, with their ticks and titles.

use crate::color::{GRID, INK};
use crate::figure::{Align, Area, MARGIN, NORMAL, Point, SMALL, Shape, Text};
use crate::number::{range, short, ticks};
use crate::{Figure, font};

/// The room that the ticks and the title take beside and below a plot.
pub(crate) const AXIS_ROOM: Point = [48.0, 30.0];

#[derive(Clone, Copy)]
pub(crate) struct Axis<'a> {
    pub title: &'a str,
    pub range: [f64; 2],
    pub steps: Steps,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Steps {
    Even,
    Whole,
    Logarithmic,
}

impl<'a> Axis<'a> {
    /// With a little room at both ends.
    pub fn around(title: &'a str, [low, high]: [f64; 2]) -> Self {
        let room = 0.04 * (high - low);
        Self { title, range: [low - room, high + room], steps: Steps::Even }
    }

    /// How far along the axis a value lies.
    fn share(&self, value: f64) -> f32 {
        let [low, high, value] = [self.range[0], self.range[1], value].map(|value| {
            if self.steps == Steps::Logarithmic { value.max(self.range[0]).ln() } else { value }
        });
        ((value - low) / (high - low)) as f32
    }

    fn ticks(&self, length: f32) -> Vec<(f64, String)> {
        if self.steps != Steps::Logarithmic {
            let count = f64::from(length / 48.0).max(3.0);
            let count =
                if self.steps == Steps::Whole { count.min(self.range[1] - self.range[0]) } else { count };
            let is_kept = |(value, _): &(f64, String)| self.steps == Steps::Even || value.fract() == 0.0;
            return ticks(self.range, count).into_iter().filter(is_kept).collect();
        }
        let [low, high] = self.range.map(f64::log10);
        let within: &[f64] = if high - low < 3.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let values = (low.floor() as i32..=high as i32)
            .flat_map(|power| within.iter().map(move |step| step * 10f64.powi(power)));
        values
            .filter(|value| (low..=high).contains(&value.log10()))
            .map(|value| (value, short(value)))
            .collect()
    }
}

pub(crate) struct Axes<'a> {
    pub area: Area,
    pub x: Axis<'a>,
    pub y: Axis<'a>,
}

impl<'a> Axes<'a> {
    /// Around some points, with one scale for both axes. The longer one has the length `side`.
    pub fn of_plane<'b>(
        titles: [&'a str; 2],
        points: impl Iterator<Item = &'b Point> + Clone,
        side: f32,
    ) -> Self {
        let ranges = [0, 1].map(|axis| range(points.clone().map(|point| point[axis])));
        let longest = ranges.iter().map(|[low, high]| high - low).fold(0.0, f64::max);
        let shares = ranges.map(|[low, high]| ((high - low) / longest).max(0.45));
        let [x, y] = [0, 1].map(|axis| {
            let middle = (ranges[axis][0] + ranges[axis][1]) / 2.0;
            Axis::around(titles[axis], [-0.5, 0.5].map(|side| middle + side * longest * shares[axis]))
        });
        Self { area: Area::new([AXIS_ROOM[0], MARGIN], shares.map(|share| side * share as f32)), x, y }
    }

    pub fn place(&self, [x, y]: Point) -> Point {
        let Area { left, width, height, .. } = self.area;
        [left + width * self.x.share(x.into()), self.area.bottom() - height * self.y.share(y.into())]
    }

    pub fn draw(&self, figure: &mut Figure, has_grid: bool) {
        let (area @ Area { left, top, width, height }, bottom) = (self.area, self.area.bottom());
        for (value, text) in self.x.ticks(width) {
            let x = left + width * self.x.share(value);
            figure.rule(&[[x, bottom], [x, bottom + 3.0]], INK);
            figure.text(&text, [x, bottom + 10.0], SMALL, Align::Middle);
        }
        let mut widest: f32 = 0.0;
        for (value, text) in self.y.ticks(height) {
            let y = bottom - height * self.y.share(value);
            if has_grid {
                figure.rule(&[[left, y], [area.right(), y]], GRID);
            }
            figure.rule(&[[left - 3.0, y], [left, y]], INK);
            figure.text(&text, [left - 5.0, y], SMALL, Align::End);
            widest = widest.max(font::width(&text, SMALL));
        }
        figure.rule(&[[left, top], [left, bottom], [area.right(), bottom]], INK);
        figure.text(self.x.title, [left + width / 2.0, bottom + 23.0], NORMAL, Align::Middle);
        let beside = [left - (widest + 14.0).min(AXIS_ROOM[0] - 2.0), top + height / 2.0];
        figure.shapes.push(Shape::Text(Text {
            is_turned: true,
            ..Text::new(self.y.title, beside, NORMAL, Align::Middle)
        }));
        figure.reach([area.right() + 4.0, bottom + AXIS_ROOM[1] - 4.0]);
    }
}
