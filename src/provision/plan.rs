//! The nodes that many pods would get between them. Each pod joins a node that is already planned if it can.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::daemons::Load;
use super::decide::{Attempt, Candidate, Question};
use super::group::{Limit, Machine, NodeGroup, Sight};
use super::karpenter::sizing::estimated_capacity;
use super::pick::suits;
use super::requirements::Requirements;
use super::volumes::Reach;
use super::{NewNode, NodeBuilder, Outlook, Provisioner};
use crate::model::node_labels::NODE_POOL;
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{Labels, Node, Pod, Sym, ValueSet};
use crate::sim::{NodeId, World};

/// The most that Kubernetes supports in one cluster.
const MOST_NODES: usize = 5_000;

pub struct Plan<'a> {
    pub(super) provisioner: &'a Provisioner,
    pub(super) world: &'a World,
    pub(super) lost_zones: Vec<Sym>,
    /// What every new node must meet, whatever its pods ask for.
    shunned: Requirements,
    pub(super) nodes: Vec<PlannedNode<'a>>,
    pub(super) stops_at_doubt: bool,
    /// By group: its limits, once a planned node counts against them.
    limits: FxHashMap<Sym, Vec<Limit>>,
}

pub(super) struct PlannedNode<'a> {
    pub group: &'a NodeGroup,
    pub candidate: Candidate,
    /// As its cheapest machine would have them.
    pub labels: Labels,
    pub pods: Vec<(Arc<Pod>, u32)>,
    load: Load,
    /// What it counts against each limit of its group.
    charges: Vec<i64>,
}

impl<'a> PlannedNode<'a> {
    fn cheapest(&self) -> Option<&'a Machine> {
        self.group.machines.get()?.get(*self.candidate.machines.first()?)
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(provisioner: &'a Provisioner, world: &'a World) -> Self {
        let lost_zones = world.cluster.launch_context.lost_zones.clone();
        Self {
            provisioner,
            world,
            lost_zones,
            shunned: Requirements::default(),
            nodes: Vec::new(),
            stops_at_doubt: false,
            limits: FxHashMap::default(),
        }
    }

    /// Nothing is launched in this zone.
    pub fn without_zone(mut self, zone: Sym) -> Self {
        self.lost_zones.push(zone);
        self
    }

    pub fn without_spot_machines(mut self) -> Self {
        for (key, value) in self.provisioner.policy.noise.spot_labels() {
            self.shunned.add(key, ValueSet::all_but([value]));
        }
        self
    }

    /// These nodes are gone, so they leave room under their groups' limits.
    pub fn without_nodes(mut self, nodes: &[NodeId]) -> Self {
        for node in nodes.iter().map(|node| self.world.nodes.get(*node)) {
            let name = node.labels.get(*NODE_POOL).or(node.group);
            let Some(group) = self.provisioner.groups.iter().find(|group| Some(group.name) == name)
            else {
                continue;
            };
            let capacity = estimated_capacity(&node.labels, &node.allocatable);
            for limit in self.limits.entry(group.name).or_insert_with(|| group.limits.clone()) {
                limit.used = (limit.used - limit.charge_for(&capacity)).max(0);
            }
        }
        self
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// For a caller that builds the nodes: a workload gets no further than its first pod that is in doubt.
    pub fn of_sure_nodes(self) -> Self {
        Self { stops_at_doubt: true, ..self }
    }

    /// How much of a limited resource a group's nodes have, with those planned.
    pub fn use_of(&self, group: Sym, resource: Sym) -> Option<i64> {
        Some(self.limits.get(&group)?.iter().find(|limit| limit.resource == resource)?.used)
    }

    pub(super) fn is_full(&self) -> bool {
        self.nodes.len() >= MOST_NODES
    }

    pub(super) fn question<'q>(&'q self, group: &'q NodeGroup, load: &'q Load) -> Question<'q> {
        let limits = self.limits.get(&group.name).unwrap_or(&group.limits);
        let (provisioner, world) = (self.provisioner, self.world);
        Question {
            provisioner,
            world,
            group,
            limits,
            lost_zones: &self.lost_zones,
            shunned: &self.shunned,
            load,
        }
    }

    /// Plans a node for one pod, and gives its index.
    pub(super) fn open(
        &mut self,
        group: &'a NodeGroup,
        mut candidate: Candidate,
        attempt: &Attempt,
        load: &Load,
    ) -> usize {
        let labels = self.question(group, load).labels_of(&candidate, self.nodes.len());
        // What has been counted as a domain must not change as the node grows.
        for key in
            attempt.rules.iter().map(|rule| rule.key).chain([*ZONE]).filter(|it| *it != *HOSTNAME)
        {
            if let Some(value) = labels.get(key) {
                candidate.narrowed.add(key, ValueSet::of([value]));
            }
        }
        let charges = vec![0; group.limits.len()];
        self.nodes.push(PlannedNode {
            group,
            candidate,
            labels,
            pods: Vec::new(),
            load: load.clone(),
            charges,
        });
        self.charge(self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    /// Makes room for one more pod on a planned node, with a larger machine if need be.
    pub(super) fn join(&mut self, index: usize, attempt: &Attempt, load: &Load) -> bool {
        let node = &self.nodes[index];
        if attempt.relaxation.untolerated(&node.group.taints).is_some()
            || attempt.relaxation.is_tied_to_nodes()
            || load.port_shared_with(&node.load).is_some()
            || !attempt.rules.iter().all(|rule| rule.allows(&node.labels, &attempt.required))
        {
            return false;
        }
        let load = node.load.clone().plus(load);
        let question = self.question(node.group, &load);
        let without_it = question.limits.iter().zip(&node.charges);
        let limits =
            without_it.map(|(it, charge)| Limit { used: it.used - charge, ..*it }).collect_vec();
        let question = Question { limits: &limits, ..question };
        let Some(candidate) =
            attempt.ways.iter().find_map(|way| grown(&node.candidate, attempt, way, &question))
        else {
            return false;
        };
        let labels = question.labels_of(&candidate, index);
        let node = &mut self.nodes[index];
        (node.candidate, node.labels, node.load) = (candidate, labels, load);
        self.charge(index);
        true
    }

    fn charge(&mut self, index: usize) {
        let group = self.nodes[index].group;
        let node = &mut self.nodes[index];
        let machine = node.cheapest();
        let limits = self.limits.entry(group.name).or_insert_with(|| group.limits.clone());
        for (limit, charged) in limits.iter_mut().zip(&mut node.charges) {
            let charge = match machine {
                Some(machine) => limit.charge_for(&machine.capacity),
                None if limit.counts_nodes() => 1,
                None => node.load.request(limit.resource),
            };
            limit.used += charge - std::mem::replace(charged, charge);
        }
    }

    /// The nodes that are sure to come, named `POOL-new-N`.
    pub fn new_nodes(&self) -> Vec<NewNode> {
        let cluster = &self.world.cluster;
        let builder = NodeBuilder::new(cluster, &self.provisioner.policy.noise);
        let mut taken: FxHashSet<Sym> = cluster.nodes.iter().map(|node| node.name).collect();
        let mut last_number = FxHashMap::<Sym, usize>::default();
        let sure = self.nodes.iter().filter(|node| node.candidate.outlook == Outlook::Yes);
        let nodes = sure.filter_map(|planned| {
            let (group, machine) = (planned.group, planned.cheapest()?);
            let number = last_number.entry(group.pool.name).or_default();
            let name = loop {
                *number += 1;
                let name = Sym::from(format!("{}-new-{number}", group.pool.name));
                if taken.insert(name) {
                    break name;
                }
            };
            let described;
            let model = match &machine.model {
                Some(model) => &**model,
                None => {
                    // It gets the drivers and the features of its pool's other nodes.
                    let peer = group.models.first().or(cluster.nodes.first());
                    described = Node {
                        name: peer.map_or(name, |peer| peer.name),
                        declared_features: peer
                            .map(|it| it.declared_features.clone())
                            .unwrap_or_default(),
                        attach_limits: peer.map(|it| it.attach_limits.clone()).unwrap_or_default(),
                        pool: group.pool,
                        labels: planned.labels.with(*HOSTNAME, None),
                        taints: group.taints.clone(),
                        allocatable: machine.allocatable.clone(),
                        ..Node::default()
                    };
                    &described
                }
            };
            Some(builder.with_agents(model, name, machine.overhead.pods.iter()))
        });
        nodes.collect()
    }
}

/// The node with one more pod on it, whose requests `question` already counts.
fn grown(
    node: &Candidate,
    attempt: &Attempt,
    way: &Reach,
    question: &Question,
) -> Option<Candidate> {
    // Nothing says that a node of unknown size is full.
    if question.group.sight == Sight::Nothing {
        return question.check_size(&node.narrowed, &[]).is_ok().then(|| node.clone());
    }
    let mut narrowed: Requirements = node.narrowed.clone();
    question.narrow(&mut narrowed, &attempt.wanted, None).ok()?;
    for (claim, place) in way {
        question.narrow(&mut narrowed, place, Some(*claim)).ok()?;
    }
    if node.machines.is_empty() {
        let unseen = question.pick_machines(narrowed).ok()?;
        return Some(Candidate { narrowed: unseen.narrowed, ..node.clone() });
    }
    let (machines, picked) = (question.machines(), question.picked_labels(&narrowed));
    let will_do = |it: &usize| {
        let machine = &machines[*it];
        question.holds(machine)
            && suits(machine, &picked, &narrowed)
            && question.broken_limit(machine).is_none()
    };
    // A cheaper machine that will not do now never will.
    let machines = node.machines[node.machines.iter().position(will_do)?..].to_vec();
    Some(Candidate { outlook: node.outlook, narrowed, machines, doubt: node.doubt.clone() })
}
