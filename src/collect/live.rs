//! Reads a running cluster. Every request is a GET, and none is for a Secret.

mod configz;
mod discover;
mod http;
mod kubeconfig;

use std::collections::HashSet;
use std::time::Duration;

pub use configz::Configz;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Api, Failure};
pub use kubeconfig::{Access, default_namespace};

use super::{Collection, read_page};
use crate::model::{Kind, Version};

/// Objects a page. Each page is parsed and dropped before the next is asked for, which bounds memory.
const PAGE_SIZE: usize = 500;
/// Lists in flight at once: enough to hide latency, and few enough to be a polite client.
const LISTS_AT_ONCE: usize = 6;
/// How often a list may expire and start again.
const MOST_RESTARTS: usize = 3;
/// Five million objects, thirty times the pods of the largest supported cluster.
const MOST_PAGES: usize = 10_000;

pub const AKS_GROUP: &str = "aks.azure.com";
pub const AKS_RESOURCE: &str = "schedulerconfigurations";

pub struct Request<'a> {
    pub access: Access<'a>,
    /// For each request. Absent to wait without end.
    pub timeout: Option<Duration>,
    pub configz: Option<Configz>,
    pub progress: &'a dyn Fn(Progress),
}

pub enum Progress {
    /// A page of this many bytes arrived.
    Page(Kind, usize),
    /// One of `Kind::ALL` is done.
    Listed,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Kubeconfig(String),
    #[error("cannot {doing} in {cluster}: {cause}")]
    Request { doing: String, cluster: String, cause: String },
    #[error("cannot start the network runtime: {0}")]
    Runtime(#[from] std::io::Error),
}

pub fn read(request: &Request) -> Result<Collection, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let collection = runtime.block_on(read_all(request));
    // A name lookup that is still stuck must not hold up the exit.
    runtime.shutdown_background();
    collection
}

/// A kind's name in URLs and RBAC rules.
pub fn resource(kind: Kind) -> String {
    let name = kind.name().to_lowercase();
    match name.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if name.ends_with('s') => format!("{name}es"),
        None => format!("{name}s"),
    }
}

async fn read_all(request: &Request<'_>) -> Result<Collection, Error> {
    let (name, config) = kubeconfig::load(&request.access).await?;
    let api = Api::new(&name, config.clone(), request.timeout)?;
    // Asked alone, so that a dead server or a stale login fails once, at once.
    let version = version(&api).await?;
    let mut lists: Vec<_> = stream::iter(Kind::ALL)
        .map(|kind| list_or_note(&api, kind, request.progress))
        .buffer_unordered(LISTS_AT_ONCE)
        .try_collect()
        .await?;
    lists.sort_by_key(|(kind, _)| *kind);
    let mut whole = Collection::default();
    let mut coverage = whole.coverage.clone();
    for (kind, list) in lists {
        match list {
            Ok(objects) => {
                whole.append(objects);
                coverage.complete.insert(kind);
            }
            Err(cause) => drop(coverage.unreadable.insert(kind, cause)),
        }
    }
    if let Some(configz) = &request.configz {
        configz.fetch(&api, config, &mut whole.scheduler).await?;
    }
    discover::schedulers(&api, &mut whole.scheduler).await?;
    (whole.name, whole.version, whole.coverage) = (name, version, coverage);
    Ok(whole)
}

async fn version(api: &Api) -> Result<Option<Version>, Error> {
    match api.get_json("/version").await {
        Ok(info) => Ok(info["gitVersion"].as_str().and_then(|version| version.parse().ok())),
        Err(failure) if failure.is_refusal() => Ok(None),
        Err(failure) => Err(api.error("reach the API server", failure)),
    }
}

/// A kind that the server refuses gives the cause instead. Nothing can be simulated without nodes, though.
async fn list_or_note(
    api: &Api,
    kind: Kind,
    progress: &dyn Fn(Progress),
) -> Result<(Kind, Result<Collection, String>), Error> {
    let mut outcome = list(api, kind, progress).await;
    for _ in 0..MOST_RESTARTS {
        if !outcome.as_ref().is_err_and(Failure::is_expiry) {
            break;
        }
        outcome = list(api, kind, progress).await;
    }
    progress(Progress::Listed);
    match outcome {
        Ok(objects) => Ok((kind, Ok(objects))),
        Err(failure) if failure.is_refusal() && kind != Kind::Node => {
            Ok((kind, Err(failure.brief())))
        }
        Err(failure) => Err(api.error(&format!("list {}", resource(kind)), failure)),
    }
}

/// All of a kind, or none of it.
async fn list(api: &Api, kind: Kind, progress: &dyn Fn(Progress)) -> Result<Collection, Failure> {
    let first = match kind.group() {
        "" => format!("/api/v1/{}?limit={PAGE_SIZE}", resource(kind)),
        group => format!("/apis/{group}/v1/{}?limit={PAGE_SIZE}", resource(kind)),
    };
    let (mut objects, mut path, mut tokens) =
        (Collection::default(), first.clone(), HashSet::new());
    loop {
        let page = api.get(&path).await?;
        progress(Progress::Page(kind, page.len()));
        // On another thread, so that other lists keep moving and their deadlines stay true.
        let parse = move || read_page(kind, &page, &mut objects).map(|token| (objects, token));
        let parsed = tokio::task::spawn_blocking(parse).await.map_err(Failure::malformed)?;
        let token;
        (objects, token) = parsed.map_err(Failure::malformed)?;
        let Some(token) = token.filter(|token| !token.is_empty()) else { return Ok(objects) };
        path = format!("{first}&continue={}", http::escape(&token));
        if !tokens.insert(token) || tokens.len() > MOST_PAGES {
            return Err(Failure::malformed("its pages never end"));
        }
    }
}
