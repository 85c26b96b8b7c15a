//! Namespaces.

use super::Body;
use super::api::placement::tolerations;
use super::api::{Metadata, api_structs, non_empty};
use super::object::Raw;
use crate::model::{
    LINKERD_ANNOTATION, Labels, NODE_SELECTOR_ANNOTATIONS, Sym, TOLERATIONS_ANNOTATION, Toleration,
    WHITELIST_ANNOTATION,
};

api_structs! {
    struct Namespace {
        metadata: Metadata,
    }
}

impl Raw for Namespace {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let uid = non_empty(self.metadata.uid.as_str().into());
        let written = &self.metadata.annotations;
        let annotations = [
            (NODE_SELECTOR_ANNOTATIONS[0], written.node_selector),
            (NODE_SELECTOR_ANNOTATIONS[1], written.project_node_selector),
            (TOLERATIONS_ANNOTATION, written.default_tolerations),
            (WHITELIST_ANNOTATION, written.tolerations_whitelist),
            (LINKERD_ANNOTATION, written.linkerd_inject),
        ];
        let present = annotations.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
        let labels = self.metadata.labels.clone();
        let body = Body::Namespace { labels, annotations: present.collect(), uid };
        Ok((self.metadata, body))
    }
}

/// Reads `key=value,key=value`.
pub fn annotated_selector(text: &str) -> Option<Labels> {
    if text.trim().is_empty() {
        return Some(Labels::default());
    }
    let label = |pair: &str| {
        let (key, value) = pair.split_once('=')?;
        let is_plain = !key.ends_with('!') && !value.contains('=');
        is_plain.then(|| (Sym::new(key.trim()), Sym::new(value.trim())))
    };
    text.split(',').map(label).collect()
}

/// Reads a JSON list.
pub fn annotated_tolerations(text: &str) -> Option<Vec<Toleration>> {
    if text.trim().is_empty() {
        return Some(Vec::new());
    }
    serde_json::from_str(text).ok().map(tolerations)
}
