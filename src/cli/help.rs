//! The examples in the help: spelled as the user types the program, and laid out to fit.

use std::path::Path;

use clap::Command;
use itertools::Itertools;

/// clap folds a longer line wherever it must, and half of a comment then reads as a command.
const WIDEST_EXAMPLE: usize = 80;

/// Run by kubectl as a plugin, the program is `kubectl schedrift`.
pub fn as_invoked(command: Command) -> Command {
    let program = std::env::args_os().next().unwrap_or_default();
    if Path::new(&program).file_stem().is_some_and(|stem| stem == "kubectl-schedrift") {
        with_examples(command, "kubectl schedrift").bin_name("kubectl schedrift")
    } else {
        as_program(command)
    }
}

pub fn as_program(command: Command) -> Command {
    with_examples(command, "schedrift")
}

fn with_examples(mut command: Command, program: &'static str) -> Command {
    if let Some(help) = command.get_after_help().map(ToString::to_string) {
        command = command.after_help(fitted(&help.replace(" schedrift ", &format!(" {program} "))));
    }
    command.mut_subcommands(|command| with_examples(command, program))
}

/// If any example is too wide, every comment moves above its command.
fn fitted(help: &str) -> String {
    if help.lines().all(|line| line.len() <= WIDEST_EXAMPLE) {
        return help.to_owned();
    }
    let lay_out = |line: &str| match line.split_once(" # ") {
        Some((command, comment)) => format!("  # {comment}\n{}", continued(command.trim_end())),
        None if line.starts_with("  ") => continued(line),
        None => line.to_owned(),
    };
    help.lines().map(lay_out).join("\n")
}

/// Breaks a command before a flag, in a way that a shell joins again.
fn continued(command: &str) -> String {
    let breaks = command.match_indices(" -").map(|(at, _)| at);
    match breaks.filter(|at| (8..WIDEST_EXAMPLE - 2).contains(at)).last() {
        Some(at) if command.len() > WIDEST_EXAMPLE => {
            format!("{} \\\n{}", &command[..at], continued(&format!("     {}", &command[at..])))
        }
        _ => command.to_owned(),
    }
}
