//! The `tangentia` command.

fn main() -> std::process::ExitCode {
    tangentia_cli::run(std::env::args_os()).into()
}
