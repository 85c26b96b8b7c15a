//! Finds where JSON values end by counting brackets outside strings. The parser checks the rest.

use super::{Document, Piece, Stream};
use crate::format::malformed::{CUT_SHORT, too_deep};
use crate::format::{DEEPEST, Malformed};

/// The next item of the document's list, or nothing once the document has been read to its end.
pub fn next_item(stream: &mut Stream, document: &mut Document) -> Result<Option<Piece>, Malformed> {
    loop {
        if document.list.is_some() {
            match skip_separators(stream)? {
                b']' => document.end_items(stream.line),
                b'{' | b'[' => {
                    let (mut text, line) = (Vec::with_capacity(4096), stream.line);
                    copy(stream, &mut text, &mut 0, false)?;
                    return Ok(Some(document.item(text, line)));
                }
                // Not a list of objects after all: the rest stays in the document.
                _ => document.end_items(stream.line),
            }
        }
        copy(stream, &mut document.text, &mut document.depth, !document.had_items)?;
        match document.depth {
            0 => return Ok(None),
            1 => document.start_items("]", stream.line),
            _ => document.start_items("]}", stream.line),
        }
    }
}

/// Passes commas and white space, and returns the byte after them.
fn skip_separators(stream: &mut Stream) -> Result<u8, Malformed> {
    loop {
        let Some(&byte) = stream.peek(1)?.first() else {
            return Err(Malformed::at(stream.line, CUT_SHORT));
        };
        if byte != b',' && !byte.is_ascii_whitespace() {
            return Ok(byte);
        }
        stream.line += usize::from(byte == b'\n');
        stream.advance(1);
    }
}

/// Copies text until every bracket is closed, or until the list of items opens if `to_items`.
fn copy(
    stream: &mut Stream,
    text: &mut Vec<u8>,
    depth: &mut usize,
    to_items: bool,
) -> Result<(), Malformed> {
    let mut scanner = Scanner { depth: *depth, to_items, in_string: false, escaped: false };
    loop {
        let ahead = stream.peek(1)?;
        if ahead.is_empty() {
            return Err(Malformed::at(stream.line, CUT_SHORT));
        }
        let stop = scanner.scan(ahead);
        let taken = &ahead[..stop.unwrap_or(ahead.len())];
        let (count, lines) = (taken.len(), memchr::memchr_iter(b'\n', taken).count());
        text.extend_from_slice(taken);
        stream.advance(count);
        stream.line += lines;
        stream.check_size(text)?;
        *depth = scanner.depth;
        if *depth > DEEPEST {
            return Err(Malformed::at(stream.line, too_deep()));
        }
        if stop.is_some() && (*depth == 0 || opens_items(text, *depth)) {
            return Ok(());
        }
    }
}

/// Whether the bracket that ends `text` opens a bare list, or the value of a top-level `items`.
fn opens_items(text: &[u8], depth: usize) -> bool {
    let before = text[..text.len() - 1].trim_ascii_end();
    let key = before.strip_suffix(b":").map(<[u8]>::trim_ascii_end);
    depth == 1 || key.is_some_and(|key| key.ends_with(b"\"items\""))
}

struct Scanner {
    depth: usize,
    to_items: bool,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    /// The length up to the bracket that closes the value, is too deep, or may open the items.
    fn scan(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < bytes.len() {
            if self.in_string {
                at = self.pass_string(bytes, at);
                continue;
            }
            let byte = bytes[at];
            at += 1;
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => {
                    self.depth += 1;
                    if self.depth > DEEPEST || (self.to_items && byte == b'[' && self.depth <= 2) {
                        return Some(at);
                    }
                }
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    if self.depth == 0 {
                        return Some(at);
                    }
                }
                _ => {}
            }
        }
        None
    }

    /// Moves past the next quote or escape.
    fn pass_string(&mut self, bytes: &[u8], at: usize) -> usize {
        if std::mem::take(&mut self.escaped) {
            return at + 1;
        }
        let Some(offset) = memchr::memchr2(b'"', b'\\', &bytes[at..]) else { return bytes.len() };
        self.escaped = bytes[at + offset] == b'\\';
        self.in_string = self.escaped;
        at + offset + 1
    }
}
