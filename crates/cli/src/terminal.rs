//! What a command says: its summary, as text or JSON, and its warnings.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Map, Value};
use tangentia::{Error, Result};
use tangentia_io::ReadSummary;

use crate::progress::Bars;

pub(crate) struct Terminal {
    quiet: bool,
    json: bool,
    bars: Arc<Bars>,
    started: Instant,
}

/// A command's summary in both of its forms.
#[derive(Default)]
pub(crate) struct Summary {
    text: String,
    json: Map<String, Value>,
    warnings: Vec<String>,
}

impl Summary {
    /// Adds a part whose text is its own lines.
    pub fn part(self, key: &str, part: &(impl Serialize + Display)) -> Self {
        self.value(key, part).text(part)
    }

    /// Adds to the JSON alone.
    pub fn value(mut self, key: &str, value: &impl Serialize) -> Self {
        self.json.insert(key.to_owned(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// Adds the fields of a part to the top of the JSON.
    pub fn whole(mut self, part: &(impl Serialize + Display)) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(part) {
            self.json.extend(fields);
        }
        self.text(part)
    }

    /// Adds lines to the text alone.
    pub fn text(mut self, lines: impl Display) -> Self {
        let lines = lines.to_string();
        if !lines.is_empty() {
            self.text += lines.trim_end();
            self.text.push('\n');
        }
        self
    }

    pub fn warnings(mut self, warnings: &[String]) -> Self {
        self.warnings.extend_from_slice(warnings);
        self
    }

    /// Adds how the data was read.
    pub fn input(self, read: &ReadSummary) -> Self {
        self.part("input", read).warnings(&read.warnings)
    }
}

impl Terminal {
    pub fn new(quiet: bool, json: bool, bars: Arc<Bars>) -> Self {
        Self { quiet, json, bars, started: Instant::now() }
    }

    pub fn bars(&self) -> Arc<Bars> {
        self.bars.clone()
    }

    /// Fails if both the JSON summary and the result would go to standard output.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        if self.json && output == Path::new("-") {
            return Err(Error::Config(
                "--json and -o - both need standard output; write the result to a file".into(),
            ));
        }
        Ok(())
    }

    /// Ends a command that wrote `what` to `output`.
    pub fn wrote(&self, summary: Summary, what: impl Display, output: &Path) -> Result<()> {
        let seconds = self.started.elapsed().as_secs_f64();
        let summary = summary.value("output", &output.to_string_lossy()).value("seconds", &seconds);
        let summary =
            summary.text(format_args!("wrote      {what} to {}, in {seconds:.2} s", output.display()));
        if self.json || !self.quiet && output != Path::new("-") {
            return self.answer(summary);
        }
        self.warn(&summary);
        if !self.quiet {
            self.say_to_errors(summary.text);
        }
        Ok(())
    }

    /// Ends a command whose summary is its result, which `--quiet` does not hide.
    pub fn answer(&self, mut summary: Summary) -> Result<()> {
        self.warn(&summary);
        if self.json {
            summary.json.insert("warnings".into(), summary.warnings.into());
            summary.text = format!("{}\n", Value::Object(summary.json));
        }
        std::io::stdout().write_all(summary.text.as_bytes()).map_err(Error::io(Path::new("standard output")))
    }

    pub fn say_to_errors(&self, text: impl Display) {
        self.bars.clear();
        let _ = write!(std::io::stderr(), "{text}");
    }

    fn warn(&self, summary: &Summary) {
        self.bars.clear();
        summary.warnings.iter().for_each(|warning| self.say_to_errors(format_args!("warning: {warning}\n")));
    }
}
