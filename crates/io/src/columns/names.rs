//! Finds columns by the names, numbers and ranges that users write.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use tangentia::Result;

use crate::cells::composed;
use crate::input::{Input, within};
use crate::refuse;
use crate::source::{Job, Source};
use crate::summary::list;

/// A name without what varies between exports: letter case, and the marks between words.
pub fn fold(name: &str) -> String {
    composed(name)
        .chars()
        .filter(|c| !c.is_whitespace() && !"_-.".contains(*c))
        .flat_map(char::to_lowercase)
        .collect()
}

/// A warning if two of the sorted `classes` of `what` differ only in letter case or by a last period.
pub fn twins<'a>(what: &str, classes: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let mut folded = HashMap::new();

    let key = |class: &str| class.to_lowercase().trim_end_matches('.').to_owned();
    let (first, second) =
        classes.into_iter().find_map(|class| Some((folded.insert(key(class), class)?, class)))?;
    Some(format!("{what} has both {first:?} and {second:?}, which count as different"))
}

/// Trims names, numbers the empty ones, and turns a repeated `name` into `name.1`, `name.2`, ...
pub fn make_unique(names: &mut [String]) -> Option<String> {
    for (column, name) in names.iter_mut().enumerate() {
        *name = if name.trim().is_empty() { format!("c{}", column + 1) } else { name.trim().to_owned() };
    }
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let (mut repeats, mut renamed) = (HashMap::new(), Vec::new());
    for name in names {
        let repeat = repeats.entry(name.clone()).or_insert(0);
        if *repeat > 0 {
            while !taken.insert(format!("{name}.{repeat}")) {
                *repeat += 1;
            }
            *name = format!("{name}.{repeat}");
            renamed.push(name.clone());
        }
        *repeat += 1;
    }
    (!renamed.is_empty()).then(|| format!("repeated names were numbered: {}", list(renamed)))
}

/// Reads `--column-names`: one name a line, or all on one line.
pub fn read_file(path: &Path, job: Job) -> Result<Vec<String>> {
    let mut names =
        Input::open(path, job.context).and_then(|input| input.lines(job.options)).map_err(within(path))?;
    while names.pop_if(|name| name.trim().is_empty()).is_some() {}
    if names.is_empty() {
        refuse!("--column-names {} is empty; give one name a line", path.display());
    }
    Ok(match &names[..] {
        [only] => only.split([',', ';', '\t']).map(|name| name.trim().trim_matches('"').to_owned()).collect(),
        _ => names,
    })
}

/// The names of a source's columns and fields.
pub struct Names<'a> {
    source: &'a Source,
    exact: HashMap<&'a str, usize>,
    /// `None` where several names fold to one.
    folded: OnceCell<HashMap<String, Option<usize>>>,
}

impl<'a> Names<'a> {
    pub fn of(source: &'a Source) -> Self {
        let fields = source.fields.iter().map(|field| field.name.as_str()).zip(source.width..);
        let columns = source.names.iter().flatten().map(String::as_str).zip(0..);
        Self { source, exact: fields.chain(columns).collect(), folded: OnceCell::new() }
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    /// The column of this name, or else the only one that is spelled almost so.
    pub fn find(&self, name: &str) -> Option<usize> {
        let folded = || {
            let mut folded = HashMap::new();
            for (name, &column) in &self.exact {
                folded.entry(fold(name)).and_modify(|only| *only = None).or_insert(Some(column));
            }
            folded
        };
        self.exact(name).or_else(|| *self.folded.get_or_init(folded).get(&fold(name))?)
    }

    /// A header, else a number from 1.
    fn find_or_count(&self, word: &str) -> Option<usize> {
        let word = word.trim();
        let digits = word.strip_prefix('c').filter(|_| self.source.names.is_none()).unwrap_or(word);
        if digits.contains(|c: char| c.is_alphabetic()) {
            return self.find(word);
        }
        let by_number = || digits.parse::<usize>().ok()?.checked_sub(1).filter(|&c| c < self.source.width);
        self.exact(word).or_else(by_number)
    }

    /// The column that the value of `option` names.
    pub fn one(&self, option: &str, word: &str) -> Result<usize> {
        let Some(column) = self.find_or_count(word) else {
            let source = self.source;
            let named = source.names.iter().flatten().chain(source.fields.iter().map(|field| &field.name));
            let numbers = source.names.is_none().then(|| format!("1 to {}", source.width));
            let choices = list(numbers.iter().chain(named));
            refuse!("{option} names {word:?}, which is not a column; choose from {choices}");
        };
        Ok(column)
    }

    /// The columns that the values of `option` name, each a comma-separated list of columns and ranges.
    pub fn many(&self, option: &str, values: &[String]) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for value in values {
            let is_one_name = self.exact(value).is_some();
            for word in value.split(|c| c == ',' && !is_one_name).filter(|word| !word.trim().is_empty()) {
                match self.range(word).filter(|_| self.exact(word.trim()).is_none()) {
                    Some(range) => columns.extend(range),
                    None if self.source.key.as_deref() == Some(word) => columns.extend(0..self.source.width),
                    None => columns.push(self.one(option, word)?),
                }
            }
        }
        let mut seen = HashSet::new();
        columns.retain(|&column| seen.insert(column));
        Ok(columns)
    }

    fn range(&self, word: &str) -> Option<std::ops::RangeInclusive<usize>> {
        word.match_indices(['-', ':']).find_map(|(at, _)| {
            let first = self.find_or_count(&word[..at])?;
            let last = match &word[at + 1..] {
                "" => self.source.width - 1,
                last => self.find_or_count(last)?,
            };
            (first <= last).then_some(first..=last)
        })
    }
}
