//! The fields of a pool, and the value that each has on a node.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::matching::Match;
use super::variant::{Variant, close};
use crate::drift::change::NodeEdit;
use crate::model::{Field, Labels, Quantity, Sym, Taint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PoolField {
    Label(Sym),
    Taint(Sym),
    Allocatable(Sym),
    Zones,
    Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Label(Sym, Option<Sym>),
    Taints(Vec<Taint>),
    Amount(Sym, Option<Quantity>),
    /// All zone labels, or all pool labels.
    Labels(Labels),
}

impl PoolField {
    /// Those that are configuration in this pool.
    pub fn all_of(pool: &Match) -> BTreeSet<Self> {
        let mut fields = BTreeSet::from([Self::Name]);
        for variant in pool.before.variants.keys().chain(pool.after.variants.keys()) {
            fields.extend(variant.labels.keys().map(Self::Label));
            fields.extend(variant.taints.iter().map(|taint| Self::Taint(taint.key)));
            if !pool.state.zones {
                fields.insert(Self::Zones);
            }
            if !pool.state.machines {
                fields.extend(variant.instance.keys().map(Self::Label));
                fields.extend(variant.allocatable.keys().map(Self::Allocatable));
            }
        }
        fields
    }

    pub fn of(self, variant: &Variant) -> Setting {
        match self {
            Self::Label(key) => {
                Setting::Label(key, variant.labels.get(key).or(variant.instance.get(key)))
            }
            Self::Taint(key) => {
                Setting::Taints(variant.taints.iter().filter(|it| it.key == key).cloned().collect())
            }
            Self::Allocatable(key) => Setting::Amount(key, variant.allocatable.get(key)),
            Self::Zones => Setting::Labels(variant.zones.clone()),
            Self::Name => Setting::Labels(variant.names.clone()),
        }
    }
}

impl From<PoolField> for Field {
    fn from(field: PoolField) -> Self {
        match field {
            PoolField::Label(key) => Self::Label(key),
            PoolField::Taint(key) => Self::Taint(key),
            PoolField::Allocatable(resource) => Self::Allocatable(resource),
            PoolField::Zones => Self::Zones,
            PoolField::Name => Self::Name,
        }
    }
}

impl std::fmt::Display for PoolField {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        Field::from(*self).fmt(f)
    }
}

impl Setting {
    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Amount(_, a), Self::Amount(_, b)) => close(*a, *b),
            _ => self == other,
        }
    }

    pub fn is_absent(&self) -> bool {
        match self {
            Self::Label(_, value) => value.is_none(),
            Self::Taints(taints) => taints.is_empty(),
            Self::Amount(_, amount) => amount.is_none(),
            Self::Labels(labels) => labels.is_empty(),
        }
    }

    /// The edits that give a node this setting in place of `present`.
    pub fn edits(&self, present: &Self) -> Vec<NodeEdit> {
        match (self, present) {
            (&Self::Label(key, value), _) => vec![NodeEdit::Label(key, value)],
            (Self::Taints(add), Self::Taints(remove)) => {
                vec![NodeEdit::Taints { remove: remove.clone(), add: add.clone() }]
            }
            (&Self::Amount(key, former), &Self::Amount(_, now)) if former < now => {
                vec![NodeEdit::BeforeGrowth(key, former)]
            }
            (&Self::Amount(key, former), _) => vec![NodeEdit::Allocatable(key, former)],
            (Self::Labels(wanted), Self::Labels(present)) => {
                (wanted.keys().merge(present.keys()).dedup())
                    .filter(|&key| wanted.get(key) != present.get(key))
                    .map(|key| NodeEdit::Label(key, wanted.get(key)))
                    .collect()
            }
            (Self::Taints(_) | Self::Labels(_), _) => Vec::new(),
        }
    }
}
