//! Nodes.

use std::sync::Arc;

use serde::Deserialize;

use super::Body;
use super::Trouble;
use super::api::{Condition, Metadata, Time, api_structs, newest_time, sorted};
use super::object::{Raw, Remarks};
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
        conditions: Vec<Condition>,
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
    #[serde(rename = "timeAdded")]
    added: Option<Time>,
}

impl Raw for Node {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let Self { metadata, spec, status } = self;
        let taints = spec.taints.into_iter().map(|Taint { key, value, effect, .. }| model::Taint {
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
            machine_set: metadata.annotations.machine_set(),
            labels: metadata.labels.clone(),
            taints: taints.collect(),
            is_kept: metadata.annotations.scale_down_disabled == "true"
                || metadata.annotations.do_not_disrupt == "true",
            cordoned: spec.unschedulable,
            allocatable: status.allocatable.unwrap_or(status.capacity),
            images: images.into(),
            declared_features: sorted(status.declared_features),
            ..model::Node::default()
        };
        let kubelet = status.node_info.kubelet_version.parse().ok();
        Ok((metadata, Body::Node { node: Arc::new(node), kubelet }))
    }

    fn remarks(&self, _: model::Kind) -> Remarks {
        let taints = self.spec.taints.iter();
        let ages: Vec<_> = taints.filter_map(|it| Some((it.key, self.tainted_at(it)?.0))).collect();
        Remarks {
            runs_scheduler: false,
            newest_condition: newest_time(&self.status.conditions),
            trouble: (!ages.is_empty()).then_some(Trouble::Tainted(ages)),
        }
    }
}

impl Node {
    /// Kubernetes dates its own taints, or the condition behind them. Any other is as old as the node,
    /// if it is a start-up taint.
    fn tainted_at(&self, taint: &Taint) -> Option<Time> {
        let condition = match taint.key.strip_prefix("node.kubernetes.io/") {
            None => return taint.added.or(self.metadata.creation_timestamp),
            Some("not-ready" | "unreachable") => "Ready",
            Some("network-unavailable") => "NetworkUnavailable",
            Some("disk-pressure") => "DiskPressure",
            Some("memory-pressure") => "MemoryPressure",
            Some("pid-pressure") => "PIDPressure",
            Some(_) => return taint.added,
        };
        let condition = self.status.conditions.iter().find(|it| it.r#type == condition);
        taint.added.or(condition.and_then(|it| it.last_transition_time))
    }
}
