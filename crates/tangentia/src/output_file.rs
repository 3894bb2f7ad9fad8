use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// A file that appears whole on [`commit`](Self::commit), or not at all. Until then an earlier file of
/// that name stays as it was.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    file: AtomicWriteFile,
}

impl OutputFile {
    /// Starts the file. A symbolic link is written through, not replaced.
    pub fn create(path: &Path) -> Result<Self> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if target.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Error::io(path)(io::Error::other("not a regular file; name a file to write")));
        }
        let file = AtomicWriteFile::open(target).map_err(Error::io(path))?;
        Ok(Self { path: path.to_owned(), file })
    }

    /// The unfinished file, for writers that seek.
    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }

    /// Writes the whole content, and [commits](Self::commit).
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(Error::io(&self.path))?;
        self.commit()
    }

    /// Flushes the file to disk and gives it its name.
    pub fn commit(self) -> Result<()> {
        self.file.commit().map_err(Error::io(&self.path))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
