//! Completion of `kubectl schedrift …`.
//!
//! kubectl runs a program called `kubectl_complete-schedrift` with the words so far, the unfinished
//! one last. It reads a candidate a line, then a line that says whether to offer files.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::StyledStr;
use clap::{Arg, Command, ValueHint};

pub const PROGRAM: &str = "kubectl_complete-schedrift";

const OFFER_FILES: &str = ":0";
const NO_FILES: &str = ":4";

struct Candidate {
    word: String,
    help: Option<StyledStr>,
}

/// Answers kubectl, if that is the name under which this program was run.
pub fn answer_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    Path::new(&words.next()?).file_stem().filter(|stem| *stem == PROGRAM)?;
    let words: Vec<_> = words.map(|word| word.to_string_lossy().into_owned()).collect();
    // If kubectl has stopped listening, nobody is left to tell.
    let _ = io::stdout().write_all(answer(super::command(), &words).as_bytes());
    Some(ExitCode::SUCCESS)
}

fn answer(mut root: Command, words: &[String]) -> String {
    root.build();
    let (unfinished, before) = words.split_last().map_or(("", words), |(last, rest)| (last, rest));
    let (command, awaited) = follow(&root, before);
    // In --flag=value, the shell replaces only the value.
    let (awaited, unfinished) = match unfinished.split_once('=') {
        Some((flag, value)) if awaited.is_none() => (flag_with_value(command, flag), value),
        _ => (awaited, unfinished),
    };
    let (candidates, files) = match awaited {
        Some(arg) => values(arg),
        None if unfinished.starts_with('-') => (flags(command), false),
        None if command.has_subcommands() => (subcommands(command), false),
        None => command.get_positionals().next().map_or((Vec::new(), false), values),
    };
    let line = |Candidate { word, help }| match help {
        Some(help) => format!("{word}\t{}\n", help.to_string().lines().next().unwrap_or_default()),
        None => format!("{word}\n"),
    };
    let matching = candidates.into_iter().filter(|it| it.word.starts_with(unfinished));
    matching.map(line).collect::<String>() + if files { OFFER_FILES } else { NO_FILES } + "\n"
}

/// The command that the words have reached, and the flag that still waits for its value.
fn follow<'a>(root: &'a Command, words: &[String]) -> (&'a Command, Option<&'a Arg>) {
    words.iter().fold((root, None), |(command, awaited), word| match awaited {
        Some(_) => (command, None),
        None => (command.find_subcommand(word).unwrap_or(command), flag_with_value(command, word)),
    })
}

fn flag_with_value<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    let is_named = |arg: &&Arg| {
        arg.get_long().is_some_and(|long| word == format!("--{long}"))
            || arg.get_short().is_some_and(|short| word == format!("-{short}"))
    };
    command.get_opts().filter(|arg| !arg.is_require_equals_set()).find(is_named)
}

fn flags(command: &Command) -> Vec<Candidate> {
    let candidate = |arg: &Arg| {
        Some(Candidate { word: format!("--{}", arg.get_long()?), help: arg.get_help().cloned() })
    };
    command.get_arguments().filter(|arg| !arg.is_hide_set()).filter_map(candidate).collect()
}

fn subcommands(command: &Command) -> Vec<Candidate> {
    let candidate =
        |it: &Command| Candidate { word: it.get_name().into(), help: it.get_about().cloned() };
    command.get_subcommands().filter(|it| !it.is_hide_set()).map(candidate).collect()
}

/// The values that an argument lists, and whether it may be a file instead.
fn values(arg: &Arg) -> (Vec<Candidate>, bool) {
    let listed: Vec<_> = (arg.get_possible_values().iter())
        .filter(|value| !value.is_hide_set())
        .map(|value| Candidate { word: value.get_name().into(), help: value.get_help().cloned() })
        .collect();
    let files = match arg.get_value_hint() {
        ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath => true,
        ValueHint::Unknown => listed.is_empty() && !arg.is_positional(),
        _ => false,
    };
    (listed, files)
}
