//! The loss of a zone, of a node or of all spot machines, and what becomes of the pods that ran there.
//!
//! What goes is decided by where pods run now. What comes back is played out: all of them queue at once, beside the
//! pods that stay, and autoscalers launch what they can elsewhere.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{obstacle, volumes};
use crate::model::{Sym, WorkloadId};
use crate::policy::noise::Noise;
use crate::provision::{Plan, Provisioner};
use crate::settle::{Account, Agenda, Settling};
use crate::sim::{Eligibility, NodeId, NodeSet, Scheduler, TieBreak, World};

/// Some nodes that go at once.
#[derive(Clone)]
pub struct Loss {
    pub extent: Extent,
    pub nodes: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Node(Sym),
    Zone(Sym),
    Spot,
}

pub struct Aftermath {
    /// Of the workloads that lose a pod, to the loss or to a preemption that follows it.
    pub hits: Vec<Hit>,
    /// How many nodes autoscalers launch, or well may.
    pub launched: usize,
}

pub struct Hit {
    pub workload: WorkloadId,
    /// Its pods before the loss, those of them on the lost nodes, and those that it lacks in the end.
    pub running: u32,
    pub gone: u32,
    pub short: u32,
    /// What keeps the first of those away, in kind and in words.
    pub want: Option<(Want, String)>,
}

/// What a pod lacks that does not come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Want {
    Controller,
    Admission,
    /// No node that is left reaches its volume.
    Volume,
    /// No node that is left would take it, even if it were empty.
    SuitableNode,
    /// Nodes would, but for what runs on them or near them.
    Room,
}

impl Loss {
    pub fn of_node(node: NodeId, world: &World) -> Self {
        Self { extent: Extent::Node(world.nodes.get(node).name), nodes: vec![node] }
    }

    pub fn of_each_zone(world: &World) -> Vec<Self> {
        let zones = &world.nodes.zones;
        let loss = |(name, zone): (&Sym, u32)| Self {
            extent: Extent::Zone(*name),
            nodes: zones.members(zone).collect(),
        };
        zones.values.iter().zip(0..).map(loss).collect()
    }

    /// Nothing where there are none.
    pub fn of_spot_machines(world: &World, noise: &Noise) -> Option<Self> {
        let labels = noise.spot_labels().filter_map(|(key, value)| {
            let topology = world.nodes.label(key);
            Some(topology.members(topology.domain_named(value)?))
        });
        let nodes = labels.flatten().sorted_unstable().dedup().collect_vec();
        (!nodes.is_empty()).then_some(Self { extent: Extent::Spot, nodes })
    }

    /// Takes the nodes away, with their pods.
    pub fn take_from(&self, scheduler: &mut Scheduler) {
        self.nodes.iter().for_each(|node| scheduler.lose(*node));
    }

    /// What autoscalers can still do: the lost nodes count against no limit, and none like them is to be had.
    pub fn limit<'p>(&self, plan: Plan<'p>) -> Plan<'p> {
        let plan = plan.without_nodes(&self.nodes);
        match self.extent {
            Extent::Node(_) => plan,
            Extent::Zone(zone) => plan.without_zone(zone),
            Extent::Spot => plan.without_spot_machines(),
        }
    }

    /// Under the luckier tie-break, so that a tie decides no finding. Without a provisioner nothing is launched.
    pub fn play(
        &self,
        world: &World,
        provisioner: Option<&Provisioner>,
        noise: &Noise,
    ) -> Aftermath {
        let shortfall = |it: &Aftermath| it.hits.iter().map(|hit| hit.short).sum::<u32>();
        let first = self.play_under(TieBreak::Apart, world, provisioner, noise);
        let depends_on_luck =
            first.hits.iter().any(|hit| matches!(hit.want, Some((Want::Room, _))));
        if !depends_on_luck {
            return first;
        }
        let second = self.play_under(TieBreak::Together, world, provisioner, noise);
        if shortfall(&second) < shortfall(&first) { second } else { first }
    }

    fn play_under(
        &self,
        tie: TieBreak,
        world: &World,
        provisioner: Option<&Provisioner>,
        noise: &Noise,
    ) -> Aftermath {
        let mut scheduler = Scheduler::new(world, tie);
        let evicted = self.nodes.iter().flat_map(|node| scheduler.on_node(*node));
        let agenda = Agenda { evicted: evicted.sorted_unstable().collect(), ..Agenda::default() };
        self.take_from(&mut scheduler);
        let plan = provisioner.filter(|it| it.has_groups()).map(|it| self.limit(it.plan(world)));
        let settling = Settling::new(scheduler, plan).play(&agenda);

        let mut hits = BTreeMap::new();
        let hit_of = |workload| {
            let running =
                world.pods_of(workload).filter(|(_, it)| it.node.is_some() && !it.is_terminating());
            Hit { workload, running: running.count() as u32, gone: 0, short: 0, want: None }
        };
        let evicted = agenda.evicted.iter().map(|id| &world.cluster.pods[*id]);
        for pod in evicted.filter(|pod| !pod.belongs_to_node() && !pod.is_terminating()) {
            let hit = hits.entry(pod.workload).or_insert_with(|| hit_of(pod.workload));
            hit.gone += 1;
            if pod.controller.is_none() {
                hit.short += 1;
                hit.want = Some((Want::Controller, "no controller brings it back".to_owned()));
            }
        }
        let gone = world.nodes.only(self.nodes.iter().copied());
        for account in settling.accounts.iter().filter(|it| settling.short(it) > 0) {
            let hit = hits.entry(account.workload).or_insert_with(|| hit_of(account.workload));
            hit.short += settling.short(account);
            hit.want = want_of(account, &settling, &gone, noise);
        }
        Aftermath {
            hits: hits.into_values().collect(),
            launched: settling.plan.as_ref().map_or(0, Plan::node_count),
        }
    }
}

impl std::fmt::Display for Extent {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Node(name) => write!(f, "node {name}"),
            Self::Zone(name) => write!(f, "zone {name}"),
            Self::Spot => f.write_str("the spot machines"),
        }
    }
}

fn want_of(
    account: &Account,
    settling: &Settling,
    gone: &NodeSet,
    noise: &Noise,
) -> Option<(Want, String)> {
    let (scheduler, world) = (&settling.scheduler, settling.scheduler.world());
    let entries = account.entries.iter().map(|entry| &settling.queue.entries[*entry]);
    let (entry, (replica, _)) = entries.filter_map(|entry| Some((entry, entry.stuck?))).next()?;
    let incoming = entry.admitted.replica(replica, &world.cluster);
    if let Some(refusal) = scheduler.refusal(&incoming) {
        return Some((Want::Admission, refusal.cause));
    }
    let eligibility =
        Eligibility::of(&incoming, world.profile_for(&incoming.pod.spec)?, world, noise);
    let (want, reason) = if eligibility.reaching_volumes.is_subset(gone) {
        let claims = incoming
            .pod
            .claims()
            .map(|claim| volumes::volume_reach(&incoming.pod, claim.name, world));
        (Want::Volume, claims.max_by_key(|reach| reach.contains(" is tied to ")))
    } else if eligibility.nodes.is_subset(gone) {
        (Want::SuitableNode, Some("no other node suits it".to_owned()))
    } else {
        let mut left = eligibility.nodes;
        left.difference_with(gone);
        (Want::Room, obstacle::commonest(scheduler, &incoming, &left, noise))
    };
    let launch = account.doubt.as_ref().filter(|launch| launch.was_asked() && want != Want::Volume);
    Some((want, reason.into_iter().chain(launch.map(|launch| launch.obstacle())).join("; ")))
}
