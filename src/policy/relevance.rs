//! Whether an edit to something that is not modelled may bear on pods. The lists are data, in policies/relevance.yaml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Glob, Policy};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Relevance {
    steering_objects: Vec<Glob>,
    rendered_kinds: Vec<Glob>,
    irrelevant_kinds: Vec<Glob>,
    irrelevant_except: BTreeMap<String, String>,
    steering_kinds: BTreeMap<String, Vec<Glob>>,
    pod_policy_kinds: Vec<Glob>,
    signs: Vec<Glob>,
    not_signs: Vec<Glob>,
}

/// What the lists say of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    /// It stands for other objects, which a tool renders.
    Rendered,
    Irrelevant,
    /// Only an edit under this dotted path matters.
    IrrelevantExcept(&'static str),
    /// With what it does, to follow "it".
    Steering(&'static str),
    /// A policy that may refuse or rewrite pods.
    PodPolicy,
    Unknown,
}

impl Relevance {
    pub fn built_in() -> &'static Self {
        static LISTS: LazyLock<Relevance> = LazyLock::new(|| crate::model::built_in!("relevance"));
        &LISTS
    }

    pub fn of(&'static self, group: &str, kind: &str, name: &str) -> Listed {
        let whole = format!("{kind}.{group}");
        let is_among = |globs: &[Glob]| Glob::any(globs, kind) || Glob::any(globs, &whole);
        if Glob::any(&self.steering_objects, &format!("{kind}/{name}")) {
            Listed::Steering("configures something that places or scales pods")
        } else if is_among(&self.rendered_kinds) {
            Listed::Rendered
        } else if is_among(&self.irrelevant_kinds) {
            Listed::Irrelevant
        } else if let Some(path) = self.irrelevant_except.get(&whole) {
            Listed::IrrelevantExcept(path)
        } else if is_among(&self.pod_policy_kinds) {
            Listed::PodPolicy
        } else {
            let steering = self.steering_kinds.iter().find(|(_, globs)| is_among(globs));
            steering.map_or(Listed::Unknown, |(does, _)| Listed::Steering(does))
        }
    }

    /// Whether a dotted path leads through a count, a size, a selector, a taint, a zone or a machine type.
    pub fn is_sign(&self, path: &str) -> bool {
        let keys = path.to_lowercase().replace(['-', '_'], "");
        keys.split(['.', '/'])
            .any(|key| Glob::any(&self.signs, key) && !Glob::any(&self.not_signs, key))
    }
}

impl Policy {
    /// Whether its `irrelevantKinds` name this kind, or this type of Terraform resource, which has no group.
    pub fn calls_irrelevant(&self, group: &str, kind: &str) -> bool {
        Glob::any(&self.irrelevant_kinds, kind)
            || Glob::any(&self.irrelevant_kinds, &format!("{kind}.{group}"))
    }
}
