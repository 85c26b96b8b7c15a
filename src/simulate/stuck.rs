//! Why the pods that a simulation leaves waiting have no node.

use crate::admit::pod::{IncomingPod, Refusal};
use crate::explain::funnel::nearest_miss;
use crate::explain::specifics::{Specifics, volume_reach};
use crate::explain::unfiltered_reason;
use crate::model::Sym;
use crate::policy::noise::Noise;
use crate::sim::{Eligibility, Entry, Obstacle, Outcome, Scheduler, World};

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
}

/// How many more pods get a full diagnosis.
pub struct Allowance(usize);

impl Allowance {
    pub fn new(world: &World) -> Self {
        Self(MOST_NODE_VISITS / world.nodes.count().max(1))
    }
}

impl Stuck {
    pub fn refused(count: u32, refusal: Refusal) -> Self {
        Self { count, pod: None, hindrance: Hindrance::Refused, reason: refusal.0, message: None }
    }

    pub fn of(entry: &Entry, scheduler: &mut Scheduler, allowance: &mut Allowance) -> Option<Self> {
        let (world, (replica, obstacle)) = (scheduler.world(), entry.stuck?);
        let incoming = entry.admitted.replica(replica, &world.cluster);
        let existing = entry.pods.get(replica as usize).map(|pod| world.cluster.pods[*pod].id.name);
        let mut stuck = Self {
            count: entry.admitted.count - entry.placements.len() as u32,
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
        if let Some(claim) =
            stranded_claim(&incoming, world).filter(|_| obstacle == Obstacle::NoNode)
        {
            stuck.hindrance = Hindrance::Volume;
            let reach = volume_reach(&incoming.pod, claim, world);
            stuck.reason = format!("{reach}, where no node takes pods");
        }
        Some(stuck)
    }
}

/// A claim whose volume reaches only cordoned nodes, or none.
fn stranded_claim(incoming: &IncomingPod, world: &World) -> Option<Sym> {
    let profile = world.profile_for(&incoming.pod.spec)?;
    let table = &world.nodes;
    incoming.pod.volumes.iter().find_map(|volume| {
        let claim = incoming.pod.claim_of(volume)?;
        let storage = &world.cluster.storage;
        storage.volumes.get(&storage.claims.get(&claim)?.volume_name?)?;
        let mut alone = incoming.clone();
        std::sync::Arc::make_mut(&mut alone.pod).volumes = [volume.clone()].into();
        let reached = Eligibility::of(&alone, profile, world, &Noise::default()).reaching_volumes;
        (reached.is_subset(&table.cordoned) && !reached.is_full()).then_some(claim.name)
    })
}
