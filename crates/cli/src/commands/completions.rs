use clap::{Args, CommandFactory};
use clap_complete::Shell;
use tangentia::Result;

use crate::terminal::{Summary, Terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The shell to complete for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(Arguments { shell }: Arguments, terminal: &Terminal) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Arguments::command(), "tangentia", &mut script);
    let script = String::from_utf8_lossy(&script);
    terminal.answer(Summary::default().part("script", &script))
}
