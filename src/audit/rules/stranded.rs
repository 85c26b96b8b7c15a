//! `stranded`: the cluster's own status says that a workload is down, and has been for longer than the grace.

use jiff::Timestamp;

use crate::audit::{Emphasis, Finding, Rule, count};
use crate::drift::workloads::is_configuration;
use crate::model::well_known::DEFAULT_SCHEDULER;
use crate::model::{Cluster, Kind, Pod, Stranded, WorkloadKind};
use crate::sim::PodId;
use crate::trial::blame::blame;
use crate::trial::demand::{Demand, Explained};
use crate::trial::obstacle::{self, because};
use crate::trial::{Case, Trial, Trials};

/// One workload that is stranded.
pub struct Outage<'a> {
    case: &'a Case<'a>,
    stranded: &'a Stranded,
    /// The pod that has waited longest.
    pod: Option<(PodId, &'a Pod)>,
}

/// What the baseline says of an outage.
#[derive(PartialEq)]
enum History {
    New,
    /// It was about as bad then, or there is no baseline to hold it to.
    Old,
    Unknown,
}

impl<'a> Outage<'a> {
    pub fn of(case: &'a Case<'a>) -> Option<Self> {
        let (world, id) = (&case.worlds.current, case.workload.id);
        let stranded = world.cluster.stranding.workloads.get(&id)?;
        let pod = world.pods_of(id).find(|(_, pod)| Some(pod.id.name) == stranded.pod);
        // An edit may have taken the pod away, and a config-only snapshot has only a count.
        (pod.is_some() || stranded.refusal.is_some()).then_some(Self { case, stranded, pod })
    }

    /// Whether it is worth looking for a change of state that broke the workload.
    pub fn is_news(&self) -> bool {
        !self.is_meant_to_wait() && self.history() != History::Old
    }

    pub fn finding<'t>(&self, trials: &'t Trials<'t>, now: &Trial) -> Finding {
        let causes = if self.is_news() { blame(&self.subject(), trials) } else { Vec::new() };
        let drifts = self.case.worlds.drifts;
        let is_error = match self.history() {
            _ if self.is_meant_to_wait() => false,
            _ if self.is_crowded_out_here_and_there(now) => {
                causes.iter().any(|it| !drifts[*it].is_state())
            }
            History::New => true,
            History::Old => false,
            History::Unknown => !causes.is_empty(),
        };
        Finding {
            causes,
            emphasis: if is_error { Emphasis::Usual } else { Emphasis::Expected },
            ..Finding::about(
                self.case.workload,
                Rule::Stranded,
                because(self.effect(), self.reason(now)),
            )
        }
    }

    /// Such as `2 pods Pending since 2026-01-05 08:00 UTC`. A duration would make a new message each minute.
    pub fn effect(&self) -> String {
        let pods = count(self.stranded.pods as usize, "pod");
        let since = self.stranded.since.and_then(|second| Timestamp::from_second(second).ok());
        let since = since.map(|it| it.strftime(" since %F %R UTC").to_string()).unwrap_or_default();
        match self.pod.map(|(_, pod)| pod.node) {
            None => format!("{pods} refused{since}"),
            Some(None) => format!("{pods} Pending{since}"),
            Some(Some(_)) => format!("{pods} down{since}"),
        }
    }

    fn subject(&self) -> Explained {
        match self.pod {
            Some((id, _)) => Explained::Pod(id),
            None => Explained::Workload(self.case.workload.clone()),
        }
    }

    /// Of the pod itself, which may differ from the template.
    fn reason(&self, now: &Trial) -> Option<String> {
        let Some((_, pod)) = self.pod else {
            return self.stranded.refusal.map(|it| it.to_string());
        };
        if let Some(node) = pod.node {
            return Some(format!(
                "node {node} is unreachable, and a StatefulSet does not replace {} until that node is deleted",
                pod.id.name
            ));
        }
        if let Some(gate) = pod.spec.scheduling_gates.first() {
            return Some(format!("held by the scheduling gate {gate}"));
        }
        let simulated = || {
            now.world.profile_for(&pod.spec)?;
            let demand = Demand::of(&self.subject(), &now.world).ok()?;
            let mut scheduler = demand.scheduler(&now.world);
            scheduler.place(&demand.admitted).stuck?;
            let own_node = pod.daemon_node.and_then(|name| now.world.nodes.named(name));
            obstacle::of_pod(
                now,
                &scheduler,
                demand.admitted.shared(),
                &now.world.nodes.only(own_node),
            )
        };
        simulated().or_else(|| match pod.scheduler_message {
            Some(message) => Some(format!("the scheduler says: {message}")),
            None => {
                let scheduler = pod.spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER);
                Some(format!("the scheduler {scheduler} has not looked at it; does it run?"))
            }
        })
    }

    /// Jobs queue, gates hold, and pods of negative priority are there to be pushed out.
    fn is_meant_to_wait(&self) -> bool {
        use WorkloadKind::{CronJob, Job, Pod};
        let workload = self.case.workload;
        matches!(workload.id.class(), Job | CronJob | Pod)
            || !is_configuration(workload)
            || self
                .pod
                .is_some_and(|(_, pod)| pod.priority() < 0 || !pod.spec.scheduling_gates.is_empty())
    }

    /// An autoscaler packs its nodes so tightly that a DaemonSet's late pod often finds one of them full.
    fn is_crowded_out_here_and_there(&self, now: &Trial) -> bool {
        let (world, workload) = (&now.world, self.case.workload);
        if !workload.is_daemon_set() || self.pod.is_none() {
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
        self.stranded.pods <= running.div_ceil(4) && waiting.all(lacks_room_on_elastic_node)
    }

    fn history(&self) -> History {
        let Some(baseline) = self.case.worlds.baseline else { return History::Old };
        match self.stranded_in(baseline) {
            Some(then) if then.saturating_mul(2) >= self.stranded.pods => History::Old,
            Some(_) => History::New,
            None => History::Unknown,
        }
    }

    fn stranded_in(&self, baseline: &Cluster) -> Option<u32> {
        let (id, coverage) = (self.case.workload.id, &baseline.coverage);
        if let Some(then) = baseline.stranding.workloads.get(&id) {
            return Some(then.pods);
        }
        if baseline.stranding.is_known {
            let covers = coverage.namespaces.as_ref().is_none_or(|all| all.contains(&id.namespace));
            return covers.then_some(0);
        }
        // A baseline without times still shows which pods had no node.
        let waits = self.pod.is_some_and(|(_, pod)| pod.node.is_none());
        let first = baseline.pods.partition_point(|pod| pod.workload < id);
        let own = baseline.pods[first..].iter().take_while(|pod| pod.workload == id);
        (waits && coverage.holds_all_in(Kind::Pod, id.namespace))
            .then(|| own.filter(|pod| pod.node.is_none()).count() as u32)
    }
}
