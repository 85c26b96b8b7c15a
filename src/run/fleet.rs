//! `audit --fleet`: the same audit of each cluster that the policy lists, a few at a time.
//!
//! Each cluster has threads of its own. So one that hangs holds up nothing but its own place, which it gives up when
//! its time is over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::Error;
use super::sources::{Request, SideRequest, Source};
use crate::collect;
use crate::policy::{FleetCluster, Glob, Policy};
use crate::report::audit::{AuditDocument, ClusterAudit, FleetDocument};

/// One cluster, and what to read for it.
pub struct Member {
    pub name: String,
    pub request: Request,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub at_once: usize,
    /// How long one cluster may take. None waits without end.
    pub each: Option<Duration>,
}

/// Reads and audits one cluster.
pub type AuditOne = Arc<dyn Fn(&Member) -> Result<AuditDocument, Error> + Send + Sync>;

/// The policy's clusters whose names match, each with `shared` and its own sources.
pub fn members(policy: &Policy, names: &Glob, shared: &Request) -> Result<Vec<Member>, Error> {
    if policy.clusters.is_empty() {
        let example = "clusters: {prod: {from: \"live:prod\", baseline: prod.yaml}}";
        return Err(format!(
            "the policy {} lists no clusters; add some, as in `{example}`",
            policy.name
        )
        .into());
    }
    let changes = shared.change.iter().flat_map(|it| it.sources.iter().chain(&it.previous));
    if changes.chain(&shared.selection.files).contains(&Source::Stdin) {
        return Err(
            "--fleet reads its input once for each cluster, so it needs a file, not -".into()
        );
    }
    let mut members = Vec::new();
    for (name, cluster) in policy.clusters.iter().filter(|(name, _)| names.matches(name)) {
        let request = request(name, cluster, shared)
            .map_err(|cause| format!("{}: clusters.{name}: {cause}", policy.name))?;
        members.push(Member { name: name.clone(), request });
    }
    if members.is_empty() {
        let known = policy.clusters.keys().join(", ");
        return Err(format!("no cluster matches {names}; {} lists {known}", policy.name).into());
    }
    Ok(members)
}

fn request(name: &str, cluster: &FleetCluster, shared: &Request) -> Result<Request, String> {
    let mut request = shared.clone();
    request.current.sources = sources(cluster.from.all(), &cluster.folder)?;
    if request.current.sources.is_empty() {
        request.current.sources.push(Source::Live(Some(name.to_owned())));
    }
    match request.change.as_mut().filter(|it| it.rendering.base.is_some() || !it.sources.is_empty())
    {
        // A change is judged against the cluster as it is. Drift from its baseline is not the change's doing.
        Some(change) => {
            if change.rendering.base.is_some() && !cluster.path.all().is_empty() {
                let folder = |path: &String| Source::Path(cluster.folder.join(path));
                change.sources = cluster.path.all().iter().map(folder).collect();
            }
        }
        None => {
            let sources = sources(cluster.baseline.all(), &cluster.folder)?;
            request.baseline =
                (!sources.is_empty()).then(|| SideRequest { sources, ..SideRequest::default() });
        }
    }
    Ok(request)
}

fn sources(written: &[String], folder: &Path) -> Result<Vec<Source>, String> {
    let source = |text: &String| match text.parse::<Source>()? {
        Source::Stdin => Err("a fleet cannot read standard input; name a file".to_owned()),
        Source::Path(path) => Ok(Source::Path(folder.join(path))),
        live => Ok(live),
    };
    written.iter().map(source).collect()
}

/// Every file and folder that the policy's clusters name, whether or not this run reads it.
pub fn files(policy: &Policy) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for cluster in policy.clusters.values() {
        let written = [&cluster.from, &cluster.baseline, &cluster.path].map(|it| it.all()).concat();
        files.extend(written.iter().map(|source| cluster.folder.join(source)));
    }
    files
}

/// Tells `done` of each cluster as soon as it has a result.
pub fn run(
    members: Vec<Member>,
    limits: Limits,
    policy: &Policy,
    audit: &AuditOne,
    done: &dyn Fn(&ClusterAudit),
) -> Result<FleetDocument, Error> {
    let (sender, results) = mpsc::channel();
    let mut waiting = members.into_iter();
    let mut running = BTreeMap::<String, Instant>::new();
    let mut clusters = Vec::new();
    loop {
        for member in waiting.by_ref().take(limits.at_once - running.len()) {
            running.insert(member.name.clone(), Instant::now());
            start(member, audit.clone(), sender.clone())?;
        }
        let Some((oldest, started)) = running.iter().min_by_key(|(_, started)| **started) else {
            break;
        };
        let limit = limits.each.unwrap_or(Duration::MAX);
        let cluster =
            results.recv_timeout(limit.saturating_sub(started.elapsed())).unwrap_or_else(|_| {
                let cause =
                    format!("it gave no result within {limit:?}; --fleet-timeout allows more");
                ClusterAudit::new(oldest.clone(), Err(cause))
            });
        // One that was given up may still answer.
        if running.remove(&cluster.name).is_some() {
            done(&cluster);
            clusters.push(cluster);
        }
    }
    clusters.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(FleetDocument::of_clusters(clusters, policy))
}

fn start(member: Member, audit: AuditOne, results: Sender<ClusterAudit>) -> Result<(), Error> {
    // The threads end with their work, even though their pool is dropped here.
    collect::workers().build()?.spawn(move || {
        let result = audit(&member).map_err(|error| super::with_causes(&*error));
        // Nobody listens once every other cluster has its result and this one was given up.
        let _ = results.send(ClusterAudit::new(member.name, result));
    });
    Ok(())
}
