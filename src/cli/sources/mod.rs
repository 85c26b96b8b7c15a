//! The flags that say what to read, and the reading itself.

mod read;
mod selection;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueHint;
use itertools::Itertools;

use read::{Reader, Source};
use selection::Scope;
pub use selection::{Selection, Target};

use super::connection::Connection;
use super::{Context, Error};
use crate::collect;
use crate::model::{Cluster, Sym, Version, Workload};
use crate::normalize::{self, Side};
use crate::policy::Policy;

/// Warnings past this many are counted, unless `-v` is given.
const MOST_WARNINGS: usize = 10;

/// The cluster to look at.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Sources")]
pub struct Current {
    /// The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays
    /// an earlier one
    #[arg(long, value_name = "SRC", default_value = "live", value_hint = ValueHint::AnyPath)]
    from: Vec<Source>,
    /// Its KubeSchedulerConfiguration, where the sources do not show it
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    scheduler_config: Option<PathBuf>,
    /// Its Kubernetes version [default: the snapshot's, the server's, or the newest kubelet's]
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<Version>,
    /// The namespace of manifests that name none [default: that of -n, or default]
    #[arg(long, value_name = "NAME")]
    default_namespace: Option<Sym>,
    #[command(flatten)]
    pub connection: Connection,
}

/// The cluster to compare with.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Sources")]
pub struct Baseline {
    /// The cluster to compare with, in any form that --from takes; repeatable
    #[arg(long, value_name = "SRC", value_hint = ValueHint::AnyPath)]
    baseline: Vec<Source>,
    /// The baseline's KubeSchedulerConfiguration
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "baseline")]
    baseline_scheduler_config: Option<PathBuf>,
    /// The baseline's Kubernetes version
    #[arg(long, value_name = "VERSION", requires = "baseline")]
    baseline_kubernetes_version: Option<Version>,
}

pub struct Loaded {
    pub current: Cluster,
    pub baseline: Option<Cluster>,
    /// Those given with `-f`, else all the current ones, narrowed by `-n` and `-l`.
    pub references: Vec<Arc<Workload>>,
    /// The current side's version before `--kubernetes-version`.
    pub version_as_read: Option<Version>,
    scope: Scope,
}

pub fn load(
    current: &Current,
    baseline: Option<&Baseline>,
    selection: Option<&Selection>,
    policy: &Policy,
    context: &Context,
) -> Result<Loaded, Error> {
    let baseline = baseline.filter(|baseline| baseline.is_given());
    let selection = selection.cloned().unwrap_or_default();
    let namespace = current.default_namespace.or(selection.namespace).unwrap_or("default".into());
    let old_sources = baseline.map_or(&[][..], |baseline| &baseline.baseline);
    let wanted = old_sources.iter().chain(&current.from).chain(&selection.files);
    let read_live = |name: Option<&str>| Ok(current.connection.read(name, selection.namespace)?);
    let mut reader = Reader::open(wanted, namespace, read_live)?;
    warn(&reader.take_warnings(), context);

    let now = reader.side(
        &current.from,
        current.kubernetes_version,
        current.scheduler_config.as_deref(),
    )?;
    let before = baseline.map(|it| {
        reader.side(
            old_sources,
            it.baseline_kubernetes_version,
            it.baseline_scheduler_config.as_deref(),
        )
    });
    let mut loaded = Loaded::of(before.transpose()?, now, policy)?;
    let sides = loaded.baseline.iter().chain([&loaded.current]);
    warn(&sides.flat_map(|side| side.scheduling.warnings.clone()).unique().collect_vec(), context);

    if selection.has_files() {
        let objects = selection.files.iter().flat_map(|file| reader.take(file).objects).collect();
        loaded.references =
            normalize::references(objects, &mut loaded.current, loaded.baseline.as_mut());
        if loaded.references.is_empty() {
            return Err(format!(
                "{}: there is no pod or workload in it",
                selection.files.iter().join(", ")
            )
            .into());
        }
    }
    loaded.references.retain(|workload| selection.admits_workload(workload));
    let home = current.default_namespace.or_else(|| current.context_namespace());
    loaded.scope = Scope { selection, home };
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

fn warn(warnings: &[String], context: &Context) {
    let shown =
        if context.view.verbose { warnings.len() } else { warnings.len().min(MOST_WARNINGS) };
    warnings[..shown].iter().for_each(|warning| context.warn(warning));
    if shown < warnings.len() {
        context.warn(&format!("and {} more; -v shows them", warnings.len() - shown));
    }
}

impl Current {
    /// The namespace that the kubeconfig's context names, if a live cluster is read.
    fn context_namespace(&self) -> Option<Sym> {
        self.from.iter().find_map(|source| match source {
            Source::Live(context) => self.connection.default_namespace(context.as_deref()),
            _ => None,
        })
    }
}

impl Baseline {
    pub fn of_file(path: &Path) -> Self {
        Self { baseline: vec![Source::Path(path.to_owned())], ..Self::default() }
    }

    pub fn first_file(&self) -> Option<&Path> {
        self.baseline.iter().find_map(|source| match source {
            Source::Path(path) if path.is_file() => Some(path.as_path()),
            _ => None,
        })
    }

    pub fn is_given(&self) -> bool {
        !self.baseline.is_empty()
    }
}

impl Loaded {
    fn of(baseline: Option<Side>, current: Side, policy: &Policy) -> Result<Self, Error> {
        let version_as_read = current.version_as_read();
        let (baseline, current) = match baseline {
            Some(baseline) => {
                normalize::pair(baseline, current, policy).map(|(old, new)| (Some(old), new))?
            }
            None => (None, normalize::alone(current, policy)?),
        };
        let references = current.workloads.values().cloned().collect();
        Ok(Self { current, baseline, references, version_as_read, scope: Scope::default() })
    }

    /// A simulation without nodes would pass or fail for no reason.
    pub fn require_nodes(&self) -> Result<(), Error> {
        if !self.current.nodes.is_empty() {
            return Ok(());
        }
        let name = &self.current.name;
        Err(format!("{name} holds no nodes to simulate on; add some with --from, as `kubectl get nodes -o json` prints them").into())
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
