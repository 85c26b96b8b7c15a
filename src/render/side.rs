//! Follows one side from its entries: renders each unit, and makes a unit of every Flux and
//! Argo CD object in its output. Charts that lead to nothing more are left for later.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::entries::Entry;
use super::fetch::{self, Hosts};
use super::manifest::{Fields, Id, Manifest, first_of};
use super::memo::digest;
use super::tree::Tree;
use super::unit::{Inputs, Output, Unit};
use super::{Renderer, argo, flux};
use crate::model::Sym;

/// Far beyond any real repository, and soon reached by objects that make each other without end.
const MOST_UNITS: usize = 50_000;
const DEEPEST: usize = 16;

/// The kinds that stand for other objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Syncer {
    Kustomization,
    HelmRelease,
    Application,
    ApplicationSet,
}

#[derive(Default)]
pub struct Side {
    pub steps: Vec<Step>,
}

pub struct Step {
    pub unit: Arc<Unit>,
    /// None while it waits.
    pub output: Option<Result<Arc<Output>, String>>,
}

/// What a unit is made from.
pub struct Scope<'a> {
    pub renderer: &'a Renderer<'a>,
    pub tree: &'a Arc<Tree>,
    pub hosts: &'a Hosts,
    /// Those that are rendered so far, by kind.
    objects: FxHashMap<Sym, Vec<Manifest>>,
}

pub enum Revision {
    /// In this repository it stands for the side that is being rendered.
    Branch(String),
    /// A tag or a commit.
    Pinned(String),
}

/// An object of an entry, by the entry's name.
type Seed = (String, Id);

impl Syncer {
    pub fn of(id: Id) -> Option<Self> {
        match (id.group.as_str(), id.kind.as_str()) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
            _ => None,
        }
    }
}

impl Side {
    pub fn follow(entries: &[Arc<Entry>], scope: &Scope) -> Result<Self, String> {
        // The first object often syncs its own manifest, and what it makes of that is what counts.
        let mut synced_seeds = FxHashMap::default();
        let side = Self::follow_once(entries, scope.emptied(), &mut synced_seeds)?;
        if synced_seeds.is_empty() {
            return Ok(side);
        }
        Self::follow_once(entries, scope.emptied(), &mut synced_seeds)
    }

    fn follow_once(
        entries: &[Arc<Entry>],
        mut scope: Scope,
        synced_seeds: &mut FxHashMap<Seed, Manifest>,
    ) -> Result<Self, String> {
        let mut side = Self::default();
        let (mut seeds, mut seen) = (FxHashMap::<Seed, u64>::default(), FxHashSet::default());
        let mut waiting: Vec<Manifest> = Vec::new();
        let mut units: Vec<_> =
            entries.par_iter().flat_map(|it| Entry::units(it, &scope)).collect();
        loop {
            let steps: Vec<_> =
                units.into_par_iter().map(|it| Step::of(it, scope.renderer)).collect();
            for manifest in steps.iter().flat_map(Step::manifests) {
                scope.add(&manifest);
                if Syncer::of(manifest.id()).is_none() {
                    continue;
                }
                let (key, spec) =
                    ((manifest.unit.entry.name(), manifest.id()), digest(manifest.spec()));
                if manifest.unit.parent.is_none() {
                    seeds.insert(key.clone(), spec);
                    waiting.push(synced_seeds.get(&key).cloned().unwrap_or(manifest));
                } else if let Some(seed) = seeds.get(&key) {
                    synced_seeds.extend((*seed != spec).then_some((key, manifest)));
                } else if seen.insert((key, spec)) {
                    waiting.push(manifest);
                }
            }
            side.steps.extend(steps);
            if side.steps.len() > MOST_UNITS
                || waiting.iter().any(|it| it.unit.lineage().count() > DEEPEST)
            {
                return Err(
                    "the Flux or Argo CD objects make more of their kind without end".to_owned()
                );
            }
            let delays = waiting.iter().map(|object| scope.delay(object)).collect_vec();
            let Some(least) = delays.iter().min().copied() else { return Ok(side) };
            let mut delays = delays.into_iter();
            let ready = waiting.extract_if(.., |_| delays.next() == Some(least)).collect_vec();
            units = ready.par_iter().flat_map(|object| scope.units(object)).collect();
        }
    }

    /// Renders those of the waiting units that are wanted.
    pub fn finish(&mut self, renderer: &Renderer, is_wanted: &(dyn Fn(&Unit) -> bool + Sync)) {
        self.steps.par_iter_mut().with_max_len(1).for_each(|step| {
            if step.output.is_none() && is_wanted(&step.unit) {
                step.output = Some(step.unit.render(renderer));
            }
        });
    }

    pub fn units(&self) -> impl Iterator<Item = &Arc<Unit>> + Clone {
        self.steps.iter().map(|step| &step.unit)
    }

    pub fn manifests(&self) -> impl Iterator<Item = Manifest> {
        self.steps.iter().flat_map(Step::manifests)
    }
}

impl Step {
    fn of(unit: Unit, renderer: &Renderer) -> Self {
        Self { output: (!unit.can_wait()).then(|| unit.render(renderer)), unit: Arc::new(unit) }
    }

    pub fn rendered(&self) -> Option<&Output> {
        self.output.as_ref()?.as_deref().ok()
    }

    /// Why it could not be rendered.
    pub fn failure(&self) -> Option<&String> {
        self.output.as_ref()?.as_ref().err()
    }

    pub fn manifests(&self) -> impl Iterator<Item = Manifest> {
        let documents = self.rendered().into_iter().flat_map(|output| &output.documents);
        documents.map(|document| Manifest { document: document.clone(), unit: self.unit.clone() })
    }
}

impl<'a> Scope<'a> {
    pub fn new(renderer: &'a Renderer<'a>, tree: &'a Arc<Tree>, hosts: &'a Hosts) -> Self {
        Self { renderer, tree, hosts, objects: FxHashMap::default() }
    }

    fn emptied(&self) -> Self {
        Self::new(self.renderer, self.tree, self.hosts)
    }

    fn add(&mut self, object: &Manifest) {
        if object.id().group == "source.toolkit.fluxcd.io" {
            // On the previous side this marks the host as used, even if no release needs it yet.
            let _ = self.hosts.admit(object.spec()["url"].text());
        }
        self.objects.entry(object.id().kind).or_default().push(object.clone());
    }

    /// The objects with the least go first, since they may make what the others refer to.
    fn delay(&self, object: &Manifest) -> usize {
        match Syncer::of(object.id()) {
            Some(Syncer::Kustomization) => flux::missing_references(object, self),
            Some(Syncer::HelmRelease) => usize::MAX,
            Some(Syncer::ApplicationSet) => 1,
            _ => 0,
        }
    }

    fn units(&self, object: &Manifest) -> Vec<Unit> {
        let drafts = match Syncer::of(object.id()) {
            Some(Syncer::Kustomization) => vec![flux::kustomization(object, self)],
            Some(Syncer::HelmRelease) => vec![flux::release(object, self)],
            Some(Syncer::Application) => argo::application(object, self),
            Some(Syncer::ApplicationSet) => vec![argo::application_set(object, self)],
            None => Vec::new(),
        };
        drafts.into_iter().map(|draft| draft.declared_by(object)).collect()
    }

    /// The objects of a kind, the latest first, and those of `user`'s entry before all others.
    pub fn all(&self, kind: &str, user: &Manifest) -> impl Iterator<Item = &Manifest> + use<'_> {
        let all = self.objects.get(&Sym::new(kind)).map_or(&[][..], Vec::as_slice);
        let (own, others): (Vec<_>, Vec<_>) =
            all.iter().rev().partition(|it| Arc::ptr_eq(&it.unit.entry, &user.unit.entry));
        own.into_iter().chain(others)
    }

    /// The object behind a reference with a `kind`, a `name` and perhaps a `namespace`.
    pub fn referred(&self, user: &Manifest, reference: &Value) -> Option<&Manifest> {
        let namespace = first_of(&[reference["namespace"].text(), user.id().namespace.as_str()]);
        let name = reference["name"].text();
        self.all(reference["kind"].text(), user).find(|object| {
            let id = object.id();
            id.name == name
                && (id.namespace == namespace || id.namespace.is_empty() || namespace.is_empty())
        })
    }

    /// The files of a git source in which `wanted` is looked for.
    pub fn repository(
        &self,
        url: &str,
        revision: Revision,
        wanted: &str,
        inputs: &mut Inputs,
    ) -> Result<Arc<Tree>, String> {
        let is_own = self.renderer.is_own_repository(url, wanted, self.tree);
        match revision {
            Revision::Branch(branch) if is_own => {
                inputs.follow_branch(&branch);
                Ok(self.tree.clone())
            }
            Revision::Pinned(name)
                if is_own && let Some(commit) = self.renderer.git.commit(&name) =>
            {
                let here = self.renderer.git.folder.display().to_string();
                self.renderer.fetched.repository(&here, &commit, self.renderer.options)
            }
            Revision::Branch(name) | Revision::Pinned(name) => self.fetch(url, &name),
        }
    }

    pub fn fetch(&self, url: &str, revision: &str) -> Result<Arc<Tree>, String> {
        self.hosts.admit(url)?;
        self.renderer.fetched.repository(url, revision, self.renderer.options)
    }
}

impl Revision {
    /// Argo CD has one field for branches, tags and commits.
    pub fn guess(name: String) -> Self {
        let is_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_commit || fetch::is_exact(&name) || name.starts_with("refs/tags/") {
            Self::Pinned(name)
        } else {
            Self::Branch(name)
        }
    }
}
