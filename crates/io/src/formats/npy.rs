//! NumPy's .npy.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use rayon::prelude::*;
use tangentia::{Result, Rows};

use super::array::{Array, BATCH_BYTES, product};
use super::element::{Element, Scalar};
use crate::batch::{Batch, Request};
use crate::input::{Input, Stream, damaged, read_exactly};
use crate::seekable::Seekable;
use crate::source::{Job, Reader, Source};
use crate::{Format, refuse};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 16;

pub fn open(mut bytes: Stream) -> Result<Array> {
    let header = read_header(&mut bytes)?;
    let DType::Plain(kind) = header.dtype() else { refuse!("{RECORDS}") };
    let size = kind.num_bytes().unwrap_or(0);
    let scalar = match kind.type_char() {
        TypeChar::Bool | TypeChar::Uint => Scalar::integer(size, false),
        TypeChar::Int => Scalar::integer(size, true),
        TypeChar::Float => Scalar::float(size),
        TypeChar::ByteStr => Some(Scalar::Utf8(size)),
        TypeChar::UnicodeStr => Some(Scalar::Utf32(size)),
        _ => None,
    };
    let Some(scalar) = scalar else {
        refuse!("its type {kind} is not a real number of up to 64 bits; save it after .astype(float)");
    };
    Ok(Array {
        element: Element { scalar, big_endian: kind.endianness() == Endianness::Big },
        shape: header.shape().iter().map(|&length| length as usize).collect(),
        fortran: header.order() == Order::Fortran,
        bytes,
    })
}

/// Opens a .npy file on its own. All threads copy a plain file of floats straight into place.
pub fn open_file(input: Input, job: Job) -> Result<Source> {
    let (start, is_plain) = (data_start(&input.head), input.size.is_some());
    let (file, bytes): (_, Stream) = match is_plain {
        true => {
            Seekable::new(input, job.context).map(|file| (Some(file.at(start)), Box::new(file) as Stream))?
        }
        false => (None, input.bytes()),
    };
    let array = open(bytes)?;
    let is_ready = array.element == Element { scalar: Scalar::F32, big_endian: cfg!(target_endian = "big") }
        && !array.fortran
        && !job.options.transpose;
    let cells = product(&array.shape);
    let file = file.filter(|file| is_ready && file.size.checked_sub(start) == (cells as u64).checked_mul(4));
    let source = array.into_source(Format::Npy, job.options.transpose)?;
    let Some(file) = file else { return Ok(source) };
    Ok(Source { reader: Box::new(InPlace { file, start, cells, batches: Some(source.reader) }), ..source })
}

struct InPlace {
    file: Seekable,
    start: u64,
    cells: usize,
    /// For any request but one for everything. `None` once that has been read.
    batches: Option<Box<dyn Reader>>,
}

impl Reader for InPlace {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let Some(batches) = &mut self.batches else { return Ok(None) };
        if !(request.keeps_all && request.numbers.is_all() && request.texts.is_empty()) {
            return batches.next(request);
        }
        let Ok(mut cells) = bytemuck::allocation::try_zeroed_vec::<f32>(self.cells) else {
            refuse!("its {} MB do not fit in memory; fit on a sample of its rows", self.cells / 250_000);
        };
        let parts = bytemuck::cast_slice_mut(&mut cells).par_chunks_mut(BATCH_BYTES).enumerate();
        let read = |(part, bytes)| self.file.at(self.start + (part * BATCH_BYTES) as u64).read_exact(bytes);
        parts.try_for_each(read).map_err(damaged)?;
        self.batches = None;
        Ok(Some(Batch { numbers: Rows::dense(request.numbers.width, cells)?, texts: Vec::new() }))
    }
}

/// Where the values start: after the signature, the version, the header's length and the header.
fn data_start(head: &[u8]) -> u64 {
    let end = if head.get(6) == Some(&1) { 10 } else { 12 };
    head.get(8..end).unwrap_or_default().iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte))
        + end as u64
}

const RECORDS: &str = "it holds records with named fields; save a plain 2-D array, or a CSV or Parquet table";

/// The parser allocates whatever length the header claims, and recurses on brackets: both are bounded first.
fn read_header(bytes: &mut Stream) -> Result<NpyHeader> {
    let mut header = read_exactly(bytes, 12)?;
    if !header.starts_with(MAGIC) {
        refuse!("it does not start as a .npy file; check --format");
    }
    let length = (data_start(&header) as usize).saturating_sub(header.len());
    if length > MAX_HEADER_BYTES {
        refuse!("its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}; save a plain array");
    }
    let mut text = read_exactly(bytes, length)?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        refuse!("{RECORDS}");
    }
    if text.windows(3).any(|letters| letters == b"'|O") {
        refuse!(
            "it holds pickled Python objects, which are never loaded; save it after .astype(float) or \
             .astype(str)"
        );
    }
    // Python 2 wrote lengths as 3L.
    for at in 1..text.len() {
        if text[at] == b'L' && text[at - 1].is_ascii_digit() {
            text[at] = b' ';
        }
    }
    header.extend(text);
    NpyHeader::from_reader(&header[..]).map_err(damaged)
}
