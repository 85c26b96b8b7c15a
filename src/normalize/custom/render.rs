//! From one custom resource to the template and the replicas of each of its groups of pods.

use serde_json::{Map, Value, json};

use super::pods::{label_value, workload_name};
use super::spark;
use crate::format::Splitter;
use crate::kinds::{self, Body};
use crate::model::{Kind, Labels, ObjectId, Workload, WorkloadId};
use crate::policy::{Apart, ContainerRule, CustomKind, PodGroup};

/// What `fieldsAt` copies.
const POD_FIELDS: [&str; 10] = [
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

pub struct Group {
    /// Without replicas.
    pub workload: Workload,
    /// Those by which its pods are known.
    pub labels: Labels,
    /// As stated. Absent where the resource leaves that to an autoscaler.
    pub replicas: Option<u32>,
    /// What it starts with, where none are stated.
    first_replicas: u32,
    /// The least that an autoscaler keeps.
    least: u32,
}

/// A resource, and the item of `each` that is being read.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub resource: &'a Value,
    item: &'a Value,
}

pub fn groups(kind: &CustomKind, id: ObjectId, resource: &Value) -> Result<Vec<Group>, String> {
    let mut groups = Vec::new();
    for rule in &kind.pods {
        let items: Vec<(Option<String>, &Value)> = match &rule.each {
            None => vec![(None, resource)],
            Some(place) => match resource.pointer(place).unwrap_or(&Value::Null) {
                Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
                Value::Object(items) => {
                    items.iter().map(|(key, item)| (Some(key.to_lowercase()), item)).collect()
                }
                Value::Null => Vec::new(),
                _ => return Err(format!("{place}: expected a list or a map")),
            },
        };
        for (key, item) in items {
            let places = Places { resource, item };
            let name = places.get(&rule.name).and_then(|it| it.as_str().map(str::to_owned)).or(key);
            if let (Some(place), None) = (&rule.each, &name) {
                return Err(format!("{place}: an item has no name"));
            }
            groups.push(group(kind, rule, id, name.as_deref(), places)?);
        }
    }
    if groups.is_empty() {
        return Err("it describes no pods".to_owned());
    }
    Ok(groups)
}

fn group(
    kind: &CustomKind,
    rule: &PodGroup,
    id: ObjectId,
    name: Option<&str>,
    places: Places,
) -> Result<Group, String> {
    let filled = |(key, pattern): (&_, &String)| (*key, label_value(pattern, id.name, name).into());
    let labels: Labels = rule.labels.iter().map(filled).collect();
    let template_from = places.get(&rule.template_from).map(|named| WorkloadId {
        namespace: id.namespace,
        kind: named["kind"].as_str().unwrap_or_default().into(),
        name: named["name"].as_str().unwrap_or_default().into(),
    });
    let mut workload = match template_from {
        Some(_) => {
            Workload { rollout: parse(&stand_in(rule, places))?.rollout, ..Workload::default() }
        }
        None => parse(&manifest(rule, &labels, places)?)?,
    };
    let others: Labels = rule.other_labels.iter().map(filled).collect();
    workload.template.labels = labels.or(&workload.template.labels).or(&others);
    workload.id = WorkloadId {
        namespace: id.namespace,
        kind: kind.id_kind(),
        name: workload_name(id.name, name),
    };
    workload.template_from = template_from;

    let least = places.number(&rule.at_least)?.unwrap_or(0);
    let most = places.number(&rule.at_most)?.unwrap_or(u32::MAX);
    let mut product = 1u32;
    for (index, factor) in rule.replicas.iter().enumerate() {
        let factor = places.number(&Some(factor.clone()))?.unwrap_or(1);
        product =
            product.saturating_mul(if index == 0 { factor.min(most).max(least) } else { factor });
    }
    let count = product.saturating_sub(places.number(&rule.except)?.unwrap_or(0));
    let is_stated = rule.replicas.iter().any(|factor| places.is_stated(factor));
    let least = if rule.replicas.is_empty() { least } else { 0 };
    Ok(Group {
        workload,
        labels,
        replicas: is_stated.then_some(count),
        first_replicas: count,
        least,
    })
}

impl Group {
    pub fn replicas_given(&self, running: Option<u32>) -> u32 {
        self.replicas.or(running).unwrap_or(self.first_replicas).max(self.least)
    }
}

/// The group as the spec of a Deployment, so that one reader serves all templates.
fn manifest(rule: &PodGroup, labels: &Labels, places: Places) -> Result<Value, String> {
    let mut template = places.get(&rule.template).unwrap_or_else(|| json!({}));
    let holder = places.get(&rule.fields_at).unwrap_or_default();
    for field in POD_FIELDS.into_iter().filter(|field| !holder[field].is_null()) {
        *entry(&mut template, &format!("/spec/{field}"))? = holder[field].clone();
    }
    for (field, place) in &rule.fields {
        if let Some(value) = places.first(place) {
            *entry(&mut template, &format!("/spec{field}"))? = value;
        }
    }
    if let Some(more) = places.get(&rule.pod_labels) {
        *entry(&mut template, "/metadata/labels")? = more;
    }
    for (position, container) in rule.containers.iter().enumerate() {
        add_container(list(&mut template, "/spec/containers")?, position, container, places)?;
    }
    if template["spec"]["containers"].as_array().is_none_or(Vec::is_empty) {
        let place = rule.template.as_deref().unwrap_or("its template");
        return Err(format!("{place}: there is no container"));
    }
    if let Some(apart) = rule.apart.as_ref().filter(|apart| !places.holds(&apart.unless)) {
        keep_apart(&mut template, apart, labels, places)?;
    }
    Ok(json!({
        "template": template,
        "strategy": strategy(rule, places),
        "volumeClaimTemplates": places.get(&rule.volume_claim_templates),
    }))
}

/// A spec with the group's strategy, for one whose template is another workload's.
fn stand_in(rule: &PodGroup, places: Places) -> Value {
    json!({"template": {"spec": {"containers": [{"name": "none"}]}}, "strategy": strategy(rule, places)})
}

fn strategy(rule: &PodGroup, places: Places) -> Value {
    if rule.doubles_if.iter().any(|condition| places.holds(&Some(condition.clone()))) {
        return json!({"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}});
    }
    match places.get(&rule.max_surge) {
        Some(surge) => {
            let unavailable = places.get(&rule.max_unavailable);
            json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}})
        }
        None => json!({"type": "Recreate"}),
    }
}

fn parse(spec: &Value) -> Result<Workload, String> {
    let text = json!({"metadata": {"name": "pods"}, "spec": spec}).to_string();
    let piece = Splitter::new(Box::new(text.as_bytes())).next_piece().map_err(|it| it.problem())?;
    let piece = piece.ok_or("it is empty")?;
    let read = kinds::read(Kind::Deployment, &piece, "".into(), "".into());
    match read.map_err(|error| error.problem().replacen("spec.template.", "its pods' ", 1))?.0.body
    {
        Body::Workload(workload) => Ok(*workload),
        _ => Err("it is no workload".to_owned()),
    }
}

/// The first rule also stands for a container without a name.
fn add_container(
    containers: &mut Vec<Value>,
    position: usize,
    rule: &ContainerRule,
    places: Places,
) -> Result<(), String> {
    let is_it = |it: &Value| {
        let name = it["name"].as_str().unwrap_or_default();
        name == rule.name || (position == 0 && name.is_empty())
    };
    let adds_nothing =
        rule.resources.is_none() && rule.spark_role.is_none() && rule.default_requests.is_empty();
    let index = match containers.iter().position(is_it) {
        Some(index) => index,
        None if adds_nothing => return Ok(()),
        None => {
            containers.push(json!({}));
            containers.len() - 1
        }
    };
    let container = &mut containers[index];
    *entry(container, "/name")? = rule.name.as_str().into();
    let resources = entry(container, "/resources")?;
    if let Some(role) = places.get(&rule.spark_role) {
        *resources = spark::resources(&role, places.resource)?;
    } else if resources.is_null() {
        *resources = places.get(&rule.resources).unwrap_or_default();
    }
    for (resource, amount) in &rule.default_requests {
        if resources["requests"][resource].is_null() && resources["limits"][resource].is_null() {
            *entry(resources, &format!("/requests/{}", resource.replace('/', "~1")))? =
                amount.as_str().into();
        }
    }
    Ok(())
}

fn keep_apart(
    template: &mut Value,
    apart: &Apart,
    labels: &Labels,
    places: Places,
) -> Result<(), String> {
    let term = json!({"labelSelector": {"matchLabels": labels}, "topologyKey": places.first(&apart.topology_key)});
    let (sort, term) = match places.holds(&apart.required_if) {
        true => ("required", term),
        false => ("preferred", json!({"weight": 100, "podAffinityTerm": term})),
    };
    let place =
        format!("/spec/affinity/podAntiAffinity/{sort}DuringSchedulingIgnoredDuringExecution");
    list(template, &place)?.push(term);
    Ok(())
}

/// The value at a pointer, with the maps on the way to it made where they are missing.
fn entry<'v>(mut value: &'v mut Value, pointer: &str) -> Result<&'v mut Value, String> {
    for key in pointer.split('/').skip(1) {
        if value.is_null() {
            *value = Map::new().into();
        }
        let map = value
            .as_object_mut()
            .ok_or_else(|| format!("expected keys with values above {key}"))?;
        value = map.entry(key.replace("~1", "/")).or_insert(Value::Null);
    }
    Ok(value)
}

fn list<'v>(value: &'v mut Value, pointer: &str) -> Result<&'v mut Vec<Value>, String> {
    let list = entry(value, pointer)?;
    if list.is_null() {
        *list = json!([]);
    }
    list.as_array_mut().ok_or_else(|| format!("{pointer}: expected a list"))
}

impl Places<'_> {
    fn get(&self, place: &Option<String>) -> Option<Value> {
        self.first(place.as_deref()?)
    }

    /// The first of `a|b|c` that is there.
    fn first(&self, alternatives: &str) -> Option<Value> {
        alternatives.split('|').find_map(|place| {
            let found = match place.strip_prefix('.') {
                Some(within) => self.item.pointer(within),
                None if place.starts_with('/') => self.resource.pointer(place),
                None => return Some(place.into()),
            };
            found.filter(|value| !value.is_null() && *value != "").cloned()
        })
    }

    fn is_stated(&self, alternatives: &str) -> bool {
        alternatives.split('|').next().is_some_and(|place| self.first(place).is_some())
    }

    fn number(&self, place: &Option<String>) -> Result<Option<u32>, String> {
        let Some(value) = self.get(place) else { return Ok(None) };
        let number = text_of(&value).parse().map_err(|_| {
            let place = place.iter().flat_map(|it| it.split('|')).next().unwrap_or_default();
            format!("{place}: expected a whole number")
        });
        number.map(Some)
    }

    /// `PLACE`, or `PLACE=VALUE`.
    fn holds(&self, condition: &Option<String>) -> bool {
        let Some(condition) = condition else { return false };
        match condition.split_once('=') {
            Some((place, wanted)) => self.first(place).is_some_and(|it| text_of(&it) == wanted),
            None => self.first(condition).is_some(),
        }
    }
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
