//! Finds numeric features that look like an id or a class.

use std::collections::HashSet;

use tangentia::{Row, Rows, Schema};

const SAMPLE_ROWS: usize = 2000;
const ID_WORDS: [&str; 5] = ["id", "key", "index", "idx", "row"];
const CLASS_WORDS: [&str; 8] = ["label", "class", "target", "cluster", "category", "group", "type", "y"];

/// Warnings about the first and last feature, and about those with a telling name.
pub fn suspects(rows: &Rows, schema: &Schema) -> Vec<String> {
    let width = schema.width;
    if rows.len() < 20 || width < 2 || schema.image.is_some() || matches!(rows.row(0), Row::Sparse(..)) {
        return Vec::new();
    }
    let sample = (0..rows.len()).step_by(rows.len().div_ceil(SAMPLE_ROWS));
    let value = |row: usize, feature: usize| match rows.row(row) {
        Row::Dense(cells) => cells[feature],
        Row::Bytes(cells) => cells[feature].into(),
        Row::Sparse(..) => f32::NAN,
    };
    // The number of different values, if all are whole.
    let whole_values = |feature: usize| {
        let values = sample.clone().map(|row| value(row, feature));
        let whole = values.filter(|v| !v.is_nan()).map(|v| (v.fract() == 0.0).then_some(v.to_bits()));
        whole.collect::<Option<HashSet<_>>>().map(|distinct| distinct.len())
    };
    let one_hot = schema.one_hot_features();
    let mut typical: Vec<_> = (0..width).step_by(width.div_ceil(15)).map(whole_values).collect();
    typical.sort_by_key(|distinct| distinct.unwrap_or(usize::MAX));
    let typical = typical[typical.len() / 2];
    let is_unique = |distinct: usize| distinct * 10 >= sample.len() * 9;

    let warning = |feature: usize| {
        let name = schema.names.as_ref().map_or(String::new(), |names| names[feature].to_lowercase());
        let is_named = |words: &[&str]| name.split(['_', ' ', '.', '-']).any(|word| words.contains(&word));
        let (as_id, as_class) = (is_named(&ID_WORDS), is_named(&CLASS_WORDS));
        let is_at_edge = feature == 0 || feature == width - 1;
        if one_hot[feature] || !(as_id || as_class || is_at_edge) {
            return None;
        }
        let distinct = whole_values(feature)?;
        // Among hundreds of columns, one that is nearly always zero is the corner of an image.
        let is_varied = || {
            width < 256
                || sample.clone().filter(|&row| value(row, feature) != 0.0).count() * 10 > sample.len()
        };
        let stands_out =
            is_at_edge && is_varied() && typical.is_none_or(|typical| distinct * 10 < typical * 7);
        let (what, option) =
            if as_id || feature == 0 && is_unique(distinct) && !typical.is_some_and(is_unique) {
                ("an id", "--id")
            } else if distinct > 1 && (as_class || stands_out && distinct <= 30.min(sample.len() / 4)) {
                ("a class", "--labels")
            } else {
                return None;
            };
        let name = schema.feature_name(feature);
        let word = if schema.names.is_some() { &name } else { &name[1..] };
        Some(format!(
            "column {word} looks like {what} but is used as a feature; {option} {word} or --drop {word} \
             takes it out"
        ))
    };
    (0..width).filter_map(warning).take(5).collect()
}
