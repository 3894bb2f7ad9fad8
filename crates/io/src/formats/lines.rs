//! Cuts text into pieces of whole records, and parses the pieces in parallel.

use std::ops::Range;

use memchr::memchr2;
use rayon::prelude::*;
use tangentia::{Error, Result};

use crate::input::{Stream, read_more};
use crate::refuse;

const PIECE_BYTES: usize = 1 << 17;
const CHUNK_BYTES: usize = 1 << 22;
const MAX_RECORD_BYTES: usize = 1 << 28;

/// The lines that a piece took, or the line within it that failed, from 0, and why.
pub type Parsed<T> = Result<(T, usize), (usize, Error)>;

pub struct Lines {
    text: Stream,
    /// Text that is read but not yet parsed.
    pub buffer: Vec<u8>,
    spare: Vec<u8>,
    /// Whether `buffer` holds all that is left.
    pub is_final: bool,
    /// The number of the first line in `buffer`.
    pub line: usize,
    /// What messages call a line.
    pub noun: &'static str,
}

/// The end of the line that holds `at`, after its line break.
pub fn line_end(text: &[u8], at: usize) -> Option<usize> {
    let end = at + memchr2(b'\n', b'\r', text.get(at..)?)?;
    Some(end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

impl Lines {
    pub fn new(text: Stream) -> Self {
        Self { text, buffer: Vec::new(), spare: Vec::new(), is_final: false, line: 1, noun: "line" }
    }

    /// Makes the buffer longer, unless the text has ended.
    pub fn extend(&mut self) -> Result<()> {
        if self.buffer.len() >= MAX_RECORD_BYTES {
            refuse!("line {} does not end within {MAX_RECORD_BYTES} bytes; check --format", self.line);
        }
        let more = self.buffer.len().max(CHUNK_BYTES / 4);
        self.is_final = self.is_final || read_more(&mut self.text, &mut self.buffer, more)? < more;
        Ok(())
    }

    /// Takes one line, with its line break.
    pub fn take_line(&mut self) -> Result<Option<Vec<u8>>> {
        let end = loop {
            match line_end(&self.buffer, 0) {
                Some(end) if end < self.buffer.len() => break end,
                _ if self.is_final => break self.buffer.len(),
                _ => self.extend()?,
            }
        };
        self.line += 1;
        Ok((end > 0).then(|| self.buffer.drain(..end).collect()))
    }

    /// Parses the next few megabytes while more are read. `record_end` finds the first end of a record at
    /// or after the end of a range that starts with one. Each result comes with the number of its first line.
    pub fn parse_pieces<T: Send>(
        &mut self,
        record_end: impl Fn(&[u8], Range<usize>, bool) -> Option<usize>,
        parse: impl Fn(&[u8]) -> Parsed<T> + Sync,
    ) -> Result<Option<Vec<(usize, T)>>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        loop {
            while start < self.buffer.len() {
                // An end at the very end of the buffer may be the first half of \r\n.
                let end = record_end(&self.buffer, start..start + PIECE_BYTES, self.is_final);
                let end = end.filter(|&end| end < self.buffer.len());
                let Some(end) = end.or(self.is_final.then_some(self.buffer.len())) else { break };
                pieces.push(start..end);
                start = end;
            }
            match start {
                0 if self.is_final => return Ok(None),
                0 => self.extend()?,
                _ => break,
            }
        }
        std::mem::swap(&mut self.buffer, &mut self.spare);
        self.buffer.clear();
        self.buffer.extend_from_slice(&self.spare[start..]);
        let more = if self.is_final { 0 } else { CHUNK_BYTES };
        let (read, parsed) = rayon::join(
            || read_more(&mut self.text, &mut self.buffer, more),
            || {
                pieces
                    .into_par_iter()
                    .with_max_len(1)
                    .map(|piece| parse(&self.spare[piece]))
                    .collect::<Vec<_>>()
            },
        );
        self.is_final |= read? < more;
        let mut results = Vec::new();
        for piece in parsed {
            match piece {
                Ok((result, lines)) => {
                    results.push((self.line, result));
                    self.line += lines;
                }
                Err((line, error)) => {
                    let message = error.to_string();
                    let joint = if message.starts_with("column ") { "," } else { ":" };
                    refuse!("{} {}{joint} {message}", self.noun, self.line + line);
                }
            }
        }
        Ok(Some(results))
    }

    /// Like [`parse_pieces`](Self::parse_pieces), for text with one record a line.
    pub fn parse_more<T: Default + Send>(
        &mut self,
        add_line: impl Fn(&mut T, &[u8]) -> Result<()> + Sync,
    ) -> Result<Option<Vec<T>>> {
        let parse = |text: &[u8]| {
            let (mut piece, mut start, mut lines) = (T::default(), 0, 0);
            while start < text.len() {
                let end = line_end(text, start).unwrap_or(text.len());
                add_line(&mut piece, &text[start..end]).map_err(|error| (lines, error))?;
                (start, lines) = (end, lines + 1);
            }
            Ok((piece, lines))
        };
        let pieces = self.parse_pieces(|text, piece, _| line_end(text, piece.end), parse)?;
        Ok(pieces.map(|pieces| pieces.into_iter().map(|(_, piece)| piece).collect()))
    }
}
