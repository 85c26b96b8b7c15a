//! Finds the edit behind each changed line of a rendered manifest.
//!
//! The candidates are the hunks of the files that led to the manifest. Where there are several,
//! each is undone alone and the manifest is rendered again. Among the hunks that move a line, the
//! line of the source that shares the most words with it is the one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::DiffTag;

use super::checkout::Checkouts;
use super::entries::Entry;
use super::handover::{Objects, bears_on_pods};
use super::manifest::{Id, Manifest};
use super::side::{Scope, Side, Syncer};
use super::tree::{File, Node, Tree};
use super::unit::Unit;
use crate::format;
use crate::model::{Origin, Sym};

/// Past this many hunks, or renders for them, the words alone decide.
const MOST_HUNKS: usize = 24;
const MOST_RENDERS: usize = 64;

/// For each manifest that is not applied as it is written: its changed lines, counted from 0, each
/// with the edit that changed it.
#[derive(Clone, Default)]
pub struct SourceMap(FxHashMap<Origin, Vec<(usize, Origin)>>);

impl SourceMap {
    pub(super) fn insert(&mut self, manifest: Origin, lines: Vec<(usize, Origin)>) {
        self.0.insert(manifest, lines);
    }

    /// The place to edit for what stands so many lines into a manifest.
    pub fn locate(&self, manifest: &Origin, offset: usize) -> Origin {
        let Some(lines) = self.0.get(manifest) else {
            return Origin::new(manifest.file, manifest.line.map(|first| first + offset as u32));
        };
        let nearest = lines.iter().find(|(line, _)| *line >= offset).or(lines.last());
        nearest.map_or(Origin::new(manifest.file, manifest.line), |(_, edit)| edit.clone())
    }
}

/// A run of edited lines in one file.
struct Hunk {
    file: Sym,
    /// The lines that it adds or removes, each with its number in the edited file.
    lines: Vec<(Option<u32>, String)>,
    /// The ranges of its lines, before and after.
    ranges: (Range<usize>, Range<usize>),
}

/// An edited object. An absent side has an empty text.
struct Subject<'a> {
    id: Id,
    before: String,
    after: String,
    unit: &'a Unit,
    files: BTreeSet<Sym>,
}

pub fn blame(
    edited: &FxHashSet<Id>,
    [previous, change]: [&Objects; 2],
    entries: &[Arc<Entry>],
    checkouts: &Checkouts,
    scope: &Scope,
) -> BTreeMap<Id, Vec<(usize, Origin)>> {
    let Some(earlier) = &checkouts.previous else { return BTreeMap::new() };
    let (before, after) = (previous.variants(), change.variants());
    let mut edited_files = FxHashMap::default();
    let mut is_edited =
        |file: Sym| *edited_files.entry(file).or_insert_with(|| checkouts.is_edited(&file));
    let mut subjects = Vec::new();
    for id in edited.iter().sorted() {
        let [old, new] = [&before, &after].map(|side| side.get(id).map(|variants| variants[0]));
        let Some(manifest) = new.or(old) else { continue };
        let own_file = manifest.document.piece.as_ref().and(manifest.origin());
        if own_file.is_some_and(|it| is_edited(it.file))
            || Syncer::of(*id).is_some()
            || !bears_on_pods(manifest)
        {
            continue;
        }
        let mut files = inputs_of(old.into_iter().chain(new));
        files.retain(|file| is_edited(*file));
        let text = |side: Option<&Manifest>| side.map(|it| it.document.text()).unwrap_or_default();
        subjects.push(Subject {
            id: *id,
            before: text(old),
            after: text(new),
            unit: &manifest.unit,
            files,
        });
    }
    let files: BTreeSet<_> = subjects.iter().flat_map(|it| it.files.iter().copied()).collect();
    let hunks = files.into_iter().flat_map(|it| hunks(it, &earlier.tree, scope.tree)).collect_vec();
    let candidates = |subject: &Subject| {
        hunks.iter().positions(|it| subject.files.contains(&it.file)).collect_vec()
    };

    let in_doubt = subjects.iter().filter(|it| candidates(it).len() > 1).collect_vec();
    let units: FxHashSet<_> = in_doubt.iter().map(|it| it.unit.name.as_str()).collect();
    let mut trials = Vec::new();
    if !units.is_empty() && hunks.len() <= MOST_HUNKS && hunks.len() * units.len() <= MOST_RENDERS {
        trials =
            hunks.par_iter().map(|it| without(it, &units, entries, &earlier.tree, scope)).collect();
    }
    let show = |hunk: &Hunk, line: Option<u32>| match line {
        Some(_) => Origin::new(checkouts.change.show(&hunk.file), line),
        None => Origin::new(earlier.show(&hunk.file), None),
    };
    let lines_of = |subject: &Subject| {
        let candidates = candidates(subject);
        let moved = |hunk: usize| {
            let trial: &FxHashMap<Id, String> = trials.get(hunk)?;
            Some(changed_lines(trial.get(&subject.id).map_or("", String::as_str), &subject.after))
        };
        let moved = candidates.iter().map(|hunk| moved(*hunk).unwrap_or_default()).collect_vec();
        let mut lines = Vec::new();
        for (offset, text) in changed_lines(&subject.before, &subject.after) {
            let choices = candidates.iter().zip(&moved).flat_map(|(hunk, moved)| {
                let moves_it = moved.iter().any(|(line, _)| *line == offset);
                // An edit that moves few lines says more than one without which nothing renders.
                let rank = (moves_it, std::cmp::Reverse(moved.len()));
                let hunk = &hunks[*hunk];
                hunk.lines.iter().map(move |line| (rank, hunk, line))
            });
            let best = choices.rev().max_by_key(|((moves_it, few), _, (_, source))| {
                (*moves_it, shared_words(&text, source), *few)
            });
            lines.extend(best.map(|(_, hunk, (line, _))| (offset, show(hunk, *line))));
        }
        lines
    };
    subjects.iter().map(|it| (it.id, lines_of(it))).filter(|(_, lines)| !lines.is_empty()).collect()
}

/// The files that led to some manifests.
fn inputs_of<'a>(manifests: impl Iterator<Item = &'a Manifest>) -> BTreeSet<Sym> {
    let (mut files, mut seen) = (BTreeSet::new(), FxHashSet::default());
    let mut units = manifests.map(|manifest| &manifest.unit).collect_vec();
    while let Some(unit) = units.pop() {
        if seen.insert(Arc::as_ptr(unit)) {
            files.extend(&unit.inputs.files);
            units.extend(unit.parent.iter().chain(&unit.inputs.related));
        }
    }
    files
}

fn text_of(file: &str, tree: &Tree) -> String {
    tree.read(file).map(|file| file.text()).unwrap_or_default()
}

/// Those that are more than comments.
fn hunks(file: Sym, previous: &Tree, change: &Tree) -> Vec<Hunk> {
    let (before, after) = (text_of(&file, previous), text_of(&file, change));
    let (before, after) = (before.lines().collect_vec(), after.lines().collect_vec());
    let number = |index: usize| (!after.is_empty()).then(|| after.len().min(index + 1) as u32);
    let mut hunks = Vec::new();
    for edit in format::line_edits(&before, &after).iter().filter(|it| it.tag() != DiffTag::Equal) {
        let (old, new) = (edit.old_range(), edit.new_range());
        let added = new.clone().map(|index| (number(index), after[index].to_owned()));
        let removed = old.clone().map(|index| (number(new.start), before[index].to_owned()));
        let is_content =
            |text: &str| !text.trim().is_empty() && !text.trim_start().starts_with('#');
        let lines = added.chain(removed).filter(|(_, text)| is_content(text)).collect_vec();
        if !lines.is_empty() {
            hunks.push(Hunk { file, lines, ranges: (old, new) });
        }
    }
    hunks
}

/// The texts of the objects of some units, as the change renders them with one hunk undone.
fn without(
    hunk: &Hunk,
    units: &FxHashSet<&str>,
    entries: &[Arc<Entry>],
    previous: &Tree,
    scope: &Scope,
) -> FxHashMap<Id, String> {
    let (before, after) = (text_of(&hunk.file, previous), text_of(&hunk.file, scope.tree));
    let (old, new) = hunk.ranges.clone();
    let mut lines = after.lines().collect_vec();
    lines.splice(new, before.lines().skip(old.start).take(old.len()));
    let undone = File::new(Some(hunk.file), (lines.join("\n") + "\n").into_bytes());
    let mut tree = Tree::clone(scope.tree);
    tree.set(
        &hunk.file,
        if previous.is_file(&hunk.file) { Node::File(undone) } else { Node::Absent },
    );
    let tree = Arc::new(tree);
    let mut side =
        Side::follow(entries, &Scope::new(scope.renderer, &tree, scope.hosts)).unwrap_or_default();
    side.steps.retain(|step| units.contains(step.unit.name.as_str()));
    side.finish(scope.renderer, &|_| true);
    side.manifests()
        .map(|it| (scope.renderer.cluster.settle(it.id()), it.document.text()))
        .collect()
}

/// Each by its place in `after`. A removed line has the place of the line before it.
fn changed_lines(before: &str, after: &str) -> Vec<(usize, String)> {
    let (before, after) = (before.lines().collect_vec(), after.lines().collect_vec());
    let mut changed = Vec::new();
    for edit in format::line_edits(&before, &after) {
        let (old, new) = (edit.old_range(), edit.new_range());
        match edit.tag() {
            DiffTag::Equal => {}
            DiffTag::Delete => changed.push((new.start.saturating_sub(1), before[old].join(" "))),
            _ => changed.extend(new.map(|index| (index, after[index].to_owned()))),
        }
    }
    changed
}

/// A shared value counts for more than a shared key, which many lines have.
fn shared_words(rendered: &str, source: &str) -> usize {
    let is_separator = |it: char| it.is_whitespace() || "\"':,=[]{}".contains(it);
    let words = rendered.split(is_separator).filter(|word| !word.is_empty() && *word != "-");
    let shared = words.enumerate().filter(|(_, word)| source.split(is_separator).contains(word));
    shared.map(|(index, _)| if index == 0 { 1 } else { 2 }).sum()
}
