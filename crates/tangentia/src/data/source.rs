use super::{Rows, Schema};
use crate::Result;

/// Blocks of rows that can be read again, in the same order: an array, or a file larger than memory.
pub trait RowSource: Sync {
    /// What the columns are.
    fn schema(&self) -> &Schema;

    /// Rows in all blocks together.
    fn row_count(&self) -> usize;

    /// About the memory that all blocks would take together.
    fn bytes(&self) -> usize {
        self.row_count().saturating_mul(size_of::<f32>() * self.schema().width)
    }

    /// Whether reading again costs nothing. Otherwise a fit keeps a copy, if there is room.
    fn is_in_memory(&self) -> bool {
        false
    }

    /// Reads every block in order, and stops at the first error.
    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()>;
}

/// Rows in memory, with their schema.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    /// The numbers.
    pub rows: Rows<'a>,
    /// What the columns are.
    pub schema: Schema,
}

impl<'a> From<Rows<'a>> for Dataset<'a> {
    fn from(rows: Rows<'a>) -> Self {
        Self { schema: Schema::unnamed(rows.width()), rows }
    }
}

impl RowSource for Dataset<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn bytes(&self) -> usize {
        self.rows.bytes()
    }

    fn is_in_memory(&self) -> bool {
        true
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()> {
        visit(&self.rows)
    }
}
