//! Custom resources, kept as they were written until a policy says which of them make pods.

use std::sync::Arc;

use serde::Deserialize;

use super::recognise::Source;
use crate::format::{Header, Piece};
use crate::kinds::api::Metadata;
use crate::model::{Controller, ObjectId, Origin, Sym};

#[derive(Clone)]
pub struct CustomResource {
    pub group: Sym,
    pub kind: Sym,
    pub id: ObjectId,
    /// It has a uid, so it came from an API server.
    pub dumped: bool,
    pub controller: Option<Controller>,
    pub origin: Origin,
    pub piece: Arc<Piece>,
}

impl CustomResource {
    /// None for what cannot make pods: a kind of the core groups, or a resource without a spec.
    pub(super) fn of(piece: &Piece, header: &Header, source: &Source) -> Option<Self> {
        #[derive(Deserialize)]
        struct Outline {
            metadata: Metadata,
        }

        let group = header.group();
        if !group.contains('.') || !piece.text.contains("spec") {
            return None;
        }
        let Outline { metadata } = piece.parse().ok()?;
        Some(Self {
            group: group.into(),
            kind: header.kind.as_str().into(),
            id: metadata.id_in(source.default_namespace),
            dumped: !metadata.uid.is_empty(),
            controller: metadata.controller(),
            origin: Origin::new(source.file, piece.line.try_into().ok()),
            piece: Arc::new(piece.clone()),
        })
    }
}
