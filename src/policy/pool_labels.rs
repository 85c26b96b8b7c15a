//! The labels by which providers name a node's pool. They are data, in policies/pools.yaml.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Glob;
use crate::model::{Labels, Pool, Sym};

/// One provider's way of naming pools. The file says what each field means.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PoolLabel {
    pub label: Sym,
    called: String,
    elastic: Option<Glob>,
    value: Option<Sym>,
    beside: Option<Glob>,
}

impl PoolLabel {
    /// In the order tried.
    pub fn all() -> &'static [Self] {
        static ROWS: LazyLock<Vec<PoolLabel>> = LazyLock::new(|| crate::model::built_in!("pools"));
        &ROWS
    }

    /// The pool that this label puts a node in.
    pub fn pool_of(&self, labels: &Labels) -> Option<Pool> {
        let name = labels.get(self.label)?;
        let applies = !name.is_empty()
            && self.value.is_none_or(|only| only == name)
            && self.beside.as_ref().is_none_or(|glob| labels.keys().any(|key| glob.matches(&key)));
        let elastic = self.elastic.as_ref().is_some_and(|glob| glob.matches(&name));
        applies.then_some(Pool { name, label: Some(self.label), elastic })
    }

    /// Whether the label carries a pool's name on any node that has it.
    pub fn always_names_a_pool(&self) -> bool {
        self.value.is_none() && self.beside.is_none()
    }

    /// Where a pool is configured, such as `EKS node group db`.
    pub fn place_of(pool: Pool) -> Option<String> {
        let row = Self::all().iter().find(|row| Some(row.label) == pool.label)?;
        Some(row.called.replace("{name}", &pool.name))
    }
}
