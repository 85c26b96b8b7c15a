//! Pods, with what their status adds to their spec.

mod trouble;

use std::sync::Arc;

use super::api::pod_spec::{PodSpec, Requirements};
use super::api::{Condition, Metadata, Time, api_structs, newest_time, non_empty};
use super::object::{Raw, Remarks};
use super::{Body, PodBody, Presence};
use crate::model::{self, Health, NodeTerm, Phase, Resize, Resources, Sym};

api_structs! {
    struct Pod {
        metadata: Metadata,
        spec: PodSpec,
        status: Status,
    }

    struct Status {
        phase: Sym,
        reason: String,
        message: String,
        start_time: Option<Time>,
        nominated_node_name: Sym,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
        resources: Requirements,
        allocated_resources: Resources,
    }

    struct ContainerStatus {
        name: Sym,
        state: trouble::State,
        last_state: trouble::State,
        resources: Option<Requirements>,
        allocated_resources: Resources,
    }
}

impl Raw for Pod {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let Self { metadata, mut spec, status } = self;
        spec.injection = metadata.annotations.injection();
        let retention = spec.retention(&metadata.annotations);
        let (mut template, claim_templates) = spec.into_template(metadata.labels.clone())?;
        status.note_resizes(Arc::make_mut(&mut template.spec));
        let is_manifest =
            metadata.uid.is_empty() && template.node_name.is_none() && status.phase.is_empty();
        let of_daemon_set = metadata.controller().is_some_and(|owner| owner.kind == "DaemonSet");
        if !is_manifest && !of_daemon_set {
            Arc::make_mut(&mut template.spec).retention = retention;
        }
        let daemon_node = (of_daemon_set && !is_manifest)
            .then(|| take_pin(Arc::make_mut(&mut template.spec)))
            .flatten();
        let presence = match (is_manifest, status.is_finished()) {
            (true, _) => Presence::Manifest,
            (_, true) => Presence::Finished,
            _ => Presence::Exists,
        };
        let preempted = status.condition("DisruptionTarget").is_some_and(|condition| {
            condition.status == "True" && condition.reason == "PreemptionByScheduler"
        });
        let phase = match (metadata.deletion_timestamp, preempted) {
            (None, _) => Phase::Active,
            (Some(_), false) => Phase::Terminating,
            (Some(_), true) => Phase::Preempted,
        };
        let refusal = status.condition("PodScheduled").filter(|c| c.status == "False");
        // Preemption takes a bound pod without a start time for the newest of all.
        let waiting_since = metadata.creation_timestamp.filter(|_| template.node_name.is_none());
        let is_bound = template.node_name.is_some();
        let body = PodBody {
            template,
            claim_templates,
            presence,
            written: None,
            mirror: metadata.annotations.mirror.is_some(),
            daemon_node,
            nominated_node: non_empty(status.nominated_node_name),
            start_time: status.start_time.or(waiting_since).map(|time| time.0),
            phase,
            health: if is_bound { status.health() } else { Health::Ready },
            scheduler_message: refusal.and_then(|c| non_empty(c.message.as_str().into())),
        };
        Ok((metadata, Body::Pod(body)))
    }

    fn remarks(&self, _: model::Kind) -> Remarks {
        Remarks {
            runs_scheduler: !self.status.is_finished() && self.spec.runs_scheduler(),
            newest_condition: newest_time(&self.status.conditions),
            trouble: self
                .status
                .trouble(self.metadata.creation_timestamp)
                .filter(|_| !self.spec.node_name.is_empty()),
        }
    }
}

/// Reads a pod that an admission policy has patched.
pub fn template_of_pod(json: &str) -> Option<model::Template> {
    let Pod { metadata, mut spec, .. } = serde_json::from_str(json).ok()?;
    spec.injection = metadata.annotations.injection();
    spec.into_template(metadata.labels).ok().map(|(template, _)| template)
}

/// Takes out the term by which the DaemonSet controller ties a pod to its node.
fn take_pin(spec: &mut model::PodSpec) -> Option<Sym> {
    let [term] = spec.node_affinity.required.as_deref()? else { return None };
    let node = *term.fields.requirements().first()?.values.first()?;
    (*term == NodeTerm::naming(node)).then(|| {
        spec.node_affinity.required = None;
        node
    })
}

impl Status {
    fn is_finished(&self) -> bool {
        self.phase == "Succeeded" || self.phase == "Failed"
    }

    fn health(&self) -> Health {
        match self.condition("Ready") {
            _ if self.phase == "Pending" => Health::Pending,
            _ if self.phase == "Succeeded" => Health::Ready,
            _ if self.phase == "Failed" => Health::NotReady,
            Some(ready) if ready.status != "True" => Health::NotReady,
            _ => Health::Ready,
        }
    }

    fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }

    /// Records only what differs from the spec, so that pods at rest still share one shape.
    fn note_resizes(&self, spec: &mut model::PodSpec) {
        let statuses = self.container_statuses.iter().chain(&self.init_container_statuses);
        let sidecars = spec.init_containers.iter_mut().filter(|container| container.sidecar);
        for container in spec.containers.iter_mut().chain(sidecars) {
            let status = statuses.clone().find(|status| status.name == container.name);
            container.resize = status.and_then(|status| status.resize(&container.requests));
        }
        let (actual, allocated) = (&self.resources.requests, &self.allocated_resources);
        let largest: Resources = (actual.iter().chain(allocated.iter()))
            .filter(|(name, _)| spec.requests.has(*name))
            .filter_map(|(name, _)| Some((name, actual.get(name).max(allocated.get(name))?)))
            .collect();
        if largest != spec.requests {
            spec.resized_requests = largest;
        }
        spec.resize_infeasible =
            self.condition("PodResizePending").is_some_and(|c| c.reason == "Infeasible");
    }
}

impl ContainerStatus {
    fn resize(&self, requested: &Resources) -> Option<Resize> {
        let (actual, allocated) = (&self.resources.as_ref()?.requests, &self.allocated_resources);
        let at_rest = actual == requested && (allocated.is_empty() || allocated == requested);
        (!at_rest).then(|| Resize { actual: actual.clone(), allocated: allocated.clone() })
    }
}
