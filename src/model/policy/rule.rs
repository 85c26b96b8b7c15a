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
    Evicted = "evicted",
    RolloutBlocked = "rollout-blocked",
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
