//! AnnData's .h5ad, in today's layout and in the older ones that keep tables as records.

use tangentia::Result;

use super::walk::categorical;
use crate::Format;
use crate::formats::container::{Item, named, pick};
use crate::formats::matrix::with_fields;
use crate::source::{Field, Job, Purpose, Source};

pub const GRAPH_KEY: &str = "obsp/connectivities";

/// Keys, and where older files keep the same thing.
const OLDER_KEYS: [(&str, &str); 4] = [
    ("raw/X", "raw.X"),
    ("raw/var", "raw.var"),
    (GRAPH_KEY, "uns/neighbors/connectivities"),
    ("obsp/distances", "uns/neighbors/distances"),
];

pub fn open(items: &[Item], job: Job) -> Result<Source> {
    let mut items = items.to_vec();
    for item in &mut items {
        if let Some((key, older)) = OLDER_KEYS.iter().find(|(_, older)| item.name.starts_with(older)) {
            item.name = item.name.replacen(older, key, 1);
        }
    }
    let remembered =
        job.expected.and_then(|schema| schema.layout.key.as_deref()).filter(|key| key.contains('/'));
    let key = job.options.key.as_deref().or(remembered).unwrap_or("X");
    let key = OLDER_KEYS.iter().find(|(_, older)| *older == key).map_or(key, |(key, _)| key);
    let matrix = pick(&items, Some(key), job)?;
    let mut source = matrix.source(Format::H5ad, false, job)?;
    source.key = Some(matrix.name.clone()).filter(|key| key != "X");
    source.notes.push(format!("the matrix is {} (--key)", matrix.name));

    let index =
        |table: &str| ["_index", "index"].iter().find_map(|name| named(&items, &format!("{table}/{name}")));
    let genes = match matrix.name.split('/').next() {
        Some("X" | "layers") => index("var"),
        Some("raw") => index("raw/var"),
        _ => None,
    };
    source.names = genes.map(Item::texts).transpose()?.filter(|names| names.len() == source.width);

    let cells = index("obs").map(|item| &item.name);
    let field = |item: &Item| {
        let name = item.name.strip_prefix("obs/").filter(|name| !name.starts_with("__categories/"))?;
        if Some(&item.name) == cells {
            let taken = items.iter().filter_map(|item| item.name.strip_prefix("obs/"));
            return Some((Field::index(taken), item.loader()));
        }
        let places = [format!("obs/__categories/{name}"), format!("uns/{name}_categories")];
        let categories = places.iter().find_map(|place| named(&items, place)).filter(|_| item.is_numeric());
        let decoded = categories.map(|categories| categorical(name.to_owned(), item, categories));
        Some((Field::new(name, Purpose::None), decoded.as_ref().unwrap_or(item).loader()))
    };
    let fields = items.iter().filter(|item| item.is_beside(source.row_count)).filter_map(field).collect();
    Ok(with_fields(source, fields))
}
