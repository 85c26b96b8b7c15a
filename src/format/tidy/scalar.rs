//! Scalars, and the few collections in brackets that tidy YAML has.

use super::{Reader, unindent};

impl<'a> Reader<'a> {
    /// A value that starts with `text`, in a block whose column is `parent`.
    pub(super) fn scalar(&mut self, text: &'a str, parent: usize) -> Option<()> {
        match (text, *text.as_bytes().first()?) {
            ("{}" | "[]", _) => self.out.push_str(text),
            ("|" | "|-", _) => self.literal(parent, text == "|")?,
            (_, quote @ (b'"' | b'\'')) => self.quoted(&text[1..], quote.into(), parent)?,
            (_, b'[') => self.short_list(text[1..].strip_suffix(']')?)?,
            _ => self.plain(text, parent)?,
        }
        self.advance();
        Some(())
    }

    /// The next line, if it carries on a scalar.
    fn continuation(&mut self, parent: usize) -> Option<&'a str> {
        self.rest.as_bytes().get(parent).filter(|byte| **byte == b' ')?;
        let before = self.rest;
        let (indent, content) = unindent(self.take_line()?);
        if indent > parent && !content.is_empty() {
            return Some(content);
        }
        self.rest = before;
        None
    }

    fn plain(&mut self, text: &'a str, parent: usize) -> Option<()> {
        let is_whole = |line: &str| plain_end(line) == line.len() && !line.ends_with(' ');
        if !can_be_plain(text) || !is_whole(text) {
            return None;
        }
        let mut folded = String::new();
        while let Some(line) = self.continuation(parent) {
            let line = Some(line).filter(|line| is_whole(line) && !line.starts_with('#'))?;
            folded.extend([if folded.is_empty() { text } else { "" }, " ", line]);
        }
        push_plain(&mut self.out, if folded.is_empty() { text } else { &folded })
    }

    /// `line` follows the opening quote.
    fn quoted(&mut self, mut line: &'a str, quote: char, parent: usize) -> Option<()> {
        self.out.push('"');
        loop {
            let Some(at) = line.find([quote, if quote == '"' { '\\' } else { quote }]) else {
                push_escaped(&mut self.out, line.trim_end_matches(' '));
                self.out.push(' ');
                line = self.continuation(parent)?;
                continue;
            };
            push_escaped(&mut self.out, &line[..at]);
            let (written, skipped) = match &line.as_bytes()[at..] {
                [b'"' | b'\''] => break,
                [b'\\'] => {
                    line = self.continuation(parent)?;
                    continue;
                }
                [b'\'', b'\'', ..] => ("'", 2),
                [b'\\', b' ', _, ..] => (" ", 2),
                [b'\\', b'"' | b'\\' | b'n' | b'r' | b't', ..] => (&line[at..at + 2], 2),
                _ => return None,
            };
            self.out.push_str(written);
            line = &line[at + skipped..];
        }
        self.out.push('"');
        Some(())
    }

    fn literal(&mut self, parent: usize, keeps_newline: bool) -> Option<()> {
        let (indent, first) = unindent(self.take_line()?);
        if indent <= parent || first.is_empty() {
            return None;
        }
        self.out.push('"');
        push_escaped(&mut self.out, first);
        let (mut breaks, mut before) = (1, self.rest);
        while let Some(line) = self.take_line() {
            match unindent(line) {
                (0, "") => breaks += 1,
                (_, "") => return None,
                (spaces, _) if spaces < indent => {
                    self.rest = before;
                    break;
                }
                _ => {
                    self.out.extend(std::iter::repeat_n("\\n", std::mem::replace(&mut breaks, 1)));
                    push_escaped(&mut self.out, &line[indent..]);
                }
            }
            before = self.rest;
        }
        self.out.push_str(if keeps_newline { "\\n\"" } else { "\"" });
        Some(())
    }

    /// Scalars that are separated by a comma and one space.
    fn short_list(&mut self, mut items: &str) -> Option<()> {
        self.out.push('[');
        loop {
            if let Some((text, rest)) = simply_quoted(items) {
                push_string(&mut self.out, text);
                items = rest;
            } else {
                let is_word = |c: char| c.is_ascii_alphanumeric() || "-_./@=+:".contains(c);
                let (text, rest) =
                    items.split_at(items.find(|c| !is_word(c)).unwrap_or(items.len()));
                let text = Some(text).filter(|text| can_be_plain(text) && !text.ends_with(':'))?;
                push_plain(&mut self.out, text)?;
                items = rest;
            }
            if items.is_empty() {
                self.out.push(']');
                return Some(());
            }
            items = items.strip_prefix(", ")?;
            self.out.push(',');
        }
    }
}

/// A quoted string without escapes, and the text after it.
pub fn simply_quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    text[1..].split_once(quote).filter(|(inside, _)| !inside.contains('\\'))
}

/// Where a colon or a comment ends a plain scalar.
pub fn plain_end(line: &str) -> usize {
    let bytes = line.as_bytes();
    let ends = |at: &usize| match bytes[*at] {
        b':' => bytes.get(at + 1).is_none_or(|next| *next == b' '),
        _ => *at > 0 && bytes[at - 1] == b' ',
    };
    memchr::memchr2_iter(b':', b'#', bytes).find(ends).unwrap_or(line.len())
}

pub fn can_be_plain(text: &str) -> bool {
    match text.as_bytes() {
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [b'-', next, ..] => *next != b' ',
        [first, ..] => first.is_ascii_alphanumeric() || b"./_$(+^\\".contains(first),
        [] => false,
    }
}

/// Whether no YAML reader takes this plain scalar for a number, a truth value or null.
pub fn is_text(text: &str) -> bool {
    const WORDS: [&str; 11] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", ".inf", ".nan"];
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if unsigned.len() <= 5 && WORDS.iter().any(|word| word.eq_ignore_ascii_case(unsigned)) {
        return false;
    }
    match unsigned.as_bytes() {
        [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', rest @ ..] => {
            !rest.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'_')
        }
        [b'.'] => true,
        bytes @ [b'0'..=b'9' | b'.' | b'_' | b'-' | b'+', ..] => {
            bytes.iter().any(|byte| !b"0123456789._eE+-".contains(byte))
                || bytes.iter().filter(|byte| **byte == b'.').count() > 1
        }
        _ => true,
    }
}

fn push_plain(out: &mut String, text: &str) -> Option<()> {
    let is_integer = match text.as_bytes() {
        [b'0'] => true,
        [b'-', b'1'..=b'9', rest @ ..] | [b'1'..=b'9', rest @ ..] => {
            rest.len() < 18 && rest.iter().all(u8::is_ascii_digit)
        }
        _ => false,
    };
    if is_integer || matches!(text, "true" | "false" | "null") {
        out.push_str(text);
        return Some(());
    }
    is_text(text).then(|| push_string(out, text))
}

pub fn push_string(out: &mut String, text: &str) {
    out.push('"');
    push_escaped(out, text);
    out.push('"');
}

fn push_escaped(out: &mut String, text: &str) {
    let mut done = 0;
    for at in memchr::memchr2_iter(b'"', b'\\', text.as_bytes()) {
        out.push_str(&text[done..at]);
        out.push('\\');
        done = at;
    }
    out.push_str(&text[done..]);
}
