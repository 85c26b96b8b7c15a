//! Cuts a stream into documents, and a List into its items, without parsing either. Memory then
//! depends on the largest object and not on the file, and the pieces can be parsed on every core.

mod json;
mod piece;
mod yaml;

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::Arc;

pub use piece::{Piece, Role};

use super::input::into_text;
use super::malformed::CR_ALONE;
use super::{Header, Input, LARGEST_PIECE, Malformed, Syntax};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// `kubectl cluster-info dump` prints containers' logs between the documents.
const LOGS_START: &[u8] = b"==== START logs for ";
const LOGS_END: &[u8] = b"==== END logs for ";
/// Its last line, and what kubectl says of a deprecated kind when `2>&1` saves that too.
const DUMP_END: &[u8] = b"Cluster info dumped to ";
const SERVER_WARNING: &[u8] = b"Warning: ";
/// Enough of a document to tell JSON from YAML.
const SNIFF: usize = 256;

/// Yields the items of a List, then the rest of that List as a document.
pub struct Splitter<'a> {
    stream: Stream<'a>,
    open: Option<Document>,
}

/// A document of which only a part has been read.
struct Document {
    syntax: Syntax,
    /// Its text so far, less the items that were handed out.
    text: Vec<u8>,
    line: usize,
    /// How many of its lines come before those items, and how many they took.
    gap: (usize, usize),
    /// Set while its items are being read.
    list: Option<Arc<Header>>,
    had_items: bool,
    /// JSON: how many brackets are open. YAML: the column of the items' dashes.
    depth: usize,
    /// YAML items that were read ahead, each with its line.
    held: VecDeque<(Vec<u8>, usize)>,
    /// Its items have anchors, but none has needed another's.
    anchors_are_local: bool,
}

/// Input with a line count, and room to look ahead.
struct Stream<'a> {
    input: Input<'a>,
    ahead: Vec<u8>,
    line: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self { stream: Stream { input, ahead: Vec::new(), line: 1 }, open: None }
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, Malformed> {
        let Some(mut document) = self.open.take().map_or_else(|| self.begin(), |d| Ok(Some(d)))?
        else {
            return Ok(None);
        };
        let item = match document.syntax {
            Syntax::Json => json::next_item(&mut self.stream, &mut document)?,
            Syntax::Yaml => yaml::next_item(&mut self.stream, &mut document)?,
        };
        if item.is_none() {
            return Ok(Some(document.finish()));
        }
        self.open = Some(document);
        Ok(item)
    }

    /// Passes whatever stands between documents.
    fn begin(&mut self) -> Result<Option<Document>, Malformed> {
        let stream = &mut self.stream;
        loop {
            let ahead = stream.peek(SNIFF)?;
            let blank = ahead.iter().take_while(|byte| b" \t\r".contains(byte)).count();
            if ahead.is_empty() {
                return Ok(None);
            } else if ahead.starts_with(BYTE_ORDER_MARK) || yaml::is_marker(ahead) {
                stream.advance(3);
            } else if ahead.starts_with(LOGS_START) {
                stream.skip_logs()?;
            } else if [DUMP_END, SERVER_WARNING, b"%"].iter().any(|it| ahead.starts_with(it))
                || matches!(ahead.get(blank), None | Some(b'\n' | b'#'))
            {
                stream.skip_line()?;
            } else {
                let syntax = Syntax::of(ahead);
                return Ok(Some(Document::new(syntax, stream.line)));
            }
        }
    }
}

impl Document {
    fn new(syntax: Syntax, line: usize) -> Self {
        Self {
            syntax,
            text: Vec::new(),
            line,
            gap: (0, 0),
            list: None,
            had_items: false,
            depth: 0,
            held: VecDeque::new(),
            anchors_are_local: false,
        }
    }

    /// Notes what the List has said of itself so far. `closing` makes its text a whole document.
    fn start_items(&mut self, closing: &str, line: usize) {
        let text = into_text(self.text.clone()) + closing;
        let start = Piece::new(text, self.syntax, Role::Document, self.line);
        self.list = Some(Arc::new(start.header().unwrap_or_default()));
        self.had_items = true;
        self.gap.0 = line - self.line;
    }

    fn end_items(&mut self, line: usize) {
        self.list = None;
        self.gap.1 = line - self.line - self.gap.0;
    }

    fn item(&self, text: Vec<u8>, line: usize) -> Piece {
        let role = Role::Item(self.list.clone().unwrap_or_default());
        Piece::new(into_text(text), self.syntax, role, line)
    }

    fn finish(self) -> Piece {
        let mut piece = Piece::new(into_text(self.text), self.syntax, Role::Document, self.line);
        piece.gap = self.gap;
        piece
    }
}

impl Stream<'_> {
    /// The next bytes: at least `wanted`, unless the input ends first.
    fn peek(&mut self, wanted: usize) -> Result<&[u8], Malformed> {
        let line = self.line;
        let failed = |error| unreadable(line, error);
        if self.ahead.is_empty() && self.input.fill_buf().map_err(failed)?.len() >= wanted {
            return self.input.fill_buf().map_err(failed);
        }
        let missing = wanted.saturating_sub(self.ahead.len()) as u64;
        self.input.by_ref().take(missing).read_to_end(&mut self.ahead).map_err(failed)?;
        Ok(&self.ahead)
    }

    /// Passes bytes that `peek` returned. The caller counts their lines.
    fn advance(&mut self, count: usize) {
        if self.ahead.is_empty() {
            self.input.consume(count);
        } else {
            self.ahead.drain(..count);
        }
    }

    /// Appends a line with its ending, and says whether there was one.
    fn read_line(&mut self, text: &mut Vec<u8>) -> Result<bool, Malformed> {
        let start = text.len();
        loop {
            let ahead = self.peek(1)?;
            let end = memchr::memchr(b'\n', ahead);
            let count = end.map_or(ahead.len(), |end| end + 1);
            text.extend_from_slice(&ahead[..count]);
            self.advance(count);
            self.check_size(text)?;
            if end.is_some() || count == 0 {
                self.line += usize::from(end.is_some());
                return Ok(text.len() > start);
            }
        }
    }

    /// With carriage returns alone for line ends, a whole file would pass for one comment.
    fn skip_line(&mut self) -> Result<(), Malformed> {
        let (mut text, line) = (Vec::new(), self.line);
        self.read_line(&mut text)?;
        match text.trim_ascii().contains(&b'\r') {
            true => Err(Malformed::at(line, CR_ALONE)),
            false => Ok(()),
        }
    }

    fn skip_logs(&mut self) -> Result<(), Malformed> {
        let mut line = Vec::new();
        // A log need not end with a newline, so the marker can be anywhere in a line.
        while memchr::memmem::find(&line, LOGS_END).is_none() {
            line.clear();
            if !self.read_line(&mut line)? {
                let cause = "the text ends in a container's log; was it cut short?";
                return Err(Malformed::at(self.line, cause));
            }
        }
        Ok(())
    }

    fn check_size(&self, text: &[u8]) -> Result<(), Malformed> {
        if text.len() <= LARGEST_PIECE {
            return Ok(());
        }
        let limit = LARGEST_PIECE >> 20;
        Err(Malformed::at(self.line, format!("one object or document is larger than {limit} MiB")))
    }
}

fn unreadable(line: usize, error: io::Error) -> Malformed {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            Malformed::at(line, "the compressed data ends early; was it cut short?")
        }
        _ => Malformed::at(line, error.to_string()),
    }
}
