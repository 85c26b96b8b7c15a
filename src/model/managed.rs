//! What an API server records of an object's past: when it was made, and who last wrote each field.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Kind, ObjectId, Sym};

/// For the objects that are configuration, and came from a server. A snapshot keeps none of it.
pub type ManagedObjects = FxHashMap<(Kind, ObjectId), Arc<Managed>>;

/// Times are in seconds since the epoch.
#[derive(Debug, Default)]
pub struct Managed {
    pub created: Option<i64>,
    /// Its `managedFields`, without those of its status.
    pub entries: Vec<ManagedEntry>,
    /// By key, when a node got each taint whose age is known.
    pub tainted: Vec<(Sym, i64)>,
}

#[derive(Clone, Copy, Debug)]
pub struct ManagedEntry {
    /// The program that wrote, such as `kubectl-label` or `helm`.
    pub manager: Sym,
    /// When it last changed any of its fields.
    pub time: Option<i64>,
    /// A path a line, with spaces between its steps and no step for a list's item. It is one text so that
    /// the objects of one shape share it.
    pub fields: Sym,
}

impl Managed {
    /// The entries that own the field, a part of it, or a value that holds it and is replaced whole.
    pub fn owners(&self, path: &[&str]) -> impl Iterator<Item = &ManagedEntry> {
        self.entries.iter().filter(move |entry| entry.owns(path))
    }
}

impl ManagedEntry {
    pub fn owns(&self, path: &[&str]) -> bool {
        self.fields.lines().any(|owned| owned.split(' ').zip(path).all(|(a, b)| a == *b))
    }
}
