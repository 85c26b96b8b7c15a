//! The workloads that are down now, as the cluster's own status tells it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Sym, WorkloadId, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stranding {
    /// The source had pods and times, so a workload that is not listed was not stranded.
    pub is_known: bool,
    pub workloads: BTreeMap<WorkloadId, Stranded>,
    /// Only in a config-only snapshot: those with a pod on a node that lacked a label which it selects.
    pub misplaced: BTreeSet<WorkloadId>,
}

/// Pods that have been without a node for longer than the grace. A config-only snapshot keeps only their number.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Stranded {
    pub pods: u32,
    /// Seconds since the epoch.
    pub since: Option<i64>,
    /// The pod that has waited longest, if one was made.
    pub pod: Option<Sym>,
    /// What the API server said when the controller could not make one.
    pub refusal: Option<Sym>,
}
