//! The scheduler's plugins, a file each. Each compiles a pod once, and then answers for any node.

pub mod balanced_allocation;
pub mod declared;
pub mod dynamic_resources;
pub mod image_locality;
pub mod lanes;
pub mod node_affinity;
pub mod node_ports;
pub mod pod_affinity;
pub mod resources_fit;
pub mod taint_toleration;
pub mod topology_spread;
pub mod volumes;

use crate::model::profile::ShapePoint;

pub const MAX_SCORE: i64 = 100;

/// The broken line through a shape's points, scaled to node scores, and flat beyond its ends.
fn along_shape(shape: &[ShapePoint], utilization: i64) -> i64 {
    let scaled = |point: &ShapePoint| point.score * (MAX_SCORE / 10);
    match shape.iter().position(|point| utilization <= point.utilization) {
        None => shape.last().map_or(0, scaled),
        Some(0) => scaled(&shape[0]),
        Some(index) => {
            let (from, to) = (&shape[index - 1], &shape[index]);
            scaled(from)
                + (scaled(to) - scaled(from)) * (utilization - from.utilization)
                    / (to.utilization - from.utilization)
        }
    }
}
