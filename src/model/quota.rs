//! ResourceQuotas: which pods each counts, and what it charges them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::requests::{container_total, is_pod_level};
use super::well_known::{CPU, MEMORY};
use super::{
    Claim, ClaimSource, Cluster, Container, ObjectId, Pod, PodSpec, Quantity, Requirement,
    Resources, Sym, Volume, in_namespace, is_default,
};

const OF_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
const OF_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
/// What a request for all matching devices is charged.
const MOST_DEVICES: u32 = 32;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceQuota {
    /// Only what pods and their claims are charged for.
    pub hard: Resources,
    /// Both `scopes` and `scopeSelector`, with each scope's name as the key.
    pub scopes: Vec<Requirement>,
    /// From its status.
    pub used: Resources,
    /// The part of `used` that the pods which were read do not account for.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub used_by_others: Resources,
}

/// What a name in `hard` counts.
#[derive(Clone, Copy)]
pub enum Charged {
    Pods,
    Requests(Sym),
    Limits(Sym),
    DevicesOf(Sym),
    /// The number of PersistentVolumeClaims, of one StorageClass or of all.
    Claims(Option<Sym>),
    /// What they request.
    Storage(Option<Sym>),
}

impl Charged {
    /// None for what is not a pod's or a claim's, and for `limits.` of an extended resource, which binds nobody.
    pub fn named(name: &str) -> Option<Self> {
        let is_basic = |it: &str| matches!(it, "cpu" | "memory" | "ephemeral-storage");
        let is_native = |it: &str| is_basic(it) || it.starts_with("hugepages-");
        if let Some(class) = name.strip_suffix(OF_DEVICE_CLASS) {
            return Some(Self::DevicesOf(class.into()));
        }
        let of_class = name.split_once(OF_STORAGE_CLASS);
        let class = of_class.map(|(class, _)| Sym::new(class));
        match of_class.map_or(name, |(_, counted)| counted) {
            "persistentvolumeclaims" | "count/persistentvolumeclaims" => {
                return Some(Self::Claims(class));
            }
            "requests.storage" => return Some(Self::Storage(class)),
            _ => {}
        }
        match name.split_once('.') {
            _ if matches!(name, "pods" | "count/pods") => Some(Self::Pods),
            _ if is_native(name) => Some(Self::Requests(name.into())),
            Some(("requests", it)) if is_native(it) || it.contains('/') => {
                Some(Self::Requests(it.into()))
            }
            Some(("limits", it)) if is_basic(it) => Some(Self::Limits(it.into())),
            _ => None,
        }
    }

    /// For a pod that admission has completed.
    pub fn for_pod(self, pod: &Pod, cluster: &Cluster) -> Quantity {
        let (spec, none) = (&*pod.spec, Quantity::default());
        let total = |resource, own: &Resources, list: fn(&Container) -> &Resources| {
            let pod_level = own.get(resource).filter(|_| is_pod_level(resource));
            pod_level.unwrap_or_else(|| container_total(spec, |it| list(it).get(resource)))
        };
        let overhead = |resource| spec.overhead.get(resource).unwrap_or(none);
        match self {
            Self::Pods => Quantity::from_units(1),
            Self::Requests(it) => total(it, &spec.requests, |c| &c.requests) + overhead(it),
            Self::Limits(it) => match total(it, &spec.limits, |c| &c.limits) {
                limit if limit > none => limit + overhead(it),
                _ => none,
            },
            Self::DevicesOf(class) => Quantity::from_units(devices_of(class, pod, cluster)),
            Self::Claims(_) | Self::Storage(_) => {
                let claims = pod.volumes.iter().filter_map(|it| claim_made_for(pod, it, cluster));
                claims.fold(none, |sum, claim| sum + self.for_claim(claim, cluster))
            }
        }
    }

    pub fn is_for_claims(self) -> bool {
        matches!(self, Self::Claims(_) | Self::Storage(_))
    }

    pub fn for_claim(self, claim: &Claim, cluster: &Cluster) -> Quantity {
        let is_of = |class: Option<Sym>| {
            class.is_none() || class == claim.class.or_else(|| cluster.default_storage_class())
        };
        match self {
            Self::Claims(class) if is_of(class) => Quantity::from_units(1),
            Self::Storage(class) if is_of(class) => claim.request,
            _ => Quantity::default(),
        }
    }
}

/// The volume's claim, if it is charged along with the pod: an ephemeral one, or a StatefulSet's that is yet to be made.
fn claim_made_for<'c>(pod: &Pod, volume: &Volume, cluster: &'c Cluster) -> Option<&'c Claim> {
    let existing = cluster.storage.claims.get(&pod.claim_of(volume)?);
    let template = |name: &str| {
        let templates = &cluster.workloads.get(&pod.workload)?.claim_templates;
        templates.iter().find(|it| it.0 == name).map(|it| &it.1)
    };
    match volume {
        Volume::Ephemeral(name) => existing.or_else(|| template(name)),
        Volume::Claim(name) if existing.is_none() => {
            template(name.strip_suffix(pod.id.name.as_str())?.strip_suffix('-')?)
        }
        _ => None,
    }
}

/// What the claims that are made for the pod could take at most.
fn devices_of(class: Sym, pod: &Pod, cluster: &Cluster) -> i64 {
    let own = pod.spec.claim_sources.iter().filter(|it| matches!(it.1, ClaimSource::Template(_)));
    let claims = own.filter_map(|it| cluster.devices.spec_of(pod.id.namespace, it.1));
    let largest = claims.flat_map(|claim| &claim.requests).filter_map(|alternatives| {
        let of_class = alternatives.iter().filter(|it| it.class == class);
        of_class.map(|it| i64::from(it.count.unwrap_or(MOST_DEVICES))).max()
    });
    largest.sum()
}

impl ResourceQuota {
    pub fn covers(&self, spec: &PodSpec) -> bool {
        self.scopes.iter().all(|scope| match scope.key.as_str() {
            "Terminating" => spec.has_deadline,
            "NotTerminating" => !spec.has_deadline,
            "BestEffort" => spec.is_best_effort(),
            "NotBestEffort" => !spec.is_best_effort(),
            "PriorityClass" => scope.accepts(spec.priority_class_name),
            "CrossNamespacePodAffinity" => {
                let mut terms = spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms());
                terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
            }
            _ => false,
        })
    }

    /// Each limit, by its name in `hard`.
    pub fn limits(&self) -> impl Iterator<Item = (Sym, Charged, Quantity)> {
        self.hard.iter().filter_map(|(name, hard)| Some((name, Charged::named(&name)?, hard)))
    }
}

impl PodSpec {
    pub fn is_best_effort(&self) -> bool {
        let of_containers = self.all_containers().flat_map(|it| [&it.requests, &it.limits]);
        let mut amounts = (of_containers.chain([&self.requests, &self.limits]))
            .flat_map(|list| [list.get(*CPU), list.get(*MEMORY)])
            .flatten();
        amounts.all(|amount| amount == Quantity::default())
    }
}

/// By quota and limit, what some pods are charged, in thousandths.
#[derive(Default)]
pub struct QuotaUse(FxHashMap<(ObjectId, Sym), i128>);

impl QuotaUse {
    pub fn of(cluster: &Cluster, counts: impl Fn(&Pod) -> bool) -> Self {
        let mut charges = Self::default();
        let are_alike =
            |a: &Pod, b: &Pod| a.workload == b.workload && Arc::ptr_eq(&a.spec, &b.spec);
        for alike in cluster.pods.chunk_by(are_alike) {
            charges.add(&alike[0], alike.iter().filter(|pod| counts(pod)).count() as i64, cluster);
        }
        charges
    }

    /// Charges for so many such pods. A negative number refunds.
    pub fn add(&mut self, pod: &Pod, pods: i64, cluster: &Cluster) {
        let quotas = in_namespace(&cluster.quotas, pod.id.namespace);
        for (id, quota) in quotas.filter(|(_, quota)| quota.covers(&pod.spec)) {
            for (name, charged, _) in quota.limits() {
                let each = i128::from(charged.for_pod(pod, cluster).millis());
                *self.0.entry((*id, name)).or_default() += each * i128::from(pods);
            }
        }
    }

    pub fn millis(&self, quota: ObjectId, limit: Sym) -> i128 {
        self.0.get(&(quota, limit)).copied().unwrap_or(0)
    }
}
