//! One scheduling attempt with everything recorded: the same plan as a placement, asked about every node.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::cycle_state::{CycleState, PreFilterResult};
use super::failure::{self, Attempt, NO_NODES, NO_VICTIMS, NOT_HELPFUL, Reasons};
use super::preemption::{self, Futile, Preemption};
use super::scores::Scorers;
use super::state::State;
use super::{NodeId, Obstacle, Reason, Rejection, Scheduler, kubelet};
use crate::admit::pod::{IncomingPod, Refusal};
use crate::model::Sym;
use crate::model::profile::{Plugin, Point};

#[derive(Clone, Debug)]
pub struct Examination {
    pub outcome: Outcome,
    /// By node. Empty when the pod never reaches the filters.
    pub nodes: Vec<NodeVerdict>,
    /// For each hard spread constraint: its key, and the pods that it counts in each domain.
    pub spread: Vec<(Sym, BTreeMap<Sym, i64>)>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// Every node tied for the top score.
    Fits {
        best: Vec<NodeId>,
    },
    Preempts {
        message: String,
        preemption: Preemption,
    },
    Unschedulable {
        message: String,
    },
    /// A quota lets the API server create no more such pods.
    Refused(Refusal),
    Gated,
    NoScheduler,
    /// It names its node: which one, if that exists, and what its kubelet would object to.
    Pinned {
        node: Option<NodeId>,
        rejections: Vec<Rejection>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct NodeVerdict {
    /// Every failing filter. The first is the one that the scheduler reports.
    pub rejections: Vec<Rejection>,
    /// Weighted, in the profile's order, for a feasible node. A plugin that skips the pod is absent.
    pub scores: Vec<(Plugin, i64)>,
}

impl NodeVerdict {
    pub fn is_feasible(&self) -> bool {
        self.rejections.is_empty()
    }

    pub fn total(&self) -> i64 {
        self.scores.iter().map(|(_, score)| score).sum()
    }
}

impl<'w> Scheduler<'w> {
    /// What the scheduler would make of the pod now. Nothing is placed.
    pub fn examine(&mut self, incoming: &IncomingPod) -> Examination {
        let unfiltered = |outcome| Examination { outcome, nodes: Vec::new(), spread: Vec::new() };
        if let Some(refusal) = self.refusal(incoming) {
            return unfiltered(Outcome::Refused(refusal));
        }
        if let Some(name) = incoming.pod.node {
            let node = self.world().nodes.named(name);
            let rejections = node
                .map(|node| kubelet::rejections(&incoming.pod, node, &self.state))
                .unwrap_or_default();
            return unfiltered(Outcome::Pinned { node, rejections });
        }
        let mut cycle = match self.profile_for(&incoming.pod) {
            Ok(profile) => CycleState::new(incoming, profile, &self.state),
            Err(Obstacle::Gated) => return unfiltered(Outcome::Gated),
            Err(_) => return unfiltered(Outcome::NoScheduler),
        };
        let error = cycle.error(&mut self.state);
        let pre_filter = error.clone().map_or_else(|| cycle.pre_filter(self.world()), Err);
        let mut nodes = self.filter(&mut cycle, &pre_filter);
        self.score(&cycle, &mut nodes);
        let feasible = || (0..nodes.len()).filter(|node| nodes[*node].is_feasible());
        let outcome = match (
            self.feasible_nomination(&mut cycle),
            feasible().map(|node| nodes[node].total()).max(),
        ) {
            (Some(node), _) => Outcome::Fits { best: vec![node] },
            (_, Some(highest)) => Outcome::Fits {
                best: feasible().filter(|node| nodes[*node].total() == highest).collect(),
            },
            _ if nodes.is_empty() => Outcome::Unschedulable { message: NO_NODES.to_owned() },
            _ => match error {
                Some(error) => Outcome::Unschedulable {
                    message: error.reasons[0].message(&self.world().behaviour).into_owned(),
                },
                None => self.fail(&mut cycle, &pre_filter, &nodes),
            },
        };
        let spread = (cycle.filters.spread.iter())
            .flat_map(|spread| &spread.constraints)
            .map(|constraint| (constraint.tally.key, constraint.counts()))
            .collect();
        Examination { outcome, nodes, spread }
    }

    fn filter(
        &mut self,
        cycle: &mut CycleState<'w>,
        pre_filter: &Result<Option<PreFilterResult>, Rejection>,
    ) -> Vec<NodeVerdict> {
        let searched = cycle.searched_nodes(&self.state);
        let judge = |node| {
            let all = |cycle: &CycleState<'w>, state: &State<'w>| {
                Some(cycle.rejections(node, state).collect::<Vec<_>>())
                    .filter(|all| !all.is_empty())
            };
            let mut rejections =
                cycle.with_nominees(node, &mut self.state, all).unwrap_or_default();
            match pre_filter {
                Err(rejection) => rejections.insert(0, rejection.clone()),
                _ if !self.state.open.contains(node) || self.state.cordoned.contains(&node) => {
                    rejections.insert(0, Rejection::of(Plugin::NodeUnschedulable, Reason::Cordoned))
                }
                Ok(Some(PreFilterResult { by, .. }))
                    if !searched.contains(node) && rejections.is_empty() =>
                {
                    rejections.push(Rejection::of(by[0], Reason::NotNamed(by.clone())));
                }
                _ => {}
            }
            NodeVerdict { rejections, scores: Vec::new() }
        };
        (0..searched.len()).map(judge).collect()
    }

    fn score(&self, cycle: &CycleState<'w>, nodes: &mut [NodeVerdict]) {
        let feasible: Vec<_> = (0..nodes.len())
            .filter(|node| nodes[*node].is_feasible())
            .map(|node| (node, 1))
            .collect();
        if feasible.is_empty() {
            return;
        }
        let (scorers, mut relative) = (Scorers::new(cycle, &self.state), Vec::new());
        for &enabled in scorers.enabled() {
            let mut local = vec![0; nodes.len()];
            if scorers.add_local(enabled, 0, &mut local, cycle, self.state.amounts()) {
                feasible
                    .iter()
                    .for_each(|&(node, _)| nodes[node].scores.push((enabled.plugin, local[node])));
            }
            scorers.relative(enabled.plugin, &feasible, cycle, &mut relative);
            for (&(node, _), score) in feasible.iter().zip(&relative) {
                nodes[node].scores.push((enabled.plugin, i64::from(enabled.weight) * score));
            }
        }
    }

    /// No node is feasible: counts the reasons, and tries preemption.
    fn fail(
        &mut self,
        cycle: &mut CycleState<'w>,
        pre_filter: &Result<Option<PreFilterResult>, Rejection>,
        nodes: &[NodeVerdict],
    ) -> Outcome {
        let world = self.world();
        let behaviour = &world.behaviour;
        let ineligible = preemption::ineligibility(cycle, &mut self.state);
        let may_preempt = ineligible.is_none()
            && cycle.profile.runs(Plugin::DefaultPreemption, Point::PostFilter);
        let (mut filters, mut futile, mut options) =
            (Reasons::default(), Reasons::default(), Vec::new());
        // The filters run on it first, whatever the PreFilters name.
        let nominated = cycle.pod.nominated_node.and_then(|name| world.nodes.named(name));
        for (node, verdict) in nodes.iter().enumerate() {
            let rejection = &verdict.rejections[0];
            let left_out = pre_filter
                .as_ref()
                .ok()
                .and_then(Option::as_ref)
                .filter(|narrowing| !narrowing.nodes.contains(node) && Some(node) != nominated);
            match left_out {
                Some(PreFilterResult { by, .. })
                    if behaviour.narrowed_nodes_name_plugins
                        || behaviour.narrowed_nodes_filtered_out =>
                {
                    // The scheduler names every plugin that has objected so far.
                    let objector = nominated.map(|node| nodes[node].rejections[0].plugin);
                    let by =
                        by.iter().copied().chain(objector).sorted_by_key(|it| it.name()).dedup();
                    filters.add(Reason::NotNamed(by.collect()).message(behaviour));
                }
                Some(_) => {}
                None => filters.add_rejection(rejection, behaviour),
            }
            let might_help = match left_out {
                Some(_) => behaviour.preemption_tries_narrowed_nodes,
                None => rejection.is_resolvable(behaviour),
            };
            if !may_preempt || !might_help {
                futile.add(NOT_HELPFUL);
                continue;
            }
            match preemption::try_node(cycle, node, &mut self.state) {
                Ok(option) => options.push(option),
                Err(Futile::NoVictims) => futile.add(NO_VICTIMS),
                Err(Futile::StillRejected(rejection)) => {
                    futile.add_rejection(&rejection, behaviour)
                }
            }
        }
        let filters = match pre_filter {
            Err(rejection) => {
                failure::sentence(nodes.len(), &rejection.reasons[0].message(behaviour))
            }
            Ok(_) => filters.sentence(nodes.len()),
        };
        let chosen = preemption::cheapest(options, self.tie, &self.state);
        let attempt = match &chosen {
            Some(chosen) => Attempt::Found {
                node: world.nodes.get(chosen.node).name.to_string(),
                victims: chosen.victims.len(),
            },
            None => Attempt::Failed(
                ineligible.map_or_else(|| futile.sentence(nodes.len()), str::to_owned),
            ),
        };
        let rejected_by = pre_filter.as_ref().err().map(|rejection| rejection.plugin);
        let message = failure::message(filters, &attempt, rejected_by, cycle, world);
        match chosen {
            Some(preemption) => Outcome::Preempts { message, preemption },
            None => Outcome::Unschedulable { message },
        }
    }
}
