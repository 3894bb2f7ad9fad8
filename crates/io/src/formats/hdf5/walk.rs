//! Lists what an HDF5 file holds. A group that stands for one array, such as a sparse matrix, is one item.

use std::collections::HashMap;
use std::sync::Arc;

use hdf5_pure::{AttrValue, Dataset, Datatype, Group, Object, VariableLengthType};
use tangentia::{Context, Result};

use super::dataset::{array, checked_shape};
use crate::formats::array::Array;
use crate::formats::container::{Content, Item, MAX_DEPTH, named, needed};
use crate::formats::mat::{COMPLEX, NOT_NUMBERS};
use crate::formats::sparse::Compressed;
use crate::input::damaged;
use crate::refuse;

/// Links may form cycles, so the depth alone does not bound a walk.
const MAX_OBJECTS: usize = 100_000;

type Attributes = HashMap<String, AttrValue>;

struct Walk<'a> {
    items: Vec<Item>,
    objects: usize,
    file_size: u64,
    is_matlab: bool,
    context: &'a Context,
}

pub fn items(root: &Group, file_size: u64, is_matlab: bool, context: &Context) -> Result<Vec<Item>> {
    let mut walk = Walk { items: Vec::new(), objects: 0, file_size, is_matlab, context };
    walk.group(root, "", 0)?;
    Ok(walk.items)
}

fn text<'a>(attributes: &'a Attributes, name: &str) -> Option<&'a str> {
    attributes.get(name)?.as_str()
}

/// Looks up `codes` among `categories`. A negative code is a missing cell.
pub fn categorical(name: String, codes: &Item, categories: &Item) -> Item {
    let (shape, codes, categories) = (codes.shape.clone(), codes.clone(), categories.clone());
    let read = move || {
        let categories = categories.texts()?;
        Ok(codes
            .dense()?
            .into_indices()?
            .iter()
            .map(|&code| categories.get(code).cloned().unwrap_or_default())
            .collect())
    };
    Item { name, shape, content: Content::Text(Arc::new(read)) }
}

fn masked(name: String, values: &Item, mask: &Item) -> Item {
    let (shape, values, mask) = (values.shape.clone(), values.clone(), mask.clone());
    let read = move || {
        let cells = values.texts()?.into_iter().zip(mask.dense()?.into_indices()?);
        Ok(cells.map(|(cell, is_missing)| if is_missing == 0 { cell } else { String::new() }).collect())
    };
    Item { name, shape, content: Content::Text(Arc::new(read)) }
}

impl Walk<'_> {
    fn group(&mut self, group: &Group, prefix: &str, depth: usize) -> Result<()> {
        let first = self.items.len();
        let (datasets, groups) = (group.datasets().map_err(damaged)?, group.groups().map_err(damaged)?);
        self.objects += datasets.len() + groups.len();
        self.context.check()?;
        if depth > MAX_DEPTH || self.objects > MAX_OBJECTS {
            refuse!(
                "it has over {MAX_OBJECTS} objects, or groups over {MAX_DEPTH} deep; save the matrix alone"
            );
        }
        for (name, dataset) in group.iter_datasets().map_err(damaged)? {
            let name = format!("{prefix}{name}");
            match self.dataset(dataset, &name) {
                Ok(items) => self.items.extend(items),
                Err(reason) => self.items.push(Item::unreadable(name, reason)),
            }
        }
        // MATLAB keeps the contents of cells and objects in groups such as #refs#.
        for name in groups.iter().filter(|name| !name.starts_with('#')) {
            self.group(&group.group(name).map_err(damaged)?, &format!("{prefix}{name}/"), depth + 1)?;
        }
        let attributes = group.attrs().unwrap_or_default();
        let part = |name: &str| named(&self.items[first..], &format!("{prefix}{name}"));
        // A data frame names the column that is its index.
        let index = text(&attributes, "_index").and_then(part).map(|item| item.name.clone());
        let name = prefix.trim_end_matches('/').to_owned();
        let whole = match (part("codes").zip(part("categories")), part("values").zip(part("mask"))) {
            _ if depth == 0 || index.is_some() => None,
            (Some((codes, categories)), _) => Some(categorical(name, codes, categories)),
            (_, Some((values, mask))) if attributes.contains_key("encoding-type") => {
                Some(masked(name, values, mask))
            }
            _ => sparse(name, &self.items[first..], &attributes),
        };
        if let Some(whole) = whole {
            let parts =
                ["codes", "categories", "values", "mask", "data", "indices", "indptr", "ir", "jc", "shape"];
            let mut inside = self.items.split_off(first);
            inside.retain(|item| !parts.contains(&&item.name[prefix.len()..]));
            self.items.extend([whole].into_iter().chain(inside));
        }
        if let Some(index) = self.items[first..].iter_mut().find(|item| Some(&item.name) == index.as_ref()) {
            index.name = format!("{prefix}_index");
        }
        Ok(())
    }

    fn dataset(&self, dataset: Dataset, name: &str) -> Result<Vec<Item>> {
        let (shape, datatype) =
            (checked_shape(&dataset, self.file_size)?, dataset.datatype().map_err(damaged)?);
        let part = |name: String, datatype: Datatype, offset: u64| {
            let (dataset, shape) = (dataset.clone(), shape.clone());
            Item::array(name, move || array(&dataset, &datatype, offset as usize, shape.clone()))
        };
        let attributes = if self.is_matlab { dataset.attrs().map_err(damaged)? } else { Attributes::new() };
        let (class, file_size, name) = (text(&attributes, "MATLAB_class"), self.file_size, name.to_owned());
        Ok(match datatype {
            _ if attributes.contains_key("MATLAB_empty") => Vec::new(),
            _ if attributes.contains_key("MATLAB_object_decode") => refuse!("{NOT_NUMBERS}"),
            Datatype::Compound { .. } if self.is_matlab => refuse!("{COMPLEX}"),
            Datatype::Compound { members, .. } => members
                .into_iter()
                .map(|m| part(format!("{name}/{}", m.name), m.datatype, m.byte_offset))
                .collect(),
            Datatype::VariableLength(VariableLengthType::String(_)) => {
                let read = move || dataset.read_string().map_err(damaged);
                vec![Item { name, shape, content: Content::Text(Arc::new(read)) }]
            }
            _ if class == Some("char") => {
                let shape = shape.last().copied().into_iter().collect();
                vec![Item {
                    name,
                    shape,
                    content: Content::Text(Arc::new(move || matlab_lines(&dataset, file_size))),
                }]
            }
            _ if class == Some("cell") => {
                let cell = move |object| match object {
                    Object::Dataset(cell) => Ok(matlab_lines(&cell, file_size)?.concat()),
                    _ => refuse!("{NOT_NUMBERS}"),
                };
                let read = move || dataset.dereference().map_err(damaged)?.into_iter().map(cell).collect();
                vec![Item { name, shape, content: Content::Text(Arc::new(read)) }]
            }
            // MATLAB writes its column-major arrays with their axes reversed.
            _ if self.is_matlab => vec![Item::array(name, move || {
                let stored = array(&dataset, &datatype, 0, shape.clone())?;
                Ok(Array { shape: stored.shape.iter().rev().copied().collect(), fortran: true, ..stored })
            })],
            _ => vec![part(name, datatype, 0)],
        })
    }
}

fn matlab_lines(dataset: &Dataset, file_size: u64) -> Result<Vec<String>> {
    let (attributes, shape) = (dataset.attrs().map_err(damaged)?, checked_shape(dataset, file_size)?);
    match text(&attributes, "MATLAB_class") {
        _ if attributes.contains_key("MATLAB_empty") => Ok(Vec::new()),
        Some("char") => crate::formats::mat::lines(
            &dataset.read_u16().map_err(damaged)?,
            shape.last().copied().unwrap_or(1),
        ),
        _ => refuse!("{NOT_NUMBERS}"),
    }
}

/// The sparse matrix of AnnData, of 10x or of MATLAB that the group `name` holds in `parts`.
fn sparse(name: String, parts: &[Item], attributes: &Attributes) -> Option<Item> {
    let part = |part: &str| needed(parts, &format!("{name}/{part}")).ok().cloned();
    let lengths =
        |key| Some(attributes.get(key)?.to_u64s()?.iter().map(|&length| length as usize).collect::<Vec<_>>());
    let (starts, indices, values) =
        (part("indptr").or_else(|| part("jc"))?, part("indices").or_else(|| part("ir"))?, part("data")?);
    let shape = lengths("shape")
        .or_else(|| lengths("h5sparse_shape"))
        .or_else(|| Some(vec![*lengths("MATLAB_sparse")?.first()?, starts.shape.first()?.checked_sub(1)?]))
        .or_else(|| part("shape")?.dense().ok()?.into_indices().ok())?;
    let layout = text(attributes, "encoding-type").or(text(attributes, "h5sparse_format"));
    let (sides, by_rows) =
        (shape[..].try_into().ok()?, layout.is_some_and(|layout| layout.starts_with("csr")));
    // Only 10x and MATLAB leave the layout unsaid, and both store columns.
    if layout.is_none() && part("barcodes").or_else(|| part("jc")).is_none() {
        return None;
    }
    let open = move || {
        Ok(Compressed {
            shape: sides,
            by_rows,
            starts: starts.dense()?,
            indices: indices.dense()?,
            values: values.dense()?,
        })
    };
    Some(Item { name, shape, content: Content::Sparse(Arc::new(open)) })
}
