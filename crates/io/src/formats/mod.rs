//! One file for each format, and the choice among them.

mod array;
pub mod delimited;
mod element;
mod guard;
mod idx;
mod lines;
mod matrix;
mod npy;
mod sparse;
mod svmlight;

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;
use tangentia::Result;

pub use self::guard::guard;
use crate::columns::names::make_unique;
use crate::input::Input;
use crate::source::{Job, Source};
use crate::summary::count;
use crate::{ReadOptions, refuse};

/// A kind of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// Delimited text: CSV, TSV and the like
    #[cfg_attr(feature = "clap", value(name = "csv", aliases = ["tsv", "text", "txt"]))]
    #[serde(rename = "csv")]
    Text,
    /// An Excel or OpenDocument workbook
    #[cfg_attr(feature = "clap", value(aliases = ["xls", "ods"]))]
    Xlsx,
    /// Parquet
    Parquet,
    /// A NumPy array
    Npy,
    /// NumPy arrays, or a SciPy sparse matrix
    Npz,
    /// MATLAB
    Mat,
    /// HDF5
    #[cfg_attr(feature = "clap", value(alias = "h5"))]
    Hdf5,
    /// AnnData
    H5ad,
    /// Matrix Market
    Mtx,
    /// A 10x Genomics folder or .h5 file
    #[cfg_attr(feature = "clap", value(name = "10x"))]
    #[serde(rename = "10x")]
    TenX,
    /// svmlight or LIBSVM
    #[cfg_attr(feature = "clap", value(aliases = ["libsvm", "svm"]))]
    Svmlight,
    /// IDX, as MNIST is stored
    Idx,
    /// CIFAR-10's binary files
    #[cfg_attr(feature = "clap", value(alias = "cifar"))]
    Cifar10,
    /// CIFAR-100's binary files
    Cifar100,
    /// PNG, JPEG, TIFF and BMP files
    Images,
}

impl Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Format::Text => "delimited text",
            Format::Xlsx => "workbook",
            Format::Parquet => "Parquet",
            Format::Npy | Format::Npz => "NumPy",
            Format::Mat => "MATLAB",
            Format::Hdf5 => "HDF5",
            Format::H5ad => "AnnData",
            Format::Mtx => "Matrix Market",
            Format::TenX => "10x Genomics",
            Format::Svmlight => "svmlight",
            Format::Idx => "IDX",
            Format::Cifar10 => "CIFAR-10",
            Format::Cifar100 => "CIFAR-100",
            Format::Images => "images",
        })
    }
}

pub fn expand(paths: &[PathBuf], _: &ReadOptions) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        refuse!("no data file was given");
    }
    Ok(paths.to_vec())
}

pub fn detect(input: &Input, options: &ReadOptions) -> Result<Format> {
    let text = || input.encoding(options).map(|encoding| encoding.decode(&input.head).0);
    Ok(match options.format {
        Some(format) => format,
        None if input.head.starts_with(npy::MAGIC) => Format::Npy,
        None if idx::recognises(&input.head) => Format::Idx,
        None if svmlight::recognises(&text()?) || input.extension() == "svm" => Format::Svmlight,
        None => Format::Text,
    })
}

/// Opens the first of `paths`, with any after it that make one source with it, and says how many it took.
pub fn open(paths: &[PathBuf], job: Job) -> Result<(Source, usize)> {
    let options = job.options;
    let names = options
        .column_names
        .as_deref()
        .map(|path| crate::columns::names::read_file(path, options))
        .transpose()?;
    let input = Input::open(&paths[0])?;
    let (mut source, taken) = match detect(&input, options)? {
        Format::Svmlight => {
            let others = if job.expected.is_none() { &paths[1..] } else { &[] };
            (svmlight::open(input, others, names.as_ref().map(Vec::len), job)?, 1 + others.len())
        }
        format => (open_file(input, format, job)?, 1),
    };
    if options.transpose && !matches!(source.format, Format::Npy | Format::Idx) {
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
}

pub fn open_file(input: Input, format: Format, job: Job) -> Result<Source> {
    let transposed = job.options.transpose;
    guard(|| match format {
        Format::Text => delimited::open(input, job),
        Format::Npy => npy::open(input.bytes())?.into_source(format, transposed),
        Format::Idx => idx::open(input.bytes())?.into_source(format, transposed),
        Format::Svmlight => svmlight::open(input, &[], None, job),
        _ => refuse!("{format} files cannot be read yet"),
    })
}
