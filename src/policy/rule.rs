//! The names of the rules and of their severities. Policies and scripts rely on both.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! rules {
    ($($name:ident = $id:literal,)*) => {
        /// What an audit can find, gravest first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub enum Rule {
            $(#[serde(rename = $id)] $name,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$name => $id,)*
                }
            }
        }
    };
}

rules! {
    Unschedulable = "unschedulable",
    Stranded = "stranded",
    Evicted = "evicted",
    NodeLoss = "node-loss",
    ZoneLoss = "zone-loss",
    SpotLoss = "spot-loss",
    RolloutBlocked = "rollout-blocked",
    DrainBlocked = "drain-blocked",
    ScaleBlocked = "scale-blocked",
    Preempts = "preempts",
    PriorityInverted = "priority-inverted",
    Narrowed = "narrowed",
    Widened = "widened",
    SelectorDead = "selector-dead",
    Concentrated = "concentrated",
    Shifted = "shifted",
    Drift = "drift",
    NoRoom = "no-room",
    Misplaced = "misplaced",
    Expectation = "expectation",
    Unverified = "unverified",
    SchedulerDiverges = "scheduler-diverges",
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// The least severity that fails an audit.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "camelCase")]
pub enum FailOn {
    Note,
    Warning,
    Error,
    Never,
}

impl FailOn {
    pub fn is_reached_by(self, severity: Severity) -> bool {
        match self {
            Self::Note => true,
            Self::Warning => severity >= Severity::Warning,
            Self::Error => severity == Severity::Error,
            Self::Never => false,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.id())
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}
