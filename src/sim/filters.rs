//! The one list of filters, and how each is compiled for a pod.

use super::filter::{Filter, Scope};
use super::plugins::declared::Declared;
use super::plugins::dynamic_resources::Claims;
use super::plugins::node_affinity::Affinity;
use super::plugins::node_ports::Ports;
use super::plugins::pod_affinity::Required;
use super::plugins::resources_fit::Fit;
use super::plugins::taint_toleration::{Cordon, Taints};
use super::plugins::topology_spread::{Constraints, Policies, Spread};
use super::plugins::volumes::{Binding, Limits, Restrictions, Volumes, Zones};
use super::state::State;
use super::{Footprint, NodeId};
use crate::admit::pod::IncomingPod;
use crate::model::profile::{Plugin, Point, Profile};

/// Declares `Filters`, with a field for each row, and the ways to reach them all.
macro_rules! filters {
    (
        always { $($plugin:ident => $field:ident: $type:ty,)* }
        unless_skipped { $($skippable:ident => $optional:ident: $optional_type:ty,)* }
    ) => {
        pub struct Filters<'w> {
            $(pub $field: $type,)*
            $(pub $optional: Option<$optional_type>,)*
            declared: Vec<(Plugin, Declared)>,
        }

        impl<'w> Filters<'w> {
            pub fn get(&self, plugin: Plugin) -> Option<&dyn Filter<'w>> {
                match plugin {
                    $(Plugin::$plugin => Some(&self.$field),)*
                    $(Plugin::$skippable => Some(self.$optional.as_ref()?),)*
                    _ => Some(&self.declared.iter().find(|(own, _)| *own == plugin)?.1),
                }
            }

            /// Also those that the profile runs at another point than Filter.
            pub fn for_each(&self, mut visit: impl FnMut(&dyn Filter<'w>)) {
                $(visit(&self.$field);)*
                $(if let Some(filter) = &self.$optional { visit(filter); })*
            }

            pub fn for_each_mut(&mut self, mut visit: impl FnMut(&mut dyn Filter<'w>)) {
                $(visit(&mut self.$field);)*
                $(if let Some(filter) = &mut self.$optional { visit(filter); })*
            }

            /// Whether the filters that count over topology domains pass the node.
            /// This runs in the innermost loop, so each call is to a known type.
            #[inline]
            pub fn domains_admit(&self, node: NodeId, state: &State<'w>) -> bool {
                $(self.$optional.as_ref().is_none_or(|filter| {
                    filter.scope() != Scope::TopologyDomain || filter.admits(node, state)
                }))&&*
            }
        }
    };
}

filters! {
    always {
        NodeUnschedulable => cordon: Cordon,
        TaintToleration => taints: Taints<'w>,
        NodeAffinity => node_affinity: Affinity,
        NodeResourcesFit => fit: Fit<'w>,
    }
    unless_skipped {
        NodePorts => ports: Ports,
        VolumeRestrictions => restrictions: Restrictions,
        NodeVolumeLimits => limits: Limits,
        VolumeBinding => binding: Binding<'w>,
        VolumeZone => zones: Zones,
        PodTopologySpread => spread: Spread<'w>,
        InterPodAffinity => pod_affinity: Required<'w>,
        DynamicResources => claims: Claims,
    }
}

impl<'w> Filters<'w> {
    pub fn new(
        incoming: &IncomingPod,
        footprint: &Footprint,
        constraints: &Constraints,
        profile: &'w Profile,
        state: &State<'w>,
    ) -> Self {
        let (pod, world) = (&incoming.pod, state.world);
        let runs = |plugin| profile.runs(plugin, Point::Filter);
        let mut filters = Self {
            cordon: Cordon::new(&pod.spec),
            taints: Taints::new(&pod.spec, &world.nodes),
            node_affinity: Affinity::new(pod, &profile.args.added_affinity, &world.nodes),
            fit: Fit::new(&pod.spec, footprint, &profile.args, world),
            ports: None,
            restrictions: None,
            limits: None,
            binding: None,
            zones: None,
            spread: None,
            pod_affinity: None,
            claims: None,
            declared: Declared::all(pod, profile, &world.nodes),
        };
        if runs(Plugin::NodePorts) {
            filters.ports = Ports::new(pod, state);
        }
        filters.compile_volumes(incoming, state);
        if runs(Plugin::PodTopologySpread) {
            filters.spread = Spread::new(constraints, pod, filters.policies(), state);
        }
        if runs(Plugin::InterPodAffinity) {
            filters.pod_affinity = Required::new(pod, state);
        }
        if runs(Plugin::DynamicResources) {
            filters.claims = Claims::new(pod, footprint, state);
            filters.fit.score_by_devices(state);
        }
        filters
    }

    /// Also for the next replica, which has claims of its own.
    pub fn compile_volumes(&mut self, incoming: &IncomingPod, state: &State<'w>) {
        if let Some(volumes) = Volumes::after(self.binding.take(), incoming, state) {
            self.restrictions = Some(volumes.restrictions);
            self.limits = Some(volumes.limits);
            self.binding = Some(volumes.binding);
            self.zones = Some(volumes.zones);
        }
    }

    pub fn policies(&self) -> Policies<'_> {
        Policies {
            matching_affinity: &self.node_affinity.own,
            fenced_by_taints: &self.taints.fenced,
        }
    }
}
