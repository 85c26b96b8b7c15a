//! NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.

use smallvec::SmallVec;

use super::MAX_SCORE;
use super::lanes::{divisor, float, floor, least, weighted, widest};
use super::resources_fit::is_scored;
use crate::model::profile::Args;
use crate::model::well_known::{CPU, MEMORY};
use crate::model::{Behaviour, Sym};
use crate::sim::footprint::Amounts;
use crate::sim::{Footprint, NodeId};

pub struct Balance {
    requests: SmallVec<[(Sym, i64); 2]>,
    /// It scores how much the pod improves the balance, and not the balance itself.
    of_change: bool,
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
        (!skipped).then_some(Self { requests, of_change: behaviour.balanced_scores_the_change })
    }

    #[inline(always)]
    fn columns<'a>(&self, first: NodeId, amounts: Amounts<'a>) -> SmallVec<[Column<'a>; 2]> {
        let column = |&(resource, request): &(Sym, i64)| Column {
            request,
            room: &amounts.offered.get(resource)[first..],
            used: &amounts.usage.requested.get(resource)[first..],
        };
        self.requests.iter().map(column).collect()
    }

    /// Adds the most that a node between the emptiest and the fullest could score. None for other resources than the usual.
    pub fn add_bounds(&self, totals: &mut [i64], weight: i32, corners: [Amounts; 2]) -> Option<()> {
        self.requests.iter().map(|it| it.0).eq([*CPU, *MEMORY]).then_some(())?;
        let [low, high] = corners.map(|amounts| self.columns(0, amounts));
        widest(
            #[inline(always)]
            || {
                let shelves = totals.len();
                let low = [low[0].first(shelves), low[1].first(shelves)];
                let high = [high[0].first(shelves), high[1].first(shelves)];
                // At best, the node is as balanced as can be with the pod, and was as little so without it.
                add(
                    totals,
                    weight,
                    self.of_change,
                    #[inline(always)]
                    |shelf, pods| {
                        let gap = |one: Column, other: Column| {
                            one.share(shelf, pods).0 - other.share(shelf, pods).0
                        };
                        let (one, other) = (gap(low[0], high[1]), gap(low[1], high[0]));
                        if pods == 1 {
                            -least(least(-one, -other), 0.0) / 2.0
                        } else {
                            -least(one, other) / 2.0
                        }
                    },
                );
            },
        );
        Some(())
    }

    /// Adds the weighted score of the nodes from `first` on to `totals`.
    #[inline(always)]
    pub fn add_scores(&self, first: NodeId, totals: &mut [i64], weight: i32, amounts: Amounts) {
        let (columns, of_change) = (self.columns(first, amounts), self.of_change);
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
    // Two loops, since one with this branch in it is not vectorised.
    if of_change {
        for (node, total) in totals.iter_mut().enumerate() {
            let change = balance(deviation(node, 1)) - balance(deviation(node, 0));
            *total += weighted(HALF + floor((HALF + change) / 2.0), weight);
        }
    } else {
        for (node, total) in totals.iter_mut().enumerate() {
            *total += weighted(balance(deviation(node, 1)), weight);
        }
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
