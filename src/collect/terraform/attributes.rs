//! Sorts the edited attributes of one resource by the lists in policies/terraform.yaml.

use itertools::Itertools;
use serde_json::Value;

use super::resource::{Action, Resource, is_unset};
use crate::format::{edited_paths, lies_under};
use crate::model::words::some_of;
use crate::policy::{AttributeClass, Attributes};

/// The dotted paths of what a resource's change touches, but for what is irrelevant. No path holds a sensitive key.
#[derive(Default)]
pub struct Edits {
    pub judged: Vec<String>,
    /// Their effect is not simulated.
    pub unmodelled: Vec<String>,
    /// They get a value that is not known until apply.
    pub unknown: Vec<String>,
    /// Judged attributes that the provider fills in as it makes the resource.
    pub left_to_provider: Vec<String>,
}

impl Edits {
    /// A new resource is compared with nothing, or with the one in `all` that it most likely succeeds.
    pub fn of(resource: &Resource, attributes: &Attributes, all: &[Resource]) -> Self {
        if matches!(resource.action, Action::Keep | Action::Delete) {
            return Self::default();
        }
        let mut edits = Self::since(&resource.before, resource, attributes);
        if resource.action == Action::Create {
            for gone in
                all.iter().filter(|it| it.action == Action::Delete && it.kind == resource.kind)
            {
                let since = Self::since(&gone.before, resource, attributes).unmodelled;
                edits.unmodelled.retain(|path| since.contains(path));
            }
        }
        for path in resource.unknown.iter().unique() {
            edits.add_unknown(path, resource, attributes);
        }
        edits
    }

    fn since(before: &Value, resource: &Resource, attributes: &Attributes) -> Self {
        let mut edits = Self::default();
        for path in edited_paths(before, &resource.after, is_unset) {
            match attributes.class_of(&path) {
                AttributeClass::Irrelevant => {}
                AttributeClass::Identity if resource.action == Action::Create => {}
                AttributeClass::Judged => edits.judged.push(path),
                _ => edits.unmodelled.push(path),
            }
        }
        edits
    }

    fn add_unknown(&mut self, path: &str, resource: &Resource, attributes: &Attributes) {
        let class = attributes.class_of(path);
        let holds_judged = class == AttributeClass::Judged
            || path.is_empty()
            || attributes.judged.iter().any(|judged| lies_under(judged, path));
        // An attribute that is newer than the lists, and unknown in a resource that is made, is the provider's too.
        let is_computed = resource.action != Action::Update
            && (attributes.computed.iter().contains(&path)
                || (class == AttributeClass::Unlisted && !holds_judged));
        let is_new_identity =
            class == AttributeClass::Identity && resource.action == Action::Create;
        if is_computed && holds_judged {
            self.left_to_provider.push(path.to_owned());
        } else if !is_computed && !is_new_identity && class != AttributeClass::Irrelevant {
            self.unknown.push(path.to_owned());
        }
    }

    /// Every path, for a resource of which nothing is modelled.
    pub fn all(self) -> Vec<String> {
        [self.judged, self.unmodelled, self.unknown].concat()
    }

    pub fn is_empty(&self) -> bool {
        self.judged.is_empty() && self.unmodelled.is_empty() && self.unknown.is_empty()
    }

    pub fn unmodelled_gap(&self) -> Option<String> {
        let attributes = some_of(&self.unmodelled, 3);
        (!self.unmodelled.is_empty())
            .then(|| format!("the effect of {attributes} is not simulated"))
    }

    pub fn unknown_gap(&self) -> Option<String> {
        let attributes = self.unknown.join(", ");
        (!self.unknown.is_empty())
            .then(|| format!("{attributes}: not known until apply, so taken as unchanged"))
    }

    /// Why a cluster or a launch template is not judged. Unlike a pool's, their masked values have no stand-ins.
    pub fn gaps(&self, resource: &Resource) -> Vec<String> {
        // A pool inside a cluster answers for itself.
        let is_own = |path: &&String| {
            !["node_pool", "default_node_pool", "node_config"].iter().any(|it| lies_under(path, it))
        };
        let hidden = self.judged.iter().filter(is_own).find(|path| resource.is_sensitive(path));
        let hidden = hidden.map(|path| format!("{path} is sensitive, so taken as unchanged"));
        let unknown = Self {
            unknown: self.unknown.iter().filter(is_own).cloned().collect(),
            ..Self::default()
        };
        [self.unmodelled_gap(), unknown.unknown_gap(), hidden].into_iter().flatten().collect()
    }
}
