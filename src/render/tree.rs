//! The files of one side. Everything that is rendered is read through a [`Tree`], which follows
//! links itself and refuses what lies outside the checkout.
//!
//! A tree is a folder on disk with some files replaced in memory. The merge base is thus the
//! working tree with the edited files as they were, and nothing has to be checked out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::memo::{Memo, digest};
use super::path;
use crate::format;
use crate::model::Sym;

/// As on Linux.
const MOST_LINKS: usize = 40;
/// Links can make a small checkout look endless.
const MOST_FILES: usize = 500_000;

#[derive(Clone)]
pub struct File {
    /// Where it is in the checkout, with links resolved. None if it was fetched or made.
    pub path: Option<Sym>,
    pub bytes: Arc<[u8]>,
    pub digest: u64,
}

/// By the path at which a program is to find each.
pub type Files = BTreeMap<String, File>;

#[derive(Clone)]
pub enum Node {
    OnDisk,
    File(File),
    Link(String),
    Absent,
}

#[derive(Clone, Default)]
pub struct Tree {
    /// The repository's root, where the paths of Flux and Argo CD start.
    root: PathBuf,
    /// The folders that may be read.
    bounds: Vec<PathBuf>,
    nodes: BTreeMap<String, Node>,
    /// `nodes` names every file, so one that git ignores is not there.
    is_listed: bool,
    is_fetched: bool,
    read: Arc<Memo<Result<File, String>>>,
}

#[derive(PartialEq)]
enum Found {
    File,
    Folder,
    Link(String),
    Nothing,
}

impl Tree {
    pub fn on_disk(root: PathBuf, bounds: Vec<PathBuf>) -> Self {
        Self { root, bounds, ..Self::default() }
    }

    pub fn listed(root: PathBuf, nodes: BTreeMap<String, Node>) -> Self {
        Self { nodes, is_listed: true, ..Self::on_disk(root.clone(), vec![root]) }
    }

    /// Another repository, or another commit of this one.
    pub fn fetched(root: PathBuf) -> Self {
        Self { is_fetched: true, ..Self::on_disk(root.clone(), vec![root]) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn set(&mut self, path: &str, node: Node) {
        self.nodes.insert(path.to_owned(), node);
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|real| self.find(&real) == Found::File)
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|real| self.find(&real) == Found::Folder)
    }

    pub fn has(&self, path: &str) -> bool {
        self.is_file(path) || self.is_folder(path)
    }

    /// Whether nothing is there, as against something that may not be read.
    pub fn lacks(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|real| self.find(&real) == Found::Nothing)
    }

    pub fn read(&self, path: &str) -> Result<File, String> {
        if let Some(Node::File(file)) = self.nodes.get(path) {
            return Ok(file.clone());
        }
        let real = self.resolve(path)?;
        if let Some(Node::File(file)) = self.nodes.get(&real) {
            return Ok(file.clone());
        }
        if self.find(&real) != Found::File {
            return Err(format!("there is no file {path}"));
        }
        self.read.get(&real, || {
            let bytes = fs::read(self.root.join(&real));
            let bytes = bytes.map_err(|cause| format!("{path} cannot be read: {cause}"))?;
            Ok(File::new((!self.is_fetched).then(|| real.as_str().into()), bytes))
        })
    }

    /// In the order of their paths. A link that leads nowhere is among them, and cannot be read.
    pub fn files_under(&self, folder: &str, hidden: Hidden) -> Result<Vec<String>, String> {
        let real = self.resolve(folder)?;
        if self.find(&real) != Found::Folder {
            return Err(format!("there is no folder {}", path::or_dot(folder)));
        }
        let (mut files, mut seen) = (Vec::new(), 0);
        // Each with the real folders that led to it, by which a link back is known.
        let mut folders = vec![(folder.to_owned(), vec![real])];
        while let Some((folder, trail)) = folders.pop() {
            let here = &trail[trail.len() - 1];
            for name in self.names_in(here)? {
                if name == ".git" || (hidden == Hidden::Skipped && name.starts_with('.')) {
                    continue;
                }
                let (child, mut real) = (path::join(&folder, &name), path::join(here, &name));
                let mut found = self.find(&real);
                if matches!(found, Found::Link(_)) {
                    found = Found::File;
                    if self.is_folder(&real) {
                        (real, found) = (self.resolve(&real)?, Found::Folder);
                    }
                }
                if found == Found::File {
                    files.push(child);
                } else if found == Found::Folder && !trail.contains(&real) {
                    folders.push((child, [&trail[..], &[real]].concat()));
                }
                seen += 1;
            }
            if seen > MOST_FILES {
                return Err(format!("there are more than {MOST_FILES} files"));
            }
        }
        files.sort();
        Ok(files)
    }

    /// The path without links, if it stays inside the checkout.
    fn resolve(&self, path: &str) -> Result<String, String> {
        let mut ahead: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let (mut real, mut links) = (String::new(), 0);
        while let Some(name) = ahead.pop() {
            let next = path::join(&real, &name);
            let Found::Link(mut target) = self.find(&next) else {
                real = next;
                continue;
            };
            links += 1;
            if links > MOST_LINKS {
                return Err(format!("{path} is a link that leads in a circle"));
            }
            if Path::new(&target).is_absolute() {
                target = path::between(&self.root, Path::new(&target));
                real.clear();
            }
            ahead.extend(target.rsplit('/').map(str::to_owned));
        }
        if self.holds(&real) {
            Ok(real)
        } else {
            Err(format!("{path} leads outside the checkout, where nothing is read"))
        }
    }

    /// git's own folder is no part of a checkout: it may hold a token.
    fn holds(&self, real: &str) -> bool {
        let mut on_disk = self.root.clone();
        for name in real.split('/') {
            if name.eq_ignore_ascii_case(".git") || name.contains('\\') {
                return false;
            } else if name != ".." {
                on_disk.push(name);
            } else if !on_disk.pop() {
                return false;
            }
        }
        self.bounds.iter().any(|bound| on_disk.starts_with(bound))
    }

    fn find(&self, real: &str) -> Found {
        match self.nodes.get(real) {
            Some(Node::File(_)) => Found::File,
            Some(Node::Link(target)) => Found::Link(target.clone()),
            Some(Node::OnDisk) => self.find_on_disk(real),
            _ if real.is_empty() || self.nodes_under(real).next().is_some() => Found::Folder,
            None if self.is_unlisted(real) => self.find_on_disk(real),
            _ => Found::Nothing,
        }
    }

    fn find_on_disk(&self, real: &str) -> Found {
        let on_disk = self.root.join(real);
        match fs::symlink_metadata(&on_disk) {
            Ok(found) if found.is_file() => Found::File,
            Ok(found) if found.is_dir() => Found::Folder,
            _ => fs::read_link(on_disk)
                .map_or(Found::Nothing, |target| Found::Link(target.display().to_string())),
        }
    }

    /// git lists a submodule, and not its files.
    fn is_unlisted(&self, real: &str) -> bool {
        let mut folders = std::iter::once(real).chain(path::ancestors(real));
        !self.is_listed || folders.any(|it| matches!(self.nodes.get(it), Some(Node::OnDisk)))
    }

    /// The rest of the path of each.
    fn nodes_under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let following = self.nodes.range(prefix.clone()..);
        let under = following.map_while(move |(it, node)| Some((it.strip_prefix(&prefix)?, node)));
        under.filter(|(_, node)| !matches!(node, Node::Absent)).map(|(rest, _)| rest)
    }

    fn names_in(&self, real: &str) -> Result<BTreeSet<String>, String> {
        let first_names = self.nodes_under(real).filter_map(|rest| rest.split('/').next());
        let mut names: BTreeSet<_> = first_names.map(str::to_owned).collect();
        if self.is_unlisted(real) && self.find_on_disk(real) == Found::Folder {
            let unreadable = |cause| format!("{} cannot be read: {cause}", path::or_dot(real));
            for entry in fs::read_dir(self.root.join(real)).map_err(unreadable)? {
                names.insert(entry.map_err(unreadable)?.file_name().display().to_string());
            }
        }
        Ok(names)
    }
}

/// What becomes of files and folders whose names start with a dot.
#[derive(Clone, Copy, PartialEq)]
pub enum Hidden {
    Skipped,
    Included,
}

impl File {
    pub fn new(path: Option<Sym>, bytes: Vec<u8>) -> Self {
        Self { path, digest: digest(&bytes), bytes: bytes.into() }
    }

    pub fn made(text: impl Into<String>) -> Self {
        Self::new(None, text.into().into_bytes())
    }

    /// As much of it as can be decoded.
    pub fn text(&self) -> String {
        let mut bytes = Vec::new();
        let _ = format::decode(&self.bytes[..]).and_then(|mut it| it.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn mentions(&self, word: &str) -> bool {
        memchr::memmem::find(&self.bytes, word.as_bytes()).is_some()
    }
}

impl Hash for File {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.path, self.digest).hash(hasher);
    }
}
