//! Edits that take nodes away or add them, and what that does to their pods.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Displaced, Edited, MOST_NODES, Target, values};
use crate::drift::pools::variant::is_role;
use crate::drift::words;
use crate::model::well_known::UNSCHEDULABLE;
use crate::model::{Node, Pod, Pool, Sym, Taint, Volume};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;
use crate::provision::NodeBuilder;

impl Edited {
    pub(super) fn drain(&mut self, target: &Target) -> Result<String, String> {
        let indexes = target.find(&self.cluster)?;
        let names = self.names(&indexes);
        for &index in &indexes {
            let node = Arc::make_mut(&mut Arc::make_mut(&mut self.cluster.nodes)[index]);
            if !std::mem::replace(&mut node.cordoned, true) {
                node.taints.push(Taint { key: *UNSCHEDULABLE, ..Taint::default() });
                self.drained.push(node.name);
            }
        }
        let first = self.displaced.len();
        self.displace(|pod, node| names.contains(&node) && !pod.belongs_to_node());
        self.displaced[first..].iter_mut().for_each(|displaced| displaced.is_drained = true);
        self.give_up_zone(target);
        Ok(format!("drained {}", counted(target, indexes.len())))
    }

    pub(super) fn remove(&mut self, target: &Target) -> Result<String, String> {
        let indexes = target.find(&self.cluster)?;
        self.remove_nodes(&indexes);
        self.give_up_zone(target);
        if let Target::Pool(pool) = *target {
            self.stop_autoscaling(pool);
        }
        Ok(format!("removed {}", counted(target, indexes.len())))
    }

    /// Whoever empties a zone is asking about life without it.
    fn give_up_zone(&mut self, target: &Target) {
        if let Target::Zone(zone) = *target {
            self.cluster.launch_context.lost_zones.push(zone);
        }
    }

    /// A pool that is removed does not grow back.
    pub(super) fn stop_autoscaling(&mut self, pool: Sym) {
        let resizing = self.cluster.groups_of(pool);
        let groups = Arc::make_mut(&mut self.cluster.node_groups);
        groups.node_pools.remove(&pool);
        for (name, _) in resizing {
            groups.set_bounds(name, 0, 0);
        }
    }

    pub(super) fn remove_nodes(&mut self, indexes: &[usize]) {
        let names = self.names(indexes);
        let is_gone = |node: Option<Sym>| node.is_some_and(|node| names.contains(&node));
        self.displace(|_, node| names.contains(&node));
        Arc::make_mut(&mut self.cluster.pods).retain_mut(|pod| {
            pod.nominated_node.take_if(|node| names.contains(node));
            !is_gone(pod.daemon_node)
        });
        let nodes = Arc::make_mut(&mut self.cluster.nodes);
        self.removed.extend(nodes.extract_if(.., |node| names.contains(&node.name)));
        let storage = Arc::make_mut(&mut self.cluster.storage);
        storage.attachments.retain(|_, attachment| !names.contains(&attachment.node));
        for claim in storage.claims.values_mut().filter(|claim| is_gone(claim.selected_node)) {
            claim.selected_node = None;
        }
    }

    pub(super) fn displace(&mut self, leaves: impl Fn(&Pod, Sym) -> bool) {
        let first = self.displaced.len();
        let nodes: FxHashMap<Sym, &Arc<Node>> =
            self.cluster.nodes.iter().map(|it| (it.name, it)).collect();
        Arc::make_mut(&mut self.cluster.pods).retain_mut(|pod| {
            let Some(from) = pod.node.filter(|node| leaves(pod, *node)) else { return true };
            if pod.belongs_to_node() || pod.is_terminating() {
                return false;
            }
            pod.node = None;
            self.displaced.extend(nodes.get(&from).map(|node| Displaced::leaving(pod, node)));
            pod.is_recreated_elsewhere()
        });
        // An ephemeral volume goes with its pod, and the next pod gets a fresh one.
        for Displaced { pod, .. } in &self.displaced[first..] {
            let ephemeral = pod.volumes.iter().filter(|it| matches!(it, Volume::Ephemeral(_)));
            for id in ephemeral.filter_map(|volume| pod.claim_of(volume)) {
                if let Some(claim) = Arc::make_mut(&mut self.cluster.storage).claims.get_mut(&id) {
                    (claim.volume_name, claim.selected_node, claim.bind_completed) =
                        (None, None, false);
                }
            }
        }
    }

    pub(super) fn add_pool(
        &mut self,
        name: Sym,
        model: Sym,
        size: u32,
        policy: &Policy,
    ) -> Result<String, String> {
        values::name(&name)?;
        if size == 0 || size > MOST_NODES {
            return Err(format!("the number of nodes must be from 1 to {MOST_NODES}"));
        }
        if name != model && Target::Pool(name).find(&self.cluster).is_ok() {
            return Err(format!("pool {name} exists; to grow it, write {name}={name}:{size}"));
        }
        // A pool that an earlier edit removed can still be the model of its replacement.
        let was_removed = Target::Pool(model).find(&self.cluster).is_err()
            && Target::Pool(model).find(&self.unedited).is_ok();
        let source = if was_removed { self.unedited.clone() } else { self.cluster.clone() };
        let models = Target::Pool(model).find(&source)?.into_iter().map(|it| &*source.nodes[it]);
        let members = self.cluster.nodes_of(name);
        let models = in_turn(models, members.map(|node| node.zone()).counts(), size, policy);

        let taken: FxHashSet<Sym> =
            self.cluster.nodes.iter().chain(&self.removed).map(|it| it.name).collect();
        let names = (1..).map(|number| Sym::from(format!("{name}-new-{number}")));
        let builder = NodeBuilder::new(&source, &policy.noise);
        for (model, node_name) in models.into_iter().zip(names.filter(|it| !taken.contains(it))) {
            let mut new = builder.like(model, node_name);
            move_to_pool(&mut new.node, name, policy);
            new.add_to(&mut self.cluster);
        }
        Arc::make_mut(&mut self.cluster.nodes).sort_by_key(|node| node.name);
        Arc::make_mut(&mut self.cluster.pods).sort_by_key(|pod| (pod.workload, pod.id.name));
        let like = if name == model { String::new() } else { format!(", like those of {model}") };
        Ok(format!("added {} to pool {name}{like}", words::nodes(size as usize)))
    }

    fn names(&self, indexes: &[usize]) -> FxHashSet<Sym> {
        indexes.iter().map(|&index| self.cluster.nodes[index].name).collect()
    }
}

fn counted(target: &Target, nodes: usize) -> String {
    match target {
        Target::Node(name) => format!("node {name}"),
        _ => format!("{} ({target})", words::nodes(nodes)),
    }
}

/// The model of each new node: from the zone with the fewest so far, and a settled one if there is any.
fn in_turn<'a>(
    models: impl Iterator<Item = &'a Node>,
    mut in_zone: std::collections::HashMap<Option<Sym>, usize>,
    count: u32,
    policy: &Policy,
) -> Vec<&'a Node> {
    let is_starting = |node: &&Node| node.taints.iter().any(|taint| policy.noise.is_startup(taint));
    let zones =
        models.min_set_by_key(is_starting).into_iter().into_group_map_by(|node| node.zone());
    let picks = (0..count).filter_map(|_| {
        let fill = |zone: &Option<Sym>| in_zone.get(zone).copied().unwrap_or(0);
        let (zone, models) = zones.iter().min_by_key(|(zone, _)| (fill(zone), **zone))?;
        let turn = in_zone.entry(*zone).or_default();
        *turn += 1;
        Some(models[(*turn - 1) % models.len()])
    });
    picks.collect()
}

/// Puts a node in another pool, with the labels that carry the pool's name. A role label stays.
pub(super) fn move_to_pool(node: &mut Node, name: Sym, policy: &Policy) {
    let Pool { name: former, label, .. } = node.pool;
    let carries_name = |key: Sym| {
        (Some(key) == label && !is_role(key)) || policy.noise.class_of(key) == LabelClass::Name
    };
    let renamed =
        |(key, value)| (key, if value == former && carries_name(key) { name } else { value });
    node.labels = node.labels.iter().map(renamed).collect();
    if name != former {
        (node.pool.name, node.group) = (name, None);
    }
}
