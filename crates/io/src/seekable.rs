//! A file that several readers can read at once, each from its own position.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use tangentia::{Context, Error, Result};

use crate::input::{Input, read_more};

#[derive(Clone)]
pub struct Seekable {
    content: Arc<Content>,
    context: Context,
    position: u64,
    pub size: u64,
}

enum Content {
    File(File),
    /// What came through a pipe or out of gzip.
    Memory(Vec<u8>),
}

impl Seekable {
    pub fn new(input: Input, context: &Context) -> Result<Self> {
        let (size, content) = match input.size {
            Some(size) => (size, Content::File(File::open(&input.path).map_err(Error::io(&input.path))?)),
            None => {
                let mut bytes = Vec::new();
                (read_more(&mut input.bytes(), &mut bytes, usize::MAX)? as u64, Content::Memory(bytes))
            }
        };
        Ok(Self { content: Arc::new(content), context: context.clone(), position: 0, size })
    }

    /// Another reader, from `position`.
    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for Seekable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.context.check().map_err(io::Error::other)?;
        let count = match &*self.content {
            #[cfg(unix)]
            Content::File(file) => std::os::unix::fs::FileExt::read_at(file, buffer, self.position)?,
            #[cfg(windows)]
            Content::File(file) => std::os::windows::fs::FileExt::seek_read(file, buffer, self.position)?,
            Content::Memory(bytes) => bytes.get(self.position as usize..).unwrap_or_default().read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
