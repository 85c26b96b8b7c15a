//! Where a node group's definition was read, it is the configuration, and the nodes that it has today are state.

use super::{Drift, Subject};
use crate::kinds;
use crate::model::node_labels;
use crate::model::{Cluster, Field, Kind, NodePool, Sym};

/// Drops what the nodes show only because an autoscaler did its work, or because a definition has drifted too.
pub fn reconcile(drifts: &mut Vec<Drift>, baseline: &Cluster, current: &Cluster) {
    drifts.retain(|drift| match drift.subject {
        Subject::Pool(pool) => !is_karpenters_doing(drift, pool, baseline, current),
        Subject::Object(kind, _) if is_node_class(kind) => !is_missing_status(drift),
        _ => true,
    });
    for drift in drifts {
        let Subject::Object(kind, id) = drift.subject else { continue };
        let groups = &current.node_groups;
        let class =
            groups.ec2_node_classes.get(&id.name).or(groups.auto_mode_node_classes.get(&id.name));
        let has_unknown_zones = is_node_class(kind)
            && drift.field == Field::from("subnetSelectorTerms")
            && class.is_none_or(|class| class.zones.is_empty());
        if kind == Kind::ComputeClass || has_unknown_zones {
            drift.modelled = false;
        }
        if kind == Kind::AutoscalerGroup {
            drift.remedy.advice =
                "fix in the cloud's node group, or in cluster-autoscaler's --nodes".to_owned();
        }
        // Deleting a definition would delete its nodes.
        if drift.field == Field::Exists
            && ["nodepool", "nodeclass"].contains(&&*kinds::id_prefix(kind))
        {
            drift.remedy.commands.clear();
        }
    }
}

fn is_node_class(kind: Kind) -> bool {
    matches!(kind, Kind::Ec2NodeClass | Kind::AksNodeClass | Kind::AutoModeNodeClass)
}

/// A manifest cannot say which subnets and images its selectors will find.
fn is_missing_status(drift: &Drift) -> bool {
    let is_of_status = [Field::Zones, Field::from("architectures")].contains(&drift.field);
    is_of_status && (drift.before.is_null() || drift.after.is_null())
}

fn is_karpenters_doing(drift: &Drift, name: Sym, baseline: &Cluster, current: &Cluster) -> bool {
    let definitions = |name: Sym| {
        baseline.node_groups.node_pools.get(&name).zip(current.node_groups.node_pools.get(&name))
    };
    let Some((old, new)) = definitions(name) else { return false };
    // One pool has emptied while another, that looks like it, has filled.
    if drift.pool().is_some_and(|other| other != name && definitions(other).is_some()) {
        return true;
    }
    match drift.field {
        Field::Exists | Field::Zones | Field::Allocatable(_) => true,
        Field::Taint(key) => {
            let taints = |pool: &NodePool| {
                pool.taints.iter().filter(|it| it.key == key).cloned().collect::<Vec<_>>()
            };
            let mut at_startup = old.startup_taints.iter().chain(&new.startup_taints);
            taints(old) != taints(new) || at_startup.any(|taint| taint.key == key)
        }
        Field::Label(key) => {
            let stable = node_labels::canonical(key);
            let allowed = new.requirements.get(&stable);
            let is_edited = old.labels.get(key) != new.labels.get(key)
                || old.requirements.get(&stable) != allowed;
            let is_picked = allowed.is_some() || node_labels::is_picked_by_karpenter(stable);
            let mut former = baseline.nodes.iter().filter(|node| node.pool.name == name);
            let can_return = former.all(|node| {
                allowed.is_none_or(|it| node.labels.get(key).is_none_or(|value| it.contains(value)))
            });
            is_edited
                || (is_picked && can_return)
                || (key.ends_with("nodeclass") && old.node_class != new.node_class)
        }
        _ => false,
    }
}
