//! Why the pods that a simulation leaves waiting have no node.

use crate::explain::funnel::nearest_miss;
use crate::explain::specifics::Specifics;
use crate::explain::unfiltered_reason;
use crate::model::Sym;
use crate::model::words::count;
use crate::settle::Account;
use crate::sim::{Entry, Obstacle, Outcome, Scheduler, World};
use crate::trial::volumes;

/// Each diagnosis asks every filter about every node. This many nodes take a moment.
const MOST_NODE_VISITS: usize = 500_000;

pub struct Stuck {
    pub count: u32,
    /// The first of them, where it has a name of its own.
    pub pod: Option<Sym>,
    pub hindrance: Hindrance,
    pub reason: String,
    /// The scheduler's own words.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindrance {
    /// A bound volume reaches no node that takes pods.
    Volume,
    Obstacle(Obstacle),
    Refused,
    /// A rollout does not get as far as these pods, or they cannot start beside the old ones.
    Stalled,
}

/// How many more pods get a full diagnosis.
pub struct Allowance(usize);

impl Allowance {
    pub fn new(world: &World) -> Self {
        Self(MOST_NODE_VISITS / world.nodes.count().max(1))
    }
}

impl Stuck {
    /// The pods that the scheduler never meets, and those that it places and that cannot start.
    pub fn before_scheduling(account: &Account, world: &World) -> Option<Self> {
        let (mut pods, mut hindrance) = (account.uncreated, Hindrance::Refused);
        let mut reason = account.refusal.as_ref().map(ToString::to_string);
        if let Some(stall) = &account.stall {
            (pods, hindrance) = (pods + stall.detached, Hindrance::Stalled);
            let old_pods = count(stall.old_pods as usize, "old pod");
            let disk = stall.about_disk(world).map(|disk| format!(": {disk}")).unwrap_or_default();
            reason = Some(format!("its rollout stalls with {old_pods} left{disk}"));
        }
        (pods > 0).then_some(Self {
            count: pods,
            pod: None,
            hindrance,
            reason: reason?,
            message: None,
        })
    }

    pub fn of(entry: &Entry, scheduler: &mut Scheduler, allowance: &mut Allowance) -> Option<Self> {
        let (world, (replica, obstacle)) = (scheduler.world(), entry.stuck?);
        let incoming = entry.admitted.replica(replica, &world.cluster);
        let existing = entry.pods.get(replica as usize).map(|pod| scheduler.pod(*pod).id.name);
        let mut stuck = Self {
            count: entry.waiting(),
            pod: existing.or(entry.admitted.replicas_differ().then_some(incoming.pod.id.name)),
            hindrance: Hindrance::Obstacle(obstacle),
            reason: "no node fits; explain says why".to_owned(),
            message: None,
        };
        if allowance.0 > 0 || obstacle != Obstacle::NoNode {
            allowance.0 = allowance.0.saturating_sub(1);
            let examination = scheduler.examine(&incoming);
            let specifics = Specifics::new(scheduler, &incoming.pod, &examination);
            let closest = || match nearest_miss(&specifics)? {
                node if specifics.is_beyond_any_node(node) => Some(specifics.all_details(node)),
                node => {
                    let name = world.nodes.get(node).name;
                    Some(format!("closest is {name}: {}", specifics.all_details(node)))
                }
            };
            stuck.reason = unfiltered_reason(&specifics).or_else(closest).unwrap_or(stuck.reason);
            if let Outcome::Unschedulable { message } = examination.outcome {
                stuck.message = Some(message);
            }
        }
        if obstacle == Obstacle::NoNode {
            if volumes::out_of_reach(&incoming, world).is_some() {
                stuck.hindrance = Hindrance::Volume;
            }
            stuck.reason = volumes::in_the_way(&incoming, world).unwrap_or(stuck.reason);
        }
        Some(stuck)
    }
}
