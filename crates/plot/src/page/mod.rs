//! The report: one HTML file with a live map, which loads nothing from anywhere.

mod map;
mod thumbnails;

use std::fmt::{self, Display};

pub use map::{Detail, Map};
use tangentia::{Context, Result};

use crate::color::hex;
use crate::svg::Escaped;
use crate::{Color, Figure, Picture};

const SCRIPTS: [&str; 4] = [
    include_str!("rows.js"),
    include_str!("view.js"),
    include_str!("legend.js"),
    include_str!("controls.js"),
];

/// All that the page shows. Every string is plain text.
pub struct Page<'a> {
    /// Its heading.
    pub title: String,
    /// The line under it.
    pub subtitle: String,
    /// The map at the top.
    pub map: Map<'a>,
    /// What follows the map.
    pub sections: Vec<Section>,
}

/// One topic.
pub struct Section {
    /// Its heading.
    pub title: String,
    /// How to read it.
    pub note: String,
    /// Its contents.
    pub body: Body,
}

/// The contents of a section.
pub enum Body {
    /// Lines of cells under their headings.
    Table(Vec<String>, Vec<Vec<Cell>>),
    /// A plot.
    Figure(Figure),
    /// Sentences that need attention.
    Warnings(Vec<String>),
    /// Text whose layout matters.
    Verbatim(String),
    /// Only the note.
    Empty,
}

/// A cell of a table.
pub enum Cell {
    /// Words.
    Text(String),
    /// A number, and whether it stands out as the better of a pair.
    Number(String, bool),
    /// The name of a class, after its colour on the map.
    Class(String, Option<Color>),
    /// A row's id and index. A click finds it on the map.
    Row(String, usize),
    /// An image.
    Picture(Picture),
    /// Names, each with whether it is above the usual.
    Signed(Vec<(String, bool)>),
}

impl Page<'_> {
    /// The whole file.
    pub fn html(&self, context: &Context) -> Result<String> {
        // No text inside the JSON can then end its element.
        let data = self.map.json(context)?.to_string().replace('<', "\\u003c");
        Ok(format!(
            include_str!("page.html"),
            title = Escaped(&self.title),
            subtitle = Escaped(&self.subtitle),
            style = include_str!("page.css"),
            note = Escaped(&self.map.note),
            sections = self.sections.iter().map(Section::to_string).collect::<String>(),
            data = data,
            script = SCRIPTS.concat(),
        ))
    }
}

impl Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "<section>\n<h2>{}</h2>\n<p class=note>{}</p>",
            Escaped(&self.title),
            Escaped(&self.note)
        )?;
        match &self.body {
            Body::Table(headings, lines) => {
                write!(f, "<table>\n<tr>")?;
                for (index, heading) in headings.iter().enumerate() {
                    let is_number = lines.first().is_some_and(|line| matches!(line[index], Cell::Number(..)));
                    write!(f, "<th{}>{}", if is_number { " class=number" } else { "" }, Escaped(heading))?;
                }
                for line in lines {
                    write!(f, "</tr>\n<tr>")?;
                    line.iter().try_for_each(|cell| cell.fmt(f))?;
                }
                writeln!(f, "</tr>\n</table>")?;
            }
            Body::Figure(figure) => figure.fmt(f)?,
            Body::Warnings(warnings) => {
                warnings
                    .iter()
                    .try_for_each(|warning| writeln!(f, "<p class=warning>{}</p>", Escaped(warning)))?;
            }
            Body::Verbatim(text) => writeln!(f, "<pre>{}</pre>", Escaped(text))?,
            Body::Empty => {}
        }
        writeln!(f, "</section>")
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Class(text, None) => write!(f, "<td>{}", Escaped(text)),
            Self::Number(text, false) => write!(f, "<td class=number>{}", Escaped(text)),
            Self::Number(text, true) => write!(f, "<td class=number><b>{}</b>", Escaped(text)),
            Self::Class(name, Some(color)) => {
                write!(f, r#"<td><i class=swatch style="background:{}"></i>{}"#, hex(*color), Escaped(name))
            }
            Self::Row(id, row) => write!(f, "<td><button class=row data-row={row}>{}</button>", Escaped(id)),
            Self::Picture(picture) => write!(f, r#"<td><img alt="" src="{}">"#, picture.data_url()),
            Self::Signed(names) => {
                write!(f, "<td>")?;
                names.iter().try_for_each(|(name, is_above)| {
                    let (class, sign) = if *is_above { ("above", '+') } else { ("below", '−') };
                    write!(f, "<span class={class}>{sign}&#8239;{}</span> ", Escaped(name))
                })
            }
        }
    }
}
