//! Plots of points: maps, and reconstructed values against the true ones.

use tangentia_compute::Random;

use crate::axes::{AXIS_ROOM, Axes, Axis};
use crate::color::{FAINT_INK, MUTED, of_class, sequential};
use crate::coloring::scale;
use crate::figure::{Align, Area, Dots, NORMAL, Point, SMALL, Shape, Text};
use crate::legend::Mark;
use crate::number::{range, ticks};
use crate::{Classes, Color, Coloring, Figure, Shades, font};

const SIDE: f32 = 320.0;

/// A map, with one scale for both axes.
pub struct Scatter<'a> {
    /// The rows' places.
    pub points: &'a [[f32; 2]],
    /// A value for each of them.
    pub coloring: Option<&'a Coloring>,
    /// Other rows, in grey beneath.
    pub reference: &'a [[f32; 2]],
    /// The titles of the axes.
    pub axes: [&'a str; 2],
}

impl Scatter<'_> {
    /// Lays it out.
    pub fn figure(&self) -> Figure {
        let (mut figure, axes) =
            (Figure::default(), Axes::of_plane(self.axes, self.points.iter().chain(self.reference), SIDE));
        axes.draw(&mut figure, false);
        if !self.reference.is_empty() {
            figure
                .shapes
                .push(dots(self.reference.iter().map(|&point| (axes.place(point), MUTED)).collect(), SIDE));
        }
        let count = self.points.len();
        let colors =
            self.coloring.map_or_else(|| vec![of_class(0, 1); count], |coloring| coloring.colors(count));
        // In the file's order the last class would cover the others. On a scale, high values go on top.
        let mut order: Vec<usize> = (0..count).map(|place| Random::new(0).shuffled(place, count)).collect();
        if let Some(Shades::Numbers(values)) = self.coloring.map(|coloring| &coloring.shades) {
            order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        }
        order.sort_by_key(|&row| colors[row] != MUTED);
        figure
            .shapes
            .push(dots(order.iter().map(|&row| (axes.place(self.points[row]), colors[row])).collect(), SIDE));
        self.explain_colors(&mut figure, &axes, colors.contains(&MUTED));
        figure
    }

    fn explain_colors(&self, figure: &mut Figure, axes: &Axes, has_grey: bool) {
        let (mut entries, mut title, mut room) = (Vec::new(), "", axes.area);
        match self.coloring {
            Some(Coloring { title: name, shades: Shades::Classes(classes) }) => {
                let named = classes.colors.iter().zip(&classes.names);
                entries.extend(named.filter_map(|(color, name)| Some((Mark::Dot((*color)?), name.as_str()))));
                title = name;
                self.name_classes(figure, axes, classes);
            }
            Some(Coloring { title, shades: Shades::Numbers(values) }) => {
                let ends @ [low, high] = scale(values);
                let ticks: Vec<_> = ticks(ends, 5.0)
                    .into_iter()
                    .map(|(value, text)| (((value - low) / (high - low)) as f32, text))
                    .collect();
                room = figure.color_bar(title, sequential, &ticks, room);
            }
            None if !self.reference.is_empty() => entries.push((Mark::Dot(of_class(0, 1)), "new rows")),
            None => {}
        }
        let is_cut =
            self.coloring.and_then(Coloring::classes).is_some_and(|classes| classes.colors.contains(&None));
        let greys = [
            (has_grey, if is_cut { "others" } else { "unknown" }),
            (!self.reference.is_empty(), "reference"),
        ];
        entries.extend(greys.into_iter().filter(|grey| grey.0).map(|(_, name)| (Mark::Dot(MUTED), name)));
        figure.legend(title, &entries, room);
    }

    /// Names on the map itself, so that colour is not the only key. A name that would cover another is left out.
    fn name_classes(&self, figure: &mut Figure, axes: &Axes, classes: &Classes) {
        let mut taken: Vec<(Point, f32)> = Vec::new();
        for (name, at, radius) in class_centres(self.points, classes) {
            let name = font::fitted(name, NORMAL, 110.0);
            let ([x, y], half) = (axes.place(at), font::width(&name, NORMAL) / 2.0 + 2.0);
            // The name of a small class goes above it, or it would hide the class.
            let radius = axes.place([at[0] + radius, at[1]])[0] - x;
            let y = if radius < 5.0 { (y - 2.0 * radius - NORMAL).max(NORMAL / 2.0) } else { y };
            let at = [x.min(axes.area.right() - half).max(axes.area.left + half), y];
            let covers = |&(other, reach): &(Point, f32)| {
                (other[0] - at[0]).abs() < half + reach && (other[1] - y).abs() < NORMAL
            };
            if !taken.iter().any(covers) {
                taken.push((at, half));
                figure.shapes.push(Shape::Text(Text {
                    has_halo: true,
                    ..Text::new(&name, at, NORMAL, Align::Middle)
                }));
            }
        }
    }
}

/// Where the name of each class goes, largest first, with the radius that holds a third of its points. The
/// place is both central and dense. A class that is spread among the others has none.
pub(crate) fn class_centres<'a>(points: &[Point], classes: &'a Classes) -> Vec<(&'a str, Point, f32)> {
    let sample = |count: usize, rows: &[usize]| {
        Random::new(0).spread(count, rows.len()).into_iter().map(|index| rows[index]).collect::<Vec<_>>()
    };
    let distance =
        |a: usize, b: usize| (points[a][0] - points[b][0]).powi(2) + (points[a][1] - points[b][1]).powi(2);
    let everywhere = sample(4000, &(0..points.len()).collect::<Vec<_>>());
    let mut shown: Vec<usize> =
        (0..classes.names.len()).filter(|&class| classes.colors[class].is_some()).collect();
    shown.sort_by_key(|&class| std::cmp::Reverse(classes.rows[class].len()));
    let centre = |class: usize| {
        let own = sample(100, &classes.rows[class]);
        let reach = |&row: &usize| {
            let mut distances: Vec<f32> = own.iter().map(|&other| distance(row, other)).collect();
            distances.sort_by(f32::total_cmp);
            (distances[own.len() / 5] * distances[3 * own.len() / 5], distances[own.len() / 3], row)
        };
        let (_, reach, row) = own.iter().map(reach).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let near: Vec<_> = everywhere.iter().filter(|&&other| distance(row, other) <= reach).collect();
        let alike = near.iter().filter(|other| classes.rows[class].binary_search(other).is_ok()).count();
        (5 * alike >= 3 * near.len()).then_some((classes.names[class].as_str(), points[row], reach.sqrt()))
    };
    shown.into_iter().filter_map(centre).collect()
}

/// The more dots there are in a plot of this side, the smaller and the fainter.
fn dots(dots: Vec<(Point, Color)>, side: f32) -> Shape {
    let count = dots.len().max(1) as f32;
    let radius = (0.68 * side.sqrt() / count.powf(0.29)).clamp(0.25, 2.6);
    Shape::Dots(Dots { dots, radius, opacity: if count > 5000.0 { 0.65 } else { 0.85 } })
}

/// One column of a table beside its reconstruction.
pub struct Comparison {
    /// The column.
    pub name: String,
    /// Each row's value, and what the model gives back.
    pub pairs: Vec<[f32; 2]>,
}

/// A panel for each column, with the share of its variance that is reconstructed.
pub fn comparisons(columns: &[Comparison]) -> Figure {
    const PANEL: f32 = 96.0;
    let (mut figure, across) = (
        Figure::default(),
        if columns.len() > 9 {
            4
        } else {
            columns.len().isqrt().max(1) + usize::from(columns.len().isqrt().pow(2) < columns.len())
        },
    );
    for (index, Comparison { name, pairs }) in columns.iter().enumerate() {
        let (column, is_last) = (index % across, index + across >= columns.len());
        let corner =
            [AXIS_ROOM[0] + (PANEL + 40.0) * column as f32, 30.0 + (PANEL + 48.0) * (index / across) as f32];
        let ends = range(pairs.iter().flatten().copied());
        let (x, y) = (if is_last { "input" } else { "" }, if column == 0 { "reconstruction" } else { "" });
        let axes =
            Axes { area: Area::new(corner, [PANEL; 2]), x: Axis::around(x, ends), y: Axis::around(y, ends) };
        axes.draw(&mut figure, false);
        figure
            .shapes
            .push(dots(pairs.iter().map(|&pair| (axes.place(pair), of_class(0, 1))).collect(), PANEL));
        let diagonal = ends.map(|end| axes.place([end as f32; 2])).to_vec();
        figure.shapes.push(Shape::Line {
            points: diagonal,
            color: FAINT_INK,
            width: 0.6,
            dashes: &[3.0, 2.0],
        });

        let pairs = || pairs.iter().map(|pair| pair.map(f64::from));
        let mean = pairs().map(|[value, _]| value).sum::<f64>() / pairs().len() as f64;
        let spread: f64 = pairs().map(|[value, _]| (value - mean).powi(2)).sum();
        let missed: f64 = pairs().map(|[value, back]| (value - back).powi(2)).sum();
        let middle = corner[0] + PANEL / 2.0;
        figure.text(
            &font::fitted(name, NORMAL, PANEL + 20.0),
            [middle, corner[1] - 17.0],
            NORMAL,
            Align::Middle,
        );
        if spread > 0.0 {
            let score = Text::new(
                &format!("R² = {:.2}", 1.0 - missed / spread),
                [middle, corner[1] - 6.0],
                SMALL,
                Align::Middle,
            );
            figure.shapes.push(Shape::Text(Text { color: FAINT_INK, ..score }));
        }
    }
    figure
}
