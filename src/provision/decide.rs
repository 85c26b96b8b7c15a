//! Whether one group would launch a node for one pod.

use itertools::Itertools;

use super::daemons::Load;
use super::group::{Limit, NodeGroup};
use super::relaxation::Relaxation;
use super::requirements::{Requirements, agree, describe};
use super::topology::Rule;
use super::volumes::Reach;
use super::{Cure, Outlook, Provisioner, Refusal, Stage};
use crate::admit::pod::IncomingPod;
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{Sym, ValueSet};
use crate::policy::noise::LabelClass;
use crate::sim::World;

/// A pod at one step of its relaxation.
pub struct Attempt<'p> {
    pub incoming: &'p IncomingPod,
    pub relaxation: Relaxation<'p>,
    pub ways: &'p [Reach],
    pub required: Requirements,
    pub wanted: Requirements,
    pub rules: Vec<Rule>,
}

/// One group, asked about one pod.
pub struct Question<'a> {
    pub provisioner: &'a Provisioner,
    pub world: &'a World,
    pub group: &'a NodeGroup,
    /// The group's, with what earlier pods have used of them.
    pub limits: &'a [Limit],
    pub lost_zones: &'a [Sym],
    pub shunned: &'a Requirements,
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

impl Candidate {
    /// A node of a machine that was never seen.
    pub fn unseen(outlook: Outlook, narrowed: Requirements, doubt: &str) -> Self {
        Self { outlook, narrowed, machines: Vec::new(), doubt: Some(doubt.to_owned()) }
    }

    /// Makes it no surer than `outlook`.
    pub fn lower_to(&mut self, outlook: Outlook, doubt: &str) {
        if outlook < self.outlook {
            (self.outlook, self.doubt) = (outlook, Some(doubt.to_owned()));
        }
    }
}

impl Question<'_> {
    pub fn answer(&self, attempt: &Attempt) -> Result<Candidate, Refusal> {
        self.answer_within(attempt, Requirements::default())
    }

    /// For a node of which `narrowed` is settled already.
    pub fn answer_within(
        &self,
        attempt: &Attempt,
        mut narrowed: Requirements,
    ) -> Result<Candidate, Refusal> {
        let (group, relaxation) = (self.group, &attempt.relaxation);
        if relaxation.is_tied_to_nodes() {
            return Err(
                self.refusal(Stage::Labels, "launches no node that its node affinity names")
            );
        }
        self.narrow(&mut narrowed, &attempt.wanted, None)?;
        if let Some(why) = &group.closed {
            return Err(self.refusal(Stage::Taints, why));
        }
        if let Some(taint) = relaxation.untolerated(&group.taints) {
            let text = format!("has the taint {taint}, which it does not tolerate");
            return Err(self.refusal(Stage::Taints, &text).cured_by(Cure::Tolerate(taint.clone())));
        }
        if self.narrow(&mut narrowed, self.shunned, None).is_err() {
            return Err(self.refusal(Stage::Traits, "launches only spot machines for it"));
        }
        if !self.lost_zones.is_empty() {
            narrowed.add(*ZONE, self.possible(*ZONE, &narrowed));
            narrowed.add(*ZONE, ValueSet::all_but(self.lost_zones.iter().copied()));
        }
        first_success(attempt.ways.iter().map(|way| {
            let mut narrowed = narrowed.clone();
            for (claim, place) in way {
                self.narrow(&mut narrowed, place, Some(*claim))?;
            }
            self.within_rules(narrowed, &attempt.rules, attempt)
        }))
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
            if self.has_label(key) || self.group.autoscaler.makes_labels_to_order() {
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

    pub fn picks(&self, key: Sym) -> bool {
        self.group.autoscaler.picks(self, key)
    }

    fn has_label(&self, key: Sym) -> bool {
        self.picks(key) || self.group.requirements.get(key).is_some()
    }

    /// The values of a label that the group's requirements allow, of those that are known to exist.
    pub fn domains(&self, key: Sym) -> Vec<Sym> {
        let stated = self.group.requirements.get(key);
        if let Some(listed) = stated.and_then(ValueSet::listed) {
            return listed.to_vec();
        }
        let mut known = self.group.autoscaler.values_on_offer(self, key);
        known.retain(|value| stated.is_none_or(|stated| stated.contains(*value)));
        known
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
        if key == *HOSTNAME || self.provisioner.class_of(key) == LabelClass::Machine {
            if !rule.allows(&[(key, Sym::new("(new)"))].into_iter().collect(), &attempt.required) {
                return Err(refusal());
            }
            return self.within_rules(narrowed, rest, attempt);
        }
        let autoscaler = self.group.autoscaler;
        let possible = self.has_label(key).then(|| self.possible(key, &narrowed));
        let choices = autoscaler.domains_within(self, rule, possible.as_ref(), &attempt.required);
        if possible.is_none() {
            if choices.is_empty() {
                return Err(
                    self.refusal(Stage::Topology, &format!("gives its nodes no label {key}"))
                );
            }
            return self.within_rules(narrowed, rest, attempt);
        }
        if choices.is_empty() {
            if autoscaler.may_have_unseen_domains(self, key)
                && let Ok(candidate) = self.within_rules(narrowed, rest, attempt)
            {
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
        let text = format!("{} {text}", self.group.title);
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
