//! The pod spec, which pods and templates share.

use std::sync::Arc;

use super::disk::Disk;
use super::placement::{Affinity, Spread, Toleration, tolerations};
use super::{Blank, api_structs, non_empty, sorted};
use crate::kinds::claim::Claim;
use crate::model::{
    self, HostPort, Labels, Mesh, PreemptionPolicy, Protocol, Resources, Sym, Template, well_known,
};

api_structs! {
    struct PodSpec {
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Resources,
        node_name: Sym,
        node_selector: Labels,
        affinity: Option<Box<Affinity>>,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<Spread>,
        priority_class_name: Sym,
        priority: Option<i32>,
        preemption_policy: Blank<PreemptionPolicy>,
        runtime_class_name: Sym,
        scheduler_name: Sym,
        host_network: bool,
        host_users: Option<bool>,
        scheduling_gates: Vec<Named>,
        resource_claims: Vec<PodClaim>,
        active_deadline_seconds: Option<i64>,
        /// From the annotations beside it.
        #[serde(skip)]
        injection: Vec<(Mesh, bool)>,
        volumes: Vec<Volume>,
    }

    struct Container {
        name: Sym,
        image: Sym,
        command: Vec<Option<String>>,
        resources: Requirements,
        ports: Vec<Port>,
        restart_policy: Sym,
        restart_policy_rules: Vec<RestartRule>,
    }

    struct Requirements {
        requests: Resources,
        limits: Resources,
    }

    struct Port {
        container_port: u16,
        host_port: u16,
        protocol: Blank<Protocol>,
        #[serde(rename = "hostIP")]
        host_ip: Sym,
    }

    struct RestartRule {
        action: Sym,
    }

    struct Named {
        name: Sym,
    }

    struct PodClaim {
        name: Sym,
        resource_claim_name: Sym,
        resource_claim_template_name: Sym,
    }

    struct Volume {
        name: String,
        persistent_volume_claim: Option<ClaimSource>,
        ephemeral: Option<Box<EphemeralSource>>,
        image: Option<ImageSource>,
        aws_elastic_block_store: Option<Disk>,
        gce_persistent_disk: Option<Disk>,
        azure_disk: Option<Disk>,
        cinder: Option<Disk>,
        portworx_volume: Option<Disk>,
        vsphere_volume: Option<Disk>,
        iscsi: Option<Disk>,
        rbd: Option<Disk>,
    }

    struct ClaimSource {
        claim_name: Sym,
    }

    struct EphemeralSource {
        volume_claim_template: Claim,
    }

    struct ImageSource {
        reference: Sym,
    }
}

/// Claims that do not exist until their pod does, by volume name.
pub type ClaimTemplates = Vec<(Sym, model::Claim)>;

impl PodSpec {
    pub fn runs_scheduler(&self) -> bool {
        self.containers.iter().any(|container| {
            is_scheduler(&container.image, container.command.first().and_then(Option::as_deref))
        })
    }

    pub fn into_template(mut self, labels: Labels) -> Result<(Template, ClaimTemplates), String> {
        if self.containers.is_empty() {
            return Err("it has no containers; is it only a patch, or cut short?".to_owned());
        }
        let volumes = self.volumes.iter().filter_map(Volume::scheduled).collect();
        let ephemeral = self.volumes.iter_mut().filter_map(|volume| {
            let (_, claim) = volume.ephemeral.take()?.volume_claim_template.into_parts();
            Some((volume.name.as_str().into(), claim))
        });
        let claim_templates = ephemeral.collect();
        let node_name = non_empty(self.node_name);
        Ok((Template { labels, volumes, node_name, spec: Arc::new(self.into()) }, claim_templates))
    }

    fn required_features(&self) -> Vec<Sym> {
        let mut rules = (self.containers.iter().chain(&self.init_containers))
            .flat_map(|container| &container.restart_policy_rules);
        let features = [
            (
                "RestartAllContainersOnContainerExits",
                rules.any(|rule| rule.action == "RestartAllContainers"),
            ),
            (
                "UserNamespacesHostNetworkSupport",
                self.host_network && self.host_users == Some(false),
            ),
        ];
        features.into_iter().filter(|(_, needed)| *needed).map(|(name, _)| name.into()).collect()
    }
}

impl From<PodSpec> for model::PodSpec {
    fn from(raw: PodSpec) -> Self {
        let required_features = raw.required_features();
        let affinity = raw.affinity.map(|affinity| *affinity).unwrap_or_default();
        let (node_affinity, term_order) = affinity.node_affinity.into_model();
        let names = |named: Vec<Named>| sorted(named.into_iter().map(|named| named.name));
        let images = raw.volumes.iter().filter_map(|volume| Some(volume.image.as_ref()?.reference));
        Self {
            containers: sorted(raw.containers.into_iter().map(|c| c.finish(raw.host_network))),
            init_containers: (raw.init_containers.into_iter())
                .map(|container| model::Container {
                    sidecar: container.restart_policy == "Always",
                    ..container.finish(raw.host_network)
                })
                .collect(),
            requests: raw.resources.requests,
            limits: raw.resources.limits,
            resized_requests: Resources::default(),
            resize_infeasible: false,
            overhead: raw.overhead,
            node_selector: raw.node_selector,
            node_affinity,
            term_order,
            pod_affinity: affinity.pod_affinity.into(),
            pod_anti_affinity: affinity.pod_anti_affinity.into(),
            tolerations: tolerations(raw.tolerations),
            spread: raw.topology_spread_constraints.into_iter().map(Into::into).collect(),
            priority_class_name: non_empty(raw.priority_class_name),
            priority: raw.priority,
            preemption_policy: raw.preemption_policy.0,
            runtime_class_name: non_empty(raw.runtime_class_name),
            scheduler_name: non_empty(raw.scheduler_name)
                .filter(|name| *name != *well_known::DEFAULT_SCHEDULER),
            host_network: raw.host_network,
            scheduling_gates: names(raw.scheduling_gates),
            resource_claims: sorted(raw.resource_claims.iter().map(|claim| claim.name)),
            claim_sources: raw.resource_claims.iter().filter_map(PodClaim::source).collect(),
            has_deadline: raw.active_deadline_seconds.is_some(),
            injection: raw.injection,
            image_volumes: sorted(images),
            required_features,
        }
    }
}

impl Container {
    fn finish(self, host_network: bool) -> model::Container {
        let host_ports = self.ports.into_iter().filter_map(|raw| {
            let port =
                if raw.host_port == 0 && host_network { raw.container_port } else { raw.host_port };
            (port != 0).then(|| HostPort {
                port,
                protocol: raw.protocol.0.unwrap_or_default(),
                ip: non_empty(raw.host_ip).filter(|ip| *ip != "0.0.0.0"),
            })
        });
        model::Container {
            name: self.name,
            image: self.image,
            requests: self.resources.requests,
            limits: self.resources.limits,
            host_ports: sorted(host_ports),
            sidecar: false,
            resize: None,
        }
    }
}

impl PodClaim {
    fn source(&self) -> Option<(Sym, model::ClaimSource)> {
        let named = non_empty(self.resource_claim_name).map(model::ClaimSource::Claim);
        let template =
            non_empty(self.resource_claim_template_name).map(model::ClaimSource::Template);
        Some((self.name, named.or(template)?))
    }
}

impl Volume {
    /// Nothing for the many kinds of volume that the scheduler ignores.
    fn scheduled(&self) -> Option<model::Volume> {
        if let Some(claim) = &self.persistent_volume_claim {
            return Some(model::Volume::Claim(claim.claim_name));
        }
        if self.ephemeral.is_some() {
            return Some(model::Volume::Ephemeral(self.name.as_str().into()));
        }
        let migrated = Disk::migrated([
            &self.aws_elastic_block_store,
            &self.gce_persistent_disk,
            &self.azure_disk,
            &self.cinder,
            &self.portworx_volume,
            &self.vsphere_volume,
        ]);
        let disk = migrated
            .or_else(|| Some(self.iscsi.as_ref()?.served_by("iscsi")))
            .or_else(|| Some(self.rbd.as_ref()?.served_by("rbd")));
        disk.map(model::Volume::Inline)
    }
}

/// A cheap first test, since it runs for every container.
pub fn is_scheduler(image: &str, program: Option<&str>) -> bool {
    image.contains("scheduler")
        || program
            .is_some_and(|program| program.contains("scheduler") || program.ends_with("hyperkube"))
}
