//! One document into a type. Every type is read from JSON, and so compiled for one reader only; what
//! is generic here is kept to a few lines for the same reason.

use serde::de::DeserializeOwned;

use super::malformed::{CUT_SHORT, reword, telltale};
use super::yaml::{self, Node};
use super::{FieldPath, Malformed};

/// Each value that lacks its quotes costs another attempt. This bounds the bytes read in all.
const MOST_REREAD: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// Reads JSON into a type that only the caller knows.
pub(super) type Attempt<'a> = &'a mut dyn FnMut(&str) -> serde_json::Result<()>;

/// Reads one document, JSON or YAML as its content says. A repeated YAML key is an error.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Malformed> {
    typed(|attempt| from_text(text, true, attempt))
}

pub fn value(text: &str) -> Result<serde_json::Value, Malformed> {
    parse(text)
}

/// As `value`, where the last of a repeated key counts, as it does for Helm and kustomize.
pub fn lenient_value(text: &str) -> Result<serde_json::Value, Malformed> {
    typed(|attempt| from_text(text, false, attempt))
}

/// The value of the attempt that succeeded.
pub(super) fn typed<T: DeserializeOwned>(
    read: impl FnOnce(Attempt) -> Result<(), Malformed>,
) -> Result<T, Malformed> {
    let mut value = None;
    read(&mut |json| serde_json::from_str(json).map(|read| value = Some(read)))?;
    Ok(value.expect("reading succeeds only when an attempt has"))
}

fn from_text(text: &str, is_strict: bool, attempt: Attempt) -> Result<(), Malformed> {
    let text = text.trim_start_matches('\u{feff}');
    if Syntax::of(text.as_bytes()) == Syntax::Json {
        return from_json(text, attempt);
    }
    let tree = yaml::load(text, &|line| line, is_strict).map_err(|broken| broken.error)?;
    from_tree(tree, attempt)
}

pub(super) fn from_json(json: &str, attempt: Attempt) -> Result<(), Malformed> {
    let Err(error) = attempt(json) else { return Ok(()) };
    let read = read_before(json, &error, attempt);
    let line = memchr::memchr_iter(b'\n', read).count() + 1;
    let written = json.lines().nth(line - 1).filter(|_| error.is_syntax()).unwrap_or_default();
    let cause = match written.trim_start().starts_with("//") {
        true => "JSON has no comments".to_owned(),
        false => cause_of(&error),
    };
    Err(Malformed {
        line: Some(line),
        column: Some(error.column()).filter(|_| line == error.line()),
        path: FieldPath::at_end_of(read).to_string(),
        cause,
    })
}

/// Where a string is wanted, `1.10` or `yes` without quotes is taken as it was written.
pub(super) fn from_tree(mut tree: Node, attempt: Attempt) -> Result<(), Malformed> {
    let mut reread = 0;
    loop {
        let json = tree.to_json();
        let Err(error) = attempt(&json) else { return Ok(()) };
        let path = FieldPath::at_end_of(read_before(&json, &error, attempt));
        let cause = match cause_of(&error) {
            // The JSON is well formed, so this is how an enumerated field refuses what is no word.
            cause if cause == "expected value" => "expected a string".to_owned(),
            cause => cause,
        };
        reread += json.len();
        if cause == "expected a string" && reread < MOST_REREAD && tree.quote(&path.0) {
            continue;
        }
        let (value, line_of_key) = tree.follow(&path);
        let line = if cause.starts_with("unknown field") { line_of_key } else { value.line };
        let cause = telltale(value.text().unwrap_or_default(), "").map_or(cause, str::to_owned);
        return Err(Malformed { path: path.to_string(), ..Malformed::at(line, cause) });
    }
}

/// The text up to the value that the error is about.
fn read_before<'a>(json: &'a str, error: &serde_json::Error, attempt: Attempt) -> &'a [u8] {
    let earlier_lines = json.split_inclusive('\n').take(error.line().saturating_sub(1));
    let end = earlier_lines.map(str::len).sum::<usize>() + error.column();
    let read = &json[..json.floor_char_boundary(end)];
    // When a value is refused after it was read, the reader first passes the comma or bracket that
    // follows. The value is to blame if the same error comes without that.
    if error.is_data()
        && let Some(shorter) = read.trim_end().strip_suffix([',', ']', '}'])
        && attempt(shorter).is_err_and(|again| again.is_data())
    {
        return shorter.trim_end().as_bytes();
    }
    read.as_bytes()
}

pub(super) fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    if error.is_eof() { CUT_SHORT.to_owned() } else { reword(message) }
}

impl Syntax {
    /// JSON opens with a quoted key. Anything else in braces is YAML's flow style.
    pub(super) fn of(text: &[u8]) -> Self {
        let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next(), marks.next()) {
            (Some(b'{'), Some(b'"' | b'}'), _) | (Some(b'['), Some(b'{'), Some(b'"')) => Self::Json,
            _ => Self::Yaml,
        }
    }
}
