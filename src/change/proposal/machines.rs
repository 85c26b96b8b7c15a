//! What a change does to the machine sets of Cluster API and OpenShift, beyond their bounds.

use super::Proposal;
use super::apply::ObjectEdit;
use crate::format::{edited_paths, lies_under};
use crate::model::words::some_of;
use crate::model::{Cluster, Kind, MachinesId};
use crate::normalize::made_by;

/// The parts of a machine's template that are read, or that change nothing about its node's labels, taints or size.
const UNDERSTOOD: [&str; 8] = [
    "metadata",
    "taints",
    "clusterName",
    "version",
    "deletion",
    "minReadySeconds",
    "nodeDrainTimeout",
    "nodeDeletionTimeout",
];

/// A set that no autoscaler manages is scaled, or a set is deleted.
#[derive(Clone, Copy)]
pub(in crate::change) struct Resizing {
    pub kind: Kind,
    pub set: MachinesId,
    pub size: u32,
}

impl Proposal {
    /// Notes a new size for `Edited::propose`. Gives the reason if the edit cannot be judged.
    pub(super) fn account_for_machines(
        &mut self,
        edit: &ObjectEdit,
        cluster: &Cluster,
    ) -> Option<String> {
        let kind = edit.manifest.read_as?;
        if matches!(kind, Kind::Machine | Kind::OpenShiftMachine) {
            return Some(
                "it defines one node, which is not simulated; try simulate --remove".to_owned(),
            );
        }
        if !kind.is_machine_set() {
            return None;
        }
        let set = MachinesId(edit.manifest.key.id);
        let has_nodes = cluster.nodes.iter().any(|node| made_by(node, set, cluster));
        let [before, after] = [&edit.before, &edit.after].map(|it| &it["spec"]);
        if !before.is_null() && !after.is_null() {
            let [old, new] = [before, after].map(|spec| &spec["template"]["spec"]);
            let mut paths = edited_paths(old, new, serde_json::Value::is_null);
            paths.retain(|path| !UNDERSTOOD.iter().any(|known| lies_under(path, known)));
            // The cluster's own object has defaults that no manifest states.
            let is_stated =
                |path: &String| !new[path.split('.').next().unwrap_or_default()].is_null();
            paths.retain(|path| edit.before != edit.running || is_stated(path));
            if !paths.is_empty() {
                let fields = some_of(&paths, 2);
                return Some(format!(
                    "the change edits {fields} of its machines, and what nodes they become is not known"
                ));
            }
        }
        let is_autoscaled =
            cluster.node_groups.scaling_groups().contains_key(&set.to_string().into());
        let size = match after["replicas"].as_u64() {
            _ if edit.after.is_null() => 0,
            Some(size) if !is_autoscaled && after["replicas"] != before["replicas"] => size,
            _ => return None,
        };
        if has_nodes {
            self.resizings.push(Resizing {
                kind,
                set,
                size: u32::try_from(size).unwrap_or(u32::MAX),
            });
            return None;
        }
        let was_empty = before["replicas"].as_u64().is_none_or(|size| size == 0) && size == 0;
        (!was_empty).then(|| "the change scales it, and no node of the cluster is known to be one of its machines".to_owned())
    }
}
