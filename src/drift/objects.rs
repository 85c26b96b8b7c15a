//! Drift in the kinds that are compared field by field, and in namespace labels.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::selected::Selected;
use super::words::{difference, each, kubectl, label_argument, label_difference};
use super::{Drift, Nature, Remedy, Subject, Undo};
use crate::kinds::manifest;
use crate::kinds::{self, Held, Role, Table};
use crate::model::{Backend, ClaimSource, Cluster, Field, Kind, Labels, ObjectId, Sym};

#[derive(Clone, Debug)]
pub enum ObjectChange {
    /// Gives one field, or with `Field::Exists` the whole object, the value that it has in `from`.
    Restore {
        kind: Kind,
        id: ObjectId,
        field: Field,
        from: Option<Held>,
    },
    NamespaceLabel {
        namespace: Sym,
        key: Sym,
        value: Option<Sym>,
    },
    NamespaceAnnotations {
        namespace: Sym,
        values: Vec<(Sym, Option<Sym>)>,
    },
    /// States that a backend is down for this reason, or up.
    Backend {
        backend: Backend,
        why_down: Option<Sym>,
    },
}

impl ObjectChange {
    pub fn apply(&self, world: &mut Cluster) {
        match *self {
            Self::Restore { kind, id, field, ref from } => {
                let Some(table) = kinds::table(kind) else { return };
                match from {
                    None => drop(table.remove(world, id)),
                    Some(from) if field == Field::Exists => table.upsert(world, id, from),
                    Some(from) => table.copy_field(world, id, field, from),
                }
            }
            Self::NamespaceLabel { namespace, key, value } => {
                let labels = Arc::make_mut(&mut world.namespaces).entry(namespace).or_default();
                *labels = labels.with(key, value);
            }
            Self::NamespaceAnnotations { namespace, ref values } => {
                let all = Arc::make_mut(&mut world.namespace_annotations);
                let own = &mut all.entry(namespace).or_default().values;
                values.iter().for_each(|(key, value)| *own = own.with(*key, *value));
                all.retain(|_, annotations| !annotations.values.is_empty());
            }
            Self::Backend { backend, why_down } => {
                Arc::make_mut(&mut world.backends).stated.insert(backend, why_down);
            }
        }
    }

    /// The same edit, with the value that `source` has.
    pub fn towards(&self, source: &Cluster) -> Self {
        match *self {
            Self::Restore { kind, id, field, .. } => {
                let from = kinds::table(kind).and_then(|table| table.get(source, id));
                Self::Restore { kind, id, field, from }
            }
            Self::NamespaceLabel { namespace, key, .. } => {
                let value = source.namespaces.get(&namespace).and_then(|labels| labels.get(key));
                Self::NamespaceLabel { namespace, key, value }
            }
            Self::NamespaceAnnotations { namespace, ref values } => {
                let values =
                    values.iter().map(|(key, _)| (*key, source.annotation(namespace, key)));
                Self::NamespaceAnnotations { namespace, values: values.collect() }
            }
            Self::Backend { backend, .. } => {
                Self::Backend { backend, why_down: source.backends_down().remove(&backend) }
            }
        }
    }
}

pub fn compare(baseline: &Cluster, current: &Cluster, selected: &Selected) -> Vec<Drift> {
    let mut drifts = namespaces(baseline, current, selected);
    let annotated = [baseline, current].map(|side| side.namespace_annotations.keys());
    for &namespace in annotated.into_iter().kmerge().dedup() {
        if [baseline, current].iter().all(|side| side.namespaces.contains_key(&namespace)) {
            drifts.extend(super::namespaces::annotations(namespace, baseline, current));
        }
    }
    for (kind, table) in kinds::tables_of(Role::Configuration) {
        let ids = table.ids(baseline).into_iter().merge(table.ids(current)).dedup().collect_vec();
        drifts.par_extend(ids.into_par_iter().flat_map_iter(|id| {
            let (old, new) = (table.get(baseline, id), table.get(current, id));
            let pair = Pair { kind, table, id, old, new };
            match (&pair.old, &pair.new) {
                (Some(old), Some(new)) if old == new => Vec::new(),
                _ if !table.is_compared(id, [baseline, current]) => Vec::new(),
                (Some(old), Some(new)) => pair.changed_fields(old, new),
                (Some(_), None) if !pair.is_missed_in(current) => Vec::new(),
                (None, Some(_)) if !pair.is_missed_in(baseline) => Vec::new(),
                _ => vec![pair.came_or_went()],
            }
        }));
    }
    drifts.extend(named_claims(baseline, current));
    drifts
}

/// ResourceClaims are state, since most come and go with a pod. One that a template names is written by hand.
fn named_claims(baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let (kind, mut drifts) = (Kind::ResourceClaim, Vec::new());
    let Some(table) = kinds::table(kind) else { return drifts };
    let mut named = BTreeSet::new();
    for workload in current.workloads.values().filter(|workload| !workload.inferred) {
        for (_, source) in &workload.template.spec.claim_sources {
            if let ClaimSource::Claim(name) = *source {
                named.insert(ObjectId { namespace: workload.id.namespace, name });
            }
        }
    }
    for id in named {
        let pair =
            Pair { kind, table, id, old: table.get(baseline, id), new: table.get(current, id) };
        match (&pair.old, &pair.new) {
            (Some(old), Some(new)) => drifts.extend(pair.changed_fields(old, new)),
            (Some(_), None) if pair.is_missed_in(current) => drifts.push(pair.came_or_went()),
            _ => {}
        }
    }
    drifts
}

/// A dump with no LimitRange, quota, policy or webhook in it may not have asked for any, so those of today may be new or not.
/// Like state, each is reported only as a cause.
pub fn perhaps_added(baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let coverage = &baseline.coverage;
    let is_unlisted = |kind: Kind| {
        let is_policy = kind.configures_admission() && !coverage.predates_policies;
        (is_policy || matches!(kind, Kind::LimitRange | Kind::ResourceQuota))
            && current.coverage.holds_all(kind)
            && !coverage.holds_all(kind)
            && !coverage.unreadable.contains_key(&kind)
    };
    let mut drifts = Vec::new();
    if !coverage.holds_all(Kind::Node) || coverage.predates_admission {
        return drifts;
    }
    for (kind, table) in kinds::tables_of(Role::Configuration).filter(|it| is_unlisted(it.0)) {
        for id in table.ids(current) {
            let pair = Pair { kind, table, id, old: None, new: table.get(current, id) };
            let added = pair.came_or_went();
            let (kind, values) = (kind.api_name(), pair.in_brief(&added.after));
            drifts.push(Drift {
                summary: format!("{kind} {id}: not in the baseline{values}"),
                remedy: Remedy { commands: Vec::new(), ..added.remedy },
                nature: Nature::State,
                ..added
            });
        }
    }
    drifts
}

/// One object, as each side has it.
struct Pair {
    kind: Kind,
    table: &'static dyn Table,
    id: ObjectId,
    old: Option<Held>,
    new: Option<Held>,
}

impl Pair {
    /// Whether it means anything that `cluster` lacks the object.
    fn is_missed_in(&self, cluster: &Cluster) -> bool {
        let coverage = &cluster.coverage;
        if !self.kind.is_namespaced() {
            return coverage.holds_all(self.kind) && !self.table.is_built_in(self.id);
        }
        // One that came or went with its namespace is churn.
        let has_namespace = cluster.namespaces.contains_key(&self.id.namespace)
            || !coverage.holds_all(Kind::Namespace);
        has_namespace && coverage.holds_all_in(self.kind, self.id.namespace)
    }

    fn changed_fields(&self, old: &Held, new: &Held) -> Vec<Drift> {
        let (old, new) = (self.table.fields(old), self.table.fields(new));
        let value_in = |fields: &[(Field, Value)], field: Field| {
            fields.iter().find(|it| it.0 == field).map_or(Value::Null, |it| it.1.clone())
        };
        let mut drifts = Vec::new();
        for field in old.iter().chain(&new).map(|(field, _)| *field).unique() {
            let (before, after) = (value_in(&old, field), value_in(&new, field));
            if before != after {
                let name = field.to_string().replacen('/', " ", 1);
                let what = difference(&name, &leaves(&before), &leaves(&after));
                drifts.push(self.drift(field, &what, before, after));
            }
        }
        drifts
    }

    fn came_or_went(&self) -> Drift {
        let [before, after] = [&self.old, &self.new].map(|object| match object {
            Some(object) => {
                let fields = self.table.fields(object).into_iter();
                fields.map(|(field, value)| (field.to_string(), value)).collect()
            }
            None => Value::Null,
        });
        let what = match self.new {
            Some(_) => format!("added{}", self.in_brief(&after)),
            None => "deleted".to_owned(),
        };
        self.drift(Field::Exists, &what, before, after)
    }

    /// Its fields in brackets. A policy's expressions would fill a page.
    fn in_brief(&self, fields: &Value) -> String {
        let is_policy =
            matches!(self.kind, Kind::ValidatingAdmissionPolicy | Kind::MutatingAdmissionPolicy);
        let values = leaves(fields).join(", ");
        if is_policy || values.is_empty() { String::new() } else { format!("  ({values})") }
    }

    fn drift(&self, field: Field, what: &str, before: Value, after: Value) -> Drift {
        let (kind, id) = (self.kind, self.id);
        let undo = Undo::Object(ObjectChange::Restore { kind, id, field, from: self.old.clone() });
        let summary = format!("{} {id}: {what}", kind.api_name());
        Drift {
            remedy: self.remedy(field, manifest::patch(&after, &before)),
            before,
            after,
            ..Drift::new(Subject::Object(kind, id), field, summary, undo)
        }
    }

    fn remedy(&self, field: Field, patch: Value) -> Remedy {
        let words = match &self.old {
            None => Some(self.naming_it(each(["delete"]))),
            Some(old) if field == Field::Exists => self.table.create_command(self.id, old),
            Some(old) => self.table.repair(field, old, patch).map(|words| self.naming_it(words)),
        };
        let kind = self.kind.api_name();
        let advice = if field.parts().0 == "params" {
            "fix in the manifest of the policy's parameters".to_owned()
        } else if self.table.is_immutable(field) {
            format!("{field} cannot be edited: delete the {kind} and create it as it was")
        } else if field == Field::Exists && words.is_none() {
            format!("create the {kind} again from its manifest")
        } else {
            format!("fix in the {kind}'s manifest")
        };
        Remedy { advice, commands: words.into_iter().map(kubectl).collect() }
    }

    /// Puts the object's kind and name after kubectl's verb.
    fn naming_it(&self, mut words: Vec<String>) -> Vec<String> {
        let mut target = each([&self.kind.name().to_lowercase(), self.id.name.as_str()]);
        if self.kind.is_namespaced() {
            target.extend(each(["-n", &self.id.namespace]));
        }
        words.splice(1..1, target);
        words
    }
}

/// The parts of a value, for a summary that names only those that differ.
pub fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => each(items.iter().map(|item| leaves(item).join(" "))),
        Value::Object(entries) => (entries.iter())
            .flat_map(|(key, value)| leaves(value).into_iter().map(move |it| format!("{key}={it}")))
            .collect(),
        other => vec![other.to_string()],
    }
}

fn namespaces(baseline: &Cluster, current: &Cluster, selected: &Selected) -> Vec<Drift> {
    // A namespace known only from the objects in it has just the label with its name.
    let was_read = |cluster: &Cluster, labels: &Labels| {
        cluster.coverage.holds_all(Kind::Namespace) || labels.iter().len() > 1
    };
    let kept = [baseline, current]
        .map(|side| side.coverage.config_only.then(|| Selected::by_workloads(side).namespaces));
    let known = |key: &&Sym| kept.iter().flatten().all(|keys| keys.contains(*key));
    let mut drifts = Vec::new();
    for (&namespace, old) in baseline.namespaces.iter().filter(|it| was_read(baseline, it.1)) {
        let Some(new) = current.namespaces.get(&namespace) else { continue };
        let changed = |key: &&Sym| was_read(current, new) && old.get(**key) != new.get(**key);
        let keys = selected.namespaces.iter().filter(known).filter(changed);
        drifts.extend(keys.map(|&key| namespace_label(namespace, key, old.get(key), new.get(key))));
    }
    drifts
}

fn namespace_label(namespace: Sym, key: Sym, old: Option<Sym>, new: Option<Sym>) -> Drift {
    let what = label_difference(&key, old.as_deref(), new.as_deref());
    let label = label_argument(&key, old.as_deref());
    let summary = format!("Namespace {namespace}: {what}");
    let undo = Undo::Object(ObjectChange::NamespaceLabel { namespace, key, value: old });
    Drift {
        before: json!(old),
        after: json!(new),
        remedy: Remedy {
            advice: "fix in the Namespace's manifest".to_owned(),
            commands: vec![kubectl(["label", "namespace", &namespace, &label, "--overwrite"])],
        },
        ..Drift::new(Subject::Namespace(namespace), Field::Label(key), summary, undo)
    }
}
