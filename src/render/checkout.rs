//! From `--base`, `--change` and `--previous` to a tree for each side, and the places in it that
//! were named.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::git::Git;
use super::program::{Program, Stage};
use super::tree::{File, Files, Hidden, Node, Tree};
use super::{Options, helm, kustomize, path};
use crate::model::{Origin, Sym};

/// What `--change` or `--previous` names.
#[derive(Clone)]
pub enum Given {
    /// With what reports call it.
    Stdin(&'static str),
    Path(PathBuf),
}

/// Both sides of a change, before anything is rendered.
pub struct Checkouts {
    pub(super) change: Checkout,
    pub(super) previous: Option<Checkout>,
    /// With `--base` and no `--change`, the entries have to be found.
    pub(super) is_whole: bool,
    /// The files that git finds edited. None without `--base`.
    edited: Option<Vec<String>>,
    pub(super) moved_submodules: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Checkout {
    pub tree: Arc<Tree>,
    pub places: Vec<Place>,
    /// The way to the tree's root from where the paths in reports start.
    prefix: String,
}

/// A file or a folder that was named. Each becomes a source of its own.
#[derive(Clone)]
pub(super) struct Place {
    pub path: String,
    /// What reports call the source.
    pub name: String,
    /// What they call `path`.
    shown: String,
    /// It must hold something. A folder of `--base` may be new, or gone.
    pub is_required: bool,
}

impl Checkouts {
    pub fn open(change: &[Given], previous: &[Given], options: &Options) -> Result<Self, String> {
        let mut sides = match &options.base {
            Some(base) => Self::against(base, change, options)?,
            None => Self {
                change: Checkout::on_disk(change, previous)?,
                previous: match previous {
                    [] => None,
                    _ => Some(Checkout::on_disk(previous, change)?),
                },
                is_whole: false,
                edited: None,
                moved_submodules: Vec::new(),
            },
        };
        if let Some(command) = &options.command {
            let run = |side: &mut Checkout| side.replace_by_output(command, options);
            let (change, previous) = (&mut sides.change, sides.previous.as_mut());
            let (change, previous) = rayon::join(|| run(change), || previous.map_or(Ok(()), run));
            change.and(previous).map_err(|cause| format!("--render: {cause}"))?;
            (sides.is_whole, sides.edited) = (false, None);
        }
        Ok(sides)
    }

    fn against(base: &str, given: &[Given], options: &Options) -> Result<Self, String> {
        let git = Git::here(options.limit)?;
        let compared = git.compare_with(base)?;
        let (mut change, mut previous) =
            (Checkout::of(compared.change), Checkout::of(compared.previous));
        let here = current_folder()?;
        let mut paths = Vec::from_iter(given.is_empty().then(String::new));
        for given in given {
            let tracked = given.path().map(|it| path::between(&git.folder, &here.join(it)));
            match tracked.map(|it| path::join("", &it)) {
                Some(path) if change.tree.has(&path) || previous.tree.has(&path) => {
                    paths.push(path)
                }
                _ if given.path().is_some_and(Path::is_dir) => {
                    let name = given.name();
                    return Err(format!(
                        "{name}: git tracks nothing in it, so --base cannot compare it"
                    ));
                }
                // Such as a plan, which has no previous side.
                _ => change.add_file(given, None)?,
            }
        }
        for path in paths {
            let place =
                |name| Place { path: path.clone(), name, shown: path.clone(), is_required: false };
            let name = if path.is_empty() { "the checkout" } else { &path };
            change.places.push(place(name.to_owned()));
            previous.places.push(place(format!("{name} at {base}")));
        }
        Ok(Self {
            change,
            previous: Some(previous),
            is_whole: given.is_empty(),
            edited: Some(compared.edited),
            moved_submodules: compared.moved_submodules,
        })
    }

    /// Whether the cluster's own Flux and Argo CD objects are needed, to tell what it syncs.
    pub fn needs_entries(&self) -> bool {
        self.is_whole
    }

    pub(super) fn is_edited(&self, path: &str) -> bool {
        let Some(previous) = &self.previous else { return true };
        let digest = |side: &Checkout| side.tree.read(path).map(|file| file.digest);
        digest(previous) != digest(&self.change)
    }

    /// Without `--base`, only those under the places that were named.
    pub(super) fn edited_files(&self) -> Vec<String> {
        let mut files = self.edited.clone().unwrap_or_default();
        if self.edited.is_none() {
            for side in self.previous.iter().chain([&self.change]) {
                let under = |place: &Place| side.tree.files_under(&place.path, Hidden::Skipped);
                files.extend(side.places.iter().flat_map(under).flatten());
            }
        }
        files.into_iter().sorted().dedup().filter(|file| self.is_edited(file)).collect()
    }
}

impl Checkout {
    fn of(tree: Tree) -> Self {
        Self { tree: Arc::new(tree), places: Vec::new(), prefix: String::new() }
    }

    fn on_disk(given: &[Given], other_side: &[Given]) -> Result<Self, String> {
        let here = current_folder()?;
        let folders = given.iter().filter_map(Given::folder).collect_vec();
        let first = folders.first().unwrap_or(&here);
        let root = root_of(first, other_side.iter().find_map(Given::folder).as_deref(), &here);
        let checkouts = folders.iter().map(|it| top_of_checkout(it).unwrap_or(it).to_owned());
        let bounds = checkouts.chain([root.clone()]).collect();
        let prefix = path::between(&here, &root);
        let mut side = Self { prefix, ..Self::of(Tree::on_disk(root.clone(), bounds)) };
        for given in given {
            let real = given.path().and_then(|it| it.canonicalize().ok());
            let path = real.as_ref().map(|real| path::between(&root, real));
            match (real, path) {
                (Some(real), Some(path)) if real.is_dir() => {
                    let name = given.name();
                    side.places.push(Place { path, shown: name.clone(), name, is_required: true });
                }
                (_, path) => side.add_file(given, path)?,
            }
        }
        Ok(side)
    }

    /// Reads it at once, since it may be a pipe.
    fn add_file(&mut self, given: &Given, path: Option<String>) -> Result<(), String> {
        let (name, mut bytes) = (given.name(), Vec::new());
        let read = match given {
            Given::Stdin(_) => io::stdin().read_to_end(&mut bytes),
            Given::Path(path) => fs::File::open(path).and_then(|mut it| it.read_to_end(&mut bytes)),
        };
        read.map_err(|cause| format!("{name}: {}", crate::format::cause_of_io(&cause)))?;
        self.add_bytes(name, path, bytes);
        Ok(())
    }

    fn add_bytes(&mut self, name: String, path: Option<String>, bytes: Vec<u8>) {
        let path = path.unwrap_or_else(|| format!(".given-{}", self.places.len()));
        let file = File::new(Some(path.as_str().into()), bytes);
        Arc::make_mut(&mut self.tree).set(&path, Node::File(file));
        self.places.push(Place { path, shown: name.clone(), name, is_required: true });
    }

    /// Runs the command of `--render` in a copy, so that it leaves nothing in the checkout.
    fn replace_by_output(&mut self, command: &str, options: &Options) -> Result<(), String> {
        let root = match (&options.base, &self.places[..]) {
            (Some(_), _) => "",
            (None, [place]) if self.tree.is_folder(&place.path) => &place.path,
            (None, _) => return Err("it needs --base, or one folder for each side".to_owned()),
        };
        let copy = |path: String| {
            Some((path::within(&path, root)?.to_owned(), self.tree.read(&path).ok()?))
        };
        let paths = self.tree.files_under(root, Hidden::Included)?;
        let files: Files = paths.into_iter().filter_map(copy).collect();
        let stage = Stage::of(&files)?;
        for name in files.keys() {
            // Its own scripts must stay executable. A file that is gone from the disk keeps the default.
            if let Ok(original) = fs::metadata(self.tree.root().join(root).join(name)) {
                let _ = fs::set_permissions(stage.root.join(name), original.permissions());
            }
        }
        let mut shell = Program::Shell.command(&stage.root);
        let output = Program::Shell.run(shell.args(["-c", command]), options.limit)?;
        // What has no previous side, such as a plan, is still part of the change.
        self.places.retain(|place| options.base.is_some() && place.is_required);
        self.add_bytes("the output of --render".to_owned(), None, output);
        Ok(())
    }

    /// What reports call a file of the tree.
    pub fn show(&self, file: &str) -> Sym {
        let under_place = |place: &Place| match path::within(file, &place.path)? {
            "" => Some(place.shown.clone()),
            rest => Some(Path::new(&place.shown).join(rest).display().to_string()),
        };
        let shown = self.places.iter().find_map(under_place);
        shown.unwrap_or_else(|| path::join(&self.prefix, file)).as_str().into()
    }

    pub fn show_origin(&self, origin: &Origin) -> Origin {
        Origin::new(self.show(&origin.file), origin.line)
    }
}

impl Place {
    /// A chart or a kustomization may be named by its file.
    pub fn folder<'a>(&'a self, tree: &Tree) -> Option<&'a str> {
        if tree.is_folder(&self.path) {
            return Some(&self.path);
        }
        let parent = path::parent(&self.path);
        let stands_for_folder = path::name(&self.path) == helm::CHART
            || kustomize::file_in(tree, parent).is_some_and(|file| file == self.path);
        stands_for_folder.then_some(parent)
    }
}

impl Given {
    fn path(&self) -> Option<&Path> {
        match self {
            Self::Stdin(_) => None,
            Self::Path(path) => Some(path),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Stdin(name) => (*name).to_owned(),
            Self::Path(path) => path.display().to_string(),
        }
    }

    /// Itself, or the folder that holds it.
    fn folder(&self) -> Option<PathBuf> {
        let real = self.path()?.canonicalize().ok()?;
        if real.is_file() {
            real.parent().map(Path::to_owned)
        } else {
            real.is_dir().then_some(real)
        }
    }
}

/// The repository's root for a folder: the top of its own checkout, or else the place where the
/// two sides' paths part, as `new` and `old` do in `new/apps` and `old/apps`.
fn root_of(folder: &Path, other_side: Option<&Path>, here: &Path) -> PathBuf {
    let top = top_of_checkout(folder);
    let root = match other_side.filter(|other| *other != folder && top_of_checkout(other) == top) {
        Some(other) => {
            let mut pairs = folder.ancestors().zip(other.ancestors());
            pairs.find(|(own, other)| own.file_name() != other.file_name()).map(|(own, _)| own)
        }
        None => top.or(folder.starts_with(here).then_some(here)),
    };
    root.unwrap_or(folder).to_owned()
}

fn top_of_checkout(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

fn current_folder() -> Result<PathBuf, String> {
    Path::new(".").canonicalize().map_err(|cause| format!("the current directory: {cause}"))
}
