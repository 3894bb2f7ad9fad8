//! The bundled font. It has Arial's and Helvetica's widths, so an SVG file keeps its layout in either.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

pub(crate) static FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(include_bytes!("../assets/Arimo.ttf"), 0).expect("the font is sound"));

/// A letter's glyph, which is a box if the font lacks it, and its width at size 1.
pub(crate) fn glyph(letter: char) -> (GlyphId, f32) {
    let advance =
        |glyph| f32::from(FACE.glyph_hor_advance(glyph).unwrap_or(0)) / f32::from(FACE.units_per_em());
    // Most of the letters that it lacks are square.
    FACE.glyph_index(letter).map_or((GlyphId(0), 1.0), |glyph| (glyph, advance(glyph)))
}

pub(crate) fn width(text: &str, size: f32) -> f32 {
    text.chars().map(|letter| glyph(letter).1 * size).sum()
}

/// The text, cut short if it is wider than `room`.
pub(crate) fn fitted(text: &str, size: f32, room: f32) -> String {
    if width(text, size) <= room {
        return text.to_owned();
    }
    let mut left = room - width("…", size);
    let fits = |&letter: &char| {
        left -= glyph(letter).1 * size;
        left >= 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
