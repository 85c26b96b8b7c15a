//! Karpenter's NodePools.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::node_group::{Taint, taint_fields, taints, taints_from_fields, why_not_ready};
use super::api::{Condition, Metadata, api_structs};
use super::field::member;
use super::manifest::nested;
use super::table::kept_in;
use super::{Copier, FieldOf, Place, Repair, Role, Stored};
use crate::model::{self, Kind, Labels, Provider, Resources, Sym, ValueSet};

api_structs! {
    struct NodePool {
        metadata: Metadata,
        spec: Spec,
        status: Status,
    }

    struct Spec {
        template: Template,
        limits: Resources,
        weight: u32,
        replicas: Option<u32>,
    }

    struct Template {
        metadata: TemplateMetadata,
        spec: ClaimSpec,
    }

    struct TemplateMetadata {
        labels: Labels,
    }

    struct ClaimSpec {
        requirements: Vec<Requirement>,
        taints: Vec<Taint>,
        startup_taints: Vec<Taint>,
        node_class_ref: ClassRef,
    }

    struct ClassRef {
        kind: Sym,
        name: Sym,
    }

    struct Status {
        conditions: Vec<Condition>,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Requirement {
    key: Sym,
    operator: Operator,
    values: Option<Vec<Sym>>,
    min_values: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
}

impl Stored for NodePool {
    type Name = Sym;
    type Model = model::NodePool;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        FieldOf {
            name: "requirements",
            show: |pool| {
                pool.requirements
                    .iter()
                    .map(|(key, it)| (key.to_string(), it.to_string()))
                    .collect()
            },
            copy: Copier::ByKey(|to, from, key| {
                copy_entry(&mut to.requirements, &from.requirements, key)
            }),
            place: Place::Wrapped(manifest_with_requirement),
            repair: Repair::InManifest,
        },
        FieldOf {
            name: "minValues",
            show: |pool| json!(pool.min_values),
            copy: Copier::ByKey(|to, from, key| {
                copy_entry(&mut to.min_values, &from.min_values, key)
            }),
            place: Place::Wrapped(manifest_with_min_values),
            repair: Repair::InManifest,
        },
        FieldOf {
            name: "label",
            show: |pool| json!(pool.labels),
            copy: Copier::ByKey(|to, from, key| {
                to.labels = to.labels.with(key, from.labels.get(key))
            }),
            place: Place::Path(&["spec", "template", "metadata", "labels"]),
            repair: Repair::Patch,
        },
        FieldOf {
            name: "taint",
            show: |pool| taint_fields(&pool.taints),
            copy: Copier::ByKey(|to, from, key| copy_taints(&mut to.taints, &from.taints, key)),
            place: Place::Wrapped(|it| Ok(in_template("taints", taints_from_fields(&it)?))),
            repair: Repair::InManifest,
        },
        FieldOf {
            name: "startupTaint",
            show: |pool| taint_fields(&pool.startup_taints),
            copy: Copier::ByKey(|to, from, key| {
                copy_taints(&mut to.startup_taints, &from.startup_taints, key)
            }),
            place: Place::Wrapped(|it| Ok(in_template("startupTaints", taints_from_fields(&it)?))),
            repair: Repair::InManifest,
        },
        FieldOf {
            name: "limits",
            show: |pool| json!(pool.limits),
            copy: Copier::ByKey(|to, from, key| {
                to.limits = to.limits.with(key, from.limits.get(key))
            }),
            place: Place::Path(&["spec", "limits"]),
            repair: Repair::Patch,
        },
        member!("weight", weight, Place::Path(&["spec", "weight"]), Repair::Patch, |it| {
            json!(Some(*it).filter(|weight| *weight > 0))
        }),
        member!("replicas", replicas, Place::Path(&["spec", "replicas"]), Repair::InManifest),
        member!(
            "nodeClassName",
            node_class,
            Place::Path(&["spec", "template", "spec", "nodeClassRef", "name"]),
            Repair::Patch
        ),
        member!(
            "ready",
            not_ready,
            Place::Wrapped(manifest_with_readiness),
            Repair::InManifest,
            |cause| readiness(*cause)
        ),
    ];

    kept_in!(node_groups.node_pools);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let Spec { template, limits, weight, replicas } = self.spec;
        if weight > 100 {
            return Err(format!("spec.weight: {weight} is not from 1 to 100"));
        }
        let class = template.spec.node_class_ref;
        let providers = [Provider::Aws, Provider::Azure, Provider::EksAutoMode];
        let is_named =
            |it: &Provider| it.class_kind().map(Kind::api_name) == Some(class.kind.as_str());
        let mut pool = model::NodePool {
            weight,
            labels: template.metadata.labels,
            taints: taints(template.spec.taints),
            startup_taints: taints(template.spec.startup_taints),
            limits,
            provider: providers.into_iter().find(is_named).unwrap_or(Provider::Other),
            node_class: class.name,
            replicas,
            not_ready: why_not_ready(&self.metadata, &self.status.conditions),
            ..model::NodePool::default()
        };
        for (index, requirement) in template.spec.requirements.iter().enumerate() {
            let at = |cause| format!("spec.template.spec.requirements[{index}]: {cause}");
            let values = requirement.value_set().map_err(at)?;
            let known = pool.requirements.entry(requirement.key).or_insert(ValueSet::ANY);
            *known = known.intersection(&values);
            if let Some(least) = requirement.min_values {
                let known = pool.min_values.entry(requirement.key).or_default();
                *known = least.max(*known);
            }
        }
        Ok((self.metadata, Some(pool)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

impl Requirement {
    fn value_set(&self) -> Result<ValueSet, String> {
        let (operator, values) = (self.operator, self.values.as_deref().unwrap_or_default());
        let bound = || {
            let number = if let [only] = values { only.parse::<u32>().ok() } else { None };
            number
                .map(i64::from)
                .ok_or_else(|| format!("{operator:?} takes one value, a whole number"))
        };
        Ok(match operator {
            Operator::In if values.is_empty() => {
                return Err("In takes at least one value".to_owned());
            }
            Operator::In => ValueSet::of(values.iter().copied()),
            Operator::NotIn => ValueSet::all_but(values.iter().copied()),
            Operator::Exists => ValueSet::ANY,
            Operator::DoesNotExist => ValueSet::default(),
            Operator::Gt => ValueSet::between(Some(bound()? + 1), None),
            Operator::Gte => ValueSet::between(Some(bound()?), None),
            Operator::Lt => ValueSet::between(None, Some(bound()? - 1)),
            Operator::Lte => ValueSet::between(None, Some(bound()?)),
        })
    }
}

fn copy_entry<T: Clone>(to: &mut BTreeMap<Sym, T>, from: &BTreeMap<Sym, T>, key: Sym) {
    match from.get(&key) {
        Some(value) => to.insert(key, value.clone()),
        None => to.remove(&key),
    };
}

pub(super) fn copy_taints(to: &mut Vec<model::Taint>, from: &[model::Taint], key: Sym) {
    to.retain(|taint| taint.key != key);
    to.extend(from.iter().filter(|taint| taint.key == key).cloned());
    to.sort();
}

fn in_template(field: &str, value: Value) -> Value {
    nested(&["spec", "template", "spec", field], value)
}

/// From `In a,b`, `Gte 4 and Lte 16` or `Exists`. Values alone, as `a,b`, mean `In`.
fn manifest_with_requirement(entries: Value) -> Result<Value, String> {
    let mut requirements = Vec::new();
    for (key, text) in entries.as_object().into_iter().flatten() {
        let text =
            text.as_str().ok_or("write an operator and its values, such as 'In a,b' or 'Gte 4'")?;
        for part in text.split(" and ").map(str::trim) {
            let (operator, values) = match part.split_once(' ') {
                Some(both) => both,
                None if ["Exists", "DoesNotExist"].contains(&part) => (part, ""),
                None => ("In", part),
            };
            let values: Vec<_> =
                values.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
            requirements.push(json!({"key": key, "operator": operator, "values": values}));
        }
    }
    Ok(in_template("requirements", requirements.into()))
}

fn manifest_with_min_values(entries: Value) -> Result<Value, String> {
    let mut requirements = Vec::new();
    for (key, text) in entries.as_object().into_iter().flatten() {
        let least: u32 =
            text.as_str().and_then(|it| it.parse().ok()).ok_or("write a whole number")?;
        requirements.push(json!({"key": key, "operator": "Exists", "minValues": least}));
    }
    Ok(in_template("requirements", requirements.into()))
}

pub(super) fn readiness(not_ready: Option<Sym>) -> Value {
    json!(not_ready.is_none())
}

pub(super) fn manifest_with_readiness(is_ready: Value) -> Result<Value, String> {
    let status = if is_ready.as_bool().ok_or("write true or false")? { "True" } else { "False" };
    Ok(json!({"status": {"conditions": [{"type": "Ready", "status": status, "reason": "as set"}]}}))
}
