//! Lists one kind, page by page: all of it, or a note of what is missing and why.

use std::collections::HashSet;

use super::http::{Api, Failure, escape};
use super::{Error, Progress, resource};
use crate::collect::{Collection, read_page};
use crate::model::{Kind, Sym};

/// Objects a page. Each page is parsed and dropped before the next is asked for, which bounds memory.
const PAGE_SIZE: usize = 500;
/// How often a list may expire and start again.
const MOST_RESTARTS: usize = 3;
/// Five million objects, thirty times the pods of the largest supported cluster.
const MOST_PAGES: usize = 10_000;

pub struct Lister<'a> {
    pub api: &'a Api,
    /// The fallback for a kind that may not be listed in all namespaces.
    pub namespace: Option<Sym>,
    pub needs_nodes: bool,
    pub progress: &'a dyn Fn(Progress),
}

impl Lister<'_> {
    /// The objects, with a coverage that says whether they are all.
    pub async fn list(&self, kind: Kind) -> Result<Collection, Error> {
        let fatal = |failure: Failure| {
            self.api.error(&format!("list {}", resource(kind)), failure.explained("rbac"))
        };
        let may_lack = kind != Kind::Node || !self.needs_nodes;
        let mut cause = match self.whole(kind, None).await {
            Ok(mut objects) => {
                objects.coverage.complete.insert(kind);
                return Ok(objects);
            }
            Err(failure) if failure.is_refusal() && may_lack => failure.brief(),
            Err(failure) => return Err(fatal(failure)),
        };
        let mut objects = Collection::default();
        if let Some(namespace) = self.namespace.filter(|_| kind.is_namespaced()) {
            match self.whole(kind, Some(namespace)).await {
                Ok(own) => {
                    (objects, cause) = (own, format!("{cause} outside namespace {namespace}"))
                }
                Err(failure) if failure.is_refusal() => {}
                Err(failure) => return Err(fatal(failure)),
            }
        }
        objects.coverage.unreadable.insert(kind, cause);
        Ok(objects)
    }

    async fn whole(&self, kind: Kind, namespace: Option<Sym>) -> Result<Collection, Failure> {
        let root = match kind.group() {
            "" => "/api/v1".to_owned(),
            group => format!("/apis/{group}/v1"),
        };
        let within = namespace.map(|it| format!("/namespaces/{}", escape(&it))).unwrap_or_default();
        let first = format!("{root}{within}/{}?limit={PAGE_SIZE}", resource(kind));
        for _ in 0..MOST_RESTARTS {
            match self.pages(kind, &first).await {
                Err(failure) if failure.is_expiry() => {}
                outcome => return outcome,
            }
        }
        self.pages(kind, &first).await
    }

    async fn pages(&self, kind: Kind, first: &str) -> Result<Collection, Failure> {
        let (mut objects, mut path, mut tokens) =
            (Collection::default(), first.to_owned(), HashSet::new());
        loop {
            let page = self.api.get(&path).await?;
            (self.progress)(Progress::Page(kind, page.len()));
            // On another thread, so that other lists keep moving and their deadlines stay true.
            let parse = move || read_page(kind, &page, &mut objects).map(|token| (objects, token));
            let parsed = tokio::task::spawn_blocking(parse).await.map_err(Failure::malformed)?;
            let token;
            (objects, token) = parsed.map_err(Failure::malformed)?;
            let Some(token) = token else { return Ok(objects) };
            path = format!("{first}&continue={}", escape(&token));
            if !tokens.insert(token) || tokens.len() > MOST_PAGES {
                return Err(Failure::malformed("its pages never end"));
            }
        }
    }
}
