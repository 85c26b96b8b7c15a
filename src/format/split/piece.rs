//! The text of one document or list item, which knows where in its file it stood.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_saphyr::{DuplicateKeyPolicy, Spanned};

use crate::format::parse::parse_as;
use crate::format::{Header, Malformed, Shape, Syntax, tidy};

#[derive(Clone, Debug)]
pub struct Piece {
    pub text: String,
    pub role: Role,
    /// Its first line in the file.
    pub line: usize,
    pub(super) syntax: Syntax,
    /// After how many of its lines a list's items were taken out, and how many lines they took.
    pub(super) gap: (usize, usize),
    /// Tidy YAML as JSON, made when first wanted.
    shortcut: OnceLock<Option<String>>,
}

#[derive(Clone, Debug)]
pub enum Role {
    Document,
    /// With what the List said of itself before its items.
    Item(Arc<Header>),
}

#[derive(Deserialize)]
struct Items<T> {
    items: Option<Vec<T>>,
}

/// A YAML item with its aliases resolved, as one line of JSON: far smaller than a tree.
#[derive(Deserialize)]
#[serde(from = "Value")]
struct Resolved(String);

impl From<Value> for Resolved {
    fn from(value: Value) -> Self {
        Self(value.to_string())
    }
}

impl Piece {
    pub(super) fn new(text: String, syntax: Syntax, role: Role, line: usize) -> Self {
        Self { text, role, line, syntax, gap: (0, 0), shortcut: OnceLock::new() }
    }

    pub fn header(&self) -> Result<Header, Malformed> {
        if let Some(header) = self.shortcut().and_then(|json| Header::of(json, Syntax::Json).ok()) {
            return Ok(header);
        }
        Header::of(&self.text, self.syntax).map_err(|error| self.place(error))
    }

    /// Errors always come from the text as it was written, so that their lines are right.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        let quickly = self.shortcut().and_then(|json| serde_json::from_str(json).ok());
        quickly.map_or_else(|| self.parse_as_written(), Ok)
    }

    fn shortcut(&self) -> Option<&str> {
        let convert = || (self.syntax == Syntax::Yaml).then(|| tidy::to_json(&self.text))?;
        self.shortcut.get_or_init(convert).as_deref()
    }

    /// Of a repeated key the last counts, as it does for kubectl: charts often repeat a label.
    fn parse_as_written<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        let parse = |repeats| parse_as(&self.text, self.syntax, repeats);
        let parsed = parse(DuplicateKeyPolicy::Error).or_else(|mut error| {
            match (error.repeated_key.as_deref(), error.path.contains(['.', '['])) {
                (Some("apiVersion" | "kind" | "items"), false) => {
                    error.cause.push_str("; is a `---` missing between two documents?");
                    Err(error)
                }
                (Some(_), _) => parse(DuplicateKeyPolicy::LastWins),
                (None, _) => Err(error),
            }
        });
        parsed.map_err(|error| self.place(error))
    }

    /// The items that the splitter had to leave in this list: nested, in flow style or with anchors.
    pub fn items(&self, header: &Header) -> Result<Vec<Piece>, Malformed> {
        let role = Role::Item(Arc::new(header.clone()));
        let piece =
            |text, line| Self::new(text, self.syntax, role.clone(), self.line_in_file(line));
        Ok(match self.syntax {
            Syntax::Json => (self.list::<Box<RawValue>>(header)?.iter())
                .map(|item| piece(item.get().to_owned(), 1))
                .collect(),
            Syntax::Yaml => (self.list::<Spanned<Resolved>>(header)?.into_iter())
                .map(|item| piece(item.value.0, item.referenced.line() as usize))
                .collect(),
        })
    }

    /// The line of the first key with this name.
    pub fn line_of_key(&self, key: &str) -> usize {
        let (plain, quoted) = (format!("{key}:"), format!("\"{key}\""));
        let holds = |line: &str| {
            line.trim_start_matches([' ', '-']).starts_with(&plain) || line.contains(&quoted)
        };
        self.line_in_file(self.text.lines().position(holds).unwrap_or(0) + 1)
    }

    /// Whether this is a YAML List that stops with its items, where kubectl goes on to its `kind`.
    pub fn stops_after_items(&self, header: &Header) -> bool {
        !self.text.trim_start().starts_with('{')
            && header.keys.last().is_some_and(|key| key == "items")
    }

    pub fn last_line(&self) -> usize {
        self.line + self.text.lines().count().saturating_sub(1) + self.gap.1
    }

    fn list<T: DeserializeOwned>(&self, header: &Header) -> Result<Vec<T>, Malformed> {
        match header.shape {
            Shape::List => self.parse_as_written(),
            _ => Ok(self.parse_as_written::<Items<T>>()?.items.unwrap_or_default()),
        }
    }

    fn place(&self, error: Malformed) -> Malformed {
        Malformed { line: Some(self.line_in_file(error.line.unwrap_or(1))), ..error }
    }

    fn line_in_file(&self, line: usize) -> usize {
        self.line + line.saturating_sub(1) + if line > self.gap.0 { self.gap.1 } else { 0 }
    }
}
