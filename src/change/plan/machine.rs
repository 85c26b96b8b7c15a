//! What a pool's machines are after a plan. A type's cpu and memory are known from a node that has it, or from
//! `--instance-types`.

use itertools::Itertools;

use super::type_names::is_no_smaller;
use crate::change::Edited;
use crate::collect::terraform::{PlannedPool, PoolSettings, Provider};
use crate::model::well_known::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use crate::model::{self, Caveat, Labels, Node, NodeClass, Quantity, Resources, Sym};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;
use crate::provision;

pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const OLDER_INSTANCE_TYPE: &str = "beta.kubernetes.io/instance-type";
const GPU: &str = "nvidia.com/gpu";

/// How the machines change. What is absent stays.
#[derive(Default)]
pub struct Machine {
    new_type: Option<NewType>,
    max_pods: Option<u32>,
    gpus: Option<Option<u32>>,
    /// The image has no driver any more for the resources whose names start with this.
    lost_driver: Option<&'static str>,
    /// `PoolSettings::scratch`, before and after.
    scratch: Option<(Option<u64>, u64)>,
}

struct NewType {
    name: Sym,
    /// A node of one of these types stays as it is.
    kept: Vec<Sym>,
    room: Option<Room>,
    /// The resources that the pool decides, whatever the type.
    of_the_pool: Vec<Sym>,
}

/// What a type offers, and the labels that describe it.
struct Room {
    allocatable: Resources,
    labels: Labels,
}

impl Edited {
    pub(super) fn machine_after(
        &mut self,
        pool: &PlannedPool,
        before: &PoolSettings,
        after: &PoolSettings,
        policy: &Policy,
    ) -> Machine {
        let mut machine =
            Machine { new_type: self.new_type(pool, before, after, policy), ..Machine::default() };
        let has_new_type = machine.new_type.is_some();
        if before.max_pods != after.max_pods || has_new_type {
            machine.max_pods = after.max_pods;
        }
        if before.gpus != after.gpus || (has_new_type && after.gpus.is_some()) {
            machine.gpus = Some(after.gpus);
        }
        if before.driver != after.driver {
            machine.lost_driver = before.driver;
        }
        if before.scratch != after.scratch {
            machine.scratch = after.scratch.map(|scratch| (before.scratch, scratch));
        }
        machine
    }

    /// A pool that may launch any of several types is judged by the smallest.
    fn new_type(
        &mut self,
        pool: &PlannedPool,
        before: &PoolSettings,
        after: &PoolSettings,
        policy: &Policy,
    ) -> Option<NewType> {
        let (old, launched) = (before.launched_types(), after.launched_types());
        let first = *launched.first()?;
        let is_new = |name: &Sym| !old.contains(name);
        let drops_none = before.machine_types.iter().all(|it| after.machine_types.contains(it));
        if drops_none && !launched.iter().any(is_new) {
            return None;
        }
        let rooms = launched.iter().map(|name| (*name, self.room_of(*name, policy)));
        let (known, unseen): (Vec<_>, Vec<_>) = rooms.partition(|(_, room)| room.is_some());
        let smallest = known.into_iter().min_by_key(|(name, room)| {
            let amounts =
                room.as_ref().map(|it| [*CPU, *MEMORY].map(|key| it.allocatable.get(key)));
            (amounts, is_new(name))
        });
        let unseen = unseen.into_iter().map(|(name, _)| name).filter(is_new).collect_vec();
        if let Some(name) = unseen.first() {
            let judged = smallest.as_ref().map_or(old, |(name, _)| std::slice::from_ref(name));
            let is_no_worse = self.are_no_smaller(judged, &unseen);
            let gap = format!("no node here is a {name}, and --instance-types does not list it");
            self.note_unknown_room(pool, &gap, is_no_worse);
        }
        let (name, room) = smallest.unwrap_or((first, None));
        let kept = if is_new(&name) { vec![name] } else { after.machine_types.clone() };
        // Only on EKS does the number of pods follow from the type, by its network interfaces.
        let mut of_the_pool = vec![*EPHEMERAL_STORAGE];
        if pool.cluster.provider != Provider::Eks {
            of_the_pool.push(*PODS);
        }
        Some(NewType { name, kept, room, of_the_pool })
    }

    fn room_of(&self, name: Sym, policy: &Policy) -> Option<Room> {
        if let Some(node) = self.node_of_type(&[name]) {
            let describes =
                |(key, _): &(Sym, Sym)| policy.noise.class_of(*key) == LabelClass::Instance;
            let labels = node.labels.iter().filter(describes).collect();
            return Some(Room { allocatable: node.allocatable.clone(), labels });
        }
        let catalogue = self.cluster.launch_context.catalogue.as_ref()?;
        let listed = catalogue.types.iter().find(|listed| listed.name == name)?;
        let [_, allocatable] =
            provision::sized(listed, model::Provider::Other, &NodeClass::default());
        // The list's other labels are those that Karpenter would give.
        let labels = listed.labels.iter().filter(|(key, _)| key.starts_with("kubernetes.io/"));
        Some(Room { allocatable, labels: labels.collect() })
    }

    /// It fails the audit only if some workload may be the worse for it.
    pub(super) fn note_unknown_room(&mut self, pool: &PlannedPool, gap: &str, is_no_worse: bool) {
        let why = format!("{gap}, so its labels were judged but not its room");
        if is_no_worse {
            let message = format!(
                "{}: {why}; by its name it has no less than today's machines",
                pool.address
            );
            self.cluster.caveats.push(Caveat::new("unknown-room", message));
        } else {
            self.doubt_new_pool(pool, &why);
        }
    }

    /// Whether each new type has at least the room of each old one. A larger size may have fewer accelerators.
    fn are_no_smaller(&self, old: &[Sym], new: &[Sym]) -> bool {
        let Some(node) = self.node_of_type(old) else { return false };
        let has_accelerators = node.allocatable.iter().any(|(resource, amount)| {
            resource.contains('/') && !resource.starts_with("vpc.") && amount.millis() > 0
        });
        !has_accelerators
            && old.iter().cartesian_product(new).all(|(old, new)| is_no_smaller(new, old))
    }

    /// A node that was read with the first of these types that any has.
    pub(super) fn node_of_type(&self, types: &[Sym]) -> Option<&Node> {
        let nodes = &self.unedited.nodes;
        let of_type = |name: &Sym| nodes.iter().find(|node| type_of(node) == Some(*name));
        types.iter().find_map(of_type).map(|node| &**node)
    }
}

impl Machine {
    pub fn fit(&self, node: &mut Node) {
        let former = node.allocatable.clone();
        if let Some(new_type) = &self.new_type {
            new_type.fit(node);
        }
        let amount = |count: u32| Quantity::from_units(count.into());
        if let Some(pods) = self.max_pods {
            node.allocatable = node.allocatable.with(*PODS, Some(amount(pods)));
        }
        if let Some(gpus) = self.gpus {
            node.allocatable = node.allocatable.with(GPU.into(), gpus.map(amount));
        }
        if let Some(prefix) = self.lost_driver {
            node.allocatable =
                node.allocatable.iter().filter(|it| !it.0.starts_with(prefix)).collect();
        }
        if let Some(((before, after), had)) = self.scratch.zip(former.get(*EPHEMERAL_STORAGE)) {
            // The node shows best how much of a disk is left, so it keeps its proportion.
            let bytes = match before.filter(|before| *before > 0) {
                Some(before) => had.units() as f64 * after as f64 / before as f64,
                None => after as f64 * f64::from(1 << 20),
            };
            let scratch = Quantity::from_units(bytes as i64);
            node.allocatable = node.allocatable.with(*EPHEMERAL_STORAGE, Some(scratch));
        }
    }
}

impl NewType {
    fn fit(&self, node: &mut Node) {
        if type_of(node).is_some_and(|own| self.kept.contains(&own)) {
            return;
        }
        if let Some(room) = &self.room {
            let own = node.allocatable.iter().filter(|(key, _)| self.of_the_pool.contains(key));
            node.allocatable = own.collect::<Resources>().or(&room.allocatable);
            node.labels = room.labels.or(&node.labels);
        }
        node.labels = node.labels.with(INSTANCE_TYPE.into(), Some(self.name));
        if node.labels.has(OLDER_INSTANCE_TYPE.into()) {
            node.labels = node.labels.with(OLDER_INSTANCE_TYPE.into(), Some(self.name));
        }
    }
}

fn type_of(node: &Node) -> Option<Sym> {
    node.labels.get(INSTANCE_TYPE.into())
}
