//! One HDF5 dataset, or one member of its records, as an array.

use std::io::{self, Cursor, Read};
use std::ops::Range;

use hdf5_pure::{Dataset, Datatype, DatatypeByteOrder, FormatError};
use tangentia::{Error, Result};

use crate::formats::array::{Array, BATCH_BYTES, product, shape_text};
use crate::formats::element::{Element, Scalar};
use crate::input::damaged;
use crate::refuse;

/// Deflate packs about 1,030 bytes into one at best.
const MAX_EXPANSION: usize = 1100;

/// The decoder knows no plug-in filters, nor the oldest and the newest ways to lay out an array.
fn unsupported(cause: hdf5_pure::Error) -> String {
    let remedy = match cause {
        hdf5_pure::Error::Format(FormatError::InvalidLayoutVersion(1 | 2)) => {
            "this early layout is not read; load it and save it again with a current MATLAB or h5py"
        }
        _ => "unless it is damaged, save it with gzip or no compression, and without libver=\"latest\"",
    };
    format!("{cause}; {remedy}")
}

/// The shape of a dataset, if the file of `file_size` bytes could hold it.
pub fn checked_shape(dataset: &Dataset, file_size: u64) -> Result<Vec<usize>> {
    let lengths = |shape: Vec<u64>| shape.into_iter().map(|length| length as usize).collect::<Vec<_>>();
    let shape = lengths(dataset.shape().map_err(damaged)?);
    let chunk =
        lengths(dataset.chunk_shape().map_err(|cause| Error::Data(unsupported(cause)))?.unwrap_or_default());
    let size = dataset.element_size().map_err(damaged)? as usize;
    for declared in [&shape, &chunk] {
        if product(declared).saturating_mul(size.max(1)) > MAX_EXPANSION * file_size as usize {
            refuse!(
                "it declares {} values, more than the file can hold; export it again",
                shape_text(declared)
            );
        }
    }
    let stored = if chunk.is_empty() { Vec::new() } else { dataset.chunks().map_err(damaged)? };
    if stored.iter().any(|chunk| chunk.address.saturating_add(chunk.storage_size) > file_size) {
        return Err(damaged("a chunk lies beyond the end of the file"));
    }
    Ok(shape)
}

fn element(datatype: &Datatype) -> Option<Element> {
    let size = datatype.type_size() as usize;
    let (scalar, order) = match datatype {
        Datatype::FixedPoint(kind) => (Scalar::integer(size, kind.layout().signed())?, kind.byte_order()),
        Datatype::FloatingPoint(kind) => (Scalar::float(size)?, kind.byte_order()),
        Datatype::String { .. } => (Scalar::Utf8(size), DatatypeByteOrder::LittleEndian),
        Datatype::Enumeration { base_type, .. } => return element(base_type),
        _ => return None,
    };
    Some(Element { scalar, big_endian: order == DatatypeByteOrder::BigEndian })
}

/// The values of `datatype` that start `offset` bytes into each element of `dataset`.
pub fn array(
    dataset: &Dataset,
    mut datatype: &Datatype,
    offset: usize,
    mut shape: Vec<usize>,
) -> Result<Array> {
    let (record, length) = (dataset.element_size().map_err(damaged)? as usize, datatype.type_size() as usize);
    let row_bytes = product(shape.get(1..).unwrap_or_default()).saturating_mul(record).max(1);
    let rows = shape.first().copied().unwrap_or(1);
    // Whole chunks are read, so that none is unpacked twice.
    let chunk_rows =
        dataset.chunk_shape().map_err(damaged)?.and_then(|chunk| chunk.first().copied()).unwrap_or(1);
    let step = (4 * BATCH_BYTES).div_ceil(row_bytes).next_multiple_of(chunk_rows.max(1) as usize);
    if let Datatype::Array { base_type, dimensions } = datatype {
        shape.extend(dimensions.iter().map(|&length| length as usize));
        datatype = base_type;
    }
    let Some(element) = element(datatype).filter(|_| length > 0 && offset.saturating_add(length) <= record)
    else {
        refuse!("it holds neither real numbers nor text; save it as floats");
    };
    let part = offset..offset + length;
    let bytes = Raw { dataset: dataset.clone(), rows: 0..rows, step, record, part, block: Cursor::default() };
    Ok(Array { element, shape, fortran: false, bytes: Box::new(bytes) })
}

struct Raw {
    dataset: Dataset,
    rows: Range<usize>,
    step: usize,
    /// The bytes of an element, and those of them that are wanted.
    record: usize,
    part: Range<usize>,
    block: Cursor<Vec<u8>>,
}

impl Read for Raw {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.position() as usize == self.block.get_ref().len() && !self.rows.is_empty() {
            let block = self.dataset.read_raw_rows(self.rows.start as u64, self.step as u64);
            let mut block = block.map_err(|cause| io::Error::other(unsupported(cause)))?;
            if self.part.len() < self.record {
                block = block
                    .chunks_exact(self.record)
                    .flat_map(|all| &all[self.part.clone()])
                    .copied()
                    .collect();
            }
            self.rows.start += self.step;
            self.block = Cursor::new(block);
        }
        self.block.read(buffer)
    }
}
