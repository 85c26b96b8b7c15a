//! The terminal: reports go to stdout, and progress, warnings and errors to stderr.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::{Error, Global, NamedFiles};
use crate::format;
use crate::policy::Policy;
use crate::report::{Line, Page, Tone, View};

/// The global flags, resolved once, and the way out for whatever a command has to say.
pub struct Context {
    /// How text for stdout is laid out.
    pub view: View,
    pub files: NamedFiles,
    stderr: View,
    policy: Option<String>,
}

/// The `-o` values that every report has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

impl Context {
    pub(super) fn new(global: Global, files: NamedFiles) -> Self {
        let view = |is_terminal| View {
            width: width(is_terminal),
            color: wants_color(global.color, is_terminal),
            verbose: global.verbose,
        };
        Self {
            view: view(io::stdout().is_terminal()),
            stderr: view(io::stderr().is_terminal()),
            policy: global.policy,
            files,
        }
    }

    /// Reads the policy. Commands that need none are not stopped by a broken one.
    pub fn policy(&self) -> Result<Policy, Error> {
        Ok(crate::policy::load(self.policy.as_deref())?)
    }

    /// The files from which the policy would be read now.
    pub fn policy_files(&self) -> Vec<PathBuf> {
        Policy::files(self.policy.as_deref())
    }

    /// The policy that `--policy` names, if it is given.
    pub fn chosen_policy(&self) -> Result<Option<Policy>, Error> {
        self.policy.is_some().then(|| self.policy()).transpose()
    }

    /// Prints a document as JSON or YAML, or as the text that `text` makes of it.
    pub fn emit<T: Serialize>(
        &self,
        format: Format,
        document: &T,
        text: impl FnOnce(&T, View) -> String,
    ) -> Result<(), Error> {
        self.print(&match format {
            Format::Text => text(document, self.view),
            Format::Json => format::to_json(document)?,
            Format::Yaml => format::to_yaml(document)?,
        })
    }

    pub fn print(&self, text: &str) -> Result<(), Error> {
        self.write(|out| out.write_all(text.as_bytes()))
    }

    /// Writes a whole file, or prints if that is where the name leads.
    pub fn save(&self, file: &Path, text: &str) -> Result<(), Error> {
        if format::is_stdout(file) {
            return self.print(text);
        }
        format::write_atomically(file, text.as_bytes())
            .map_err(|cause| format!("cannot write {}: {cause}", file.display()).into())
    }

    /// Streams to stdout. A reader that has gone away, as `head` does, is not an error.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write to standard output: {error}").into())
            }
            _ => Ok(()),
        }
    }

    pub fn warn(&self, message: &str) {
        self.tell(Line::of(Tone::Warning, "warning: "), message);
    }

    /// Says on stderr what a command did, where stdout is not the place.
    pub fn inform(&self, message: &str) {
        self.tell(Line::default(), message);
    }

    /// Counts work on a bar on stderr, which is drawn only on a terminal and clears itself when dropped.
    pub fn counter(&self, doing: &'static str) -> impl Fn(usize) + Sync {
        let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(0)
            .with_style(style)
            .with_prefix(doing)
            .with_finish(ProgressFinish::AndClear);
        move |all| {
            if bar.position() == 0 {
                bar.set_length(all as u64);
            }
            bar.inc(1);
        }
    }

    pub(super) fn report_failure(&self, error: &(dyn std::error::Error + 'static)) {
        self.tell(Line::of(Tone::Error, "error: "), &crate::run::with_causes(error));
    }

    /// Not wrapped, so that a message can be searched for in a log.
    fn tell(&self, label: Line, message: &str) {
        let mut page = Page::new(self.stderr);
        let mut lines = message.lines();
        page.line(label.plain(lines.next().unwrap_or_default()));
        lines.for_each(|line| page.line(Line::indent(2).plain(line)));
        // With stderr gone there is nowhere left to say so.
        let _ = io::stderr().write_all(page.finish().as_bytes());
    }
}

fn wants_color(choice: ColorChoice, is_terminal: bool) -> bool {
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            is_terminal
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        }
    }
}

fn width(is_terminal: bool) -> usize {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || Some(terminal_size::terminal_size().filter(|_| is_terminal)?.0.0.into());
    stated.filter(|&columns| columns > 0).or_else(measured).unwrap_or(View::PLAIN.width).max(40)
}

/// Counts and names work whose amount is not known beforehand. Like a bar, it is drawn only on a terminal.
pub fn spinner(doing: &'static str) -> impl Fn(&str) + Sync {
    let style = ProgressStyle::with_template("{prefix} {pos} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_prefix(doing)
        .with_finish(ProgressFinish::AndClear);
    move |name| {
        bar.set_message(name.escape_debug().to_string());
        bar.inc(1);
    }
}
