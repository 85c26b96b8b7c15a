//! The custom resources that make pods. The built-in ones are data, in policies/workloads.yaml.
//!
//! Doc comments here become the schema's descriptions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Kind, Sym};

/// A custom resource that makes pods. Its places are JSON pointers, such as /spec/template; one that starts with ./
/// is within the item of `each`. Of a|b|c the first that is there counts, and what is no pointer stands for itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CustomKind {
    /// Its API group.
    pub group: Sym,
    pub kind: Sym,
    /// Its name in URLs and RBAC rules.
    pub plural: Sym,
    /// Its groups of pods, each with a template of its own.
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub pods: Vec<PodGroup>,
    /// Manifests of the other objects that its operator makes, in which {PLACE} stands for the value there.
    #[serde(default)]
    pub makes: Vec<Value>,
    pub wakes: Option<Wakes>,
    /// The built-in kind that its operator makes, such as StatefulSet. That is then the workload.
    pub runs_as: Option<Sym>,
    /// Its operator adds to the template, so an edit is laid over the pods that run.
    #[serde(default)]
    pub partial: bool,
    /// It runs once, so in a cluster it counts only while it has pods.
    #[serde(default)]
    pub finishes: bool,
    pub defaults_from: Option<Parent>,
    /// Other kinds of its group that hold its spec, each with the place.
    #[serde(default)]
    pub embedded_in: BTreeMap<Sym, String>,
    /// Places that change its pods in a way that is not simulated: PLACE or PLACE=VALUE. An edit there is not judged.
    #[serde(default)]
    pub unmodelled: Vec<String>,
    /// Places that look like settings for pods, and are none.
    #[serde(default)]
    pub irrelevant: Vec<String>,
}

/// The workload that its operator scales up from zero, as no HorizontalPodAutoscaler does.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wakes {
    /// The place of the workload's kind.
    pub kind: String,
    /// The place of its name.
    pub name: String,
    /// The place of the replicas that it gets.
    pub replicas: String,
}

/// The resource of the same group from which a spec takes the keys that it lacks.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parent {
    pub kind: Sym,
    pub plural: Sym,
    /// The label that holds its name.
    pub label: String,
    /// The place of those keys in it.
    pub at: String,
    /// Those of the keys whose own keys are taken one by one.
    #[serde(default)]
    pub merges: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PodGroup {
    /// The condition under which the resource has this group.
    pub r#if: Option<String>,
    /// The place of a list or a map, each item of which is a group.
    pub each: Option<String>,
    /// The group's name, or its place [default: a map's key, in lower case]. The workload is NAME.GROUP.
    pub name: Option<String>,
    /// The place of a pod template.
    pub template: Option<String>,
    /// The place of the kind and name of a workload whose template it uses instead.
    pub template_from: Option<String>,
    /// The place that holds nodeSelector, affinity, tolerations and the like, as a pod's spec does.
    pub fields_at: Option<String>,
    /// The fields that its operator takes from there [default: all that place a pod, and the containers].
    pub field_names: Vec<String>,
    /// By pointer into a pod's spec, the place of that field.
    pub fields: BTreeMap<String, String>,
    /// Its pods also name the resource as their controller; for labels that several kinds share.
    pub direct_owner: bool,
    /// The place of more labels for its pods.
    pub pod_labels: Option<String>,
    /// The containers that its pods have, whether or not the template names them.
    pub containers: Vec<ContainerRule>,
    /// What else its operator does to the pod, in order.
    pub edits: Vec<PodEdit>,
    /// The place of its claim templates.
    pub volume_claim_templates: Option<String>,
    /// The places of numbers whose product is the number of pods.
    pub replicas: Vec<String>,
    /// The place of a lower bound on the first of those numbers.
    pub at_least: Option<String>,
    /// The place of an upper bound on it.
    pub at_most: Option<String>,
    /// The place of a number to take from the product.
    pub except: Option<String>,
    /// Conditions under which it has no pods until it is resumed.
    pub suspended_if: Vec<String>,
    /// The labels by which its pods are known. {name} stands for the resource's name, and {group} for the group's.
    pub labels: BTreeMap<Sym, String>,
    /// Other labels that its operator gives them. {PLACE} stands for the value there.
    pub other_labels: BTreeMap<Sym, String>,
    /// The place of a rolling update's maxSurge. Without one, old pods go before new ones come.
    pub max_surge: Option<String>,
    pub max_unavailable: Option<String>,
    /// Conditions under which an update keeps every old pod beside the new: PLACE or PLACE=VALUE.
    pub doubles_if: Vec<String>,
    pub apart: Option<Apart>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ContainerRule {
    pub name: String,
    /// The condition under which the pod has it.
    pub r#if: Option<String>,
    /// It is an init container.
    #[serde(default)]
    pub init: bool,
    /// The place of its requests and limits.
    pub resources: Option<String>,
    /// Its requests, for each resource of which it states neither request nor limit.
    #[serde(default)]
    pub default_requests: BTreeMap<String, String>,
    /// Its requests and limits, if it states none at all.
    pub default_resources: Option<Value>,
    /// Init containers that state no resources get its.
    #[serde(default)]
    pub shared_with_init: bool,
    /// The place of Spark's cores, memory and gpu, from which its requests follow.
    pub spark_role: Option<String>,
}

/// One thing that an operator does to a pod. Each map goes from a pointer into the pod to a value, in which {PLACE}
/// stands for the value there. In a pointer, [NAME] is the list's item of that name and [*] is every item.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PodEdit {
    /// The place of a list, for each item of which this is done.
    pub each: Option<String>,
    /// The condition under which it is done.
    pub r#if: Option<String>,
    /// Values that win over the pod's own, key by key.
    pub set: BTreeMap<String, Value>,
    /// Items to add to lists.
    pub append: BTreeMap<String, Value>,
    /// The operator's defaults, which the pod's own values and running pods overrule.
    pub fill: BTreeMap<String, Value>,
}

/// The anti-affinity that the operator gives the group's pods against each other.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Apart {
    pub topology_key: String,
    /// The condition under which it is required rather than preferred.
    pub required_if: Option<String>,
    /// The condition under which there is none.
    pub unless: Option<String>,
}

impl CustomKind {
    pub fn built_in() -> &'static [Self] {
        static KINDS: LazyLock<Vec<CustomKind>> =
            LazyLock::new(|| crate::model::built_in!("workloads"));
        &KINDS
    }

    /// The kind in its workloads' ids. One that shares a built-in kind's name gets its group too.
    pub fn id_kind(&self) -> Sym {
        match Kind::named(&self.kind) {
            Some(_) => format!("{}.{}", self.kind, self.group).into(),
            None => self.kind,
        }
    }

    /// Whether resources of this group and kind are read for it.
    pub fn reads(&self, group: Sym, kind: Sym) -> bool {
        group == self.group
            && (kind == self.kind
                || self.embedded_in.contains_key(&kind)
                || self.defaults_from.as_ref().is_some_and(|parent| parent.kind == kind))
    }

    /// The kinds to list in a cluster, each with its plural. One without pods is known there by the objects that it
    /// has made, and a parent that is a kind of its own is listed as that.
    pub fn listed(&self) -> impl Iterator<Item = (Sym, Sym)> {
        let has_row =
            |kind| Self::built_in().iter().any(|it| (it.group, it.kind) == (self.group, kind));
        let parent = self.defaults_from.as_ref().filter(|parent| !has_row(parent.kind));
        let own = (!self.pods.is_empty()).then_some((self.kind, self.plural));
        own.into_iter().chain(parent.map(|parent| (parent.kind, parent.plural)))
    }
}

impl super::Policy {
    /// Its own first, and then the built-in ones that they do not replace.
    pub fn custom_kinds(&self) -> Vec<&CustomKind> {
        let all = self.workload_kinds.iter().chain(CustomKind::built_in());
        itertools::Itertools::unique_by(all, |it| (it.group, it.kind)).collect()
    }
}
