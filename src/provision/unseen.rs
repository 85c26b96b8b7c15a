//! What can be said where no known machine will do, but a group may have others. `No` must hold for every
//! machine that a cloud could sell, so most answers here are open.

use super::decide::{Attempt, Candidate, Question};
use super::group::{Autoscaler, Sight};
use super::requirements::{Requirements, describe};
use super::{Outlook, Refusal, Stage};
use crate::model::node_labels::{self, ARCH, CAPACITY_TYPE, CAPACITY_TYPES, INSTANCE_TYPE, OS};
use crate::model::well_known::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS, REGION, ZONE};
use crate::model::{Sym, ValueSet};
use crate::policy::noise::LabelClass;
use crate::sim::quantity_of;

pub const UNREAD: &str = "its definition was not read; add it to the sources to settle that";

/// No cloud sells a larger machine.
const MOST_CORES: i64 = 2048;
const MOST_MEBIBYTES: i64 = 32 << 20;

/// The resources that come with some instance types.
const ACCELERATORS: [&str; 10] = [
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
    /// Whether the known machines are all that could satisfy `narrowed`.
    pub(super) fn sees_all(&self, narrowed: &Requirements) -> bool {
        if self.group.sight != Sight::All {
            return false;
        }
        let catalogue = self.world.cluster.launch_context.catalogue.as_ref();
        let Some(catalogue) =
            catalogue.filter(|it| it.lacks_some_labels && self.group.is_karpenters())
        else {
            return true;
        };
        let is_given = |name| {
            let mut keys = catalogue.types.iter().flat_map(|it| it.labels.keys());
            keys.any(|key| node_labels::trait_named_by(key) == Some(name))
        };
        let keys = narrowed.iter().chain(self.group.requirements.iter()).map(|(key, _)| key);
        let zones = self.possible(*ZONE, narrowed);
        let knows_zone =
            self.group.has_no_other_zones || self.group.zones.keys().any(|it| zones.contains(it));
        let is_listed = |it: &Sym| catalogue.types.iter().any(|machine| machine.capacity.has(*it));
        let mut accelerators = self
            .load
            .requests
            .iter()
            .map(|(it, _)| it)
            .filter(|it| ACCELERATORS.contains(&it.as_str()));
        knows_zone
            && accelerators.all(is_listed)
            && keys.filter_map(node_labels::trait_named_by).all(is_given)
    }

    /// `on_known` is why none of the known machines will do.
    pub(super) fn on_unseen_machines(
        &self,
        narrowed: Requirements,
        on_known: Refusal,
    ) -> Result<Candidate, Refusal> {
        self.check_labels(&narrowed)?;
        self.check_size(&narrowed)?;
        if self.names_only_known_types(&narrowed) {
            return Err(on_known);
        }
        let (outlook, doubt) = match self.group.autoscaler {
            Autoscaler::Unread | Autoscaler::Declared => (Outlook::Likely, UNREAD),
            _ if self.group.sight == Sight::All => (
                Outlook::Open,
                "the catalogue lacks a label or a zone that decides it; one under instanceTypes would settle it",
            ),
            _ => (
                Outlook::Open,
                "no instance type seen in the cluster would do; --instance-types would settle it",
            ),
        };
        Ok(Candidate { outlook, narrowed, machines: Vec::new(), doubt: Some(doubt.to_owned()) })
    }

    fn check_labels(&self, narrowed: &Requirements) -> Result<(), Refusal> {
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
            } else if !self.group.is_karpenters()
                && self.provisioner.class_of(key) == LabelClass::Volatile
            {
                self.group.models.iter().any(|node| values.admits(node.labels.get(key)))
            } else {
                !(node_labels::is_on_every_machine(key) && values.is_empty())
            };
            if !exists {
                return Err(self.refusal(
                    Stage::Machines,
                    &format!("has no instance type with {}", describe(key, values)),
                ));
            }
        }
        Ok(())
    }

    fn check_size(&self, narrowed: &Requirements) -> Result<(), Refusal> {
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
                _ if self.is_offered_somewhere(resource) => continue,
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

    /// A NodePool may be asleep. Any other group has nodes, which show what it offers now.
    fn is_offered_somewhere(&self, resource: Sym) -> bool {
        let mut former = self.world.cluster.launch_context.former_nodes.iter();
        ACCELERATORS.contains(&resource.as_str())
            || self.world.nodes.offered(resource).iter().any(|amount| *amount > 0)
            || (self.group.is_karpenters() && former.any(|node| node.allocatable.has(resource)))
    }

    /// Whether types are listed by name, and each has been seen or is ruled out by what its name says.
    fn names_only_known_types(&self, narrowed: &Requirements) -> bool {
        let names = self.possible(*INSTANCE_TYPE, narrowed);
        let is_settled = self.group.is_karpenters()
            && self.group.sight == Sight::Some
            && self.group.has_no_other_zones;
        let Some(names) = names.listed().filter(|_| is_settled) else { return false };
        let seen = self.provisioner.instance_types(self.world);
        let is_ruled_out = |name: &Sym| {
            narrowed.iter().chain(self.group.requirements.iter()).any(|(key, values)| {
                let mut traits = node_labels::traits_in_name(name).into_iter();
                let said = traits.find(|(it, _)| node_labels::trait_named_by(key) == Some(it));
                said.is_some_and(|(_, value)| !values.contains(value.into()))
            })
        };
        names.iter().all(|name| seen.iter().any(|it| it.name == *name) || is_ruled_out(name))
    }

    /// For a group that has had no node to look at. Only a pod that names another pool is sure to get none.
    pub(super) fn answer_blindly(&self, attempt: &Attempt) -> Result<Candidate, Refusal> {
        let own = self.group.pool.name;
        let named =
            attempt.required.iter().filter_map(|(key, values)| Some((key, values.listed()?)));
        let names_it = named.clone().any(|(_, values)| values.contains(&own));
        let is_for_another = |(key, values): &(Sym, &[Sym])| match self.provisioner.class_of(*key) {
            LabelClass::Name => {
                !values.is_empty() && !values.iter().any(|it| self.group.name.contains(it.as_str()))
            }
            class => class == LabelClass::Machine,
        };
        if let Some((key, values)) = named.clone().find(is_for_another) {
            let asked = describe(key, &ValueSet::of(values.iter().copied()));
            return Err(self.refusal(Stage::Labels, &format!("launches no node with {asked}")));
        }
        if let Some(why) = &self.group.closed {
            return Err(self.refusal(Stage::Taints, why));
        }
        self.check_size(&Requirements::default())?;
        if let Some(limit) = self.limits.iter().find(|limit| limit.left() < 1) {
            return Err(self.at_limit(limit));
        }
        let doubt = "it has no node, and the cluster does not show what one would be like; a baseline in which it has one would settle it";
        Ok(Candidate {
            outlook: if names_it { Outlook::Open } else { Outlook::Unlikely },
            narrowed: Requirements::default(),
            machines: Vec::new(),
            doubt: Some(doubt.to_owned()),
        })
    }
}
