//! The admission plugins and webhooks that a cluster may or may not run, and the annotations that steer them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::well_known::MEMORY_PRESSURE;
use super::{Cluster, Container, Effect, Labels, ObjectId, PodSpec, Sym, Toleration, WorkloadId};

/// Kubernetes' PodNodeSelector plugin reads the first, and OpenShift the second.
pub const NODE_SELECTOR_ANNOTATIONS: [&str; 2] =
    ["scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector"];
pub const TOLERATIONS_ANNOTATION: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
pub const WHITELIST_ANNOTATION: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";
pub const LINKERD_ANNOTATION: &str = "linkerd.io/inject";
/// Only a namespace with it may have claims that ask for admin access.
pub const ADMIN_ACCESS_LABEL: &str = "resource.kubernetes.io/admin-access";
pub const ISTIO_LABELS: [&str; 2] = ["istio-injection", "istio.io/rev"];

/// The API does not list these, so they are learnt from the pods that exist.
#[derive(Clone, Debug, Default)]
pub struct Admission {
    /// The namespace annotations whose plugin is off.
    pub ignored_annotations: Vec<&'static str>,
    /// PodTolerationRestriction is on, and marks every pod that is not BestEffort.
    pub tolerates_memory_pressure: bool,
    /// ExtendedResourceToleration is on.
    pub tolerates_extended_resources: bool,
    pub sidecars: BTreeMap<Mesh, Sidecar>,
    /// The namespaces that the server exempts from Pod Security, each wholly or for one RuntimeClass.
    pub exempt_from_security: BTreeSet<(Sym, Option<Sym>)>,
    /// The workloads that alone serve a webhook which their own pods must pass, and did so in the baseline.
    pub self_guarded: BTreeSet<WorkloadId>,
    /// By the name that pods give as `schedulerName`, the workloads that run a second scheduler.
    pub scheduler_workloads: BTreeMap<Sym, Vec<WorkloadId>>,
    /// The ServiceAccounts that a change deletes, which are missing even if no source lists accounts.
    pub deleted_accounts: BTreeSet<ObjectId>,
}

/// Those of a namespace's annotations that steer admission.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct NamespaceAnnotations {
    pub values: Labels,
    /// They come from a manifest, so no pod was admitted under them yet.
    #[serde(skip)]
    pub are_proposed: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Mesh {
    Istio,
    Linkerd,
}

/// What a mesh's webhook adds to a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sidecar {
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
}

impl Cluster {
    pub fn annotation(&self, namespace: Sym, key: &str) -> Option<Sym> {
        self.namespace_annotations.get(&namespace)?.values.get(key.into())
    }

    /// As `annotation`, unless its plugin is off.
    pub fn annotation_in_force(&self, namespace: Sym, key: &str) -> Option<Sym> {
        let value = self.annotation(namespace, key);
        value.filter(|_| !self.admission.ignored_annotations.contains(&key))
    }
}

impl Mesh {
    pub const ALL: [Self; 2] = [Self::Istio, Self::Linkerd];

    /// How the names of its containers begin.
    fn prefix(self) -> &'static str {
        match self {
            Self::Istio => "istio-",
            Self::Linkerd => "linkerd-",
        }
    }

    pub fn owns(self, container: &Container) -> bool {
        let role = container.name.strip_prefix(self.prefix());
        matches!(role, Some("proxy" | "init" | "validation" | "network-validator"))
    }

    pub fn has_proxy_in(self, spec: &PodSpec) -> bool {
        spec.all_containers().any(|it| it.name.strip_prefix(self.prefix()) == Some("proxy"))
    }

    /// Whether its webhook would inject a pod with this spec and these labels.
    pub fn injects(
        self,
        spec: &PodSpec,
        labels: &Labels,
        namespace: Sym,
        cluster: &Cluster,
    ) -> bool {
        if spec.host_network {
            return false;
        }
        let annotated = spec.injection.iter().find(|(mesh, _)| *mesh == self).map(|it| it.1);
        match self {
            Self::Istio => {
                let of_namespace = cluster.namespaces.get(&namespace);
                let [switch, revision] = ISTIO_LABELS.map(|key| of_namespace?.get(key.into()));
                let labelled = labels.get("sidecar.istio.io/inject".into()).map(|it| it == "true");
                let is_on = match switch {
                    Some(switch) => switch == "enabled",
                    None => {
                        revision.is_some()
                            || labelled == Some(true)
                            || labels.has(ISTIO_LABELS[1].into())
                    }
                };
                is_on && labelled.or(annotated) != Some(false)
            }
            Self::Linkerd => annotated.unwrap_or_else(|| {
                let mode = cluster.annotation(namespace, LINKERD_ANNOTATION);
                mode.is_some_and(|mode| mode == "enabled" || mode == "ingress")
            }),
        }
    }
}

impl Sidecar {
    pub fn among(mesh: Mesh, containers: &[Container], init_containers: &[Container]) -> Self {
        let own = |list: &[Container]| {
            let own = list.iter().filter(|it| mesh.owns(it));
            own.map(|it| Container { resize: None, ..it.clone() }).collect()
        };
        Self { containers: own(containers), init_containers: own(init_containers) }
    }
}

impl PodSpec {
    /// What PodTolerationRestriction adds to every pod that is not BestEffort.
    pub fn memory_pressure_toleration(&self) -> Option<Toleration> {
        (!self.is_best_effort())
            .then(|| Toleration::of_key(*MEMORY_PRESSURE, Some(Effect::NoSchedule)))
    }

    /// What ExtendedResourceToleration adds: one for each extended resource that a container asks for.
    pub fn extended_resource_tolerations(&self) -> impl Iterator<Item = Toleration> {
        let asked = self.all_containers().flat_map(|it| it.requests.keys().chain(it.limits.keys()));
        let extended = asked.filter(|name| name.contains('/') && !name.contains("kubernetes.io/"));
        extended.map(|name| Toleration::of_key(name, Some(Effect::NoSchedule)))
    }
}
