//! How alike two pools are, by their nodes and by their names.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::field_undo::MOST_KINDS;
use super::variant::{PoolNodes, Variant, is_role};
use crate::drift::selected::Selected;
use crate::model::{Sym, well_known};

/// What tells pools apart. A trait that all of them share is no evidence of anything.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trait {
    Label(Sym),
    Taint(Sym),
    Device(Sym),
}

type Traits = BTreeMap<Trait, BTreeSet<Sym>>;

pub struct Judge<'a> {
    common: BTreeSet<Trait>,
    selected: &'a Selected,
}

impl<'a> Judge<'a> {
    pub fn new<'g>(groups: impl Iterator<Item = &'g PoolNodes>, selected: &'a Selected) -> Self {
        let shared = groups.map(traits).reduce(|mut shared, next| {
            shared.retain(|key, values| next.get(key) == Some(values));
            shared
        });
        Self { common: shared.unwrap_or_default().into_keys().collect(), selected }
    }

    /// From 0 to 100, which is for pools that differ only in name, zones and size.
    pub fn similarity(&self, a: &PoolNodes, b: &PoolNodes) -> u32 {
        let (mine, theirs) = (traits(a), traits(b));
        let same_machines = a.pool.elastic
            || b.pool.elastic
            || (a.variants.keys().take(MOST_KINDS))
                .cartesian_product(b.variants.keys().take(MOST_KINDS))
                .any(|(a, b)| a.hardware_distance(b) == 0);
        // All that is common counts once, as a reason to start from alike.
        let (mut agreed, mut all) = (2 + u32::from(same_machines), 3);
        for key in mine.keys().merge(theirs.keys()).dedup().filter(|key| !self.common.contains(key))
        {
            let weight = match key {
                Trait::Label(key) if self.selected.nodes.contains(key) => 2,
                Trait::Label(_) => 1,
                Trait::Taint(_) | Trait::Device(_) => 4,
            };
            all += weight;
            agreed += match (mine.get(key), theirs.get(key)) {
                (a, b) if a == b => weight,
                (Some(_), Some(_)) if !matches!(key, Trait::Label(_)) => weight / 2,
                _ => 0,
            };
        }
        agreed * 100 / all
    }
}

fn traits(group: &PoolNodes) -> Traits {
    let mut traits = Traits::new();
    for (key, value) in
        group.variants.keys().flat_map(|variant| traits_of(variant, group.pool.name))
    {
        traits.entry(key).or_default().insert(value);
    }
    traits
}

/// Labels that only repeat the pool's name say nothing about its nodes.
fn traits_of(variant: &Variant, pool: Sym) -> impl Iterator<Item = (Trait, Sym)> + '_ {
    let labels = variant.labels.iter().filter(|(key, _)| !is_role(*key));
    let devices =
        variant.allocatable.keys().filter(|key| key.contains('/') && *key != *well_known::PODS);
    let unnamed = move |value: Sym| {
        if value == pool && pool.contains(char::is_numeric) { Sym::new(stem(&pool)) } else { value }
    };
    (labels.map(move |(key, value)| (Trait::Label(key), unnamed(value))))
        .chain(
            variant.taints.iter().map(move |taint| (Trait::Taint(taint.key), unnamed(taint.value))),
        )
        .chain(devices.map(|key| (Trait::Device(key), Sym::default())))
}

/// Whether one name looks like another generation of the other: `db` and `db-v2`, `web-blue` and `web-green`.
pub fn related(a: &str, b: &str) -> bool {
    let extends = |long: &str, short: &str| {
        long.strip_prefix(short).is_some_and(|rest| rest.starts_with(['-', '_', '.']))
    };
    let (a, b) = (stem(a), stem(b));
    a == b || extends(a, b) || extends(b, a)
}

/// A name without its generated or versioned ending.
fn stem(mut name: &str) -> &str {
    while let Some((rest, last)) = name.rsplit_once(['-', '_', '.']) {
        if rest.is_empty()
            || !(last.contains(char::is_numeric) || ["blue", "green", "old", "new"].contains(&last))
        {
            break;
        }
        name = rest;
    }
    Some(name.trim_end_matches(char::is_numeric)).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::related;

    #[test]
    fn generations_of_one_name_are_related() {
        for (a, b) in [
            ("db", "db-v2"),
            ("ng-2026010112", "ng-2026020907"),
            ("user1", "user2"),
            ("web-blue", "web-green"),
            ("apps", "apps-large"),
        ] {
            assert!(related(a, b), "{a} {b}");
        }
        for (a, b) in
            [("db", "dbtools"), ("prod-db", "prod-web"), ("1", "2"), ("master", "control-plane")]
        {
            assert!(!related(a, b), "{a} {b}");
        }
    }
}
