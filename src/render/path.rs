//! Paths inside a [`Tree`](super::tree::Tree): relative, with `/`, and empty for its root.

use std::path::{Component, Path};

use itertools::Itertools;
use wildmatch::WildMatch;

/// Resolves `.` and `..` by their names alone. A path that leaves the root starts with `..`.
pub fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folders that hold a path, from the nearest to the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path))).skip(1)
}

/// The rest of a path that is `folder` or lies under it.
pub fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() {
        return Some(rest).filter(|rest| !rest.starts_with("../"));
    }
    rest.strip_prefix('/')
}

/// The way from one absolute path to another.
pub fn between(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).map(|it| it.as_os_str().to_string_lossy()).join("/")
}

/// As a message names it.
pub fn or_dot(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

pub fn has_ending(path: &str, endings: &[&str]) -> bool {
    let ending = name(path).rsplit_once('.').map_or("", |(_, ending)| ending);
    endings.iter().any(|known| known.eq_ignore_ascii_case(ending))
}

/// Whether its name says that it holds YAML or JSON.
pub fn is_data(path: &str) -> bool {
    has_ending(path.strip_suffix(".gz").unwrap_or(path), &["yaml", "yml", "json"])
}

/// The folder that holds all that a pattern or a template can stand for.
pub fn fixed_part(pattern: &str) -> String {
    let fixed =
        pattern.find(['*', '?', '[', '{', '$']).map_or(pattern, |at| parent(&pattern[..at]));
    join("", fixed)
}

/// A pattern in which `*` crosses folders, and `{a,b}` is either.
pub fn matches(pattern: &str, path: &str) -> bool {
    if let Some((before, rest)) = pattern.split_once('{')
        && let Some((choices, after)) = rest.split_once('}')
        && after.matches('{').count() < 4
    {
        return choices
            .split(',')
            .any(|it| matches(&format!("{before}{}{after}", it.trim()), path));
    }
    [pattern, &pattern.replace("**/", "")].iter().any(|it| WildMatch::new(it).matches(path))
}

/// A pattern in which `*` stays within one folder's name.
pub fn matches_by_name(pattern: &str, path: &str) -> bool {
    pattern.split('/').count() == path.split('/').count()
        && pattern.split('/').zip(path.split('/')).all(|(pattern, name)| matches(pattern, name))
}
