//! What one workload reads of the cluster, and so which drifts it can notice.

use std::cell::OnceCell;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Trial;
use crate::drift::{Drift, Subject, Undo};
use crate::model::well_known::{DEFAULT_SCHEDULER, HOSTNAME};
use crate::model::{Field, Kind, NodePool, ObjectId, Pod, PodSpec, Sym, Workload};

/// What one workload can see of the cluster, in either of two trials.
pub(super) struct WorkloadInputs<'a, 'w> {
    templates: Vec<&'a Workload>,
    pub pods: Vec<&'a Pod>,
    specs: Vec<&'a PodSpec>,
    /// Pools that it cannot land on matter too.
    sees_all_pools: bool,
    /// Absent where any node label may matter.
    keys: Option<FxHashSet<Sym>>,
    /// Absent where any may matter.
    storage_classes: OnceCell<Option<FxHashSet<Sym>>>,
    namespaces: OnceCell<Option<FxHashSet<Sym>>>,
    trials: [&'a Trial<'w>; 2],
}

impl<'a, 'w> WorkloadInputs<'a, 'w> {
    pub fn new(before: &'a Trial<'w>, after: &'a Trial<'w>) -> Self {
        let trials = [before, after];
        let pods = trials.iter().filter_map(|trial| trial.pod()).collect_vec();
        let templates =
            trials.into_iter().filter_map(|trial| trial.workload.as_deref()).collect_vec();
        let specs = templates
            .iter()
            .map(|workload| &*workload.template.spec)
            .chain(pods.iter().map(|pod| &*pod.spec))
            .collect_vec();
        let has_volumes = templates.iter().any(|workload| {
            !workload.template.volumes.is_empty() || !workload.claim_templates.is_empty()
        });
        let has_claims = specs.iter().any(|spec| !spec.claim_sources.is_empty());
        let counts_domains = specs
            .iter()
            .any(|spec| !spec.spread.is_empty() || affinity_keys(spec).any(|key| key != *HOSTNAME));
        let keys = specs.iter().flat_map(|spec| {
            let terms = spec.node_affinity.terms().flat_map(|term| term.labels.keys());
            spec.node_selector
                .keys()
                .chain(terms)
                .chain(spec.spread.iter().map(|it| it.topology_key))
                .chain(affinity_keys(spec))
        });
        Self {
            keys: (!has_volumes && !has_claims).then(|| keys.collect()),
            sees_all_pools: pods.len() < 2 || counts_domains || before.is_daemon_set(),
            pods,
            specs,
            templates,
            storage_classes: OnceCell::new(),
            namespaces: OnceCell::new(),
            trials,
        }
    }

    /// None if a claim takes the default class.
    fn used_storage_classes(&self) -> Option<FxHashSet<Sym>> {
        let mut classes = FxHashSet::default();
        for trial in self.trials {
            let (Some(admitted), cluster) = (trial.admitted(), &trial.world.cluster) else {
                continue;
            };
            let distinct = if admitted.replicas_differ() { admitted.count.max(1) } else { 1 };
            for incoming in (0..distinct).map(|replica| admitted.replica(replica, cluster)) {
                let existing =
                    incoming.pod.claims().filter_map(|id| cluster.storage.claims.get(&id));
                for claim in existing.chain(incoming.new_claims.iter().map(|(_, claim)| claim)) {
                    classes.insert(claim.class?);
                }
            }
        }
        Some(classes)
    }

    /// Its own, and those with pods that one of its namespace selectors could let in or out.
    fn seen_namespaces(&self) -> Option<FxHashSet<Sym>> {
        let case = self.trials[0].case;
        let mut namespaces = FxHashSet::from_iter([case.workload.id.namespace]);
        let terms = self
            .specs
            .iter()
            .flat_map(|it| it.pod_affinity.terms().chain(it.pod_anti_affinity.terms()));
        for term in terms.filter(|term| term.namespace_selector.is_some()) {
            let Some(selector) = &term.selector else { continue };
            let workloads = case.reach.neighbours.selectable(selector, case.worlds)?;
            namespaces.extend(workloads.iter().map(|id| id.namespace));
        }
        Some(namespaces)
    }

    fn sees_pool(&self, pool: Sym) -> bool {
        let (worlds, workload) = (self.trials[0].case.worlds, self.trials[0].case.workload);
        let can_land = |trial: &&Trial| {
            let pools = &trial.world.nodes.pools;
            trial.eligibility().is_some_and(|it| pools.has_value_among(pool, &it.nodes))
        };
        let is_in_pool = |node| worlds.current.nodes.get(node).pool.name == pool;
        self.sees_all_pools
            || self.trials.iter().any(can_land)
            || worlds.running(workload.id).any(|(.., node)| is_in_pool(node))
    }

    fn sees_budget(&self, id: ObjectId) -> bool {
        let versions = self.trials.iter().filter_map(|trial| trial.world.cluster.budgets.get(&id));
        id.namespace == self.trials[0].case.workload.id.namespace
            && versions
                .cartesian_product(&self.pods)
                .any(|(budget, pod)| budget.selects(&pod.labels))
    }

    /// A NodePool cannot matter if, as it was and as it is, its nodes have another value of a label that is selected.
    fn sees_node_pool(&self, name: Sym) -> bool {
        let versions =
            self.trials.map(|trial| trial.world.cluster.node_groups.node_pools.get(&name));
        let rules_out = |(key, selected): (Sym, Sym)| {
            let has_another =
                |pool: &&NodePool| pool.labels.get(key).is_some_and(|it| it != selected);
            self.pods.iter().all(|pod| pod.spec.node_selector.get(key) == Some(selected))
                && versions.iter().flatten().all(has_another)
        };
        self.sees_all_pools
            || !self.pods[0].spec.node_selector.iter().any(rules_out)
            || self.sees_pool(name)
    }

    pub fn sees(&self, drift: &Drift, ambient_keys: &FxHashSet<Sym>) -> bool {
        let any = |test: &dyn Fn(&PodSpec) -> bool| self.specs.iter().any(|spec| test(spec));
        match (drift.subject, &drift.change) {
            (Subject::Profile(name), _) => {
                any(&|spec| spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER) == name)
            }
            (Subject::Object(Kind::StorageClass, id), _) => {
                let used = self.storage_classes.get_or_init(|| self.used_storage_classes());
                used.as_ref().is_none_or(|classes| classes.contains(&id.name))
            }
            (Subject::Namespace(name), _) => {
                let seen = self.namespaces.get_or_init(|| self.seen_namespaces());
                seen.as_ref().is_none_or(|namespaces| namespaces.contains(&name))
            }
            (Subject::Object(Kind::PodDisruptionBudget, id), _) => self.sees_budget(id),
            (Subject::Object(Kind::NodePool, id), _) => self.sees_node_pool(id.name),
            (Subject::Object(..), _) => self.templates.iter().any(|it| drift.can_affect(it)),
            (_, Undo::Pool(change)) => {
                let is_read = |key: Sym| {
                    ambient_keys.contains(&key)
                        || self.keys.as_ref().is_none_or(|keys| keys.contains(&key))
                };
                let unread_label = matches!(drift.field, Field::Label(key) if !is_read(key));
                !(unread_label && change.restored.is_empty()) && self.sees_pool(change.pool)
            }
            _ => true,
        }
    }
}

pub(super) fn affinity_keys(spec: &PodSpec) -> impl Iterator<Item = Sym> + '_ {
    spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms()).map(|term| term.topology_key)
}
