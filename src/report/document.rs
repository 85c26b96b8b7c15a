//! The envelope that every JSON and YAML report shares.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use super::Location;
use crate::audit::gate::{self, Question};
use crate::model::words::some_of;
use crate::model::{self, Caveat, EditClass, Sym};

pub(super) const API_VERSION: &str = "schedrift/v1";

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
    /// Files that could not be read, and objects that may make or place pods but are not understood.
    pub not_judged: Vec<NotJudged>,
    /// Only for a change.
    #[serde(flatten)]
    pub ledger: Option<Ledger>,
}

/// The edits of a change that are not under `notJudged`, counted by kind or by type of resource.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    /// Whatever harm these edits do is a finding.
    pub judged: BTreeMap<Sym, usize>,
    /// Edits that are known not to bear on this cluster's pods.
    pub irrelevant: BTreeMap<Sym, usize>,
    /// Edits to unknown kinds, with no sign that they steer pods.
    pub passed_over: BTreeMap<Sym, usize>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NotJudged {
    pub what: String,
    /// For people; its wording may change.
    pub why: String,
    /// It was handed in as a change, or leaves nothing to judge, so the run does not pass.
    pub warning: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// That of its finding, in an audit.
    #[serde(skip)]
    pub message: String,
}

impl NotJudged {
    fn of(caveat: &Caveat) -> Option<Self> {
        let item = caveat.not_judged.as_ref()?;
        Some(Self {
            what: item.what.clone(),
            why: item.why.clone(),
            warning: gate::is_blind(std::slice::from_ref(caveat), Question::Drift),
            location: item.origin.as_ref().map(Location::from),
            message: caveat.message.clone(),
        })
    }

    /// To follow `Not judged: `.
    pub fn sentence(&self) -> String {
        format!("{}: {}.", self.what, self.why).replace("?.", "?")
    }
}

impl Ledger {
    /// Such as `Edits: 2 judged; 3 irrelevant (Ingress and Role); 1 passed over (Widget).` None if there are none of these.
    pub fn sentence(&self) -> Option<String> {
        let classes = [
            ("judged", &self.judged),
            ("irrelevant", &self.irrelevant),
            ("passed over", &self.passed_over),
        ];
        let classes = classes.into_iter().filter(|(_, kinds)| !kinds.is_empty());
        let mut parts = classes.map(|(class, kinds)| {
            format!("{} {class} ({})", kinds.values().sum::<usize>(), some_of(kinds.keys(), 3))
        });
        let parts = parts.join("; ");
        (!parts.is_empty()).then(|| format!("Edits: {parts}."))
    }
}

impl<T: Report> Document<T> {
    pub fn new(body: T, mut caveats: Vec<Caveat>) -> Self {
        let (warnings, notes): (Vec<_>, Vec<_>) =
            caveats.iter().filter_map(NotJudged::of).partition(|item| item.warning);
        let not_judged =
            warnings.into_iter().chain(notes).unique_by(|it| it.message.clone()).collect();
        caveats.retain(|caveat| caveat.not_judged.is_none());
        Self { api_version: API_VERSION, kind: T::KIND, body, caveats, not_judged, ledger: None }
    }

    /// What became of a change's edits, now that all which was not judged is known.
    pub fn count(&self, ledger: &model::Ledger) -> Ledger {
        let not_judged = self.not_judged.iter().map(|item| item.what.as_str()).collect();
        Ledger {
            judged: ledger.count(EditClass::Judged, &not_judged),
            irrelevant: ledger.count(EditClass::Irrelevant, &not_judged),
            passed_over: ledger.count(EditClass::PassedOver, &not_judged),
        }
    }

    /// Whether something that was not judged keeps the run from passing.
    pub fn is_partial(&self) -> bool {
        self.not_judged.iter().any(|item| item.warning)
    }

    pub fn schema() -> Schema {
        schema_of::<Self>(T::KIND)
    }
}

/// Describes what is written, and allows fields that a later release adds.
pub(super) fn schema_of<T: JsonSchema>(kind: &str) -> Schema {
    let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), kind.into());
    for (field, value) in [("apiVersion", API_VERSION), ("kind", kind)] {
        if let Some(property) = schema.pointer_mut(&format!("/properties/{field}")) {
            *property = serde_json::json!({ "const": value });
        }
    }
    schema
}
