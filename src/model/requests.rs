//! How containers' requests add up to a pod's.

use itertools::Itertools;

use super::well_known::{CPU, MEMORY};
use super::{Container, PodSpec, Quantity, Sym};

/// The peak over the pod's life: all containers and sidecars together, or the largest step of initialization.
pub fn container_total(
    spec: &PodSpec,
    amount: impl Fn(&Container) -> Option<Quantity>,
) -> Quantity {
    let amount = |container| amount(container).unwrap_or_default();
    let (mut sidecars, mut init_peak) = (Quantity::default(), Quantity::default());
    for container in &spec.init_containers {
        let step = sidecars + amount(container);
        init_peak = init_peak.max(step);
        if container.sidecar {
            sidecars = step;
        }
    }
    spec.containers.iter().fold(sidecars, |sum, container| sum + amount(container)).max(init_peak)
}

/// Every resource that a container requests.
pub fn container_resources(spec: &PodSpec) -> impl Iterator<Item = Sym> {
    spec.all_containers().flat_map(|container| container.requests.keys()).sorted_unstable().dedup()
}

/// Whether a pod-level request can stand for this resource.
pub fn is_pod_level(resource: Sym) -> bool {
    resource == *CPU || resource == *MEMORY || resource.starts_with("hugepages-")
}
