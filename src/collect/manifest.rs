//! The objects of a source as they are written, whatever their kind. A change is applied and accounted for in this form.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::recognise::Source;
use super::{Collection, unjudged};
use crate::format::snapshot;
use crate::format::{Header, Piece};
use crate::kinds::api::Metadata;
use crate::kinds::{self, Object};
use crate::model::{Kind, ObjectId, Origin, Sym};
use crate::policy::{Listed, Relevance};

#[derive(Clone)]
pub struct Manifest {
    pub key: ManifestKey,
    /// Its kind, if that is one of those which are read.
    pub read_as: Option<Kind>,
    pub origin: Origin,
    pub piece: Arc<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ManifestKey {
    pub group: Sym,
    pub kind: Sym,
    pub id: ObjectId,
}

impl Manifest {
    /// An object of a kind that is not read. Those of a dump are mostly of no use, and are then not kept.
    pub(super) fn unread(piece: &Piece, header: &Header, source: &Source) -> Option<Self> {
        #[derive(Deserialize)]
        struct Outline {
            metadata: Metadata,
        }

        if header.kind.is_empty()
            || header.kind.ends_with("List")
            || snapshot::is_snapshot(header)
            || !piece.text.contains("metadata")
        {
            return None;
        }
        // A slip in its metadata must not make it vanish from the account.
        let metadata = piece.parse::<Outline>().map(|it| it.metadata).unwrap_or_default();
        let (id, dumped) = (metadata.id_in(source.default_namespace), !metadata.uid.is_empty());
        let listed = || Relevance::built_in().of(header.group(), &header.kind, &id.name);
        if dumped && listed() == Listed::Irrelevant {
            return None;
        }
        Some(Self {
            key: ManifestKey {
                group: header.group().into(),
                kind: header.kind.as_str().into(),
                id,
            },
            read_as: None,
            origin: Origin::new(source.file, piece.line.try_into().ok()),
            piece: Arc::new(piece.without_caches()),
        })
    }

    fn of_object(object: &Object) -> Option<Self> {
        let (group, kind) = (object.kind.group().into(), object.kind.api_name().into());
        Some(Self {
            key: ManifestKey { group, kind, id: object.id },
            read_as: Some(object.kind),
            origin: object.origin.clone(),
            piece: object.piece.clone()?,
        })
    }

    /// Null if it cannot be parsed, which reading it has ruled out.
    pub fn value(&self) -> Value {
        self.piece.parse().unwrap_or_default()
    }

    /// Such as `Deployment shop/web in web.yaml:1`.
    pub fn what(&self) -> String {
        unjudged::what(&self.piece, &self.key.kind, &self.origin)
    }
}

impl Collection {
    /// Those of its objects whose text was kept: see `Object::piece`.
    pub fn manifests(&self) -> impl Iterator<Item = Manifest> {
        self.objects.iter().filter_map(Manifest::of_object).chain(self.unread.iter().cloned())
    }

    /// Takes an object out, as if it had not been written.
    pub fn withdraw(&mut self, manifest: &Manifest) {
        let Manifest { key, origin, .. } = manifest;
        if let Some(kind) = manifest.read_as {
            self.objects.remove(kind, key.id);
            return;
        }
        self.custom.retain(|it| (it.group, it.kind, it.id) != (key.group, key.kind, key.id));
        self.unread.retain(|it| it.key != *key);
        self.caveats.retain(|caveat| {
            caveat.not_judged.as_ref().is_none_or(|item| {
                item.origin.as_ref() != Some(origin) || item.resource != Some((key.group, key.kind))
            })
        });
    }

    /// Reads an object again from what the API server would hold once its manifest is applied.
    pub fn restate(&mut self, manifest: &Manifest, applied: &Value) {
        let Manifest { key, origin, piece: written, .. } = manifest;
        let piece = Piece::of_value(applied, written.line);
        let Some(kind) = manifest.read_as else {
            let mut resources = self.custom.iter_mut();
            if let Some(resource) =
                resources.rfind(|it| (it.group, it.kind, it.id) == (key.group, key.kind, key.id))
            {
                resource.piece = Arc::new(piece);
            }
            return;
        };
        // Both the manifest and the cluster's object were read, so each field of this one has been.
        if let Ok((object, _)) = kinds::read(kind, &piece, origin.file, key.id.namespace) {
            let (origin, piece) = (origin.clone(), Some(written.clone()));
            self.objects.upsert(Object { id: key.id, origin, piece, ..object });
        }
    }
}

/// Whether the API server makes up its name, so that it is never the same object as another.
pub fn has_generated_name(piece: &Piece) -> bool {
    piece.text.contains("generateName")
        && piece.parse::<Value>().is_ok_and(|object| object["metadata"]["name"].is_null())
}

/// The first of `NAME`, `NAME-2`, `NAME-3` and so on that is not taken.
pub fn free_id(id: ObjectId, is_taken: impl Fn(ObjectId) -> bool) -> ObjectId {
    let numbered =
        (2..).map(|number| ObjectId { name: format!("{}-{number}", id.name).into(), ..id });
    std::iter::once(id).chain(numbered).find(|id| !is_taken(*id)).unwrap_or(id)
}
