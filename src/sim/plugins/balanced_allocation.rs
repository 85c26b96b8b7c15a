//! NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.

use smallvec::SmallVec;

use super::MAX_SCORE;
use super::lanes::{float, floor, least, weighted};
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
    pub fn add_scores(&self, first: NodeId, totals: &mut [i64], weight: i32, state: &State) {
        let nodes = first..first + totals.len();
        let column = |&(resource, request): &(Sym, i64)| Column {
            request,
            room: &state.world.nodes.allocatable.get(resource)[nodes.clone()],
            used: &state.usage.requested.get(resource)[nodes.clone()],
        };
        let columns: SmallVec<[_; 2]> = self.requests.iter().map(column).collect();
        let of_change = state.world.behaviour.balanced_scores_the_change;
        match &columns[..] {
            // The usual pair, in a form that is vectorised.
            &[one, other] => add(totals, weight, of_change, |node, pods| {
                let deviation = ((one.share(node, pods) - other.share(node, pods)) / 2.0).abs();
                if one.is_offered(node) & other.is_offered(node) { deviation } else { 0.0 }
            }),
            _ => add(totals, weight, of_change, |node, pods| {
                let offered = columns.iter().filter(|column| column.is_offered(node));
                deviation(&offered.map(|it| it.share(node, pods)).collect::<SmallVec<[_; 4]>>())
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
    #[inline(always)]
    fn is_offered(self, node: usize) -> bool {
        float(self.room[node]) > 0.0
    }

    /// How much of it is taken once so many more pods are there.
    #[inline(always)]
    fn share(self, node: usize, pods: i64) -> f64 {
        least(float(self.used[node] + self.request * pods) / float(self.room[node]), 1.0)
    }
}

#[inline(always)]
fn add(totals: &mut [i64], weight: i32, of_change: bool, deviation: impl Fn(usize, i64) -> f64) {
    const HALF: f64 = MAX_SCORE as f64 / 2.0;
    let balance = |node, pods| floor((1.0 - deviation(node, pods)) * MAX_SCORE as f64);
    let totals = totals.iter_mut().enumerate();
    if of_change {
        let change = |node| HALF + floor((HALF + balance(node, 1) - balance(node, 0)) / 2.0);
        totals.for_each(|(node, total)| *total += weighted(change(node), weight));
    } else {
        totals.for_each(|(node, total)| *total += weighted(balance(node, 1), weight));
    }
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
