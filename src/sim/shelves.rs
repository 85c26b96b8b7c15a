//! A world's nodes sorted by how full they are, so that a survey scores only those that could win.
//!
//! The nodes on a shelf are alike in size and load. Its emptiest and fullest corners bound what any of them scores.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use itertools::Itertools;

use super::footprint::{Amounts, Columns, Usage};
use super::{NodeId, World};
use crate::model::Sym;
use crate::model::well_known::{CPU, MEMORY, PODS};

pub const MOST_ON_A_SHELF: usize = 32;
/// With fewer nodes, scoring them all is as quick.
const FEWEST_NODES: usize = 256;
/// Sorting costs about ten surveys and some memory, so only a world that is asked often gets shelves.
const SURVEYS_BEFORE_SORTING: u32 = 200;

#[derive(Default)]
pub struct LazyShelves {
    surveys: AtomicU32,
    shelves: OnceLock<Option<Shelves>>,
}

pub struct Shelves {
    /// Shelf after shelf.
    pub nodes: Vec<NodeId>,
    pub ranges: Vec<Range<usize>>,
    /// In the order of `nodes`.
    sorted: (Columns, Usage),
    /// By shelf: the most that a node offers, and the least that one uses.
    emptiest: (Columns, Usage),
    fullest: (Columns, Usage),
    /// For the resources that every pod takes: what each node has left, the least first.
    spare: [(Sym, Vec<(i64, NodeId)>); 3],
}

impl LazyShelves {
    pub fn get(&self, world: &World) -> Option<&Shelves> {
        let is_due = || self.surveys.fetch_add(1, Ordering::Relaxed) >= SURVEYS_BEFORE_SORTING;
        if world.nodes.count() < FEWEST_NODES || (self.shelves.get().is_none() && !is_due()) {
            return None;
        }
        self.shelves.get_or_init(|| Shelves::new(world)).as_ref()
    }

    pub fn if_built(&self) -> Option<&Shelves> {
        self.shelves.get()?.as_ref()
    }
}

impl Shelves {
    /// None if some node offers no cpu or no memory, since its scores then follow another formula.
    fn new(world: &World) -> Option<Self> {
        let (offered, usage) = (&world.nodes.allocatable, &world.usage);
        let [cpu, memory] = [*CPU, *MEMORY].map(|resource| offered.get(resource));
        if cpu.iter().chain(memory).any(|amount| *amount <= 0) {
            return None;
        }
        // Machines of one type differ by a few megabytes.
        let size = |node: &NodeId| (cpu[*node], memory[*node] >> 30);
        let mut nodes: Vec<NodeId> = (0..world.nodes.count()).collect();
        nodes.sort_by_key(size);
        let mut ranges = Vec::new();
        for alike in nodes.chunk_by_mut(|one, other| size(one) == size(other)) {
            divide(alike, [*CPU, *MEMORY].map(|resource| usage.for_scoring(resource)), &mut ranges);
        }
        let sort = |column: &[i64]| nodes.iter().map(|node| column[*node]).collect();
        let by_shelf = |pick: fn(i64, i64) -> i64| {
            let ranges = &ranges;
            move |column: &[i64]| {
                let of_shelf =
                    |range: &Range<usize>| column[range.clone()].iter().copied().reduce(pick);
                ranges.iter().filter_map(of_shelf).collect()
            }
        };
        let sorted = (offered.of_cpu_and_memory(sort), usage.of_cpu_and_memory(sort));
        let corner = |of_offered, of_used| {
            (
                sorted.0.of_cpu_and_memory(by_shelf(of_offered)),
                sorted.1.of_cpu_and_memory(by_shelf(of_used)),
            )
        };
        let (emptiest, fullest) = (corner(i64::max, i64::min), corner(i64::min, i64::max));
        let spare = [*PODS, *CPU, *MEMORY].map(|resource| {
            let amounts = offered.get(resource).iter().zip(usage.requested.get(resource));
            let spare = amounts.map(|(offered, used)| offered - used).zip(0..);
            (resource, spare.sorted_unstable().collect())
        });
        Some(Self { nodes, ranges, sorted, emptiest, fullest, spare })
    }

    /// The nodes that lack room for a request under the world's load, if they are few.
    pub fn short_of(&self, resource: Sym, requested: i64) -> Option<impl Iterator<Item = NodeId>> {
        let (_, spare) = self.spare.iter().find(|(sorted, _)| *sorted == resource)?;
        let short = &spare[..spare.partition_point(|(spare, _)| *spare < requested)];
        (short.len() <= spare.len() / 4).then(|| short.iter().map(|(_, node)| *node))
    }

    pub fn sorted(&self) -> Amounts<'_> {
        Amounts { offered: &self.sorted.0, usage: &self.sorted.1 }
    }

    /// The emptiest, then the fullest.
    pub fn corners(&self) -> [Amounts<'_>; 2] {
        [&self.emptiest, &self.fullest].map(|(offered, usage)| Amounts { offered, usage })
    }
}

/// Halves the nodes by each of two loads in turn, until they fit on shelves.
fn divide(nodes: &mut [NodeId], [load, other]: [&[i64]; 2], ranges: &mut Vec<Range<usize>>) {
    if nodes.len() <= MOST_ON_A_SHELF {
        let start = ranges.last().map_or(0, |range| range.end);
        ranges.push(start..start + nodes.len());
        return;
    }
    let middle = nodes.len() / 2;
    nodes.select_nth_unstable_by_key(middle, |node| load[*node]);
    let (lighter, heavier) = nodes.split_at_mut(middle);
    divide(lighter, [other, load], ranges);
    divide(heavier, [other, load], ranges);
}
