//! Splits delimited text into cells.
//!
//! CSV libraries neither take runs of spaces as one separator nor find where a record starts in the middle of
//! a file, which parsing in parallel needs.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3};

use crate::formats::lines::line_end;

/// As a delimiter, any run of spaces and tabs.
pub const SPACES: u8 = b' ';
/// A quote that is not closed within this many bytes is an ordinary character.
const MAX_QUOTED_BYTES: usize = 1 << 24;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
    /// Line breaks so far that ended a record.
    records: usize,
    /// Line breaks so far inside quotes.
    inner_lines: usize,
    pub delimiter: u8,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { text, at: 0, records: 0, inner_lines: 0, delimiter }
    }

    /// The line breaks so far, with or without those inside quotes.
    pub fn line(&self, counts_inner: bool) -> usize {
        self.records + if counts_inner { self.inner_lines } else { 0 }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline]
    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || byte == b'\t' && self.delimiter != b'\t'
    }

    #[inline]
    pub fn after_padding(&self, mut at: usize) -> usize {
        while self.text.get(at).is_some_and(|&byte| self.is_padding(byte)) {
            at += 1;
        }
        at
    }

    /// If a cell can end at `end`, moves to the next one and says whether a new record starts there.
    #[inline]
    pub fn end_cell(&mut self, end: usize) -> Option<bool> {
        if self.delimiter != SPACES && self.text.get(end) == Some(&self.delimiter) {
            self.at = end + 1;
            return Some(false);
        }
        let next = self.after_padding(end);
        let (at, is_last) = match self.text.get(next) {
            None => (next, true),
            Some(b'\r') if self.text.get(next + 1) == Some(&b'\n') => (next + 2, true),
            Some(b'\n' | b'\r') => (next + 1, true),
            Some(&byte) if byte == self.delimiter => (next + 1, false),
            Some(_) if self.delimiter == SPACES && next > end => (next, false),
            Some(_) => return None,
        };
        self.at = at;
        self.records += usize::from(is_last);
        Some(is_last)
    }

    /// The next cell, and whether it is the last of its record. Padding stays, unless it is outside quotes.
    pub fn cell(&mut self) -> (Cow<'a, [u8]>, bool) {
        let (text, first) = (self.text, self.after_padding(self.at));
        if text.get(first) == Some(&b'"')
            && let Some(close) = closing_quote(text, first)
            && let Some(is_last) = self.end_cell(close + 1)
        {
            let inner = &text[first + 1..close];
            self.inner_lines += memchr_iter(b'\n', inner).count();
            return (undouble(inner), is_last);
        }
        let start = if self.delimiter == SPACES { first } else { self.at };
        let length = match self.delimiter {
            SPACES => text[start..].iter().position(|byte| b" \t\n\r".contains(byte)),
            delimiter => memchr3(delimiter, b'\n', b'\r', &text[start..]),
        };
        let end = length.map_or(text.len(), |length| start + length);
        (text[start..end].into(), self.end_cell(end).unwrap_or(true))
    }

    /// The cells that are left in this record.
    pub fn record(&mut self) -> Vec<Cow<'a, [u8]>> {
        let mut cells = Vec::new();
        loop {
            let (cell, is_last) = self.cell();
            cells.push(cell);
            if is_last {
                return cells;
            }
        }
    }

    /// Whether the record here has nothing in it. A lone `""` is a missing cell, not a blank line.
    pub fn is_blank(&self) -> bool {
        if self.text.get(self.at).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return false;
        }
        let mut ahead = *self;
        let (mut cell, mut is_last) = ahead.cell();
        if is_last && self.text.get(self.at) == Some(&b'"') {
            return false;
        }
        while !is_last && cell.trim_ascii().is_empty() {
            (cell, is_last) = ahead.cell();
        }
        cell.trim_ascii().is_empty()
    }

    /// The first end of a record at or after `piece.end`, where a record starts at `piece.start`. It jumps
    /// from quote to quote. `None` if the text runs out, or if more of it could change the answer.
    pub fn record_end(mut self, piece: Range<usize>, is_final: bool) -> Option<usize> {
        let (text, mut at, mut end) = (self.text, piece.start, line_end(self.text, piece.end)?);
        while let Some(offset) = memchr(b'"', &text[at..end]) {
            let quote = at + offset;
            let before = text[..quote].iter().rposition(|&byte| !self.is_padding(byte));
            let starts_cell = before.is_none_or(|before| {
                [self.delimiter, b'\n', b'\r'].contains(&text[before])
                    || self.delimiter == SPACES && before + 1 < quote
            });
            at = quote + 1;
            match starts_cell.then(|| closing_quote(text, quote)) {
                Some(None) if !is_final && text.len() - quote < MAX_QUOTED_BYTES => return None,
                Some(Some(close)) if self.end_cell(close + 1).is_some() => at = close + 1,
                _ => {}
            }
            if at >= end {
                end = line_end(text, at)?;
            }
        }
        Some(end)
    }
}

fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let (text, mut at) = (&text[..text.len().min(open + MAX_QUOTED_BYTES)], open + 1);
    loop {
        at += memchr(b'"', text.get(at..)?)?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn undouble(inner: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'"', inner).is_none() {
        return inner.into();
    }
    let mut is_first_of_pair = false;
    let keeps = |byte: &u8| {
        is_first_of_pair = *byte == b'"' && !is_first_of_pair;
        !is_first_of_pair
    };
    inner.iter().copied().filter(keeps).collect()
}
