//! What the points of a map are coloured by.

use std::collections::HashMap;

use crate::Color;
use crate::color::{MOST_CLASSES, MUTED, of_class, sequential};
use crate::number::range;

/// A value for each row.
#[derive(Clone, Debug)]
pub struct Coloring {
    /// What the values are.
    pub title: String,
    /// The values.
    pub shades: Shades,
}

/// The values of a [`Coloring`].
#[derive(Clone, Debug)]
pub enum Shades {
    /// A colour for each.
    Classes(Classes),
    /// A scale of colour. NaN is unknown.
    Numbers(Vec<f32>),
}

/// Rows sorted into named classes.
#[derive(Clone, Debug)]
pub struct Classes {
    /// In the order of their numbers if all are numbers, else of their letters.
    pub names: Vec<String>,
    /// The rows of each. A row in none has no known class.
    pub rows: Vec<Vec<usize>>,
    /// The colour of each. Of very many classes, only the largest have one.
    pub colors: Vec<Option<Color>>,
}

impl Classes {
    /// From each row's class, where it is known.
    pub fn of<'a>(values: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let mut members = HashMap::<&str, Vec<usize>>::new();
        for (row, value) in values.into_iter().enumerate() {
            value.into_iter().for_each(|name| members.entry(name).or_default().push(row));
        }
        let mut members: Vec<_> = members.into_iter().collect();
        // So obj2 comes before obj10.
        members.sort_unstable_by_key(|&(name, _)| {
            (name.trim_end_matches(|letter: char| letter.is_ascii_digit()), name.len(), name)
        });
        if members.iter().all(|(name, _)| number(name).is_some()) {
            members.sort_by(|a, b| number(a.0).partial_cmp(&number(b.0)).expect("numbers are finite"));
        }
        let (names, rows) = members.into_iter().map(|(name, rows)| (name.to_owned(), rows)).unzip();
        let mut classes = Self { names, rows, colors: Vec::new() };
        let colored = classes.largest(MOST_CLASSES);
        classes.colors = vec![None; classes.names.len()];
        for (place, &class) in colored.iter().enumerate() {
            classes.colors[class] = Some(of_class(place, colored.len()));
        }
        classes
    }

    /// The indices of the `count` largest classes, rising.
    pub fn largest(&self, count: usize) -> Vec<usize> {
        let mut classes: Vec<usize> = (0..self.rows.len()).collect();
        classes.sort_by_key(|&class| std::cmp::Reverse(self.rows[class].len()));
        classes.truncate(count);
        classes.sort_unstable();
        classes
    }
}

impl Coloring {
    /// Text is classes, unless it is numbers with more values than there are colours.
    pub fn of_text<'a>(title: &str, values: impl Iterator<Item = Option<&'a str>> + Clone) -> Self {
        let classes = Classes::of(values.clone());
        let is_unknown = |name: &str| ["na", "nan", "n/a", "?"].contains(&name.to_lowercase().as_str());
        let is_scale = classes.names.len() > MOST_CLASSES
            && classes.names.iter().all(|name| number(name).is_some() || is_unknown(name));
        let shades = if is_scale {
            Shades::Numbers(
                values.map(|value| value.and_then(number).map_or(f32::NAN, |value| value as f32)).collect(),
            )
        } else {
            Shades::Classes(classes)
        };
        Self { title: title.to_owned(), shades }
    }

    /// The classes, unless this is a scale.
    pub fn classes(&self) -> Option<&Classes> {
        if let Shades::Classes(classes) = &self.shades { Some(classes) } else { None }
    }

    pub(crate) fn colors(&self, rows: usize) -> Vec<Color> {
        let mut colors = vec![MUTED; rows];
        match &self.shades {
            Shades::Classes(classes) => {
                for (rows, color) in classes.rows.iter().zip(&classes.colors) {
                    rows.iter().for_each(|&row| colors[row] = color.unwrap_or(MUTED));
                }
            }
            Shades::Numbers(values) => {
                let [low, high] = scale(values);
                for (color, &value) in colors.iter_mut().zip(values).filter(|(_, value)| !value.is_nan()) {
                    *color = sequential(((f64::from(value) - low) / (high - low)) as f32);
                }
            }
        }
        colors
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite())
}

/// The ends of a scale of colour. A few extreme values would flatten the rest, so they share the end colours.
pub(crate) fn scale(values: &[f32]) -> [f64; 2] {
    let mut known: Vec<f32> = values.iter().copied().filter(|value| value.is_finite()).collect();
    known.sort_unstable_by(f32::total_cmp);
    let most = &known[known.len() / 200..known.len() - known.len() / 200];
    range(if most.first() == most.last() { &known } else { most }.iter().copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_as_numbers_and_keep_their_spelling() {
        let classes = Classes::of([Some("10"), None, Some("007"), Some("9"), Some("10")]);
        assert_eq!(
            (classes.names, &classes.rows[2]),
            (["007", "9", "10"].map(String::from).to_vec(), &vec![0, 4])
        );
    }

    #[test]
    fn many_numbers_are_a_scale_and_many_names_are_not() {
        let [numbers, names] =
            ["", "c"].map(|start| (0..40).map(|value| format!("{start}{value}")).collect::<Vec<_>>());
        let of = |values: &[String]| Coloring::of_text("", values.iter().map(|value| Some(value.as_str())));
        assert!(of(&numbers).classes().is_none());
        assert_eq!(of(&names).classes().unwrap().colors.iter().flatten().count(), MOST_CLASSES);
    }
}
