//! Where in a document a value stands, such as `spec.taints[0].effect`.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The keys and list positions that lead from the top of a document to one value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    /// The value that the start of a JSON text has reached, or has just finished.
    pub(super) fn at_end_of(json: &[u8]) -> Self {
        // A map that is waiting for its next key has no step.
        let mut open: Vec<Option<Step>> = Vec::new();
        let mut at = 0;
        while at < json.len() {
            let mut length = 1;
            match (json[at], open.last_mut()) {
                (b'{', _) => open.push(None),
                (b'[', _) => open.push(Some(Step::Index(0))),
                (b'}' | b']', _) => drop(open.pop()),
                (b',', Some(Some(Step::Index(index)))) => *index += 1,
                (b',', Some(key)) => *key = None,
                (b'"', innermost) => {
                    length = string_length(&json[at..]);
                    if let Some(key @ None) = innermost {
                        *key = serde_json::from_slice(&json[at..at + length]).ok().map(Step::Key);
                    }
                }
                _ => {}
            }
            at += length;
        }
        Self(open.into_iter().flatten().collect())
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

/// A [`FieldPath`] that a walk through a document has reached. It borrows, since few are ever reported.
#[derive(Clone, Copy)]
pub enum Trail<'a> {
    Top,
    Key(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    pub fn path(self) -> FieldPath {
        match self {
            Self::Top => FieldPath::default(),
            Self::Key(outer, key) => outer.path().key(key),
            Self::Index(outer, index) => outer.path().index(index),
        }
    }
}

/// With both of its quotes.
fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while at < json.len() && json[at] != b'"' {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    json.len().min(at + 1)
}

/// Whether a key looks like the name of a field or a label, and so may be repeated in a message.
/// A slip of indentation can make a key of anything, such as `--password=…`.
pub fn is_name(key: &str) -> bool {
    key.len() <= 320
        && key.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '$')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./$".contains(&byte))
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match step {
                Step::Key(key) if is_name(key) => write!(f, "{dot}{key}")?,
                Step::Key(_) => write!(f, "{dot}?")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}
