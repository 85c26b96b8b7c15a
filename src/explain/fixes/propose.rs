//! What would answer each node's objections, before anything is proved.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FixStep, Proposal};
use crate::admit::pod::selector_of_namespace;
use crate::explain::specifics::{unmet_requirements, untolerated};
use crate::explain::{Explanation, Funnel};
use crate::model::well_known::UNSCHEDULABLE;
use crate::model::{Node, Operator, Pod, Requirement, Sym};
use crate::policy::Policy;
use crate::sim::{NodeId, Reason, World, amount_of};
use crate::trial::volumes;

/// Which side gives way where the pod and a node disagree.
#[derive(Clone, Copy, PartialEq)]
enum Approach {
    /// The node gets the labels that the pod selects; the pod yields in all else.
    Relabel,
    /// The pod selects the labels that the node has.
    Reselect,
    /// An empty copy of the node is added.
    Grow,
}

struct Proposer<'a> {
    pod: &'a Pod,
    world: &'a World,
    policy: &'a Policy,
    /// The keys that the pod selects on, and that people set rather than machines.
    settable: FxHashSet<Sym>,
    zone_of_volume: Option<Sym>,
}

/// The fewest and mildest changes first, and among equals those of the nearest miss.
pub(super) fn all(explanation: &Explanation, funnel: &Funnel, policy: &Policy) -> Vec<Proposal> {
    let (pod, world) = (&*explanation.incoming.pod, explanation.scheduler.world());
    let terms = pod.spec.node_affinity.terms().flat_map(|term| term.labels.keys());
    let settable = terms
        .chain(pod.spec.node_selector.keys())
        .filter(|key| policy.noise.may_be_set_by_hand(*key) && *key != "metadata.name");
    let zone_of_volume = volumes::zone_of(pod, &world.cluster);
    let proposer = Proposer { pod, world, policy, settable: settable.collect(), zone_of_volume };
    let is_its_own = |node: &&NodeId| explanation.own_node.is_none_or(|own| own == **node);

    let (mut proposals, mut positions) = (Vec::<Proposal>::new(), FxHashMap::default());
    for &node in funnel.misses.iter().filter(is_its_own) {
        let rejections = &explanation.examination.nodes[node].rejections;
        let reasons = rejections.iter().flat_map(|it| &it.reasons).collect_vec();
        let approaches = [Approach::Relabel, Approach::Reselect, Approach::Grow].into_iter();
        let answers =
            approaches.filter_map(|it| proposer.answer(&reasons, world.nodes.get(node), it));
        for changes in answers.dedup() {
            let position = *positions.entry(changes.clone()).or_insert(proposals.len());
            match proposals.get_mut(position) {
                Some(proposal) => proposal.nodes.push(node),
                None => proposals.push(Proposal { changes, nodes: vec![node] }),
            }
        }
    }
    proposals
        .sort_by_key(|it| (it.changes.len(), it.changes.iter().map(FixStep::cost).sum::<u32>()));
    proposals
}

impl Proposer<'_> {
    /// `None` if some objection has no answer.
    fn answer(&self, reasons: &[&Reason], node: &Node, approach: Approach) -> Option<Vec<FixStep>> {
        let grows = approach == Approach::Grow;
        if grows && self.pod.workload.kind == "DaemonSet" {
            return None;
        }
        let lacks_zone = |zone: &Sym| {
            grows && !self.world.cluster.nodes_of(node.pool.name).any(|it| it.zone() == Some(*zone))
        };
        let zone = self.zone_of_volume.filter(lacks_zone);
        let mut changes = Vec::from_iter(grows.then_some(FixStep::AddNodes(node.pool.name, zone)));
        for reason in reasons {
            match **reason {
                Reason::Taint(_) => {
                    let taints = untolerated(&self.pod.spec, node);
                    for taint in taints.filter(|it| !(node.cordoned && it.key == *UNSCHEDULABLE)) {
                        match self.policy.noise.is_transient(taint) {
                            true if grows => {}
                            true => return None,
                            false => changes.push(FixStep::Tolerate(taint.clone())),
                        }
                    }
                }
                Reason::NodeAffinity => {
                    for requirement in unmet_requirements(self.pod, node) {
                        changes.push(match approach {
                            Approach::Relabel => self.label(&requirement, node)?,
                            _ => self.reselect(requirement, node)?,
                        });
                    }
                }
                _ if grows && may_differ_on_a_copy(reason) => {}
                Reason::VolumeAffinity { .. } | Reason::VolumeZone { .. } if zone.is_some() => {}
                Reason::Cordoned => changes.push(FixStep::Uncordon),
                Reason::Insufficient { resource, allocatable: 1.., .. } => {
                    changes.push(self.lower(resource)?);
                }
                Reason::Skew { key, .. } => changes.push(FixStep::SoftenSpread(key)),
                Reason::PodAntiAffinity { key } => changes.push(FixStep::SoftenAntiAffinity(key)),
                // Replicas that shun each other object twice, and one change answers both.
                Reason::ExistingAntiAffinity { key } => {
                    let terms = &self.pod.spec.pod_anti_affinity.required;
                    terms.iter().find(|term| term.topology_key == key)?;
                    changes.push(FixStep::SoftenAntiAffinity(key));
                }
                _ => return None,
            }
        }
        Some(changes).filter(|changes| !changes.is_empty())
    }

    fn label(&self, requirement: &Requirement, node: &Node) -> Option<FixStep> {
        let key = requirement.key;
        let value = match requirement.operator {
            Operator::In => Some(*requirement.values.first()?),
            Operator::Exists => Some("true".into()),
            Operator::NotIn | Operator::DoesNotExist => None,
            Operator::Gt | Operator::Lt => return None,
        };
        (self.settable.contains(&key) && node.pool.label != Some(key))
            .then_some(FixStep::Label(key, value))
    }

    fn reselect(&self, requirement: Requirement, node: &Node) -> Option<FixStep> {
        let (key, spec) = (requirement.key, &self.pod.spec);
        let class =
            spec.runtime_class_name.and_then(|it| self.world.cluster.runtime_classes.get(&it));
        // An image for another system would be placed, and then not start.
        let is_platform = key.ends_with("kubernetes.io/os") || key.ends_with("kubernetes.io/arch");
        let is_imposed = class.is_some_and(|class| class.node_selector.has(key))
            || selector_of_namespace(self.pod.id.namespace, &self.world.cluster).has(key);
        if is_platform || is_imposed {
            return None;
        }
        Some(match spec.node_selector.get(key) {
            Some(value) if Requirement::equals(key, value) == requirement => {
                FixStep::Select(key, node.labels.get(key))
            }
            _ => FixStep::DropRequirement(requirement),
        })
    }

    /// In the container that asks for most. The proof finds the amount.
    fn lower(&self, resource: Sym) -> Option<FixStep> {
        let requests = self.pod.spec.all_containers();
        let requests = requests.filter_map(|it| Some((it.requests.get(resource)?, it.name)));
        let (largest, container) = requests.max()?;
        let from = amount_of(resource, largest);
        Some(FixStep::LowerRequest { container, resource, from, to: from })
    }
}

/// Whether the objection comes from what runs on the node or near it, or from its state.
fn may_differ_on_a_copy(reason: &Reason) -> bool {
    match *reason {
        Reason::Insufficient { requested, allocatable, .. } => requested <= allocatable,
        Reason::NoDevices(ref shortage) => shortage.is_from_use(),
        Reason::Cordoned
        | Reason::PortTaken(_)
        | Reason::DiskInUse
        | Reason::VolumeLimit { .. }
        | Reason::Skew { .. }
        | Reason::PodAntiAffinity { .. }
        | Reason::ExistingAntiAffinity { .. } => true,
        _ => false,
    }
}
