//! A figure as SVG, with its text as text.

use std::fmt::{self, Display};

use crate::Figure;
use crate::color::hex;
use crate::figure::{Align, Area, Dots, HALO, Shape, Text};
use crate::picture::data_url;

/// More dots than this become one image among the vectors, or no viewer would open the file.
const MOST_DOTS: usize = 20_000;

/// Text for XML or HTML, inside an element or in quotes.
pub(crate) struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '<' | '>' | '&' | '"' | '\'' | '\r' => write!(f, "&#{};", u32::from(letter)),
            '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}' => f.write_str("\u{fffd}"),
            _ => write!(f, "{letter}"),
        })
    }
}

/// Displays as an SVG document, which may also stand inside HTML.
impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [width, height] = self.size.map(f32::ceil);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" font-family="Arial, Helvetica, Arimo, 'Liberation Sans', sans-serif" stroke-linejoin="round">"#
        )?;
        writeln!(f, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        for shape in &self.shapes {
            match shape {
                Shape::Line { points, color, width, dashes } => {
                    write!(f, r#"<polyline fill="none" stroke="{}" stroke-width="{width}""#, hex(*color))?;
                    if !dashes.is_empty() {
                        let dashes: Vec<_> = dashes.iter().map(f32::to_string).collect();
                        write!(f, r#" stroke-dasharray="{}""#, dashes.join(" "))?;
                    }
                    let points: Vec<_> = points.iter().map(|[x, y]| format!("{x:.2},{y:.2}")).collect();
                    writeln!(f, r#" points="{}"/>"#, points.join(" "))
                }
                Shape::Box(area, color) => writeln!(f, r#"<rect {} fill="{}"/>"#, place(*area), hex(*color)),
                Shape::Dots(dots) if dots.dots.len() > MOST_DOTS => {
                    image(f, Area::new([0.0; 2], self.size), &data_url(&self.png_of_dots(dots, 300)))
                }
                Shape::Dots(Dots { dots, radius, opacity }) => {
                    writeln!(f, r#"<g fill-opacity="{opacity}">"#)?;
                    for ([x, y], color) in dots {
                        writeln!(
                            f,
                            r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius:.2}" fill="{}"/>"#,
                            hex(*color)
                        )?;
                    }
                    writeln!(f, "</g>")
                }
                Shape::Picture(area, picture) => image(f, *area, &picture.data_url()),
                Shape::Text(line) => text(f, line),
            }?;
        }
        writeln!(f, "</svg>")
    }
}

fn place(Area { left, top, width, height }: Area) -> String {
    format!(r#"x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}""#)
}

fn image(f: &mut fmt::Formatter, area: Area, address: &str) -> fmt::Result {
    writeln!(f, r#"<image {} preserveAspectRatio="none" xlink:href="{address}"/>"#, place(area))
}

fn text(f: &mut fmt::Formatter, line: &Text) -> fmt::Result {
    let (&Text { at: [x, y], size, .. }, content) = (line, Escaped(&line.text));
    let anchor = match line.align {
        Align::Start => "start",
        Align::Middle => "middle",
        Align::End => "end",
    };
    let turn =
        if line.is_turned { format!(r#" transform="rotate(-90 {x:.2} {y:.2})""#) } else { String::new() };
    let common =
        format!(r#"x="{x:.2}" y="{:.2}" font-size="{size}" text-anchor="{anchor}"{turn}"#, y + line.drop());
    if line.has_halo {
        writeln!(f, r#"<text {common} stroke="white" stroke-width="{:.2}">{content}</text>"#, HALO * size)?;
    }
    writeln!(f, r#"<text {common} fill="{}">{content}</text>"#, hex(line.color))
}
