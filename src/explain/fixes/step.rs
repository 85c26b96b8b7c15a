//! The kinds of change that a fix is made of: what each does, and how it is said.

use itertools::Itertools;

use crate::drift::NodeEdit;
use crate::model::words::{count, some_of};
use crate::model::{
    Node, PodSpec, Requirement, Sym, Taint, Toleration, Weighted, WhenUnsatisfiable, may_overcommit,
};
use crate::sim::{NodeId, World, quantity_of};
use crate::trial::words::{amount, domain};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FixStep {
    /// Delete a pod whose workload's template has changed since it was made.
    Recreate,
    RemoveGates,
    Uncordon,
    /// Set a node label, or remove it.
    Label(Sym, Option<Sym>),
    /// To this pool, and in this zone if that is one which it lacks.
    AddNodes(Sym, Option<Sym>),
    /// Of a node group, in the scheduler's amounts. The resource `nodes` is its size.
    RaiseLimit {
        group: Sym,
        resource: Sym,
        to: i64,
    },
    /// In a NodePool's requirements.
    Allow {
        pool: Sym,
        key: Sym,
        value: Sym,
    },
    /// Amounts are the scheduler's.
    LowerRequest {
        container: Sym,
        resource: Sym,
        from: i64,
        to: i64,
    },
    Tolerate(Taint),
    /// Give a key of the nodeSelector another value, or drop it.
    Select(Sym, Option<Sym>),
    /// From the required node affinity.
    DropRequirement(Requirement),
    /// By topology key.
    SoftenSpread(Sym),
    SoftenAntiAffinity(Sym),
}

impl FixStep {
    /// Lower for changes that leave more of the pod's intent as it is.
    pub(super) fn cost(&self) -> u32 {
        match self {
            Self::Recreate | Self::RemoveGates | Self::Uncordon => 0,
            Self::Label(..) => 1,
            Self::AddNodes(..) | Self::RaiseLimit { .. } | Self::Allow { .. } => 2,
            Self::LowerRequest { .. } => 3,
            Self::Tolerate(_) => 4,
            Self::Select(..) | Self::DropRequirement(_) => 5,
            Self::SoftenSpread(_) | Self::SoftenAntiAffinity(_) => 6,
        }
    }

    pub(super) fn edits_nodes(&self) -> bool {
        matches!(self, Self::Uncordon | Self::Label(..))
    }

    pub(super) fn adds_nodes(&self) -> bool {
        matches!(self, Self::AddNodes(..))
    }

    pub(super) fn would_alter(&self, node: &Node) -> bool {
        match *self {
            Self::Uncordon => node.cordoned,
            Self::Label(key, value) => node.labels.get(key) != value,
            _ => false,
        }
    }

    pub(super) fn apply_to_node(&self, node: &mut Node) {
        match *self {
            Self::Uncordon => NodeEdit::Uncordon.apply(node),
            Self::Label(key, value) => NodeEdit::Label(key, value).apply(node),
            _ => {}
        }
    }

    pub(super) fn apply_to_pod(&self, spec: &mut PodSpec) {
        match *self {
            Self::RemoveGates => spec.scheduling_gates.clear(),
            Self::LowerRequest { container, resource, to, .. } => {
                let all = spec.containers.iter_mut().chain(&mut spec.init_containers);
                for container in all.filter(|it| it.name == container) {
                    let to = Some(quantity_of(resource, to));
                    container.requests = container.requests.with(resource, to);
                    if !may_overcommit(resource) {
                        container.limits = container.limits.with(resource, to);
                    }
                }
            }
            Self::Tolerate(Taint { key, value, effect }) => {
                let effect = Some(effect);
                spec.tolerations.push(Toleration { key, value, effect, ..Toleration::default() });
            }
            Self::Select(key, value) => spec.node_selector = spec.node_selector.with(key, value),
            Self::DropRequirement(ref dropped) => {
                let mut accepts_all = false;
                for term in spec.node_affinity.required.iter_mut().flatten() {
                    let was_empty = term.is_empty();
                    let kept = term.labels.requirements().iter().filter(|it| *it != dropped);
                    term.labels = kept.cloned().collect();
                    accepts_all |= term.is_empty() && !was_empty;
                }
                spec.node_affinity.required.take_if(|_| accepts_all);
            }
            Self::SoftenSpread(key) => {
                for spread in spec.spread.iter_mut().filter(|it| it.topology_key == key) {
                    spread.when_unsatisfiable = WhenUnsatisfiable::ScheduleAnyway;
                    spread.min_domains = None;
                }
            }
            Self::SoftenAntiAffinity(key) => {
                let terms = &mut spec.pod_anti_affinity;
                let softened = terms.required.extract_if(.., |term| term.topology_key == key);
                terms.preferred.extend(softened.map(|term| Weighted { weight: 100, term }));
            }
            Self::Recreate
            | Self::Uncordon
            | Self::Label(..)
            | Self::AddNodes(..)
            | Self::RaiseLimit { .. }
            | Self::Allow { .. } => {}
        }
    }

    /// `nodes` are those that the fix edits or copies.
    pub(super) fn describe(&self, nodes: &[NodeId], world: &World) -> String {
        let nodes = nodes.iter().map(|node| world.nodes.get(*node));
        let altered = || {
            some_of(nodes.clone().filter(|node| self.would_alter(node)).map(|node| node.name), 3)
        };
        match *self {
            Self::Recreate => "delete the pod: one made from its template as it is now fits".into(),
            Self::RemoveGates => "remove its scheduling gates".into(),
            Self::Uncordon => format!("uncordon {}", altered()),
            Self::Label(key, Some(value)) => format!("label {} with {key}={value}", altered()),
            Self::Label(key, None) => format!("remove the label {key} from {}", altered()),
            Self::AddNodes(pool, zone) => {
                let zones = some_of(
                    nodes.clone().filter_map(|node| zone.or(node.zone())).unique().sorted(),
                    3,
                );
                let place = if zones.is_empty() { zones } else { format!(" in {zones}") };
                format!("add {} to pool {pool}{place}", count(nodes.len(), "node"))
            }
            Self::LowerRequest { container, resource, from, to } => {
                let [from, to] = [from, to].map(|it| amount(resource, it));
                format!("lower container {container}'s {resource} request from {from} to {to}")
            }
            Self::RaiseLimit { group, resource, to } => {
                match world.cluster.node_groups.node_pools.contains_key(&group) {
                    true => format!(
                        "raise NodePool {group}'s limit on {resource} to {}",
                        quantity_of(resource, to)
                    ),
                    false => format!("raise the maximum size of node group {group} to {to}"),
                }
            }
            Self::Allow { pool, key, value } => {
                format!("allow {key}={value} in NodePool {pool}'s requirements")
            }
            Self::Tolerate(ref taint) => format!("tolerate the taint {taint}"),
            Self::Select(key, Some(value)) => format!("change its nodeSelector to {key}={value}"),
            Self::Select(key, None) => format!("drop {key} from its nodeSelector"),
            Self::DropRequirement(ref it) => format!("drop {it} from its node affinity"),
            Self::SoftenSpread(key) => format!("make its spread by {} ScheduleAnyway", domain(key)),
            Self::SoftenAntiAffinity(key) => {
                format!("make its anti-affinity by {} preferred, not required", domain(key))
            }
        }
    }
}
