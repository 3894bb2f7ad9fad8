//! Decides which columns of the first training file are features.

use std::collections::{BTreeMap, HashSet};

use tangentia::{Column, Layout, Result, Schema};

use super::names::{Names, fold};
use crate::source::{Job, Kind, Source};
use crate::summary::{list, quoted};
use crate::{Format, ReadSummary, refuse};

/// A column of one of these names would leak the answer, or the order of the file, into the model.
const NEVER_BY_DEFAULT: [&str; 7] = ["label", "labels", "class", "target", "id", "index", "unnamed:0"];

/// The schema of `source`, with no categories yet in its categorical columns.
pub fn choose(source: &Source, job: Job, summary: &mut ReadSummary) -> Result<Schema> {
    let (options, names) = (job.options, Names::of(source));
    let one = |option, value: &Option<String>| value.as_ref().map(|word| names.one(option, word)).transpose();
    let set = |option, values| names.many(option, values).map(HashSet::<usize>::from_iter);
    let (labels, id) = (one("--labels", &options.labels)?, one("--id", &options.id)?);
    let carry = names.many("--carry", &options.carry)?;
    let (chosen, dropped) = (set("--columns", &options.columns)?, set("--drop", &options.drop)?);
    let all_text = options.categorical == ["all"] && names.exact("all").is_none();
    let categorical = if all_text { HashSet::new() } else { set("--categorical", &options.categorical)? };
    if let Some(&field) = chosen.iter().chain(&categorical).filter(|&&column| column >= source.width).min() {
        let name = source.name(field);
        refuse!("{name} is not a column of the matrix, so it cannot be a feature; --carry copies it");
    }

    // Each column that is not one numeric feature, and whether it is categorical.
    let mut listed = BTreeMap::new();
    for column in 0..source.width {
        let asked = chosen.contains(&column) || categorical.contains(&column);
        let name = || source.name(column);
        let is_left_out = [labels, id].contains(&Some(column))
            || dropped.contains(&column)
            || !asked && (!chosen.is_empty() || carry.contains(&column));
        let is_suspect = || source.names.is_some() && NEVER_BY_DEFAULT.contains(&fold(&name()).as_str());
        let is_categorical = match source.kind(column) {
            _ if is_left_out => false,
            _ if categorical.contains(&column) => true,
            kind if !asked && options.column_names.is_none() && !source.kinds.is_empty() && is_suspect() => {
                if *kind == Kind::Number || all_text {
                    summary.warnings.push(format!(
                        "column {0} is left out, since its name suggests an id or a class; --labels {0} or \
                         --id {0} uses it as one, and --columns or --categorical makes it a feature",
                        name()
                    ));
                }
                false
            }
            Kind::Number => continue,
            Kind::Truth | Kind::Empty if asked => continue,
            Kind::Empty => false,
            _ if all_text => true,
            Kind::Dressed(example) => refuse!(
                "column {0} holds values such as {1}, which are not plain numbers; write them as numbers, \
                 or pass --drop {0} or --categorical {0}",
                name(),
                quoted(example)
            ),
            _ if asked => refuse!("--columns names {0}, which holds text; add --categorical {0}", name()),
            Kind::Text | Kind::Truth => false,
        };
        listed.insert(column, is_categorical);
    }
    // A separator at the end of each line makes no column.
    let mut width = source.width;
    while width > 0 && source.kind(width - 1) == &Kind::Empty && source.name(width - 1) == format!("c{width}")
    {
        let Some(false) = listed.get(&(width - 1)) else { break };
        listed.remove(&(width - 1));
        width -= 1;
    }
    if listed.len() == width && !listed.values().any(|&is_categorical| is_categorical) {
        refuse!(
            "none of its columns ({}) is left as a feature; --categorical codes text columns, and \
             --delimiter or --format says how to split the file",
            list((0..source.width).map(|column| source.name(column)))
        );
    }

    let name = |column: usize| source.name(column).into_owned();
    // The arrays beside a matrix may belong to another matrix in the next file.
    let has_loose_fields = matches!(source.format, Format::Npz | Format::Mat | Format::Hdf5);
    let remembered = |column: &usize| (*column < source.width || !has_loose_fields).then(|| name(*column));
    let columns = listed.iter().map(|(&position, &is_categorical)| Column {
        position,
        name: name(position),
        categories: is_categorical.then(Vec::new),
    });
    let features = (0..width).filter(|column| !listed.contains_key(column));
    Ok(Schema {
        width: width - listed.len(),
        names: source.names.is_some().then(|| features.map(name).collect()),
        image: source.image.filter(|_| listed.is_empty()),
        layout: Layout {
            columns: columns.collect(),
            labels: labels.as_ref().and_then(remembered),
            id: id.as_ref().and_then(remembered),
            carry: carry.iter().filter_map(remembered).collect(),
            missing_values: options.missing_values.clone(),
            first_index: source.first_index,
            key: source.key.clone(),
            pixel_range: None,
        },
    })
}
