//! The commands that look at what a model learned.

use clap::Subcommand;
use tangentia::{Context, Result};

use crate::terminal::Terminal;

#[derive(Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub fn run(self, _: &Context, _: &Terminal) -> Result<()> {
        match self {}
    }
}
