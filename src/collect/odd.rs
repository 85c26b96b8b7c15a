//! Objects that a server stored and that cannot be read here, such as a LimitRange with a negative minimum.
//!
//! Whoever runs an audit may have no way to mend one, so it is not judged and the rest of the cluster is. The same
//! mistake in a manifest is an error, and so is damage to a dump: a value that no server would have let in.

use serde::Deserialize;

use super::recognise::{Setting, Source};
use super::unjudged;
use crate::format::{Malformed, Piece};
use crate::model::{Kind, NotJudged, ObjectId, Stakes, Sym};

/// What is said of an object that was refused for `error`, if a server can have stored it as it is.
pub fn stored(kind: Kind, piece: &Piece, source: &Source, error: &Malformed) -> Option<NotJudged> {
    #[derive(Deserialize)]
    struct Outline {
        metadata: Identity,
    }
    #[derive(Deserialize)]
    struct Identity {
        name: Sym,
        namespace: Option<Sym>,
        uid: Option<String>,
    }

    let Identity { name, namespace, uid } = piece.parse::<Outline>().ok()?.metadata;
    // A server checks a custom resource only as far as its definition asks.
    let is_custom = kind.group().contains('.') && !kind.group().ends_with(".k8s.io");
    let is_dumped = uid.is_some_and(|uid| !uid.is_empty()) && (is_custom || !error.is_ill_formed());
    if !is_dumped && !matches!(source.setting, Setting::Page(_)) {
        return None;
    }
    let namespace = namespace.unwrap_or(source.default_namespace);
    let namespace = if kind.is_namespaced() { namespace } else { Sym::default() };
    let mut item = unjudged::about(piece, kind.api_name(), source.file, error.problem());
    item.stakes = Stakes::Applied;
    item.object = Some((kind.name().into(), ObjectId { namespace, name }));
    if let Setting::Page(_) = source.setting {
        item.what = format!("{} {}", kind.api_name(), ObjectId { namespace, name });
        item.origin = None;
    }
    Some(item)
}
