//! Karpenter, which picks a machine to suit the pod. It runs none of the scheduler's plugins: it narrows a
//! NodePool's requirements by the pod's, and keeps the instance types that still agree.

pub mod node_pools;
pub mod replaced;
pub mod sizing;

use itertools::Itertools;

use super::autoscaler::Autoscaler;
use super::decide::{Attempt, Candidate, Question};
use super::group::{Limit, Machine, NodeGroup, Sight, offering_labels};
use super::relaxation::Relaxation;
use super::requirements::Requirements;
use super::topology::Rule;
use super::unseen::ACCELERATORS;
use super::{Outlook, Refusal, Stage};
use crate::model::node_labels::{self, CAPACITY_TYPE, CAPACITY_TYPES, INSTANCE_TYPE, NODE_POOL};
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::words::count;
use crate::model::{Labels, Operator, Pod, Selector, Sym, ValueSet};
use crate::sim::{Scheduler, quantity_of};

pub struct Karpenter;

impl Autoscaler for Karpenter {
    fn name(&self) -> &'static str {
        "Karpenter"
    }

    fn relaxations<'p>(&self, pod: &'p Pod) -> Result<Vec<Relaxation<'p>>, String> {
        why_ignored(pod).map_or_else(|| Ok(Relaxation::for_karpenter(pod)), Err)
    }

    fn answer(
        &self,
        question: &Question,
        attempt: &Attempt,
        _: &Scheduler,
    ) -> Result<Candidate, Refusal> {
        let mut candidate = question.answer(attempt)?;
        if static_size(question).is_some() && candidate.machines.len() < question.machines().len() {
            candidate.lower_to(
                Outlook::Open,
                "it is static, so its machines are not picked to suit a pod",
            );
        }
        if !candidate.machines.is_empty()
            && !selects(attempt.relaxation.pod, &question.labels_of(&candidate, 0))
        {
            let text = "would launch a node that it cannot use: what it prefers contradicts what it requires";
            return Err(question.refusal(Stage::Final, text));
        }
        Ok(candidate)
    }

    fn picks(&self, _: &Question, key: Sym) -> bool {
        node_labels::is_picked_by_karpenter(key)
    }

    fn makes_labels_to_order(&self) -> bool {
        true
    }

    fn machines(&self, question: &Question) -> Vec<Machine> {
        question.provisioner.machines_of_node_pool(question.group, question.world)
    }

    fn on_unseen_machines(
        &self,
        question: &Question,
        narrowed: Requirements,
        on_known: Refusal,
    ) -> Result<Candidate, Refusal> {
        question.check_labels(&narrowed)?;
        // A NodePool may be asleep, so what its nodes once offered still counts.
        question.check_size(&narrowed, &question.world.cluster.launch_context.former_nodes)?;
        if is_reserved_only(question, &narrowed) {
            let doubt = "it would be in a capacity reservation, whose room cannot be seen";
            return Ok(Candidate::unseen(Outlook::Open, narrowed, doubt));
        }
        if names_only_known_types(question, &narrowed) {
            return Err(on_known);
        }
        let doubt = if question.group.sight == Sight::All {
            "the catalogue lacks a label or a zone that decides it; one under instanceTypes would settle it"
        } else {
            "no instance type seen in the cluster would do; --instance-types would settle it"
        };
        Ok(Candidate::unseen(Outlook::Open, narrowed, doubt))
    }

    fn sees_all(&self, question: &Question, narrowed: &Requirements) -> bool {
        let Some(catalogue) = &question.world.cluster.launch_context.catalogue else {
            return false;
        };
        let group = question.group;
        let is_on_no_type = |key: Sym| {
            node_labels::is_added_by_provider(key)
                && node_labels::trait_named_by(key).is_none()
                && !question.machines().iter().any(|machine| machine.labels.has(key))
        };
        if narrowed.iter().any(|(key, values)| !values.admits_absence() && is_on_no_type(key)) {
            return false;
        }
        if !catalogue.lacks_some_labels {
            return true;
        }
        let is_given = |name| {
            let mut keys = catalogue.types.iter().flat_map(|it| it.labels.keys());
            keys.any(|key| node_labels::trait_named_by(key) == Some(name))
        };
        let keys = narrowed.iter().chain(group.requirements.iter()).map(|(key, _)| key);
        let zones = question.possible(*ZONE, narrowed);
        let knows_zone =
            group.has_no_other_zones || group.zones.keys().any(|it| zones.contains(it));
        let is_listed = |it: Sym| catalogue.types.iter().any(|machine| machine.capacity.has(it));
        let requested = question.load.requests.iter().map(|(resource, _)| *resource);
        knows_zone
            && !is_reserved_only(question, narrowed)
            && requested.filter(|it| ACCELERATORS.contains(&it.as_str())).all(is_listed)
            && keys.filter_map(node_labels::trait_named_by).all(is_given)
    }

    fn describe_limit(&self, question: &Question, limit: &Limit) -> String {
        let resource = limit.resource;
        if limit.counts_nodes()
            && static_size(question).is_some_and(|size| i64::from(size) == limit.most)
        {
            return format!("is static, and stops at {}", count(limit.most as usize, "node"));
        }
        let [most, used] = [limit.most, limit.used].map(|it| quantity_of(resource, it));
        let is_today = |it: &Limit| it.resource == resource && it.used == limit.used;
        let verb = if question.group.limits.iter().any(is_today) { "are" } else { "would be" };
        format!("would pass its limit of {most} {resource}, of which {used} {verb} in use")
    }

    fn values_on_offer(&self, question: &Question, key: Sym) -> Vec<Sym> {
        let (group, world) = (question.group, question.world);
        if key == *ZONE && group.has_no_other_zones {
            return group.zones.keys().collect();
        }
        if !node_labels::is_picked_by_karpenter(key) {
            return Vec::new();
        }
        let types = question.provisioner.instance_types(world).iter();
        let offered = types.clone().flat_map(|it| &it.offerings).flat_map(offering_labels);
        let mut values = offered.filter(|(it, _)| *it == key).filter_map(|it| it.1).collect_vec();
        if key == *ZONE {
            values.extend(group.zones.keys());
        } else if key == *node_labels::ZONE_ID {
            values.extend(group.zones.iter().map(|(_, id)| id).filter(|id| !id.is_empty()));
        } else if key == *CAPACITY_TYPE && group.sight != Sight::All {
            values.extend(["spot", "on-demand"].map(Sym::new));
        }
        values.into_iter().chain(types.filter_map(|it| it.labels.get(key))).unique().collect()
    }

    fn domains_in_advance(&self, question: &Question, key: Sym) -> Vec<Sym> {
        question.domains(key)
    }

    fn may_have_unseen_domains(&self, question: &Question, key: Sym) -> bool {
        if question.group.sight == Sight::All || key == *CAPACITY_TYPE {
            return false;
        }
        let is_settled = |group: &NodeGroup| {
            group.requirements.get(key).is_some_and(|it| it.listed().is_some())
                || (node_labels::is_of_offering(key) && group.has_no_other_zones)
        };
        let groups = question.provisioner.groups.iter();
        let mut ready = groups.filter(|it| it.is_run_by(self) && it.closed.is_none());
        node_labels::is_picked_by_karpenter(key) && !ready.all(is_settled)
    }

    fn domains_within(
        &self,
        _: &Question,
        rule: &Rule,
        possible: Option<&ValueSet>,
        required: &Requirements,
    ) -> Vec<ValueSet> {
        possible.map(|possible| rule.choices(possible, required, &[])).unwrap_or_default()
    }
}

fn static_size(question: &Question) -> Option<u32> {
    question.world.cluster.node_groups.node_pools.get(&question.group.name)?.replicas
}

fn is_reserved_only(question: &Question, narrowed: &Requirements) -> bool {
    let allowed = question.possible(*CAPACITY_TYPE, narrowed);
    CAPACITY_TYPES.iter().all(|it| allowed.contains(Sym::new(it)) == (*it == "reserved"))
}

/// Whether types are listed by name, and each has been seen or is ruled out by what its name says.
fn names_only_known_types(question: &Question, narrowed: &Requirements) -> bool {
    let (group, names) = (question.group, question.possible(*INSTANCE_TYPE, narrowed));
    let Some(names) = names.listed() else { return false };
    let seen = question.provisioner.instance_types(question.world);
    let is_ruled_out = |name: &Sym| {
        narrowed.iter().chain(group.requirements.iter()).any(|(key, values)| {
            let mut traits = node_labels::traits_in_name(name).into_iter();
            let said = traits.find(|(it, _)| node_labels::trait_named_by(key) == Some(it));
            said.is_some_and(|(_, value)| !values.contains(value.into()))
        })
    };
    group.sight == Sight::Some
        && group.has_no_other_zones
        && names.iter().all(|name| seen.iter().any(|it| it.name == *name) || is_ruled_out(name))
}

fn selects(pod: &Pod, labels: &Labels) -> bool {
    let terms = pod.spec.node_affinity.required.as_ref();
    Selector::from_labels(&pod.spec.node_selector).matches(labels)
        && terms
            .is_none_or(|terms| terms.iter().any(|it| !it.is_empty() && it.labels.matches(labels)))
}

/// Why Karpenter does not even try its NodePools.
fn why_ignored(pod: &Pod) -> Option<String> {
    let spec = &pod.spec;
    if !spec.resource_claims.is_empty() {
        return Some("Karpenter launches nothing for a pod with resource claims".to_owned());
    }
    let terms = spec.node_affinity.required.iter().flatten();
    if terms.clone().any(|term| !term.fields.is_empty()) {
        return Some("Karpenter ignores a pod that selects nodes by name".to_owned());
    }
    let selector = Selector::from_labels(&spec.node_selector);
    let tests = terms.flat_map(|term| term.labels.requirements());
    for test in selector.requirements().iter().chain(tests) {
        let key = node_labels::canonical(test.key);
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_reserved =
            ["karpenter.sh", "karpenter.k8s.aws", "karpenter.azure.com"].iter().any(|it| {
                domain.strip_suffix(it).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            });
        let is_known = key == *NODE_POOL || node_labels::is_picked_by_karpenter(key);
        let names_no_capacity_type = key == *CAPACITY_TYPE
            && test.operator == Operator::In
            && !test.values.iter().any(|it| CAPACITY_TYPES.contains(&it.as_str()));
        if key == *HOSTNAME || (is_reserved && !is_known) || names_no_capacity_type {
            return Some(format!("Karpenter ignores a pod that selects {test}"));
        }
    }
    let wanted = Relaxation::for_karpenter(pod)[0].wanted();
    let shuns_karpenter = wanted.get(*NODE_POOL).is_some_and(|pools| pools.is_empty());
    shuns_karpenter
        .then(|| "Karpenter ignores a pod that asks for a node of no NodePool".to_owned())
}
