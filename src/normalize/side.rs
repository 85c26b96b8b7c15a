//! One side of a comparison, from its sources to a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::layer::{Layer, put};
use super::overlay::{self, Counts};
use super::scheduler::{self, Invalid};
use super::{Error, assign_pool, custom, infer, owners, parameters, stranded};
use crate::collect::parameters::{Parameters, Standing};
use crate::collect::scheduler::Evidence;
use crate::collect::{Collection, CustomResource};
use crate::model::scheduler::Scheduling;
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::{Cluster, Overlay, Sym, Version, Workload, WorkloadId};
use crate::policy::Policy;

/// Sources laid over each other. Schedulers wait, since the version may come from the other side.
#[derive(Clone, Default)]
pub struct Side {
    layer: Layer,
    schedulers: Vec<Account>,
    custom: Vec<CustomResource>,
    parameters: Parameters,
    kubectl_flags: Vec<String>,
    stated_version: Option<Version>,
    /// The objects as they were before a change was laid over them.
    pub(super) unchanged: Option<Cluster>,
}

/// What one source says about the schedulers.
#[derive(Clone)]
enum Account {
    Raw(Evidence),
    Stored(Scheduling),
}

impl Side {
    pub fn new(sources: impl IntoIterator<Item = Collection>) -> Self {
        let (mut side, mut sources) = (Self::default(), sources.into_iter());
        if let Some(first) = sources.next() {
            let name = first.name.clone();
            side.layer = side.flatten(first);
            side.layer.cluster.name = name;
        }
        sources.for_each(|source| side.lay(source));
        side
    }

    /// Lays a later source over those that it has.
    pub fn lay(&mut self, source: Collection) {
        let name = source.name.clone();
        let later = self.flatten(source);
        let Counts { replaced, added } = overlay::lay(&mut self.layer, later);
        let cluster = &mut self.layer.cluster;
        cluster.name = format!("{} + {name}", cluster.name);
        cluster.overlays.push(Overlay { source: name, replaced, added });
    }

    /// As `lay`, for something that is not applied yet.
    pub fn lay_change(&mut self, source: Collection) {
        self.unchanged.get_or_insert_with(|| self.layer.cluster.clone());
        self.lay(source);
    }

    /// Takes away the policies' parameters that these manifests from before a change define. The change may bring them back.
    pub fn withdraw_parameters(&mut self, previous: &Collection) {
        for mut candidate in previous.parameters.candidates.iter().cloned() {
            candidate.standing = Standing::Withdrawn;
            self.parameters.candidates.push(candidate);
        }
    }

    /// Whether a manifest writes or withdraws something that may be a policy's parameter.
    pub(super) fn proposes_parameters(&self) -> bool {
        let mut standings = self.parameters.candidates.iter().map(|it| it.standing);
        standings.any(|it| matches!(it, Standing::Manifest | Standing::Withdrawn))
    }

    fn flatten(&mut self, mut source: Collection) -> Layer {
        if self.kubectl_flags.is_empty() {
            self.kubectl_flags.clone_from(&source.kubectl_flags);
        }
        self.custom.append(&mut source.custom);
        self.parameters.append(std::mem::take(&mut source.parameters));
        flatten(source, &mut self.schedulers)
    }

    /// Those that were read as objects of a built-in kind, or from a snapshot.
    pub fn workloads(&self) -> Arc<BTreeMap<WorkloadId, Arc<Workload>>> {
        self.layer.cluster.workloads.clone()
    }

    /// Sets what flags say, which outranks every source.
    pub fn stating(mut self, version: Option<Version>, scheduler: Option<Evidence>) -> Self {
        self.stated_version = version;
        self.schedulers.extend(scheduler.map(Account::Raw));
        self
    }

    pub fn version(&self) -> Option<Version> {
        self.stated_version.or(self.version_as_read())
    }

    pub fn version_as_read(&self) -> Option<Version> {
        self.layer.cluster.version.or(self.layer.newest_kubelet)
    }

    pub(super) fn finish(self, other: Option<Version>, policy: &Policy) -> Result<Cluster, Error> {
        let version = self.version().or(other);
        let Layer { mut cluster, nodes, mut pods, owners, clock, .. } = self.layer;
        (cluster.version, cluster.kubectl_flags) = (version, self.kubectl_flags);
        for account in self.schedulers {
            let scheduling = account.resolve(cluster.effective_version())?;
            cluster.scheduling.overlay(scheduling);
        }
        let mut nodes = nodes.into_values().collect_vec();
        for node in &mut nodes {
            // Named anew, so that one policy groups both sides.
            assign_pool(Arc::make_mut(node), policy);
        }
        parameters::resolve(&mut cluster, &self.parameters);
        custom::claim_pods(&mut pods, &mut cluster, policy);
        owners::link(&mut pods, &owners, &cluster.workloads);
        (cluster.nodes, cluster.pods) = (Arc::new(nodes), Arc::new(pods));
        infer::missing_owners(&mut cluster);
        custom::add_workloads(&mut cluster, &self.custom, policy)?;
        stranded::mark(&mut cluster, clock, &owners, policy);
        for namespace in cluster.workloads.keys().map(|id| id.namespace).dedup().collect_vec() {
            imply_namespace(&mut cluster, namespace);
        }
        Ok(cluster)
    }
}

/// A source's snapshots, with its other objects over them.
fn flatten(source: Collection, schedulers: &mut Vec<Account>) -> Layer {
    let mut layers = Vec::new();
    for mut snapshot in source.snapshots {
        let stored = std::mem::take(&mut snapshot.scheduling);
        schedulers.push(Account::Stored(stored));
        layers.push(Layer::of_snapshot(snapshot));
    }
    if !source.scheduler.is_empty() {
        schedulers.push(Account::Raw(source.scheduler));
    }
    let mut objects = Layer::of_objects(source.objects);
    objects.clock.now = objects.clock.now.max(source.read_at);
    objects.clock.events = source.events;
    let cluster = &mut objects.cluster;
    (cluster.version, cluster.coverage, cluster.caveats) =
        (source.version, source.coverage, source.caveats);
    let laid = layers.into_iter().chain([objects]).reduce(|mut base, later| {
        overlay::lay(&mut base, later);
        base
    });
    laid.unwrap_or_default()
}

/// A namespace that was not read still has the label that the API server gives each one.
pub(super) fn imply_namespace(cluster: &mut Cluster, namespace: Sym) {
    if !cluster.namespaces.contains_key(&namespace) {
        let labels = [(*NAMESPACE_NAME, namespace)].into_iter().collect();
        put(&mut cluster.namespaces, namespace, labels);
    }
}

impl Account {
    fn resolve(self, version: Version) -> Result<Scheduling, Invalid> {
        match self {
            Self::Raw(evidence) => scheduler::scheduling(&evidence, version),
            Self::Stored(scheduling) => scheduler::check(&scheduling).map(|()| scheduling),
        }
    }
}
