//! Drift in what admission and the volume plugins consult: the classes, LimitRanges and namespace labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::selected::Selected;
use super::words::{difference, each, kubectl, label_argument, label_difference};
use super::{Drift, Remedy, Subject, Undo, manifest};
use crate::model::{
    Cluster, Kind, Labels, LimitRange, ObjectId, PriorityClass, RuntimeClass, StorageClass, Sym,
};

#[derive(Clone, Debug)]
pub enum ObjectChange {
    Priority(Restore<PriorityClass>),
    Runtime(Restore<RuntimeClass>),
    Storage(Restore<StorageClass>),
    Limits(Restore<LimitRange>),
    NamespaceLabel { namespace: Sym, key: Sym, value: Option<Sym> },
}

/// Gives one field, or with none the whole object, the value that it has in `from`.
#[derive(Clone, Debug)]
pub struct Restore<T: Object> {
    pub name: T::Name,
    pub field: Option<&'static Field<T>>,
    pub from: Option<T>,
}

#[derive(Debug)]
pub struct Field<T> {
    pub name: &'static str,
    show: fn(&T) -> Value,
    copy: fn(&mut T, &T),
}

/// A kind that is compared field by field.
pub trait Object: Clone + PartialEq + std::fmt::Debug + 'static {
    type Name: Copy + Ord + std::fmt::Display + std::fmt::Debug;
    const KIND: Kind;
    const FIELDS: &'static [Field<Self>];

    fn all(cluster: &Cluster) -> &BTreeMap<Self::Name, Self>;
    fn all_mut(cluster: &mut Cluster) -> &mut BTreeMap<Self::Name, Self>;
    fn subject(name: Self::Name) -> Subject;
    fn change(restore: Restore<Self>) -> ObjectChange;
}

macro_rules! object {
    ($kind:ident, $name:ty, $map:ident, $variant:ident, |$it:ident| $($field:literal: $($part:ident).+ => $show:expr;)*) => {
        impl Object for $kind {
            type Name = $name;
            const KIND: Kind = Kind::$kind;
            const FIELDS: &'static [Field<Self>] = &[$(Field {
                name: $field,
                show: |object| { let $it = &object.$($part).+; $show },
                copy: |to, from| to.$($part).+.clone_from(&from.$($part).+),
            }),*];

            fn all(cluster: &Cluster) -> &BTreeMap<$name, Self> {
                &cluster.$map
            }

            fn all_mut(cluster: &mut Cluster) -> &mut BTreeMap<$name, Self> {
                Arc::make_mut(&mut cluster.$map)
            }

            fn subject(name: $name) -> Subject {
                Subject::$kind(name)
            }

            fn change(restore: Restore<Self>) -> ObjectChange {
                ObjectChange::$variant(restore)
            }
        }
    };
}

object! { PriorityClass, Sym, priority_classes, Priority, |it|
    "value": value => json!(it);
    "globalDefault": global_default => json!(it);
    "preemptionPolicy": preemption_policy => json!(it);
}

object! { RuntimeClass, Sym, runtime_classes, Runtime, |it|
    "overhead": overhead => manifest::or_null(json!(it));
    "nodeSelector": node_selector => manifest::or_null(json!(it));
    "tolerations": tolerations => manifest::tolerations(it);
}

object! { StorageClass, Sym, storage_classes, Storage, |it|
    "provisioner": provisioner => json!(it);
    "volumeBindingMode": wait_for_first_consumer => json!(if *it { "WaitForFirstConsumer" } else { "Immediate" });
    "allowedTopologies": allowed_topologies => manifest::topologies(it);
    "default": default => json!(it);
}

object! { LimitRange, ObjectId, limit_ranges, Limits, |it|
    "defaultRequest": container.default_request => manifest::or_null(json!(it));
    "default": container.default => manifest::or_null(json!(it));
    "min": container.min => manifest::or_null(json!(it));
    "max": container.max => manifest::or_null(json!(it));
    "maxLimitRequestRatio": container.max_limit_request_ratio => manifest::or_null(json!(it));
    "pod": pod => manifest::or_null(json!(it));
}

impl ObjectChange {
    pub fn apply(&self, world: &mut Cluster) {
        match self {
            Self::Priority(restore) => restore.apply(world),
            Self::Runtime(restore) => restore.apply(world),
            Self::Storage(restore) => restore.apply(world),
            Self::Limits(restore) => restore.apply(world),
            Self::NamespaceLabel { namespace, key, value } => {
                let labels = Arc::make_mut(&mut world.namespaces).entry(*namespace).or_default();
                *labels = labels.with(*key, *value);
            }
        }
    }

    /// The same edit, with the value that `source` has.
    pub fn towards(&self, source: &Cluster) -> Self {
        match *self {
            Self::Priority(ref restore) => restore.towards(source),
            Self::Runtime(ref restore) => restore.towards(source),
            Self::Storage(ref restore) => restore.towards(source),
            Self::Limits(ref restore) => restore.towards(source),
            Self::NamespaceLabel { namespace, key, .. } => {
                let value = source.namespaces.get(&namespace).and_then(|labels| labels.get(key));
                Self::NamespaceLabel { namespace, key, value }
            }
        }
    }
}

impl<T: Object> Restore<T> {
    pub fn apply(&self, world: &mut Cluster) {
        let objects = T::all_mut(world);
        match (&self.from, self.field) {
            (None, _) => drop(objects.remove(&self.name)),
            (Some(from), None) => drop(objects.insert(self.name, from.clone())),
            (Some(from), Some(field)) => {
                objects.entry(self.name).and_modify(|object| (field.copy)(object, from));
            }
        }
    }

    fn towards(&self, source: &Cluster) -> ObjectChange {
        T::change(Self { from: T::all(source).get(&self.name).cloned(), ..self.clone() })
    }
}

pub fn compare(baseline: &Cluster, current: &Cluster, selected: &Selected) -> Vec<Drift> {
    let mut drifts = namespaces(baseline, current, selected);
    compare_kind::<PriorityClass>(baseline, current, &mut drifts);
    compare_kind::<RuntimeClass>(baseline, current, &mut drifts);
    compare_kind::<StorageClass>(baseline, current, &mut drifts);
    compare_kind::<LimitRange>(baseline, current, &mut drifts);
    drifts
}

fn compare_kind<T: Object>(baseline: &Cluster, current: &Cluster, drifts: &mut Vec<Drift>) {
    let (before, after) = (T::all(baseline), T::all(current));
    for &name in before.keys().merge(after.keys()).dedup() {
        match (before.get(&name), after.get(&name)) {
            (Some(old), Some(new)) => {
                let changed = T::FIELDS.iter().filter(|it| (it.show)(old) != (it.show)(new));
                drifts.extend(changed.map(|field| drift(name, Some(field), Some(old), Some(new))));
            }
            (Some(_), None) if !may_be_missed(current, T::KIND, T::subject(name)) => {}
            (None, Some(_)) if !may_be_missed(baseline, T::KIND, T::subject(name)) => {}
            (old, new) => drifts.push(drift(name, None, old, new)),
        }
    }
}

/// Whether it means anything that `cluster` lacks this object.
fn may_be_missed(cluster: &Cluster, kind: Kind, subject: Subject) -> bool {
    match subject {
        // Every API server makes these.
        Subject::PriorityClass(name) if name.starts_with("system-") => false,
        // It came or went with its namespace, which is churn.
        Subject::LimitRange(id) => {
            cluster.coverage.holds_all_in(kind, id.namespace)
                && (cluster.namespaces.contains_key(&id.namespace)
                    || !cluster.coverage.holds_all(Kind::Namespace))
        }
        _ => cluster.coverage.holds_all(kind),
    }
}

fn drift<T: Object>(
    name: T::Name,
    field: Option<&'static Field<T>>,
    old: Option<&T>,
    new: Option<&T>,
) -> Drift {
    let show = |object: &T| match field {
        Some(field) => (field.show)(object),
        None => {
            let fields =
                T::FIELDS.iter().map(|field| (field.name.to_owned(), (field.show)(object)));
            fields.filter(|(_, value)| !value.is_null()).collect()
        }
    };
    let (before, after) = (old.map_or(Value::Null, show), new.map_or(Value::Null, show));
    let what = match field {
        Some(field) => difference(field.name, &leaves(&before), &leaves(&after)),
        None if new.is_none() => "deleted".to_owned(),
        None => format!("added  ({})", leaves(&after).join(", ")),
    };
    let change = T::change(Restore { name, field, from: old.cloned() });
    Drift {
        subject: T::subject(name),
        field: field.map_or("exists", |field| field.name).to_owned(),
        summary: format!("{:?} {name}: {what}", T::KIND),
        remedy: remedy(&change, T::KIND, T::subject(name), manifest::patch(&after, &before)),
        before,
        after,
        nodes: Vec::new(),
        origin: None,
        modelled: true,
        change: Undo::Object(change),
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

fn remedy(change: &ObjectChange, kind: Kind, subject: Subject, patch: Value) -> Remedy {
    let target = match subject {
        Subject::LimitRange(id) => each(["limitrange", &id.name, "-n", &id.namespace]),
        other => each(other.to_string().splitn(2, '/')),
    };
    let on_target = |verb: &str, rest: &[&str]| {
        kubectl(
            [verb].into_iter().chain(target.iter().map(String::as_str)).chain(rest.iter().copied()),
        )
    };
    let patched = |path: &[&str], value: Value| {
        vec![on_target(
            "patch",
            &["--type=merge", "-p", &manifest::nested(path, value).to_string()],
        )]
    };
    let (field, existed) = match change {
        ObjectChange::Priority(it) => (it.field.map(|field| field.name), it.from.is_some()),
        ObjectChange::Runtime(it) => (it.field.map(|field| field.name), it.from.is_some()),
        ObjectChange::Storage(it) => (it.field.map(|field| field.name), it.from.is_some()),
        ObjectChange::Limits(it) => (it.field.map(|field| field.name), it.from.is_some()),
        ObjectChange::NamespaceLabel { .. } => (None, true),
    };
    let commands = match (change, field) {
        (_, None) if !existed => vec![on_target("delete", &[])],
        (ObjectChange::Priority(Restore { name, from: Some(class), .. }), None) => {
            vec![create_priority_class(*name, class)]
        }
        (ObjectChange::Limits(Restore { from: Some(range), .. }), Some(_)) => {
            let limits = [("Container", &range.container), ("Pod", &range.pod)];
            let limits = limits.into_iter().filter_map(|(kind, it)| manifest::limits(kind, it));
            patched(&["spec", "limits"], limits.collect())
        }
        (_, Some("globalDefault")) => patched(&["globalDefault"], patch),
        (_, Some("overhead")) => patched(
            &["overhead"],
            json!(Some(patch).filter(|it| !it.is_null()).map(|it| json!({"podFixed": it}))),
        ),
        (_, Some(field @ ("nodeSelector" | "tolerations"))) => {
            patched(&["scheduling", field], patch)
        }
        (_, Some("allowedTopologies")) => patched(&["allowedTopologies"], patch),
        (_, Some("default")) => {
            let annotation = format!("storageclass.kubernetes.io/is-default-class={patch}");
            vec![on_target("annotate", &[&annotation, "--overwrite"])]
        }
        _ => Vec::new(),
    };
    let advice = match field {
        Some(field) if commands.is_empty() => {
            format!("{field} cannot be edited: delete the {kind:?} and create it as it was")
        }
        None if commands.is_empty() => format!("create the {kind:?} again from its manifest"),
        _ => format!("fix in the {kind:?}'s manifest"),
    };
    Remedy { advice, commands }
}

fn create_priority_class(name: Sym, class: &PriorityClass) -> String {
    let mut words = each(["create", "priorityclass", &name, &format!("--value={}", class.value)]);
    words.extend(class.global_default.then(|| "--global-default".to_owned()));
    if class.preemption_policy != Default::default() {
        words.push(format!("--preemption-policy={:?}", class.preemption_policy));
    }
    kubectl(words)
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
    Drift {
        subject: Subject::Namespace(namespace),
        field: format!("label/{key}"),
        before: json!(old),
        after: json!(new),
        summary: format!("Namespace {namespace}: {what}"),
        nodes: Vec::new(),
        remedy: Remedy {
            advice: "fix in the Namespace's manifest".to_owned(),
            commands: vec![kubectl(["label", "namespace", &namespace, &label, "--overwrite"])],
        },
        origin: None,
        modelled: true,
        change: Undo::Object(ObjectChange::NamespaceLabel { namespace, key, value: old }),
    }
}
