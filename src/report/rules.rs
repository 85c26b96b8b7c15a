//! What each rule means, for `rules` and for the rule metadata in SARIF.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Document, Line, Page, Report, Tone, View};
use crate::policy::{Policy, Rule, Severity};

/// The rules, with their severities under a policy.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Rules {
    pub items: Vec<Entry>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    pub id: Rule,
    /// Null when the policy turns it off.
    pub severity: Option<Severity>,
    #[serde(flatten)]
    pub about: About,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct About {
    pub summary: &'static str,
    pub description: &'static str,
    pub example: &'static str,
    pub remedy: &'static str,
}

impl Report for Rules {
    const KIND: &'static str = "Rules";
}

pub fn document(rules: &[Rule], policy: &Policy) -> Document<Rules> {
    let entry = |&id| Entry { id, severity: policy.severities.get(&id).copied(), about: about(id) };
    Document::new(Rules { items: rules.iter().map(entry).collect() }, Vec::new())
}

pub fn text(document: &Document<Rules>, view: View) -> String {
    let mut page = Page::new(view);
    for Entry { id, severity, about } in &document.body.items {
        let severity =
            severity.map_or_else(|| Line::of(Tone::Dim, "off"), |it| Line::of(it.into(), it));
        page.blank();
        page.line(Line::of(Tone::Strong, id).plain("  ").join(severity));
        page.wrapped("  ", about.description);
        page.wrapped(Line::of(Tone::Dim, "  example  "), about.example);
        page.wrapped(Line::of(Tone::Dim, "  remedy   "), about.remedy);
    }
    page.finish()
}

pub fn about(rule: Rule) -> About {
    let [summary, description, example, remedy] = match rule {
        Rule::Unschedulable => [
            "A workload's pods can no longer be placed",
            "Fewer replicas find a node than before, no node is eligible any more, admission refuses the pods, or their scheduler profile is gone. A new workload that cannot be placed counts too.",
            "New database nodes come up with disk=local-ssd, and the StatefulSet still selects disk=ssd.",
            "Undo the cause, or change the workload to match, before its running pods restart.",
        ],
        Rule::Stranded => [
            "A workload is down now",
            "For longer than the policy's pendingGrace it has had fewer started pods than it wants. This is read from status and needs no drift. It is a note without a baseline, when the baseline had it too, and for pods that are meant to wait.",
            "A node group is halved, and two of four replicas have been Pending for an hour.",
            "Undo the cause that is named. Without one, `schedrift explain --pending` says what would make the pods fit.",
        ],
        Rule::Evicted => [
            "A taint evicts running pods",
            "A NoExecute taint that the workload does not tolerate evicts its running pods, at once or when their tolerationSeconds run out.",
            "A pool gets dedicated=etl:NoExecute while web pods still run on it.",
            "Use NoSchedule and drain the nodes gradually, or add the toleration first.",
        ],
        Rule::NodeLoss => [
            "The loss of one node would take a workload down",
            "In risks: without some node it has no pod and gets none back, or all of its several replicas go at once. It is a note if its one replica comes back, or if it runs with fewer. In an audit it is a note on a proposed change that takes that margin away.",
            "All three replicas of a Deployment were placed on the one node that had room.",
            "Spread it by hostname, or give it a second node that it may use.",
        ],
        Rule::ZoneLoss => [
            "The loss of one zone would take a workload down",
            "As node-loss, for all the nodes of a zone. Everything that ran there competes for the room that is left, and autoscalers launch nodes only elsewhere. A cluster with one zone is told so once.",
            "A database has one replica, whose disk is in one zone.",
            "Spread it by zone, keep room in the other zones, or keep a copy of its data there.",
        ],
        Rule::SpotLoss => [
            "The loss of all spot machines would take a workload down",
            "As node-loss, for all spot machines at once, while no more of them can be launched.",
            "A service selects karpenter.sh/capacity-type=spot.",
            "Prefer spot machines instead of requiring them, and keep a replica on an on-demand node.",
        ],
        Rule::RolloutBlocked => [
            "A rollout would stall",
            "Every replica fits, but the rollout that a change starts cannot finish beside the old pods. Or maxUnavailable comes to 0, and drift has taken the room for the one extra pod with which the next rollout begins.",
            "A Deployment with 3 replicas on 3 nodes gains a required anti-affinity by hostname.",
            "Allow maxUnavailable: 1, or make room for one more pod.",
        ],
        Rule::DrainBlocked => [
            "No drain can evict a workload's pods any more",
            "Even with every replica healthy, its PodDisruptionBudget allows no disruption, or two budgets select its pods. A node upgrade would wait for ever.",
            "A budget's minAvailable rises from 2 to 3 for a Deployment with 3 replicas.",
            "Leave room for one disruption, as maxUnavailable: 1 does, or add a replica.",
        ],
        Rule::ScaleBlocked => [
            "A workload cannot reach its autoscaler's maximum",
            "A quota, a limit on nodes or a full pool stops it short of its maxReplicas. An audit reports a change that takes away a maximum which was within reach. In risks it is a note if only all maximums together are out of reach.",
            "A quota is cut to 6 cpus, and a Deployment may scale to 12 pods of 1 cpu.",
            "Raise the quota or the limit, add nodes, or lower maxReplicas to what can run.",
        ],
        Rule::Preempts => [
            "A workload now fits only by evicting others",
            "Its replicas are all placed, but some only by preempting pods of lower priority. It is only a note where an autoscaler is sure to add the room that they take.",
            "A new globalDefault PriorityClass lifts new pods above those that fill the nodes.",
            "Add capacity, lower the requests, or give the class preemptionPolicy: Never.",
        ],
        Rule::PriorityInverted => [
            "A workload is now outranked by a neighbour",
            "A workload that can use the same nodes, and did not outrank this one before, now does and may preempt it.",
            "The batch PriorityClass goes from 100 to 100000, above the class of the API servers.",
            "Restore the order of the classes, or move the workload to a higher one.",
        ],
        Rule::Narrowed => [
            "A workload lost a pool or a zone",
            "It still fits, but a pool or a whole zone is no longer eligible. A DaemonSet no longer covers a pool, or covered every pool and misses a new one.",
            "An upgrade taints the control-plane nodes, and the log agent has no toleration for that.",
            "Restore the label or the zone, or add the toleration. Waive it if the fence is meant.",
        ],
        Rule::Widened => [
            "A workload can reach nodes that were fenced off",
            "Nodes of an existing pool that used to refuse the workload now accept it.",
            "The GPU pool is recreated without its taint, and web pods can take up its CPU.",
            "Put back the taint, or the workload's node selector.",
        ],
        Rule::SelectorDead => [
            "An anti-affinity or spread selector matches nothing",
            "A selector in a pod anti-affinity or a topology spread constraint used to match pods and now matches none, so it keeps nothing apart.",
            "A chart renames the label app to app.kubernetes.io/name, but not in its anti-affinity.",
            "Make the selector match the pod template's labels again.",
        ],
        Rule::Concentrated => [
            "A workload's replicas crowd together",
            "Its replicas land in fewer zones, or on at most half as many nodes. It is only a note when requests, allocatable, the version or a new pool explain it.",
            "The scoring strategy goes from LeastAllocated to MostAllocated, and 6 replicas share 2 nodes.",
            "Restore the scoring, or give the workload a topology spread constraint.",
        ],
        Rule::Shifted => [
            "A workload's replicas move to other pools",
            "At least a quarter of its replicas land in other pools. It is only a note when requests, allocatable, the version or a new pool explain it.",
            "NodeAffinity is listed under multiPoint without a weight, so a preference for spot nodes loses.",
            "Restore the weight or the preference. If the placement matters, make it required.",
        ],
        Rule::Drift => [
            "A change that moves nothing",
            "The configuration differs from the baseline and no workload notices. It is a warning when a role label vanished, because other software selects on those.",
            "A pool gains the label team=payments, which nothing selects on.",
            "Take it into the baseline with snapshot --update, or list it under ignore in the policy.",
        ],
        Rule::NoRoom => [
            "A workload does not fit today",
            "Not all of its replicas can be placed, and no drift is to blame. Lack of room that an autoscaler can cure is only ever this.",
            "A Deployment was scaled to 40 replicas and its pool holds 32.",
            "Run explain on the workload to see what runs out, then add nodes or lower the requests.",
        ],
        Rule::Misplaced => [
            "A pod runs where it would not be placed again",
            "A pod runs on a node that would no longer accept it. It stays there until it restarts.",
            "A node got a NoSchedule taint after the pod had started on it.",
            "Check with explain that the pod has somewhere else to go, then restart it at a quiet time.",
        ],
        Rule::Expectation => [
            "An expectation of the policy is broken",
            "Something listed under expect in the policy does not hold, or matches nothing.",
            "The policy says minZones: 3 for the database, and its replicas land in 2 zones.",
            "Fix the cluster or the workload, or correct the expectation.",
        ],
        Rule::Unverified => [
            "Something could not be checked",
            "Something was assumed, unreadable or beyond the simulator. It is a warning when the baseline holds something that could not be read this time, or when a workload now depends on a node or a RuntimeClass that may not be there, so that a blind audit does not pass.",
            "The audit's account may no longer list PriorityClasses.",
            "Grant the role that rbac prints, pass --scheduler-config, or name a stand-in under plugins.",
        ],
        Rule::SchedulerDiverges => [
            "The real scheduler does not place pods as expected",
            "Only watch finds this. Many of the scheduler's latest bindings went to nodes that its expected configuration would not choose, even allowing for races, ties and node sampling.",
            "A managed cluster's hidden scheduler goes from LeastAllocated to MostAllocated.",
            "Ask the provider what changed. If it is meant, state the new configuration with --scheduler-config.",
        ],
    };
    About { summary, description, example, remedy }
}
