//! Parquet: a table of plain columns, or one column of lists with the others beside it.

mod column;
mod declared;
mod pages;
mod reader;

use std::collections::HashMap;
use std::path::Path;

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use tangentia::Result;

use self::column::kind;

use self::reader::{Matrix, ParquetReader, Text};
use super::guard;
use crate::columns::names::fold;
use crate::input::{Input, damaged, read_exactly};
use crate::seekable::Seekable;
use crate::source::{Field, Job, Kind, Purpose, Source};
use crate::summary::list;
use crate::{Format, refuse};

const MAX_DEPTH: usize = 64;
const PANDAS_INDEX: &str = "__index_level_0__";

struct Leaf {
    index: usize,
    name: String,
    kind: Kind,
    is_list: bool,
    /// Whether it is all of a top-level column, and not part of a struct or map.
    is_whole: bool,
}

fn metadata(file: &Seekable) -> Result<ParquetMetaData> {
    let last = |bytes: u64| match file.size.checked_sub(bytes) {
        Some(start) => read_exactly(&mut file.at(start), bytes as usize),
        None => Err(damaged("it is shorter than its footer")),
    };
    let [a, b, c, d, b'P', b'A', b'R', b'1'] = last(8)?[..] else {
        return Err(damaged("it does not end as an unencrypted Parquet file does"));
    };
    let footer = last(8 + u64::from(u32::from_le_bytes([a, b, c, d])))?;
    match declared::schema_depth(&footer) {
        Some(..=MAX_DEPTH) => {
            ParquetMetaDataReader::decode_metadata(&footer[..footer.len() - 8]).map_err(damaged)
        }
        Some(_) => refuse!("its columns nest over {MAX_DEPTH} deep; flatten them"),
        None => Err(damaged("its schema is not well formed")),
    }
}

/// Whether `path` is a sound file with no rows, as Spark leaves among its parts.
pub fn is_empty(path: &Path, job: Job) -> bool {
    let read = || metadata(&Seekable::new(Input::open(path, job.context)?, job.context)?);
    guard(job.context, read).is_ok_and(|metadata| metadata.file_metadata().num_rows() == 0)
}

pub fn open(file: Seekable, path: &Path, job: Job) -> Result<Source> {
    let metadata = metadata(&file)?;
    let leaves = leaves(&metadata);
    let row_count = Some(metadata.file_metadata().num_rows() as usize);
    let picked = pick_list(&leaves, job)?;
    let is_column = |leaf: &&Leaf| picked.is_none() && !leaf.is_list && leaf.name != PANDAS_INDEX;
    let others = leaves.iter().filter(|leaf| picked.is_none_or(|list| list.index != leaf.index));
    let (columns, beside): (Vec<_>, Vec<_>) = others.partition(is_column);

    let field = |leaf: &&Leaf| match leaf.name.as_str() {
        PANDAS_INDEX => (Field::index(leaves.iter().map(|leaf| &leaf.name)), Text::Leaf(leaf.index)),
        name @ "id" => (Field::new(name, Purpose::Id), Text::Leaf(leaf.index)),
        name => (Field::new(name, Purpose::None), Text::Leaf(leaf.index)),
    };
    // A partitioned table keeps some of its columns in the names of its folders, as in year=2024.
    let folders = path.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    let partitions =
        folders.map(|(name, value)| (Field::new(name, Purpose::None), Text::Constant(value.to_owned())));
    let (fields, texts) = beside.iter().map(field).chain(partitions).unzip();

    let matrix = match picked {
        Some(list) => Matrix::list(&file, &metadata, list.index, job)?,
        None => Matrix::Columns(columns.iter().map(|leaf| leaf.index).collect()),
    };
    let width = matrix.width();
    let source = Source::new(
        Format::Parquet,
        width,
        ParquetReader::new(file, metadata, matrix, texts, job.markers()),
    )?;
    let source = Source { fields, row_count, ..source };
    let is_choice = leaves.iter().filter(|leaf| leaf.is_list).count() > 1 || !job.options.columns.is_empty();
    Ok(match picked {
        Some(list) => Source {
            key: is_choice.then(|| list.name.clone()),
            notes: vec![format!("the features are the lists in column {} (--columns, --drop)", list.name)],
            ..source
        },
        None => Source {
            names: Some(columns.iter().map(|leaf| leaf.name.clone()).collect()),
            kinds: columns.iter().map(|leaf| leaf.kind.clone()).collect(),
            ..source
        },
    })
}

fn leaves(metadata: &ParquetMetaData) -> Vec<Leaf> {
    let (schema, mut parts) = (metadata.file_metadata().schema_descr(), HashMap::new());
    (0..schema.num_columns())
        .for_each(|leaf| *parts.entry(schema.get_column_root_idx(leaf)).or_insert(0) += 1);
    let leaf = |index: usize| {
        let (column, is_whole) = (schema.column(index), parts[&schema.get_column_root_idx(index)] == 1);
        let is_list = column.max_rep_level() > 0;
        let name = if is_list && is_whole {
            schema.get_column_root(index).name().to_owned()
        } else {
            column.path().string()
        };
        Leaf { index, name, kind: kind(&column), is_list, is_whole }
    };
    (0..schema.num_columns()).map(leaf).collect()
}

/// The list column that holds the features, unless the options or the model ask for plain columns.
fn pick_list<'a>(leaves: &'a [Leaf], job: Job) -> Result<Option<&'a Leaf>> {
    let options = job.options;
    let names = |option: &[String], leaf: &Leaf| {
        option.iter().flat_map(|value| value.split(',')).any(|word| word == leaf.name)
    };
    let is_candidate = |leaf: &&Leaf| {
        leaf.is_list && leaf.is_whole && leaf.kind != Kind::Text && !names(&options.drop, leaf)
    };
    let lists: Vec<_> = leaves.iter().filter(is_candidate).collect();
    let choices = || list(lists.iter().map(|leaf| &leaf.name));
    if let Some(key) = &options.key {
        let Some(found) = lists.iter().find(|leaf| leaf.name == *key) else {
            refuse!("--key names {key:?}, which is no column of lists of numbers; those are: {}", choices());
        };
        return Ok(Some(found));
    }
    let asked: Vec<_> = lists.iter().filter(|leaf| names(&options.columns, leaf)).collect();
    let remembered = job
        .expected
        .and_then(|schema| lists.iter().find(|leaf| Some(&leaf.name) == schema.layout.key.as_ref()));
    let first_feature = job.expected.and_then(|schema| schema.names.as_ref()?.first()).map(|name| fold(name));
    let is_wanted_plain = |leaf: &Leaf| {
        !leaf.is_list
            && (names(&options.columns, leaf)
                || first_feature.as_ref().is_some_and(|name| *name == fold(&leaf.name)))
    };
    match (&asked[..], remembered, &lists[..]) {
        ([only], ..) => Ok(Some(only)),
        ([], Some(same), _) => Ok(Some(same)),
        ([], ..) if lists.is_empty() || leaves.iter().any(is_wanted_plain) => Ok(None),
        ([], _, [only]) => Ok(Some(only)),
        _ => refuse!("it has several list columns; pick one with --columns: {}", choices()),
    }
}
