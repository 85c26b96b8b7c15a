//! Kubernetes objects as files hold them and as programs print them.

use std::sync::Arc;

use serde_json::Value;

use super::tree::File;
use super::unit::Unit;
use crate::format::{self, Malformed, Piece, Role, Splitter};
use crate::model::{Kind, Origin, Sym};

#[derive(Clone)]
pub struct Document {
    pub value: Value,
    pub id: Id,
    /// The place in the checkout that declares it, where that is known.
    pub origin: Option<Origin>,
    /// Its text, if it is applied just as it is written at `origin`.
    pub piece: Option<Piece>,
}

/// The namespace is empty where nothing gives one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub group: Sym,
    pub kind: Sym,
    pub namespace: Sym,
    pub name: Sym,
}

/// A document, with what rendered it.
#[derive(Clone)]
pub struct Manifest {
    pub document: Arc<Document>,
    pub unit: Arc<Unit>,
}

/// Reads fields that may be absent.
pub trait Fields {
    /// Empty unless it is a string.
    fn text(&self) -> &str;
    /// A string, or a number or truth value that was meant for one.
    fn scalar(&self) -> String;
    fn items(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
}

impl Fields for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn scalar(&self) -> String {
        match self {
            Self::Number(_) | Self::Bool(_) => self.to_string(),
            _ => self.text().to_owned(),
        }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }
}

/// The first that is not empty.
pub fn first_of<'a>(texts: &[&'a str]) -> &'a str {
    texts.iter().copied().find(|text| !text.is_empty()).unwrap_or_default()
}

/// Lays `later` over `value`: maps are merged, and anything else is replaced.
pub fn merge(value: &mut Value, later: &Value) {
    match (value, later) {
        (Value::Object(fields), Value::Object(later)) => {
            for (key, item) in later {
                merge(fields.entry(key).or_insert(Value::Null), item);
            }
        }
        (value, later) => value.clone_from(later),
    }
}

pub fn pieces(bytes: &[u8]) -> Result<Vec<Piece>, Malformed> {
    let input = format::decode(bytes).map_err(|cause| Malformed::new(cause.to_string()))?;
    let mut splitter = Splitter::new(input);
    std::iter::from_fn(|| splitter.next_piece().transpose()).collect()
}

/// The objects in a stream of YAML or JSON, with lists opened.
pub fn objects(bytes: &[u8]) -> Result<Vec<Value>, String> {
    let mut objects = Vec::new();
    for piece in pieces(bytes).map_err(|error| error.to_string())? {
        let value: Value = piece.parse().map_err(|error| error.to_string())?;
        if value["kind"].text().ends_with("List") {
            objects.extend_from_slice(value["items"].items());
        } else if value["kind"].is_string() {
            objects.push(value);
        }
    }
    Ok(objects)
}

/// A file of settings, such as a kustomization.
pub fn settings(file: &File, path: &str) -> Result<Value, String> {
    format::lenient_value(&file.text()).map_err(|error| format!("{path}: {error}"))
}

impl Document {
    /// `namespace` is for one that names none.
    pub fn new(value: Value, namespace: &str) -> Self {
        let group = value["apiVersion"].text().split_once('/').map_or("", |(group, _)| group);
        let (kind, metadata) = (value["kind"].text(), &value["metadata"]);
        let namespace = first_of(&[metadata["namespace"].text(), namespace]);
        let mut id = Id {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: metadata["name"].scalar().as_str().into(),
        };
        if !id.is_namespaced() {
            id.namespace = Sym::default();
        }
        Self { value, id, origin: None, piece: None }
    }

    /// None unless the file holds whole objects and nothing else.
    pub fn all_in(file: &File, namespace: &str) -> Option<Vec<Self>> {
        let input = format::decode(&file.bytes[..]).ok()?;
        let (mut splitter, mut documents) = (Splitter::new(input), Vec::new());
        while let Some(piece) = splitter.next_piece().ok()? {
            if !matches!(piece.role, Role::Document) || piece.line_of_error_message().is_some() {
                return None;
            }
            let value: Value = piece.parse().ok()?;
            if value.is_null() {
                continue;
            }
            let is_object = value["apiVersion"].is_string() && value["metadata"].is_object();
            if !is_object || !value["kind"].is_string() || value.get("items").is_some() {
                return None;
            }
            let origin = file.path.map(|path| Origin::new(path, piece.line.try_into().ok()));
            let piece = origin.is_some().then_some(piece);
            documents.push(Self { origin, piece, ..Self::new(value, namespace) });
        }
        (!documents.is_empty()).then_some(documents)
    }

    /// As it is handed on, and as its lines are counted.
    pub fn text(&self) -> String {
        match &self.piece {
            Some(piece) => piece.text.clone(),
            None => format::to_yaml(&self.value).unwrap_or_default(),
        }
    }
}

impl Id {
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of(&self.group, &self.kind)
    }

    /// Of a custom kind only the name can tell.
    pub fn is_namespaced(&self) -> bool {
        self.known_kind().map_or(!self.kind.starts_with("Cluster"), Kind::is_namespaced)
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

impl Manifest {
    pub fn id(&self) -> Id {
        self.document.id
    }

    pub fn value(&self) -> &Value {
        &self.document.value
    }

    pub fn spec(&self) -> &Value {
        &self.value()["spec"]
    }

    pub fn origin(&self) -> Option<Origin> {
        self.document.origin.clone().or_else(|| self.unit.origin.clone())
    }
}
