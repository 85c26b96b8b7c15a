//! Lays a later source over an earlier one, by kind, namespace and name. It deletes nothing by
//! leaving it out, and what a manifest cannot know, such as a claim's binding, keeps its value.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::layer::Layer;
use crate::kinds;
use crate::model::{
    Caveat, Cluster, Coverage, Kind, Labels, NamespaceAnnotations, Node, ObjectId, Pod, Sym,
    Workload, WorkloadId,
};

/// How many objects a source replaced and added.
#[derive(Default)]
pub struct Counts {
    pub replaced: usize,
    pub added: usize,
}

pub fn lay(base: &mut Layer, mut later: Layer) -> Counts {
    drop_stand_ins(base, &later);
    drop_stand_ins(&mut later, base);
    lay_clock(base, &mut later);
    let mut counts = Counts { replaced: remove(base, &later.gone), added: 0 };
    let (mine, theirs) = (&mut base.cluster, later.cluster);
    for (kind, table) in kinds::tables() {
        let is_manifest = !theirs.coverage.holds_all(kind);
        for id in table.ids(&theirs) {
            let Some(object) = table.get(&theirs, id) else { continue };
            if table.lay(mine, id, &object, is_manifest) {
                counts.replaced += 1;
            } else {
                counts.added += 1;
            }
        }
    }
    counts.merge(&mut base.nodes, later.nodes, keep_node_status);
    counts.shared(&mut mine.workloads, theirs.workloads, keep_replicas);
    lay_annotations(mine, &theirs.namespaces, &theirs.namespace_annotations);
    counts.shared(&mut mine.namespaces, theirs.namespaces, keep_nothing);
    counts.pods(&mut base.pods, later.pods);
    Counts::default().shared(&mut mine.controllers, theirs.controllers, keep_nothing);

    Arc::make_mut(&mut mine.managed).extend(Arc::unwrap_or_clone(theirs.managed));
    mine.uid = mine.uid.or(theirs.uid);
    mine.version = theirs.version.or(mine.version);
    mine.caveats.extend(theirs.caveats);
    cover(&mut mine.coverage, theirs.coverage);
    base.gone.extend(later.gone);
    base.owners.extend(later.owners);
    base.newest_kubelet = base.newest_kubelet.max(later.newest_kubelet);
    counts
}

/// A later dump's statuses replace the earlier ones. A manifest tells no time, whatever dates it was exported with.
fn lay_clock(base: &mut Layer, later: &mut Layer) {
    let (coverage, workloads) = (&later.cluster.coverage, &later.cluster.workloads);
    let is_told_again = |id: &WorkloadId| match id.api_kind() {
        Some(Kind::Node) => coverage.holds_all(Kind::Node) && later.nodes.contains_key(&id.name),
        Some(kind) => {
            coverage.holds_all(kind)
                && (workloads.contains_key(id) || later.owners.contains_key(id))
        }
        None => false,
    };
    if coverage.holds_all(Kind::Pod) || coverage.holds_all(Kind::Node) {
        base.clock.now = base.clock.now.max(later.clock.now);
    }
    base.clock.lay(std::mem::take(&mut later.clock), &later.pods, is_told_again);
    if later.cluster.stranding.is_known {
        base.cluster.stranding = later.cluster.stranding.clone();
    }
}

/// A later namespace replaces the earlier one's annotations, also with none.
fn lay_annotations(
    base: &mut Cluster,
    namespaces: &BTreeMap<Sym, Labels>,
    later: &BTreeMap<Sym, NamespaceAnnotations>,
) {
    let annotations = Arc::make_mut(&mut base.namespace_annotations);
    for namespace in namespaces.keys() {
        match later.get(namespace) {
            Some(new) if annotations.get(namespace).is_some_and(|old| old.values == new.values) => {
            }
            Some(new) => drop(annotations.insert(*namespace, new.clone())),
            None => drop(annotations.remove(namespace)),
        }
    }
}

/// Returns how many of the objects were there.
fn remove(base: &mut Layer, gone: &[(Kind, ObjectId)]) -> usize {
    let (mut removed, mut finished) = (0, FxHashSet::default());
    for &(kind, id) in gone {
        match kinds::table(kind) {
            Some(table) => removed += usize::from(table.remove(&mut base.cluster, id)),
            None => drop(finished.insert(id)),
        }
    }
    let pods = base.pods.len();
    base.pods.retain(|pod| !finished.contains(&pod.id));
    removed + pods - base.pods.len()
}

/// A config-only snapshot's nodes stand in for real ones, and would double them.
fn drop_stand_ins(layer: &mut Layer, other: &Layer) {
    let theirs = &other.cluster.coverage;
    if layer.cluster.coverage.config_only && !theirs.config_only && theirs.holds_all(Kind::Node) {
        layer.nodes.clear();
        layer.cluster.coverage.config_only = false;
        let message = "a config-only snapshot was laid together with real nodes; used those, and not its pools";
        layer.cluster.caveats.push(Caveat::new("pools-not-overlaid", message));
    }
}

fn keep_last_of_each(pods: &mut Vec<Pod>) {
    let mut seen = FxHashSet::with_capacity_and_hasher(pods.len(), Default::default());
    pods.reverse();
    pods.retain(|pod| seen.insert(pod.id));
    pods.reverse();
}

impl Counts {
    fn merge<K: Ord, V>(
        &mut self,
        base: &mut BTreeMap<K, V>,
        later: BTreeMap<K, V>,
        keep: impl Fn(&V, &mut V),
    ) {
        for (key, mut value) in later {
            match base.entry(key) {
                Entry::Occupied(mut entry) => {
                    keep(entry.get(), &mut value);
                    entry.insert(value);
                    self.replaced += 1;
                }
                Entry::Vacant(entry) => {
                    entry.insert(value);
                    self.added += 1;
                }
            }
        }
    }

    fn shared<K: Ord + Clone, V: Clone>(
        &mut self,
        base: &mut Arc<BTreeMap<K, V>>,
        later: Arc<BTreeMap<K, V>>,
        keep: impl Fn(&V, &mut V),
    ) {
        self.merge(Arc::make_mut(base), Arc::unwrap_or_clone(later), keep);
    }

    fn pods(&mut self, base: &mut Vec<Pod>, later: Vec<Pod>) {
        if later.is_empty() {
            return;
        }
        let (before, laid) = (base.len(), later.len());
        base.extend(later);
        keep_last_of_each(base);
        self.added += base.len() - before;
        self.replaced += laid - (base.len() - before);
    }
}

fn keep_nothing<V>(_: &V, _: &mut V) {}

pub fn keep_replicas(old: &Arc<Workload>, new: &mut Arc<Workload>) {
    if new.replicas.is_none() {
        Arc::make_mut(new).replicas = old.replicas;
    }
}

/// A Node written by hand has no status, and none of the labels that its kubelet sets.
fn keep_node_status(old: &Arc<Node>, new: &mut Arc<Node>) {
    if new.allocatable.is_empty() {
        let (labels, taints) = (new.labels.or(&old.labels), new.taints.clone());
        *new = Arc::new(Node { labels, taints, cordoned: new.cordoned, ..Node::clone(old) });
    }
}

/// One set of namespaces serves all kinds, so a source for some adds nothing to a source for all.
fn cover(base: &mut Coverage, mut later: Coverage) {
    let lists_any = |coverage: &Coverage| coverage.complete.iter().any(|kind| kind.is_namespaced());
    let (base_lists, later_lists) = (lists_any(base), lists_any(&later));
    match (&mut base.namespaces, later.namespaces) {
        _ if !later_lists => {}
        (namespaces, theirs) if !base_lists => *namespaces = theirs,
        (Some(namespaces), Some(more)) => namespaces.extend(more),
        (None, Some(_)) => later.complete.retain(|kind| !kind.is_namespaced()),
        (namespaces @ Some(_), None) => {
            *namespaces = None;
            base.complete.retain(|kind| !kind.is_namespaced());
        }
        (None, None) => {}
    }
    base.complete.extend(later.complete);
    base.unreadable.extend(later.unreadable);
    base.unreadable.retain(|kind, _| !base.complete.contains(kind));
    base.config_only |= later.config_only;
    base.machine_labels.extend(later.machine_labels);
    base.predates_admission |= later.predates_admission;
    base.predates_policies |= later.predates_policies;
}
