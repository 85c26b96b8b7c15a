//! Text for a terminal. All that goes onto a page is made printable first, so no report can forget to.

use std::fmt::Display;

use owo_colors::Style;
use unicode_width::UnicodeWidthStr;

use super::{NotJudged, printable, some_of};
use crate::model::Caveat;
use crate::policy::Severity;

/// How text is to be laid out.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub width: usize,
    pub color: bool,
    /// Show everything, rather than what fits a screen.
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Dim,
    Good,
    Error,
    Warning,
    Note,
    /// Something to type.
    Command,
    Added,
    Removed,
}

/// Pieces of text, each with a tone.
#[derive(Clone, Debug, Default)]
pub struct Line(Vec<(Tone, String)>);

pub struct Page {
    pub view: View,
    text: String,
}

impl View {
    /// For files and pipes.
    pub const PLAIN: Self = Self { width: 100, color: false, verbose: false };
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Dim => style.dimmed(),
            Self::Good => style.green().bold(),
            Self::Error => style.red().bold(),
            Self::Warning => style.yellow().bold(),
            Self::Note => style.blue().bold(),
            Self::Command => style.cyan(),
            Self::Added => style.green(),
            Self::Removed => style.red(),
        }
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Error,
            Severity::Warning => Self::Warning,
            Severity::Note => Self::Note,
        }
    }
}

impl Line {
    pub fn of(tone: Tone, text: impl Display) -> Self {
        Self::default().with(tone, text)
    }

    pub fn indent(columns: usize) -> Self {
        Self::default().pad_to(columns)
    }

    pub fn with(mut self, tone: Tone, text: impl Display) -> Self {
        self.0.push((tone, printable(&text.to_string()).into_owned()));
        self
    }

    pub fn plain(self, text: impl Display) -> Self {
        self.with(Tone::Plain, text)
    }

    pub fn join(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// Fills with spaces up to a column, if it is not there yet.
    pub fn pad_to(self, column: usize) -> Self {
        let missing = column.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    fn painted(&self, color: bool) -> String {
        let paint = |(tone, text): &(Tone, String)| {
            if color { tone.style().style(text).to_string() } else { text.clone() }
        };
        self.0.iter().map(paint).collect()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::of(Tone::Plain, text.as_ref())
    }
}

impl Page {
    pub fn new(view: View) -> Self {
        Self { view, text: String::new() }
    }

    /// One line, however long: for rows already fitted, and for commands, which must paste whole.
    pub fn line(&mut self, line: impl Into<Line>) {
        self.push(&line.into().painted(self.view.color));
    }

    /// `body` after `lead`, wrapped to the width and hanging under its own start. Words stay whole.
    pub fn wrapped(&mut self, lead: impl Into<Line>, body: impl Into<Line>) {
        let lead = lead.into();
        let hang = lead.width();
        self.hanging(lead, hang, body);
    }

    /// As `wrapped`, with the later lines starting at column `hang`.
    pub fn hanging(&mut self, lead: impl Into<Line>, hang: usize, body: impl Into<Line>) {
        let (first, later) = (lead.into().painted(self.view.color), " ".repeat(hang));
        let options = textwrap::Options::new(self.view.width)
            .initial_indent(&first)
            .subsequent_indent(&later)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        for line in textwrap::wrap(&body.into().painted(self.view.color), options) {
            self.push(&line);
        }
    }

    /// The top of a report: a verdict, a headline, and beside or under it what was read.
    pub fn banner(&mut self, verdict: Line, headline: &str, source: &str) {
        let lead = verdict.plain("  ");
        let (headline, source) = (Line::of(Tone::Strong, headline), Line::of(Tone::Dim, source));
        if lead.width() + headline.width() + 4 + source.width() <= self.view.width {
            self.line(lead.join(headline).plain("    ").join(source));
        } else {
            let under = Line::indent(lead.width());
            self.wrapped(lead, headline);
            self.wrapped(under, source);
        }
    }

    /// An empty line, but never two, and none at the top.
    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// A `Not judged:` line for each, or for the first few.
    pub fn not_judged(&mut self, items: &[NotJudged]) {
        let most = if self.view.verbose { usize::MAX } else { 5 };
        for item in items.iter().take(most) {
            let tone = if item.warning { Tone::Warning } else { Tone::Note };
            self.hanging(Line::of(tone, "Not judged: "), 2, item.sentence());
        }
        if items.len() > most {
            let more = format!("{} more (-v lists them).", items.len() - most);
            self.line(Line::of(Tone::Note, "Not judged: ").plain(more));
        }
    }

    /// A `Not verified:` line for each caveat, or for the first few.
    pub fn caveats(&mut self, caveats: &[Caveat]) {
        let (most, named) = if self.view.verbose { (usize::MAX, usize::MAX) } else { (4, 2) };
        for caveat in caveats.iter().take(most) {
            self.hanging(Line::of(Tone::Note, "Not verified: "), 2, caveat_sentence(caveat, named));
        }
        if caveats.len() > most {
            let more = format!("{} more (-v lists them).", caveats.len() - most);
            self.line(Line::of(Tone::Note, "Not verified: ").plain(more));
        }
    }

    /// The rows that it takes on a terminal, which folds the lines that are too long.
    pub fn height(&self) -> usize {
        let rows = |line| textwrap::core::display_width(line).div_ceil(self.view.width).max(1);
        self.text.lines().map(rows).sum()
    }

    pub fn finish(mut self) -> String {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
        self.text
    }

    fn push(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }
}

/// A caveat with at most `named` of the workloads that it concerns.
pub fn caveat_sentence(caveat: &Caveat, named: usize) -> String {
    match some_of(&caveat.workloads, named) {
        workloads if workloads.is_empty() => format!("{}.", caveat.message),
        workloads => format!("{} ({workloads}).", caveat.message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(color: bool) -> String {
        let mut page = Page::new(View { width: 20, color, verbose: false });
        let body = Line::of(Tone::Strong, "one two").plain(" three shop/Deployment/web-a");
        page.wrapped(Line::of(Tone::Error, "error").pad_to(7), body);
        page.finish()
    }

    #[test]
    fn wrapping_hangs_and_keeps_ids_whole() {
        assert_eq!(wrapped(false), "error  one two three\n       shop/Deployment/web-a\n");
    }

    #[test]
    fn colour_takes_no_room() {
        assert!(wrapped(true).contains('\x1b'));
        assert_eq!(wrapped(true).lines().count(), 2);
    }
}
