//! The nodes that would take a pod if they were empty and healthy, pod affinity and per-replica volumes aside.

use super::filter::Filter;
use super::footprint::amount_of;
use super::plugins::declared::Declared;
use super::plugins::dynamic_resources::nodes_with_devices;
use super::plugins::node_affinity::Affinity;
use super::plugins::resources_fit::Fit;
use super::plugins::taint_toleration::is_tolerated;
use super::plugins::topology_spread::Constraints;
use super::plugins::volumes::Volumes;
use super::state::State;
use super::{Footprint, NodeSet, World};
use crate::admit::pod::IncomingPod;
use crate::model::profile::{Plugin, Point, Profile};
use crate::model::{Effect, Pod, PodSpec, Taint, WorkloadKind};
use crate::policy::noise::Noise;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Eligibility {
    pub nodes: NodeSet,
    /// The nodes that pass each kind of test. `nodes` are the open ones that pass all.
    pub tolerated: NodeSet,
    pub matching: NodeSet,
    /// The profile's own demands: added affinity, declared features and stand-ins.
    pub allowed: NodeSet,
    pub large_enough: NodeSet,
    pub with_spread_keys: NodeSet,
    pub reaching_volumes: NodeSet,
    pub with_devices: NodeSet,
}

impl Eligibility {
    /// `noise` names the taints that a healthy node would not have.
    pub fn of(incoming: &IncomingPod, profile: &Profile, world: &World, noise: &Noise) -> Self {
        Self::under(world.nodes.lasting_taints(noise), incoming, profile, world)
    }

    /// As `of`, on nodes that keep the taints they have now.
    pub fn with_every_taint(incoming: &IncomingPod, profile: &Profile, world: &World) -> Self {
        Self::under(world.nodes.taints.iter(), incoming, profile, world)
    }

    fn under<'t>(
        taints: impl Iterator<Item = &'t (Taint, NodeSet)>,
        incoming: &IncomingPod,
        profile: &Profile,
        world: &World,
    ) -> Self {
        let (pod, table) = (&incoming.pod, &world.nodes);
        let pinned = pod.node.is_some();
        let filters = |plugin| !pinned && profile.runs(plugin, Point::Filter);
        // The kubelet repeats these checks, and a DaemonSet's controller makes its own.
        let is_daemon = pod.workload.class() == WorkloadKind::DaemonSet;
        let mut tolerated = table.all();
        for (taint, nodes) in taints {
            let counts = match taint.effect {
                Effect::NoExecute => true,
                Effect::NoSchedule => is_daemon || filters(Plugin::TaintToleration),
                Effect::PreferNoSchedule => false,
            };
            if counts && !is_tolerated(taint, &pod.spec) {
                tolerated.difference_with(nodes);
            }
        }
        let affinity = Affinity::new(pod, &profile.args.added_affinity, table);
        let mut matching = affinity.own;
        if is_daemon && !incoming.imposed_selector.is_empty() {
            matching =
                Affinity::new(&without_imposed_selector(incoming), &Default::default(), table).own;
        }
        if let Some(name) = pod.node {
            matching &= table.only(table.named(name));
        }
        let mut allowed =
            affinity.added.filter(|_| filters(Plugin::NodeAffinity)).unwrap_or_else(|| table.all());
        if !pinned {
            for (_, declared) in Declared::all(pod, profile, table) {
                declared.restrict(&mut allowed);
            }
        }
        let with_spread_keys = match filters(Plugin::PodTopologySpread) {
            true => Constraints::of(incoming, &profile.args, world).with_every_key(
                true,
                &table.all(),
                table,
            ),
            false => table.all(),
        };
        let footprint = Footprint::of(&pod.spec, &world.behaviour);
        let large_enough = large_enough(&pod.spec, &footprint, profile, world);
        let reaching_volumes = reaching_volumes(incoming, filters, world);
        let with_devices = match filters(Plugin::DynamicResources) {
            true => nodes_with_devices(pod, &footprint, world),
            false => table.all(),
        };
        let mut nodes = table.open.clone();
        let tests = [&tolerated, &matching, &allowed, &large_enough, &with_spread_keys];
        for passing in tests.into_iter().chain([&reaching_volumes, &with_devices]) {
            nodes.intersect_with(passing);
        }
        Self {
            nodes,
            tolerated,
            matching,
            allowed,
            large_enough,
            with_spread_keys,
            reaching_volumes,
            with_devices,
        }
    }
}

fn without_imposed_selector(incoming: &IncomingPod) -> Pod {
    let mut pod = Pod::clone(&incoming.pod);
    let selector = &mut std::sync::Arc::make_mut(&mut pod.spec).node_selector;
    *selector = selector.iter().filter(|(key, _)| !incoming.imposed_selector.has(*key)).collect();
    pod
}

/// An autoscaler would pick another machine type for an elastic pool, so its nodes are never too small.
fn large_enough(
    spec: &PodSpec,
    footprint: &Footprint,
    profile: &Profile,
    world: &World,
) -> NodeSet {
    let fit = Fit::new(spec, footprint, &profile.args, world);
    let mut large_enough = world.nodes.elastic.clone();
    for (size, nodes) in world.nodes.sizes() {
        if fit.fits_within(|it| amount_of(it, size.get(it).unwrap_or_default())) {
            large_enough.union_with(nodes);
        }
    }
    large_enough
}

fn reaching_volumes(
    incoming: &IncomingPod,
    filters: impl Fn(Plugin) -> bool,
    world: &World,
) -> NodeSet {
    let mut nodes = world.nodes.all();
    if incoming.pod.volumes.is_empty() {
        return nodes;
    }
    let state = State::new(world);
    let Some(volumes) = Volumes::new(incoming, &state) else { return nodes };
    if filters(Plugin::VolumeBinding) {
        volumes.binding.restrict_to_bound(&mut nodes);
    }
    if filters(Plugin::VolumeZone) {
        volumes.zones.retain(&mut nodes, &state);
    }
    nodes
}
