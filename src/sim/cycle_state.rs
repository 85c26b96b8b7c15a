//! One pod compiled against one world: its PreFilter results, and its filters in the profile's order.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::plugins::node_affinity::Affinity;
use super::plugins::node_ports::Ports;
use super::plugins::pod_affinity::Required;
use super::plugins::resources_fit::Fit;
use super::plugins::taint_toleration::Taints;
use super::plugins::topology_spread::{Constraints, Hard, Policies};
use super::plugins::volumes::Volumes;
use super::pod_index::{CohortId, PodIndex};
use super::rejection::Reasons;
use super::state::State;
use super::topology::DomainCounts;
use super::{Footprint, NodeId, NodeSet, PodId, Reason, Rejection, World};
use crate::admit::pod::IncomingPod;
use crate::model::profile::{Plugin, Point, Profile};
use crate::model::{Pod, Sym};

pub struct CycleState<'w> {
    pub pod: Arc<Pod>,
    pub profile: &'w Profile,
    pub footprint: Footprint,
    pub taints: Taints<'w>,
    pub affinity: Affinity,
    pub fit: Fit<'w>,
    pub volumes: Option<Volumes<'w>>,
    pub constraints: Constraints,
    pub neighbours: Neighbours<'w>,
}

/// The filters that count other pods. Each is absent where the profile or the pod does not use it.
pub struct Neighbours<'w> {
    ports: Option<Ports>,
    pub spread: Vec<Hard<'w>>,
    affinity: Option<Required<'w>>,
}

/// The nodes that PreFilter plugins allow by name.
pub struct PreFilterResult {
    pub nodes: NodeSet,
    pub by: Vec<Plugin>,
}

impl<'w> CycleState<'w> {
    pub fn new(incoming: &IncomingPod, profile: &'w Profile, state: &State<'w>) -> Self {
        let (pod, world) = (&incoming.pod, state.world);
        let filters = |plugin| profile.runs(plugin, Point::Filter);
        let footprint = Footprint::of(&pod.spec, &world.behaviour);
        let mut cycle = Self {
            pod: pod.clone(),
            profile,
            taints: Taints::new(&pod.spec, &world.nodes),
            affinity: Affinity::new(pod, &profile.args.added_affinity, &world.nodes),
            fit: Fit::new(&pod.spec, &footprint, &profile.args),
            footprint,
            volumes: Volumes::new(incoming, state),
            constraints: Constraints::of(incoming, &profile.args, world),
            neighbours: Neighbours {
                ports: filters(Plugin::NodePorts).then(|| Ports::new(pod, state)).flatten(),
                spread: Vec::new(),
                affinity: filters(Plugin::InterPodAffinity)
                    .then(|| Required::new(pod, state))
                    .flatten(),
            },
        };
        if filters(Plugin::PodTopologySpread) {
            cycle.neighbours.spread = Hard::all(&cycle.constraints, pod, cycle.policies(), state);
        }
        cycle
    }

    pub fn policies(&self) -> Policies<'_> {
        Policies { matching_affinity: &self.affinity.own, fenced_by_taints: &self.taints.fenced }
    }

    pub fn filters(&self) -> impl Iterator<Item = Plugin> + use<'w> {
        self.profile.at(Point::Filter).iter().map(|enabled| enabled.plugin)
    }

    /// Runs the PreFilters: they reject the pod outright, narrow the search, or neither.
    pub fn pre_filter(&self, world: &World) -> Result<Option<PreFilterResult>, Rejection> {
        let (mut names, mut by) = (None::<BTreeSet<Sym>>, Vec::new());
        for plugin in self.profile.at(Point::PreFilter).iter().map(|enabled| enabled.plugin) {
            if let Some(text) = self.volumes.as_ref().and_then(|volumes| volumes.refusal(plugin)) {
                return Err(Rejection::of(plugin, Reason::Claim(text.to_owned())));
            }
            let allowed = match plugin {
                Plugin::NodeAffinity => self.affinity.names.as_ref(),
                Plugin::VolumeBinding => {
                    self.volumes.as_ref().and_then(|volumes| volumes.binding.hosts.as_ref())
                }
                _ => None,
            };
            let Some(allowed) = allowed else { continue };
            if allowed.is_empty() && plugin == Plugin::NodeAffinity {
                return Err(Rejection::of(plugin, Reason::ConflictingTerms));
            }
            by.push(plugin);
            by.sort_by_key(|plugin| plugin.name());
            let common = names.as_ref().map_or_else(|| allowed.clone(), |names| names & allowed);
            if names.insert(common).is_empty() {
                return Err(Rejection::of(plugin, Reason::NoNameInCommon(by)));
            }
        }
        let nodes = &world.nodes;
        Ok(names.map(|names| PreFilterResult {
            nodes: nodes.only(names.iter().filter_map(|name| nodes.named(*name))),
            by,
        }))
    }

    /// The nodes on which the filters run.
    pub fn searched_nodes(&self, state: &State) -> NodeSet {
        match self.pre_filter(state.world) {
            Ok(None) => (*state.open).clone(),
            Ok(Some(narrowing)) => &narrowing.nodes & &*state.open,
            Err(_) => state.world.nodes.none(),
        }
    }

    /// One filter's objections to one node.
    pub fn objections(&self, plugin: Plugin, node: NodeId, state: &State) -> Reasons {
        let (real, volumes) = (|| state.world.nodes.get(node), self.volumes.as_ref());
        let reason = match plugin {
            Plugin::NodeResourcesFit => return self.fit.reasons(node, state),
            Plugin::VolumeBinding => {
                return volumes.map(|volumes| volumes.binding.reasons(node)).unwrap_or_default();
            }
            Plugin::NodeUnschedulable => {
                (real().cordoned && !self.taints.tolerates_cordon).then_some(Reason::Cordoned)
            }
            Plugin::TaintToleration if self.taints.fenced.contains(node) => {
                Taints::reason(real(), &self.pod.spec)
            }
            Plugin::NodeAffinity => self.affinity.reason(node),
            Plugin::NodePorts => {
                self.neighbours.ports.as_ref().and_then(|ports| ports.reason(node))
            }
            Plugin::VolumeRestrictions => {
                volumes.and_then(|volumes| volumes.restrictions.reason(node, state))
            }
            Plugin::NodeVolumeLimits => {
                volumes.and_then(|volumes| volumes.limits.reason(node, state))
            }
            Plugin::VolumeZone => volumes.and_then(|volumes| volumes.zones.reason(node)),
            Plugin::PodTopologySpread => self.neighbours.spread_reason(node),
            Plugin::InterPodAffinity => self.neighbours.affinity_reason(node),
            Plugin::NodeDeclaredFeatures => {
                let mut required = self.pod.spec.required_features.iter();
                required
                    .find(|feature| !real().declared_features.contains(feature))
                    .copied()
                    .map(Reason::FeatureMissing)
            }
            Plugin::OutOfTree(name) => {
                let mut required = self
                    .profile
                    .args
                    .stand_ins
                    .get(&name)
                    .into_iter()
                    .flat_map(|labels| labels.iter());
                required
                    .any(|(key, value)| real().labels.get(key) != Some(value))
                    .then_some(Reason::StandIn)
            }
            _ => None,
        };
        reason.into_iter().collect()
    }

    /// Every filter that turns the node down, in the profile's order.
    pub fn rejections<'a>(
        &'a self,
        node: NodeId,
        state: &'a State,
    ) -> impl Iterator<Item = Rejection> + 'a {
        let answers = self
            .filters()
            .map(move |plugin| Rejection { plugin, reasons: self.objections(plugin, node, state) });
        answers.filter(|rejection| !rejection.reasons.is_empty())
    }

    /// Asks `judge` with the node's nominated pods in place and, if it finds nothing, again without them.
    pub fn with_nominees<T>(
        &mut self,
        node: NodeId,
        state: &mut State<'w>,
        judge: impl Fn(&Self, &State) -> Option<T>,
    ) -> Option<T> {
        let nominees = state.nominees(node, &self.pod);
        if nominees.is_empty() {
            return judge(self, state);
        }
        let ports = self.neighbours.ports.clone();
        nominees.iter().for_each(|nominee| self.set_present(*nominee, node, true, state));
        let verdict = judge(self, state);
        nominees.iter().for_each(|nominee| self.set_present(*nominee, node, false, state));
        // Taking a pod away again frees a port even if another pod holds it too.
        self.neighbours.ports = ports;
        verdict.or_else(|| judge(self, state))
    }

    /// The scheduler's verdict on a node: its first failing filter.
    pub fn verdict(&mut self, node: NodeId, state: &mut State<'w>) -> Option<Rejection> {
        self.with_nominees(node, state, |cycle, state| cycle.rejections(node, state).next())
    }

    /// Tries another pod on its node, or off it.
    pub fn set_present(
        &mut self,
        pod_id: PodId,
        node: NodeId,
        present: bool,
        state: &mut State<'w>,
    ) {
        state.set_present(pod_id, present);
        let (other, sign) = (state.pod(pod_id), if present { 1 } else { -1 });
        self.neighbours
            .spread
            .iter_mut()
            .for_each(|constraint| constraint.count_trial(other, node, sign));
        self.neighbours.count(&self.pod, other, node, sign, state.world);
        if let Some(volumes) = &mut self.volumes {
            volumes.restrictions.count_trial(other, sign);
        }
    }

    /// Counts a replica of the pod itself.
    pub fn count_placed(&mut self, node: NodeId, world: &'w World) {
        self.neighbours
            .spread
            .iter_mut()
            .for_each(|constraint| constraint.count_placed(&self.pod, node));
        self.neighbours.count(&self.pod, &self.pod, node, 1, world);
    }

    /// Removes from `nodes` those that one filter turns down, whatever runs on them.
    pub fn restrict_by_node(&self, plugin: Plugin, nodes: &mut NodeSet, world: &World) {
        let (table, volumes) = (&world.nodes, self.volumes.as_ref());
        match plugin {
            Plugin::NodeUnschedulable if !self.taints.tolerates_cordon => {
                nodes.difference_with(&table.cordoned)
            }
            Plugin::TaintToleration => nodes.difference_with(&self.taints.fenced),
            Plugin::NodeAffinity => self.affinity.restrict(nodes),
            Plugin::VolumeBinding => {
                volumes.into_iter().for_each(|volumes| volumes.binding.restrict(nodes))
            }
            Plugin::VolumeZone => {
                volumes.into_iter().for_each(|volumes| volumes.zones.restrict(nodes))
            }
            _ => restrict_by_declaration(plugin, &self.pod, self.profile, nodes, world),
        }
    }

    /// As `restrict_by_node`, for the filters that look at the pods on the node itself.
    pub fn restrict_by_load(&self, plugin: Plugin, nodes: &mut NodeSet, state: &State) {
        match (plugin, &self.volumes) {
            (Plugin::NodeResourcesFit, _) => self.fit.restrict(nodes, state),
            (Plugin::NodePorts, _) => {
                self.neighbours
                    .ports
                    .iter()
                    .flat_map(Ports::blocked_nodes)
                    .for_each(|node| nodes.remove(node));
            }
            (Plugin::NodeVolumeLimits, Some(volumes)) => volumes.limits.restrict(nodes, state),
            (Plugin::VolumeRestrictions, Some(volumes)) if !volumes.restrictions.is_skipped() => {
                let refused: Vec<_> = nodes
                    .ones()
                    .filter(|node| volumes.restrictions.reason(*node, state).is_some())
                    .collect();
                refused.into_iter().for_each(|node| nodes.remove(node));
            }
            _ => {}
        }
    }
}

/// The two filters that only compare what a node declares with what is required of it.
pub fn restrict_by_declaration(
    plugin: Plugin,
    pod: &Pod,
    profile: &Profile,
    nodes: &mut NodeSet,
    world: &World,
) {
    let features = &pod.spec.required_features;
    match plugin {
        Plugin::NodeDeclaredFeatures if !features.is_empty() => {
            *nodes &= world.nodes.those(|node| {
                features.iter().all(|feature| node.declared_features.contains(feature))
            });
        }
        Plugin::OutOfTree(name) => {
            profile
                .args
                .stand_ins
                .get(&name)
                .into_iter()
                .for_each(|labels| *nodes &= world.nodes.with_labels(labels));
        }
        _ => {}
    }
}

impl<'w> Neighbours<'w> {
    fn count(&mut self, pod: &Pod, other: &Pod, node: NodeId, sign: i64, world: &'w World) {
        if let Some(ports) = &mut self.ports {
            ports.count(other, node, sign, &world.behaviour);
        }
        if let Some(affinity) = &mut self.affinity {
            affinity.count(pod, other, std::iter::once(node), sign, world);
        }
    }

    /// Lists every cohort whose coming or going could change what these filters say.
    pub fn concern(&self, pod: &Pod, index: &PodIndex, found: &mut Vec<CohortId>) {
        self.ports.iter().for_each(|ports| ports.concern(index, found));
        self.spread.iter().for_each(|constraint| constraint.concern(index, found));
        if self.affinity.is_some() {
            Required::concern(pod, index, found);
        }
    }

    fn spread_reason(&self, node: NodeId) -> Option<Reason> {
        self.spread.iter().find_map(|constraint| constraint.reason(node))
    }

    fn affinity_reason(&self, node: NodeId) -> Option<Reason> {
        self.affinity.as_ref()?.reason(node)
    }

    /// Whether the filters that count over topology domains pass the node.
    pub fn domains_admit(&self, node: NodeId) -> bool {
        self.spread_reason(node).is_none() && self.affinity_reason(node).is_none()
    }

    pub fn tallies(&self) -> impl Iterator<Item = &DomainCounts<'w>> {
        self.spread
            .iter()
            .map(|constraint| &constraint.tally)
            .chain(self.affinity.iter().flat_map(Required::tallies))
    }

    pub fn wants_ports(&self) -> bool {
        self.ports.is_some()
    }
}
