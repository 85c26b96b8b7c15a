//! From an explanation to the answer that is printed.

use itertools::Itertools;

use super::scores::Scoreboard;
use super::{
    Answer, Fix, FixKind, Node, Observed, Preemption, Queue, QueueName, Rejection, Verdict, funnel,
};
use crate::admit::pod::Refusal;
use crate::explain::fixes::{self, FixStep};
use crate::explain::pending::{self, Waiting};
use crate::explain::{
    Explained, Explanation, Funnel, Specifics, unfiltered_reason, volume_in_the_way,
};
use crate::model::Pod;
use crate::report::simulate::Spread;
use crate::sim::{self, NodeId, Outcome, World};

/// How much an answer tells.
#[derive(Clone, Copy)]
pub struct Detail {
    /// Why not here?
    pub node: Option<NodeId>,
    pub lists_nodes: bool,
    /// The cluster has no what-if edits, so the real scheduler's messages are about it.
    pub is_real: bool,
}

impl Answer {
    /// `fixes` are absent where none were sought.
    pub fn of(
        subject: &Explained,
        explanation: &Explanation,
        funnel: &Funnel,
        fixes: Option<Vec<fixes::Fix>>,
        detail: Detail,
    ) -> Self {
        let world = explanation.scheduler.world();
        let pod = subject.pod().map(|pod| &world.cluster.pods[pod]);
        let mut answer = Self::about(subject, world, detail);
        answer.tell_outcome(explanation);
        answer.tell_reason(explanation, funnel);
        detail.tell_nodes(&mut answer, explanation);
        detail.tell_wait(&mut answer, explanation, funnel, pod);
        answer.wording.sought_fixes = fixes.is_some();
        let aimed_fix = |fix| Fix::new(fix, &world.cluster.kubectl_flags);
        answer.fixes = fixes.into_iter().flatten().map(aimed_fix).collect();
        answer.funnel = funnel::stages(funnel);
        answer
    }

    pub fn refused(subject: &Explained, world: &World, refusal: Refusal, detail: Detail) -> Self {
        let mut answer = Self::about(subject, world, detail);
        let whole = subject.workload(world).filter(|_| subject.pod().is_none());
        answer.replicas = whole.map_or(1, |workload| workload.replica_count());
        answer.tell_refusal(&refusal);
        answer.wording.gist.clone_from(&refusal.cause);
        (answer.reason, answer.message) = (Some(refusal.cause.clone()), Some(refusal.cause));
        answer
    }

    /// What the cluster itself shows of the subject.
    fn about(subject: &Explained, world: &World, detail: Detail) -> Self {
        let pod = subject.pod().map(|pod| &world.cluster.pods[pod]);
        let mut answer = Answer { running_on: pod.and_then(|pod| pod.node), ..Answer::default() };
        if let Explained::Workload(workload) = subject {
            let own = world.pods_of(workload.id).filter(|it| !it.1.is_terminating());
            answer.wording.running = own.clone().filter(|it| it.1.node.is_some()).count();
            let pending = own.filter(|it| it.1.node.is_none() && detail.is_real);
            answer.pending_pods = pending.map(|it| it.1.id.name).collect();
        }
        answer
    }
}

impl Detail {
    fn tell_nodes(&self, answer: &mut Answer, explanation: &Explanation) {
        let (specifics, count) = (explanation.specifics(), explanation.examination.nodes.len());
        let listed = match self.node {
            Some(node) => node..count.min(node + 1),
            None => 0..if self.lists_nodes { count } else { 0 },
        };
        answer.nodes = listed.map(|node| Node::of(node, &specifics)).collect();
        answer.wording.asked = self.node.is_some();
        if !explanation.is_per_node() {
            let own = answer.running_on.and_then(|name| specifics.world().nodes.named(name));
            answer.wording.scoreboard = Scoreboard::of(&specifics, self.node.or(own));
        }
    }

    fn tell_wait(
        &self,
        answer: &mut Answer,
        explanation: &Explanation,
        funnel: &Funnel,
        pod: Option<&Pod>,
    ) {
        if answer.running_on.is_some() {
            return;
        }
        let real = pod.filter(|_| self.is_real);
        answer.wording.waits = real.is_some() || !answer.pending_pods.is_empty();
        answer.nominated = pod.and_then(|pod| pod.nominated_node);
        answer.observed = real.and_then(|pod| pod.scheduler_message).map(|message| Observed {
            message,
            agrees: pending::agrees(&message, &explanation.examination.outcome),
        });
        answer.queue = pending::waiting(explanation, real).map(|waiting| {
            let (name, woken_by) = match waiting {
                Waiting::Active => (QueueName::Active, Vec::new()),
                Waiting::Backoff => (QueueName::Backoff, vec!["its backoff ends"]),
                Waiting::Gated if explanation.incoming.pod.spec.scheduling_gates.is_empty() => {
                    (QueueName::Gated, vec!["its resource claim is created"])
                }
                Waiting::Gated => (QueueName::Gated, vec!["its last gate is removed"]),
                Waiting::Unschedulable => {
                    (QueueName::Unschedulable, pending::waking_events(funnel))
                }
            };
            Queue { name, woken_by }
        });
    }
}

impl Answer {
    fn tell_refusal(&mut self, refusal: &Refusal) {
        (self.refused_by, self.remedy) =
            (Some(refusal.stage.to_string()), Some(refusal.remedy.clone()));
    }

    fn tell_outcome(&mut self, explanation: &Explanation) {
        let (world, tally) = (explanation.scheduler.world(), &explanation.tally);
        let (pod, name) = (&explanation.incoming.pod, |node: &NodeId| world.nodes.get(*node).name);
        (self.replicas, self.placed) = (tally.replicas, tally.nodes.len() as u32);
        self.wording.spread = Some(Spread::of(&tally.nodes, world));
        self.wording.evictions = tally.evictions;
        self.wording.has_own_node = explanation.own_node.is_some();
        self.wording.per_node = explanation.is_per_node();
        self.wording.replica =
            (tally.replicas > 1 && pod.id.name != pod.workload.name).then_some(pod.id.name);
        self.verdict = match &explanation.examination.outcome {
            Outcome::Fits { best } => {
                self.best = best.iter().map(name).collect();
                Verdict::Schedulable
            }
            Outcome::Preempts { message, preemption } => {
                self.message = Some(message.clone());
                self.preemption = Some(Preemption::of(preemption, explanation));
                Verdict::Preempts
            }
            Outcome::Unschedulable { message } => {
                self.message = Some(message.clone());
                Verdict::Unschedulable
            }
            Outcome::Refused(refusal) => {
                self.message = Some(refusal.cause.clone());
                self.tell_refusal(refusal);
                Verdict::Refused
            }
            Outcome::Gated => Verdict::Gated,
            Outcome::NoScheduler => Verdict::NoScheduler,
            Outcome::Pinned { .. } => {
                self.wording.nearest = pod.node;
                Verdict::Pinned
            }
        };
    }

    fn tell_reason(&mut self, explanation: &Explanation, funnel: &Funnel) {
        if explanation.is_placed() {
            return;
        }
        if let Some(reason) = volume_in_the_way(explanation).filter(|_| !funnel.misses.is_empty()) {
            (self.wording.gist, self.reason) = (reason.clone(), Some(reason));
            return;
        }
        let specifics = explanation.specifics();
        let nearest = funnel.misses.first().map(|closest| explanation.own_node.unwrap_or(*closest));
        let Some(nearest) = nearest else {
            self.wording.gist = unfiltered_reason(&specifics).unwrap_or("no node is left".into());
            self.reason = Some(self.wording.gist.clone());
            return;
        };
        let mut gists = specifics.objections(nearest).map(|it| specifics.gist(nearest, it));
        self.wording.gist = gists.join("; ");
        self.reason = Some(specifics.all_details(nearest));
        self.wording.nearest = (!specifics.is_beyond_any_node(nearest))
            .then(|| specifics.world().nodes.get(nearest).name);
    }
}

impl Preemption {
    fn of(preemption: &sim::Preemption, explanation: &Explanation) -> Self {
        let scheduler = &explanation.scheduler;
        let victims = preemption.victims.iter().map(|victim| scheduler.pod(*victim));
        Self {
            node: scheduler.world().nodes.get(preemption.node).name,
            victims: victims.clone().map(|pod| pod.id.to_string()).collect(),
            budgets: preemption.broken_budgets.iter().map(ToString::to_string).collect(),
            priorities: (explanation.incoming.pod.priority(), victims.map(Pod::priority).collect()),
        }
    }
}

impl Node {
    fn of(node: NodeId, specifics: &Specifics) -> Self {
        let (world, verdict) = (specifics.world(), &specifics.examination.nodes[node]);
        let rejections = verdict.rejections.iter().map(|it| Rejection {
            plugin: it.plugin.name(),
            reason: it.reasons.iter().map(|reason| reason.message(&world.behaviour)).join(", "),
            detail: specifics.detail(&[node], it),
        });
        Self {
            name: world.nodes.get(node).name,
            feasible: verdict.is_feasible(),
            total: verdict.total(),
            scores: verdict.scores.iter().map(|(plugin, score)| (plugin.name(), *score)).collect(),
            rejections: rejections.collect(),
        }
    }
}

impl Fix {
    fn new(fix: fixes::Fix, kubectl_flags: &[String]) -> Self {
        let changes = fix.changes.iter().map(|change| match change {
            FixStep::Recreate => FixKind::Recreate,
            FixStep::RemoveGates => FixKind::RemoveGates,
            FixStep::Uncordon => FixKind::Uncordon,
            FixStep::Label(..) => FixKind::Label,
            FixStep::AddNodes(..) => FixKind::AddNodes,
            FixStep::RaiseLimit { .. } => FixKind::RaiseLimit,
            FixStep::Allow { .. } => FixKind::AllowLabel,
            FixStep::LowerRequest { .. } => FixKind::LowerRequest,
            FixStep::Tolerate(_) => FixKind::Tolerate,
            FixStep::Select(..) => FixKind::NodeSelector,
            FixStep::DropRequirement(_) => FixKind::NodeAffinity,
            FixStep::SoftenSpread(_) => FixKind::SoftenSpread,
            FixStep::SoftenAntiAffinity(_) => FixKind::SoftenAntiAffinity,
        });
        let changes = changes.collect();
        let commands = crate::report::aimed(&fix.commands, kubectl_flags);
        Self { changes, summary: fix.summary, commands, nodes: fix.nodes }
    }
}
