//! Finds where YAML documents and the items of a block-style List end, by indentation alone.
//!
//! An item that refers to an anchor in another ends the splitting: from that anchor on, the items
//! stay in the document together.

use super::{BYTE_ORDER_MARK, DUMP_END, Document, LOGS_START, Piece, Stream};
use crate::format::Malformed;
use crate::format::yaml::{has_anchor, stands_alone};

/// Enough of a line to see what it starts.
const LOOK: usize = 32;
/// If no alias has left its item this far after the first anchor, none is expected to.
const ANCHOR_TRIAL: usize = 8 << 20;

/// The next item of the document's list, or nothing once the document has been read to its end.
pub fn next_item(stream: &mut Stream, document: &mut Document) -> Result<Option<Piece>, Malformed> {
    let mut after_items_key = false;
    loop {
        if let Some((text, line)) = document.held.pop_front() {
            return Ok(Some(item(document, text, line)));
        }
        let ahead = look(stream)?;
        let (ended, dash, blank) = (ends_document(ahead), dash_column(ahead), is_blank(ahead));
        if let Some(column) = dash.filter(|_| after_items_key && !defines_anchor(&document.text)) {
            document.depth = column;
            document.start_items("", stream.line);
        }
        if document.list.is_some() {
            let line = stream.line;
            if dash == Some(document.depth) {
                let text = read_item(stream, document.depth)?;
                if document.anchors_are_local || !defines_anchor(&text) {
                    return Ok(Some(item(document, text, line)));
                }
                document.held.push_back((text, line));
                document.anchors_are_local = try_anchors(stream, document)?;
                if document.anchors_are_local {
                    continue;
                }
                document.text.extend(document.held.drain(..).flat_map(|(text, _)| text));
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

/// The start of the next line. No more is shown, so that how the bytes arrive decides nothing.
fn look<'a>(stream: &'a mut Stream) -> Result<&'a [u8], Malformed> {
    let ahead = stream.peek(LOOK)?;
    Ok(&ahead[..ahead.len().min(LOOK)])
}

fn item(document: &Document, mut text: Vec<u8>, line: usize) -> Piece {
    text[document.depth] = b' ';
    document.item(text, line)
}

/// Holds back items until one needs an earlier one's anchor, and says whether none did.
fn try_anchors(stream: &mut Stream, document: &mut Document) -> Result<bool, Malformed> {
    let mut size = 0;
    while size < ANCHOR_TRIAL && dash_column(look(stream)?) == Some(document.depth) {
        let line = stream.line;
        let text = read_item(stream, document.depth)?;
        let is_local = !text.contains(&b'*') || stands_alone(&String::from_utf8_lossy(&text));
        size += text.len();
        document.held.push_back((text, line));
        if !is_local {
            return Ok(false);
        }
    }
    Ok(true)
}

fn read_item(stream: &mut Stream, column: usize) -> Result<Vec<u8>, Malformed> {
    let mut text = Vec::with_capacity(4096);
    loop {
        stream.read_line(&mut text)?;
        let ahead = look(stream)?;
        let indent = ahead.iter().take(column + 1).take_while(|byte| **byte == b' ').count();
        let continues =
            || is_blank(ahead) || matches!(ahead.get(indent), Some(b'}' | b']' | b'\t'));
        if ahead.is_empty() || (indent <= column && !continues()) {
            return Ok(text);
        }
    }
}

/// `---` or `...`, alone or before a space or a comment.
pub fn is_marker(line: &[u8]) -> bool {
    (line.starts_with(b"---") || line.starts_with(b"..."))
        && line.get(3).is_none_or(|next| next.is_ascii_whitespace() || *next == b'#')
}

fn ends_document(line: &[u8]) -> bool {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    line.is_empty() || is_marker(line) || line.starts_with(LOGS_START) || line.starts_with(DUMP_END)
}

/// Nothing but white space or a comment.
fn is_blank(line: &[u8]) -> bool {
    matches!(line.iter().find(|byte| !b" \t\r".contains(byte)), None | Some(b'\n' | b'#'))
}

fn dash_column(line: &[u8]) -> Option<usize> {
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

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use crate::format::Splitter;

    #[test]
    fn a_long_run_of_blanks_is_cut_alike_however_the_bytes_arrive() {
        let text = format!("items:\n- a: 1\n{}  b: 2\n- c: 3\n", "\r".repeat(40));
        let [at_once, bytewise] = [8192, 1].map(|buffer| {
            let input = BufReader::with_capacity(buffer, text.as_bytes());
            let mut splitter = Splitter::new(Box::new(input));
            let pieces = std::iter::from_fn(|| splitter.next_piece().unwrap());
            pieces.map(|piece| piece.text).collect::<Vec<_>>()
        });
        assert_eq!(at_once, bytewise);
        assert_eq!(at_once.len(), 3);
    }
}
