//! The order in which a pod's node affinity terms were written. It means nothing to the scheduler, so the terms
//! themselves are sorted, but Karpenter tries them in turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NodeTerm, PodSpec, Weighted, is_default};

/// For each term as written, its position among the sorted ones. Empty where they were written sorted.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TermOrder {
    pub required: Vec<usize>,
    pub preferred: Vec<usize>,
}

impl TermOrder {
    pub fn positions<T: Ord>(written: &[T], sorted: &[T]) -> Vec<usize> {
        if written.is_sorted() {
            return Vec::new();
        }
        written.iter().map(|term| sorted.partition_point(|it| it < term)).collect()
    }
}

impl PodSpec {
    pub fn required_node_terms_as_written(&self) -> Vec<&NodeTerm> {
        reordered(
            self.node_affinity.required.as_deref().unwrap_or_default(),
            &self.term_order.required,
        )
    }

    pub fn preferred_node_terms_as_written(&self) -> Vec<&Weighted<NodeTerm>> {
        reordered(&self.node_affinity.preferred, &self.term_order.preferred)
    }
}

/// An edit may have changed the terms since. Any that has no position comes last.
fn reordered<'a, T>(sorted: &'a [T], positions: &[usize]) -> Vec<&'a T> {
    let rest = (0..sorted.len()).filter(|index| !positions.contains(index));
    positions.iter().copied().chain(rest).filter_map(|index| sorted.get(index)).collect()
}
