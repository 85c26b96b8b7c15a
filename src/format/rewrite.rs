//! Replacing the document in a file that people also edit: what they added stays, and so does a
//! change that someone else made meanwhile.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use similar::DiffOp;

use super::output::{gzip, write_bytes};
use super::{Role, Shape, Splitter, Syntax, decode, input};

/// A file as it was when the work on it began.
pub struct Original {
    path: PathBuf,
    bytes: Vec<u8>,
    text: String,
}

impl Original {
    pub fn read(path: &Path) -> io::Result<Self> {
        let (bytes, mut text) = (fs::read(path)?, Vec::new());
        decode(&bytes[..])?.read_to_end(&mut text)?;
        Ok(Self { path: path.to_owned(), bytes, text: input::into_text(text) })
    }

    pub fn is_json(&self) -> bool {
        Syntax::of(self.text.as_bytes()) == Syntax::Json
    }

    /// Those that are not empty.
    pub fn documents(&self) -> usize {
        let mut splitter = Splitter::new(Box::new(self.text.as_bytes()));
        let pieces = std::iter::from_fn(|| splitter.next_piece().ok().flatten());
        let documents = pieces.filter(|piece| matches!(piece.role, Role::Document));
        documents.filter(|piece| !piece.header().is_ok_and(|it| it.shape == Shape::Empty)).count()
    }

    /// Keeps the comments, the line ends and the compression. Fails if the file has changed since.
    pub fn replace(&self, document: &str) -> io::Result<()> {
        let is_yaml = Syntax::of(document.as_bytes()) == Syntax::Yaml;
        let mut text =
            if is_yaml { with_comments(&self.text, document) } else { document.to_owned() };
        if self.text.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        let is_packed = self.bytes.starts_with(&[0x1f, 0x8b]);
        let bytes = if is_packed { gzip(text.as_bytes())? } else { text.into_bytes() };

        // Held from the comparison to the replacement. Not every file system has locks, and on
        // Windows one would keep us from reading the file.
        let lock = File::open(&self.path)?;
        if cfg!(unix) {
            let _ = lock.lock();
        }
        if fs::read(&self.path)? != self.bytes {
            return Err(io::Error::other("it changed while this command ran; run it again"));
        }
        write_bytes(&self.path, &bytes)
    }
}

/// Myers' algorithm is called directly, since `TextDiff` would compile all the others too.
pub fn line_edits(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    use similar::algorithms::{Capture, Compact, Replace, myers};

    let mut edits = Compact::new(Replace::new(Capture::new()), before, after);
    let Ok(()) = myers::diff(&mut edits, before, 0..before.len(), after, 0..after.len());
    edits.into_inner().into_inner().into_ops()
}

/// The new YAML, with each comment of the old beside the line that took its line's place.
fn with_comments(old: &str, new: &str) -> String {
    // By the line of content that follows or carries them: whole lines, and line endings.
    let (mut content, mut above, mut beside) = (Vec::new(), Vec::new(), Vec::new());
    for line in old.lines() {
        let (code, comment) = split_comment(line);
        if matches!(code.trim(), "" | "---" | "...") {
            above.push((content.len(), line));
        } else {
            beside.extend((!comment.is_empty()).then_some((content.len(), comment)));
            content.push(code);
        }
    }
    if above.is_empty() && beside.is_empty() {
        return new.to_owned();
    }
    let lines = new.lines().collect_vec();
    let mut moved_to = vec![lines.len(); content.len() + 1];
    for edit in line_edits(&content, &lines) {
        let now = edit.new_range();
        for (offset, was) in edit.old_range().enumerate() {
            moved_to[was] = now.start + offset.min(now.len().saturating_sub(1));
        }
    }
    // Opening comments stay on top, whatever is added there.
    let place = |line: usize| if line == 0 { 0 } else { moved_to[line] };
    let mut above = above.into_iter().peekable();
    let mut beside = beside.into_iter().peekable();
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        while let Some((_, comment)) = above.next_if(|(was, _)| place(*was) <= index) {
            text.extend([comment, "\n"]);
        }
        text.push_str(line);
        while let Some((_, comment)) = beside.next_if(|(was, _)| moved_to[*was] <= index) {
            text.push_str(comment);
        }
        text.push('\n');
    }
    text.extend(above.chain(beside).flat_map(|(_, comment)| [comment, "\n"]));
    text
}

/// A line's content, and its comment with the spaces before that.
fn split_comment(line: &str) -> (&str, &str) {
    let (mut quote, mut previous) = (None, ' ');
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (None, '#') if previous.is_whitespace() => {
                return line.split_at(line[..at].trim_end().len());
            }
            (None, '"' | '\'') if " [{,".contains(previous) => quote = Some(character),
            (Some('"'), '\\') => {
                characters.next();
            }
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        previous = character;
    }
    (line, "")
}
