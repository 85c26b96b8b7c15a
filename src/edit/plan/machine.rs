//! What a pool's machines are after a plan. A type's cpu and memory are known only from a node that has it.

use crate::collect::terraform::{PlannedPool, PoolSettings};
use crate::edit::Edited;
use crate::model::well_known::PODS;
use crate::model::{Labels, Node, Quantity, Resources, Sym};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;

pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const OLDER_INSTANCE_TYPE: &str = "beta.kubernetes.io/instance-type";
const GPU: &str = "nvidia.com/gpu";

/// How the machines change. What is absent stays.
#[derive(Default)]
pub struct Machine {
    /// A node of one of these types keeps it, and any other gets the first.
    types: Vec<Sym>,
    /// From a node of that type: what it offers, and the labels that describe it.
    known: Option<(Resources, Labels)>,
    max_pods: Option<u32>,
    gpus: Option<Option<u32>>,
}

impl Edited {
    pub(super) fn machine_after(
        &mut self,
        pool: &PlannedPool,
        before: &PoolSettings,
        after: &PoolSettings,
        policy: &Policy,
    ) -> Machine {
        let mut machine = Machine {
            max_pods: after.max_pods.filter(|_| before.max_pods != after.max_pods),
            gpus: (before.gpus != after.gpus).then_some(after.gpus),
            ..Machine::default()
        };
        if after.machine_types.is_empty()
            || before.machine_types.iter().all(|it| after.machine_types.contains(it))
                && !before.machine_types.is_empty()
        {
            return machine;
        }
        machine.types.clone_from(&after.machine_types);
        match self.node_of_type(&after.machine_types) {
            Some((position, node)) => {
                let describes =
                    |(key, _): &(Sym, Sym)| policy.noise.class_of(*key) == LabelClass::Instance;
                machine.known = Some((
                    node.allocatable.clone(),
                    node.labels.iter().filter(describes).collect(),
                ));
                machine.types.swap(0, position);
            }
            None => {
                let name = after.machine_types[0];
                self.skip(
                    pool,
                    &format!(
                        "no node here is a {name}, so its labels were judged but not its room"
                    ),
                );
            }
        }
        machine
    }

    /// A node that was read with one of these types, and that type's position.
    pub(super) fn node_of_type(&self, types: &[Sym]) -> Option<(usize, &Node)> {
        types.iter().enumerate().find_map(|(position, name)| {
            let node = self.unedited.nodes.iter().find(|node| type_of(node) == Some(*name))?;
            Some((position, &**node))
        })
    }
}

impl Machine {
    /// Returns whether the node has less of anything than it had.
    pub fn fit(&self, node: &mut Node) -> bool {
        let former = node.allocatable.clone();
        if let Some(name) = self.types.first()
            && type_of(node).is_none_or(|own| !self.types.contains(&own))
        {
            if let Some((allocatable, labels)) = &self.known {
                (node.allocatable, node.labels) = (allocatable.clone(), labels.or(&node.labels));
            }
            node.labels = node.labels.with(INSTANCE_TYPE.into(), Some(*name));
            if node.labels.has(OLDER_INSTANCE_TYPE.into()) {
                node.labels = node.labels.with(OLDER_INSTANCE_TYPE.into(), Some(*name));
            }
        }
        let amount = |count: u32| Quantity::from_units(count.into());
        if let Some(pods) = self.max_pods {
            node.allocatable = node.allocatable.with(*PODS, Some(amount(pods)));
        }
        if let Some(gpus) = self.gpus {
            node.allocatable = node.allocatable.with(GPU.into(), gpus.map(amount));
        }
        former
            .iter()
            .any(|(resource, had)| node.allocatable.get(resource).unwrap_or_default() < had)
    }
}

fn type_of(node: &Node) -> Option<Sym> {
    node.labels.get(INSTANCE_TYPE.into())
}
