//! Whether one group would launch a node for one pod.

use itertools::Itertools;

use super::daemons::{Load, tolerates};
use super::group::{Group, Limit, Sight};
use super::requirements::{Requirements, agree, describe};
use super::topology::Rule;
use super::volumes::Reach;
use super::wishes::Wishes;
use super::{Cure, Outlook, Provisioner, Refusal, Stage};
use crate::model::node_labels;
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{Sym, ValueSet};
use crate::policy::noise::LabelClass;
use crate::sim::World;

/// A pod at one step of its relaxation.
pub struct Attempt<'p> {
    pub wishes: Wishes<'p>,
    pub required: Requirements,
    pub wanted: Requirements,
    pub rules: Vec<Rule>,
}

/// One group, asked about one pod.
pub struct Question<'a> {
    pub provisioner: &'a Provisioner,
    pub world: &'a World,
    pub group: &'a Group,
    /// The group's, with what earlier pods have used of them.
    pub limits: &'a [Limit],
    pub lost_zones: &'a [Sym],
    pub load: &'a Load,
}

/// A node that the group would launch, or might.
#[derive(Clone)]
pub struct Candidate {
    pub outlook: Outlook,
    /// For each label that the pod has a say in: what both it and the group allow.
    pub narrowed: Requirements,
    /// Indices into the group's machines, the cheapest first. None if it would take one that was never seen.
    pub machines: Vec<usize>,
    /// What is not known, and what would settle it.
    pub doubt: Option<String>,
}

impl<'a> Question<'a> {
    pub fn answer(&self, attempt: &Attempt, ways: &[Reach]) -> Result<Candidate, Refusal> {
        let (group, wishes) = (self.group, &attempt.wishes);
        if group.sight == Sight::Nothing {
            return self.answer_blindly(attempt);
        }
        if wishes.node_terms.first().is_some_and(|term| !term.fields.is_empty() || term.is_empty())
        {
            return Err(
                self.refusal(Stage::Labels, "launches no node that its node affinity names")
            );
        }
        if let Some(key) = self.missing_alias(wishes) {
            return Err(self.refusal(Stage::Labels, &format!("gives its nodes no label {key}")));
        }
        let mut narrowed = Requirements::default();
        self.narrow(&mut narrowed, &attempt.wanted, None)?;
        if let Some(why) = &group.closed {
            return Err(self.refusal(Stage::Taints, why));
        }
        let mut taints = group.taints.iter().filter(|it| it.is_hard() || wishes.minds_soft_taints);
        if let Some(taint) = taints.find(|taint| !tolerates(&wishes.pod.spec, taint)) {
            let text = format!("has the taint {taint}, which it does not tolerate");
            return Err(self.refusal(Stage::Taints, &text).cured_by(Cure::Tolerate(taint.clone())));
        }
        if !self.lost_zones.is_empty() {
            narrowed.add(*ZONE, self.possible(*ZONE, &narrowed));
            narrowed.add(*ZONE, ValueSet::all_but(self.lost_zones.iter().copied()));
        }
        first_success(ways.iter().map(|way| {
            let mut narrowed = narrowed.clone();
            for (claim, place) in way {
                self.narrow(&mut narrowed, place, Some(*claim))?;
            }
            self.within_rules(narrowed, &attempt.rules, attempt)
        }))
    }

    /// A label's older name stands for the current one only where the nodes that are copied have both.
    fn missing_alias(&self, wishes: &Wishes) -> Option<Sym> {
        if self.group.is_karpenters() {
            return None;
        }
        let tests = wishes.node_terms.iter().take(1).flat_map(|term| term.labels.requirements());
        let needed = tests.filter(|it| !ValueSet::passing(it).admits_absence()).map(|it| it.key);
        wishes.pod.spec.node_selector.keys().chain(needed).find(|key| {
            node_labels::canonical(*key) != *key
                && !self.group.models.iter().any(|node| node.labels.has(*key))
        })
    }

    /// Adds what the pod asks for, or the volume of one of its claims.
    pub fn narrow(
        &self,
        narrowed: &mut Requirements,
        asked: &Requirements,
        claim: Option<Sym>,
    ) -> Result<(), Refusal> {
        // A group that lacks only a zone or a machine is a nearer miss than one that is not meant.
        for (key, values) in asked.iter().sorted_by_key(|(key, _)| self.picks(*key)) {
            if self.provisioner.class_of(key) == LabelClass::Machine {
                // A new node has a value of its own, which no selector can have listed.
                if values.listed().is_some() {
                    return Err(self.mismatch(key, values, claim));
                }
                continue;
            }
            let agrees = match narrowed.get(key).or(self.group.requirements.get(key)) {
                Some(stated) => agree(stated, values),
                None => self.picks(key) || values.admits_absence(),
            };
            if !agrees || (key == *ZONE && !self.may_have_zone(values)) {
                return Err(self.mismatch(key, values, claim));
            }
            let is_absent = !self.group.is_karpenters()
                && !self.picks(key)
                && self.group.requirements.get(key).is_none();
            if !is_absent {
                narrowed.add(key, self.possible(key, narrowed).intersection(values));
            }
        }
        Ok(())
    }

    fn may_have_zone(&self, zones: &ValueSet) -> bool {
        let mut own = self.group.zones.keys().filter(|zone| !self.lost_zones.contains(zone));
        !self.group.has_no_other_zones || zones.admits_absence() || own.any(|it| zones.contains(it))
    }

    fn mismatch(&self, key: Sym, values: &ValueSet, claim: Option<Sym>) -> Refusal {
        let asked = describe(key, values);
        let refusal = match claim {
            Some(claim) => {
                let text =
                    format!("launches no node for it with {asked}, where the volume of {claim} is");
                self.refusal(Stage::Volumes, &text)
            }
            None => {
                let stage = if self.picks(key) { Stage::Traits } else { Stage::Labels };
                self.refusal(stage, &format!("launches no node with {asked}"))
            }
        };
        refusal.cured_by(Cure::Allow(key, values.clone()))
    }

    /// Whether the label comes with the machine, rather than from the group's definition.
    pub fn picks(&self, key: Sym) -> bool {
        if self.group.is_karpenters() {
            return node_labels::is_picked_by_karpenter(key);
        }
        matches!(
            self.provisioner.class_of(key),
            LabelClass::Instance | LabelClass::Zone | LabelClass::Volatile
        )
    }

    pub fn possible(&self, key: Sym, narrowed: &Requirements) -> ValueSet {
        narrowed.get(key).or(self.group.requirements.get(key)).cloned().unwrap_or(ValueSet::ANY)
    }

    fn within_rules(
        &self,
        narrowed: Requirements,
        rules: &[Rule],
        attempt: &Attempt,
    ) -> Result<Candidate, Refusal> {
        let Some((rule, rest)) = rules.split_first() else { return self.pick_machines(narrowed) };
        let (key, refusal) = (rule.key, || self.refusal(Stage::Topology, &rule.obstacle()));
        let is_own = key == *HOSTNAME || self.provisioner.class_of(key) == LabelClass::Machine;
        let is_defined = self.picks(key) || self.group.requirements.get(key).is_some();
        if is_own || (!is_defined && !self.group.is_karpenters()) {
            let labels = is_own.then(|| (key, Sym::new("(new)"))).into_iter().collect();
            if !rule.allows(&labels, &attempt.required) {
                return Err(refusal());
            }
            return self.within_rules(narrowed, rest, attempt);
        }
        if !is_defined {
            return Err(self.refusal(Stage::Topology, &format!("gives its nodes no label {key}")));
        }
        let possible = self.possible(key, &narrowed);
        // Karpenter counts every domain that a pool could launch in. The scheduler knows only the node before it.
        let choices = if self.group.is_karpenters() {
            rule.choices(&possible, &attempt.required, &[])
        } else {
            let mut domains = self.provisioner.domains_of(self.group, key, self.world);
            domains.retain(|it| possible.contains(*it));
            rule.choices_one_by_one(&domains, &attempt.required)
        };
        if choices.is_empty() {
            let is_unsure = self.group.is_karpenters()
                && self.provisioner.may_have_unseen_domains(key, self.world);
            if is_unsure && let Ok(candidate) = self.within_rules(narrowed, rest, attempt) {
                let doubt = format!(
                    "not every {key} that it can launch is known; --instance-types would settle it"
                );
                return Ok(Candidate { outlook: Outlook::Open, doubt: Some(doubt), ..candidate });
            }
            return Err(refusal());
        }
        first_success(choices.into_iter().map(|domains| {
            let mut narrowed = narrowed.clone();
            narrowed.add(key, domains);
            self.within_rules(narrowed, rest, attempt)
        }))
    }

    pub fn refusal(&self, stage: Stage, text: &str) -> Refusal {
        let text = format!("{} {text}", self.group.title());
        Refusal { group: Some(self.group.name), stage, text, cure: None }
    }
}

/// The first sure answer, else the best, else the refusal that came furthest.
fn first_success(
    answers: impl Iterator<Item = Result<Candidate, Refusal>>,
) -> Result<Candidate, Refusal> {
    let mut best: Result<Candidate, Refusal> = Err(Refusal::default());
    for answer in answers {
        best = match (best, answer) {
            (_, Ok(sure)) if sure.outlook == Outlook::Yes => return Ok(sure),
            (Ok(best), Ok(next)) if next.outlook <= best.outlook => Ok(best),
            (_, Ok(next)) | (Ok(next), Err(_)) => Ok(next),
            (Err(best), Err(next)) if best.stage >= next.stage => Err(best),
            (Err(_), Err(next)) => Err(next),
        };
    }
    best
}
