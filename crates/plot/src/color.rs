//! Colours that people with any colour vision can tell apart.

/// Red, green and blue.
pub type Color = [u8; 3];

pub(crate) const INK: Color = [0x22; 3];
pub(crate) const FAINT_INK: Color = [0x66; 3];
pub(crate) const GRID: Color = [0xe6; 3];
pub(crate) const WHITE: Color = [0xff; 3];
/// Rows that are only the background of others, or have no value.
pub(crate) const MUTED: Color = [0xd0; 3];

/// Okabe and Ito (2008), without their black and with the yellow last.
const FEW: [u32; 7] = [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xf0e442];
/// Petroff, Accessible Color Sequences for Data Visualization (2021).
const TEN: [u32; 10] =
    [0x3f90da, 0xffa90e, 0xbd1f01, 0x94a4a2, 0x832db6, 0xa96b59, 0xe76300, 0xb9ac70, 0x717581, 0x92dadd];

/// The most classes that get a colour of their own: the ten, then darker, then lighter.
pub(crate) const MOST_CLASSES: usize = 3 * TEN.len();

pub(crate) fn of_class(class: usize, classes: usize) -> Color {
    let [_, color @ ..] = if classes < FEW.len() { FEW[class] } else { TEN[class % TEN.len()] }.to_be_bytes();
    match class / TEN.len() % 3 {
        0 => color,
        1 => mix(color, [0; 3], 0.45),
        _ => mix(color, WHITE, 0.5),
    }
}

/// Viridis, from 0 to 1.
pub(crate) fn sequential(share: f32) -> Color {
    colorous::VIRIDIS.eval_continuous(share.into()).as_array()
}

/// Blue at 0, through white, to red at 1.
pub(crate) fn diverging(share: f32) -> Color {
    colorous::RED_BLUE.eval_continuous(1.0 - f64::from(share)).as_array()
}

pub(crate) fn mix(from: Color, to: Color, share: f32) -> Color {
    [0, 1, 2].map(|part| (f32::from(from[part]) * (1.0 - share) + f32::from(to[part]) * share + 0.5) as u8)
}

pub(crate) fn hex([red, green, blue]: Color) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
