//! The schedulers of a cluster, as they were configured.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Every scheduler that was found, with its configuration as written and where that came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scheduling {}
