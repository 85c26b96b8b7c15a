//! Files, folders and standard input as sources.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::collection::Collection;
use super::recognise::{Setting, Source};
use super::stream::{self, Summary};
use super::{Error, gitops, strays};
use crate::format::{self, Malformed};
use crate::model::{Caveat, Kind, NotJudged, Stakes, Sym};

/// Reads a file, or every file under a folder in the order of their names.
pub fn read_path(path: &Path, default_namespace: Sym) -> Result<Collection, Error> {
    if path.is_dir() {
        return read_folder(path, default_namespace);
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    match gitops::alone(path) {
        Some(item) => Ok(Collection { name, caveats: vec![item.into()], ..Collection::default() }),
        None => read_bytes(&name, file, default_namespace),
    }
}

/// Goes on after a bad file, so that one run names them all.
fn read_folder(folder: &Path, default_namespace: Sym) -> Result<Collection, Error> {
    let (mut files, mut errors) = files_under(folder);
    let mut unjudged = gitops::set_aside(folder, &mut files);
    let mut is_kubernetes = !unjudged.is_empty();
    let (mut collection, mut snapshot_files) = (Collection::default(), Vec::new());
    for file in files
        .iter()
        .filter(|file| has_data_ending(file) || starts_like_an_object(file, File::open(file)))
    {
        match read_in_folder(file, default_namespace, &mut collection) {
            Ok(summary) => is_kubernetes |= summary.is_kubernetes,
            Err(error) => {
                match strays::unreadable(file, format::read_text(file).ok().as_deref(), error) {
                    Ok(item) => unjudged.push(item),
                    Err(error) => errors.push(error),
                }
            }
        }
        snapshot_files.resize(collection.snapshots.len(), file);
    }
    if !errors.is_empty() {
        let first = errors.remove(0);
        return Err(Error { others: errors, ..first });
    }
    // A snapshot beside a dump is an earlier state, whose nodes would stand in for those that are gone.
    if collection.objects.iter().any(|object| object.dumped || object.kind == Kind::Node) {
        collection.snapshots.clear();
        for file in snapshot_files {
            let what = format!("the snapshot {}", file.display());
            let item = NotJudged::new(what, "the dump beside it was read instead");
            unjudged.push(NotJudged { stakes: Stakes::Irrelevant, ..item });
        }
    }
    collection.caveats.extend(unjudged.into_iter().map(Caveat::from));
    finish(collection, &folder.display().to_string(), is_kubernetes)
}

fn read_in_folder(
    file: &Path,
    default_namespace: Sym,
    into: &mut Collection,
) -> Result<Summary, Error> {
    let name = file.display().to_string();
    if strays::is_empty(file) {
        return Err(Error::new(&name, "it is empty; did the command that wrote it fail?"));
    }
    let source =
        Source { file: name.as_str().into(), default_namespace, setting: Setting::InFolder };
    let input = File::open(file).and_then(format::decode);
    let summary = stream::read(input.map_err(|error| unreadable(file, &error))?, &source, into)?;
    if !summary.is_kubernetes && strays::is_only_a_start(file) {
        return Err(Error::new(&name, "it ends before its first object; was it cut short?"));
    }
    Ok(summary)
}

/// Those that are not hidden, and what kept others from being listed.
fn files_under(folder: &Path) -> (Vec<PathBuf>, Vec<Error>) {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => match (error.io_error(), error.path()) {
                // A link to nothing, or back to a folder that is being read.
                (None, _) => {}
                (Some(_), Some(link)) if !link.exists() && !has_data_ending(link) => {}
                (Some(cause), at) => errors.push(unreadable(at.unwrap_or(folder), cause)),
            },
        }
    }
    (files, errors)
}

/// A file that can stand for a source where one must be named: itself, or a folder's first.
pub fn first_file(path: &Path) -> Option<PathBuf> {
    match path.is_dir() {
        true => files_under(path).0.into_iter().find(|file| has_data_ending(file)),
        false => path.is_file().then(|| path.to_owned()),
    }
}

/// Reads any stream, such as standard input, under the name that errors should give it.
pub fn read_bytes(
    name: &str,
    bytes: impl Read + Send,
    default_namespace: Sym,
) -> Result<Collection, Error> {
    let source = Source { file: name.into(), default_namespace, setting: Setting::Named };
    let input = format::decode(bytes).map_err(|error| unreadable(Path::new(name), &error))?;
    let mut collection = Collection::default();
    let summary = stream::read(input, &source, &mut collection)?;
    finish(collection, name, summary.is_kubernetes)
}

/// Adds one page of an API server's list, and returns the token for the next page if there is one.
pub fn read_page(kind: Kind, page: &[u8], into: &mut Collection) -> Result<Option<String>, Error> {
    let file = format!("the server's list of {kind} objects").into();
    let source = Source { file, default_namespace: "default".into(), setting: Setting::Page(kind) };
    let summary = stream::read(Box::new(page), &source, into)?;
    if !summary.is_list {
        return Err(source.error(Malformed::new("the answer is not a list")));
    }
    Ok(summary.next_page)
}

pub(super) fn finish(
    mut collection: Collection,
    name: &str,
    is_kubernetes: bool,
) -> Result<Collection, Error> {
    if !is_kubernetes {
        let skipped: String =
            collection.caveats.iter().map(|it| format!("\n{}", it.message)).collect();
        return Err(Error::new(name, &format!("it holds no Kubernetes objects{skipped}")));
    }
    collection.name = name.to_owned();
    collection.coverage.namespaces = only_namespace(&collection);
    Ok(collection)
}

/// A dump made without `-A` says nothing of other namespaces.
fn only_namespace(collection: &Collection) -> Option<BTreeSet<Sym>> {
    let dumped = collection.objects.iter().filter(|object| object.dumped);
    let mut namespaces = dumped.filter(|o| o.kind.is_namespaced()).map(|o| o.id.namespace);
    let first = namespaces.next()?;
    let lists_namespaces = collection.coverage.holds_all(Kind::Namespace);
    (!lists_namespaces && namespaces.all(|other| other == first)).then(|| [first].into())
}

pub(super) fn has_data_ending(path: &Path) -> bool {
    matches!(ending(path).as_str(), "yaml" | "yml" | "json")
}

fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, ending)| ending).to_owned()
}

/// Tells a dump under another name from the logs and notes that lie beside it.
pub(super) fn starts_like_an_object(path: &Path, content: io::Result<impl Read + Send>) -> bool {
    const NEVER: [&str; 8] = ["md", "log", "tpl", "j2", "bak", "orig", "rej", "sample"];
    const FIRST_KEYS: [&str; 5] = ["apiVersion", "kind", "items", "metadata", "componentconfig"];
    if NEVER.contains(&ending(path).as_str()) || path.to_string_lossy().ends_with('~') {
        return false;
    }
    let mut start = Vec::new();
    let read =
        content.and_then(format::decode).map(|input| input.take(8192).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let lines = start.lines().map(|line| line.trim_start_matches([' ', '\t', '-', '{', '[', '"']));
    let first = lines.map(str::trim_end).find(|line| !line.is_empty() && !line.starts_with('#'));
    let key = first
        .and_then(|line| line.split_once(':'))
        .map(|(key, _)| key.trim_end_matches(['"', ' ']));
    read.is_ok() && key.is_some_and(|key| FIRST_KEYS.contains(&key))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::new(&path.display().to_string(), &format::cause_of_io(error))
}
