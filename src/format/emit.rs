//! JSON and YAML text. The YAML means the same to 1.1 readers (kubectl, PyYAML) as to 1.2 readers.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

/// A list of scalars stays on one line up to this many bytes.
const SHORT_LIST: usize = 160;

/// Indented, with a final newline.
pub fn to_json(document: &impl Serialize) -> serde_json::Result<String> {
    let mut bytes = Vec::new();
    write_json(document, &mut bytes).map_err(serde_json::Error::io)?;
    Ok(super::input::into_text(bytes))
}

/// As `to_json`, for a document that may be too large to hold twice.
pub fn write_json(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

/// With a line for each entry of each top-level field: half the size, and still fit for grep and diff.
pub fn to_dense_json(document: &impl Serialize) -> serde_json::Result<String> {
    let mut bytes = Vec::new();
    document
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, Dense::default()))?;
    bytes.push(b'\n');
    Ok(super::input::into_text(bytes))
}

/// In kubectl's block style, fields in their declared order.
pub fn to_yaml(document: &impl Serialize) -> serde_json::Result<String> {
    let mut text = String::new();
    block(&mut text, &serde_json::to_value(document)?, 0);
    Ok(text)
}

/// Writes a value whose first line is already indented.
fn block(out: &mut String, value: &Value, indent: usize) {
    if !one_line(out, value) {
        many_lines(out, value, indent);
    }
}

fn many_lines(out: &mut String, value: &Value, indent: usize) {
    let pad = |out: &mut String, width| out.extend(std::iter::repeat_n(' ', width));
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pad(out, if index == 0 { 0 } else { indent });
        out.push_str("- ");
        block(out, item, indent + 2);
    }
    for (index, (key, item)) in value.as_object().into_iter().flatten().enumerate() {
        pad(out, if index == 0 { 0 } else { indent });
        string(out, key);
        out.push_str(": ");
        if !one_line(out, item) {
            let indent = if item.is_array() { indent } else { indent + 2 };
            out.pop();
            out.push('\n');
            pad(out, indent);
            many_lines(out, item, indent);
        }
    }
}

/// Writes the value and a newline if it belongs on one line.
fn one_line(out: &mut String, value: &Value) -> bool {
    let start = out.len();
    let fits = match value {
        Value::Object(entries) => {
            out.push_str("{}");
            entries.is_empty()
        }
        Value::Array(items) => {
            out.push('[');
            let fits = items.iter().enumerate().all(|(index, item)| {
                out.push_str(if index == 0 { "" } else { ", " });
                scalar(out, item) && (item.is_number() || out.len() - start <= SHORT_LIST)
            });
            out.push(']');
            fits
        }
        _ => scalar(out, value),
    };
    out.push('\n');
    if !fits {
        out.truncate(start);
    }
    fits
}

fn scalar(out: &mut String, value: &Value) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) => return false,
        Value::String(text) => string(out, text),
        _ => out.push_str(&value.to_string()),
    }
    true
}

fn string(out: &mut String, text: &str) {
    if is_plain(text) {
        return out.push_str(text);
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(character));
            }
            '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(character),
        }
    }
    out.push('"');
}

/// Whether every YAML reader takes this for a string without quotes, in a block and in brackets.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    const UNITS: [&str; 9] = ["m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "Pi"];
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return UNITS.contains(&text.trim_start_matches(|c: char| c.is_ascii_digit()));
    }
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@=+ ".contains(&byte))
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

#[derive(Default)]
struct Dense {
    depth: usize,
}

impl Dense {
    fn open<W: io::Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        out.write_all(bracket)
    }

    fn close<W: io::Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(if self.depth == 0 { b"\n" } else { b"" })?;
        out.write_all(bracket)
    }

    fn separate<W: io::Write + ?Sized>(&self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b"," })?;
        out.write_all(b"\n  ".get(..=self.depth).unwrap_or_default())
    }
}

impl serde_json::ser::Formatter for Dense {
    fn begin_array<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_array_value<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.separate(out, first)
    }

    fn begin_object<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn end_object<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }

    fn begin_object_key<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.separate(out, first)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn yaml_is_laid_out_as_kubectl_does() {
        let document = json!({"a": {"b": [{"c": 1, "d": {}}, ["x", null]], "e": []}, "f": "16Gi"});
        let expected = "a:\n  b:\n  - c: 1\n    d: {}\n  - [x, null]\n  e: []\nf: 16Gi\n";
        assert_eq!(to_yaml(&document).unwrap(), expected);
    }

    #[test]
    fn strings_that_a_reader_could_mistake_are_quoted_and_read_back() {
        let awkward = [
            "",
            "y",
            "No",
            "OFF",
            "null",
            "~",
            "0755",
            "1_000",
            "12:30",
            "8e12345",
            "0x1F",
            ".inf",
            "2026-01-05",
            "<<",
            "=",
            "a: b",
            "a #b",
            "a,b",
            "*a",
            "- a",
            "a\nb",
            "\u{1b}[2J",
            "a ",
        ];
        for text in awkward {
            let yaml = to_yaml(&json!({text: [text]})).unwrap();
            assert!(yaml.starts_with('"') && !yaml.contains('\u{1b}'), "{yaml}");
            assert_eq!(crate::format::value(&yaml).unwrap(), json!({text: [text]}));
        }
    }
}
