//! What can be said where no known machine will do, but a group may have others. `No` must hold for every
//! machine that a cloud could sell, so most answers here are open.

use std::sync::Arc;

use super::decide::Question;
use super::requirements::{Requirements, describe};
use super::{Refusal, Stage};
use crate::model::node_labels::{self, ARCH, CAPACITY_TYPE, CAPACITY_TYPES, OS};
use crate::model::well_known::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS, REGION, ZONE};
use crate::model::{Node, Sym, ValueSet};
use crate::sim::quantity_of;

pub const UNREAD: &str = "its definition was not read; add it to the sources to settle that";

/// No cloud sells a larger machine.
const MOST_CORES: i64 = 2048;
const MOST_MEBIBYTES: i64 = 32 << 20;

/// The resources that come with some instance types.
pub const ACCELERATORS: [&str; 10] = [
    "nvidia.com/gpu",
    "amd.com/gpu",
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
    "aws.amazon.com/neurondevice",
    "habana.ai/gaudi",
    "google.com/tpu",
    "vpc.amazonaws.com/efa",
    "vpc.amazonaws.com/pod-eni",
    "vpc.amazonaws.com/PrivateIPv4Address",
];

impl Question<'_> {
    /// Refuses labels that no machine has.
    pub fn check_labels(&self, narrowed: &Requirements) -> Result<(), Refusal> {
        let cluster = &self.world.cluster;
        let one_of =
            |values: &ValueSet, all: &[&str]| all.iter().any(|it| values.contains(Sym::new(it)));
        let stated = self.group.requirements.iter().filter(|(key, _)| narrowed.get(*key).is_none());
        for (key, values) in narrowed.iter().chain(stated).filter(|(key, _)| self.picks(*key)) {
            let exists = if key == *ZONE && self.group.has_no_other_zones {
                self.group.zones.keys().any(|zone| values.contains(zone))
                    || (self.group.zones.is_empty() && values.admits_absence())
            } else if key == *ARCH {
                one_of(values, &["amd64", "arm64"])
            } else if key == *OS {
                let pool = cluster.node_groups.node_pools.get(&self.group.name);
                match pool
                    .and_then(|it| cluster.node_groups.class_of(it))
                    .filter(|it| it.image_family.is_some())
                {
                    Some(class) => {
                        one_of(values, &[if class.is_windows() { "windows" } else { "linux" }])
                    }
                    None => one_of(values, &["linux", "windows"]),
                }
            } else if key == *CAPACITY_TYPE {
                one_of(values, &CAPACITY_TYPES)
            } else if key == *REGION {
                let regions = &self.world.nodes.label(key).values;
                regions.is_empty() || regions.iter().any(|region| values.contains(*region))
            } else {
                !(node_labels::is_on_every_machine(key) && values.is_empty())
            };
            if !exists {
                return Err(self.no_type_with(key, values));
            }
        }
        Ok(())
    }

    pub fn no_type_with(&self, key: Sym, values: &ValueSet) -> Refusal {
        self.refusal(
            Stage::Machines,
            &format!("has no instance type with {}", describe(key, values)),
        )
    }

    /// Refuses requests that no machine holds within the limits. `former` nodes show more resources that one
    /// may offer.
    pub fn check_size(&self, narrowed: &Requirements, former: &[Arc<Node>]) -> Result<(), Refusal> {
        let allowed = |name: &str| {
            let mut keys =
                narrowed.iter().chain(self.group.requirements.iter()).map(|(key, _)| key);
            let key = keys.find(|key| node_labels::trait_named_by(*key) == Some(name));
            key.map_or(ValueSet::ANY, |key| self.possible(key, narrowed))
        };
        let (cores, mebibytes) = (allowed("cpu").range(), allowed("memory").range());
        for &(resource, requested) in &self.load.requests {
            let most = match resource {
                _ if resource == *CPU => cores.1.unwrap_or(MOST_CORES).clamp(0, MOST_CORES) * 1000,
                _ if resource == *MEMORY => {
                    mebibytes.1.unwrap_or(MOST_MEBIBYTES).clamp(0, MOST_MEBIBYTES) << 20
                }
                _ if resource == *PODS || resource == *EPHEMERAL_STORAGE => continue,
                _ if resource.ends_with("/gpu") && allowed("gpu-count").is_empty() => 0,
                _ if self.is_offered_somewhere(resource, former) => continue,
                _ => 0,
            };
            // The kubelet always keeps some for itself.
            if requested >= most {
                let text = format!(
                    "has no machine with room for {} {resource}",
                    quantity_of(resource, requested)
                );
                return Err(self.refusal(Stage::Machines, &text));
            }
        }
        let smallest = cores.0.unwrap_or(1).clamp(1, MOST_CORES) * 1000;
        let is_passed = |limit: &&super::group::Limit| {
            let requested = self.load.request(limit.resource);
            let least =
                if limit.resource == *CPU { smallest.max(requested + 1) } else { requested };
            least > limit.left()
        };
        self.limits.iter().find(is_passed).map_or(Ok(()), |limit| Err(self.at_limit(limit)))
    }

    fn is_offered_somewhere(&self, resource: Sym, former: &[Arc<Node>]) -> bool {
        ACCELERATORS.contains(&resource.as_str())
            || self.world.nodes.offered(resource).iter().any(|amount| *amount > 0)
            || former.iter().any(|node| node.allocatable.has(resource))
    }
}
