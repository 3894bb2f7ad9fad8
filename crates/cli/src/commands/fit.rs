use std::io::Write;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use tangentia::{Config, Context, Error, OutputFile, Result};

use super::Data;
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Options from a TOML file; those on the command line win
    #[arg(long = "config", value_name = "X.toml")]
    config_file: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    config: Config,
}

pub(super) fn run(
    Arguments { output, config_file, data, config }: Arguments,
    matches: &ArgMatches,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let config = match &config_file {
        Some(file) => from_file(file, &config, matches)?,
        None => config,
    };
    config.validate()?;
    if output == Path::new("-") {
        return Err(Error::Config("a model cannot go to standard output; name a file with -o".into()));
    }
    check_output(&output, data.files().chain(config_file.as_deref()))?;
    // Opened first, so that a folder that cannot be written to costs no training.
    let mut file = OutputFile::create(&output)?;
    let table = data.read(None, context)?;
    let model = tangentia::fit_source(&table.data, &config, context).map_err(in_files(&data.paths, 0))?;
    let bytes = model.to_bytes();
    file.write_all(&bytes).map_err(Error::io(&output))?;
    context.check()?;
    file.commit()?;

    let report = model.report().cloned().unwrap_or_default();
    let summary = Summary::default()
        .input(&table.summary)
        .whole(&model.summary())
        .whole(&report)
        .warnings(&report.warnings);
    terminal.wrote(
        summary.value("bytes", &bytes.len()),
        format_args!("{} kB", bytes.len().div_ceil(1000)),
        &output,
    )
}

/// The file's options, under those that were typed.
fn from_file(path: &Path, typed: &Config, matches: &ArgMatches) -> Result<Config> {
    let fault = |error: &dyn std::fmt::Display| {
        Error::Config(format!("{}: {}", path.display(), error.to_string().trim_end()))
    };
    let text = std::fs::read_to_string(path).map_err(Error::io(path))?;
    let written: toml::Table = text.parse().map_err(|error| fault(&error))?;
    let mut options: serde_json::Map<_, _> =
        written.iter().map(|(name, value)| (name.replace('_', "-"), serde_json::json!(value))).collect();
    let was_typed =
        |name: &str| matches.value_source(&name.replace('-', "_")) == Some(ValueSource::CommandLine);
    let typed = serde_json::json!(typed).as_object().cloned().unwrap_or_default();
    options.extend(typed.into_iter().filter(|(name, _)| was_typed(name)));
    // Checked one by one, so that the message can name the option.
    for (name, value) in &options {
        serde_json::from_value::<Config>(serde_json::json!({ name: value }))
            .map_err(|error| fault(&format!("{name}: {error}")))?;
    }
    serde_json::from_value(options.into()).map_err(|error| fault(&error))
}
