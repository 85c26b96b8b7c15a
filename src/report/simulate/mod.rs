//! What `simulate` prints.

mod pools;
mod roll;
mod shrink;
mod text;

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::explain::funnel::{Stage, stages};
use super::{Report, Side};
use crate::model::node_labels::INSTANCE_TYPE;
use crate::model::{Node, Sym, WorkloadId};
use crate::settle::Occasion;
use crate::sim::{NodeId, Obstacle, World};
use crate::simulate::{self as analysis, PoolUsage, Simulation};
pub use text::text;
pub(super) use text::whereabouts;

/// One way in which the queue can end. The real scheduler breaks ties at random, so its nodes may differ.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SimulateReport {
    /// No pod of `items` stays Pending, and no budget blocks a drain.
    pub passed: bool,
    /// After the edits.
    cluster: Side,
    /// What each what-if edit did.
    edits: Vec<String>,
    items: Vec<Item>,
    /// Pods that were Pending before. They compete for room, but do not decide `passed`.
    already_pending: Vec<Item>,
    /// Those that autoscalers are sure to launch. `cluster` does not count them, and `pools` does.
    new_nodes: Vec<NewNode>,
    /// In the order in which they happen.
    preemptions: Vec<Preemption>,
    /// Pods that are evicted and have no controller to bring them back.
    lost: Vec<Lost>,
    /// The PodDisruptionBudgets that hold a drain up.
    budgets: Vec<Budget>,
    fills: Vec<Fill>,
    pools: Vec<Pool>,
    /// With --roll.
    #[serde(skip_serializing_if = "Option::is_none")]
    roll: Option<roll::Roll>,
    /// With --shrink.
    #[serde(skip_serializing_if = "Option::is_none")]
    shrink: Option<shrink::Shrink>,
}

impl Report for SimulateReport {
    const KIND: &'static str = "Simulate";
}

#[derive(Serialize, JsonSchema)]
struct Item {
    workload: WorkloadId,
    origin: Origin,
    /// All the pods of a workload that was given or scaled; of any other, those that needed a node.
    replicas: u32,
    placed: u32,
    /// Its pods that never left their node. For a scaled workload they count as placed.
    untouched: u32,
    #[serde(flatten)]
    spread: Spread,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    moves: Vec<Move>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending: Vec<Pending>,
}

/// Why a workload has pods to place.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Origin {
    /// It is in a file given with -f, or an edit changed its pods.
    Given,
    Scaled,
    Displaced,
    Preempted,
    Pending,
}

/// Counts of pods.
#[derive(Serialize, JsonSchema)]
pub(super) struct Spread {
    nodes: BTreeMap<Sym, usize>,
    pools: BTreeMap<Sym, usize>,
    /// Nodes without a zone are left out.
    zones: BTreeMap<Sym, usize>,
}

#[derive(Serialize, JsonSchema)]
struct Move {
    pod: Sym,
    from: Sym,
    /// Null if it stays Pending.
    to: Option<Sym>,
}

/// Pods that are alike and get no node.
#[derive(Serialize, JsonSchema)]
struct Pending {
    count: u32,
    /// The first of them, if it has a name yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pod: Option<Sym>,
    cause: Cause,
    /// For people: the objection of the node that came closest.
    reason: String,
    /// That version's FailedScheduling text.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Cause {
    Unschedulable,
    /// A bound volume reaches no node that takes pods.
    Volume,
    Refused,
    /// A rollout that cannot finish does not get as far as these pods.
    Rollout,
    Gated,
    NoScheduler,
    Pinned,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewNode {
    name: Sym,
    pool: Sym,
    zone: Option<Sym>,
    /// The cheapest that would do, of those that are known.
    instance_type: Option<Sym>,
}

#[derive(Serialize, JsonSchema)]
struct Preemption {
    /// NAMESPACE/NAME.
    victim: String,
    node: Sym,
    by: WorkloadId,
}

#[derive(Serialize, JsonSchema)]
struct Lost {
    /// NAMESPACE/NAME.
    pod: String,
    node: Sym,
}

#[derive(Serialize, JsonSchema)]
struct Budget {
    /// NAMESPACE/NAME.
    budget: String,
    effect: Effect,
    /// The disruptions that it allows now.
    allowed: u32,
    /// Its pods that the drain evicts.
    pods: Vec<Sym>,
    /// How many of those do not come up again.
    unplaced: u32,
    /// Another budget covers one of the same pods, so the API server refuses to evict it.
    overlaps: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Effect {
    Blocks,
    /// The drain ends only if the pods that cannot come back are evicted last.
    MayBlock,
    /// Its pods go a few at a time.
    Slows,
}

#[derive(Serialize, JsonSchema)]
struct Fill {
    workload: WorkloadId,
    /// How many it has before.
    replicas: u32,
    /// How many more fit without evicting anybody.
    more: usize,
    #[serde(flatten)]
    spread: Spread,
    /// For people: what stops the next one.
    reason: String,
    funnel: Vec<Stage>,
}

#[derive(Serialize, JsonSchema)]
struct Pool {
    name: Sym,
    before: Usage,
    after: Usage,
}

#[derive(Default, PartialEq, Serialize, JsonSchema)]
struct Usage {
    /// Those that take pods. The resources are theirs alone.
    nodes: usize,
    cordoned: usize,
    /// Of `nodes`, those that run only DaemonSet and static pods.
    empty: usize,
    resources: BTreeMap<Sym, Share>,
}

/// In millicores for cpu, and otherwise in bytes or pieces.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
struct Share {
    requested: i64,
    allocatable: i64,
}

impl SimulateReport {
    pub fn tell_new_nodes(&mut self, nodes: &[NodeId], world: &World) {
        let nodes = nodes.iter().map(|node| world.nodes.get(*node)).map(|node| NewNode {
            name: node.name,
            pool: node.pool.name,
            zone: node.zone(),
            instance_type: node.labels.get(*INSTANCE_TYPE),
        });
        self.new_nodes = nodes.collect();
    }

    pub fn of(
        simulation: &Simulation,
        before: BTreeMap<Sym, PoolUsage>,
        cluster: Side,
        edits: Vec<String>,
    ) -> Self {
        let (scheduler, world) = (&simulation.scheduler, simulation.scheduler.world());
        let items = simulation.results.iter().map(|result| Item::of(result, world));
        let (already_pending, items): (Vec<_>, Vec<_>) =
            items.partition(|item| item.origin == Origin::Pending);
        let preemptions = simulation.queue.evictions.iter().map(|eviction| Preemption {
            victim: scheduler.pod(eviction.victim).id.to_string(),
            node: world.nodes.get(eviction.node).name,
            by: simulation.queue.entries[eviction.by].admitted.pod().workload,
        });
        let lost = simulation.lost.iter().map(|it| Lost { pod: it.pod.to_string(), node: it.from });
        let after = analysis::pool_usage(scheduler);
        let pools = before.keys().merge(after.keys()).dedup().map(|name| {
            let [before, after] = [&before, &after].map(|side| side.get(name).map(Usage::of));
            Pool {
                name: *name,
                before: before.unwrap_or_default(),
                after: after.unwrap_or_default(),
            }
        });
        let budgets: Vec<_> = simulation.strains.iter().map(Budget::of).collect();
        let is_blocked = budgets.iter().any(|budget| budget.effect == Effect::Blocks);
        Self {
            passed: !is_blocked && items.iter().all(|item| item.placed >= item.replicas),
            cluster,
            edits,
            items,
            already_pending,
            new_nodes: Vec::new(),
            preemptions: preemptions.collect(),
            lost: lost.collect(),
            budgets,
            fills: simulation.fills.iter().map(|fill| Fill::of(fill, world)).collect(),
            pools: pools.collect(),
            roll: None,
            shrink: None,
        }
    }
}

impl Item {
    fn of(result: &analysis::Placed, world: &World) -> Self {
        let name = |node| world.nodes.get(node).name;
        let moves = result.moves.iter();
        Self {
            workload: result.workload,
            origin: match result.occasion {
                Occasion::Renewed => Origin::Given,
                Occasion::Scaled => Origin::Scaled,
                Occasion::Displaced => Origin::Displaced,
                Occasion::Preempted => Origin::Preempted,
                Occasion::Pending => Origin::Pending,
            },
            replicas: result.wanted,
            placed: result.nodes.len() as u32,
            untouched: result.untouched,
            spread: Spread::of(&result.nodes, world),
            moves: moves
                .map(|it| Move { pod: it.pod, from: it.from, to: it.to.map(name) })
                .collect(),
            pending: result.stuck.iter().map(Pending::of).collect(),
        }
    }
}

impl Spread {
    pub(super) fn of(nodes: &[NodeId], world: &World) -> Self {
        let by = |name: fn(&Node) -> Option<Sym>| {
            let mut counts = BTreeMap::new();
            for name in nodes.iter().filter_map(|node| name(world.nodes.get(*node))) {
                *counts.entry(name).or_default() += 1;
            }
            counts
        };
        Self {
            nodes: by(|it| Some(it.name)),
            pools: by(|it| Some(it.pool.name)),
            zones: by(Node::zone),
        }
    }
}

impl Pending {
    fn of(stuck: &analysis::Stuck) -> Self {
        use analysis::Hindrance;
        Self {
            count: stuck.count,
            pod: stuck.pod,
            cause: match stuck.hindrance {
                Hindrance::Volume => Cause::Volume,
                Hindrance::Stalled => Cause::Rollout,
                Hindrance::Refused | Hindrance::Obstacle(Obstacle::Refused) => Cause::Refused,
                Hindrance::Obstacle(Obstacle::NoNode) => Cause::Unschedulable,
                Hindrance::Obstacle(Obstacle::Gated) => Cause::Gated,
                Hindrance::Obstacle(Obstacle::NoScheduler) => Cause::NoScheduler,
                Hindrance::Obstacle(Obstacle::Pinned) => Cause::Pinned,
            },
            reason: stuck.reason.clone(),
            message: stuck.message.clone(),
        }
    }
}

impl Budget {
    fn of(strain: &analysis::Strain) -> Self {
        Self {
            budget: strain.budget.to_string(),
            effect: match strain.effect {
                analysis::BudgetEffect::Blocks => Effect::Blocks,
                analysis::BudgetEffect::MayBlock => Effect::MayBlock,
                analysis::BudgetEffect::Slows => Effect::Slows,
            },
            allowed: strain.allowed,
            pods: strain.pods.clone(),
            unplaced: strain.unplaced,
            overlaps: strain.overlaps,
        }
    }
}

impl Fill {
    fn of(fill: &analysis::Fill, world: &World) -> Self {
        Self {
            workload: fill.workload,
            replicas: fill.from,
            more: fill.nodes.len(),
            spread: Spread::of(&fill.nodes, world),
            reason: fill.reason.clone(),
            funnel: stages(&fill.funnel),
        }
    }
}

impl Usage {
    fn of(usage: &PoolUsage) -> Self {
        let shares = usage.resources.iter();
        let shares = shares
            .map(|(name, &(requested, allocatable))| (*name, Share { requested, allocatable }));
        Self {
            nodes: usage.nodes,
            cordoned: usage.cordoned,
            empty: usage.empty,
            resources: shares.collect(),
        }
    }
}
