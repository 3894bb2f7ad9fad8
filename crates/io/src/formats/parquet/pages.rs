//! Gives the decoder its pages, after checking the sizes that it would allocate on trust.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::declared;
use crate::input::read_exactly;
use crate::seekable::Seekable;

/// Zstandard packs about 32,000 equal bytes into one.
const MAX_EXPANSION: u64 = 1 << 16;

struct Chunks {
    file: Seekable,
    /// The most that a page may unpack to.
    page_bytes: u64,
}

fn too_large(what: &str) -> ParquetError {
    ParquetError::General(format!("a page declares more {what} than its column has"))
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.file.size
    }
}

/// Checks a page's header once it is read. The decoder also opens readers that it never uses.
struct PageHeader {
    bytes: BufReader<Seekable>,
    unchecked_limit: Option<u64>,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.unchecked_limit.take() {
            Some(limit) if declared::page_bytes(self.bytes.fill_buf()?).unwrap_or(u64::MAX) > limit => {
                Err(too_large("bytes").into())
            }
            _ => self.bytes.read(buffer),
        }
    }
}

impl ChunkReader for Chunks {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<PageHeader> {
        let bytes = BufReader::with_capacity(512, self.file.at(start));
        Ok(PageHeader { bytes, unchecked_limit: Some(self.page_bytes) })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        read_exactly(&mut self.file.at(start), length).map(Bytes::from).map_err(|_| too_large("bytes"))
    }
}

pub struct Pages {
    pages: SerializedPageReader<Chunks>,
    values: i64,
    /// How many of the lists of repetition and definition levels start a page.
    level_lists: usize,
}

impl Pages {
    pub fn new(file: &Seekable, group: &RowGroupMetaData, leaf: usize) -> Result<Self> {
        let column = group.column(leaf);
        // Some writers get the column's unpacked size wrong, so it bounds only large pages.
        let declared = (column.uncompressed_size() as u64).min(file.size.saturating_mul(MAX_EXPANSION));
        let chunks = Arc::new(Chunks { file: file.clone(), page_bytes: declared.max(1 << 24) });
        let pages = SerializedPageReader::new(chunks, column, group.num_rows() as usize, None)?;
        let levels = [column.column_descr().max_rep_level(), column.column_descr().max_def_level()];
        Ok(Self {
            pages,
            values: column.num_values(),
            level_lists: levels.iter().filter(|&&most| most > 0).count(),
        })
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
        let is_sound =
            i64::from(page.num_values()) <= most && declared::has_sound_lengths(&page, self.level_lists);
        if is_sound { Ok(Some(page)) } else { Err(too_large("values")) }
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
