//! One file for each format, and the choice among them.

mod array;
mod cifar;
mod container;
pub mod delimited;
mod element;
mod folder;
mod format;
mod guard;
mod hdf5;
mod idx;
mod images;
mod lines;
mod mat;
mod matrix;
mod mtx;
mod npy;
mod npz;
mod parquet;
mod sparse;
mod svmlight;
mod tenx;
mod xlsx;

use std::path::PathBuf;

use tangentia::Result;

pub use self::folder::expand;
pub use self::format::{Format, detect};
pub use self::guard::guard;
pub use self::hdf5::GRAPH_KEY;
pub use self::images::is_image;
use crate::columns::names::{make_unique, read_file};
use crate::input::Input;
use crate::refuse;
use crate::seekable::Seekable;
use crate::source::{Job, Source};
use crate::summary::count;

/// Opens the first of `paths`, with any after it that make one source with it, and says how many it took.
pub fn open(paths: &[PathBuf], job: Job) -> Result<(Source, usize)> {
    guard(job.context, || {
        let names = job.options.column_names.as_deref().map(|path| read_file(path, job)).transpose()?;
        let (mut source, taken) = open_first(paths, names.as_ref().map(Vec::len), job)?;
        let has_keys = [Format::Npz, Format::Mat, Format::Hdf5, Format::H5ad, Format::Xlsx, Format::Parquet];
        if let Some(key) = job.options.key.as_ref().filter(|_| !has_keys.contains(&source.format)) {
            source.notes.push(format!("--key {key} has no use in this format ({})", source.format));
        }
        // Arrays swap their axes as they open, and 10x files are always read with cells as rows.
        let is_done =
            [Format::Npy, Format::Idx, Format::Npz, Format::Mat, Format::Hdf5, Format::Mtx, Format::TenX];
        if job.options.transpose && !is_done.contains(&source.format) {
            source = matrix::transpose(source, job)?;
        }
        if let Some(names) = names {
            if names.len() != source.width {
                let (columns, names) = (count(source.width, "column"), count(names.len(), "name"));
                refuse!("it has {columns}, but --column-names lists {names}; give one name for each column");
            }
            source.names = Some(names);
        }
        source.notes.extend(source.names.as_deref_mut().and_then(make_unique));
        Ok((source, taken))
    })
}

fn open_first(paths: &[PathBuf], named_width: Option<usize>, job: Job) -> Result<(Source, usize)> {
    let path = &paths[0];
    if path.is_dir() {
        return Ok((images::open_folder(path, job)?, 1));
    }
    let input = Input::open(path, job.context)?;
    Ok(match detect(&input, job.options)? {
        Format::Svmlight => {
            let others = if job.expected.is_none() { &paths[1..] } else { &[] };
            (svmlight::open(input, others, named_width, job)?, 1 + others.len())
        }
        Format::Images => {
            let taken = 1 + paths[1..].iter().take_while(|path| images::is_image(path)).count();
            (images::open_files(&paths[..taken], job)?, taken)
        }
        format => (open_file(input, format, job)?, 1),
    })
}

pub fn open_file(input: Input, format: Format, job: Job) -> Result<Source> {
    let (transposed, path) = (job.options.transpose, input.path.clone());
    let seekable = |input| Seekable::new(input, job.context);
    match format {
        Format::Text => delimited::open(input, job),
        Format::Xlsx => xlsx::open(seekable(input)?, job),
        Format::Parquet => parquet::open(seekable(input)?, &path, job),
        Format::Npy => npy::open_file(input, job),
        Format::Npz => npz::open(seekable(input)?, job),
        Format::Mat if !hdf5::starts_at(&input.head, 512) => mat::open(input.bytes(), job),
        Format::Mat | Format::Hdf5 | Format::H5ad => hdf5::open(seekable(input)?, format == Format::Mat, job),
        Format::TenX if hdf5::starts_at(&input.head, 0) => hdf5::open(seekable(input)?, false, job),
        Format::TenX => tenx::open(input, job),
        Format::Mtx if job.options.format.is_none() && tenx::has_names(&path) => tenx::open(input, job),
        Format::Mtx => mtx::open(input, format, transposed, job),
        Format::Svmlight => svmlight::open(input, &[], None, job),
        Format::Idx => idx::open(input.bytes())?.into_source(format, transposed),
        Format::Cifar10 | Format::Cifar100 => cifar::open(input, format),
        Format::Images => images::open_files(&[path], job),
    }
}
