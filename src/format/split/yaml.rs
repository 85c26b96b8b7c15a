//! Finds where YAML documents and the items of a block-style List end, by indentation alone.
//!
//! An item that defines an anchor ends the splitting: later items may refer to it, so they stay in
//! the document with it.

use super::{BYTE_ORDER_MARK, Document, LOGS_START, Piece, Stream};
use crate::format::Malformed;
use crate::format::parse::has_anchor;

/// Enough of a line to see what it starts.
const LOOK: usize = 32;

/// The next item of the document's list, or nothing once the document has been read to its end.
pub fn next_item(stream: &mut Stream, document: &mut Document) -> Result<Option<Piece>, Malformed> {
    let mut after_items_key = false;
    loop {
        let ahead = stream.peek(LOOK)?;
        let (ended, dash, blank) = (ends_document(ahead), dash_column(ahead), is_blank(ahead));
        if let Some(column) = dash.filter(|_| after_items_key && !defines_anchor(&document.text)) {
            document.depth = column;
            document.start_items("", stream.line);
        }
        if document.list.is_some() {
            let line = stream.line;
            if dash == Some(document.depth) {
                let mut text = read_item(stream, document.depth)?;
                if !defines_anchor(&text) {
                    text[document.depth] = b' ';
                    return Ok(Some(document.item(text, line)));
                }
                document.text.append(&mut text);
            }
            document.end_items(line);
            after_items_key = false;
            continue;
        }
        if ended {
            return Ok(None);
        }
        let start = document.text.len();
        stream.read_line(&mut document.text)?;
        if document.text[start..].starts_with(BYTE_ORDER_MARK) {
            document.text.drain(start..start + BYTE_ORDER_MARK.len());
        }
        let is_key = document.text[start..].strip_prefix(b"items:").is_some_and(is_blank);
        after_items_key = !document.had_items && (is_key || (after_items_key && blank));
    }
}

fn read_item(stream: &mut Stream, column: usize) -> Result<Vec<u8>, Malformed> {
    let mut text = Vec::with_capacity(4096);
    loop {
        stream.read_line(&mut text)?;
        let ahead = stream.peek(LOOK)?;
        let indent = ahead.iter().take(column + 1).take_while(|byte| **byte == b' ').count();
        let continues =
            || is_blank(ahead) || matches!(ahead.get(indent), Some(b'}' | b']' | b'\t'));
        if ahead.is_empty() || (indent <= column && !continues()) {
            return Ok(text);
        }
    }
}

/// `---` or `...`, alone or before a space.
pub fn is_marker(line: &[u8]) -> bool {
    (line.starts_with(b"---") || line.starts_with(b"..."))
        && line.get(3).is_none_or(u8::is_ascii_whitespace)
}

fn ends_document(line: &[u8]) -> bool {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    line.is_empty() || is_marker(line) || line.starts_with(LOGS_START)
}

/// Nothing but white space or a comment.
fn is_blank(line: &[u8]) -> bool {
    matches!(line.iter().find(|byte| !b" \t\r".contains(byte)), None | Some(b'\n' | b'#'))
}

fn dash_column(line: &[u8]) -> Option<usize> {
    let line = &line[..line.len().min(LOOK)];
    let column = line.iter().position(|byte| *byte != b' ')?;
    (line[column] == b'-' && line.get(column + 1)?.is_ascii_whitespace()).then_some(column)
}

/// Shell scripts are full of ampersands, so the parser has the last word on any that looks like one.
fn defines_anchor(text: &[u8]) -> bool {
    let looks_like_one = |at: usize| {
        at > 0
            && b" \t\n[{,".contains(&text[at - 1])
            && text.get(at + 1).is_some_and(|next| !b"&> \r\n".contains(next))
    };
    memchr::memchr_iter(b'&', text).any(looks_like_one)
        && has_anchor(&String::from_utf8_lossy(text))
}
