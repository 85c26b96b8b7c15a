//! The pod spec, which pods and templates share.

use std::sync::Arc;

use serde_json::Value;

use super::disk::Disk;
use super::placement::{Affinity, Spread, Toleration, tolerations};
use super::security::{Handler, Lifecycle, SecurityContext};
use super::{Blank, Present, api_structs, non_empty, sorted};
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
        #[serde(rename = "hostPID")]
        host_pid: Value,
        #[serde(rename = "hostIPC")]
        host_ipc: Value,
        os: Named,
        security_context: Option<Box<SecurityContext>>,
        service_account_name: Sym,
        /// The older name of the same field.
        service_account: Sym,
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
        security_context: Option<Box<SecurityContext>>,
        liveness_probe: Handler,
        readiness_probe: Handler,
        startup_probe: Handler,
        lifecycle: Lifecycle,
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
        empty_dir: Option<EmptyDir>,
        host_path: Present,
        nfs: Present,
        git_repo: Present,
        glusterfs: Present,
        flex_volume: Present,
        cephfs: Present,
        flocker: Present,
        fc: Present,
        azure_file: Present,
        quobyte: Present,
        photon_persistent_disk: Present,
        #[serde(rename = "scaleIO")]
        scale_io: Present,
        storageos: Present,
    }

    struct EmptyDir {
        medium: Sym,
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

    pub fn retention(&self, annotations: &super::Annotations) -> Option<model::Retention> {
        use model::Retention::{DoNotDisrupt, LocalStorage, NotSafeToEvict, SafeToEvict};
        let is_local = |volume: &Volume| {
            let is_on_disk = volume.empty_dir.as_ref().is_some_and(|it| it.medium != "Memory");
            (is_on_disk || volume.host_path.is_some())
                && !annotations.safe_volumes.split(',').any(|it| it == volume.name)
        };
        match annotations.safe_to_evict.as_str() {
            _ if annotations.do_not_disrupt == "true" => Some(DoNotDisrupt),
            "true" => Some(SafeToEvict),
            "false" => Some(NotSafeToEvict),
            _ => self.volumes.iter().any(is_local).then_some(LocalStorage),
        }
    }

    fn security(&self) -> model::PodSecurity {
        let context = self.security_context.as_deref();
        let mut volume_types: Vec<Sym> =
            sorted(self.volumes.iter().filter_map(Volume::restricted_type));
        volume_types.dedup();
        model::PodSecurity {
            context: context.map(SecurityContext::to_model).unwrap_or_default(),
            host_pid: self.host_pid == true,
            host_ipc: self.host_ipc == true,
            user_namespace: self.host_users == Some(false),
            windows: self.os.name == "windows",
            sysctls: sorted(context.iter().flat_map(|it| &it.sysctls).map(|it| it.name)),
            volume_types,
            unconfined_by_annotation: false,
        }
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
        let (required_features, security) = (raw.required_features(), raw.security());
        let account = non_empty(raw.service_account_name).or(non_empty(raw.service_account));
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
            retention: None,
            service_account: account.filter(|name| *name != "default"),
            security,
        }
    }
}

impl Container {
    fn finish(self, host_network: bool) -> model::Container {
        let Lifecycle { post_start, pre_stop } = &self.lifecycle;
        let handlers = [
            &self.liveness_probe,
            &self.readiness_probe,
            &self.startup_probe,
            post_start,
            pre_stop,
        ];
        let security = model::SecurityContext {
            probes_host: handlers.into_iter().any(Handler::names_host),
            ..self.security_context.as_deref().map(SecurityContext::to_model).unwrap_or_default()
        };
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
            security,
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
    /// Its type, if the restricted level of Pod Security forbids that.
    fn restricted_type(&self) -> Option<&'static str> {
        let types = [
            ("hostPath", self.host_path.is_some()),
            ("nfs", self.nfs.is_some()),
            ("gitRepo", self.git_repo.is_some()),
            ("glusterfs", self.glusterfs.is_some()),
            ("flexVolume", self.flex_volume.is_some()),
            ("cephfs", self.cephfs.is_some()),
            ("flocker", self.flocker.is_some()),
            ("fc", self.fc.is_some()),
            ("azureFile", self.azure_file.is_some()),
            ("quobyte", self.quobyte.is_some()),
            ("photonPersistentDisk", self.photon_persistent_disk.is_some()),
            ("scaleIO", self.scale_io.is_some()),
            ("storageos", self.storageos.is_some()),
            ("awsElasticBlockStore", self.aws_elastic_block_store.is_some()),
            ("gcePersistentDisk", self.gce_persistent_disk.is_some()),
            ("azureDisk", self.azure_disk.is_some()),
            ("cinder", self.cinder.is_some()),
            ("portworxVolume", self.portworx_volume.is_some()),
            ("vsphereVolume", self.vsphere_volume.is_some()),
            ("iscsi", self.iscsi.is_some()),
            ("rbd", self.rbd.is_some()),
        ];
        types.into_iter().find(|(_, is_it)| *is_it).map(|(name, _)| name)
    }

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
