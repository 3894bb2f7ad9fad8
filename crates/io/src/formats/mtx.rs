//! Matrix Market: a banner, a size, then one entry a line.

use tangentia::{Result, Rows};

use super::lines::Lines;
use super::matrix::from_rows;
use super::sparse::from_entries;
use crate::cells::TOO_LARGE;
use crate::input::{Input, utf8};
use crate::source::{Job, Source, check_width};
use crate::summary::quoted;
use crate::{Format, refuse};

struct Header {
    shape: [usize; 2],
    /// Whether entries have coordinates; otherwise all values follow each other, column after column.
    is_sparse: bool,
    has_values: bool,
    /// The factor that gives an entry's mirror image, where only one triangle is stored.
    mirror: Option<f32>,
    entries: usize,
}

pub fn open(input: Input, format: Format, transposed: bool, job: Job) -> Result<Source> {
    let mut lines = Lines::new(input.text(job.options)?.0);
    let header = Header::read(&mut lines)?;
    let mut pieces = Vec::new();
    while let Some(more) = lines.parse_more(|entries, line| header.add_entry(entries, line))? {
        pieces.extend(more);
    }
    let found: usize = pieces.iter().map(Vec::len).sum();
    if found != header.entries {
        refuse!("it declares {} entries but has {found}; copy or export it again", header.entries);
    }
    if !header.is_sparse {
        let first_row = |column| header.mirror.map_or(0, |factor| column + usize::from(factor < 0.0));
        let cells = (0..header.shape[1])
            .flat_map(|c| (first_row(c)..header.shape[0]).map(move |r| (r as u32, c as u32)));
        pieces.iter_mut().flatten().zip(cells).for_each(|(entry, cell)| (entry.0, entry.1) = cell);
    }
    let entries = pieces.iter().flatten().flat_map(|&(row, column, value)| {
        let (row, column) =
            if transposed { (column as usize, row as usize) } else { (row as usize, column as usize) };
        let mirrored = header.mirror.filter(|_| row != column).map(|factor| (column, row, factor * value));
        std::iter::once((row, column, value)).chain(mirrored)
    });
    let mut shape = header.shape;
    shape.rotate_left(usize::from(transposed));
    if header.is_sparse {
        return from_rows(format, from_entries(shape, entries, job.context)?);
    }
    check_width(shape[1])?;
    let mut cells = vec![0.0; shape[0] * shape[1]];
    entries.for_each(|(row, column, value)| cells[row * shape[1] + column] = value);
    from_rows(format, Rows::dense(shape[1], cells)?)
}

impl Header {
    fn read(lines: &mut Lines) -> Result<Self> {
        let mut next =
            || lines.take_line().map(|line| line.map(|line| String::from_utf8_lossy(&line).to_lowercase()));
        let banner = next()?.unwrap_or_default();
        let ["%%matrixmarket", "matrix", layout @ ("coordinate" | "array"), values, symmetry] =
            banner.split_whitespace().collect::<Vec<_>>()[..]
        else {
            refuse!("line 1, {}, is no Matrix Market banner; check --format", quoted(banner.trim()));
        };
        let mirror = match symmetry {
            _ if values == "complex" => refuse!("{}", super::mat::COMPLEX),
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => refuse!("line 1: {} is not general, symmetric or skew-symmetric", quoted(symmetry)),
        };
        let size = loop {
            match next()? {
                Some(line) if line.trim().is_empty() || line.trim_start().starts_with('%') => {}
                line => break line.unwrap_or_default(),
            }
        };
        let numbers: Option<Vec<usize>> = size.split_whitespace().map(|word| word.parse().ok()).collect();
        let fits = |height: usize, width: usize| {
            [height, width].iter().all(|side| (1..=u32::MAX as usize).contains(side))
                && (mirror.is_none() || height == width)
        };
        let (shape, entries) = match (layout, numbers.as_deref(), mirror) {
            ("coordinate", Some(&[height, width, entries]), _) if fits(height, width) => {
                ([height, width], entries)
            }
            ("array", Some(&[height, width]), None) if fits(height, width) => {
                ([height, width], height * width)
            }
            ("array", Some(&[side, width]), Some(factor)) if fits(side, width) => {
                ([side, side], side * (side - 1) / 2 + if factor > 0.0 { side } else { 0 })
            }
            _ => refuse!("{} is not the size of a {symmetry} matrix; export it again", quoted(size.trim())),
        };
        Ok(Self {
            shape,
            is_sparse: layout == "coordinate",
            has_values: values != "pattern",
            mirror,
            entries,
        })
    }

    fn add_entry(&self, entries: &mut Vec<(u32, u32, f32)>, line: &[u8]) -> Result<()> {
        let line = utf8(line)?.trim();
        if line.is_empty() || line.starts_with('%') {
            return Ok(());
        }
        let mut words = line.split_ascii_whitespace();
        let mut index = |axis: usize| match self.is_sparse {
            true => words
                .next()?
                .parse::<u32>()
                .ok()?
                .checked_sub(1)
                .filter(|&at| (at as usize) < self.shape[axis]),
            false => Some(0),
        };
        let cell = index(0).zip(index(1));
        let value = if self.has_values {
            words.next().and_then(|word| fast_float2::parse::<f64, _>(word).ok())
        } else {
            Some(1.0)
        };
        match (cell, value.map(|value| value as f32), words.next()) {
            (_, Some(value), _) if value.is_infinite() => {
                refuse!("the value in {} is {TOO_LARGE}", quoted(line))
            }
            (Some((row, column)), Some(value), None) => entries.push((row, column, value)),
            _ => {
                let [height, width] = self.shape;
                refuse!(
                    "{} is no entry of a {height}x{width} matrix counted from 1; correct it",
                    quoted(line)
                )
            }
        }
        Ok(())
    }
}
