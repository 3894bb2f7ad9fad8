//! svmlight and LIBSVM text: on each line a label, then `index:value` pairs.

use std::collections::VecDeque;
use std::path::PathBuf;

use rayon::prelude::*;
use tangentia::{Error, Result, Rows, Schema};

use super::lines::Lines;
use super::matrix::select;
use crate::batch::{Batch, Request, push_sparse};
use crate::cells::TOO_LARGE;
use crate::input::{Input, display, utf8};
use crate::source::{Field, Job, Purpose, Reader, Source};
use crate::summary::{count, quoted};
use crate::{Format, refuse};

/// Whether the first lines that have more than a label hold pairs and nothing else.
pub fn recognises(head: &str) -> bool {
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| {
            index == "qid" || index.parse::<u32>().is_ok() && value.parse::<f64>().is_ok()
        })
    };
    let lines = head.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default());
    let mut words = lines.map(|line| line.split_whitespace().skip(1).take(3).collect::<Vec<_>>());
    words.find(|words| !words.is_empty()).is_some_and(|words| words.into_iter().all(is_pair))
}

/// Opens `first` and `others` as one source, since their width and first index hold for all of them.
pub fn open(first: Input, others: &[PathBuf], named_width: Option<usize>, job: Job) -> Result<Source> {
    let mut files = VecDeque::from([(String::new(), Lines::new(first.text(job.options)?.0))]);
    for path in others {
        files.push_back((
            format!("then {}: ", display(path)),
            Lines::new(Input::open(path, job.context)?.text(job.options)?.0),
        ));
    }
    let mut reader =
        Svmlight { files, ahead: VecDeque::new(), first_index: 0, width: 0, unknown: 0, forgives: false };
    let left_out = |schema: &Schema| schema.layout.columns.iter().filter(|c| c.categories.is_none()).count();
    let model_width = job.expected.map(|schema| match schema.layout.first_index {
        Some(_) => schema.feature_columns() + left_out(schema),
        None => schema.feature_columns(),
    });
    let remembered = job.expected.and_then(|schema| schema.layout.first_index);
    let (mut first_index, mut width) = (job.options.first_index.or(remembered), named_width.or(model_width));
    let mut notes = Vec::new();
    if first_index.is_none() || width.is_none() {
        let (mut low, mut high) = (u32::MAX, 0);
        while let Some(pieces) = reader.parse_more()? {
            job.context.check()?;
            for &(index, _) in pieces.iter().flat_map(|piece| &piece.entries) {
                (low, high) = (low.min(index), high.max(index));
            }
            reader.ahead.push_back(pieces);
        }
        let first = first_index.unwrap_or(u32::from(low > 0));
        if first_index.is_none() && low > 0 && width.is_some_and(|width| (high as usize) < width) {
            refuse!("its indices, {low} to {high}, could count from 0 or from 1; pass --first-index 0 or 1");
        }
        let needed = (high as usize + 1).saturating_sub(first as usize);
        if named_width.is_some_and(|names| names < needed) {
            refuse!("it has {}, more than --column-names lists; add the rest", count(needed, "column"));
        }
        notes.extend(first_index.is_none().then(|| format!("indices count from {first} (--first-index)")));
        (first_index, width) = (Some(first), width.or(Some(needed)));
    }
    reader.first_index = first_index.unwrap_or_default();
    reader.width = width.unwrap_or_default();
    reader.forgives = job.options.first_index.is_some() && job.expected.is_some();
    let source = Source::new(Format::Svmlight, reader.width, reader)?;
    Ok(Source { fields: vec![Field::new("label", Purpose::Labels)], first_index, notes, ..source })
}

/// Some lines, with their indices as written.
#[derive(Default)]
struct Piece {
    labels: Vec<String>,
    ends: Vec<usize>,
    entries: Vec<(u32, f32)>,
}

impl Piece {
    fn add(&mut self, line: &[u8]) -> Result<()> {
        let line = utf8(line.split(|&byte| byte == b'#').next().unwrap_or_default())?;
        let mut words = line.split_ascii_whitespace().peekable();
        if words.peek().is_none() {
            return Ok(());
        }
        let label = words.next_if(|word| !word.contains(':')).unwrap_or_default();
        // +1, 1 and 1.0 are one class.
        self.labels.push(label.parse::<f64>().map_or(label.to_owned(), |number| (number + 0.0).to_string()));
        let start = self.entries.len();
        for word in words.filter(|word| !word.starts_with("qid:")) {
            let pair = word.split_once(':').and_then(|(index, value)| {
                Some((index.parse().ok()?, fast_float2::parse::<f64, _>(value).ok()? as f32))
            });
            match pair {
                Some((_, value)) if value.is_infinite() => {
                    refuse!("the value in {} is {TOO_LARGE}", quoted(word))
                }
                Some(pair) => self.entries.push(pair),
                None => refuse!("{} is not index:value; correct it, or pass --format csv", quoted(word)),
            }
        }
        let entries = &mut self.entries[start..];
        entries.sort_by_key(|&(index, _)| index);
        if let Some(twice) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            refuse!("index {} is there twice; keep one", twice[0].0);
        }
        self.ends.push(self.entries.len());
        Ok(())
    }
}

struct Svmlight {
    /// The files that are left, each after what its messages start with.
    files: VecDeque<(String, Lines)>,
    ahead: VecDeque<Vec<Piece>>,
    first_index: u32,
    width: usize,
    /// Entries in columns that the model lacks.
    unknown: usize,
    /// Whether index 0 is such a column when indices count from 1.
    forgives: bool,
}

impl Svmlight {
    fn parse_more(&mut self) -> Result<Option<Vec<Piece>>> {
        while let Some((prefix, lines)) = self.files.front_mut() {
            match lines.parse_more(Piece::add) {
                Ok(None) => _ = self.files.pop_front(),
                Err(Error::Data(message)) => refuse!("{prefix}{message}"),
                pieces => return pieces,
            }
        }
        Ok(None)
    }
}

impl Reader for Svmlight {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let Some(pieces) =
            self.ahead.pop_front().map_or_else(|| self.parse_more(), |ahead| Ok(Some(ahead)))?
        else {
            return Ok(None);
        };
        let is_below = |piece: &Piece| piece.entries.iter().any(|&(index, _)| index < self.first_index);
        if !self.forgives && pieces.par_iter().any(is_below) {
            refuse!(
                "it has an index 0, but the features were taken to count from 1; --first-index 0 shifts this \
                 file's indices, and with a model --first-index 1 ignores that column"
            );
        }
        let (mut rows, mut labels, mut row) = (Rows::empty(self.width), Vec::new(), Vec::new());
        for piece in pieces {
            let mut start = 0;
            for end in piece.ends {
                let entries = piece.entries[start..end].iter();
                let columns = entries.map(|&(index, value)| (index.wrapping_sub(self.first_index), value));
                row.extend(columns.filter(|&(column, _)| (column as usize) < self.width));
                self.unknown += end - start - row.len();
                push_sparse(&mut rows, &mut row);
                start = end;
            }
            labels.extend(piece.labels);
        }
        let mut batch = select(rows, request);
        batch.fill_field(request, self.width, &labels);
        Ok(Some(batch))
    }

    fn warnings(&self) -> Vec<String> {
        let note = format!("{} in columns that training never saw, ignored", count(self.unknown, "value"));
        (self.unknown > 0).then_some(note).into_iter().collect()
    }
}
