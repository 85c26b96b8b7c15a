//! What a pool's machines are after a plan. A type's cpu and memory are known only from a node that has it.

use itertools::Itertools;

use crate::change::Edited;
use crate::collect::terraform::{PlannedPool, PoolSettings};
use crate::model::well_known::PODS;
use crate::model::{Caveat, Labels, Node, Quantity, Resources, Sym};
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
                let gap = format!("no node here is a {}", after.machine_types[0]);
                self.note_unknown_room(pool, &gap, self.only_grows(before, after));
            }
        }
        machine
    }

    /// It fails the audit only if some workload may be the worse for it.
    pub(super) fn note_unknown_room(&mut self, pool: &PlannedPool, gap: &str, only_grows: bool) {
        let why = format!("{gap}, so its labels were judged but not its room");
        let excuse = if only_grows {
            "it has more than today's machines"
        } else if self.only_adds_pools {
            "no workload needs it yet"
        } else {
            return self.skip(pool, &why);
        };
        let message = format!("{}: {why}; {excuse}", pool.address);
        self.cluster.caveats.push(Caveat::new("unknown-room", message));
    }

    /// Whether each new type is a larger size of each old one. A larger size may have fewer accelerators.
    fn only_grows(&self, before: &PoolSettings, after: &PoolSettings) -> bool {
        let Some((_, node)) = self.node_of_type(&before.machine_types) else { return false };
        let has_accelerators = node.allocatable.iter().any(|(resource, amount)| {
            resource.contains('/') && !resource.starts_with("vpc.") && amount.millis() > 0
        });
        let is_larger =
            |(old, new): (&Sym, &Sym)| match (family_and_size(old), family_and_size(new)) {
                (Some(old), Some(new)) => old.0 == new.0 && old.1 < new.1,
                _ => false,
            };
        let mut pairs = before.machine_types.iter().cartesian_product(&after.machine_types);
        !has_accelerators && pairs.all(is_larger)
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
    pub fn fit(&self, node: &mut Node) {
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
    }
}

fn type_of(node: &Node) -> Option<Sym> {
    node.labels.get(INSTANCE_TYPE.into())
}

/// A type's name without its size, and that size: `m6i.2xlarge`, `e2-standard-8` or `Standard_D8ds_v5`.
fn family_and_size(name: &str) -> Option<([&str; 2], u32)> {
    if let Some((family, size)) = name.split_once('.') {
        let larges = match size {
            "large" => 1,
            "xlarge" => 2,
            _ => 2 * u32::from(size.strip_suffix("xlarge")?.parse::<u16>().ok()?),
        };
        return Some(([family, ""], larges));
    }
    if name.starts_with("Standard_") {
        let (letters, rest) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
        let (cores, features) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        return Some(([letters, features], cores.parse().ok()?));
    }
    let (series, shape, cores) = name.split('-').collect_tuple()?;
    Some(([series, shape], cores.parse().ok()?))
}
