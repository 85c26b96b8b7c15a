//! Which drifts can reach a workload at all. Only those are tried as causes.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::inputs::{WorkloadInputs, affinity_keys};
use super::neighbours::Neighbours;
use super::together::Together;
use super::worlds::Worlds;
use super::{Case, Trial};
use crate::drift::{Drift, Subject, Undo};
use crate::model::profile::Profile;
use crate::model::well_known::{BETA_ZONE, HOSTNAME, ZONE};
use crate::model::{Field, Kind, Sym};
use crate::sim::{Eligibility, NodeSet, World};

/// What is worked out once for all workloads.
pub struct CandidateDrifts {
    /// Drifts that may matter to any workload, or to any in a pool, a namespace or a profile.
    general: Vec<usize>,
    /// Those that change only how nodes are scored.
    scoring: Vec<usize>,
    /// Drifts of a workload that change what its running pods take from their nodes.
    resizing: Vec<usize>,
    /// The drifts that add a DaemonSet.
    added_daemon_sets: Vec<usize>,
    /// Nodes offer less than they did, or some DaemonSet takes more.
    squeezes_daemon_sets: bool,
    /// What Karpenter may launch has changed.
    pub redefines_nodes: bool,
    pub neighbours: Neighbours,
    pub together: Together,
    /// Node labels that matter to a pod whatever it says itself.
    ambient_keys: FxHashSet<Sym>,
    /// The profiles of either side, and the other names under which running pods were scheduled.
    profiles: FxHashSet<Sym>,
    foreign: FxHashSet<Sym>,
    /// The scheduler names that an edited manifest brings in, and that nothing in the cluster seems to run.
    unheard_of: FxHashSet<Sym>,
}

impl CandidateDrifts {
    pub fn new(worlds: &Worlds) -> Self {
        let (current, former) = (&worlds.current, worlds.get(&worlds.all));
        let those = |test: &dyn Fn(usize, &Drift) -> bool| {
            (0..worlds.drifts.len()).filter(|index| test(*index, &worlds.drifts[*index])).collect()
        };
        let changes = |index: usize, differs: fn(&World, &World) -> bool| {
            let (alone, others) = (worlds.only([index]), &worlds.all ^ &worlds.only([index]));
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
                // Queue sizes, leader election and the like leave every profile as it was.
                Subject::Scheduler | Subject::Profile(_) => changes(index, profiles_differ),
                Subject::Pool(_) => drift.edits_nodes(),
                Subject::Workload(_) => false,
                _ => true,
            }),
            scoring: those(&|index, drift| {
                matches!(drift.subject, Subject::Profile(_)) && !changes(index, filters_differ)
            }),
            resizing: those(&|index, _| worlds.resizes_running_pods(index)),
            added_daemon_sets: those(&|_, drift| {
                drift.is_added_workload() && drift.is_of_daemon_set()
            }),
            squeezes_daemon_sets: worlds.all.ones().map(|index| &worlds.drifts[index]).any(
                |drift| {
                    drift.is_allocatable()
                        || drift.edits_admission_or_devices()
                        || (drift.is_of_daemon_set()
                            && (drift.is_added_workload() || drift.is_requests()))
                },
            ),
            redefines_nodes: worlds.drifts.iter().any(Drift::defines_nodes),
            neighbours: Neighbours::new(worlds),
            together: Together::new(worlds),
            unheard_of: unheard_of_schedulers(worlds),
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
        let may_be_hidden = !world.profiles.is_complete() && !self.unheard_of.contains(&name);
        !self.profiles.contains(&name)
            && !world.profiles.is_down(name)
            && (self.foreign.contains(&name) || may_be_hidden)
    }

    /// The drifts, among those undone in `before`, that can tell the two trials apart on empty nodes.
    pub fn candidates<'w>(&self, before: &Trial<'w>, after: &Trial<'w>) -> Vec<usize> {
        if before.undone.is_clear() {
            return Vec::new();
        }
        let (worlds, workload) = (before.case.worlds, before.case.workload);
        let inputs = WorkloadInputs::new(before, after);
        let general = self
            .general
            .iter()
            .filter(|index| inputs.sees(&worlds.drifts[**index], &self.ambient_keys));
        let social = inputs.pods.iter().flat_map(|pod| self.neighbours.drifts_seen_by(pod, worlds));
        let all = general.chain(worlds.own_drifts(workload)).copied().chain(social);
        all.filter(|index| before.undone.contains(*index)).sorted().dedup().collect()
    }

    /// As `candidates`, with those that change how full the nodes are.
    pub fn for_placement<'w>(&self, before: &Trial<'w>, after: &Trial<'w>) -> Vec<usize> {
        let mut candidates = self.candidates(before, after);
        candidates.extend(self.loading(before.case));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// The drifts that change how full the nodes are.
    pub fn loading<'c>(&'c self, case: &'c Case) -> impl Iterator<Item = usize> {
        self.resizing
            .iter()
            .copied()
            .chain(self.new_daemon_sets(case))
            .chain(case.worlds.of_agents.iter().copied())
            .chain(self.together.suspects(case.workload, case.worlds))
    }

    /// Whether no drift can reach a workload other than its own.
    pub fn is_confined(&self, worlds: &Worlds) -> bool {
        [&self.general, &self.resizing, &self.added_daemon_sets, &worlds.of_agents]
            .iter()
            .all(|it| it.is_empty())
            && self.neighbours.is_empty()
    }

    /// A new DaemonSet takes no room from pods that run, unless it preempts them. So it can be to blame only
    /// for pods that wait, and for another DaemonSet.
    pub fn new_daemon_sets(&self, case: &Case) -> impl Iterator<Item = usize> {
        let (workload, world) = (case.workload, &case.worlds.current);
        let competes = !self.added_daemon_sets.is_empty()
            && (workload.is_daemon_set()
                || world.pods_of(workload.id).any(|(_, it)| it.node.is_none()));
        let drifts = if competes { &self.added_daemon_sets[..] } else { &[] };
        drifts.iter().copied()
    }

    pub fn only_changes_scores(&self, drift: usize) -> bool {
        self.scoring.contains(&drift)
    }

    pub fn squeezes_daemon_sets(&self) -> bool {
        self.squeezes_daemon_sets
    }
}

fn profiles_differ(one: &World, other: &World) -> bool {
    (&one.profiles, one.behaviour) != (&other.profiles, other.behaviour)
}

fn filters_differ(one: &World, other: &World) -> bool {
    let filters = |world: &World| world.profiles.iter().map(Profile::without_scores).collect_vec();
    filters(one) != filters(other)
}

/// Only a cluster that is known with its pods can show that nothing runs a scheduler.
fn unheard_of_schedulers(worlds: &Worlds) -> FxHashSet<Sym> {
    const OF_PROVIDERS: [&str; 2] = ["gke.io/", "fargate-scheduler"];
    let cluster = &worlds.current.cluster;
    let is_run_here = |name: &Sym| {
        let stem = name.trim_end_matches("-scheduler");
        OF_PROVIDERS.iter().any(|start| name.starts_with(start))
            || cluster.workloads.keys().any(|id| {
                id.name == *name || (id.name.contains(stem) && id.name.contains("scheduler"))
            })
    };
    let edits = worlds.drifts.iter().filter(|drift| {
        drift.is_proposed()
            && (drift.is_added_workload() || drift.field.parts().0 == "schedulerName")
    });
    let names =
        edits.filter_map(|it| cluster.workloads.get(&it.workload()?)?.template.spec.scheduler_name);
    let lists_pods = cluster.coverage.holds_all(Kind::Pod) && cluster.coverage.namespaces.is_none();
    names.unique().filter(|name| lists_pods && !is_run_here(name)).collect()
}

/// What decides a rule, and so which drifts are likely causes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Other pods' requests can decide it too.
    Placement,
    /// As `Placement`, where only the number of replicas that are placed counts.
    Room,
    Eligibility,
    Taints,
    PodLabels,
}

impl Basis {
    pub fn reads_load(self) -> bool {
        matches!(self, Self::Placement | Self::Room)
    }
}

/// Whether a drift changes, for this workload, something that a rule of this basis reads.
pub fn touches(drift: &Drift, basis: Basis, before: &Trial, after: &Trial) -> bool {
    let Undo::Pool(change) = &drift.change else { return true };
    let differs = |test: fn(&Eligibility) -> &NodeSet| {
        let (Some(then), Some(now)) = (before.eligibility(), after.eligibility()) else {
            return true;
        };
        let (then, now) = (test(then), test(now));
        then != now
            && change.edits.iter().any(|(node, _)| then.contains(*node) != now.contains(*node))
    };
    match (basis, drift.field) {
        (Basis::Placement | Basis::Room, _) => true,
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
                || differs(|it| &it.with_devices)
        }
        (Basis::Eligibility, _) => true,
    }
}
