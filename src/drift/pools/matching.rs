//! Which pool of the baseline is which pool now. Names come first; similarity settles the rest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::order::Side;
use super::scaling::StateFields;
use super::similarity::{Judge, related};
use super::variant::{PoolNodes, Variant, is_role};
use crate::drift::selected::Selected;
use crate::model::Sym;

/// The similarity from which two pools are one: with unrelated names, with related ones, and beyond doubt.
const ALIKE: u32 = 50;
const ALIKE_IF_RELATED: u32 = 20;
const TWINS: u32 = 100;

/// One pool on both sides. A side that lacks it has no variants.
#[derive(Clone, Debug)]
pub struct Match {
    pub before: PoolNodes,
    pub after: PoolNodes,
    pub state: StateFields,
}

type PoolsByName = BTreeMap<Sym, PoolNodes>;

pub fn pair(
    mut before: PoolsByName,
    mut after: PoolsByName,
    sides: [&Side; 2],
    selected: &Selected,
) -> Vec<Match> {
    let judge = Judge::new(before.values().chain(after.values()), selected);
    let mut moved_nodes = take_moved_nodes(&before, &mut after, sides[1]);
    let mut matches = Vec::new();
    for name in before.keys().copied().collect_vec() {
        let found = [after.remove(&name), moved_nodes.remove(&name)].into_iter().flatten().reduce(
            |mut own, moved_nodes| {
                own.absorb(moved_nodes);
                own
            },
        );
        matches.extend(found.and_then(|after| Some(Match::new(before.remove(&name)?, after))));
    }
    // A pool that an autoscaler lists on both days has only gone to sleep, or woken.
    let lasting: FxHashSet<Sym> = (before.keys().chain(after.keys()).copied())
        .filter(|name| sides.iter().all(|side| side.cluster.has_autoscaler(*name)))
        .collect();
    pair_renamed(&mut before, &mut after, &lasting, &judge, &mut matches);
    for added in after.into_values() {
        join(added, &mut matches, &lasting, &judge, sides[1]);
    }
    // A pool that went is a pool that came, seen from the other side.
    matches.iter_mut().for_each(Match::reverse);
    for removed in before.into_values() {
        join(removed, &mut matches, &lasting, &judge, sides[0]);
    }
    matches.iter_mut().for_each(Match::reverse);
    matches
}

impl Match {
    fn new(before: PoolNodes, after: PoolNodes) -> Self {
        Self { before, after, state: StateFields::default() }
    }

    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.before, &mut self.after);
    }

    pub fn is_elastic(&self) -> bool {
        self.before.pool.elastic || self.after.pool.elastic
    }

    pub fn is_on_both_sides(&self) -> bool {
        !self.before.variants.is_empty() && !self.after.variants.is_empty()
    }
}

fn pair_renamed(
    before: &mut PoolsByName,
    after: &mut PoolsByName,
    lasting: &FxHashSet<Sym>,
    judge: &Judge,
    matches: &mut Vec<Match>,
) {
    let pairs = before.values().cartesian_product(after.values()).filter_map(|(old, new)| {
        let (similarity, names) = (judge.similarity(old, new), (old.pool.name, new.pool.name));
        let related = related(&names.0, &names.1);
        // Where only one of them lasts, it may have been kept for a while, or made ready, for a move to the other.
        let lasts = [names.0, names.1].map(|name| lasting.contains(&name));
        if lasts == [true, true] || (lasts.contains(&true) && !related) {
            return None;
        }
        // One elastic pool may have emptied while another filled.
        let alike = match (old.pool.elastic && new.pool.elastic, related) {
            (true, false) => false,
            (true, true) | (false, false) => similarity >= ALIKE,
            (false, true) => similarity >= ALIKE_IF_RELATED,
        };
        let score = similarity + if related { ALIKE - ALIKE_IF_RELATED } else { 0 };
        let closeness =
            (score, old.zones() == new.zones(), Reverse(strsim::levenshtein(&names.0, &names.1)));
        alike.then_some((Reverse(closeness), names))
    });
    for (_, (old, new)) in pairs.sorted() {
        if before.contains_key(&old) && after.contains_key(&new) {
            let pair = before.remove(&old).zip(after.remove(&new));
            matches.extend(pair.map(|(before, after)| Match::new(before, after)));
        }
    }
}

/// Adds a pool that only `side` has to the pool that it is replacing or was split from, or else on its own.
fn join(
    extra: PoolNodes,
    matches: &mut Vec<Match>,
    lasting: &FxHashSet<Sym>,
    judge: &Judge,
    side: &Side,
) {
    let cordoned = |group: &PoolNodes| group.members().any(|(index, _)| side.node(index).cordoned);
    let hosts = matches
        .iter_mut()
        .filter(|it| it.is_on_both_sides() && !it.is_elastic() && !extra.pool.elastic);
    let hosts = hosts.filter_map(|host| {
        let Match { before, after, .. } = &*host;
        let similarity = judge.similarity(before, &extra);
        let related = related(&before.pool.name, &extra.pool.name);
        let within = extra.zones().is_subset(&before.zones());
        let renamed = before.pool.name != after.pool.name;
        let split = renamed
            && similarity == TWINS
            && (related || extra.zones().is_disjoint(&after.zones()));
        let retiring = after.size() < before.size() || cordoned(after) || cordoned(&extra);
        let replacing = related && within && retiring && similarity >= ALIKE;
        let both_last =
            lasting.contains(&extra.pool.name) && side.cluster.has_autoscaler(after.pool.name);
        ((split || replacing) && !both_last).then_some((similarity, host))
    });
    match hosts.max_by_key(|(similarity, _)| *similarity) {
        Some((_, host)) => host.after.absorb(extra),
        None => {
            matches.push(Match::new(PoolNodes { pool: extra.pool, ..PoolNodes::default() }, extra))
        }
    }
}

/// Where roles name the pools, a node that lost a role label falls into another pool. This takes such
/// nodes out of `after` and returns them under the name of the pool that they fell from.
fn take_moved_nodes(before: &PoolsByName, after: &mut PoolsByName, current: &Side) -> PoolsByName {
    let by_role = |group: &&PoolNodes| group.pool.label.is_none_or(is_role);
    let mut moved_nodes = PoolsByName::new();
    let mut missing: BTreeMap<Sym, usize> = (before.values().filter(by_role))
        .map(|old| {
            (
                old.pool.name,
                old.size().saturating_sub(after.get(&old.pool.name).map_or(0, PoolNodes::size)),
            )
        })
        .collect();
    for group in after.values_mut().filter(|group| group.pool.label.is_none_or(is_role)) {
        let namesake = before.get(&group.pool.name);
        let mut surplus = group.size().saturating_sub(namesake.map_or(0, PoolNodes::size));
        for (variant, nodes) in &mut group.variants {
            let at_home =
                namesake.and_then(|old| old.variants.keys().map(|it| distance(variant, it)).min());
            let homes =
                before.values().filter(by_role).filter(|old| old.pool.name != group.pool.name);
            let homes = homes.filter_map(|old| {
                let fuller = old.variants.keys().filter(|it| lost_a_role(it, variant));
                Some((
                    fuller.map(|it| distance(variant, it)).min()?,
                    missing[&old.pool.name] == 0,
                    old,
                ))
            });
            let Some((away, _, home)) = homes.min_by_key(|it| (it.0, it.1)) else { continue };
            let wanted = missing[&home.pool.name];
            let count = match at_home {
                _ if wanted == 0 => 0,
                Some(at_home) if away == at_home => {
                    // Only the counts tell, so take as many as this variant's zone is short of.
                    let in_zone = home.members().filter(|it| it.1.zone() == variant.zone()).count();
                    let kept = namesake.map_or(0, |old| {
                        old.members()
                            .filter(|it| {
                                it.1.zones == variant.zones && distance(variant, it.1) == at_home
                            })
                            .count()
                    });
                    nodes.len().saturating_sub(kept).min(in_zone).min(wanted).min(surplus)
                }
                Some(at_home) if away < at_home => nodes.len(),
                None if away <= 1 => nodes.len(),
                _ => 0,
            };
            if count > 0 {
                current.sort(nodes);
                let pool = moved_nodes
                    .entry(home.pool.name)
                    .or_insert(PoolNodes { pool: group.pool, ..PoolNodes::default() });
                pool.add(variant.clone(), nodes.drain(..count));
                surplus = surplus.saturating_sub(count);
                if at_home == Some(away) {
                    missing.insert(home.pool.name, wanted - count);
                }
            }
        }
        group.variants.retain(|_, nodes| !nodes.is_empty());
    }
    after.retain(|_, group| !group.variants.is_empty());
    moved_nodes
}

fn lost_a_role(old: &Variant, new: &Variant) -> bool {
    new.roles().all(|role| old.labels.has(role)) && new.roles().count() < old.roles().count()
}

/// How far apart two nodes are, roles aside.
fn distance(a: &Variant, b: &Variant) -> usize {
    let roles =
        a.roles().merge(b.roles()).dedup().filter(|&role| a.labels.get(role) != b.labels.get(role));
    a.setup_distance(b) - roles.count() + a.hardware_distance(b).min(1)
}
