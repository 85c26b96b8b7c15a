//! The one pass over the nodes that a run of replicas needs. It does not depend on how ties break.

use std::cmp::Reverse;

use itertools::Itertools;

use super::cycle_state::CycleState;
use super::scores::Scorers;
use super::shelves::{MOST_ON_A_SHELF, Shelves};
use super::state::State;
use super::{NodeId, NodeSet};

/// Beyond these, shelves save nothing: each node is looked up in every part, or scored by itself.
const FEW_PARTS: usize = 24;
const FEW_SINGLED_OUT: usize = 256;

/// Nodes that are the same to every plugin but the local scores.
pub struct Part {
    /// Those that have a count of their own, and so are not quite the same.
    pub marked: Vec<Scored>,
    /// How many others there are.
    pub size: usize,
    /// The best of the others, with all that tie for the last place.
    pub contenders: Contenders,
}

#[derive(Clone, Copy)]
pub struct Scored {
    pub node: NodeId,
    pub score: i64,
}

pub struct Contenders {
    pub nodes: Vec<Scored>,
    places: usize,
    /// No node that scores less can get a place.
    floor: i64,
    sift_at: usize,
}

/// What a survey scores with.
pub struct Surveyor<'a, 'w> {
    pub cycle: &'a CycleState<'w>,
    pub scorers: &'a Scorers<'w>,
    pub state: &'a State<'w>,
}

impl Surveyor<'_, '_> {
    /// No part can lose more nodes than there are `replicas`, so none keeps more.
    pub fn survey(&self, mut sets: Vec<NodeSet>, marked: &NodeSet, replicas: usize) -> Vec<Part> {
        let mut parts = Vec::new();
        for nodes in &mut sets {
            let own: Vec<_> =
                marked.intersection(nodes).map(|node| Scored { node, score: 0 }).collect();
            nodes.difference_with(marked);
            let contenders = Contenders::new(replicas);
            parts.push(Part { marked: own, size: nodes.count_ones(..), contenders });
        }
        if self.score_by_shelves(&mut sets, &mut parts).is_none() {
            self.score_all(&sets, &mut parts);
        }
        parts
    }

    pub fn score(&self, node: NodeId) -> i64 {
        let mut score = [0];
        self.scorers.add_all_local(node, &mut score, self.cycle, self.state.amounts());
        score[0]
    }

    fn score_all(&self, sets: &[NodeSet], parts: &mut [Part]) {
        let marked = parts.iter().flat_map(|part| &part.marked).map(|it| it.node);
        let ends = sets.iter().flat_map(|nodes| [nodes.minimum(), nodes.maximum()]).flatten();
        let nodes = marked.chain(ends);
        let Some((first, last)) = nodes.clone().min().zip(nodes.max()) else { return };
        let mut scores = vec![0; last + 1];
        self.scorers.add_all_local(first, &mut scores[first..], self.cycle, self.state.amounts());
        for (nodes, part) in sets.iter().zip(parts) {
            part.marked.iter_mut().for_each(|it| it.score = scores[it.node]);
            nodes.ones().for_each(|node| part.contenders.offer(node, scores[node]));
        }
    }

    /// Does nothing where the shelves cannot help.
    fn score_by_shelves(&self, sets: &mut [NodeSet], parts: &mut [Part]) -> Option<()> {
        let changed = self.state.usage.changed_nodes()?;
        let marked: usize = parts.iter().map(|part| part.marked.len()).sum();
        if sets.len() > FEW_PARTS || changed.len() + marked > FEW_SINGLED_OUT {
            return None;
        }
        let shelves = self.state.world.shelves()?;
        let bounds = self.scorers.bounds(shelves, self.cycle)?;
        for (nodes, part) in sets.iter_mut().zip(&mut *parts) {
            part.marked.iter_mut().for_each(|it| it.score = self.score(it.node));
            // The shelves know only the world's load.
            for &node in changed {
                if nodes.contains(node) {
                    nodes.remove(node);
                    part.contenders.offer(node, self.score(node));
                }
            }
        }
        // The most promising shelves go first, since their scores rule out most others unsorted.
        let highest = *bounds.iter().max()?;
        for shelf in bounds.iter().positions(|bound| *bound == highest) {
            self.score_shelf(shelves, shelf, highest, sets, parts);
        }
        let open = parts.iter().filter(|part| part.size > 0);
        let floor = open.map(|part| part.contenders.floor).min().unwrap_or(i64::MAX);
        let others = bounds.into_iter().zip(0..).filter(|it| (floor..highest).contains(&it.0));
        for (bound, shelf) in others.sorted_unstable().rev() {
            self.score_shelf(shelves, shelf, bound, sets, parts);
        }
        Some(())
    }

    fn score_shelf(
        &self,
        shelves: &Shelves,
        shelf: usize,
        bound: i64,
        sets: &[NodeSet],
        parts: &mut [Part],
    ) {
        let range = shelves.ranges[shelf].clone();
        let nodes = &shelves.nodes[range.clone()];
        let could_gain = |(set, part): (&NodeSet, &Part)| {
            bound >= part.contenders.floor && nodes.iter().any(|node| set.contains(*node))
        };
        if !sets.iter().zip(&*parts).any(could_gain) {
            return;
        }
        let scores = &mut [0; MOST_ON_A_SHELF][..nodes.len()];
        self.scorers.add_all_local(range.start, scores, self.cycle, shelves.sorted());
        let best = scores.iter().copied().max().unwrap_or(i64::MIN);
        for (set, part) in sets.iter().zip(parts).filter(|it| best >= it.1.contenders.floor) {
            for (&node, &score) in nodes.iter().zip(&*scores) {
                if score >= part.contenders.floor && set.contains(node) {
                    part.contenders.offer(node, score);
                }
            }
        }
    }
}

impl Contenders {
    fn new(places: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(places.min(64) * 2),
            places,
            floor: i64::MIN,
            sift_at: places,
        }
    }

    #[inline]
    fn offer(&mut self, node: NodeId, score: i64) {
        if score >= self.floor {
            self.nodes.push(Scored { node, score });
            if self.nodes.len() == self.sift_at {
                self.sift();
            }
        }
    }

    fn sift(&mut self) {
        let last = self.nodes.select_nth_unstable_by_key(self.places - 1, |it| Reverse(it.score)).1;
        self.floor = last.score;
        self.nodes.retain(|it| it.score >= self.floor);
        self.sift_at = self.nodes.len() + self.nodes.len().div_ceil(2);
    }
}
