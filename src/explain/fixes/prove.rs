//! Simulates a proposal, and finds the least of it that is enough.

use std::sync::Arc;

use itertools::Itertools;

use super::{FixStep, Proposal, Proved};
use crate::model::well_known::CPU;
use crate::model::{Node, Sym};
use crate::policy::Policy;
use crate::provision::{NewNode, NodeBuilder, in_zone};
use crate::sim::{NodeId, NodeTable, World};
use crate::trial::demand::Demand;

/// More than this is no small change.
const MOST_NEW_NODES: usize = 256;
const MOST_RECONSIDERED: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Prover<'a> {
    pub demand: &'a Demand,
    pub world: &'a World,
    pub policy: &'a Policy,
    pub builder: &'a NodeBuilder<'a>,
}

impl Prover<'_> {
    pub fn prove(&self, mut proposal: Proposal) -> Option<Proved> {
        proposal.nodes = self.reach(&proposal);
        let lowered = proposal.changes.iter().positions(|it| room_to_lower(it).is_some());
        let lowered = lowered.collect_vec();
        // LimitRanges are asked at the end: they refuse too little, and these searches start from the least.
        lowered.iter().for_each(|at| lower_to(&mut proposal.changes[*at], 1));

        if !proposal.nodes.is_empty() {
            proposal.nodes = self.fewest_nodes(&proposal)?;
        }

        let world = self.world_with(&proposal);
        for at in lowered {
            let steps = room_to_lower(&proposal.changes[at])?;
            let is_enough = |cut: usize| {
                lower_to(&mut proposal.changes[at], steps + 1 - cut);
                self.places(&proposal, &world).is_some()
            };
            let cut = least(steps, is_enough)?;
            lower_to(&mut proposal.changes[at], steps + 1 - cut);
        }
        let nodes = self.places(&proposal, &world)?;
        let is_admitted = proposal.changes.iter().all(|it| room_to_lower(it).is_none())
            || self.demand_with(&proposal).admitted.keeps_to_limit_ranges(&world.cluster);
        is_admitted.then_some((proposal, nodes))
    }

    fn fewest_nodes(&self, proposal: &Proposal) -> Option<Vec<NodeId>> {
        let is_enough = |nodes: &[NodeId]| {
            let fewer = Proposal { nodes: nodes.to_vec(), changes: proposal.changes.clone() };
            self.places(&fewer, &self.world_with(&fewer)).is_some()
        };
        let count = least(proposal.nodes.len(), |count| is_enough(&proposal.nodes[..count]))?;
        let mut nodes = proposal.nodes[..count].to_vec();
        // The last is needed, but one before it may be in a zone that is of no use.
        for at in (0..(count - 1).min(MOST_RECONSIDERED)).rev() {
            let without = [&nodes[..at], &nodes[at + 1..]].concat();
            if is_enough(&without) {
                nodes = without;
            }
        }
        Some(nodes)
    }

    /// All the nodes that it might take, in the order in which to take them.
    fn reach(&self, proposal: &Proposal) -> Vec<NodeId> {
        let (table, promising) = (&self.world.nodes, proposal.nodes.iter().copied());
        if proposal.changes.iter().any(FixStep::adds_nodes) {
            let models = promising.unique_by(|node| table.get(*node).zone()).collect_vec();
            let most = models.len() * self.demand.admitted.count.max(1) as usize;
            return models.into_iter().cycle().take(most.min(MOST_NEW_NODES)).collect();
        }
        if !proposal.changes.iter().any(FixStep::edits_nodes) {
            return Vec::new();
        }
        // Another replica may need another node of the same pools, as when each has a zonal volume.
        let pools = promising.clone().map(|node| table.get(node).pool).unique().collect_vec();
        let others = table.those(|node| {
            pools.contains(&node.pool) && proposal.changes.iter().any(|it| it.would_alter(node))
        });
        promising.chain(others.ones()).unique().collect()
    }

    fn world_with(&self, proposal: &Proposal) -> World {
        if proposal.nodes.is_empty() {
            return self.world.clone();
        }
        let mut cluster = self.world.cluster.clone();
        if !proposal.changes.iter().any(FixStep::adds_nodes) {
            for &id in &proposal.nodes {
                let node = Arc::make_mut(&mut Arc::make_mut(&mut cluster.nodes)[id]);
                proposal.changes.iter().for_each(|it| it.apply_to_node(node));
            }
        }
        // A derived world keeps its pods, so the new nodes' own are placed by `places`.
        for NewNode { node, drivers, .. } in self.new_nodes(proposal) {
            if let Some(drivers) = drivers.filter(|_| self.mounts_volumes()) {
                Arc::make_mut(&mut cluster.storage).csi_nodes.insert(node.name, drivers);
            }
            Arc::make_mut(&mut cluster.nodes).push(Arc::new(node));
        }
        let table = Arc::new(NodeTable::new(cluster.nodes.clone()));
        self.world.derive(cluster, table, true, self.policy)
    }

    fn new_nodes(&self, proposal: &Proposal) -> Vec<NewNode> {
        if !proposal.changes.iter().any(FixStep::adds_nodes) {
            return Vec::new();
        }
        let models = proposal.nodes.iter().map(|id| self.world.nodes.get(*id)).zip(1..);
        let name = |model: &Node, number: usize| format!("{}-new-{number}", model.pool.name).into();
        let zone = proposal.changes.iter().find_map(|step| match step {
            FixStep::AddNodes(_, zone) => *zone,
            _ => None,
        });
        let nodes = models.map(|(model, number)| {
            let moved = in_zone(model, zone, &self.world.cluster.nodes, &self.policy.noise);
            self.builder.like(&moved, name(model, number))
        });
        nodes.collect()
    }

    /// Copying a large cluster's storage is slow, and of no use to a pod without volumes.
    fn mounts_volumes(&self) -> bool {
        !self.demand.admitted.replica(0, &self.world.cluster).pod.volumes.is_empty()
    }

    fn demand_with(&self, proposal: &Proposal) -> Demand {
        let admitted = self.demand.admitted.clone().edited(|pod| {
            proposal.changes.iter().for_each(|it| it.apply_to_pod(Arc::make_mut(&mut pod.spec)));
        });
        Demand { admitted, ..self.demand.clone() }
    }

    fn places(&self, proposal: &Proposal, world: &World) -> Option<Vec<Sym>> {
        let demand = self.demand_with(proposal);
        let mut scheduler = demand.scheduler(world).without_preemption();
        for (id, new) in (self.world.nodes.count()..).zip(self.new_nodes(proposal)) {
            for agent in new.agents {
                scheduler.assume_pod(&Arc::new(agent), id);
            }
        }
        Some(demand.fits(scheduler)?.ones().map(|node| world.nodes.get(node).name).collect())
    }
}

/// The amounts that people would write.
fn step(resource: Sym, from: i64) -> i64 {
    const MEBI: i64 = 1 << 20;
    match from {
        _ if resource == *CPU => 10,
        _ if from > 10 * 1024 * MEBI => 256 * MEBI,
        _ if from > MEBI => MEBI,
        _ => 1,
    }
}

/// How many whole steps there are below a request.
fn room_to_lower(change: &FixStep) -> Option<usize> {
    match *change {
        FixStep::LowerRequest { resource, from, .. } => {
            Some(((from - 1).max(0) / step(resource, from)) as usize)
        }
        _ => None,
    }
}

fn lower_to(change: &mut FixStep, steps: usize) {
    if let FixStep::LowerRequest { resource, from, to, .. } = change {
        *to = steps as i64 * step(*resource, *from);
    }
}

/// The least number from 1 to `most` that is enough, supposing that more is never worse.
fn least(most: usize, mut is_enough: impl FnMut(usize) -> bool) -> Option<usize> {
    if most == 0 {
        return None;
    }
    if is_enough(1) {
        return Some(1);
    }
    if most == 1 || !is_enough(most) {
        return None;
    }
    let (mut too_little, mut enough) = (1, most);
    while enough - too_little > 1 {
        let middle = too_little.midpoint(enough);
        if is_enough(middle) {
            enough = middle;
        } else {
            too_little = middle;
        }
    }
    Some(enough)
}
