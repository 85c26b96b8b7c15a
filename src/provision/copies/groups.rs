//! The groups that grow by copies, each with the nodes that it copies.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::Copies;
use crate::model::node_labels::{self, ARCH, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, OS, ZONE_ID};
use crate::model::well_known::{CPU, HOSTNAME, MEMORY, PODS, ZONE};
use crate::model::words::has_word;
use crate::model::{
    Cluster, Labels, Node, Offering, Pool, Quantity, ScalingGroup, Sym, Taint, UndoState, ValueSet,
    WorkloadKind, group_stem,
};
use crate::policy::noise::LabelClass;
use crate::provision::daemons::{Daemon, Overhead};
use crate::provision::group::{Limit, Machine, NodeGroup, Sight, amount};
use crate::provision::karpenter::node_pools;
use crate::provision::requirements::Requirements;
use crate::provision::unseen::UNREAD;
use crate::provision::{Outlook, Provisioner};
use crate::sim::{World, quantity_of};

const UNLIKE_NODES: &str = "its nodes differ in their labels or taints, and only some would do";
/// What cluster-autoscaler keeps for kube-proxy on a node that it knows only from a description.
const PROXY_MILLICORES: i64 = 100;

impl Provisioner {
    /// `reads_node_pools` says that a Karpenter pool without a NodePool has lost it.
    pub(in crate::provision) fn groups_of_copies(
        &self,
        cluster: &Cluster,
        reads_node_pools: bool,
    ) -> Vec<NodeGroup> {
        let mut groups = Vec::new();
        for (name, definition) in cluster.node_groups.scaling_groups() {
            groups.extend(self.of_scaling_group(name, &definition, cluster));
        }
        let is_defined = |node: &Node| match node.labels.get(*NODE_POOL) {
            Some(name) => reads_node_pools || cluster.node_groups.node_pools.contains_key(&name),
            None => groups.iter().any(|group| group.pool.name == node.pool.name),
        };
        let unread = (cluster.nodes.iter()).filter(|it| {
            it.pool.elastic
                && matches!(it.undo_state, UndoState::Real | UndoState::Restored)
                && !is_defined(it)
        });
        let pools = unread.cloned().into_group_map_by(|node| node.pool);
        if pools.is_empty() {
            return groups;
        }
        // Such a pool may pick any zone that the cluster is known to use.
        let zones = node_pools::zones_seen(cluster).or(&zones_of_volumes(cluster));
        for (pool, nodes) in pools.into_iter().sorted_by_key(|(pool, _)| *pool) {
            groups.extend(self.variants(&nodes, || NodeGroup {
                // A policy that calls the pool elastic vouches that it grows.
                doubt: (!self.policy.is_elastic(pool.name)).then_some((Outlook::Likely, UNREAD)),
                zones: zones.clone(),
                ..NodeGroup::new(pool.name, format!("pool {}", pool.name), pool, &Copies)
            }));
        }
        groups
    }

    fn of_scaling_group(
        &self,
        name: Sym,
        definition: &ScalingGroup,
        cluster: &Cluster,
    ) -> Vec<NodeGroup> {
        let members = Members::of(name, definition, cluster);
        // A group is unhealthy while too many of its machines have not joined. Those are still on their way.
        let awaits_nodes = definition.trouble.is_some_and(|it| it == "Unhealthy")
            && definition.size as usize > members.size;
        let trouble = definition.trouble.filter(|_| !awaits_nodes);
        let base = || NodeGroup {
            closed: (definition.paused.then(|| "is paused".to_owned()))
                .or(trouble.map(|it| format!("is passed over by cluster-autoscaler ({it})"))),
            limits: vec![Limit {
                resource: "nodes".into(),
                most: if awaits_nodes { definition.size } else { definition.max_size }.into(),
                used: members.size as i64,
            }],
            sight: Sight::All,
            awaits_nodes,
            ..NodeGroup::new(name, title(name, members.pool), members.pool, &Copies)
        };
        let described = members.models.is_empty().then(|| described_node(definition, members.pool));
        let models = match described {
            None => members.models.clone(),
            Some(Some(node)) => vec![Arc::new(node)],
            Some(None) => {
                let zones = definition.labels.get(*ZONE).map(|zone| (zone, Sym::default()));
                let (has_no_other_zones, zones) = (zones.is_some(), zones.into_iter().collect());
                return vec![NodeGroup {
                    sight: Sight::Nothing,
                    zones,
                    has_no_other_zones,
                    ..base()
                }];
            }
        };
        let mut variants = self.variants(&models, base);
        if variants.len() > 1 {
            let common = what_all_share(&variants, base());
            variants.iter_mut().for_each(|it| it.doubt = Some((Outlook::Open, UNLIKE_NODES)));
            variants.insert(0, common);
        }
        for variant in &mut variants {
            let zones = variant.models.iter().filter_map(|node| node.zone());
            variant.zones = zones.map(|zone| (zone, Sym::default())).collect();
        }
        variants
    }

    /// A group for each way in which the nodes are set up. One that is still starting lacks labels, so it
    /// is a model only if all are.
    fn variants(&self, nodes: &[Arc<Node>], base: impl Fn() -> NodeGroup) -> Vec<NodeGroup> {
        let noise = &self.policy.noise;
        let is_starting = |node: &&Arc<Node>| node.taints.iter().any(|it| noise.is_startup(it));
        let mut variants = BTreeMap::<(Labels, Vec<Taint>), Vec<Arc<Node>>>::new();
        for node in nodes.iter().min_set_by_key(is_starting) {
            let is_setup = |&(key, value): &(Sym, Sym)| {
                matches!(self.class_of(key), LabelClass::Plain | LabelClass::Name)
                    && value != node.name
            };
            let taints = node.taints.iter().filter(|taint| !noise.is_transient(taint));
            let setup = (node.labels.iter().filter(is_setup).collect(), taints.cloned().collect());
            variants.entry(setup).or_default().push(node.clone());
        }
        let groups = variants.into_iter().map(|((labels, taints), models)| NodeGroup {
            requirements: Requirements::of_labels(&labels),
            taints,
            models,
            ..base()
        });
        groups.collect()
    }

    pub(super) fn machines_like_models(&self, group: &NodeGroup, world: &World) -> Vec<Machine> {
        let own_labels = |node: &Node| -> Labels {
            let is_shared = |(key, _): &(Sym, Sym)| self.class_of(*key) != LabelClass::Machine;
            node.labels
                .iter()
                .filter(is_shared)
                .map(|(key, it)| (node_labels::canonical(key), it))
                .collect()
        };
        // Of one zone's nodes of one type, any will do.
        let kinds = group.models.iter().unique_by(|node| {
            let bought = [*INSTANCE_TYPE, *CAPACITY_TYPE].map(|key| node.labels.get(key));
            (bought, node.zone(), node.allocatable.get(*CPU), node.allocatable.keys().count())
        });
        let in_zone = group.models.iter().map(|node| node.zone()).counts();
        let kinds =
            kinds.sorted_by_key(|it| (it.allocatable.get(*CPU), in_zone[&it.zone()], it.zone()));
        let machines = kinds.map(|model| {
            let labels = own_labels(model);
            let runs_here = |daemon: &&Daemon| {
                let is_met =
                    |it: &Requirements| it.iter().all(|(key, it)| it.admits(labels.get(key)));
                daemon.tolerates(&group.taints) && daemon.alternatives.iter().any(is_met)
            };
            let daemons = self.daemons(world).iter().filter(runs_here).map(|it| &it.pod);
            let of_kubelet = self.static_pods(world).filter(|pod| pod.node == Some(model.name));
            let offering = Offering {
                zone: model.zone(),
                zone_id: labels.get(*ZONE_ID),
                capacity_type: labels.get(*CAPACITY_TYPE),
                ..Offering::default()
            };
            Machine {
                name: labels.get(*INSTANCE_TYPE).unwrap_or_default(),
                capacity: model.allocatable.clone(),
                allocatable: model.allocatable.clone(),
                offerings: vec![offering],
                overhead: Arc::new(Overhead::of(
                    daemons.chain(of_kubelet).cloned().collect(),
                    world,
                )),
                model: Some(Arc::new(Node {
                    // Only cluster-autoscaler's groups have a size, which the copy counts against.
                    group: (!group.limits.is_empty()).then_some(group.name),
                    ..Node::clone(model)
                })),
                labels,
            }
        });
        machines.collect()
    }

    fn static_pods<'w>(&self, world: &'w World) -> impl Iterator<Item = &'w crate::model::Pod> {
        let ids = world.cluster.workloads.keys().filter(|id| id.class() == WorkloadKind::StaticPod);
        ids.flat_map(|id| world.pods_of(*id)).map(|(_, pod)| pod)
    }
}

/// The only new node that a group of unlike nodes is sure of. A label on some may have been put on by hand, and
/// a taint on any keeps cluster-autoscaler from growing the group when it happens to copy that node.
fn what_all_share(variants: &[NodeGroup], base: NodeGroup) -> NodeGroup {
    let labels_of = |group: &NodeGroup| {
        group
            .requirements
            .iter()
            .filter_map(|(key, values)| Some((key, values.example()?)))
            .collect_vec()
    };
    let counts = variants.iter().flat_map(labels_of).counts();
    let (shared, own): (Vec<_>, Vec<_>) =
        counts.into_iter().partition(|(_, count)| *count == variants.len());
    let taints = variants.iter().flat_map(|it| &it.taints).unique().cloned().collect_vec();
    let models = variants.iter().flat_map(|it| &it.models).map(|node| {
        let is_own = |label: &(Sym, Sym)| own.iter().any(|((key, _), _)| *key == label.0);
        let labels = node.labels.iter().filter(|label| !is_own(label)).collect();
        Arc::new(Node { labels, taints: taints.clone(), ..Node::clone(node) })
    });
    NodeGroup {
        requirements: Requirements::of_labels(
            &shared.into_iter().map(|(label, _)| label).collect(),
        ),
        models: models.collect(),
        taints,
        ..base
    }
}

/// The nodes of one of cluster-autoscaler's groups.
struct Members {
    pool: Pool,
    size: usize,
    /// Its nodes, or else its former ones.
    models: Vec<Arc<Node>>,
}

impl Members {
    fn of(name: Sym, definition: &ScalingGroup, cluster: &Cluster) -> Self {
        let listed =
            cluster.pools.iter().find_map(|(pool, it)| Some((*pool, *it.groups.get(&name)?)));
        // The table lacks a group whose deletion is undone.
        let (pool, unseen) = listed.unwrap_or((group_stem(&name).into(), definition.size));
        let (now, former) = (&cluster.nodes, &cluster.launch_context.former_nodes);
        let own = |nodes: &[Arc<Node>]| {
            nodes.iter().filter(|node| node.group == Some(name)).cloned().collect_vec()
        };
        let of_no_group = |nodes: &[Arc<Node>]| {
            let in_pool = nodes.iter().filter(|node| node.pool.name == pool);
            in_pool.filter(|it| it.group.is_none() && !it.pool.elastic).cloned().collect_vec()
        };
        let mut models = own(now);
        let real = models.iter().filter(|node| node.undo_state == UndoState::Real);
        let size = real.count() + unseen as usize;
        if unseen > 0 {
            models.extend(of_no_group(now));
        }
        if models.is_empty() {
            models = own(former);
        }
        if models.is_empty() && cluster.nodes_of(pool).next().is_none() {
            models = of_no_group(former);
        }
        let pool = models.first().map_or(Pool { name: pool, ..Pool::default() }, |node| node.pool);
        Self { pool, size, models }
    }
}

/// A cloud makes a group's name from the one that people gave it and know it by.
fn title(group: Sym, pool: Pool) -> String {
    if pool.label.is_some() && pool.name != group && has_word(&group, &pool.name) {
        return format!("node group {} ({group})", pool.name);
    }
    format!("node group {group}")
}

/// The node that a group's definition describes, if it says enough to scale up from none.
fn described_node(group: &ScalingGroup, pool: Pool) -> Option<Node> {
    if !group.capacity.has(*CPU) || !group.capacity.has(*MEMORY) {
        return None;
    }
    let defaults = [(*OS, "linux".into()), (*ARCH, "amd64".into()), (*HOSTNAME, "template".into())];
    let cpu = quantity_of(*CPU, (amount(&group.capacity, *CPU) - PROXY_MILLICORES).max(0));
    let allocatable = group.capacity.with(*CPU, Some(cpu));
    Some(Node {
        name: "template".into(),
        pool,
        labels: group.labels.or(&defaults.into_iter().collect()),
        taints: group.taints.clone(),
        allocatable: allocatable.or(&[(*PODS, Quantity::from_units(110))].into_iter().collect()),
        ..Node::default()
    })
}

fn zones_of_volumes(cluster: &Cluster) -> Labels {
    let terms = cluster.storage.volumes.values().flat_map(|it| it.node_affinity.iter().flatten());
    let tests = terms.flat_map(|term| term.labels.requirements());
    let zones = tests.filter(|test| node_labels::canonical(test.key) == *ZONE).unique();
    let zones = zones.filter_map(|test| Some(ValueSet::passing(test).listed()?.to_vec())).flatten();
    zones.map(|zone| (zone, Sym::default())).collect()
}
