//! Gives the decoder its pages, after checking the sizes that it would allocate on trust.

use std::io::{BufRead, BufReader};
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::input::read_exactly;
use crate::seekable::Seekable;

/// Zstandard packs about 32,000 equal bytes into one.
const MAX_EXPANSION: u64 = 1 << 16;

pub struct Chunks {
    pub file: Seekable,
    /// The most that a page may unpack to.
    pub page_bytes: u64,
}

fn too_large(what: &str) -> ParquetError {
    ParquetError::General(format!("a page declares more {what} than its column has"))
}

/// The unpacked size in a page's header: the second field, as a Thrift integer.
fn declared_size(header: &[u8]) -> Option<u64> {
    let [0x15, _, 0x15, digits @ ..] = header else { return None };
    let last = digits.iter().take(9).position(|digit| digit & 0x80 == 0)?;
    Some(digits[..=last].iter().rev().fold(0, |size, digit| size << 7 | u64::from(digit & 0x7f)) / 2)
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.file.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Seekable>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = BufReader::with_capacity(512, self.file.at(start));
        match declared_size(reader.fill_buf()?).unwrap_or(u64::MAX) <= self.page_bytes {
            true => Ok(reader),
            false => Err(too_large("bytes")),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        read_exactly(&mut self.file.at(start), length).map(Bytes::from).map_err(|_| too_large("bytes"))
    }
}

pub struct Pages {
    pages: SerializedPageReader<Chunks>,
    values: i64,
}

impl Pages {
    pub fn new(file: &Seekable, group: &RowGroupMetaData, leaf: usize) -> Result<Self> {
        let column = group.column(leaf);
        // Some writers get the column's unpacked size wrong, so it bounds only large pages.
        let declared = (column.uncompressed_size() as u64).min(file.size.saturating_mul(MAX_EXPANSION));
        let chunks = Arc::new(Chunks { file: file.clone(), page_bytes: declared.max(1 << 24) });
        let pages = SerializedPageReader::new(chunks, column, group.num_rows() as usize, None)?;
        Ok(Self { pages, values: column.num_values() })
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(page) = self.pages.get_next_page()? else { return Ok(None) };
        let most = if page.is_dictionary_page() { 8 * page.buffer().len() as i64 } else { self.values };
        if i64::from(page.num_values()) > most { Err(too_large("values")) } else { Ok(Some(page)) }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
