//! What a controller's status says of pods that it has not created.

use super::SetSpec;
use crate::kinds::api::{Condition, Metadata, api_structs, newest_time};
use crate::kinds::object::Remarks;
use crate::kinds::trouble::{Tally, Trouble, without_pod_name};
use crate::model::Kind;

api_structs! {
    struct Status {
        conditions: Vec<Condition>,
        observed_generation: Option<i64>,
        /// The pods that exist, for all but a DaemonSet.
        replicas: Option<i64>,
        desired_number_scheduled: Option<i64>,
        current_number_scheduled: i64,
    }
}

impl Status {
    pub(super) fn remarks(&self) -> Remarks {
        let failure = self.conditions.iter().find(|it| is_refusal(it));
        let trouble = failure.and_then(|failure| {
            let message = without_pod_name(&failure.message).into();
            Some(Trouble::ReplicaFailure { since: failure.last_transition_time?.0, message })
        });
        Remarks { runs_scheduler: false, newest_condition: newest_time(&self.conditions), trouble }
    }

    /// For a Deployment, StatefulSet or DaemonSet, whose pods are counted where no condition says more.
    pub(super) fn remarks_of(&self, kind: Kind, metadata: &Metadata, spec: &SetSpec) -> Remarks {
        let remarks = self.remarks();
        let tally = || self.tally(kind, metadata, spec).map(Trouble::Tally);
        Remarks {
            runs_scheduler: spec.template.spec.runs_scheduler(),
            newest_condition: remarks.newest_condition,
            trouble: remarks.trouble.or_else(tally),
        }
    }

    fn tally(&self, kind: Kind, metadata: &Metadata, spec: &SetSpec) -> Option<Tally> {
        // Its controller may not have seen the latest edit yet, or need make no pods.
        let is_behind = self.observed_generation.is_some_and(|seen| seen < metadata.generation);
        if kind == Kind::ReplicaSet
            || is_behind
            || spec.paused
            || metadata.deletion_timestamp.is_some()
        {
            return None;
        }
        let wanted = spec.replicas.unwrap_or(1);
        let not_created = if kind == Kind::DaemonSet {
            self.desired_number_scheduled
                .map(|all| all.saturating_sub(self.current_number_scheduled))
        } else {
            // A Deployment leaves out a count of zero.
            let made = self.replicas.or(self.observed_generation.map(|_| 0));
            made.map(|made| i64::from(wanted).saturating_sub(made))
        };
        let not_created = not_created.map(|count| count.try_into().unwrap_or(0));
        let is_ordered = kind == Kind::StatefulSet && spec.pod_management_policy != "Parallel";
        // A Deployment has conditions for all that it is refused, so only its status can say that pods are missing.
        (kind != Kind::Deployment || not_created > Some(0)).then(|| Tally {
            wanted,
            not_created,
            ordered_after: is_ordered.then_some(spec.min_ready_seconds),
            unchanged_since: newest_time(&self.conditions),
        })
    }
}

/// A ReplicaSet may not create pods, or a Deployment may not create its ReplicaSet.
fn is_refusal(condition: &Condition) -> bool {
    match condition.r#type.as_str() {
        "ReplicaFailure" => condition.status == "True",
        _ => condition.reason == "ReplicaSetCreateError" && condition.status == "False",
    }
}
