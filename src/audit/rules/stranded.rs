//! `stranded`: the cluster's own status says that a workload is down, and has been for longer than the grace.

use crate::audit::{Emphasis, Finding, Rule};
use crate::model::{Cluster, Hindrance, Kind, Pod};
use crate::trial::blame::blame;
use crate::trial::demand::Demand;
use crate::trial::down::Down;
use crate::trial::obstacle::{self, because};
use crate::trial::{Case, Trial, Trials};

/// One workload that is down, beside the baseline.
pub struct Outage<'a> {
    case: &'a Case<'a>,
    pub down: Down<'a>,
}

impl<'a> Outage<'a> {
    pub fn of(case: &'a Case<'a>) -> Option<Self> {
        Some(Self { case, down: Down::of(case.workload, &case.worlds.current)? })
    }

    /// Without a baseline nothing is news, since there is nothing to hold the cluster to.
    pub fn is_news(&self) -> bool {
        let baseline = self.case.worlds.baseline;
        !self.down.is_meant_to_wait()
            && baseline.is_some_and(|baseline| !self.was_as_bad_in(baseline))
    }

    pub fn finding<'t>(&self, trials: &'t Trials<'t>, now: &Trial) -> Finding {
        let causes = if self.is_news() { blame(&self.down.subject(), trials) } else { Vec::new() };
        let is_drift_to_blame =
            causes.iter().any(|cause| !self.case.worlds.drifts[*cause].is_state());
        let is_error =
            self.is_news() && (is_drift_to_blame || !self.is_crowded_out_here_and_there(now));
        let message =
            because(self.down.effect(), self.simulated_reason(now).or_else(|| self.down.reason()));
        Finding {
            causes,
            emphasis: Emphasis::expected_if(!is_error),
            ..Finding::about(self.case.workload, Rule::Stranded, message)
        }
    }

    /// Of the pod itself, which may differ from the template.
    fn simulated_reason(&self, now: &Trial) -> Option<String> {
        let (_, pod) = self
            .down
            .pod
            .filter(|(_, pod)| pod.node.is_none() && pod.spec.scheduling_gates.is_empty())?;
        now.world.profile_for(&pod.spec)?;
        let demand = Demand::of(&self.down.subject(), &now.world).ok()?;
        let mut scheduler = demand.scheduler(&now.world);
        scheduler.place(&demand.admitted).stuck?;
        let own_node = pod.daemon_node.and_then(|name| now.world.nodes.named(name));
        obstacle::of_pod(now, &scheduler, demand.admitted.shared(), &now.world.nodes.only(own_node))
    }

    /// An autoscaler packs its nodes so tightly that a DaemonSet's late pod often finds one of them full.
    fn is_crowded_out_here_and_there(&self, now: &Trial) -> bool {
        let (world, workload) = (&now.world, self.case.workload);
        if !workload.is_daemon_set() || self.down.stranded.hindrance != Hindrance::NoNode {
            return false;
        }
        let mut waiting =
            world.pods_of(workload.id).map(|(_, pod)| pod).filter(|pod| pod.node.is_none());
        let lacks_room_on_elastic_node = |pod: &Pod| {
            let node = pod.daemon_node.and_then(|name| world.nodes.named(name));
            let is_about_room = |message: &str| {
                message.contains("Insufficient") || message.contains("Too many pods")
            };
            node.is_some_and(|node| world.nodes.elastic.contains(node))
                && pod.scheduler_message.is_none_or(|message| is_about_room(&message))
        };
        let running = self.case.worlds.running(workload.id).count() as u32;
        self.down.stranded.pods <= running.div_ceil(4) && waiting.all(lacks_room_on_elastic_node)
    }

    /// Whether no more of its pods ran then, and at least half as many were held up. A baseline that is too old to
    /// tell says no.
    fn was_as_bad_in(&self, baseline: &Cluster) -> bool {
        let (id, now) = (self.case.workload.id, self.down.stranded);
        let pods = baseline
            .coverage
            .holds_all_in(Kind::Pod, id.namespace)
            .then(|| baseline.pods_as_read(id));
        let count =
            |test: fn(&Pod) -> bool| Some(pods?.iter().filter(|pod| test(pod)).count() as u32);
        let (held_up, started) = match baseline.stranding.workloads.get(&id) {
            Some(then) => (Some(then.pods), then.started.or_else(|| count(Pod::has_started))),
            None if baseline.stranding.is_known => return false,
            // A baseline without times still shows which pods had no node.
            None => (count(|pod| pod.node.is_none()), count(Pod::has_started)),
        };
        let runs_fewer = started.zip(now.started).is_some_and(|(then, now)| now < then);
        !runs_fewer && held_up.is_some_and(|then| then.saturating_mul(2) >= now.pods)
    }
}
