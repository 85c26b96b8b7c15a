//! Pools that shrank, and the empty nodes that would bring each back to its former size.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::variant::Variant;
use super::{Match, Pools, describe};
use crate::drift::change::PoolChange;
use crate::drift::{Drift, Nature, words};
use crate::model::{Field, Sym};

#[derive(Default)]
struct Zone<'a> {
    before: usize,
    now: usize,
    /// The baseline's nodes that may be copied, the best last.
    models: Vec<(usize, &'a Variant)>,
}

impl Pools<'_> {
    pub fn lost_sizes(&self) -> Vec<Drift> {
        let fixed = self.matches.iter().filter(|it| it.is_on_both_sides() && !it.is_elastic());
        fixed.filter_map(|pool| self.lost_size(pool)).collect()
    }

    pub(super) fn lost_size(&self, pool: &Match) -> Option<Drift> {
        let (then, now) = (pool.before.size(), pool.after.size());
        let count = then.checked_sub(now).filter(|lost| *lost > 0)?;
        let is_gone = |index: usize| !self.current.uses(self.baseline.node(index).name);
        let same_machines = pool.before.members().filter(|it| is_gone(it.0)).count() == count;

        let mut zones: BTreeMap<Option<Sym>, Zone> = BTreeMap::new();
        for (_, variant) in pool.after.members() {
            zones.entry(variant.zone()).or_default().now += 1;
        }
        // A way of being set up that no node has any more comes back first.
        let left: FxHashSet<_> =
            pool.after.variants.keys().map(|it| (&it.labels, &it.taints)).collect();
        let models = pool
            .before
            .members()
            .sorted_by_cached_key(|it| !left.contains(&(&it.1.labels, &it.1.taints)));
        for (index, variant) in models {
            let zone = zones.entry(variant.zone()).or_default();
            zone.before += 1;
            zone.models.extend((!same_machines || is_gone(index)).then_some((index, variant)));
        }
        // Each copy goes to the zone that is furthest below its former count, empty zones first.
        let restored = (0..count).filter_map(|_| {
            let open = zones.values_mut().filter(|zone| !zone.models.is_empty());
            let zone =
                open.min_by_key(|it| (it.now > 0, Reverse(it.before as isize - it.now as isize)))?;
            zone.now += 1;
            Some(self.restored(zone.models.pop()?, pool.after.pool, same_machines))
        });
        let change = PoolChange { restored: restored.collect(), ..PoolChange::default() };
        let mut drift =
            self.about(pool, Field::Size, &format!("size  {then} → {}", words::nodes(now)), change);
        drift.remedy.advice =
            format!("scale {} back to {}", describe::place(pool.after.pool), words::nodes(then));
        Some(Drift { before: json!(then), after: json!(now), nature: Nature::State, ..drift })
    }
}
