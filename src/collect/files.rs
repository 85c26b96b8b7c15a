//! Files, folders and standard input as sources.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use super::collection::Collection;
use super::recognise::{Setting, Source};
use super::{Error, stream};
use crate::format::{self, Malformed};
use crate::model::{Kind, Sym};

/// Reads a file, or every file under a folder in the order of their names.
pub fn read_path(path: &Path, default_namespace: Sym) -> Result<Collection, Error> {
    let name = path.display().to_string();
    if !path.is_dir() {
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        return read_bytes(&name, file, default_namespace);
    }
    let (mut collection, mut is_kubernetes) = (Collection::default(), false);
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => match (error.io_error(), error.path()) {
                // A link to nothing, or back to a folder that is being read.
                (None, _) => continue,
                (Some(_), Some(link)) if !link.exists() && !has_data_ending(link) => continue,
                (Some(cause), at) => return Err(unreadable(at.unwrap_or(path), cause)),
            },
        };
        let path = entry.path();
        if entry.file_type().is_file() && (has_data_ending(path) || starts_like_an_object(path)) {
            let file = path.display().to_string().into();
            let source = Source { file, default_namespace, setting: Setting::InFolder };
            let input = File::open(path).and_then(format::decode);
            let input = input.map_err(|error| unreadable(path, &error))?;
            is_kubernetes |= stream::read(input, &source, &mut collection)?.is_kubernetes;
        }
    }
    finish(collection, &name, is_kubernetes)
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

fn finish(
    mut collection: Collection,
    name: &str,
    is_kubernetes: bool,
) -> Result<Collection, Error> {
    if !is_kubernetes {
        return Err(Error::new(name, "it holds no Kubernetes objects"));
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

fn has_data_ending(path: &Path) -> bool {
    matches!(ending(path).as_str(), "yaml" | "yml" | "json")
}

fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, ending)| ending).to_owned()
}

/// Tells a dump under another name from the logs and notes that lie beside it.
fn starts_like_an_object(path: &Path) -> bool {
    const NEVER: [&str; 8] = ["md", "log", "tpl", "j2", "bak", "orig", "rej", "sample"];
    const FIRST_KEYS: [&str; 5] = ["apiVersion", "kind", "items", "metadata", "componentconfig"];
    if NEVER.contains(&ending(path).as_str()) || path.to_string_lossy().ends_with('~') {
        return false;
    }
    let mut start = Vec::new();
    let read = File::open(path)
        .and_then(format::decode)
        .map(|input| input.take(8192).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let lines = start.lines().map(|line| line.trim_start_matches([' ', '\t', '-', '{', '[', '"']));
    let first = lines.map(str::trim_end).find(|line| !line.is_empty() && !line.starts_with('#'));
    let key = first
        .and_then(|line| line.split_once(':'))
        .map(|(key, _)| key.trim_end_matches(['"', ' ']));
    read.is_ok() && key.is_some_and(|key| FIRST_KEYS.contains(&key))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    let cause = error.to_string();
    let cause = cause.split(" (os error").next().unwrap_or_default();
    Error::new(&path.display().to_string(), &format!("cannot be read: {}", cause.to_lowercase()))
}
