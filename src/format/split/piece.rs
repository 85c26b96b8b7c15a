//! The text of one document or list item, which knows where in its file it stood.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::format::parse::{self, Attempt};
use crate::format::yaml::{self, Broken, Content, Node};
use crate::format::{FieldPath, Header, Malformed, Shape, Syntax, is_error_message, tidy};

/// A tree takes many times the memory of its text.
const LARGEST_HANDWRITTEN: usize = 4 << 20;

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
    /// Made only for YAML that is not tidy, and to find a line.
    tree: OnceLock<Result<Node, Box<Broken>>>,
}

#[derive(Clone, Debug)]
pub enum Role {
    Document,
    /// With what the List said of itself before its items.
    Item(Arc<Header>),
}

impl Piece {
    pub(super) fn new(text: String, syntax: Syntax, role: Role, line: usize) -> Self {
        let (shortcut, tree) = (OnceLock::new(), OnceLock::new());
        Self { text, role, line, syntax, gap: (0, 0), shortcut, tree }
    }

    /// An object that no file holds in this form. All of it is said to stand on one line.
    pub fn of_value(value: &serde_json::Value, line: usize) -> Self {
        Self::new(value.to_string(), Syntax::Json, Role::Document, line)
    }

    /// A copy to keep, which is parsed anew when it is wanted.
    pub fn without_caches(&self) -> Self {
        let copy = Self::new(self.text.clone(), self.syntax, self.role.clone(), self.line);
        Self { gap: self.gap, ..copy }
    }

    /// A piece that breaks off has a header if it got as far as its `kind`.
    pub fn header(&self) -> Result<Header, Malformed> {
        if self.syntax == Syntax::Json {
            return Header::of_json(&self.text).or_else(|error| {
                self.json_as_yaml().map(Header::of_tree).ok_or_else(|| self.place(error))
            });
        }
        if let Some(header) = self.shortcut().and_then(|json| Header::of_json(json).ok()) {
            return Ok(header);
        }
        match self.tree() {
            Ok(tree) => Ok(Header::of_tree(tree)),
            Err(broken) if broken.start.get("kind").is_some() => Ok(Header::of_tree(&broken.start)),
            Err(broken) => Err(broken.error.clone()),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        parse::typed(|attempt| self.read(attempt))
    }

    fn read(&self, attempt: Attempt) -> Result<(), Malformed> {
        if self.syntax == Syntax::Json {
            return parse::from_json(&self.text, attempt).or_else(|error| {
                match self.json_as_yaml() {
                    Some(tree) => parse::from_tree(tree.clone(), attempt),
                    None => Err(self.place(error)),
                }
            });
        }
        if self.shortcut().is_some_and(|json| attempt(json).is_ok()) {
            return Ok(());
        }
        let tree = self.tree().map_err(|broken| broken.error.clone())?;
        parse::from_tree(tree.clone(), attempt)
    }

    /// What fails as JSON kubectl reads as YAML, which allows a trailing comma or a repeated key.
    /// A `//` comment would become part of a key.
    fn json_as_yaml(&self) -> Option<&Node> {
        let has_comment =
            || [" //", "\n//", "\t//", ",//", "{//", " /*"].iter().any(|it| self.text.contains(it));
        if self.text.len() > LARGEST_HANDWRITTEN || has_comment() {
            return None;
        }
        self.tree().ok()
    }

    fn shortcut(&self) -> Option<&str> {
        self.shortcut.get_or_init(|| tidy::to_json(&self.text)).as_deref()
    }

    fn tree(&self) -> Result<&Node, &Broken> {
        let load = || yaml::load(&self.text, &|line| self.line_in_file(line), false);
        self.tree.get_or_init(load).as_ref().map_err(|broken| &**broken)
    }

    /// The items that the splitter had to leave in this list: nested, in flow style or with anchors.
    pub fn items(&self, header: &Header) -> Result<Vec<Piece>, Malformed> {
        let role = Role::Item(Arc::new(header.clone()));
        if self.syntax == Syntax::Json {
            let piece = |item: &RawValue| {
                Self::new(item.get().to_owned(), Syntax::Json, role.clone(), self.line)
            };
            return Ok(self.json_items(header)?.iter().map(|item| piece(item)).collect());
        }
        let tree = self.tree().map_err(|broken| broken.error.clone())?;
        let list = if header.shape == Shape::List { Some(tree) } else { tree.get("items") };
        let Some(list) = list.filter(|list| !list.is_null()) else { return Ok(Vec::new()) };
        let Content::List(items) = &list.content else {
            return Err(Malformed::at(list.line, "items: expected a list"));
        };
        let piece = |item: &Node| Self {
            shortcut: OnceLock::from(None),
            tree: OnceLock::from(Ok(item.clone())),
            ..Self::new(item.to_json(), Syntax::Yaml, role.clone(), item.line)
        };
        Ok(items.iter().map(piece).collect())
    }

    /// The line of a field, or of as much of its path as is there.
    pub fn line_of(&self, path: &FieldPath) -> usize {
        self.tree().map_or(self.line, |tree| tree.follow(path).1)
    }

    /// Where a failed command's message stands among the top-level keys, which it can pass for.
    pub fn line_of_error_message(&self) -> Option<usize> {
        if self.syntax == Syntax::Json || matches!(self.role, Role::Item(_)) {
            return None;
        }
        self.text.lines().position(is_error_message).map(|index| self.line_in_file(index + 1))
    }

    /// Whether this is a YAML List that stops with its items, where kubectl goes on to its `kind`.
    pub fn stops_after_items(&self, header: &Header) -> bool {
        !self.text.trim_start().starts_with('{')
            && header.keys.last().is_some_and(|key| key == "items")
    }

    pub fn last_line(&self) -> usize {
        self.line + self.text.lines().count().saturating_sub(1) + self.gap.1
    }

    fn json_items(&self, header: &Header) -> Result<Vec<Box<RawValue>>, Malformed> {
        #[derive(Deserialize)]
        struct List {
            items: Option<Vec<Box<RawValue>>>,
        }

        match header.shape {
            Shape::List => self.parse(),
            _ => Ok(self.parse::<List>()?.items.unwrap_or_default()),
        }
    }

    fn place(&self, error: Malformed) -> Malformed {
        Malformed { line: Some(self.line_in_file(error.line.unwrap_or(1))), ..error }
    }

    fn line_in_file(&self, line: usize) -> usize {
        self.line + line.saturating_sub(1) + if line > self.gap.0 { self.gap.1 } else { 0 }
    }
}
