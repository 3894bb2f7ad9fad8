//! Data that is too large to hold: an even sample is kept, and the files are read again for each pass.

use std::path::PathBuf;

use tangentia::{Context, Result, RowSource, Rows, Schema};

use crate::{ReadOptions, Table, refuse, stream};

/// Data that may be larger than memory.
pub struct Opened {
    /// All rows or, beside `files`, every so many of them.
    pub table: Table,
    pub(crate) files: Option<Files>,
}

pub(crate) struct Files {
    pub paths: Vec<PathBuf>,
    pub options: ReadOptions,
    pub schema: Schema,
    pub rows: usize,
    pub bytes: usize,
    /// Of all rows, if they were asked for.
    pub labels: Option<Vec<Option<String>>>,
    pub context: Context,
}

impl Opened {
    /// All rows.
    pub fn source(&self) -> &dyn RowSource {
        self.files.as_ref().map_or(&self.table.data, |files| files)
    }

    /// The labels of all rows.
    pub fn labels(&self) -> Option<&[Option<String>]> {
        self.files.as_ref().map_or(&self.table.labels, |files| &files.labels).as_deref()
    }

    /// About the memory that this takes.
    pub fn bytes(&self) -> usize {
        let labels = self.files.iter().flat_map(|files| &files.labels).map(Vec::len).sum::<usize>();
        self.table.bytes() + labels * crate::read::BYTES_PER_TEXT
    }
}

impl RowSource for Files {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn row_count(&self) -> usize {
        self.rows
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()> {
        let mut rows = 0;
        let changed =
            || refuse!("the data changed while it was read; learn from a copy that nothing writes to");
        stream(&self.paths, &self.options, &self.schema, &self.context, &mut |block| {
            rows += block.rows.len();
            if rows > self.rows { changed() } else { visit(&block.rows) }
        })?;
        if rows < self.rows { changed() } else { Ok(()) }
    }
}
