//! What a result does not vouch for.

mod ledger;
mod not_judged;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use ledger::*;
pub use not_judged::*;

use super::WorkloadId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Caveat {
    /// A stable name for the sort of caveat, such as `assumed-config`.
    pub code: String,
    /// What was not verified and what was assumed instead, starting in lower case, with no full stop.
    pub message: String,
    /// The workloads concerned; none when it concerns the whole result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<WorkloadId>,
    /// Something that the baseline holds could not be read, so the audit must not pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blind: bool,
    #[serde(skip)]
    pub not_judged: Option<Box<NotJudged>>,
}

impl Caveat {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
            workloads: Vec::new(),
            blind: false,
            not_judged: None,
        }
    }
}
