//! All that has to move, settled once. Each trial then replays as much of that as can matter to its workload.
//!
//! Most workloads fare the same beside the others as alone, and are tried under the load that runs. One that fares
//! better or worse is tried under the load as it settles.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Trial;
use super::movers::{self, Mover};
use super::worlds::{Undone, Worlds};
use crate::admit::pod::Admitted;
use crate::model::{Phase, Pod, Turn, Workload, WorkloadId};
use crate::provision::{Outlook, Plan};
use crate::settle::{Agenda, Member, Settling};
use crate::sim::{Eligibility, NodeId, Scheduler, TieBreak, World};

/// Up to this many drifts that compete for room are told apart as causes. Beyond, a workload that is crowded out is
/// put down to its own: a list of hundreds tells a reader nothing, and finding it takes time by their square.
const MOST_RIVAL_DRIFTS: usize = 24;

type Seats = Vec<(Arc<Pod>, NodeId)>;

#[derive(Default)]
pub struct Together {
    agenda: Agenda,
    settled: BTreeMap<WorkloadId, Settled>,
    /// The other workloads, of which pods that were Pending get a node.
    rescued: Vec<(WorkloadId, Seats)>,
    /// The drifts that set workloads in motion, and for each those workloads.
    drifts: Undone,
    by_drift: FxHashMap<usize, Vec<WorkloadId>>,
    /// Those of `drifts` that take room.
    rivals: Vec<usize>,
    /// The pods that get new nodes.
    launched: Vec<(WorkloadId, Admitted)>,
    /// What `short_beside_preemptors` has worked out.
    beside_preemptors: OnceLock<FxHashMap<WorkloadId, Shortfall>>,
    world: OnceLock<Arc<World>>,
}

/// What became of one mover.
pub struct Settled {
    pub mover: Mover,
    pub shortfall: Shortfall,
    seats: Seats,
    /// How its shortfall compares with the one that it would have alone.
    beside_others: OnceLock<Ordering>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shortfall {
    /// Pods that do not run in the end.
    pub pods: u32,
    /// Pods whose new nodes may not come.
    in_doubt: u32,
}

impl Together {
    pub fn new(worlds: &Worlds) -> Self {
        let (evicted, mut displaced) = movers::displaced(worlds);
        let mut all = movers::edited(worlds);
        for mover in &mut all {
            mover.drifts.extend(displaced.remove(&mover.member.workload.id).unwrap_or_default());
        }
        let workloads = &worlds.current.cluster.workloads;
        all.extend(displaced.into_iter().filter_map(|(id, drifts)| {
            Some(Mover::displaced(workloads.get(&id)?, drifts, worlds))
        }));
        let mut together = Self { drifts: worlds.only([]), ..Self::default() };
        if all.is_empty() {
            return together;
        }
        let members = all.iter().filter(|mover| mover.is_edited).map(|mover| mover.member.clone());
        together.agenda =
            Agenda { members: members.collect(), ..Agenda::evicting(&evicted, &worlds.current) };
        let agenda = together.agenda.clone();
        settle(&agenda, worlds, |settling| together.record(all, settling, worlds));
        together
    }

    fn record(&mut self, movers: Vec<Mover>, settling: &Settling, worlds: &Worlds) {
        for mover in movers {
            let (id, stays) = (mover.member.workload.id, mover.member.turn() == Turn::With);
            let is_rival = stays && !(mover.is_edited && mover.member.takes_less(&worlds.current));
            for &drift in &mover.drifts {
                self.drifts.insert(drift);
                self.by_drift.entry(drift).or_default().push(id);
                if is_rival && movers::takes_room(&worlds.drifts[drift]) {
                    self.rivals.push(drift);
                }
            }
            let (shortfall, seats) = (shortfall_of(id, settling), settling.seats_of(id));
            self.settled
                .insert(id, Settled { mover, shortfall, seats, beside_others: OnceLock::new() });
        }
        self.rivals.sort_unstable();
        self.rivals.dedup();
        for account in &settling.accounts {
            let (id, settled) = (account.workload, self.settled.get(&account.workload));
            if settled.is_none_or(|it| it.mover.member.turn() == Turn::With) {
                self.launched.extend(account.launched.iter().map(|pods| (id, pods.clone())));
            }
            let mut entries = account.entries.iter().map(|entry| &settling.queue.entries[*entry]);
            if settled.is_none() && entries.any(|entry| !entry.placements.is_empty()) {
                self.rescued.push((id, settling.seats_of(id)));
            }
        }
    }

    /// Nothing unless the workload has pods to place.
    pub fn of(&self, workload: &Workload) -> Option<&Settled> {
        if workload.given { None } else { self.settled.get(&workload.id) }
    }

    pub fn agenda(&self) -> &Agenda {
        &self.agenda
    }

    /// Whether the workload is left shorter beside the others than alone, or less short.
    fn beside_others(&self, workload: &Workload, worlds: &Worlds) -> Ordering {
        let Some(settled) = self.of(workload) else { return Ordering::Equal };
        let Mover { member, is_edited, .. } = &settled.mover;
        let has_others = self.settled.len() + self.rescued.len() > 1
            || self.launched.iter().any(|(id, _)| *id != workload.id);
        if !has_others || member.turn() == Turn::Before {
            return Ordering::Equal;
        }
        *settled.beside_others.get_or_init(|| {
            let mut alone = self.agenda.only(member.clone(), &worlds.current);
            alone.members.retain(|_| *is_edited);
            let alone = settle(&alone, worlds, |it| shortfall_of(workload.id, it));
            let is_really_less =
                || self.short_beside_preemptors(workload.id, worlds).is_none_or(|it| it < alone);
            match settled.shortfall.cmp(&alone) {
                Ordering::Less if !is_really_less() => Ordering::Equal,
                order => order,
            }
        })
    }

    /// A workload that seems to be left short may preempt and go on. The room that it seems to leave is then not to be
    /// had, so the others are settled again with its pods where they run. Nothing if there is no such workload.
    fn short_beside_preemptors(&self, workload: WorkloadId, worlds: &Worlds) -> Option<Shortfall> {
        let shortfalls = self.beside_preemptors.get_or_init(|| {
            let mut agenda = self.agenda.clone();
            agenda.members.retain(|member| {
                let is_short = self.settled[&member.workload.id].shortfall.pods > 0;
                !(is_short && may_go_on_by_preempting(member, worlds))
            });
            if agenda.members.len() == self.agenda.members.len() {
                return FxHashMap::default();
            }
            let others = agenda.members.iter().map(|member| member.workload.id);
            settle(&agenda, worlds, |it| others.map(|id| (id, shortfall_of(id, it))).collect())
        });
        shortfalls.get(&workload).copied()
    }

    pub fn is_crowded_out(&self, workload: &Workload, worlds: &Worlds) -> bool {
        self.beside_others(workload, worlds) == Ordering::Greater
    }

    /// The drifts that take room, if they are too many to be told apart as causes.
    pub fn many_rivals(&self) -> &[usize] {
        if self.rivals.len() > MOST_RIVAL_DRIFTS { &self.rivals } else { &[] }
    }

    /// The drifts that may be to blame if a workload is left short: those that move it, and those that crowd it out.
    pub fn suspects(&self, workload: &Workload, worlds: &Worlds) -> impl Iterator<Item = usize> {
        let own = self.of(workload).map_or(&[][..], |settled| &settled.mover.drifts);
        let names_rivals = self.many_rivals().is_empty() && self.is_crowded_out(workload, worlds);
        own.iter().chain(if names_rivals { &self.rivals[..] } else { &[] }).copied()
    }

    /// The current world under the settled load, if that is where to try the workload.
    pub fn world_for(
        &self,
        workload: &Workload,
        undone: &Undone,
        worlds: &Worlds,
    ) -> Option<&Arc<World>> {
        let is_wanted = self.beside_others(workload, worlds) != Ordering::Equal
            && !self.drifts.is_subset(undone);
        is_wanted.then(|| self.settled_world(worlds))
    }

    /// Every pod keeps its index: those that settled anew stay behind as terminating ones without a node.
    fn settled_world(&self, worlds: &Worlds) -> &Arc<World> {
        self.world.get_or_init(|| {
            let world = &worlds.current;
            let mut pods = world.cluster.pods.to_vec();
            for (workload, seats) in self.seats() {
                for (id, _) in world.pods_of(workload) {
                    let pod = &mut pods[id];
                    (pod.node, pod.nominated_node, pod.phase) = (None, None, Phase::Terminating);
                }
                pods.extend(
                    seats.iter().map(|(pod, node)| pod.on_node(world.nodes.get(*node).name)),
                );
            }
            Arc::new(world.with_pods(pods, worlds.policy))
        })
    }

    /// Each workload that ends up with other pods than it has, with all that it then has on nodes.
    pub fn seats(&self) -> impl Iterator<Item = (WorkloadId, &Seats)> {
        let settled = self.settled.iter().map(|(id, settled)| (*id, &settled.seats));
        settled.chain(self.rescued.iter().map(|(id, seats)| (*id, seats)))
    }

    /// The workloads that get new nodes.
    pub fn launching(&self) -> impl Iterator<Item = WorkloadId> {
        self.launched.iter().map(|(id, _)| *id)
    }

    /// Whether the trial's world has another workload's pods as they settle, and not as they run.
    pub fn has_moved(&self, other: WorkloadId, undone: &Undone) -> bool {
        let drifts = self.settled.get(&other).map(|settled| &settled.mover.drifts);
        drifts.is_some_and(|drifts| !drifts.iter().any(|drift| undone.contains(*drift)))
    }

    /// Gives the other workloads the pods that they have in the trial's world. Under the load that runs, only those
    /// matter whose edits the trial's pod can see through a selector: `seen`.
    pub fn arrange(
        &self,
        trial: &Trial,
        seen: impl FnOnce() -> Vec<WorkloadId>,
        scheduler: &mut Scheduler,
    ) {
        let (own, world) = (trial.case.workload.id, &trial.case.worlds.current);
        if trial.is_settled {
            let undone = trial.undone.intersection(&self.drifts);
            for &other in
                undone.flat_map(|drift| &self.by_drift[&drift]).unique().filter(|id| **id != own)
            {
                scheduler.remove_pods_of(other);
                for (id, pod) in world.pods_of(other) {
                    world
                        .node_of(id)
                        .map(|node| scheduler.assume_pod(&Arc::new(pod.clone()), node));
                }
            }
        } else if !self.settled.is_empty() {
            for other in seen().into_iter().filter(|other| self.has_moved(*other, &trial.undone)) {
                scheduler.remove_pods_of(other);
                for (pod, node) in &self.settled[&other].seats {
                    scheduler.assume_pod(pod, *node);
                }
            }
        }
    }

    /// Plans the nodes that other workloads get, since those count against the same limits and quotas.
    pub fn launch_for_others(&self, trial: &Trial, plan: &mut Plan, scheduler: &mut Scheduler) {
        let launched = if trial.is_settled { &self.launched[..] } else { &[] };
        for (other, pods) in launched.iter().filter(|(id, _)| *id != trial.case.workload.id) {
            if !self.settled.contains_key(other) || self.has_moved(*other, &trial.undone) {
                let served = plan.would_launch(pods, scheduler).pods;
                scheduler.charge(pods.pod(), if pods.shared().is_created { 0 } else { served });
            }
        }
    }
}

/// Nobody is preempted here. A workload that is left short is tried again with preemption, which has its own rule.
fn settle<T>(agenda: &Agenda, worlds: &Worlds, read: impl FnOnce(&Settling) -> T) -> T {
    let scheduler = Scheduler::new(&worlds.current, TieBreak::Apart).without_preemption();
    let provisioner = worlds.provisioner(&worlds.only([]));
    let plan = provisioner.has_groups().then(|| provisioner.plan(&worlds.current));
    read(&Settling::new(scheduler, plan).play(agenda))
}

/// Whether it outranks some pod, and some node would take one of its own if that were empty.
fn may_go_on_by_preempting(member: &Member, worlds: &Worlds) -> bool {
    let (world, Ok(pods)) = (&*worlds.current, &member.pods) else { return false };
    let Some(profile) = world.profile_for(&pods.pod().spec) else { return false };
    member.priority() > world.lowest_priority()
        && !Eligibility::with_every_taint(pods.shared(), profile, world).nodes.is_clear()
}

fn shortfall_of(workload: WorkloadId, settling: &Settling) -> Shortfall {
    let Some(account) = settling.account_of(workload) else { return Shortfall::default() };
    let is_open = account.doubt.as_ref().is_some_and(|launch| launch.outlook == Outlook::Open);
    let launched = account.launched.iter().map(|pods| pods.count);
    Shortfall { pods: settling.short(account), in_doubt: if is_open { launched.sum() } else { 0 } }
}
