//! What Karpenter and the autoscalers that copy nodes do differently. All else about a launch is shared.

use super::Refusal;
use super::decide::{Attempt, Candidate, Question};
use super::group::{Limit, Machine};
use super::relaxation::Relaxation;
use super::requirements::Requirements;
use super::topology::Rule;
use crate::model::{Pod, Sym, ValueSet};
use crate::sim::Scheduler;

pub trait Autoscaler: Sync {
    /// Groups whose autoscalers have one name are tried together.
    fn name(&self) -> &'static str;

    /// The forms in which it tries a pod, in order, or why it does not look at the pod.
    fn relaxations<'p>(&self, pod: &'p Pod) -> Result<Vec<Relaxation<'p>>, String>;

    /// A group's answer, provided that the scheduler would then use the node.
    fn answer(
        &self,
        question: &Question,
        attempt: &Attempt,
        scheduler: &Scheduler,
    ) -> Result<Candidate, Refusal>;

    /// Whether a label comes with the machine, rather than from the group's definition.
    fn picks(&self, question: &Question, key: Sym) -> bool;

    /// Whether a new node gets a label that its definition lacks, with a value that the pod allows.
    fn makes_labels_to_order(&self) -> bool {
        false
    }

    /// The machines that the group is known to have, the cheapest first.
    fn machines(&self, question: &Question) -> Vec<Machine>;

    /// The answer when none of those will do, for the reason `on_known`. The group may have others.
    fn on_unseen_machines(
        &self,
        question: &Question,
        narrowed: Requirements,
        on_known: Refusal,
    ) -> Result<Candidate, Refusal>;

    /// Whether the known machines are all that could satisfy `narrowed`.
    fn sees_all(&self, question: &Question, narrowed: &Requirements) -> bool;

    /// What to say of a limit that a new node would pass, to follow the group's name.
    fn describe_limit(&self, question: &Question, limit: &Limit) -> String;

    /// The values of a label that the group's machines are known to come with.
    fn values_on_offer(&self, question: &Question, key: Sym) -> Vec<Sym>;

    /// The domains of a topology key that count for spread and affinity before any node is in them.
    fn domains_in_advance(&self, _question: &Question, _key: Sym) -> Vec<Sym> {
        Vec::new()
    }

    /// Whether it may know of domains that the cluster does not show.
    fn may_have_unseen_domains(&self, _question: &Question, _key: Sym) -> bool {
        false
    }

    /// The sets of domains to which a rule lets it narrow a node, the best first. `possible` is what the node
    /// could be so far: nothing, if it will lack the rule's label.
    fn domains_within(
        &self,
        question: &Question,
        rule: &Rule,
        possible: Option<&ValueSet>,
        required: &Requirements,
    ) -> Vec<ValueSet>;
}
