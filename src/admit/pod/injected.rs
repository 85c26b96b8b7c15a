//! What mutating webhooks add to a workload's pods, recovered from the pods that exist.

use super::controller::{add_daemon_tolerations, make_pod};
use super::{Request, Revision, namespace};
use crate::model::well_known::{NOT_READY, UNREACHABLE};
use crate::model::{Cluster, Container, Labels, Mesh, PodSpec, Sidecar, Sym, Toleration, Workload};

/// Containers and tolerations that every pod of a workload has and nothing known explains.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Injected {
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    tolerations: Vec<Toleration>,
    /// Those that an injection setting explains. New pods get them only while it is on.
    sidecars: Vec<(Mesh, Sidecar)>,
}

impl Injected {
    /// `shapes` are those of the workload's pods; `sides` hold each known version of the workload.
    pub fn find(shapes: &[&PodSpec], sides: &[(&Workload, &Cluster)]) -> Self {
        let Some(sample) = shapes.first() else { return Self::default() };
        let templates = || sides.iter().map(|(workload, _)| &*workload.template.spec);
        let unexplained = |list: fn(&PodSpec) -> &Vec<Container>| {
            let added = list(sample).iter().filter(|container| {
                let has_it = |spec: &PodSpec| {
                    spec.all_containers().any(|other| other.name == container.name)
                };
                !templates().any(has_it) && shapes.iter().all(|shape| has_it(shape))
            });
            added.map(|container| Container { resize: None, ..container.clone() }).collect()
        };
        // Pods with none of the template's containers come from an older template, not from a webhook.
        let shares_a_container = templates().any(|spec| {
            spec.containers
                .iter()
                .any(|own| sample.containers.iter().any(|other| other.name == own.name))
        });
        if !shares_a_container {
            return Self::default();
        }
        let tolerations = sample.tolerations.iter().filter(|toleration| {
            shapes.iter().all(|shape| shape.tolerations.contains(toleration))
                && !sides.iter().any(|(workload, cluster)| explains(workload, cluster, toleration))
        });
        let mut injected = Self {
            containers: unexplained(|spec| &spec.containers),
            init_containers: unexplained(|spec| &spec.init_containers),
            tolerations: tolerations.cloned().collect(),
            sidecars: Vec::new(),
        };
        for (workload, cluster) in sides {
            injected.forget_what_policies_add(workload, cluster);
        }
        for mesh in Mesh::ALL.into_iter().filter(|mesh| mesh.has_proxy_in(sample)) {
            let is_on = |(workload, cluster): &(&Workload, &Cluster)| {
                let template = &workload.template;
                mesh.injects(&template.spec, &template.labels, workload.id.namespace, cluster)
            };
            if sides.iter().any(is_on) {
                injected.containers.retain(|it| !mesh.owns(it));
                injected.init_containers.retain(|it| !mesh.owns(it));
                let sidecar = Sidecar::among(mesh, &sample.containers, &sample.init_containers);
                injected.sidecars.push((mesh, sidecar));
            }
        }
        injected
    }

    /// Adds nothing in place of this. A mesh whose sidecar no pod of the workload has yet still adds it.
    pub fn left_out(&self) -> Self {
        let sidecars = self.sidecars.iter().map(|(mesh, _)| (*mesh, Sidecar::default()));
        Self { sidecars: sidecars.collect(), ..Self::default() }
    }

    /// That comes and goes with the policy.
    fn forget_what_policies_add(&mut self, workload: &Workload, cluster: &Cluster) {
        let nothing = Self::default();
        if *self == nothing || cluster.admission_config.bound_mutating().next().is_none() {
            return;
        }
        let pod = make_pod(workload, cluster, Revision::Next).pod;
        let mut request = Request::new(pod, workload, cluster, &nothing);
        // A pod that is refused still shows what the policies before that did to it.
        let _ = request.mutate();
        let spec = &request.pod.spec;
        let is_unexplained = |own: &Container| spec.all_containers().all(|it| it.name != own.name);
        self.containers.retain(is_unexplained);
        self.init_containers.retain(is_unexplained);
        self.tolerations.retain(|toleration| !spec.tolerations.contains(toleration));
    }

    /// Returns whether it added a container.
    pub(super) fn add_to(
        &self,
        spec: &mut PodSpec,
        labels: &Labels,
        namespace: Sym,
        cluster: &Cluster,
    ) -> bool {
        let containers = spec.all_containers().count();
        spec.containers.extend(self.containers.iter().cloned());
        spec.init_containers.splice(..0, self.init_containers.iter().cloned());
        spec.tolerations.extend(self.tolerations.iter().cloned());
        for mesh in Mesh::ALL {
            let own = self.sidecars.iter().find(|it| it.0 == mesh).map(|it| &it.1);
            if let Some(sidecar) = own.or(cluster.admission.sidecars.get(&mesh))
                && !mesh.has_proxy_in(spec)
                && mesh.injects(spec, labels, namespace, cluster)
            {
                spec.containers.extend(sidecar.containers.iter().cloned());
                spec.init_containers.splice(..0, sidecar.init_containers.iter().cloned());
            }
        }
        spec.all_containers().count() > containers
    }
}

fn explains(workload: &Workload, cluster: &Cluster, toleration: &Toleration) -> bool {
    let spec = &workload.template.spec;
    let from_daemon_set = || {
        let mut daemon = PodSpec { host_network: true, ..PodSpec::default() };
        add_daemon_tolerations(&mut daemon);
        daemon.tolerations.contains(toleration)
    };
    let from_admission = || {
        let added = namespace::added_tolerations(spec, workload.id.namespace, cluster);
        added.is_ok_and(|added| added.contains(toleration))
    };
    let runtime_class = spec.runtime_class_name.and_then(|name| cluster.runtime_classes.get(&name));
    [*NOT_READY, *UNREACHABLE].contains(&toleration.key)
        || spec.tolerations.contains(toleration)
        || runtime_class.is_some_and(|class| class.tolerations.contains(toleration))
        || from_admission()
        || (workload.is_daemon_set() && from_daemon_set())
}
