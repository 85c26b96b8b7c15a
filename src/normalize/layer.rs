//! The objects of one source, filed by kind. Pods still belong to their direct controllers, since a
//! later source may hold those controllers' owners.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::owners::{self, Owners};
use super::stranded::Clock;
use crate::kinds::{self, Body, Object, PodBody, Presence};
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::{
    Cluster, Controller, Kind, NamespaceAnnotations, Node, ObjectId, Pod, Sym, Version, Workload,
    WorkloadId,
};

#[derive(Clone, Default)]
pub struct Layer {
    /// Without its nodes and pods.
    pub cluster: Cluster,
    pub nodes: BTreeMap<Sym, Arc<Node>>,
    /// Each id once.
    pub pods: Vec<Pod>,
    /// What is as good as absent, such as a finished pod. It takes an earlier source's object with it.
    pub gone: Vec<(Kind, ObjectId)>,
    pub owners: Owners,
    pub clock: Clock,
    pub newest_kubelet: Option<Version>,
}

impl Layer {
    pub fn of_objects(objects: impl IntoIterator<Item = Object>) -> Self {
        let mut layer = Self::default();
        objects.into_iter().for_each(|object| layer.add(object));
        layer
    }

    pub fn of_snapshot(mut cluster: Cluster) -> Self {
        let nodes = Arc::unwrap_or_clone(std::mem::take(&mut cluster.nodes));
        let nodes = nodes.into_iter().map(|node| (node.name, node)).collect();
        let pods = Arc::unwrap_or_clone(std::mem::take(&mut cluster.pods));
        Self { cluster, nodes, pods, ..Self::default() }
    }

    fn add(&mut self, mut object: Object) {
        if let Some(managed) = object.managed.take() {
            Arc::make_mut(&mut self.cluster.managed).insert((object.kind, object.id), managed);
        }
        self.clock.note(&object);
        let Object { kind, id, dumped, controller, origin, body, .. } = object;
        let workload =
            WorkloadId { namespace: id.namespace, kind: kind.name().into(), name: id.name };
        let origin = (!dumped).then_some(origin);
        let cluster = &mut self.cluster;
        match body {
            Body::Pod(pod) => match pod.presence {
                Presence::Exists => self.pods.push(existing_pod(id, controller, pod)),
                Presence::Manifest => {
                    let bare = Workload { id: workload, controller, origin, ..bare_pod(pod) };
                    put(&mut cluster.workloads, workload, Arc::new(bare));
                }
                Presence::Finished => self.gone.push((kind, id)),
            },
            Body::Workload(body) => {
                self.add_workload(
                    kind,
                    Workload { id: workload, origin, owner: controller, ..*body },
                    controller,
                );
            }
            Body::Node { node, kubelet } => {
                self.newest_kubelet = self.newest_kubelet.max(kubelet);
                self.nodes.insert(id.name, node);
            }
            Body::Namespace { labels, annotations, uid } => {
                if !annotations.is_empty() {
                    let annotations =
                        NamespaceAnnotations { values: annotations, are_proposed: !dumped };
                    put(&mut cluster.namespace_annotations, id.name, annotations);
                }
                cluster.uid = uid.filter(|_| id.name == "kube-system").or(cluster.uid);
                put(&mut cluster.namespaces, id.name, labels.with(*NAMESPACE_NAME, Some(id.name)));
            }
            Body::Stored(model) => match kinds::table(kind).zip(model) {
                Some((table, model)) => table.upsert(cluster, id, &model),
                None => self.gone.push((kind, id)),
            },
        }
    }

    fn add_workload(&mut self, kind: Kind, workload: Workload, owner: Option<Controller>) {
        let id = workload.id;
        let owner = owner.filter(|owner| owners::is_part_of(kind, *owner));
        let is_past_revision = owner.is_some() && workload.replicas == Some(0);
        if let Some(selector) = workload.selector.as_ref().filter(|_| !is_past_revision)
            && owners::spreads_its_pods(kind)
        {
            let controller = Controller { kind: id.kind, name: id.name };
            put(&mut self.cluster.controllers, (id.namespace, controller), selector.clone());
        }
        match owner {
            Some(owner) => drop(self.owners.insert(id, owner)),
            None => put(&mut self.cluster.workloads, id, Arc::new(workload)),
        }
    }
}

/// A pod as a workload of one, still without its id.
pub fn bare_pod(pod: PodBody) -> Workload {
    Workload {
        labels: pod.template.labels.clone(),
        template: pod.template,
        written: pod.written,
        claim_templates: pod.claim_templates,
        replicas: Some(1),
        ..Workload::default()
    }
}

/// It still belongs to its direct controller.
pub fn existing_pod(id: ObjectId, controller: Option<Controller>, pod: PodBody) -> Pod {
    let node = pod.template.node_name;
    let is_static = pod.mirror || controller.is_some_and(|owner| owner.kind == "Node");
    let controller = controller.filter(|_| !is_static);
    Pod {
        id,
        workload: if is_static {
            owners::of_static(id, node)
        } else {
            owners::direct(id, controller)
        },
        controller,
        labels: pod.template.labels,
        spec: pod.template.spec,
        volumes: pod.template.volumes,
        node,
        daemon_node: pod.daemon_node,
        nominated_node: pod.nominated_node,
        start_time: pod.start_time,
        phase: pod.phase,
        health: pod.health,
        scheduler_message: pod.scheduler_message,
    }
}

pub fn put<K: Ord + Clone, V: Clone>(map: &mut Arc<BTreeMap<K, V>>, key: K, value: V) {
    Arc::make_mut(map).insert(key, value);
}
