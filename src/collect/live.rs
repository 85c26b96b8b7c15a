//! Reads a running cluster. Every request is a GET, and none is for a Secret.

mod answers;
mod autoscaler;
mod configz;
mod credentials;
mod custom;
mod discover;
mod events;
mod failure;
mod follow;
mod http;
mod kubeconfig;
mod list;
mod parameters;
mod plugin;
mod proxy;
mod session;
mod stream;
mod syncers;
mod tls;

use std::cell::RefCell;
use std::time::Duration;

pub use configz::Configz;
pub use follow::{Update, follow};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use http::Api;
pub use kubeconfig::{Access, current_context, default_namespace};
use list::{List, Lister};
pub use syncers::SYNCERS;

use super::Collection;
use crate::model::{Kind, Sym, Version};
use crate::policy::CustomKind;

/// Lists in flight at once: enough to hide latency, and few enough to be a polite client.
const LISTS_AT_ONCE: usize = 6;

/// Nodes tell the provider, and the others may run a scheduler.
const SCHEDULER_KINDS: [Kind; 5] =
    [Kind::Node, Kind::Pod, Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet];

pub const AKS_GROUP: &str = "aks.azure.com";
pub const AKS_RESOURCE: &str = "schedulerconfigurations";

pub struct Request<'a> {
    pub access: Access<'a>,
    /// For each request. Absent to wait without end.
    pub timeout: Option<Duration>,
    pub configz: Option<Configz>,
    /// Where to list a kind that may not be listed in all namespaces [default: the context's].
    pub namespace: Option<Sym>,
    /// Only the kinds that lead to the schedulers' configurations.
    pub schedulers_only: bool,
    pub custom_kinds: &'a [CustomKind],
    pub progress: &'a dyn Fn(Progress),
}

pub enum Progress {
    /// A page of this resource, with this many bytes, arrived.
    Page(Sym, usize),
    /// One of this many kinds is done.
    Listed(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Kubeconfig(String),
    #[error("cannot log in to {cluster}: {cause}")]
    Login { cluster: String, cause: String },
    #[error("cannot {doing} in {cluster}: {cause}")]
    Request { doing: String, cluster: String, cause: String },
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[from] std::io::Error),
}

pub fn read(request: &Request) -> Result<Collection, Error> {
    finish(read_all(request))
}

/// The cluster's Flux and Argo CD objects.
pub fn read_syncers(request: &Request) -> Result<Vec<serde_json::Value>, Error> {
    finish(async {
        syncers::list(&Api::new(kubeconfig::load(&request.access)?, request.timeout)?).await
    })
}

fn finish<T>(reading: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let read = runtime.block_on(reading);
    // A name lookup that is still stuck must not hold up the exit.
    runtime.shutdown_background();
    read
}

/// A kind's name in URLs and RBAC rules.
pub fn resource(kind: Kind) -> String {
    let name = kind.api_name().to_lowercase();
    match name.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if name.ends_with('s') => format!("{name}es"),
        None => format!("{name}s"),
    }
}

async fn read_all(request: &Request<'_>) -> Result<Collection, Error> {
    let api = Api::new(kubeconfig::load(&request.access)?, request.timeout)?;
    // Asked alone, so that a dead server or a stale login fails once, at once.
    let version = version(&api).await?;
    let (mut cluster, _) = list_all(&api, request).await?;
    cluster.version = version;
    survey(&api, request, &mut cluster).await?;
    let references = parameters::references(cluster.objects.iter());
    cluster.parameters = parameters::fetch(&api, &references).await?;
    Ok(cluster)
}

/// The objects, and the lists that they came from.
async fn list_all(api: &Api, request: &Request<'_>) -> Result<(Collection, Vec<List>), Error> {
    let is_wanted = |kind: &Kind| !request.schedulers_only || SCHEDULER_KINDS.contains(kind);
    let kinds: Vec<_> = Kind::listed().filter(is_wanted).collect();
    let lister = Lister {
        api,
        namespace: request.namespace.or(api.target.namespace),
        needs_nodes: !request.schedulers_only,
        progress: request.progress,
        lists: RefCell::default(),
    };
    let mut parts: Vec<_> = futures_util::stream::iter(&kinds)
        .map(|&kind| lister.list(kind).map_ok(move |objects| (kind, objects)))
        .buffer_unordered(LISTS_AT_ONCE)
        .inspect_ok(|_| (request.progress)(Progress::Listed(kinds.len())))
        .try_collect()
        .await?;
    parts.sort_by_key(|(kind, _)| *kind);
    let mut whole = Collection {
        name: api.target.name.clone(),
        kubectl_flags: api.target.kubectl_flags.clone(),
        read_at: Some(jiff::Timestamp::now().as_second()),
        ..Collection::default()
    };
    parts.into_iter().for_each(|(_, objects)| whole.append(objects));
    if !request.schedulers_only {
        custom::list(&lister, request.custom_kinds, &mut whole).await?;
        events::read(api, &mut whole).await;
    }
    let refusal = whole.coverage.unreadable.get(&Kind::Pod);
    whole.scheduler.hindrance = refusal.map(|cause| format!("listing pods gave {cause}"));
    Ok((whole, lister.lists.take()))
}

/// Adds what no list holds. `watch` repeats this, on a collection with nothing but what the lists say of schedulers.
async fn survey(api: &Api, request: &Request<'_>, cluster: &mut Collection) -> Result<(), Error> {
    if let Some(configz) = &request.configz {
        configz.fetch(api, &mut cluster.scheduler).await?;
    }
    if !request.schedulers_only {
        autoscaler::status(api, cluster).await?;
    }
    discover::schedulers(api, &mut cluster.scheduler).await
}

async fn version(api: &Api) -> Result<Option<Version>, Error> {
    match api.get_json("/version").await {
        Ok(info) => Ok(info["gitVersion"].as_str().and_then(|version| version.parse().ok())),
        Err(failure) if failure.is_refusal() => Ok(None),
        Err(failure) => Err(api.error("reach the API server", failure)),
    }
}
