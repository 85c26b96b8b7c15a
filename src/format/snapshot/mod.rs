//! The snapshot: a cluster's scheduling facts as one sorted document.
//!
//! Every later release must read what this one writes; fixtures/snapshots holds frozen samples. Fields
//! may be added, with a default. Unknown fields are refused, since skipping one could hide a constraint.

mod nodes;
mod pods;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use super::{Header, Malformed, Piece};
use crate::model::scheduler::Scheduling;
use crate::model::{
    AdmissionConfig, Attachment, Backend, Backends, Caveat, Claim, ClaimSpec, Cluster, Controller,
    Coverage, CsiDriver, DeviceClass, DeviceTaintRule, Devices, DisruptionBudget, Kind, Labels,
    LimitRange, NamespaceAnnotations, NodeGroups, ObjectId, PersistentVolume, PodAutoscaler,
    PodSpec, PriorityClass, ResourceClaim, ResourceQuota, ResourceSlice, RuntimeClass, Selector,
    Storage, StorageCapacity, StorageClass, Stranded, Stranding, Sym, Version, WorkloadId,
    is_default,
};

use workloads::StoredWorkload;

const API_VERSION: &str = "schedrift/v1";
const KIND: &str = "Snapshot";

/// By namespace, then by name.
type Namespaced<T> = BTreeMap<Sym, BTreeMap<Sym, T>>;

/// What decides where a cluster's pods can run.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Snapshot {
    #[serde_with(skip_apply)]
    #[schemars(extend("const" = API_VERSION))]
    api_version: String,
    #[serde_with(skip_apply)]
    #[schemars(extend("const" = KIND))]
    kind: String,
    /// It has pools instead of nodes, and no pods or replica counts.
    config_only: bool,
    kubernetes_version: Option<Version>,
    /// The uid of kube-system.
    cluster_uid: Option<Sym>,
    /// The kinds that are held in full: an object that is missing did not exist.
    complete: BTreeSet<Kind>,
    /// Namespaced kinds are complete in these namespaces only.
    complete_in: Option<BTreeSet<Sym>>,
    /// The kinds that the server refused, with the cause.
    unreadable: BTreeMap<Kind, String>,
    /// What was not known when it was taken. For people: schedrift works these out again.
    #[serde_with(skip_apply)]
    #[serde(default)]
    caveats: Vec<Caveat>,
    /// The workloads that were down when it was taken. Absent where that is not known.
    stranded: Option<BTreeMap<WorkloadId, Stranded>>,
    /// The workloads whose pods failed on the only platform that they were on.
    failing: BTreeMap<WorkloadId, Stranded>,
    /// The start of the oldest pod that was younger than the grace, in seconds since the epoch.
    settling_since: Option<i64>,
    /// In a config-only snapshot: the node labels that were left out because their values differed on every node.
    machine_labels: BTreeSet<Sym>,
    /// In a config-only snapshot: the workloads with a pod on a node that lacked a label which it selects.
    misplaced: BTreeSet<WorkloadId>,
    schedulers: Scheduling,
    pools: BTreeMap<Sym, nodes::StoredPool>,
    workloads: BTreeMap<WorkloadId, StoredWorkload>,
    namespaces: Arc<BTreeMap<Sym, Labels>>,
    /// Those that steer admission. Absent in a snapshot that is older than this field.
    namespace_annotations: Option<Arc<BTreeMap<Sym, NamespaceAnnotations>>>,
    /// The policies and webhooks for new pods. Absent in a snapshot that is older than this field.
    admission: Option<Arc<AdmissionConfig>>,
    /// Their names, by namespace.
    service_accounts: BTreeMap<Sym, BTreeSet<Sym>>,
    /// In a config-only snapshot: the webhooks' Services and the schedulers that nothing served, with the reason.
    backends_down: BTreeMap<Backend, Option<Sym>>,
    priority_classes: Arc<BTreeMap<Sym, PriorityClass>>,
    runtime_classes: Arc<BTreeMap<Sym, RuntimeClass>>,
    storage_classes: Arc<BTreeMap<Sym, StorageClass>>,
    limit_ranges: Namespaced<LimitRange>,
    node_groups: Arc<NodeGroups>,
    resource_quotas: Namespaced<ResourceQuota>,
    horizontal_pod_autoscalers: Namespaced<PodAutoscaler>,
    device_classes: BTreeMap<Sym, DeviceClass>,
    device_taint_rules: BTreeMap<Sym, DeviceTaintRule>,
    resource_claim_templates: Namespaced<ClaimSpec>,
    resource_claims: Namespaced<ResourceClaim>,
    resource_slices: BTreeMap<Sym, Arc<ResourceSlice>>,
    /// The selectors of Services.
    services: Namespaced<Labels>,
    /// The selectors of ReplicaSets, ReplicationControllers and StatefulSets.
    controllers: BTreeMap<WorkloadId, Selector>,
    disruption_budgets: Namespaced<DisruptionBudget>,
    claims: Namespaced<Claim>,
    volumes: BTreeMap<Sym, PersistentVolume>,
    csi_drivers: BTreeMap<Sym, CsiDriver>,
    /// By node, then by driver: how many volumes it can attach.
    csi_nodes: BTreeMap<Sym, BTreeMap<Sym, Option<u32>>>,
    storage_capacities: Vec<StorageCapacity>,
    /// Their namespaces and names, in the same order. Earlier releases wrote none.
    storage_capacity_names: Vec<(Sym, Sym)>,
    volume_attachments: Vec<Attachment>,
    /// Names and sizes, to which nodes refer by position.
    images: Vec<(Sym, i64)>,
    /// The distinct specs of pods, to which pods refer by position.
    shapes: Vec<Arc<PodSpec>>,
    pods: pods::Pods,
    /// Written last, so that a file that was cut short is noticed.
    end: bool,
}

pub fn is_snapshot(header: &Header) -> bool {
    header.kind == KIND && header.api_version.starts_with("schedrift/")
}

/// `file` is where its workloads are said to come from.
pub fn read(piece: &Piece, header: &Header, file: Sym) -> Result<Cluster, Malformed> {
    const UPGRADE: &str = "this snapshot is from a newer schedrift; upgrade to read it";
    if header.api_version != API_VERSION {
        let cause = format!(
            "{UPGRADE} (it is {:?}, and this release reads {API_VERSION})",
            header.api_version
        );
        return Err(Malformed::at(piece.line, cause));
    }
    let snapshot: Snapshot = piece.parse().map_err(|mut error| {
        if error.cause.starts_with("unknown field") {
            error.cause = format!("{}; if that is no slip, {UPGRADE}", error.cause);
        }
        error
    })?;
    if !snapshot.end {
        let cause = "the snapshot lacks its last field, `end`; was it cut short?";
        return Err(Malformed::at(piece.last_line(), cause));
    }
    snapshot.into_cluster(file).map_err(Malformed::new)
}

impl Snapshot {
    pub fn of(cluster: &Cluster, caveats: Vec<Caveat>) -> Self {
        let Coverage {
            complete,
            unreadable,
            namespaces,
            config_only,
            machine_labels,
            predates_admission,
            predates_policies,
        } = cluster.coverage.clone();
        let (pools, images) = nodes::store(&cluster.nodes, config_only);
        let (pods, shapes) = pods::store(&cluster.pods);
        let (storage, stranding) = (&cluster.storage, &cluster.stranding);
        let controllers = cluster.controllers.iter().map(
            |(&(namespace, Controller { kind, name }), selector)| {
                (WorkloadId { namespace, kind, name }, selector.clone())
            },
        );
        let words = cluster.admission_config.words();
        let accounts = nest(&cluster.service_accounts).into_iter();
        // What pods imply is inferred again when they are read.
        let workloads =
            cluster.workloads.iter().filter(|(id, it)| !it.inferred || !pods.contains_key(id));
        Self {
            api_version: API_VERSION.to_owned(),
            kind: KIND.to_owned(),
            config_only,
            kubernetes_version: cluster.version,
            cluster_uid: cluster.uid,
            complete,
            complete_in: namespaces,
            unreadable,
            caveats,
            stranded: (stranding.is_known || !stranding.workloads.is_empty())
                .then(|| stranding.workloads.clone()),
            failing: stranding.failing.clone(),
            settling_since: stranding.settling_since,
            machine_labels,
            misplaced: stranding.misplaced.clone(),
            schedulers: cluster.scheduling.clone(),
            pools,
            workloads: workloads
                .map(|(id, workload)| (*id, StoredWorkload::of(workload, &words)))
                .collect(),
            namespaces: cluster.namespaces.clone(),
            priority_classes: cluster.priority_classes.clone(),
            runtime_classes: cluster.runtime_classes.clone(),
            storage_classes: cluster.storage_classes.clone(),
            limit_ranges: nest(&cluster.limit_ranges),
            node_groups: cluster.node_groups.clone(),
            namespace_annotations: (!predates_admission)
                .then(|| cluster.namespace_annotations.clone()),
            admission: (!predates_policies).then(|| cluster.admission_config.clone()),
            service_accounts: accounts
                .map(|(namespace, own)| (namespace, own.into_keys().collect()))
                .collect(),
            backends_down: cluster.backends.stated.clone(),
            resource_quotas: nest(&cluster.quotas),
            horizontal_pod_autoscalers: nest(&cluster.pod_autoscalers),
            device_classes: cluster.devices.classes.clone(),
            device_taint_rules: cluster.devices.taint_rules.clone(),
            resource_claim_templates: nest(&cluster.devices.templates),
            resource_claims: nest(&cluster.devices.claims),
            resource_slices: cluster.devices.slices.clone(),
            services: nest(&cluster.services),
            controllers: controllers.collect(),
            disruption_budgets: nest(&cluster.budgets),
            claims: nest(&storage.claims),
            volumes: storage.volumes.clone(),
            csi_drivers: storage.drivers.clone(),
            csi_nodes: storage.csi_nodes.clone(),
            storage_capacities: storage.capacities.values().cloned().collect(),
            storage_capacity_names: storage
                .capacities
                .keys()
                .map(|id| (id.namespace, id.name))
                .collect(),
            volume_attachments: storage.attachments.values().cloned().sorted().dedup().collect(),
            images,
            shapes,
            pods,
            end: true,
        }
    }

    pub fn schema() -> Schema {
        schemars::schema_for!(Self)
    }

    fn into_cluster(self, file: Sym) -> Result<Cluster, String> {
        let controllers =
            self.controllers.into_iter().map(|(WorkloadId { namespace, kind, name }, selector)| {
                ((namespace, Controller { kind, name }), selector)
            });
        let workloads =
            self.workloads.into_iter().map(|(id, stored)| (id, Arc::new(stored.restore(id, file))));
        let accounts = self.service_accounts.into_iter().flat_map(|(namespace, names)| {
            names.into_iter().map(move |name| (ObjectId { namespace, name }, ()))
        });
        let numbers = (0..).map(|number: u32| (Sym::default(), format!("{number:09}").into()));
        let names = self.storage_capacity_names.into_iter().chain(numbers);
        let ids = names.map(|(namespace, name)| ObjectId { namespace, name });
        let capacities =
            self.storage_capacities.into_iter().zip(ids).map(|(it, id)| (id, it)).collect();
        let attachments = self.volume_attachments.into_iter();
        let attachments = attachments.map(|it| (format!("{}@{}", it.volume, it.node).into(), it));
        Ok(Cluster {
            uid: self.cluster_uid,
            version: self.kubernetes_version,
            coverage: Coverage {
                complete: self.complete,
                unreadable: self.unreadable,
                namespaces: self.complete_in,
                config_only: self.config_only,
                machine_labels: self.machine_labels,
                predates_admission: self.namespace_annotations.is_none(),
                predates_policies: self.admission.is_none(),
            },
            admission_config: self.admission.unwrap_or_default(),
            service_accounts: Arc::new(accounts.collect()),
            backends: Arc::new(Backends::stating(self.backends_down)),
            stranding: Arc::new(Stranding {
                is_known: self.stranded.is_some(),
                workloads: self.stranded.unwrap_or_default(),
                failing: self.failing,
                settling_since: self.settling_since,
                misplaced: self.misplaced,
            }),
            scheduling: self.schedulers,
            nodes: Arc::new(nodes::restore(self.pools, &self.images)?),
            pods: Arc::new(pods::restore(self.pods, &self.shapes)?),
            workloads: Arc::new(workloads.collect()),
            controllers: Arc::new(controllers.collect()),
            services: Arc::new(flatten(self.services)),
            namespaces: self.namespaces,
            node_groups: self.node_groups,
            priority_classes: self.priority_classes,
            runtime_classes: self.runtime_classes,
            storage_classes: self.storage_classes,
            limit_ranges: Arc::new(flatten(self.limit_ranges)),
            budgets: Arc::new(flatten(self.disruption_budgets)),
            namespace_annotations: self.namespace_annotations.unwrap_or_default(),
            quotas: Arc::new(flatten(self.resource_quotas)),
            pod_autoscalers: Arc::new(flatten(self.horizontal_pod_autoscalers)),
            devices: Arc::new(Devices {
                classes: self.device_classes,
                taint_rules: self.device_taint_rules,
                slices: self.resource_slices,
                claims: flatten(self.resource_claims),
                templates: flatten(self.resource_claim_templates),
            }),
            storage: Arc::new(Storage {
                claims: flatten(self.claims),
                volumes: self.volumes,
                drivers: self.csi_drivers,
                csi_nodes: self.csi_nodes,
                capacities,
                attachments: attachments.collect(),
            }),
            ..Cluster::default()
        })
    }
}

fn nest<T: Clone>(objects: &BTreeMap<ObjectId, T>) -> Namespaced<T> {
    let mut nested = Namespaced::new();
    for (id, object) in objects {
        nested.entry(id.namespace).or_default().insert(id.name, object.clone());
    }
    nested
}

fn flatten<T>(nested: Namespaced<T>) -> BTreeMap<ObjectId, T> {
    let named = |(namespace, objects): (Sym, BTreeMap<Sym, T>)| {
        objects.into_iter().map(move |(name, object)| (ObjectId { namespace, name }, object))
    };
    nested.into_iter().flat_map(named).collect()
}
