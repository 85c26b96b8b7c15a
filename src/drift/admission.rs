//! What comparing objects field by field does not show of admission: a backend that has gone down, and the drifts
//! whose effect is in doubt.

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::objects::ObjectChange;
use super::{Drift, Remedy, Subject, Undo};
use crate::admit::pod::{Doubt, Injected, dry_run_with};
use crate::model::{Backend, Cluster, Field, Kind, ObjectId, Sym, Workload};

/// One that has come back up is no drift: undoing that would hide all else that happened to the pods behind it.
pub fn backends(baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let down = current.backends_down();
    // A baseline without pods that is older than this could not record what was down.
    if down.is_empty() || (baseline.coverage.config_only && baseline.coverage.predates_policies) {
        return Vec::new();
    }
    let was_down = baseline.backends_down();
    let newly_down = down.into_iter().filter(|(backend, _)| !was_down.contains_key(backend));
    newly_down.filter_map(|(backend, why)| gone_down(backend, why, baseline, current)).collect()
}

fn gone_down(backend: Backend, why: Sym, baseline: &Cluster, current: &Cluster) -> Option<Drift> {
    let (subject, name, advice) = match backend {
        Backend::Service(service) => {
            // With no such webhook in the baseline, the drift of the webhook itself says it all.
            let first = |side: &Cluster| {
                let found =
                    side.admission_config.required_webhooks().find(|it| it.service == service)?;
                Some((found.kind, found.configuration))
            };
            let (kind, name) = first(baseline).and(first(current))?;
            let subject = Subject::Object(kind, ObjectId { name, ..ObjectId::default() });
            (
                subject,
                format!("{kind} {name}"),
                format!("bring back the pods behind Service {service}, or delete the webhook"),
            )
        }
        Backend::Scheduler(name) => (
            Subject::Profile(name),
            format!("scheduler {name}"),
            "bring back the scheduler's pods".to_owned(),
        ),
    };
    let undo = Undo::Object(ObjectChange::Backend { backend, why_down: None });
    Some(Drift {
        before: json!("ready"),
        after: json!(why),
        remedy: Remedy { advice, commands: Vec::new() },
        ..Drift::new(
            subject,
            Field::from("backend"),
            format!("{name}: nothing serves it  ({why})"),
            undo,
        )
    })
}

/// Marks the drifts of a policy or a webhook that cannot be evaluated for some workload, and those of a namespace
/// that bring its workloads under one.
pub fn mark_doubtful(drifts: &mut [Drift], baseline: &Cluster, current: &Cluster) {
    let may_be_doubtful = |drift: &&mut Drift| {
        matches!(drift.subject, Subject::Namespace(_)) || doubted_as(drift, current).is_some()
    };
    let mut drifts = drifts.iter_mut().filter(may_be_doubtful).peekable();
    if drifts.peek().is_none() {
        return;
    }
    let workloads = current.workloads.values().filter(|it| current.has_policy_for(it.id.namespace));
    let workloads = workloads.collect_vec();
    if workloads.is_empty() {
        return;
    }
    let shapes = current.pods.iter().map(|pod| (pod.workload, &*pod.spec)).into_group_map();
    let doubts_about = |workload: &Workload, cluster: &Cluster| {
        let former = baseline.workloads.get(&workload.id).map(|former| (&**former, baseline));
        let sides = former.into_iter().chain([(workload, current)]).collect_vec();
        let injected = Injected::find(shapes.get(&workload.id).map_or(&[], Vec::as_slice), &sides);
        dry_run_with(workload, cluster, &injected)
            .map(|admitted| admitted.doubts)
            .unwrap_or_default()
    };
    let doubted: Vec<(&Workload, Vec<Doubt>)> = workloads
        .into_par_iter()
        .map(|workload| (&**workload, doubts_about(workload, current)))
        .filter(|(_, doubts)| !doubts.is_empty())
        .collect();
    for drift in drifts {
        let is_doubtful = if let Subject::Namespace(namespace) = drift.subject {
            doubted.iter().filter(|it| it.0.id.namespace == namespace).any(|(workload, doubts)| {
                let mut undone = current.clone();
                drift.undo(&mut undone);
                doubts_about(workload, &undone) != *doubts
            })
        } else {
            let object = doubted_as(drift, current);
            doubted
                .iter()
                .flat_map(|it| &it.1)
                .any(|doubt| Some((doubt.kind, doubt.name)) == object)
        };
        drift.modelled &= !is_doubtful;
    }
}

/// The policy or the webhook configuration that the drift edits, itself or through a binding.
fn doubted_as(drift: &Drift, cluster: &Cluster) -> Option<(Kind, Sym)> {
    let Subject::Object(kind, ObjectId { name, .. }) = drift.subject else { return None };
    let config = &cluster.admission_config;
    match kind {
        Kind::ValidatingAdmissionPolicyBinding => Some((
            Kind::ValidatingAdmissionPolicy,
            config.validating_bindings.get(&name)?.policy_name,
        )),
        Kind::MutatingAdmissionPolicyBinding => {
            Some((Kind::MutatingAdmissionPolicy, config.mutating_bindings.get(&name)?.policy_name))
        }
        _ => kind.configures_admission().then_some((kind, name)),
    }
}
