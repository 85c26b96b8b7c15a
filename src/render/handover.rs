//! From the units of both sides to the parts that are read as manifests: each object once, in
//! its namespace, and with its place in the checkout.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::blame::SourceMap;
use super::checkout::Checkout;
use super::cluster::Cluster;
use super::entries::EntryKind;
use super::manifest::{self, Id, Manifest};
use super::reach::Pair;
use super::side::{Side, Syncer};
use super::unit::Work;
use super::{Content, Part, Source, marker};
use crate::model::{NotJudged, Origin, Stakes, Sym};

/// The manifests of a side, in order, by the place that they are under and the object that they define.
pub struct Objects(pub Vec<(Key, Manifest)>);

pub type Key = (usize, Id);

impl Objects {
    pub fn of(side: &Side, cluster: &Cluster) -> Self {
        // An entry's own object gives way to what Flux or Argo CD makes of the same manifest.
        let key = |it: &Manifest| (it.unit.entry.name(), it.id().kind, it.id().name, it.origin());
        let synced: FxHashSet<_> =
            side.manifests().filter(|it| it.unit.parent.is_some()).map(|it| key(&it)).collect();
        let is_seed = |it: &Manifest| {
            let is_of_cluster = matches!(it.unit.entry.kind, EntryKind::Cluster(_));
            it.unit.parent.is_none() && (is_of_cluster || synced.contains(&key(it)))
        };
        let keyed = |it: Manifest| ((it.unit.entry.place, cluster.settle(it.id())), it);
        Self(side.manifests().filter(|it| !is_seed(it)).map(keyed).collect())
    }

    /// The different manifests of each object. Within a file or a unit the last one counts, as it
    /// does when they are applied.
    pub fn variants(&self) -> BTreeMap<Id, Vec<&Manifest>> {
        let mut variants = BTreeMap::<Id, (usize, Vec<&Manifest>)>::new();
        for ((place, id), manifest) in self.0.iter().filter(|((_, id), _)| !id.name.is_empty()) {
            let (first_place, known) = variants.entry(*id).or_insert((*place, Vec::new()));
            if first_place != place {
                // A later --change overlays an earlier one.
                *first_place = *place;
                known.clear();
            }
            let is_same_unit = |it: &Manifest| {
                it.unit.name == manifest.unit.name
                    && Arc::ptr_eq(&it.unit.entry, &manifest.unit.entry)
            };
            let file =
                |it: &Manifest| it.document.piece.as_ref().and(it.origin()).map(|it| it.file);
            known.retain(|it| {
                it.value() != manifest.value() && !(is_same_unit(it) && file(it) == file(manifest))
            });
            known.push(manifest);
        }
        variants.into_iter().map(|(id, (_, known))| (id, known)).collect()
    }
}

/// Whether an object may make or place pods.
pub fn bears_on_pods(manifest: &Manifest) -> bool {
    const WORDS: [&str; 5] = ["containers", "nodeSelector", "tolerations", "requests", "replicas"];
    let id = manifest.id();
    if id.known_kind().is_some() || Syncer::of(id).is_some() {
        return id.kind != "Service";
    }
    let spec = manifest.spec().to_string();
    id.kind != "CustomResourceDefinition" && WORDS.iter().any(|word| spec.contains(word))
}

/// The objects that differ between the sides, and those that cannot be handed on.
pub struct Comparison {
    pub edited: FxHashSet<Id>,
    withheld: FxHashSet<Id>,
}

impl Comparison {
    pub fn of(
        pair: &mut Pair,
        previous: &Objects,
        change: &Objects,
        cluster: &Cluster,
    ) -> Result<Self, String> {
        let (before, after) = (previous.variants(), change.variants());
        let mut compared = Self { edited: FxHashSet::default(), withheld: FxHashSet::default() };
        if pair.checkouts.is_whole {
            require_one_entry(&after, &pair.checkouts.change)?;
        }
        for id in before.keys().merge(after.keys()).dedup() {
            let [old, new] =
                [&before, &after].map(|side| side.get(id).map_or(&[][..], Vec::as_slice));
            let is_edited = !old.iter().map(|it| it.value()).eq(new.iter().map(|it| it.value()));
            compared.edited.extend(is_edited.then_some(*id));
            let (shown, checkout) = match (new, &pair.checkouts.previous) {
                ([], Some(checkout)) => (old, checkout),
                _ => (new, &pair.checkouts.change),
            };
            let homes = cluster.namespaces_of(*id);
            if homes.len() > 1 && is_edited && bears_on_pods(shown[0]) {
                return Err(format!(
                    "{}: {id} names no namespace, and the cluster has one in each of {}; say which with --default-namespace",
                    place(shown[0], checkout),
                    homes.iter().join(", ")
                ));
            }
            let why = obstacle(shown, checkout).filter(|_| bears_on_pods(shown[0]));
            if why.is_some() || homes.len() > 1 {
                compared.withheld.insert(*id);
            }
            if let Some(why) = why.filter(|_| is_edited) {
                let origin = shown[0].origin().map(|origin| checkout.show_origin(&origin));
                let item = NotJudged::new(format!("{id} in {}", place(shown[0], checkout)), why);
                pair.not_judged.push(NotJudged { stakes: Stakes::Written, origin, ..item });
            }
        }
        Ok(compared)
    }
}

/// Why the manifests of one object cannot be judged.
fn obstacle(variants: &[&Manifest], checkout: &Checkout) -> Option<String> {
    match variants {
        [only] if Syncer::of(only.id()).is_some() => None,
        [only] => marker::in_read_field(only.value()).map(marker::why),
        _ => {
            let others =
                variants[1..].iter().map(|it| place(it, checkout)).unique().take(5).join(", ");
            Some(format!(
                "it is defined differently in {others}; give only this cluster's folder with --change"
            ))
        }
    }
}

fn place(manifest: &Manifest, checkout: &Checkout) -> String {
    match manifest.origin().map(|origin| checkout.show_origin(&origin)) {
        Some(Origin { file, line: Some(line), .. }) => format!("{file}:{line}"),
        Some(Origin { file, .. }) => file.to_string(),
        None => manifest.unit.name.clone(),
    }
}

/// Entries that define the same workloads differently are those of several clusters. Manifests
/// whose namespace nothing gives prove no such thing: each may be meant for another.
fn require_one_entry(
    objects: &BTreeMap<Id, Vec<&Manifest>>,
    checkout: &Checkout,
) -> Result<(), String> {
    let is_deployed = |id: Id, it: &Manifest| {
        Syncer::of(id).is_some() || (!id.namespace.is_empty() && it.spec()["template"].is_object())
    };
    let entries = |variants: &[&Manifest]| {
        variants.iter().map(|it| checkout.show(&it.unit.entry.path)).unique().collect_vec()
    };
    let contested = objects
        .iter()
        .filter(|(id, it)| it.len() > 1 && is_deployed(**id, it[0]) && entries(it).len() > 1);
    let contested = contested.collect_vec();
    let Some((example, _)) = contested.first() else { return Ok(()) };
    let list =
        contested.iter().flat_map(|(_, variants)| entries(variants)).sorted().dedup().join("\n");
    Err(format!(
        "several parts of the checkout define the same objects, such as {example}; \
         name the one that this cluster syncs with --change:\n{list}"
    ))
}

/// Makes the sources of one side.
pub struct Handover<'a> {
    pub compared: &'a Comparison,
    pub map: &'a mut SourceMap,
    /// Where each edited object's lines come from.
    pub blamed: &'a BTreeMap<Id, Vec<(usize, Origin)>>,
    pub default_namespace: Sym,
    pub count: u32,
}

impl Handover<'_> {
    pub fn sources(
        &mut self,
        checkout: &Checkout,
        side: &Side,
        objects: &Objects,
        other: &Side,
    ) -> Vec<Source> {
        let source = |place: &super::checkout::Place| Source {
            name: place.name.clone(),
            parts: Vec::new(),
            may_be_empty: !place.is_required,
        };
        let mut sources = checkout.places.iter().map(source).collect_vec();
        for ((place, id), manifest) in &objects.0 {
            sources[*place].may_be_empty = true;
            let is_followed = Syncer::of(*id).is_some() && !manifest.unit.can_wait();
            if !is_followed && !self.compared.withheld.contains(id) {
                sources[*place].parts.extend(self.part(*id, manifest, checkout));
            }
        }
        let outputs = other.steps.iter().filter_map(|step| step.rendered());
        let on_other_side: FxHashSet<_> =
            outputs.flat_map(|it| &it.others).map(|it| it.digest).collect();
        for step in &side.steps {
            let source = &mut sources[step.unit.entry.place];
            source.may_be_empty |= !matches!(step.unit.work, Ok(Work::Read(_)));
            for file in step.rendered().into_iter().flat_map(|output| &output.others) {
                let name = file
                    .path
                    .map_or_else(|| step.unit.name.as_str().into(), |it| checkout.show(&it));
                let namespace =
                    manifest::first_of(&[&step.unit.target.namespace, &self.default_namespace]);
                source.parts.push(Part {
                    content: Content::File { name, bytes: file.bytes.clone() },
                    namespace: namespace.into(),
                    is_named: step.unit.parent.is_none()
                        && step.unit.entry.kind == EntryKind::Named,
                    is_edited: !on_other_side.contains(&file.digest),
                });
            }
        }
        sources
    }

    fn part(&mut self, id: Id, manifest: &Manifest, checkout: &Checkout) -> Option<Part> {
        let declared = manifest.origin().map(|origin| checkout.show_origin(&origin));
        let declared =
            declared.unwrap_or_else(|| Origin::new(manifest.unit.name.as_str().into(), None));
        let blamed = self.blamed.get(&id);
        self.count += 1;
        let first_edit = blamed.and_then(|lines| lines.first()).map(|(_, edit)| edit.clone());
        let origin =
            Origin { rendered: Some(self.count), ..first_edit.unwrap_or(declared.clone()) };
        let piece = match &manifest.document.piece {
            Some(piece) => piece.clone(),
            None => {
                let mut piece =
                    manifest::pieces(manifest.document.text().as_bytes()).ok()?.pop()?;
                piece.line = declared.line.unwrap_or(1) as usize;
                piece
            }
        };
        if blamed.is_some() || manifest.document.piece.is_none() {
            self.map.insert(origin.clone(), blamed.cloned().unwrap_or_default());
        }
        Some(Part {
            content: Content::Manifest { file: declared.file, piece: Box::new(piece), origin },
            namespace: if id.namespace.is_empty() { self.default_namespace } else { id.namespace },
            is_named: manifest.unit.parent.is_none()
                && manifest.unit.entry.kind == EntryKind::Named,
            is_edited: id.name.is_empty() || self.compared.edited.contains(&id),
        })
    }
}
