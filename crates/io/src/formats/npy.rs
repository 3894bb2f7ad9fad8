//! NumPy's .npy.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use tangentia::Result;

use super::array::Array;
use super::element::{Element, Scalar};
use crate::input::{Stream, damaged, read_exactly};
use crate::refuse;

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

const RECORDS: &str = "it holds records with named fields; save a plain 2-D array, or a CSV or Parquet table";

/// The parser allocates whatever length the header claims, and recurses on brackets: both are bounded first.
fn read_header(bytes: &mut Stream) -> Result<NpyHeader> {
    let mut header = read_exactly(bytes, 8)?;
    if !header.starts_with(MAGIC) {
        refuse!("it does not start as a .npy file; check --format");
    }
    let length_bytes = read_exactly(bytes, if header[6] == 1 { 2 } else { 4 })?;
    let length = length_bytes.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        refuse!("its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}; save a plain array");
    }
    let mut text = read_exactly(bytes, length)?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        refuse!("{RECORDS}");
    }
    if text.windows(3).any(|letters| letters == b"'|O") {
        refuse!(
            "it holds pickled Python objects, which are never loaded; save it after .astype(float) or .astype(str)"
        );
    }
    // Python 2 wrote lengths as 3L.
    for at in 1..text.len() {
        if text[at] == b'L' && text[at - 1].is_ascii_digit() {
            text[at] = b' ';
        }
    }
    header.extend(length_bytes.into_iter().chain(text));
    NpyHeader::from_reader(&header[..]).map_err(damaged)
}
