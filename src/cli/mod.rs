//! Flags and exit codes, and a file for each command.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
