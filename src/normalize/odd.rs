//! An object that one side has and cannot read is not gone from it: the other side's copy stands in.

use std::sync::Arc;

use super::layer::put;
use crate::kinds::{self, Role};
use crate::model::{Cluster, Kind, ObjectId, SourceRole, WorkloadId};

pub fn share(baseline: &mut Cluster, current: &mut Cluster) {
    let mut caveats = std::mem::take(&mut current.caveats);
    for item in caveats.iter_mut().filter_map(|caveat| caveat.not_judged.as_mut()) {
        let Some((kind, id)) = item.odd_object() else { continue };
        if borrow(kind, id, current, baseline) {
            // It has changed since the baseline, and nobody can say how.
            item.role = SourceRole::Subject;
        }
    }
    current.caveats = caveats;
    let items = baseline.caveats.iter().filter_map(|caveat| caveat.not_judged.as_ref());
    for (kind, id) in items.filter_map(|item| item.odd_object()).collect::<Vec<_>>() {
        borrow(kind, id, baseline, current);
    }
}

/// Gives `side` the lender's object, and returns whether there was one and it is configuration.
fn borrow(kind: Kind, id: ObjectId, side: &mut Cluster, lender: &Cluster) -> bool {
    if let Some(table) = kinds::table(kind) {
        let Some(object) = table.get(lender, id) else { return false };
        table.upsert(side, id, &object);
        return table.role() == Role::Configuration;
    }
    if kind == Kind::Node {
        let Some(node) = lender.nodes.iter().find(|node| node.name == id.name) else {
            return false;
        };
        if let Err(position) = side.nodes.binary_search_by_key(&id.name, |node| node.name) {
            Arc::make_mut(&mut side.nodes).insert(position, node.clone());
        }
        return true;
    }
    let id = WorkloadId { namespace: id.namespace, kind: kind.name().into(), name: id.name };
    let Some(workload) = lender.workloads.get(&id).filter(|it| !it.inferred) else { return false };
    put(&mut side.workloads, id, workload.clone());
    true
}
