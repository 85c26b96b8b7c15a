//! Pods in a snapshot. Most are a name, a node and a time under what their revision shares.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Controller, Health, Labels, Map, ObjectId, Phase, Pod, PodSpec, Sym, Volume, WorkloadId,
    is_default,
};

pub type Pods = BTreeMap<WorkloadId, Box<[Group]>>;

/// Pods of one workload, controller and shape.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PodGroup")]
pub struct Group {
    /// A position in `shapes`.
    #[serde_with(skip_apply)]
    shape: usize,
    controller: Option<Controller>,
    labels: Labels,
    volumes: Vec<Volume>,
    /// The DaemonSet controller tied each to the node that it runs on.
    pinned: bool,
    /// By name, those with nothing more to say: the node, and the start in seconds since the epoch.
    running: Map<(Sym, Option<i64>)>,
    others: Box<[Other]>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Pod")]
struct Other {
    #[serde_with(skip_apply)]
    name: Sym,
    node: Option<Sym>,
    start_time: Option<i64>,
    /// Besides its group's.
    labels: Labels,
    /// Instead of its group's.
    volumes: Option<Vec<Volume>>,
    daemon_node: Option<Sym>,
    nominated_node: Option<Sym>,
    phase: Phase,
    health: Health,
    scheduler_message: Option<Sym>,
}

pub fn store(pods: &[Pod]) -> (Pods, Vec<Arc<PodSpec>>) {
    let (mut shapes, mut positions) = (Vec::new(), FxHashMap::default());
    let mut stored = BTreeMap::<_, Vec<_>>::new();
    for of_workload in pods.chunk_by(|a, b| a.workload == b.workload) {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for run in of_workload.chunk_by(|a, b| Arc::ptr_eq(&a.spec, &b.spec)) {
            let shape = *positions.entry(&run[0].spec).or_insert_with(|| {
                shapes.push(run[0].spec.clone());
                shapes.len() - 1
            });
            for pod in run {
                let pinned = pod.node.is_some() && pod.daemon_node == pod.node;
                alike.entry((shape, pod.controller, pinned)).or_default().push(pod);
            }
        }
        let groups =
            alike.into_iter().map(|((shape, _, pinned), members)| group(shape, pinned, &members));
        stored.entry(of_workload[0].workload).or_default().extend(groups);
    }
    (stored.into_iter().map(|(workload, groups)| (workload, groups.into())).collect(), shapes)
}

fn group(shape: usize, pinned: bool, members: &[&Pod]) -> Group {
    let first = members[0];
    let is_shared =
        |&(key, value): &(Sym, Sym)| members.iter().all(|pod| pod.labels.get(key) == Some(value));
    let labels: Labels = first.labels.iter().filter(is_shared).collect();
    let same_volumes = members.iter().map(|pod| &pod.volumes).all_equal();
    let (mut running, mut others) = (Vec::new(), Vec::new());
    for pod in members {
        let own = Other {
            labels: pod.labels.iter().filter(|(key, _)| !labels.has(*key)).collect(),
            volumes: (!same_volumes).then(|| pod.volumes.to_vec()),
            daemon_node: pod.daemon_node.filter(|_| !pinned),
            nominated_node: pod.nominated_node,
            phase: pod.phase,
            health: pod.health,
            scheduler_message: pod.scheduler_message,
            ..Other::default()
        };
        match pod.node.filter(|_| is_default(&own)) {
            Some(node) => running.push((pod.id.name, (node, pod.start_time))),
            None => others.push(Other {
                name: pod.id.name,
                node: pod.node,
                start_time: pod.start_time,
                ..own
            }),
        }
    }
    let volumes = if same_volumes { first.volumes.to_vec() } else { Vec::new() };
    let running = running.into_iter().collect();
    Group {
        shape,
        controller: first.controller,
        labels,
        volumes,
        pinned,
        running,
        others: others.into(),
    }
}

pub fn restore(stored: Pods, shapes: &[Arc<PodSpec>]) -> Result<Vec<Pod>, String> {
    let count =
        stored.values().flatten().map(|group| group.running.iter().len() + group.others.len());
    let mut pods = Vec::with_capacity(count.sum());
    for (workload, groups) in stored {
        for Group { shape, controller, labels, volumes, pinned, running, others } in groups {
            let spec = shapes
                .get(shape)
                .ok_or_else(|| format!("pods.{workload}: shape {shape} is not in `shapes`"))?;
            let volumes: Arc<[Volume]> = volumes.into();
            let plain = |name, node: Option<Sym>, start_time| Pod {
                id: ObjectId { namespace: workload.namespace, name },
                workload,
                controller,
                labels: labels.clone(),
                spec: spec.clone(),
                volumes: volumes.clone(),
                node,
                daemon_node: node.filter(|_| pinned),
                nominated_node: None,
                start_time,
                phase: Phase::Active,
                health: Health::Ready,
                scheduler_message: None,
            };
            pods.extend(running.iter().map(|(name, (node, start))| plain(name, Some(node), start)));
            pods.extend(others.into_iter().map(|own| {
                let pod = plain(own.name, own.node, own.start_time);
                Pod {
                    labels: pod.labels.or(&own.labels),
                    volumes: own.volumes.map_or(pod.volumes, Into::into),
                    daemon_node: own.daemon_node.or(pod.daemon_node),
                    nominated_node: own.nominated_node,
                    phase: own.phase,
                    health: own.health,
                    scheduler_message: own.scheduler_message,
                    ..pod
                }
            }));
        }
    }
    Ok(pods)
}
