//! The nodes that edits drained or removed, as drifts, so that an audit can blame and undo them.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::Edited;
use crate::drift::change::{NodeEdit, PoolChange};
use crate::drift::{Drift, Subject, Undo, words};
use crate::model::{Field, Pool, Sym};
use crate::provision::restored_node;

impl Edited {
    /// Those that `drifts` do not already account for.
    pub(super) fn losses(&self, drifts: &[Drift]) -> Vec<Drift> {
        let nodes = &self.cluster.nodes;
        let sizes = nodes.iter().map(|node| node.pool.name).counts();
        let size = |pool: Sym| sizes.get(&pool).copied().unwrap_or(0);

        let drained: FxHashSet<Sym> = self.drained.iter().copied().collect();
        let drained = nodes.iter().positions(|node| drained.contains(&node.name));
        let drains = drained.into_group_map_by(|&index| nodes[index].pool.name).into_iter();
        let drains = drains.map(|(pool, indexes)| {
            let edits = indexes.iter().map(|&index| (index, NodeEdit::Uncordon)).collect();
            let what = format!("{} of {} drained", indexes.len(), words::nodes(size(pool)));
            let change = PoolChange { pool, edits, ..PoolChange::default() };
            let names = indexes.iter().map(|&index| nodes[index].name).collect();
            Drift { nodes: names, ..loss(Field::Drained, [0, indexes.len()], &what, change) }
        });

        // A pool that is gone or was replaced by another has its own drift.
        let is_covered = |pool: Sym| {
            let mut own = drifts.iter().filter(|drift| drift.subject == Subject::Pool(pool));
            own.any(|drift| drift.is_removed_pool())
        };
        let removals = self.removed.iter().into_group_map_by(|node| node.pool.name).into_iter();
        let removals =
            removals.filter(|(pool, _)| !is_covered(*pool)).filter_map(|(former, gone)| {
                let mut own = drifts.iter().filter(|drift| drift.subject == Subject::Pool(former));
                let pool = own.find_map(Drift::pool).unwrap_or(former);
                let before =
                    self.unedited.nodes.iter().filter(|node| node.pool.name == former).count();
                let lost = before.checked_sub(size(pool)).filter(|lost| *lost > 0)?;
                let restored = gone
                    .into_iter()
                    .take(lost)
                    .map(|node| restored_node(node, node.name, Pool { name: pool, ..node.pool }))
                    .collect();
                let what = format!("size  {before} → {}", words::nodes(size(pool)));
                let change = PoolChange { pool: former, restored, ..PoolChange::default() };
                Some(loss(Field::Size, [before, size(pool)], &what, change))
            });
        drains.chain(removals).collect()
    }
}

fn loss(field: Field, [before, after]: [usize; 2], what: &str, change: PoolChange) -> Drift {
    let (subject, summary) = (Subject::Pool(change.pool), format!("pool {}: {what}", change.pool));
    let drift = Drift::new(subject, field, summary, Undo::Pool(change));
    Drift { before: json!(before), after: json!(after), ..drift }
}
