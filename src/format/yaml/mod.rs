//! YAML as kubectl reads it. The library's events become a tree that knows its lines, and the tree
//! becomes JSON, so that each type needs a reader for JSON only.

mod leniency;
mod load;
mod scalar;

use std::sync::Arc;

pub use load::{Broken, has_anchor, load, stands_alone};

use super::{FieldPath, Step};

/// Cheap to clone, since lists and maps are shared.
#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// Written without quotes, so it may be a number, a truth value or null.
    Plain(Box<str>),
    Text(Box<str>),
    List(Arc<[Node]>),
    /// With merges applied, and each key once.
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Box<str>,
    /// The key's.
    pub line: usize,
    pub value: Node,
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| &*entry.key == key).map(|entry| &entry.value)
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// A scalar as it was written.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Plain(text) | Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Plain(text) if scalar::is_null(text))
    }

    /// The deepest node that the path reaches, and the line of its key or dash.
    pub fn follow(&self, path: &FieldPath) -> (&Node, usize) {
        let (mut node, mut line) = (self, self.line);
        for step in &path.0 {
            let next = match step {
                Step::Key(key) => {
                    let entry = node.entries().iter().find(|entry| *entry.key == **key);
                    entry.map(|entry| (&entry.value, entry.line))
                }
                Step::Index(index) => node.items().get(*index).map(|item| (item, item.line)),
            };
            let Some(next) = next else { break };
            (node, line) = next;
        }
        (node, line)
    }

    /// Takes a number or a truth value for the text that it was written as. Says whether the path
    /// led to one.
    pub fn quote(&mut self, path: &[Step]) -> bool {
        match (&mut self.content, path) {
            (Content::Plain(text), []) if !scalar::is_null(text) => {
                self.content = Content::Text(std::mem::take(text));
                true
            }
            (Content::Map(entries), [Step::Key(key), rest @ ..]) => {
                let entry = Arc::make_mut(entries).iter_mut().find(|entry| *entry.key == **key);
                entry.is_some_and(|entry| entry.value.quote(rest))
            }
            (Content::List(items), [Step::Index(index), rest @ ..]) => {
                Arc::make_mut(items).get_mut(*index).is_some_and(|item| item.quote(rest))
            }
            _ => false,
        }
    }

    /// On one line.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        self.write_json(&mut json);
        super::input::into_text(json)
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        match &self.content {
            Content::Plain(text) => match scalar::resolve(text) {
                Some(json) => out.extend(json.as_bytes()),
                None => write_string(out, text),
            },
            Content::Text(text) => write_string(out, text),
            Content::List(items) => {
                out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    item.write_json(out);
                }
                out.push(b']');
            }
            Content::Map(entries) => {
                out.push(b'{');
                for (index, entry) in entries.iter().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    write_string(out, &entry.key);
                    out.push(b':');
                    entry.value.write_json(out);
                }
                out.push(b'}');
            }
        }
    }
}

fn write_string(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("writing a string to memory cannot fail");
}
