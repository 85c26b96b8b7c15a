//! Nodes.

use std::sync::Arc;

use serde::Deserialize;

use super::Body;
use super::api::{Metadata, api_structs, sorted};
use super::object::Raw;
use crate::model::{self, Effect, Resources, Sym};

api_structs! {
    struct Node {
        metadata: Metadata,
        spec: Spec,
        status: Status,
    }

    struct Spec {
        taints: Vec<Taint>,
        unschedulable: bool,
    }

    struct Status {
        capacity: Resources,
        allocatable: Option<Resources>,
        images: Vec<Image>,
        declared_features: Vec<Sym>,
        node_info: Info,
    }

    struct Image {
        names: Vec<Sym>,
        size_bytes: i64,
    }

    struct Info {
        kubelet_version: Sym,
    }
}

#[derive(Deserialize)]
pub struct Taint {
    key: Sym,
    value: Option<Sym>,
    effect: Effect,
}

impl Raw for Node {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let Self { metadata, spec, status } = self;
        let taints = spec.taints.into_iter().map(|Taint { key, value, effect }| model::Taint {
            key,
            value: value.unwrap_or_default(),
            effect,
        });
        let images = (status.images.iter())
            .flat_map(|image| image.names.iter().map(|name| (*name, image.size_bytes)));
        let mut images: Vec<_> = images.collect();
        // A stable sort: of one name listed twice, the scheduler takes the first size.
        images.sort_by_key(|(name, _)| *name);
        images.dedup_by_key(|(name, _)| *name);
        let node = model::Node {
            name: metadata.name(),
            labels: metadata.labels.clone(),
            taints: taints.collect(),
            cordoned: spec.unschedulable,
            allocatable: status.allocatable.unwrap_or(status.capacity),
            images: images.into(),
            declared_features: sorted(status.declared_features),
            ..model::Node::default()
        };
        let kubelet = status.node_info.kubelet_version.parse().ok();
        Ok((metadata, Body::Node { node: Arc::new(node), kubelet }))
    }
}
