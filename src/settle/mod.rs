//! The one routine that places pods together, as the controllers, the scheduler and the autoscalers would.
//!
//! An [`Agenda`] says whose pods must be made or must move. [`Settling::play`] takes it through the scheduler's queue
//! until nothing more can happen, and leaves an [`Account`] for each workload.
//!
//! Say that a node of 4 cpus runs one pod of `web`, of 2 cpus. A change gives `web` a new image, and adds `api`, of
//! 3 cpus. `web` rolls first, since it takes no more room than before: its new pod fits beside the old one, which
//! then goes. `api` finds no node, so it is offered to the autoscalers. If none would launch a node, its account ends
//! one pod short.

mod agenda;
mod enqueue;
mod rollout;

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::admit::pod::{Admitted, Refusal};
use crate::model::{Pod, Turn, WorkloadId};
use crate::provision::{Launch, Outlook, Plan};
use crate::sim::{NodeId, PodId, Queue, Scheduler};
pub use agenda::{Action, Agenda, Member, daemon_nodes, own_pods};
use rollout::Rollout;
pub use rollout::{Stall, can_roll};

pub struct Settling<'w> {
    pub scheduler: Scheduler<'w>,
    pub queue: Queue,
    /// Absent where no autoscaler is asked.
    pub plan: Option<Plan<'w>>,
    pub accounts: Vec<Account>,
    /// By workload, and by whether the pods were Pending anyway.
    account_of: FxHashMap<(WorkloadId, bool), usize>,
    /// How many of the queue's entries are in an account.
    entered: usize,
    /// Those that have not finished.
    rollouts: Vec<Rollout>,
    /// Nodes that are closed until no pod can be placed without them. The next to open are last.
    arrivals: Vec<Vec<NodeId>>,
}

/// What became of one workload's pods.
pub struct Account {
    pub workload: WorkloadId,
    pub occasion: Occasion,
    /// Indices into the queue's entries.
    pub entries: Vec<usize>,
    /// The pods that were never made, since admission refused them or their rollout stalled.
    pub uncreated: u32,
    pub refusal: Option<Refusal>,
    pub stall: Option<Stall>,
    /// The pods that get nodes which do not exist yet.
    pub launched: Vec<Admitted>,
    /// The autoscalers' last answer, unless that was a sure yes.
    pub doubt: Option<Launch>,
}

/// Why a workload has pods to place. Where there are several reasons, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    /// All its pods are made anew.
    Renewed,
    Scaled,
    Displaced,
    Preempted,
    /// They were Pending before the question was asked.
    Pending,
}

impl<'w> Settling<'w> {
    pub fn new(scheduler: Scheduler<'w>, plan: Option<Plan<'w>>) -> Self {
        Self {
            scheduler,
            queue: Queue::default(),
            plan,
            accounts: Vec::new(),
            account_of: FxHashMap::default(),
            entered: 0,
            rollouts: Vec::new(),
            arrivals: Vec::new(),
        }
    }

    /// These groups of nodes join one after another, each when the pods that still wait have nowhere else to go.
    /// A node that was launched for a pod is then not taken by others that had found a place before it came.
    pub fn awaiting(mut self, arrivals: &[Vec<NodeId>]) -> Self {
        arrivals.iter().flatten().for_each(|node| self.scheduler.close(*node));
        self.arrivals = arrivals.iter().rev().cloned().collect();
        self
    }

    /// The controllers act at once, in no fixed order. Here what frees room goes before what takes it, so that a
    /// workload is left short only for want of room in the end.
    pub fn play(mut self, agenda: &Agenda) -> Self {
        let waiting = self.waiting_pods(agenda);
        for member in &agenda.members {
            self.account(member.workload.id, member.occasion());
        }
        let in_turn = |turn| agenda.members.iter().filter(move |member| member.turn() == turn);
        in_turn(Turn::Before).for_each(|member| self.run_to_its_end(member));

        let members = in_turn(Turn::With).collect_vec();
        members.iter().for_each(|member| self.give_up_pods(member));
        agenda.evicted.iter().for_each(|pod| self.scheduler.remove_pod(*pod));
        let world = self.scheduler.world();
        let (daemon_sets, others): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|member| member.workload.is_daemon_set());
        let (growing, modest): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|member| member.takes_more(world));
        let (adding, mut replacing): (Vec<_>, Vec<_>) =
            growing.into_iter().partition(|member| !member.replaces_pods(world));
        for member in daemon_sets.into_iter().chain(modest) {
            self.start(member);
            self.place_what_fits();
        }
        waiting.into_iter().for_each(|(occasion, pods)| self.requeue(occasion, pods));
        adding.into_iter().for_each(|member| self.start(member));
        self.place_what_fits();
        replacing.sort_by_key(|member| Reverse(member.priority()));
        for member in replacing {
            self.start(member);
            self.place_what_fits();
        }
        self.come_to_rest();

        in_turn(Turn::After).for_each(|member| self.run_to_its_end(member));
        while self.open_next_nodes() {}
        self
    }

    /// How many of an account's pods do not run in the end, on a node of today or on one that may come.
    pub fn short(&self, account: &Account) -> u32 {
        let waiting = account.entries.iter().map(|entry| self.queue.entries[*entry].waiting());
        let detached = account.stall.as_ref().map_or(0, |stall| stall.detached);
        waiting.chain([account.uncreated, detached]).fold(0, u32::saturating_add)
    }

    /// The account of a workload's pods, other than those that were Pending anyway.
    pub fn account_of(&self, workload: WorkloadId) -> Option<&Account> {
        self.account_of.get(&(workload, false)).map(|index| &self.accounts[*index])
    }

    /// Every pod that a workload has on a node in the end: those that stayed, and those that were placed.
    pub fn seats_of(&self, workload: WorkloadId) -> Vec<(Arc<Pod>, NodeId)> {
        let world = self.scheduler.world();
        let stayed = world.pods_of(workload).filter_map(|(id, _)| Some((id, world.node_of(id)?)));
        let accounts = [false, true].map(|pending| self.account_of.get(&(workload, pending)));
        let entries = accounts.into_iter().flatten().flat_map(|it| &self.accounts[*it].entries);
        let placed = entries.flat_map(|entry| &self.queue.entries[*entry].placements);
        let all = stayed.chain(placed.map(|placement| (placement.pod_id, placement.node)));
        let present = all.filter(|(id, _)| self.scheduler.is_present(*id));
        present.map(|(id, node)| (self.scheduler.shared_pod(id), node)).collect()
    }

    /// A hook or a CronJob has the cluster to itself, and leaves nothing behind.
    fn run_to_its_end(&mut self, member: &Member) {
        let first = self.queue.entries.len();
        self.start(member);
        self.come_to_rest();
        let entries = self.queue.entries[first..].iter();
        let own = entries.filter(|entry| entry.admitted.pod().workload == member.workload.id);
        for placement in own.flat_map(|entry| &entry.placements) {
            self.scheduler.remove_pod(placement.pod_id);
        }
    }

    /// Empties the queue, and takes the rollout that started last as far as it goes.
    fn place_what_fits(&mut self) {
        self.queue.drain(&mut self.scheduler);
        if let Some(mut rollout) = self.rollouts.pop() {
            self.advance(&mut rollout);
            self.rollouts.extend((!rollout.is_done()).then_some(rollout));
        }
    }

    /// Goes on until no pod can be placed, no rollout can take a step and no node comes.
    fn come_to_rest(&mut self) {
        loop {
            self.queue.drain(&mut self.scheduler);
            let mut rollouts = std::mem::take(&mut self.rollouts);
            let mut has_moved = false;
            for rollout in &mut rollouts {
                has_moved |= self.advance(rollout);
            }
            rollouts.retain(|rollout| !rollout.is_done());
            self.rollouts = rollouts;
            has_moved |= self.queue.retry(&self.scheduler);
            if !(has_moved || (self.queue.has_waiting() && self.open_next_nodes()) || self.launch())
            {
                break;
            }
        }
        self.queue.give_up();
        self.enter_victims();
        for rollout in std::mem::take(&mut self.rollouts) {
            self.stall(rollout);
        }
    }

    fn open_next_nodes(&mut self) -> bool {
        let Some(nodes) = self.arrivals.pop() else { return false };
        nodes.into_iter().for_each(|node| self.scheduler.open(node));
        self.queue.note_room();
        true
    }

    /// Offers the pods that wait to the autoscalers. Returns whether any gets a node.
    fn launch(&mut self) -> bool {
        self.enter_victims();
        let Self { scheduler, queue, plan: Some(plan), accounts, .. } = self else { return false };
        let owners = accounts.iter().enumerate();
        let owners: FxHashMap<usize, usize> = owners
            .flat_map(|(index, account)| account.entries.iter().map(move |entry| (*entry, index)))
            .collect();
        queue.offer(|entry, pods| {
            let launch = plan.would_launch(pods, scheduler);
            let (account, served) = (&mut accounts[owners[&entry]], launch.pods.min(pods.count));
            if !pods.shared().is_created {
                scheduler.charge(pods.pod(), served);
            }
            account.launched.extend((served > 0).then(|| pods.after(0, served)));
            account.doubt = (launch.outlook != Outlook::Yes).then_some(launch);
            served
        })
    }

    /// The index of a workload's account, which is opened if need be.
    fn account(&mut self, workload: WorkloadId, occasion: Occasion) -> usize {
        let key = (workload, occasion == Occasion::Pending);
        let index = *self.account_of.entry(key).or_insert(self.accounts.len());
        match self.accounts.get_mut(index) {
            Some(account) => account.occasion = account.occasion.min(occasion),
            None => self.accounts.push(Account {
                workload,
                occasion,
                entries: Vec::new(),
                uncreated: 0,
                refusal: None,
                stall: None,
                launched: Vec::new(),
                doubt: None,
            }),
        }
        index
    }

    /// Queues pods, and returns their entry. `stand_for` are the existing pods that they take the place of, if any.
    fn push(&mut self, pods: Admitted, stand_for: Vec<PodId>, occasion: Occasion) -> usize {
        self.enter_victims();
        let account = self.account(pods.pod().workload, occasion);
        self.accounts[account].entries.push(self.entered);
        self.queue.push(pods, stand_for);
        self.entered += 1;
        self.entered - 1
    }

    /// Gives an account to the victims of preemption, which the queue takes in by itself.
    fn enter_victims(&mut self) {
        for entry in self.entered..self.queue.entries.len() {
            let workload = self.queue.entries[entry].admitted.pod().workload;
            let account = self.account(workload, Occasion::Preempted);
            self.accounts[account].entries.push(entry);
        }
        self.entered = self.queue.entries.len();
    }

    /// Deletes a pod. Those that wait may fit in its room.
    fn delete(&mut self, pod: PodId) {
        self.scheduler.remove_pod(pod);
        self.queue.note_room();
    }
}
