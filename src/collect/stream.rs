//! Reads one stream into a collection: one batch of pieces is parsed on every core while the next
//! is cut and the last is stored, so that only three batches are ever in memory.

use rayon::prelude::*;

use super::collection::Collection;
use super::recognise::{self, Found, Setting, Source};
use super::{Error, unjudged};
use crate::format::{Header, Input, Malformed, Piece, Splitter};
use crate::model::Kind;
use crate::model::{NotJudged, Stakes};

const BATCH_BYTES: usize = 1 << 20;
/// Several times what the largest supported cluster holds.
const MOST_OBJECTS: usize = 2_000_000;

/// What a stream held besides its objects.
#[derive(Default)]
pub struct Summary {
    /// Whether it held anything from Kubernetes, related to scheduling or not.
    pub is_kubernetes: bool,
    pub is_list: bool,
    pub next_page: Option<String>,
}

struct Sink<'a> {
    source: &'a Source,
    into: &'a mut Collection,
    summary: Summary,
    kindless: Vec<Piece>,
    stray: Option<NotJudged>,
    values: Option<NotJudged>,
    /// That of the last object since a list ended.
    last_kind: Option<Kind>,
}

pub fn read(input: Input, source: &Source, into: &mut Collection) -> Result<Summary, Error> {
    let mut splitter = Splitter::new(input);
    let mut store = Sink::new(source, into);
    let (mut pieces, mut broken) = cut(&mut splitter);
    let mut parsed = Vec::new();
    while !pieces.is_empty() {
        let store_and_cut = || {
            let next = match broken {
                None => cut(&mut splitter),
                broken => (Vec::new(), broken),
            };
            (store.add_all(parsed), next)
        };
        let stored;
        ((stored, (pieces, broken)), parsed) = rayon::join(store_and_cut, || parse(pieces, source));
        stored?;
    }
    // Stored first, so that the error reported is the first in the file.
    store.add_all(parsed)?;
    let without_kind = if store.summary.is_kubernetes { store.stray } else { store.values };
    store.into.caveats.extend(without_kind.map(Into::into));
    broken.map_or(Ok(store.summary), |problem| Err(source.error(problem)))
}

/// Reads one document that has been cut out already.
pub fn read_piece(piece: Piece, source: &Source, into: &mut Collection) -> Result<Summary, Error> {
    let mut store = Sink::new(source, into);
    store.add_all(parse(vec![piece], source))?;
    Ok(store.summary)
}

fn cut(splitter: &mut Splitter) -> (Vec<Piece>, Option<Malformed>) {
    let (mut pieces, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES {
        match splitter.next_piece() {
            Ok(Some(piece)) => {
                bytes += piece.text.len().max(256);
                pieces.push(piece);
            }
            end => return (pieces, end.err()),
        }
    }
    (pieces, None)
}

type Parsed = Result<Vec<Found>, Error>;

fn parse(pieces: Vec<Piece>, source: &Source) -> Vec<Parsed> {
    let parse_one = |piece| {
        let mut found = Vec::with_capacity(1);
        recognise::recognise(piece, source, &mut found).map(|()| found)
    };
    pieces.into_par_iter().map(parse_one).collect()
}

impl<'a> Sink<'a> {
    fn new(source: &'a Source, into: &'a mut Collection) -> Self {
        let (summary, kindless) = Default::default();
        Self { source, into, summary, kindless, stray: None, values: None, last_kind: None }
    }

    fn add_all(&mut self, parsed: Vec<Parsed>) -> Result<(), Error> {
        parsed.into_iter().try_for_each(|found| found?.into_iter().try_for_each(|f| self.add(f)))
    }

    fn add(&mut self, found: Found) -> Result<(), Error> {
        let place = |line| format!("{}:{line}", self.source.file);
        match found {
            Found::Object(_) if self.into.objects.len() >= MOST_OBJECTS => {
                let cause = format!("the source holds more than {MOST_OBJECTS} objects");
                return Err(self.source.error(Malformed::new(cause)));
            }
            Found::Odd(kind, item) => {
                if !matches!(self.source.setting, Setting::Page(_)) {
                    self.into.coverage.complete.insert(kind);
                }
                self.last_kind = Some(kind);
                self.into.caveats.push(item.into());
            }
            Found::Object(object) => {
                if let Some(uid) = object.cluster_uid()
                    && self.into.cluster_uids().any(|known| known != uid)
                {
                    let line = object.origin.line.unwrap_or(0) as usize;
                    let cause = format!(
                        "an earlier part of this source {}",
                        Collection::OF_ANOTHER_CLUSTER
                    );
                    return Err(self.source.error(Malformed::at(line, cause)));
                }
                if object.dumped && !matches!(self.source.setting, Setting::Page(_)) {
                    self.into.coverage.complete.insert(object.kind);
                }
                self.last_kind = Some(object.kind);
                self.into.add(object);
            }
            Found::Process(process) => self.into.scheduler.add_process(process),
            Found::Configuration(value, line) => {
                let has_kind = value.get("kind").is_some();
                if !self.into.scheduler.add_document(value, &place(line)) && !has_kind {
                    return Ok(());
                }
            }
            Found::ConfigMap { id, data, line, dumped } => {
                for (key, text) in data {
                    let text = text.unwrap_or_default();
                    let evidence = &mut self.into.scheduler;
                    if evidence.add_config_map(id, &key, &text, &place(line))
                        && let Some(document) = evidence.documents.last_mut()
                    {
                        document.dumped = dumped;
                    }
                }
            }
            Found::Snapshot(cluster) => self.into.snapshots.push(*cluster),
            Found::Custom(resource) => self.into.add_custom(resource),
            Found::Unread(manifest) => {
                self.into.unread.push(manifest);
                return Ok(());
            }
            Found::Parameter(candidate) => self.into.parameters.candidates.push(candidate),
            Found::Event(event) => self.into.events.push(event),
            Found::Plan(plan) => self.into.plans.push(*plan),
            Found::Unrelated => {}
            Found::NotJudged(item) => self.into.caveats.push(item.into()),
            Found::Stray { among_objects, alone } => {
                self.stray.get_or_insert(among_objects);
                self.values = self.values.take().or(alone);
                return Ok(());
            }
            Found::Kindless(piece) => {
                self.kindless.push(piece);
                return Ok(());
            }
            Found::EndOfList { header, next_page } => return self.end_list(&header, next_page),
            Found::Warning(warning) => self.into.warnings.push(warning),
        }
        self.summary.is_kubernetes = true;
        Ok(())
    }

    fn end_list(&mut self, list: &Header, next_page: Option<String>) -> Result<(), Error> {
        let from_file = !matches!(self.source.setting, Setting::Page(_));
        if next_page.is_some() && from_file {
            let cause = "this is one page of a longer list; `kubectl get` fetches them all";
            return Err(self.source.error(Malformed::new(cause)));
        }
        self.settle_kindless(list)?;
        // An empty PodList says that there are no pods, as no object could.
        let is_empty = self.last_kind.take() != recognise::item_kind(list);
        self.into
            .coverage
            .complete
            .extend(recognise::item_kind(list).filter(|_| is_empty && from_file));
        self.summary.is_kubernetes |= !list.kind.is_empty();
        (self.summary.is_list, self.summary.next_page) = (true, next_page);
        Ok(())
    }

    fn settle_kindless(&mut self, list: &Header) -> Result<(), Error> {
        let (pieces, source) = (std::mem::take(&mut self.kindless), self.source);
        let mut found = Vec::new();
        match (recognise::item_kind(list), list.kind.as_str()) {
            (Some(kind), _) => {
                pieces
                    .iter()
                    .try_for_each(|piece| recognise::object(kind, piece, source, &mut found))?;
            }
            (_, "ConfigMapList") => {
                for piece in pieces.iter().filter(|piece| recognise::mentions_configuration(piece))
                {
                    found.push(recognise::config_map(piece, source).map_err(|e| source.error(e))?);
                }
            }
            (_, "" | "List") => found.extend(kindless(&pieces, source).map(Found::NotJudged)),
            (_, kind) => {
                let kind = kind.strip_suffix("List").unwrap_or(kind).to_owned();
                let header = Header { kind, ..list.clone() };
                let unknown =
                    pieces.iter().filter_map(|it| unjudged::unknown(it, &header, source.file));
                found.extend(unknown.map(Found::NotJudged));
            }
        }
        found.into_iter().try_for_each(|found| self.add(found))
    }
}

/// Items that state no kind, in a list that states none either.
fn kindless(pieces: &[Piece], source: &Source) -> Option<NotJudged> {
    let has = |piece: &Piece, key| piece.header().is_ok_and(|header| header.has(key));
    let first = pieces.first()?;
    let item = if has(first, "op") && has(first, "path") {
        unjudged::about(first, "the list", source.file, unjudged::PATCH.to_owned())
    } else {
        let mut objects = pieces.iter().filter(|piece| has(piece, "metadata"));
        let (first, others) = (objects.next()?, objects.count());
        let why = match others {
            0 => "it has no `kind`".to_owned(),
            _ => format!("it has no `kind`, nor have {others} more of the list's items"),
        };
        unjudged::about(first, "the item", source.file, why)
    };
    // The first item's digest says nothing of the others.
    Some(NotJudged { stakes: Stakes::Written, digest: None, ..item })
}
