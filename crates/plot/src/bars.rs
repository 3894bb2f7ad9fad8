//! Panels of named bars with signs, such as the words that lead a tangent.

use crate::color::{FAINT_INK, diverging};
use crate::figure::{Align, Area, MARGIN, NORMAL, SMALL, Shape, Text};
use crate::number::short;
use crate::{Figure, font};

const LINE: f32 = 10.0;
/// The length of the longest bar in a panel.
const REACH: f32 = 46.0;

/// One panel.
pub struct Bars {
    /// What it shows.
    pub title: String,
    /// Names with their values.
    pub bars: Vec<(String, f32)>,
}

/// Lines of panels, each line under its name. Bars run from the highest value down, and carry their values.
pub fn bar_panels(lines: &[(String, Vec<Bars>)]) -> Figure {
    let names = lines.iter().flat_map(|(_, panels)| panels).flat_map(|panel| &panel.bars);
    let is_signed = names.clone().any(|(_, value)| *value < 0.0);
    let room = names.map(|(name, _)| font::width(name, SMALL)).fold(30.0, f32::max).min(110.0);
    let (mut figure, mut top, width) = (Figure::default(), MARGIN, room + REACH + 44.0);
    for (name, panels) in lines {
        let right = MARGIN + width * panels.len() as f32 - 8.0;
        figure.text(&font::fitted(name, NORMAL, right - MARGIN), [MARGIN, top + 4.0], NORMAL, Align::Start);
        figure.rule(&[[MARGIN, top + 11.0], [right, top + 11.0]], FAINT_INK);
        for (index, panel) in panels.iter().enumerate() {
            draw(
                &mut figure,
                panel,
                [MARGIN + width * index as f32, top + 19.0],
                room,
                if is_signed { "+" } else { "" },
            );
        }
        top += 25.0 + LINE * panels.iter().map(|panel| panel.bars.len()).max().unwrap_or(0) as f32;
        figure.reach([right, top]);
        top += 10.0;
    }
    figure
}

fn draw(figure: &mut Figure, Bars { title, bars }: &Bars, [left, top]: [f32; 2], room: f32, plus: &str) {
    let faint =
        |text: &str, at| Shape::Text(Text { color: FAINT_INK, ..Text::new(text, at, SMALL, Align::Start) });
    figure.shapes.push(faint(title, [left, top]));
    let mut bars: Vec<_> = bars.iter().collect();
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let size = bars.iter().fold(f32::MIN_POSITIVE, |size, (_, value)| size.max(value.abs()));
    for (index, (name, value)) in bars.into_iter().enumerate() {
        let ([x, y], length) =
            ([left + room + 4.0, top + 1.0 + LINE * (index + 1) as f32], REACH * value.abs() / size);
        let (sign, color) = if *value < 0.0 { ("−", diverging(0.15)) } else { (plus, diverging(0.85)) };
        let text =
            if (0.05..1.0).contains(&size) { format!("{:.2}", value.abs()) } else { short(value.abs()) };
        figure.text(&font::fitted(name, SMALL, room + 0.01), [x - 4.0, y], SMALL, Align::End);
        figure.shapes.push(Shape::Box(Area::new([x, y - 3.5], [length, 7.0]), color));
        figure.shapes.push(faint(&format!("{sign}{text}"), [x + length + 3.0, y]));
    }
}
