//! The policy's `clusters`: the fleet that `audit --fleet` goes through.

use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// One cluster of a fleet. Files are relative to the policy that names them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FleetCluster {
    /// The cluster to look at, as --from takes it; live:NAME if absent.
    pub from: Sources,
    /// The cluster to compare it with, as --baseline takes it.
    pub baseline: Sources,
    /// With --base, the folder of the repository that this cluster syncs.
    pub path: Sources,
    /// The folder of the policy file.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// One source, or several of which a later one overlays an earlier one.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Sources {
    One(String),
    Several(Vec<String>),
}

impl FleetCluster {
    /// As the policy in this file lists it.
    pub(super) fn listed_in(self, policy: &str) -> Self {
        Self { folder: Path::new(policy).parent().map(Path::to_owned).unwrap_or_default(), ..self }
    }
}

impl Sources {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(source) => std::slice::from_ref(source),
            Self::Several(sources) => sources,
        }
    }
}

impl Default for Sources {
    fn default() -> Self {
        Self::Several(Vec::new())
    }
}

/// One schema for both forms, since a choice between two gives errors that name neither.
impl JsonSchema for Sources {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Sources".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "array"],
            "minLength": 1,
            "minItems": 1,
            "items": { "type": "string", "minLength": 1 },
        })
    }
}
