//! Karpenter's NodePools as groups, with the instance types that each may launch.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Karpenter, sizing};
use crate::model::node_labels::{self, ARCH, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, OS, ZONE_ID};
use crate::model::well_known::{CPU, MEMORY, REGION, ZONE};
use crate::model::{
    Cluster, InstanceType, Labels, Node, NodeClass, NodePool, ObjectId, Offering, Pool, Provider,
    Resources, Sym, UndoState, ValueSet,
};
use crate::provision::Provisioner;
use crate::provision::daemons::{Daemon, Overhead};
use crate::provision::group::{Limit, Machine, NodeGroup, Sight, allows_offering, amount};
use crate::provision::requirements::{Requirements, agree};
use crate::sim::{World, amount_of};

/// In the order in which Karpenter tries them.
pub fn groups(cluster: &Cluster) -> Vec<NodeGroup> {
    let members = cluster.nodes.iter().into_group_map_by(|node| node.labels.get(*NODE_POOL));
    let capacities = Capacities::new(cluster);
    let pools = cluster.node_groups.node_pools.iter();
    let groups =
        pools.sorted_by_key(|(name, pool)| Reverse((pool.weight, **name))).map(|(&name, pool)| {
            let models =
                members.get(&Some(name)).into_iter().flatten().copied().cloned().collect_vec();
            let own = Pool { name, label: Some(*NODE_POOL), elastic: true };
            let class_zones =
                cluster.node_groups.class_of(pool).map(|it| &it.zones).filter(|it| !it.is_empty());
            NodeGroup {
                closed: why_not_ready(pool, cluster).or_else(|| {
                    let is_complete =
                        pool.replicas.is_some_and(|size| size as usize <= models.len());
                    is_complete.then(|| "is static, and never grows for a pod".to_owned())
                }),
                requirements: requirements_of(name, pool, cluster),
                min_values: pool
                    .min_values
                    .iter()
                    .map(|(key, least)| (node_labels::canonical(*key), *least))
                    .collect(),
                taints: pool.taints.clone(),
                limits: limits_of(name, pool, &models, &capacities),
                zones: class_zones.cloned().unwrap_or_else(|| zones_seen(cluster)),
                has_no_other_zones: class_zones.is_some(),
                sight: if cluster.launch_context.catalogue.is_some() {
                    Sight::All
                } else {
                    Sight::Some
                },
                models: models.clone(),
                ..NodeGroup::new(
                    name,
                    format!("NodePool {name}"),
                    models.first().map_or(own, |node| node.pool),
                    &Karpenter,
                )
            }
        });
    groups.collect()
}

pub fn why_not_ready(pool: &NodePool, cluster: &Cluster) -> Option<String> {
    let name = pool.node_class;
    if let Some(reason) = pool.not_ready {
        return Some(format!("is not ready ({reason})"));
    }
    match cluster.node_groups.class_of(pool) {
        Some(class) => {
            class.not_ready.map(|it| format!("has NodeClass {name}, which is not ready ({it})"))
        }
        None if name.is_empty() => Some("has no nodeClassRef".to_owned()),
        None => {
            let id = ObjectId { name, ..ObjectId::default() };
            let mut items = cluster.caveats.iter().filter_map(|caveat| caveat.not_judged.as_ref());
            let is_missing = pool.provider.class_kind().is_some_and(|kind| {
                cluster.coverage.holds_all(kind)
                    && !items.any(|it| it.odd_object() == Some((kind, id)))
            });
            is_missing.then(|| format!("names NodeClass {name}, which does not exist"))
        }
    }
}

pub fn requirements_of(name: Sym, pool: &NodePool, cluster: &Cluster) -> Requirements {
    let of_provider = match pool.provider {
        Provider::Aws => vec![("karpenter.k8s.aws/ec2nodeclass", pool.node_class)],
        Provider::Azure => vec![("karpenter.azure.com/aksnodeclass", pool.node_class)],
        Provider::EksAutoMode => vec![
            ("eks.amazonaws.com/nodeclass", pool.node_class),
            ("eks.amazonaws.com/compute-type", "auto".into()),
        ],
        Provider::Other => Vec::new(),
    };
    let own = of_provider.into_iter().map(|(key, value)| (Sym::new(key), value));
    let mut requirements = Requirements::of_labels(
        &pool.labels.iter().chain(own).chain([(*NODE_POOL, name)]).collect(),
    );
    for (key, value) in image_labels(pool, cluster.node_groups.class_of(pool)).iter() {
        requirements.add(key, ValueSet::of([value]));
    }
    for (key, values) in &pool.requirements {
        requirements.add(*key, values.clone());
    }
    let mode = Sym::new("kubernetes.azure.com/mode");
    if pool.provider == Provider::Azure && requirements.get(mode).is_none() {
        requirements.add(mode, ValueSet::of(["user".into(), "system".into()]));
    }
    requirements
}

/// The labels that follow the image. Only Azure's provider has any.
pub fn image_labels(pool: &NodePool, class: Option<&NodeClass>) -> Labels {
    class.filter(|_| pool.provider == Provider::Azure).map(NodeClass::labels).unwrap_or_default()
}

/// The zones of the cluster's nodes, now and at the baseline, each with its id.
pub fn zones_seen(cluster: &Cluster) -> Labels {
    let nodes = cluster.launch_context.former_nodes.iter().chain(cluster.nodes.iter());
    let zones =
        nodes.filter_map(|it| Some((it.zone()?, it.labels.get(*ZONE_ID).unwrap_or_default())));
    zones.unique().sorted().collect()
}

/// What each node counts against the limits of its NodePool.
pub struct Capacities<'a> {
    cluster: &'a Cluster,
    by_node: FxHashMap<Sym, (&'a Resources, bool)>,
}

impl<'a> Capacities<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let claims = cluster.node_groups.node_claims.values();
        let by_node = claims.filter_map(|it| Some((it.node?, (&it.capacity, it.deleting))));
        Self { cluster, by_node: by_node.collect() }
    }

    /// Nothing for a node that is on its way out.
    pub fn of(&self, node: &Node) -> Option<Resources> {
        match self.by_node.get(&node.name) {
            _ if node.undo_state != UndoState::Real => None,
            Some((_, true)) => None,
            Some((capacity, _)) if !capacity.is_empty() => Some((*capacity).clone()),
            _ => Some(sizing::estimated_capacity(&node.labels, &node.allocatable)),
        }
    }
}

/// A static pool's size is one more limit: it gets that many nodes, whether or not pods wait.
pub fn unused_limits(pool: &NodePool) -> impl Iterator<Item = Limit> {
    let stated = pool.limits.iter().map(|(resource, most)| (resource, amount_of(resource, most)));
    let all = stated.chain(pool.replicas.map(|size| ("nodes".into(), size.into())));
    all.map(|(resource, most)| Limit { resource, most, used: 0 })
}

fn limits_of(
    name: Sym,
    pool: &NodePool,
    nodes: &[Arc<Node>],
    capacities: &Capacities,
) -> Vec<Limit> {
    if pool.limits.is_empty() && pool.replicas.is_none() {
        return Vec::new();
    }
    let claims = capacities.cluster.node_groups.node_claims.values();
    let starting = claims
        .filter(|it| it.node.is_none() && !it.deleting && it.labels.get(*NODE_POOL) == Some(name))
        .map(|claim| claim.capacity.clone());
    let all = nodes.iter().filter_map(|node| capacities.of(node)).chain(starting).collect_vec();
    let limits = unused_limits(pool).map(|limit| Limit {
        used: all.iter().map(|capacity| limit.charge_for(capacity)).sum(),
        ..limit
    });
    limits.collect()
}

/// The instance types that Karpenter has launched here, in any pool. Each is taken to be on sale everywhere.
pub fn types_seen(cluster: &Cluster) -> Vec<InstanceType> {
    let claims = cluster.node_groups.node_claims.values();
    let of_claims = claims.map(|it| (&it.labels, &it.allocatable, Some(&it.capacity)));
    let nodes = cluster.nodes.iter().chain(cluster.launch_context.former_nodes.iter());
    let of_nodes =
        nodes.filter(|it| it.labels.has(*NODE_POOL)).map(|it| (&it.labels, &it.allocatable, None));
    let offerings = Offering::everywhere(["spot".into(), "on-demand".into()]);
    let mut types = BTreeMap::new();
    for (labels, allocatable, capacity) in of_claims.chain(of_nodes) {
        let Some(name) = labels.get(*INSTANCE_TYPE).filter(|_| allocatable.has(*CPU)) else {
            continue;
        };
        let known = types.entry((name, labels.get(*OS))).or_insert_with(|| InstanceType {
            name,
            labels: (labels.iter())
                .filter(|(key, _)| {
                    node_labels::is_picked_by_karpenter(*key) && !node_labels::is_of_offering(*key)
                })
                .collect(),
            capacity: capacity
                .cloned()
                .unwrap_or_else(|| sizing::estimated_capacity(labels, allocatable)),
            allocatable: allocatable.clone(),
            offerings: offerings.clone(),
        });
        // A node may add what a device plugin offers, which its NodeClaim does not know of.
        known.allocatable = known.allocatable.or(allocatable);
    }
    types.into_values().collect()
}

impl Provisioner {
    pub(super) fn machines_of_node_pool(&self, group: &NodeGroup, world: &World) -> Vec<Machine> {
        let cluster = &world.cluster;
        let pool = &cluster.node_groups.node_pools[&group.name];
        let class = &sizing::class_of(pool, cluster).unwrap_or_default();
        let stated = group.requirements.iter();
        let stated = stated
            .filter(|(key, _)| {
                node_labels::is_picked_by_karpenter(*key) && !node_labels::is_of_offering(*key)
            })
            .collect_vec();
        let daemons =
            self.daemons(world).iter().filter(|it| it.tolerates(&group.taints)).collect_vec();
        let region = cluster.nodes.iter().find_map(|node| node.labels.get(*REGION));
        let of_image = image_labels(pool, Some(class));
        let mut overheads = FxHashMap::<Vec<bool>, Arc<Overhead>>::default();

        let machines = self.instance_types(world).iter().filter_map(|machine| {
            let labels = of_image.or(&labels_under(machine, pool.provider, class, region));
            let has_image = class.architectures.is_empty()
                || labels.get(*ARCH).is_none_or(|arch| class.architectures.contains(&arch));
            if !has_image || !stated.iter().all(|(key, values)| values.admits(labels.get(*key))) {
                return None;
            }
            let charged = daemons.iter().map(|it| is_charged(it, group, machine, &labels));
            let overhead = overheads.entry(charged.collect()).or_insert_with_key(|charged| {
                let pods = daemons.iter().zip(charged).filter(|(_, is_charged)| **is_charged);
                Arc::new(Overhead::of(pods.map(|(it, _)| it.pod.clone()).collect(), world))
            });
            let [capacity, allocatable] = sizing::sized(machine, pool.provider, class);
            let (offerings, overhead) = (offerings_to(group, machine), overhead.clone());
            Some(Machine {
                name: machine.name,
                labels,
                capacity,
                allocatable,
                offerings,
                overhead,
                model: None,
            })
        });
        let mut machines = machines.filter(|it| !it.offerings.is_empty()).collect_vec();
        // Where no price is known, a machine without accelerators is the cheaper, and then the smaller.
        machines.sort_by_cached_key(|it| {
            let size = [*CPU, *MEMORY].map(|resource| amount(&it.capacity, resource));
            (it.offerings[0].price, it.capacity.keys().count(), size, it.name)
        });
        machines
    }
}

/// A type's labels, with those that depend on where and how it is launched.
fn labels_under(
    machine: &InstanceType,
    provider: Provider,
    class: &NodeClass,
    region: Option<Sym>,
) -> Labels {
    let mut labels = machine.labels.clone();
    if provider == Provider::EksAutoMode {
        let renamed = |key| {
            node_labels::trait_named_by(key)
                .map_or(key, |it| node_labels::key_of_trait(provider, it))
        };
        labels = labels.iter().map(|(key, value)| (renamed(key), value)).collect();
    }
    let system = Sym::new(if class.is_windows() { "windows" } else { "linux" });
    let is_decided = class.image_family.is_some() || !labels.has(*OS);
    if is_decided && labels.get(*OS) != Some(system) {
        labels = labels.with(*OS, Some(system));
    }
    if !labels.has(*REGION) && region.is_some() {
        labels = labels.with(*REGION, region);
    }
    labels
}

fn offerings_to(group: &NodeGroup, machine: &InstanceType) -> Vec<Offering> {
    let mut offerings = Vec::new();
    for offering in machine.offerings.iter().filter(|it| !it.out_of_stock) {
        let in_zone = |zone: Sym| Offering {
            zone: Some(zone),
            zone_id: offering.zone_id.or(group.zones.get(zone).filter(|id| !id.is_empty())),
            ..*offering
        };
        match offering.zone {
            Some(zone) if group.has_no_other_zones && !group.zones.has(zone) => {}
            Some(zone) => offerings.push(in_zone(zone)),
            None if group.zones.is_empty() => offerings.push(*offering),
            None => offerings.extend(group.zones.keys().map(in_zone)),
        }
    }
    offerings.retain(|offering| allows_offering(&group.requirements, offering));
    offerings.sort_by_key(|offering| offering.price);
    offerings
}

/// Karpenter charges a DaemonSet wherever it could run, whatever the pod then narrows the node to.
fn is_charged(daemon: &Daemon, group: &NodeGroup, machine: &InstanceType, labels: &Labels) -> bool {
    let suits = |key: Sym, values: &ValueSet| {
        let of_pool = group.requirements.get(key);
        if of_pool.is_some_and(|stated| !agree(stated, values)) {
            return false;
        }
        let mut offerings = machine.offerings.iter();
        match key {
            _ if key == *ZONE => {
                offerings.any(|it| it.zone.is_none_or(|zone| values.contains(zone)))
            }
            _ if key == *CAPACITY_TYPE => offerings.any(|it| values.admits(it.capacity_type)),
            _ if key == *ZONE_ID => true,
            _ if node_labels::is_picked_by_karpenter(key) => values.admits(labels.get(key)),
            _ => of_pool.is_some() || values.admits_absence(),
        }
    };
    daemon.alternatives.iter().any(|it| it.iter().all(|(key, values)| suits(key, values)))
}
