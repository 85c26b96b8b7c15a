//! ImageLocality: prefers nodes that already hold the pod's images.

use rustc_hash::FxHashMap;

use super::MAX_SCORE;
use crate::model::{PodSpec, Sym};
use crate::sim::{NodeId, World};

const MEBIBYTE: i64 = 1 << 20;
const FLOOR: i64 = 23 * MEBIBYTE;
const CEILING_PER_CONTAINER: i64 = 1000 * MEBIBYTE;

pub struct Images {
    /// Sorted by node; only scores above zero.
    scores: Vec<(u32, i64)>,
}

impl Images {
    pub fn new(spec: &PodSpec, world: &World) -> Self {
        let behaviour = &world.behaviour;
        let init_containers =
            spec.init_containers.iter().filter(|_| behaviour.image_locality_counts_init_containers);
        let containers =
            spec.containers.iter().chain(init_containers).map(|container| container.image);
        let volumes =
            spec.image_volumes.iter().copied().filter(|_| behaviour.image_volumes_add_to_sum);
        let counted = containers.clone().count()
            + if behaviour.image_volumes_raise_ceiling { spec.image_volumes.len() } else { 0 };
        let ceiling = CEILING_PER_CONTAINER * counted.max(1) as i64;
        let score = |sum: i64| MAX_SCORE * (sum.clamp(FLOOR, ceiling) - FLOOR) / (ceiling - FLOOR);

        let held: Vec<_> = (containers.chain(volumes))
            .filter_map(|name| world.nodes.image(tagged(name)))
            .map(|image| {
                let spread = image.nodes.len() as f64 / world.nodes.count() as f64;
                (&image.nodes, ((image.size as f64 * spread) as i64).min(ceiling))
            })
            .collect();
        if score(held.iter().map(|(_, size)| size).sum()) == 0 {
            return Self { scores: Vec::new() };
        }
        let mut sums: FxHashMap<u32, i64> = FxHashMap::default();
        for (nodes, size) in held {
            nodes.iter().for_each(|node| *sums.entry(*node).or_default() += size);
        }
        let mut scores: Vec<_> = sums
            .into_iter()
            .map(|(node, sum)| (node, score(sum)))
            .filter(|(_, score)| *score > 0)
            .collect();
        scores.sort_unstable();
        Self { scores }
    }

    pub fn has_scores(&self) -> bool {
        !self.scores.is_empty()
    }

    /// Adds the weighted score of the nodes from `first` on to `totals`.
    pub fn add_scores(&self, first: NodeId, totals: &mut [i64], weight: i64) {
        let start = self.scores.partition_point(|(node, _)| (*node as NodeId) < first);
        for &(node, score) in &self.scores[start..] {
            let Some(total) = totals.get_mut(node as NodeId - first) else { break };
            *total += weight * score;
        }
    }
}

/// The scheduler adds a missing tag and nothing else, so `nginx:1` does not find `docker.io/library/nginx:1`.
fn tagged(image: Sym) -> Sym {
    if image.rfind(':') > image.rfind('/') { image } else { format!("{image}:latest").into() }
}
