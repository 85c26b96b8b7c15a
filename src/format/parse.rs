//! One YAML or JSON document into a type, with errors that give the place and never quote a value:
//! the text beside a mistake may be a password.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::{Event, Parser};
use serde_saphyr::{
    DuplicateKeyPolicy, Error as YamlError, MessageFormatter, NonFiniteFloatPolicy, Options,
    UserMessageFormatter,
};

use super::DEEPEST;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// What is wrong with a text, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Malformed {
    /// From 1.
    pub line: Option<usize>,
    pub column: Option<usize>,
    /// The field, such as `spec.taints[0].effect`; empty when none is to blame.
    pub path: String,
    pub cause: String,
    /// The key that a YAML map holds twice, when that is the cause.
    pub(super) repeated_key: Option<String>,
}

/// Reads one document, JSON or YAML as its content says.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Malformed> {
    let text = text.trim_start_matches('\u{feff}');
    parse_as(text, Syntax::of(text.as_bytes()), DuplicateKeyPolicy::Error)
}

pub fn value(text: &str) -> Result<serde_json::Value, Malformed> {
    parse(text)
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distances = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    let (distance, candidate) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= (candidate.len() / 4).clamp(1, 3)).then_some(candidate)
}

pub(super) fn parse_as<T: DeserializeOwned>(
    text: &str,
    syntax: Syntax,
    repeats: DuplicateKeyPolicy,
) -> Result<T, Malformed> {
    run(text, syntax, repeats, PhantomData).map_err(|mut error| {
        // Tracking the path is slow, so it is done only once something is known to be wrong.
        let _ = run(text, syntax, repeats, PathFinder(&mut error.path, attempt::<T>));
        error
    })
}

pub(super) fn run<'de, S: DeserializeSeed<'de>>(
    text: &'de str,
    syntax: Syntax,
    repeats: DuplicateKeyPolicy,
    seed: S,
) -> Result<S::Value, Malformed> {
    match syntax {
        Syntax::Json => {
            let mut reader = serde_json::Deserializer::from_str(text);
            let value =
                seed.deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
            value.map_err(|error| from_json(&error))
        }
        Syntax::Yaml => serde_saphyr::with_deserializer_from_str_with_options(
            text,
            options(repeats),
            |reader| seed.deserialize(reader),
        )
        .map_err(|error| from_yaml(&error, text)),
    }
}

/// Whether a YAML text defines an anchor, to which later text may refer.
pub(super) fn has_anchor(text: &str) -> bool {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    events.any(|(event, _)| !matches!(event, Event::Alias(_)) && event.anchor_id().is_some())
}

/// Whether a YAML text is well formed by itself, with an anchor for each alias.
pub(super) fn stands_alone(text: &str) -> bool {
    Parser::new_from_str(text).all(|event| event.is_ok())
}

/// The library's default budgets refuse a List of a few hundred pods. Size is limited where the text
/// is read, so only the limits on depth and on what aliases expand to are kept.
fn options(repeats: DuplicateKeyPolicy) -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_aliases: usize::MAX,
            max_merge_keys: usize::MAX,
            max_total_scalar_bytes: 2 * super::LARGEST_PIECE,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: repeats,
        emit_comments: false,
        legacy_octal_numbers: true,
        // kubectl writes a hash such as 8e12345 without quotes.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    }
}

/// Its reader is erased, or every type that is read would be compiled twice more.
struct PathFinder<'a>(&'a mut String, fn(&mut dyn erased_serde::Deserializer));

fn attempt<T: DeserializeOwned>(reader: &mut dyn erased_serde::Deserializer) {
    let _ = erased_serde::deserialize::<T>(reader);
}

impl<'de> DeserializeSeed<'de> for PathFinder<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        let mut track = serde_path_to_error::Track::new();
        let tracked = serde_path_to_error::Deserializer::new(reader, &mut track);
        (self.1)(&mut <dyn erased_serde::Deserializer>::erase(tracked));
        *self.0 = track.path().to_string().trim_end_matches(['.', '?']).to_owned();
        Ok(())
    }
}

fn from_json(error: &serde_json::Error) -> Malformed {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let cause = if error.is_eof() { CUT_SHORT.to_owned() } else { reword(message) };
    Malformed { column: Some(error.column()), ..Malformed::at(error.line(), cause) }
}

fn from_yaml(error: &YamlError, text: &str) -> Malformed {
    let location = error.location().filter(|location| location.line() > 0);
    let line = location.map(|location| location.line() as usize);
    let mut error = error;
    while let YamlError::AliasError { error: inner, .. } = error {
        error = inner;
    }
    let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
    let mut repeated_key = None;
    let cause = match error {
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        YamlError::Budget { .. }
        | YamlError::AliasReplayLimitExceeded { .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => {
            "its aliases expand to more than a million values".to_owned()
        }
        YamlError::DuplicateMappingKey { key, .. } => {
            let key = repeated_key.insert(key.clone().unwrap_or_default());
            format!("the key `{key}` appears twice")
        }
        _ if let Some(cause) = telltale(written, text) => cause.to_owned(),
        YamlError::SerdeUnknownVariant { variant, expected, .. } => not_one_of(variant, expected),
        YamlError::SerdeInvalidType { expected, .. }
        | YamlError::SerdeInvalidValue { expected, .. } => expecting(expected),
        YamlError::InvalidScalar { ty: expected, .. } | YamlError::Unexpected { expected, .. } => {
            expecting(expected)
        }
        _ => reword(&UserMessageFormatter.format_message(error)),
    };
    let column = location.map(|location| location.column() as usize);
    Malformed { line, column, path: String::new(), cause, repeated_key }
}

/// The likely story behind a line that does not parse, which says more than the parser can.
fn telltale(line: &str, text: &str) -> Option<&'static str> {
    let starts = |marks: &[&str]| marks.iter().any(|mark| line.trim_start().starts_with(mark));
    let has_conflict = text.lines().any(|line| line.starts_with("<<<<<<< "));
    let stories = [
        (text.contains('\0'), "this is not text; if it is an archive, unpack it first"),
        (
            line.contains("{{"),
            "this is an unrendered template; give the output of `helm template` instead",
        ),
        (
            line.trim_start_matches(' ').starts_with('\t'),
            "a tab indents this line; YAML allows only spaces",
        ),
        (has_conflict, "the file has an unresolved merge conflict"),
        (starts(&["```"]), "this is a Markdown fence; give only the text inside it"),
        (
            text.starts_with(['{', '/'])
                && text.lines().any(|line| line.trim_start().starts_with("//")),
            "JSON has no comments",
        ),
        (
            starts(&["Error from server", "Error: ", "error: "]),
            "this is an error message; the command that wrote it failed",
        ),
        (
            text.contains(":\u{a0}"),
            "a no-break space follows a colon near here; YAML needs a plain one",
        ),
    ];
    stories.into_iter().find(|(holds, _)| *holds).map(|(_, story)| story)
}

pub(super) const CUT_SHORT: &str = "the text ends in the middle of a value; was it cut short?";

pub(super) fn too_deep() -> String {
    format!("maps and lists are nested more than {DEEPEST} deep")
}

/// Drops the value that serde quotes, and says the rest plainly.
fn reword(message: &str) -> String {
    if message.starts_with("recursion limit exceeded") {
        return too_deep();
    }
    if message.starts_with("invalid type: ") || message.starts_with("invalid value: ") {
        return expecting(message.rsplit_once(", expected ").map_or("", |(_, expected)| expected));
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
        "boolean" | "a boolean" => "true or false",
        "a sequence" | "sequence start" => "a list",
        "string scalar" => "a string",
        _ if expected == "mapping start" || expected.starts_with("struct ") => "a map",
        _ => expected,
    };
    format!("expected {plain}")
}

fn not_one_of(word: &str, known: &[&str]) -> String {
    let shown: String = word.chars().take(40).collect();
    let known = known.iter().copied().filter(|name| !name.is_empty());
    match closest(word, known.clone()) {
        Some(meant) => format!("{shown:?} is not valid here; did you mean {meant}?"),
        None => format!("{shown:?} is not one of {}", known.collect::<Vec<_>>().join(", ")),
    }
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
