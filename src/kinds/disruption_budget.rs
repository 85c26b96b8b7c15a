//! PodDisruptionBudgets.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::placement::LabelSelector;
use super::api::{Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::workload::share;
use super::{FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{self, ObjectId, Share, Sym};

api_structs! {
    struct Budget {
        metadata: Metadata,
        spec: BudgetSpec,
        status: BudgetStatus,
    }

    struct BudgetSpec {
        selector: Option<LabelSelector>,
        min_available: Value,
        max_unavailable: Value,
        unhealthy_pod_eviction_policy: Sym,
    }

    struct BudgetStatus {
        disruptions_allowed: Option<i32>,
        expected_pods: Option<i32>,
        current_healthy: i32,
        desired_healthy: i32,
        disrupted_pods: BTreeMap<Sym, IgnoredAny>,
    }
}

impl Stored for Budget {
    type Name = ObjectId;
    type Model = model::DisruptionBudget;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "minAvailable",
            min_available,
            Place::Path(&["spec", "minAvailable"]),
            Repair::Kubectl(patch_bounds),
            |it| written(*it)
        ),
        member!(
            "maxUnavailable",
            max_unavailable,
            Place::Path(&["spec", "maxUnavailable"]),
            Repair::Kubectl(patch_bounds),
            |it| written(*it)
        ),
        member!(
            "selector",
            selector,
            Place::Path(&["spec", "selector"]),
            Repair::InManifest,
            |it| written_selector(it.as_ref())
        ),
        member!(
            "unhealthyPodEvictionPolicy",
            always_evicts_unhealthy,
            Place::Path(&["spec", "unhealthyPodEvictionPolicy"]),
            Repair::Patch,
            |it| json!(it.then_some("AlwaysAllow"))
        ),
    ];

    kept_in!(budgets);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let Self { metadata, spec, status } = self;
        let bound =
            |name, value: &Value| (!value.is_null()).then(|| share(value, name)).transpose();
        // `kubectl create --dry-run` writes a status of zeros.
        let is_blank = metadata.uid.is_empty() && status.expected_pods == Some(0);
        let budget = model::DisruptionBudget {
            selector: spec.selector.map(Into::into),
            min_available: bound("minAvailable", &spec.min_available)?,
            max_unavailable: bound("maxUnavailable", &spec.max_unavailable)?,
            always_evicts_unhealthy: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
            managed: metadata.controller().is_some(),
            without_status: status.disruptions_allowed.is_none() || is_blank,
            disruptions_allowed: status.disruptions_allowed.unwrap_or(0),
            is_met: status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy,
            disrupted_pods: status.disrupted_pods.into_keys().collect(),
        };
        Ok((metadata, Some(budget)))
    }

    /// A status holds only for the spec that it was worked out from.
    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if is_manifest {
            let spec =
                |it: &Self::Model| (it.selector.clone(), it.min_available, it.max_unavailable);
            new.without_status = old.without_status || spec(new) != spec(old);
            (new.disruptions_allowed, new.is_met) = (old.disruptions_allowed, old.is_met);
            new.disrupted_pods.clone_from(&old.disrupted_pods);
        }
    }
}

fn written(share: Option<Share>) -> Value {
    match share {
        Some(Share::Pods(pods)) => json!(pods),
        Some(Share::Percent(percent)) => json!(format!("{percent}%")),
        None => Value::Null,
    }
}

fn written_selector(selector: Option<&model::Selector>) -> Value {
    selector.map_or(Value::Null, manifest::selector)
}

/// The API server refuses a budget that has both.
fn patch_bounds(former: &model::DisruptionBudget, _: Value) -> Vec<String> {
    let (least, most) = (written(former.min_available), written(former.max_unavailable));
    super::field::merge_patch(&json!({"spec": {"minAvailable": least, "maxUnavailable": most}}))
}
