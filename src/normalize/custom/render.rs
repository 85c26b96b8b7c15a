//! From one custom resource to the template and the replicas of each of its groups of pods.

use serde_json::{Value, json};

use super::places::{Covered, Places, text_of};
use super::pods::workload_name;
use super::template;
use crate::format::Splitter;
use crate::kinds::{self, Body, Object};
use crate::model::{Kind, Labels, ObjectId, Sym, Workload, WorkloadId};
use crate::policy::{CustomKind, PodGroup};

/// The pods that a resource makes from one template.
pub struct Group {
    /// With the operator's defaults, and without replicas.
    pub workload: Workload,
    /// The same without those defaults.
    pub stated: Workload,
    /// The labels by which its pods are known.
    pub labels: Labels,
    /// The containers that it has only because the resource switches them on.
    pub switched_on: Vec<Sym>,
    pub replicas: Replicas,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Replicas {
    /// Absent where the resource leaves that to an autoscaler.
    pub stated: Option<u32>,
    /// What it starts with, where none are stated.
    first: u32,
    /// The bounds within which an autoscaler keeps it.
    least: u32,
    most: u32,
}

pub fn groups(
    kind: &CustomKind,
    id: ObjectId,
    resource: &Value,
    covered: &Covered,
) -> Result<Vec<Group>, String> {
    let whole = Places::new(resource, id.name, covered);
    let mut groups = Vec::new();
    for rule in &kind.pods {
        for (key, mut places) in whole.each(&rule.each)? {
            let name = places.get(&rule.name).map(|name| text_of(&name));
            places.group = name.or(key.map(|key| key.to_lowercase()));
            if let (Some(place), None) = (&rule.each, &places.group) {
                return Err(format!("{place}: an item has no name"));
            }
            if places.allows(&rule.r#if) {
                groups.push(group(kind, rule, id, &places)?);
            }
        }
    }
    if groups.is_empty() && kind.pods.iter().any(|rule| rule.r#if.is_none()) {
        return Err("it describes no pods".to_owned());
    }
    Ok(groups)
}

fn group(
    kind: &CustomKind,
    rule: &PodGroup,
    id: ObjectId,
    places: &Places,
) -> Result<Group, String> {
    let filled = |(key, pattern): (&Sym, &String)| Some((*key, Sym::from(places.text(pattern)?)));
    let labels: Labels = rule.labels.iter().filter_map(filled).collect();
    let other_labels: Labels = rule.other_labels.iter().filter_map(filled).collect();
    let template_from = places.get(&rule.template_from).map(|named| WorkloadId {
        namespace: id.namespace,
        kind: named["kind"].as_str().unwrap_or_default().into(),
        name: named["name"].as_str().unwrap_or_default().into(),
    });
    let strategy = strategy(rule, places);
    let (stated, mut workload) = if template_from.is_some() {
        // Only its strategy is its own.
        let stand_in = json!({"spec": {"containers": [{"name": "none"}]}});
        let rollout = workload_of(stand_in, strategy)?.rollout;
        (Workload::default(), Workload { rollout, ..Workload::default() })
    } else {
        let mut pod = template::stated(rule, &labels, places)?;
        let stated = workload_of(pod.clone(), strategy.clone())?;
        template::add_defaults(&mut pod, rule, places)?;
        (stated, workload_of(pod, strategy)?)
    };
    workload.template.labels = labels.or(&workload.template.labels).or(&other_labels);
    workload.id = WorkloadId {
        namespace: id.namespace,
        kind: kind.id_kind(),
        name: workload_name(id.name, places.group.as_deref()),
    };
    workload.template_from = template_from;
    let suspensions: Vec<bool> = rule.suspended_if.iter().map(|it| places.holds(it)).collect();
    workload.suspended = suspensions.contains(&true);

    let mut replicas = Replicas::of(rule, places)?;
    if workload.suspended {
        replicas = Replicas { stated: Some(0), ..Replicas::default() };
    }
    let optional = rule.containers.iter().filter(|it| it.r#if.is_some() && !it.init);
    let switched_on = optional.map(|it| it.name.as_str().into()).collect();
    Ok(Group { workload, stated, labels, switched_on, replicas })
}

impl Replicas {
    fn of(rule: &PodGroup, places: &Places) -> Result<Self, String> {
        let number =
            |place: &Option<String>| place.as_ref().map_or(Ok(None), |it| places.number(it));
        let least = number(&rule.at_least)?.unwrap_or(0);
        let most = number(&rule.at_most)?.unwrap_or(u32::MAX).max(least);
        let except = number(&rule.except)?.unwrap_or(0);
        let mut factors = Vec::new();
        for place in &rule.replicas {
            factors.push(places.number(place)?.unwrap_or(1));
        }
        let pods_with = |first_factor: u32| {
            let product = factors.iter().skip(1).copied().fold(first_factor, u32::saturating_mul);
            product.saturating_sub(except)
        };
        let first = pods_with(factors.first().copied().unwrap_or(1).clamp(least, most));
        let is_stated = rule.replicas.iter().any(|place| places.is_stated(place));
        Ok(Self {
            stated: is_stated.then_some(first),
            first,
            least: pods_with(least),
            most: pods_with(most),
        })
    }

    /// How many pods it wants, where so many are wanted today.
    pub fn given(self, running: Option<u32>) -> u32 {
        self.stated.or(running).unwrap_or(self.first).clamp(self.least, self.most)
    }
}

fn strategy(rule: &PodGroup, places: &Places) -> Value {
    let (surge, unavailable) = (places.get(&rule.max_surge), places.get(&rule.max_unavailable));
    if rule.doubles_if.iter().any(|condition| places.holds(condition)) {
        return json!({"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}});
    }
    match surge {
        Some(surge) => json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}),
        None => json!({"type": "Recreate"}),
    }
}

fn workload_of(pod: Value, strategy: Value) -> Result<Workload, String> {
    let spec = template::into_workload_spec(pod, strategy);
    let manifest = json!({"metadata": {"name": "pods"}, "spec": spec});
    let object = read(Kind::Deployment, &manifest, Sym::default())
        .map_err(|problem| problem.replacen("spec.template.", "its pods' ", 1))?;
    match object.body {
        Body::Workload(workload) => Ok(*workload),
        _ => Err("it is no workload".to_owned()),
    }
}

/// A manifest that a row has put together, read as one from a file is.
pub fn read(kind: Kind, manifest: &Value, namespace: Sym) -> Result<Object, String> {
    let text = manifest.to_string();
    let piece = Splitter::new(Box::new(text.as_bytes())).next_piece().map_err(|it| it.problem())?;
    let piece = piece.ok_or("it is empty")?;
    let (object, _) = kinds::read(kind, &piece, "".into(), namespace).map_err(|it| it.problem())?;
    Ok(object)
}
