//! What other pods need running before they can start: the Service behind a webhook, or a second scheduler.
//!
//! Whether one is down follows from the cluster's pods and workloads, so a change that scales it to zero or deletes
//! it shows before it is applied. Undoing that cannot bring pods back, so it states the answer instead.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use super::{
    Cluster, Health, Kind, Labels, ObjectId, Pod, Sym, Workload, WorkloadId, written_as_text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    Service(ObjectId),
    /// By the name that pods give as `schedulerName`.
    Scheduler(Sym),
}

#[derive(Clone, Debug, Default)]
pub struct Backends {
    /// Why each is down, or none if it is up, whatever the pods show: in a baseline, and where a drift is undone.
    pub stated: BTreeMap<Backend, Option<Sym>>,
    /// What [`Cluster::note_backends`] found.
    down: BTreeMap<Backend, Sym>,
}

impl Backends {
    pub fn stating(stated: BTreeMap<Backend, Option<Sym>>) -> Self {
        Self { stated, down: BTreeMap::new() }
    }

    pub fn why_down(&self, backend: Backend) -> Option<Sym> {
        self.stated.get(&backend).copied().unwrap_or_else(|| self.down.get(&backend).copied())
    }
}

impl Cluster {
    /// Looks at the pods once, so that admitting a pod need not. Call it when the cluster has had its last edit.
    pub fn note_backends(&mut self) {
        let down = self.backends_down();
        if down != self.backends.down {
            Arc::make_mut(&mut self.backends).down = down;
        }
    }

    /// Those that nothing serves, each with the reason.
    pub fn backends_down(&self) -> BTreeMap<Backend, Sym> {
        let services = self.admission_config.required_webhooks().map(|it| it.service).unique();
        let services = services.map(|id| (Backend::Service(id), self.why_service_is_down(id)));
        let schedulers = self.admission.scheduler_workloads.iter();
        let schedulers =
            schedulers.map(|(name, ids)| (Backend::Scheduler(*name), self.why_none_runs(ids)));
        let seen = services.chain(schedulers).map(|(backend, why)| (backend, why.map(Sym::from)));
        let all: BTreeMap<_, _> = seen.chain(self.backends.stated.clone()).collect();
        all.into_iter().filter_map(|(backend, why)| Some((backend, why?))).collect()
    }

    /// The workloads whose templates the Service selects.
    fn workloads_behind(&self, service: ObjectId) -> Vec<&Workload> {
        let Some(selector) = self.services.get(&service).filter(|it| !it.is_empty()) else {
            return Vec::new();
        };
        let first = WorkloadId { namespace: service.namespace, ..WorkloadId::default() };
        let near = self.workloads.range(first..).take_while(|it| it.0.namespace == first.namespace);
        near.map(|it| &**it.1).filter(|it| selects(selector, &it.template.labels)).collect()
    }

    /// The one workload that serves the Service, if there is only one and it is in this namespace.
    pub fn only_workload_behind(&self, service: ObjectId, namespace: Sym) -> Option<WorkloadId> {
        if service.namespace != namespace {
            return None;
        }
        let serving =
            self.workloads_behind(service).into_iter().filter(|it| self.replicas_of(it) > 0);
        serving.exactly_one().ok().map(|workload| workload.id)
    }

    fn why_service_is_down(&self, id: ObjectId) -> Option<String> {
        let Some(selector) = self.services.get(&id) else {
            let would_show = self.coverage.holds_all_in(Kind::Service, id.namespace);
            return would_show.then(|| format!("Service {id} does not exist"));
        };
        // Something other than a selector gives such a Service its endpoints.
        if selector.is_empty() {
            return None;
        }
        let keeps_labels = |workload: &Workload| {
            let labels = &workload.template.labels;
            selector.iter().all(|(key, value)| labels.get(key).is_none_or(|it| it == value))
        };
        let serves = |pod: &Pod| {
            pod.id.namespace == id.namespace
                && selects(selector, &pod.labels)
                && self.stays_ready(pod)
                && self.workloads.get(&pod.workload).is_none_or(|it| keeps_labels(it))
        };
        if self.pods.iter().any(serves) || !self.coverage.holds_all_in(Kind::Pod, id.namespace) {
            return None;
        }
        let ids = self.workloads_behind(id).iter().map(|it| it.id).collect_vec();
        if ids.is_empty() {
            return Some(format!("Service {id} selects no ready pod"));
        }
        self.why_none_runs(&ids)
    }

    fn why_none_runs(&self, ids: &[WorkloadId]) -> Option<String> {
        let reasons: Option<Vec<_>> = ids.iter().map(|id| self.why_it_does_not_run(*id)).collect();
        Some(reasons?.join(", and "))
    }

    fn why_it_does_not_run(&self, id: WorkloadId) -> Option<String> {
        if !self.coverage.holds_all_in(Kind::Pod, id.namespace) {
            return None;
        }
        let Some(workload) = self.workloads.get(&id) else { return Some(format!("{id} is gone")) };
        if self.replicas_of(workload) == 0 {
            return Some(format!("{id} is scaled to zero"));
        }
        let mut pods = self.pods.iter().filter(|pod| pod.workload == id).peekable();
        let is_about_to_start = workload.origin.is_some() && pods.peek().is_none();
        let runs = is_about_to_start || pods.any(|pod| self.stays_ready(pod));
        (!runs).then(|| format!("{id} has no ready pod"))
    }

    /// A pod without a node that the scheduler has not turned down is on its way, as after a drain.
    fn stays_ready(&self, pod: &Pod) -> bool {
        let is_wanted = self.workloads.get(&pod.workload).is_none_or(|it| self.replicas_of(it) > 0);
        let is_ready = match pod.node {
            Some(_) => pod.health == Health::Ready,
            None => pod.scheduler_message.is_none(),
        };
        is_wanted && is_ready && !pod.is_terminating()
    }
}

fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Service(id) => write!(f, "service/{id}"),
            Self::Scheduler(name) => write!(f, "scheduler/{name}"),
        }
    }
}

impl FromStr for Backend {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(name) = text.strip_prefix("scheduler/") {
            return Ok(Self::Scheduler(name.into()));
        }
        let id = text.strip_prefix("service/").and_then(|id| id.split_once('/'));
        let (namespace, name) = id.ok_or("write service/NAMESPACE/NAME or scheduler/NAME")?;
        Ok(Self::Service(ObjectId { namespace: namespace.into(), name: name.into() }))
    }
}

written_as_text!(Backend);
