//! The objects that an admission policy may take as parameters: ConfigMaps and custom resources, never Secrets.
//!
//! A binding may come later than its parameters, or from another source, so each is held as text until all sources
//! are in. Those that no binding refers to are then dropped.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::format::{Header, Piece};
use crate::kinds::api::Metadata;
use crate::model::{Labels, NOT_KEPT, ObjectId, ParamKind, ParamRef, Sym};

/// Of a larger object only the name is held: dumps are full of dashboards and certificate bundles.
const LARGEST: usize = 64 << 10;

/// What one source says about parameters.
#[derive(Clone, Default, PartialEq)]
pub struct Parameters {
    /// A later one replaces an earlier one of the same name.
    pub candidates: Vec<Candidate>,
    /// The references that a server was asked about, and answered.
    pub answered: Vec<(ParamKind, ParamRef)>,
    /// The kinds that a server does not have.
    pub unserved: Vec<ParamKind>,
}

#[derive(Clone, PartialEq)]
pub struct Candidate {
    pub group: Sym,
    pub kind: Sym,
    pub id: ObjectId,
    pub labels: Labels,
    pub standing: Standing,
    json: Option<Arc<str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It is in a dump, which presumably has the others of its kind.
    Dumped,
    /// It was fetched by itself.
    Fetched,
    Manifest,
    /// Its manifest is among those from before a change.
    Withdrawn,
}

impl Parameters {
    pub fn append(&mut self, later: Self) {
        self.candidates.extend(later.candidates);
        self.answered.extend(later.answered);
        self.unserved.extend(later.unserved);
    }
}

impl Candidate {
    pub(super) fn of(piece: &Piece, header: &Header, default_namespace: Sym) -> Option<Self> {
        #[derive(Deserialize)]
        struct Outline {
            metadata: Metadata,
        }

        let group = header.group();
        let is_config_map = group.is_empty() && header.kind == "ConfigMap";
        if !is_config_map && (!group.contains('.') || group.ends_with(".k8s.io")) {
            return None;
        }
        let Outline { metadata } = piece.parse().ok()?;
        let json =
            if piece.text.len() <= LARGEST { piece.parse::<Box<RawValue>>().ok() } else { None };
        Some(Self {
            group: group.into(),
            kind: header.kind.as_str().into(),
            // A custom resource without a namespace may have none.
            id: metadata.id_in(if is_config_map { default_namespace } else { Sym::default() }),
            labels: metadata.labels.clone(),
            standing: if metadata.uid.is_empty() { Standing::Manifest } else { Standing::Dumped },
            json: json.map(|json| json.get().into()),
        })
    }

    pub(super) fn fetched(kind: ParamKind, object: &Value) -> Option<Self> {
        let metadata: Metadata = serde_json::from_str(&object["metadata"].to_string()).ok()?;
        Some(Self {
            group: kind.group().into(),
            kind: kind.kind,
            id: metadata.id_in(Sym::default()),
            labels: metadata.labels,
            standing: Standing::Fetched,
            json: Some(object.to_string().into()),
        })
    }

    /// As a policy reads it, without the metadata and status that change by themselves.
    pub fn to_object(&self, kind: ParamKind) -> Value {
        let parsed = self.json.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let mut object = parsed.filter(Value::is_object).unwrap_or_else(|| json!({NOT_KEPT: true}));
        object["metadata"] = json!({"name": self.id.name, "annotations": NOT_KEPT});
        if !self.id.namespace.is_empty() {
            object["metadata"]["namespace"] = json!(self.id.namespace);
        }
        if !self.labels.is_empty() {
            object["metadata"]["labels"] = json!(self.labels);
        }
        (object["apiVersion"], object["kind"]) = (json!(kind.api_version), json!(kind.kind));
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|key, value| key != "status" && !value.is_null());
        }
        object.sort_all_objects();
        object
    }
}
