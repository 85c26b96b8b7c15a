//! The pod that an operator makes of one group, as JSON: `metadata`, `spec` and, beside them, the
//! `volumeClaimTemplates` and `ordinals` of a StatefulSet.
//!
//! It is built in two steps, since running pods overrule the second: what the resource states, and then the
//! operator's defaults.

use serde_json::{Map, Value, json};

use super::places::Places;
use super::spark;
use crate::model::Labels;
use crate::policy::{Apart, ContainerRule, PodEdit, PodGroup};

/// What `fieldsAt` copies, unless the row names fewer.
pub const POD_FIELDS: [&str; 10] = [
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "schedulerName",
    "runtimeClassName",
    "hostNetwork",
    "containers",
    "initContainers",
];

/// The pod as far as the resource decides it. `labels` are those by which the group's pods are known.
pub fn stated(rule: &PodGroup, labels: &Labels, places: &Places) -> Result<Value, String> {
    let mut pod = places.get(&rule.template).unwrap_or_else(|| json!({}));
    if let Some(holder) = &rule.fields_at {
        let named: Vec<&str> = rule.field_names.iter().map(String::as_str).collect();
        for field in if named.is_empty() { &POD_FIELDS[..] } else { &named[..] } {
            let places_of_field: Vec<_> =
                holder.split('|').map(|holder| format!("{holder}/{field}")).collect();
            replace(&mut pod, &format!("/spec/{field}"), places.first(&places_of_field.join("|")))?;
        }
    }
    for (field, place) in &rule.fields {
        replace(&mut pod, &format!("/spec{field}"), places.first(place))?;
    }
    replace(&mut pod, "/metadata/labels", places.get(&rule.pod_labels))?;
    replace(&mut pod, "/volumeClaimTemplates", places.get(&rule.volume_claim_templates))?;
    for (position, container) in rule.containers.iter().enumerate() {
        if position == 0 {
            name_first_container(&mut pod, container);
        }
        add_container(&mut pod, container, places)?;
    }
    for edit in &rule.edits {
        for (pointer, value) in values_of(edit, |it| &it.append, places)? {
            append(&mut pod, &pointer, value)?;
        }
        for (pointer, value) in values_of(edit, |it| &it.set, places)? {
            update(&mut pod, &pointer, &|own| {
                let former = std::mem::replace(own, value.clone());
                fill(own, &former);
            })?;
        }
    }
    if pod["spec"]["containers"].as_array().is_none_or(Vec::is_empty) {
        let place = rule.template.as_deref().unwrap_or("its template");
        return Err(format!("{place}: there is no container"));
    }
    if let Some(apart) = &rule.apart {
        keep_apart(&mut pod, apart, labels, places)?;
    }
    Ok(pod)
}

pub fn add_defaults(pod: &mut Value, rule: &PodGroup, places: &Places) -> Result<(), String> {
    for container in &rule.containers {
        if places.allows(&container.r#if) {
            add_default_resources(pod, container)?;
        }
    }
    for edit in &rule.edits {
        for (pointer, value) in values_of(edit, |it| &it.fill, places)? {
            update(pod, &pointer, &|own| fill(own, &value))?;
        }
    }
    Ok(())
}

/// One map of an edit, filled in. It is read even where its condition fails, so that its places count as covered.
fn values_of(
    edit: &PodEdit,
    part: fn(&PodEdit) -> &std::collections::BTreeMap<String, Value>,
    places: &Places,
) -> Result<Vec<(String, Value)>, String> {
    let mut values = Vec::new();
    for (_, places) in places.each(&edit.each)? {
        let patterns = part(edit).iter();
        let filled: Vec<_> =
            patterns.filter_map(|(at, value)| places.text(at).zip(places.filled(value))).collect();
        if places.allows(&edit.r#if) {
            values.extend(filled);
        }
    }
    Ok(values)
}

/// Knative lets a container go without a name, and gives it the usual one.
fn name_first_container(pod: &mut Value, rule: &ContainerRule) {
    let first = pod.pointer_mut("/spec/containers/0").and_then(Value::as_object_mut);
    if let Some(first) = first
        && first.get("name").and_then(Value::as_str).is_none_or(str::is_empty)
        && rule.r#if.is_none()
        && !rule.init
    {
        first.insert("name".to_owned(), rule.name.as_str().into());
    }
}

fn add_container(pod: &mut Value, rule: &ContainerRule, places: &Places) -> Result<(), String> {
    let stated = places.get(&rule.resources).unwrap_or_default();
    let only_names_it = rule.resources.is_none()
        && rule.spark_role.is_none()
        && rule.default_requests.is_empty()
        && rule.default_resources.is_none();
    if only_names_it || !places.allows(&rule.r#if) {
        return Ok(());
    }
    let sized = rule.spark_role.as_deref().map(|role| spark::resources(role, places.resource));
    let sized = sized.transpose()?.unwrap_or_default();
    update(pod, &resources_of(rule), &|own| {
        let written = std::mem::replace(own, sized.clone());
        fill(own, &written);
        fill(own, &stated);
    })
}

fn add_default_resources(pod: &mut Value, rule: &ContainerRule) -> Result<(), String> {
    let pointer = resources_of(rule);
    if let Some(defaults) = &rule.default_resources {
        update(pod, &pointer, &|own| {
            if !has_amounts(own) {
                own.clone_from(defaults);
            }
        })?;
    }
    for (resource, amount) in &rule.default_requests {
        update(pod, &pointer, &|own| {
            if own["limits"][resource].is_null() {
                fill(own, &json!({"requests": {resource: amount}}));
            }
        })?;
    }
    if rule.shared_with_init {
        let mut containers = pod["spec"]["containers"].as_array().into_iter().flatten();
        let shared = containers.find(|it| it["name"] == rule.name.as_str());
        let shared = json!({"resources": shared.map(|it| &it["resources"])});
        let init = pod.pointer_mut("/spec/initContainers").and_then(Value::as_array_mut);
        for container in init.into_iter().flatten().filter(|it| !has_amounts(&it["resources"])) {
            fill(container, &shared);
        }
    }
    Ok(())
}

fn resources_of(rule: &ContainerRule) -> String {
    let list = if rule.init { "initContainers" } else { "containers" };
    format!("/spec/{list}/[{}]/resources", rule.name)
}

pub fn has_amounts(resources: &Value) -> bool {
    resources["requests"].is_object() || resources["limits"].is_object()
}

fn keep_apart(
    pod: &mut Value,
    apart: &Apart,
    labels: &Labels,
    places: &Places,
) -> Result<(), String> {
    let holds = |condition: &Option<String>| condition.as_ref().is_some_and(|it| places.holds(it));
    let topology_key = places.first(&apart.topology_key);
    let (is_required, is_off) = (holds(&apart.required_if), holds(&apart.unless));
    if is_off {
        return Ok(());
    }
    let term = json!({"labelSelector": {"matchLabels": labels}, "topologyKey": topology_key});
    let (sort, term) = if is_required {
        ("required", term)
    } else {
        ("preferred", json!({"weight": 100, "podAffinityTerm": term}))
    };
    let terms =
        format!("/spec/affinity/podAntiAffinity/{sort}DuringSchedulingIgnoredDuringExecution");
    append(pod, &terms, term)
}

/// Gives a value the keys that it lacks, at any depth.
fn fill(own: &mut Value, defaults: &Value) {
    if own.is_null() {
        own.clone_from(defaults);
    } else if let (Some(own), Some(defaults)) = (own.as_object_mut(), defaults.as_object()) {
        for (key, default) in defaults {
            fill(own.entry(key).or_insert(Value::Null), default);
        }
    }
}

fn replace(pod: &mut Value, pointer: &str, value: Option<Value>) -> Result<(), String> {
    match value {
        Some(value) => update(pod, pointer, &|own| own.clone_from(&value)),
        None => Ok(()),
    }
}

/// Adds an item, or a list of them. A value there that is no list is left for the reader of pods to refuse.
fn append(pod: &mut Value, pointer: &str, items: Value) -> Result<(), String> {
    let items = match items {
        Value::Array(items) => items,
        item => vec![item],
    };
    update(pod, pointer, &|own| {
        fill(own, &json!([]));
        if let Some(list) = own.as_array_mut() {
            list.extend(items.iter().cloned());
        }
    })
}

/// Changes the values at a pointer, making what is missing on the way to them. `[NAME]` is a list's item of that
/// name, and `[*]` is every item.
fn update(value: &mut Value, pointer: &str, change: &dyn Fn(&mut Value)) -> Result<(), String> {
    let Some(pointer) = pointer.strip_prefix('/') else {
        change(value);
        return Ok(());
    };
    let (step, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    let Some(name) = step.strip_prefix('[').and_then(|it| it.strip_suffix(']')) else {
        fill(value, &Value::Object(Map::new()));
        let fields = value
            .as_object_mut()
            .ok_or_else(|| format!("expected keys with values above {step}"))?;
        return update(fields.entry(step.replace("~1", "/")).or_insert(Value::Null), rest, change);
    };
    fill(value, &json!([]));
    let items = value.as_array_mut().ok_or_else(|| format!("expected a list to hold {name}"))?;
    let is_meant = |item: &Value| name == "*" || item["name"] == name;
    if !items.iter().any(is_meant) {
        items.push(if name == "*" { json!({}) } else { json!({"name": name}) });
    }
    for item in items.iter_mut().filter(|item| is_meant(item)) {
        update(item, rest, change)?;
    }
    Ok(())
}

/// The pod as the spec of a Deployment with claim templates, so that one reader serves all workloads.
pub fn into_workload_spec(mut pod: Value, strategy: Value) -> Value {
    let mut take = |key: &str| pod.as_object_mut().and_then(|fields| fields.remove(key));
    let (mut claims, ordinals) = (take("volumeClaimTemplates"), take("ordinals"));
    for claim in claims.as_mut().and_then(Value::as_array_mut).into_iter().flatten() {
        let usual = json!({"metadata": {"name": claim["name"]}, "spec": {"accessModes": ["ReadWriteOnce"]}});
        fill(claim, &usual);
    }
    json!({"template": pod, "strategy": strategy, "volumeClaimTemplates": claims, "ordinals": ordinals})
}
