//! Decides what one document or list item is, and parses it. Pieces are independent of each other,
//! so this runs on every core.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::parameters::Candidate;
use super::scheduler::Process;
use super::terraform::{self, Plan};
use super::{CustomResource, Error, Manifest, odd, process, spelling, unjudged, validity};
use crate::format::{FAILED_COMMAND, FieldPath, Header, Malformed, Piece, Role, Shape, snapshot};
use crate::kinds::{self, Body, Object, Presence, api};
use crate::model::{Cluster, Kind, NotJudged, ObjectId, Origin, Stakes, Sym};

/// Where pieces come from.
#[derive(Clone, Copy)]
pub struct Source {
    pub file: Sym,
    pub default_namespace: Sym,
    pub setting: Setting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// Given by name, so all of it is meant to be Kubernetes objects.
    Named,
    /// Met in a folder, beside who knows what.
    InFolder,
    /// A page of an API server's list.
    Page(Kind),
}

pub enum Found {
    Object(Object),
    /// An object that a server stored, and that cannot be read.
    Odd(Kind, NotJudged),
    Process(Process),
    /// Possibly a scheduler's configuration, with its line.
    Configuration(Value, usize),
    ConfigMap {
        id: ObjectId,
        data: BTreeMap<String, Option<String>>,
        line: usize,
        /// It came from a server.
        dumped: bool,
    },
    Snapshot(Box<Cluster>),
    Custom(CustomResource),
    /// Any object of a kind that is not read, beside whatever else is found of it.
    Unread(Manifest),
    /// What an admission policy may take as a parameter, beside whatever else is found of it.
    Parameter(Candidate),
    Event(kinds::Event),
    Plan(Box<Plan>),
    /// A Kubernetes object that does not affect scheduling.
    Unrelated,
    NotJudged(NotJudged),
    /// A document without a kind, with what to say of it in a file that holds objects, and in one that holds none.
    Stray {
        among_objects: NotJudged,
        alone: Option<NotJudged>,
    },
    /// An item whose kind its list may yet state.
    Kindless(Piece),
    /// The end of a list, with the token for its next page.
    EndOfList {
        header: Header,
        next_page: Option<String>,
    },
    Warning(String),
}

/// The API server takes 3 MiB of compact JSON, and indentation multiplies that.
const LARGEST_OBJECT: usize = 16 << 20;
const CONFIGURATION_KINDS: [&str; 3] =
    ["KubeSchedulerConfiguration", "SchedulerConfiguration", "Policy"];

pub fn recognise(piece: Piece, source: &Source, found: &mut Vec<Found>) -> Result<(), Error> {
    let listed = match (&piece.role, source.setting) {
        (Role::Item(_), Setting::Page(kind)) => Some(kind),
        (Role::Item(list), _) => item_kind(list),
        (Role::Document, _) => None,
    };
    if let Some(kind) = listed {
        return object(kind, &piece, source, found);
    }
    if let Some(cause) = terraform::saved_plan(piece.text.as_bytes()) {
        return Err(source.error(Malformed::new(cause)));
    }
    if let Some(line) = piece.line_of_error_message() {
        return Err(source.error(Malformed::at(line, FAILED_COMMAND)));
    }
    let header = piece.header().map_err(|error| source.error(error))?;
    if let Some(kind) = Kind::of(header.group(), &header.kind) {
        // Some charts choose their workload with a value called `kind`.
        let is_values = header.api_version.is_empty() && !header.has("metadata");
        if is_values && source.setting == Setting::InFolder && piece.parse::<IgnoredAny>().is_ok() {
            return Ok(());
        }
        return object(kind, &piece, source, found);
    }
    if is_list(&header) {
        return list(&piece, header, source, found);
    }
    if header.shape == Shape::Map && header.kind.is_empty() && matches!(piece.role, Role::Item(_)) {
        return match kinds::kind_by_shape(&piece) {
            Some(kind) => object(kind, &piece, source, found),
            None => {
                found.push(Found::Kindless(piece));
                Ok(())
            }
        };
    }
    if header.kind == "ConfigMap" && kinds::mentions_status(&piece.text) {
        found.extend(autoscaler_status(&piece, source).map_err(|error| source.error(error))?);
    }
    if header.kind.is_empty() && source.setting == Setting::Named {
        let plan =
            terraform::recognise(&piece, &header, source.file).map_err(|it| source.error(it))?;
        if let Some(plan) = plan {
            found.push(Found::Plan(Box::new(plan)));
            return Ok(());
        }
    }
    if header.kind == "Event" {
        found.extend(kinds::Event::read(&piece).map(Found::Event));
    }
    found.extend(CustomResource::of(&piece, &header, source).map(Found::Custom));
    found.extend(Manifest::unread(&piece, &header, source).map(Found::Unread));
    found.extend(Candidate::of(&piece, &header, source.default_namespace).map(Found::Parameter));
    found.extend(other(&piece, &header, source).map_err(|error| source.error(error))?);
    Ok(())
}

/// The kind of a list's items, as in PodList.
pub fn item_kind(list: &Header) -> Option<Kind> {
    Kind::of(list.group(), list.kind.strip_suffix("List")?)
}

pub fn object(
    kind: Kind,
    piece: &Piece,
    source: &Source,
    found: &mut Vec<Found>,
) -> Result<(), Error> {
    let named = |error| {
        let name = kinds::name_in(piece).map_or(String::new(), |name| format!(" {name}"));
        Error { object: Some(format!("{kind}{name}")), ..source.error(error) }
    };
    check_size(piece).map_err(named)?;
    if let Some(unknown) = unjudged::unknown_version(piece, kind, source.file) {
        found.push(Found::NotJudged(unknown));
        return Ok(());
    }
    let read = kinds::read(kind, piece, source.file, source.default_namespace);
    if let Some(item) = read.as_ref().err().and_then(|why| odd::stored(kind, piece, source, why)) {
        found.push(Found::Odd(kind, item));
        return Ok(());
    }
    let is_from_file = !matches!(source.setting, Setting::Page(_));
    let is_from_server = |(object, _): &(Object, _)| object.dumped || !may_be_handwritten(object);
    if is_from_file
        && !read.as_ref().is_ok_and(is_from_server)
        && let Some(patch) = unjudged::patch(piece, kind, source.file)
    {
        found.push(Found::NotJudged(patch));
        return Ok(());
    }
    let (object, runs_scheduler) = read.map_err(named)?;
    if runs_scheduler && kind != Kind::ReplicaSet {
        found.extend(
            process::processes(&object, piece).map_err(named)?.into_iter().map(Found::Process),
        );
    }
    if is_from_file && may_be_handwritten(&object) {
        let written = piece.parse().unwrap_or_default();
        let refusals = validity::faults(&object, &written).into_iter();
        let refusals = refusals
            .map(|(path, fault)| (path, format!("the API server would refuse this: {fault}")));
        for (path, text) in spelling::slips(Some(kind), &written).into_iter().chain(refusals) {
            let line = if path == FieldPath::default() { piece.line } else { piece.line_of(&path) };
            found.push(Found::Warning(object.warning(line, &text)));
        }
    }
    found.push(Found::Object(object));
    Ok(())
}

fn check_size(piece: &Piece) -> Result<(), Malformed> {
    if piece.text.len() > LARGEST_OBJECT {
        return Err(Malformed::at(
            piece.line,
            format!("it is larger than {} MiB", LARGEST_OBJECT >> 20),
        ));
    }
    Ok(())
}

/// What a controller made is spelled correctly, and is most of a dump.
fn may_be_handwritten(object: &Object) -> bool {
    match &object.body {
        Body::Pod(pod) => pod.presence == Presence::Manifest,
        Body::Workload(_) => object.controller.is_none(),
        _ => !object.dumped,
    }
}

fn is_list(header: &Header) -> bool {
    let is_generic = header.kind == "List" || header.has("items");
    is_generic || header.shape == Shape::List || item_kind(header).is_some()
}

fn list(
    piece: &Piece,
    header: Header,
    source: &Source,
    found: &mut Vec<Found>,
) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Paged {
        metadata: Option<Position>,
    }
    #[derive(Deserialize)]
    struct Position {
        r#continue: Option<String>,
    }

    if header.kind.is_empty() && !header.api_version.is_empty() && piece.stops_after_items(&header)
    {
        let cause = "the list ends without its `kind`; was it cut short?";
        return Err(source.error(Malformed::at(piece.last_line(), cause)));
    }
    if !header.kind.is_empty() && holds_objects_elsewhere(piece) {
        let cause = "a list holds its objects under `items`, and this one has no such key";
        return Err(source.error(Malformed::at(piece.line, cause)));
    }
    for item in piece.items(&header).map_err(|error| source.error(error))? {
        recognise(item, source, found)?;
    }
    let position = piece.parse::<Paged>().ok().and_then(|list| list.metadata);
    let next_page = position.and_then(|at| at.r#continue).filter(|token| !token.is_empty());
    found.push(Found::EndOfList { header, next_page });
    Ok(())
}

/// Under `Items`, say, where nothing would look for them.
fn holds_objects_elsewhere(list: &Piece) -> bool {
    let Ok(fields) = list.parse::<BTreeMap<String, IgnoredAny>>() else { return false };
    let is_usual = |key: &String| matches!(key.as_str(), "apiVersion" | "kind" | "metadata");
    !fields.contains_key("items") && !fields.keys().all(is_usual)
}

/// Anything that is neither a list nor of a kind that affects scheduling.
fn other(piece: &Piece, header: &Header, source: &Source) -> Result<Option<Found>, Malformed> {
    let refuse = |cause: &str| Err(Malformed::at(piece.line, cause));
    let kind = header.kind.as_str();
    if snapshot::is_snapshot(header) {
        return Ok(Some(Found::Snapshot(Box::new(snapshot::read(piece, header, source.file)?))));
    }
    let is_wrapper = kind.is_empty() && (header.has("componentconfig") || header.has("cluster"));
    if is_wrapper || CONFIGURATION_KINDS.contains(&kind) {
        check_size(piece)?;
        return Ok(Some(Found::Configuration(piece.parse()?, piece.line)));
    }
    if kind == "ConfigMap" && mentions_configuration(piece) {
        return config_map(piece, source).map(Some);
    }
    if header.group() == "schedrift" && source.setting == Setting::Named {
        return refuse(&format!(
            "its kind is {kind:?}; a baseline comes from `schedrift snapshot`"
        ));
    }
    if kind == "Status" && header.api_version == "v1" {
        return refuse("this is an API server's error, not the objects that were asked for");
    }
    let is_document = matches!(piece.role, Role::Document);
    match header.shape {
        Shape::Scalar if !is_document && source.setting == Setting::InFolder => Ok(None),
        Shape::Scalar => refuse(not_an_object(&piece.text)),
        Shape::Map if !kind.is_empty() => {
            // Nothing is kept, but a syntax error here may have swallowed the next object.
            piece.parse::<IgnoredAny>()?;
            if !kind.ends_with("List")
                && let Some(item) = unjudged::unknown(piece, header, source.file)
            {
                return Ok(Some(Found::NotJudged(item)));
            }
            let end = Found::EndOfList { header: header.clone(), next_page: None };
            Ok(Some(if kind.ends_with("List") { end } else { Found::Unrelated }))
        }
        Shape::Map
            if header.has("metadata") && (!header.api_version.is_empty() || header.has("spec")) =>
        {
            refuse("this object has no `kind`")
        }
        Shape::Map if header.has("format_version") && header.has("planned_values") => {
            let why = "a plan is read only when it is named by itself".to_owned();
            let plan = unjudged::about(piece, "the Terraform plan", source.file, why);
            Ok(Some(Found::NotJudged(NotJudged { stakes: Stakes::Written, ..plan })))
        }
        Shape::Map => Ok(unjudged::stray(piece, header, source.file).map(|among_objects| {
            Found::Stray { among_objects, alone: unjudged::chart_values(piece, source.file) }
        })),
        _ => Ok(None),
    }
}

pub fn mentions_configuration(piece: &Piece) -> bool {
    CONFIGURATION_KINDS.iter().any(|kind| piece.text.contains(kind))
}

pub fn config_map(piece: &Piece, source: &Source) -> Result<Found, Malformed> {
    #[derive(Deserialize)]
    struct ConfigMap {
        metadata: Option<api::Metadata>,
        data: Option<BTreeMap<String, Option<String>>>,
    }

    let ConfigMap { metadata, data } = piece.parse()?;
    let metadata = metadata.unwrap_or_default();
    let (id, dumped) = (metadata.id_in(source.default_namespace), !metadata.uid.is_empty());
    Ok(Found::ConfigMap { id, data: data.unwrap_or_default(), line: piece.line, dumped })
}

/// The node groups in cluster-autoscaler's ConfigMap.
pub fn autoscaler_status(piece: &Piece, source: &Source) -> Result<Vec<Found>, Malformed> {
    let Found::ConfigMap { data, dumped, .. } = config_map(piece, source)? else {
        return Ok(Vec::new());
    };
    let Some(Some(status)) = data.get("status") else { return Ok(Vec::new()) };
    let origin = Origin::new(source.file, piece.line.try_into().ok());
    let cause = match kinds::groups_in_status(status, &origin) {
        Ok(groups) => return Ok(groups.into_iter().map(Found::Object).collect()),
        Err(cause) => cause,
    };
    let error = Malformed { path: "data.status".to_owned(), ..Malformed::at(piece.line, cause) };
    if !dumped {
        return Err(error);
    }
    let item = unjudged::about(piece, "ConfigMap", source.file, error.problem());
    Ok(vec![Found::NotJudged(NotJudged { stakes: Stakes::Applied, ..item })])
}

fn not_an_object(text: &str) -> &'static str {
    if text.trim_start().starts_with("NAME") {
        "this is kubectl's table; run kubectl again with `-o yaml` or `-o json`"
    } else {
        "this is text, not a Kubernetes object in YAML or JSON"
    }
}

impl Source {
    pub fn error(&self, problem: Malformed) -> Error {
        Error::malformed(&self.file, problem)
    }
}
