//! A second look at the rare object that runs a scheduler, for the command line and the mounts that
//! no other pod needs to have read.

use crate::collect::scheduler::{Mount, Mounted, Process};
use crate::format::{Malformed, Piece};
use crate::kinds::Object;
use crate::kinds::api::pod_spec::is_scheduler;
use crate::kinds::api::{Present, api_structs};
use crate::model::Sym;

api_structs! {
    struct Holder {
        spec: Spec,
    }

    /// A pod's spec, or a workload's with the pod's inside it.
    struct Spec {
        template: Option<Box<Holder>>,
        containers: Vec<Container>,
        volumes: Vec<Volume>,
    }

    struct Container {
        name: Sym,
        image: Sym,
        command: Vec<Option<String>>,
        args: Vec<Option<String>>,
        volume_mounts: Vec<VolumeMount>,
    }

    struct VolumeMount {
        name: String,
        mount_path: String,
        sub_path: String,
    }

    struct Volume {
        name: String,
        config_map: Option<ConfigMapSource>,
        host_path: Present,
    }

    struct ConfigMapSource {
        name: Sym,
        items: Vec<KeyToPath>,
    }

    struct KeyToPath {
        key: String,
        path: String,
    }
}

pub fn processes(object: &Object, piece: &Piece) -> Result<Vec<Process>, Malformed> {
    let mut spec = piece.parse::<Holder>()?.spec;
    let Spec { containers, volumes, .. } = spec.template.take().map_or(spec, |pod| pod.spec);
    let schedulers = containers.into_iter().filter(|container| {
        is_scheduler(&container.image, container.command.first().and_then(Option::as_deref))
    });
    let process = |container: Container| Process {
        namespace: object.id.namespace,
        owner: object.id.name,
        kind: object.kind,
        container: container.name,
        image: container.image,
        words: container.command.into_iter().chain(container.args).flatten().collect(),
        mounts: container.volume_mounts.into_iter().map(|mount| mount.resolve(&volumes)).collect(),
    };
    Ok(schedulers.map(process).collect())
}

impl VolumeMount {
    fn resolve(self, volumes: &[Volume]) -> Mount {
        let volume = match volumes.iter().find(|volume| volume.name == self.name) {
            Some(Volume { config_map: Some(source), .. }) => Mounted::ConfigMap {
                name: source.name,
                items: source
                    .items
                    .iter()
                    .map(|item| (item.key.clone(), item.path.clone()))
                    .collect(),
            },
            Some(Volume { host_path: Some(_), .. }) => Mounted::HostPath,
            _ => Mounted::Other,
        };
        Mount { path: self.mount_path, sub_path: self.sub_path, volume }
    }
}
