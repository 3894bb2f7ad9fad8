//! Parquet: carried columns as strings, computed ones as floats.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FloatType};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;
use tangentia::{OutputFile, Result};

use super::{Sink, failed};
use crate::TextColumn;

const ROW_GROUP_CELLS: usize = 1 << 22;

pub struct Parquet {
    path: PathBuf,
    /// The file, until its columns are known.
    file: Option<OutputFile>,
    writer: Option<SerializedFileWriter<OutputFile>>,
    texts: Vec<Vec<ByteArray>>,
    numbers: Vec<Vec<f32>>,
    cells: usize,
}

impl Parquet {
    pub fn create(path: &Path) -> Result<Self> {
        let file = Some(OutputFile::create(path)?);
        Ok(Self {
            path: path.to_owned(),
            file,
            writer: None,
            texts: Vec::new(),
            numbers: Vec::new(),
            cells: 0,
        })
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let Some(writer) = self.writer.as_mut().filter(|_| self.cells > 0) else { return Ok(()) };
        let mut group = writer.next_row_group()?;
        self.texts.iter_mut().try_for_each(|cells| write_column::<ByteArrayType>(&mut group, cells))?;
        self.numbers.iter_mut().try_for_each(|cells| write_column::<FloatType>(&mut group, cells))?;
        self.cells = 0;
        group.close().map(drop)
    }
}

fn write_column<T: DataType>(
    group: &mut SerializedRowGroupWriter<OutputFile>,
    cells: &mut Vec<T::T>,
) -> Result<(), ParquetError> {
    let Some(mut column) = group.next_column()? else { return Ok(()) };
    column.typed::<T>().write_batch(cells, None, None)?;
    cells.clear();
    column.close()
}

impl Sink for Parquet {
    fn start(&mut self, carried: &[String], value_names: &[String]) -> Result<()> {
        let column = |name: &String, physical, logical| {
            let column = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            column.with_repetition(Repetition::REQUIRED).build().map(Arc::new)
        };
        let texts = carried.iter().map(|name| column(name, Physical::BYTE_ARRAY, Some(LogicalType::String)));
        let columns = texts.chain(value_names.iter().map(|name| column(name, Physical::FLOAT, None)));
        let start = |file| {
            let schema =
                Type::group_type_builder("schema").with_fields(columns.collect::<Result<_, _>>()?).build()?;
            // Learned numbers neither repeat nor compress, and every row group spans about their whole range.
            let properties = WriterProperties::builder()
                .set_dictionary_enabled(false)
                .set_statistics_enabled(EnabledStatistics::None)
                .build();
            SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))
        };
        self.writer = self.file.take().map(start).transpose().map_err(failed(&self.path))?;
        (self.texts, self.numbers) = (vec![Vec::new(); carried.len()], vec![Vec::new(); value_names.len()]);
        Ok(())
    }

    fn write(&mut self, carried: &[TextColumn], values: &[f32], width: usize) -> Result<()> {
        for (cells, column) in self.texts.iter_mut().zip(carried) {
            cells.extend(column.values.iter().map(|cell| ByteArray::from(cell.as_str())));
            // A text takes about the memory of 16 numbers.
            self.cells += 16 * column.values.len();
        }
        for (column, cells) in self.numbers.iter_mut().enumerate() {
            cells.extend(values.iter().skip(column).step_by(width));
        }
        self.cells += values.len();
        if self.cells >= ROW_GROUP_CELLS { self.write_group().map_err(failed(&self.path)) } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_group().map_err(failed(&self.path))?;
        let file =
            self.writer.map(SerializedFileWriter::into_inner).transpose().map_err(failed(&self.path))?;
        file.map_or(Ok(()), OutputFile::commit)
    }
}
