//! Legends and colour bars, to the right of a plot.

use crate::color::INK;
use crate::figure::{Align, Area, Dots, NORMAL, Point, SMALL, Shape};
use crate::{Color, Figure, Picture, font};

const LINE: f32 = 12.0;
const WIDEST_NAME: f32 = 150.0;

#[derive(Clone, Copy)]
pub(crate) enum Mark {
    Dot(Color),
    Line(Color, &'static [f32]),
}

impl Figure {
    /// In as many columns as the height of `beside` calls for.
    pub(crate) fn legend(&mut self, title: &str, entries: &[(Mark, &str)], beside: Area) {
        let [mut left, top] = self.legend_title(title, beside);
        let columns = entries.len().div_ceil((((beside.bottom() - top) / LINE) as usize + 1).max(8));
        for column in entries.chunks(entries.len().div_ceil(columns.max(1)).max(1)) {
            let mut right = left;
            for (line, &(mark, name)) in column.iter().enumerate() {
                let (y, name) = (top + LINE * line as f32, font::fitted(name, SMALL, WIDEST_NAME));
                let (shape, width) = match mark {
                    Mark::Dot(color) => (
                        Shape::Dots(Dots { dots: vec![([left + 3.0, y], color)], radius: 3.0, opacity: 1.0 }),
                        10.0,
                    ),
                    Mark::Line(color, dashes) => (
                        Shape::Line { points: vec![[left, y], [left + 20.0, y]], color, width: 1.5, dashes },
                        24.0,
                    ),
                };
                self.shapes.push(shape);
                self.text(&name, [left + width, y], SMALL, Align::Start);
                right = right.max(left + width + font::width(&name, SMALL));
                self.reach([right, y]);
            }
            left = right + 10.0;
        }
    }

    /// Each tick is a share of the way up, with its text. Returns the area that is left below the bar.
    pub(crate) fn color_bar(
        &mut self,
        title: &str,
        color: fn(f32) -> Color,
        ticks: &[(f32, String)],
        beside: Area,
    ) -> Area {
        let bar =
            Area::new(self.legend_title(title, beside), [9.0, (0.6 * beside.height).clamp(30.0, 130.0)]);
        self.shapes.push(Shape::Picture(bar, Picture::from_fn(1, 128, |y, _| color(1.0 - y as f32 / 127.0))));
        for (share, text) in ticks {
            let y = bar.bottom() - share * bar.height;
            self.rule(&[[bar.right(), y], [bar.right() + 2.5, y]], INK);
            self.text(text, [bar.right() + 5.0, y], SMALL, Align::Start);
            self.reach([bar.right() + 5.0 + font::width(text, SMALL), bar.bottom()]);
        }
        Area { top: bar.bottom() + 10.0, height: beside.bottom() - bar.bottom() - 10.0, ..beside }
    }

    /// Returns where the entries start.
    fn legend_title(&mut self, title: &str, beside: Area) -> Point {
        let ([left, top], title) =
            ([beside.right() + 14.0, beside.top + 5.0], font::fitted(title, NORMAL, WIDEST_NAME));
        if title.is_empty() {
            return [left, top];
        }
        self.text(&title, [left, top], NORMAL, Align::Start);
        self.reach([left + font::width(&title, NORMAL), top]);
        [left, top + 14.0]
    }
}
