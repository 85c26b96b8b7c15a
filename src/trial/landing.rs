//! Simulating a workload: lifting its pods and placing them again, while everything else stays.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::elastic;
use super::loss::Loss;
use super::{Schedulability, Trial};
use crate::admit::pod::{Admitted, Revision};
use crate::model::well_known::POD_TEMPLATE_HASH;
use crate::model::{Map, Pod, Share, Sym, Workload, WorkloadId, in_namespace};
use crate::provision::{Launch, Outlook, left_over};
use crate::settle::daemon_nodes;
use crate::sim::{Footprint, NodeId, NodeTable, Reason, Run, Scheduler, TieBreak};

#[derive(Clone, Debug, Default)]
pub struct ReplicaPlacements {
    /// One for each placed replica.
    pub nodes: Vec<NodeId>,
    pub preempting: u32,
    /// The workload of each preempted pod.
    pub victims: Vec<WorkloadId>,
    /// A rolling update would have to start with one more pod, and that finds no node.
    pub surge_blocked: bool,
    /// What autoscalers would do for the replicas that are left over, if any are.
    pub launch: Option<Launch>,
}

/// How a DaemonSet's pods fit beside what runs on each node.
#[derive(Clone, Debug, Default)]
pub struct DaemonFit {
    pub targets: usize,
    pub stuck: BTreeMap<NodeId, Reason>,
    pub preempting: BTreeMap<NodeId, Vec<WorkloadId>>,
}

/// Where a workload's pods land, as reports show it.
#[derive(Clone, Debug, Default)]
pub struct Landing {
    /// Replicas; for a DaemonSet, the nodes that it is eligible for.
    pub wanted: u32,
    pub placed: u32,
    /// How many of the placed had to evict others.
    pub preempting: u32,
    /// Placed pods by pool, under the pools' current names.
    pub pools: Map<u32>,
}

impl ReplicaPlacements {
    pub fn placed(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// With those that get a new node, or well may.
    pub fn expected(&self) -> u32 {
        self.placed() + self.launch.as_ref().map_or(0, |launch| launch.pods)
    }

    /// Whether every replica gets a node.
    pub fn outlook(&self) -> Outlook {
        self.launch.as_ref().map_or(Outlook::Yes, |launch| launch.outlook)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.iter().sorted_unstable().dedup().count()
    }

    pub fn zone_count(&self, nodes: &NodeTable) -> usize {
        let zones = self.nodes.iter().filter_map(|node| nodes.zones.domain_of(*node));
        let zones = zones.sorted_unstable().dedup().map(|zone| nodes.zones.values[zone as usize]);
        let of_new_nodes = self.launch.iter().flat_map(|launch| launch.zones.iter().copied());
        zones.chain(of_new_nodes).unique().count()
    }

    pub fn pools(&self, nodes: &NodeTable) -> BTreeMap<Sym, u32> {
        by_pool(self.nodes.iter().copied(), nodes)
    }
}

pub fn by_pool(those: impl Iterator<Item = NodeId>, nodes: &NodeTable) -> BTreeMap<Sym, u32> {
    let domains =
        those.filter_map(|node| nodes.pools.domain_of(node)).sorted_unstable().dedup_with_count();
    domains.map(|(count, domain)| (nodes.pools.values[domain as usize], count as u32)).collect()
}

/// Whether a rolling update may take no old pod away before a new one runs.
pub fn must_surge(workload: &Workload, replicas: u32) -> bool {
    workload.rollout.is_some_and(|rollout| {
        let surges = !matches!(rollout.max_surge, Share::Pods(0) | Share::Percent(0));
        replicas > 0 && surges && rollout.max_unavailable.rounded_down(replicas) == 0
    })
}

pub fn place(
    trial: &Trial,
    tie: TieBreak,
    prepare: impl FnOnce(&mut Scheduler),
) -> ReplicaPlacements {
    place_after(trial, tie, None, prepare)
}

/// As `place`, with what autoscalers can do after a loss.
pub fn place_after(
    trial: &Trial,
    tie: TieBreak,
    loss: Option<&Loss>,
    prepare: impl FnOnce(&mut Scheduler),
) -> ReplicaPlacements {
    let (Schedulability::Served(admitted), Some(workload), true) =
        (&trial.schedulability, &trial.workload, trial.is_placed())
    else {
        return ReplicaPlacements::default();
    };
    let (wanted, surges) = (admitted.count, must_surge(workload, admitted.count));
    // Unless its constraints tell revisions apart, the first new pod is just one more replica.
    let surges_apart =
        surges && admitted.pod().spec.selected_pod_labels().contains(&*POD_TEMPLATE_HASH);
    let with_surge = admitted.after(0, wanted.saturating_add((surges && !surges_apart).into()));

    let mut scheduler = Scheduler::new(&trial.world, tie);
    trial.prepare(&mut scheduler);
    prepare(&mut scheduler);
    let mut run = scheduler.place(&with_surge);
    let mut is_surge_refused = run.refused == Some(wanted);
    let is_surge_stuck = run.stuck.is_some_and(|(replica, _)| replica == wanted);
    let mut stuck_surge = is_surge_stuck.then(|| admitted.after(wanted, 1));
    if surges_apart
        && run.stuck.is_none()
        && let Some(next) = first_of_next_revision(trial, workload)
    {
        let run = scheduler.place(&next);
        is_surge_refused = run.refused.is_some();
        stuck_surge = run.stuck.map(|_| next);
    }

    run.placements.retain(|placement| placement.replica < wanted);
    let waiting = run.stuck.map(|_| left_over(admitted, &run.placements)).unwrap_or_default();
    let launch = elastic::launch_for(trial, &waiting, &mut scheduler, loss);
    let surge_launch = elastic::launch_for(trial, stuck_surge.as_slice(), &mut scheduler, loss);
    let preempting = run.placements.iter().filter(|placement| !placement.victims.is_empty());
    let victims = preempting.clone().flat_map(|placement| &placement.victims);
    ReplicaPlacements {
        nodes: run.placements.iter().map(|placement| placement.node).collect(),
        preempting: preempting.count() as u32,
        victims: victims.map(|victim| scheduler.pod(*victim).workload).collect(),
        surge_blocked: is_surge_refused || surge_launch.is_some_and(|it| !it.is_possible()),
        launch,
    }
}

fn first_of_next_revision(trial: &Trial, workload: &Workload) -> Option<Admitted> {
    let labels = [(*POD_TEMPLATE_HASH, "surge".into())].into_iter().collect();
    let other = Pod { labels, ..Pod::default() };
    let next = trial.world.admit(workload, Revision::Of(&other), &trial.case.injected).ok()?;
    Some(next.after(0, 1))
}

/// One run, with the scheduler as it leaves it.
pub fn run<'w>(
    trial: &'w Trial,
    admitted: &Admitted,
    prepare: impl FnOnce(&mut Scheduler),
) -> (Scheduler<'w>, Run) {
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
    trial.prepare(&mut scheduler);
    prepare(&mut scheduler);
    let run = scheduler.place(admitted);
    (scheduler, run)
}

/// A DaemonSet has to fit only if it, its nodes or another DaemonSet changed: otherwise a full node is load.
pub fn fit_daemon(trial: &Trial) -> DaemonFit {
    let (worlds, workload) = (trial.case.worlds, trial.case.workload);
    let is_in_question = !worlds.own_drifts(workload).is_empty()
        || workload.is_manifest()
        || trial.case.reach.squeezes_daemon_sets()
        || is_over_quota(trial);
    let (Schedulability::Served(admitted), Some(eligibility)) =
        (&trial.schedulability, trial.eligibility())
    else {
        return DaemonFit::default();
    };
    if !trial.is_daemon_set() || !is_in_question {
        return DaemonFit::default();
    }
    let targets = &daemon_nodes(eligibility, &trial.world) & &eligibility.allowed;
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
    trial.prepare(&mut scheduler);
    let coverage = scheduler.try_on_each(admitted.shared(), &targets);
    let owners = |victims: Vec<usize>| {
        victims.into_iter().map(|victim| scheduler.pod(victim).workload).collect()
    };
    DaemonFit {
        targets: targets.count_ones(..),
        stuck: coverage
            .stuck
            .into_iter()
            .map(|(node, rejection)| (node, rejection.reasons[0].clone()))
            .filter(|(node, reason)| !is_filled_by_a_misfit(*node, reason, &scheduler))
            .collect(),
        preempting: coverage
            .preempting
            .into_iter()
            .map(|(node, victims)| (node, owners(victims)))
            .collect(),
    }
}

/// Whether quotas admit fewer of a DaemonSet's pods than it runs.
fn is_over_quota(trial: &Trial) -> bool {
    let (worlds, id) = (trial.case.worlds, trial.case.workload.id);
    let has_quota = in_namespace(&worlds.current.cluster.quotas, id.namespace).next().is_some();
    let Some(admitted) = trial.admitted().filter(|_| has_quota && trial.is_daemon_set()) else {
        return false;
    };
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
    trial.prepare(&mut scheduler);
    let running = worlds.running(id).count() as u32;
    scheduler.quota_headroom(admitted.shared()).is_some_and(|(pods, _)| pods < running)
}

/// Whether admission would refuse some of its pods.
pub fn is_refused(trial: &Trial) -> bool {
    matches!(trial.schedulability, Schedulability::Refused(_)) || is_over_quota(trial)
}

/// A kubelet does not keep a pod that is larger than its whole node, so that pod takes nobody's room.
fn is_filled_by_a_misfit(node: NodeId, reason: &Reason, scheduler: &Scheduler) -> bool {
    let &Reason::Insufficient { resource, requested, used, allocatable } = reason else {
        return false;
    };
    let behaviour = &scheduler.world().behaviour;
    let requests = scheduler
        .on_node(node)
        .map(|pod| Footprint::of(&scheduler.pod(pod).spec, behaviour).request(resource));
    let of_misfits: i64 = requests.filter(|request| *request > allocatable).sum();
    of_misfits > 0 && requested <= allocatable - (used - of_misfits)
}

/// What reports show of a trial.
pub fn summary(trial: &Trial) -> Landing {
    let nodes = &trial.world.nodes;
    if trial.is_daemon_set() {
        let (eligible, fit) = (trial.eligible(), trial.daemon_fit());
        let pools = by_pool(eligible.ones().filter(|node| !fit.stuck.contains_key(node)), nodes);
        let (wanted, preempting) = (eligible.count_ones(..) as u32, fit.preempting.len() as u32);
        return Landing {
            wanted,
            placed: pools.values().sum(),
            preempting,
            pools: pools.into_iter().collect(),
        };
    }
    let outcome = trial.outcomes().shown();
    let wanted = if matches!(
        trial.schedulability,
        Schedulability::Absent | Schedulability::Unsimulated(_)
    ) {
        0
    } else {
        trial.wanted()
    };
    Landing {
        wanted,
        placed: outcome.placed(),
        preempting: outcome.preempting,
        pools: outcome.pools(nodes).into_iter().collect(),
    }
}
