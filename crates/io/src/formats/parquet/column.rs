//! One Parquet column as numbers or as text.

use std::iter::repeat_n;
use std::ops::Range;

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::file::metadata::RowGroupMetaData;
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;
use tangentia::Result;

use super::pages::Pages;
use crate::cells::{Markers, number, number_text, truth};
use crate::input::damaged;
use crate::seekable::Seekable;
use crate::source::Kind;
use crate::summary::quoted;
use crate::{Decimal, refuse};

pub fn kind(column: &ColumnDescPtr) -> Kind {
    use ConvertedType::{DATE, DECIMAL, TIME_MICROS, TIME_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_MILLIS};
    match (column.physical_type(), column.logical_type_ref(), column.converted_type()) {
        (_, Some(LogicalType::Unknown), _) => Kind::Empty,
        (_, Some(LogicalType::Float16), _) | (_, _, DECIMAL) => Kind::Number,
        (_, Some(LogicalType::Time(_) | LogicalType::Timestamp(_)), _) => Kind::Text,
        (_, _, DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS | TIMESTAMP_MICROS) => Kind::Text,
        (Type::BOOLEAN, ..) => Kind::Truth,
        (Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE, ..) => Kind::Number,
        _ => Kind::Text,
    }
}

pub struct Column {
    descriptor: ColumnDescPtr,
    reader: ColumnReader,
    definitions: Vec<i16>,
    /// For each cell just read from a list column: 0 where a row starts.
    repetitions: Vec<i16>,
}

impl Column {
    pub fn open(file: &Seekable, group: &RowGroupMetaData, leaf: usize) -> Result<Self> {
        let descriptor = group.column(leaf).column_descr_ptr();
        let reader =
            get_column_reader(descriptor.clone(), Box::new(Pages::new(file, group, leaf).map_err(damaged)?));
        Ok(Self { descriptor, reader, definitions: Vec::new(), repetitions: Vec::new() })
    }

    /// The number of cells in each row just read from a list column. A missing or empty list has one.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.repetitions.chunk_by(|_, &next| next > 0).map(<[i16]>::len)
    }

    /// The cells of the next `rows` rows.
    pub fn numbers(&mut self, rows: usize, markers: &Markers) -> Result<Vec<f32>> {
        let is_plain = kind(&self.descriptor) == Kind::Number
            && self.descriptor.converted_type() != ConvertedType::DECIMAL;
        let is_unsigned =
            matches!(self.descriptor.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let levels = (&mut self.definitions, &mut self.repetitions);
        let values = match &mut self.reader {
            ColumnReader::FloatColumnReader(reader) => read(reader, rows, levels, |value| value),
            ColumnReader::DoubleColumnReader(reader) => read(reader, rows, levels, |value| value as f32),
            ColumnReader::Int32ColumnReader(reader) if is_plain => {
                read(
                    reader,
                    rows,
                    levels,
                    |value| if is_unsigned { value as u32 as f32 } else { value as f32 },
                )
            }
            ColumnReader::Int64ColumnReader(reader) if is_plain => {
                read(
                    reader,
                    rows,
                    levels,
                    |value| if is_unsigned { value as u64 as f32 } else { value as f32 },
                )
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) if is_plain => {
                read(reader, rows, levels, |value| half_float(value.data()))
            }
            _ => return self.cells(rows)?.iter().map(|cell| self.parse(cell, markers)).collect(),
        };
        Ok(self.with_nulls(values?, f32::NAN))
    }

    fn parse(&self, cell: &str, markers: &Markers) -> Result<f32> {
        match number(cell, Decimal::Point).filter(|_| !cell.contains(',')).or_else(|| truth(cell)) {
            _ if markers.is_missing_number(cell) => Ok(f32::NAN),
            Some(value) => Ok(value as f32),
            None => refuse!(
                "column {}: {} is not a number; store it as one",
                self.descriptor.name(),
                quoted(cell)
            ),
        }
    }

    /// The next `rows` rows; the cells of a list are joined by spaces.
    pub fn texts(&mut self, rows: usize) -> Result<Vec<String>> {
        let cells = self.cells(rows)?;
        if self.descriptor.max_rep_level() == 0 {
            return Ok(cells);
        }
        let mut cells = cells.into_iter();
        Ok(self.lengths().map(|length| cells.by_ref().take(length).collect::<Vec<_>>().join(" ")).collect())
    }

    fn cells(&mut self, rows: usize) -> Result<Vec<String>> {
        let (column, levels) = (&self.descriptor, (&mut self.definitions, &mut self.repetitions));
        let bytes = |value: parquet::data_type::ByteArray| match column.logical_type_ref() {
            Some(LogicalType::Float16) => number_text(half_float(value.data())),
            _ if column.converted_type() == ConvertedType::DECIMAL => {
                Field::convert_byte_array(column, value)
                    .map_or_else(|fault| fault.to_string(), |field| field.to_string())
            }
            Some(LogicalType::Uuid) => hex(value.data(), &[4, 6, 8, 10]),
            _ => str::from_utf8(value.data()).map_or_else(|_| hex(value.data(), &[]), str::to_owned),
        };
        let long = |value: i64| match column.logical_type_ref() {
            Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS => {
                Field::TimestampMicros(value / 1000)
            }
            _ => Field::convert_int64(column, value),
        };
        let values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => read(reader, rows, levels, number_text),
            ColumnReader::FloatColumnReader(reader) => read(reader, rows, levels, number_text),
            ColumnReader::DoubleColumnReader(reader) => read(reader, rows, levels, number_text),
            ColumnReader::Int32ColumnReader(reader) => {
                read(reader, rows, levels, |value| Field::convert_int32(column, value).to_string())
            }
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, rows, levels, |value| long(value).to_string())
            }
            ColumnReader::Int96ColumnReader(reader) => {
                read(reader, rows, levels, |value| Field::convert_int96(column, value).to_string())
            }
            ColumnReader::ByteArrayColumnReader(reader) => read(reader, rows, levels, bytes),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read(reader, rows, levels, |value| bytes(value.into()))
            }
        };
        Ok(self.with_nulls(values?, String::new()))
    }

    fn with_nulls<T: Clone>(&self, values: Vec<T>, null: T) -> Vec<T> {
        if values.len() >= self.definitions.len() {
            return values;
        }
        let (mut values, present) = (values.into_iter(), self.descriptor.max_def_level());
        let cell = |&level: &i16| {
            if level == present { values.next() } else { None }.unwrap_or_else(|| null.clone())
        };
        self.definitions.iter().map(cell).collect()
    }
}

/// The values in the next `rows` rows that are not null.
fn read<T: DataType, U>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    (definitions, repetitions): (&mut Vec<i16>, &mut Vec<i16>),
    convert: impl Fn(T::T) -> U,
) -> Result<Vec<U>> {
    let mut values = Vec::with_capacity(definitions.len());
    definitions.clear();
    repetitions.clear();
    let (found, ..) =
        reader.read_records(rows, Some(definitions), Some(repetitions), &mut values).map_err(damaged)?;
    if found < rows {
        return Err(damaged("a column has fewer rows than the file declares"));
    }
    Ok(values.into_iter().map(convert).collect())
}

fn half_float(bytes: &[u8]) -> f32 {
    bytes.try_into().map_or(f32::NAN, |pair| f16::from_le_bytes(pair).into())
}

fn hex(bytes: &[u8], dashes: &[usize]) -> String {
    let digits = |(at, byte)| format!("{}{byte:02x}", if dashes.contains(&at) { "-" } else { "" });
    bytes.iter().enumerate().map(digits).collect()
}

/// The rows of a list column as `width` numbers each. They are `rows` of the file.
pub fn list_rows(column: &Column, cells: Vec<f32>, width: usize, rows: Range<usize>) -> Result<Vec<f32>> {
    let first_row = rows.start;
    if cells.len() == rows.len() * width && column.repetitions.iter().step_by(width).all(|&level| level == 0)
    {
        return Ok(cells);
    }
    let (mut rows, mut rest) = (Vec::new(), &cells[..]);
    for (row, length) in column.lengths().enumerate() {
        match rest.split_off(..length).unwrap_or_default() {
            list if list.len() == width => rows.extend_from_slice(list),
            [null] if null.is_nan() => rows.extend(repeat_n(f32::NAN, width)),
            _ => refuse!(
                "row {} has a list of {length} numbers, but earlier rows have {width}; pad the lists to one \
                 length, or --drop the column",
                first_row + row + 1
            ),
        }
    }
    Ok(rows)
}
