//! Which of a group's known machines hold a pod, within the group's limits.

use itertools::Itertools;

use super::decide::{Candidate, Question};
use super::group::{Limit, Machine, allows_offering, amount, offering_labels};
use super::requirements::{Requirements, describe};
use super::{Cure, Outlook, Refusal, Stage};
use crate::model::well_known::HOSTNAME;
use crate::model::{Labels, Node, Sym, ValueSet, node_labels};
use crate::sim::quantity_of;

impl<'a> Question<'a> {
    pub fn machines(&self) -> &'a [Machine] {
        self.group.machines.get_or_init(|| self.group.autoscaler.machines(self))
    }

    pub fn pick_machines(&self, narrowed: Requirements) -> Result<Candidate, Refusal> {
        if let Some(resource) = self.vanished_resource() {
            let text = format!("has nodes that have ceased to offer {resource}");
            return Err(self.refusal(Stage::Machines, &text));
        }
        let (machines, autoscaler) = (self.machines(), self.group.autoscaler);
        let picked = self.picked_labels(&narrowed);
        let suitable = (0..machines.len())
            .filter(|it| suits(&machines[*it], &picked, &narrowed))
            .collect_vec();
        let large_enough =
            suitable.iter().copied().filter(|it| self.holds(&machines[*it])).collect_vec();
        let allowed = large_enough
            .iter()
            .copied()
            .filter(|it| self.broken_limit(&machines[*it]).is_none())
            .collect_vec();

        let refusal =
            if let Some(limit) = self.limits.iter().find(|it| it.counts_nodes() && it.left() < 1) {
                // It is the obstacle only if a node would help.
                if large_enough.is_empty() && autoscaler.sees_all(self, &narrowed) {
                    self.too_small(&suitable, &narrowed)
                } else {
                    return Err(self.at_limit(limit));
                }
            } else if let [first, ..] = large_enough[..]
                && allowed.is_empty()
            {
                self.at_limit(self.broken_limit(&machines[first]).unwrap_or(&self.limits[0]))
            } else if allowed.is_empty() {
                self.too_small(&suitable, &narrowed)
            } else if let Some(refusal) = self.too_few_values(&allowed, &narrowed) {
                refusal
            } else {
                return Ok(Candidate {
                    outlook: Outlook::Yes,
                    narrowed,
                    machines: allowed,
                    doubt: None,
                });
            };
        if autoscaler.sees_all(self, &narrowed) || refusal.stage == Stage::Final {
            return Err(refusal);
        }
        autoscaler.on_unseen_machines(self, narrowed, refusal)
    }

    /// A requested device that the pool's nodes had and none has now. Its plugin would fail on a new node too.
    fn vanished_resource(&self) -> Option<Sym> {
        let cluster = &self.world.cluster;
        let nodes = cluster.nodes_of(self.group.pool.name);
        let offers = |node: &Node, resource| amount(&node.allocatable, resource) > 0;
        // The kubelet goes on listing a resource whose plugin has died, as zero.
        let offered = |node: &Node, resource| {
            let mut former = cluster.launch_context.former_nodes.iter();
            node.allocatable.has(resource)
                || former.any(|then| then.name == node.name && offers(then, resource))
        };
        let requested = self.load.requests.iter().map(|(resource, _)| *resource);
        requested.filter(|resource| resource.contains('/')).find(|&resource| {
            !nodes.clone().any(|node| offers(node, resource))
                && nodes.clone().any(|node| offered(node, resource))
        })
    }

    /// The labels of a node as its cheapest machine would have them. `index` tells it from other new nodes.
    pub fn labels_of(&self, candidate: &Candidate, index: usize) -> Labels {
        let stated = self.group.requirements.iter().chain(candidate.narrowed.iter());
        let mut labels =
            stated.filter_map(|(key, values)| Some((key, values.example()?))).collect_vec();
        if let Some(machine) = candidate.machines.first().map(|it| &self.machines()[*it]) {
            labels.retain(|(key, _)| !self.picks(*key));
            labels.extend(
                machine.labels.iter().chain(cheapest_offering(machine, &candidate.narrowed)),
            );
        }
        labels.push((*HOSTNAME, format!("(new {index})").into()));
        node_labels::with_aliases(&labels.into_iter().collect())
    }

    pub fn picked_labels<'r>(&self, narrowed: &'r Requirements) -> Vec<(Sym, &'r ValueSet)> {
        narrowed
            .iter()
            .filter(|(key, _)| !node_labels::is_of_offering(*key) && self.picks(*key))
            .collect()
    }

    pub fn holds(&self, machine: &Machine) -> bool {
        let overhead = &machine.overhead.load;
        let requests = self.load.requests.iter().chain(&overhead.requests);
        self.load.port_shared_with(overhead).is_none()
            && requests.into_iter().all(|&(it, _)| {
                self.load.request(it) + overhead.request(it) <= amount(&machine.allocatable, it)
            })
    }

    pub fn broken_limit(&self, machine: &Machine) -> Option<&'a Limit> {
        self.limits.iter().find(|limit| limit.charge_for(&machine.capacity) > limit.left())
    }

    pub fn at_limit(&self, limit: &Limit) -> Refusal {
        let text = self.group.autoscaler.describe_limit(self, limit);
        self.refusal(Stage::Limits, &text).cured_by(Cure::Raise(limit.resource))
    }

    fn too_small(&self, suitable: &[usize], narrowed: &Requirements) -> Refusal {
        let machines = suitable.iter().map(|it| &self.machines()[*it]);
        if suitable.is_empty() {
            let asked = narrowed.iter().filter(|(key, _)| self.picks(*key));
            let text = match asked.map(|(key, values)| describe(key, values)).join(" and ") {
                nothing if nothing.is_empty() => {
                    "has no instance type that meets its requirements".to_owned()
                }
                asked => format!("has no instance type on offer with {asked}"),
            };
            return self.refusal(Stage::Machines, &text);
        }
        let lacking = self.load.requests.iter().find_map(|&(resource, requested)| {
            let room = |it: &Machine| {
                amount(&it.allocatable, resource) - it.overhead.load.request(resource)
            };
            let most = machines.clone().map(room).max()?.max(0);
            let [requested, most] = (most < requested)
                .then_some([requested, most])?
                .map(|it| quantity_of(resource, it));
            let most = format!("the most beside DaemonSets is {most}");
            Some(format!("has no machine with room for {requested} {resource}; {most}"))
        });
        let port = machines.clone().find_map(|it| self.load.port_shared_with(&it.overhead.load));
        let text =
            lacking.or(port.map(|port| format!("runs a DaemonSet that takes host port {port}")));
        self.refusal(
            Stage::Machines,
            text.as_deref().unwrap_or("has no machine with room for all that it requests"),
        )
    }

    fn too_few_values(&self, allowed: &[usize], narrowed: &Requirements) -> Option<Refusal> {
        let says = |key: Sym, least: u32, left: usize| {
            format!("needs {least} values of {key} (minValues), and it leaves {left}")
        };
        let min_values = || self.group.min_values.iter().copied();
        let of_machines = min_values().find_map(|(key, least)| {
            let left = if node_labels::is_of_offering(key) {
                // Karpenter counts what a type is sold as, whatever the pod or the pool allow.
                self.group.autoscaler.values_on_offer(self, key).len()
            } else {
                allowed
                    .iter()
                    .filter_map(|it| self.machines()[*it].labels.get(key))
                    .unique()
                    .count()
            };
            (left < least as usize).then(|| self.refusal(Stage::Machines, &says(key, least, left)))
        });
        // Karpenter picks this pool, and the API server then refuses its NodeClaim.
        of_machines.or_else(|| {
            min_values().find_map(|(key, least)| {
                let left = narrowed.get(key)?.listed()?.len();
                (left < least as usize).then(|| self.refusal(Stage::Final, &says(key, least, left)))
            })
        })
    }
}

pub fn suits(machine: &Machine, picked: &[(Sym, &ValueSet)], narrowed: &Requirements) -> bool {
    picked.iter().all(|(key, values)| values.admits(machine.labels.get(*key)))
        && machine.offerings.iter().any(|offering| allows_offering(narrowed, offering))
}

/// The labels of the cheapest way to buy the machine within `narrowed`.
fn cheapest_offering(machine: &Machine, narrowed: &Requirements) -> Vec<(Sym, Sym)> {
    let offering = machine.offerings.iter().find(|it| allows_offering(narrowed, it));
    let labels = offering.into_iter().flat_map(offering_labels);
    labels.filter_map(|(key, value)| Some((key, value?))).collect()
}
