//! From the sources that a command names to the clusters that it looks at.

mod change;
mod not_judged;
mod read;
mod rendering;
mod selection;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

pub use change::ChangeRequest;
pub use read::{Reader, Source};
use selection::Scope;
pub use selection::{Selection, Target};

use super::Error;
use crate::change::Proposal;
use crate::collect::{self, Collection};
use crate::model::{Cluster, Kind, SourceRole, Sym, Version, Workload, give_role};
use crate::normalize::{self, Side};
use crate::policy::Policy;

#[derive(Clone, Default)]
pub struct Request {
    pub current: SideRequest,
    pub baseline: Option<SideRequest>,
    /// Absent for a command that judges no change.
    pub change: Option<ChangeRequest>,
    pub selection: Selection,
    /// The namespace of manifests that name none.
    pub default_namespace: Option<Sym>,
    pub instance_types: Option<PathBuf>,
}

#[derive(Clone, Default)]
pub struct SideRequest {
    /// A later one overlays an earlier one.
    pub sources: Vec<Source>,
    /// This and `version` outrank what the sources say.
    pub scheduler_config: Option<PathBuf>,
    pub version: Option<Version>,
}

/// What reading needs from its caller. A `context` is a kubeconfig's; none means the current one.
pub trait Host {
    /// `namespace` is where to list a kind that may not be listed everywhere.
    fn read_live(&self, context: Option<&str>, namespace: Option<Sym>)
    -> Result<Collection, Error>;
    /// The cluster's Flux and Argo CD objects.
    fn read_syncers(&self, _context: Option<&str>) -> Result<Vec<serde_json::Value>, Error> {
        Ok(Vec::new())
    }
    /// What to tell the name of each thing that is rendered.
    fn rendering(&self) -> Box<dyn Fn(&str) + Sync> {
        Box::new(|_| ())
    }
    /// The namespace that the context names.
    fn context_namespace(&self, context: Option<&str>) -> Option<Sym>;
    fn warn(&self, warnings: &[String]);
}

pub struct Loaded {
    pub current: Cluster,
    /// Under a change and with no `--baseline`, the cluster without the change.
    pub baseline: Option<Cluster>,
    /// Whether `baseline` is one that the user gave.
    pub has_baseline: bool,
    /// Those given with `-f`, else all the current ones, narrowed by `-n` and `-l`.
    pub references: Vec<Arc<Workload>>,
    /// The current side's version before `--kubernetes-version`.
    pub version_as_read: Option<Version>,
    /// The change that the current side holds, but for the pools of its plans.
    pub proposal: Option<Arc<Proposal>>,
    scope: Scope,
}

pub fn load(request: &Request, policy: &Policy, host: &dyn Host) -> Result<Loaded, Error> {
    assemble(request, read(request, host)?, policy, host)
}

/// The first half of `load`, which `watch` does only once.
pub fn read(request: &Request, host: &dyn Host) -> Result<Reader, Error> {
    let Request { current, baseline, selection, default_namespace, instance_types, .. } = request;
    let catalogue = instance_types.as_deref().map(collect::read_catalogue).transpose()?;
    let namespace = default_namespace.or(selection.namespace).unwrap_or("default".into());
    if let Some(baseline) = baseline {
        read::require_apart(&baseline.sources, &current.sources)?;
    }
    let wanted = baseline.iter().chain([current]).flat_map(|side| &side.sources);
    let checkouts = request.change.as_ref().map(rendering::open).transpose()?.flatten();
    let read_live = |context: Option<&str>| host.read_live(context, selection.namespace);
    let mut reader = Reader::open(wanted.chain(&selection.files), namespace, read_live)?;
    (reader.catalogue, reader.checkouts) = (catalogue.map(Arc::new), checkouts.map(Arc::new));
    host.warn(&reader.take_warnings());
    Ok(reader)
}

pub fn assemble(
    request: &Request,
    mut reader: Reader,
    policy: &Policy,
    host: &dyn Host,
) -> Result<Loaded, Error> {
    let Request { current, selection, default_namespace, .. } = request;
    reader.add_made_objects(policy)?;
    let (before, now, mut proposal) = change::sides(request, &mut reader, policy, host)?;
    let mut loaded = Loaded::of(before, now, policy)?;
    loaded.has_baseline = request.baseline.is_some();
    if let Some(proposal) = &mut proposal {
        proposal.account(&mut loaded.current, policy);
    }
    if let Some((proposal, baseline)) = proposal.as_ref().zip(loaded.baseline.as_ref()) {
        proposal.delete(baseline, &mut loaded.current);
        loaded.references.retain(|workload| loaded.current.workloads.contains_key(&workload.id));
    }
    loaded.proposal = proposal.map(Arc::new);
    loaded.current.launch_context.catalogue = reader.catalogue.take();
    let sides = loaded.baseline.iter().chain([&loaded.current]);
    host.warn(&sides.flat_map(|side| side.scheduling.warnings.clone()).unique().collect_vec());

    if selection.has_files() {
        let mut files = selection.files.iter().map(|file| reader.take(file)).collect_vec();
        change::refuse_odd_objects(&files)?;
        let mut caveats = files.iter_mut().flat_map(|file| file.caveats.drain(..)).collect_vec();
        give_role(&mut caveats, SourceRole::Subject);
        not_judged::drop_irrelevant(&mut caveats, policy);
        change::refuse_plans(&files)?;
        let custom = files.iter_mut().flat_map(|file| file.custom.drain(..)).collect();
        let objects = files.into_iter().flat_map(|file| file.objects).collect();
        loaded.references =
            normalize::references(objects, &mut loaded.current, loaded.baseline.as_mut());
        let custom = normalize::custom::given(custom, &loaded.current, &mut caveats, policy)?;
        loaded.references.extend(custom);
        if loaded.references.is_empty() {
            let files = selection.files.iter().join(", ");
            let skipped = not_judged::lines(&caveats);
            return Err(format!("{files}: there is no pod or workload in it{skipped}").into());
        }
        loaded.current.caveats.splice(..0, caveats);
    }
    let live = current.sources.iter().filter_map(|source| match source {
        Source::Live(context) => Some(context.as_deref()),
        _ => None,
    });
    let mut context_namespaces = live.filter_map(|context| host.context_namespace(context));
    loaded.narrow(selection);
    loaded.scope.home = default_namespace.or_else(|| context_namespaces.next());
    Ok(loaded)
}

/// Two sides from texts in memory, each given with its name.
pub fn from_text(
    baseline: (&str, &str),
    current: (&str, &str),
    policy: &Policy,
) -> Result<Loaded, Error> {
    let side = |(name, text): (&str, &str)| {
        collect::read_bytes(name, text.as_bytes(), "default".into()).map(|read| Side::new([read]))
    };
    Loaded::of(Some(side(baseline)?), side(current)?, policy)
}

impl Loaded {
    /// From sides that are collected already. Every workload is a reference.
    pub fn of(baseline: Option<Side>, current: Side, policy: &Policy) -> Result<Self, Error> {
        let version_as_read = current.version_as_read();
        let (baseline, mut current) = match baseline {
            Some(baseline) => {
                normalize::pair(baseline, current, policy).map(|(old, new)| (Some(old), new))?
            }
            None => (None, normalize::alone(current, policy)?),
        };
        not_judged::weigh_pair(baseline.as_ref(), &mut current, policy);
        let references = current.workloads.values().cloned().collect();
        Ok(Self {
            current,
            has_baseline: baseline.is_some(),
            baseline,
            references,
            version_as_read,
            proposal: None,
            scope: Scope::default(),
        })
    }

    /// Keeps the references that `-n` and `-l` admit.
    pub fn narrow(&mut self, selection: &Selection) {
        self.references.retain(|workload| selection.admits_workload(workload));
        self.scope.selection = selection.clone();
    }

    pub fn selection(&self) -> &Selection {
        &self.scope.selection
    }

    /// The workloads of `-f`, if it was given.
    pub fn given(&self) -> Result<Vec<Arc<Workload>>, Error> {
        if !self.selection().has_files() {
            return Ok(Vec::new());
        }
        self.require_references()?;
        Ok(self.references.clone())
    }

    /// The workloads that a change adds or edits, each with what it was.
    pub fn edited_workloads(&self) -> Vec<(Option<&Arc<Workload>>, &Arc<Workload>)> {
        let Some((proposal, baseline)) = self.proposal.as_ref().zip(self.baseline.as_ref()) else {
            return Vec::new();
        };
        let edited = proposal.edited_workloads(baseline, &self.current);
        edited.filter(|(_, new)| self.selection().admits_workload(new)).collect()
    }

    /// A simulation without nodes would pass or fail for no reason.
    pub fn require_nodes(&self) -> Result<(), Error> {
        // Karpenter can start from none.
        let has_node_pools = self.current.coverage.holds_all(Kind::NodePool)
            && !self.current.node_groups.node_pools.is_empty();
        if !self.current.nodes.is_empty() || has_node_pools {
            return Ok(());
        }
        let name = &self.current.name;
        let skipped = not_judged::lines(&self.current.caveats);
        Err(format!("{name} holds no nodes to simulate on; add some with --from, as `kubectl get nodes -o json` prints them{skipped}").into())
    }

    /// A selection that matches nothing is more likely a slip than a pass.
    pub fn require_references(&self) -> Result<(), Error> {
        match self.scope.selection.narrowing() {
            Some(flags) if self.references.is_empty() => {
                Err(format!("no workload matches {flags}").into())
            }
            _ => Ok(()),
        }
    }

    /// Finds `TYPE/NAME`, a workload id or a pod's name in the current cluster.
    pub fn resolve(&self, written: &str) -> Result<Target, Error> {
        Ok(self.scope.resolve(written, &self.current)?)
    }
}
