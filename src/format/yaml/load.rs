//! One document's events to a tree, with aliases, merges and repeated keys settled as kubectl does.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StrInput,
};

use super::{Content, Entry, Node, leniency, scalar};
use crate::format::malformed::{telltale, too_deep};
use crate::format::{DEEPEST, FieldPath, LARGEST_PIECE, Malformed, Step, is_name};

const MOST_ALIASED_VALUES: usize = 1_000_000;
/// Each respelling reads the text again. This bounds the bytes read in all.
const MOST_REREAD: usize = 64 << 20;

/// A document that does not parse.
#[derive(Clone, Debug)]
pub struct Broken {
    pub error: Malformed,
    /// The top-level entries that came before the error, which may tell what it was meant to be.
    pub start: Node,
}

/// `line_in_file` numbers the text's lines. With `strict_keys`, a repeated key is an error.
pub fn load(
    text: &str,
    line_in_file: &dyn Fn(usize) -> usize,
    strict_keys: bool,
) -> Result<Node, Box<Broken>> {
    let (mut text, mut reread) = (Cow::Borrowed(text), 0);
    loop {
        let mut loader = Loader { strict_keys, ..Loader::default() };
        let (line, column, cause) = match loader.read(&text, line_in_file) {
            Ok(()) => return Ok(loader.root.unwrap_or_else(|| null(line_in_file(1)))),
            Err(Fault::Content { line, cause }) => (line, None, cause),
            Err(Fault::Syntax(error)) => {
                reread += text.len();
                if reread < MOST_REREAD
                    && let Some(respelled) = leniency::respell(&text, &error)
                {
                    text = respelled.into();
                    continue;
                }
                (error.marker().line(), Some(error.marker().col() + 1), in_words(&error))
            }
        };
        let written = text.lines().nth(line.saturating_sub(1));
        // The parser counts a CR as the end of a line too.
        let written =
            written.or(text.lines().last().filter(|it| it.contains('\r'))).unwrap_or_default();
        let cause = telltale(written, &text).map_or(cause, str::to_owned);
        let path = loader.path().to_string();
        let error = Malformed { line: Some(line_in_file(line)), column, path, cause };
        return Err(Box::new(Broken { error, start: loader.into_start() }));
    }
}

/// Whether a text defines an anchor, to which later text may refer.
pub fn has_anchor(text: &str) -> bool {
    let mut events = parser(text).map_while(Result::ok);
    events.any(|(event, _)| !event.is_alias() && event.anchor_id().is_some())
}

/// Whether a text is well formed by itself, with an anchor for each alias.
pub fn stands_alone(text: &str) -> bool {
    parser(text).all(|event| event.is_ok())
}

fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    options.bom_inside_document_as_content = true;
    Parser::new_from_str_with_options(text, options)
}

fn in_words(error: &ScanError) -> String {
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(),
        ErrorKind::UnknownAnchor => {
            "`*` begins an alias, and this one has no anchor; put text in quotes".to_owned()
        }
        _ => error.info(),
    }
}

fn null(line: usize) -> Node {
    Node { line, content: Content::Plain("".into()) }
}

enum Fault {
    Syntax(ScanError),
    /// With its line in the text.
    Content {
        line: usize,
        cause: String,
    },
}

#[derive(Default)]
struct Loader {
    strict_keys: bool,
    /// The lists and maps that have begun and not ended, the outermost first.
    open: Vec<Open>,
    anchors: FxHashMap<usize, Node>,
    aliased_values: usize,
    aliased_bytes: usize,
    root: Option<Node>,
}

#[derive(Default)]
struct Open {
    is_map: bool,
    line: usize,
    anchor: usize,
    items: Vec<Node>,
    entries: Vec<Entry>,
    /// The key whose value comes next.
    key: Option<Node>,
}

impl Loader {
    fn read(&mut self, text: &str, line_in_file: &dyn Fn(usize) -> usize) -> Result<(), Fault> {
        for event in parser(text) {
            let (event, span) = event.map_err(Fault::Syntax)?;
            let line = span.start.line();
            self.take(event, line_in_file(line)).map_err(|cause| Fault::Content { line, cause })?;
        }
        Ok(())
    }

    fn take(&mut self, event: Event, line: usize) -> Result<(), String> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = match tag {
                    Some(tag) => {
                        !matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
                    }
                    None => style != ScalarStyle::Plain,
                };
                let content = if is_text { Content::Text } else { Content::Plain };
                self.add(Node { line, content: content(text.into()) }, anchor)
            }
            Event::Alias(anchor) => {
                let node =
                    self.anchors.get(&anchor).ok_or("an alias stands inside its own anchor")?;
                let node = Node { line, ..node.clone() };
                self.count_aliased(&node, self.open.len())?;
                self.add(node, 0)
            }
            Event::SequenceStart(_, anchor, _) => self.begin(false, line, anchor),
            Event::MappingStart(_, anchor, _) => self.begin(true, line, anchor),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let anchor = open.anchor;
                self.add(open.into_node(), anchor)
            }
            _ => Ok(()),
        }
    }

    fn begin(&mut self, is_map: bool, line: usize, anchor: usize) -> Result<(), String> {
        if self.open.len() >= DEEPEST {
            return Err(too_deep());
        }
        if self.open.last().is_some_and(|open| open.is_map && open.key.is_none()) {
            return Err(NOT_A_KEY.to_owned());
        }
        self.open.push(Open { is_map, line, anchor, ..Open::default() });
        Ok(())
    }

    /// Puts a finished value where it belongs. Anchor 0 is none.
    fn add(&mut self, mut node: Node, anchor: usize) -> Result<(), String> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        let is_top = self.open.len() == 1;
        let Some(open) = self.open.last_mut() else {
            if self.root.as_ref().is_some_and(|root| !root.is_null()) && !node.is_null() {
                return Err("a second document begins here, and only one is expected".to_owned());
            }
            if !node.is_null() {
                self.root = Some(node);
            }
            return Ok(());
        };
        if !open.is_map {
            open.items.push(node);
            return Ok(());
        }
        let Some(key) = open.key.take() else {
            open.check_key(node.text().ok_or(NOT_A_KEY)?, is_top, self.strict_keys)?;
            open.key = Some(node);
            return Ok(());
        };
        if node.is_null() {
            node.line = key.line;
        }
        let name = match key.content {
            Content::Plain(name) if &*name == "<<" => return open.merge(&node),
            Content::Plain(name) => scalar::key(&name),
            _ => key.text().unwrap_or_default().into(),
        };
        let is_other_kind = |it: &Entry| &*it.key == "kind" && it.value.text() != node.text();
        if is_top && &*name == "kind" && open.entries.iter().any(is_other_kind) {
            return Err(run_together("kind"));
        }
        open.entries.push(Entry { key: name, line: key.line, value: node });
        Ok(())
    }

    /// A few lines of aliases can stand for more than any memory holds.
    fn count_aliased(&mut self, node: &Node, depth: usize) -> Result<(), String> {
        self.aliased_values += 1;
        self.aliased_bytes += node.text().map_or(0, str::len);
        if self.aliased_values > MOST_ALIASED_VALUES {
            return Err("its aliases expand to more than a million values".to_owned());
        }
        if self.aliased_bytes > LARGEST_PIECE {
            return Err(format!("its aliases expand to more than {} MiB", LARGEST_PIECE >> 20));
        }
        if depth > DEEPEST {
            return Err(too_deep());
        }
        for entry in node.entries() {
            self.aliased_bytes += entry.key.len();
            self.count_aliased(&entry.value, depth + 1)?;
        }
        node.items().iter().try_for_each(|item| self.count_aliased(item, depth + 1))
    }

    /// The value that is being read.
    fn path(&self) -> FieldPath {
        let step = |open: &Open| match open.is_map {
            true => Some(Step::Key(open.key.as_ref()?.text()?.to_owned())),
            false => Some(Step::Index(open.items.len())),
        };
        FieldPath(self.open.iter().map_while(step).collect())
    }

    fn into_start(self) -> Node {
        self.open.into_iter().next().map(Open::into_node).or(self.root).unwrap_or_else(|| null(1))
    }
}

const NOT_A_KEY: &str = "a map or a list stands where a key belongs";

fn run_together(key: &str) -> String {
    format!("the key `{key}` appears twice; is a `---` missing between two documents?")
}

impl Open {
    /// kubectl would keep the last of two objects that have no `---` between them, and lose the first.
    fn check_key(&self, key: &str, is_top: bool, is_strict: bool) -> Result<(), String> {
        let held = |key: &str| self.entries.iter().filter(|entry| &*entry.key == key).count();
        let starts_another_object = is_top
            && match key {
                "items" => held(key) > 0,
                "metadata" => held(key) > 0 && held("kind") > 1,
                "kind" => held(key) > 0 && (held("metadata") > 1 || held("items") > 0),
                _ => false,
            };
        if starts_another_object {
            return Err(run_together(key));
        }
        if is_strict && held(key) > 0 {
            let key = if is_name(key) { key } else { "?" };
            return Err(format!("the key `{key}` appears twice"));
        }
        Ok(())
    }

    /// A merge overrides the keys above it and yields to those below. In a list, the first map wins.
    fn merge(&mut self, merged: &Node) -> Result<(), String> {
        let maps = match &merged.content {
            Content::List(maps) => maps,
            _ => std::slice::from_ref(merged),
        };
        for map in maps.iter().rev() {
            let Content::Map(entries) = &map.content else {
                return Err("`<<` takes a map, or a list of maps".to_owned());
            };
            self.entries.extend_from_slice(entries);
        }
        Ok(())
    }

    fn into_node(mut self) -> Node {
        if !self.is_map {
            return Node { line: self.line, content: Content::List(self.items.into()) };
        }
        // Of a repeated key the last counts, whole: charts often write one twice.
        let mut seen = FxHashSet::default();
        let mut is_last: Vec<_> =
            self.entries.iter().rev().map(|it| seen.insert(&*it.key)).collect();
        self.entries.retain(|_| is_last.pop() == Some(true));
        Node { line: self.line, content: Content::Map(self.entries.into()) }
    }
}
