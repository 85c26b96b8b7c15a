//! One pod compiled against one world: its PreFilter results, and its filters in the profile's order.

use std::collections::BTreeSet;
use std::sync::Arc;

use smallvec::SmallVec;

use super::filter::{Filter, Scope};
use super::filters::Filters;
use super::plugins::topology_spread::Constraints;
use super::state::State;
use super::{Footprint, NodeId, NodeSet, PodId, Reason, Rejection, World};
use crate::admit::pod::IncomingPod;
use crate::model::profile::{Plugin, Point, Profile};
use crate::model::{Pod, Sym};

pub struct CycleState<'w> {
    pub pod: Arc<Pod>,
    pub profile: &'w Profile,
    pub footprint: Footprint,
    pub constraints: Constraints,
    pub filters: Filters<'w>,
    /// The profile's filters that do not skip the pod, in its order.
    active: SmallVec<[(Plugin, Scope); 8]>,
}

/// The nodes that PreFilter plugins allow by name.
pub struct PreFilterResult {
    pub nodes: NodeSet,
    pub by: Vec<Plugin>,
}

impl<'w> CycleState<'w> {
    pub fn new(incoming: &IncomingPod, profile: &'w Profile, state: &State<'w>) -> Self {
        let (pod, world) = (incoming.pod.clone(), state.world);
        let footprint = Footprint::of(&pod.spec, &world.behaviour);
        let constraints = Constraints::of(incoming, &profile.args, world);
        let filters = Filters::new(incoming, &footprint, &constraints, profile, state);
        let plugins = profile.at(Point::Filter).iter().map(|enabled| enabled.plugin);
        let active = plugins.filter_map(|it| Some((it, filters.get(it)?.scope()))).collect();
        Self { pod, profile, footprint, constraints, filters, active }
    }

    /// The filters that judge this pod, in the profile's order.
    pub fn active(&self) -> impl Iterator<Item = (Plugin, &dyn Filter<'w>)> {
        self.active.iter().filter_map(|(plugin, _)| Some((*plugin, self.filters.get(*plugin)?)))
    }

    pub fn active_in(&self, scope: Scope) -> impl Iterator<Item = &dyn Filter<'w>> {
        let in_scope = self.active.iter().filter(move |(_, own)| *own == scope);
        in_scope.filter_map(|(plugin, _)| self.filters.get(*plugin))
    }

    /// Whether placing one replica leaves all this valid for the next.
    pub fn outlasts_a_placement(&self) -> bool {
        let mut outlasts = true;
        self.filters.for_each(|filter| outlasts &= filter.scope() != Scope::Cluster);
        outlasts
    }

    /// As `outlasts_a_placement`, for a next replica that has a name and new claims of its own.
    pub fn can_pass_on(&self) -> bool {
        let is_local = |&(plugin, scope): &(Plugin, Scope)| {
            scope != Scope::Cluster || plugin == Plugin::VolumeBinding
        };
        self.active.iter().all(is_local)
            && self.filters.claims.is_none()
            && self.filters.binding.as_ref().is_none_or(|binding| binding.is_local())
    }

    pub fn pass_on(&mut self, next: &IncomingPod, state: &State<'w>) {
        self.pod = next.pod.clone();
        self.filters.compile_volumes(next, state);
    }

    /// Runs the PreFilters: they reject the pod outright, narrow the search, or neither.
    pub fn pre_filter(&self, world: &World) -> Result<Option<PreFilterResult>, Rejection> {
        let (mut names, mut by) = (None::<BTreeSet<Sym>>, Vec::new());
        for plugin in self.profile.at(Point::PreFilter).iter().map(|enabled| enabled.plugin) {
            let Some(filter) = self.filters.get(plugin) else { continue };
            let allowed = filter.pre_filter().map_err(|reason| Rejection::of(plugin, reason))?;
            let Some(allowed) = allowed else { continue };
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

    /// The nodes that pass every filter but those that count over topology domains.
    pub fn candidates(&self, state: &State<'w>) -> NodeSet {
        let mut candidates = self.searched_nodes(state);
        // The cheapest first, so that the others see fewer nodes.
        for scope in [Scope::Node, Scope::PodsOnNode, Scope::Cluster] {
            self.active_in(scope).for_each(|filter| filter.retain(&mut candidates, state));
        }
        candidates
    }

    /// The nodes on which the filters run.
    pub fn searched_nodes(&self, state: &State) -> NodeSet {
        let mut nodes = match self.pre_filter(state.world) {
            Ok(None) => (*state.open).clone(),
            Ok(Some(narrowing)) => &narrowing.nodes & &*state.open,
            Err(_) => state.world.nodes.none(),
        };
        state.cordoned.iter().for_each(|node| nodes.remove(*node));
        nodes
    }

    /// Every filter that turns the node down, in the profile's order.
    pub fn rejections<'a>(
        &'a self,
        node: NodeId,
        state: &'a State<'w>,
    ) -> impl Iterator<Item = Rejection> + use<'a, 'w> {
        let answers = self.active().map(move |(plugin, filter)| Rejection {
            plugin,
            reasons: filter.reasons(node, state),
        });
        answers.filter(|rejection| !rejection.reasons.is_empty())
    }

    /// Asks `judge` with the node's nominated pods in place and, if it finds nothing, again without them.
    pub fn with_nominees<T>(
        &mut self,
        node: NodeId,
        state: &mut State<'w>,
        judge: impl Fn(&Self, &State<'w>) -> Option<T>,
    ) -> Option<T> {
        let nominees = state.nominees(node, &self.pod);
        if nominees.is_empty() {
            return judge(self, state);
        }
        let ports = self.filters.ports.clone();
        nominees.iter().for_each(|nominee| self.set_present(*nominee, node, true, state));
        let verdict = judge(self, state);
        nominees.iter().for_each(|nominee| self.set_present(*nominee, node, false, state));
        // Taking a pod away again frees a port even if another pod holds it too.
        self.filters.ports = ports;
        verdict.or_else(|| judge(self, state))
    }

    /// The scheduler's verdict on a node: its first failing filter.
    pub fn verdict(&mut self, node: NodeId, state: &mut State<'w>) -> Option<Rejection> {
        self.with_nominees(node, state, |cycle, state| cycle.rejections(node, state).next())
    }

    /// The error with which some node ends the attempt, even if others would take the pod.
    pub fn error(&mut self, state: &mut State<'w>) -> Option<Rejection> {
        if !self.active().any(|(_, filter)| filter.may_err()) {
            return None;
        }
        let searched = self.searched_nodes(state);
        let mut verdicts = searched.ones().filter_map(|node| self.verdict(node, state));
        verdicts.find(|rejection| matches!(rejection.reasons[0], Reason::Error(_)))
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
        let (pod, world) = (&self.pod, state.world);
        self.filters.for_each_mut(|filter| filter.count_trial(pod, other, node, sign, world));
    }

    /// Counts a replica of the pod itself.
    pub fn count_placed(&mut self, node: NodeId, world: &'w World) {
        self.filters.for_each_mut(|filter| filter.count_placed(&self.pod, node, world));
    }
}
