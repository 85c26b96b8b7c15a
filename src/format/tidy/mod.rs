//! A shortcut for the tidy block-style YAML that programs write: it becomes JSON, which parses many
//! times faster than the YAML library does.
//!
//! It only ever accepts. On anything unusual it gives up, and the library reads the text and reports
//! its errors. A seeded test holds the two to the same result.

mod scalar;

use crate::format::DEEPEST;

/// YAML's limit on a key that has no `?` before it.
const LONGEST_KEY: usize = 1000;

pub fn to_json(yaml: &str) -> Option<String> {
    if yaml.contains('\r') {
        let yaml = yaml.replace("\r\n", "\n");
        return to_json(Some(&yaml).filter(|yaml| !yaml.contains('\r'))?);
    }
    if !is_printable(yaml) {
        return None;
    }
    let out = String::with_capacity(yaml.len());
    let mut reader =
        Reader { rest: yaml, line: "", indent: None, depth: 0, top_keys: Vec::new(), out };
    reader.advance();
    reader.block()?;
    reader.indent.is_none().then_some(reader.out)
}

/// Without tabs, and without what YAML forbids or may take for a line break.
fn is_printable(text: &str) -> bool {
    let is_odd = |byte: u8| (byte < b' ') & (byte != b'\n') | (byte == 0x7f);
    let is_odd_beyond_ascii = |c| {
        matches!(
            c,
            '\u{80}'..='\u{a0}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    // A fold has no early exit, so it is vectorised.
    !text.bytes().fold(false, |odd, byte| odd | is_odd(byte))
        && (text.is_ascii() || !text.contains(is_odd_beyond_ascii))
}

struct Reader<'a> {
    /// The text after the current line.
    rest: &'a str,
    /// What is left of the current line.
    line: &'a str,
    /// The column at which `line` starts. Absent at the end of the text.
    indent: Option<usize>,
    depth: usize,
    top_keys: Vec<&'a str>,
    out: String,
}

impl<'a> Reader<'a> {
    /// A list or a map that starts on the current line.
    fn block(&mut self) -> Option<()> {
        let indent = self.indent.filter(|_| self.depth < DEEPEST / 2)?;
        let is_list = is_item(self.line);
        self.depth += 1;
        self.out.push(if is_list { '[' } else { '{' });
        while self.indent == Some(indent) && is_item(self.line) == is_list {
            if is_list { self.item(indent) } else { self.entry(indent) }?;
            self.out.push(',');
        }
        self.out.pop();
        self.out.push(if is_list { ']' } else { '}' });
        self.depth -= 1;
        (self.indent <= Some(indent)).then_some(())
    }

    fn item(&mut self, indent: usize) -> Option<()> {
        let (spaces, content) = unindent(&self.line[1..]);
        if is_item(content) || split_key(content).is_some() {
            (self.indent, self.line) = (Some(indent + 1 + spaces), content);
            return self.block();
        }
        self.scalar(content, indent)
    }

    fn entry(&mut self, indent: usize) -> Option<()> {
        let (key, value) = split_key(self.line)?;
        // Two documents without `---` between them. Only the library says so.
        if self.depth == 1 {
            if self.top_keys.len() > 100 || self.top_keys.contains(&key) {
                return None;
            }
            self.top_keys.push(key);
        }
        scalar::push_string(&mut self.out, key);
        self.out.push(':');
        if !value.is_empty() {
            return self.scalar(value, indent);
        }
        self.advance();
        if self.indent > Some(indent) || (self.indent == Some(indent) && is_item(self.line)) {
            return self.block();
        }
        self.out.push_str("null");
        Some(())
    }

    /// Moves to the next line that is neither blank nor a comment.
    fn advance(&mut self) {
        while let Some(line) = self.take_line() {
            let (indent, content) = unindent(line);
            if !content.is_empty() && !content.starts_with('#') {
                (self.indent, self.line) = (Some(indent), content);
                return;
            }
        }
        self.indent = None;
    }

    fn take_line(&mut self) -> Option<&'a str> {
        let rest = Some(self.rest).filter(|rest| !rest.is_empty())?;
        let end = memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
        self.rest = rest.get(end + 1..).unwrap_or_default();
        Some(&rest[..end])
    }
}

fn unindent(line: &str) -> (usize, &str) {
    let spaces = line.bytes().take_while(|byte| *byte == b' ').count();
    (spaces, &line[spaces..])
}

fn is_item(line: &str) -> bool {
    matches!(line.as_bytes(), [b'-'] | [b'-', b' ', ..])
}

/// The key, and what follows its colon.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = if line.starts_with(['"', '\'']) {
        let (key, rest) = scalar::simply_quoted(line)?;
        (key, rest.strip_prefix(':').filter(|value| value.is_empty() || value.starts_with(' '))?)
    } else {
        let end = scalar::plain_end(line);
        let (key, value) = (&line[..end], line[end..].strip_prefix(':')?);
        let is_usual = scalar::can_be_plain(key) && !key.ends_with(' ') && scalar::is_text(key);
        is_usual.then_some((key, value))?
    };
    (key.len() <= LONGEST_KEY).then(|| (key, unindent(value).1))
}

#[cfg(test)]
mod tests;
