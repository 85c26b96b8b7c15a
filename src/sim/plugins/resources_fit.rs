//! NodeResourcesFit: whether the pod's requests fit, and the least, most or shaped allocation score.

use smallvec::SmallVec;

use super::lanes::{divisor, float, floor, least, weighted};
use super::{MAX_SCORE, along_shape};
use crate::model::profile::{Args, Scoring};
use crate::model::well_known::{CPU, MEMORY};
use crate::model::{PodSpec, Sym};
use crate::sim::filter::{Filter, Scope, retain_each};
use crate::sim::footprint::Amounts;
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{Footprint, NodeId, NodeSet, Reason, World};

pub struct Fit<'w> {
    /// The requests that the filter checks.
    checked: SmallVec<[(Sym, i64); 4]>,
    /// Those of them that a DeviceClass backs. A node that offers none leaves them to DynamicResources.
    backed: SmallVec<[Sym; 1]>,
    scored: SmallVec<[Scored; 2]>,
    scoring: &'w Scoring,
}

struct Scored {
    resource: Sym,
    weight: i64,
    request: i64,
    /// By node, what it offers and what is in use, where devices count for the resource.
    with_devices: Option<[Vec<i64>; 2]>,
}

/// Extended resources and huge pages are left out of a score when the pod does not ask for them.
pub fn is_scored(resource: Sym, request: i64) -> bool {
    match resource.as_str() {
        "cpu" | "memory" | "ephemeral-storage" => true,
        "pods" => false,
        _ => request > 0,
    }
}

fn is_ignored(resource: Sym, args: &Args) -> bool {
    let Some((group, _)) = resource.split_once('/') else { return false };
    !resource.contains("kubernetes.io/")
        && (args.ignored_resources.contains(&resource)
            || args.ignored_resource_groups.iter().any(|name| *name == group))
}

impl<'w> Fit<'w> {
    pub fn new(spec: &PodSpec, footprint: &Footprint, args: &'w Args, world: &World) -> Self {
        let scored = args.scored_resources.iter().map(|&(resource, weight)| Scored {
            resource,
            weight,
            request: Footprint::incoming_for_score(spec, resource),
            with_devices: None,
        });
        let requested = footprint.requests.iter().map(|(resource, _)| *resource);
        Self {
            checked: footprint
                .requests
                .iter()
                .copied()
                .filter(|(resource, _)| !is_ignored(*resource, args))
                .collect(),
            backed: requested.filter(|it| world.class_backing(*it).is_some()).collect(),
            scored: scored.filter(|scored| is_scored(scored.resource, scored.request)).collect(),
            scoring: &args.scoring,
        }
    }

    /// Whether a node that offers so much of a resource is this plugin's to judge.
    #[inline]
    fn judges(&self, resource: Sym, allocatable: i64) -> bool {
        allocatable > 0 || !self.backed.contains(&resource)
    }

    /// Whether an empty node that offers these amounts has room.
    pub fn fits_within(&self, offered: impl Fn(Sym) -> i64) -> bool {
        let fits = |&(resource, amount): &(Sym, i64)| {
            let offered = offered(resource);
            amount <= offered || !self.judges(resource, offered)
        };
        self.checked.iter().all(fits)
    }

    /// On a node that offers none of a scored resource, the devices of the class that backs it count instead.
    pub fn score_by_devices(&mut self, state: &State) {
        let world = state.world;
        for scored in &mut self.scored {
            let Some(class) = world.class_backing(scored.resource) else { continue };
            let index = world.devices();
            let of_class = index.selection(world.cluster.devices.classes[&class].selectors.clone());
            let mut offered = world.nodes.offered(scored.resource).to_vec();
            let mut used = state.usage.for_scoring(scored.resource).to_vec();
            for (node, (offered, used)) in offered.iter_mut().zip(&mut used).enumerate() {
                if *offered == 0 {
                    let devices =
                        index.visible_on(node).iter().filter(|it| of_class.matching[**it]);
                    *used =
                        devices.clone().filter(|it| state.devices().is_taken(**it)).count() as i64;
                    *offered = devices.count() as i64;
                }
            }
            scored.with_devices = Some([offered, used]);
        }
    }

    /// Each resource that the node lacks, and by how much.
    pub fn shortfalls(&self, node: NodeId, state: &State) -> impl Iterator<Item = (Sym, i64)> {
        let beyond_room = self.checked.iter().map(move |&(resource, requested)| {
            let used = state.usage.requested.get(resource)[node];
            let allocatable = state.world.nodes.allocatable.get(resource)[node];
            let short = used + requested - allocatable;
            (resource, if self.judges(resource, allocatable) { short } else { 0 })
        });
        beyond_room.filter(|(_, short)| *short > 0)
    }

    pub fn checked(&self) -> &[(Sym, i64)] {
        &self.checked
    }

    /// What it checks, unless devices may stand in for some of that.
    pub fn plain_requests(&self) -> Option<&[(Sym, i64)]> {
        self.backed.is_empty().then_some(&self.checked)
    }

    /// Of the emptiest and the fullest, that which scores higher than any between them.
    pub fn best_of<'a>(&self, [emptiest, fullest]: [Amounts<'a>; 2]) -> Option<Amounts<'a>> {
        let is_plain = |it: &Scored| [*CPU, *MEMORY].contains(&it.resource) && it.weight > 0;
        match self.scoring {
            _ if !self.scored.iter().all(is_plain) => None,
            Scoring::LeastAllocated => Some(emptiest),
            Scoring::MostAllocated => Some(fullest),
            Scoring::RequestedToCapacityRatio(_) => None,
        }
    }

    /// Adds the weighted score of the nodes from `first` on to `totals`.
    #[inline(always)]
    pub fn add_scores(&self, first: NodeId, totals: &mut [i64], weight: i32, amounts: Amounts) {
        let percent = |part: f64, room: f64| floor(part * MAX_SCORE as f64 / room);
        match self.scoring {
            Scoring::LeastAllocated => {
                self.add_means::<false>(first, totals, weight, amounts, |used, room| {
                    percent(room - used, room)
                })
            }
            Scoring::MostAllocated => {
                self.add_means::<false>(first, totals, weight, amounts, percent)
            }
            Scoring::RequestedToCapacityRatio(shape) => {
                self.add_means::<true>(first, totals, weight, amounts, |used, room| {
                    along_shape(shape, percent(used, room) as i64) as f64
                })
            }
        }
    }

    /// Only the shaped mean leaves out resources that score nothing, and only it rounds.
    #[inline(always)]
    fn add_means<const SHAPED: bool>(
        &self,
        first: NodeId,
        totals: &mut [i64],
        weight: i32,
        amounts: Amounts,
        score: impl Fn(f64, f64) -> f64,
    ) {
        const BLOCK: usize = 64;
        let columns: SmallVec<[_; 2]> = (self.scored.iter())
            .map(|scored| {
                let (room, used) = match &scored.with_devices {
                    Some([room, used]) => (&room[..], &used[..]),
                    None => (
                        amounts.offered.get(scored.resource),
                        amounts.usage.for_scoring(scored.resource),
                    ),
                };
                (scored, &room[first..], &used[first..])
            })
            .collect();
        for (start, totals) in (0..).step_by(BLOCK).zip(totals.chunks_mut(BLOCK)) {
            let (mut sums, mut weights) = ([0.0; BLOCK], [0.0; BLOCK]);
            for (scored, room, used) in &columns {
                let nodes = room[start..][..totals.len()].iter().zip(&used[start..]);
                let (request, share) = (scored.request, scored.weight as f64);
                for ((sum, weights), (room, used)) in sums.iter_mut().zip(&mut weights).zip(nodes) {
                    let (room, offered) = divisor(float(*room));
                    let score = score(least(float(used + request), room), room);
                    let share = share * offered * if SHAPED { least(score, 1.0) } else { 1.0 };
                    *sum += score * share;
                    *weights += share;
                }
            }
            for (total, (sum, weights)) in totals.iter_mut().zip(sums.iter().zip(&weights)) {
                let rounding = if SHAPED { weights / 2.0 } else { 0.0 };
                *total += weighted(floor((sum + rounding) / divisor(*weights).0), weight);
            }
        }
    }
}

impl Filter<'_> for Fit<'_> {
    fn scope(&self) -> Scope {
        Scope::PodsOnNode
    }

    fn reasons(&self, node: NodeId, state: &State) -> Reasons {
        let shortfalls = self.checked.iter().filter_map(|&(resource, requested)| {
            let allocatable = state.world.nodes.allocatable.get(resource)[node];
            let used = state.usage.requested.get(resource)[node];
            let is_short = requested > allocatable - used && self.judges(resource, allocatable);
            is_short.then_some(Reason::Insufficient { resource, requested, used, allocatable })
        });
        shortfalls.collect()
    }

    fn admits(&self, node: NodeId, state: &State) -> bool {
        self.shortfalls(node, state).next().is_none()
    }

    fn retain(&self, nodes: &mut NodeSet, state: &State) {
        if !self.backed.is_empty() {
            return retain_each(nodes, |node| self.admits(node, state));
        }
        let sorted = state.world.shelves.if_built().zip(state.usage.changed_nodes());
        for &(resource, requested) in &self.checked {
            let allocatable = state.world.nodes.allocatable.get(resource);
            let used = state.usage.requested.get(resource);
            let suspects = sorted.and_then(|(shelves, changed)| {
                Some(shelves.short_of(resource, requested)?.chain(changed.iter().copied()))
            });
            match suspects {
                Some(suspects) => suspects
                    .filter(|node| requested > allocatable[*node] - used[*node])
                    .for_each(|node| nodes.remove(node)),
                None => retain_with_room(nodes, requested, allocatable, used),
            }
        }
    }
}

/// Looks at every node, a word of the set at a time.
fn retain_with_room(nodes: &mut NodeSet, requested: i64, allocatable: &[i64], used: &[i64]) {
    const WORD: usize = usize::BITS as usize;
    let amounts = allocatable.chunks(WORD).zip(used.chunks(WORD));
    for (word, (allocatable, used)) in nodes.as_mut_slice().iter_mut().zip(amounts) {
        let spare = || allocatable.iter().zip(used).map(|(all, used)| all - used - requested);
        if *word != 0 && spare().fold(0, |signs, spare| signs | spare) < 0 {
            let bits = spare().enumerate().map(|(bit, spare)| usize::from(spare >= 0) << bit);
            *word &= bits.fold(0, |fits, bit| fits | bit);
        }
    }
}
