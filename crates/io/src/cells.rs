//! What the text of one cell means: a number, a missing value or a class.

use unicode_normalization::UnicodeNormalization;

use crate::Decimal;

pub const TOO_LARGE: &str = "infinite or beyond 3.4e38; correct it, or make it a missing cell";

const USUAL_MISSING: [&str; 7] = ["na", "nan", "?", "n/a", "#n/a", "null", "<na>"];
/// These also occur as categories, so they are missing only among numbers.
const MISSING_NUMBERS: [&str; 8] = ["none", "-", "--", ".", "–", "—", "-nan", "\\N"];

/// The spellings of a missing cell.
#[derive(Clone, Debug, Default)]
pub struct Markers(pub Option<Vec<String>>);

impl Markers {
    pub fn is_missing_text(&self, cell: &str) -> bool {
        let cell = cell.trim();
        let is = |marker: &str| marker.trim().eq_ignore_ascii_case(cell);
        cell.is_empty()
            || match &self.0 {
                Some(markers) => markers.iter().any(|marker| is(marker)),
                None => USUAL_MISSING.into_iter().any(is),
            }
    }

    pub fn is_missing_number(&self, cell: &str) -> bool {
        let is = |marker: &str| marker.eq_ignore_ascii_case(cell.trim());
        self.is_missing_text(cell) || USUAL_MISSING.into_iter().chain(MISSING_NUMBERS).any(is)
    }

    /// The markers that are numbers, such as -999.
    pub fn numbers(&self) -> Vec<f32> {
        let markers = self.0.iter().flatten();
        markers.filter_map(|marker| Some(number(marker, Decimal::Point)? as f32)).collect()
    }

    /// A label or category as it is compared: trimmed, and `1` for `1.0`. `None` if it is missing.
    pub fn class(&self, cell: &str) -> Option<String> {
        let cell = cell.trim();
        if self.is_missing_text(cell) {
            return None;
        }
        // A column of classes turns into floats as soon as one is missing, or on its way through NumPy.
        let is_float = cell.ends_with(".0") || (cell.contains('.') && cell.contains("e+"));
        let whole = cell.parse::<f64>().ok().filter(|n| is_float && n.fract() == 0.0 && n.abs() < 1e15);
        Some(whole.map_or_else(|| composed(cell), |whole| (whole as i64).to_string()))
    }
}

/// Trimmed text with each accent joined to its letter. macOS names files with the two apart.
pub fn composed(text: &str) -> String {
    if text.is_ascii() { text.trim().to_owned() } else { text.trim().nfc().collect() }
}

/// Reads a number as people and spreadsheets write it, thousands separators included.
pub fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let cell = cell.trim();
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    if !cell.contains(other)
        && let Ok(value) = fast_float2::parse(cell)
    {
        return Some(value);
    }
    let (sign, digits) = match cell.strip_prefix(['-', '−']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, cell.strip_prefix('+').unwrap_or(cell)),
    };
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == mark) || digits.ends_with(',') {
        return None;
    }
    let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(a, b)| (a, Some(b)));
    let mut groups = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let mut plain = groups.next()?.to_owned();
    let may_group = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
    for group in groups {
        if !may_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        plain += group;
    }
    if let Some(fraction) = fraction {
        plain.extend([".", fraction]);
    }
    fast_float2::parse::<f64, _>(&plain).ok().map(|value| sign * value)
}

/// Whether a cell is a number with either decimal mark.
pub fn is_any_number(cell: &str) -> bool {
    number(cell, Decimal::Point).or_else(|| number(cell, Decimal::Comma)).is_some()
}

/// Whether a cell is a number with a unit, a currency or an accountant's minus: `12 kg`, `$5`, `(3.5)`.
pub fn is_dressed_number(cell: &str) -> bool {
    let cell = cell.trim();
    let bare = cell.trim_matches(['$', '€', '£', '¥', '%', '(', ')', '<', '>', '~', '-', ' ', '\u{a0}']);
    let is_unit =
        |unit: &str| unit.len() <= 5 && unit.chars().all(|c| c.is_alphabetic() || "°/²".contains(c));
    let bare = bare.rsplit_once([' ', '\u{a0}']).filter(|(_, unit)| is_unit(unit)).map_or(bare, |(n, _)| n);
    bare.contains(|c: char| c.is_ascii_digit()) && is_any_number(bare)
}

/// 1 for `true` and 0 for `false`, in any case.
pub fn truth(cell: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell.trim())).map(|n| n as f64)
}

/// A stored number as the text of a label or id. NaN is an empty cell.
pub fn number_text(value: impl ToString) -> String {
    Some(value.to_string()).filter(|text| text != "NaN").unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_are_read_only_where_they_group_thousands() {
        let cases = [
            ("1,234.5", Some(1234.5), None),
            ("1.234,5", None, Some(1234.5)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0,123", None, Some(0.123)),
            ("−1 234,5", None, Some(-1234.5)),
            ("1,5E-2", None, Some(0.015)),
            ("1.5", Some(1.5), None),
            ("12 34", None, None),
            ("01.02.2024", None, None),
            ("--5", None, None),
            ("47,", None, None),
        ];
        for (cell, point, comma) in cases {
            assert_eq!(
                (number(cell, Decimal::Point), number(cell, Decimal::Comma)),
                (point, comma),
                "{cell}"
            );
        }
    }

    #[test]
    fn classes_keep_their_spelling_unless_they_are_whole_floats() {
        let class = |cell| Markers::default().class(cell);
        for (cell, expected) in
            [("007", "007"), ("1.0", "1"), ("2.0000e+00", "2"), ("1.10", "1.10"), ("e\u{301}", "é")]
        {
            assert_eq!(class(cell).as_deref(), Some(expected));
        }
        assert_eq!(class(" NA "), None);
    }
}
