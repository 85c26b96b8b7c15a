//! Autoscalers whose new nodes are copies of those that a group has: cluster-autoscaler, and whatever runs an
//! elastic pool whose definition was not read. They try the scheduler's filters on the copy, so a preference
//! plays no part.

mod groups;

use itertools::Itertools;

use super::autoscaler::Autoscaler;
use super::decide::{Attempt, Candidate, Question};
use super::group::{Limit, Machine, Sight};
use super::relaxation::Relaxation;
use super::requirements::{Requirements, describe};
use super::topology::Rule;
use super::unseen::UNREAD;
use super::{Outlook, Refusal, Stage};
use crate::model::well_known::ZONE;
use crate::model::words::has_word;
use crate::model::{Labels, Pod, Sym, ValueSet, node_labels};
use crate::policy::noise::LabelClass;
use crate::sim::{Reason, Scheduler};

/// cluster-autoscaler launches nothing for a pod whose priority is below this, unless it is told otherwise.
const EXPENDABLE_BELOW: i32 = -10;

pub struct Copies;

impl Autoscaler for Copies {
    fn name(&self) -> &'static str {
        "cluster-autoscaler"
    }

    fn relaxations<'p>(&self, pod: &'p Pod) -> Result<Vec<Relaxation<'p>>, String> {
        Ok(Relaxation::for_filters(pod))
    }

    fn answer(
        &self,
        question: &Question,
        attempt: &Attempt,
        scheduler: &Scheduler,
    ) -> Result<Candidate, Refusal> {
        let (group, pod) = (question.group, attempt.relaxation.pod);
        let mut candidate = if group.sight == Sight::Nothing {
            answer_blindly(question, attempt)?
        } else if let Some(key) = missing_alias(question, &attempt.relaxation) {
            return Err(question.refusal(Stage::Labels, &format!("gives its nodes no label {key}")));
        } else {
            question.answer(attempt)?
        };
        if !group.limits.is_empty() && pod.priority() < EXPENDABLE_BELOW {
            let text = format!("does not grow for a pod of priority below {EXPENDABLE_BELOW}");
            return Err(question.refusal(Stage::Limits, &text));
        }
        let model = group.models.first().and_then(|node| question.world.nodes.named(node.name));
        let mut reasons =
            scheduler.reasons_on(attempt.incoming, model.into_iter()).flat_map(|it| it.1);
        if let Some(reason) = reasons.find(holds_for_a_copy) {
            let reason = reason.message(&question.world.behaviour);
            let text = format!("launches only what the scheduler refuses: {reason}");
            return Err(question.refusal(Stage::Machines, &text));
        }
        if let Some((outlook, doubt)) = group.doubt {
            candidate.lower_to(outlook, doubt);
        }
        if group.sight == Sight::All {
            if !suits_any_machine(question, attempt, &candidate) {
                let doubt = "the cloud picks its zone and machine type, and only some would do";
                candidate.lower_to(Outlook::Open, doubt);
            }
            // It gets no larger for the pods that join it.
            candidate.machines.truncate(1);
        }
        if !pod.spec.resource_claims.is_empty() {
            let doubt = "the devices of a node that does not exist yet are not known";
            candidate.lower_to(Outlook::Open, doubt);
        }
        Ok(candidate)
    }

    fn picks(&self, question: &Question, key: Sym) -> bool {
        use LabelClass::{Instance, Volatile, Zone};
        let group = question.group;
        let is_on_a_model = || {
            group
                .models
                .iter()
                .any(|node| node.labels.keys().any(|it| node_labels::canonical(it) == key))
        };
        matches!(question.provisioner.class_of(key), Instance | Zone | Volatile)
            && (group.sight != Sight::All || group.awaits_nodes || is_on_a_model())
    }

    fn machines(&self, question: &Question) -> Vec<Machine> {
        question.provisioner.machines_like_models(question.group, question.world)
    }

    fn on_unseen_machines(
        &self,
        question: &Question,
        narrowed: Requirements,
        _: Refusal,
    ) -> Result<Candidate, Refusal> {
        question.check_labels(&narrowed)?;
        // Another machine type would not bring another image or driver.
        let is_lacking = |(key, values): &(Sym, &ValueSet)| {
            question.provisioner.class_of(*key) == LabelClass::Volatile
                && !question.group.models.iter().any(|node| values.admits(node.labels.get(*key)))
        };
        if let Some((key, values)) = narrowed.iter().find(is_lacking) {
            return Err(question.no_type_with(key, values));
        }
        question.check_size(&narrowed, &[])?;
        Ok(Candidate::unseen(Outlook::Likely, narrowed, UNREAD))
    }

    fn sees_all(&self, question: &Question, narrowed: &Requirements) -> bool {
        let group = question.group;
        let is_undescribed = |(key, _)| {
            self.picks(question, key) && !group.models.iter().any(|node| node.labels.has(key))
        };
        group.sight == Sight::All && !(group.awaits_nodes && narrowed.iter().any(is_undescribed))
    }

    fn describe_limit(&self, _: &Question, limit: &Limit) -> String {
        format!("is at its maximum size of {}", limit.most)
    }

    fn values_on_offer(&self, question: &Question, key: Sym) -> Vec<Sym> {
        if key == *ZONE {
            return question.group.zones.keys().collect();
        }
        question.group.models.iter().filter_map(|node| node.labels.get(key)).unique().collect()
    }

    /// The scheduler knows only the node before it, so a domain without nodes counts once the new node is in it.
    fn domains_within(
        &self,
        question: &Question,
        rule: &Rule,
        possible: Option<&ValueSet>,
        required: &Requirements,
    ) -> Vec<ValueSet> {
        let Some(possible) = possible else {
            return Vec::from_iter(
                rule.allows(&Labels::default(), required).then_some(ValueSet::ANY),
            );
        };
        let mut domains = question.domains(rule.key);
        domains.retain(|it| possible.contains(*it));
        rule.choices_one_by_one(&domains, required)
    }
}

/// Whether the pod could use the new node, whichever of the group's zones and machine types it turns out to have.
fn suits_any_machine(question: &Question, attempt: &Attempt, candidate: &Candidate) -> bool {
    question.machines().iter().enumerate().all(|(index, machine)| {
        let zone = machine.labels.get(*ZONE);
        if candidate.machines.contains(&index)
            || zone.is_some_and(|it| question.lost_zones.contains(&it))
        {
            return true;
        }
        let in_zone =
            Requirements::of_labels(&zone.map(|zone| (*ZONE, zone)).into_iter().collect());
        question.answer_within(attempt, in_zone).is_ok_and(|it| it.machines.contains(&index))
    })
}

/// Whether a filter that looks at more than labels, taints and room would say the same of a copy of the node.
fn holds_for_a_copy(reason: &Reason) -> bool {
    use Reason::{AddedAffinity, DriverMissing, FeatureMissing, StandIn};
    matches!(reason, AddedAffinity | FeatureMissing(_) | StandIn | DriverMissing(_))
}

/// A label's older name that the pod needs. It stands for the current one only where the models have both.
fn missing_alias(question: &Question, relaxation: &Relaxation) -> Option<Sym> {
    let tests = relaxation.node_terms.iter().take(1).flat_map(|term| term.labels.requirements());
    let needed = tests.filter(|it| !ValueSet::passing(it).admits_absence()).map(|it| it.key);
    relaxation.pod.spec.node_selector.keys().chain(needed).find(|key| {
        node_labels::canonical(*key) != *key
            && !question.group.models.iter().any(|node| node.labels.has(*key))
    })
}

/// For a group that has had no node to look at. Only a pod that names another pool is sure to get none.
fn answer_blindly(question: &Question, attempt: &Attempt) -> Result<Candidate, Refusal> {
    let group = question.group;
    let named = attempt.required.iter().filter_map(|(key, values)| Some((key, values.listed()?)));
    let names_it = named.clone().any(|(_, values)| {
        values.iter().any(|it| *it == group.pool.name || has_word(&group.name, it))
    });
    let is_for_another = |(key, values): &(Sym, &[Sym])| match question.provisioner.class_of(*key) {
        LabelClass::Name => {
            !values.is_empty() && !values.iter().any(|it| group.name.contains(it.as_str()))
        }
        class => class == LabelClass::Machine,
    };
    if let Some((key, values)) = named.clone().find(is_for_another) {
        let asked = describe(key, &ValueSet::of(values.iter().copied()));
        return Err(question.refusal(Stage::Labels, &format!("launches no node with {asked}")));
    }
    if let Some(zone) = group.zones.keys().next() {
        let allows =
            |asked: &Requirements| asked.get(*ZONE).is_none_or(|zones| zones.contains(zone));
        let reaches_volumes =
            attempt.ways.iter().any(|way| way.iter().all(|(_, place)| allows(place)));
        if !allows(&attempt.required) || !reaches_volumes || question.lost_zones.contains(&zone) {
            return Err(question.refusal(Stage::Unasked, &format!("launches nodes only in {zone}")));
        }
    }
    if let Some(why) = &group.closed {
        return Err(question.refusal(Stage::Taints, why));
    }
    question.check_size(&Requirements::default(), &[])?;
    if let Some(limit) = question.limits.iter().find(|limit| limit.left() < 1) {
        return Err(question.at_limit(limit));
    }
    let doubt = "it has no node, and the cluster does not show what one would be like; a baseline in which it has one would settle it";
    let outlook = if names_it { Outlook::Open } else { Outlook::Unlikely };
    Ok(Candidate::unseen(outlook, Requirements::default(), doubt))
}
