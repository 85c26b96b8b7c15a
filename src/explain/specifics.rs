//! What the scheduler's message leaves out: which taint, which label, how much is missing, which pod is in the way.

use std::cell::RefCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::profile::Plugin;
use crate::model::well_known::{PODS, UNSCHEDULABLE};
use crate::model::{
    HostPort, Node, NodeTerm, ObjectId, Pod, PodSpec, PodTerm, Requirement, Selector, Sym, Taint,
};
use crate::sim::{Examination, NodeId, Reason, Rejection, Scheduler, World, term_selects};
use crate::trial::volumes::volume_reach;
use crate::trial::words::{amount, domain, either};

const NODE_NAME: &str = "metadata.name";
/// Counts are listed for a spread over at most this many domains.
const MOST_DOMAINS: usize = 6;

/// Puts one examination's rejections into words.
pub struct Specifics<'a, 'w> {
    pub scheduler: &'a Scheduler<'w>,
    pub pod: &'a Pod,
    pub examination: &'a Examination,
    /// By whose anti-affinity it is, key and domain: the first pod in the way.
    rivals: RefCell<FxHashMap<(bool, Sym, Sym), Option<ObjectId>>>,
}

impl<'a, 'w> Specifics<'a, 'w> {
    pub fn new(scheduler: &'a Scheduler<'w>, pod: &'a Pod, examination: &'a Examination) -> Self {
        Self { scheduler, pod, examination, rivals: RefCell::default() }
    }

    pub fn world(&self) -> &'w World {
        self.scheduler.world()
    }

    /// Every filter that the node fails. A cordon is a flag and a taint, and counts as one.
    pub fn objections(
        &self,
        node: NodeId,
    ) -> impl Iterator<Item = &'a Rejection> + Clone + use<'a> {
        let all = &self.examination.nodes[node].rejections;
        let is_cordoned = all.iter().any(|it| it.reasons[0] == Reason::Cordoned);
        let real = self.world().nodes.get(node);
        let has_other_taints = untolerated(&self.pod.spec, real).any(|it| it.key != *UNSCHEDULABLE);
        let is_cordon_taint = move |it: &Rejection| {
            is_cordoned && !has_other_taints && matches!(it.reasons[0], Reason::Taint(_))
        };
        let told = if self.is_beyond_any_node(node) { 1 } else { all.len() };
        all[..told].iter().filter(move |it| !is_cordon_taint(it))
    }

    /// All the node's objections, with their figures.
    pub fn all_details(&self, node: NodeId) -> String {
        self.objections(node).map(|it| self.detail(&[node], it)).unique().join("; ")
    }

    /// Whether a PreFilter turned the pod down, so that nothing about this node was asked.
    pub fn is_beyond_any_node(&self, node: NodeId) -> bool {
        use Reason::{Claim, ConflictingTerms, Error, NoNameInCommon};
        let first = self.examination.nodes[node].rejections.first();
        first.is_some_and(|it| {
            matches!(it.reasons[0], Claim(_) | ConflictingTerms | Error(_) | NoNameInCommon(_))
        })
    }

    /// The objection without what differs from node to node, so that nodes can be grouped by it.
    pub fn gist(&self, node: NodeId, rejection: &Rejection) -> String {
        let gist = |reason| self.gist_of(reason, node, rejection.plugin);
        rejection.reasons.iter().map(gist).join("; ")
    }

    /// The objection to `nodes`, which share its gist. The figures are those of the first.
    pub fn detail(&self, nodes: &[NodeId], rejection: &Rejection) -> String {
        let detail = |reason| {
            self.detail_of(reason, nodes)
                .unwrap_or_else(|| self.gist_of(reason, nodes[0], rejection.plugin))
        };
        rejection.reasons.iter().map(detail).join("; ")
    }

    fn gist_of(&self, reason: &Reason, node: NodeId, plugin: Plugin) -> String {
        let node = self.world().nodes.get(node);
        match reason {
            Reason::Cordoned => "cordoned".to_owned(),
            Reason::Taint(taint) => format!("untolerated taint {taint}"),
            Reason::NodeAffinity if self.pod.daemon_node.is_some_and(|own| own != node.name) => {
                format!("the pod is for node {} only", self.pod.daemon_node.unwrap_or_default())
            }
            Reason::NodeAffinity => match &unmet_requirements(self.pod, node)[..] {
                [] => "its node affinity has no term that can match".to_owned(),
                unmet => format!("needs {}", unmet.iter().join(" and ")),
            },
            Reason::AddedAffinity => {
                let profile = self.world().profile_for(&self.pod.spec);
                let terms = profile.and_then(|it| it.args.added_affinity.required.as_deref());
                let unmet = nearest_term(terms.unwrap_or_default(), node);
                format!("the scheduler's profile requires {}", unmet.iter().join(" and "))
            }
            Reason::ConflictingTerms => "its node affinity names no node in common".to_owned(),
            Reason::NotNamed(by) => format!("not a node that {} names", by.iter().join(" and ")),
            Reason::NoNameInCommon(by) => {
                format!("{} name no node in common", by.iter().join(" and "))
            }
            Reason::PortTaken(port) => format!("host port {} is taken", port_name(port)),
            Reason::Insufficient { resource, .. } if *resource == *PODS => {
                "no pod slot left".to_owned()
            }
            Reason::Insufficient { resource, allocatable: 0, .. } => format!("has no {resource}"),
            Reason::Insufficient { resource, requested, allocatable, .. } => {
                let how = if requested > allocatable { "too little" } else { "not enough free" };
                format!("{how} {resource}")
            }
            Reason::DiskInUse => "another pod there has the same disk".to_owned(),
            Reason::SinglePodClaimInUse(claim) => {
                format!("claim {claim} is ReadWriteOncePod, and another pod uses it")
            }
            Reason::VolumeLimit { driver, limit } => {
                format!("would pass its limit of {limit} {driver} volumes")
            }
            Reason::DriverMissing(driver) => format!("CSI driver {driver} is not installed"),
            Reason::VolumeAffinity { claim } | Reason::VolumeZone { claim } => {
                volume_reach(self.pod, *claim, self.world())
            }
            Reason::NoVolumeToBind { claim } => {
                format!("no volume for claim {claim} can be bound or made there")
            }
            Reason::NoStorageCapacity { claim } => format!("not enough storage for claim {claim}"),
            Reason::VolumeMissing { claim } => {
                format!("the volume of claim {claim} does not exist")
            }
            Reason::Claim(text) | Reason::Refused(text) => text.clone(),
            Reason::NoDevices(shortage) => shortage.gist(),
            Reason::DevicesElsewhere { claim } => {
                format!("claim {claim} has its devices already, and they are out of reach")
            }
            Reason::Error(text) => format!("the scheduler fails on {text}"),
            Reason::SpreadKeyMissing(key) => format!("has no label {key} to spread by"),
            Reason::Skew { key, max_skew, .. } => {
                format!("the spread by {} would pass maxSkew {max_skew}", domain(*key))
            }
            Reason::PodAffinity { key } if !node.labels.has(*key) => {
                format!("has no label {key}, which its pod affinity needs")
            }
            Reason::PodAffinity { key } => {
                let terms = self.pod.spec.pod_affinity.required.iter();
                let wanted = terms.map(selector_of).unique().join(" and ");
                format!("needs a pod with {wanted} {}", beside(*key))
            }
            Reason::PodAntiAffinity { key } => {
                let terms = self.pod.spec.pod_anti_affinity.required.iter();
                let shunned = terms.filter(|term| term.topology_key == *key).map(selector_of);
                format!("anti-affinity to {} {}", shunned.format(" or "), beside(*key))
            }
            Reason::ExistingAntiAffinity { key } => {
                format!("a pod {} has anti-affinity to it", beside(*key))
            }
            Reason::FeatureMissing(feature) => format!("does not declare the feature {feature}"),
            Reason::StandIn => format!("lacks the labels that the policy requires for {plugin}"),
        }
    }

    /// `None` where the gist says it all.
    fn detail_of(&self, reason: &Reason, nodes: &[NodeId]) -> Option<String> {
        let (id, is_one) = (nodes[0], nodes.len() == 1);
        let node = self.world().nodes.get(id);
        let gist = || self.gist_of(reason, id, Plugin::NodeAffinity);
        let such_as = if is_one { "" } else { "such as " };
        match *reason {
            Reason::Taint(_) if is_one => {
                let taints = untolerated(&self.pod.spec, node).collect_vec();
                (taints.len() > 1)
                    .then(|| format!("untolerated taints {}", taints.iter().join(", ")))
            }
            Reason::NodeAffinity if self.pod.daemon_node.is_none_or(|own| own == node.name) => {
                let unmet = unmet_requirements(self.pod, node);
                let mut unmet = unmet.iter().map(|it| self.instead_of(it, nodes));
                Some(unmet.join("; ")).filter(|text| !text.is_empty())
            }
            Reason::Insufficient { resource, used, allocatable, .. } if resource == *PODS => {
                is_one.then(|| format!("no pod slot left ({used} of {allocatable} taken)"))
            }
            Reason::Insufficient { resource, requested, used, allocatable } if allocatable > 0 => {
                let (size, free) = (|it| amount(resource, it), allocatable - used);
                let (short, asked) = (size(requested - free), size(requested));
                let (free, all) = (size(free.max(0)), size(allocatable));
                let place = if is_one { String::new() } else { format!(" on {}", node.name) };
                Some(format!(
                    "{short} {resource} short{place} (asks {asked}, {free} of {all} free)"
                ))
            }
            Reason::NoDevices(ref shortage) if is_one => Some(shortage.detail()),
            Reason::PortTaken(ref port) => {
                let holder = self.pod_on([id], |other| {
                    other.spec.all_containers().any(|it| it.host_ports.contains(port))
                })?;
                let by = if is_one { "" } else { "pods such as " };
                Some(format!("host port {} is held by {by}{holder}", port_name(port)))
            }
            Reason::Skew { key, count, fewest, .. } => {
                Some(format!("{} ({})", gist(), self.skew(key, count, fewest)?))
            }
            Reason::PodAntiAffinity { key } => {
                Some(format!("{} ({such_as}{})", gist(), self.rival(true, key, node)?))
            }
            Reason::ExistingAntiAffinity { key } => {
                Some(format!("{} ({such_as}{})", gist(), self.rival(false, key, node)?))
            }
            _ => None,
        }
    }

    fn instead_of(&self, requirement: &Requirement, nodes: &[NodeId]) -> String {
        if requirement.key == NODE_NAME {
            return format!("needs {requirement}");
        }
        let values = nodes.iter().map(|id| self.world().nodes.get(*id).labels.get(requirement.key));
        let values = values.unique().sorted_by_key(|value| (value.is_none(), *value));
        let values = values.map(|value| match value {
            None => "no such label".to_owned(),
            Some(value) if value.is_empty() => "\"\"".to_owned(),
            Some(value) => value.to_string(),
        });
        format!("needs {requirement}, has {}", either(&values.collect_vec()))
    }

    fn skew(&self, key: Sym, count: i64, fewest: i64) -> Option<String> {
        let (_, counts) = self.examination.spread.iter().find(|(spread, _)| *spread == key)?;
        let (emptiest, least) = counts.iter().min_by_key(|(_, count)| **count)?;
        let listed = match counts.len() <= MOST_DOMAINS {
            true => counts.iter().map(|(name, count)| format!("{count} in {name}")).join(", "),
            false => format!("{count} here, {least} in {emptiest}"),
        };
        let too_few = if fewest < *least { "; fewer domains than minDomains" } else { "" };
        Some(format!("pods now: {listed}{too_few}"))
    }

    /// A pod in the node's domain that this pod shuns, or that shuns this pod.
    fn rival(&self, own_term: bool, key: Sym, node: &Node) -> Option<ObjectId> {
        let (world, value) = (self.world(), node.labels.get(key)?);
        let shuns = |owner: &Pod, other: &Pod| {
            owner.spec.pod_anti_affinity.required.iter().any(|term| {
                let (home, there) = (owner.id.namespace, other.id.namespace);
                term.topology_key == key && term_selects(term, home, there, &other.labels, world)
            })
        };
        *self.rivals.borrow_mut().entry((own_term, key, value)).or_insert_with(|| {
            let topology = world.nodes.label(key);
            self.pod_on(topology.members(topology.domain_named(value)?), |other| {
                if own_term { shuns(self.pod, other) } else { shuns(other, self.pod) }
            })
        })
    }

    fn pod_on(
        &self,
        nodes: impl IntoIterator<Item = NodeId>,
        test: impl Fn(&Pod) -> bool,
    ) -> Option<ObjectId> {
        let residents = nodes.into_iter().flat_map(|node| self.scheduler.on_node(node));
        residents.map(|it| self.scheduler.pod(it)).find(|pod| test(pod)).map(|pod| pod.id)
    }
}

pub fn untolerated<'a>(spec: &'a PodSpec, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    let is_tolerated = |taint| spec.tolerations.iter().any(|it| it.tolerates(taint));
    node.taints.iter().filter(move |taint| taint.is_hard() && !is_tolerated(*taint))
}

/// What the node lacks of the pod's selector, and of the affinity term that it comes nearest to.
pub fn unmet_requirements(pod: &Pod, node: &Node) -> Vec<Requirement> {
    let selected = pod.spec.node_selector.iter().filter(|it| node.labels.get(it.0) != Some(it.1));
    let terms = pod.spec.node_affinity.required.as_deref().filter(|_| pod.daemon_node.is_none());
    let selected = selected.map(|(key, value)| Requirement::equals(key, value));
    selected.chain(nearest_term(terms.unwrap_or_default(), node)).unique().collect()
}

fn nearest_term(terms: &[NodeTerm], node: &Node) -> Vec<Requirement> {
    let unmet = terms.iter().filter(|term| !term.is_empty()).map(|term| {
        let labels = term.labels.requirements().iter();
        let fields = term.fields.requirements().iter().filter(|it| !it.accepts(Some(node.name)));
        labels.filter(|it| !it.accepts(node.labels.get(it.key))).chain(fields).collect_vec()
    });
    unmet.min_by_key(Vec::len).into_iter().flatten().cloned().collect()
}

fn beside(key: Sym) -> String {
    match domain(key) {
        "node" => "on the node".to_owned(),
        other => format!("in the same {other}"),
    }
}

fn selector_of(term: &PodTerm) -> String {
    match &term.selector {
        Some(selector) if selector.is_empty() => "any labels".to_owned(),
        selector => selector.as_ref().map_or("no selector".to_owned(), Selector::to_string),
    }
}

fn port_name(port: &HostPort) -> String {
    format!("{}/{}", port.port, format!("{:?}", port.protocol).to_uppercase())
}
