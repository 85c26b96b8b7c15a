//! Pods that were never created. A ReplicaSet has a condition for that. A StatefulSet or DaemonSet has none, so its
//! pods are counted, and its status has to agree: a dump is not taken at one instant, and may lack some pods.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Roll, Scene};
use crate::kinds::{Tally, Trouble};
use crate::model::{Health, Hindrance, Kind, Node, Pod, Stranded, Sym, Template, WorkloadKind};

impl Scene<'_> {
    /// Whether it joined longer ago than the grace, and can still be reached.
    pub(super) fn is_old_node(&self, name: Sym) -> bool {
        self.clock.node_created(name).is_some_and(|time| self.is_overdue(time))
            && !self.unreachable.contains_key(&name)
    }
}

impl Roll<'_> {
    pub(super) fn not_created(&self) -> Option<Stranded> {
        match self.scene.clock.troubles.get(&self.workload.id)? {
            Trouble::ReplicaFailure { since, message } => self.refused(*since, *message),
            Trouble::Tally(tally) => self.missing_by_count(tally),
            _ => None,
        }
    }

    pub(super) fn is_older_than_grace(&self) -> bool {
        let created = self.scene.clock.created.get(&self.workload.id);
        created.is_some_and(|time| self.scene.is_overdue(*time))
    }

    fn refused(&self, since: i64, message: Sym) -> Option<Stranded> {
        let missing = self.workload.replica_count().saturating_sub(self.live().count() as u32);
        self.scene.is_overdue(since).then(|| Stranded {
            // A rollout's extra pod may be all that is refused.
            pods: missing.max(1),
            hindrance: Hindrance::NotCreated,
            since: Some(since),
            refusal: Some(message),
            ..Stranded::default()
        })
    }

    fn missing_by_count(&self, tally: &Tally) -> Option<Stranded> {
        let (id, scene) = (self.workload.id, self.scene);
        // Without a status, only pods of its own show that a controller has ever seen it.
        let may_lack_pods = tally.not_created.map_or(!self.pods.is_empty(), |count| count > 0);
        if !may_lack_pods
            || !self.is_older_than_grace()
            || !tally.unchanged_since.is_none_or(|time| scene.is_overdue(time))
            || !scene.cluster.coverage.holds_all_in(Kind::Pod, id.namespace)
        {
            return None;
        }
        let wanted = tally.wanted.min(self.workload.replica_count());
        let (counted, node) = match id.class() {
            WorkloadKind::DaemonSet => self.missing_from_nodes(tally),
            WorkloadKind::StatefulSet => (self.missing_ordinals(wanted, tally), None),
            // The pods of a Deployment that recreates them all, or whose pods the kubelet rejects, were created.
            _ if self.pods.iter().any(Pod::is_terminating) => return None,
            _ if self.rejections().next().is_some() => return None,
            _ => (wanted.saturating_sub(self.pods.len() as u32), None),
        };
        let pods = counted.min(tally.not_created.unwrap_or(counted));
        let is_between_two_pods =
            pods <= self.may_be_unavailable().max(1) && self.is_replacing_pods();
        (pods > 0 && !is_between_two_pods).then(|| Stranded {
            pods,
            hindrance: Hindrance::NotCreated,
            node,
            refusal: scene.clock.last_word_on(id),
            ..Stranded::default()
        })
    }

    /// Whether it has lately made a pod for another reason than that a node joined, as a rollout does.
    fn is_replacing_pods(&self) -> bool {
        let is_young = |pod: &&Pod| pod.start_time.is_some_and(|it| !self.scene.is_overdue(it));
        let mut nodes = self.live().filter(is_young).map(|pod| pod.node.or(pod.daemon_node));
        nodes.any(|node| node.is_none_or(|name| self.scene.is_old_node(name)))
    }

    /// How many old nodes lack a DaemonSet's pod, and the first of them.
    fn missing_from_nodes(&self, tally: &Tally) -> (u32, Option<Sym>) {
        // A manifest may select nodes that the controller has not been told of yet.
        if self.workload.origin.is_some() && tally.not_created.is_none() {
            return (0, None);
        }
        let made = self.pods.iter().chain(self.finished);
        let covered: FxHashSet<Sym> = made.filter_map(|pod| pod.node.or(pod.daemon_node)).collect();
        let bare = self.scene.cluster.nodes.iter().filter(|node| !covered.contains(&node.name));
        let due = bare.filter(|node| suits(&self.workload.template, node));
        let due =
            due.map(|node| node.name).filter(|name| self.scene.is_old_node(*name)).collect_vec();
        (due.len() as u32, due.first().copied())
    }

    /// None count while an ordered StatefulSet waits for an earlier pod to be ready.
    fn missing_ordinals(&self, wanted: u32, tally: &Tally) -> u32 {
        let first = u64::from(self.workload.first_ordinal);
        let mut ordinals = first..first + u64::from(wanted);
        let numbered = self.pods.iter().chain(self.finished).filter_map(|pod| {
            let ordinal = pod.id.name.rsplit_once('-')?.1.parse().ok()?;
            ordinals.contains(&ordinal).then_some((ordinal, pod))
        });
        let made: BTreeMap<u64, &Pod> = numbered.collect();
        let Some(gap) = ordinals.find(|ordinal| !made.contains_key(ordinal)) else { return 0 };
        let waits_its_turn = tally.ordered_after.is_some_and(|pause| {
            made.range(..gap).any(|(_, earlier)| !self.has_long_been_ready(earlier, pause))
        });
        if waits_its_turn { 0 } else { wanted - made.len() as u32 }
    }

    /// For `pause` seconds, and then for the grace.
    fn has_long_been_ready(&self, pod: &Pod, pause: i64) -> bool {
        let changed = self.scene.clock.changed.get(&pod.id);
        pod.health == Health::Ready
            && self.started().any(|started| started.id == pod.id)
            && changed.is_none_or(|time| self.scene.is_overdue(time.saturating_add(pause)))
    }
}

/// Whether the template's own selectors and tolerations let it onto the node. Admission may narrow that, and a
/// DaemonSet's controller also tolerates nodes that are unwell.
pub(super) fn suits(template: &Template, node: &Node) -> bool {
    let spec = &template.spec;
    let terms = spec.node_affinity.required.as_deref().unwrap_or_default();
    let names_nodes = terms.iter().any(|term| !term.fields.is_empty());
    let mut taints = node.taints.iter().filter(|taint| taint.is_hard());
    !names_nodes
        && template.node_name.is_none_or(|name| name == node.name)
        && spec.unmet_by(&node.labels).next().is_none()
        && taints.all(|taint| spec.tolerations.iter().any(|it| it.tolerates(taint)))
}
