//! An indexed cluster. Worlds that derive from one another share every index that their edits leave valid.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::devices::{Answers, DeviceIndex, Holdings};
use super::footprint::Usage;
use super::plugins::volumes::StorageIndex;
use super::pod_index::{CohortId, PodIndex};
use super::preemption::VictimIndex;
use super::shelves::{LazyShelves, Shelves};
use super::ties::Ranks;
use super::{Footprint, NodeId, NodeTable, PodId};
use crate::admit::fargate;
use crate::admit::pod::{Admitted, Circumstances, Injected, Refusal, Revision, admit};
use crate::admit::profile::{Profiles, profiles};
use crate::model::profile::Profile;
use crate::model::well_known::{DEFAULT_SCHEDULER, FARGATE};
use crate::model::{Behaviour, Cluster, Labels, Pod, PodSpec, QuotaUse, Sym, Workload, WorkloadId};
use crate::policy::Policy;

#[derive(Clone)]
pub struct World {
    pub cluster: Cluster,
    pub behaviour: Behaviour,
    pub profiles: Arc<Profiles>,
    pub nodes: Arc<NodeTable>,
    pub(super) load: Arc<Load>,
    pub(super) usage: Usage,
    pub(super) resized: FxHashMap<CohortId, Arc<Footprint>>,
    /// Running pods rank by their class's value here, not by the value that they were admitted with.
    ranks_by_class: bool,
    lowest_priority: OnceLock<i32>,
    pub(super) victim_index: Arc<VictimIndex>,
    pub(super) shelves: Arc<LazyShelves>,
    storage: Arc<OnceLock<StorageIndex>>,
    services: Arc<OnceLock<ServiceIndex>>,
    devices: Arc<OnceLock<DeviceIndex>>,
    holdings: Arc<OnceLock<Holdings>>,
    /// What CEL selectors make of devices, which no edit changes.
    answers: Arc<Answers>,
    quota_use: Arc<OnceLock<QuotaUse>>,
    /// From the first world, so that an edit cannot reorder ties.
    ranks: Arc<OnceLock<Ranks>>,
    first_nodes: Arc<NodeTable>,
}

/// Other requests for some running pods.
pub struct Resize {
    pub from: Footprint,
    pub to: Arc<Footprint>,
    /// One for each pod.
    pub nodes: Vec<NodeId>,
    /// One pod of each cohort.
    samples: Vec<PodId>,
}

/// Each Service's selector, under its namespace and its first label.
type ServiceIndex = FxHashMap<(Sym, Sym, Sym), Vec<Labels>>;

/// The pods of the cluster, which undoing drift never moves.
pub(super) struct Load {
    pub pod_index: PodIndex,
    /// By pod: its node and cohort, if it is bound or nominated to a node that exists.
    pub slots: Vec<Option<(u32, CohortId)>>,
    /// Nominated pods are indexed on their node, but are not there until a filter pass tries them.
    pub nominated: FixedBitSet,
    pub nominees: FxHashMap<NodeId, Vec<PodId>>,
    by_workload: FxHashMap<WorkloadId, SmallVec<[PodId; 2]>>,
    selected_labels: OnceLock<FxHashSet<Sym>>,
    on_fargate: OnceLock<FxHashSet<Sym>>,
}

impl World {
    pub fn new(mut cluster: Cluster, policy: &Policy) -> Self {
        cluster.note_backends();
        let nodes = Arc::new(NodeTable::new(cluster.nodes.clone()));
        Self::on_nodes(cluster, nodes, policy)
    }

    fn on_nodes(cluster: Cluster, nodes: Arc<NodeTable>, policy: &Policy) -> Self {
        let behaviour = cluster.effective_version().behaviour();
        let load = Arc::new(Load::new(&cluster.pods, &nodes, &behaviour));
        Self {
            behaviour,
            profiles: Arc::new(profiles(&cluster, policy)),
            usage: load.usage(nodes.count()),
            load,
            resized: FxHashMap::default(),
            ranks_by_class: false,
            lowest_priority: OnceLock::new(),
            victim_index: Arc::default(),
            shelves: Arc::default(),
            storage: Arc::default(),
            services: Arc::default(),
            devices: Arc::default(),
            holdings: Arc::default(),
            answers: Arc::default(),
            quota_use: Arc::default(),
            ranks: Arc::default(),
            first_nodes: nodes.clone(),
            nodes,
            cluster,
        }
    }

    pub fn ranking_pods_by_class(self) -> Self {
        Self { ranks_by_class: true, ..self }
    }

    /// The same nodes under another load. Ties break as they do here.
    pub fn with_pods(&self, pods: Vec<Pod>, policy: &Policy) -> Self {
        self.ranks();
        let cluster = Cluster { pods: Arc::new(pods), ..self.cluster.clone() };
        let (ranks, answers) = (self.ranks.clone(), self.answers.clone());
        let world = Self::on_nodes(cluster, self.nodes.clone(), policy);
        Self { ranks, answers, ranks_by_class: self.ranks_by_class, ..world }
    }

    /// The world of an edited copy of this cluster that has the same pods, and the same nodes at the same indices.
    /// `nodes` indexes the copy's nodes, and `same_profiles` says that no scheduler setting was edited.
    pub fn derive(
        &self,
        cluster: Cluster,
        nodes: Arc<NodeTable>,
        same_profiles: bool,
        policy: &Policy,
    ) -> Self {
        let mut world = Self { cluster, nodes, lowest_priority: OnceLock::new(), ..self.clone() };
        world.behaviour = world.cluster.effective_version().behaviour();
        if !same_profiles {
            world.profiles = Arc::new(profiles(&world.cluster, policy));
        }
        if world.behaviour != self.behaviour {
            world.load = Arc::new(Load::new(&world.cluster.pods, &world.nodes, &world.behaviour));
        }
        if world.behaviour != self.behaviour || world.nodes.count() != self.nodes.count() {
            world.usage = world.load.usage(world.nodes.count());
            world.resized.clear();
            world.victim_index = Arc::default();
        }
        if !world.usage.shares_all_with(&self.usage)
            || !world.nodes.allocatable.shares_all_with(&self.nodes.allocatable)
        {
            world.shelves = Arc::default();
        }
        if !Arc::ptr_eq(&world.cluster.services, &self.cluster.services) {
            world.services = Arc::default();
        }
        if !Arc::ptr_eq(&world.cluster.budgets, &self.cluster.budgets)
            || !Arc::ptr_eq(&world.cluster.priority_classes, &self.cluster.priority_classes)
        {
            world.victim_index = Arc::default();
        }
        if world.behaviour != self.behaviour
            || !Arc::ptr_eq(&world.nodes, &self.nodes)
            || !Arc::ptr_eq(&world.cluster.storage, &self.cluster.storage)
        {
            world.storage = Arc::default();
        }
        let same_claims = Arc::ptr_eq(&world.cluster.devices, &self.cluster.devices)
            && Arc::ptr_eq(&world.cluster.pods, &self.cluster.pods);
        if !same_claims
            || world.behaviour != self.behaviour
            || !Arc::ptr_eq(&world.nodes, &self.nodes)
        {
            (world.devices, world.holdings) = Default::default();
        }
        if !same_claims || !Arc::ptr_eq(&world.cluster.quotas, &self.cluster.quotas) {
            world.quota_use = Arc::default();
        }
        world
    }

    /// The running pods of a workload that request `from`, as they would be with the footprint `to`.
    pub fn resize_of(&self, workload: WorkloadId, from: &Footprint, to: Footprint) -> Resize {
        let load = &self.load;
        let cohorts =
            load.pods_of(workload).iter().filter_map(|pod| Some((*pod, load.slots[*pod]?.1)));
        let (samples, cohorts): (Vec<_>, Vec<_>) = cohorts
            .unique_by(|(_, cohort)| *cohort)
            .filter(|(_, cohort)| self.footprint_of(*cohort).requests == from.requests)
            .unzip();
        let nodes = cohorts.into_iter().flat_map(|cohort| load.bound_nodes(cohort)).collect();
        Resize { from: from.clone(), to: Arc::new(to), nodes, samples }
    }

    pub fn resize<'r>(&mut self, resizes: impl Iterator<Item = &'r Resize>) {
        let (load, known) = (self.load.clone(), self.resized.len());
        for Resize { to, samples, .. } in resizes {
            for (_, cohort) in samples.iter().filter_map(|pod| load.slots[*pod]) {
                let old = &load.pod_index.cohorts[cohort as usize].footprint;
                self.usage.add(old, load.bound_nodes(cohort), -1);
                self.usage.add(to, load.bound_nodes(cohort), 1);
                self.resized.insert(cohort, to.clone());
            }
        }
        if self.resized.len() > known {
            (self.victim_index, self.shelves) = Default::default();
        }
    }

    pub(super) fn shelves(&self) -> Option<&Shelves> {
        self.shelves.get(self)
    }

    pub(super) fn footprint_of(&self, cohort: CohortId) -> &Arc<Footprint> {
        self.resized.get(&cohort).unwrap_or(&self.load.pod_index.cohorts[cohort as usize].footprint)
    }

    pub fn profile_for(&self, spec: &PodSpec) -> Option<&Profile> {
        self.profiles.get(spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER))
    }

    /// The workload's pods, bound or pending.
    pub fn pods_of(&self, workload: WorkloadId) -> impl Iterator<Item = (PodId, &Pod)> + Clone {
        self.load.pods_of(workload).iter().map(|id| (*id, &self.cluster.pods[*id]))
    }

    /// The node that a pod of the cluster is bound to.
    pub fn node_of(&self, pod: PodId) -> Option<NodeId> {
        self.load.slots[pod]
            .filter(|_| !self.load.nominated.contains(pod))
            .map(|(node, _)| node as NodeId)
    }

    /// What webhooks add to the workload's pods. `sides` hold each known version of the workload.
    pub fn injected_into(&self, workload: WorkloadId, sides: &[(&Workload, &Cluster)]) -> Injected {
        let shapes =
            self.pods_of(workload).map(|(_, pod)| &*pod.spec).dedup_by(|a, b| std::ptr::eq(*a, *b));
        Injected::find(&shapes.collect_vec(), sides)
    }

    /// The revision of the workload's newest pod.
    pub fn running_revision(&self, workload: WorkloadId) -> Revision<'_> {
        let pods = self.pods_of(workload).map(|(_, pod)| pod);
        pods.max_by_key(|pod| (pod.start_time, &pod.labels)).map_or(Revision::Next, Revision::Of)
    }

    pub fn admit(
        &self,
        workload: &Workload,
        revision: Revision,
        injected: &Injected,
    ) -> Result<Admitted, Refusal> {
        let is_selected = |key| {
            self.load.selected_labels.get_or_init(|| selected_labels(&self.cluster)).contains(&key)
        };
        let circumstances = Circumstances { revision, injected, is_selected: &is_selected };
        let admitted = admit(workload, &self.cluster, circumstances)?;
        Ok(if self.goes_to_fargate(workload) { admitted.edited(fargate::take) } else { admitted })
    }

    /// Its own newest pod tells, or else its neighbours.
    fn goes_to_fargate(&self, workload: &Workload) -> bool {
        if self.nodes.pools.domain_named(*FARGATE).is_none() || workload.is_daemon_set() {
            return false;
        }
        match self.running_revision(workload.id) {
            Revision::Of(pod) => fargate::was_taken(pod),
            Revision::Next => {
                let namespaces =
                    self.load.on_fargate.get_or_init(|| fargate::namespaces(&self.cluster));
                namespaces.contains(&workload.id.namespace)
            }
        }
    }

    pub fn priority_of(&self, running: &Pod) -> i32 {
        let class = running.spec.priority_class_name.filter(|_| self.ranks_by_class);
        class
            .and_then(|name| self.cluster.priority_classes.get(&name))
            .map_or(running.priority(), |class| class.value)
    }

    /// A pod of this priority or less has nobody to preempt.
    pub fn lowest_priority(&self) -> i32 {
        *self.lowest_priority.get_or_init(|| {
            let samples =
                self.load.pod_index.cohorts.iter().map(|cohort| cohort.members[0].pod_id as usize);
            samples.map(|pod| self.priority_of(&self.cluster.pods[pod])).min().unwrap_or(i32::MAX)
        })
    }

    pub(super) fn storage(&self) -> &StorageIndex {
        self.storage.get_or_init(|| {
            StorageIndex::new(
                &self.cluster.storage,
                &self.nodes,
                self.behaviour.volume_limits_read_allocatable,
            )
        })
    }

    pub(super) fn devices(&self) -> &DeviceIndex {
        let (devices, answers) = (&self.cluster.devices, &self.answers);
        self.devices.get_or_init(|| {
            DeviceIndex::new(devices, &self.nodes, &self.behaviour, answers.clone())
        })
    }

    pub(super) fn holdings(&self) -> &Holdings {
        self.holdings.get_or_init(|| Holdings::of(self))
    }

    /// The DeviceClass that serves an extended resource where a node offers none.
    pub(super) fn class_backing(&self, resource: Sym) -> Option<Sym> {
        let devices = &self.cluster.devices;
        let may_back =
            self.behaviour.devices_back_extended_resources && !devices.classes.is_empty();
        may_back.then(|| devices.class_backing(resource))?
    }

    /// A terminating pod is as good as gone.
    pub(super) fn quota_use(&self) -> &QuotaUse {
        self.quota_use.get_or_init(|| QuotaUse::of(&self.cluster, |pod| !pod.is_terminating()))
    }

    /// The selectors of the Services that select a pod.
    pub(super) fn services_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Labels> {
        let index = self.services.get_or_init(|| {
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for (id, selector) in self.cluster.services.iter() {
                if let Some((key, value)) = selector.iter().next() {
                    index.entry((id.namespace, key, value)).or_default().push(selector.clone());
                }
            }
            index
        });
        let anchored = pod
            .labels
            .iter()
            .filter_map(|(key, value)| index.get(&(pod.id.namespace, key, value)))
            .flatten();
        anchored.filter(|selector| {
            selector.iter().all(|(key, value)| pod.labels.get(key) == Some(value))
        })
    }

    pub(super) fn ranks(&self) -> &Ranks {
        self.ranks.get_or_init(|| Ranks::new(&self.first_nodes, &self.load, &self.cluster.pods))
    }
}

impl Load {
    fn new(pods: &[Pod], nodes: &NodeTable, behaviour: &Behaviour) -> Self {
        let mut load = Self {
            pod_index: PodIndex::default(),
            slots: vec![None; pods.len()],
            nominated: FixedBitSet::with_capacity(pods.len()),
            nominees: FxHashMap::default(),
            by_workload: FxHashMap::default(),
            selected_labels: OnceLock::new(),
            on_fargate: OnceLock::new(),
        };
        for (id, pod) in pods.iter().enumerate() {
            load.by_workload.entry(pod.workload).or_default().push(id);
            let holds_space = !pod.is_terminating()
                && (pod.spec.scheduling_gates.is_empty() || behaviour.gated_nominations_hold_space);
            let name = pod.node.or(pod.nominated_node.filter(|_| holds_space));
            let Some(node) = name.and_then(|name| nodes.named(name)) else { continue };
            load.slots[id] = Some((node as u32, load.pod_index.insert(id, pod, node, behaviour)));
            if pod.node.is_none() {
                load.nominated.insert(id);
                load.nominees.entry(node).or_default().push(id);
            }
        }
        load
    }

    fn pods_of(&self, workload: WorkloadId) -> &[PodId] {
        self.by_workload.get(&workload).map_or(&[], SmallVec::as_slice)
    }

    pub fn bound_to(&self, node: NodeId) -> impl Iterator<Item = PodId> {
        let residents = self.pod_index.on_node(node).iter().map(|id| *id as PodId);
        residents.filter(|pod_id| !self.nominated.contains(*pod_id))
    }

    pub fn bound_nodes(&self, cohort: CohortId) -> impl Iterator<Item = NodeId> + Clone {
        let members = self.pod_index.cohorts[cohort as usize].members.iter();
        members
            .filter(|member| !self.nominated.contains(member.pod_id as usize))
            .map(|member| member.node as NodeId)
    }

    fn usage(&self, nodes: usize) -> Usage {
        let mut usage = Usage::new(nodes);
        for (id, cohort) in self.pod_index.cohorts.iter().enumerate() {
            usage.add(&cohort.footprint, self.bound_nodes(id as CohortId), 1);
        }
        usage
    }
}

/// The pod label keys that some selector in the cluster reads.
fn selected_labels(cluster: &Cluster) -> FxHashSet<Sym> {
    let templates = cluster.workloads.values().map(|workload| &workload.template.spec);
    let shapes = templates
        .chain(cluster.pods.iter().map(|pod| &pod.spec))
        .dedup_by(|a, b| Arc::ptr_eq(a, b));
    let services = cluster.services.values().flat_map(|selector| selector.keys());
    shapes.flat_map(|spec| spec.selected_pod_labels()).chain(services).collect()
}
