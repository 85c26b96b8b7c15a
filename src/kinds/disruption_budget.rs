//! PodDisruptionBudgets.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::api::placement::LabelSelector;
use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, ObjectId, Sym};

api_structs! {
    struct Budget {
        metadata: Metadata,
        spec: BudgetSpec,
        status: BudgetStatus,
    }

    struct BudgetSpec {
        selector: Option<LabelSelector>,
    }

    struct BudgetStatus {
        disruptions_allowed: i32,
        disrupted_pods: BTreeMap<Sym, IgnoredAny>,
    }
}

impl Stored for Budget {
    type Name = ObjectId;
    type Model = model::DisruptionBudget;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(budgets);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let status = self.status;
        let budget = model::DisruptionBudget {
            selector: self.spec.selector.map(Into::into),
            disruptions_allowed: status.disruptions_allowed,
            disrupted_pods: status.disrupted_pods.into_keys().collect(),
        };
        Ok((self.metadata, Some(budget)))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if is_manifest {
            new.disruptions_allowed = old.disruptions_allowed;
            new.disrupted_pods.clone_from(&old.disrupted_pods);
        }
    }
}
