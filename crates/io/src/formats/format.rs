//! The formats, and how a file's is told from its first bytes.

use std::fmt::{self, Display};

use serde::Serialize;
use tangentia::Result;

use super::{cifar, hdf5, idx, images, npy, svmlight};
use crate::input::Input;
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
    /// An Excel workbook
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

const SIGNATURES: [(&[u8], Format); 6] = [
    (npy::MAGIC, Format::Npy),
    (b"PAR1\x15", Format::Parquet),
    (hdf5::MAGIC, Format::Hdf5),
    (b"MATLAB 5.0 MAT", Format::Mat),
    (b"MATLAB 7.", Format::Mat),
    (b"PK\x03\x04", Format::Npz),
];

const UNPACK: &str = "is compressed, and only gzip is read in place; unpack it, or pipe it to - as DATA";
const NOT_READ: [(&[u8], &str); 10] = [
    (b"\xfd7zXZ\0", UNPACK),
    (b"\x28\xb5\x2f\xfd", UNPACK),
    (b"BZh9", UNPACK),
    (b"\x80\x02", PICKLE),
    (b"\x80\x03", PICKLE),
    (b"\x80\x04", PICKLE),
    (b"\x80\x05", PICKLE),
    (b"\xd0\xcf\x11\xe0", "is an .xls or password-protected workbook; save it as a plain .xlsx or as CSV"),
    (b"ARROW1\0", "is an Arrow or Feather file; save it as Parquet"),
    (b"{\"", "is JSON; save it as CSV, Parquet or .npy"),
];
const PICKLE: &str = "is a Python pickle, which is never loaded; save the array with numpy.save";

/// The format of a file. Its content decides, and its extension only where that leaves a doubt.
pub fn detect(input: &Input, options: &ReadOptions) -> Result<Format> {
    let (head, extension) = (&input.head[..], input.extension());
    let signed =
        SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)).map(|&(_, format)| format);
    let is_workbook =
        || extension == "xlsx" || memchr::memmem::find(head, b"xl/").is_some() && extension != "npz";
    match options.format.or(signed).or_else(|| cifar::recognise(input)) {
        Some(Format::Npz) if options.format.is_none() && is_workbook() => return Ok(Format::Xlsx),
        Some(format) => return Ok(format),
        None => {}
    }
    if let Some((_, reason)) = NOT_READ.iter().find(|(signature, _)| head.starts_with(signature)) {
        refuse!("it {reason}");
    }
    if idx::recognises(head) {
        return Ok(Format::Idx);
    }
    let text = input.encoding(options)?.decode(head).0;
    let is_binary = text.bytes().filter(|&byte| byte < b'\t').count() * 20 > text.len();
    Ok(match extension.as_str() {
        _ if text.get(..14).is_some_and(|start| start.eq_ignore_ascii_case("%%MatrixMarket")) => Format::Mtx,
        _ if images::is_image(&input.path) => Format::Images,
        "mtx" => Format::Mtx,
        "parquet" => Format::Parquet,
        "h5" | "hdf5" | "h5ad" => Format::Hdf5,
        "mat" if is_binary => Format::Mat,
        _ if is_binary => refuse!(
            "it is in no format that can be read; save it as CSV, Parquet or .npy, or pass --format or \
             --encoding"
        ),
        "svm" | "libsvm" | "svmlight" => Format::Svmlight,
        _ if svmlight::recognises(&text) => Format::Svmlight,
        _ => Format::Text,
    })
}
