//! From a git ref, a chart or a kustomization to manifests, by the user's own git, helm and kustomize.
//!
//! Take a pull request that edits `apps/web/values.yaml`:
//!
//! 1. [`checkout`] gives each side a [`tree`] of files.
//! 2. [`entries`] finds where to start, such as `clusters/prod`.
//! 3. [`side`] follows the [`flux`] and [`argo`] objects from there. Each becomes a [`unit`], which
//!    knows its inputs.
//! 4. [`reach`] sees that only the unit of `web` differs, and has [`helm`] render that on each side.
//! 5. [`blame`] finds the edited line behind each changed one, and [`handover`] makes the [`Source`]s.
//!
//! A pull request is untrusted. A [`program`] sees only copies of its inputs, and [`fetch`] asks only
//! the hosts that the previous side uses.

mod argo;
mod blame;
mod checkout;
mod cluster;
mod entries;
mod fetch;
mod flux;
mod git;
mod handover;
mod helm;
mod kustomize;
mod manifest;
mod marker;
mod memo;
mod path;
mod program;
mod reach;
mod side;
mod tree;
mod unit;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use blame::SourceMap;
use checkout::Checkout;
pub use checkout::{Checkouts, Given};
pub use cluster::Cluster;
use entries::Entry;
use fetch::{Fetched, Hosts};
use git::Git;
use handover::{Comparison, Handover, Objects};
use memo::Memo;
use program::{Failure, Program, Stage};
use reach::Pair;
use rustc_hash::FxHashSet;
use side::{Scope, Side};
use tree::{Files, Tree};

use crate::format::Piece;
use crate::model::{NotJudged, Origin, Sym};

#[derive(Clone, Default)]
pub struct Options {
    /// A git ref. The previous side is then the checkout at its merge base.
    pub base: Option<String>,
    /// A shell command that renders each side, in place of all that is done here.
    pub command: Option<String>,
    /// The hosts that may be asked, besides those that the previous side uses.
    pub fetch_from: Vec<String>,
    /// What Argo CD or Flux calls the cluster, if they deploy to several.
    pub destination: Option<String>,
    /// For each run of a program.
    pub limit: Duration,
}

pub struct Rendered {
    pub change: Vec<Source>,
    pub previous: Vec<Source>,
    pub not_judged: Vec<NotJudged>,
    pub source_map: SourceMap,
}

/// What one `--change` or `--previous` stands for.
pub struct Source {
    pub name: String,
    pub parts: Vec<Part>,
    /// It is known to be about Kubernetes, even if no part is.
    pub may_be_empty: bool,
}

pub struct Part {
    pub content: Content,
    /// For what names none.
    pub namespace: Sym,
    /// Its file was given by name, so all of it is meant to be Kubernetes objects.
    pub is_named: bool,
    /// The other side does not have the same.
    pub is_edited: bool,
}

pub enum Content {
    /// `file` declares it, and `origin` is the place to edit.
    Manifest { file: Sym, piece: Box<Piece>, origin: Origin },
    /// A file that holds something other than whole objects.
    File { name: Sym, bytes: Arc<[u8]> },
}

/// What the two sides share, so that nothing is fetched or rendered twice.
struct Renderer<'a> {
    options: &'a Options,
    cluster: &'a Cluster,
    /// Is told the name of each unit that a program is run for.
    progress: &'a (dyn Fn(&str) + Sync),
    git: Git,
    remotes: OnceLock<Vec<String>>,
    fetched: Fetched,
    /// What a program printed, or None if it is not installed.
    runs: Memo<Option<Result<Arc<[u8]>, String>>>,
    outputs: Memo<Result<Arc<unit::Output>, String>>,
}

pub fn render(
    checkouts: &Checkouts,
    options: &Options,
    cluster: &Cluster,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Rendered, String> {
    let renderer = &Renderer {
        options,
        cluster,
        progress,
        git: Git { folder: checkouts.change.tree.root().to_owned(), limit: options.limit },
        remotes: OnceLock::new(),
        fetched: Fetched::default(),
        runs: Memo::default(),
        outputs: Memo::default(),
    };
    let edited_files = checkouts.edited_files();
    let trusted = Hosts::default();
    let earlier =
        checkouts.previous.as_ref().map(|it| (it, Scope::new(renderer, &it.tree, &trusted)));
    let from_cluster =
        earlier.as_ref().filter(|_| checkouts.is_whole).and_then(|(_, it)| entries::of_cluster(it));
    let follow = |checkout: &Checkout, scope: &Scope| match &from_cluster {
        Some(entry) => {
            Side::follow(std::slice::from_ref(entry), scope).map(|it| (vec![entry.clone()], it))
        }
        None => {
            let is_edited =
                |file: &str| edited_files.binary_search_by(|it| it.as_str().cmp(file)).is_ok();
            entries::find(&checkout.places, &is_edited, scope)
        }
    };
    let followed = earlier.as_ref().map(|(checkout, scope)| follow(checkout, scope)).transpose()?;
    let (mut old_entries, mut previous) = followed.unwrap_or_default();
    let hosts = trusted.and_those_of(options);
    let scope = Scope::new(renderer, &checkouts.change.tree, &hosts);
    let (mut entries, mut change) = follow(&checkouts.change, &scope)?;
    if let Some((_, old_scope)) = &earlier {
        // What one side stops or starts using is switched off on the other, and no entry there.
        let (old_users, users) = (entries::users(previous.units()), entries::users(change.units()));
        if entries::drop_used(&mut old_entries, &users) {
            previous = Side::follow(&old_entries, old_scope)?;
        }
        if entries::drop_used(&mut entries, &old_users) {
            change = Side::follow(&entries, &scope)?;
        }
    }
    let mut pair = Pair { checkouts, previous, change, not_judged: Vec::new() };
    pair.render_edited(&edited_files, renderer);
    hand_over(pair, &entries, &scope)
}

fn hand_over(mut pair: Pair, entries: &[Arc<Entry>], scope: &Scope) -> Result<Rendered, String> {
    let (cluster, checkouts) = (scope.renderer.cluster, pair.checkouts);
    let (before, after) =
        (Objects::of(&pair.previous, cluster), Objects::of(&pair.change, cluster));
    let compared = Comparison::of(&mut pair, &before, &after, cluster)?;
    let blamed = blame::blame(&compared.edited, [&before, &after], entries, checkouts, scope);
    let mut source_map = SourceMap::default();
    let default_namespace = cluster.default_namespace.unwrap_or("default".into());
    let mut handover = Handover {
        compared: &compared,
        map: &mut source_map,
        blamed: &blamed,
        default_namespace,
        count: 0,
    };
    let mut change = handover.sources(&checkouts.change, &pair.change, &after, &pair.previous);
    let earlier = checkouts.previous.iter();
    let mut previous: Vec<_> = earlier
        .flat_map(|it| handover.sources(it, &pair.previous, &before, &pair.change))
        .collect();
    if !pair.not_judged.is_empty() {
        change.iter_mut().chain(&mut previous).for_each(|source| source.may_be_empty = true);
    }
    let mut told = FxHashSet::default();
    pair.not_judged.retain(|item| told.insert((item.what.clone(), item.why.clone())));
    Ok(Rendered { change, previous, not_judged: pair.not_judged, source_map })
}

impl Renderer<'_> {
    /// What a program prints, run among copies of these files.
    fn run(
        &self,
        program: Program,
        arguments: &[String],
        files: &Files,
    ) -> Result<Arc<[u8]>, Failure> {
        let printed = self.runs.get((program, arguments, files), || {
            let run = Stage::of(files).map_err(Failure::Failed).and_then(|stage| {
                program.run(program.command(&stage.root).args(arguments), self.options.limit)
            });
            match run {
                Ok(output) => Some(Ok(output.into())),
                Err(Failure::Failed(message)) => Some(Err(message)),
                Err(Failure::NotInstalled(_)) => None,
            }
        });
        printed.ok_or(Failure::NotInstalled(program))?.map_err(Failure::Failed)
    }

    fn remotes(&self) -> &[String] {
        let names = || self.git.remotes().iter().map(|url| fetch::repository_name(url)).collect();
        self.remotes.get_or_init(names)
    }

    /// Whether a URL means the checkout. A fork or a mirror has another address, and a copy has
    /// none, so the repository's name and the path that is `wanted` from it count too.
    fn is_own_repository(&self, url: &str, wanted: &str, tree: &Tree) -> bool {
        let (name, remotes) = (fetch::repository_name(url), self.remotes());
        let is_namesake = remotes.iter().any(|remote| path::name(remote) == path::name(&name));
        let is_unaddressed = remotes.is_empty() || marker::is_in(url);
        remotes.contains(&name)
            || (is_namesake && tree.has(wanted))
            || (is_unaddressed && !wanted.is_empty() && tree.has(wanted))
    }

    /// Whether an address has this repository's name in it, as an image that is built from it does.
    fn is_named_in(&self, url: &str) -> bool {
        self.remotes().iter().any(|remote| url.to_lowercase().contains(path::name(remote)))
    }
}
