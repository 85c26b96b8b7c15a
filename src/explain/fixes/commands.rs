//! The kubectl commands that carry a fix out.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{FixStep, Proposal};
use crate::drift::kubectl;
use crate::explain::Explained;
use crate::model::{Pod, Taint, Workload, WorkloadKind, may_overcommit};
use crate::sim::World;
use crate::sim::quantity_of;

struct Targets<'a> {
    proposal: &'a Proposal,
    world: &'a World,
    /// The subject, if it is a Pending pod.
    pod: Option<&'a Pod>,
    /// The object in the cluster whose template can be edited.
    owner: Option<&'a Workload>,
}

/// None at all unless each change has one: half a fix was not proved. Nor was an edit to a
/// template from which the pod differs.
pub(super) fn of(
    proposal: &Proposal,
    subject: &Explained,
    is_outdated: bool,
    world: &World,
) -> Vec<String> {
    use WorkloadKind::{DaemonSet, Deployment, StatefulSet};
    let owner = subject.workload(world).filter(|it| {
        !is_outdated
            && matches!(it.id.class(), Deployment | StatefulSet | DaemonSet)
            && world.cluster.workloads.contains_key(&it.id)
            && !it.given
            && !it.inferred
    });
    let pod = subject.pod().map(|pod| &world.cluster.pods[pod]).filter(|pod| pod.node.is_none());
    let targets = Targets { proposal, world, pod, owner: owner.map(|it| &**it) };
    let each = proposal.changes.iter().enumerate().map(|(at, it)| targets.command(at, it));
    let Some(mut commands) = each.collect::<Option<Vec<_>>>() else { return Vec::new() };
    // A StatefulSet's rollout waits for its Pending pod, however long.
    let edits_template = |it: &FixStep| {
        matches!(it, FixStep::LowerRequest { .. } | FixStep::Tolerate(_) | FixStep::Select(..))
    };
    if owner.is_some_and(|it| it.id.class() == StatefulSet)
        && proposal.changes.iter().any(edits_template)
    {
        commands.extend(targets.on_pod("delete", &[]));
    }
    commands
}

impl Targets<'_> {
    fn command(&self, position: usize, change: &FixStep) -> Option<String> {
        let in_template = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
        match *change {
            FixStep::Recreate => self.on_pod("delete", &[]),
            FixStep::RemoveGates => {
                let patch = json!({"spec": {"schedulingGates": null}}).to_string();
                self.on_pod("patch", &["-p", &patch])
            }
            FixStep::Uncordon => Some(self.on_nodes("uncordon", change, &[])),
            FixStep::Label(key, Some(value)) => {
                Some(self.on_nodes("label", change, &[&format!("{key}={value}"), "--overwrite"]))
            }
            FixStep::Label(key, None) => {
                Some(self.on_nodes("label", change, &[&format!("{key}-")]))
            }
            FixStep::LowerRequest { container, resource, to, .. } => {
                self.owner?.template.spec.containers.iter().find(|it| it.name == container)?;
                let amount = format!("{resource}={}", quantity_of(resource, to));
                let mut flags = vec!["-c", &container, "--requests", &amount];
                if !may_overcommit(resource) {
                    flags.extend(["--limits", &amount]);
                }
                self.on_owner(&["set", "resources"], &flags)
            }
            FixStep::Tolerate(Taint { key, value, effect }) => {
                let toleration = json!({"key": key, "value": value, "effect": effect});
                let mut earlier = self.proposal.changes[..position].iter();
                if self.owner?.template.spec.tolerations.is_empty()
                    && !earlier.any(|it| matches!(it, FixStep::Tolerate(_)))
                {
                    let patch = in_template(json!({"tolerations": [toleration]}));
                    return self.on_owner(&["patch"], &["-p", &patch.to_string()]);
                }
                let path = "/spec/template/spec/tolerations/-";
                let patch = json!([{"op": "add", "path": path, "value": toleration}]);
                self.on_owner(&["patch"], &["--type=json", "-p", &patch.to_string()])
            }
            FixStep::Select(key, value) => {
                let patch = in_template(json!({"nodeSelector": {key.as_str(): value}}));
                self.on_owner(&["patch"], &["-p", &patch.to_string()])
            }
            FixStep::RaiseLimit { group, resource, to } => {
                self.world.cluster.node_groups.node_pools.get(&group)?;
                let patch =
                    json!({"spec": {"limits": {resource.as_str(): quantity_of(resource, to)}}});
                Some(kubectl([
                    "patch",
                    "nodepool",
                    &group,
                    "--type=merge",
                    "-p",
                    &patch.to_string(),
                ]))
            }
            FixStep::AddNodes(..)
            | FixStep::Allow { .. }
            | FixStep::DropRequirement(_)
            | FixStep::SoftenSpread(_)
            | FixStep::SoftenAntiAffinity(_) => None,
        }
    }

    fn on_pod(&self, verb: &str, flags: &[&str]) -> Option<String> {
        let id = self.pod?.id;
        Some(kubectl([&[verb, &format!("pod/{}", id.name), "-n", &id.namespace], flags].concat()))
    }

    fn on_owner(&self, verb: &[&str], flags: &[&str]) -> Option<String> {
        let id = self.owner?.id;
        let name = format!("{}/{}", id.kind.to_lowercase(), id.name);
        Some(kubectl([verb, &[&name, "-n", &id.namespace], flags].concat()))
    }

    fn on_nodes(&self, verb: &str, change: &FixStep, flags: &[&str]) -> String {
        let nodes = self.proposal.nodes.iter().map(|node| self.world.nodes.get(*node));
        let names = nodes.filter(|it| change.would_alter(it)).map(|it| format!("node/{}", it.name));
        let names = names.collect_vec();
        kubectl(
            [verb].into_iter().chain(names.iter().map(String::as_str)).chain(flags.iter().copied()),
        )
    }
}
