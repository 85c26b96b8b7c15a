//! The account of a change: each edited object or resource, and what became of it.
//!
//! An edit is judged, irrelevant or passed over, which is entered here, or else it is [`NotJudged`](super::NotJudged).
//! That can turn out late, when a pool is applied or a workload is simulated, so it outranks an entry of the same name.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Sym;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// As `NotJudged::what` would have it.
    what: String,
    kind: Sym,
    class: EditClass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditClass {
    /// It is modelled, so whatever harm it does is a finding.
    Judged,
    /// It is known not to bear on this cluster's pods.
    Irrelevant,
    /// Its kind is not known, and the edit shows no sign of steering pods.
    PassedOver,
}

impl Ledger {
    /// `kind` is a Kubernetes kind, or the type of a Terraform resource.
    pub fn enter(&mut self, what: &str, kind: Sym, class: EditClass) {
        self.entries.push(Entry { what: what.to_owned(), kind, class });
    }

    /// How many edits of each kind ended in this class, given what the whole run did not judge.
    pub fn count(&self, class: EditClass, not_judged: &BTreeSet<&str>) -> BTreeMap<Sym, usize> {
        let mut counts = BTreeMap::new();
        for entry in &self.entries {
            if entry.class == class && !not_judged.contains(entry.what.as_str()) {
                *counts.entry(entry.kind).or_default() += 1;
            }
        }
        counts
    }
}
