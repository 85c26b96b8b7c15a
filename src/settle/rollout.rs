//! Rolling updates, by the rules of the Deployment, StatefulSet and DaemonSet controllers.
//!
//! The old pods stay as they are until their controller deletes them. So they hold their room, their host ports, their
//! share of a quota and their disks, and their anti-affinity repels their successors.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::agenda::{alive, daemon_pods};
use super::enqueue::node_of_daemon;
use super::{Occasion, Settling};
use crate::admit::pod::Admitted;
use crate::model::{
    AccessMode, Cluster, Health, ObjectId, Pod, Share, Sym, Workload, WorkloadKind,
};
use crate::sim::{NodeId, PodId, Queue, World};

/// A rollout that has begun.
pub(super) struct Rollout {
    account: usize,
    /// The entries of its new pods that are not all available yet.
    starting: Vec<usize>,
    pace: Pace,
}

enum Pace {
    ByCount(ByCount),
    OneForOne(OneForOne),
}

/// A Deployment keeps the number of its pods between two bounds.
struct ByCount {
    pods: Admitted,
    most: u32,
    least_available: u32,
    created: u32,
    /// The next to go is last, so those that are not available are at the end.
    old: Vec<OldPod>,
    /// A claim of the old pods that only one node can attach.
    disk: Option<ObjectId>,
}

/// A StatefulSet or DaemonSet replaces each pod by its own successor.
struct OneForOne {
    /// How many successors may be on their way at once.
    at_once: usize,
    /// Whether an old pod stays until its successor runs.
    surges: bool,
    /// The old pods that are untouched, each with its successor. The next is last.
    ahead: Vec<(PodId, Admitted)>,
    /// By the entry of its successor: an old pod that waits for it.
    staying: FxHashMap<usize, PodId>,
}

#[derive(Clone, Copy)]
struct OldPod {
    id: PodId,
    /// Absent unless it is available.
    node: Option<NodeId>,
}

/// Where a rollout that cannot finish has stopped.
#[derive(Clone, Debug)]
pub struct Stall {
    /// The old pods that still run.
    pub old_pods: u32,
    /// The new pods that have a node and cannot start, since an old pod holds their disk on another.
    pub detached: u32,
    /// That disk's claim, and the node that holds it.
    pub disk: Option<(Sym, NodeId)>,
}

/// Whether its controller replaces the pods a few at a time when the template changes.
pub fn can_roll(workload: &Workload) -> bool {
    match workload.id.class() {
        WorkloadKind::StatefulSet | WorkloadKind::DaemonSet => !workload.update.waits_for_deletion,
        _ => workload.rollout.is_some() && !workload.update.waits_for_deletion,
    }
}

impl Stall {
    /// The reason, if a disk is in the way.
    pub fn about_disk(&self, world: &World) -> Option<String> {
        let (claim, node) = self.disk?;
        let node = world.nodes.get(node).name;
        Some(format!(
            "its new pod lands on another node, and an old pod keeps disk {claim} attached to {node}"
        ))
    }
}

impl Rollout {
    pub fn is_done(&self) -> bool {
        match &self.pace {
            Pace::ByCount(pace) => pace.old.is_empty() && pace.created == pace.pods.count,
            Pace::OneForOne(pace) => pace.ahead.is_empty() && pace.staying.is_empty(),
        }
    }
}

impl Settling<'_> {
    pub(super) fn start_rollout(&mut self, workload: &Workload, pods: &Admitted) {
        let account = self.account(workload.id, Occasion::Renewed);
        let mut starting = Vec::new();
        let pace = match workload.id.class() {
            WorkloadKind::DaemonSet | WorkloadKind::StatefulSet => {
                Pace::OneForOne(self.one_for_one(workload, pods, &mut starting))
            }
            _ => Pace::ByCount(self.by_count(workload, pods)),
        };
        self.rollouts.push(Rollout { account, starting, pace });
    }

    fn by_count(&mut self, workload: &Workload, pods: &Admitted) -> ByCount {
        let (world, wanted) = (self.scheduler.world(), pods.count);
        let surge = workload.rollout.map_or(0, |it| it.max_surge.rounded_up(wanted));
        let unavailable = workload.rollout.map_or(0, |it| it.max_unavailable.rounded_down(wanted));
        // With neither, no rollout could move, so the controller allows one pod to be missing.
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };

        let mut on_node = FxHashMap::<Option<NodeId>, usize>::default();
        let old = alive(workload, world).sorted_by_key(|(_, pod)| pod.start_time).map(|(id, _)| {
            let node = self.node_if_available(id);
            let neighbours = on_node.entry(node).or_default();
            *neighbours += 1;
            ((node.is_none(), *neighbours), OldPod { id, node })
        });
        let mut old = old.sorted_by_key(|(rank, _)| *rank).map(|(_, pod)| pod).collect_vec();
        // A lower count takes effect before the rollout starts.
        for surplus in old.split_off(old.len().min(wanted as usize)) {
            self.delete(surplus.id);
        }
        let is_shared = |claim: &ObjectId| {
            let mounts = |old: &OldPod| self.scheduler.pod(old.id).claims().contains(claim);
            let mut nodes = old.iter().filter_map(|old| old.node);
            old.iter().all(mounts) && nodes.all_equal()
        };
        let mut disks = pods.pod().claims().filter(|claim| attaches_once(*claim, &world.cluster));
        ByCount {
            pods: pods.clone(),
            most: u32::try_from(u64::from(wanted) + surge).unwrap_or(u32::MAX),
            least_available: u64::from(wanted).saturating_sub(unavailable) as u32,
            created: 0,
            disk: disks.find(is_shared),
            old,
        }
    }

    /// Pods that are missing or not available are made at once. They count among those that are on their way.
    fn one_for_one(
        &mut self,
        workload: &Workload,
        pods: &Admitted,
        starting: &mut Vec<usize>,
    ) -> OneForOne {
        let (world, update) = (self.scheduler.world(), workload.update);
        let own = alive(workload, world);
        let (mut old, successors): (FxHashMap<usize, PodId>, Vec<(usize, Admitted)>);
        if workload.is_daemon_set() {
            let node = |pod: &Pod| world.nodes.named(node_of_daemon(pod)?);
            old = own.filter_map(|(id, pod)| Some((node(pod)?, id))).collect();
            successors = daemon_pods(pods, world);
        } else {
            let own = own.sorted_by_key(|(_, pod)| pod.rank_in_scaling_down()).enumerate();
            old = own
                .map(|(rank, (id, pod))| (index_of(pod, workload).unwrap_or(rank), id))
                .collect();
            successors =
                (0..pods.count).map(|index| (index as usize, pods.after(index, 1))).collect();
        }
        let count = successors.len() as u32;
        let pairs =
            successors.into_iter().map(|(key, new)| (key, old.remove(&key), new)).collect_vec();
        old.into_values().sorted().for_each(|surplus| self.delete(surplus));

        let mut ahead = Vec::new();
        for (key, old, successor) in pairs {
            match old {
                Some(old) if key < update.partition as usize && !workload.is_daemon_set() => {
                    self.queue.doomed.remove(&old);
                }
                Some(old) if self.node_if_available(old).is_some() => ahead.push((old, successor)),
                _ => {
                    old.into_iter().for_each(|old| self.delete(old));
                    starting.push(self.push(successor, Vec::new(), Occasion::Renewed));
                }
            }
        }
        let surge = update.max_surge.map_or(0, |share| share.rounded_up(count));
        let unavailable = update.max_unavailable.unwrap_or(Share::Pods(1)).rounded_up(count);
        let at_once = if surge > 0 { surge } else { unavailable.max(1) } as usize;
        OneForOne { at_once, surges: surge > 0, ahead, staying: FxHashMap::default() }
    }

    /// Takes steps until the rollout has to wait. Returns whether it took any.
    pub(super) fn advance(&mut self, rollout: &mut Rollout) -> bool {
        let mut has_moved = false;
        loop {
            let has_stepped = match &mut rollout.pace {
                Pace::ByCount(pace) => self.step_by_count(pace, &mut rollout.starting),
                Pace::OneForOne(pace) => self.step_one_for_one(pace, &mut rollout.starting),
            };
            if !has_stepped {
                return has_moved;
            }
            self.queue.drain(&mut self.scheduler);
            has_moved = true;
        }
    }

    fn step_by_count(&mut self, pace: &mut ByCount, starting: &mut Vec<usize>) -> bool {
        let total = pace.created + pace.old.len() as u32;
        let more = pace.most.saturating_sub(total).min(pace.pods.count - pace.created);
        if more > 0 {
            let pods = pace.pods.after(pace.created, more);
            starting.push(self.push(pods, Vec::new(), Occasion::Renewed));
            pace.created += more;
            return true;
        }
        let unavailable = |entry: &usize| {
            self.queue.entries[*entry].waiting() + pace.detached(*entry, &self.queue)
        };
        starting.retain(|entry| unavailable(entry) > 0);
        let new_unavailable: u32 = starting.iter().map(unavailable).sum();
        // Old pods that are not available go first, and count as the controller counts them: like any other.
        let spare = (total - new_unavailable).saturating_sub(pace.least_available) as usize;
        let going = pace.old.split_off(pace.old.len().saturating_sub(spare));
        going.iter().for_each(|old| self.delete(old.id));
        !going.is_empty()
    }

    fn step_one_for_one(&mut self, pace: &mut OneForOne, starting: &mut Vec<usize>) -> bool {
        let is_ready = |entry: &mut usize| self.queue.entries[*entry].waiting() == 0;
        let ready = starting.extract_if(.., is_ready).collect_vec();
        let replaced = ready.iter().filter_map(|entry| pace.staying.remove(entry)).collect_vec();
        replaced.iter().for_each(|old| self.delete(*old));
        let mut has_stepped = !replaced.is_empty();
        while starting.len() < pace.at_once
            && let Some((old, successor)) = pace.ahead.pop()
        {
            let entry = self.push(successor, Vec::new(), Occasion::Renewed);
            if pace.surges {
                pace.staying.insert(entry, old);
            } else {
                self.delete(old);
            }
            starting.push(entry);
            has_stepped = true;
        }
        has_stepped
    }

    /// Enters a rollout that cannot finish in its account.
    pub(super) fn stall(&mut self, rollout: Rollout) {
        let (uncreated, stall) = match &rollout.pace {
            Pace::ByCount(pace) => {
                let detached =
                    rollout.starting.iter().map(|it| pace.detached(*it, &self.queue)).sum();
                let disk = pace.disk.zip(pace.holder()).map(|(claim, node)| (claim.name, node));
                let old_pods = pace.old.iter().filter(|old| old.node.is_some()).count() as u32;
                let disk = if detached > 0 { disk } else { None };
                (pace.pods.count - pace.created, Stall { old_pods, detached, disk })
            }
            Pace::OneForOne(pace) => {
                let old_pods = (pace.ahead.len() + pace.staying.len()) as u32;
                (pace.ahead.len() as u32, Stall { old_pods, detached: 0, disk: None })
            }
        };
        let account = &mut self.accounts[rollout.account];
        (account.uncreated, account.stall) = (uncreated, Some(stall));
    }

    fn node_if_available(&self, pod: PodId) -> Option<NodeId> {
        let is_up =
            self.scheduler.is_present(pod) && self.scheduler.pod(pod).health == Health::Ready;
        if is_up { self.scheduler.world().node_of(pod) } else { None }
    }
}

impl ByCount {
    /// The node to which an old pod keeps the disk attached.
    fn holder(&self) -> Option<NodeId> {
        self.disk.and(self.old.first()?.node)
    }

    /// How many pods of an entry have a node on which their disk cannot be attached yet.
    fn detached(&self, entry: usize, queue: &Queue) -> u32 {
        let (Some(holder), entry) = (self.holder(), &queue.entries[entry]) else { return 0 };
        entry.served + entry.placements.iter().filter(|it| it.node != holder).count() as u32
    }
}

/// Whether the claim's volume is a disk that one node at a time can attach. The scheduler does not know that.
fn attaches_once(claim: ObjectId, cluster: &Cluster) -> bool {
    let storage = &cluster.storage;
    let Some(claim) = storage.claims.get(&claim) else { return false };
    let Some(volume) = claim.volume_name.and_then(|name| storage.volumes.get(&name)) else {
        return false;
    };
    let modes =
        if volume.access_modes.is_empty() { &claim.access_modes } else { &volume.access_modes };
    let attaches = |driver| storage.drivers.get(&driver).is_none_or(|it| !it.attaches_nothing);
    modes[..] == [AccessMode::ReadWriteOnce] && volume.driver.is_some_and(attaches)
}

/// Which of a StatefulSet's replicas a pod is, by its name.
fn index_of(pod: &Pod, workload: &Workload) -> Option<usize> {
    let ordinal = pod.id.name.strip_prefix(workload.id.name.as_str())?.strip_prefix('-')?;
    ordinal.parse::<usize>().ok()?.checked_sub(workload.first_ordinal as usize)
}
