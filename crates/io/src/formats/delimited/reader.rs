//! Reads the rows of delimited text, a few megabytes at a time.

use std::collections::BTreeMap;

use tangentia::Result;

use super::parse::{Grammar, Skipped, Slot, TOTAL};
use super::split::Cursor;
use crate::batch::{Batch, Request};
use crate::formats::lines::Lines;
use crate::refuse;
use crate::source::Reader;
use crate::summary::count;

pub struct Delimited {
    lines: Lines,
    grammar: Grammar,
    width: usize,
    slots: Vec<Slot>,
    skipped: BTreeMap<Skipped, usize>,
    last_total: Option<usize>,
}

impl Delimited {
    pub fn new(lines: Lines, grammar: Grammar, width: usize) -> Self {
        Self { lines, grammar, width, slots: Vec::new(), skipped: BTreeMap::new(), last_total: None }
    }
}

impl Reader for Delimited {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let grammar = &self.grammar;
        if self.slots.is_empty() {
            self.slots = grammar.slots(request, self.width);
        }
        let pieces = self.lines.parse_pieces(
            |text, piece, is_final| Cursor::new(text, grammar.delimiter).record_end(piece, is_final),
            |text| grammar.parse(text, &self.slots, request),
        )?;
        let Some(pieces) = pieces else {
            return match self.last_total {
                Some(line) if grammar.total_row.is_none() => refuse!("{} {line}: {TOTAL}", self.lines.noun),
                _ => Ok(None),
            };
        };
        let mut batch = Batch::empty(request);
        for (line, piece) in pieces {
            if !piece.batch.numbers.is_empty() {
                self.last_total = piece.last_total.map(|within| line + within);
            }
            piece.skipped.into_iter().for_each(|why| *self.skipped.entry(why).or_default() += 1);
            batch.append(piece.batch)?;
        }
        Ok(Some(batch))
    }

    fn notes(&self) -> Vec<String> {
        let noun = |why| match why {
            Skipped::Blank => "blank row",
            Skipped::Comment => "comment line",
            Skipped::Header => "repeated header",
            Skipped::Total => "total row",
        };
        self.skipped.iter().map(|(&why, &lines)| format!("skipped {}", count(lines, noun(why)))).collect()
    }
}
