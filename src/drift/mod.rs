//! Differences in configuration between two clusters, each of which can be undone alone.

mod admission;
pub mod baseline;
pub mod change;
pub mod changed;
pub mod events;
mod namespaces;
mod node_groups;
pub mod objects;
pub mod pools;
pub mod scheduler;
mod selected;
pub mod words;
pub mod workloads;

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::model::{
    Cluster, Field, Kind, ObjectId, Origin, Sym, Workload, WorkloadId, WorkloadKind,
};
use crate::policy::Policy;
use change::PoolEvent;
pub use change::{NodeEdit, Undo};
use selected::Selected;
pub use words::{canonical, kubectl};

/// Every drift that the policy does not ignore, sorted by id.
pub fn compare(baseline: &Cluster, current: &Cluster, policy: &Policy) -> Vec<Drift> {
    let selected = Selected::in_clusters(&[baseline, current], policy);
    let mut drifts = scheduler::compare(baseline, current);
    drifts.extend(pools::Pools::new(baseline, current, &selected, policy).drifts());
    drifts.extend(workloads::compare(baseline, current, &selected));
    drifts.extend(objects::compare(baseline, current, &selected));
    drifts.extend(admission::backends(baseline, current));
    admission::mark_doubtful(&mut drifts, baseline, current);
    node_groups::reconcile(&mut drifts, baseline, current);
    dated(reported(drifts, policy), baseline, current)
}

/// The changes of state, which `compare` leaves out because they happen all day.
pub fn compare_state(baseline: &Cluster, current: &Cluster, policy: &Policy) -> Vec<Drift> {
    let selected = Selected::in_clusters(&[baseline, current], policy);
    let mut state = pools::Pools::new(baseline, current, &selected, policy).state();
    state.extend(objects::perhaps_added(baseline, current));
    dated(reported(state, policy), baseline, current)
}

/// The drifts, and then the changes of state that none of them tells already.
pub fn with_state(mut drifts: Vec<Drift>, mut state: Vec<Drift>) -> Vec<Drift> {
    let known: FxHashSet<_> = drifts.iter().map(|drift| (drift.subject, drift.field)).collect();
    state.retain(|drift| !known.contains(&(drift.subject, drift.field)));
    drifts.append(&mut state);
    drifts
}

fn dated(mut drifts: Vec<Drift>, baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let history = changed::History::new(baseline, current);
    for drift in &mut drifts {
        drift.changed = history.changed(drift);
    }
    drifts
}

pub fn reported(mut drifts: Vec<Drift>, policy: &Policy) -> Vec<Drift> {
    drifts.retain(|drift| !policy.ignores(&drift.id()));
    drifts.sort_by_cached_key(Drift::id);
    drifts
}

#[derive(Clone, Debug)]
pub struct Drift {
    /// With the baseline's names.
    pub subject: Subject,
    pub field: Field,
    /// The canonical values; null for absent.
    pub before: Value,
    pub after: Value,
    /// One line for people, such as `pool db: label storage  nvme → local-nvme  (3 of 3 nodes)`.
    pub summary: String,
    /// The current nodes concerned, for a pool's drift.
    pub nodes: Vec<Sym>,
    pub remedy: Remedy,
    /// The manifest on the current side that holds the change.
    pub origin: Option<Origin>,
    /// When it came about, and by whom.
    pub changed: Option<changed::Changed>,
    /// False where the simulator cannot tell what it does, as for an extender.
    pub modelled: bool,
    pub nature: Nature,
    pub change: Undo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Someone has changed it, and it stays so.
    Configuration,
    /// It changes by itself all day, as a pool's size does.
    State,
    /// A manifest, a plan or a flag would change it, and has not yet.
    Proposed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Scheduler,
    Profile(Sym),
    Pool(Sym),
    Workload(WorkloadId),
    /// An object of a kind that has a table.
    Object(Kind, ObjectId),
    Namespace(Sym),
}

/// How to undo a drift in the real cluster.
#[derive(Clone, Debug, Default)]
pub struct Remedy {
    /// Where the lasting fix belongs, such as `fix in EKS node group db`.
    pub advice: String,
    /// Quoted for a POSIX shell.
    pub commands: Vec<String>,
}

impl Drift {
    /// With no values, nodes or remedy yet.
    pub fn new(subject: Subject, field: Field, summary: String, change: Undo) -> Self {
        Self {
            subject,
            field,
            before: Value::Null,
            after: Value::Null,
            summary,
            nodes: Vec::new(),
            remedy: Remedy::default(),
            origin: None,
            changed: None,
            modelled: true,
            nature: Nature::Configuration,
            change,
        }
    }

    /// `SUBJECT:FIELD`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.subject, self.field)
    }

    /// Takes this drift back in a cluster that derives from the current one. Order does not matter.
    pub fn undo(&self, world: &mut Cluster) {
        self.change.apply(world);
    }

    /// The current name of the pool concerned; for one that is gone, its last.
    pub fn pool(&self) -> Option<Sym> {
        match &self.change {
            Undo::Pool(change) => Some(change.pool),
            _ => None,
        }
    }

    pub fn workload(&self) -> Option<WorkloadId> {
        match self.subject {
            Subject::Workload(id) => Some(id),
            _ => None,
        }
    }

    pub fn is_state(&self) -> bool {
        self.nature == Nature::State
    }

    pub fn is_proposed(&self) -> bool {
        self.nature == Nature::Proposed
    }

    /// Whether it is reported only if it is to blame for something. State and new images change all day.
    pub fn is_only_a_cause(&self) -> bool {
        self.is_state() || self.field == Field::Template
    }

    pub fn is_of_daemon_set(&self) -> bool {
        self.workload().is_some_and(|id| id.class() == WorkloadKind::DaemonSet)
    }

    /// False only for an object or a namespace that the workload's pods cannot meet.
    pub fn can_affect(&self, workload: &Workload) -> bool {
        match self.subject {
            Subject::Object(kind, id) => {
                crate::kinds::table(kind).is_none_or(|table| table.can_affect(id, workload))
            }
            Subject::Namespace(name) => name == workload.id.namespace,
            _ => true,
        }
    }

    /// Whether it is about an object from which Karpenter makes nodes.
    pub fn defines_nodes(&self) -> bool {
        use Kind::{AksNodeClass, AutoModeNodeClass, Ec2NodeClass, NodePool};
        matches!(
            self.subject,
            Subject::Object(NodePool | Ec2NodeClass | AksNodeClass | AutoModeNodeClass, _)
        )
    }

    /// Marks a smaller pool whose provider will choose which nodes go.
    pub fn leave_the_choice_of_nodes(&mut self) {
        if let Undo::Pool(change) = &mut self.change {
            change.event = PoolEvent::Shrunk;
        }
    }

    pub fn leaves_the_choice_of_nodes(&self) -> bool {
        self.is(PoolEvent::Shrunk)
    }

    pub fn edits_nodes(&self) -> bool {
        matches!(&self.change, Undo::Pool(change) if change.edits.len() + change.restored.len() > 0)
    }

    pub fn restores_elastic_nodes(&self) -> bool {
        matches!(&self.change, Undo::Pool(change) if change.restored.iter().any(|it| it.pool.elastic))
    }

    /// Whether the workload's controller replaces its pods for this change.
    pub fn edits_template_of(&self, workload: WorkloadId) -> bool {
        let is_outside = matches!(self.field.parts().0, "exists" | "replicas" | "strategy");
        self.workload() == Some(workload) && !is_outside
    }

    pub fn is_added_pool(&self) -> bool {
        self.is(PoolEvent::Added)
    }

    pub fn is_removed_pool(&self) -> bool {
        self.is(PoolEvent::Removed)
    }

    pub fn is_vanished_role(&self) -> bool {
        self.is(PoolEvent::RoleVanished)
    }

    pub fn is_allocatable(&self) -> bool {
        self.pool().is_some() && matches!(self.field, Field::Allocatable(_))
    }

    /// It can keep a pod off its node that neither the node nor the pod's template explains.
    pub fn edits_admission_or_devices(&self) -> bool {
        match self.subject {
            _ if self.is_about_admission() => true,
            Subject::Object(kind, _) => {
                kind == Kind::ResourceQuota || kind.group() == Kind::DeviceClass.group()
            }
            Subject::Pool(_) => self.field.parts().0 == "devices",
            _ => false,
        }
    }

    /// Whether it is about a namespace, an admission policy or a webhook.
    pub fn is_about_admission(&self) -> bool {
        match self.subject {
            Subject::Object(kind, _) => kind.configures_admission(),
            subject => matches!(subject, Subject::Namespace(_)),
        }
    }

    pub fn is_version(&self) -> bool {
        self.subject == Subject::Scheduler && self.field == Field::Version
    }

    pub fn is_requests(&self) -> bool {
        self.workload().is_some() && self.field == Field::Requests
    }

    pub fn is_added_workload(&self) -> bool {
        self.workload().is_some() && self.field == Field::Exists && self.before.is_null()
    }

    fn is(&self, event: PoolEvent) -> bool {
        matches!(&self.change, Undo::Pool(change) if change.event == event)
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Scheduler => f.write_str("scheduler"),
            Self::Profile(name) => write!(f, "scheduler/{name}"),
            Self::Pool(name) => write!(f, "pool/{name}"),
            Self::Workload(id) => write!(f, "workload/{id}"),
            Self::Object(kind, id) => write!(f, "{}/{id}", crate::kinds::id_prefix(*kind)),
            Self::Namespace(name) => write!(f, "namespace/{name}"),
        }
    }
}
