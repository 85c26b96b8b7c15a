//! NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.

use smallvec::SmallVec;

use super::MAX_SCORE;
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
    pub fn add_scores(&self, first: NodeId, totals: &mut [i64], weight: i64, state: &State) {
        let columns: SmallVec<[_; 2]> = (self.requests.iter())
            .map(|&(resource, request)| {
                let room = &state.world.nodes.allocatable.get(resource)[first..];
                (request, room, &state.usage.requested.get(resource)[first..])
            })
            .collect();
        let mut shares = SmallVec::<[f64; 4]>::new();
        let mut balance = |offset: usize, pods: i64| {
            shares.clear();
            for (request, room, used) in columns.iter().filter(|(_, room, _)| room[offset] > 0) {
                shares
                    .push(((used[offset] + request * pods) as f64 / room[offset] as f64).min(1.0));
            }
            ((1.0 - deviation(&shares)) * MAX_SCORE as f64) as i64
        };
        let scores_the_change = state.world.behaviour.balanced_scores_the_change;
        for (offset, total) in totals.iter_mut().enumerate() {
            let with_pod = balance(offset, 1);
            let half = MAX_SCORE / 2;
            *total += weight
                * if scores_the_change {
                    half + (half + with_pod - balance(offset, 0)) / 2
                } else {
                    with_pod
                };
        }
    }
}

#[inline]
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
