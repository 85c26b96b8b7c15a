//! NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.

use smallvec::SmallVec;

use super::MAX_SCORE;
use super::lanes::{divisor, float, floor, least, weighted};
use super::resources_fit::is_scored;
use crate::model::profile::Args;
use crate::model::{Behaviour, Sym};
use crate::sim::state::State;
use crate::sim::{Footprint, NodeId};

pub struct Balance {
    requests: SmallVec<[(Sym, i64); 2]>,
}

impl Balance {
    /// `None` where the plugin skips the pod.
    pub fn new(footprint: &Footprint, args: &Args, behaviour: &Behaviour) -> Option<Self> {
        let requests =
            args.balanced_resources.iter().map(|&resource| (resource, footprint.request(resource)));
        let requests: SmallVec<_> =
            requests.filter(|&(resource, request)| is_scored(resource, request)).collect();
        let skipped = behaviour.balanced_skips_empty_requests
            && requests.iter().all(|(_, request)| *request == 0);
        (!skipped).then_some(Self { requests })
    }

    /// Adds the weighted score of the nodes from `first` on to `totals`.
    #[inline(always)]
    pub fn add_scores(&self, first: NodeId, totals: &mut [i64], weight: i32, state: &State) {
        let column = |&(resource, request): &(Sym, i64)| Column {
            request,
            room: &state.world.nodes.allocatable.get(resource)[first..],
            used: &state.usage.requested.get(resource)[first..],
        };
        let columns: SmallVec<[_; 2]> = self.requests.iter().map(column).collect();
        let of_change = state.world.behaviour.balanced_scores_the_change;
        match &columns[..] {
            // The usual pair, in a form that is vectorised.
            &[one, other] => {
                let (one, other) = (one.first(totals.len()), other.first(totals.len()));
                add(
                    totals,
                    weight,
                    of_change,
                    #[inline(always)]
                    |node, pods| {
                        let [(one, has_one), (other, has_other)] =
                            [one.share(node, pods), other.share(node, pods)];
                        ((one - other) / 2.0).abs() * has_one * has_other
                    },
                )
            }
            _ => add(totals, weight, of_change, |node, pods| {
                let shares = columns.iter().map(|column| column.share(node, pods));
                let offered = shares.filter(|(_, offered)| *offered > 0.0).map(|(share, _)| share);
                deviation(&offered.collect::<SmallVec<[_; 4]>>())
            }),
        }
    }
}

/// One resource on the nodes being scored.
#[derive(Clone, Copy)]
struct Column<'a> {
    request: i64,
    room: &'a [i64],
    used: &'a [i64],
}

impl Column<'_> {
    /// Shows the compiler that no index is out of bounds.
    #[inline(always)]
    fn first(self, nodes: usize) -> Self {
        Self { room: &self.room[..nodes], used: &self.used[..nodes], ..self }
    }

    /// How much of it is taken once so many more pods are there, and 1 if the node has any or 0 if not.
    #[inline(always)]
    fn share(self, node: usize, pods: i64) -> (f64, f64) {
        let (room, offered) = divisor(float(self.room[node]));
        (least(float(self.used[node] + self.request * pods) / room, 1.0), offered)
    }
}

#[inline(always)]
fn add(totals: &mut [i64], weight: i32, of_change: bool, deviation: impl Fn(usize, i64) -> f64) {
    const HALF: f64 = MAX_SCORE as f64 / 2.0;
    for (node, total) in totals.iter_mut().enumerate() {
        let mut score = balance(deviation(node, 1));
        if of_change {
            score = HALF + floor((HALF + score - balance(deviation(node, 0))) / 2.0);
        }
        *total += weighted(score, weight);
    }
}

#[inline(always)]
fn balance(deviation: f64) -> f64 {
    floor((1.0 - deviation) * MAX_SCORE as f64)
}

fn deviation(shares: &[f64]) -> f64 {
    match *shares {
        [] | [_] => 0.0,
        [first, second] => ((first - second) / 2.0).abs(),
        _ => {
            let count = shares.len() as f64;
            let mean = shares.iter().sum::<f64>() / count;
            (shares.iter().map(|share| (share - mean) * (share - mean)).sum::<f64>() / count).sqrt()
        }
    }
}
