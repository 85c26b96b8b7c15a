//! Which nodes get which of the baseline's values back when one field of a pool is undone.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::field::{PoolField, Setting};
use super::matching::Match;
use super::order::Side;
use super::variant::{PoolNodes, Variant, differing};

/// Past this many, values or variants are as good as one for each node, and similarity says nothing.
pub const MOST_KINDS: usize = 32;

/// The nodes on one side that have one value.
#[derive(Default)]
pub struct Holders<'a> {
    pub variants: Vec<&'a Variant>,
    pub nodes: Vec<usize>,
}

pub type Values<'a> = BTreeMap<Setting, Holders<'a>>;

pub struct FieldUndo<'a> {
    pub field: PoolField,
    pub before: Values<'a>,
    pub after: Values<'a>,
    pub moves: Vec<Move>,
    /// Baseline values that no current node can be said to have lost: their nodes are gone.
    pub orphans: Vec<Setting>,
}

pub struct Move {
    pub node: usize,
    pub present: Setting,
    pub former: Setting,
}

/// A current node, and the baseline value that it counts towards so far.
struct Seat<'a> {
    node: usize,
    variant: &'a Variant,
    value: Option<usize>,
    moved: bool,
}

impl<'a> FieldUndo<'a> {
    /// None if both sides have the same set of values.
    pub fn new(pool: &'a Match, field: PoolField, current: &Side) -> Option<Self> {
        let (before, after) = (values(&pool.before, field), values(&pool.after, field));
        let covers = |a: &Values, b: &Values| b.keys().all(|it| find(a, it).is_some());
        if covers(&before, &after) && covers(&after, &before) {
            return None;
        }
        let mut seating = Seating::new(pool, field, &before, current);
        seating.seat_strangers();
        let vanished = before.keys().positions(|it| find(&after, it).is_none());
        let orphans = vanished.filter(|&value| !seating.refill(value)).collect_vec();
        let former = |value: usize| seating.values[value].0.clone();
        let moves = seating.seats.iter().filter(|seat| seat.moved).filter_map(|seat| {
            Some(Move {
                node: seat.node,
                present: field.of(seat.variant),
                former: former(seat.value?),
            })
        });
        let (moves, orphans) = (moves.collect(), orphans.into_iter().map(former).collect());
        Some(Self { field, before, after, moves, orphans })
    }
}

/// The one of `values` that is this setting, or for an amount the same within 1%.
pub fn find<'a>(values: &'a Values, setting: &Setting) -> Option<&'a Setting> {
    let (above, below) = (values.range(setting..).next(), values.range(..setting).next_back());
    above.into_iter().chain(below).map(|it| it.0).find(|it| it.same_as(setting))
}

fn values(group: &PoolNodes, field: PoolField) -> Values<'_> {
    let mut values = Values::new();
    for (variant, nodes) in &group.variants {
        let holders = values.entry(field.of(variant)).or_default();
        holders.variants.push(variant);
        holders.nodes.extend(nodes);
    }
    values
}

struct Seating<'a> {
    field: PoolField,
    values: Vec<(&'a Setting, &'a Holders<'a>)>,
    seats: Vec<Seat<'a>>,
    /// By value: how many current nodes have it, and how many would in the baseline's proportions.
    counts: Vec<usize>,
    shares: Vec<usize>,
}

impl<'a> Seating<'a> {
    fn new(pool: &'a Match, field: PoolField, before: &'a Values<'a>, current: &Side) -> Self {
        let values = before.iter().collect_vec();
        let mut counts = vec![0; values.len()];
        let mut seats = Vec::new();
        for (variant, nodes) in &pool.after.variants {
            let setting = field.of(variant);
            let value =
                find(before, &setting).map(|it| values.partition_point(|known| known.0 < it));
            value.into_iter().for_each(|value| counts[value] += nodes.len());
            seats.extend(nodes.iter().map(|&node| Seat { node, variant, value, moved: false }));
        }
        if values.len() > 1 {
            seats.sort_by_cached_key(|seat| current.rank(seat.node));
        }
        let (then, now) = (pool.before.size(), seats.len());
        let shares = values.iter().map(|it| (it.1.nodes.len() * now / then).max(1)).collect();
        Self { field, values, seats, counts, shares }
    }

    /// How unlike a node is to the baseline's nodes with one value: in hardware, then in all else.
    fn distance(&self, variant: &Variant, value: usize) -> (usize, usize) {
        let models = self.values[value].1.variants.iter().take(MOST_KINDS);
        let distances = models.map(|model| match self.field {
            PoolField::Zones => (
                usize::from(variant.zone() != model.zone()),
                differing(&variant.zones, &model.zones),
            ),
            PoolField::Name => {
                (differing(&variant.zones, &model.zones), variant.setup_distance(model))
            }
            PoolField::Allocatable(_) => {
                (0, variant.hardware_distance(model) + variant.setup_distance(model))
            }
            _ => (variant.hardware_distance(model), variant.setup_distance(model)),
        });
        distances.min().unwrap_or_default()
    }

    /// Gives each node whose value the baseline lacked the value of the baseline nodes most like it.
    fn seat_strangers(&mut self) {
        let mut distances = BTreeMap::new();
        let mut short = (0..self.values.len()).filter(|&it| self.counts[it] == 0).collect_vec();
        for index in 0..self.seats.len() {
            let Seat { variant, value: None, .. } = self.seats[index] else { continue };
            if self.values.len() > MOST_KINDS {
                self.seat(index, short.pop().unwrap_or(index % self.values.len()));
                continue;
            }
            let all = 0..self.values.len();
            let distances: &Vec<_> = distances.entry(variant).or_insert_with(|| {
                all.clone().map(|value| self.distance(variant, value)).collect()
            });
            let need = |value: usize| self.shares[value] as isize - self.counts[value] as isize;
            if let Some(value) = all.min_by_key(|&value| (distances[value], Reverse(need(value)))) {
                self.seat(index, value);
            }
        }
    }

    /// Brings a vanished value up to its share, from values that have nodes to spare. False if it gets none.
    fn refill(&mut self, value: usize) -> bool {
        if self.counts[value] >= self.shares[value] || self.values.len() > MOST_KINDS {
            return self.counts[value] > 0;
        }
        let mut distances = BTreeMap::new();
        let candidates = self.seats.iter().enumerate().filter_map(|(index, seat)| {
            let own = seat.value.filter(|own| *own != value)?;
            let &mut (there, here) = distances.entry((seat.variant, own)).or_insert_with(|| {
                (self.distance(seat.variant, value), self.distance(seat.variant, own))
            });
            // Another kind of machine did not lose the value: it never had it.
            let plausible = self.field == PoolField::Zones || there.0 <= here.0;
            plausible.then_some((!seat.moved, there.1 as isize - here.1 as isize, index, own))
        });
        for (.., index, own) in candidates.sorted() {
            let keeps = match self.field {
                PoolField::Zones => self.shares[own],
                _ => self.values[own].1.nodes.len(),
            };
            if self.counts[value] < self.shares[value] && self.counts[own] > keeps {
                self.counts[own] -= 1;
                self.seat(index, value);
            }
        }
        self.counts[value] > 0
    }

    fn seat(&mut self, index: usize, value: usize) {
        self.counts[value] += 1;
        let seat = &mut self.seats[index];
        (seat.value, seat.moved) = (Some(value), true);
    }
}
