//! What a new node looks like, and whether an autoscaler would launch one.
//!
//! A [`Provisioner`] holds the node groups of one world. Its [`Plan`] answers [`Plan::would_launch`] for pods that
//! the scheduler left over, and builds the nodes. Each group belongs to an `Autoscaler`: `karpenter/` picks a
//! machine to suit the pod, and `copies/` adds a node like those that the group has.
//!
//! Take two pods of 3 cores that select `team=ml` and have a volume in zone b, and a NodePool with that label
//! and 8 cores left under its limit:
//!
//! 1. `launch.rs` takes the first pod, in the first form that Karpenter would try (`relaxation.rs`).
//! 2. `decide.rs` narrows the pool's requirements by the pod's selector, its volume (`volumes.rs`) and its spread
//!    and affinity rules (`topology.rs`), which leaves `team=ml` in zone b.
//! 3. `pick.rs` keeps the machines that hold 3 cores beside the DaemonSets (`daemons.rs`) within the limit: those
//!    of 4 and 8 cores. Had none been known, `unseen.rs` would say whether one could exist.
//! 4. `plan.rs` opens a node of 4 cores. The second pod joins it, which leaves only the machine of 8.
//!
//! The [`Launch`] says yes for both pods, with one node, and [`Plan::new_nodes`] builds it (`new_node.rs`).

mod autoscaler;
mod copies;
mod daemons;
mod decide;
mod group;
mod karpenter;
mod launch;
mod new_node;
mod pick;
mod plan;
mod relaxation;
mod requirements;
mod topology;
mod unseen;
mod volumes;

use std::sync::{Mutex, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::admit::pod::Admitted;
use crate::model::words::count;
use crate::model::{
    InstanceType, Kind, NodeGroups, Pod, PodSpec, Sym, Taint, Toleration, ValueSet,
};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;
use crate::sim::{Placement, Scheduler, TieBreak, World};
use daemons::Daemon;
use group::NodeGroup;
use karpenter::node_pools;
pub use karpenter::replaced::as_replaced;
pub use karpenter::sizing::sized;
pub use new_node::{NewNode, NodeBuilder, in_zone, restored_node};
pub use plan::Plan;

/// The node groups of one world. It must be asked with that world only.
pub struct Provisioner {
    policy: Policy,
    /// Karpenter's first, in the order in which it tries them.
    groups: Vec<NodeGroup>,
    reads_node_pools: bool,
    /// Of the labels that nodes have, since asking the policy is slow.
    classes: FxHashMap<Sym, LabelClass>,
    daemons: OnceLock<Vec<Daemon>>,
    types_seen: OnceLock<Vec<InstanceType>>,
    /// What `offers_label` has answered.
    labels_on_offer: Mutex<FxHashMap<(Sym, Sym), bool>>,
}

/// What the autoscalers would do for some pods.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// For the pod that fares worst.
    pub outlook: Outlook,
    /// One line on that pod: who would launch its node, what is in doubt, or what stands in the way.
    pub reason: String,
    /// How many of the pods get a node, or well may.
    pub pods: u32,
    /// Of the first pod's node. The types are the cheapest first.
    pub pool: Option<Sym>,
    pub instance_types: Vec<Sym>,
    /// The pool of each new node.
    pub nodes: Vec<Sym>,
    /// Those of the new nodes that the pods get.
    pub zones: Vec<Sym>,
    /// Of the groups that turn the worst pod down.
    pub refusals: Vec<Refusal>,
}

/// Reports call the three in the middle `unknown`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    #[default]
    No,
    /// Only a group of which nothing is known could, and the pod does not ask for it.
    Unlikely,
    /// It depends on instance types that were never seen.
    Open,
    /// Nothing speaks against it, but the pool's definition was not read.
    Likely,
    Yes,
}

#[derive(Clone, Debug, Default)]
pub struct Refusal {
    /// Absent where it is the same for all.
    pub group: Option<Sym>,
    stage: Stage,
    pub text: String,
    pub cure: Option<Cure>,
}

/// How far a pod got with a group. The refusal that came last says most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Unasked,
    Labels,
    /// It has the labels of its definition that the pod selects, but not the zone or the machine.
    Traits,
    /// Of the pod as a whole.
    Pod,
    Taints,
    Volumes,
    Topology,
    Machines,
    Limits,
    /// Karpenter settles on the group, and it comes to nothing. No other is tried.
    Final,
}

/// The kind of change that would take a refusal away.
#[derive(Clone, Debug)]
pub enum Cure {
    /// The limit on this resource, or on `nodes`.
    Raise(Sym),
    /// One of these values of a label.
    Allow(Sym, ValueSet),
    Tolerate(Taint),
}

impl Provisioner {
    pub fn new(world: &World, policy: &Policy) -> Self {
        let cluster = &world.cluster;
        let defined = &cluster.node_groups;
        let mut sides = cluster.launch_context.known_definitions.iter().chain([defined]);
        let mut provisioner = Self {
            policy: policy.clone(),
            groups: Vec::new(),
            reads_node_pools: cluster.coverage.holds_all(Kind::NodePool)
                && sides.any(|it| !it.node_pools.is_empty()),
            classes: FxHashMap::default(),
            daemons: OnceLock::new(),
            types_seen: OnceLock::new(),
            labels_on_offer: Mutex::default(),
        };
        if **defined == NodeGroups::default() && world.nodes.elastic.is_clear() {
            return provisioner;
        }
        for key in cluster.nodes.iter().flat_map(|node| node.labels.keys()) {
            provisioner.classes.entry(key).or_insert_with(|| policy.noise.class_of(key));
        }
        let copies = provisioner.groups_of_copies(cluster, provisioner.reads_node_pools);
        provisioner.groups = node_pools::groups(cluster).into_iter().chain(copies).collect();
        provisioner
    }

    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    /// Whether a node with this label might be launched at all: for a pod that asks for nothing else and tolerates all.
    pub fn offers_label(&self, label: (Sym, Sym), world: &World) -> bool {
        let known = || self.labels_on_offer.lock().expect("no thread panics");
        if let Some(answer) = known().get(&label) {
            return *answer;
        }
        let spec = PodSpec {
            node_selector: [label].into_iter().collect(),
            tolerations: vec![Toleration::of_key(Sym::default(), None)],
            ..PodSpec::default()
        };
        let pod = Admitted::existing(&Pod { spec: spec.into(), ..Pod::default() }, &world.cluster);
        let mut scheduler = Scheduler::new(world, TieBreak::Apart);
        let answer = self.plan(world).would_launch(&pod, &mut scheduler).outlook != Outlook::No;
        known().insert(label, answer);
        answer
    }

    /// An empty plan.
    pub fn plan<'p>(&'p self, world: &'p World) -> Plan<'p> {
        Plan::new(self, world)
    }

    fn class_of(&self, key: Sym) -> LabelClass {
        self.classes.get(&key).copied().unwrap_or_else(|| self.policy.noise.class_of(key))
    }

    fn names_pools(&self, key: Sym) -> bool {
        self.class_of(key) == LabelClass::Name || self.policy.pool_labels.contains(&key)
    }

    fn daemons(&self, world: &World) -> &[Daemon] {
        self.daemons.get_or_init(|| daemons::daemons_of(world))
    }

    /// What Karpenter can pick from, as far as that is known.
    fn instance_types<'t>(&'t self, world: &'t World) -> &'t [InstanceType] {
        match &world.cluster.launch_context.catalogue {
            Some(catalogue) => &catalogue.types,
            None => self.types_seen.get_or_init(|| node_pools::types_seen(&world.cluster)),
        }
    }
}

impl Launch {
    /// Whether every pod gets a node, or well may.
    pub fn is_possible(&self) -> bool {
        self.outlook >= Outlook::Open
    }

    /// Whether any autoscaler was there to be asked.
    pub fn was_asked(&self) -> bool {
        self.pool.is_some() || self.refusals.iter().any(|it| it.stage != Stage::Unasked)
    }

    /// Takes in the answer for further pods.
    pub fn and(mut self, mut more: Self) -> Self {
        if more.outlook < self.outlook {
            (self.outlook, self.reason, self.refusals) = (more.outlook, more.reason, more.refusals);
        }
        self.pods += more.pods;
        self.nodes.append(&mut more.nodes);
        self.zones.append(&mut more.zones);
        self
    }

    /// Why a pod is not sure of a node, to follow the reason that it has none now.
    pub fn obstacle(&self) -> String {
        match self.outlook {
            Outlook::No => format!("no new node: {}", self.reason),
            // An idle group that the pod does not ask for would only distract.
            Outlook::Unlikely => "no node group is known to launch a node for it".to_owned(),
            _ => self.reason.clone(),
        }
    }

    /// `2 nodes in pool general and 1 node in pool spot`.
    pub fn nodes_by_pool(&self) -> String {
        let pools = self.nodes.iter().sorted().dedup_with_count();
        pools.map(|(nodes, pool)| format!("{} in pool {pool}", count(nodes, "node"))).join(" and ")
    }

    fn refuse(&mut self, mut refusals: Vec<Refusal>) {
        if self.outlook == Outlook::No {
            return;
        }
        refusals.sort_by_key(|it| std::cmp::Reverse(it.stage));
        self.outlook = Outlook::No;
        self.reason = match &refusals[..] {
            [] => "no node group can grow".to_owned(),
            [first, _, ..] if first.stage == Stage::Labels => {
                "no node group launches the labels that it selects".to_owned()
            }
            [first, ..] => first.text.clone(),
        };
        self.refusals = refusals;
    }
}

impl Refusal {
    fn of_all(text: String) -> Self {
        Self { group: None, stage: Stage::Pod, text, cure: None }
    }

    fn cured_by(self, cure: Cure) -> Self {
        Self { cure: Some(cure), ..self }
    }
}

/// The replicas that have no placement, in runs.
pub fn left_over(admitted: &Admitted, placements: &[Placement]) -> Vec<Admitted> {
    let placed = placements.iter().map(|placement| placement.replica).sorted_unstable();
    let (mut runs, mut next) = (Vec::new(), 0);
    for replica in placed.chain([admitted.count]) {
        if next < replica {
            runs.push(admitted.after(next, replica - next));
        }
        next = replica.saturating_add(1);
    }
    runs
}
