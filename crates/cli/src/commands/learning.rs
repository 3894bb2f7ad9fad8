//! What the commands that learn share: their options, and writing the model.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use tangentia::{Config, Context, Error, Model, OutputFile, Result};

use super::Data;
use crate::paths::check_output;
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(super) struct Learning {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    pub output: PathBuf,
    /// Options from a TOML file; those on the command line win
    #[arg(long = "config", value_name = "X.toml")]
    config_file: Option<PathBuf>,
    #[command(flatten)]
    pub data: Data,
    #[command(flatten)]
    config: Config,
}

impl Learning {
    /// The file's options, under those that were typed.
    pub fn config(&self, matches: &ArgMatches) -> Result<Config> {
        let Some(path) = &self.config_file else { return Ok(self.config.clone()) };
        let fault = |error: &dyn std::fmt::Display| {
            Error::Config(format!("{}: {}", path.display(), error.to_string().trim_end()))
        };
        let written: toml::Table =
            std::fs::read_to_string(path).map_err(Error::io(path))?.parse().map_err(|error| fault(&error))?;
        let was_typed =
            |name: &str| matches.value_source(&name.replace('-', "_")) == Some(ValueSource::CommandLine);
        let typed = serde_json::json!(self.config).as_object().cloned().unwrap_or_default();
        let written = written.into_iter().map(|(name, value)| (name, serde_json::json!(value)));
        let mut options = written.chain(typed.into_iter().filter(|(name, _)| was_typed(name)));
        options
            .try_fold(Config::default(), |config, (name, value)| config.with(&name, value))
            .map_err(|error| fault(&error))
    }

    /// Checks every output against the inputs and each other, and opens the model's file, so that a
    /// folder that cannot be written to costs no training.
    pub fn open(
        &self,
        more_inputs: &[&Option<PathBuf>],
        more_outputs: &[&Option<PathBuf>],
    ) -> Result<OutputFile> {
        let inputs = || {
            self.data
                .files()
                .chain(more_inputs.iter().copied().chain([&self.config_file]).filter_map(Option::as_deref))
        };
        let mut earlier = Vec::new();
        for output in more_outputs.iter().copied().filter_map(Option::as_deref).chain([self.output.as_path()])
        {
            if output == Path::new("-") {
                return Err(Error::Config("this result cannot go to standard output; name a file".into()));
            }
            check_output(output, inputs())?;
            let absolute = std::path::absolute(output).map_err(Error::io(output))?;
            if earlier.contains(&absolute) {
                return Err(Error::Config(format!(
                    "{} is named for two results; give each its own file",
                    output.display()
                )));
            }
            earlier.push(absolute);
        }
        OutputFile::create(&self.output)
    }
}

/// Writes a whole file unless the job was cancelled, and returns its size.
pub(super) fn save(bytes: &[u8], file: OutputFile, context: &Context) -> Result<usize> {
    context.check()?;
    file.save(bytes).map(|()| bytes.len())
}

/// Ends a command that wrote a model.
pub(super) fn report(
    model: &Model,
    bytes: usize,
    path: &Path,
    summary: Summary,
    terminal: &Terminal,
) -> Result<()> {
    let report = model.report().cloned().unwrap_or_default();
    let summary =
        summary.whole(&model.summary()).whole(&report).warnings(&report.warnings).value("bytes", &bytes);
    terminal.wrote(summary, format_args!("{} kB", bytes.div_ceil(1000)), path)
}
