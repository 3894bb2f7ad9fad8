//! The tables and figures of the two papers, on Tangentia's public API. See docs/papers.md.

mod caeh;
mod classifying;
mod experiments;
mod gae;
mod lab;
mod memory;
mod sets;
mod studies;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};
use tangentia::{Context, Result};

use experiments::EXPERIMENTS;
use lab::Lab;
use sets::Sets;
use studies::Studies;

/// Reproduces a table or a figure of the two papers. A run that was stopped goes on from its last finished fit
#[derive(Parser)]
#[command(
    after_help = "Example:\n  cargo run --release -p reproduce -- gae-table-2 --data data --out results"
)]
struct Arguments {
    /// What to reproduce
    #[arg(required = true, value_name = "NAME", value_parser = names())]
    names: Vec<String>,
    /// The folder of data sets
    #[arg(long, value_name = "DIR", required_unless_present = "quick")]
    data: Option<PathBuf>,
    /// The folder for tables, figures and finished fits
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A small version on generated data, whose figures mean nothing
    #[arg(long)]
    quick: bool,
    /// Score every candidate setting again, in place of the stored choice
    #[arg(long)]
    search: bool,
    /// Candidates and choices, in place of crates/reproduce/settings.toml
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Threads to use; one for each core by default. No result depends on it
    #[arg(long, value_name = "N")]
    threads: Option<u16>,
}

fn names() -> PossibleValuesParser {
    let each =
        EXPERIMENTS.iter().map(|experiment| PossibleValue::new(experiment.name).help(experiment.about));
    PossibleValuesParser::new(each.chain([PossibleValue::new("all").help("Everything above")]))
}

fn run(Arguments { names, data, out, quick, search, settings, threads }: Arguments) -> Result<()> {
    let context = Context::default().with_threads(threads.map_or(0, usize::from));
    let is_asked = |name: &str| names.iter().any(|asked| asked == name || asked == "all");
    let chosen: Vec<_> = EXPERIMENTS.iter().filter(|experiment| is_asked(experiment.name)).collect();
    let studies = Studies::read(settings.as_deref(), search)?;
    let needs = chosen.iter().flat_map(|experiment| experiment.needs).copied();
    let sets = context.run(|| Sets::open(data.as_deref().filter(|_| !quick), needs.collect(), &context))?;
    for experiment in chosen {
        let lab = Lab::new(experiment.name, &out, &sets, &studies, &context)?;
        (experiment.run)(&lab)?;
        lab.finish()?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(Arguments::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
