//! What DaemonSets take from a new node before any other pod gets there.

use std::sync::Arc;

use super::requirements::Requirements;
use crate::admit::pod::{Injected, Revision};
use crate::model::{HostPort, Pod, PodSpec, Sym, Taint};
use crate::sim::{Footprint, World};

pub struct Daemon {
    pub pod: Pod,
    /// One for each term of its node affinity, with its nodeSelector.
    pub alternatives: Vec<Requirements>,
}

/// What some pods hold on one node, in the scheduler's amounts.
#[derive(Clone, Debug, Default)]
pub struct Load {
    pub requests: Vec<(Sym, i64)>,
    pub ports: Vec<HostPort>,
}

#[derive(Debug, Default)]
pub struct Overhead {
    pub pods: Vec<Pod>,
    pub load: Load,
}

pub fn daemons_of(world: &World) -> Vec<Daemon> {
    let daemon_sets = world.cluster.workloads.values().filter(|it| it.is_daemon_set());
    let daemons = daemon_sets.filter_map(|workload| {
        let admitted = world.admit(workload, Revision::Next, &Injected::default()).ok()?;
        let mut pod = admitted.pod().clone();
        let selector = Requirements::of_labels(&pod.spec.node_selector);
        let alternatives = match pod.spec.node_affinity.required {
            Some(_) => (pod.spec.required_node_terms_as_written().into_iter())
                .filter(|term| term.fields.is_empty())
                .map(|term| selector.clone().and(term.labels.requirements()))
                .collect(),
            None => vec![selector],
        };
        // The newest pod shows what webhooks add. A manifest's pods do not exist yet.
        let running = world.pods_of(workload.id).map(|(_, pod)| pod);
        let is_edited = world.cluster.launch_context.edited_daemon_sets.contains(&workload.id);
        if let (Some(newest), false) =
            (running.max_by_key(|it| it.start_time), workload.is_manifest() || is_edited)
        {
            let tolerations = pod.spec.tolerations.clone();
            pod.spec = Arc::new(PodSpec { tolerations, ..PodSpec::clone(&newest.spec) });
        }
        Some(Daemon { pod, alternatives })
    });
    daemons.collect()
}

impl Daemon {
    pub fn tolerates(&self, taints: &[Taint]) -> bool {
        taints.iter().all(|taint| !taint.is_hard() || tolerates(&self.pod.spec, taint))
    }
}

pub fn tolerates(spec: &PodSpec, taint: &Taint) -> bool {
    spec.tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

impl Overhead {
    pub fn of(pods: Vec<Pod>, world: &World) -> Self {
        let load = pods.iter().fold(Load::default(), |sum, pod| sum.plus(&Load::of(pod, world)));
        Self { pods, load }
    }
}

impl Load {
    pub fn of(pod: &Pod, world: &World) -> Self {
        let running = pod.spec.init_containers.iter().filter(|it| it.sidecar);
        let containers = pod.spec.containers.iter().chain(running);
        Self {
            requests: Footprint::of(&pod.spec, &world.behaviour).requests.to_vec(),
            ports: containers.flat_map(|it| it.host_ports.iter().cloned()).collect(),
        }
    }

    pub fn request(&self, resource: Sym) -> i64 {
        self.requests.iter().find(|(name, _)| *name == resource).map_or(0, |(_, amount)| *amount)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        for &(resource, amount) in &other.requests {
            match self.requests.iter_mut().find(|(name, _)| *name == resource) {
                Some((_, total)) => *total = total.saturating_add(amount),
                None => self.requests.push((resource, amount)),
            }
        }
        self.ports.extend_from_slice(&other.ports);
        self
    }

    pub fn port_shared_with(&self, other: &Self) -> Option<u16> {
        let is_taken = |port: &&HostPort| other.ports.iter().any(|it| it.conflicts_with(port));
        self.ports.iter().find(is_taken).map(|taken| taken.port)
    }
}
