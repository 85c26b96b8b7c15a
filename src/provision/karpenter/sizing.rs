//! How much of a machine is left for pods, given its NodeClass.

use crate::model::node_labels::trait_named_by;
use crate::model::well_known::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use crate::model::{
    Cluster, InstanceType, Labels, NodeClass, NodePool, Provider, Quantity, Resources, Sym,
    usable_memory,
};
use crate::provision::group::amount;
use crate::sim::{amount_of, quantity_of};

const MEBI: i64 = 1 << 20;
const GIBI: i64 = 1 << 30;

/// The capacity and the allocatable of a node of this type. A type's own allocatable stands, except where
/// the class has a setting that changes it.
pub fn sized(machine: &InstanceType, provider: Provider, class: &NodeClass) -> [Resources; 2] {
    let is_unknown = machine.allocatable.is_empty();
    let mut capacity = machine.capacity.clone();
    let mut allocatable = if is_unknown { capacity.clone() } else { machine.allocatable.clone() };

    if let Some(pods) = pod_limit(machine, provider, class) {
        let pods = Some(Quantity::from_units(pods));
        capacity = capacity.with(*PODS, pods);
        allocatable = allocatable.with(*PODS, pods);
    }
    let local_disks = trait_value(&machine.labels, "local-nvme").filter(|_| class.uses_local_disks);
    let local_disks = local_disks.map(|gigabytes| gigabytes.saturating_mul(1_000_000_000));
    let disk = local_disks.map(Quantity::from_units).or(class.disk);
    if let Some(disk) = disk.or(is_unknown.then(|| default_disk(provider, class))) {
        capacity = capacity.with(*EPHEMERAL_STORAGE, Some(disk));
    }

    for resource in [*CPU, *MEMORY, *EPHEMERAL_STORAGE] {
        let is_set = class.kube_reserved.has(resource)
            || class.system_reserved.has(resource)
            || eviction_setting(resource, class).is_some()
            || (resource == *EPHEMERAL_STORAGE && disk.is_some());
        if is_unknown || is_set {
            let total = amount(&capacity, resource);
            let left = total - reserved(resource, machine, &capacity, class);
            allocatable = allocatable.with(resource, Some(quantity_of(resource, left.max(0))));
        }
    }
    [capacity, allocatable]
}

/// A pool's NodeClass. Where another side gives it a disk, the nodes that were seen do not show its default.
pub fn class_of(pool: &NodePool, cluster: &Cluster) -> Option<NodeClass> {
    let mut class = cluster.node_groups.class_of(pool)?.clone();
    let mut versions =
        cluster.launch_context.known_definitions.iter().filter_map(|side| side.class_of(pool));
    if class.disk.is_none() && versions.any(|other| other.disk.is_some()) {
        class.disk = Some(default_disk(pool.provider, &class));
    }
    Some(class)
}

/// What a node of which only the allocatable was read counts against a limit.
pub fn estimated_capacity(labels: &Labels, allocatable: &Resources) -> Resources {
    let cores = trait_value(labels, "cpu").or(allocatable.get(*CPU).map(Quantity::units));
    let memory = trait_value(labels, "memory").map(usable_memory).max(allocatable.get(*MEMORY));
    allocatable.with(*CPU, cores.map(Quantity::from_units)).with(*MEMORY, memory)
}

fn trait_value(labels: &Labels, name: &str) -> Option<i64> {
    let (_, value) = labels.iter().find(|(key, _)| trait_named_by(*key) == Some(name))?;
    value.parse().ok().filter(|number| *number >= 0)
}

/// Absent where the machine's own limit applies.
fn pod_limit(machine: &InstanceType, provider: Provider, class: &NodeClass) -> Option<i64> {
    let own = amount(&machine.capacity, *PODS);
    let mut limit = match class.max_pods {
        Some(stated) => stated.into(),
        None if class.is_windows() => 110,
        None if provider == Provider::EksAutoMode => own.min(110),
        None => own,
    };
    if let Some(per_core) = class.pods_per_core.filter(|it| *it > 0 && !is_bottlerocket(class)) {
        limit = limit.min((amount(&machine.capacity, *CPU) / 1000).saturating_mul(per_core.into()));
    }
    (limit != own).then_some(limit)
}

fn is_bottlerocket(class: &NodeClass) -> bool {
    class.image_family.is_some_and(|family| family == "bottlerocket")
}

fn default_disk(provider: Provider, class: &NodeClass) -> Quantity {
    let gibibytes = match provider {
        Provider::Azure => 128,
        Provider::EksAutoMode => 80,
        _ if class.is_windows() => 50,
        _ => 20,
    };
    Quantity::from_units(gibibytes * GIBI)
}

fn reserved(resource: Sym, machine: &InstanceType, capacity: &Resources, class: &NodeClass) -> i64 {
    let total = amount(capacity, resource);
    let (for_kubelet, for_eviction) = if resource == *CPU {
        (reserved_cpu(total), 0)
    } else if resource == *MEMORY {
        // Most images reserve for as many pods as the network interfaces allow, whatever maxPods says.
        let follows_max_pods = is_bottlerocket(class) || class.is_windows();
        let pods = amount(if follows_max_pods { capacity } else { &machine.capacity }, *PODS);
        ((255 + 11 * pods.min(1 << 20)) * MEBI, 100 * MEBI)
    } else {
        (GIBI, (total + 9) / 10)
    };
    let for_kubelet =
        class.kube_reserved.get(resource).map_or(for_kubelet, |it| amount_of(resource, it));
    let threshold = eviction_setting(resource, class).and_then(|it| threshold(&it, total));
    for_kubelet + amount(&class.system_reserved, resource) + threshold.unwrap_or(for_eviction)
}

/// 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
fn reserved_cpu(millis: i64) -> i64 {
    let bands = [(0, 1000, 600), (1000, 2000, 100), (2000, 4000, 50), (4000, i64::MAX, 25)];
    bands.iter().map(|&(from, to, share)| (millis.min(to) - from).max(0) * share / 10_000).sum()
}

fn eviction_setting(resource: Sym, class: &NodeClass) -> Option<Sym> {
    let signal = match resource.as_str() {
        "memory" => "memory.available",
        "ephemeral-storage" => "nodefs.available",
        _ => return None,
    };
    class.eviction_hard.iter().find(|(key, _)| *key == signal).map(|(_, value)| value)
}

/// `500Mi`, or `5%` of the total. The kubelet takes 100% to mean none.
fn threshold(setting: &str, total: i64) -> Option<i64> {
    let Some(percent) = setting.strip_suffix('%') else {
        return setting.parse().ok().map(|quantity| amount_of(*MEMORY, quantity));
    };
    let percent = percent.parse::<f64>().ok().filter(|it| (0.0..=100.0).contains(it))?;
    Some(if percent == 100.0 { 0 } else { (total as f64 * percent / 100.0).ceil() as i64 })
}
