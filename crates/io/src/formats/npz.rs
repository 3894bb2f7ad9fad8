//! NumPy's .npz, a zip archive of .npy files, and SciPy's sparse matrices in it.

use std::io::{self, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use tangentia::Result;
use zip::{CompressionMethod, ZipArchive};

use super::container::{self, Item, named, needed};
use super::matrix::from_rows;
use super::npy;
use super::sparse::{Compressed, from_entries};
use crate::input::{Stream, damaged};
use crate::seekable::Seekable;
use crate::source::{Job, Source};
use crate::{Format, refuse};

pub fn open(file: Seekable, job: Job) -> Result<Source> {
    let mut archive = ZipArchive::new(io::BufReader::new(file.clone())).map_err(damaged)?;
    let mut items = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(damaged)?;
        let Some(name) = String::from_utf8_lossy(member.name_raw()).strip_suffix(".npy").map(str::to_owned)
        else {
            continue;
        };
        // The archive lends out one member at a time, but a sparse matrix is read from two at once.
        let (method, size, checksum) = (member.compression(), member.compressed_size(), member.crc32());
        let start = file.at(member.data_start().unwrap_or(file.size));
        items.push(Item::array(name, move || {
            let stored = start.clone().take(size);
            let bytes: Stream = match method {
                CompressionMethod::Stored => Box::new(stored),
                CompressionMethod::Deflated => Box::new(DeflateDecoder::new(stored)),
                _ => refuse!("it is packed in a way that NumPy does not use; save it with numpy.savez"),
            };
            npy::open(Box::new(Checked { bytes: CrcReader::new(bytes), checksum }))
        }));
    }
    if items.is_empty() {
        refuse!("it is a zip archive with no .npy files; unpack it, or if it is a workbook save it as .xlsx");
    }
    match ["format", "shape", "data"].iter().all(|name| named(&items, name).is_some()) {
        true => open_sparse(&items, job),
        false => container::open(&items, Format::Npz, job),
    }
}

fn open_sparse(items: &[Item], job: Job) -> Result<Source> {
    let (array, transposed) = (|name| needed(items, name)?.dense(), job.options.transpose);
    let Ok(shape) = <[usize; 2]>::try_from(array("shape")?.into_indices()?) else {
        refuse!("its sparse array is not 2-D; reshape it");
    };
    let mut values = array("data")?;
    match needed(items, "format")?.texts()?.concat().as_str() {
        layout @ ("csr" | "csc") => {
            let (starts, indices) = (array("indptr")?, array("indices")?);
            let matrix = Compressed { shape, by_rows: layout == "csr", starts, indices, values };
            matrix.into_source(Format::Npz, transposed, job.context)
        }
        "coo" => {
            let mut axes =
                [(shape[0], array("row")?.into_indices()?), (shape[1], array("col")?.into_indices()?)];
            axes.rotate_left(usize::from(transposed));
            let ([(height, rows), (width, columns)], values) =
                (axes, values.element.floats(&values.read_all()?));
            if rows.len() != values.len() || columns.len() != values.len() {
                refuse!("the parts of its sparse matrix differ in length; export it again");
            }
            let entries = (0..values.len()).map(|entry| (rows[entry], columns[entry], values[entry]));
            from_rows(Format::Npz, from_entries([height, width], entries, job.context)?)
        }
        layout => refuse!("its sparse layout {layout:?} is not read; save it after .tocsr()"),
    }
}

/// Compares the checksum at the end.
struct Checked {
    bytes: CrcReader<Stream>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if !buffer.is_empty() && self.bytes.crc().sum() != self.checksum => {
                Err(io::Error::other("wrong checksum"))
            }
            count => Ok(count),
        }
    }
}
