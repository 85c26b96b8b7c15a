//! The node pools of a Terraform plan, as edits. Nodes get the difference between a pool's two sides, since they
//! carry labels and taints that Terraform never knew.

mod cluster;
mod machine;
mod meanwhile;
mod size;
mod type_names;

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::Edited;
use crate::collect::terraform::{MASK, Plan, PlannedPool, PoolSettings, Provider};
use crate::drift::{Drift, Remedy, Subject};
use crate::model::{Caveat, Cluster, Field, Node, NotJudged, Origin, Sym, Taint};
use crate::normalize::{assign_pool, list_pools};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;
pub(super) use cluster::{Owner, owners};
pub use meanwhile::Gap;

/// A pool of a plan that was edited, for the drifts that come of it.
pub struct AppliedPool {
    file: Sym,
    address: Sym,
    /// What it and its autoscaler's groups are called, before and after.
    names: Vec<Sym>,
    sensitive_keys: BTreeSet<Sym>,
    /// Its zones were edited and its size was not, so the nodes that go are those of the zones.
    only_moves: bool,
}

impl Edited {
    pub(super) fn apply_plan(&mut self, plan: &Plan, policy: &Policy) {
        let pools = plan.pools_in(&self.cluster);
        let owners = cluster::owners(&pools, &self.cluster);
        let (mut own, mut others) = (Vec::new(), BTreeSet::new());
        for (pool, owner) in pools.iter().zip(owners) {
            match owner {
                Owner::This => own.push(pool.clone()),
                _ if !pool.is_changed() => {}
                Owner::Another => drop(others.insert((&pool.cluster.shown, pool.address))),
                Owner::Unclear => {
                    let cluster = &pool.cluster.shown;
                    self.skip(
                        pool,
                        &format!("the nodes do not show whether this is cluster {cluster}"),
                    );
                }
            }
        }
        for (cluster, pools) in &others.into_iter().chunk_by(|(cluster, _)| *cluster) {
            let addresses = crate::model::words::some_of(pools.map(|(_, address)| address), 3);
            let cluster = if cluster.is_empty() { "a new one" } else { cluster };
            let message =
                format!("passed over the pools of another cluster, {cluster}: {addresses}");
            self.cluster.caveats.push(Caveat::new("other-cluster", message));
        }
        // New pools first, while every node can still be their model.
        for pool in pair_by_name(own)
            .iter()
            .sorted_by_key(|pool| (pool.before.is_some(), pool.after.is_none()))
        {
            self.apply_pool(pool, plan.file, policy);
        }
        Arc::make_mut(&mut self.cluster.nodes).sort_by_key(|node| node.name);
        Arc::make_mut(&mut self.cluster.pods).sort_by_key(|pod| (pod.workload, pod.id.name));
        list_pools(&mut self.cluster, &self.unedited.nodes);
    }

    fn apply_pool(&mut self, pool: &PlannedPool, file: Sym, policy: &Policy) {
        let provider = pool.cluster.provider;
        let old = pool
            .before
            .as_ref()
            .map(|it| members(provider, it.name, &self.cluster))
            .unwrap_or_default();
        let mut names =
            old.iter().map(|index| self.cluster.nodes[*index].pool.name).unique().collect_vec();
        names.extend(pool.before.iter().chain(&pool.after).map(|settings| settings.name));
        let groups = self.declare_autoscaler(pool);
        let is_known_group = !groups.is_empty();
        names.extend(groups);
        if !pool.is_changed() {
            return;
        }
        pool.gaps.iter().for_each(|gap| self.skip(pool, gap));
        let done = match (&pool.before, &pool.after) {
            (None, None) => return,
            (Some(before), Some(after))
                if old.is_empty() && differ_in_bounds_only(before, after) =>
            {
                "updated"
            }
            (Some(_), None) if old.is_empty() && pool.is_leftover => return,
            (Some(_), None) if old.is_empty() && is_known_group => "destroyed",
            (Some(_), _) if old.is_empty() => {
                return self.skip(pool, "the pool has no node here to show what the edit does");
            }
            (Some(_), None) => {
                self.remove_nodes(&old);
                "destroyed"
            }
            (None, Some(after)) => {
                if let Some(why) = &pool.unmodelled {
                    self.doubt_new_pool(pool, why);
                }
                self.create_pool(pool, after, policy);
                "created"
            }
            (Some(before), Some(after)) => {
                if pool.has_gap {
                    self.note_gap(&old, pool.address, file, policy);
                }
                if pool.replaces_nodes && after.zones.len() > old.len() {
                    self.note_choice_of_zones(&old, pool.address);
                }
                self.edit_nodes(&old, pool, before, after, policy);
                self.resize_pool(pool, before, after, policy);
                if pool.replaces_nodes { "replaced the nodes of" } else { "updated" }
            }
        };
        self.steps.push(format!("{done} {}", pool.address));
        self.note_limits(pool);
        let sensitive_keys = pool.sensitive_keys.clone();
        let only_moves = pool.before.as_ref().zip(pool.after.as_ref()).is_some_and(|(old, new)| {
            old.zones != new.zones && (old.size, old.max) == (new.size, new.max)
        });
        self.pools.push(AppliedPool {
            file,
            address: pool.address,
            names,
            sensitive_keys,
            only_moves,
        });
    }

    fn note_limits(&mut self, pool: &PlannedPool) {
        let address = pool.address;
        if !pool.left_to_provider.is_empty() {
            let attributes = pool.left_to_provider.join(", ");
            let taken = if pool.before.is_some() { "unchanged" } else { "the provider's defaults" };
            let message =
                format!("{address}: {attributes} not known until apply; taken as {taken}");
            self.cluster.caveats.push(Caveat::new("unknown-until-apply", message));
        }
    }

    fn edit_nodes(
        &mut self,
        members: &[usize],
        pool: &PlannedPool,
        before: &PoolSettings,
        after: &PoolSettings,
        policy: &Policy,
    ) {
        let machine = self.machine_after(pool, before, after, policy);
        for index in members {
            let node = Arc::make_mut(&mut Arc::make_mut(&mut self.cluster.nodes)[*index]);
            machine.fit(node);
            lay_difference(node, before, after);
            rename(node, pool.cluster.provider, before.name, after.name, policy);
            if pool.replaces_nodes {
                self.replaced.push(node.name);
            }
        }
    }

    /// What is not known of a new pool fails the audit only if some workload may come to need the pool.
    fn doubt_new_pool(&mut self, pool: &PlannedPool, why: &str) {
        if self.only_adds_pools {
            let message = format!("{}: {why}; no workload needs it yet", pool.address);
            self.cluster.caveats.push(Caveat::new("unknown-room", message));
        } else {
            self.skip(pool, why);
        }
    }

    fn skip(&mut self, pool: &PlannedPool, why: &str) {
        self.cluster.caveats.push(NotJudged::new(pool.address.as_str(), why).into());
    }
}

/// The indexes of the nodes in the provider's pool of this name.
pub(super) fn members(provider: Provider, name: Sym, cluster: &Cluster) -> Vec<usize> {
    let keys = [provider.pool_label(), Sym::new("agentpool")];
    let keys = &keys[..if provider == Provider::Aks { 2 } else { 1 }];
    let is_member = |node: &Arc<Node>| keys.iter().any(|key| node.labels.get(*key) == Some(name));
    cluster.nodes.iter().positions(is_member).collect()
}

fn differ_in_bounds_only(before: &PoolSettings, after: &PoolSettings) -> bool {
    *after == PoolSettings { min: after.min, max: after.max, ..before.clone() }
}

/// A resource that is renamed without a move is one that goes and one that comes, for the same pool.
fn pair_by_name(pools: Vec<PlannedPool>) -> Vec<PlannedPool> {
    let (mut destroyed, mut rest): (Vec<_>, Vec<_>) =
        pools.into_iter().partition(|it| it.before.is_some() && it.after.is_none());
    for created in rest.iter_mut().filter(|pool| pool.before.is_none() && pool.after.is_some()) {
        let name = created.after.as_ref().map(|settings| settings.name);
        if let Some(index) =
            destroyed.iter().position(|it| it.before.as_ref().map(|it| it.name) == name)
        {
            created.before = destroyed.remove(index).before;
            (created.replaces_nodes, created.has_gap) = (true, true);
        }
    }
    rest.extend(destroyed);
    rest
}

fn lay_difference(node: &mut Node, before: &PoolSettings, after: &PoolSettings) {
    for key in before.labels.keys().chain(after.labels.keys()) {
        let is_platform = key.starts_with("kubernetes.io/") && !after.labels.contains_key(key);
        if before.labels.get(key) == after.labels.get(key) || is_platform {
            continue;
        }
        let value = after.labels.get(key).copied();
        node.labels = node.labels.with(*key, value);
        let older_key = Sym::from(format!("beta.{key}"));
        if node.labels.has(older_key) {
            node.labels = node.labels.with(older_key, value);
        }
    }
    node.taints.retain(|taint| !before.taints.contains(taint) || after.taints.contains(taint));
    for added in after.taints.difference(&before.taints) {
        let is_same = |taint: &Taint| (taint.key, taint.effect) == (added.key, added.effect);
        node.taints.retain(|taint| !is_same(taint));
        node.taints.push(added.clone());
    }
}

/// Gives the labels that carry a pool's name the new one, and puts the node in the pool that its labels now name.
fn rename(node: &mut Node, provider: Provider, old: Sym, new: Sym, policy: &Policy) {
    if old != new {
        let carries_name =
            |key, value| value == old && policy.noise.class_of(key) == LabelClass::Name;
        let renamed = |(key, value)| (key, if carries_name(key, value) { new } else { value });
        node.labels =
            node.labels.iter().map(renamed).chain([(provider.pool_label(), new)]).collect();
    }
    assign_pool(node, policy);
}

impl AppliedPool {
    pub fn made(&self, drift: &Drift) -> bool {
        match drift.subject {
            Subject::Pool(name) => self.names.contains(&name),
            Subject::Object(kind, id) => {
                !kind.is_namespaced() && kind.is_optional() && self.names.contains(&id.name)
            }
            _ => false,
        }
    }

    /// Makes the loss of a zone's nodes part of the edit to the zones.
    pub fn fold_size_into_zones(&self, drifts: &mut Vec<Drift>) {
        let find = |field| drifts.iter().position(|it| it.field == field && self.made(it));
        if let (true, Some(size), Some(zones)) =
            (self.only_moves, find(Field::Size), find(Field::Zones))
        {
            drifts[zones].change = drifts[size].change.clone();
            drifts.remove(size);
        }
    }

    pub fn mark(&self, drift: &mut Drift) {
        drift.remedy = Remedy { advice: format!("fix in {}", self.address), ..Remedy::default() };
        drift.origin = Some(Origin::new(self.file, None));
        if let Field::Label(key) | Field::Taint(key) = drift.field
            && self.sensitive_keys.contains(&key)
        {
            for value in
                [&mut drift.before, &mut drift.after].into_iter().filter(|it| !it.is_null())
            {
                *value = MASK.into();
            }
            let (what, pool) = (drift.field.parts().0, drift.pool().unwrap_or_default());
            drift.summary = format!("pool {pool}: {what} {key} changes  {MASK}");
        }
    }
}
