//! When a drift came about and who made it, as far as the current cluster's objects tell.
//!
//! The best evidence is the `managedFields` entry that owns the field. A field that was removed has no owner, and
//! nor has one that came with a new machine image; for those, a pool's drift is as old as the nodes that show it.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::objects::ObjectChange;
use super::pools::misplaced::misplaced;
use super::workloads::Part;
use super::{Drift, Subject, Undo};
use crate::kinds::{self, Place};
use crate::model::well_known::UNSCHEDULABLE;
use crate::model::{Cluster, Field, Kind, Managed, ManagedEntry, ObjectId, Sym, WorkloadId};

/// A node's taints are one list, which this takes over whenever it sets or lifts one of Kubernetes' own.
const NODE_CONTROLLER: &str = "kube-controller-manager";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Changed {
    /// Seconds since the epoch.
    pub at: i64,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// This manager owns the field.
    WrittenBy(Sym),
    /// The object or the taint is of that age.
    Appeared,
    /// The oldest node that shows the drift was made then.
    NodesMade,
}

/// Dates the drifts between two clusters.
pub struct History<'a> {
    baseline: &'a Cluster,
    current: &'a Cluster,
    former_nodes: OnceCell<FxHashSet<Sym>>,
    /// Each node and key of which a running pod shows that the node once had that label.
    lost_labels: OnceCell<FxHashSet<(Sym, Sym)>>,
}

impl<'a> History<'a> {
    pub fn new(baseline: &'a Cluster, current: &'a Cluster) -> Self {
        Self { baseline, current, former_nodes: OnceCell::new(), lost_labels: OnceCell::new() }
    }

    /// None where nothing shows it.
    pub fn changed(&self, drift: &Drift) -> Option<Changed> {
        match drift.subject {
            Subject::Scheduler | Subject::Profile(_) => None,
            Subject::Pool(_) => self.of_pool(drift),
            _ if drift.after.is_null() => None,
            Subject::Workload(id) => {
                let object = ObjectId { namespace: id.namespace, name: id.name };
                of_workload(drift, id, self.record(id.api_kind()?, object)?)
            }
            Subject::Object(kind, id) => of_object(drift, kind, self.record(kind, id)?),
            Subject::Namespace(name) => {
                of_namespace(drift, self.record(Kind::Namespace, unscoped(name))?)
            }
        }
    }

    fn record(&self, kind: Kind, id: ObjectId) -> Option<&'a Managed> {
        self.current.managed.get(&(kind, id)).map(|record| &**record)
    }

    /// The first of its nodes to change says when the drift began.
    fn of_pool(&self, drift: &Drift) -> Option<Changed> {
        let records =
            drift.nodes.iter().filter_map(|name| self.record(Kind::Node, unscoped(*name)));
        let written = records.clone().filter_map(|record| of_node(drift, record));
        written.min_by_key(|changed| changed.at).or_else(|| {
            let at = records.filter_map(|record| record.created).min()?;
            self.came_with_its_nodes(drift).then_some(Changed { at, evidence: Evidence::NodesMade })
        })
    }

    /// Whether its nodes have been like that from their start, as far as can be told.
    fn came_with_its_nodes(&self, drift: &Drift) -> bool {
        let (baseline, current) = (self.baseline, self.current);
        let is_other_cluster = baseline.uid.zip(current.uid).is_some_and(|(old, new)| old != new);
        let is_about_numbers = matches!(drift.field, Field::Size | Field::Zones | Field::Drained);
        if is_other_cluster || is_about_numbers || drift.is_state() {
            return false;
        }
        if !baseline.coverage.config_only {
            let former =
                self.former_nodes.get_or_init(|| baseline.nodes.iter().map(|it| it.name).collect());
            return !drift.nodes.iter().any(|node| former.contains(node));
        }
        // Such a baseline names no nodes, so only their pods can tell.
        let Field::Label(key) = drift.field else { return true };
        let lost = self.lost_labels.get_or_init(|| {
            misplaced(current)
                .iter()
                .map(|it| (current.nodes[it.node].name, it.unmet.key))
                .collect()
        });
        !drift.nodes.iter().any(|node| lost.contains(&(*node, key)))
    }
}

fn of_node(drift: &Drift, record: &Managed) -> Option<Changed> {
    match drift.field {
        Field::Label(key) if !drift.after.is_null() => {
            last_written(record, &["metadata", "labels", &key])
        }
        Field::Taint(key) if key == *UNSCHEDULABLE => {
            last_written(record, &["spec", "unschedulable"]).or_else(|| tainted(record, key))
        }
        Field::Taint(key) if drift.is_state() => tainted(record, key),
        Field::Taint(_) => {
            let owners = record.owners(&["spec", "taints"]);
            latest(owners.filter(|entry| entry.manager != NODE_CONTROLLER))
        }
        _ => None,
    }
}

fn of_workload(drift: &Drift, id: WorkloadId, record: &Managed) -> Option<Changed> {
    let Undo::Workload(change) = &drift.change else { return None };
    let mut path = match id.api_kind()? {
        Kind::CronJob => vec!["spec", "jobTemplate", "spec"],
        _ => vec!["spec"],
    };
    match change.part {
        Part::Whole | Part::Revision => return created(record),
        Part::Replicas => path.push("replicas"),
        Part::Label(key) => path.extend(["template", "metadata", "labels", key.as_str()]),
        Part::Field(field) if field.name == "strategy" => path.push("strategy"),
        Part::Field(field) => {
            path.extend(["template", "spec"]);
            match field.name {
                "requests" => path.extend(["containers", "resources"]),
                "hostPorts" => path.extend(["containers", "ports"]),
                name if field.path.is_empty() => path.push(name),
                _ => path.extend(field.path),
            }
        }
    }
    last_written(record, &path)
}

fn of_object(drift: &Drift, kind: Kind, record: &Managed) -> Option<Changed> {
    if drift.field == Field::Exists {
        return created(record);
    }
    let (name, key) = drift.field.parts();
    let (.., place) = kinds::table(kind)?.places().into_iter().find(|place| place.0 == name)?;
    match (place, &record.entries[..]) {
        (Place::Path(path), _) => {
            let path: Vec<&str> = path.iter().copied().chain(key.map(Sym::as_str)).collect();
            last_written(record, &path)
        }
        // Wherever the field is, an object's only manager wrote it.
        (Place::Wrapped(_), [only]) => latest([only].into_iter()),
        (Place::Wrapped(_), _) => None,
    }
}

fn of_namespace(drift: &Drift, record: &Managed) -> Option<Changed> {
    match (&drift.change, drift.field) {
        (Undo::Object(ObjectChange::NamespaceAnnotations { values, .. }), _) => {
            let written = |key: &str| last_written(record, &["metadata", "annotations", key]);
            values.iter().filter_map(|(key, _)| written(key)).max_by_key(|changed| changed.at)
        }
        (_, Field::Label(key)) => last_written(record, &["metadata", "labels", &key]),
        _ => None,
    }
}

/// An object that is new. Only if it has one manager is that sure to be its maker.
fn created(record: &Managed) -> Option<Changed> {
    let evidence = match record.entries[..] {
        [only] => Evidence::WrittenBy(only.manager),
        _ => Evidence::Appeared,
    };
    Some(Changed { at: record.created?, evidence })
}

fn tainted(record: &Managed, key: Sym) -> Option<Changed> {
    let &(_, at) = record.tainted.iter().find(|(tainted, _)| *tainted == key)?;
    Some(Changed { at, evidence: Evidence::Appeared })
}

fn last_written(record: &Managed, path: &[&str]) -> Option<Changed> {
    latest(record.owners(path))
}

fn latest<'a>(entries: impl Iterator<Item = &'a ManagedEntry>) -> Option<Changed> {
    let (at, manager) = entries.filter_map(|entry| Some((entry.time?, entry.manager))).max()?;
    Some(Changed { at, evidence: Evidence::WrittenBy(manager) })
}

fn unscoped(name: Sym) -> ObjectId {
    ObjectId { namespace: Sym::default(), name }
}
