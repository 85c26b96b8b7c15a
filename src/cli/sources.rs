//! The flags that say what to read.

use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::connection::Connection;
use super::{Context, Error};
use crate::collect::Collection;
use crate::model::{Selector, Sym, Version};
use crate::policy::Policy;
use crate::run::sources::{self, ChangeRequest, Host, Loaded, Request, SideRequest, Source};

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
    /// The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    instance_types: Option<PathBuf>,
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

/// A change that is not applied yet.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Sources")]
#[command(group = clap::ArgGroup::new("to_judge").args(["base", "change"]).multiple(true))]
pub struct Change {
    /// Judge what this checkout changes since its merge base with a git ref, such as origin/main
    #[arg(long, value_name = "REF", conflicts_with = "previous")]
    base: Option<String>,
    /// Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from
    /// `terraform show -json`; a file, a folder, or - for standard input; repeatable
    #[arg(long, value_name = "SRC", value_parser = Source::local, value_hint = ValueHint::AnyPath)]
    change: Vec<Source>,
    /// The same manifests before the change; what only they hold is deleted; repeatable
    #[arg(long, value_name = "SRC", value_parser = Source::local, value_hint = ValueHint::AnyPath)]
    #[arg(requires = "change")]
    previous: Vec<Source>,
    /// Render each side with this shell command, which runs in its root and prints the manifests
    #[arg(long, value_name = "COMMAND", requires = "to_judge")]
    render: Option<String>,
    /// Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable
    #[arg(long, value_name = "HOST", requires = "to_judge")]
    fetch_from: Vec<String>,
    /// What Argo CD or Flux calls this cluster, if it deploys to several [default: the context's name, or in-cluster]
    #[arg(long, value_name = "NAME", requires = "to_judge")]
    destination: Option<String>,
    /// How many seconds one run of git, helm, kustomize or --render may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    render_timeout: u64,
}

impl Change {
    pub fn is_given(&self) -> bool {
        !self.change.is_empty() || self.base.is_some()
    }

    pub fn request(&self) -> ChangeRequest {
        ChangeRequest {
            sources: self.change.clone(),
            previous: self.previous.clone(),
            rendering: crate::render::Options {
                base: self.base.clone(),
                command: self.render.clone(),
                fetch_from: self.fetch_from.clone(),
                destination: self.destination.clone(),
                limit: std::time::Duration::from_secs(self.render_timeout),
            },
            judges_overlays: false,
        }
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Workloads")]
pub struct Selection {
    /// Judge the workloads in this file or folder, or - for standard input; repeatable
    #[arg(short, long = "filename", value_name = "FILE", value_parser = Source::local)]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<Source>,
    /// Only workloads in this namespace
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Sym>,
    /// Workloads in every namespace, whatever -n or the context says
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only workloads with these labels, on themselves or on their pods
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<Selector>,
}

pub fn load(
    current: &Current,
    baseline: Option<&Baseline>,
    selection: Option<&Selection>,
    policy: &Policy,
    context: &Context,
) -> Result<Loaded, Error> {
    load_with(None, current, baseline, selection, policy, context)
}

pub fn load_with(
    change: Option<ChangeRequest>,
    current: &Current,
    baseline: Option<&Baseline>,
    selection: Option<&Selection>,
    policy: &Policy,
    context: &Context,
) -> Result<Loaded, Error> {
    let host = Terminal { connection: &current.connection.for_policy(policy), context };
    sources::load(&Request { change, ..request(current, baseline, selection) }, policy, &host)
}

pub fn request(
    current: &Current,
    baseline: Option<&Baseline>,
    selection: Option<&Selection>,
) -> Request {
    let Selection { files, namespace, all_namespaces, selector } =
        selection.cloned().unwrap_or_default();
    Request {
        current: SideRequest {
            sources: current.from.clone(),
            scheduler_config: current.scheduler_config.clone(),
            version: current.kubernetes_version,
        },
        baseline: baseline.filter(|it| !it.baseline.is_empty()).map(|it| SideRequest {
            sources: it.baseline.clone(),
            scheduler_config: it.baseline_scheduler_config.clone(),
            version: it.baseline_kubernetes_version,
        }),
        change: None,
        selection: sources::Selection { files, namespace, all_namespaces, selector },
        default_namespace: current.default_namespace,
        instance_types: current.instance_types.clone(),
    }
}

/// Reads clusters as the flags say, and warns on stderr.
pub struct Terminal<'a> {
    pub connection: &'a Connection,
    pub context: &'a Context,
}

impl Host for Terminal<'_> {
    fn read_live(
        &self,
        context: Option<&str>,
        namespace: Option<Sym>,
    ) -> Result<Collection, Error> {
        Ok(self.connection.read(context, namespace)?)
    }

    fn rendering(&self) -> Box<dyn Fn(&str) + Sync> {
        Box::new(super::output::spinner("rendering"))
    }

    fn read_syncers(&self, context: Option<&str>) -> Result<Vec<serde_json::Value>, Error> {
        Ok(self.connection.read_syncers(context)?)
    }

    fn context_namespace(&self, context: Option<&str>) -> Option<Sym> {
        self.connection.default_namespace(context)
    }

    fn warn(&self, warnings: &[String]) {
        warn(warnings, self.context);
    }
}

pub fn warn(warnings: &[String], context: &Context) {
    let most = if context.view.verbose { usize::MAX } else { MOST_WARNINGS };
    warnings.iter().take(most).for_each(|warning| context.warn(warning));
    if warnings.len() > most {
        context.warn(&format!("and {} more; -v shows them", warnings.len() - most));
    }
}

impl Selection {
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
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
}
