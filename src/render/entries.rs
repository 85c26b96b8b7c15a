//! Where rendering starts: the files, kustomizations and charts of a folder that nothing else
//! uses, or the cluster's own Flux and Argo CD objects.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::checkout::Place;
use super::helm::{CHART, Chart, Release};
use super::manifest::{self, Document, Fields};
use super::side::{Scope, Side, Syncer};
use super::tree::{Hidden, Tree};
use super::unit::{self, Draft, Target, Unit, Work};
use super::{argo, kustomize, path};
use crate::model::Sym;

pub struct Entry {
    pub kind: EntryKind,
    pub path: String,
    /// The file that stands for it: itself, or its kustomization.yaml or Chart.yaml.
    pub file: Option<Sym>,
    /// Which of the side's places it is in.
    pub place: usize,
}

#[derive(PartialEq)]
pub enum EntryKind {
    /// A file that was named, and so must hold objects.
    Named,
    /// A file in a folder.
    Loose,
    Kustomization,
    Chart,
    /// The cluster's objects that sync from this repository, and their sources.
    Cluster(Vec<Value>),
}

/// Which entry's rendering reads each file.
pub type Users = FxHashMap<Sym, Vec<Arc<Entry>>>;

impl EntryKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Named | Self::Loose => "the file",
            Self::Kustomization => "the kustomization",
            Self::Chart => "the Helm chart",
            Self::Cluster(_) => "what the cluster syncs from",
        }
    }
}

impl Entry {
    fn new(kind: EntryKind, path: &str, file: &str, place: usize, tree: &Tree) -> Arc<Self> {
        let file = tree.read(file).ok().and_then(|file| file.path).unwrap_or_else(|| file.into());
        Arc::new(Self { kind, path: path.to_owned(), file: Some(file), place })
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.kind.name(), path::or_dot(&self.path))
    }

    pub fn units(entry: &Arc<Self>, scope: &Scope) -> Vec<Unit> {
        let (tree, path) = (&**scope.tree, entry.path.as_str());
        let draft = Draft::new(Target::default(), |inputs| match &entry.kind {
            EntryKind::Named | EntryKind::Loose => Ok(Work::Read(vec![inputs.read(tree, path)?])),
            EntryKind::Kustomization => {
                kustomize::plan(tree, path, &Value::Null, None, scope, inputs)
            }
            EntryKind::Chart => {
                let chart = Chart::in_tree(tree, path, scope, inputs)?;
                Ok(Work::Template(Release { chart, ..Release::default() }.trimmed()))
            }
            EntryKind::Cluster(objects) => Ok(Work::Objects(objects.clone())),
        });
        let mut units = vec![draft.of_entry(entry.name(), entry)];
        if entry.kind == EntryKind::Chart {
            let values = Draft::new(Target::default(), |inputs| {
                Ok(Work::Read(inputs.read_all(tree, &other_values(tree, path)?)?))
            });
            units.push(values.of_entry(format!("the values of {}", entry.name()), entry));
        }
        units
    }
}

/// Such as `values-prod.yaml`. Nothing says which release of a bare chart takes them.
fn other_values(tree: &Tree, chart: &str) -> Result<Vec<String>, String> {
    const NOT_FOR_RELEASES: [&str; 7] =
        ["values.yaml", "values.schema.json", "templates", "charts", "ci", "tests", "examples"];
    let mut files = tree.files_under(chart, Hidden::Skipped)?;
    files.retain(|file| {
        let within = path::within(file, chart).unwrap_or(file);
        let first = within.split('/').next().unwrap_or_default();
        path::is_data(file) && within.contains("values") && !NOT_FOR_RELEASES.contains(&first)
    });
    Ok(files)
}

/// The entries of the places that were named, and the side that they make.
/// `is_edited` spares reading the many files that are neither YAML nor JSON.
pub fn find(
    places: &[Place],
    is_edited: &dyn Fn(&str) -> bool,
    scope: &Scope,
) -> Result<(Vec<Arc<Entry>>, Side), String> {
    let mut all = Vec::new();
    let mut mentions = Vec::new();
    for (index, place) in places.iter().enumerate() {
        match place.folder(scope.tree) {
            Some(folder) => {
                let files = scope.tree.files_under(folder, Hidden::Skipped)?;
                all.extend(candidates(folder, &files, index, is_edited, scope.tree));
                mentions.extend(synced_folders(&files, scope.tree));
            }
            None if scope.tree.lacks(&place.path) && !place.is_required => {}
            None => {
                all.push(Entry::new(EntryKind::Named, &place.path, &place.path, index, scope.tree))
            }
        }
    }
    // What looks synced waits. Rendered by itself it would be wasted work, and would lack its variables.
    let mentioners = |entry: &Entry| {
        let mentions =
            mentions.iter().filter(|(folder, _)| path::within(&entry.path, folder).is_some());
        mentions.map(|(_, file)| *file).collect_vec()
    };
    let (entries, mut waiting): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| it.kind == EntryKind::Named || mentioners(it).is_empty());
    let (mut entries, side) = follow_unused(entries, scope)?;
    let used = users(side.units());
    waiting.retain(|entry| entry.file.is_some_and(|file| !used.contains_key(&file)));
    // What only a file that is switched off would sync stays off.
    let units: Vec<_> =
        waiting.par_iter().flat_map(|it| Entry::units(it, scope)).map(Arc::new).collect();
    let used_by_waiting = users(units.iter());
    let is_on = |file: &Sym| used.contains_key(file) || used_by_waiting.contains_key(file);
    waiting.retain(|entry| mentioners(entry).iter().all(is_on));
    if waiting.is_empty() {
        return Ok((entries, side));
    }
    entries.extend(waiting);
    entries.sort_by_key(|entry| (entry.place, entry.path.clone()));
    follow_unused(entries, scope)
}

fn follow_unused(
    mut entries: Vec<Arc<Entry>>,
    scope: &Scope,
) -> Result<(Vec<Arc<Entry>>, Side), String> {
    let units: Vec<_> =
        entries.par_iter().flat_map(|it| Entry::units(it, scope)).map(Arc::new).collect();
    drop_used(&mut entries, &users(units.iter()));
    loop {
        let side = Side::follow(&entries, scope)?;
        if !drop_used(&mut entries, &users(side.units())) {
            return Ok((entries, side));
        }
    }
}

pub fn users<'a>(units: impl Iterator<Item = &'a Arc<Unit>>) -> Users {
    let mut users = Users::default();
    for unit in units {
        for file in &unit.inputs.files {
            let known = users.entry(*file).or_default();
            if !known.last().is_some_and(|last| Arc::ptr_eq(last, &unit.entry)) {
                known.push(unit.entry.clone());
            }
        }
    }
    users
}

/// Drops each entry that another of them uses, and says whether there was any. Of two that use
/// each other, one stays.
pub fn drop_used(entries: &mut Vec<Arc<Entry>>, users: &Users) -> bool {
    let mut standing: FxHashSet<_> = entries.iter().map(|entry| entry.name()).collect();
    let count = entries.len();
    entries.retain(|entry| {
        let name = entry.name();
        let mut others = entry.file.and_then(|file| users.get(&file)).into_iter().flatten();
        let is_used = others.any(|other| other.name() != name && standing.contains(&other.name()));
        if is_used {
            standing.remove(&name);
        }
        !is_used
    });
    entries.len() < count
}

/// A chart owns all the files under it. A kustomization owns all but other kustomizations and
/// charts, so what it does not list is switched off.
fn candidates(
    folder: &str,
    files: &[String],
    place: usize,
    is_edited: &dyn Fn(&str) -> bool,
    tree: &Tree,
) -> Vec<Arc<Entry>> {
    let is_kustomization = |file: &&String| {
        kustomize::FILES.contains(&path::name(file))
            && kustomize::file_in(tree, path::parent(file)).as_ref() == Some(*file)
    };
    let kustomizations: FxHashSet<_> =
        files.iter().filter(is_kustomization).map(|it| path::parent(it)).collect();
    let charts: FxHashSet<_> =
        files.iter().filter(|it| path::name(it) == CHART).map(|it| path::parent(it)).collect();
    let is_under =
        |path: &str, owners: &FxHashSet<&str>| path::ancestors(path).any(|it| owners.contains(it));
    let states = |file: &str, key: &str, value: &str| {
        tree.read(file)
            .and_then(|it| manifest::settings(&it, file))
            .is_ok_and(|it| it[key] == value)
    };
    let mut entries = Vec::new();
    for file in files {
        let home = path::parent(file);
        let is_shadowed =
            home != folder && (kustomizations.contains(folder) || is_under(home, &charts));
        let (kind, path) = if is_shadowed {
            continue;
        } else if is_kustomization(&file) && !states(file, "kind", "Component") {
            (EntryKind::Kustomization, home)
        } else if path::name(file) == CHART && !states(file, "type", "library") {
            (EntryKind::Chart, home)
        } else if is_under(file, &charts) || is_under(file, &kustomizations) {
            continue;
        } else if path::is_data(file) || (is_edited(file) && tree.is_file(file)) {
            (EntryKind::Loose, file.as_str())
        } else {
            continue;
        };
        entries.push(Entry::new(kind, path, file, place, tree));
    }
    entries
}

/// The folders that Flux and Argo CD objects seem to sync, each with the file that says so.
/// It goes by the text, which may be a template.
fn synced_folders(files: &[String], tree: &Tree) -> Vec<(String, Sym)> {
    let mut found = Vec::new();
    for name in files.iter().filter(|file| path::is_data(file)) {
        let Some(file) = tree.read(name).ok().filter(unit::may_sync) else { continue };
        for line in file.text().lines() {
            let Some(written) = line.trim_start_matches([' ', '-']).strip_prefix("path: ") else {
                continue;
            };
            let folder = path::fixed_part(written.trim_matches([' ', '"', '\'']));
            if !written.starts_with('/')
                && path::within(name, &folder).is_none()
                && tree.is_folder(&folder)
            {
                found.extend(file.path.map(|file| (folder, file)));
            }
        }
    }
    found
}

/// The cluster's Kustomizations and Applications that sync from this repository, less those that
/// one of them made, which the checkout defines anew.
pub fn of_cluster(scope: &Scope) -> Option<Arc<Entry>> {
    let objects = &scope.renderer.cluster.syncers;
    let is_own = |url: &Value, wanted: &Value| {
        scope.renderer.is_own_repository(url.text(), &path::fixed_part(wanted.text()), scope.tree)
    };
    let syncs_this = |object: &&Value| {
        let spec = &object["spec"];
        let sources = match Syncer::of(Document::new((*object).clone(), "").id) {
            Some(Syncer::Application) => argo::sources(spec),
            Some(Syncer::ApplicationSet) => argo::sources(&spec["template"]["spec"]),
            Some(Syncer::Kustomization) => {
                let reference = &spec["sourceRef"];
                let is_it = |it: &&Value| {
                    it["kind"] == reference["kind"] && it["metadata"]["name"] == reference["name"]
                };
                let folder = path::join("", spec["path"].text());
                return match objects.iter().find(is_it).filter(|it| it["kind"] == "GitRepository") {
                    Some(source) => is_own(&source["spec"]["url"], &spec["path"]),
                    None => !folder.is_empty() && scope.tree.is_folder(&folder),
                };
            }
            _ => &[],
        };
        sources.iter().any(|source| is_own(&source["repoURL"], &source["path"]))
    };
    let own = objects.iter().filter(syncs_this).collect_vec();
    let names: FxHashSet<_> =
        own.iter().map(|it| (it["kind"].text(), it["metadata"]["name"].text())).collect();
    let is_made = |object: &&Value| {
        let itself = (object["kind"].text(), object["metadata"]["name"].text());
        makers(&object["metadata"]).any(|maker| maker != itself && names.contains(&maker))
    };
    let roots = own.iter().copied().filter(|object| !is_made(object)).collect_vec();
    let sources = objects.iter().filter(|it| it["kind"].text().ends_with("Repository"));
    let kind = EntryKind::Cluster(sources.chain(roots.iter().copied()).cloned().collect());
    (!roots.is_empty()).then(|| Arc::new(Entry { kind, path: String::new(), file: None, place: 0 }))
}

/// The kinds and names of the objects that may have made this one.
fn makers(metadata: &Value) -> impl Iterator<Item = (&str, &str)> {
    let tracking = metadata["annotations"]["argocd.argoproj.io/tracking-id"].text();
    let labelled = [
        ("Kustomization", metadata["labels"]["kustomize.toolkit.fluxcd.io/name"].text()),
        ("Application", metadata["labels"]["app.kubernetes.io/instance"].text()),
        ("Application", metadata["labels"]["argocd.argoproj.io/instance"].text()),
        ("Application", tracking.split(':').next().unwrap_or_default()),
    ];
    let owners = metadata["ownerReferences"].items().iter();
    owners.map(|owner| (owner["kind"].text(), owner["name"].text())).chain(labelled)
}
