//! Puts the cluster back to the moment before a binding, and asks the simulator about that pod.
//!
//! The scheduler binds in the background, so bindings arrive out of order, and it learns of deletions late. A binding
//! is therefore tried in three states: as the events came, and with every race decided for it or against it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::alternatives::ALTERNATIVES;
use super::{Comparison, Record};
use crate::admit::pod::Admitted;
use crate::model::profile::{Plugin, Profile};
use crate::model::{Cluster, ObjectId, Pod, Sym};
use crate::policy::Policy;
use crate::sim::{NodeId, Scheduler, TieBreak, World};

/// Events this close together may have reached the scheduler in either order.
const RACE: Duration = Duration::from_secs(1);
/// Scores this close are a tie: about what one more small pod does to a node.
const TOLERANCE: i64 = 2;
/// Bounds the work before one audit. Of a larger burst, evenly spaced bindings are compared.
const MOST_AT_ONCE: usize = 200;

/// A pod's time on a node, where its start or its end is recent.
pub struct Stay {
    pub pod: Pod,
    /// Absent if it was there before the history began.
    pub arrived: Option<Instant>,
    pub left: Option<Instant>,
    /// A scheduler chose the node by scoring, and that has yet to be compared.
    pub is_due: bool,
}

/// What happened lately. No two of its moments are equal.
#[derive(Default)]
pub struct History {
    pub stays: Vec<Stay>,
    /// When each last changed. What such a node was at a binding is not known.
    pub changed_nodes: FxHashMap<Sym, Instant>,
}

#[derive(Clone, Copy)]
enum Races {
    AsSeen,
    OthersFullest,
    OthersEmptiest,
}

/// The cluster with every stay on its node at once. The stays are its first pods.
struct Replay<'a> {
    history: &'a History,
    world: World,
    /// The same under each of the alternatives.
    alternatives: Vec<World>,
}

impl History {
    /// Compares the bindings whose races are over, and forgets what no later one can race with.
    pub fn compare(
        &mut self,
        cluster: &Cluster,
        policy: &Policy,
        now: Instant,
        record: &mut Record,
    ) {
        record.keep_only(crate::admit::profile::profiles(cluster, policy).iter());
        let is_ripe = |stay: &Stay| stay.is_due && stay.arrived.is_some_and(|at| at + RACE <= now);
        let ripe: Vec<_> = (0..self.stays.len()).filter(|at| is_ripe(&self.stays[*at])).collect();
        if !ripe.is_empty() {
            let replay = Replay::new(self, cluster, policy);
            let chosen = ripe.par_iter().step_by(ripe.len().div_ceil(MOST_AT_ONCE));
            let compared: Vec<_> = chosen.filter_map(|at| replay.compare(*at)).collect();
            compared.into_iter().for_each(|(profile, comparison)| record.add(profile, comparison));
        }
        ripe.into_iter().for_each(|at| self.stays[at].is_due = false);
        let is_recent = |moment: Instant| moment + 2 * RACE > now;
        self.stays.retain(|stay| stay.left.or(stay.arrived).is_some_and(is_recent));
        self.changed_nodes.retain(|_, moment| is_recent(*moment));
    }

    pub fn has_due(&self) -> bool {
        self.stays.iter().any(|stay| stay.is_due)
    }
}

impl<'a> Replay<'a> {
    fn new(history: &'a History, cluster: &Cluster, policy: &Policy) -> Self {
        let staying: FxHashSet<ObjectId> = history.stays.iter().map(|stay| stay.pod.id).collect();
        let settled =
            cluster.pods.iter().filter(|it| it.node.is_some() && !staying.contains(&it.id));
        let pods = history.stays.iter().map(|stay| &stay.pod).chain(settled).cloned().collect();
        let world = World::new(Cluster { pods: Arc::new(pods), ..cluster.clone() }, policy);
        let alternatives = ALTERNATIVES.iter().map(|alternative| {
            let mut other = world.clone();
            other.profiles = Arc::new(world.profiles.edited(alternative.edit));
            other
        });
        Self { history, alternatives: alternatives.collect(), world }
    }

    /// None for a binding that shows nothing about scoring.
    fn compare(&self, binding: usize) -> Option<(&Profile, Comparison)> {
        let pod = &self.history.stays[binding].pod;
        let profile = self.world.profile_for(&pod.spec).filter(|it| is_simulated_in_full(it))?;
        if self.agrees(&self.world, binding)? {
            return Some((profile, Comparison::Agrees));
        }
        let explains = |at: &usize| self.agrees(&self.alternatives[*at], binding) == Some(true);
        let explained_by = (0..ALTERNATIVES.len()).filter(explains).collect();
        Some((profile, Comparison::Disagrees(explained_by)))
    }

    fn agrees(&self, world: &World, binding: usize) -> Option<bool> {
        let is_best = |races| self.could_be_best(world, binding, races);
        let agrees_as_seen = is_best(Races::AsSeen)?;
        let others = [Races::OthersFullest, Races::OthersEmptiest];
        // With no choice left in such a state, the node that was chosen is as good as any.
        Some(agrees_as_seen || others.into_iter().any(|races| is_best(races) != Some(false)))
    }

    /// Whether the node that was chosen beats all those of some sample. None if there was no choice to make.
    fn could_be_best(&self, world: &World, binding: usize, races: Races) -> Option<bool> {
        let own = &self.history.stays[binding];
        let (moment, chosen) = (own.arrived?, world.nodes.named(own.pod.node?)?);
        let unsettled: FxHashSet<NodeId> = (self.history.changed_nodes.iter())
            .filter(|(_, changed)| **changed + RACE > moment)
            .filter_map(|(name, _)| world.nodes.named(*name))
            .collect();
        let mut scheduler = Scheduler::new(world, TieBreak::Together);
        for (id, stay) in self.history.stays.iter().enumerate() {
            if !races.count(stay, moment, stay.pod.node == own.pod.node) {
                scheduler.remove_pod(id);
            }
        }
        let incoming = Admitted::existing(&own.pod, &world.cluster).replica(0, &world.cluster);
        let nodes = scheduler.examine(&incoming).nodes;
        let feasible = || nodes.iter().enumerate().filter(|(_, node)| node.is_feasible());
        if unsettled.contains(&chosen)
            || !nodes.get(chosen)?.is_feasible()
            || feasible().count() < 2
        {
            return None;
        }
        let bar = nodes[chosen].total() + TOLERANCE;
        let better = feasible().filter(|(id, it)| it.total() > bar && !unsettled.contains(id));
        let sample = sample_size(nodes.len(), world.profile_for(&own.pod.spec)?);
        let unscored =
            (feasible().count() + unsettled.len()).min(nodes.len()).saturating_sub(sample);
        Some(better.count() <= unscored)
    }
}

impl Races {
    /// Whether a pod is on its node for a binding at `moment`.
    fn count(self, stay: &Stay, moment: Instant, is_on_chosen_node: bool) -> bool {
        let came_first = stay.arrived.is_none_or(|at| at < moment);
        let may_have_come = stay.arrived.is_none_or(|at| at <= moment + RACE);
        let surely_came = stay.arrived.is_none_or(|at| at + RACE < moment);
        let may_remain = stay.left.is_none_or(|at| at + RACE >= moment);
        let surely_remains = stay.left.is_none_or(|at| at > moment + RACE);
        // In whichever order they were placed, the third pod to arrive on a node found two there.
        match (self, is_on_chosen_node) {
            (Self::AsSeen, _) => came_first && stay.left.is_none_or(|at| at > moment),
            (Self::OthersFullest, true) => came_first && surely_remains,
            (Self::OthersFullest, false) => may_have_come && may_remain,
            (Self::OthersEmptiest, true) => came_first && may_remain,
            (Self::OthersEmptiest, false) => surely_came && surely_remains,
        }
    }
}

/// An extender or an out-of-tree plugin may prefer any node.
fn is_simulated_in_full(profile: &Profile) -> bool {
    let mut plugins = profile.plugins.values().flatten();
    !profile.assumed
        && profile.extender_urls.is_empty()
        && !plugins.any(|enabled| matches!(enabled.plugin, Plugin::OutOfTree(_)))
}

/// How many feasible nodes the scheduler finds before it stops looking, and scores.
fn sample_size(nodes: usize, profile: &Profile) -> usize {
    let percent = match usize::try_from(profile.percentage_of_nodes_to_score) {
        Ok(stated) if stated > 0 => stated,
        _ => 50usize.saturating_sub(nodes / 125).max(5),
    };
    (nodes * percent / 100).max(100)
}
