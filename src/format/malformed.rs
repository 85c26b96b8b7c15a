//! What is wrong with a text, in words that give the place and never quote a value: the text beside
//! a mistake may be a password.

use std::fmt;

use super::{DEEPEST, is_name};

/// What is wrong with a text, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Malformed {
    /// From 1.
    pub line: Option<usize>,
    pub column: Option<usize>,
    /// The field, such as `spec.taints[0].effect`; empty when none is to blame.
    pub path: String,
    pub cause: String,
}

impl Malformed {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..Self::default() }
    }

    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line).filter(|line| *line > 0), ..Self::new(cause) }
    }

    /// The field and the cause, without the line.
    pub fn problem(&self) -> String {
        let colon = if self.path.is_empty() { "" } else { ": " };
        format!("{}{colon}{}", self.path, self.cause)
    }

    /// Whether the value lacks even the form that its field takes, as against being out of range or a new word.
    pub fn is_ill_formed(&self) -> bool {
        const SIGNS: [&str; 8] = [
            "expected a map",
            "expected a list",
            "expected a string",
            "expected true or false",
            "expected a quantity such as",
            "did you mean",
            "cut short",
            "unrendered template",
        ];
        SIGNS.iter().any(|sign| self.cause.contains(sign))
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(f, "line {line}, column {column}: ")?,
            (Some(line), None) => write!(f, "line {line}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.problem())
    }
}

impl std::error::Error for Malformed {}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MOST_SLIPS: usize = 3;
    let (letters, word) = (word.chars().count(), word.to_lowercase());
    let distances = candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(letters) <= MOST_SLIPS)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    let (distance, candidate) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= (candidate.len() / 4).clamp(1, MOST_SLIPS)).then_some(candidate)
}

/// The likely story behind a line that does not parse, which says more than the parser can.
pub fn telltale(line: &str, text: &str) -> Option<&'static str> {
    let starts = |marks: &[&str]| marks.iter().any(|mark| line.trim_start().starts_with(mark));
    let has_conflict = text.lines().any(|line| line.starts_with("<<<<<<< "));
    let stories = [
        (text.contains('\0'), "this is not text; if it is an archive, unpack it first"),
        (
            line.contains("{{"),
            "this is an unrendered template; give the output of `helm template` instead",
        ),
        (line.contains("${"), "a variable here was not filled in; give the rendered manifest"),
        (
            line.trim_start_matches(' ').starts_with('\t'),
            "a tab indents this line; YAML allows only spaces",
        ),
        (line.trim_end().contains('\r'), CR_ALONE),
        (has_conflict, "the file has an unresolved merge conflict"),
        (starts(&["```"]), "this is a Markdown fence; give only the text inside it"),
        (
            text.starts_with(['{', '/'])
                && text.lines().any(|line| line.trim_start().starts_with("//")),
            "JSON has no comments",
        ),
        (is_error_message(line.trim_start()), FAILED_COMMAND),
        (
            text.contains(":\u{a0}"),
            "a no-break space follows a colon near here; YAML needs a plain one",
        ),
    ];
    stories.into_iter().find(|(holds, _)| *holds).map(|(_, story)| story)
}

/// Whether a line is what kubectl, helm, kustomize or a shell prints when it fails.
pub fn is_error_message(line: &str) -> bool {
    const OPENINGS: [&str; 15] = [
        "Error from server",
        "Error: ",
        "error: ",
        "ERROR: ",
        "fatal: ",
        "panic: ",
        "make: ***",
        "curl: (",
        "command terminated with exit code ",
        "Traceback (most recent call last)",
        "Unable to connect to the server",
        "The connection to the server ",
        "bash: ",
        "sh: ",
        "zsh: ",
    ];
    // As in `E0105 08:00:00.000000`, with which Kubernetes' programs begin an error in their log.
    let is_logged = matches!(line.as_bytes(), [b'E' | b'F', a, b, c, d, b' ', _, _, b':', ..]
        if [a, b, c, d].iter().all(|digit| digit.is_ascii_digit()));
    is_logged || OPENINGS.iter().any(|opening| line.starts_with(opening))
}

pub(super) const CR_ALONE: &str = "its lines end in CR alone; save it with LF or CRLF";
pub const FAILED_COMMAND: &str = "this is an error message; the command that wrote it failed";
pub(super) const CUT_SHORT: &str = "the text ends in the middle of a value; was it cut short?";

pub(super) fn too_deep() -> String {
    format!("maps and lists are nested more than {DEEPEST} deep")
}

/// Drops the value that serde quotes, and says the rest plainly.
pub fn reword(message: &str) -> String {
    if message.starts_with("recursion limit exceeded") {
        return too_deep();
    }
    if message.starts_with("invalid type: ") || message.starts_with("invalid value: ") {
        return expecting(message.rsplit_once(", expected ").map_or("", |(_, expected)| expected));
    }
    if let Some((key, known)) =
        message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected"))
        && !is_name(key)
    {
        return format!("unknown field, expected{known}");
    }
    match message.strip_prefix("unknown variant `").and_then(|rest| rest.rsplit_once("`, expected"))
    {
        Some((word, known)) => {
            not_one_of(word, &known.split('`').skip(1).step_by(2).collect::<Vec<_>>())
        }
        None => message.to_owned(),
    }
}

fn expecting(expected: &str) -> String {
    let plain = match expected {
        "i32" | "i64" => "a whole number",
        "u16" => "a whole number from 0 to 65535",
        "u8" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        _ if expected.starts_with("struct ") => "a map",
        _ => expected,
    };
    format!("expected {plain}")
}

/// The word is repeated only when it is nearly one of ours, or starts and is written like one, and so is no secret.
fn not_one_of(word: &str, known: &[&str]) -> String {
    let known = known.iter().copied().filter(|name| !name.is_empty());
    let choices = known.clone().collect::<Vec<_>>().join(", ");
    let is_like_ours = word.len() <= 24
        && word.get(..4).is_some_and(|start| known.clone().any(|name| name.starts_with(start)))
        && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    match closest(word, known) {
        Some(meant) => format!("{word:?} is not valid here; did you mean {meant}?"),
        None if is_like_ours => format!("{word:?} is not one of {choices}"),
        None => format!("expected one of {choices}"),
    }
}
