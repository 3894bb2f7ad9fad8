//! The `tangentia` command: arguments, one library call, output.

mod commands;
mod paths;
mod progress;
mod terminal;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use tangentia::{Context, Device, Error, Result};

use commands::Command;
use progress::Bars;
use terminal::Terminal;

const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Learns the manifold that data lies on as a small, frozen function
#[derive(Parser)]
#[command(name = "tangentia", version, arg_required_else_help = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; one for each core by default. No result depends on it
    #[arg(long, global = true, value_name = "N", help_heading = "Running", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Stay within this much memory, such as 8G: sample the rows, or refuse the job
    #[arg(long, global = true, value_name = "SIZE", help_heading = "Running", value_parser = parse_size)]
    memory: Option<u64>,
    /// Where to compute
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t, help_heading = "Running")]
    device: Device,
    /// No progress and no summary; warnings and errors still show
    #[arg(long, short, global = true, help_heading = "Running")]
    quiet: bool,
    /// The summary as one JSON object on standard output
    #[arg(long, global = true, help_heading = "Running")]
    json: bool,
}

/// A size in bytes, such as `8G`.
pub fn parse_size(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::Config::new().with_binary().parse_size(text)
}

/// Runs the command, whose first argument is its own name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let parse = |matches: ArgMatches| Ok((Arguments::from_arg_matches(&matches)?, matches));
    let (arguments, matches) = match Arguments::command().try_get_matches_from(arguments).and_then(parse) {
        Ok(parsed) => parsed,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { WRONG_USAGE } else { 0 };
        }
    };
    let terminal = Terminal::new(arguments.quiet, arguments.json, Arc::new(Bars::new(arguments.quiet)));
    let mut context = Context::default()
        .with_threads(arguments.threads.map_or(0, usize::from))
        .with_progress(terminal.bars());
    if let Some(bytes) = arguments.memory {
        context = context.with_memory(bytes);
    }
    cancel_on_interrupt(context.clone());
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    match context
        .with_device(arguments.device)
        .and_then(|context| arguments.command.run(matches, &context, &terminal))
    {
        Ok(()) => 0,
        // The reader has all that it wants, as with `| head`.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            terminal.say_to_errors(format_args!("error: {error}\n"));
            match error {
                Error::Cancelled => INTERRUPTED,
                Error::Config(_) => WRONG_USAGE,
                _ => FAILURE,
            }
        }
    }
}

fn cancel_on_interrupt(context: Context) {
    // Without a handler Ctrl-C kills the process, which leaves earlier files intact too.
    let _ = ctrlc::set_handler(move || {
        context.cancel();
        // A job that is blocked, such as on a silent pipe, never sees the flag.
        std::thread::sleep(Duration::from_millis(600));
        std::process::exit(INTERRUPTED.into());
    });
}
