//! Placing alike replicas without visiting every node for each.
//!
//! The nodes of a group are the same to every plugin but the local scores, and wait in a heap by those. So a
//! replica costs one look at each group, and its placement moves one node from one group to another.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cycle_state::CycleState;
use super::filter::Scope;
use super::scores::{Sample, Scorers};
use super::state::State;
use super::survey::{Part, Scored, Surveyor};
use super::ties::{OwnCounts, RANK_BITS};
use super::topology::DomainCounts;
use super::{NodeId, NodeSet, TieBreak};

pub struct Groups<'w> {
    pub cycle: CycleState<'w>,
    scorers: Scorers<'w>,
    tie: TieBreak,
    groups: Vec<Group>,
    by_key: FxHashMap<Key, usize>,
    scratch: Scratch,
}

/// The part of the cluster, then all that sets a node apart within it.
type Key = (usize, SmallVec<[i64; 6]>);

struct Group {
    part: usize,
    size: usize,
    /// Its best nodes: the local score above the preference in a tie.
    best: BinaryHeap<i64>,
    /// Its one node has nominated pods, so the filters must run on it in full.
    has_nominees: bool,
}

#[derive(Default)]
struct Scratch {
    feasible: Vec<usize>,
    samples: Vec<Sample>,
    totals: Vec<i64>,
    scores: Vec<i64>,
}

/// The winning node, which is still in its group.
pub struct Pick {
    pub node: NodeId,
    group: usize,
}

impl<'w> Groups<'w> {
    pub fn new(
        cycle: CycleState<'w>,
        replicas: u32,
        tie: TieBreak,
        own: &OwnCounts,
        state: &State<'w>,
    ) -> Self {
        let scorers = Scorers::new(&cycle, state);
        let mut groups = Self {
            cycle,
            scorers,
            tie,
            groups: Vec::new(),
            by_key: FxHashMap::default(),
            scratch: Scratch::default(),
        };
        for (index, part) in groups.survey(replicas, own, state).iter().enumerate() {
            for &Scored { node, score } in &part.marked {
                groups.insert(index, node, score, own, state);
            }
            if part.size > 0 {
                let best =
                    part.contenders.nodes.iter().map(|it| groups.entry(*it, state)).collect();
                groups.groups.push(Group {
                    part: index,
                    size: part.size,
                    best,
                    has_nominees: false,
                });
            }
        }
        groups
    }

    fn surveyor<'a>(&'a self, state: &'a State<'w>) -> Surveyor<'a, 'w> {
        Surveyor { cycle: &self.cycle, scorers: &self.scorers, state }
    }

    fn survey(&self, replicas: u32, own: &OwnCounts, state: &State<'w>) -> Vec<Part> {
        let (surveyor, world) = (self.surveyor(state), state.world);
        let mut marked = world.nodes.only(own.nodes().chain(world.load.nominees.keys().copied()));
        marked.extend(self.per_node_tallies().flat_map(DomainCounts::counted_nodes));
        // Ties break by the zones of earlier replicas, which a lone pod does not have.
        let by_zone = replicas > 1 || own.nodes().next().is_some();
        let mut candidates = self.cycle.candidates(state);
        // Counts change only as replicas are placed, so for the last a node that they rule out stays out.
        if replicas == 1 && world.load.nominees.is_empty() {
            let is_out = |node: &NodeId| !self.cycle.filters.domains_admit(*node, state);
            marked.ones().filter(is_out).for_each(|node| candidates.remove(node));
        }
        surveyor.survey(self.parts(&candidates, by_zone, state), &marked, replicas as usize)
    }

    /// A node as its group's heap holds it.
    fn entry(&self, Scored { node, score }: Scored, state: &State) -> i64 {
        score << RANK_BITS | i64::from(state.world.ranks().preference(node, self.tie))
    }

    fn tallies(&self) -> impl Iterator<Item = &DomainCounts<'w>> {
        let of_filters = self.cycle.active_in(Scope::TopologyDomain).flat_map(|it| it.tallies());
        of_filters.chain(self.scorers.tallies())
    }

    fn per_node_tallies(&self) -> impl Iterator<Item = &DomainCounts<'w>> {
        self.tallies().filter(|tally| tally.topology.per_node)
    }

    /// Splits the candidates by everything that nodes share with others.
    fn parts(&self, candidates: &NodeSet, by_zone: bool, state: &State<'w>) -> Vec<NodeSet> {
        let zones = by_zone.then_some(&*state.world.nodes.zones);
        let mut topologies: SmallVec<[_; 4]> = zones.into_iter().collect();
        for tally in self.tallies().filter(|tally| !tally.topology.per_node) {
            if !topologies.iter().any(|known| std::ptr::eq(*known, tally.topology)) {
                topologies.push(tally.topology);
            }
        }
        let mut parts = vec![candidates.clone()];
        for topology in topologies {
            std::mem::take(&mut parts)
                .into_iter()
                .for_each(|part| topology.split(part, &mut parts));
        }
        let labelled = self.per_node_tallies().map(|tally| &tally.topology.present);
        for set in labelled.chain(self.scorers.distinctions(&self.cycle)) {
            if candidates.is_subset(set) {
                continue;
            }
            for index in 0..parts.len() {
                if !parts[index].is_subset(set) && !parts[index].is_disjoint(set) {
                    parts.push(&parts[index] & set);
                    parts[index].difference_with(set);
                }
            }
        }
        parts
    }

    fn insert(
        &mut self,
        part: usize,
        node: NodeId,
        local_score: i64,
        own: &OwnCounts,
        state: &State,
    ) {
        let has_nominees = state.world.load.nominees.contains_key(&node);
        let counts = self.per_node_tallies().map(|tally| tally.at(node).unwrap_or(0));
        let marks = counts
            .chain([own.on(node).into(), if has_nominees { node as i64 } else { -1 }])
            .collect();
        let index = *self.by_key.entry((part, marks)).or_insert_with(|| {
            self.groups.push(Group { part, size: 0, best: BinaryHeap::new(), has_nominees });
            self.groups.len() - 1
        });
        self.groups[index].size += 1;
        let entry = self.entry(Scored { node, score: local_score }, state);
        self.groups[index].best.push(entry);
    }

    /// The node for the next replica, if any is feasible.
    pub fn pick(&mut self, own: &OwnCounts, state: &mut State<'w>) -> Option<Pick> {
        let Scratch { feasible, samples, totals, scores } = &mut self.scratch;
        let (world, tie) = (state.world, self.tie);
        feasible.clear();
        samples.clear();
        totals.clear();
        for (index, group) in self.groups.iter().enumerate() {
            let Some(&entry) = group.best.peek() else { continue };
            let node = world.ranks().node_with(entry as u32, tie);
            let passes = if group.has_nominees {
                self.cycle.verdict(node, state).is_none()
            } else {
                self.cycle.filters.domains_admit(node, state)
            };
            if passes {
                feasible.push(index);
                samples.push((node, group.size));
                totals.push(entry >> RANK_BITS);
            }
        }
        for enabled in self.scorers.enabled().iter().filter(|_| samples.len() > 1) {
            self.scorers.relative(enabled.plugin, samples, &self.cycle, scores);
            totals
                .iter_mut()
                .zip(scores.iter())
                .for_each(|(total, score)| *total += i64::from(enabled.weight) * score);
        }
        let highest = *totals.iter().max()?;
        let tied = (0..samples.len()).filter(|index| totals[*index] == highest);
        let winner = tied.max_by_key(|index| own.preference(samples[*index].0, tie, world))?;
        Some(Pick { node: samples[winner].0, group: feasible[winner] })
    }

    /// Moves the picked node to the group where it belongs, now that `state` and `own` have a replica on it.
    pub fn advance(&mut self, Pick { node, group }: Pick, own: &OwnCounts, state: &State<'w>) {
        let group = &mut self.groups[group];
        group.best.pop();
        group.size -= 1;
        let part = group.part;
        self.cycle.count_placed(node, state.world);
        self.scorers.count_placed(&self.cycle.pod, node, state.world);
        let admits = |scope| self.cycle.active_in(scope).all(|filter| filter.admits(node, state));
        if admits(Scope::PodsOnNode) && admits(Scope::Cluster) {
            self.insert(part, node, self.surveyor(state).score(node), own, state);
        }
    }
}
