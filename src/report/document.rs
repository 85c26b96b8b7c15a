//! The envelope that every JSON and YAML report shares.

use schemars::{JsonSchema, Schema};
use serde::Serialize;

use crate::model::Caveat;

const API_VERSION: &str = "schedrift/v1";

/// The body of a report. Its fields are public for ever: add to them, never rename or remove.
pub trait Report: Serialize + JsonSchema {
    /// Such as `Audit`. In lower case, it is also what `schema` takes.
    const KIND: &'static str;
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Document<T> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    pub body: T,
    /// What this result does not vouch for.
    pub caveats: Vec<Caveat>,
}

impl<T: Report> Document<T> {
    pub fn new(body: T, caveats: Vec<Caveat>) -> Self {
        Self { api_version: API_VERSION, kind: T::KIND, body, caveats }
    }

    /// Describes what is written, and allows fields that a later release adds.
    pub fn schema() -> Schema {
        let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
        let mut schema = settings.into_generator().into_root_schema_for::<Self>();
        schema.insert("title".into(), T::KIND.into());
        for (field, value) in [("apiVersion", API_VERSION), ("kind", T::KIND)] {
            if let Some(property) = schema.pointer_mut(&format!("/properties/{field}")) {
                *property = serde_json::json!({ "const": value });
            }
        }
        schema
    }
}
