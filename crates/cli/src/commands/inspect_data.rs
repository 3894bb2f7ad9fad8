//! `inspect DATA`: how a file will be read.

use tangentia::{Context, Result};

use super::Data;
use crate::terminal::{Summary, Terminal};

pub(super) fn run(data: &Data, context: &Context, terminal: &Terminal) -> Result<()> {
    terminal.answer(Summary::default().input(&data.read(None, context)?.summary))
}
