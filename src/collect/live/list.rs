//! Lists one kind, page by page: all of it, or a note of what is missing and why.

use std::cell::RefCell;
use std::collections::HashSet;

use serde::Deserialize;

use super::http::{Api, Failure, escape};
use super::{Error, Progress, custom, resource};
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
    /// Those that have been read to the end.
    pub lists: RefCell<Vec<List>>,
}

/// What a watch needs to go on where a list ended.
pub struct List {
    pub content: Content,
    /// Without a query.
    pub path: String,
    pub resource_version: String,
}

#[derive(Clone, Copy)]
pub enum Content {
    Objects(Kind),
    /// Custom resources that make pods.
    Custom {
        api_version: Sym,
        kind: Sym,
    },
}

impl Content {
    /// Adds one page, and returns the token for the next if there is one.
    pub fn read(self, page: &[u8], into: &mut Collection) -> Result<Option<String>, Failure> {
        match self {
            Self::Objects(kind) => read_page(kind, page, into).map_err(Failure::malformed),
            Self::Custom { api_version, kind } => custom::read_page(api_version, kind, page, into),
        }
    }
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
            Err(failure) if failure.is_refusal() && self.is_not_installed(kind).await => {
                let mut none = Collection::default();
                none.coverage.complete.insert(kind);
                return Ok(none);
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

    /// A role that lacks a kind is refused whether or not the server has it, so discovery decides.
    async fn is_not_installed(&self, kind: Kind) -> bool {
        if !kind.is_optional() {
            return false;
        }
        let group = match self.api.get_json(&format!("/apis/{}", kind.group())).await {
            Ok(group) => group,
            Err(failure) => return is_not_found(&failure),
        };
        for served in group["versions"].as_array().into_iter().flatten() {
            let root = root(kind, served["version"].as_str().unwrap_or_default());
            let Ok(listed) = self.api.get_json(&root).await else { return false };
            let mut resources = listed["resources"].as_array().into_iter().flatten();
            if resources.any(|it| it["kind"] == kind.api_name()) {
                return false;
            }
        }
        true
    }

    /// In the best API version that the server has.
    async fn whole(&self, kind: Kind, namespace: Option<Sym>) -> Result<Collection, Failure> {
        let (best, others) = kind.versions().split_first().unwrap_or((&"v1", &[]));
        let mut listed = self.whole_at(kind, best, namespace).await;
        for version in others {
            if listed.as_ref().is_err_and(is_not_found) {
                listed = self.whole_at(kind, version, namespace).await;
            }
        }
        listed
    }

    async fn whole_at(
        &self,
        kind: Kind,
        version: &str,
        namespace: Option<Sym>,
    ) -> Result<Collection, Failure> {
        let root = root(kind, version);
        let within = namespace.map(|it| format!("/namespaces/{}", escape(&it))).unwrap_or_default();
        self.read(Content::Objects(kind), &format!("{root}{within}/{}", resource(kind))).await
    }

    pub async fn read(&self, content: Content, path: &str) -> Result<Collection, Failure> {
        for _ in 0..MOST_RESTARTS {
            match self.pages(content, path).await {
                Err(failure) if failure.is_expiry() => {}
                outcome => return outcome,
            }
        }
        self.pages(content, path).await
    }

    async fn pages(&self, content: Content, list: &str) -> Result<Collection, Failure> {
        let first = format!("{list}?limit={PAGE_SIZE}");
        let (mut objects, mut path, mut tokens) =
            (Collection::default(), first.clone(), HashSet::new());
        loop {
            let page = self.api.get(&path).await?;
            (self.progress)(Progress::Page(resource_of(list).into(), page.len()));
            // On another thread, so that other lists keep moving and their deadlines stay true.
            let parse = move || (content.read(&page, &mut objects), objects, page);
            let (parsed, so_far, page) =
                tokio::task::spawn_blocking(parse).await.map_err(Failure::malformed)?;
            objects = so_far;
            let Some(token) = parsed? else {
                let resource_version = resource_version(&page).unwrap_or_default();
                self.lists.borrow_mut().push(List {
                    content,
                    path: list.to_owned(),
                    resource_version,
                });
                return Ok(objects);
            };
            path = format!("{first}&continue={}", escape(&token));
            if !tokens.insert(token) || tokens.len() > MOST_PAGES {
                return Err(Failure::malformed("its pages never end"));
            }
        }
    }
}

pub fn resource_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Of a list or of an object.
pub fn resource_version(json: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Versioned {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        resource_version: String,
    }
    Some(serde_json::from_slice::<Versioned>(json).ok()?.metadata.resource_version)
}

fn root(kind: Kind, version: &str) -> String {
    match kind.group() {
        "" => format!("/api/{version}"),
        group => format!("/apis/{group}/{}", escape(version)),
    }
}

fn is_not_found(failure: &Failure) -> bool {
    matches!(failure, Failure::Status { code: ::http::StatusCode::NOT_FOUND, .. })
}
