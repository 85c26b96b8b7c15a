//! One pod's score plugins. Local scores depend on one node; relative ones are normalized over all that are feasible.

use super::cycle_state::CycleState;
use super::footprint::Amounts;
use super::plugins::MAX_SCORE;
use super::plugins::balanced_allocation::Balance;
use super::plugins::image_locality::Images;
use super::plugins::lanes::widest;
use super::plugins::pod_affinity::Preferred;
use super::plugins::topology_spread::Soft;
use super::shelves::Shelves;
use super::state::State;
use super::topology::DomainCounts;
use super::{NodeId, NodeSet, World};
use crate::model::Pod;
use crate::model::profile::{Enabled, Plugin, Point};

/// Each is absent where the profile lacks the plugin, or the plugin skips the pod.
pub struct Scorers<'w> {
    enabled: &'w [Enabled],
    balance: Option<Balance>,
    images: Option<Images>,
    spread: Option<Soft<'w>>,
    affinity: Option<Preferred<'w>>,
    /// The nodes of each raw score of DynamicResources.
    alternatives: Vec<(i64, NodeSet)>,
}

/// A feasible node, and the number of feasible nodes that it stands for.
pub type Sample = (NodeId, usize);

impl<'w> Scorers<'w> {
    pub fn new(cycle: &CycleState<'w>, state: &State<'w>) -> Self {
        let (pod, args, world) = (&cycle.pod, &cycle.profile.args, state.world);
        let scores = |plugin| cycle.profile.runs(plugin, Point::Score);
        Self {
            enabled: cycle.profile.at(Point::Score),
            balance: scores(Plugin::NodeResourcesBalancedAllocation)
                .then(|| Balance::new(&cycle.footprint, args, &world.behaviour))
                .flatten(),
            alternatives: match &cycle.filters.claims {
                Some(claims) if scores(Plugin::DynamicResources) => claims.nodes_by_score(state),
                _ => Vec::new(),
            },
            images: scores(Plugin::ImageLocality).then(|| Images::new(&pod.spec, world)),
            spread: scores(Plugin::PodTopologySpread)
                .then(|| Soft::new(&cycle.constraints, pod, cycle.filters.policies(), state))
                .flatten(),
            affinity: scores(Plugin::InterPodAffinity)
                .then(|| Preferred::new(pod, args, state))
                .flatten(),
        }
    }

    pub fn enabled(&self) -> &'w [Enabled] {
        self.enabled
    }

    /// Adds one plugin's weighted score of the nodes from `first` on to `totals`. False if it has no local score for this pod.
    #[inline(always)]
    pub fn add_local(
        &self,
        Enabled { plugin, weight }: Enabled,
        first: NodeId,
        totals: &mut [i64],
        cycle: &CycleState,
        amounts: Amounts,
    ) -> bool {
        let shape = &cycle.profile.args.volume_shape;
        match (plugin, &self.balance, &self.images, &cycle.filters.binding) {
            (Plugin::NodeResourcesFit, ..) => widest(
                #[inline(always)]
                || cycle.filters.fit.add_scores(first, totals, weight, amounts),
            ),
            (Plugin::NodeResourcesBalancedAllocation, Some(balance), ..) => widest(
                #[inline(always)]
                || balance.add_scores(first, totals, weight, amounts),
            ),
            (Plugin::ImageLocality, _, Some(images), _) => {
                images.add_scores(first, totals, weight.into())
            }
            (Plugin::VolumeBinding, .., Some(binding)) if binding.is_scored(shape) => {
                for (node, total) in (first..).zip(totals) {
                    *total += i64::from(weight) * binding.score(node, shape);
                }
            }
            _ => return false,
        }
        true
    }

    pub fn add_all_local(
        &self,
        first: NodeId,
        totals: &mut [i64],
        cycle: &CycleState,
        amounts: Amounts,
    ) {
        for enabled in self.enabled {
            self.add_local(*enabled, first, totals, cycle, amounts);
        }
    }

    /// By shelf, a sum of local scores that no node there exceeds. None if cpu and memory do not decide them.
    pub fn bounds(&self, shelves: &Shelves, cycle: &CycleState) -> Option<Vec<i64>> {
        let (mut bounds, corners) = (vec![0; shelves.ranges.len()], shelves.corners());
        let (filters, shape) = (&cycle.filters, &cycle.profile.args.volume_shape);
        for &Enabled { plugin, weight } in self.enabled {
            match (plugin, &self.balance) {
                _ if weight < 0 => return None,
                (Plugin::NodeResourcesFit, _) => {
                    let best = filters.fit.best_of(corners)?;
                    self.add_local(Enabled { plugin, weight }, 0, &mut bounds, cycle, best);
                }
                (Plugin::NodeResourcesBalancedAllocation, Some(balance)) => {
                    balance.add_bounds(&mut bounds, weight, corners)?
                }
                _ => {}
            }
        }
        let has_other_scores = self.images.as_ref().is_some_and(Images::has_scores)
            || filters.binding.as_ref().is_some_and(|binding| binding.is_scored(shape));
        (!has_other_scores).then_some(bounds)
    }

    /// Fills `scores` with one plugin's score of each sample, before its weight. It stays empty if the plugin has no relative score for this pod.
    pub fn relative(
        &self,
        plugin: Plugin,
        feasible: &[Sample],
        cycle: &CycleState,
        scores: &mut Vec<i64>,
    ) {
        scores.clear();
        match (plugin, &self.spread, &self.affinity) {
            (Plugin::TaintToleration, ..) => {
                scores
                    .extend(feasible.iter().map(|(node, _)| cycle.filters.taints.raw_score(*node)));
                scale_to_highest(scores);
                scores.iter_mut().for_each(|score| *score = MAX_SCORE - *score);
            }
            (Plugin::NodeAffinity, ..) if !cycle.filters.node_affinity.preferred.is_empty() => {
                scores.extend(
                    feasible.iter().map(|(node, _)| cycle.filters.node_affinity.raw_score(*node)),
                );
                scale_to_highest(scores);
            }
            (Plugin::DynamicResources, ..) if !self.alternatives.is_empty() => {
                let raw =
                    |node| self.alternatives.iter().find(|it| it.1[node]).map_or(0, |it| it.0);
                scores.extend(feasible.iter().map(|(node, _)| raw(*node)));
                scale_to_highest(scores);
            }
            (Plugin::PodTopologySpread, Some(spread), _) => spread.score(feasible, scores),
            (Plugin::InterPodAffinity, _, Some(affinity)) => affinity.score(feasible, scores),
            _ => {}
        }
    }

    /// Counts a replica of the pod itself.
    pub fn count_placed(&mut self, pod: &Pod, node: NodeId, world: &'w World) {
        if let Some(spread) = &mut self.spread {
            spread.count_placed(pod, node);
        }
        if let Some(affinity) = &mut self.affinity {
            affinity.count(pod, pod, std::iter::once(node), 1, world);
        }
    }

    pub fn tallies(&self) -> impl Iterator<Item = &DomainCounts<'w>> {
        self.spread
            .iter()
            .flat_map(Soft::tallies)
            .chain(self.affinity.iter().flat_map(Preferred::tallies))
    }

    /// Beside the tallies, the sets on whose membership a relative score depends.
    pub fn distinctions<'a>(&'a self, cycle: &'a CycleState) -> impl Iterator<Item = &'a NodeSet> {
        let spread =
            self.spread.iter().flat_map(|spread| spread.labelled().chain([&spread.scored]));
        spread
            .chain(self.alternatives.iter().map(|(_, nodes)| nodes))
            .chain(cycle.filters.taints.discouraged.iter().copied())
            .chain(cycle.filters.node_affinity.preferred.iter().map(|(_, nodes)| nodes))
    }
}

fn scale_to_highest(scores: &mut [i64]) {
    if let Some(highest) = scores.iter().copied().max().filter(|highest| *highest > 0) {
        scores.iter_mut().for_each(|score| *score = MAX_SCORE * *score / highest);
    }
}
