//! How many nodes a pool has after a plan, and in which zones. Under an autoscaler the bounds decide, and the
//! desired size is only where it starts.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{lay_difference, members, rename};
use crate::change::{Edited, MOST_NODES};
use crate::collect::terraform::{Count, PlannedPool, PoolSettings};
use crate::model::well_known::{CPU, REGION};
use crate::model::{Kind, MachinesId, Node, Pool, ScalingGroup, Sym};
use crate::normalize::{list_pools, made_by};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;
use crate::provision::in_zone;

/// Nodes by zone.
type Layout = BTreeMap<Option<Sym>, u32>;

impl Edited {
    pub(super) fn resize_pool(
        &mut self,
        pool: &PlannedPool,
        before: &PoolSettings,
        after: &PoolSettings,
        policy: &Policy,
    ) {
        let members = members(pool.cluster.provider, after.name, &self.cluster);
        let Some(model) = members.first().map(|index| self.cluster.nodes[*index].clone()) else {
            return;
        };
        let mut layout = Layout::new();
        members
            .iter()
            .for_each(|it| *layout.entry(self.cluster.nodes[*it].zone()).or_default() += 1);
        let moves = before.zones != after.zones && !after.zones.is_empty();
        if moves {
            let zones = after.zones.iter().map(|zone| Some(full_zone(*zone, &model)));
            layout = zones.map(|zone| (zone, layout.get(&zone).copied().unwrap_or(0))).collect();
        }
        let count =
            |count: Option<Count>| count.map(|it| it.in_zones(layout.len().max(after.zones.len())));
        let now = match after.size {
            Some(Count::PerZone(_)) => layout.values().map(|nodes| (*nodes).max(1)).sum(),
            _ => members.len() as u32,
        };
        let size = match self.is_autoscaled(pool) {
            true if (before.min, before.max) == (after.min, after.max) => now,
            true => {
                now.max(count(after.min).unwrap_or(0)).min(count(after.max).unwrap_or(u32::MAX))
            }
            false if before.size != after.size || moves => count(after.size).unwrap_or(now),
            false => now,
        };
        spread(&mut layout, size, moves);
        self.lay_out(&members, &layout, &model, policy);
    }

    pub(in crate::change) fn resize_machine_set(
        &mut self,
        kind: Kind,
        set: MachinesId,
        size: u32,
        policy: &Policy,
    ) {
        let nodes = self.cluster.nodes.clone();
        let members =
            nodes.iter().positions(|node| made_by(node, set, &self.cluster)).collect_vec();
        let Some(model) = members.first().map(|index| &nodes[*index]) else { return };
        let zones = members.iter().map(|index| nodes[*index].zone()).counts();
        let mut layout: Layout =
            zones.into_iter().map(|(zone, nodes)| (zone, nodes as u32)).collect();
        spread(&mut layout, size, false);
        self.lay_out(&members, &layout, model, policy);
        self.shrunk.extend(((size as usize) < members.len()).then_some(model.pool.name));
        self.steps.push(format!(
            "scaled {} {set} from {} to {size}",
            kind.api_name(),
            members.len()
        ));
        list_pools(&mut self.cluster, &self.unedited.nodes);
    }

    pub(super) fn create_pool(
        &mut self,
        pool: &PlannedPool,
        settings: &PoolSettings,
        policy: &Policy,
    ) {
        let largest =
            || self.unedited.nodes.iter().max_by_key(|it| it.allocatable.get(*CPU)).map(|it| &**it);
        let known = self.node_of_type(&settings.machine_types);
        let Some(mut model) = known.or_else(largest).cloned() else { return };
        let former_pool =
            model.labels.get(pool.cluster.provider.pool_label()).unwrap_or(model.pool.name);
        model.labels =
            model.labels.iter().filter(|(key, _)| is_on_any_node(*key, policy)).collect();
        (model.taints, model.pool) = (Vec::new(), Pool::default());
        let none = PoolSettings::default();
        if settings.machine_types.is_empty() {
            self.note_unknown_room(pool, "the plan does not give its machine type", false);
        }
        self.machine_after(pool, &none, settings, policy).fit(&mut model);
        lay_difference(&mut model, &none, settings);
        rename(&mut model, pool.cluster.provider, former_pool, settings.name, policy);

        let mut layout: Layout =
            settings.zones.iter().map(|it| (Some(full_zone(*it, &model)), 0)).collect();
        if layout.is_empty() {
            layout.extend(self.unedited.nodes.iter().map(|node| (node.zone(), 0)));
        }
        let count = |count: Option<Count>| count.map_or(0, |it| it.in_zones(layout.len()));
        let mut size = count(settings.size).max(count(settings.min));
        // One node in each zone shows the autoscaler's model what it can add.
        if self.is_autoscaled(pool) {
            size = size.max(layout.len() as u32).min(count(settings.max));
        }
        spread(&mut layout, size, true);
        self.lay_out(&[], &layout, &model, policy);
    }

    /// Removes the emptiest of the nodes that are too many, and adds copies of `model` where there are too few.
    fn lay_out(&mut self, members: &[usize], layout: &Layout, model: &Node, policy: &Policy) {
        let loads = self.cluster.pods.iter().filter_map(|pod| pod.node).counts();
        let nodes = self.cluster.nodes.clone();
        let busiest_first =
            members.iter().copied().sorted_by_key(|it| loads.get(&nodes[*it].name)).rev();
        let mut by_zone = busiest_first.into_group_map_by(|index| nodes[*index].zone());
        let mut models = Vec::new();
        for (zone, wanted) in layout {
            let present = by_zone.entry(*zone).or_default();
            let kept = present.len().min(*wanted as usize);
            present.drain(..kept);
            models.extend(std::iter::repeat_n(
                in_zone(model, *zone, &nodes, &policy.noise),
                *wanted as usize - kept,
            ));
        }
        self.add_nodes(&models, policy);
        let surplus = by_zone.into_values().flatten().collect_vec();
        if !surplus.is_empty() {
            self.remove_nodes(&surplus);
        }
    }

    /// The node groups of the pool that the provider calls `name`. The policy may put its nodes in other pools.
    fn groups_of(&self, pool: &PlannedPool, name: Sym) -> Vec<Sym> {
        let cluster = &self.unedited;
        let members = members(pool.cluster.provider, name, cluster).into_iter();
        let listed = cluster.groups_of(name).into_iter().map(|(group, _)| group);
        listed.chain(members.filter_map(|index| cluster.nodes[index].group)).unique().collect()
    }

    /// On EKS only the cluster shows it.
    fn is_autoscaled(&self, pool: &PlannedPool) -> bool {
        let Some(settings) = pool.after.as_ref().or(pool.before.as_ref()) else { return false };
        settings.autoscaled.unwrap_or_else(|| {
            let cluster = &self.unedited;
            let name = pool.before.as_ref().unwrap_or(settings).name;
            let groups = cluster.node_groups.scaling_groups();
            let mut members = members(pool.cluster.provider, name, cluster).into_iter();
            match groups.is_empty() {
                _ if members.any(|index| cluster.nodes[index].pool.elastic) => true,
                true => cluster.runs_cluster_autoscaler(),
                false => pool.before.is_none() || !self.groups_of(pool, name).is_empty(),
            }
        })
    }

    /// Gives the pool's group its bounds after the plan, and returns the names of the groups concerned. A group that
    /// the cluster does not show is added, with its former bounds in `declared`.
    pub(super) fn declare_autoscaler(&mut self, pool: &PlannedPool) -> Vec<Sym> {
        let Some(settings) = pool.before.as_ref().or(pool.after.as_ref()) else {
            return Vec::new();
        };
        let known = self.groups_of(pool, settings.name);
        let nodes = members(pool.cluster.provider, settings.name, &self.unedited);
        let zones = nodes.iter().map(|index| self.unedited.nodes[*index].zone()).unique().count();
        // Several groups share a pool's bounds, one in each zone.
        let bounds = |settings: &PoolSettings, groups: usize| {
            let zones = if settings.zones.is_empty() { zones } else { settings.zones.len() };
            let share = |count: Count| count.in_zones(zones).div_ceil(groups.max(1) as u32);
            Some((settings.min.map_or(0, share), share(settings.max?)))
        };
        let is_autoscaled = self.is_autoscaled(pool);
        let after = pool.after.as_ref().filter(|_| is_autoscaled);
        let new_name =
            after.map(|it| it.name).filter(|name| known.is_empty() || *name != settings.name);
        let group = |(min_size, max_size)| ScalingGroup {
            min_size,
            max_size,
            size: nodes.len() as u32,
            ..ScalingGroup::default()
        };

        let was_autoscaled =
            pool.before.as_ref().filter(|it| it.autoscaled.unwrap_or(is_autoscaled));
        if let Some(before) =
            was_autoscaled.and_then(|it| bounds(it, 1)).filter(|_| known.is_empty())
        {
            self.declared.insert(settings.name, group(before));
        }
        let groups = Arc::make_mut(&mut self.cluster.node_groups);
        if let Some((name, after)) = new_name.zip(after.and_then(|it| bounds(it, 1))) {
            groups.autoscaler_groups.insert(name, group(after));
        } else if pool.after.is_some() && self.declared.contains_key(&settings.name) {
            // Its autoscaler is switched off.
            groups.autoscaler_groups.insert(settings.name, group((0, 0)));
        }
        let limits =
            |side: &Option<PoolSettings>| side.as_ref().map(|it| (it.name, it.min, it.max));
        for name in known.iter().filter(|_| limits(&pool.before) != limits(&pool.after)) {
            let kept = after.filter(|_| new_name.is_none()).and_then(|it| bounds(it, known.len()));
            let (min_size, max_size) = kept.unwrap_or((0, 0));
            groups.set_bounds(*name, min_size, max_size);
        }
        known
    }
}

/// Takes from the fullest zone and adds to the emptiest until there are `size` nodes, evenly spread if asked.
fn spread(layout: &mut Layout, size: u32, evenly: bool) {
    let size = size.min(MOST_NODES);
    loop {
        let total: u32 = layout.values().sum();
        let Some((least, most)) = layout.values().copied().minmax().into_option() else { return };
        let (from, to) = match total.cmp(&size) {
            std::cmp::Ordering::Less => (least, least + 1),
            std::cmp::Ordering::Greater => (most, most - 1),
            std::cmp::Ordering::Equal if evenly && most > least + 1 => (most, most - 1),
            std::cmp::Ordering::Equal => return,
        };
        layout.values_mut().filter(|nodes| **nodes == from).take(1).for_each(|nodes| *nodes = to);
    }
}

/// AKS numbers its zones, and their label is `REGION-NUMBER`.
fn full_zone(zone: Sym, model: &Node) -> Sym {
    match model.labels.get(*REGION) {
        Some(region) if !zone.contains('-') => format!("{region}-{zone}").into(),
        _ => zone,
    }
}

/// Whether a node has the label whichever pool it is in.
fn is_on_any_node(key: Sym, policy: &Policy) -> bool {
    const OF_ONE_POOL: [&str; 7] = [
        "karpenter",
        "node-role.",
        "spot",
        "preemptible",
        "accelerator",
        "scalesetpriority",
        "nvidia.com/",
    ];
    const OF_THE_PLATFORM: [&str; 6] =
        ["kubernetes.io/", "k8s.io/", "amazonaws.com/", "google.com/", "gke.io/", "azure.com/"];
    !OF_ONE_POOL.iter().any(|part| key.contains(part))
        && (policy.noise.class_of(key) != LabelClass::Plain
            || OF_THE_PLATFORM.iter().any(|part| key.contains(part)))
}
