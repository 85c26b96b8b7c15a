//! Differences in configuration between two clusters, each of which can be undone alone.

use crate::model::{Cluster, Origin, Sym, WorkloadId};

pub mod scheduler;

#[derive(Clone, Debug)]
pub struct Drift {
    /// With the baseline's names.
    pub subject: Subject,
    /// Such as `label/storage`, or `exists` for what came or went whole.
    pub field: String,
    /// The canonical values; null for absent.
    pub before: serde_json::Value,
    pub after: serde_json::Value,
    /// One line for people, such as `pool db: label storage  nvme → local-nvme  (3 of 3 nodes)`.
    pub summary: String,
    /// The current nodes concerned, for a pool's drift.
    pub nodes: Vec<Sym>,
    pub remedy: Remedy,
    /// The manifest on the current side that holds the change.
    pub origin: Option<Origin>,
    /// False where the simulator cannot tell what it does, as for an extender.
    pub modelled: bool,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Scheduler,
    Profile(Sym),
    Pool(Sym),
    Workload(WorkloadId),
    PriorityClass(Sym),
    RuntimeClass(Sym),
    StorageClass(Sym),
    LimitRange(crate::model::ObjectId),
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

/// The edit that takes one drift back.
#[derive(Clone, Debug)]
pub enum Change {}

impl Drift {
    /// `SUBJECT:FIELD`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.subject, self.field)
    }

    /// Takes this drift back in a cluster that derives from the current one. Order does not matter.
    pub fn undo(&self, _world: &mut Cluster) {
        match self.change {}
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Scheduler => f.write_str("scheduler"),
            Self::Profile(name) => write!(f, "scheduler/{name}"),
            Self::Pool(name) => write!(f, "pool/{name}"),
            Self::Workload(id) => write!(f, "workload/{id}"),
            Self::PriorityClass(name) => write!(f, "priorityclass/{name}"),
            Self::RuntimeClass(name) => write!(f, "runtimeclass/{name}"),
            Self::StorageClass(name) => write!(f, "storageclass/{name}"),
            Self::LimitRange(id) => write!(f, "limitrange/{id}"),
            Self::Namespace(name) => write!(f, "namespace/{name}"),
        }
    }
}
