//! The question that every command asks: would nodes come for these pods?

use std::sync::Arc;

use itertools::Itertools;

use super::autoscaler::Autoscaler;
use super::daemons::Load;
use super::decide::{Attempt, Candidate};
use super::group::NodeGroup;
use super::plan::Plan;
use super::relaxation::Relaxation;
use super::topology::{self, Surroundings};
use super::volumes::{self, Reach};
use super::{Launch, Outlook, Refusal, Stage};
use crate::admit::pod::{Admitted, IncomingPod};
use crate::model::node_labels::{self, NODE_POOL};
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{Labels, Pod, Sym, Taint, WorkloadKind};
use crate::sim::{NodeId, Reason, Scheduler};

/// What is worked out once for pods that are alike.
struct Batch<'p> {
    incoming: &'p IncomingPod,
    load: Load,
    ways: &'p [Reach],
    /// In the order in which they are tried.
    steps: Vec<Step<'p>>,
    /// Of the autoscalers that do not look at the pod.
    ignored: Vec<Refusal>,
    /// Nodes that only the pod's spread keeps it from. They matter once a new node has taken a pod.
    skewed: Option<Vec<NodeId>>,
    /// Planned nodes before this one have been filled.
    first_open: usize,
}

/// One form of the pod, for one autoscaler.
struct Step<'p> {
    autoscaler: &'static dyn Autoscaler,
    relaxation: Relaxation<'p>,
    /// Worked out when the pod first gets this far.
    attempt: Option<Attempt<'p>>,
}

impl<'a> Plan<'a> {
    /// Finds new nodes for pods that the scheduler could not place, beside those that earlier calls planned.
    /// A pod that fits an existing node once a new one evens out its spread is placed there.
    pub fn would_launch(&mut self, pods: &Admitted, scheduler: &mut Scheduler) -> Launch {
        match scheduler.quota_headroom(pods.shared()) {
            // A pod that a quota refuses is never created, so no autoscaler sees it.
            Some((created, refusal)) if created < pods.count => {
                let refused = Launch { reason: refusal.cause, ..Launch::default() };
                self.launch_for_all(&pods.after(0, created), scheduler).and(refused)
            }
            _ => self.launch_for_all(pods, scheduler),
        }
    }

    fn launch_for_all(&mut self, pods: &Admitted, scheduler: &mut Scheduler) -> Launch {
        let mut launch = Launch { outlook: Outlook::Yes, ..Launch::default() };
        let at_once = if pods.replicas_differ() { 1 } else { pods.count.max(1) };
        for first in (0..pods.count).step_by(at_once as usize) {
            let incoming = pods.replica(first, &self.world.cluster);
            let has_own_volumes =
                !incoming.pod.volumes.is_empty() && incoming.new_claims.is_empty();
            // Only a replica's own, existing volumes can stop it and not the next.
            if !self.place_alike(&incoming, at_once, scheduler, &mut launch) && !has_own_volumes {
                break;
            }
        }
        launch
    }

    fn place_alike(
        &mut self,
        incoming: &IncomingPod,
        count: u32,
        scheduler: &mut Scheduler,
        launch: &mut Launch,
    ) -> bool {
        let ways = match self.ways_to_reach_volumes(incoming, scheduler) {
            Ok(ways) => ways,
            Err(why) => {
                launch.refuse(vec![Refusal::of_all(why)]);
                return false;
            }
        };
        let mut batch = self.batch_of(incoming, &ways);
        for _ in 0..count {
            let labels = match self.place_one(&mut batch, scheduler, launch) {
                Ok(labels) => labels,
                Err(refusals) => {
                    self.answer_without_group(&incoming.pod, count, refusals, launch);
                    return false;
                }
            };
            if self.stops_at_doubt && launch.outlook < Outlook::Yes {
                return false;
            }
            launch.pods += u32::from(launch.outlook != Outlook::Unlikely);
            let attempts = batch.steps.iter_mut().filter_map(|step| step.attempt.as_mut());
            attempts.flat_map(|attempt| &mut attempt.rules).for_each(|rule| rule.record(&labels));
        }
        true
    }

    /// Or why no new node can help the pod.
    fn ways_to_reach_volumes(
        &self,
        incoming: &IncomingPod,
        scheduler: &Scheduler,
    ) -> Result<Vec<Reach>, String> {
        let (pod, world) = (&*incoming.pod, self.world);
        if pod.node.is_some() || pod.workload.class() == WorkloadKind::DaemonSet {
            return Err("it is tied to a node that exists".to_owned());
        }
        let ways =
            volumes::ways_to_reach(incoming, &world.cluster, &self.provisioner.policy.noise)?;
        let is_beyond_nodes =
            |it: &Reason| matches!(it, Reason::Claim(_) | Reason::SinglePodClaimInUse(_));
        if !pod.volumes.is_empty()
            && let Some((_, reasons)) =
                scheduler.reasons_on(incoming, 0..world.nodes.count()).next()
            && let Some(reason) = reasons.into_iter().find(is_beyond_nodes)
        {
            return Err(reason.message(&world.behaviour).into_owned());
        }
        Ok(ways)
    }

    fn batch_of<'p>(&self, incoming: &'p IncomingPod, ways: &'p [Reach]) -> Batch<'p> {
        let (mut steps, mut ignored) = (Vec::new(), Vec::new());
        let autoscalers = self.provisioner.groups.iter().map(|group| group.autoscaler);
        for autoscaler in autoscalers.dedup_by(|a, b| a.name() == b.name()) {
            let step = |relaxation| Step { autoscaler, relaxation, attempt: None };
            match autoscaler.relaxations(&incoming.pod) {
                Ok(relaxations) => steps.extend(relaxations.into_iter().map(step)),
                Err(why) => ignored.push(Refusal::of_all(why)),
            }
        }
        let load = Load::of(&incoming.pod, self.world);
        Batch { incoming, load, ways, steps, ignored, skewed: None, first_open: 0 }
    }

    /// Gives the labels of the pod's node. Once one pod's node is in doubt, an equally doubtful one will do.
    fn place_one(
        &mut self,
        batch: &mut Batch,
        scheduler: &mut Scheduler,
        launch: &mut Launch,
    ) -> Result<Labels, Vec<Refusal>> {
        let good_enough = launch.outlook.max(Outlook::Unlikely);
        let mut best: Option<(&'a NodeGroup, Candidate, usize)> = None;
        let mut refusals = batch.ignored.clone();
        let mut gave_up = None;
        'steps: for step in 0..batch.steps.len() {
            let Step { autoscaler, relaxation, attempt } = &mut batch.steps[step];
            let autoscaler = *autoscaler;
            if gave_up == Some(autoscaler.name()) {
                continue;
            }
            let attempt = &*attempt.get_or_insert_with(|| {
                self.attempt(autoscaler, batch.incoming, relaxation.clone(), batch.ways, scheduler)
            });
            if launch.pods > 0
                && let Some(node) =
                    onto_skewed_node(batch.incoming, attempt, &mut batch.skewed, scheduler)
            {
                return Ok(node_labels::with_aliases(&self.world.nodes.get(node).labels));
            }
            for index in batch.first_open..self.nodes.len() {
                let node = &self.nodes[index];
                if node.group.is_run_by(autoscaler)
                    && node.candidate.outlook >= good_enough
                    && self.join(index, attempt, &batch.load)
                {
                    return Ok(self.seat(index, &batch.incoming.pod, launch));
                }
            }
            for group in self.provisioner.groups.iter().filter(|it| it.is_run_by(autoscaler)) {
                match autoscaler.answer(&self.question(group, &batch.load), attempt, scheduler) {
                    Ok(candidate) => {
                        let is_settled = candidate.outlook >= good_enough;
                        if best.as_ref().is_none_or(|(_, best, _)| candidate.outlook > best.outlook)
                        {
                            best = Some((group, candidate, step));
                        }
                        if is_settled {
                            break 'steps;
                        }
                    }
                    Err(refusal) => {
                        let is_final = refusal.stage == Stage::Final;
                        // The refusal that came furthest is the real obstacle.
                        refusals.retain(|it| it.group != refusal.group || it.stage > refusal.stage);
                        if refusals.iter().all(|it| it.group != refusal.group) {
                            refusals.push(refusal);
                        }
                        if is_final {
                            gave_up = Some(autoscaler.name());
                            continue 'steps;
                        }
                    }
                }
            }
        }
        let Some((group, candidate, step)) = best else { return Err(refusals) };
        if self.is_full() {
            return Err(refusals);
        }
        let Some(attempt) = &batch.steps[step].attempt else { return Err(refusals) };
        if launch.pool.is_none() {
            let machines = self.question(group, &batch.load).machines();
            let names = candidate.machines.iter().map(|it| machines[*it].name);
            launch.instance_types = names.filter(|name| !name.is_empty()).unique().collect();
        }
        if candidate.outlook < Outlook::Yes && launch.refusals.is_empty() {
            launch.refusals = refusals;
        }
        let index = self.open(group, candidate, attempt, &batch.load);
        launch.nodes.push(group.pool.name);
        // Under a spread, a node that was passed over may take the next pod.
        let domains =
            if attempt.rules.is_empty() { 0 } else { group.zones.keys().count().max(2) * 2 };
        batch.first_open = index.saturating_sub(domains);
        Ok(self.seat(index, &batch.incoming.pod, launch))
    }

    fn attempt<'p>(
        &self,
        autoscaler: &dyn Autoscaler,
        incoming: &'p IncomingPod,
        relaxation: Relaxation<'p>,
        ways: &'p [Reach],
        scheduler: &Scheduler,
    ) -> Attempt<'p> {
        let on_nodes = self
            .nodes
            .iter()
            .flat_map(|node| node.pods.iter().map(|(pod, count)| (pod, *count, &node.labels)));
        let offered = |key: Sym, passes: &dyn Fn(&[Taint]) -> bool| {
            let groups = self.provisioner.groups.iter().filter(|it| it.is_run_by(autoscaler));
            let groups = groups.filter(|it| it.closed.is_none() && passes(&it.taints));
            let domains = groups.flat_map(|group| {
                autoscaler.domains_in_advance(&self.question(group, &Load::default()), key)
            });
            domains.filter(|it| key != *ZONE || !self.lost_zones.contains(it)).collect()
        };
        let around =
            Surroundings { scheduler, planned: &on_nodes.collect_vec(), offered: &offered };
        let rules = topology::rules_for(&relaxation, &around);
        let (required, wanted) = (relaxation.required(), relaxation.wanted());
        Attempt { incoming, relaxation, ways, required, wanted, rules }
    }

    fn seat(&mut self, index: usize, pod: &Arc<Pod>, launch: &mut Launch) -> Labels {
        let node = &mut self.nodes[index];
        match node.pods.last_mut() {
            Some((last, count)) if Arc::ptr_eq(last, pod) => *count += 1,
            _ => node.pods.push((pod.clone(), 1)),
        }
        let (outlook, title) = (node.candidate.outlook, &node.group.title);
        if outlook < launch.outlook || launch.reason.is_empty() {
            launch.outlook = launch.outlook.min(outlook);
            launch.reason = match &node.candidate.doubt {
                Some(doubt) => format!("{title} might launch a node, but {doubt}"),
                None => format!("{title} would launch a node"),
            };
        }
        launch.pool.get_or_insert(node.group.pool.name);
        if let Some(zone) = node.labels.get(*ZONE).filter(|zone| !launch.zones.contains(zone)) {
            launch.zones.push(zone);
        }
        node.labels.clone()
    }

    /// No known group takes the pod. It may still name an elastic pool of which nothing was read, not even a node.
    fn answer_without_group(
        &self,
        pod: &Pod,
        count: u32,
        mut refusals: Vec<Refusal>,
        launch: &mut Launch,
    ) {
        let provisioner = self.provisioner;
        for relaxation in Relaxation::for_filters(pod) {
            for (key, values) in
                relaxation.required().iter().filter(|(key, _)| provisioner.names_pools(*key))
            {
                let is_unknown = |name: &&Sym| {
                    self.world.nodes.label(key).domain_named(**name).is_none()
                        && provisioner
                            .groups
                            .iter()
                            .all(|it| it.pool.name != **name && it.name != **name)
                };
                let Some(name) = values.listed().and_then(|names| names.iter().find(is_unknown))
                else {
                    continue;
                };
                if provisioner.policy.is_elastic(*name)
                    || (key.starts_with("karpenter.sh/") && !provisioner.reads_node_pools)
                {
                    if launch.outlook >= Outlook::Likely {
                        launch.outlook = Outlook::Likely;
                        launch.reason = format!(
                            "pool {name} might launch a node, but {}",
                            super::unseen::UNREAD
                        );
                    }
                    launch.pool.get_or_insert(*name);
                    launch.pods += count;
                    return;
                }
                if key == *NODE_POOL && refusals.iter().all(|it| it.stage <= Stage::Traits) {
                    refusals.push(Refusal::of_all(format!("no NodePool is called {name}")));
                }
            }
        }
        launch.refuse(refusals);
    }
}

fn is_skew(reason: &Reason) -> bool {
    matches!(reason, Reason::Skew { key, .. } if *key != *HOSTNAME)
}

fn skewed_nodes(incoming: &IncomingPod, scheduler: &Scheduler) -> Vec<NodeId> {
    if !incoming.pod.spec.spread.iter().any(|it| it.is_hard() && it.topology_key != *HOSTNAME) {
        return Vec::new();
    }
    let answers = scheduler.reasons_on(incoming, scheduler.candidates(incoming).into_ones());
    answers.filter(|(_, reasons)| reasons.iter().all(is_skew)).map(|(node, _)| node).collect()
}

fn onto_skewed_node(
    incoming: &IncomingPod,
    attempt: &Attempt,
    skewed: &mut Option<Vec<NodeId>>,
    scheduler: &mut Scheduler,
) -> Option<NodeId> {
    let skewed = skewed.get_or_insert_with(|| skewed_nodes(incoming, scheduler));
    let nodes = &scheduler.world().nodes;
    let is_even = |node: &NodeId| {
        attempt.rules.iter().all(|it| it.allows(&nodes.get(*node).labels, &attempt.required))
    };
    while let Some(at) = skewed.iter().position(is_even) {
        let node = skewed[at];
        if scheduler
            .reasons_on(incoming, [node].into_iter())
            .all(|(_, reasons)| reasons.iter().all(is_skew))
        {
            scheduler.assume_pod(&incoming.pod, node);
            return Some(node);
        }
        skewed.swap_remove(at);
    }
    None
}
