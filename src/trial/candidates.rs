//! Which drifts can reach a workload at all. Only those are tried as causes.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Trial;
use super::worlds::{Undone, Worlds};
use crate::drift::{Drift, Subject, Undo};
use crate::kinds;
use crate::model::well_known::{BETA_ZONE, DEFAULT_SCHEDULER, HOSTNAME, ZONE};
use crate::model::{Field, Pod, PodSpec, Sym, Workload, WorkloadId};
use crate::sim::{Eligibility, NodeSet, World, term_selects};

/// What is worked out once for all workloads.
pub struct CandidateDrifts {
    /// Drifts that may matter to any workload, or to any in a pool, a namespace or a profile.
    general: Vec<usize>,
    /// Drifts of a workload that change what its running pods take from their nodes.
    resizing: Vec<usize>,
    /// Drifts of a workload that change which pods a selector finds, or whom its pods keep away.
    social: Vec<usize>,
    /// Node labels that matter to a pod whatever it says itself.
    ambient_keys: FxHashSet<Sym>,
    /// The profiles of either side, and the other names under which running pods were scheduled.
    profiles: FxHashSet<Sym>,
    foreign: FxHashSet<Sym>,
}

impl CandidateDrifts {
    pub fn new(worlds: &Worlds) -> Self {
        let (current, former) = (&worlds.current, worlds.get(&worlds.all));
        let those = |test: &dyn Fn(usize, &Drift) -> bool| {
            (0..worlds.drifts.len()).filter(|index| test(*index, &worlds.drifts[*index])).collect()
        };
        // Queue sizes, leader election and the like leave every profile as it was.
        let changes_a_profile = |index: usize| {
            let (alone, others) = (worlds.only([index]), &worlds.all ^ &worlds.only([index]));
            let differs =
                |a: &World, b: &World| (&a.profiles, a.behaviour) != (&b.profiles, b.behaviour);
            differs(&worlds.get(&alone), current) || differs(&worlds.get(&others), &former)
        };
        let bound =
            current.cluster.pods.iter().filter(|pod| pod.node.is_some()).map(|pod| &pod.spec);
        let shapes = bound.dedup_by(|a, b| Arc::ptr_eq(a, b)).collect_vec();
        let mut ambient_keys: FxHashSet<_> =
            shapes.iter().flat_map(|spec| affinity_keys(spec)).collect();
        ambient_keys.extend([*HOSTNAME, *ZONE, *BETA_ZONE]);
        ambient_keys
            .extend([current, &former].into_iter().flat_map(|world| world.profiles.label_keys()));
        Self {
            general: those(&|index, drift| match drift.subject {
                Subject::Scheduler | Subject::Profile(_) => changes_a_profile(index),
                Subject::Pool(_) => drift.edits_nodes(),
                Subject::Workload(_) => false,
                _ => true,
            }),
            resizing: those(&|index, _| worlds.resizes_running_pods(index)),
            social: those(&|_, drift| {
                drift.workload().is_some()
                    && matches!(
                        drift.field,
                        Field::PodLabel(_) | Field::PodAntiAffinity | Field::Exists
                    )
            }),
            ambient_keys,
            profiles: [current, &former]
                .into_iter()
                .flat_map(|world| world.profiles.iter().map(|profile| profile.name))
                .collect(),
            foreign: shapes.iter().filter_map(|spec| spec.scheduler_name).collect(),
        }
    }

    /// Whether a scheduler that is none of the world's profiles might answer to this name.
    pub fn may_be_served_elsewhere(&self, name: Sym, world: &World) -> bool {
        !self.profiles.contains(&name)
            && (self.foreign.contains(&name) || !world.profiles.is_complete())
    }

    /// The drifts, among those undone in `before`, that can tell the two trials apart on empty nodes.
    pub fn candidates(&self, before: &Trial, after: &Trial) -> Vec<usize> {
        let (worlds, workload) = (before.case.worlds, before.case.workload);
        let sight = WorkloadInputs::new(before, after);
        let general = self
            .general
            .iter()
            .filter(|index| sight.sees(&worlds.drifts[**index], &self.ambient_keys));
        let social = sight.pods.iter().flat_map(|pod| self.social_to(pod, worlds));
        let all = general.chain(worlds.own_drifts(workload)).copied().chain(social);
        all.filter(|index| before.undone.contains(*index)).sorted().dedup().collect()
    }

    /// The drifts that change how full the nodes are.
    pub fn resizing(&self) -> &[usize] {
        &self.resizing
    }

    /// Other workloads' drifts that the pod's selectors, or theirs, can see.
    fn social_to<'a>(
        &'a self,
        pod: &'a Pod,
        worlds: &'a Worlds,
    ) -> impl Iterator<Item = usize> + 'a {
        let world = &worlds.current;
        self.social.iter().copied().filter(move |index| {
            let drift = &worlds.drifts[*index];
            let Some(other) = drift.workload().filter(|other| *other != pod.workload) else {
                return false;
            };
            let mut versions = worlds
                .baseline
                .into_iter()
                .chain([&world.cluster])
                .filter_map(|side| side.workloads.get(&other));
            versions.any(|version| {
                let (spec, labels) = (&pod.spec, &version.template.labels);
                if drift.field == Field::PodAntiAffinity {
                    let mut terms = version.template.spec.pod_anti_affinity.terms();
                    return terms.any(|term| {
                        term_selects(term, other.namespace, pod.id.namespace, &pod.labels, world)
                    });
                }
                let mut terms = spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms());
                let mut spread = spec.spread.iter().flat_map(|constraint| &constraint.selector);
                terms.any(|term| {
                    term_selects(term, pod.id.namespace, other.namespace, labels, world)
                }) || (other.namespace == pod.id.namespace
                    && spread.any(|selector| selector.matches(labels)))
            })
        })
    }

    /// The workloads whose running pods would look different to `pod` with these drifts undone.
    pub fn neighbours_of(&self, pod: &Pod, undone: &Undone, worlds: &Worlds) -> Vec<WorkloadId> {
        if undone.is_clear() {
            return Vec::new();
        }
        let drifts = self.social_to(pod, worlds).filter(|index| undone.contains(*index));
        drifts.filter_map(|index| worlds.drifts[index].workload()).dedup().collect()
    }
}

/// What decides a rule, and so which drifts are likely causes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Other pods' requests can decide it too.
    Placement,
    Eligibility,
    Taints,
    PodLabels,
}

/// Whether a drift changes, for this workload, something that a rule of this basis reads.
pub fn touches(drift: &Drift, basis: Basis, before: &Trial, after: &Trial) -> bool {
    let Undo::Pool(change) = &drift.change else { return true };
    let differs = |test: fn(&Eligibility) -> &NodeSet| {
        let (Some(then), Some(now)) = (before.eligibility(), after.eligibility()) else {
            return true;
        };
        change.edits.iter().any(|(node, _)| test(then).contains(*node) != test(now).contains(*node))
    };
    match (basis, drift.field) {
        (Basis::Placement, _) => true,
        (Basis::PodLabels, _) => false,
        (Basis::Taints, field) => matches!(field, Field::Taint(_)),
        (Basis::Eligibility, _) if !change.restored.is_empty() => true,
        (Basis::Eligibility, Field::Taint(_)) => differs(|it| &it.tolerated),
        (Basis::Eligibility, Field::Allocatable(_)) => differs(|it| &it.large_enough),
        (Basis::Eligibility, Field::Label(_)) => {
            differs(|it| &it.matching)
                || differs(|it| &it.allowed)
                || differs(|it| &it.with_spread_keys)
                || differs(|it| &it.reaching_volumes)
        }
        (Basis::Eligibility, _) => true,
    }
}

fn affinity_keys(spec: &PodSpec) -> impl Iterator<Item = Sym> + '_ {
    spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms()).map(|term| term.topology_key)
}

/// What one workload can see of the cluster, in either of two trials.
struct WorkloadInputs<'a> {
    templates: Vec<&'a Workload>,
    pods: Vec<&'a Pod>,
    specs: Vec<&'a PodSpec>,
    /// Absent where pools that it cannot land on matter too.
    pools: Option<FxHashSet<Sym>>,
    /// Absent where any node label may matter.
    keys: Option<FxHashSet<Sym>>,
}

impl<'a> WorkloadInputs<'a> {
    fn new(before: &'a Trial, after: &'a Trial) -> Self {
        let (trials, worlds) = ([before, after], before.case.worlds);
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
        let counts_domains = specs
            .iter()
            .any(|spec| !spec.spread.is_empty() || affinity_keys(spec).any(|key| key != *HOSTNAME));
        let mut pools: FxHashSet<_> = trials
            .iter()
            .flat_map(|trial| trial.world.nodes.pools.values_among(&trial.eligible()).collect_vec())
            .collect();
        pools.extend(
            worlds
                .running(before.case.workload.id)
                .map(|(.., node)| worlds.current.nodes.get(node).pool.name),
        );
        let keys = specs.iter().flat_map(|spec| {
            let terms = spec.node_affinity.terms().flat_map(|term| term.labels.keys());
            spec.node_selector
                .keys()
                .chain(terms)
                .chain(spec.spread.iter().map(|it| it.topology_key))
                .chain(affinity_keys(spec))
        });
        Self {
            keys: (!has_volumes).then(|| keys.collect()),
            pools: (pods.len() == 2 && !counts_domains && !before.is_daemon_set()).then_some(pools),
            pods,
            specs,
            templates,
        }
    }

    fn sees(&self, drift: &Drift, ambient_keys: &FxHashSet<Sym>) -> bool {
        let any = |test: &dyn Fn(&PodSpec) -> bool| self.specs.iter().any(|spec| test(spec));
        match (drift.subject, &drift.change) {
            (Subject::Profile(name), _) => {
                any(&|spec| spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER) == name)
            }
            (Subject::Object(kind, id), _) => kinds::table(kind).is_none_or(|table| {
                self.templates.iter().any(|workload| table.can_affect(id, workload))
            }),
            (_, Undo::Pool(change)) => {
                let is_read = |key: Sym| {
                    ambient_keys.contains(&key)
                        || self.keys.as_ref().is_none_or(|keys| keys.contains(&key))
                };
                let unread_label = matches!(drift.field, Field::Label(key) if !is_read(key));
                self.pools.as_ref().is_none_or(|pools| pools.contains(&change.pool))
                    && !(unread_label && change.restored.is_empty())
            }
            _ => true,
        }
    }
}
