//! A table of text, shown as Markdown.

use std::fmt;

/// The first row is the header.
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(header: impl IntoIterator<Item: ToString>) -> Self {
        let mut table = Self(Vec::new());
        table.push(header);
        table
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item: ToString>) {
        self.0.push(cells.into_iter().map(|cell| cell.to_string()).collect());
    }

    /// Adds a row that starts with a name.
    pub fn push_named(&mut self, name: impl ToString, cells: impl IntoIterator<Item = String>) {
        self.push([name.to_string()].into_iter().chain(cells));
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 1
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        self.0.iter().for_each(|row| writer.write_record(row).expect("the rows are as long as the header"));
        writer.into_inner().expect("memory takes every write")
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| {} |\n|{}", self.0[0].join(" | "), "---|".repeat(self.0[0].len()))?;
        self.0[1..].iter().try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

/// A figure, or the reason that there is none.
pub fn cell<T>(value: Option<T>, text: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "collapsed".into(), text)
}
