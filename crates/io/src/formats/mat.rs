//! MATLAB's formats 5 to 7: nested elements, each a type, a length and bytes.
//!
//! The crates for it either lack sparse matrices or allocate whatever sizes a file declares.

use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use flate2::bufread::ZlibDecoder;
use tangentia::{Context, Error, Result};

use super::array::{Array, product};
use super::container::{self, Content, Item, MAX_DEPTH};
use super::element::{Element, Scalar};
use super::sparse::Compressed;
use crate::input::{Cancellable, Stream, damaged, read_more};
use crate::source::{Job, Source};
use crate::{Format, refuse};

const MATRIX: usize = 14;
const COMPRESSED: usize = 15;
const UTF8: usize = 16;

mod class {
    pub const CELL: usize = 1;
    pub const STRUCT: usize = 2;
    pub const CHAR: usize = 4;
    pub const SPARSE: usize = 5;
    pub const NUMBERS: std::ops::RangeInclusive<usize> = 6..=15;
    pub const LOGICAL_FLAG: usize = 0x200;
    pub const COMPLEX_FLAG: usize = 0x800;
}

pub const COMPLEX: &str = "it holds complex numbers; save their real part or their size";
pub const NOT_NUMBERS: &str = "it is no array of numbers; save a matrix, as table2array and cell2mat give";

pub fn open(mut stream: Stream, job: Job) -> Result<Source> {
    let mut bytes = Vec::new();
    read_more(&mut stream, &mut bytes, usize::MAX)?;
    let big_endian = match bytes.get(124..128) {
        Some(b"\0\x01IM") => false,
        Some(b"\x01\0MI") => true,
        _ => refuse!("it is not a MATLAB file of version 5 or later; save it with save(..., '-v7')"),
    };
    let (mut elements, mut items) =
        (Elements { rest: Bytes::from(bytes).slice(128..), big_endian }, Vec::new());
    while !elements.rest.is_empty() {
        let (kind, variable) = elements.next()?;
        let variable = if kind == COMPRESSED { variable.inflate(job.context)?.matrix()? } else { variable };
        add_items(Matrix::parse(variable)?, None, 0, &mut items)?;
    }
    container::open(&items, Format::Mat, job)
}

#[derive(Clone)]
struct Elements {
    rest: Bytes,
    big_endian: bool,
}

fn broken() -> Error {
    damaged("an element does not have the type or the size that it declares")
}

impl Elements {
    /// The type and the content of the next element.
    fn next(&mut self) -> Result<(usize, Elements)> {
        let word = Element { scalar: Scalar::U32, big_endian: self.big_endian };
        let tag = word.indices(self.rest.get(..8).ok_or_else(broken)?);
        // An element of up to four bytes shares a word between its length and its type.
        let (kind, start, length) =
            if tag[0] >> 16 > 0 { (tag[0] & 0xffff, 4, tag[0] >> 16) } else { (tag[0], 8, tag[1]) };
        let end = Some(start + length).filter(|&end| end <= self.rest.len()).ok_or_else(broken)?;
        let padded = if kind == COMPRESSED { end } else { end.next_multiple_of(8).min(self.rest.len()) };
        Ok((
            kind,
            Elements { rest: self.rest.split_to(padded).slice(start..end), big_endian: self.big_endian },
        ))
    }

    fn matrix(&mut self) -> Result<Elements> {
        self.next().and_then(|(kind, content)| if kind == MATRIX { Ok(content) } else { Err(broken()) })
    }

    fn inflate(self, context: &Context) -> Result<Elements> {
        let mut inflater = Cancellable { bytes: ZlibDecoder::new(&self.rest[..]), context: context.clone() };
        let mut bytes = Vec::new();
        read_more(&mut inflater, &mut bytes, u32::MAX as usize)?;
        Ok(Elements { rest: bytes.into(), big_endian: self.big_endian })
    }

    /// The next element as numbers. MATLAB stores them in the smallest type that holds them.
    fn numbers(&mut self) -> Result<Array> {
        let (kind, content) = self.next()?;
        let scalar = match kind {
            1..=6 => Scalar::integer(1 << ((kind - 1) / 2), kind % 2 == 1),
            7 => Some(Scalar::F32),
            9 => Some(Scalar::F64),
            12 | 13 => Scalar::integer(8, kind == 12),
            UTF8..=18 => Scalar::integer(1 << (kind - UTF8), false),
            _ => None,
        };
        Ok(content.into_array(scalar.ok_or_else(broken)?))
    }

    fn into_array(self, scalar: Scalar) -> Array {
        let element = Element { scalar, big_endian: self.big_endian };
        let shape = vec![self.rest.len() / element.size()];
        Array { element, shape, fortran: true, bytes: Box::new(Cursor::new(self.rest)) }
    }
}

#[derive(Clone)]
struct Matrix {
    flags: usize,
    shape: Vec<usize>,
    name: String,
    content: Elements,
}

impl Matrix {
    fn parse(mut content: Elements) -> Result<Self> {
        if content.rest.is_empty() {
            return Ok(Self { flags: class::CHAR, shape: vec![0, 0], name: String::new(), content });
        }
        let flags = content.numbers()?.into_indices()?.first().copied().ok_or_else(broken)?;
        // Tables, strings and other objects have no shape before their name.
        let shape = if flags & 0xff == 17 { Vec::new() } else { content.numbers()?.into_indices()? };
        let name = String::from_utf8_lossy(&content.next()?.1.rest).into_owned();
        Ok(Self { flags, shape, name, content })
    }

    fn class(&self) -> usize {
        self.flags & 0xff
    }

    /// The lines of a character array.
    fn lines(mut self) -> Result<Vec<String>> {
        let &[rows @ (1..), (1..)] = &self.shape[..] else { return Ok(vec![String::new()]) };
        let letters: Vec<u16> = match self.content.clone().next()? {
            (UTF8, text) => String::from_utf8_lossy(&text.rest).encode_utf16().collect(),
            _ => self.content.numbers()?.into_indices()?.into_iter().map(|code| code as u16).collect(),
        };
        lines(&letters, rows)
    }

    /// The texts in a cell array, if it holds nothing else.
    fn cell_texts(mut self) -> Option<Vec<String>> {
        let mut text = || {
            let cell = Matrix::parse(self.content.matrix().ok()?).ok()?;
            (cell.class() == class::CHAR || product(&cell.shape) == 0).then(|| cell.lines().ok())?
        };
        (0..product(&self.shape)).map(|_| text().map(|lines| lines.concat())).collect()
    }

    fn sparse(mut self) -> Result<Compressed> {
        let shape = self.shape[..].try_into().map_err(|_| broken())?;
        let (indices, starts) = (self.content.numbers()?, self.content.numbers()?);
        let (bytes, mut values) = (self.content.clone().next()?.1, self.content.numbers()?);
        // A logical matrix has one byte for each entry, whatever type it declares.
        if self.flags & class::LOGICAL_FLAG != 0 && bytes.rest.len() <= indices.shape[0] {
            values = bytes.into_array(Scalar::U8);
        }
        Ok(Compressed { shape, by_rows: false, starts, indices, values })
    }
}

/// The `rows` lines of a character array, which is stored column after column.
pub fn lines(letters: &[u16], rows: usize) -> Result<Vec<String>> {
    if rows > letters.len() {
        return Err(broken());
    }
    let line = |row: usize| letters[row..].iter().copied().step_by(rows).collect::<Vec<_>>();
    Ok((0..rows).map(|row| String::from_utf16_lossy(&line(row)).trim_end().to_owned()).collect())
}

/// Adds a variable, or each field of a struct as `name/field`.
fn add_items(mut matrix: Matrix, name: Option<String>, depth: usize, items: &mut Vec<Item>) -> Result<()> {
    let (name, mut shape) = (name.unwrap_or_else(|| matrix.name.clone()), matrix.shape.clone());
    let content = match matrix.class() {
        _ if name.is_empty() => return Ok(()),
        _ if depth > MAX_DEPTH => refuse!("its structs are over {MAX_DEPTH} deep; save the matrix alone"),
        _ if matrix.flags & class::COMPLEX_FLAG != 0 => Content::Unreadable(COMPLEX.to_owned()),
        class::STRUCT if product(&shape) == 1 => {
            let length = matrix.content.numbers()?.into_indices()?.first().copied().ok_or_else(broken)?;
            for field in matrix.content.next()?.1.into_array(Scalar::Utf8(length)).into_texts()? {
                add_items(
                    Matrix::parse(matrix.content.matrix()?)?,
                    Some(format!("{name}/{field}")),
                    depth + 1,
                    items,
                )?;
            }
            return Ok(());
        }
        class::CHAR => {
            shape.truncate(1);
            Content::Text(Arc::new(move || matrix.clone().lines()))
        }
        class::CELL => match matrix.cell_texts() {
            Some(texts) => Content::Text(Arc::new(move || Ok(texts.clone()))),
            None => Content::Unreadable(NOT_NUMBERS.to_owned()),
        },
        class::SPARSE => Content::Sparse(Arc::new(move || matrix.clone().sparse())),
        class if class::NUMBERS.contains(&class) => Content::Dense(Arc::new(move || {
            Ok(Array { shape: matrix.shape.clone(), ..matrix.content.clone().numbers()? })
        })),
        _ => Content::Unreadable(NOT_NUMBERS.to_owned()),
    };
    items.push(Item { name, shape, content });
    Ok(())
}
