//! What a team has decided about its audits.

mod glob;
mod rule;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, Sym};

pub use glob::Glob;
pub use rule::{Rule, Severity};

/// A resolved policy: `extends` followed, globs compiled. Its default is the built-in `default`.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Labels that name a pool, tried in order before the providers' own.
    pub pool_labels: Vec<Sym>,
    pub elastic: Vec<Glob>,
    pub ignore: Vec<Glob>,
    /// By out-of-tree plugin, the labels that a node must have. None at all means no effect.
    pub stand_ins: BTreeMap<Sym, Labels>,
    pub expectations: Vec<Expectation>,
}

/// Something that must hold whether or not anything drifted. One that matches nothing fails.
#[derive(Clone, Debug)]
pub enum Expectation {
    Workload(WorkloadExpectation),
    Pool(PoolExpectation),
}

#[derive(Clone, Debug)]
pub struct WorkloadExpectation {
    /// Matches `NS/KIND/NAME`.
    pub workload: Glob,
    /// The only pools that it may land on; empty for any.
    pub pools: Vec<Glob>,
    pub min_zones: Option<u32>,
    pub survives: Option<Outage>,
    /// It is eligible for every node.
    pub covers_all: bool,
}

#[derive(Clone, Debug)]
pub struct PoolExpectation {
    pub pool: Glob,
    /// The only workloads that may land on it.
    pub only: Vec<Glob>,
}

/// What is taken away, each in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Outage {
    Zone,
    Node,
}

impl Policy {
    /// Whether the policy calls this pool elastic. Karpenter's are, whatever it says.
    pub fn is_elastic(&self, pool: Sym) -> bool {
        Glob::any(&self.elastic, &pool)
    }

    pub fn ignores(&self, drift_id: &str) -> bool {
        Glob::any(&self.ignore, drift_id)
    }
}
