//! Enters each edited resource of a plan in the ledger. An edited eksctl ClusterConfig becomes a plan first.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::Proposal;
use super::apply::ObjectEdit;
use crate::change::plan::{self, Owner};
use crate::collect::terraform::{Plan, Provider, Standing, eksctl};
use crate::model::node_labels::{INSTANCE_TYPE, NODE_POOL};
use crate::model::{Cluster, EditClass, Node, NotJudged, Origin, Sym};
use crate::policy::Policy;

impl Proposal {
    pub(super) fn add_cluster_config(
        &mut self,
        edit: &ObjectEdit,
        what: &str,
        cluster: &Cluster,
        policy: &Policy,
    ) {
        let file = edit.manifest.origin.file;
        let shown = as_nodes_show(&edit.after, cluster, policy);
        let before = if edit.before.is_null() { &shown } else { &edit.before };
        self.plans.push(eksctl::plan_between(before, &edit.after, what, file));
    }

    /// What cannot be judged of a pool turns up later, when the pool is applied.
    pub(super) fn account_for_plans(&mut self, cluster: &mut Cluster, policy: &Policy) {
        for plan in &mut self.plans {
            let excused = plan.edits.iter().filter(|edit| policy.calls_irrelevant("", &edit.kind));
            let mut irrelevant: FxHashSet<Sym> = excused.map(|edit| edit.address).collect();
            let in_its_pools = nodes_are_in_pools_of(plan, cluster);
            plan.pools.retain(|pool| !irrelevant.contains(&pool.address));
            let owners = plan.pools.iter().zip(plan::owners(&plan.pools_in(cluster), cluster));
            let elsewhere = owners.filter(|(_, owner)| *owner == Owner::Another);
            irrelevant.extend(elsewhere.map(|(pool, _)| pool.address));

            for edit in &plan.edits {
                let class = match &edit.standing {
                    _ if irrelevant.contains(&edit.address) => Ok(EditClass::Irrelevant),
                    Standing::Entered(class) => Ok(*class),
                    Standing::UnlessNodesAreInItsPools(_) if in_its_pools => {
                        Ok(EditClass::Irrelevant)
                    }
                    Standing::UnlessNodesAreManaged(_)
                        if cluster.nodes.iter().all(|it| is_managed(it)) =>
                    {
                        Ok(EditClass::Irrelevant)
                    }
                    Standing::NotJudged(why)
                    | Standing::UnlessNodesAreInItsPools(why)
                    | Standing::UnlessNodesAreManaged(why) => Err(why),
                };
                match class {
                    Ok(class) => self.ledger.enter(&edit.address, edit.kind, class),
                    Err(why) => {
                        let origin = Some(Origin { file: plan.file, ..Origin::default() });
                        let item = NotJudged::new(edit.address.as_str(), why);
                        cluster.caveats.push(NotJudged { origin, ..item }.into());
                    }
                }
            }
        }
    }
}

/// Whether the plan shows what makes each node, so that none comes from anything else in it.
fn nodes_are_in_pools_of(plan: &Plan, cluster: &Cluster) -> bool {
    let mut covered = FxHashSet::default();
    for pool in plan.pools_in(cluster) {
        let names = pool.before.iter().map(|settings| settings.name);
        covered.extend(names.flat_map(|name| plan::members(pool.cluster.provider, name, cluster)));
    }
    let mut nodes = cluster.nodes.iter().enumerate();
    nodes.all(|(index, node)| covered.contains(&index) || is_made_on_demand(node))
}

fn is_managed(node: &Node) -> bool {
    let providers = [Provider::Eks, Provider::Gke, Provider::Aks];
    is_made_on_demand(node) || providers.iter().any(|it| node.labels.has(it.pool_label()))
}

/// By Karpenter, Fargate or EKS Auto Mode.
fn is_made_on_demand(node: &Node) -> bool {
    node.labels.has(*NODE_POOL) || node.labels.has("eks.amazonaws.com/compute-type".into())
}

/// A ClusterConfig for which no earlier version is given: the groups that have nodes, as those nodes are.
/// Null if the nodes are another cluster's. What nodes do not show is taken as unchanged.
fn as_nodes_show(config: &Value, cluster: &Cluster, policy: &Policy) -> Value {
    let name = config["metadata"]["name"].as_str().unwrap_or_default();
    let mut names =
        cluster.nodes.iter().filter_map(|it| it.labels.get("alpha.eksctl.io/cluster-name".into()));
    if config.is_null() || names.next().is_some_and(|other| other != name) {
        return Value::Null;
    }
    let mut shown = config.clone();
    for key in eksctl::GROUP_LISTS {
        let Some(groups) = shown.get_mut(key).and_then(Value::as_array_mut) else { continue };
        groups.retain_mut(|group| {
            let name = group["name"].as_str().unwrap_or_default().into();
            let members = plan::members(Provider::Eks, name, cluster);
            if let Some(first) = members.first() {
                describe(group, &cluster.nodes[*first], members.len(), policy);
            }
            !members.is_empty()
        });
    }
    shown
}

fn describe(group: &mut Value, node: &Node, size: usize, policy: &Policy) {
    // A label with a domain may be anyone's, so it counts as the group's only if the file names it.
    let is_the_groups = |key: Sym| !key.contains('/') || !group["labels"][key.as_str()].is_null();
    let labels = node.labels.iter().filter(|(key, _)| is_the_groups(*key));
    let labels: Map<_, _> = labels.map(|(key, value)| (key.to_string(), json!(value))).collect();
    let taints = node.taints.iter().filter(|taint| !policy.noise.is_transient(taint));
    group["labels"] = labels.into();
    group["taints"] = taints.map(ToString::to_string).collect();
    if !group["desiredCapacity"].is_null() {
        group["desiredCapacity"] = size.into();
    }
    if let Some(own) = node.labels.get(*INSTANCE_TYPE) {
        if group["instanceType"].is_string() {
            group["instanceType"] = json!(own);
        } else if group["instanceTypes"]
            .as_array()
            .is_some_and(|types| !types.contains(&json!(own)))
        {
            group["instanceTypes"] = json!([own]);
        }
    }
}
