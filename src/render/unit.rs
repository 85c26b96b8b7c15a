//! One thing to render, such as a HelmRelease or a kustomization, with all that it depends on.
//!
//! Making a [`Unit`] only reads its inputs. Its digest then tells whether the other side has the
//! same, in which case a chart need be neither fetched nor rendered.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use serde_json::Value;

use super::entries::Entry;
use super::helm::Release;
use super::kustomize::Build;
use super::manifest::{Document, Manifest};
use super::memo::digest;
use super::tree::{File, Tree};
use super::{Renderer, path};
use crate::model::{Origin, Sym};

/// The annotation with which Flux keeps an object whose manifest is gone.
const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

pub struct Unit {
    /// Such as `HelmRelease shop/web`. It pairs the unit with the other side's.
    pub name: String,
    pub origin: Option<Origin>,
    pub entry: Arc<Entry>,
    /// What rendered the object that declares it.
    pub parent: Option<Arc<Unit>>,
    pub target: Target,
    pub inputs: Inputs,
    /// Or why it cannot be rendered.
    pub work: Result<Work, String>,
    pub digest: u64,
}

/// Where a unit's objects go.
#[derive(Clone, Default, Hash)]
pub struct Target {
    /// For those that name none.
    pub namespace: String,
    /// None for the cluster in which Flux or Argo CD runs.
    pub destination: Option<String>,
    /// Nothing is deleted when its manifest goes.
    pub keeps_objects: bool,
}

#[derive(Hash)]
pub enum Work {
    /// Files that are applied as they are.
    Read(Vec<File>),
    Build(Box<Build>),
    Template(Box<Release>),
    /// Objects that are at hand, such as the Applications of a set.
    Objects(Vec<Value>),
}

/// A record of what was read for a unit.
#[derive(Default)]
pub struct Inputs {
    /// Those of the checkout.
    pub files: BTreeSet<Sym>,
    /// What rendered the objects that it refers to.
    pub related: Vec<Arc<Unit>>,
    pub unknowns: Vec<Unknown>,
    /// Its output may hold Flux or Argo CD objects, which lead to more files.
    pub may_sync: bool,
    /// Of all that was read, for a unit that cannot be rendered.
    digest: u64,
}

/// An input that a unit is rendered without, such as an encrypted Secret. An edit to it is not judged.
#[derive(PartialEq)]
pub struct Unknown {
    pub why: String,
    pub digest: u64,
    /// It is the branch of this repository that a source follows.
    pub is_branch: bool,
}

#[derive(Default)]
pub struct Output {
    pub documents: Vec<Arc<Document>>,
    /// The files that hold something other than whole objects: a list, a plan, values, a mistake.
    pub others: Vec<File>,
}

impl Inputs {
    pub fn read(&mut self, tree: &Tree, path: &str) -> Result<File, String> {
        let file = tree.read(path);
        self.digest = digest((self.digest, path, &file));
        match &file {
            Ok(file) => {
                self.files.extend(file.path);
                self.may_sync |= file.path.is_some() && path::is_data(path) && may_sync(file);
            }
            Err(_) => drop(self.files.insert(path.into())),
        }
        file
    }

    /// Reads them all before it fails, so that an edit to any of them shows.
    pub fn read_all(&mut self, tree: &Tree, paths: &[String]) -> Result<Vec<File>, String> {
        let files: Vec<_> = paths.iter().map(|path| self.read(tree, path)).collect();
        files.into_iter().collect()
    }

    /// Records fields of an object as an input.
    pub fn note(&mut self, fields: impl Hash) {
        self.digest = digest((self.digest, fields));
    }

    /// Records a text that is no file, such as inline values.
    pub fn text(&mut self, text: String) -> File {
        let file = File::made(text);
        self.note(&file);
        self.may_sync |= may_sync(&file);
        file
    }

    pub fn refer_to(&mut self, object: &Manifest) {
        self.related.push(object.unit.clone());
    }

    pub fn lack(&mut self, why: String, content: impl Hash) {
        let digest = digest(content);
        self.note(digest);
        self.unknowns.push(Unknown { why, digest, is_branch: false });
    }

    pub fn follow_branch(&mut self, name: &str) {
        let why =
            "it follows another branch than before, and only this checkout is read".to_owned();
        self.unknowns.push(Unknown { why, digest: digest(name), is_branch: true });
    }
}

/// Whether a text may make a Flux or Argo CD object that has a source.
pub fn may_sync(file: &File) -> bool {
    let has_flux_source = file.mentions("sourceRef") || file.mentions("chartRef");
    file.mentions("repoURL") || (has_flux_source && file.mentions("fluxcd.io"))
}

/// A unit, before it is known what declares it.
pub struct Draft {
    target: Target,
    inputs: Inputs,
    work: Result<Work, String>,
}

impl Draft {
    pub fn new(target: Target, plan: impl FnOnce(&mut Inputs) -> Result<Work, String>) -> Self {
        let mut inputs = Inputs::default();
        let work = plan(&mut inputs);
        Self { target, inputs, work }
    }

    pub fn of_entry(self, name: String, entry: &Arc<Entry>) -> Unit {
        let origin = entry.file.map(|file| Origin::new(file, None));
        self.finish(name, origin, entry.clone(), None)
    }

    pub fn declared_by(mut self, object: &Manifest) -> Unit {
        let parent = &object.unit;
        self.target.destination = self.target.destination.or(parent.target.destination.clone());
        let name = object.id().to_string();
        self.finish(name, object.origin(), parent.entry.clone(), Some(parent.clone()))
    }

    fn finish(
        self,
        name: String,
        origin: Option<Origin>,
        entry: Arc<Entry>,
        parent: Option<Arc<Unit>>,
    ) -> Unit {
        let Self { target, inputs, work } = self;
        let content = work.as_ref().map_err(|_| inputs.digest);
        let digest = digest((&name, &target.namespace, &target.destination, content));
        Unit { name, origin, entry, parent, target, inputs, work, digest }
    }
}

impl Unit {
    /// Itself, and the units that led to it.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |unit| unit.parent.as_deref())
    }

    /// Whether it can wait until it is known to be edited. Flux's Kustomizations cannot, since
    /// they make the ConfigMaps and sources that other units read.
    pub fn can_wait(&self) -> bool {
        let is_application = self.name.starts_with("Application ");
        match &self.work {
            Ok(Work::Template(_)) => !self.inputs.may_sync,
            Ok(Work::Build(_)) => !self.inputs.may_sync && is_application,
            _ => false,
        }
    }

    pub fn render(&self, renderer: &Renderer) -> Result<Arc<Output>, String> {
        let work = self.work.as_ref().map_err(String::clone)?;
        renderer.outputs.get((self.digest, self.target.keeps_objects), || {
            let namespace = &self.target.namespace;
            let (mut documents, mut others) = (Vec::new(), Vec::new());
            if matches!(work, Work::Build(_) | Work::Template(_)) {
                (renderer.progress)(&self.name);
            }
            match work {
                Work::Read(files) => {
                    for file in files {
                        match Document::all_in(file, namespace) {
                            Some(all) => documents.extend(all),
                            None => others.push(file.clone()),
                        }
                    }
                }
                Work::Build(build) => documents = build.run(namespace, renderer)?,
                Work::Template(release) => documents = release.run(renderer)?,
                Work::Objects(objects) => {
                    documents.extend(objects.iter().map(|it| Document::new(it.clone(), namespace)));
                }
            }
            if self.target.keeps_objects {
                documents.iter_mut().for_each(keep);
            }
            Ok(Arc::new(Output {
                documents: documents.into_iter().map(Arc::new).collect(),
                others,
            }))
        })
    }
}

fn keep(document: &mut Document) {
    let annotation = serde_json::json!({"metadata": {"annotations": {PRUNE: "disabled"}}});
    super::manifest::merge(&mut document.value, &annotation);
    document.piece = None;
}
