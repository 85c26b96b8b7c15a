//! Drift in workloads: their templates before admission, and which of them exist.

pub mod admitted;
mod containers;
pub mod fields;
pub mod written;

use std::sync::Arc;

use itertools::EitherOrBoth::{Both, Left, Right};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::selected::Selected;
use super::words::{difference, kubectl, label_difference};
use super::{Drift, Remedy, Subject, Undo};
use crate::kinds::manifest;
use crate::model::{Cluster, Field, Kind, Sym, Workload, WorkloadId, WorkloadKind};
use containers::FormerLimits;
use fields::{FIELDS, TemplateField};

/// Gives one part of a workload the value that it has in `from`.
#[derive(Clone, Debug)]
pub struct WorkloadChange {
    pub id: WorkloadId,
    pub part: Part,
    pub from: Option<Arc<Workload>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Whole,
    Field(&'static TemplateField),
    Label(Sym),
    Replicas,
    /// All of the template that no other part covers. Of that, only the images are known.
    Revision,
}

impl WorkloadChange {
    pub fn apply(&self, world: &mut Cluster) {
        let workloads = Arc::make_mut(&mut world.workloads);
        match (&self.from, self.part, workloads.get_mut(&self.id)) {
            (None, ..) => drop(workloads.remove(&self.id)),
            (Some(from), Part::Whole, _) => drop(workloads.insert(self.id, from.clone())),
            (Some(from), Part::Field(field), Some(to)) => (field.copy)(Arc::make_mut(to), from),
            (Some(from), Part::Label(key), Some(to)) => {
                let labels = &mut Arc::make_mut(to).template.labels;
                *labels = labels.with(key, from.template.labels.get(key));
            }
            (Some(from), Part::Replicas, Some(to)) => Arc::make_mut(to).replicas = from.replicas,
            (Some(from), Part::Revision, Some(to)) => {
                containers::copy_images(fields::spec_mut(Arc::make_mut(to)), &from.template.spec);
            }
            (Some(_), _, None) => {}
        }
    }

    /// The same edit, with the value that `source` has.
    pub fn towards(&self, source: &Cluster) -> Self {
        let from = source.workloads.get(&self.id).map(|workload| match &self.from {
            Some(other) => written::form(workload, other, source),
            None => workload.clone(),
        });
        Self { from, ..self.clone() }
    }
}

struct Comparison<'a> {
    baseline: &'a Cluster,
    current: &'a Cluster,
    selected: &'a Selected,
    /// For a config-only side, the label keys that it is sure to have kept.
    kept: [Option<Selected>; 2],
    /// Namespaces whose LimitRanges or quotas make each container's requests and limits matter.
    limited: FxHashSet<Sym>,
}

pub fn compare(baseline: &Cluster, current: &Cluster, selected: &Selected) -> Vec<Drift> {
    let sides = [baseline, current];
    let comparison = Comparison {
        baseline,
        current,
        selected,
        kept: sides.map(|side| side.coverage.config_only.then(|| Selected::by_workloads(side))),
        limited: limited_namespaces(sides),
    };
    let (before, now) = (baseline.workloads.values(), current.workloads.values());
    let pairs = before.merge_join_by(now, |old, new| old.id.cmp(&new.id)).collect_vec();
    let drifts = pairs.into_par_iter().flat_map_iter(|pair| match pair {
        Both(old, new) => comparison.changes(old, new),
        Left(old) if was_removed(old, current) => vec![exists(old.id, Some(old), None)],
        Right(new) if was_added(new, baseline) => vec![exists(new.id, None, Some(new))],
        _ => Vec::new(),
    });
    drifts.collect()
}

/// A config-only side kept its containers' limits only where it had a LimitRange or a quota itself.
fn limited_namespaces(sides: [&Cluster; 2]) -> FxHashSet<Sym> {
    let limited = sides.map(|side| {
        side.limit_ranges.keys().chain(side.quotas.keys()).map(|id| id.namespace).collect()
    });
    let limited: [FxHashSet<Sym>; 2] = limited;
    let is_kept = |namespace: &Sym| {
        (0..2).all(|side| !sides[side].coverage.config_only || limited[side].contains(namespace))
    };
    limited.iter().flatten().copied().filter(is_kept).collect()
}

/// Whether it is meant to stay, unlike a one-off Job, a bare pod or one run of a pipeline.
pub fn is_configuration(workload: &Workload) -> bool {
    const RUNS: [&str; 7] =
        ["Job", "JobSet", "Run", "Runner", "Workflow", "Build", "SparkApplication"];
    match workload.id.class() {
        WorkloadKind::StaticPod => false,
        WorkloadKind::Job | WorkloadKind::Pod => is_declared(workload),
        // Unlike the others that are called jobs, it stays and makes Jobs.
        WorkloadKind::Custom if workload.id.kind == "ScaledJob" => true,
        WorkloadKind::Custom => !RUNS.iter().any(|ending| workload.id.kind.ends_with(ending)),
        _ => true,
    }
}

/// The API kind of a workload that stays until someone deletes it.
fn lasting_kind(workload: &Workload) -> Option<Kind> {
    Some(match workload.id.kind.as_str() {
        _ if workload.inferred => return None,
        "Deployment" => Kind::Deployment,
        "ReplicaSet" => Kind::ReplicaSet,
        "ReplicationController" => Kind::ReplicationController,
        "StatefulSet" => Kind::StatefulSet,
        "DaemonSet" => Kind::DaemonSet,
        "CronJob" => Kind::CronJob,
        _ => return None,
    })
}

/// Whether someone wrote it as a manifest, which makes even a Job or a bare pod configuration.
fn is_declared(workload: &Workload) -> bool {
    workload.is_manifest() && !workload.inferred
}

fn was_removed(workload: &Workload, current: &Cluster) -> bool {
    lasting_kind(workload)
        .is_some_and(|kind| current.coverage.holds_all_in(kind, workload.id.namespace))
}

fn was_added(workload: &Workload, baseline: &Cluster) -> bool {
    is_declared(workload) || was_removed(workload, baseline)
}

impl Comparison<'_> {
    fn changes(&self, old: &Arc<Workload>, new: &Arc<Workload>) -> Vec<Drift> {
        let class = new.id.class();
        let passing =
            class == WorkloadKind::StaticPod || (class == WorkloadKind::Job && !is_declared(new));
        let same = (&old.template, &old.claim_templates, old.rollout)
            == (&new.template, &new.claim_templates, new.rollout);
        if passing {
            return Vec::new();
        }
        let for_admission = admitted::changes(old, new, [self.baseline, self.current]);
        if same {
            return for_admission;
        }
        let (old, new) =
            (&written::form(old, new, self.baseline), &written::form(new, old, self.current));
        let admitted = old.inferred || new.inferred;
        let limited = self.limited.contains(&new.id.namespace);
        let fields = FIELDS.iter().filter(|field| field.survives_admission || !admitted);
        let changed = fields.filter(|field| field.differs(old, new, limited));
        let labels = self.changed_labels(old, new).into_iter().map(|key| label(key, old, new));
        let limits = if limited {
            FormerLimits::Compared
        } else if self.baseline.coverage.config_only {
            FormerLimits::Unknown
        } else {
            FormerLimits::Known
        };
        changed
            .map(|field| changed_field(field, old, new, limits))
            .chain(labels)
            .chain(for_admission)
            .collect()
    }

    fn changed_labels(&self, old: &Workload, new: &Workload) -> Vec<Sym> {
        let (labels, namespace) = ([&old.template.labels, &new.template.labels], new.id.namespace);
        let known = |key: Sym| {
            labels.iter().zip(&self.kept).all(|(labels, kept)| {
                labels.has(key) || kept.as_ref().is_none_or(|it| it.has_pod_label(namespace, key))
            })
        };
        let steady = |key: Sym| {
            [old, new].iter().all(|it| !it.inferred || written::is_steady_on_pods(key, it))
        };
        (labels[0].keys().merge(labels[1].keys()).dedup())
            .filter(|&key| labels[0].get(key) != labels[1].get(key))
            .filter(|&key| self.selected.has_pod_label(namespace, key) && known(key) && steady(key))
            .collect()
    }
}

fn changed_field(
    field: &'static TemplateField,
    old: &Arc<Workload>,
    new: &Workload,
    limits: FormerLimits,
) -> Drift {
    let (before, after) = ((field.show)(old), (field.show)(new));
    let what = difference(field.name, &(field.say)(old), &(field.say)(new));
    let patch = match field.name {
        "requests" => {
            containers::patch(&old.template.spec, &new.template.spec, limits).map(in_spec)
        }
        _ if field.path.is_empty() => None,
        _ => Some(in_spec(manifest::nested(field.path, manifest::patch(&after, &before)))),
    };
    let command = match field.name {
        "strategy" => patch_command(new, &["spec", "strategy"], manifest::patch(&after, &before)),
        _ => patch.and_then(|patch| patch_template(new, patch)),
    };
    let change = WorkloadChange { id: new.id, part: Part::Field(field), from: Some(old.clone()) };
    let drift = about(change, field.name.into(), &what, Some(new), command);
    Drift { before, after, ..drift }
}

fn in_spec(patch: Value) -> Value {
    json!({"spec": patch})
}

fn label(key: Sym, old: &Arc<Workload>, new: &Workload) -> Drift {
    let (before, after) = (old.template.labels.get(key), new.template.labels.get(key));
    let what = format!("pod {}", label_difference(&key, before.as_deref(), after.as_deref()));
    let patch = manifest::nested(&["metadata", "labels", &key], json!(before));
    let change = WorkloadChange { id: new.id, part: Part::Label(key), from: Some(old.clone()) };
    let drift = about(change, Field::PodLabel(key), &what, Some(new), patch_template(new, patch));
    Drift { before: json!(before), after: json!(after), ..drift }
}

/// A replica count is state, and drifts only where a proposed change sets it.
pub fn replicas(old: &Arc<Workload>, new: &Workload) -> Option<Drift> {
    let (before, after) =
        old.replicas.zip(new.replicas).filter(|(before, after)| before != after)?;
    let change = WorkloadChange { id: new.id, part: Part::Replicas, from: Some(old.clone()) };
    let drift =
        about(change, Field::Replicas, &format!("replicas  {before} → {after}"), Some(new), None);
    Some(Drift { before: json!(before), after: json!(after), ..drift })
}

/// A proposed edit of a template that no scheduler reads, such as a new image. It still starts a rollout.
pub fn revision(old: &Arc<Workload>, new: &Workload, is_edited_otherwise: bool) -> Option<Drift> {
    let images = containers::changed_images(&old.template.spec, &new.template.spec)
        .filter(|_| !old.inferred);
    let what = match images {
        Some((before, after)) => format!("image  {before} → {after}"),
        None if is_edited_otherwise => "template edited".to_owned(),
        None => return None,
    };
    let change = WorkloadChange { id: new.id, part: Part::Revision, from: Some(old.clone()) };
    let drift = about(change, Field::Template, &what, Some(new), None);
    Some(Drift {
        before: json!(images.map(|it| it.0)),
        after: json!(images.map(|it| it.1)),
        ..drift
    })
}

pub fn exists(id: WorkloadId, old: Option<&Arc<Workload>>, new: Option<&Arc<Workload>>) -> Drift {
    let change = WorkloadChange { id, part: Part::Whole, from: old.cloned() };
    let what = if new.is_some() { "added" } else { "removed" };
    let mut drift = about(change, Field::Exists, what, new.map(|new| &**new), None);
    if new.is_none() {
        drift.remedy.advice = format!("apply the manifest of {} {} again", id.kind, id.name);
    }
    Drift { before: json!(old.map(|_| true)), after: json!(new.map(|_| true)), ..drift }
}

fn about(
    change: WorkloadChange,
    field: Field,
    what: &str,
    current: Option<&Workload>,
    command: Option<String>,
) -> Drift {
    let id = change.id;
    let origin = current.and_then(|workload| workload.origin.clone());
    let keeper = current.and_then(keeper_of);
    let advice = match (&origin, &keeper) {
        (Some(origin), _) => format!("fix in {}", origin.file),
        (None, Some(keeper)) => {
            format!("fix in {keeper}, which would revert an edit of the {}", id.kind)
        }
        (None, None) => format!("fix in the manifest or chart of {} {}", id.kind, id.name),
    };
    Drift {
        remedy: Remedy {
            advice,
            commands: command.filter(|_| keeper.is_none()).into_iter().collect(),
        },
        origin,
        ..Drift::new(Subject::Workload(id), field, format!("{id}: {what}"), Undo::Workload(change))
    }
}

/// The operator's resource or the provider's add-on that keeps the workload as it is.
fn keeper_of(workload: &Workload) -> Option<String> {
    if let Some(owner) = workload.owner {
        return Some(format!("{} {}", owner.kind, owner.name));
    }
    let has =
        |key: &str, value: &str| workload.labels.get(key.into()).is_some_and(|it| it == value);
    let is_add_on = has("addonmanager.kubernetes.io/mode", "Reconcile")
        || has("kubernetes.azure.com/managedby", "aks");
    is_add_on.then(|| "the provider's add-on settings".to_owned())
}

fn patch_template(workload: &Workload, patch: Value) -> Option<String> {
    match workload.id.class() {
        WorkloadKind::CronJob => {
            patch_command(workload, &["spec", "jobTemplate", "spec", "template"], patch)
        }
        _ => patch_command(workload, &["spec", "template"], patch),
    }
}

/// Pods and Jobs cannot be patched, and the fields of a custom resource are unknown.
fn patch_command(workload: &Workload, path: &[&str], patch: Value) -> Option<String> {
    lasting_kind(workload)?;
    let WorkloadId { namespace, kind, name } = workload.id;
    // A strategic patch merges containers by name; every other list is to be replaced.
    let of_containers =
        ["containers", "initContainers"].iter().any(|list| !patch["spec"][list].is_null());
    let style = if of_containers { "--type=strategic" } else { "--type=merge" };
    let patch = manifest::nested(path, patch).to_string();
    Some(kubectl(["patch", &kind.to_lowercase(), &name, "-n", &namespace, style, "-p", &patch]))
}
